"""What a policy file says of itself: its rules, its observation, how it plays, and its state."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gofish_agents.formats import check_format_version, rules_from_json
from gofish_env import Encoding, Rules
from gofish_env.observations import ENCODINGS, MAX_HISTORY_LENGTH, ObservationLike
from gofish_env.signatures import observation_signature, same_signature
from gofish_env.utils.checks import Refusal, one_of, whole_number
from gofish_env.utils.user_code import is_import_path

FORMAT_VERSION = 2
METADATA_KEY = "gofish"
PLAY_MODES = ("greedy", "sample")
MAX_STATE_SIZE = 2**16
MAX_FILE_BYTES = 2**30


@dataclass(frozen=True)
class Metadata:
    rules: Rules
    observation: str
    history_length: int
    play: str
    #: Given for a user's own observation, and only then.
    observation_size: int | None = None
    #: Of one seat's state, if the network has one.
    state_shape: tuple[int, ...] | None = None
    #: What an own observation gave when the file was made. Older files lack it.
    observation_signature: list[float] | None = None
    #: Every table of a shared network that trained at several. Its graph is that of `rules`.
    tables: tuple[Rules, ...] | None = None

    def __post_init__(self) -> None:
        whole_number("history_length", self.history_length, 1, MAX_HISTORY_LENGTH)
        one_of("way to play", self.play, PLAY_MODES)
        if self.observation_size is None:
            one_of("observation", self.observation, ENCODINGS)
        if self.state_shape is not None:
            sides = [whole_number("a side of the state", side, 1) for side in self.state_shape]
            whole_number("the size of the state", math.prod(sides), 1, MAX_STATE_SIZE)

    def to_json(self) -> str:
        fields = {name: value for name, value in vars(self).items() if value is not None}
        return json.dumps({"format_version": FORMAT_VERSION, **fields}, default=vars)

    def encoding(
        self, name: str, given: ObservationLike | None, trust: bool, allow_changes: bool
    ) -> Encoding:
        """The file's observation. A user's own must be `given`, or imported on `trust`."""
        if self.observation_size is None:
            if given not in (None, self.observation):
                raise Refusal(f'{name} plays the built-in observation "{self.observation}" only.')
            return Encoding(self.rules, self.observation, self.history_length)
        if given is None:
            self._check_importable(name, trust)
        encoding = Encoding(
            self.rules, self.observation if given is None else given, self.history_length
        )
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
    from gofish_agents.neural.schema import PolicyMetadata
    from gofish_agents.schemas import Versioned, validate

    if METADATA_KEY not in stored:
        raise Refusal(
            f"{name} does not say which rules and observation it was made for: "
            "write it with gofish_agents.save_onnx."
        )
    with _reading(name):
        parsed = json.loads(stored[METADATA_KEY])
        version = validate(Versioned, parsed).format_version
    check_format_version(name, version, FORMAT_VERSION)
    with _reading(name):
        about = validate(PolicyMetadata, parsed)
        return Metadata(
            rules_from_json(about.rules),
            about.observation,
            about.history_length,
            about.play,
            about.observation_size,
            None if about.state_shape is None else tuple(about.state_shape),
            about.observation_signature,
            None if about.tables is None else tuple(map(rules_from_json, about.tables)),
        )


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{name} has damaged metadata: {str(error).rstrip('.')}.") from None
