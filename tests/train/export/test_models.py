"""Each kind of SB3 model becomes a file that asks as it does, or is refused."""

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import TRPO, MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecNormalize

from gofish_agents import evaluate, load
from gofish_env import Encoding, Refusal, Rules
from gofish_train import SharedPolicy, save_policy, to_policy
from onnx_models import save_most_held
from sb3_models import (
    RULES,
    AsItself,
    assert_asks_alike,
    batch_env,
    every_seat_env,
    model_on,
    positions,
    single_env,
)

pytestmark = pytest.mark.slow

MEMORY = Encoding(RULES)


class Squares(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 12)
        self.layers = torch.nn.Sequential(torch.nn.Linear(space.shape[0], 12), torch.nn.Dropout())

    def forward(self, observations):
        return self.layers(observations.square() - observations)


def reloaded(model, folder, env=None):
    model.save(folder / "model")
    return type(model).load(folder / "model", env)


@pytest.mark.parametrize("algorithm", [PPO, A2C, MaskablePPO, TRPO, DQN])
def test_normalized_model_with_its_own_extractor_asks_as_its_file(algorithm, tmp_path):
    env = VecNormalize(batch_env())
    model = model_on(env, algorithm, 64, features_extractor_class=Squares)
    save_policy(model, env.encoding, tmp_path / "mine.onnx")
    assert_asks_alike(load(tmp_path / "mine.onnx"), model, env.normalize_obs)


@pytest.mark.parametrize(
    "settings", [{}, {"clip_obs": 0.5}, {"epsilon": 0.3}, {"norm_obs": False}], ids=str
)
def test_file_holds_each_setting_of_vec_normalize(settings):
    env = VecNormalize(batch_env(), **settings)
    model, views = model_on(env, steps=64), positions()
    fed = torch.as_tensor(env.normalize_obs(MEMORY.encode(views)))
    own = model.policy.get_distribution(fed, views.action_mask != 0).distribution.probs.detach()
    assert np.allclose(to_policy(model, MEMORY, play="sample").probabilities(views), own, atol=1e-5)


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_loaded_model_needs_the_statistics_that_it_was_trained_under(algorithm, tmp_path):
    env = VecNormalize(batch_env())
    model = reloaded(model_on(env, algorithm, 64), tmp_path)
    with pytest.raises(Refusal, match=r"last fed values from -.*normalize="):
        to_policy(model, MEMORY)
    assert_asks_alike(to_policy(model, MEMORY, normalize=env), model, env.normalize_obs)


def test_model_loaded_onto_a_plain_environment_has_lost_its_statistics(tmp_path):
    model = reloaded(model_on(VecNormalize(batch_env()), steps=64), tmp_path, batch_env())
    with pytest.raises(Refusal, match="VecNormalize that it lacks"):
        to_policy(model, MEMORY)


def test_dqn_loaded_onto_an_environment_cannot_show_its_lost_statistics(tmp_path):
    env = VecNormalize(batch_env())
    model = reloaded(model_on(env, DQN, 64), tmp_path, batch_env())
    with pytest.raises(Refusal, match="load it without one"):
        to_policy(model, MEMORY)
    assert_asks_alike(to_policy(model, MEMORY, normalize=env), model, env.normalize_obs)


def test_file_of_another_kind_is_not_replaced(tmp_path):
    model = model_on(batch_env())
    model.save(tmp_path / "model.zip")
    with pytest.raises(Refusal, match="exists and is not a policy file"):
        save_policy(model, MEMORY, tmp_path / "model.zip")


@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: VecNormalize(env, norm_obs=False)])
def test_loaded_model_of_plain_observations_needs_nothing(wrap, tmp_path):
    model = reloaded(model_on(wrap(batch_env()), steps=64), tmp_path)
    assert_asks_alike(to_policy(model, MEMORY), model)
    with pytest.raises(Refusal, match="must be a VecNormalize"):
        to_policy(model, MEMORY, normalize="stats.pkl")


def test_statistics_that_cannot_be_the_models_are_refused():
    plain, normalized = model_on(batch_env(), steps=64), model_on(VecNormalize(batch_env()))
    for model, env, reason in [
        (plain, batch_env(), "trained without VecNormalize"),
        (plain, batch_env(observation="hand"), "statistics are of observations of shape"),
        (normalized, batch_env(), "has a VecNormalize already"),
    ]:
        with pytest.raises(Refusal, match=reason):
            to_policy(model, MEMORY, normalize=VecNormalize(env))


@pytest.mark.parametrize("make", [batch_env, single_env, lambda: every_seat_env(rules=RULES)])
def test_observation_of_the_same_size_is_told_apart(make):
    history = Encoding(RULES, "history", 3)
    assert history.size == MEMORY.size
    with pytest.raises(Refusal, match=r"environment observes by .*'memory'.*not by .*'history'"):
        to_policy(model_on(make()), history)


def test_encoding_must_be_the_environments(tmp_path):
    model = model_on(batch_env(), policy=SharedPolicy, net_arch=None, encoding=MEMORY)
    for each in (model, reloaded(model, tmp_path)):
        with pytest.raises(Refusal, match=r"observes by .*'memory'.*not by .*'history'"):
            save_policy(each, Encoding(RULES, "history"), tmp_path / "mine.onnx")
        with pytest.raises(Refusal, match="has the rules"):
            to_policy(each, Encoding(Rules(players=2, ranks=10)))
    assert not (tmp_path / "mine.onnx").exists()


