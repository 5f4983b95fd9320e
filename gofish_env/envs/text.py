"""The Gymnasium environment for a player that reads and writes."""

import math
import multiprocessing
import numbers
import string
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import utils

from gofish_env.envs.single_agent import GoFishEnv
from gofish_env.text.reply_reader import MAX_REPLY_LENGTH
from gofish_env.utils.checks import Fixed, IllegalAction, Refusal, switch

# Bounds, in characters: the rules, the table, the cards and the books; and one ask with its draw.
_LONGEST_FRAME, _LONGEST_ASK = 12_000, 120


class SharedText(spaces.Text):
    """A `Text` space that `AsyncVectorEnv` can pass through shared memory.

    It reads that memory once, and expects a live view as of an array. Of `Text` it gets a string.
    """


class _LiveTexts(Sequence[str]):
    """What the workers last wrote. The copy that a caller gets is a plain tuple."""

    def __init__(self, memory: list[Any]) -> None:
        self._memory = memory

    def __len__(self) -> int:
        return len(self._memory)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        return self._memory[index].value.decode()

    def __deepcopy__(self, memo: Any) -> tuple[str, ...]:
        return tuple(self)


@utils.create_shared_memory.register(SharedText)
def _create(space: SharedText, n: int = 1, ctx: Any = multiprocessing) -> list[Any]:
    return [ctx.Array("c", space.max_length) for _ in range(n)]


@utils.read_from_shared_memory.register(SharedText)
def _read(space: SharedText, shared_memory: list[Any], n: int = 1) -> _LiveTexts:
    return _LiveTexts(shared_memory)


@utils.write_to_shared_memory.register(SharedText)
def _write(space: SharedText, index: int, value: str, shared_memory: list[Any]) -> None:
    shared_memory[index].value = value.encode()


class GoFishTextEnv(GoFishEnv):
    """Go Fish for a language model: the observation is a prompt, and the action is a reply.

    `gymnasium.make("gofish_env:GoFishText-v0")` makes one, and also takes opponents by name. The
    prompt is `View.prompt`, and `View.parse_ask` reads the reply. Beside what `GoFishEnv` gives,
    the info counts the game's `unreadable` and `illegal` replies, and after one has the `reason`.
    It has lists in place of arrays, so JSON can hold it. A `copy.deepcopy` of the environment plays
    on by itself, with the same cards and random numbers.

    Args:
        opponents: A `Policy`, or a list from which one is drawn for each seat and game.
        chat: Whether a game's later prompts leave out the rules and the asks that it has told.
        memory: Whether a prompt also has the table memory.
        penalty: What a bad reply costs under `on_illegal="random"`. The default is the range of a
            game's return, which no luck can make up for: `players / (players - 1)`, times `ranks`
            under `"books"`. With your own reward there is no default.
        **settings: The other keywords of `GoFishEnv`, but not `observation`, `history_length` or
            `keep_log`. `on_illegal` applies to unreadable replies too.

    Attributes:
        observation_space: A `Text` space that holds every prompt.
        action_space: A `Text` space. A reply may also have characters that it lacks.

    Raises:
        Refusal: A keyword is unknown or out of range, or an opponent cannot play these rules.

    Examples:
        >>> import gymnasium
        >>> env = gymnasium.make("gofish_env:GoFishText-v0", players=3, on_illegal="random")
        >>> prompt, info = env.reset(seed=0)
        >>> prompt, reward, terminated, truncated, info = env.step("No idea.")
        >>> reward, info["unreadable"]
        (-1.5, 1)
    """

    chat, memory, penalty = Fixed("_chat"), Fixed("_memory"), Fixed("_penalty")

    def __init__(
        self,
        opponents: Any,
        *,
        chat: bool = False,
        memory: bool = False,
        penalty: float | None = None,
        **settings: Any,
    ) -> None:
        if name := min(settings.keys() & {"observation", "history_length", "keep_log"}, default=""):
            raise Refusal(f"the text environment has no {name}: choose chat= and memory=.")
        if name := min(settings.keys() & {"series", "every_ask"}, default=""):
            raise Refusal(f"the text environment has no {name}: a prompt tells of one game.")
        super().__init__(opponents, observation="hand", **settings)
        self._chat, self._memory = switch("chat", chat), switch("memory", memory)
        rules = self.rules
        is_replaced = self._settings.on_illegal == "random"
        if penalty is not None and not is_replaced:
            raise Refusal('a penalty is paid only under on_illegal="random": set that too.')
        if penalty is None and is_replaced and self._settings.reward.function is not None:
            raise Refusal("give a penalty that outweighs your own reward, or a bad reply may pay.")
        if penalty is None:
            stakes = rules.ranks if self._settings.reward.given == "books" else 1
            penalty = stakes * rules.players / (rules.players - 1)
        if not (isinstance(penalty, numbers.Real) and 0 <= penalty < math.inf):
            raise Refusal(f"penalty must be a number of at least 0, not {penalty!r}.")
        self._penalty: float = float(penalty)
        longest = _LONGEST_FRAME + _LONGEST_ASK * rules.max_asks
        self.observation_space = SharedText(longest, charset=string.printable)
        self.action_space = spaces.Text(MAX_REPLY_LENGTH, min_length=0, charset=string.printable)

    def reset(  # type: ignore[override]
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Start a game, as `GoFishEnv.reset` does.

        Args:
            seed: Decides the deals, your seats and the opponents' choices from here on.
            options: `{"deck": [...]}` deals that deck, and `{"game": game}` goes on from a `Game`.

        Returns:
            The whole story so far as a prompt, and the info.
        """
        _, info = super().reset(seed=seed, options=options)
        self._bad_replies = {"unreadable": 0, "illegal": 0}
        return self.views()[0].prompt(self._memory), self._plain(info)

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:  # type: ignore[override]
        """Play the ask that a reply makes, and the opponents' asks up to your next move.

        Args:
            action: The reply.

        Returns:
            The next prompt, the reward, `terminated`, `truncated` and the info.

        Raises:
            Refusal: The reply is not a `str`, or under `on_illegal="raise"` makes no legal ask.
            RuntimeError: The game is over, so it needs a reset.
        """
        self._require_live()
        if not isinstance(action, str):
            raise IllegalAction(f"a reply must be a str, not {type(action).__name__}.")
        view, about = self.views()[0], {}
        try:
            ask = 0 if view.over else view.parse_ask(action)
        except Refusal as error:
            if self._settings.on_illegal == "raise":
                raise IllegalAction(str(error)) from None
            self._bad_replies["illegal" if isinstance(error, IllegalAction) else "unreadable"] += 1
            ask, about["reason"] = None, str(error)
        if ask is not None:
            outcome = self._seat_batch.step_one(ask)
        elif self._settings.on_illegal == "lose":
            outcome = self._seat_batch.forfeit(), True, False
        else:
            reward, *flags = self._seat_batch.step_one(self._seat_batch.stand_in())
            outcome = reward - self._penalty, flags[0], flags[1]
        info = self._report(*outcome)[-1]
        prompt = self.views()[0].prompt(self._memory, since=view.asks if self._chat else None)
        return prompt, *outcome, self._plain(info) | about

    def _plain(self, info: dict[str, Any]) -> dict[str, Any]:
        """With lists for arrays, so that it can be logged as JSON."""
        arrays = {name: x.tolist() for name, x in info.items() if isinstance(x, np.ndarray)}
        return info | arrays | self._bad_replies
