"""Game records as chats, for fine-tuning a language model."""

from collections.abc import Iterable

from gofish_agents.records.names import seats_of
from gofish_agents.records.record import Record, lines_of
from gofish_env import Game
from gofish_env.utils.checks import Refusal, switch

# A prompt with the whole story takes a few thousand characters.
MAX_ASKS = 1_000_000

Chat = dict[str, list[dict[str, str]]]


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
