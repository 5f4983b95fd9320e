"""The shared network's inputs: an observation, regrouped by pair of opponent and rank.

This is their definition, on the arrays of `xp`, which is NumPy, torch or `jax.numpy`. Stored
weights know a feature by its place, so a new one goes last. `feature_kernel.py` is the fast twin.
"""

from typing import Any

import numpy as np

from gofish_env import Encoding, Rules
from gofish_env.rules import MAX_PLAYERS, MAX_RANKS

# Fractions of the deck are small numbers; this brings a usual hand near 1.
SIZE_SCALE = 6.0
# Recency falls fast, so older asks need a scale of their own.
LATELY = 6
POND_STEPS = (1, 2, 4, 7, 11, 16, 24)


def pair_features(
    xp: Any, rules: Rules, seen: dict[str, Any], sees_booked_asks: Any
) -> dict[str, Any]:
    """Those that the table and the decoded observations have. Each fits [batch, opponent, rank]."""
    hand, booked = seen["hand"][:, None], seen["books"].sum(axis=1, keepdims=True)
    own_cards, cards = _own_and_others(rules.deck_size * seen["hand_sizes"][:, :, None])
    features = _steps("hand", hand)
    features["booked"] = booked
    features["only_rank"] = (1 + rules.suits * hand - own_cards).clip(0, 1)
    if "known" in seen:
        shown, known = _own_and_others(seen["known"])
        own_could, could = _own_and_others(seen["could"])
        heeded = 1 - booked * (1 - sees_booked_asks)
        own_recency, recency = _own_and_others(heeded * seen["recency"])
        features |= _steps("secret", hand * (1 - xp.ceil(shown)))
        features["unshown"] = 4 * (hand - shown)
        features |= {"own_could": own_could, "own_recency": own_recency}
        features |= _steps("known", known) | _steps("could", could, 2)
        features |= {"could": could, "recency": recency}
        features["own_lately"] = (LATELY * own_recency).clip(max=1)
        features["lately"] = (LATELY * recency).clip(max=1)
        features["their_only_rank"] = (1 + rules.suits * known - cards).clip(0, 1)
    if "chance" in seen:
        features["chance"] = seen["chance"]
    if rules.players > 2:
        features["order"] = _constant(np.linspace(-1, 1, rules.players - 1)[:, None], hand)
        features["size"] = _sizes(seen)[:, 1:, None]
        features["lead"] = _books_and_leads(rules, seen)[1][:, :, None]
        if "known" in seen:
            features["known_elsewhere"] = 4 * _elsewhere(known)
            features["could_elsewhere"] = _elsewhere(could)
        features["timing"] = _timing(xp, rules, seen)[:, : rules.players - 1, None]
        features["nearly_out"] = (1.5 - cards / 2).clip(min=0)
    return features


def game_features(xp: Any, rules: Rules, seen: dict[str, Any]) -> dict[str, Any]:
    """Of the game overall. Each is [batch, column]."""
    (own_size, sizes), pond = _own_and_others(_sizes(seen)), seen["pond_size"]
    own_books, leads = _books_and_leads(rules, seen)
    above_steps = (pond * rules.deck_size).round() + 1 - _constant(POND_STEPS, pond)
    return {
        "own_size": own_size,
        "mean_size": sizes.mean(axis=1, keepdims=True),
        "own_books": own_books,
        "mean_lead": leads.mean(axis=1, keepdims=True),
        "least_lead": xp.amin(leads, axis=1, keepdims=True),
        "own_shortage": (-2 * own_size).clip(min=0),
        "worst_shortage": (-2 * xp.amin(sizes, axis=1, keepdims=True)).clip(min=0),
        "pond": 4 * pond - 1,
        "pond_steps": above_steps.clip(0, 1) - 0.5,
        "timing": _timing(xp, rules, seen),
        "rules": 0 * pond + _constant(rule_inputs(rules), pond),
    }


