"""What a policy file says of itself: its rules, its observation, how it plays, and its state.

Import this where it is used: pydantic is slow to import.
"""

import json
import math
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, PlainValidator, model_validator

from gofish_agents.formats import TooNew, rules_from_json
from gofish_agents.neural.logit_policy import PLAY_MODES
from gofish_agents.schemas import Stored, validate
from gofish_env import Encoding, Rules
from gofish_env.observations import ENCODINGS, MAX_HISTORY_LENGTH, ObservationLike
from gofish_env.signatures import observation_signature, same_signature
from gofish_env.utils.checks import Refusal, one_of, whole_number
from gofish_env.utils.user_code import is_import_path

FORMAT_VERSION = 3
METADATA_KEY = "gofish"
MAX_STATE_SIZE = 2**16

_Rules = Annotated[Rules, PlainValidator(rules_from_json)]


class Metadata(Stored):
    """Version 1 has the first four fields only."""

    rules: _Rules = Field(description="an object with the fields of Rules")
    observation: str = Field(description="the name of an observation")
    history_length: int = Field(description="a whole number")
    play: str = Field(description="the name of a way to play")
    #: Given for a user's own observation, and only then.
    observation_size: int | None = Field(default=None, description="a whole number")
    #: Of one seat's state, if the network has one.
    state_shape: list[int] | None = Field(default=None, description="a list of whole numbers")
    #: What an own observation gave when the file was made. Older files lack it.
    observation_signature: list[float] | None = Field(default=None, description="a list of numbers")
    #: Every table of a shared network that trained at several. Its graph is that of `rules`.
    tables: list[_Rules] | None = Field(default=None, description="a list of rules")
    #: From version 3 on: whether the observation is that of an environment with `every_ask`.
    every_ask: bool = Field(default=False, description="true or false")
    #: Whether the model trained with masks.
    masked: bool = Field(default=True, description="true or false")

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        whole_number("history_length", self.history_length, 1, MAX_HISTORY_LENGTH)
        one_of("way to play", self.play, PLAY_MODES)
        if self.observation_size is None:
            one_of("observation", self.observation, ENCODINGS)
        if self.state_shape is not None:
            sides = [whole_number("a side of the state", side, 1) for side in self.state_shape]
            whole_number("the size of the state", math.prod(sides), 1, MAX_STATE_SIZE)
        return self

    def encoding(
        self, name: str, given: ObservationLike | None, trust: bool, allow_changes: bool
    ) -> Encoding:
        """The file's observation. A user's own must be `given`, or imported on `trust`."""
        if self.observation_size is None:
            if given not in (None, self.observation):
                raise Refusal(f'{name} plays the built-in observation "{self.observation}" only.')
            return Encoding(self.rules, self.observation, self.history_length, self.every_ask)
        if given is None:
            self._check_importable(name, trust)
        own = self.observation if given is None else given
        encoding = Encoding(self.rules, own, self.history_length, self.every_ask)
        if encoding.size != self.observation_size:
            raise Refusal(
                f'{name} was made for the {self.observation_size} values of "{self.observation}", '
                f'and "{encoding.name}" now gives {encoding.size}.'
            )
        stored = None if allow_changes else self.observation_signature
        if stored is not None and not same_signature(stored, observation_signature(encoding)):
            raise Refusal(
                f'{name} was made for the observation "{self.observation}", and "{encoding.name}" '
                "now gives other values in the same positions. Use the function that it was "
                "trained on, or play it anyway with --allow-changes or allow_changes=True."
            )
        return encoding

    def _check_importable(self, name: str, trust: bool) -> None:
        needs = f'{name} needs the observation "{self.observation}"'
        by_hand = "load(path, observation=...) or gofish eval --observation MODULE:FUNCTION"
        if not is_import_path(self.observation) or self.observation.startswith("__main__:"):
            raise Refusal(
                f"{needs}, which has no module to be imported from: name it in {by_hand}."
            )
        if not trust:
            raise Refusal(
                f"{needs}, and importing that runs its module. If you trust the file, add --trust "
                f"or load(path, trust=True). Or name the function yourself, in {by_hand}."
            )


def read_metadata(stored: dict[str, str], name: str) -> Metadata:
    if METADATA_KEY not in stored:
        raise Refusal(
            f"{name} does not say which rules and observation it was made for: "
            "write it with gofish_agents.save_onnx."
        )
    try:
        return validate(Metadata, json.loads(stored[METADATA_KEY]), name, FORMAT_VERSION)
    except TooNew:
        raise
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{name} has damaged metadata: {str(error).rstrip('.')}.") from None


def write_metadata(
    encoding: Encoding,
    play: str,
    state_shape: list[int] | None,
    tables: Sequence[Rules],
    masked: bool,
) -> dict[str, str]:
    """The entry that `read_metadata` reads."""
    fields = {
        "format_version": FORMAT_VERSION,
        "rules": encoding.rules,
        "observation": encoding.name,
        "history_length": encoding.history_length,
        "play": play,
        "observation_size": None if encoding.function is None else encoding.size,
        "state_shape": state_shape,
        "observation_signature": observation_signature(encoding) or None,
        "tables": tables if len(tables) > 1 else None,
        "every_ask": encoding.every_ask or None,
        "masked": None if masked is True else masked,
    }
    given = {name: value for name, value in fields.items() if value is not None}
    text = json.dumps(given, default=vars)
    validate(Metadata, json.loads(text), "the model", FORMAT_VERSION)
    return {METADATA_KEY: text}
