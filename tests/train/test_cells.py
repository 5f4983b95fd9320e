"""`cell=`: a memory that sees every ask, while PPO learns from the learner's own."""

import numpy as np
import pytest
import torch
from torch import nn

from gofish_agents import evaluate, load
from gofish_env import Refusal, Rules
from gofish_env.signatures import played_positions
from gofish_train import load_config, train
from gofish_train.every_ask import EveryAskCollector
from gofish_train.networks.cell_kernel import GRU, LSTM, MIN_GRU, RNN, Unrolled
from gofish_train.networks.cells import GatedCell
from gofish_train.ppo import Minibatches
from own_training import Lstm
from small_runs import SMALL
from trainers import make_trainer, shaken, watch

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_pictures")]

TABLE = {"players": 3, "ranks": 5, "hand_size": 3, "observation": "hand", "every_ask": True}
BRIEF = {"parallel_games": 5, "rollout_steps": 3, "minibatch": 6, "width": 16, "opponents": "hard"}


class Leaky(nn.Module):
    def __init__(self, inputs, units):
        super().__init__()
        self.layer = nn.Linear(inputs, units)

    def forward(self, inputs, state):
        return 0.8 * state + self.layer(inputs).tanh()


@pytest.mark.parametrize("units", [16, 48])
@pytest.mark.parametrize("kind", [RNN, MIN_GRU, GRU, LSTM])
def test_the_kernel_gives_the_definitions_states_and_gradients(kind, units):
    torch.manual_seed(0)
    cell, sizes = GatedCell(kind, 7, units), [11, 11, 8, 7, 1]
    first, inputs = torch.randn(11, cell.state_size), 3 * torch.randn(sum(sizes), 9)[:, 2:]
    wanted, state, states = torch.tensor([0, 12, 25, 36, 37]), first, []
    for step in inputs.split(sizes):
        states.append(state := cell(step, state[: len(step)]))
    plain = torch.cat(states)[wanted]
    fast, last = Unrolled.apply(
        cell, sizes, wanted, first, inputs, cell.from_input, cell.from_state
    )
    torch.testing.assert_close((fast, last), (plain, state), atol=1e-4, rtol=0)
    weights = torch.randn_like(plain)
    gradients = [
        torch.autograd.grad(each, list(cell.parameters()), weights) for each in (fast, plain)
    ]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def own_asks(steps, game, network, state_shape):
    """A game's asks in order: log-probability, episode, and what was paid up to the next."""
    asks, episode, state = [], 0, torch.zeros(1, *state_shape)
    for turns, actions, outcome in steps:
        seen = torch.tensor(turns.observations[game][None])
        if state_shape:
            logits, state = network.forward_actor(seen, state)
        else:
            logits = network.forward_actor(seen)
        if turns.movers[game] == 0:
            legal = logits[0].masked_fill(torch.tensor(turns.action_masks[game] == 0), -torch.inf)
            asks.append([float(legal.log_softmax(0)[actions[game]]), episode, 0.0])
        if asks and asks[-1][1] == episode:
            asks[-1][2] += outcome.rewards[game, 0]
        if outcome.ends[game]:
            episode, state = episode + 1, 0 * state
    return asks, episode


