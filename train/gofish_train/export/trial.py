"""Whether wrappers change what the model sees or does, found by playing a copy of them."""

from __future__ import annotations

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv, VecNormalize

from gofish_env import Encoding, Refusal, sample_actions
from gofish_env.utils.arrays import Array
from gofish_train.export.copying import detached_copy
from gofish_train.export.layers import (
    RECORDERS,
    is_known,
    is_ours,
    layers_of,
    normalizes,
    routes_of,
    views_in,
)

# Enough steps for late positions, and enough asks to meet a change that is made now and then.
_MIN_STEPS, _MIN_ASKS = 48, 256


def try_wrappers(env: VecEnv, encoding: Encoding) -> None:
    """Refuse the first layer of `env` that changes observations, masks or actions."""
    layers = [layer for route in routes_of(env) for layer in route]
    unknown = {type(layer).__name__: None for layer in layers if not is_known(layer)}
    if not unknown:
        return
    replacements = {id(each): layers_of(each)[1] for each in layers if isinstance(each, RECORDERS)}
    if isinstance(layers[-1], SubprocVecEnv):
        replacements[id(layers[-1])] = DummyVecEnv([lambda: _stand_in(encoding)] * env.num_envs)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            _Trial(detached_copy(env, replacements), encoding).run()
    except _Changed as change:
        raise Refusal(
            f"cannot export through {change}, which a policy file would not. VecNormalize is the "
            "only such wrapper that a file can hold: put any other change of observations into "
            "the environment's observation, or into a features extractor."
        ) from None
    except Exception as error:  # a user's wrapper can raise anything
        raise Refusal(
            f"cannot tell what {', '.join(unknown)} may do to observations or actions: playing a "
            f"copy of the environment raised {error!r}. If neither is changed, export the model "
            "as it loads without an environment."
        ) from error


class _Changed(Exception):
    def __init__(self, suspects: list[Any], what: str) -> None:
        super().__init__(f"{' or '.join(type(each).__name__ for each in suspects)}: it {what}")


def _stand_in(encoding: Encoding) -> gymnasium.Env[Any, Any]:
    """Takes the place of a worker's environment, under the wrappers of a `SubprocVecEnv`."""
    env = gymnasium.make(
        "GoFish-v0",
        opponents="random",
        rules=encoding.rules,
        observation=encoding.observation,
        history_length=encoding.history_length,
        disable_env_checker=True,
    )
    return Monitor(env)


class _Trial:
    """Plays legal asks through `env`, and notes what enters and leaves each of its layers."""

    def __init__(self, env: VecEnv, encoding: Encoding) -> None:
        self._env, self._encoding = env, encoding
        self._routes = routes_of(env)
        self._serving_all = set(map(id, layers_of(env)))
        try:
            self._has_masks = is_masking_supported(env)
        except AttributeError:  # SuperSuit's batches cannot be asked
            self._has_masks = False
        self._gave: dict[int, Any] = {}
        self._took: dict[int, Array] = {}
        for layer in {id(layer): layer for route in self._routes for layer in route}.values():
            if isinstance(layer, VecNormalize):
                layer.training = False
            for name in ("reset", "step", "step_async", "step_wait"):
                if hasattr(type(layer), name):
                    vars(layer)[name] = self._watched(layer, name)

    def _watched(self, layer: Any, name: str) -> Callable[..., Any]:
        method = getattr(layer, name)

        def watched(*arguments: Any, **keywords: Any) -> Any:
            if name in ("step", "step_async"):
                # The first alone: a wrapper may go on to play the opponents, or forced asks.
                asks = _as_array([*arguments, *keywords.values()][0])
                self._took.setdefault(id(layer), asks.reshape(-1))
            result = method(*arguments, **keywords)
            observations = result[0] if isinstance(result, tuple) else result
            if observations is not None:
                self._gave[id(layer)] = np.atleast_2d(_as_array(observations))
            return result

        return watched

    def run(self) -> None:
        env, rng = self._env, np.random.default_rng(0)
        env.reset()
        for _ in range(max(_MIN_STEPS, _MIN_ASKS // env.num_envs)):
            legal = np.concatenate([self._check_observations(*each) for each in self._rows()])
            self._check_masks(legal)
            legal[~legal.any(axis=1), 0] = 1  # a waiting seat's
            asks = sample_actions(legal, rng)
            self._took.clear()
            try:
                env.step(asks.copy())
            finally:  # a changed ask may be illegal, and raise
                for route, rows in self._rows():
                    self._check_actions(route, rows, asks[rows])

    def _rows(self) -> Iterator[tuple[list[Any], slice]]:
        """Each route, with the rows of the model's batch that it serves."""
        width = self._env.num_envs // len(self._routes)
        for index, route in enumerate(self._routes):
            yield route, slice(index * width, (index + 1) * width)

    def _part(self, noted: dict[int, Array], layer: Any, rows: slice) -> Array:
        return noted[id(layer)][rows] if id(layer) in self._serving_all else noted[id(layer)]

    def _check_observations(self, route: list[Any], rows: slice) -> Array:
        """Returns the route's legal asks."""
        base = route[-1]
        views, expected = views_in(base), self._gave.get(id(base))
        if views is not None and (expected is None or not is_ours(base)):
            expected = self._encoding.encode(views)
        assert expected is not None
        # An AEC wrapper returns no observation from a step, so it shares the next layer's blame.
        suspects: list[Any] = []
        unseen: list[Any] = []
        for layer in reversed(route):
            if normalizes(layer) and not suspects:
                expected = VecNormalize.normalize_obs(layer, expected)
            if id(layer) in self._gave:
                # A layer further out may undo the change.
                alike = _alike(self._part(self._gave, layer, rows), expected)
                suspects, unseen = [] if alike else suspects or [*unseen, layer], []
            elif not is_known(layer):
                unseen.append(layer)
        if suspects:
            raise _Changed(suspects, "changes the observations")
        if views is not None:
            return views.action_mask
        if hasattr(base, "action_masks"):
            return np.atleast_2d(base.action_masks())
        if self._has_masks:
            return get_action_masks(self._env)[rows]
        return np.ones((self._env.num_envs, self._encoding.rules.num_actions))[rows]

    def _check_masks(self, legal: Array) -> None:
        if not self._has_masks:
            return
        withheld = (legal != 0) & (get_action_masks(self._env).reshape(legal.shape) == 0)
        for route, rows in self._rows():
            if withheld[rows].any():
                maskers = [each for each in route if "action_masks" in dir(each)]
                suspects = [each for each in maskers + route if not is_known(each)]
                raise _Changed(suspects[:1], "masks legal asks")

    def _check_actions(self, route: list[Any], rows: slice, asks: Array) -> None:
        def took_asks(layer: Any) -> bool:
            return np.array_equal(self._part(self._took, layer, rows), asks)

        reached = [layer for layer in route if id(layer) in self._took]
        if not took_asks(reached[-1]):
            raise _Changed(
                [each for each in reached if took_asks(each)][-1:], "changes the actions"
            )


def _as_array(given: Any) -> Array:
    """A copy, since the next layer may write into it. PettingZoo's dicts become rows."""
    if not isinstance(given, dict):
        return np.array(given)
    if "observation" in given:
        return _as_array(given["observation"])
    rows = [_as_array(each) for each in given.values()]
    return np.array(rows if len({row.shape for row in rows}) == 1 else None)


def _alike(given: Array, expected: Any) -> bool:
    return (
        given.dtype != object
        and given.shape == expected.shape
        and np.allclose(given, expected, rtol=1e-5, atol=1e-6)
    )
