"""The learner in every seat: each ask is judged once, by what its own seat went on to earn."""

import copy

import numpy as np
import pytest
import torch
from scipy.stats import entropy

from gofish_agents import best_response, evaluate, load
from gofish_env import Refusal, Rules
from gofish_env.signatures import played_positions
from gofish_train import load_config, train
from gofish_train.rollouts import Collector
from small_runs import LEAGUE, SMALL
from trainers import inputs_of, make_trainer, watch

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_pictures")]

SELF_PLAY = SMALL | {"opponents": "self", "steps": 8192}


def trainer_with(**settings):
    return make_trainer(**{"opponents": "self", "parallel_games": 6, "width": 8} | settings)


def collect(trainer, rollouts):
    """The environment's steps, the rollouts that PPO was handed, and the last outcome."""
    (env,), policy = trainer.envs, trainer.model.policy
    collector, steps = Collector(env, policy, trainer.config, seed=0), watch(env)
    handed = [copy.deepcopy(collector.collect()) for _ in range(rollouts)]
    rows = [(turn.observations, turn.movers, out.rewards, out.ends) for turn, _, out in steps]
    return [np.array(column) for column in zip(*rows, strict=True)], handed, steps[-1][2]


@torch.no_grad()
def values_of(trainer, observations, hands=None):
    hands = np.zeros((len(observations), 0, 13), np.float32) if hands is None else hands
    return trainer.model.policy.run(inputs_of(trainer.encoding, observations, hands)).values.numpy()


@pytest.mark.parametrize(("players", "opponents"), [(2, "self"), (4, "self,hard"), (10, "self")])
def test_each_ask_waits_for_its_seats_next_one_even_across_rollouts(players, opponents):
    trainer = trainer_with(
        players=players, opponents=opponents, rollout_steps=3, gae_lambda=0.0, gamma=0.9
    )
    (seen, movers, rewards, ends), handed, _ = collect(trainer, 50)
    assert ends.any()
    wanted = []
    for step, game in np.ndindex(movers.shape):
        seat, earned = movers[step, game], 0.0
        for later in range(step, len(movers)):
            if later > step and movers[later, game] == seat:
                wanted.append(earned + 0.9 * values_of(trainer, seen[later, [game]])[0, 0])
                break
            earned += rewards[later, game, seat]
            if ends[later, game]:
                wanted.append(earned)
                break
    assert len(wanted) >= movers.size - 6 * players
    returns = np.concatenate([rollout.returns.ravel() for rollout in handed])
    assert np.sort(returns) == pytest.approx(np.sort(wanted), abs=1e-5)


@pytest.mark.parametrize("players", [2, 3])
def test_a_critic_that_sees_every_hand_learns_each_seats_return(players):
    settings = {
        "critic": "hands",
        "rollout_steps": 40,
        "gae_lambda": 1.0,
        "ranks": 5,
        "hand_size": 3,
    }
    trainer = trainer_with(players=players, **settings)
    (_, movers, rewards, ends), (rollout,), _ = collect(trainer, 1)
    checked = 0
    for step, game in np.ndindex(movers.shape):
        if ends[step:, game].any():
            earned = rewards[step : step + ends[step:, game].argmax() + 1, game].sum(axis=0)
            from_mover = np.roll(earned, -movers[step, game])
            assert rollout.returns[6 * step + game] == pytest.approx(from_mover, abs=1e-5)
            checked += from_mover.any()
    assert checked > 50
    assert rollout.advantages == pytest.approx((rollout.returns - rollout.values)[..., 0], abs=1e-5)


def test_a_critic_of_every_seat_values_a_cut_off_game_from_its_movers_view():
    trainer = trainer_with(players=4, max_asks=5, rollout_steps=5, critic="hands")
    (_, movers, *_), (rollout,), last = collect(trainer, 1)
    turns = last.cut_off_turns
    assert last.truncated.all()
    assert len(set(turns.movers)) > 1
    valued = values_of(trainer, *turns[:2])
    for game, next_mover in enumerate(turns.movers):
        worth = np.roll(rollout.returns[-6 + game], movers[-1, game]) - last.rewards[game]
        assert np.roll(worth, -next_mover) == pytest.approx(valued[game], abs=1e-5)


@pytest.mark.parametrize("opponents", ["self", "hard"])
def test_a_critic_of_one_seat_pays_nothing_for_a_cut_off(opponents):
    """Each seat makes one ask at most, so every ask is a last one."""
    trainer = trainer_with(players=4, opponents=opponents, max_asks=1, rollout_steps=5)
    trainer.model.policy.value_net.bias.data += 0.6  # the worth of the move
    _, (rollout,), _ = collect(trainer, 1)
    assert rollout.advantages.size == 30
    assert rollout.advantages == pytest.approx(0, abs=1e-6)


def test_self_is_drawn_for_a_seat_as_any_other_name():
    trainer = trainer_with(players=4, opponents="self,hard,self", parallel_games=2000)
    (env,) = trainer.envs
    env.reset(0)
    # Seat 0 starts, and is the learner's if it is its own or was drawn for it.
    assert (env.turns().movers == 0).mean() == pytest.approx(1 / 4 + 3 / 4 * 2 / 3, abs=0.03)


