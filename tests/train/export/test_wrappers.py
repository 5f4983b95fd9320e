"""Known wrappers pass, and any other is refused by name unless it is listed as harmless."""

import random

import gymnasium
import numpy as np
import pytest
import supersuit
from gymnasium import wrappers
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

from gofish_env import Encoding, Refusal, gofish_v0
from gofish_train import GoFishVecEnv, to_policy
from sb3_models import (
    RULES,
    SETTINGS,
    assert_asks_alike,
    batch_env,
    every_seat_env,
    model_on,
    single_env,
)

MEMORY = Encoding(RULES)
KNOWN = MEMORY.layout["known"].slice


pytestmark = pytest.mark.slow


class VecBonus(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, done, infos = self.venv.step_wait()
        return observations, rewards + 1, done, infos


class Doubled(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


class Sly(Doubled):
    def step(self, action):
        return super().step(0)


class Forgetful(gymnasium.ObservationWrapper):
    def observation(self, observation):
        observation[KNOWN] = 0
        return observation


class Counter(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.steps = 0

    def step(self, action):
        self.steps += 1
        return super().step(action)


class Blind(GoFishVecEnv):
    def step_wait(self):
        observations, *rest = super().step_wait()
        return observations / 2, *rest


def masked(env, change=lambda mask: mask):
    return ActionMasker(env, lambda env: change(env.unwrapped.action_masks()))


def side_by_side(*envs):
    return DummyVecEnv([lambda env=env: env for env in envs])


def seats_of(table):
    seats = supersuit.pettingzoo_env_to_vec_env_v1(table)
    return supersuit.concat_vec_envs_v1(seats, 2, base_class="stable_baselines3")


def table():
    return gofish_v0.parallel_env(mask="info", **SETTINGS)


KNOWN_WRAPPERS = {
    "gymnasium.make": single_env,
    "stock": lambda: VecMonitor(side_by_side(masked(wrappers.TimeLimit(single_env(), 3)))),
    "rewards": lambda: Doubled(wrappers.NormalizeReward(wrappers.ClipReward(single_env(), 0, 1))),
    "supersuit": lambda: seats_of(table()),
}
UNKNOWN_WRAPPERS = {
    "VecFrameStack": lambda: VecFrameStack(batch_env(), 2),
    "VecBonus": lambda: VecMonitor(VecBonus(batch_env())),
    "NormalizeObservation": lambda: wrappers.NormalizeObservation(single_env()),
    "Counter, Forgetful": lambda: side_by_side(single_env(), Counter(Forgetful(single_env()))),
    "Sly": lambda: Sly(single_env()),
    "ActionMasker": lambda: masked(single_env(), lambda mask: mask * (np.arange(10) < 9)),
    "Blind": lambda: Blind(8, "random", **SETTINGS),
    "ActionMasker, EverySeat": lambda: every_seat_env(rules=RULES),
    ".*shared_wrapper.*": lambda: seats_of(supersuit.sticky_actions_v0(table(), 0.5)),
}


@pytest.mark.parametrize("name", KNOWN_WRAPPERS)
def test_known_wrappers_pass(name):
    model = model_on(KNOWN_WRAPPERS[name](), PPO, seed=None)  # SuperSuit's batch has no seed()
    assert_asks_alike(to_policy(model, MEMORY), model)


@pytest.mark.parametrize("names", UNKNOWN_WRAPPERS)
def test_any_other_is_refused_by_name(names):
    with pytest.raises(Refusal, match=f"cannot export through {names}: .*harmless="):
        to_policy(model_on(UNKNOWN_WRAPPERS[names](), PPO, seed=None), MEMORY)


def test_only_what_is_listed_as_harmless_passes():
    model = model_on(VecBonus(side_by_side(Counter(single_env()))))
    assert_asks_alike(to_policy(model, MEMORY, harmless=[VecBonus, "Counter"]), model)
    with pytest.raises(Refusal, match="through Counter:"):
        to_policy(model, MEMORY, harmless=[VecBonus, gymnasium.Wrapper])
    with pytest.raises(Refusal, match="must list classes or their names"):
        to_policy(model, MEMORY, harmless=True)


def test_statistics_are_found_under_and_over_other_wrappers():
    inner = VecNormalize(batch_env())
    outer = VecNormalize(VecBonus(inner), clip_obs=1)
    model = model_on(VecMonitor(outer), steps=64)
    policy = to_policy(model, MEMORY, harmless=[VecBonus])
    assert_asks_alike(policy, model, lambda plain: outer.normalize_obs(inner.normalize_obs(plain)))


@pytest.mark.parametrize("algorithm", [PPO, A2C])
def test_zip_shows_a_field_that_a_wrapper_blanked(algorithm, tmp_path):
    def saved(wrap):
        env = side_by_side(*(wrap(single_env()) for _ in range(8)))
        model_on(env, algorithm, 1000).save(tmp_path / "model")
        return algorithm.load(tmp_path / "model")

    to_policy(saved(Counter), MEMORY)
    with pytest.raises(Refusal, match='never fed the field "known"'):
        to_policy(saved(Forgetful), MEMORY)


def test_export_in_the_middle_of_training_changes_nothing():
    def train(export):
        model = model_on(VecNormalize(side_by_side(masked(single_env()))), steps=16)
        if export:
            to_policy(model, MEMORY)
        model.learn(16, reset_num_timesteps=False)
        return [each.tolist() for each in model.policy.parameters()], random.random()

    assert train(export=True) == train(export=False)


def test_workers_cannot_be_checked_so_they_pass_only_on_the_users_word():
    workers = SubprocVecEnv([lambda: Counter(single_env())], start_method="fork")
    model = model_on(VecMonitor(workers), steps=16)
    for _ in ("open", "closed"):
        with pytest.raises(Refusal, match=r"through SubprocVecEnv: .* workers cannot be checked"):
            to_policy(model, MEMORY)
        assert_asks_alike(to_policy(model, MEMORY, harmless=[SubprocVecEnv]), model)
        workers.close()
