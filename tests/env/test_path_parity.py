"""Every way to play gives the same game from the same deck and asks."""

import numpy as np
import pytest

from gofish_agents.records import Record
from gofish_agents.records.datasets import to_arrays
from gofish_env import Encoding, Game, GameBatch, GoFishEnv, GoFishVectorEnv, gofish_v0
from playing import ENCODINGS, TABLES, Scripted, finished_game


def seat_steps(turns, seat):
    """(observation, mask, action, reward until its next ask) for each ask of one seat."""
    steps, early = [], 0.0
    for mover, observation, mask, action, paid in turns:
        if mover == seat:
            steps.append([observation.tobytes(), mask.tobytes(), action, early])
            early = 0.0
        if steps:
            steps[-1][3] += paid[seat]
        else:
            early += paid[seat]
    return steps


def by_game(full, seat, observation, reward):
    rules = full.rules
    game, encoding = Game(rules, deck=full.deck), Encoding(rules, observation)
    turns, paid_so_far = [], 0
    for action in full.actions:
        view = game.view(game.mover)
        game.step(action)
        score = game.books if reward == "books" else game.win_shares * game.terminated
        due = (rules.players * score - score.sum()) / (rules.players - 1)
        turns.append(
            (view.seat, encoding.encode(view), view.action_mask, action, due - paid_so_far)
        )
        paid_so_far = due
    return seat_steps(turns, seat)


def by_batch(full, seat, **settings):
    batch, turns = GameBatch(full.rules, 2, **settings), []
    batch.reset(decks=full.deck)
    for action in full.actions:
        mover, (observations, masks) = batch.movers[1], batch.observe()
        paid, terminated, _ = batch.step([action, action])
        turns.append((mover, observations[1], masks[1], action, paid[1]))
    assert terminated.all()
    return seat_steps(turns, seat)


def by_aec(full, seat, **settings):
    env, turns = gofish_v0.env(rules=full.rules, **settings), []
    env.reset(options={"deck": full.deck})
    for action in full.actions:
        mover, seen = env.agents.index(env.agent_selection), env.last()[0]
        env.step(action)
        turns.append((mover, *seen.values(), action, list(env.rewards.values())))
    assert env.game.log == full.log
    return seat_steps(turns, seat)


def own_actions(full, seat):
    askers = [event.seat for event in full.log if event.kind == "ask"]
    return [action for action, asker in zip(full.actions, askers, strict=True) if asker == seat]


def by_gymnasium(full, seat, **settings):
    env, steps = GoFishEnv(Scripted(full.actions), seat=seat, rules=full.rules, **settings), []
    observation, info = env.reset(options={"deck": full.deck})
    for action in own_actions(full, seat):
        seen = [observation.tobytes(), info["action_mask"].tobytes()]
        observation, reward, terminated, _, info = env.step(action)
        steps.append([*seen, action, reward])
    assert terminated
    return steps


def by_vector(full, seat, **settings):
    envs = GoFishVectorEnv(2, Scripted(full.actions), seat=seat, rules=full.rules, **settings)
    (observations, info), steps = envs.reset(options={"deck": full.deck}), []
    for action in own_actions(full, seat):
        seen = [observations[1].tobytes(), info["action_mask"][1].tobytes()]
        observations, rewards, terminated, _, info = envs.step([action, action])
        steps.append([*seen, action, rewards[1]])
    assert terminated.all()
    return steps


def by_record(full, seat, **settings):
    data = to_arrays([Record.from_game(full, ["someone"] * full.rules.players)], **settings)
    return [
        [data.observations[i].tobytes(), data.masks[i].tobytes(), data.actions[i], data.rewards[i]]
        for i in np.flatnonzero(data.seats == seat)
    ]


@pytest.mark.parametrize(("seed", "observation"), list(enumerate(ENCODINGS)))
@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_every_path_gives_the_same_game(rules, seed, observation):
    full = finished_game(rules, seed)
    seat = full.last_outcome.seat if seed < 2 else next(e.seat for e in full.log if e.kind == "ask")
    settings = {"observation": observation, "reward": ("win", "books")[seed % 2]}
    expected = by_game(full, seat, **settings)
    for path in (by_batch, by_aec, by_gymnasium, by_vector, by_record):
        steps = path(full, seat, **settings)
        assert [step[:3] for step in steps] == [step[:3] for step in expected], path.__name__
        rewards = [step[3] for step in expected]
        assert [step[3] for step in steps] == pytest.approx(rewards, abs=1e-5), path.__name__


def test_one_seed_deals_the_same_first_game_everywhere():
    env = gofish_v0.env()
    env.reset(seed=11)
    deck = Game(seed=11).deck
    assert env.game.deck == GameBatch(env.rules, 3, seed=11).decks[0].tolist() == deck
