"""Players' names: telling apart two players of one name, and finding the one that a user means."""

import itertools
import os
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from gofish_env.signatures import are_comparable, same_signature
from gofish_env.utils.checks import Refusal, suggestion

_NAMES_LISTED = 20


def composed(name: str) -> str:
    """Keyboards and file systems spell an accented letter in two ways."""
    return unicodedata.normalize("NFC", name)


class Labels(dict[tuple[str, str | None], str]):
    """`labels[name, fingerprint]` is the name, or for a second player of that name "name #2".

    A player whose fingerprint is missing, or of another table, can only be taken at its word.
    """

    def __missing__(self, player: tuple[str, str | None]) -> str:
        name, fingerprint = composed(player[0]), player[1]
        if name != player[0]:
            return self[name, fingerprint]
        taken = {label for (_, known), label in self.items() if _differ(known, fingerprint)}
        numbered = (f"{name} #{number}" for number in itertools.count(2))
        self[player] = next(n for n in itertools.chain([name], numbered) if n not in taken)
        return self[player]


def _differ(a: str | None, b: str | None) -> bool:
    return bool(a and b and a != b and are_comparable(a, b) and not same_signature(a, b))


def meanings(name: str | os.PathLike[str], names: Collection[str]) -> list[str]:
    """Those of the composed `names` that fit. "master" will do for "master (sample)"."""
    name = composed(str(name))
    return [name] if name in names else [n for n in names if n.rpartition(" (")[0] == name]


def find_player(name: str, names: Collection[str], where: str = "The records have") -> str:
    """The one of the composed `names` that is meant."""
    if len(alike := meanings(name, names)) == 1:
        return alike[0]
    # A file may hold any name, also one that a terminal would obey.
    shown = [each if each.isprintable() else ascii(each) for each in sorted(alike or names)]
    raise Refusal(
        f'no player is named "{name}".{suggestion(name, shown)} '
        f"{where}: {', '.join(shown[:_NAMES_LISTED])}."
    )


def seats_of(
    player: str | None, tables: Iterable[Sequence[tuple[str, str | None]]]
) -> list[list[bool]]:
    """[table, seat]: where `player` sits, or for None every seat. `tables` have the identities."""
    labels = Labels()
    names = [[labels[identity] for identity in table] for table in tables]
    meant = None if player is None else find_player(player, set(labels.values()))
    return [[meant in (None, name) for name in table] for table in names]
