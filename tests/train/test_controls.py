"""Kept policies, fine-tuning, mixtures, and a user's network that is shown the hands."""

import json
import re

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from gofish_agents import Mixture, evaluate, load, play_tournament
from gofish_env import GameBatch, Refusal
from gofish_train import load_config, train
from gofish_train.opponents import load_opponents
from gofish_train.sweep import run_sweep
from gofish_train.trainer import Trainer
from small_runs import SMALL, flags
from sweep_fixtures import train_in_this_process

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("user_folder", "no_pictures")]
WITHOUT_WIDTH = {name: value for name, value in SMALL.items() if name != "width"}


def run(out=None, base=SMALL, callback=None, **settings):
    config = load_config(**base | settings)
    return train(config, out, resume=out is not None, progress=False, callback=callback)


def logits(policy):
    return load(policy).logits(GameBatch(load_config(**SMALL).rules, 50, seed=0).views())


@pytest.mark.parametrize("settings", [{}, {"tables": [{}, {"players": 3}]}])
def test_kept_policies_change_nothing_and_survive_a_stop(settings):
    plain, whole = run(**settings), run("whole", keep_every=1500, **settings)
    assert [each.stem for each in whole.kept] == ["2048", "3072", "5120", "6144"]
    assert whole.kept[-1].read_bytes() == plain.policy.model
    run("broken", callback=lambda _: False, keep_every=1500, **settings)
    resumed = run("broken", keep_every=1500, **settings)
    assert [each.read_bytes() for each in resumed.kept] == [p.read_bytes() for p in whole.kept]
    assert play_tournament(whole.kept, games=20).matrix.shape == (4, 4)
    assert plain.kept == []


def test_results_by_name_and_metrics_for_a_tracker():
    seen = []
    done = run(callback=seen.append, evaluate_against="master", tables=[{}, {"players": 3}])
    assert done.results[f"hard at {done.results[8].rules}"] is done.results[8]
    metrics = seen[-1]["metrics"]
    assert all(
        re.fullmatch(r"\w+/[\w-]+", name) and type(metrics[name]) is float for name in metrics
    )
    shares = [value for name, value in metrics.items() if name.startswith("win_share/master")]
    assert shares == [each.win_share for each in seen[-1]["results"].values()]
    results = run().results
    assert (results["hard"], "hard" in results, len(results)) == (results[3], True, 5)
    with pytest.raises(KeyError, match="There are: random; easy"):
        results["hrad"]


def test_fine_tuning_takes_the_shape_of_master_and_resumes():
    settings = {"base": WITHOUT_WIDTH, "start_from": "master", "steps": 61_440, "keep_every": 3072}
    settings["callback"] = lambda iteration: iteration["steps"] < 6144
    whole = run("whole", **settings)
    config = load_config("whole/config.toml")
    assert (config.width, config.depth, config.play, config.reward) == (64, 3, "sample", "win")
    assert np.allclose(logits(whole.kept[0]), logits("master"), atol=1e-5)  # the critic's time
    assert not np.allclose(logits(whole.kept[1]), logits("master"), atol=1e-3)
    run("broken", **settings | {"callback": lambda _: False})
    assert run("broken", **settings).policy.model == whole.policy.model


def test_start_from_a_file_or_a_policy_takes_its_observation():
    source = run(observation="memory", depth=2, players=3)
    for start in (source.folder / "policy.onnx", source.policy):
        tuned = run(base=WITHOUT_WIDTH, start_from=start, steps=1).policy
        assert tuned.encoding.name == "memory"
        assert np.allclose(logits(tuned), logits(load(source.folder, transfer=True)), atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"start_from": "hard"}, '"hard" is neither'),
        ({"start_from": "master", "width": 8}, "it has width = 64"),
        ({"start_from": "master", "network": "flat"}, "it has network = 'shared'"),
        ({"start_from": "master", "observation": "hand"}, 'it read "belief"'),
        ({"opponents": {"hard": -1}}, "^the weight of hard"),
        ({"evaluate_against": "self=1+hard=1"}, 'cannot name "self"'),
        ({"keep_every": 1, "steps": 10**9}, "raise keep_every"),
    ],
)
def test_refusal_leaves_no_folder(settings, cause, user_folder):
    with pytest.raises(Refusal, match=cause):
        run(base=WITHOUT_WIDTH, **settings)
    assert not list(user_folder.iterdir())


