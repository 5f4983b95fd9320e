"""The built-in observations, in the layout of an `Encoding`."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from gofish_env.engine.encode import COULD_MIDPOINT
from gofish_env.engine.state import HIDDEN_DRAW, SHOWN_DRAW
from gofish_env.jax.table import (
    View,
    chances_of_holding,
    is_to_move,
    require_table,
    round_from,
    win_shares,
)
from gofish_env.observations import Encoding
from gofish_env.utils.checks import Refusal


@partial(jax.jit, static_argnums=0)
def encode(encoding: Encoding, view: View) -> Array:
    """Every field is written out, and compiling drops those that the encoding lacks."""
    rules, table = encoding.rules, view.table
    require_table(rules, table)
    seats = round_from(rules, view.seat)
    could, ages = table.could[seats], table.ask_age[seats]
    if (spare := len(table.recent_asks) - (encoding.asks_read or 0)) < 0:
        raise Refusal(f"{encoding} reads more asks than the game of this view keeps.")
    asks = table.recent_asks[spare:]
    if encoding.name == "since_last":
        own = (asks[:, 0] == view.seat) * jnp.arange(len(asks))
        asks = jnp.where(jnp.arange(len(asks))[:, None] >= own.max(), asks, -1)
    seat, target, rank, passed, draw, book = asks.T[..., None]
    fields = {
        "hand": view.hand / rules.suits,
        "books": table.book_owners == seats[:, None],
        "hand_sizes": table.hand_sizes[seats] / rules.deck_size,
        "pond_size": table.pond_size / rules.deck_size,
        "known": table.known[seats] / rules.suits,
        "could": could / (could + COULD_MIDPOINT),
        "recency": (ages > 0) / jnp.maximum(ages, 1),
        "chance": chances_of_holding(rules, view),
        "ask_seat": seat == seats,
        "ask_target": target == seats,
        "ask_rank": rank == jnp.arange(rules.ranks),
        "ask_passed": jnp.maximum(passed, 0) / rules.suits,
        "ask_draw": draw == jnp.array([HIDDEN_DRAW, SHOWN_DRAW]),
        "ask_book": book > 0,
        "to_move": is_to_move(view),
        "over": table.over,
        "win_share": win_shares(table)[view.seat],
    }
    return jnp.concatenate([fields[name].ravel().astype(jnp.float32) for name in encoding.layout])
