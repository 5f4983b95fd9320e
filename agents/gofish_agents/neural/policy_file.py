"""`policy.onnx`: a network as a portable file, and as a policy that runs without torch."""

from __future__ import annotations

import functools
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gofish_agents.neural import onnx_errors
from gofish_agents.neural.logit_policy import ROWS_PER_RUN, LogitPolicy
from gofish_agents.neural.shared.from_onnx import agrees, read_weights
from gofish_agents.neural.shared.network import Network
from gofish_env import Encoding, RecurrentPolicy, Refusal, Rules, Views
from gofish_env.envs.task_encodings import spell_encoding, task_encoding
from gofish_env.observations import DEFAULT_HISTORY_LENGTH, ObservationLike
from gofish_env.policy import ObservationPolicy
from gofish_env.rule_support import RULES_V1, require_supported
from gofish_env.rules import same_game
from gofish_env.utils.arrays import Array
from gofish_env.utils.files import check_path, write_atomically

if TYPE_CHECKING:
    from onnx import ModelProto

    from gofish_agents.neural.metadata import Metadata

MAX_FILE_BYTES = 2**30
_FILES_OF_A_RUN = ("checkpoint.pt", "progress.csv", "report.json", "policies", ".lock")
# Counted from the folder above: what `keep_every` keeps, and a sweep's copies of its opponents.
_KEPT = re.compile(r"policies/\d+\.onnx")
_COPIED = re.compile(r"inputs/.*-[0-9a-f]{8}\.onnx")
# Each table's network holds a megabyte or two, and a policy that transfers may meet any number.
_SPARE_NETWORKS = 32
# Floats of state in one pass, so that it stays in the processor's cache.
_STATE_AT_ONCE = 2**15


class NetworkPolicy(LogitPolicy, ObservationPolicy):
    """An ONNX model that maps observations to logits. `open_policy` makes one.

    A shared network runs in our kernel, and any other model in onnxruntime.
    """

    #: As in `load`.
    allow_changes = transfer = False

    def __init__(
        self, model: bytes, name: str, session: Any, about: Metadata, encoding: Encoding
    ) -> None:
        self.model, self.name, self.play = model, name, about.play
        self._session, self.encoding, self.masked = session, encoding, about.masked
        self.rules, self.tables = about.rules, tuple(about.tables or [about.rules])
        #: What the file calls its observation, which may have been given under another name.
        self.stored_observation = about.observation
        self._networks: dict[Rules, Network] = {}
        self.needs_log, self.asks_read = encoding.needs_log, encoding.asks_read
        self.thread_safe = self.encoding.function is None
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._state_shapes = [] if about.state_shape is None else [tuple(about.state_shape)]
        self._check_shapes()
        if about.state_shape is not None:
            self.needs_every_ask = encoding.every_ask
            self.rows_at_once = 1 + _STATE_AT_ONCE // math.prod(about.state_shape)

    def __reduce__(self) -> tuple[Any, ...]:
        reopen = functools.partial(
            open_policy, observation=self.encoding.observation, allow_changes=self.allow_changes
        )
        return reopen, (self.model, self.name), {"play": self.play, "transfer": self.transfer}

    def _check_shapes(self) -> None:
        size, actions = self.encoding.size, self.encoding.rules.num_actions
        taken, given = [(size,), *self._state_shapes], [(actions,), *self._state_shapes]

        def fits(rows: int) -> bool:
            try:
                outputs = self._run(*(np.zeros((rows, *shape), np.float32) for shape in taken))
                return [output.shape for output in outputs] == [(rows, *shape) for shape in given]
            except Exception:  # onnxruntime's errors share no base class
                return False

        if not (fits(1) and fits(3)):
            state = " Its second output must be the next state, in the shape of its second input."
            raise Refusal(
                f"{self.name} must map one float32 input of shape (any batch, {size}) to logits of "
                f"shape (batch, {actions}) to play {spell_encoding(self.encoding)} under "
                f"{self.rules}.{state * len(self._state_shapes)}"
            )

    @functools.cached_property
    def weights(self) -> dict[str, Array] | None:
        """Those of its shared network, if it is one that reads no history."""
        is_plain = self.encoding.function is None and not (self.needs_log or self._state_shapes)
        found = read_weights(self.model) if is_plain else None
        return found if found and agrees(found, self.encoding, lambda x: self._run(x)[0]) else None

    def network(self, rules: Rules) -> Network:
        if (network := self._networks.get(rules)) is None:
            assert self.weights is not None
            if len(self._networks) > len(self.tables) + _SPARE_NETWORKS:
                self._networks = {}
            network = self._networks[rules] = Network(
                self.weights, Encoding(rules, self.encoding.name)
            )
        return network

    @property
    def plays_in_place(self) -> bool:
        return super().plays_in_place and self.weights is not None

    def check_rules(self, rules: Rules) -> None:
        if same_game(rules, self.encoding.rules):
            return
        is_known = any(same_game(rules, table) for table in self.tables)
        if self.weights is not None and (is_known or self.transfer):
            require_supported(self.name, RULES_V1, rules)
            return
        made_for = str(self.encoding.rules)
        hint = " Only a shared network that reads no history can transfer." * self.transfer
        if self.weights is not None:
            made_for = "; ".join(map(str, self.tables))
            hint = " To try it there anyway, add --transfer or load it with transfer=True."
        raise Refusal(f"{self.name} was made for ({made_for}) and cannot play ({rules}).{hint}")

    def _run(self, *inputs: Array) -> list[Array]:
        """Logits, and the next state if there is one. Further outputs are ignored."""
        return self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))[: len(inputs)]

    def _outputs(self, *inputs: Array) -> list[Array]:
        count = len(inputs[0])
        outputs = [
            np.empty((count, self.encoding.rules.num_actions), np.float32),
            *map(np.empty_like, inputs[1:]),
        ]
        for start in range(0, count, ROWS_PER_RUN):
            rows = slice(start, start + ROWS_PER_RUN)
            for number, part in enumerate(self._run(*[each[rows] for each in inputs])):
                outputs[number][rows] = part
        return outputs

    def _logits(self, views: Views) -> Array:
        if self.weights is not None:
            return super()._logits(views)
        return self._outputs(self.encoding.encode(views))[0]

    def encoding_at(self, rules: Rules) -> Encoding:
        return self.encoding

    def act_on_observations(
        self, observations: Array, masks: Array, state: Array | None, rng: np.random.Generator
    ) -> Any:
        logits, *states = self._outputs(observations, *() if state is None else [state])
        allowed = masks if self.masked else masks | np.isfinite(logits)
        actions = self._choose(logits, allowed, rng.random(len(masks)))
        return (actions, *states) if states else actions


