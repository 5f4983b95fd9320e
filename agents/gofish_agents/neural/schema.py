"""The shape of a policy file's metadata. Import this where it is used: pydantic is slow."""

from __future__ import annotations

from typing import Any

from pydantic import Field

from gofish_agents.schemas import Stored


class PolicyMetadata(Stored):
    rules: dict[str, Any] = Field(description="an object with the fields of Rules")
    observation: str = Field(description="the name of an observation")
    history_length: int = Field(description="a whole number")
    play: str = Field(description="the name of a way to play")
    # From version 2 on.
    observation_size: int | None = Field(default=None, description="a whole number")
    observation_signature: list[float] | None = Field(default=None, description="a list of numbers")
    state_shape: list[int] | None = Field(default=None, description="a list of whole numbers")
    tables: list[dict[str, Any]] | None = Field(default=None, description="a list of rules")
