"""Trains `master`, and puts it in the package: python scripts/ship_master.py

Each stage goes to runs/master, and goes on from where it stopped. docs/results.md explains them.
fit_values.py then makes the value network.
"""

import functools
import io
import subprocess
from pathlib import Path

import numpy as np
import torch

from gofish_agents.neural.policy_file import NetworkPolicy
from gofish_agents.neural.shared.network import Network
from gofish_agents.neural.shared.weights import actor_shapes, size_of
from gofish_env import Encoding
from gofish_env.utils.files import write_atomically
from gofish_train import load_config, train
from gofish_train.networks.migration import network_weights
from gofish_train.opponents import load_opponents
from gofish_train.run.checkpoint import read_checkpoint, write_checkpoint
from gofish_train.trainer import Trainer

ROOT = Path(__file__).resolve().parents[1]
CONFIGS, RUNS = ROOT / "train/configs/master", Path("runs/master")
NETWORKS = ROOT / "agents/gofish_agents/neural"
TEACHERS = sorted(path.stem for path in CONFIGS.glob("teachers/*.toml"))
# Release 0.1, which had a master for each table that `expert` has.
RELEASE = "ddd7954"
RELEASED_TABLES = sorted(path.name for path in NETWORKS.glob("experts/*.onnx"))


def released(folder, table):
    name = f"{RELEASE}:agents/gofish_agents/networks/{folder}/{table}"
    return subprocess.run(["git", "show", name], cwd=ROOT, capture_output=True, check=True).stdout


@functools.cache
def released_masters():
    policies = (NetworkPolicy(released("masters", name), "master 0.1") for name in RELEASED_TABLES)
    return {policy.rules: policy for policy in policies}


def weights_of(run):
    return network_weights(read_checkpoint(RUNS / run / "checkpoint.pt")["learner"]["weights"])


def actor_of(run):
    weights = weights_of(run)
    return {name: weights[name] for name in actor_shapes(*size_of(weights))}


def teacher_config(name):
    return load_config(CONFIGS / f"teachers/{name}.toml")


def imitate(trainer, teachers):
    """In place of PPO's update: move toward the mean of the teachers' chances of each ask."""
    model, policy = trainer.model, trainer.model.policy
    model._update_learning_rate(policy.optimizer)
    for batch in model.rollout_buffer.get(model.batch_size):
        encoding, illegal = policy.mlp_extractor.features.encoding, batch.action_masks == 0
        seen = np.ascontiguousarray(batch.observations[:, : encoding.size].numpy())
        taught = (torch.from_numpy(each.forward(seen)) for each in teachers[encoding.rules])
        wanted = torch.stack([each.masked_fill(illegal, -1e8).t().softmax(0) for each in taught])
        logits, values = policy._logits_and_values(batch.observations)
        log_odds = logits.masked_fill(illegal, -1e8).t().log_softmax(0)
        loss = -(wanted.mean(dim=0) * log_odds).sum(dim=0).mean()
        loss += trainer.config.value_weight * (values.flatten() - batch.returns).square().mean()
        policy.optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        policy.optimizer.step()


def distil(run, teachers, extra=()):
    """`teachers` has a list of networks for each table. Those in `extra` get more games."""
    config = load_config(CONFIGS / f"{run}.toml", tables=list(teachers))
    trainer = Trainer(config, load_opponents(config, trust=False)[0])
    places = (config.table_rules.index(rules) for rules in extra)
    trainer.envs += [type(trainer.env)(config, trainer.league, place) for place in places]
    trainer.model.train = functools.partial(imitate, trainer, teachers)
    checkpoint = RUNS / run / "checkpoint.pt"
    if checkpoint.exists():
        trainer.restore(read_checkpoint(checkpoint)["learner"])
    elif config.start_from:
        own = trainer.model.policy.mlp_extractor.state_dict()
        for name, weights in actor_of(Path(config.start_from).name).items():
            own[name].copy_(torch.from_numpy(weights))
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    while not trainer.finished:
        figures = trainer.train_iteration(lambda _: None)
        write_checkpoint(checkpoint, {"learner": trainer.state()})
        print(f"{run}: {trainer.steps:,} steps, win share {figures['win_share']:.3f}", flush=True)


def first_stage():
    distil("first", {rules: [each.network(rules)] for rules, each in released_masters().items()})


def last_stage():
    teachers = {}
    for name in TEACHERS:
        weights = actor_of(name)
        for rules in teacher_config(name).table_rules:
            teachers[rules] = [Network(weights, Encoding(rules, "belief"))]
    distil("last", teachers)


def ship(name, weights):
    np.savez_compressed(file := io.BytesIO(), **weights)
    write_atomically(NETWORKS / f"{name}.npz", file.getvalue())


if __name__ == "__main__":
    torch.set_num_threads(1)
    first_stage()
    for teacher in TEACHERS:
        if not (RUNS / teacher / "report.json").exists():
            train(teacher_config(teacher), RUNS / teacher, resume=True)
    last_stage()
    ship("master-v1", actor_of("last"))
