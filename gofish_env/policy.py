"""What it takes to fill a seat, and what whoever seats a policy must keep and check."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from gofish_env.observations import Encoding
from gofish_env.rule_support import SupportedRules, require_supported
from gofish_env.rules import Rules
from gofish_env.utils.arrays import Array, OwnsArrays
from gofish_env.utils.checks import IllegalAction, Refusal, integer_array
from gofish_env.views import View, Views


class Policy(ABC):
    """The base class of whatever chooses asks from views. A subclass needs only `act_batch`.

    A policy that is costly or does not repeat its asks should have a `model` attribute of text,
    such as `"smol-135m, prompt 3"`. It is then known by that, and is not asked to play fixed
    positions.

    Attributes:
        needs_log: Whether its views must carry their logs, for `log` or `recent_asks`.
        asks_read: With `needs_log`, how many of the latest asks are enough. `None` is the whole
            log.
        needs_every_ask: Whether it must be called on every step of an environment with
            `every_ask=True`, to keep its state. Only `benchmark` and `evaluate` then seat it.
        rules: The rules that it was made for, which a match then takes as its default, or `None`.
        supported_rules: The values that it can play, by field of `Rules`, such as
            `{"players": (2, 3)}`. Every other field but `max_asks` must then be at its default, so
            a rule of a later release is refused. `None` accepts all rules.
        play: How a network picks from its scores, `"greedy"` or `"sample"`, or `None`.
        thread_safe: Whether it may play several batches at once on threads. It is not inherited.

    Examples:
        >>> import numpy as np
        >>> from gofish_env import Game, Policy
        >>> class FirstLegal(Policy):
        ...     def act_batch(self, views, rng):
        ...         return views.action_mask.argmax(axis=1)
        >>> game = Game(seed=0)
        >>> FirstLegal().act(game.view(0), np.random.default_rng(0)) == game.legal_actions()[0]
        True
    """

    needs_log = needs_every_ask = False
    asks_read: int | None = None
    rules: Rules | None = None
    supported_rules: SupportedRules | None = None
    play: str | None = None
    thread_safe = False
    _name: str | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.thread_safe = vars(cls).get("thread_safe", False)

    @property
    def name(self) -> str:
        """What reports call it. It can be assigned, and the default is the class's name."""
        return self._name or type(self).__name__

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @abstractmethod
    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        """Choose an ask for each view.

        Args:
            views: The views of seats that are to move.
            rng: The source of all randomness, so that a seed repeats the games.

        Returns:
            `[view]`: one legal action for each.
        """

    def act(self, view: View, rng: np.random.Generator) -> int:
        """Choose an ask for one view.

        Args:
            view: The view of the seat that is to move, such as `game.view(game.mover)`.
            rng: A NumPy generator.

        Returns:
            The action.

        Raises:
            Refusal: The seat is not to move, or an argument is of another type.
        """
        if not isinstance(view, View):
            raise Refusal(
                f"act takes a view, such as game.view(game.mover), not {type(view).__name__}."
            )
        if not isinstance(rng, np.random.Generator):
            raise Refusal(
                f"rng must be a generator, such as np.random.default_rng(0), not {rng!r}."
            )
        views = view._as_batch()
        views.require_movers()
        return int(actions_in_space(self, self.act_batch(views, rng), views)[0])

    def probabilities(self, views: Views) -> Array:
        """Give the chance of each ask. Only the solver and some analyses need it.

        Args:
            views: The views of seats that are to move.

        Returns:
            `[view, action]`: the chance that `act_batch` takes each action.

        Raises:
            NotImplementedError: The subclass does not define it.
        """
        raise NotImplementedError(f"{self.name} does not give the probabilities of its asks.")

    def check_rules(self, rules: Rules) -> None:
        """Refuse rules that this policy cannot play: by default, those outside `supported_rules`.

        Args:
            rules: The rules of the table at which it is about to be seated.

        Raises:
            ValueError: It cannot play under them.
        """
        if self.supported_rules is not None:
            require_supported(self.name, self.supported_rules, rules)

    def __repr__(self) -> str:
        return f"<Policy {self.name}>"


