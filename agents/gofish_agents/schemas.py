"""The shapes of stored JSON. Import this where it is used: pydantic is slow to import."""

from __future__ import annotations

import reprlib
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gofish_env.utils.checks import Refusal


class Stored(BaseModel):
    """Keys that a schema does not know are left to whoever added them."""

    model_config = ConfigDict(strict=True)


class Versioned(Stored):
    """Read first, since a newer version may have any other shape."""

    format_version: int = Field(ge=1, description="a whole number of at least 1")


class StoredRecord(Stored):
    deck: list[int] = Field(description="a list of whole numbers")
    actions: list[int] = Field(description="a list of whole numbers")
    players: list[str] = Field(description="a list of names")
    rules: dict[str, Any] = Field(description="an object with the fields of Rules")


class VersionedRecord(Versioned, StoredRecord):
    """Both at once, for reading many lines."""


class StoredRound(Stored):
    pairing: int
    first_deal: int
    #: By game, as hexadecimal bytes. None once the round is in the file of records.
    actions: list[str] | None
    #: How many steps the round has taken.
    laps: int = Field(ge=0)
    rng: dict[str, Any] | None
    stand_ins: dict[str, list[int]]


class StoredResumeFile(Stored):
    match: dict[str, Any] = Field(description="an object with the match's settings")
    has_records: bool = Field(description="true or false")
    finished: bool = Field(description="true or false")
    rounds: list[StoredRound] = Field(description="a list of rounds")


class PolicyMetadata(Stored):
    rules: dict[str, Any] = Field(description="an object with the fields of Rules")
    observation: str = Field(description="the name of an observation")
    history_length: int = Field(description="a whole number")
    play: str = Field(description="the name of a way to play")
    # From version 2 on.
    observation_size: int | None = Field(default=None, description="a whole number")
    state_shape: list[int] | None = Field(default=None, description="a list of whole numbers")


Schema = TypeVar("Schema", bound=Stored)


def validate(schema: type[Schema], parsed: Any) -> Schema:
    """`parsed` JSON as a `schema`, or a refusal that names the first thing wrong with it."""
    try:
        return schema.model_validate(parsed)
    except ValidationError as error:
        fault = error.errors()[0]
    if not fault["loc"]:
        raise Refusal('it must be a JSON object with a "format_version".')
    key, *inside = fault["loc"]
    wanted = schema.model_fields[str(key)].description
    if fault["type"] == "missing":
        raise Refusal(f'"{key}" is missing: it must be {wanted}.')
    found = "but holds" if inside else "not"
    raise Refusal(f"{key} must be {wanted}, {found} {reprlib.repr(fault['input'])}.")
