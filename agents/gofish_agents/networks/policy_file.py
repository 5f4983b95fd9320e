"""`policy.onnx`: a network as a portable file, and as a policy that runs without torch."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gofish_agents.choice import draw, even_over_best, softmax
from gofish_agents.formats import check_format_version, rules_from_json, rules_to_json
from gofish_agents.networks.onnx_faults import has_external_data, weights_elsewhere, why_unreadable
from gofish_env import Encoding, Policy, Rules, Views
from gofish_env.arrays import Array
from gofish_env.checks import Refusal, one_of
from gofish_env.files import check_path, write_atomically
from gofish_env.observations import DEFAULT_HISTORY_LENGTH
from gofish_env.rules import same_game

if TYPE_CHECKING:
    from onnx import ModelProto

FORMAT_VERSION = 1
MAX_FILE_BYTES = 2**30
METADATA_KEY = "gofish"
PLAY_MODES = ("greedy", "sample")
# Small enough that a network's activations stay in the processor's cache.
_ROWS_PER_RUN = 256


class NetworkPolicy(Policy):
    """An ONNX model that maps observations to logits. `play` overrides the file's own mode."""

    def __init__(self, model: bytes, name: str, play: str | None = None) -> None:
        self.model = model
        self.name = name
        self._session = _open_session(model, name)
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.encoding, recorded_play = _read_metadata(metadata, name)
        self.rules = self.encoding.rules
        self.play = one_of("way to play", recorded_play if play is None else play, PLAY_MODES)
        self.needs_log, self.asks_read = self.encoding.needs_log, self.encoding.asks_read
        self._check_signature()

    @classmethod
    def from_file(cls, path: Path, name: str, play: str | None = None) -> NetworkPolicy:
        _check_size(path.stat().st_size, path)
        return cls(path.read_bytes(), name, play)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.name, self.play)

    def _check_signature(self) -> None:
        size, actions = self.encoding.size, self.encoding.rules.num_actions
        try:
            self._input = self._session.get_inputs()[0].name
            trials = [self._run(np.zeros((rows, size), np.float32)).shape for rows in (1, 3)]
        except Exception:  # onnxruntime's errors share no base class
            trials = []
        if trials != [(1, actions), (3, actions)]:
            raise Refusal(
                f"{self.name} must map one float32 input of shape (any batch, {size}) to logits of "
                f'shape (batch, {actions}) to play "{self.encoding.name}" under {self.rules}.'
            )

    def check_rules(self, rules: Rules) -> None:
        if not same_game(rules, self.encoding.rules):
            raise Refusal(f"{self.name} was made for ({self.rules}) and cannot play ({rules}).")

    def _run(self, observations: Array) -> Array:
        return self._session.run(None, {self._input: observations})[0]

    def _masked_logits(self, views: Views) -> Array:
        self.check_rules(views.rules)
        views.require_movers()
        observations, legal = self.encoding.encode(views), views.action_mask != 0
        logits = np.empty(legal.shape)
        for start in range(0, len(views), _ROWS_PER_RUN):
            rows = slice(start, start + _ROWS_PER_RUN)
            logits[rows] = self._run(observations[rows])
        if not np.isfinite(logits[legal]).all():
            raise Refusal(f"{self.name} gave a logit that is not a finite number.")
        return np.where(legal, logits, -np.inf)

    def probabilities(self, views: Views) -> Array:
        logits = self._masked_logits(views)
        return even_over_best(logits) if self.play == "greedy" else softmax(logits)

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        return draw(self.probabilities(views), rng)


def _check_size(size: int, name: str | Path) -> None:
    if size > MAX_FILE_BYTES:
        raise Refusal(f"{name} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB.")


def _open_session(model: bytes, name: str) -> Any:
    # Some builds report their use over the network, and read this as they start.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime  # slow to import, and bots do without it

    options = onnxruntime.SessionOptions()
    # One thread gives the same result everywhere, and survives a fork.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class
        raise Refusal(why_unreadable(model, name, error)) from None


def _read_metadata(metadata: dict[str, str], name: str) -> tuple[Encoding, str]:
    from gofish_agents.schemas import PolicyMetadata, Versioned, validate

    if METADATA_KEY not in metadata:
        raise Refusal(
            f"{name} does not say which rules and observation it was made for: "
            "write it with gofish_agents.save_onnx."
        )
    with _reading_metadata(name):
        parsed = json.loads(metadata[METADATA_KEY])
        version = validate(Versioned, parsed).format_version
    check_format_version(name, version, FORMAT_VERSION)
    with _reading_metadata(name):
        about = validate(PolicyMetadata, parsed)
        encoding = Encoding(rules_from_json(about.rules), about.observation, about.history_length)
        return encoding, one_of("way to play", about.play, PLAY_MODES)


@contextmanager
def _reading_metadata(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{name} has damaged metadata: {str(error).rstrip('.')}.") from None


def tag_model(model: bytes, encoding: Encoding, play: str) -> bytes:
    """`model` with the metadata that makes it a policy file."""
    import onnx

    proto = _parse(model, "the model")
    if has_external_data(proto):
        raise Refusal(weights_elsewhere("the model"))
    about = {
        "format_version": FORMAT_VERSION,
        "rules": rules_to_json(encoding.rules),
        "observation": encoding.name,
        "history_length": encoding.history_length,
        "play": one_of("way to play", play, PLAY_MODES),
    }
    others = {entry.key: entry.value for entry in proto.metadata_props}
    onnx.helper.set_model_props(proto, others | {METADATA_KEY: json.dumps(about)})
    return proto.SerializeToString()


def save_onnx(
    model: bytes | str | Path | ModelProto,
    path: str | Path,
    *,
    rules: Rules,
    observation: str = "memory",
    history_length: int = DEFAULT_HISTORY_LENGTH,
    play: str = "greedy",
) -> None:
    """Write an ONNX model from any framework as a policy file.

    The model maps a batch of observations to logits. This needs the `onnx` package.
    """
    tagged = tag_model(_model_bytes(model), Encoding(rules, observation, history_length), play)
    _check_size(len(tagged), "the model")
    NetworkPolicy(tagged, "the model")
    write_atomically(path, tagged)


def _model_bytes(model: bytes | str | Path | ModelProto) -> bytes:
    import onnx

    if isinstance(model, bytes):
        return model
    if isinstance(model, onnx.ModelProto):
        return model.SerializeToString()
    if not isinstance(model, str | os.PathLike):
        raise Refusal(
            "the model must be an ONNX file, its bytes or a ModelProto, "
            f"not {type(model).__name__}: export it first."
        )
    path = check_path(model)
    _check_size(path.stat().st_size, path)
    proto = _parse(path.read_bytes(), str(model))
    try:
        # Gathers the weights that an exporter left in files beside the model.
        onnx.load_external_data_for_model(proto, str(path.absolute().parent))
    except (onnx.checker.ValidationError, ValueError) as error:
        reason = str(error).rstrip(".")
        raise Refusal(f"cannot read the weights that {model} keeps beside it: {reason}.") from None
    return proto.SerializeToString()


def _parse(model: bytes, name: str) -> ModelProto:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        return onnx.load_model_from_string(model)
    except DecodeError as error:
        raise Refusal(why_unreadable(model, name, error)) from None
