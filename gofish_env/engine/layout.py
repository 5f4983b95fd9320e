"""The fields of the built-in observations, from which Python and the kernels take their places."""

import numpy as np

from gofish_env.rules import Rules

ABSENT = -1

_HAND = ("hand", "books", "hand_sizes", "pond_size")
_MEMORY = ("known", "could", "recency")
_ASKS = ("ask_seat", "ask_target", "ask_rank", "ask_passed", "ask_draw", "ask_book")

#: Each observation's fields, in the order in which they lie.
OBSERVATIONS = {
    "hand": _HAND,
    "memory": (*_HAND, *_MEMORY),
    "belief": (*_HAND, *_MEMORY, "chance"),
    "history": (*_HAND, *_ASKS),
    "since_last": (*_HAND, *_ASKS),
}
#: What `every_ask` adds to those, as far as they lack it.
EVERY_ASK = (*_ASKS, "to_move", "over", "win_share")


def field_shapes(rules: Rules, history_length: int) -> dict[str, tuple[int, ...]]:
    players, ranks = rules.players, rules.ranks
    return {
        "hand": (ranks,),
        "books": (players, ranks),
        "hand_sizes": (players,),
        "pond_size": (1,),
        "known": (players, ranks),
        "could": (players, ranks),
        "recency": (players, ranks),
        "chance": (players - 1, ranks),
        "ask_seat": (history_length, players),
        "ask_target": (history_length, players),
        "ask_rank": (history_length, ranks),
        "ask_passed": (history_length,),
        "ask_draw": (history_length, 2),
        "ask_book": (history_length,),
        "to_move": (1,),
        "over": (1,),
        "win_share": (1,),
    }


#: What a kernel is told of an observation: where each field starts, or ABSENT, and which asks.
PLACES = np.dtype(
    [(name, "i8") for name in (*field_shapes(Rules(), 1), "history_length", "since_own_ask")]
)
