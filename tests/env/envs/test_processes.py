"""Environments pickle, copy and run in other processes, however those are started."""

import copy
import functools
import multiprocessing
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from gofish_env import Rules, gofish_v0
from onnx_models import save_most_held
from playing import first_legal, send_traces, trace

RULES = Rules(players=3, ranks=6, suits=3, hand_size=3)
ID = "gofish_env:GoFish-v0"

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
METHODS = sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods()))
start_methods = pytest.mark.parametrize("method", METHODS)


@pytest.fixture
def pool(tmp_path):
    return ["hard", "random", save_most_held(tmp_path / "policy.onnx", RULES, "history")]


@pytest.fixture
def envs_in_play(pool):
    envs = [
        gofish_v0.env(rules=RULES, observation="history"),
        gymnasium.make(ID, rules=RULES, opponents=pool),
        gymnasium.make_vec(ID, 3, rules=RULES, opponents=pool),
        # Large enough to have started threads, which a forked child does not inherit.
        gymnasium.make_vec(ID, 1024, rules=RULES, observation="hand", threads=2),
    ]
    for env in envs:
        env.reset(seed=0)
        trace(env, 3)
    return envs


def through_read_only_buffers(env):
    """As Ray's object store hands it over."""
    buffers = []
    pickled = pickle.dumps(env, protocol=5, buffer_callback=buffers.append)
    return pickle.loads(pickled, buffers=[buffer.raw().tobytes() for buffer in buffers])


@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env)), through_read_only_buffers],
)
def test_copy_in_mid_game_plays_on_alike(envs_in_play, duplicate):
    for env in envs_in_play:
        assert trace(duplicate(env)) == trace(env)


@pytest.mark.slow
@start_methods
def test_every_environment_plays_on_alike_in_a_child_process(envs_in_play, method):
    context = multiprocessing.get_context(method)
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=send_traces, args=(envs_in_play, sender), daemon=True)
    child.start()
    sender.close()
    try:
        assert receiver.poll(300), "the child hangs"
        assert receiver.recv() == [trace(env) for env in envs_in_play]
    finally:
        child.kill()
        child.join()


@pytest.mark.slow
@start_methods
def test_async_vector_env_plays_as_the_synchronous_one(pool, method):
    def run(envs):
        envs.reset(seed=5)
        steps = [envs.step(first_legal(envs.call("action_masks")))[:3] for _ in range(30)]
        envs.close()
        return [np.stack(column) for column in zip(*steps, strict=True)]

    makers = [functools.partial(gymnasium.make, ID, rules=RULES, opponents=pool)]
    makers *= 2 if method == "fork" else 1  # a spawned worker takes seconds to import
    expected = run(SyncVectorEnv(makers))
    assert expected[2].any()
    assert all(map(np.array_equal, run(AsyncVectorEnv(makers, context=method)), expected))


@pytest.mark.slow
def test_subproc_vec_env_plays_as_the_one_in_process(pool):
    # The test above spawns the same makers, and here a spawned worker would import torch.
    method = METHODS[0]
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")

    def run(envs):
        assert envs.has_attr("action_masks")
        envs.seed(5)
        envs.reset()
        steps = [envs.step(first_legal(envs.env_method("action_masks")))[:3] for _ in range(30)]
        envs.close()
        return [np.stack(column) for column in zip(*steps, strict=True)]

    makers = [functools.partial(gymnasium.make, ID, rules=RULES, opponents=pool)]
    expected = run(vec_env.DummyVecEnv(makers))
    assert expected[2].any()
    assert all(map(np.array_equal, run(vec_env.SubprocVecEnv(makers, method)), expected))