def test_model_may_be_taken_to_other_rules_of_its_shape():
    model, other = model_on(batch_env()), Rules(**vars(RULES) | {"hand_size": 2})
    policy = to_policy(model, Encoding(other))
    assert policy.rules == other
    assert_asks_alike(policy, model)


def last_asks(count):
    return lambda views: np.hstack(
        [views.hand, views.recent_asks(4)["rank"][:, -count:].repeat(4 // count, 1)]
    )


def test_model_that_remembers_four_asks_scores_as_its_file(tmp_path):
    four, path = last_asks(4), tmp_path / "mine.onnx"
    env = VecNormalize(batch_env(observation=four))
    model = model_on(env, steps=64)
    save_policy(model, env.encoding, path)
    players = load(path, observation=four), AsItself(model, env.encoding, env.normalize_obs)
    file, itself = (evaluate(each, "easy", RULES, games=300) for each in players)
    assert file.win_share == itself.win_share
    with pytest.raises(Refusal, match="environment observes by"):
        to_policy(model, Encoding(RULES, last_asks(2)))


def test_noisy_observation_is_no_disagreement():
    rng = np.random.default_rng(0)
    env = batch_env(observation=lambda views: rng.normal(views.hand))
    assert to_policy(model_on(env, steps=64), env.encoding).encoding == env.encoding


def test_dqn_of_an_unbounded_observation_shows_its_lost_statistics(tmp_path):
    env = batch_env(observation=last_asks(4))
    plain, normalized = (model_on(each, DQN, 64) for each in (env, VecNormalize(env)))
    assert_asks_alike(to_policy(reloaded(plain, tmp_path), env.encoding), plain)
    with pytest.raises(Refusal, match="normalize="):
        to_policy(reloaded(normalized, tmp_path), env.encoding)


def test_encoding_must_fit_a_model_without_an_environment(tmp_path):
    model = reloaded(model_on(batch_env()), tmp_path)
    with pytest.raises(Refusal, match=f"takes {MEMORY.size} values"):
        to_policy(model, Encoding(RULES, "hand"))
    with pytest.raises(Refusal, match="has 10 actions"):
        to_policy(model, Encoding(Rules()))


def test_what_a_file_cannot_be_is_named():
    env = batch_env()
    with pytest.raises(Refusal, match="no probabilities to sample"):
        to_policy(model_on(env, DQN), MEMORY, play="sample")
    with pytest.raises(Refusal, match=r"PPO\.load\(path\), not str"):
        to_policy("model.zip", MEMORY)
    with pytest.raises(Refusal, match=r"env\.encoding, not 'memory'"):
        to_policy(model_on(env), "memory")


class Heated(MaskableActorCriticPolicy):
    def get_distribution(self, obs, action_masks=None):
        return super().get_distribution(obs * 1.05, action_masks)


class Contrary(MaskablePPO):
    def predict(self, observation, deterministic=False, action_masks=None):
        return super().predict(-observation, None, None, deterministic, action_masks)


class Branching(Squares):
    def forward(self, observations):
        return self.layers(observations) if observations.sum() > 0 else self.layers(-observations)


class Untraceable(Squares):
    def forward(self, observations):
        return self.layers(torch.special.i0(observations))


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"policy": Heated}, "with Heated: the file would differ"),
        ({"algorithm": Contrary}, "Contrary .* the file would differ"),
        ({"features_extractor_class": Branching}, "branches on a tensor's values"),
        ({"features_extractor_class": Untraceable}, "cannot export model to ONNX: .*i0"),
    ],
)
def test_file_that_would_differ_from_the_model_is_not_written(settings, reason, tmp_path, capfd):
    earlier = save_most_held(tmp_path / "mine.onnx", RULES).read_bytes()
    with pytest.raises(Refusal, match=reason) as refused:
        save_policy(model_on(batch_env(), **settings), MEMORY, tmp_path / "mine.onnx")
    assert (tmp_path / "mine.onnx").read_bytes() == earlier
    assert len(str(refused.value)) < 400
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO, DQN])
def test_diverged_model_is_refused(algorithm):
    model = model_on(batch_env(), algorithm)
    for weights in model.policy.parameters():
        torch.nn.init.constant_(weights, np.nan)
    with pytest.raises(Refusal, match="not a finite number"):
        to_policy(model, MEMORY)


def test_shared_policy_whose_critic_sees_hands_exports_its_actor():
    def with_hands(view):
        return np.concatenate([view, np.ones((*view.shape[:-1], RULES.num_actions), "f4")], -1)

    env = gymnasium.make("gofish_env:GoFish-v0", rules=RULES)
    space = gymnasium.spaces.Box(0, 1, (MEMORY.size + RULES.num_actions,))
    env = gymnasium.wrappers.TransformObservation(env, with_hands, space)
    settings = {"encoding": MEMORY, "critic_sees_hands": True}
    model = MaskablePPO(SharedPolicy, env, policy_kwargs=settings)
    torch.nn.init.normal_(model.policy.mlp_extractor.weigh.weight)
    policy = to_policy(model, MEMORY, harmless=[type(env)])
    assert_asks_alike(policy, model, with_hands)
