"""Settings that every environment shares."""

from __future__ import annotations

import warnings
from typing import Any

from gofish_env.observations import DEFAULT_HISTORY_LENGTH, Encoding, Field, ObservationLike
from gofish_env.rendering import RENDER_MODES
from gofish_env.rewards import Reward, RewardLike
from gofish_env.rules import MAX_ASKS, RULE_FIELDS, Rules, resolve_rules
from gofish_env.utils.checks import Refusal, one_of, suggestion, whole_number

_KEYWORDS = (
    *("preset", "observation", "history_length", "reward", "on_illegal", "render_mode"),
    *("opponents", "seat", "threads", "keep_log", "mask", "max_episode_steps"),
)


class Settings:
    """The keywords of an environment, checked. `fields` are fields of `Rules`."""

    def __init__(
        self,
        *,
        rules: Rules | None = None,
        preset: str | None = None,
        observation: ObservationLike = "memory",
        history_length: int = DEFAULT_HISTORY_LENGTH,
        reward: RewardLike = "win",
        on_illegal: str = "lose",
        render_mode: str | None = None,
        **fields: Any,
    ) -> None:
        for name in sorted(fields.keys() - RULE_FIELDS.keys()):
            hint = suggestion(name, {*RULE_FIELDS, *_KEYWORDS} - {name})
            raise Refusal(f'this environment has no setting named "{name}".{hint}')
        self.rules = resolve_rules(rules, preset, **fields)
        self.encoding = Encoding(self.rules, observation, history_length)
        self.reward = Reward(reward)
        self.on_illegal = one_of("on_illegal choice", on_illegal, ("lose", "raise", "random"))
        if render_mode is not None:
            one_of("render_mode", render_mode, RENDER_MODES)
        self.render_mode = render_mode
        self._warned = False

    def warn_of_forfeit(self, reason: str, where_mask_is: str, stacklevel: int = 4) -> None:
        if not self._warned:
            self._warned = True
            warnings.warn(
                f"An illegal ask lost a game: {reason} Choose among the actions in "
                f'{where_mask_is}, or set on_illegal="random". This is said once.',
                stacklevel=stacklevel,
            )


def with_max_cycles(settings: dict[str, Any], max_cycles: int, asks_each: int) -> dict[str, Any]:
    """`settings` with PettingZoo's limit on a game's length, as `max_asks`."""
    if "max_asks" in settings:
        raise Refusal("give max_cycles or max_asks, not both.")
    cycles = whole_number("max_cycles", max_cycles, 1, MAX_ASKS // asks_each)
    return settings | {"max_asks": cycles * asks_each}


def ended_deck_error() -> Refusal:
    return Refusal("with this deck the game is over before an agent can move.")


class ShowsSettings:
    """An environment's rules and encoding. They are read-only, since the kernels trust them."""

    _settings: Settings

    @property
    def rules(self) -> Rules:
        return self._settings.rules

    @property
    def encoding(self) -> Encoding:
        return self._settings.encoding

    @property
    def layout(self) -> dict[str, Field]:
        return self._settings.encoding.layout
