"""The kernels against torch's own forward pass and gradient."""

import copy

import pytest
import torch

from gofish_train.networks.trainer_policy import ModulePolicy
from trainers import make_trainer, played, shaken

pytestmark = pytest.mark.slow
TABLES = [
    {"players": 3, "must_hold": False, "after_miss": "asked"},
    {"ranks": 5, "suits": 2, "hand_size": 3, "refill": 0},
    {"players": 4, "preset": "draw_five", "go_again": "never"},
    {"players": 5, "ends": "first_out_or_empty_pond"},
    {"ends": "empty_pond", "go_again": "hit"},
]


def trainer_with(**settings):
    """Five games give 75 turns, which is no whole number of blocks."""
    return shaken(make_trainer(**{"parallel_games": 5, "opponents": "random"} | settings))


def both_ways(policy, inputs):
    return [kind.run(policy, inputs)[:2] for kind in (type(policy), ModulePolicy)]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"players": 4},
        {"players": 5, "observation": "memory", "threads": 3},
        {"depth": 2, "critic": "hands", "observation": "memory"},
        {"players": 3, "depth": 3, "critic": "hands", "width": 7, "ranks": 8, "suits": 3},
        {"players": 6, "observation": "hand", "width": 1},
        {"depth": 3, "width": 40, "critic": "hands", "opponents": "self"},
        {"players": 4, "depth": 2, "width": 64, "critic": "hands"},
        {"players": 10, "depth": 2, "width": 17, "critic": "hands", "opponents": "self"},
        {
            "tables": TABLES,
            "parallel_games": 25,
            "depth": 2,
            "critic": "hands",
            "opponents": "self",
        },
    ],
)
@pytest.mark.parametrize("sees_booked_asks", [0, 1])
def test_kernels_give_torchs_outputs_and_gradients(settings, sees_booked_asks):
    trainer = trainer_with(**settings)
    policy, parameters = trainer.model.policy, list(trainer.model.policy.parameters())
    policy.mlp_extractor.sees_booked_asks.fill_(sees_booked_asks)
    assert policy.is_compiled
    for env in trainer.envs:
        both = both_ways(policy, played(env))
        torch.testing.assert_close(*both, atol=1e-4, rtol=1e-4)
        directions = [torch.randn_like(output) for output in both[1]]
        gradients = [torch.autograd.grad(outputs, parameters, directions) for outputs in both]
        torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_only_weights_of_version_1_heed_when_a_booked_rank_was_asked_for():
    trainer = trainer_with()
    policy, inputs = trainer.model.policy, played(trainer.envs[0])
    blind = policy.run(inputs).logits
    policy.mlp_extractor.sees_booked_asks.fill_(1)
    differs = (policy.run(inputs).logits != blind).any(dim=1)
    has_books = trainer.encoding.decode(inputs.observations)["books"].any(axis=(1, 2))
    assert differs[has_books].any()
    assert not differs[~has_books].any()


def test_a_copy_plays_by_its_own_weights():
    trainer = trainer_with()
    policy, inputs = trainer.model.policy, played(trainer.envs[0])
    policy.run(inputs)
    twin = copy.deepcopy(policy)
    twin.mlp_extractor.embed.weight.data.neg_()
    for each in (policy, twin):
        torch.testing.assert_close(*both_ways(each, inputs), atol=1e-4, rtol=0)


@pytest.mark.parametrize("settings", [{"observation": "history"}, {"width": 512}])
def test_other_networks_are_left_to_torch(settings):
    trainer = trainer_with(**settings)
    assert not trainer.model.policy.is_compiled
    assert trainer.model.policy.run(played(trainer.envs[0])).logits.shape == (75, 13)
