"""How a field of `Rules` is declared: its range, and what it means."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from gofish_env.utils import checks


@dataclass(frozen=True)
class RuleField:
    """A number from `low` to `high`, a switch, or one of `choices`, as `kind` says."""

    kind: type[int] | type[bool] | type[str]
    meaning: str
    low: int = 0
    high: int | None = None
    choices: tuple[str, ...] = ()

    def check(self, name: str, value: Any) -> Any:
        if self.kind is int:
            return checks.whole_number(name, value, self.low, self.high)
        if self.kind is str:
            return checks.one_of(f"{name} rule", value, self.choices)
        return checks.switch(name, value)

    @property
    def help(self) -> str:
        """A sentence for a flag."""
        if self.choices:
            return f"{self.meaning}: {' or '.join(self.choices)}."
        span = "" if self.high is None else f", {self.low} to {self.high:,}"
        return f"{self.meaning}{span}."

    def declare(self, default: Any) -> Any:
        return dataclasses.field(default=default, metadata={RuleField: self})


def number(default: int | None, meaning: str, low: int, high: int | None = None) -> Any:
    return RuleField(int, meaning, low, high).declare(default)


def switch(default: bool, meaning: str) -> Any:
    return RuleField(bool, meaning).declare(default)


def choice(choices: tuple[str, ...], meaning: str) -> Any:
    """The first choice is the default."""
    return RuleField(str, meaning, choices=choices).declare(choices[0])
