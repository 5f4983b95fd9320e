"""One seat against opponents, whose asks are played inside the step."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from gofish_agents.jax.policies import by_number
from gofish_agents.loading import load
from gofish_agents.mixture import read_opponents, spell_mixture
from gofish_env.envs.single_seat_batch import MAX_SERIES
from gofish_env.jax import GoFish, arrays, play
from gofish_env.jax.arrays import select, streams, uniforms, usual_promotion
from gofish_env.jax.table import is_to_move, seat_mask, win_shares
from gofish_env.mixture import members_of
from gofish_env.tasks import find_task
from gofish_env.utils.checks import Refusal, one_of, whole_number


class SeatState(NamedTuple):
    """One episode from the learner's seat, and what its last step brought.

    Attributes:
        seat: The learner's seat. It is drawn for each episode, and moves on by one in a series.
        observation: What it sees, as float32 `[encoding.size]`.
        legal_action_mask: `[action]`, bool. While the action is ignored it is all true, or with
            `every_ask` allows only action 0.
        reward: What it earned in the last step.
        terminated: Whether the episode's last game was played out or forfeited.
        truncated: Whether that stopped at `max_asks`.
        win_share: Its mean share of the wins if the last step ended the episode, and otherwise 0.
        game: The whole position, with every hand and the deck. No policy may read it.
        unplayed: Whether the game has ended before the learner's first step in it. The next step
            then ignores its action, and pays for the game.
        to_move: Whether the next step plays its action.
        replaced_by: The random ask that the last step played in place of an illegal one, or -1.
        opponents: `[seat]`: the number of the member that was drawn for each other seat.
        games_played: The earlier games of the series.
        shares: Its shares of their wins, summed.
        last: The game and the seat before any autoreset, for `final_observation`.
        spare: The deal that `with_spare` gave, or None.
    """

    seat: Array
    observation: Array
    legal_action_mask: Array
    reward: Array
    terminated: Array
    truncated: Array
    win_share: Array
    game: play.Game
    unplayed: Array
    to_move: Array
    replaced_by: Array
    opponents: Array
    games_played: Array
    shares: Array
    last: tuple[play.Game, Array]
    spare: play.Spare | None = None


class SingleSeat:
    """`GoFish-v0` as pure functions: one step is your ask and every reply up to your next move.

    Args:
        env: The `GoFish` that gives the rules, the observation and the reward.
        opponent: Who fills the other seats: what `policy` takes, your own function from the mover's
            `View` to a logit for each action, a `Mixture`, or a list or dict of weights of any of
            those. A function's illegal asks are masked.
        on_illegal: Whether your illegal ask is to `"lose"`, or be replaced by a `"random"` one.
        every_ask: Whether a step is one ask by anyone, which a batch plays much faster. None takes
            the setting of `env`.
        series: The games in an episode, in all of which one member fills every other seat.

    Attributes:
        rules: The rules of the table.
        encoding: The `Encoding` of an observation.
        encode: A function from a `View` to such an observation.
        num_actions: The size of the action space.

    Raises:
        Refusal: If JAX cannot play an opponent, or a setting is unknown or out of range.

    Examples:
        >>> import jax
        >>> from gofish_agents.jax import SingleSeat
        >>> from gofish_env.jax import GoFish
        >>> env = SingleSeat(GoFish(), {"easy": 3, "hard": 1}, every_ask=True)
        >>> state = jax.jit(env.init)(jax.random.key(0))
        >>> state.observation.shape, bool(state.terminated)
        ((144,), False)
    """

    def __init__(
        self,
        env: GoFish,
        opponent: Any = "hard",
        on_illegal: str = "lose",
        every_ask: bool | None = None,
        series: int = 1,
    ) -> None:
        if not isinstance(env, GoFish):
            raise Refusal(f"env must be a gofish_env.jax.GoFish, not {env!r}.")
        if every_ask is not None:
            seen = env.encoding
            env = GoFish(env.rules, seen.name, env.reward, seen.history_length, every_ask)
        self.rules, self.encoding, self.encode = env.rules, env.encoding, env.encode
        self._reward, self.num_actions = env.reward, env.num_actions
        self.on_illegal = one_of("on_illegal choice in JAX", on_illegal, ("lose", "random"))
        self.every_ask = env.encoding.every_ask
        self.series = whole_number("series", series, 1, MAX_SERIES)
        members, self._odds = _members(opponent)
        self._logits = by_number(members, env.rules)

    @usual_promotion()
    def init(self, key: Array) -> SeatState:
        """Deal a game, and without `every_ask` play up to your first move.

        Args:
            key: A key of `jax.random`, which decides the seats, the deck and the opponents' asks.

        Returns:
            The state, which is never `terminated` or `truncated`.
        """
        for_deck, for_seats, for_replies = streams(key, 3)
        seat, opponents = self._draw_seats(for_seats)
        game = self._reply(self._deal(for_deck), seat, opponents, for_replies)
        return arrays.sharded_like(game.table.over, self._start(game, seat, opponents))

    @usual_promotion()
    def step(self, state: SeatState, action: ArrayLike, key: Array) -> SeatState:
        """Play your ask and the replies, or with `every_ask` one ask. A finished episode stays.

        Args:
            state: The state.
            action: An integer, which is ignored unless `state.to_move`.
            key: A fresh key, which decides the opponents' asks and the next game of a series.

        Returns:
            The next state.
        """
        return self._step(state, action, key, resets=False)

    @usual_promotion()
    def step_and_reset(self, state: SeatState, action: ArrayLike, key: Array) -> SeatState:
        """Do as `step`, and start a new episode if that one ends.

        Args:
            state: The state.
            action: An integer.
            key: A fresh key, which decides the opponents' asks and any new game.

        Returns:
            The next state. After an ending it has the old episode's `reward`, `terminated`,
                `truncated` and `win_share`, and the new one's observation.
        """
        return self._step(state, action, key, resets=True)

    @usual_promotion()
    def with_spare(self, state: SeatState, key: Array) -> SeatState:
        """Deal the next game now, so that steps no longer shuffle, as `GoFish.with_spare` does.

        Args:
            state: The state.
            key: A fresh key, which decides the deck.
        """
        return state._replace(spare=play.new_spare(self._deal(streams(key, 4)[3])))

    def final_observation(self, state: SeatState) -> Array:
        """Give the observation that `step` would have, to value a truncated episode by.

        Args:
            state: The state after a `step_and_reset`.
        """
        game, seat = state.last
        is_last = state.terminated | state.truncated
        return jnp.where(is_last, self.encode(game.view(seat)), state.observation)

    def _step(self, state: SeatState, action: ArrayLike, key: Array, resets: bool) -> SeatState:
        for_deck, for_seats, for_opening, for_replies = streams(key, 4)
        game, replaced_by = self._ask(state, arrays.one_integer("an action", action), for_replies)
        game = self._reply(game, state.seat, state.opponents, for_replies)
        game, rewards = play.pay(self.rules, game, self._reward)
        counts = ~state.game.table.over | state.unplayed  # the step belongs to this game
        shares = state.shares + counts * win_shares(game.table)[state.seat].astype(jnp.float32)
        ends = game.table.over & (state.games_played == self.series - 1)

        new, is_new, spare = game, jnp.bool(False), state.spare
        seat, opponents = state.seat, state.opponents
        if resets or self.series > 1:
            # With `every_ask` a game's end is shown for a step before its series goes on.
            goes_on = game.table.over & ~ends & ~(counts & self.every_ask)
            spare = spare or play.new_spare(self._deal(for_deck))
            new, spare, is_new = play.take_spare(spare, goes_on | ends & resets, game)
            ends &= is_new | (not resets)
            kept = (seat + (is_new & goes_on)) % self.rules.players, opponents
            seat, opponents = select(ends & resets, self._draw_seats(for_seats), kept)
            new = self._reply(new, seat, opponents, for_opening)

        terminated, truncated = play.endings(game, ends)
        return self._start(new, seat, opponents)._replace(
            reward=jnp.where(counts, rewards[state.seat], 0),
            terminated=terminated,
            truncated=truncated,
            win_share=ends * shares / self.series,
            unplayed=is_new & new.table.over,
            replaced_by=replaced_by,
            games_played=(state.games_played + is_new) % self.series,
            shares=~ends * shares,
            last=(game, state.seat),
            spare=state.spare and spare,
        )

    def _ask(self, state: SeatState, action: Array, stream: Array) -> tuple[play.Game, Array]:
        """The game after the step's first ask, and what replaced an illegal action."""
        is_replaced = state.to_move & ~play.is_legal(self.rules, state.game, action)
        is_replaced &= self.on_illegal == "random"
        theirs = self._opponents_logits(state.game, state.opponents) if self.every_ask else 0
        drawn = self._draw(jnp.where(state.to_move, 0, theirs), state.game, stream)
        action = jnp.where(state.to_move & ~is_replaced, action, drawn)
        replaced_by = jnp.where(is_replaced, drawn, -1).astype(jnp.int8)
        return play.step(self.rules, state.game, action), replaced_by

    def _opponents_logits(self, game: play.Game, opponents: Array) -> Array:
        return self._logits(game.view(game.table.mover), opponents[game.table.mover])

    def _draw(self, logits: Array, game: play.Game, stream: Array) -> Array:
        legal = play.action_mask(self.rules, game)
        return arrays.draw(logits, legal, uniforms(stream, game.table.asks))

    def _reply(self, game: play.Game, seat: Array, opponents: Array, stream: Array) -> play.Game:
        def waits(game: play.Game) -> Array:
            return ~game.table.over & (game.table.mover != seat)

        def ask(game: play.Game) -> play.Game:
            logits = self._opponents_logits(game, opponents)
            return play.ask(self.rules, game, self._draw(logits, game, stream))

        return game if self.every_ask else jax.lax.while_loop(waits, ask, game)

    def _deal(self, stream: Array) -> play.Game:
        deck = play.shuffle(self.rules, stream)
        return play.deal(self.rules, deck, self.encoding.asks_read or 0)

    def _draw_seats(self, stream: Array) -> tuple[Array, Array]:
        players = self.rules.players
        seat = (uniforms(stream, players) * players).astype(jnp.int32)
        lots = uniforms(stream, np.arange(players) * (self.series == 1))
        return seat, (lots[:, None] >= self._odds.cumsum()[:-1]).sum(axis=1, dtype=jnp.int16)

    def _start(self, game: play.Game, seat: Array, opponents: Array) -> SeatState:
        """The state of an episode for which nothing is paid or reported yet."""
        view, zero, no = game.view(seat), jnp.float32(0), jnp.bool(False)
        mask = seat_mask(self.rules, view) if self.every_ask else play.action_mask(self.rules, game)
        shown = seat, self.encode(view), mask, zero, no, no, zero, game, game.table.over
        own = is_to_move(view), jnp.int8(-1), opponents, jnp.int16(0), zero, (game, seat)
        return SeatState(*shown, *own)


