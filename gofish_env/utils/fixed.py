"""Settings that can be read back but not changed."""

import operator
from typing import Any

from gofish_env.utils.checks import Refusal


class FixedSettingError(Refusal, AttributeError):
    """An assignment that would have read back as made, and changed nothing."""


class Fixed:
    """A read-only attribute whose value lies at a dotted `path` from its owner.

    An owner without that path has no such setting: reading fails, and assigning is refused too.
    """

    def __init__(self, path: str, name: str = "") -> None:
        self._read, self._name = operator.attrgetter(path), name

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        try:
            value = self._read(instance)
        except AttributeError:
            raise AttributeError(f"{type(instance).__name__} has no {self._name!r}.") from None
        return tuple(value) if isinstance(value, list) else value

    def __set__(self, instance: object, value: object) -> None:
        if hasattr(instance, setter := f"set_{self._name}"):
            raise FixedSettingError(f"{self._name} cannot be changed by assigning: call {setter}.")
        raise FixedSettingError(
            f"{self._name} cannot be changed once a {type(instance).__name__} is made: "
            f"make a new one with {self._name}=..."
        )
