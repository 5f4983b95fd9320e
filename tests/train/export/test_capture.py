"""Own networks go through torch's exporter once, and later exports only swap the weights."""

import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations

from gofish_agents import load
from gofish_agents.neural.policy_file import open_session
from gofish_env import Refusal
from gofish_train import load_config, train
from gofish_train.export import capture as capturing

pytestmark = pytest.mark.slow


class Normed(nn.Module):
    def __init__(self, encoding):
        super().__init__()
        self.layers = nn.Sequential(
            nn.utils.spectral_norm(nn.Linear(encoding.size, 8)),
            nn.RMSNorm(8),
            parametrizations.spectral_norm(nn.Linear(8, 8)),
            nn.BatchNorm1d(8),
            parametrizations.weight_norm(nn.Linear(8, encoding.rules.num_actions + 1)),
        )

    def forward(self, observations):
        outputs = self.layers(observations)
        return outputs[:, 1:], outputs[:, 0]


class Branching(Normed):
    def forward(self, observations):
        return super().forward(observations if observations.sum() > 0 else -observations)


class Heated(nn.Linear):
    heat, shift = 1.0, torch.zeros(2)

    def forward(self, observations):
        return super().forward(observations) / self.heat + self.shift


def captured(network):
    model, inputs = capturing.capture(network, 4, "it"), torch.rand(5, 4)
    [logits] = open_session(model, "it").run(None, {"observations": inputs.numpy()})
    np.testing.assert_allclose(logits, network(inputs).detach(), atol=1e-6)
    return model


def test_graph_is_reused_for_new_weights_but_not_for_new_constants(monkeypatch):
    captured(Heated(4, 2))
    network = Heated(4, 2)
    with monkeypatch.context() as patched:
        patched.delattr(torch.export, "export")
        reused = captured(network)
    assert b".py" not in reused
    names = {each.name for each in onnx.load_from_string(reused).graph.initializer}
    assert names >= {"weight", "bias"}
    network.heat = 1.001
    captured(network)
    network.shift = torch.ones(2)
    captured(network)


BRIEF = {"ranks": 4, "hand_size": 3, "parallel_games": 4, "steps": 1024, "minibatch": 64}
BRIEF |= {"final_games": 10, "evaluation_games": 10}


def test_normalised_layers_train_export_and_resume(tmp_path):
    config = load_config(network=Normed, magnet=0.1, opponents=["self"], **BRIEF | {"steps": 2048})
    whole = train(config, tmp_path / "whole", progress=False)
    stopped = train(config, tmp_path / "parts", progress=False, callback=lambda _: False)
    assert stopped.steps < whole.steps
    train(config, tmp_path / "parts", progress=False, resume=True)
    assert load(tmp_path / "parts").model == whole.policy.model


def test_network_that_cannot_be_exported_is_refused_before_training(tmp_path, capfd):
    with pytest.raises(Refusal, match=r'\Acannot export the network ".*Branching".{,99}\Z'):
        train(load_config(network=Branching, **BRIEF), tmp_path / "run")
    assert not (tmp_path / "run").exists()
    assert capfd.readouterr() == ("", "")
