"""What an analysis reports: as values, as grids for people and as JSON for programs."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gofish_agents.analysis.figures import Figure
from gofish_agents.evaluation.results import Adjusted, StandIns, stall_notes
from gofish_agents.grids import Grid
from gofish_agents.values.action_values import in_points
from gofish_env import Rules, __version__

FORMAT_VERSION = 1
_LABELS = {
    "hit_rate": "hit rate",
    "hit_rate_early": "  first third of the pond",
    "hit_rate_middle": "  second third",
    "hit_rate_late": "  last third",
    "hit_rate_empty": "  empty pond",
    "sure_hits_passed_over": "sure hits passed over",
    "sure_misses": "sure misses",
    "needless_sure_misses": "  when another ask could hit",
    "ranks_given_away": "asks that give a rank away",
    "bluffs": "bluffs",
    "cards_lost_once_named": "cards lost a game, once named",
    "loss_per_ask": "loss per ask, in points",
}
#: The factor, decimals and unit of the figures that are not percentages.
_UNITS = {"cards_lost_once_named": (1, 2, ""), "loss_per_ask": (100, 2, "")}


@dataclass(frozen=True)
class Decision:
    """One recorded ask, and the chance of winning that it lost.

    Attributes:
        game: The game's place in the records, counted from 1.
        ask: The ask's place in its game, counted from 0.
        seat: The seat that asked.
        played: The ask, in words.
        best: The better ask, in words.
        cost: The chance of winning that lies between them. One point is 0.01.
    """

    game: int
    ask: int
    seat: int
    played: str
    best: str
    cost: float


@dataclass(frozen=True)
class Profile:
    """One player's part of an analysis.

    Attributes:
        player: Its name. A different player of an earlier one's name is `"name #2"`.
        games: The games that it played, of those that count.
        figures: A `Figure` by each name, such as `"win_share"` and `"hit_rate"`. One for which the
            player had no occasion is missing.
        adjusted: Its win share with the luck taken out, if that was asked for.
        costliest: Up to ten of its rated asks that clearly cost something, the costliest first.
        stand_ins: For a text policy, how often a random ask stood in.
        fingerprint: Who it is, as in `Result.fingerprints`, if a match recorded that.
    """

    player: str
    games: int
    figures: dict[str, Figure]
    adjusted: Adjusted | None
    costliest: tuple[Decision, ...]
    stand_ins: StandIns | None
    fingerprint: str | None


@dataclass(frozen=True, repr=False)
class Analysis:
    """The figures of some players, in the recorded games under one set of rules.

    Attributes:
        rules: Those rules.
        games: The games that count.
        unfinished: Those of them that were recorded before their end, and so have no win share.
        players: A `Profile` for each player, the one that was asked for first.
        truncated: The games that stalled, and were scored on the books as they stood.
        left_out: Further games, which finished early in a match that then stopped. Short games
            finish first, so they are no fair sample.
        versions: The releases of this package whose matches are in the records.
    """

    rules: Rules
    games: int
    unfinished: int
    players: tuple[Profile, ...]
    truncated: int
    left_out: int
    versions: tuple[str, ...]

    @property
    def notes(self) -> list[str]:
        """A phrase for each thing that qualifies the figures."""
        early = (
            f"{self.left_out:,} games are left out: their match stopped, and short games finish "
            "first. Resume it to count them"
        )
        return [
            *[early] * bool(self.left_out),
            *[f"{self.unfinished:,} unfinished games have no result"] * bool(self.unfinished),
            *stall_notes(self.truncated, self.games),
            *(
                str(dataclasses.replace(each.stand_ins, policy=each.player))
                for each in self.players
                if each.stand_ins and each.stand_ins.random
            ),
        ]

    def __repr__(self) -> str:
        return str(figures_grid(self))

    def _repr_html_(self) -> str:
        return figures_grid(self).html()


def figure_rows(analysis: Analysis) -> dict[str, tuple[str, list[Figure | None]]]:
    """By its name, the label of each figure that any player has, and that figure of each player."""
    wins = {"win_share": "win share", "adjusted": "  adjusted for luck"}
    seats = {f"win_share_seat_{n}": f"  from seat {n}" for n in range(analysis.rules.players)}
    return {
        name: (label, figures)
        for name, label in (wins | seats | _LABELS).items()
        if any(figures := [_figure(each, name) for each in analysis.players])
    }


def analyses_json(analyses: Sequence[Analysis]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "analyses": list(map(dataclasses.asdict, analyses)),
    }


def figures_grid(analysis: Analysis) -> Grid:
    players = analysis.players
    rows = [["games", *(f"{each.games:,}" for each in players)]]
    for name, (label, figures) in figure_rows(analysis).items():
        rows.append([label, *(_cell(figure, name) for figure in figures)])
    about = f"± is the wider side of the 95% interval. Par is {analysis.rules.par:.1%}."
    notes = [f"{note[0].upper()}{note[1:]}." for note in analysis.notes]
    title = f"{analysis.games:,} game{'s' * (analysis.games != 1)}: {analysis.rules}"
    return Grid(title, ["", *(each.player for each in players)], rows, [about, *notes])


def _figure(profile: Profile, name: str) -> Figure | None:
    if name == "adjusted" and (adjusted := profile.adjusted):
        return Figure(adjusted.win_share, adjusted.low, adjusted.high, profile.games)
    return profile.figures.get(name)


def _cell(figure: Figure | None, name: str) -> str:
    if figure is None:
        return "-"
    factor, decimals, unit = _UNITS.get(name, (100, 1, "%"))
    text = f"{factor * figure.value:.{decimals}f}{unit}"
    if figure.low is None or figure.high is None:
        return text
    margin = max(figure.high - figure.value, figure.value - figure.low)
    return f"{text} ±{factor * margin:.{decimals}f}"


def decisions_grid(profile: Profile) -> Grid:
    rows = [
        [str(each.game), str(each.ask), str(in_points(each.cost)), each.played, each.best]
        for each in profile.costliest
    ]
    title = f"The costliest of the rated asks by {profile.player}"
    about = "The cost is in points of the chance of winning, from the asker's view."
    return Grid(title, ["game", "ask", "cost", "asked for", "better"], rows, [about])
