"""A network with a state: each seat's own, across rollouts, deals and series."""

from collections import defaultdict

import numpy as np
import pytest
import torch
from torch import nn

from gofish_agents import evaluate, load
from gofish_env import GameBatch, RecurrentPolicy, Refusal, Rules
from gofish_train import load_config, train
from gofish_train.networks.trainer_policy import Inputs
from gofish_train.ppo import Minibatches
from gofish_train.rollouts import Collector
from own_training import Lstm
from small_runs import LEAGUE, SMALL
from trainers import make_trainer, shaken, watch

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_pictures")]

GRU = {"network": "gru", "observation": "since_last", "history_length": 6}
TABLE = {"players": 3, "ranks": 5, "suits": 4, "hand_size": 3}


def trainer_with(**settings):
    small = {"parallel_games": 5, "width": 8, "rollout_steps": 7, "minibatch": 12}
    return shaken(make_trainer(**TABLE | small | settings))


@pytest.mark.parametrize(
    "settings",
    [
        GRU,
        GRU | {"opponents": "self,self,hard", "critic": "hands"},
        {"network": "gru", "series": 3, "max_asks": 9},
        {"network": Lstm, "opponents": "self"},
    ],
    ids=["gru", "self-play", "series", "own"],
)
@torch.no_grad()
def test_playing_and_learning_agree_with_one_seat_at_a_time(settings):
    trainer = trainer_with(**settings)
    (env,), policy = trainer.envs, trainer.model.policy
    collector, steps = Collector(env, policy, trainer.config, seed=0), watch(env)
    given, longest = [], 0
    for _ in range(8):
        rollout = collector.collect()
        given += rollout.log_probs.tolist()
        policy.set_training_mode(True)
        learned = 0
        for batch in Minibatches([rollout], "cpu").get(12):
            inputs = batch.observations
            values, log_odds, _ = policy.evaluate_actions(inputs, batch.actions, batch.action_masks)
            torch.testing.assert_close(log_odds, batch.old_log_prob, atol=1e-4, rtol=0)
            torch.testing.assert_close(values, batch.old_values, atol=1e-4, rtol=0)
            learned, longest = learned + len(values), max(longest, len(inputs.batch_sizes))
        assert learned == len(rollout.actions)
    states, wanted = defaultdict(dict), []
    for turns, actions, outcome in steps:
        for game, (seen, _, mask, seat) in enumerate(zip(*turns, strict=True)):
            state = states[game].get(seat, torch.zeros(1, *policy.state_shape))
            logits, state = policy.mlp_extractor.forward_actor(torch.tensor(seen[None]), state)
            states[game] = {} if outcome.ends[game] else states[game] | {seat: state}
            log_odds = logits[0].masked_fill(torch.tensor(mask == 0), -torch.inf).log_softmax(0)
            wanted.append(float(log_odds[actions[game]]))
    if env.seats == 1:
        assert given == pytest.approx(wanted, abs=1e-4)
    # In self-play each seat's latest ask waits for a later rollout.
    assert len(given) >= len(wanted) - 5 * 3
    assert np.abs(np.subtract.outer(given, wanted)).min(axis=1).max() < 1e-5
    assert sum(outcome.ends.sum() for *_, outcome in steps) > 5
    assert longest > 3


@pytest.mark.parametrize("settings", [GRU, {"network": Lstm}], ids=["gru", "own"])
def test_gradients_reach_an_earlier_ask_of_the_same_sequence_alone(settings):
    trainer = trainer_with(**settings)
    policy, seen = trainer.model.policy, torch.rand(3, trainer.encoding.size, requires_grad=True)
    states = torch.zeros(2, *policy.state_shape)
    logits = policy.run(Inputs(trainer.encoding, seen, torch.zeros(3, 0, 5), states, [2, 1])).logits
    [gradient] = torch.autograd.grad(logits[2].square().sum(), seen)
    assert gradient.any(dim=1).tolist() == [True, False, True]


@torch.no_grad()
def test_the_policy_file_carries_the_grus_state():
    trainer = trainer_with(**GRU, critic="hands")
    file, network = trainer.policy("it", "sample"), trainer.model.policy.mlp_extractor
    views = GameBatch(file.rules, 9, seed=0, keep_log=True).views()
    seen, state = torch.tensor(file.encoding.encode(views)), file.initial_state(9)
    for _ in range(2):
        logits, wanted = network.forward_actor(seen, torch.tensor(state))
        chances = logits.masked_fill(torch.tensor(views.action_mask == 0), -torch.inf).softmax(1)
        assert file.probabilities_with_state(views, state) == pytest.approx(
            chances.numpy(), abs=1e-4
        )
        _, state = file.act_with_state(views, state, np.random.default_rng(0))
        assert state == pytest.approx(wanted.numpy(), abs=1e-4)


@pytest.mark.parametrize(
    "settings",
    [
        # The same network as above, whose graph takes seconds to export and is then kept.
        GRU | TABLE | LEAGUE | {"critic": "hands", "magnet": 0.1, "steps": 3072},
        {"network": Lstm, "series": 2, "steps": 5120},
    ],
    ids=["gru", "own"],
)
def test_a_stopped_run_ends_as_an_unbroken_one(settings, tmp_path):
    config = load_config(**SMALL | settings)
    whole = train(config, tmp_path / "whole", progress=False)
    part = train(config, tmp_path / "parts", progress=False, callback=lambda _: False)
    resumed = train(config, tmp_path / "parts", progress=False, resume=True)
    assert part.steps < resumed.steps
    assert resumed.policy.model == whole.policy.model
    assert isinstance(load(whole.folder), RecurrentPolicy)
    assert evaluate(whole.folder, "hard", games=100).win_share == whole.results["hard"].win_share


class Forgetful(Lstm):
    def forward(self, observations, state):
        return super().forward(observations, state)[:2]


class Noisy(Lstm):
    def forward(self, observations, state):
        return super().forward(observations, state + torch.rand_like(state))


class Shapeless(nn.Linear):
    state_shape = 8

    def __init__(self, encoding, width):
        super().__init__(encoding.size, width)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"network": Forgetful}, r"must return \(logits, values, state\)"),
        ({"network": Noisy}, "would differ from the network"),
        ({"network": Shapeless}, "must be a tuple"),
        ({"network": "gru", "tables": [{"players": 2}, {"players": 3}]}, "several tables"),
        ({"series": 2, "opponents": "self"}, "a series goes with neither"),
        ({"task": "GoFishPlay9-v0"}, "no task named"),
    ],
)
def test_what_cannot_train_is_refused_at_once(settings, reason):
    with pytest.raises(Refusal, match=reason):
        trainer_with(**settings)


def test_a_task_gives_defaults_that_its_config_file_keeps(tmp_path):
    config = load_config(task="GoFishAdapt-v0", network="gru", steps=5)
    assert (config.rules, config.series, config.steps) == (Rules(3, must_hold=False), 4, 5)
    assert (*config.opponents, *config.evaluate_against) == (
        "population-train",
        "population-validation",
    )
    (tmp_path / "run.toml").write_text(config.to_toml())
    assert load_config(tmp_path / "run.toml").stored() == config.stored()
