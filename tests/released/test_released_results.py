"""Seeded results of commit 50cfd59, as digests. They may change only to mend a wrong result.

Those of the vector environments are later, since they now count games without a move.

To pin a new case, run this file with tests/ on the Python path; the diff must show nothing else.
"""

import dataclasses
import functools
import hashlib
import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import gofish_agents
from gofish_env import GameBatch, Rules, gofish_v0, sample_actions
from playing import ENCODINGS, REWARDS, TABLES, finished_game

DATA = Path(__file__).parent / "data"
SMALL = Rules(ranks=3, suits=3, hand_size=2)
# Each table with another observation and reward. The last one is often truncated.
SETTINGS = [
    {"rules": rules, "observation": ENCODINGS[nth % 4], "reward": REWARDS[nth % 3 == 1]}
    for nth, rules in enumerate([*TABLES, Rules(players=3, max_asks=25)])
]
POOLS = ["hard", ["easy", "expert"], ["medium", "tips"], "random", "hard", "tips", "expert"]


def some_illegal(masks, rng):
    """Mostly legal asks, so that `on_illegal` is pinned too."""
    masks = np.atleast_2d(masks)
    return np.where(rng.random(len(masks)) < 0.02, masks.argmin(axis=1), sample_actions(masks, rng))


def aec(rng):
    for nth, settings in enumerate(SETTINGS):
        env = gofish_v0.env(on_illegal=("lose", "random")[nth % 2], **settings)
        for seed in (3, None):
            env.reset(seed=seed)
            for agent in env.agent_iter():
                observation, reward, terminated, truncated, _ = env.last()
                yield agent, observation, reward, terminated, truncated, env.state()
                ask = some_illegal(observation["action_mask"], rng)[0]
                env.step(None if terminated or truncated else ask)


def parallel(rng):
    for settings in SETTINGS:
        env = gofish_v0.parallel_env(**settings)
        observations, _ = env.reset(seed=4)
        while env.agents:
            asks = {a: sample_actions([o["action_mask"]], rng)[0] for a, o in observations.items()}
            observations, *rest = env.step(asks)
            yield observations, rest


def single(rng):
    for nth, (settings, pool) in enumerate(zip(SETTINGS, POOLS, strict=True)):
        illegal, seat = ("lose", "random")[nth % 2], (None, None, 1)[nth % 3]
        env = gymnasium.make("GoFish-v0", opponents=pool, on_illegal=illegal, seat=seat, **settings)
        for seed in (5, None, None, 6):
            (observation, info), over = env.reset(seed=seed), False
            yield observation, info
            while not over:
                step = env.step(some_illegal(info["action_mask"], rng)[0])
                yield step
                over, info = step[2] or step[3], step[4]


def vector(rng):
    for nth, (settings, pool) in enumerate(zip(SETTINGS, POOLS, strict=True)):
        modes = {"autoreset_mode": ("NextStep", "SameStep")[nth % 2]}
        modes["on_illegal"] = ("lose", "random")[nth // 2 % 2]
        envs = gymnasium.make_vec("GoFish-v0", 9, opponents=pool, **modes, **settings)
        step = envs.reset(seed=7)
        for _ in range(60):
            yield step
            step = envs.step(some_illegal(step[-1]["action_mask"], rng))


def sb3_vector(rng):
    from gofish_train import GoFishVecEnv

    for settings, pool in zip(SETTINGS, POOLS, strict=True):
        envs = GoFishVecEnv(9, pool, **settings)
        envs.seed(8)
        yield envs.reset()
        for _ in range(60):
            yield envs.step(some_illegal(envs.action_masks(), rng))


def batch(rng):
    for settings in SETTINGS:
        games = GameBatch(size=9, seed=9, **settings)
        for _ in range(120):
            observations, masks = games.observe()
            yield observations, masks, games.step(sample_actions(masks, rng)), games.last_asks


def arena(policy, tables, games, rng):
    for rules in tables:
        result = gofish_agents.evaluate(policy, "hard", rules, games, seed=10)
        yield dict(list(vars(result).items())[:10]) | {"rules": None}  # the figures


def tournament(rng):
    for rules in TABLES[:2]:
        played = gofish_agents.play_tournament(["easy", "tips", "hard"], rules, 90, seed=11)
        yield played.ratings, [(gap.difference, gap.low) for gap in played.differences.values()]


def sampler(rng):
    for rules in TABLES:
        game = finished_game(rules, 12)
        halfway = game.replay(rules, game.deck, game.actions[: game.asks // 2])
        yield gofish_agents.sample_hands(halfway.view(0), 3, rng)


def solver(rng):
    for bot in gofish_agents.BOTS:
        yield gofish_agents.best_response(bot, SMALL).seat_shares


CASES = {case.__name__: case for case in (aec, parallel, single, vector, sb3_vector, batch)}
CASES |= {case.__name__: case for case in (tournament, sampler, solver)}
CASES |= {bot: functools.partial(arena, bot, TABLES, 2100) for bot in gofish_agents.BOTS}
CASES["expert"] = functools.partial(arena, "expert", TABLES[:3], 120)
CASES["search"] = functools.partial(arena, "search:64", TABLES[:2], 12)


def plain(value):
    """Lists and rounded numbers, which print alike in every release of NumPy."""
    if dataclasses.is_dataclass(value):
        return plain(dataclasses.asdict(value))
    if isinstance(value, dict):
        # An info has gained this key since.
        return [(key, plain(value[key])) for key in sorted(value) if "replaced_by" not in str(key)]
    if isinstance(value, np.ndarray) and value.dtype.kind != "O":
        return str(value.dtype), value.shape, value.tobytes()
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(each) for each in value]
    return round(float(value), 9) if isinstance(value, float) else value


def digest(case):
    shown = repr(plain(list(CASES[case](np.random.default_rng(0)))))
    return hashlib.sha256(shown.encode()).hexdigest()[:16]


@pytest.mark.filterwarnings("ignore:An illegal ask")
@pytest.mark.parametrize("case", CASES)
def test_seeded_results_stay(case):
    assert digest(case) == json.loads((DATA / "results.json").read_text())[case]


if __name__ == "__main__":
    digests = {case: digest(case) for case in CASES}
    (DATA / "results.json").write_text(json.dumps(digests, indent=2) + "\n")
