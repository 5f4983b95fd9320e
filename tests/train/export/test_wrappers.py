"""Wrappers are judged by what they do to observations, masks and actions."""

import csv
import pickle
import random
import threading

import gymnasium
import numpy as np
import pytest
import supersuit
import torch
from gymnasium import wrappers
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

from gofish_env import Encoding, Game, Refusal, gofish_v0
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


class VecBonus(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, done, infos = self.venv.step_wait()
        bonus = [info.get("win_share", 0) for info in infos]
        return self.seen(observations), rewards + bonus, done, infos

    def seen(self, observations):
        return observations


class VecForgetful(VecBonus):
    def seen(self, observations):
        observations[:, KNOWN] = 0
        return observations


class VecClipped(VecBonus):
    def seen(self, observations):
        return observations.clip(0, 1)


class VecMirrored(VecBonus):
    def step_async(self, actions):
        self.venv.step_async(RULES.num_actions - 1 - actions)


class Forgetful(gymnasium.ObservationWrapper):
    def observation(self, observation):
        observation[KNOWN] = 0
        return observation


class Slippery(gymnasium.ActionWrapper):
    def action(self, action):
        return 0 if random.random() < 0.1 else action


class MadeLegal(gymnasium.ActionWrapper):
    def action(self, action):
        legal = self.unwrapped.action_masks()
        return action if legal[action] else legal.argmax()


class Diary(gymnasium.Wrapper):
    """Harmless, but it holds what does not pickle, and draws on every global random stream."""

    def __init__(self, env, file=None):
        super().__init__(env)
        self.writer, self.lock, self.steps = file and csv.writer(file), threading.Lock(), 0

    def step(self, action):
        with self.lock:
            self.steps += 1
        if self.writer:
            self.writer.writerow([random.random(), np.random.rand(), torch.rand(1)])  # noqa: NPY002
        return super().step(action)


class OwnEnv(gymnasium.Env):
    def __init__(self, scale):
        self.observation_space, self.scale = MEMORY.space(), scale
        self.action_space = gymnasium.spaces.Discrete(RULES.num_actions)

    def reset(self, seed=None, options=None):
        self.game = Game(RULES, seed=1)
        return self.observe(), {}

    def step(self, action):
        self.game.step(action)
        return self.observe(), 0.0, self.game.over, False, {}

    def observe(self):
        return MEMORY.encode(self.game.view(self.game.mover)) * self.scale


def masked(env, change=lambda mask: mask):
    return ActionMasker(env, lambda env: change(env.unwrapped.action_masks()))


def normalized(env):
    env = VecNormalize(env)
    env.reset()
    return env


def side_by_side(*envs):
    return DummyVecEnv([lambda env=env: env for env in envs])


HARMLESS = {
    "gymnasium.make": single_env,
    "stock": lambda: VecMonitor(side_by_side(masked(wrappers.TimeLimit(single_env(), 3)))),
    "rewards": lambda: wrappers.NormalizeReward(wrappers.ClipReward(single_env(), 0, 1)),
    "own batched": lambda: VecBonus(VecClipped(batch_env())),
    "own single": lambda: side_by_side(Diary(single_env()), MadeLegal(single_env())),
    "float64": lambda: wrappers.TransformObservation(single_env(), np.float64, None),
    "every seat": lambda: every_seat_env(rules=RULES),
    "own environment": lambda: OwnEnv(1),
}
HARMFUL = {
    "VecFrameStack: it changes the observations": lambda: VecFrameStack(batch_env(), 2),
    "VecForgetful: it changes the observations": lambda: VecBonus(VecForgetful(batch_env())),
    "VecClipped: it changes the observations": lambda: VecClipped(normalized(batch_env())),
    "VecMirrored: it changes the actions": lambda: VecMirrored(batch_env(on_illegal="raise")),
    "FrameStackObservation": lambda: wrappers.FrameStackObservation(single_env(), 2),
    "NormalizeObservation": lambda: wrappers.NormalizeObservation(single_env()),
    "through Forgetful": lambda: side_by_side(single_env(), Diary(Forgetful(single_env()))),
    "Slippery: it changes the actions": lambda: Diary(Slippery(single_env())),
    "ActionMasker: it masks legal": lambda: masked(single_env(), lambda m: m * (np.arange(10) < 9)),
    "OwnEnv: it changes the observations": lambda: OwnEnv(0.5),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless_wrappers_pass(name):
    model = model_on(HARMLESS[name](), PPO)
    assert_asks_alike(to_policy(model, MEMORY), model)


@pytest.mark.parametrize("reason", HARMFUL)
def test_wrapper_that_changes_play_is_named(reason):
    with pytest.raises(Refusal, match=reason):
        to_policy(model_on(HARMFUL[reason](), PPO), MEMORY)


def test_subclass_is_judged_as_a_wrapper_is():
    class Scorer(GoFishVecEnv):
        def _on_games_ended(self, games, win_shares):
            self.latest = win_shares

    class Blind(GoFishVecEnv):
        def _observe(self, games):
            observations, masks = super()._observe(games)
            return observations / 2, masks

    model = model_on(Scorer(8, "random", **SETTINGS))
    assert_asks_alike(to_policy(model, MEMORY), model)
    with pytest.raises(Refusal, match="Blind: it changes the observations"):
        to_policy(model_on(Blind(8, "random", **SETTINGS)), MEMORY)


def test_supersuits_batch_of_seats_is_tried_down_to_each_table():
    def model_under(wrap):
        table = wrap(gofish_v0.parallel_env(mask="info", **SETTINGS))
        seats = supersuit.pettingzoo_env_to_vec_env_v1(table)
        env = supersuit.concat_vec_envs_v1(seats, 2, base_class="stable_baselines3")
        return model_on(env, PPO, seed=None)  # this environment has no seed()

    model = model_under(lambda env: supersuit.dtype_v0(env, np.float64))
    assert_asks_alike(to_policy(model, MEMORY), model)
    for wrap, reason in [
        (lambda env: supersuit.sticky_actions_v0(env, 0.5), "changes the actions"),
        (supersuit.agent_indicator_v0, "observation_lambda.*changes the observations"),
    ]:
        with pytest.raises(Refusal, match=reason):
            to_policy(model_under(wrap), MEMORY)


def test_statistics_are_found_under_and_over_other_wrappers():
    inner = VecNormalize(VecBonus(batch_env()))
    outer = VecNormalize(VecBonus(inner), clip_obs=1)
    model = model_on(VecMonitor(outer), steps=64)
    policy = to_policy(model, MEMORY)
    assert_asks_alike(policy, model, lambda plain: outer.normalize_obs(inner.normalize_obs(plain)))


def test_wrapper_that_cannot_be_played_is_named():
    class Broken(gymnasium.Wrapper):
        def step(self, action):
            raise KeyError("no step")

    with pytest.raises(Refusal, match=r"cannot tell what Broken may do.*KeyError"):
        to_policy(model_on(Broken(single_env())), MEMORY)


def test_export_in_the_middle_of_training_leaves_no_trace(tmp_path):
    def train(name, export):
        paid = []
        with (tmp_path / f"{name}.csv").open("w") as file:
            diary = Diary(Monitor(single_env(), str(tmp_path / name)), file)
            counted = wrappers.TransformReward(diary, lambda reward: paid.append(reward) or reward)
            env = VecNormalize(side_by_side(counted))
            model = model_on(env, steps=16)
            if export:
                to_policy(model, MEMORY)
            model.learn(16, reset_num_timesteps=False)
            env.close()
        games = len((tmp_path / f"{name}.monitor.csv").read_text().splitlines())
        weights = [each.tolist() for each in model.policy.parameters()]
        written = (tmp_path / f"{name}.csv").read_text()
        return paid, diary.steps, games, written, pickle.dumps(env.obs_rms), weights

    assert train("exported", export=True) == train("untouched", export=False)


def in_workers(*makers):
    return SubprocVecEnv(list(makers), start_method="fork")


def test_wrappers_in_workers_are_tried_where_they_are():
    workers = in_workers(lambda: Diary(single_env()), lambda: single_env().unwrapped)
    env = VecNormalize(VecBonus(workers))
    model = model_on(env, steps=16)
    policy = to_policy(model, MEMORY)
    assert_asks_alike(policy, model, env.normalize_obs)
    assert workers.get_attr("steps", 0) == [8]
    with pytest.raises(Refusal, match="environment observes by"):
        to_policy(model, Encoding(RULES, "belief"))
    with pytest.raises(Refusal, match="VecForgetful"):
        to_policy(model_on(VecForgetful(workers)), MEMORY)
    env.close()
    assert to_policy(model, MEMORY).model == policy.model


def test_own_observation_is_known_again_in_workers():
    def doubled(views):
        return views.hand * 2

    env = VecBonus(in_workers(lambda: Diary(single_env(observation=doubled))))
    model = model_on(env)
    assert_asks_alike(to_policy(model, Encoding(RULES, doubled)), model)
    with pytest.raises(Refusal, match="environment observes by"):
        to_policy(model, Encoding(RULES, lambda views: views.hand))
    env.close()


def test_workers_play_on_after_a_refusal():
    env = in_workers(single_env, lambda: Forgetful(Diary(single_env())))
    model = model_on(env)
    with pytest.raises(Refusal, match="Forgetful: it changes the observations"):
        to_policy(model, MEMORY)
    assert model.learn(16).num_timesteps == 16
    env.close()
