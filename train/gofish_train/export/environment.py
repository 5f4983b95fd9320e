"""Checks on the environment that a model holds, in this process or in its workers."""

from __future__ import annotations

import inspect
import traceback
from typing import Any

import cloudpickle
import gymnasium
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv

from gofish_env import Encoding, Refusal
from gofish_train.export.copying import random_state_kept
from gofish_train.export.layers import layers_of, routes_of
from gofish_train.export.positions import require_encoding
from gofish_train.export.trial import try_wrappers

_VISITOR = "gofish_export_visitor"


def check_environment(env: VecEnv, encoding: Encoding) -> None:
    """Refuse unless `env` shows the model what `encoding` gives, and plays the model's asks."""
    innermost = layers_of(env)[-1]
    if isinstance(innermost, SubprocVecEnv) and not innermost.closed:
        innermost.set_attr(_VISITOR, _Visitor(encoding))
        for fault in filter(None, innermost.env_method(_VISITOR)):
            raise fault
    for route in routes_of(env):
        if isinstance(own := getattr(route[-1], "encoding", None), Encoding):
            require_encoding(encoding, own, "the model's environment")
    try_wrappers(env, encoding)


class _Visitor:
    """Checks a worker's environment where it is: fetching one that does not pickle kills a worker.

    SB3 calls only an environment's own attributes there, so this becomes one for a single call.
    """

    def __init__(self, encoding: Encoding) -> None:
        self._encoding = cloudpickle.dumps(encoding)

    def __call__(self) -> Exception | None:
        try:
            host = self._leave_host()
            with random_state_kept():
                env = DummyVecEnv([lambda: host])
                check_environment(env, cloudpickle.loads(self._encoding))
        except Refusal as refusal:
            return Refusal(str(refusal))
        except Exception:  # raised here, it too would kill the worker
            return RuntimeError(f"in a worker of SubprocVecEnv:\n{traceback.format_exc()}")
        return None

    def _leave_host(self) -> Any:
        """The environment that this is an attribute of, which the worker's loop holds."""
        callers = (value for each in inspect.stack(0) for value in each.frame.f_locals.values())
        envs = (each for each in callers if isinstance(each, gymnasium.Env))
        host = next(each for each in envs if vars(each).get(_VISITOR) is self)
        delattr(host, _VISITOR)
        return host