class RecurrentNetworkPolicy(RecurrentPolicy, NetworkPolicy):
    """A model from (observations, state) to (logits, next state). The state starts at zero."""

    def initial_state(self, count: int) -> Array:
        return np.zeros((count, *self._state_shapes[0]), np.float32)

    def act_with_state(
        self, views: Views, state: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        observations, masks = self._observe(views)
        logits, state = self._outputs(observations, self._check_state(views, state))
        return self._choose(logits, masks, rng.random(len(views))), state

    def probabilities_with_state(self, views: Views, state: Array) -> Array:
        views.require_movers()
        logits = self._outputs(self._observe(views)[0], self._check_state(views, state))[0]
        return self._chances(views, logits)

    def _check_state(self, views: Views, state: Array) -> Array:
        if np.shape(state) != (wanted := (len(views), *self._state_shapes[0])):
            raise Refusal(f"{self.name} needs a state of shape {wanted}, not {np.shape(state)}.")
        return np.asarray(state, np.float32)


def open_policy(
    model: bytes | Path,
    name: str,
    *,
    play: str | None = None,
    observation: ObservationLike | None = None,
    trust: bool = False,
    allow_changes: bool = False,
) -> NetworkPolicy:
    """A recurrent one if the model has a state. The options are those of `load`."""
    from gofish_agents.neural.metadata import read_metadata

    model = model if isinstance(model, bytes) else _read(model)
    session = open_session(model, name)
    about = read_metadata(session.get_modelmeta().custom_metadata_map, name)
    encoding = about.encoding(name, observation, trust, allow_changes)
    kind = NetworkPolicy if about.state_shape is None else RecurrentNetworkPolicy
    policy = kind(model, name, session, about, encoding)
    policy.play, policy.allow_changes = play or about.play, allow_changes
    return policy


def _read(path: Path) -> bytes:
    _check_size(path.stat().st_size, path)
    return path.read_bytes()


def _check_size(size: int, name: str | Path) -> None:
    if size > MAX_FILE_BYTES:
        raise Refusal(f"{name} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB.")


def open_session(model: bytes, name: str) -> Any:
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
        raise Refusal(onnx_errors.why_unreadable(model, name, error)) from None


def tag_model(
    model: bytes, encoding: Encoding, play: str, tables: Sequence[Rules] = (), masked: bool = True
) -> bytes:
    """`model` with the metadata that makes it a policy file. It trained at all of `tables`."""
    import onnx

    from gofish_agents.neural.metadata import write_metadata

    proto = onnx_errors.parse_model(model, "the model")
    if onnx_errors.has_external_data(proto):
        raise Refusal(onnx_errors.weights_elsewhere("the model"))
    about = write_metadata(encoding, play, _state_shape(proto), tables, masked)
    others = {entry.key: entry.value for entry in proto.metadata_props}
    onnx.helper.set_model_props(proto, others | about)
    return proto.SerializeToString()


def _state_shape(proto: ModelProto) -> list[int] | None:
    """One row of the model's second input, if it has one."""
    weights = {each.name for each in proto.graph.initializer}
    inputs = [each for each in proto.graph.input if each.name not in weights]
    if len(inputs) < 2:
        return None
    shape = [side.dim_value for side in inputs[1].type.tensor_type.shape.dim[1:]]
    if len(inputs) > 2 or not all(shape):
        raise Refusal(
            "beside the observations the model may take one state, with the batch as its first "
            "axis and a fixed size on the others. Join an LSTM's two tensors into one."
        )
    return shape


def save_onnx(
    model: bytes | str | Path | ModelProto,
    path: str | Path,
    *,
    task: str | None = None,
    rules: Rules | None = None,
    observation: ObservationLike | None = None,
    history_length: int | None = None,
    every_ask: bool | None = None,
    play: str = "greedy",
    masked: bool = True,
) -> None:
    """Write an ONNX model from any framework as a policy file.

    This adds what the model needs to play: its rules, its observation and its way to play.

    Args:
        model: The path of an ONNX file, its bytes or a `ModelProto`. It maps float32 observations
            of shape `[batch, size]` to logits of shape `[batch, action]`, for any size of batch,
            and need not mask. A recurrent model maps `(observations, state)` to
            `(logits, next state)`, and its state starts each episode as zeros.
        path: The file to write. An earlier policy file there is replaced, and so is `model` itself.
        task: The id of the task that the model was trained on, which gives the next four settings.
        rules: The rules that the model was trained under. Give those or a task.
        observation: A built-in observation's name, your own function, or its `"module:function"`.
            The default is `"memory"`. The file stores the name of your function and a summary of
            what it gives, not its code.
        history_length: How many asks the `history` and `since_last` hold, 32 by default.
        every_ask: Whether its environment had `every_ask=True`.
        play: `"greedy"` makes the best legal ask, and `"sample"` draws one from the softmax.
        masked: Whether it trained with masks. If not, `benchmark` scores it without them too.

    Raises:
        Refusal: If the model is not ONNX, does not fit the observation or the actions, or is over
            1 GiB; if a setting differs from the task's; or if `path` is the policy of a training
            run or a file of another kind. Nothing is written then.

    Examples:
        >>> import torch
        >>> from gofish_agents import load, save_onnx
        >>> from gofish_env import Encoding, Rules
        >>> rules = Rules()
        >>> size = Encoding(rules, "memory").size
        >>> network = torch.nn.Linear(size, rules.num_actions).eval()
        >>> exported = torch.onnx.export(
        ...     network, (torch.zeros(2, size),), dynamic_shapes=[{0: "batch"}], verbose=False
        ... )
        >>> save_onnx(exported.model_proto, "mine.onnx", rules=rules, observation="memory")
        >>> load("mine.onnx").rules == rules
        True
    """
    if task is not None:
        settings = {"observation": observation, "history_length": history_length}
        encoding = task_encoding(task, rules=rules, every_ask=every_ask, **settings)
    elif rules is None:
        raise Refusal("say what the model was trained on, with task= or rules=.")
    else:
        length = DEFAULT_HISTORY_LENGTH if history_length is None else history_length
        encoding = Encoding(rules, observation or "memory", length, every_ask or False)
    source = _model_bytes(model)
    tagged = tag_model(source, encoding, play, masked=masked)
    _check_size(len(tagged), "the model")
    open_policy(tagged, "the model", observation=observation, allow_changes=True)
    if isinstance(model, str | os.PathLike):
        source = check_path(model).read_bytes()  # without any weights that it keeps beside it
    check_destination(path, source)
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
    proto = onnx_errors.parse_model(_read(path), str(model))
    try:
        # Gathers the weights that an exporter left in files beside the model.
        onnx.load_external_data_for_model(proto, str(path.absolute().parent))
    except (onnx.checker.ValidationError, ValueError) as error:
        reason = str(error).rstrip(".")
        raise Refusal(f"cannot read the weights that {model} keeps beside it: {reason}.") from None
    return proto.SerializeToString()


def check_destination(path: str | Path, source: bytes | None = None) -> None:
    """A policy file never replaces a run's policy, or a file of another kind. One that holds just
    the `source` model may be replaced, since nothing is lost."""
    target = check_path(path).resolve()
    if _belongs_to_a_run(target):
        raise Refusal(f"{path} is the policy of a training run: choose another name or folder.")
    if target.exists() and not _may_replace(target, source):
        raise Refusal(f"{path} exists and is not a policy file: choose another name, or remove it.")


def _belongs_to_a_run(path: Path) -> bool:
    name, above = f"{path.parent.name}/{path.name}".lower(), path.parent.parent
    if _KEPT.fullmatch(name):
        return _holds_a_run(above)
    if _COPIED.fullmatch(name):
        return any(map(_holds_a_run, above.glob("*/seed-*")))
    return path.name.lower() == "policy.onnx" and _holds_a_run(path.parent)


def _holds_a_run(folder: Path) -> bool:
    has_more = any((folder / name).exists() for name in _FILES_OF_A_RUN)
    return has_more and (folder / "config.toml").exists()


def _may_replace(path: Path, source: bytes | None) -> bool:
    from gofish_agents.neural.metadata import METADATA_KEY

    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        return False
    if (content := path.read_bytes()) in (b"", source):
        return True
    try:
        entries = onnx_errors.parse_model(content, "").metadata_props
        return any(each.key == METADATA_KEY for each in entries)
    except Refusal:
        return False
