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
from gofish_env.jax.arrays import one_integer, select, sharded_like, streams, usual_promotion
from gofish_env.jax.table import View, encode, is_seat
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
        last_game: The same before any autoreset, for `final_observation`.
        spare: The deal that `with_spare` gave, or None.
    """

    current_player: Array
    observation: Array
    legal_action_mask: Array
    rewards: Array
    terminated: Array
    truncated: Array
    game: play.Game
    last_game: play.Game
    spare: play.Spare | None = None

    def replace(self, **fields: Any) -> State:
        """Give a copy with other values, as a state of Pgx does.

        Args:
            **fields: The new values.
        """
        return self._replace(**fields)


class GoFish:
    """Go Fish as pure functions of one game, for `jax.jit`, `jax.vmap` and `jax.lax.scan`.

    From the same deck and asks it gives the masks, observations and rewards of `GameBatch`.

    Args:
        rules: The `Rules`. None takes the default.
        observation: The name of a built-in observation, as in `Encoding`.
        reward: `"win"` or `"books"`.
        history_length: The asks in a `history` or `since_last` observation.
        every_ask: Whether an observation shows the latest ask, as in `Encoding`.

    Attributes:
        id: `"go_fish"`.
        version: `"v0"`.
        observation_shape: `(encoding.size,)`.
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

    id, version = "go_fish", "v0"

    def __init__(
        self,
        rules: Rules | None = None,
        observation: str = "memory",
        reward: str = "win",
        history_length: int = DEFAULT_HISTORY_LENGTH,
        every_ask: bool = False,
    ) -> None:
        self.rules = rules = check_rules(rules)
        require_supported("the JAX engine", play.SUPPORTED_RULES, rules)
        self.encoding = Encoding(
            rules, one_of("observation", observation, ENCODINGS), history_length, every_ask
        )
        self.reward = one_of("reward", reward, REWARDS)
        self.num_players, self.num_actions = rules.players, rules.num_actions
        self.observation_shape = (self.encoding.size,)
        self._asks_kept = self.encoding.asks_read or 0

    @usual_promotion()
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
        if deck is None:
            game = self._deal(streams(key, 1)[0])
        else:
            if np.shape(deck) != (self.rules.deck_size,):
                raise Refusal(f"a deck has shape ({self.rules.deck_size},), not {np.shape(deck)}.")
            if not isinstance(deck, jax.core.Tracer):
                check_decks(self.rules, np.asarray(deck), 1)
            cards = jnp.asarray(deck)
            is_whole = (jnp.sort(cards) == jnp.arange(len(cards)) // self.rules.suits).all()
            game = play.deal(self.rules, cards, self._asks_kept)
            game = select(is_whole, game, play.undealt(self.rules, self._asks_kept))
        state = self._state(game, jnp.zeros(self.num_players, jnp.float32), game)
        return sharded_like(game.table.over, state)

    @usual_promotion()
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
        return self._state(game, rewards, game)._replace(spare=state.spare)

    @usual_promotion()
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
        spare = state.spare or play.new_spare(self._deal(streams(key, 1)[0]))
        new, spare, is_new = play.take_spare(spare, game.table.over, game)
        return self._state(new, rewards, game, is_new)._replace(spare=state.spare and spare)

    @usual_promotion()
    def with_spare(self, state: State, key: Array) -> State:
        """Deal the next game now, so that `step_and_reset` no longer shuffles.

        Call it before each rollout. If a second game ends before the next call, it is paid, and
        then waits with its `terminated` or `truncated` held back.

        Args:
            state: The state.
            key: A fresh key, which decides the deck.

        Returns:
            The state with a `spare`.
        """
        return state._replace(spare=play.new_spare(self._deal(streams(key, 2)[1])))

    @usual_promotion()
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
        return jnp.where(is_seat(view.table, view.seat).any(), self.encode(view), jnp.nan)

    def final_observation(self, state: State, seat: Any = None) -> Array:
        """Give what `observe` would have without the autoreset, to value a truncated game by.

        Args:
            state: The state.
            seat: Any seat. None takes the one that was to ask.
        """
        return self.observe(state._replace(game=state.last_game), seat)

    @usual_promotion()
    def encode(self, view: View) -> Array:
        """Give the observation of a view, so that your own network can be an opponent.

        Args:
            view: A `View` of one game.
        """
        return encode(self.encoding, view)

    @usual_promotion()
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
        view = state.game.view(seat := one_integer("a seat", seat))
        # JAX would clamp or wrap the index, and so give another seat's hand.
        return view._replace(hand=view.hand * is_seat(view.table, seat).any())

    def _deal(self, stream: Array) -> play.Game:
        def again(carry: tuple[Any, Array]) -> tuple[play.Game, Array]:
            deck = play.shuffle(self.rules, carry[1])
            return play.deal(self.rules, deck, self._asks_kept), carry[1] + 1

        dealt = again((None, stream))
        if play.can_deal_nothing(self.rules):
            dealt = jax.lax.while_loop(lambda carry: carry[0].table.over, again, dealt)
        return dealt[0]

    def _play(self, before: play.Game, action: ArrayLike) -> tuple[play.Game, Array]:
        game, rewards = play.pay(self.rules, play.step(self.rules, before, action), self.reward)
        return game, jnp.where(before.table.over, 0, rewards)

    def _state(self, game: play.Game, rewards: Array, last: play.Game, tells: Any = True) -> State:
        seen = encode(self.encoding, game.view(mover := game.table.mover))
        mask, flags = play.action_mask(self.rules, game), play.endings(last, tells)
        return State(mover.astype(jnp.int32), seen, mask, rewards, *flags, game, last)
