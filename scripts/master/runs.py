"""Where the stages of `master` keep their weights, and how to read them."""

import functools
import subprocess
from pathlib import Path

import torch

from gofish_agents.neural.policy_file import open_policy
from gofish_agents.neural.shared.weights import actor_shapes, size_of
from gofish_train import load_config
from gofish_train.networks.migration import network_weights
from gofish_train.run.checkpoint import read_checkpoint

ROOT = Path(__file__).resolve().parents[2]
CONFIGS, RUNS = ROOT / "train/configs/master", Path("runs/master")
NETWORKS = ROOT / "agents/gofish_agents/neural"
# Release 0.1 had a master for each table that `expert` has.
RELEASED = "ddd7954:agents/gofish_agents/networks"


def released(folder, table):
    """A model from the repository's history."""
    return subprocess.check_output(["git", "show", f"{RELEASED}/{folder}/{table}"], cwd=ROOT)


@functools.cache
def released_masters():
    """By table. Each is named as its file."""
    names = sorted(path.name for path in NETWORKS.glob("experts/*.onnx"))
    policies = (open_policy(released("masters", name), name) for name in names)
    return {policy.rules: policy for policy in policies}


def configs_of(stage):
    """Of the "teachers" or the "specialists", by the name of each one's run."""
    return {path.stem: load_config(path) for path in sorted(CONFIGS.glob(f"{stage}/*.toml"))}


def tables_of(stage):
    """Each with the run that trains at it."""
    return {rules: run for run, each in configs_of(stage).items() for rules in each.table_rules}


@functools.cache
def all_tables():
    """That any stage trains at."""
    return list(tables_of("teachers") | released_masters())


def checkpoint_of(run):
    return RUNS / run / "checkpoint.pt"


def weights_of(run):
    return network_weights(read_checkpoint(checkpoint_of(run))["learner"]["weights"])


def actor_of(run):
    weights = weights_of(run)
    return {name: weights[name] for name in actor_shapes(*size_of(weights))}


def critic_of(run):
    return {name: each for name, each in weights_of(run).items() if not name.startswith("weigh.")}


def log_odds(logits, masks):
    return logits.masked_fill(masks == 0, -1e8).log_softmax(dim=1)


def descend(policy, loss):
    policy.optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
    policy.optimizer.step()
