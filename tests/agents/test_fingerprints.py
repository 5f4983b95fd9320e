import functools
import os
import subprocess
import sys

import numpy as np
import pytest

from gofish_agents import BOTS, SearchPolicy, evaluate, from_function, from_text, load
from gofish_agents.bots import TipsBot
from gofish_agents.fingerprints import fingerprint, text_policies_in
from gofish_env import Rules
from onnx_models import save_most_held

SOURCE = '''
import logging, threading
import numpy as np
from gofish_agents import Policy, from_text

MODEL, OPTIONS, WEIGHTS = "small", {"temperature": 0.5, "stop": {"a", "b"}}, np.ones(3)
LOG, LOCK = logging.getLogger("mine"), threading.Lock()

def call(prompt, tokens=7):
    """Calls the model."""
    with LOCK:
        LOG.debug(prompt)  # for later
    return f"{MODEL} {OPTIONS} {WEIGHTS} {tokens}"

class Mine(Policy):
    name, patience = "mine", 3

    def __init__(self):
        self.inner, self.scale = from_text(lambda prompt: call(prompt)), 2.0

    def act_batch(self, views, rng):
        return self.inner.act_batch(views, rng) + 0
'''


def built(source):
    exec(source, namespace := {"__name__": "mine"})
    return namespace["Mine"]()


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("# for later", "# another comment\n\n", True),
        ("Calls the model.", "Asks it.", True),
        ('"mine", 3', '"renamed", 3', True),
        ('"small"', '"large"', False),
        ("0.5", "0.6", False),
        ("np.ones", "np.zeros", False),
        ("tokens=7", "tokens=8", False),
        ('"mine", 3', '"mine", 4', False),
        ("2.0", "3.0", False),
        ("+ 0", "- 0", False),
        ("call(prompt))", "call(prompt), retries=0)", False),
    ],
)
def test_weights_code_and_settings_count_and_nothing_else(old, new, is_same):
    assert old in SOURCE
    assert (fingerprint(built(SOURCE)) == fingerprint(built(SOURCE.replace(old, new)))) == is_same


@pytest.mark.slow
def test_it_is_the_same_in_another_process():
    script = f"""exec({SOURCE!r}, space := {{"__name__": "mine"}})
from gofish_agents.fingerprints import fingerprint
print(fingerprint(space["Mine"]()))"""
    env = os.environ | {"PYTHONHASHSEED": "5"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert printed.strip() == fingerprint(built(SOURCE))


def test_built_in_policies_differ_and_the_frozen_ones_keep_theirs():
    policies = [*map(load, (*BOTS, "expert", "master", "search")), load("expert", play="sample")]
    found = list(map(fingerprint, [*policies, TipsBot([1]), SearchPolicy(7)]))
    assert len(set(found)) == len(found)
    # Stopped matches hold them.
    assert (found[3], found[5]) == ("0e0524025c639f30", "58c3255d3ffa6f8b")


def test_a_file_is_known_by_its_weights_and_not_its_path(tmp_path):
    for name in ("a.onnx", "b.onnx"):
        save_most_held(tmp_path / name, Rules())
    one, other = load(tmp_path / "a.onnx"), load(tmp_path / "b.onnx")
    assert fingerprint(one) == fingerprint(other) != fingerprint(load(other, play="sample"))


@pytest.mark.slow
def test_a_torch_models_weights_count_however_deep_they_lie():
    import torch

    layer = model = torch.nn.Linear(2, 2)
    for _ in range(9):
        model = torch.nn.Sequential(model)
    policy = from_function(functools.partial(lambda model, seen, masks: model(seen), model))
    before = fingerprint(policy)
    assert fingerprint(policy) == before
    layer.bias.data += 1
    assert fingerprint(policy) != before


def test_what_play_changes_makes_no_other_player_but_a_later_change_does():
    calls, weights = [], np.ones(13)

    def choose(observations, masks):
        calls.append(len(masks))
        return (masks * weights).argmax(axis=1)

    before = fingerprint(from_function(choose))
    assert evaluate(from_function(choose), games=2).fingerprints["choose"] == before
    assert calls
    assert fingerprint(from_function(choose)) == before
    weights[0] = 2
    assert fingerprint(from_function(choose)) != before


def test_concurrency_changes_no_result_and_so_no_fingerprint():
    assert (
        fingerprint(from_text(str, 1))
        == fingerprint(from_text(str, 2))
        != fingerprint(from_text(str, memory=True))
    )


def test_a_text_policy_is_found_inside_a_users_own():
    mine = built(SOURCE)
    assert text_policies_in(mine) == [mine.inner]
    assert text_policies_in(load("hard")) == []
    assert len(text_policies_in(from_text(str))) == 1
