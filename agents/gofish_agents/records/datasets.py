"""Game records to learn from: as arrays, and as chats for fine-tuning a language model."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gofish_agents.records.names import seats_of
from gofish_agents.records.record import Line, Record, lines_of
from gofish_env import Encoding, Game, GameBatch, Refusal
from gofish_env.observations import DEFAULT_HISTORY_LENGTH, ObservationLike
from gofish_env.rewards import RewardLike
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import switch

MAX_BYTES = 2**35
# Of chats. A prompt with the whole story takes a few thousand characters.
MAX_ASKS = 1_000_000
_GAMES_AT_ONCE = 2048

Chat = dict[str, list[dict[str, str]]]


class Episode(NamedTuple):
    """One seat's asks in one game, as the Gymnasium environment would give them.

    Attributes:
        observations: What the seat saw before each ask, and in one more row at the end.
        masks: Its legal asks in each of those. The last row is all ones.
        actions: What it asked.
        rewards: What it earned from each ask to its next, or to the end.
        terminated: For each ask, whether the game was played out before the seat's next.
        truncated: Likewise, whether it hit `max_asks` or was recorded unfinished.
        game: The index of the record.
        seat: The seat.
    """

    observations: Array
    masks: Array
    actions: Array
    rewards: Array
    terminated: Array
    truncated: Array
    game: int
    seat: int


class _Rows(NamedTuple):
    observations: Array
    masks: Array
    actions: Array
    rewards: Array
    terminated: Array
    truncated: Array
    games: Array
    seats: Array


class Dataset(_Rows):
    """Arrays with a row for each ask, in the order of the records and then of play.

    The rows of one game and one seat are an episode, the same that the Gymnasium environment gives.
    Neighbouring rows often belong to different seats, so a whole game is not one trajectory.

    Attributes:
        observations: What the asking seat saw, as `float32`.
        masks: Its legal asks, as `int8`.
        actions: What it asked, as `int64`.
        rewards: What it earned from this ask to its next, or to the end, as `float32`.
        terminated: Whether this is the seat's last ask in a game that was played out.
        truncated: Whether it is its last in a game that hit `max_asks` or was recorded unfinished.
        games: The index of the record.
        seats: The seat that asked.
    """

    #: [episode, value], by game and seat. It is no field, since each of those has a row an ask.
    _endings: Array

    def episodes(self) -> Iterator[Episode]:
        """Sort the rows into episodes, and add each one's last observation.

        Yields:
            An `Episode` for each game and seat that has an ask, in the order of games and seats.

        Raises:
            Refusal: If this is not the very `Dataset` that `to_arrays` gave.
        """
        if not hasattr(self, "_endings"):
            raise Refusal("only the Dataset that to_arrays gave has the last observations.")
        order = np.lexsort((self.seats, self.games))
        stops = np.flatnonzero((self.terminated | self.truncated)[order]) + 1
        for rows, last in zip(np.split(order, stops), self._endings, strict=False):
            seen, masks, actions, rewards, terminated, truncated, games, seats = (
                column[rows] for column in self
            )
            seen, masks = np.vstack([seen, last]), np.vstack([masks, np.ones_like(masks[:1])])
            yield Episode(
                seen, masks, actions, rewards, terminated, truncated, int(games[0]), int(seats[0])
            )


def to_arrays(
    records: Iterable[Record],
    observation: ObservationLike = "memory",
    *,
    reward: RewardLike = "win",
    history_length: int = DEFAULT_HISTORY_LENGTH,
    player: str | None = None,
) -> Dataset:
    """Replay records into arrays, for imitation or offline learning.

    Args:
        records: At least one `Record`, all under the same rules.
        observation: A built-in observation's name, or a function of your own.
        reward: `"win"`, `"books"`, or a function of your own.
        history_length: The number of asks in a `history` or `since_last` observation.
        player: A name in the records, to keep only that player's asks. `"master"` will do for
            `"master (sample)"`.

    Returns:
        A `Dataset` with a row for each ask.

    Raises:
        Refusal: If the rules differ, no player has that name, or the observations pass 32 GiB.

    Examples:
        >>> from gofish_agents import evaluate, read_records, to_arrays
        >>> result = evaluate("hard", "easy", games=4, record="teacher.jsonl")
        >>> to_arrays(read_records("teacher.jsonl"), "belief", player="hard").observations.shape[1]
        133
    """
    if not (lines := list(lines_of(records))):
        raise Refusal("to_arrays needs a list of at least one Record, as read_records gives.")
    for index, line in enumerate(lines):
        if line.rules != lines[0].rules:
            raise Refusal(
                f"records must share their rules, but record 0 is ({lines[0].rules}) "
                f"and record {index} is ({line.rules})."
            )
    encoding = Encoding(lines[0].rules, observation, history_length)
    wanted = np.array(seats_of(player, (line.identities for line in lines)))
    data = _allocate(sum(len(line.actions) for line in lines), encoding)
    filled, endings = 0, []
    for first in range(0, len(lines), _GAMES_AT_ONCE):
        part, batch = _replay(lines[first : first + _GAMES_AT_ONCE], encoding, reward)
        part.games[:] += first
        kept = slice(None) if player is None else wanted[part.games, part.seats]
        count = len(part.actions[kept])
        episodes = np.unique((part.games[kept] - first) * encoding.rules.players + part.seats[kept])
        endings.append(batch.observe(*np.divmod(episodes, encoding.rules.players))[0])
        for whole, column in zip(data, part, strict=True):
            whole[filled : filled + count] = column[kept]
        filled += count
    # Rows past `filled` were never written, so they take no memory.
    data = Dataset(*(column[:filled] for column in data))
    vars(data)["_endings"] = np.concatenate(endings)
    return data


def _allocate(rows: int, encoding: Encoding) -> Dataset:
    if (needed := rows * encoding.size * 4) > MAX_BYTES:
        raise Refusal(
            f"these records make {needed / 2**30:.1f} GiB of observations, and the limit is "
            f"{MAX_BYTES >> 30} GiB: pass fewer at a time."
        )
    return Dataset(
        np.zeros((rows, encoding.size), np.float32),
        np.zeros((rows, encoding.rules.num_actions), np.int8),
        *(np.zeros(rows, kind) for kind in (np.int64, np.float32, bool, bool, np.int64, np.int64)),
    )


def _replay(lines: list[Line], encoding: Encoding, reward: RewardLike) -> tuple[Dataset, GameBatch]:
    """Step all the games together, one ask at a time. The batch has them at their ends."""
    batch = GameBatch(
        encoding.rules,
        len(lines),
        observation=encoding.observation,
        history_length=encoding.history_length,
        reward=reward,
        autoreset=False,
    )
    batch.reset(decks=[line.deck for line in lines])
    lengths = np.array([len(line.actions) for line in lines])
    starts = lengths.cumsum() - lengths
    data = _allocate(int(lengths.sum()), encoding)
    data.actions[:] = [action for line in lines for action in line.actions]
    data.games[:] = np.arange(len(lines)).repeat(lengths)
    latest_row = np.full((len(lines), encoding.rules.players), -1)
    owed = np.zeros(latest_row.shape, np.float32)
    for ask in range(lengths.max()):
        games = np.flatnonzero(lengths > ask)
        rows, movers = starts[games] + ask, batch.movers[games]
        data.observations[rows], data.masks[rows] = batch.observe(games)
        data.seats[rows], latest_row[games, movers] = movers, rows
        owed[games] += batch.step(data.actions[rows], games)[0]
        has_asked = latest_row >= 0
        data.rewards[latest_row[has_asked]] += owed[has_asked]
        owed[has_asked] = 0
    last_rows = latest_row[latest_row >= 0]
    played_out = (batch.over & ~batch.truncated)[data.games[last_rows]]
    data.terminated[last_rows], data.truncated[last_rows] = played_out, ~played_out
    return data, batch


def to_chats(
    records: Iterable[Record],
    player: str | None = None,
    *,
    chat: bool = False,
    memory: bool = False,
) -> list[Chat]:
    """Replay records into the prompts of `GoFishText-v0`, each answered with the ask that was made.

    Args:
        records: Any records, with at most 1,000,000 asks in all.
        player: A name in the records, to keep only that player's asks. `"master"` will do for
            `"master (sample)"`.
        chat: With `False`, each ask is a chat of its own, whose prompt tells the whole story. With
            `True`, a seat's game is one chat, and a later prompt tells only what is new.
        memory: Whether a prompt also has the table memory.

    Returns:
        A `{"messages": [...]}` for each chat. A message has a `role`, which is `"user"` and
            `"assistant"` by turns, and a `content`.

    Raises:
        Refusal: If no player has that name, or there are too many asks.

    Examples:
        >>> from gofish_agents import evaluate, read_records, to_chats
        >>> result = evaluate("hard", "easy", games=2, record="teacher.jsonl")
        >>> question, answer = to_chats(read_records("teacher.jsonl"), "hard")[0]["messages"]
        >>> answer
        {'role': 'assistant', 'content': 'Ask: ... from seat 1'}
    """
    lines = list(lines_of(records))
    chat, memory = switch("chat", chat), switch("memory", memory)
    if (asks := sum(len(line.actions) for line in lines)) > MAX_ASKS:
        raise Refusal(f"these records have {asks:,} asks: pass at most {MAX_ASKS:,} at a time.")
    wanted = seats_of(player, (line.identities for line in lines))
    chats: list[Chat] = []
    for line, seats in zip(lines, wanted, strict=True):
        game, begun = Game(line.rules, deck=line.deck), dict[int, tuple[Chat, int]]()
        for action in line.actions:
            if seats[game.mover]:
                view = game.view(game.mover)
                own, told = begun.get(view.seat, (Chat(messages=[]), None))
                if told is None:
                    chats.append(own)
                own["messages"] += [
                    {"role": "user", "content": view.prompt(memory, since=told)},
                    {"role": "assistant", "content": view.format_ask(action)},
                ]
                if chat:
                    begun[view.seat] = own, view.asks
            game.step(action)
    return chats