@pytest.mark.parametrize("opponents", ["self", "hard"])
def test_the_reward_fades_into_the_win(opponents):
    def paid(weight, reward="books"):
        rules = {"players": 3, "ranks": 4, "hand_size": 3}
        (env,) = trainer_with(opponents=opponents, reward=reward, **rules).envs
        env.reset(0)
        steps = (env.step(env.turns().action_masks.argmax(axis=1), weight) for _ in range(30))
        return np.array([outcome.rewards for outcome in steps])

    assert paid(0, "win").any()
    assert paid(0.25) == pytest.approx(0.75 * paid(0) + 0.25 * paid(0, "win"), abs=1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        {"critic": "hands", "magnet": 0.5, "magnet_lag": 2000, "fade_to_win": 0.5},
        {"opponents": "hard,self", "players": 3, "max_asks": 6, **LEAGUE},
        {"network": "own_training:Net"},
        {"optimizer": "soap", "minibatch": 128},
    ],
    ids=["magnet", "mixed", "own network", "soap"],
)
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, settings):
    config, options = load_config(**SELF_PLAY | {"steps": 6144} | settings), {"progress": False}
    whole = train(config, tmp_path / "whole", **options)
    half = train(config, tmp_path / "broken", callback=lambda iteration: False, **options)
    assert half.policy.model != whole.policy.model
    assert (
        train(config, tmp_path / "broken", resume=True, **options).policy.model
        == whole.policy.model
    )


def test_a_rollout_may_be_too_short_to_judge_any_ask():
    trainer = trainer_with(players=10, parallel_games=2, rollout_steps=1, minibatch=2, steps=40)
    trainer.train_iteration(lambda steps: None)
    assert trainer.finished


@pytest.mark.parametrize("opponents", ["self", "hard"])
def test_the_magnet_holds_the_policy_near_its_own(opponents):
    def drift(**magnet):
        """The KL divergence from the first policy, which a magnet that hardly moves stays at."""
        sizes = {"parallel_games": 64, "minibatch": 256, "steps": 8192}
        trainer = trainer_with(opponents=opponents, entropy=0.0, **sizes, **magnet)
        first = trainer.policy("first", "sample").probabilities(views)
        trainer.train_iteration(lambda steps: None)
        return entropy(trainer.policy("last", "sample").probabilities(views), first, axis=1).mean()

    views = played_positions(Rules())
    held, trailing = (drift(magnet=5.0, magnet_lag=lag) for lag in (10**9, 1))
    assert held < min(trailing, drift()) / 4


def test_self_play_comes_near_an_equilibrium_without_meeting_a_bot():
    rules = {"ranks": 3, "suits": 3, "hand_size": 2}
    trainer = trainer_with(
        **rules,
        critic="hands",
        reward="win",
        width=32,
        parallel_games=512,
        steps=400_000,
        minibatch=1024,
    )
    untrained = best_response(trainer.policy("untrained", "sample")).exploitability
    while not trainer.finished:
        trainer.train_iteration(lambda steps: None)
    assert best_response(trainer.policy("self", "sample")).exploitability < 0.003 < untrained / 4


def test_a_run_starts_from_one_with_other_seats(tmp_path):
    settings = SELF_PLAY | {"players": 3, "ranks": 4, "depth": 2, "critic": "hands", "steps": 1}
    train(load_config(**settings), tmp_path / "three", progress=False)
    settings |= {"start_from": tmp_path / "three", "learning_rate": 1e-30, "seed": 1}
    for name, change in {
        "four": {"players": 4},
        "two": {"players": 2, "must_hold": False, "opponents": "hard"},
        "alone": {"opponents": "hard"},
    }.items():
        train(load_config(**settings | change), tmp_path / name, progress=False)
    for name, players in (("four", 4), ("two", 2), ("alone", 3)):
        assert evaluate(tmp_path / name, games=4).rules.players == players
        for layer, weights in load(tmp_path / name).weights.items():
            assert weights == pytest.approx(load(tmp_path / "three").weights[layer])


def test_self_is_no_yardstick():
    with pytest.raises(Refusal, match="scores par by definition"):
        load_config(evaluate_against="self")


def test_a_run_starts_from_the_mean_of_several(tmp_path):
    settings, folders = SELF_PLAY | {"steps": 1}, [tmp_path / name for name in "abc"]
    for seed in (0, 1):
        train(load_config(**settings, seed=seed), folders[seed], progress=False)
    config = load_config(**settings, start_from=folders[:2], learning_rate=1e-30)
    train(config, folders[2], progress=False)
    a, b, c = (torch.load(each / "checkpoint.pt")["learner"]["weights"] for each in folders)
    torch.testing.assert_close(c, {name: (a[name] + b[name]) / 2 for name in a})
    assert load_config(folders[2] / "config.toml").start_from == config.start_from


def test_self_play_samples_unless_told_otherwise():
    assert [load_config(opponents=each).play for each in ("hard,self", "hard")] == [
        "sample",
        "greedy",
    ]
    assert load_config(opponents="self", play="greedy").play == "greedy"