@pytest.mark.parametrize(
    "settings",
    [
        {"cell": "gru", "series": 2},
        {"cell": "lstm", "network": "flat"},
        {"cell": "attention", "observation": "belief", "depth": 2},
        {"cell": "mingru", "width": 6, "players": 4, "ends": "first_out"},
        {"cell": "none"},
        {"cell": Leaky},
        {"network": Lstm},
    ],
    ids=str,
)
@torch.no_grad()
def test_each_own_ask_is_learned_once_as_it_was_played(settings):
    trainer = shaken(make_trainer(**TABLE | BRIEF | {"gae_lambda": 0} | settings))
    (env,), policy = trainer.envs, trainer.model.policy
    collector, steps, learned = EveryAskCollector(env, policy, trainer.config, 0), watch(env), []
    for _ in range(14):
        for batch in Minibatches([collector.collect()], "cpu").get(6):
            given = batch.observations, batch.actions, batch.action_masks
            values, log_probs, _ = policy.evaluate_actions(*given)
            torch.testing.assert_close(log_probs, batch.old_log_prob, atol=1e-4, rtol=0)
            torch.testing.assert_close(values, batch.old_values, atol=1e-4, rtol=0)
            learned += torch.stack([log_probs, values[:, 0], batch.returns], 1).tolist()
    wanted, played = [], 0
    for game in range(5):
        asks, unfinished = own_asks(steps, game, policy.mlp_extractor, policy.state_shape)
        wanted += asks[: -1 if asks[-1][1] == unfinished else None]
        played += len(asks)
        assert unfinished > 0
    assert 14 * 15 - 5 <= played <= 14 * 15
    log_probs, values, returns = np.transpose(learned)
    assert sorted(log_probs) == pytest.approx(sorted(each[0] for each in wanted), abs=1e-4)
    # With lambda 0 a return is what was paid plus the value of the next own ask, if there is one.
    paid = np.array([each[2] for each in wanted])
    gaps = np.abs(returns[:, None, None] - np.unique(paid)[:, None] - np.append(values, 0))
    assert (gaps.min(axis=(1, 2)) < 1e-5).sum() >= len(wanted) - 5


@torch.no_grad()
def test_returns_sum_what_was_paid_while_the_learner_waited():
    trainer = make_trainer(**TABLE | BRIEF | {"cell": "none", "gae_lambda": 1, "rollout_steps": 40})
    (env,), policy = trainer.envs, trainer.model.policy
    collector, steps = EveryAskCollector(env, policy, trainer.config, 0), watch(env)
    rollout = collector.collect()
    for game in range(5):
        asks = own_asks(steps, game, policy.mlp_extractor, ())[0]
        paid = [each[2] for each in asks if each[1] == 0]
        returns = rollout.returns[rollout.sequences == game, 0]
        assert returns == pytest.approx(np.cumsum(paid[::-1])[::-1], abs=1e-5)


@torch.no_grad()
def test_the_ranks_share_their_weights():
    trainer = shaken(make_trainer(**TABLE | BRIEF | {"cell": "gru", "observation": "belief"}))
    encoding, network = trainer.encoding, trainer.model.policy.mlp_extractor
    seen = torch.tensor(encoding.encode(played_positions(encoding.rules)))
    seen = seen[seen[:, encoding.layout["to_move"].slice.start] == 1][:40]
    turned, state = seen.clone(), torch.randn(len(seen), *network.state_shape)
    for field in encoding.layout.values():
        if field.shape[-1] == 5:
            turned[:, field.slice] = field.read(seen).roll(1, -1).flatten(1)
    logits = network.forward_actor(seen, state)[0].view(-1, 2, 5)
    assert logits.std(dim=2).min() > 0
    of_turned = network.forward_actor(turned, state.roll(1, 1))[0].view(-1, 2, 5)
    torch.testing.assert_close(of_turned, logits.roll(1, 2), atol=1e-4, rtol=0)


def test_a_cell_learns_what_an_agent_without_one_cannot():
    brief = TABLE | {"ranks": 7, "opponents": "easy", "steps": 49_152, "parallel_games": 128}
    shares = {}
    for cell in ("none", "gru"):
        trainer = make_trainer(**brief, cell=cell, minibatch=512)
        while not trainer.finished:
            shares[cell] = trainer.train_iteration(lambda _: None)["win_share"]
    assert shares["gru"] > shares["none"] + 0.06


