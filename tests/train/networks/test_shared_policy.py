import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from gofish_agents import evaluate, load
from gofish_agents.action_selection import softmax
from gofish_env import Encoding, GameBatch, Rules, sample_actions
from gofish_train import GoFishVecEnv, SharedPolicy, save_policy, to_policy
from gofish_train.networks.categorical import sample
from trainers import make_trainer, played, shaken

pytestmark = pytest.mark.slow


def scrambled(model):
    """A new network scores all asks alike, which would pass any test of symmetry."""
    with torch.no_grad():
        for weights in model.policy.parameters():
            weights.add_(0.2 * torch.randn_like(weights))
    return model


class Rescaled(BaseFeaturesExtractor):
    def __init__(self, space, extra=0):
        super().__init__(space, space.shape[0] + extra)
        self.scale = nn.Parameter(torch.full(space.shape, 0.5))

    def forward(self, observations):
        return observations * self.scale


def model_for(env, policy=SharedPolicy, **settings):
    return scrambled(MaskablePPO(policy, env, n_steps=8, policy_kwargs=settings, seed=0))


def mid_game(rules, observation):
    batch = GameBatch(rules, 16, seed=1, observation=observation)
    rng = np.random.default_rng(0)
    for _ in range(12):
        batch.step(sample_actions(batch.observe()[1], rng))
    return batch


def logits(model, observations):
    with torch.no_grad():
        return model.policy.mlp_extractor.forward_actor(torch.as_tensor(observations)).numpy()


@pytest.mark.parametrize("observation", ["hand", "memory", "belief", "history"])
@pytest.mark.parametrize("players", [2, 4])
def test_renaming_the_ranks_renames_the_scores(players, observation):
    env = GoFishVecEnv(8, players=players, observation=observation)
    model = model_for(env, depth=2)
    observations = mid_game(env.rules, observation).observe()[0]
    order = np.random.default_rng(0).permutation(13)
    renamed = np.hstack(
        [
            (field[..., order] if field.shape[-1] == 13 else field).reshape(16, -1)
            for field in env.encoding.decode(observations).values()
        ]
    )
    before, after = (logits(model, each).reshape(16, -1, 13) for each in (observations, renamed))
    assert before.std(axis=2).min() > 0.01
    assert np.allclose(before[..., order], after, atol=1e-3)


@pytest.mark.parametrize(
    ("policy", "observation"),
    [(SharedPolicy, "belief"), (SharedPolicy, "history"), ("MlpPolicy", "memory")],
)
def test_exported_policy_gives_the_models_probabilities(tmp_path, policy, observation):
    env = GoFishVecEnv(8, players=3, observation=observation)
    model, batch = model_for(env, policy), mid_game(env.rules, observation)
    save_policy(model, env.encoding, tmp_path / "mine.onnx", play="sample")
    observations, masks = batch.observe()
    expected = model.policy.get_distribution(torch.as_tensor(observations), masks != 0)
    exported = load(tmp_path / "mine.onnx").probabilities(batch.views())
    assert np.allclose(exported, expected.distribution.probs.detach(), atol=1e-4)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"features_extractor_class": Rescaled},
        {"features_extractor_class": Rescaled, "share_features_extractor": False},
    ],
)
def test_fast_path_agrees_with_sb3s_distribution(settings):
    env = GoFishVecEnv(8, players=3)
    model = model_for(env, **settings)
    observations, masks = mid_game(env.rules, "memory").observe()
    given = torch.as_tensor(observations)
    actions, values, log_odds = model.policy(given, action_masks=masks)
    stock = model.policy.get_distribution(given, masks != 0)
    assert torch.allclose(log_odds, stock.log_prob(actions), atol=1e-5)
    assert torch.allclose(values, model.policy.predict_values(given))
    entropy = model.policy.evaluate_actions(given, actions, torch.as_tensor(masks))[2]
    assert torch.allclose(entropy, stock.entropy(), atol=1e-5)


def test_fast_path_draws_with_the_right_odds():
    env = GoFishVecEnv(8, players=3)
    model = model_for(env)
    observations, masks = mid_game(env.rules, "memory").observe()
    given = torch.as_tensor(observations)
    drawn = model.policy(given[:1].expand(20_000, -1), action_masks=masks[[0] * 20_000])[0]
    wanted = softmax(np.where(masks, logits(model, observations), -np.inf))[0]
    frequencies = np.bincount(drawn, minlength=26) / 20_000
    assert np.allclose(frequencies, wanted, atol=0.015)
    assert not frequencies[masks[0] == 0].any()


@pytest.mark.parametrize("extra", [-1, 1])
def test_features_extractor_that_breaks_the_layout_is_refused(extra):
    extractor = {
        "features_extractor_class": Rescaled,
        "features_extractor_kwargs": {"extra": extra},
    }
    with pytest.raises(ValueError, match="values in the same places"):
        model_for(GoFishVecEnv(8), **extractor).learn(64)


def test_activation_fn_is_used():
    env = GoFishVecEnv(8, players=3)
    linear = model_for(env, depth=2, activation_fn=nn.Identity)
    observations = mid_game(env.rules, "memory").observe()[0]
    assert not np.allclose(
        logits(linear, observations), logits(model_for(env, depth=2), observations)
    )


