"""Our engine as an OpenSpiel game. Importing this module registers it as "gofish_env".

Chance deals one card at a time, and its action is the card's rank. A seat's information state is
its whole log, so recall is perfect.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python import policy as spiel_policy

from gofish_agents.action_selection import draw
from gofish_agents.loading import PolicyLike, load
from gofish_agents.sampling.sampler import sample_game
from gofish_agents.solving.exact import checked_probabilities
from gofish_env import RANK_NAMES, Encoding, Event, Game, Policy, Refusal, Rules, View, Views
from gofish_env.engine.rewards import win_reward
from gofish_env.events import seat_name
from gofish_env.policy import require_rules
from gofish_env.rules import MAX_PLAYERS, check_rules
from gofish_env.utils.arrays import Array

__all__ = ["NAME", "from_openspiel", "information_state", "load_game", "to_openspiel"]

NAME = "gofish_env"
"""The name under which `pyspiel.load_game` finds the game, once this module is imported."""
_USUAL_HAND = 0
_PARAMETERS = dataclasses.asdict(Rules()) | {"hand_size": _USUAL_HAND}
_GAME_TYPE = pyspiel.GameType(
    short_name=NAME,
    long_name="Go Fish (gofish-env)",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=MAX_PLAYERS,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=False,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_PARAMETERS,
)


def load_game(rules: Rules | None = None) -> Any:
    """Make the OpenSpiel game that plays by the given rules.

    This module needs the `openspiel` extra.

    Args:
        rules: The rules of the game. The default is `classic` with two players.

    Returns:
        A `pyspiel.Game`. Its `rules` are these, and each of its states has `view(seat)`.

    Raises:
        Refusal: If `rules` is not a `Rules`.

    Examples:
        >>> from gofish_agents import openspiel
        >>> from gofish_env import Rules
        >>> openspiel.load_game(Rules(players=3)).num_distinct_actions()
        26
    """
    return pyspiel.load_game(NAME, dataclasses.asdict(check_rules(rules)))


def information_state(view: View) -> str:
    """Write a view as the information state by which OpenSpiel's solvers know it.

    Args:
        view: One seat's view with its log, as `Game.view` returns it.

    Returns:
        The seat's name and every event that it has seen. A hidden card is a question mark.

    Raises:
        Refusal: If the view has no log.

    Examples:
        >>> from gofish_agents import openspiel
        >>> from gofish_env import Game, Rules
        >>> game = Game(Rules(ranks=2, suits=2, hand_size=1), deck=[0, 1, 0, 1])
        >>> openspiel.information_state(game.view(0))
        'player_0; 0 deal A; 1 deal ?'
    """
    return "; ".join([seat_name(view.seat), *map(_event_text, view.log)])


def _event_text(event: Event) -> str:
    rank = "?" if event.rank is None else RANK_NAMES[event.rank]
    text = f"{event.seat} {event.kind} {rank}"
    return text if event.target is None else f"{text} of {event.target} gets {event.passed}"


class _Position:
    """The cards that chance has settled and the asks made. It never changes, so clones share it."""

    def __init__(self, rules: Rules, cards: tuple[int, ...], actions: tuple[int, ...]) -> None:
        self.rules, self.cards, self.actions = rules, cards, actions
        self.left = [rules.suits - cards.count(rank) for rank in range(rules.ranks)]
        deck = [*cards, *(rank for rank, count in enumerate(self.left) for _ in range(count))]
        self.game = game = Game.replay(rules, deck, actions)
        self._information: dict[int, str] = {}
        # The engine read a card that is not settled yet, so chance must move first.
        self.waits_on_chance = rules.deck_size - game.pond_size > len(cards)
        if self.waits_on_chance:
            self.player = pyspiel.PlayerId.CHANCE
        else:
            self.player = pyspiel.PlayerId.TERMINAL if game.over else game.mover

    def __reduce__(self) -> tuple[Any, ...]:
        return _position, (self.rules, self.cards, self.actions)

    def __deepcopy__(self, memo: Any) -> _Position:
        return self

    def after(self, action: int) -> _Position:
        if not self.waits_on_chance:
            return _position(self.rules, self.cards, (*self.actions, action))
        if action not in range(self.rules.ranks) or not self.left[action]:
            raise Refusal(f"chance cannot deal rank {action}: no such card is left.")
        return _position(self.rules, (*self.cards, action), self.actions)

    @functools.cached_property
    def legal_actions(self) -> list[int]:
        return self.game.legal_actions()

    @functools.cached_property
    def returns(self) -> list[float]:
        players = self.rules.players
        if self.player != pyspiel.PlayerId.TERMINAL:
            return [0.0] * players
        return [win_reward(share, players) for share in self.game.win_shares.tolist()]

    def view(self, seat: int) -> View | None:
        """While chance moves, the view from before the ask; None during the deal."""
        if not self.waits_on_chance:
            return self.game.view(seat)
        if not self.actions:
            return None
        return _position(self.rules, self.cards, self.actions[:-1]).game.view(seat)

    def information_state(self, seat: int) -> str:
        if seat not in self._information:
            view = self.view(seat)
            self._information[seat] = seat_name(seat) if view is None else information_state(view)
        return self._information[seat]


# Solvers walk the same tree again and again. This holds all of 3 ranks x 3 suits.
@functools.lru_cache(maxsize=2**15)
def _position(rules: Rules, cards: tuple[int, ...], actions: tuple[int, ...]) -> _Position:
    return _Position(rules, cards, actions)


class GoFishState(pyspiel.State):
    def __init__(self, game: GoFishGame) -> None:
        super().__init__(game)
        self.position = game.start

    def current_player(self) -> int:
        return self.position.player

    def is_terminal(self) -> bool:
        return bool(self.position.player == pyspiel.PlayerId.TERMINAL)

    def returns(self) -> list[float]:
        return list(self.position.returns)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        left = self.position.left
        return [(rank, count / sum(left)) for rank, count in enumerate(left) if count]

    def _legal_actions(self, player: int) -> list[int]:
        return list(self.position.legal_actions)

    def _apply_action(self, action: int) -> None:
        self.position = self.position.after(int(action))

    def _action_to_string(self, player: int, action: int) -> str:
        if player == pyspiel.PlayerId.CHANCE:
            return f"card {RANK_NAMES[action]}"
        target, rank = self.position.rules.target_and_rank(player, action)
        return f"ask {seat_name(target)} for {RANK_NAMES[rank]}"

    def view(self, seat: int) -> View:
        """What `seat` knows, for one of our policies."""
        view = self.position.view(seat)
        if view is None or self.position.waits_on_chance:
            raise Refusal("a seat has a view only once chance has moved.")
        return view

    def resample_from_infostate(self, player: int, uniform: Callable[[], float]) -> GoFishState:
        """A state that `player` cannot tell from this one, from `sample_game`."""
        game = sample_game(self.view(player), np.random.default_rng(int(uniform() * 2**53)))
        cards, actions = iter(game.deck), iter(self.position.actions)
        state: GoFishState = self.get_game().new_initial_state()
        for _ in self.history():
            state.apply_action(next(cards if state.is_chance_node() else actions))
        return state

    def __str__(self) -> str:
        cards = " ".join(RANK_NAMES[rank] for rank in self.position.cards)
        return f"cards: {cards}; actions: {' '.join(map(str, self.position.actions))}"


class _Observer:
    """With perfect recall, the log as a string. Without, the `memory` encoding."""

    def __init__(self, rules: Rules, perfect_recall: bool) -> None:
        self._perfect_recall = perfect_recall
        self._encoding = Encoding(rules, "memory")
        self.tensor = None if perfect_recall else np.zeros(self._encoding.size, np.float32)
        self.dict = {} if perfect_recall else self._encoding.decode(self.tensor)

    def set_from(self, state: GoFishState, player: int) -> None:
        if self.tensor is not None:
            view = state.position.view(player)
            self.tensor[:] = 0 if view is None else self._encoding.encode(view)

    def string_from(self, state: GoFishState, player: int) -> str:
        if self._perfect_recall:
            return state.position.information_state(player)
        view = state.position.view(player)
        shown = ("mover", "hand", "hand_sizes", "book_owners", "known", "could", "ask_age")
        fields = [f"{name} {np.array(getattr(view, name)).tolist()}" for name in shown if view]
        return "; ".join([seat_name(player), *fields])


class GoFishGame(pyspiel.Game):
    def __init__(self, params: dict[str, Any] | None = None) -> None:
        fields: dict[str, Any] = _PARAMETERS | (params or {})
        usual_hand: dict[str, Any] = {} if fields["hand_size"] else {"hand_size": None}
        self.rules = rules = Rules(**(fields | usual_hand))
        self.start = _position(rules, (), ())
        about = pyspiel.GameInfo(
            num_distinct_actions=rules.num_actions,
            max_chance_outcomes=rules.ranks,
            num_players=rules.players,
            min_utility=win_reward(0.0, rules.players),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=rules.max_asks,
        )
        super().__init__(_GAME_TYPE, about, fields)

    def __reduce__(self) -> tuple[Any, ...]:
        return load_game, (self.rules,)

    def new_initial_state(self) -> GoFishState:
        return GoFishState(self)

    def max_chance_nodes_in_history(self) -> int:
        return self.rules.deck_size

    def make_py_observer(self, kind: Any = None, params: Any = None) -> _Observer:
        # OpenSpiel passes the parameters alone when it wants the default observer.
        if not isinstance(kind, pyspiel.IIGObservationType):
            kind, params = pyspiel.IIGObservationType(perfect_recall=False), params or kind
        own_view = kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        if params or not own_view:
            raise Refusal("Go Fish has only one seat's view to observe, with no parameters.")
        return _Observer(self.rules, kind.perfect_recall)


pyspiel.register_game(_GAME_TYPE, GoFishGame)


class _AsOpenSpiel(spiel_policy.Policy):
    def __init__(self, game: GoFishGame, policy: Policy) -> None:
        super().__init__(game, list(range(game.rules.players)))
        self._policy = policy

    def action_probabilities(
        self, state: GoFishState, player_id: int | None = None
    ) -> dict[int, float]:
        view = state.view(state.current_player() if player_id is None else player_id)
        chances = checked_probabilities(self._policy, Views.stack([view]))[0]
        return {action: float(chances[action]) for action in view.legal_actions()}


def to_openspiel(policy: PolicyLike, game: GoFishGame) -> Any:
    """Wrap one of our policies, so that OpenSpiel's algorithms can use it.

    Args:
        policy: A policy, or any name that `load` accepts. It must define `probabilities`.
        game: A game from `load_game`.

    Returns:
        An `open_spiel.python.policy.Policy` for every seat.

    Raises:
        Refusal: If the policy cannot play the game's rules. One without probabilities is refused
            when OpenSpiel first asks for them.

    Examples:
        >>> from gofish_agents import openspiel
        >>> from gofish_env import Rules
        >>> game = openspiel.load_game(Rules(ranks=2, suits=4, hand_size=2))
        >>> state = game.new_initial_state()
        >>> for rank in (0, 0, 1, 1):  # chance deals each seat an ace and a two
        ...     state.apply_action(rank)
        >>> openspiel.to_openspiel("random", game).action_probabilities(state)
        {0: 0.5, 1: 0.5}
    """
    player = load(policy)
    require_rules(player, game.rules)
    return _AsOpenSpiel(game, player)


class _FromOpenSpiel(Policy):
    needs_log = True

    def __init__(self, tabular: Any, name: str) -> None:
        self.name, self.rules = name, tabular.game.rules
        self._rows = dict(tabular.state_lookup)
        self._chances = np.array(tabular.action_probability_array)

    def check_rules(self, rules: Rules) -> None:
        if rules != self.rules:
            raise Refusal(f"{self.name} was made for ({self.rules}) and cannot play ({rules}).")

    def probabilities(self, views: Views) -> Array:
        self.check_rules(views.rules)
        views.require_movers()
        return self._chances[[self._rows[information_state(view)] for view in views]]

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        return draw(self.probabilities(views), rng)


def from_openspiel(table: Any, name: str = "openspiel") -> Policy:
    """Turn an OpenSpiel `TabularPolicy`, such as CFR's average policy, into one of ours.

    Args:
        table: A `TabularPolicy` of a game from `load_game`. Its probabilities are copied.
        name: What reports call the policy.

    Returns:
        A policy that samples from the table, and plays that game's rules only.

    Raises:
        Refusal: If `table` is anything else.

    Examples:
        >>> from open_spiel.python.policy import TabularPolicy
        >>> from gofish_agents import openspiel
        >>> from gofish_env import Rules
        >>> game = openspiel.load_game(Rules(ranks=2, suits=2, hand_size=1))
        >>> openspiel.from_openspiel(TabularPolicy(game), name="uniform").name
        'uniform'
    """
    if not isinstance(table, spiel_policy.TabularPolicy) or not isinstance(table.game, GoFishGame):
        raise Refusal(f"from_openspiel needs a TabularPolicy of {NAME}, not {table!r}.")
    return _FromOpenSpiel(table, name)
