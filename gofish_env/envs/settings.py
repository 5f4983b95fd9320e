"""Settings that every environment shares."""

import warnings
from collections.abc import Mapping
from typing import Any

from gofish_env.observations import DEFAULT_HISTORY_LENGTH, Encoding, Field, ObservationLike
from gofish_env.rendering import RENDER_MODES
from gofish_env.rewards import Reward, RewardLike
from gofish_env.rules import MAX_ASKS, RULE_FIELDS, Rules, resolve_rules
from gofish_env.utils.checks import Fixed, Refusal, one_of, suggestion, whole_number

# Each keyword but the rules and `render_mode`, and where an environment holds its value.
_KEYWORDS = {
    "preset": "_settings.preset",
    "observation": "encoding.observation",
    "history_length": "encoding.history_length",
    "reward": "_settings.reward.given",
    "on_illegal": "_settings.on_illegal",
    "mask": "_settings.mask",
    "max_cycles": "_settings.max_cycles",
    "opponents": "_seat_batch.opponents",
    "seat": "_seat_batch._fixed_seat",
    "privileged": "_seat_batch.privileged",
    "series": "_seat_batch.series",
    "every_ask": "_seat_batch.every_ask",
    "threads": "_seat_batch.batch.threads",
    "keep_log": "_seat_batch.batch.keep_log",
    "max_episode_steps": "_seat_batch._max_steps",
    "autoreset_mode": "_autoreset_mode",
}


class Settings:
    """The keywords of an environment, checked. `fields` are fields of `Rules`."""

    # Set by the PettingZoo environments alone.
    mask: str
    max_cycles: int | None

    def __init__(
        self,
        every_ask: bool = False,
        /,
        *,
        rules: Rules | Mapping[str, Any] | None = None,
        preset: str | None = None,
        task_rules: Mapping[str, Any] | None = None,
        observation: ObservationLike = "memory",
        history_length: int = DEFAULT_HISTORY_LENGTH,
        reward: RewardLike = "win",
        on_illegal: str = "lose",
        render_mode: str | None = None,
        **fields: Any,
    ) -> None:
        if name := min(fields.keys() - RULE_FIELDS.keys(), default=None):
            hint = suggestion(name, {*RULE_FIELDS, *_KEYWORDS, "rules", "render_mode"} - {name})
            raise Refusal(f'this environment has no setting named "{name}".{hint}')
        if isinstance(rules, Mapping):  # as it comes back from an EnvSpec's JSON
            rules = Rules.preset("classic", **rules)
        if rules is None:
            fields = {**(task_rules or {}), **fields}
        self.rules, self.preset = resolve_rules(rules, preset, **fields), preset
        self.encoding = Encoding(self.rules, observation, history_length, every_ask)
        self.reward = Reward(reward)
        self.on_illegal = one_of("on_illegal choice", on_illegal, ("lose", "raise", "random"))
        self.render_mode = _check_render_mode(render_mode)
        self._warned = False

    def warn_of_forfeit(self, reason: str, remedy: str, stacklevel: int = 4) -> None:
        if not self._warned:
            self._warned = True
            warnings.warn(
                f"An illegal ask lost a game: {reason} {remedy} This is said once.",
                stacklevel=stacklevel,
            )


def _check_render_mode(mode: str | None) -> str | None:
    return None if mode is None else one_of("render_mode", mode, RENDER_MODES)


def with_max_cycles(settings: dict[str, Any], max_cycles: int, per_seat: bool) -> dict[str, Any]:
    """`settings` with PettingZoo's limit on a game's length, as `max_asks`."""
    rules = Settings(**settings).rules
    if "max_asks" in settings or rules.max_asks != Rules.max_asks:
        raise Refusal("give max_cycles or max_asks, not both.")
    asks_each = rules.players if per_seat else 1
    cycles = whole_number("max_cycles", max_cycles, 1, MAX_ASKS // asks_each)
    return settings | {"max_asks": cycles * asks_each}


def reset_options(options: Any, *known: str) -> dict[str, Any]:
    """`options`, which may have no keys but "deck" or "game", and the `known`."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise Refusal(f"reset's options must be a dict, not {type(options).__name__}.")
    for name in options:
        if name != "options":  # PettingZoo's tests pass this one to every environment
            one_of("reset option", name, ("deck", "game", *known))
    if options.get("deck") is not None and options.get("game") is not None:
        raise Refusal("give reset a deck or a game, not both.")
    return dict(options)


class ShowsSettings:
    """Each keyword of an environment reads back as an attribute. A change works, or is refused."""

    _settings: Settings

    rules: Rules = Fixed("_settings.rules")  # type: ignore[assignment]
    """The rules of the table."""
    encoding: Encoding = Fixed("_settings.encoding")  # type: ignore[assignment]
    """How a view becomes an observation."""
    layout: dict[str, Field] = Fixed("_settings.encoding.layout")  # type: ignore[assignment]
    """Where each field lies in an observation: its `slice` and `shape`, by name."""

    @property
    def render_mode(self) -> str | None:
        """What `render` does: "ansi", "human", "rgb_array" or None."""
        return self._settings.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._settings.render_mode = _check_render_mode(mode)


for _name, _path in (_KEYWORDS | {name: f"rules.{name}" for name in RULE_FIELDS}).items():
    setattr(ShowsSettings, _name, Fixed(_path, _name))