def test_ortho_init_makes_the_layers_orthogonal():
    model = MaskablePPO(SharedPolicy, GoFishVecEnv(8), policy_kwargs={"ortho_init": True})
    weight = model.policy.mlp_extractor.summarise.weight
    assert torch.allclose(weight @ weight.t(), 2 * torch.eye(len(weight)), atol=1e-4)


@pytest.mark.parametrize("named", [nn.Tanh, nn.PReLU])
def test_weights_trained_with_relu_keep_it_whatever_their_file_names(tmp_path, named):
    """The first release stored `activation_fn` and trained with ReLU."""
    env = GoFishVecEnv(8, players=3)
    model, observations = model_for(env, depth=2), mid_game(env.rules, "memory").observe()[0]
    model.policy_kwargs["activation_fn"] = named
    model.save(tmp_path / "model")
    loaded = MaskablePPO.load(tmp_path / "model", env)
    assert np.array_equal(logits(loaded, observations), logits(model, observations))
    loaded.learn(64)
    assert not np.array_equal(logits(loaded, observations), logits(model, observations))


def test_load_takes_an_equal_encoding(tmp_path):
    model_for(GoFishVecEnv(8), encoding=Encoding(Rules())).save(tmp_path / "model")
    loaded = MaskablePPO.load(tmp_path / "model", policy_kwargs={"encoding": Encoding(Rules())})
    assert loaded.policy_kwargs["encoding"].name == "memory"
    with pytest.raises(ValueError, match="do not equal the stored"):
        MaskablePPO.load(tmp_path / "model", policy_kwargs={"encoding": Encoding(Rules(), "hand")})


@pytest.mark.parametrize("activation", [nn.ReLU, nn.Tanh])
def test_survives_sb3s_save_and_load(tmp_path, activation):
    env = GoFishVecEnv(8, players=3)
    model = model_for(env, width=8, depth=3, activation_fn=activation)
    model.save(tmp_path / "model")
    model.policy.save(tmp_path / "policy")
    observations = mid_game(env.rules, "memory").observe()[0]
    loaded = MaskablePPO.load(tmp_path / "model")
    assert np.array_equal(logits(loaded, observations), logits(model, observations))
    loaded.policy = SharedPolicy.load(tmp_path / "policy")
    assert np.array_equal(logits(loaded, observations), logits(model, observations))


def test_layout_that_the_spaces_do_not_settle_is_asked_for():
    env = GoFishVecEnv(8, observation="history", history_length=5)
    with pytest.raises(ValueError, match=r"env\.encoding"):
        model_for(env)
    with pytest.raises(ValueError, match="cannot tell the layout"):
        model_for(env, encoding=Encoding(Rules(), "hand"))
    assert model_for(env, encoding=env.encoding).learn(64).num_timesteps == 64


@torch.no_grad()
def test_hands_reach_the_critic_and_never_the_actor():
    trainer = shaken(make_trainer(players=3, critic="hands", parallel_games=8))
    policy, inputs = trainer.model.policy, played(trainer.envs[0])
    seen = trainer.encoding.decode(inputs.observations)
    assert np.allclose(inputs.hands.sum(axis=2), 52 * seen["hand_sizes"])
    assert np.array_equal(inputs.hands[:, 0], 4 * seen["hand"])
    told, blind = policy.run(inputs), policy.run(inputs._replace(hands=0 * inputs.hands))
    torch.testing.assert_close(told.logits, blind.logits)
    assert not torch.allclose(told.values, blind.values)
    # In a user's own SB3 code, the other seats' shares of each rank follow the observation.
    joined = np.hstack([inputs.observations, inputs.hands[:, 1:].reshape(-1, 26) / 4])
    spaces = Box(0, 1, joined.shape[1:]), policy.action_space
    users = SharedPolicy(*spaces, lambda _: 0.1, critic_sees_hands=True)
    users.load_state_dict(policy.state_dict())
    torch.testing.assert_close(users.predict_values(torch.tensor(joined)), told.values)


def test_learns_to_beat_medium_in_a_users_own_ppo():
    env = GoFishVecEnv(256, "medium", players=3, reward="books", on_illegal="raise")
    settings = {"n_steps": 8, "batch_size": 512, "n_epochs": 1, "gamma": 1, "gae_lambda": 0.7}
    model = MaskablePPO(SharedPolicy, env, learning_rate=8e-3, seed=0, **settings)
    before = evaluate(to_policy(model, env.encoding), "medium", games=1500)
    model.learn(100_000)
    after = evaluate(to_policy(model, env.encoding), "medium", games=1500)
    assert before.high < after.par < after.low


@pytest.mark.parametrize("luck", [0.0, 1 - 2**-24, None])
def test_asks_are_drawn_legally_and_by_their_odds(monkeypatch, luck):
    log_odds = torch.tensor([[-1e8], [-0.2231], [-1e8], [-1.6094], [-1e8]]).repeat(1, 10_000)
    # No draw may rest on a cumulative sum, which on MPS is not flat over masked asks.
    monkeypatch.setattr(torch.Tensor, "cumsum", None)
    if luck is not None:
        monkeypatch.setattr(torch, "rand_like", lambda like: torch.full_like(like, luck))
    torch.manual_seed(0)
    actions = sample(log_odds)
    assert set(actions.tolist()) <= {1, 3}
    if luck is None:
        assert (actions == 1).float().mean() == pytest.approx(0.8, abs=0.02)
