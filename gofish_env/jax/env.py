"""The environment, in the conventions of Pgx."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from gofish_env.engine.rewards import REWARDS
from gofish_env.jax import play
from gofish_env.jax.observations import encode
from gofish_env.jax.table import View, is_seat
from gofish_env.observations import DEFAULT_HISTORY_LENGTH, ENCODINGS, Encoding
from gofish_env.rule_support import require_supported
from gofish_env.rules import Rules, check_decks, check_rules
from gofish_env.utils.checks import Refusal, one_of, whole_number


class State(NamedTuple):
    """One game, and what its last step brought.

    Attributes:
        current_player: The seat that is to ask.
        observation: What that seat sees, as float32 `[encoding.size]`.
        legal_action_mask: `[action]`, bool. It is all true once the game is over, which a masked
            softmax can take.
        rewards: `[seat]`, float32: what the last step paid.
        terminated: Whether the game was played out or forfeited.
        truncated: Whether it stopped at `max_asks`.
        game: The whole position, with every hand and the deck. No policy may read it.
    """

    current_player: Array
    observation: Array
    legal_action_mask: Array
    rewards: Array
    terminated: Array
    truncated: Array
    game: play.Game


class GoFish:
    """Go Fish as pure functions of one game, for `jax.jit`, `jax.vmap` and `jax.lax.scan`.

    From the same deck and asks it gives the masks, observations and rewards of `GameBatch`.

    Args:
        rules: The `Rules`. None takes the default.
        observation: The name of a built-in observation, as in `Encoding`.
        reward: `"win"` or `"books"`.
        history_length: The asks in a `history` or `since_last` observation.

    Attributes:
        encoding: The `Encoding`, whose `decode` splits an observation into its fields.
        num_players: The number of seats.
        num_actions: The size of the action space.

    Raises:
        Refusal: If an argument is unknown or out of range.

    Examples:
        >>> import jax
        >>> from gofish_env.jax import GoFish
        >>> env = GoFish()
        >>> state = env.init(jax.random.key(0))
        >>> state = jax.jit(env.step)(state, state.legal_action_mask.argmax())
        >>> state.observation.shape, state.rewards.shape
        ((120,), (2,))
    """

    def __init__(
        self,
        rules: Rules | None = None,
        observation: str = "memory",
        reward: str = "win",
        history_length: int = DEFAULT_HISTORY_LENGTH,
    ) -> None:
        self.rules = rules = check_rules(rules)
        require_supported("the JAX engine", play.SUPPORTED_RULES, rules)
        self.encoding = Encoding(
            rules, one_of("observation", observation, ENCODINGS), history_length
        )
        self.reward = one_of("reward", reward, REWARDS)
        self.num_players, self.num_actions = rules.players, rules.num_actions
        self._asks_kept = self.encoding.asks_read or 0

    def init(self, key: Array, deck: ArrayLike | None = None) -> State:
        """Deal a game. A shuffled deck that ends the game at the deal is shuffled again.

        Args:
            key: A key of `jax.random`, which decides the deck.
            deck: `[card]`: the ranks to deal instead, top card first.

        Returns:
            The state, in which nothing has been paid.

        Raises:
            Refusal: If `deck` is not a whole deck. A traced one cannot be refused for its cards,
                and gives a game that is over, with nothing dealt.
        """
        game = play.undealt(self.rules, self._asks_kept)
        if deck is None:
            game = self._deal_if_over(game, key)
        else:
            if np.shape(deck) != (self.rules.deck_size,):
                raise Refusal(f"a deck has shape ({self.rules.deck_size},), not {np.shape(deck)}.")
            if not isinstance(deck, jax.core.Tracer):
                check_decks(self.rules, np.asarray(deck), 1)
            cards = jnp.asarray(deck)
            is_whole = (jnp.sort(cards) == jnp.arange(len(cards)) // self.rules.suits).all()
            game = play.select(is_whole, play.deal(self.rules, cards, self._asks_kept), game)
        return self._state(game, jnp.zeros(self.num_players, jnp.float32), game)

    def step(self, state: State, action: ArrayLike, key: Array | None = None) -> State:
        """Play one ask. An illegal one loses, and a finished game stays as it is and pays nothing.

        Args:
            state: The state.
            action: An integer. One outside the action space is illegal.
            key: Not used, since the deck decides all. Loops for Pgx pass one.

        Returns:
            The next state.

        Raises:
            Refusal: If `action` is not one integer.
        """
        game, rewards = self._play(state.game, action)
        return self._state(game, rewards, game)

    def step_and_reset(self, state: State, action: ArrayLike, key: Array) -> State:
        """Do as `step`, and deal a new game if that one ends.

        Args:
            state: The state.
            action: An integer.
            key: A fresh key, which decides any new deck.

        Returns:
            The next state. After an ending it has the old game's `rewards`, `terminated` and
                `truncated`, and all else is of the new game.
        """
        game, rewards = self._play(state.game, action)
        return self._state(self._deal_if_over(game, key), rewards, game)

    def observe(self, state: State, seat: Any = None) -> Array:
        """Give what a seat sees.

        Args:
            state: The state.
            seat: Any seat. None takes `current_player`.

        Returns:
            Its observation, as float32 `[encoding.size]`. A traced number that is no seat gets NaN.

        Raises:
            Refusal: If `seat` is no seat, and is not traced.
        """
        view = self.view(state, seat)
        return jnp.where(is_seat(view.table, view.seat).any(), encode(self.encoding, view), jnp.nan)

    def view(self, state: State, seat: Any = None) -> View:
        """Give all that a seat knows, for a bot or an observation of your own.

        Args:
            state: The state.
            seat: Any seat. None takes `current_player`.

        Returns:
            Its `View`. A traced number that is no seat gets an empty hand.

        Raises:
            Refusal: If `seat` is no seat, and is not traced.
        """
        if seat is None:
            return state.game.view(state.game.table.mover)
        if not isinstance(seat, jax.core.Tracer):
            whole_number("seat", seat, 0, self.num_players - 1)
        view = state.game.view(seat := play.one_integer("a seat", seat))
        # JAX would clamp or wrap the index, and so give another seat's hand.
        return view._replace(hand=view.hand * is_seat(view.table, seat).any())

    def _deal_if_over(self, game: play.Game, key: Array) -> play.Game:
        def again(carry: tuple[play.Game, int]) -> tuple[play.Game, int]:
            deck = play.shuffle(self.rules, jax.random.fold_in(key, carry[1]))
            return play.deal(self.rules, deck, self._asks_kept), carry[1] + 1

        return jax.lax.while_loop(lambda carry: play.is_over(carry[0]), again, (game, 0))[0]

    def _play(self, before: play.Game, action: ArrayLike) -> tuple[play.Game, Array]:
        game, rewards = play.pay(self.rules, play.step(self.rules, before, action), self.reward)
        return game, jnp.where(play.is_over(before), 0, rewards)

    def _state(self, game: play.Game, rewards: Array, ended: play.Game) -> State:
        seen = encode(self.encoding, game.view(mover := game.table.mover))
        mask = play.action_mask(self.rules, game)
        return State(mover, seen, mask, rewards, *play.endings(ended), game)
