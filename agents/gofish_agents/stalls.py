"""What keeps `master` and `search` from stalling a game.

A stall costs them nothing, so they wait wherever the seat that moves the game on loses by it. With
an empty pond both pass, by an ask that is sure to miss. With bluffing and no second ask, `master`
takes back the cards that it has just lost. At a table of their own kind, every seat does.
"""

from typing import Any

from gofish_env import Encoding, Rules

# So far below any score that the ask's probability rounds to zero.
_PENALTY = 1e4


def patience(rules: Rules) -> int:
    """How many asks a game may waste. Games that end by themselves seldom waste 100."""
    return 10 if rules.go_again == "never" and not rules.must_hold else 200


def stall_penalties(encoding: Encoding, observations: Any, asks: Any) -> Any:
    """[..., action]: what to take from each score, by `belief` observations in NumPy or JAX.

    A game has wasted the asks beyond one for each card that was drawn, and one for each card that
    is known or in a book. Past its patience, a seat asks only for a rank that it holds, and with an
    empty pond only where it may hit. There always is such an ask. It draws a card, joins two sets
    of cards or rules a place out, so the game must end.
    """
    rules, seen = encoding.rules, encoding.decode(observations)
    pond = seen["pond_size"][..., 0] * rules.deck_size
    drawn = rules.deck_size - rules.players * rules.hand_size - pond
    placed = rules.suits * (seen["known"] + seen["books"]).sum(axis=(-2, -1))
    is_stalling = (asks - drawn - placed).round() > patience(rules)
    is_pass = (seen["chance"] == 0) & (pond == 0)[..., None, None]
    is_idle = is_stalling[..., None, None] & (is_pass | (seen["hand"][..., None, :] == 0))
    return _PENALTY * is_idle.reshape(*is_stalling.shape, rules.num_actions)
