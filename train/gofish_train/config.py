"""The settings of a training run."""

from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
import pydantic
from pydantic import Field

from gofish_agents.mixture import Mixture, read_mixture, read_opponents, spell_mixture
from gofish_env import Encoding, Policy, Rules
from gofish_env.envs.single_seat_batch import MAX_SERIES
from gofish_env.envs.task_encodings import WITH_HISTORY
from gofish_env.observations import DEFAULT_HISTORY_LENGTH, MAX_HISTORY_LENGTH
from gofish_env.rewards import Reward
from gofish_env.rules import RULE_FIELDS
from gofish_env.tasks import find_task
from gofish_env.utils.checks import Refusal, one_of, suggestion
from gofish_env.utils.files import check_path
from gofish_env.utils.user_code import is_import_path, name_of
from gofish_train.config_file import POLICY_LISTS, as_toml, as_trained, idle_rules, read_settings

MAX_TABLES = 256
MAX_KEPT = 10_000
MAX_ROLLOUT_BYTES = 2**32
_NETWORKS = ("shared", "flat", "gru", "ranks")
#: The first four are in the order of their numbers in the kernel.
CELLS = ("rnn", "mingru", "gru", "lstm", "attention", "none")
#: The observations for which the shared network has one shape.
WITHOUT_LOG = ("hand", "memory", "belief")
# Without the kernels a second thread is torch's, which is very slow on a busy machine.
_DEFAULTS_IN_TORCH = {"threads": 1, "minibatch": 1024, "learning_rate": 0.008}
_DEFAULTS_OF_GRU = {
    "parallel_games": 512,
    "optimizer": "soap",
    "learning_rate": 0.012,
    "entropy": 0.02,
    "gae_lambda": 0.6,
    "value_weight": 3.0,
}
_DEFAULTS_OF_CELLS = _DEFAULTS_OF_GRU | {"rollout_steps": 8, "gae_lambda": 0.4}
# With few players a state has less to hold, and a rollout fewer steps.
_CELLS_OF_FEW = {"width": 16, "learning_rate": 0.02}
_CELLS_OF_MANY = {"parallel_games": 256, "minibatch": 512}
# At larger tables this mix costs points against medium, and gains few against hard.
_OPPONENTS_OF_TWO = ("medium",) + ("hard",) * 3
# The settings that take a user's own code.
_PARTS = ("observation", "reward", "network", "cell")
_POLICY_OBJECT = "<policy "


def _whole(value: Any) -> Any:
    """People write counts as 5e6, and neither TOML nor a checkpoint can hold NumPy's numbers."""
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _paths_as_text(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_paths_as_text, value))
    return str(value) if isinstance(value, Path) else value


def _names(value: Any) -> Any:
    return tuple(map(_source, read_opponents(value)))


def _source(value: Any) -> Any:
    """A dict of weights by name becomes text, which a run can store and load again."""
    if not isinstance(value, dict):
        return _paths_as_text(value)
    text = spell_mixture(value)
    # Such a dict may come from a file, and making its Mixture would import the code.
    if not text and {*map(type, value)} == {str} and any(map(is_import_path, value)):
        raise Refusal('a mixture cannot hold both code and a path with "+" in it: rename the path.')
    return text or Mixture(value)


def _tables(value: Any) -> Any:
    if not isinstance(value, list | tuple):
        return value
    fields = (vars(each) if isinstance(each, Rules) else each for each in value)
    return tuple(
        {name: _whole(v) for name, v in each.items()} if isinstance(each, dict) else each
        for each in fields
    )


def _stored(value: Any) -> Any:
    """An object is stored by its name alone."""
    if isinstance(value, tuple):
        return tuple(map(_stored, value))
    if isinstance(value, Mixture) and value.source:
        return value.source
    if isinstance(value, Policy):
        return f"{_POLICY_OBJECT}{value.name}>"
    return name_of(value) if callable(value) else value


def named_members(sources: Sequence[str | Policy]) -> list[str | Policy]:
    """With the members that have a weight in place of each mixture's text."""
    members: list[str | Policy] = []
    for source in sources:
        weights = read_mixture(source)
        members += [name for name in weights if weights[name]] if weights else [source]
    return members


def _is_label(name: Any) -> bool:
    """Whether it is the stored name of an object that no module holds, such as a lambda."""
    is_marked = isinstance(name, str) and "<" in name
    return is_marked and (name.startswith(_POLICY_OBJECT) or name.count(":") == 1)