def _members(opponent: Any) -> tuple[list[Any], Any]:
    """The policies and functions that may be drawn, and the chance of each."""
    given, weights = read_opponents(opponent), None
    if not given:
        raise Refusal("give at least one opponent.")
    if len(given) == 1 and isinstance(given[0], Mapping):
        spell_mixture(given[0])  # refuses bad weights
        given, weights = list(given[0]), np.array(list(given[0].values()))
    members, odds = members_of([each if callable(each) else load(each) for each in given], weights)
    return members, odds / odds.sum()


def make(task: str, reward: str = "win", opponent: Any = None) -> SingleSeat:
    """Make a task of the benchmark, in which a random ask replaces an illegal one.

    Args:
        task: Its Gymnasium id.
        reward: `"win"` or `"books"`.
        opponent: As in `SingleSeat`. None takes those that the task trains against.

    Returns:
        The task's environment.

    Raises:
        Refusal: If there is no such task.

    Examples:
        >>> from gofish_agents.jax import make
        >>> make("GoFishMemoryEasy-v1").every_ask
        True
    """
    found = find_task(task)
    env = GoFish(found.rules, found.observation, reward, found.history_length, found.every_ask)
    opponent = found.opponents if opponent is None else opponent
    return SingleSeat(env, opponent, "random", series=found.series)
