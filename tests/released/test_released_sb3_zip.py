"""A user's SB3 zip from commit 50cfd59. It names `SharedPolicy`, `Encoding` and `Rules` by module.

It is `MaskablePPO(SharedPolicy, env)` of width 8 and depth 2, trained for 512 steps on the
environment below. The logits beside it are those that it then gave.
"""

import json
from pathlib import Path

import numpy as np
import torch
from sb3_contrib import MaskablePPO

from gofish_agents import evaluate
from gofish_env import Rules
from gofish_train import GoFishVecEnv, SharedPolicy, to_policy

DATA = Path(__file__).parent / "data"
RULES = Rules(players=3, ranks=5, suits=3, hand_size=3)


def make_env():
    env = GoFishVecEnv(8, "medium", rules=RULES)
    env.seed(0)
    return env


def first_logits(model):
    with torch.no_grad():
        observations = torch.as_tensor(make_env().reset())
        return model.policy.get_distribution(observations).distribution.logits.numpy()


def test_zip_opens_and_plays_as_it_did():
    model = MaskablePPO.load(DATA / "shared_policy.zip")
    assert type(model.policy) is SharedPolicy
    expected = json.loads((DATA / "shared_policy_logits.json").read_text())
    np.testing.assert_allclose(first_logits(model), expected, atol=1e-5)


def test_zip_trains_on_and_exports_with_its_own_encoding():
    model = MaskablePPO.load(DATA / "shared_policy.zip", make_env())
    model.learn(128, reset_num_timesteps=False)
    assert model.num_timesteps == 640
    encoding = model.policy_kwargs["encoding"]
    assert (encoding.rules, str(encoding.rules)) == (RULES, str(RULES))
    assert evaluate(to_policy(model, encoding), "random", games=30).rules == RULES