def test_a_stopped_run_ends_as_an_unbroken_one_and_its_file_plays_as_it_trained(tmp_path):
    config = load_config(**SMALL | {"cell": "gru", "width": 16, "steps": 4096, "rollout_steps": 32})
    whole = train(config, tmp_path / "whole", progress=False)
    part = train(config, tmp_path / "parts", progress=False, callback=lambda _: False)
    resumed = train(config, tmp_path / "parts", progress=False, resume=True)
    assert part.steps < resumed.steps
    assert resumed.policy.model == whole.policy.model
    assert evaluate(whole.folder, "hard", games=100).win_share == whole.results["hard"].win_share

    further = load_config(start_from=whole.folder, **SMALL | {"width": 16, "steps": 1})
    assert train(further, tmp_path / "on", progress=False).policy.encoding == whole.policy.encoding

    trainer = shaken(make_trainer(**config.stored()))
    file, (env,), policy = trainer.policy("it"), trainer.envs, trainer.model.policy
    collector, steps = EveryAskCollector(env, policy, config, 0), watch(env)
    rollout, state, log_probs = collector.collect(), file.initial_state(1), []
    for turns, actions, outcome in steps:
        logits, state = file._run(turns.observations[3:4], state)
        if turns.movers[3] == 0:
            legal = torch.tensor(np.where(turns.action_masks[3], logits[0], -np.inf))
            log_probs.append(float(legal.log_softmax(0)[actions[3]]))
        state *= ~outcome.ends[3]
    own = rollout.log_probs[rollout.moves & (rollout.sequences % env.games == 3)]
    assert len(own) > 10
    assert own == pytest.approx(log_probs[: len(own)], abs=1e-3)


def test_an_own_cell_trains_by_name_and_an_edit_to_it_is_noticed(gofish, user_folder):
    code = "from torch import nn\nclass Cell(nn.RNNCell):\n    def read(self, state):\n"
    (user_folder / "mine.py").write_text(code + "        return 2 * state\n")
    config = load_config(**SMALL | {"cell": "mine:Cell", "steps": 1})
    run = train(config, "run", progress=False)
    assert isinstance(run.network, nn.RNNCell)
    assert load("run").needs_every_ask  # and imports nothing
    assert "--trust" in gofish("train", "--resume", "--out", "run").err
    type(run.network).read = lambda _, state: -state
    with pytest.raises(Refusal, match='the cell "mine:Cell" gives other values'):
        train(config, "run", resume=True, progress=False)


def test_a_task_with_one_ask_a_step_gives_the_defaults():
    config = load_config(task="GoFishMemoryHard-v1")
    assert (config.network, config.cell, config.every_ask) == ("ranks", "gru", True)
    assert config.rules == Rules(10, hand_size=2)
    assert load_config(task="GoFishAdapt-v1").evaluate_against == ("population-validation",)
    assert not load_config(task="GoFishPlay2-v0", cell="gru").every_ask


@pytest.mark.parametrize("network", ["shared", "gru", "flat"])
def test_the_other_networks_train_on_every_ask_too(network):
    trainer = make_trainer(**TABLE | BRIEF | {"network": network, "steps": 60})
    assert trainer.train_iteration(lambda _: None)["games"] > 0


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"cell": "gur"}, 'no cell named "gur". Did you mean "gru"'),
        ({"cell": nn.LSTMCell}, "LSTMCell"),
        ({"cell": nn.Bilinear}, "Bilinear"),
        ({"cell": Leaky(3, 3)}, "must be a class"),
        ({"cell": "gru", "network": "shared"}, "a cell goes with"),
        ({"cell": "gru", "observation": "history"}, "one ask a step"),
        ({"cell": "gru", "critic": "hands"}, "critic"),
        ({"cell": "gru", "opponents": "self"}, "every_ask goes with none"),
        ({"cell": "gru", "league_share": 0.5}, "every_ask goes with none"),
    ],
)
def test_what_cannot_train_is_refused_at_once(settings, reason):
    with pytest.raises(ValueError, match=reason):
        make_trainer(**TABLE | BRIEF | settings)
