"""The shapes of stored JSON. Import this where it is used: pydantic is slow to import."""

import itertools
import reprlib
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from gofish_agents.formats import check_format_version
from gofish_env.utils.checks import Refusal


class Stored(BaseModel):
    """Keys that a schema does not know are left to whoever added them."""

    model_config = ConfigDict(strict=True)


class ArenaNotes(Stored):
    """What a match says of one of its games. The lists are by seat."""

    version: str
    fingerprints: list[str]
    #: The deal was played in this game alone.
    fresh_deal: bool = False
    #: Its round had not ended, and short games end first.
    early: bool = False
    #: A text policy's asks, and how many of them a random ask stood in for.
    text_asks: list[int] | None = None
    stand_ins: list[int] | None = None


class StoredRecord(Stored):
    deck: list[int] = Field(description="a list of whole numbers")
    actions: list[int] = Field(description="a list of whole numbers")
    players: list[str] = Field(description="a list of names")
    rules: dict[str, Any] = Field(description="an object with the fields of Rules")
    arena: ArenaNotes | None = Field(
        default=None, description="a match's notes, with lists by seat"
    )

    @field_validator("arena")
    @classmethod
    def _fits_the_seats(cls, notes: ArenaNotes | None, info: ValidationInfo) -> ArenaNotes | None:
        lists = [each for each in vars(notes).values() if isinstance(each, list)] if notes else []
        if any(len(each) != len(info.data.get("players", ())) for each in lists):
            raise ValueError
        return notes


class StoredRound(Stored):
    pairing: int
    first_deal: int
    fresh_deals: bool = False
    #: By game, as hexadecimal bytes. In version 1, None once the round is in the file of records.
    actions: list[str] | None
    #: How many steps the round has taken.
    laps: int = Field(ge=0)
    rng: dict[str, Any] | None
    #: Version 1: by name, a text policy's asks in the whole round and how many were stood in for.
    stand_ins: dict[str, list[int]] = {}
    #: From version 2 on: those two counts by game and seat.
    text_asks: list[list[list[int]]] | None = None


class StoredMatch(Stored):
    players: list[list[str]]
    #: From version 2 on.
    fingerprints: list[list[str]] = []
    rules: dict[str, Any]
    seed: int

    @property
    def identities(self) -> list[list[tuple[str, str | None]]]:
        """For each pairing, each player's name and fingerprint."""
        tables = itertools.zip_longest(self.players, self.fingerprints, fillvalue=())
        return [list(itertools.zip_longest(*table)) for table in tables]


class StoredResumeFile(Stored):
    match: StoredMatch = Field(description="an object with the match's settings")
    rounds: list[StoredRound] = Field(description="a list of rounds")
    # Version 1 lay beside a stranger's file until a game ended, and beside a finished text match.
    has_records: bool = Field(default=True, description="true or false")
    finished: bool = Field(default=False, description="true or false")


Schema = TypeVar("Schema", bound=Stored)


def validate(schema: type[Schema], parsed: Any, what: str, newest: int) -> Schema:
    """`parsed` JSON as a `schema`, or a refusal that names the first thing wrong with it."""
    if not isinstance(parsed, dict) or "format_version" not in parsed:
        raise Refusal('"format_version" is missing: it must be a JSON object with that key.')
    # First, since a newer version may have any other shape.
    check_format_version(what, parsed["format_version"], newest)
    try:
        return schema.model_validate(parsed)
    except ValidationError as error:
        fault = error.errors()[0]
    if isinstance(refusal := fault.get("ctx", {}).get("error"), Refusal):
        raise refusal
    key, *inside = fault["loc"]
    wanted = schema.model_fields[str(key)].description
    if fault["type"] == "missing":
        raise Refusal(f'"{key}" is missing: it must be {wanted}.')
    found = "but holds" if inside else "not"
    raise Refusal(f"{key} must be {wanted}, {found} {reprlib.repr(fault['input'])}.")