def is_own(part: Any) -> bool:
    return callable(part) or is_import_path(part) or _is_label(part)


Count = Annotated[int, pydantic.BeforeValidator(_whole)]
Source = str | pydantic.InstanceOf[Policy]
Names = Annotated[tuple[Source, ...], pydantic.BeforeValidator(_names)]
Starts = Annotated[Source | tuple[Source, ...] | None, pydantic.BeforeValidator(_paths_as_text)]
Tables = Annotated[tuple[dict[str, Any], ...], pydantic.BeforeValidator(_tables)]
Part = str | Callable[..., Any]
Fraction = Annotated[float, Field(ge=0, le=1)]


if TYPE_CHECKING:

    class _RuleSettings(pydantic.BaseModel):
        preset: str = "classic"
        players: int = Rules.players

else:
    # A setting for each field of `Rules`. None leaves the rule as the preset has it.
    _KINDS = {name: Count if each.kind is int else each.kind for name, each in RULE_FIELDS.items()}
    _FIELDS = {name: (kind | None, None) for name, kind in _KINDS.items()}
    _FIELDS["players"] = Count, Rules.players
    _RuleSettings = pydantic.create_model("_RuleSettings", preset=(str, "classic"), **_FIELDS)


class TrainConfig(_RuleSettings):
    """The settings of a training run. They are checked, and cannot be changed afterwards.

    Make one with `load_config`. Each setting is also a key of the TOML file and a name for
    `gofish train --set`. Every field of `Rules`, such as `hand_size`, is a setting too, and has the
    preset's value unless it is set. Paths count from the working folder.

    The defaults of `minibatch`, `learning_rate` and `threads` are 1,024, 0.008 and 1 with another
    `network`, or with the observation `"history"` or `"since_last"`. With `"gru"`,
    `parallel_games` is 512, `optimizer` `"soap"`, `learning_rate` 0.012, `entropy` 0.02,
    `gae_lambda` 0.6 and `value_weight` 3. A `cell` takes those too, but `gae_lambda` is 0.4 and
    `rollout_steps` 8. For up to four players its `width` is 16 and its `learning_rate` 0.02, and
    for more `parallel_games` is 256 and `minibatch` 512.

    Attributes:
        preset (str): The rules to start from. The default is `"classic"`.
        players (int): Seats at the table, 2 to 10. The default is 2.
        task: The id of a task of the benchmark, which gives the defaults of the rules,
            `observation`, `history_length`, `opponents`, `series`, `every_ask`, `steps` and
            `evaluate_against`. Any of those that you set holds instead.
        tables: Up to 256 tables for one shared network to train at, with equal shares of the games.
            Each is a `Rules`, or a dict of rules and `preset` that override those above, such as
            `{"players": 3, "must_hold": False}`. The default is the one table above. A rule above
            that every table overrides is refused.
        observation: What the policy sees: `"hand"`, `"memory"`, `"belief"` (the default),
            `"history"`, `"since_last"`, or your own function or its `"module:function"`.
        history_length: How many asks `"history"` and `"since_last"` show. The default is 32.
        reward: `"books"` (the default), `"win"`, or your own function or its `"module:function"`.
            `"books"` is divided by the square root of `ranks`, to have the scale of `"win"`. Your
            own is not rescaled, and the other defaults suit a game's total of about ±1.
        fade_to_win: The share of the run over which `reward` fades into `"win"`. The default, 0,
            means never.
        opponents: Up to 64 policies, of which one is drawn for each other seat of each game. Each
            is a `Policy`, anything that `gofish_agents.load` takes, or `"self"` for self-play. One
            that is named twice is met twice as often. The default is `"hard"` three times and
            `"medium"` twice, or once with two players. A dict of weights is a `Mixture`, which may
            have `"self"` too, and so is a list with a weight for each, as in `"hard=9,easy=1"`.
        adapt_opponents: If true, `opponents` are weighted as snapshots are: the chance of one
            grows by a factor of e for each tenth of par by which the learner's recent win share
            against it is lower. Against `"self"` that share is par. The default is false.
        every_ask: Whether the network is shown every ask at the table, as it happens. `steps`
            still counts the learner's own. The default is false, and with a cell that has a state
            true. It goes with none of `"self"`, `league_share`, `magnet` and `tables`.
        series: The games in an episode, all against one of `opponents`. A recurrent network keeps
            its state through them, on the learning curve too. The default is 1.
        league_share: The share of the other seats that snapshots of the learner fill, once there
            is one. The default is 0.
        league_size: The most snapshots that are kept, up to 64. The default is 6.
        snapshot_every: Steps between snapshots. The default is 1,000,000.
        network: `"shared"` (the default), `"gru"` for that with a memory, `"flat"` for the layers
            of SB3's `MlpPolicy`, or your own torch module class or its `"module:Class"`. With your
            own observation the default is `"flat"`, and with a `cell` it is `"ranks"`, which keeps
            a state for each rank.
        cell: The memory of the network `"ranks"` or `"flat"`: `"none"`, `"rnn"`, `"mingru"`,
            `"gru"`, `"lstm"`, `"attention"`, or your own torch module class or its
            `"module:Class"`. With `every_ask` and no `network`, the default is `"gru"`.
        width: Units in a layer, or in a cell, whose layers have twice as many. The default is 32.
        depth: Layers. The default is 1.
        critic: `"view"` (the default), or `"hands"` to show the critic every hand. That takes the
            shared network, the GRU, or your own with `value_with_hands`. The policy still sees only
            its own seat's view.
        start_from: A run folder whose weights the network starts from, or a policy that is a shared
            network, such as `"master"` or a policy file. A list gives the mean of their weights. A
            shared network that reads no history fits any table. `network`, `cell`, `width`,
            `depth`, `observation`, `history_length`, `every_ask`, `critic` and `play` default to
            the start's own, but your own code must be named again. `reward` defaults to the run's,
            also for a file in a run, and otherwise to `"win"`. `learning_rate` defaults to 0.001
            and `entropy` to 0.01. A run brings its critic, if that fits. Otherwise only a new
            critic learns for the first twentieth of the steps.
        keep_every: Steps between the policies that are kept as `policies/STEPS.onnx` in the run
            folder, up to 10,000 of them. By default none is kept.
        play: How the saved policy plays: `"greedy"` takes the likeliest ask, and `"sample"` draws
            one. The default is `"greedy"`, and in self-play `"sample"`.
        steps: Asks by the learner to train on, rounded up to whole rollouts. The default is
            5,000,000.
        seed: Decides the first weights, the deals and every random choice. The default is 0.
        parallel_games: Games that are played at once. The default is 1,024.
        rollout_steps: Steps in each of those games between two updates. The default is 16. The
            observations of one rollout may take up to 4 GiB.
        minibatch: About how many samples make one gradient step. They are of one table. The
            default is 2,048.
        epochs: Passes over each rollout. The default is 1, since new steps are cheap.
        optimizer: `"adam"` (the default), or `"soap"`, which is Adam along the main directions of
            each layer's gradients (arXiv 2409.11321). It takes about a tenth longer for a step and
            learns more from it.
        learning_rate: The first learning rate, which falls linearly to 0. The default is 0.012.
        entropy: The first weight of the entropy bonus. The default is 0.03.
        final_entropy: The weight to which that moves linearly. The default is 0.
        magnet: The weight, in the units of `entropy`, of the KL divergence from a running mean of
            the policy. It costs one more pass of the network. The default is 0.
        magnet_lag: About how many steps that mean trails the policy. The default is 1,000,000.
        gamma: The discount. The default is 1.
        gae_lambda: The lambda of generalised advantage estimation. A low one trusts the critic
            over the luck of the cards. The default is 0.7.
        clip_range: PPO's clip range. The default is 0.2.
        value_weight: The weight of the value loss, which SB3 calls `vf_coef`. The default is 10.
        evaluate_against: Up to 16 policies, with different names, that the learning curve is scored
            against. The default is `"hard"`. A list with weights is one `Mixture`.
        evaluate_every: Steps between two such evaluations. The default is 1,000,000.
        evaluation_games: Games against each opponent at each table in one of them. The default is
            4,000.
        final_games: Games against each built-in bot at each table at the end. The default is
            20,000.
        device: A torch device, such as `"cpu"` (the default), `"cuda"` or `"auto"`. It changes no
            other setting. Only the CPU has been tested.
        threads: Threads that run the network and score it. The default is 2.

    Examples:
        >>> from gofish_train import TrainConfig
        >>> TrainConfig(players=3, hand_size=5).rules.hand_size
        5
    """

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", strict=True, allow_inf_nan=False
    )

    task: str | None = None
    tables: Tables | None = None
    observation: Part = "belief"
    history_length: Count = Field(default=DEFAULT_HISTORY_LENGTH, ge=1, le=MAX_HISTORY_LENGTH)
    reward: Part = "books"
    fade_to_win: Fraction = 0.0
    opponents: Names = Field(default=("medium",) * 2 + ("hard",) * 3, min_length=1, max_length=64)
    adapt_opponents: bool = False
    every_ask: bool = False
    series: Count = Field(default=1, ge=1, le=MAX_SERIES)

    league_share: Fraction = 0.0
    league_size: Count = Field(default=6, ge=1, le=64)
    snapshot_every: Count = Field(default=1_000_000, ge=1)

    network: Part = "shared"
    cell: Part | None = None
    width: Count = Field(default=32, ge=1, le=2048)
    depth: Count = Field(default=1, ge=1, le=16)
    critic: Literal["view", "hands"] = "view"
    start_from: Starts = None
    keep_every: Count | None = Field(default=None, ge=1)
    play: Literal["greedy", "sample"] = "greedy"

    steps: Count = Field(default=5_000_000, ge=1, le=10**12)
    seed: int = Field(default=0, ge=0, lt=2**63)
    parallel_games: Count = Field(default=1024, ge=2, le=2**16)
    rollout_steps: Count = Field(default=16, ge=1, le=4096)
    minibatch: Count = Field(default=2048, ge=2)
    epochs: Count = Field(default=1, ge=1, le=100)
    optimizer: Literal["adam", "soap"] = "adam"
    learning_rate: float = Field(default=0.012, gt=0, le=1)
    entropy: float = Field(default=0.03, ge=0, le=10)
    final_entropy: float = Field(default=0.0, ge=0, le=10)
    magnet: float = Field(default=0.0, ge=0, le=10)
    magnet_lag: Count = Field(default=1_000_000, ge=1)
    gamma: Fraction = 1.0
    gae_lambda: Fraction = 0.7
    clip_range: float = Field(default=0.2, gt=0, le=1)
    value_weight: float = Field(default=10.0, ge=0, le=100)

    evaluate_against: Names = Field(default=("hard",), min_length=1, max_length=16)
    evaluate_every: Count = Field(default=1_000_000, ge=1)
    evaluation_games: Count = Field(default=4_000, ge=1, le=10**8)
    final_games: Count = Field(default=20_000, ge=1, le=10**8)

    device: str = "cpu"
    threads: Count = Field(default=2, ge=1, le=256)

    @property
    def rules(self) -> Rules:
        """The preset's rules, with those that the config sets. With `tables`, the first's."""
        return self.table_rules[0]

    @property
    def table_rules(self) -> tuple[Rules, ...]:
        """The rules of each table that the run trains at."""
        given = {name: value for name, value in self if name in RULE_FIELDS and value is not None}
        tables = (given | table for table in self.tables or [{}])
        return tuple(Rules.preset(each.pop("preset", self.preset), **each) for each in tables)

    @property
    def encoding(self) -> Encoding:
        """How views become observations. With your own observation, this imports and runs it."""
        return Encoding(self.rules, self.observation, self.history_length, self.every_ask)

    @property
    def own_parts(self) -> dict[str, str]:
        """The name of the user's code in each setting that has some."""
        parts = {setting: getattr(self, setting) for setting in _PARTS}
        return {setting: name_of(part) for setting, part in parts.items() if is_own(part)}

    @property
    def start_sources(self) -> tuple[str | Policy, ...]:
        """`start_from`, always as a tuple."""
        given = self.start_from or ()
        return given if isinstance(given, tuple) else (given,)

    @property
    def is_self_play(self) -> bool:
        """Whether `"self"` is among the opponents."""
        return "self" in named_members(self.opponents)

    @property
    def values_every_seat(self) -> bool:
        """Whether the critic values all seats: the shared network's, in self-play on all hands."""
        return self.network == "shared" and self.critic == "hands" and self.is_self_play

    @property
    def rollout_size(self) -> int:
        """The steps between two updates: `parallel_games` times `rollout_steps`."""
        return self.parallel_games * self.rollout_steps

    @property
    def total_steps(self) -> int:
        """`steps`, rounded up to whole rollouts."""
        return -(-self.steps // self.rollout_size) * self.rollout_size

    @pydantic.model_validator(mode="before")
    @classmethod
    def _choose_defaults(cls, settings: Any) -> Any:
        if not isinstance(settings, dict):
            return settings
        if settings.get("task") is not None:
            task = find_task(settings["task"])
            scoring = {"steps": task.steps, "evaluate_against": task.validated_against}
            settings = task.settings | scoring | settings
        is_free = settings.get("network") is None and not settings.get("start_from")
        if settings.get("network") == "ranks" or (is_free and settings.get("every_ask") is True):
            settings = {"cell": "gru"} | settings
        if is_own(settings.get("observation")):
            settings = {"network": "flat"} | settings
        if (cell := settings.get("cell")) is not None:
            settings = {"network": "ranks", "every_ask": cell != "none"} | settings
        return settings

    @pydantic.model_validator(mode="after")
    def _check_together(self) -> Self:
        """Runs none of the user's code, so that any config is safe to read."""
        self._check_tables()
        if not is_own(self.reward):
            Reward(self.reward)
        for part, names in {"network": _NETWORKS, "cell": CELLS}.items():
            if not is_own(name := getattr(self, part)) and name is not None:
                one_of(part, name, names, ' Or name your own, as "module:Class".')
        self._check_cell()
        if not is_own(self.observation):
            for rules in self.table_rules:
                self.check_rollout(Encoding(rules, self.observation, self.history_length))
        elif self.network in ("shared", "gru", "ranks"):
            raise Refusal(
                f'network = "{self.network}" reads the fields of a built-in observation: for '
                f'"{name_of(self.observation)}", choose "flat" or a network of your own.'
            )
        if "self" in named_members(self.evaluate_against):
            raise Refusal('evaluate_against cannot name "self", which scores par by definition.')
        if self.critic == "hands" and self.network in ("flat", "ranks"):
            raise Refusal('critic = "hands" needs network = "shared", "gru" or one of your own.')
        if self.series > 1 and (self.is_self_play or self.fade_to_win):
            raise Refusal('a series goes with neither "self" among the opponents nor fade_to_win.')
        if self.keep_every and self.steps // max(self.keep_every, self.rollout_size) > MAX_KEPT:
            raise Refusal(f"a run keeps at most {MAX_KEPT:,} policies: raise keep_every.")
        return self

    def _check_cell(self) -> None:
        if self.network != "flat" and (self.network == "ranks") != (self.cell is not None):
            raise Refusal('a cell goes with network = "ranks", which needs one, or with "flat".')
        if self.network == "ranks" and self.observation in WITH_HISTORY:
            raise Refusal('a cell gets one ask a step: choose "hand", "memory" or "belief".')
        if self.every_ask and (
            self.is_self_play or self.league_share or self.magnet or self.tables
        ):
            raise Refusal('every_ask goes with none of "self", league_share, magnet and tables.')

    def _check_tables(self) -> None:
        if self.tables is None:
            self.rules  # noqa: B018 (checks them)
            return
        if not 1 <= len(self.tables) <= min(MAX_TABLES, self.parallel_games // 2):
            raise Refusal(
                f"tables should list 1 to {MAX_TABLES} tables, each with two parallel_games."
            )
        if unknown := sorted(set().union(*self.tables) - {"preset", *RULE_FIELDS}):
            raise Refusal(
                f'a table has "{unknown[0]}", which is no rule.'
                f"{suggestion(unknown[0], RULE_FIELDS)} In a file, other settings go above the "
                "first [[tables]]."
            )
        tables = self.table_rules
        if len(set(tables)) < len(tables):
            raise Refusal(f"tables lists ({max(tables, key=tables.count)}) twice.")
        if len(tables) > 1 and (self.network != "shared" or self.observation not in WITHOUT_LOG):
            raise Refusal(
                'several tables need network = "shared" and the observation "hand", "memory" or '
                '"belief": no other network has the same shape at every table.'
            )

    def model_post_init(self, _: Any, /) -> None:
        """Pydantic's hook, which fills in the defaults that depend on other settings."""
        defaults: dict[str, Any] = {}
        if all(each.get("players", self.players) == 2 for each in self.tables or [{}]):
            defaults["opponents"] = _OPPONENTS_OF_TWO
        if self.network != "shared" or self.observation not in WITHOUT_LOG:
            defaults |= _DEFAULTS_IN_TORCH | (_DEFAULTS_OF_GRU if self.network == "gru" else {})
        if self.cell is not None:
            defaults |= _DEFAULTS_OF_CELLS | (_CELLS_OF_MANY if self.players > 4 else _CELLS_OF_FEW)
        # Self-play settles on a mix of asks, and its likeliest ask alone can be read.
        if self.is_self_play:
            defaults["play"] = "sample"
        # Past the frozen model's guard, which would also count the setting as one that was set.
        vars(self).update({k: v for k, v in defaults.items() if k not in self.model_fields_set})

    def check_rollout(self, encoding: Encoding, state_size: int = 0) -> None:
        """Check the size of a rollout.

        Args:
            encoding: The encoding of the run.
            state_size: The values in a recurrent network's state, which is kept with each.

        Raises:
            Refusal: If the observations of one rollout would take more than 4 GiB.
        """
        steps = self.rollout_size * (self.rules.players if self.every_ask else 1)
        rollout_bytes = 4 * (steps * encoding.size + self.rollout_size * state_size)
        if rollout_bytes > MAX_ROLLOUT_BYTES:
            raise Refusal(
                f"a rollout would take {rollout_bytes / 2**30:.1f} GiB, and the limit is "
                f"{MAX_ROLLOUT_BYTES >> 30}: lower parallel_games, rollout_steps or history_length."
            )

    def require_objects(self) -> None:
        """Check that everything the config names can be imported.

        Raises:
            Refusal: If a setting holds only the stored name of an object, such as a lambda.
        """
        for name in (*_PARTS, *POLICY_LISTS):
            given = getattr(self, name)
            if label := next(filter(_is_label, given if name in POLICY_LISTS else [given]), None):
                raise Refusal(
                    f'{name} is "{label}", which cannot be imported: give the object again, from '
                    f"Python, as load_config(path, {name}=...)."
                )

    def stored(self) -> dict[str, Any]:
        """Give the settings as plain values.

        Returns:
            Each setting that has an effect, with a name in place of each object.
        """
        return as_trained({name: _stored(value) for name, value in self if value is not None})

    def to_toml(self) -> str:
        """Write the settings as the text of a TOML file, which `load_config` reads back.

        Returns:
            Every setting, defaults included, and the versions of the packages that train.
        """
        return as_toml(self.stored())


def load_config(path: str | Path | None = None, /, **overrides: Any) -> TrainConfig:
    """Make the settings of a run from the defaults, a TOML file and keywords, in that order.

    Reading a file imports nothing. Training on it imports the code that it names.

    Args:
        path: A UTF-8 TOML file of up to 1 MiB with the settings at its top level, under no
            heading, such as a run's `config.toml`. None reads no file.
        **overrides: Any settings of `TrainConfig`.

    Returns:
        The checked settings.

    Raises:
        Refusal: If the file cannot be read, a setting is unknown or out of range, or two settings
            do not go together.

    Examples:
        >>> from pathlib import Path
        >>> from gofish_train import load_config
        >>> _ = Path("three.toml").write_text('players = 3\\nopponents = ["medium", "hard"]')
        >>> config = load_config("three.toml", steps=1e6)
        >>> config.players, config.opponents, config.steps
        (3, ('medium', 'hard'), 1000000)
    """
    settings = {} if path is None else read_settings(check_path(path), overrides.get("task"))
    config = checked_config(settings | overrides, path, settings.keys() - overrides.keys())
    # Tables that are given as a keyword may override a file's rules, as any keyword does.
    given = overrides if "tables" in overrides else settings | overrides
    if idle := idle_rules(given, config.tables):
        raise Refusal(f"{idle[0]} would do nothing, since each of the tables sets it otherwise.")
    return config


def checked_config(
    settings: dict[str, Any], path: object = None, from_file: Container[object] = ()
) -> TrainConfig:
    try:
        return TrainConfig(**settings)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        place = f"{path}: " if fault["loc"] and fault["loc"][0] in from_file else ""
        raise Refusal(place + _explain(fault)) from None


def at_table(name: str, rules: Rules, tables: Sequence[Rules]) -> str:
    """What a run at `tables` calls a figure of one of them."""
    return f"{name} at {rules}" if len(tables) > 1 else name


def _explain(fault: Any) -> str:
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    name, value = fault["loc"][0], fault["input"]
    if fault["type"] == "extra_forbidden":
        return f'no setting named "{name}".{suggestion(name, TrainConfig.model_fields)}'
    if name == "tables":
        return f'tables should be a list of rules, such as [{{"players": 3}}], not {value!r}.'
    if fault["type"] in ("too_short", "too_long"):
        limit = fault.get("ctx", {}).get("max_length")
        wanted = f"at most {limit} policies" if limit else "one or more policies"
        return f"{name} should name {wanted}."
    if name in ("opponents", "evaluate_against") and callable(value):
        return (
            f"{name} takes policies, not {value!r}: make an instance of a Policy class, or wrap a "
            "function with gofish_agents.from_function."
        )
    return f"{name} {fault['msg'].removeprefix('Input ')}, not {value!r}."