def rule_inputs(rules: Rules) -> list[float]:
    """All zero under `classic` for two. Rules that play alike from here on get the same inputs."""
    players, first_out = rules.players, rules.ends.startswith("first_out")
    refill = 1 if first_out else min(rules.refill, 9)
    return [
        *(players > 2, 1 - 2 / players, (players - 2) / 4),
        *((MAX_RANKS - rules.ranks) / 6, rules.suits == 3, rules.suits == 2),
        *(refill == 0, max(refill - 1, 0) / 4),
        rules.refill_at_once and refill > 0 and not first_out,
        rules.after_miss == "asked" and players > 2,
        not rules.must_hold,
        *(first_out, rules.ends.endswith("empty_pond")),
        *(rules.go_again != "hit_or_lucky", rules.go_again == "never"),
    ]


def hand_features(xp: Any, rules: Rules, hands: Any) -> Any:
    """For a critic: [batch, opponent, rank, feature], from the cards of [batch, seat, rank]."""
    held = hands[:, 1:] / rules.suits
    elsewhere = _elsewhere(held)
    return xp.stack([2 * held, xp.ceil(held), 2 * elsewhere, xp.ceil(elsewhere)], axis=3)


def _own_and_others(by_seat: Any) -> tuple[Any, Any]:
    return by_seat[:, :1], by_seat[:, 1:]


def _elsewhere(by_opponent: Any) -> Any:
    return by_opponent.sum(axis=1, keepdims=True) - by_opponent


def _steps(name: str, share: Any, count: int = 3) -> dict[str, Any]:
    """Whether a share of a rank is at least one, two and three cards of four."""
    quarters = 4 * share
    return {f"{name}_{step + 1}": (quarters - step).clip(0, 1) for step in range(count)}


def _sizes(seen: dict[str, Any]) -> Any:
    return SIZE_SCALE * seen["hand_sizes"] - 1


def _books_and_leads(rules: Rules, seen: dict[str, Any]) -> tuple[Any, Any]:
    own, others = _own_and_others(seen["books"].sum(axis=2) * (4 / rules.ranks))
    return own, own - others


def _timing(xp: Any, rules: Rules, seen: dict[str, Any]) -> Any:
    """For each opponent that a table may have: whether it is on course to move when the pond runs
    dry. Each miss draws a card, so that is a modulo, which a network does not find by itself."""
    players, seats = rules.players, np.arange(1, MAX_PLAYERS)
    pond = (seen["pond_size"] * rules.deck_size).round()
    remainder = pond - players * xp.floor((pond + 0.5) / players)
    on_course = (1 - abs(remainder - _constant(seats, pond))).clip(min=0)
    return (on_course - _constant((seats < players) / players, pond)) * 16 / (4 + pond)


def _constant(values: Any, like: Any) -> Any:
    """A torch tensor needs it on its own device."""
    return getattr(like, "new_tensor", np.asarray)(np.array(values, np.float32))


def _blank(encoding: Encoding) -> dict[str, Any]:
    return encoding.decode(np.zeros((1, encoding.size), np.float32))


def present_features(encoding: Encoding) -> list[int]:
    """The places of the pair features that this table and observation have. The others are 0."""
    return list(map(PAIR_FEATURES.index, pair_features(np, encoding.rules, _blank(encoding), 0)))


_FULLEST = Encoding(Rules(players=3), "belief")
#: The names of a pair's features, in their order.
PAIR_FEATURES = list(pair_features(np, _FULLEST.rules, _blank(_FULLEST), 0))
#: How many columns each feature of the game has, and all of them together.
GAME_FEATURES = {
    name: each.shape[1]
    for name, each in game_features(np, _FULLEST.rules, _blank(_FULLEST)).items()
}
GAME_COLUMNS = sum(GAME_FEATURES.values())
HAND_FEATURES = hand_features(np, Rules(), np.zeros((1, 2, 1))).shape[3]


def varying_game_columns(rules: Rules) -> int:
    """They come first. The timing of seats that the table lacks follows, and then the rules."""
    return GAME_COLUMNS - GAME_FEATURES["rules"] - (MAX_PLAYERS - rules.players)