class RecurrentPolicy(Policy):
    """The base class of a policy that carries a state from one of its asks to the next.

    Whoever seats it keeps the state, a row for each game and seat. It is called only when its seat
    is to move, and finds the asks in between in the views' logs. With `needs_every_ask` it is also
    called while it waits, and its action is then ignored.

    Attributes:
        needs_log: True unless a subclass says otherwise.

    Examples:
        >>> import numpy as np
        >>> from gofish_env import GoFishEnv, RecurrentPolicy
        >>> class Counter(RecurrentPolicy):
        ...     def initial_state(self, count):
        ...         return np.zeros(count)
        ...
        ...     def act_with_state(self, views, state, rng):
        ...         return views.action_mask.argmax(axis=1), state + 1
        >>> GoFishEnv(Counter(), seat=1).reset(seed=0)[1]["seat"]
        1
    """

    needs_log = True

    @abstractmethod
    def initial_state(self, count: int) -> Array:
        """Make the state of some seats at the deal.

        Args:
            count: The number of seats.

        Returns:
            One array, `[count, ...]`.
        """

    @abstractmethod
    def act_with_state(
        self, views: Views, state: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Choose an ask for each view, and update its seat's state.

        Args:
            views: The views of seats that are to move.
            state: `[view, ...]`: each seat's state, which may be written over.
            rng: The source of all randomness.

        Returns:
            One legal action for each view, and the state that its seat takes to its next ask.
        """

    def probabilities_with_state(self, views: Views, state: Array) -> Array:
        """Give the chance of each ask.

        Args:
            views: The views of seats that are to move.
            state: `[view, ...]`: each seat's state.

        Returns:
            `[view, action]`: the chance that `act_with_state` takes each action.

        Raises:
            NotImplementedError: The subclass does not define it.
        """
        raise NotImplementedError(f"{self.name} does not give the probabilities of its asks.")

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        """Raise `Refusal`, since the ask depends on a state: call `act_with_state`.

        Args:
            views: Not used.
            rng: Not used.
        """
        raise Refusal(
            f"{self.name} remembers, so a view is not enough: "
            "call act_with_state(views, state, rng), starting from initial_state(count)."
        )

    def probabilities(self, views: Views) -> Array:
        """Raise `NotImplementedError`: call `probabilities_with_state`.

        Args:
            views: Not used.
        """
        raise NotImplementedError(
            f"{self.name} remembers, so the probabilities of its asks do not follow from a view."
        )


class ObservationPolicy(Policy):
    """It reads only an observation, which an environment that has the same one can hand it."""

    #: If not, it is scored with the environment's rule for illegal asks.
    masked = True
    rows_at_once = 2**20

    @abstractmethod
    def encoding_at(self, rules: Rules) -> Encoding: ...

    @abstractmethod
    def act_on_observations(
        self, observations: Array, masks: Array, state: Array | None, rng: np.random.Generator
    ) -> Any:
        """The actions. With a `state`, those and the next state."""

    def _observe(self, views: Views) -> tuple[Array, Array]:
        """The observations and masks that an environment would give."""
        self.check_rules(views.rules)
        masks = views.action_mask
        if self.needs_every_ask:
            masks[:, 0] |= ~masks.any(axis=1)
        else:
            views.require_movers()
        return self.encoding_at(views.rules).encode(views), masks


def actions_in_space(policy: Policy, chosen: Any, views: Views) -> Array:
    """What the policy has `chosen`, if that is an action for each view. It may yet be illegal."""
    what = f'the actions of policy "{policy.name}"'
    return integer_array(what, chosen, (len(views),), views.rules.num_actions, IllegalAction)


def own_rules(*policies: Policy) -> Rules | None:
    """The rules of the first policy that was made for particular ones."""
    return next((each.rules for each in policies if isinstance(each.rules, Rules)), None)


def asks_shown(policy: Policy) -> int | None:
    """How many of the latest asks its views must carry. None is the whole log."""
    return policy.asks_read if policy.needs_log else 0


def refuse_every_ask(policy: Policy) -> None:
    if policy.needs_every_ask:
        raise Refusal(
            f"{policy.name} must be shown every ask, so it can only be scored: by benchmark, or "
            "by evaluate and gofish eval without a mixed table, records or adjusting."
        )


def require_rules(policy: Policy, rules: Rules, every_ask: bool = False) -> None:
    """`check_rules`, whose ValueError is a refusal even if a user's class raised it.

    `every_ask` is whether the caller can show the policy every ask.
    """
    if not every_ask:
        refuse_every_ask(policy)
    try:
        policy.check_rules(rules)
    except ValueError as error:
        raise Refusal(str(error)) from None


class SeatStates(OwnsArrays):
    """One policy's state for each seat of `size` games.

    A seat that has not yet asked starts afresh, so a new deal needs no word from the caller.
    """

    def __init__(self, policy: RecurrentPolicy, size: int, players: int) -> None:
        self.policy = policy
        row = initial_state(policy, 1)
        self._rows = np.zeros((size, players, *row.shape[1:]), row.dtype)

    def act(self, games: Array, views: Views, rng: np.random.Generator) -> Any:
        """The policy's actions, unchecked, for the movers of `games`, whose `views` these are."""
        seats = views.seat
        state = self._rows[games, seats]
        ages = views._states["public"]["ask_age"][np.arange(len(games)), seats]
        fresh = np.flatnonzero(
            views.asks == 0 if self.policy.needs_every_ask else ~ages.any(axis=1)
        )
        if len(fresh):
            state[fresh] = _like(state[fresh], self.policy.initial_state(len(fresh)), self.policy)
        actions, self._rows[games, seats] = act_with_state(self.policy, views, state, rng)
        return actions


def initial_state(policy: RecurrentPolicy, count: int) -> Array:
    """`policy.initial_state`, checked."""
    state = policy.initial_state(count)
    if isinstance(state, tuple) or np.shape(state)[:1] != (count,):
        found = "a tuple" if isinstance(state, tuple) else f"shape {np.shape(state)}"
        raise Refusal(
            f'initial_state({count}) of policy "{policy.name}" must return one array '
            f"of shape ({count}, ...), not {found}."
        )
    return np.asarray(state)


def act_with_state(
    policy: RecurrentPolicy, views: Views, state: Array, rng: np.random.Generator
) -> tuple[Any, Array]:
    """`policy.act_with_state`, with the new state checked. The policy may write over `state`."""
    return checked_answer(policy, policy.act_with_state(views, state, rng), state)


def checked_answer(policy: Policy, answer: Any, state: Array) -> tuple[Any, Array]:
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise Refusal(
            f'policy "{policy.name}" must return (actions, state), not {type(answer).__name__}.'
        )
    return answer[0], _like(state, answer[1], policy)


def _like(model: Array, returned: Any, policy: Policy) -> Array:
    state = np.asarray(returned)
    if state.shape != model.shape or not np.can_cast(state.dtype, model.dtype, "same_kind"):
        raise Refusal(
            f'policy "{policy.name}" returned a state of {state.dtype} {state.shape}, '
            f"where its initial_state makes that {model.dtype} {model.shape}."
        )
    return state
