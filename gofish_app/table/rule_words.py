"""The rules in words for players, who know no field's name. A new rule is worded here."""

from gofish_env import Rules
from gofish_env.events import counted
from gofish_env.rules import RANK_NAMES, RANK_WORDS, nearest_preset

_AFTER_MISS = {"next": "the next player", "asked": "the player who was asked"}
# The next two have each value's phrase in a title, and its sentence in a summary.
_ENDS = {
    "all_books": ("played to the last book", ""),
    "first_out": ("first out ends it", "The first empty hand ends the game."),
    "empty_pond": ("an empty pond ends it", "An empty pond ends the game."),
    "first_out_or_empty_pond": (
        "first out or an empty pond ends it",
        "The first empty hand, or an empty pond, ends the game.",
    ),
}
_GO_AGAIN = {
    "hit_or_lucky": ("a hit or a lucky draw goes again", ""),
    "hit": ("only a hit goes again", "Only a hit lets you go again, and no draw is shown."),
    "never": ("one ask a turn", "After a hit, the next player goes. No draw is shown."),
}


def preset_title(preset: str) -> str:
    return preset.replace("_", " ").capitalize()


def describe_deck(rules: Rules) -> list[dict[str, str]]:
    return [{"name": RANK_NAMES[n], "plural": f"{RANK_WORDS[n]}s"} for n in range(rules.ranks)]


def title(rules: Rules) -> str:
    """The nearest preset and what differs from it: "Draw five, 3 players, bluffing"."""
    (preset, changes), phrases = nearest_preset(rules), _phrases(rules)
    return ", ".join([preset_title(preset), *(phrases[name] for name in ["players", *changes])])


def _phrases(rules: Rules) -> dict[str, str]:
    return {
        "players": f"{rules.players} players",
        "ranks": f"{rules.ranks} ranks",
        "suits": f"{rules.suits} cards to a book",
        "hand_size": f"hands of {rules.hand_size}",
        "refill": f"an empty hand draws {rules.refill}" if rules.refill else "no refills",
        "refill_at_once": f"refills {_when_refilled(rules)}",
        "after_miss": f"{_AFTER_MISS[rules.after_miss]} goes after a miss",
        "max_asks": f"at most {counted(rules.max_asks, 'ask')}",
        "must_hold": "no bluffing" if rules.must_hold else "bluffing",
        "ends": _ENDS[rules.ends][0],
        "go_again": _GO_AGAIN[rules.go_again][0],
    }


def _when_refilled(rules: Rules) -> str:
    return "at once" if rules.refill_at_once else "on its turn"


def summarise(rules: Rules) -> str:
    """What a player who knows Go Fish needs to be told of this table."""
    usual, sentences = Rules(), []
    if rules.deck_size < usual.deck_size:
        sentences.append(f"{rules.ranks} ranks, and {rules.suits} cards to a book.")
    refill = (
        f"draws {rules.refill} {_when_refilled(rules)}" if rules.refill else "sits out for good"
    )
    sentences += [
        f"Hands of {rules.hand_size}.",
        "" if "first_out" in rules.ends else f"An empty hand {refill}.",
        _ENDS[rules.ends][1],
        _GO_AGAIN[rules.go_again][1],
        f"After a miss, {_AFTER_MISS[rules.after_miss]} goes.",
    ]
    if not rules.must_hold:
        sentences.append("Anyone may ask for a rank that they do not hold.")
    if rules.max_asks != usual.max_asks:
        sentences.append(f"Play stops after {counted(rules.max_asks, 'ask')}.")
    return " ".join(filter(None, sentences))