def test_mixture_sets_the_odds_in_every_form(user_folder, gofish):
    (user_folder / "a.toml").write_text("opponents = { self = 1, hard = 3 }")
    (user_folder / "b.toml").write_text('opponents = ["easy", { self = 1, hard = 3 }]')
    for name, odds in (("a.toml", [0.25, 0.75]), ("b.toml", [0.5, 0.125, 0.375])):
        config = load_config(name, parallel_games=4)
        assert config.is_self_play
        assert Trainer(config, load_opponents(config, False)[0]).league.odds().tolist() == odds
    whole = run(opponents=Mixture({"hard": 3, "easy": 1}))
    run("broken", callback=lambda _: False, opponents=Mixture({"hard": 3, "easy": 1}))
    assert gofish("train", "--resume", "--out", "broken").code == 0
    assert (
        gofish("train", *flags(SMALL | {"opponents": "hard=3+easy=1"}), "--out", "flag").code == 0
    )
    assert load("broken").model == load("flag").model == whole.policy.model != run().policy.model


def test_sweep_carries_the_files_of_a_mixture_and_of_a_start(user_folder, monkeypatch):
    started = train_in_this_process(monkeypatch)
    file = str(run("source", depth=2).folder / "policy.onnx")
    settings = {"opponents": {"source": 1, "hard": 1}, "start_from": file, "keep_every": 6144}
    for _ in range(2):  # the second finds it finished
        run_sweep({"tuned": load_config(**WITHOUT_WIDTH | settings)}, [0], "out", progress=False)
    assert started == ["tuned/seed-0"]
    config = load_config("out/tuned/seed-0/config.toml")
    assert re.fullmatch(r"inputs/source-\w+\.onnx=1\+hard=1", config.opponents[0])
    assert config.depth == 2
    assert (user_folder / "out/tuned/seed-0/policies/6144.onnx").is_file()


class WithLoss(nn.Module):
    """Its loss can reach 0 only if the hands go with the observations."""

    def __init__(self, encoding):
        super().__init__()
        self.encoding, self.ranks = encoding, encoding.rules.ranks
        self.both = nn.Linear(encoding.size, encoding.rules.num_actions + 1)
        self.scale = nn.Parameter(torch.zeros(1))
        self.critic = nn.Linear(encoding.rules.players * self.ranks, 1)

    def forward(self, observations):
        assert observations.shape[1] == self.encoding.size
        outputs = self.both(observations)
        return outputs[:, 1:], outputs[:, 0]

    def auxiliary_loss(self, observations, hands):
        sizes = self.encoding.decode(observations)["hand_sizes"] * self.encoding.rules.deck_size
        return (self.scale * sizes - hands.sum(dim=2)).square().mean()


class WithCritic(WithLoss):
    def value_with_hands(self, observations, hands):
        return self.critic(hands.flatten(1))


@pytest.mark.parametrize(
    ("network", "settings"),
    [(WithLoss, {}), (WithCritic, {"critic": "hands", "opponents": "self", "magnet": 0.1})],
)
def test_own_network_learns_from_hands_that_its_file_never_reads(network, settings):
    losses = []
    settings |= {"network": network, "players": 3, "minibatch": 64, "learning_rate": 0.05}
    done = run(
        base=WITHOUT_WIDTH, callback=lambda i: losses.append(i["auxiliary_loss"]), **settings
    )
    assert losses[-1] < 0.01 < losses[0]
    assert done.network.scale.item() == pytest.approx(1, abs=0.05)
    assert (done.network.critic.weight.grad is not None) == (network is WithCritic)
    graph = onnx.load_model_from_string(done.policy.model).graph
    assert not [each.name for each in graph.initializer if re.search("critic|scale", each.name)]
    assert evaluate(done.folder, games=30).games == 30
    assert json.loads((done.folder / "report.json").read_text())["steps"] == done.steps


def test_edited_loss_is_noticed_and_a_missing_or_wrong_method_is_refused(monkeypatch):
    settings = {"base": WITHOUT_WIDTH, "network": WithLoss}
    run("run", callback=lambda _: False, **settings)
    with pytest.raises(Refusal, match="needs a method value_with_hands"):
        run(critic="hands", **settings)
    monkeypatch.setattr(WithLoss, "auxiliary_loss", lambda self, _, hands: hands.mean())
    with pytest.raises(Refusal, match="gives other values"):
        run("run", **settings)
    monkeypatch.setattr(WithLoss, "auxiliary_loss", lambda self, _, hands: hands)
    with pytest.raises(Refusal, match=r"must return a tensor of shape \(\)"):
        run(**settings)


def test_a_start_that_read_more_asks_is_taken_only_on_request():
    source = run(observation="history", history_length=4, steps=1).folder
    config = load_config(**SMALL | {"start_from": source, "history_length": 2, "steps": 1})
    with pytest.raises(Refusal, match="it read 4 asks"):
        train(config)
    assert train(config, progress=False, allow_changes=True).policy.encoding.history_length == 2
