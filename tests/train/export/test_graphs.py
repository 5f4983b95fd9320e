import numpy as np
import onnx
import pytest
import torch

from gofish_agents.neural.policy_file import open_session
from gofish_env.observations import ENCODINGS
from gofish_env.signatures import played_positions
from gofish_train.export.actor import trace_actor
from gofish_train.networks.migration import network_weights
from trainers import make_trainer

pytestmark = pytest.mark.slow


def trainer_with_random_weights(**settings):
    trainer = make_trainer(parallel_games=2, width=16, **settings)
    torch.manual_seed(0)
    for weights in trainer.model.policy.parameters():
        torch.nn.init.normal_(weights, std=0.2)
    return trainer


@pytest.mark.parametrize(
    "settings",
    [
        *({"observation": name, "players": 3, "depth": 2} for name in ENCODINGS),
        {"observation": "history", "players": 2, "depth": 3, "history_length": 1},
        {"observation": "belief", "players": 5, "depth": 1, "ranks": 9, "critic": "hands"},
        {"must_hold": False, "go_again": "never", "ends": "empty_pond", "refill": 0, "depth": 2},
        {"network": "flat", "depth": 2},
    ],
    ids=str,
)
@pytest.mark.parametrize("sees_booked_asks", [0, 1])
def test_graph_gives_the_logits_of_its_torch_module(settings, sees_booked_asks):
    trainer = trainer_with_random_weights(**settings)
    model, encoding = trainer.model, trainer.encoding
    for name, flag in model.policy.named_buffers():
        if name.endswith("sees_booked_asks"):
            flag.fill_(sees_booked_asks)
    policy, observations = model.policy, encoding.encode(played_positions(encoding.rules))
    own = policy.action_net(policy.mlp_extractor.forward_actor(torch.tensor(observations)))
    graph = trace_actor(policy, [], encoding.size)
    assert onnx.load_from_string(graph).producer_name != "pytorch"
    [logits] = open_session(graph, "it").run(None, {"observations": observations})
    np.testing.assert_allclose(logits, own.detach(), rtol=1e-4, atol=1e-4)
    assert trace_actor(policy, [], encoding.size) == graph


@pytest.mark.parametrize("observation", ["hand", "memory", "belief"])
@pytest.mark.parametrize("players", [2, 3])
def test_shared_network_comes_back_from_its_file(players, observation):
    trainer = trainer_with_random_weights(players=players, observation=observation, depth=2)
    own, recovered = network_weights(trainer.state()["weights"]), trainer.policy("it").weights
    assert own.keys() - recovered.keys() == {"value.weight", "value.bias"}
    assert all(np.array_equal(weights, own[name]) for name, weights in recovered.items())


def test_stock_network_with_a_hook_goes_to_the_exporter():
    trainer = trainer_with_random_weights(network="flat", depth=1)
    trainer.model.policy.action_net.register_forward_hook(lambda layer, inputs, logits: -logits)
    assert onnx.load_from_string(trainer.policy("it").model).producer_name == "pytorch"
