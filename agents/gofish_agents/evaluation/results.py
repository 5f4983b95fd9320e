"""What a match reports."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from rich.text import Text

from gofish_agents.grids import Grid
from gofish_env import Rules, __version__


@dataclass(frozen=True)
class Adjusted:
    """A win share with the luck taken out. In few games it can pass 0 or 1.

    Attributes:
        win_share: The estimate.
        low: The lower end of its 95% interval.
        high: The upper end.
    """

    win_share: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.win_share:.1%} [{self.low:.1%}, {self.high:.1%}]"


@dataclass(frozen=True)
class Share:
    """One player's part of the wins at a mixed table.

    Attributes:
        policy: The player's name.
        win_share: The share of the games that it won.
        low: The lower end of the 95% interval.
        high: The upper end.
        adjusted: The share with the luck taken out, if that was asked for.
    """

    policy: str
    win_share: float
    low: float
    high: float
    adjusted: Adjusted | None


@dataclass(frozen=True)
class StandIns:
    """How often a random ask stood in for an illegal one, or a text player's unplayable answer.

    Attributes:
        policy: The policy's name.
        asks: All its asks.
        random: Those of them that were random.
    """

    policy: str
    asks: int
    random: int

    def __str__(self) -> str:
        counts = f"{self.random:,} of the {self.asks:,} asks of {self.policy}"
        return f"a random ask stood in for {counts} ({self.random / self.asks:.1%})"


@dataclass(frozen=True, repr=False)
class Result:
    """One policy's score against a table, with all that qualifies it.

    The last three fields do not count when results are compared.

    Attributes:
        policy: The policy's name. A network's says how it played, as in `"master (sample)"`.
        against: The opponent's name, or at a mixed table all their names. A different player of
            the policy's own name is `"name #2"`.
        rules: The rules of the games.
        seed: The seed of the deals.
        games: The games played.
        win_share: The share of them that the policy won. A tie among k seats counts 1/k.
        low: The lower end of its 95% interval.
        high: The upper end.
        mean_books: The policy's books in the mean game.
        truncated: The games that stalled: they stopped at `max_asks`, and were scored on the books
            as they stood.
        adjusted: The win share with the luck taken out, if that was asked for.
        table: At a mixed table, the policy's `Share` and then the others' in the order given.
        stand_ins: A `StandIns` for each text policy at the table, and for a policy whose illegal
            asks were replaced.
        resumed_games: How many of the games were taken from a file of records.
        fingerprints: By each player's name, who played: a hash of its contents, its asks or its
            stated model, or `"unknown"`.
        version: The release of this package that scored it.
    """

    policy: str
    against: str
    rules: Rules
    seed: int
    games: int
    win_share: float
    low: float
    high: float
    mean_books: float
    truncated: int
    adjusted: Adjusted | None = None
    table: tuple[Share, ...] = ()
    stand_ins: tuple[StandIns, ...] = ()
    resumed_games: int = field(default=0, compare=False)
    fingerprints: dict[str, str] = field(default_factory=dict, compare=False)
    version: str = field(default=__version__, compare=False)

    @property
    def par(self) -> float:
        """The win share of a player as good as its table: 1 / players."""
        return self.rules.par

    @property
    def notes(self) -> list[str]:
        """A phrase for each thing that qualifies the score: stalls, stand-ins and resumed games."""
        resumed = f"{self.resumed_games:,} of the games were taken from the file of records"
        return [
            *stall_notes(self.truncated, self.games),
            *(str(each) for each in self.stand_ins if each.random),
            *[resumed] * bool(self.resumed_games),
        ]

    def __str__(self) -> str:
        adjusted = [] if self.adjusted is None else [f"adjusted for luck, {self.adjusted}"]
        raw = (
            f"{self.policy} against {self.against} ({self.rules}): {self.win_share:.1%} "
            f"[{self.low:.1%}, {self.high:.1%}] of {self.games:,} games"
        )
        return "; ".join([raw, *adjusted, f"par is {self.par:.1%}", *self.notes])

    def __repr__(self) -> str:
        return f"<Result of {self}>"

    def _repr_html_(self) -> str:
        return results_grid([self]).html()


def stall_notes(truncated: int, games: int) -> list[str]:
    note = f"{truncated:,} of {games:,} games stalled, and were scored on the books as they stood"
    return [note] * bool(truncated)


def notes_by_pairing(results: Iterable[Result]) -> list[str]:
    """Their notes, each after the players whom it concerns. Two players' sides are one match."""
    notes: dict[object, str] = {}
    for result in results:
        names = result.policy, result.against
        if result.notes:
            match = frozenset(names) if result.rules.players == 2 else names
            notes.setdefault(match, f"{' against '.join(names)}: {'; '.join(result.notes)}")
    return list(notes.values())


def results_grid(results: Sequence[Result]) -> Grid:
    """Of one policy or against one table, under one set of rules and one seed."""
    first = results[0]
    figures = ["win share", "95% interval", *["adjusted"] * bool(first.adjusted)]
    about = f"Par is {first.par:.1%}. Seed {first.seed}."
    notes = [f"{note}." for note in notes_by_pairing(results)]
    title = f"{first.policy}: {first.rules}"
    if first.table:
        rows = [[share.policy, *_share_cells(share, first.par)] for share in first.table]
        return Grid(title, ["player", *figures], rows, [f"{first.games:,} games. {about}", *notes])
    varying = "against" if all(each.policy == first.policy for each in results) else "policy"
    rows = [
        [
            *(getattr(result, varying), *_share_cells(result, result.par)),
            *(f"{result.games:,}", f"{result.mean_books:.2f}", f"{result.truncated:,}"),
        ]
        for result in results
    ]
    return Grid(title, [varying, *figures, "games", "books", "truncated"], rows, [about, *notes])


def _share_cells(share: Result | Share, par: float) -> list[str | Text]:
    cells: list[str | Text] = [
        Text(f"{share.win_share:.1%}", colour_of(share, par)),
        f"{share.low:.1%} - {share.high:.1%}",
    ]
    if adjusted := share.adjusted:
        margin = 50 * (adjusted.high - adjusted.low)
        cells.append(Text(f"{adjusted.win_share:.1%} ±{margin:.1f}", colour_of(adjusted, par)))
    return cells


def colour_of(share: Result | Share | Adjusted, par: float) -> str:
    return "green" if share.low > par else "red" if share.high < par else ""
