"""One seat against opponents, whose turns are played inside the step."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from gofish_agents.jax.policies import JaxPolicy, policy
from gofish_env.jax import GoFish, play
from gofish_env.jax.observations import encode
from gofish_env.jax.table import legal_asks
from gofish_env.tasks import find_task
from gofish_env.utils.checks import Refusal


class SeatState(NamedTuple):
    """One game from the learner's seat, and what its last step brought.

    Attributes:
        seat: The learner's seat, which is drawn for each game.
        observation: What it sees, as float32 `[encoding.size]`.
        legal_action_mask: `[action]`, bool. It is all true once the game has ended.
        reward: What it earned by its last ask and the replies.
        terminated: Whether the game was played out or forfeited.
        truncated: Whether it stopped at `max_asks`.
        win_share: Its share of the win if the last step ended a game, and otherwise 0.
        game: The whole position, with every hand and the deck. No policy may read it.
        unplayed: Whether the game has ended before the learner's first move. The next step then
            ignores its action, and reports the ending.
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


class SingleSeat:
    """`GoFish-v0` as pure functions: one step is your ask and every reply up to your next move.

    Args:
        env: The `GoFish` that gives the rules, the observation and the reward.
        opponent: Who fills the other seats: a name that `policy` takes, or your own function from
            the mover's `View` to a logit for each action. Its illegal asks are masked.

    Attributes:
        rules: The rules of the table.
        encoding: The `Encoding` of an observation.
        num_actions: The size of the action space.

    Raises:
        Refusal: If there is no such opponent in JAX.

    Examples:
        >>> import jax
        >>> from gofish_agents.jax import SingleSeat
        >>> from gofish_env.jax import GoFish
        >>> state = jax.jit(SingleSeat(GoFish(), "random").init)(jax.random.key(0))
        >>> state.observation.shape, bool(state.terminated)
        ((120,), False)
    """

    def __init__(self, env: GoFish, opponent: str | JaxPolicy = "hard") -> None:
        if not isinstance(env, GoFish):
            raise Refusal(f"env must be a gofish_env.jax.GoFish, not {env!r}.")
        self._reward, self.rules, self.encoding = env.reward, env.rules, env.encoding
        self._opponent = opponent if callable(opponent) else policy(opponent, env.rules)
        self.num_actions = env.num_actions

    def init(self, key: Array) -> SeatState:
        """Deal a game and play up to your first move.

        Args:
            key: A key of `jax.random`, which decides the seat, the deck and the opponents' asks.

        Returns:
            The state, which is never `terminated` or `truncated`.
        """
        return self._start(*self._deal(key))

    def step(self, state: SeatState, action: ArrayLike, key: Array) -> SeatState:
        """Play your ask and the replies. An illegal ask loses, and a finished game stays as it is.

        Args:
            state: The state.
            action: An integer.
            key: A fresh key, which decides the opponents' asks.

        Returns:
            The next state.
        """
        game = self._reply(play.step(self.rules, state.game, action), state.seat, key)
        game, rewards = play.pay(self.rules, game, self._reward)
        counts = ~play.is_over(state.game) | state.unplayed
        share = (counts & play.is_over(game)) * play.win_shares(game)[state.seat]
        terminated, truncated = play.endings(game)
        return self._start(game, state.seat)._replace(
            reward=jnp.where(counts, rewards[state.seat], 0),
            terminated=terminated,
            truncated=truncated,
            win_share=share.astype(jnp.float32),
            unplayed=jnp.zeros((), bool),
        )

    def step_and_reset(self, state: SeatState, action: ArrayLike, key: Array) -> SeatState:
        """Do as `step`, and start a new game if that one ends.

        Args:
            state: The state.
            action: An integer.
            key: A fresh key, which decides the opponents' asks and any new game.

        Returns:
            The next state. After an ending it has the old game's `reward`, `terminated`,
                `truncated` and `win_share`, and all else is of the new game.
        """
        for_replies, for_deals = jax.random.split(key)
        old = self.step(state, action, for_replies)
        has_ended, kept = play.is_over(old.game), (old.game, old.seat)
        new = jax.lax.cond(has_ended, lambda: self._deal(for_deals, has_ended), lambda: kept)
        return self._start(*new)._replace(
            reward=old.reward,
            terminated=old.terminated,
            truncated=old.truncated,
            win_share=old.win_share,
        )

    def _reply(self, game: play.Game, seat: Array, key: Array) -> play.Game:
        def waits(game: play.Game) -> Array:
            return ~play.is_over(game) & (game.table.mover != seat)

        def ask(game: play.Game) -> play.Game:
            view = game.view(game.table.mover)
            if jnp.shape(logits := self._opponent(view)) != (self.num_actions,):
                raise Refusal(
                    f"an opponent gives {self.num_actions} logits, not {jnp.shape(logits)}."
                )
            # Whatever its logits are, even all -inf or NaN, the ask is a legal one.
            noise = jax.random.gumbel(jax.random.fold_in(key, game.table.asks), logits.shape)
            scores = jnp.where(
                legal_asks(self.rules, view).ravel(), jnp.nan_to_num(logits + noise), -jnp.inf
            )
            return play.ask(self.rules, game, scores.argmax())

        return jax.lax.while_loop(waits, ask, game)

    def _deal(self, key: Array, is_needed: ArrayLike = True) -> tuple[play.Game, Array]:
        keys = jax.random.split(jax.random.fold_in(key, 0), 3)
        deck = play.shuffle(self.rules, keys[1])
        dealt = play.deal(self.rules, deck, self.encoding.asks_read or 0)
        seat = jax.random.randint(keys[0], (), 0, self.rules.players)
        # A batch runs this for games that go on too, and must not wait for their replies.
        seat = jnp.where(is_needed, seat, dealt.table.mover)
        return self._reply(dealt, seat, keys[2]), seat

    def _start(self, game: play.Game, seat: Array) -> SeatState:
        """The state of a game for which nothing is paid or reported yet."""
        seen, mask = encode(self.encoding, game.view(seat)), play.action_mask(self.rules, game)
        zero, no = jnp.zeros((), jnp.float32), jnp.zeros((), bool)
        return SeatState(seat, seen, mask, zero, no, no, zero, game, play.is_over(game))


def make(task: str, reward: str = "win") -> SingleSeat:
    """Make a *play* or *memory* task of the benchmark.

    Args:
        task: Its Gymnasium id.
        reward: `"win"` or `"books"`.

    Returns:
        The task's environment. Unlike the Gymnasium one, it takes an illegal ask as a loss.

    Raises:
        Refusal: If there is no such task, or it is a series of games.

    Examples:
        >>> from gofish_agents.jax import make
        >>> make("GoFishMemoryEasy-v0").encoding.name
        'since_last'
    """
    found = find_task(task)
    if found.series > 1:
        raise Refusal(
            f"{found.id} is a series of games, which only the Gymnasium environments play."
        )
    env = GoFish(found.rules, found.observation, reward, found.history_length)
    return SingleSeat(env, found.opponents)
