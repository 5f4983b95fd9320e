"""Matches and tournaments as JSON and files for programs, and differences as a grid."""

import dataclasses
import io
import itertools
import json
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from gofish_agents.evaluation.comparison import Comparison, games_needed
from gofish_agents.evaluation.results import Result
from gofish_agents.evaluation.tournament import Tournament
from gofish_agents.formats import csv_text
from gofish_agents.grids import Grid
from gofish_env import Refusal, __version__
from gofish_env.utils.files import check_path, set_aside, write_together

FORMAT_VERSION, TOURNAMENT_FORMAT = 1, 1
_COLUMNS = ("against", "games", "win_share", "low", "high", "mean_books", "truncated")
DEFAULT_PRECISION = 0.01
_FILES = ("tournament.json", "ratings.csv", "results.csv", "differences.csv", "heat_map.png")
_DIFFERENCE_COLUMNS = ("games", "difference", "low", "high")


def results_json(results: Sequence[Result]) -> dict[str, Any]:
    """One policy's results, under one set of rules and one seed."""
    first = results[0]
    return {
        "format_version": FORMAT_VERSION,
        "version": first.version,
        "policy": first.policy,
        "rules": dataclasses.asdict(first.rules),
        "seed": first.seed,
        "results": [
            {name: getattr(result, name) for name in _COLUMNS} | details_json(result)
            for result in results
        ],
    }


def details_json(result: Result) -> dict[str, Any]:
    """The fields that are no plain figures, less those that the result lacks."""
    fields = dataclasses.asdict(result, dict_factory=_without_blanks)
    names = "adjusted", "table", "stand_ins", "resumed_games", "fingerprints"
    return {name: fields[name] for name in names if name in fields}


def _without_blanks(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if value not in (None, ())}


def qualifiers(*results: Result) -> dict[str, Any]:
    """What qualifies a figure that comes from these results, as columns of a CSV file."""
    fingerprints = {name: each for r in results for name, each in r.fingerprints.items()}
    return {
        "truncated": sum(result.truncated for result in results),
        "text_asks": sum(each.asks for result in results for each in result.stand_ins),
        "stand_ins": sum(each.random for result in results for each in result.stand_ins),
        "fingerprints": " ".join(f"{name}={each}" for name, each in fingerprints.items()),
        "version": results[0].version,
    }


def tournament_json(tournament: Tournament, precision: float = DEFAULT_PRECISION) -> dict[str, Any]:
    return {
        "format_version": TOURNAMENT_FORMAT,
        "version": __version__,
        "rules": dataclasses.asdict(tournament.rules),
        "seed": tournament.seed,
        "precision": precision,
        "ratings": [{"policy": name, "rating": elo} for name, elo in tournament.ratings.items()],
        "results": [
            {name: getattr(result, name) for name in ("policy", *_COLUMNS)}
            | {"games_needed": games_needed(result, precision)}
            | details_json(result)
            for result in tournament.results.values()
        ],
        "differences": [
            _difference_row(tournament.differences[pair], precision)
            for pair in itertools.combinations(tournament.policies, 2)
        ],
    }


def _difference_row(gap: Comparison, precision: float) -> dict[str, Any]:
    return {
        "first": gap.first.policy,
        "second": gap.second.policy,
        "first_against": gap.first.against,
        "second_against": gap.second.against,
        **{name: getattr(gap, name) for name in _DIFFERENCE_COLUMNS},
        "games_needed": games_needed(gap, precision),
        **({} if gap.adjusted is None else {"adjusted": dataclasses.asdict(gap.adjusted)}),
        "truncated": sum(side.truncated for side in _sides(gap)),
    }


def _flat(rows: list[dict[str, Any]], more: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """For a CSV file, whose rows all have the same columns of single values."""
    flat = []
    for row, last in zip(rows, more, strict=True):
        adjusted = {f"adjusted_{name}": value for name, value in row.get("adjusted", {}).items()}
        nested = ("adjusted", "stand_ins", "resumed_games", "fingerprints")
        flat.append({k: v for k, v in row.items() if k not in nested} | adjusted | last)
    return flat


def check_folder(folder: Path) -> None:
    """Refuse a folder in which a tournament's files cannot be written, or would replace others."""
    report = folder / _FILES[0]
    is_ours = report.is_file() and b'"differences"' in report.read_bytes()
    if not is_ours and (taken := [name for name in _FILES if (folder / name).exists()]):
        raise Refusal(f"{folder / taken[0]} is not of a tournament: choose another folder.")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise Refusal(f"cannot write to the folder {folder}: {error.strerror}.") from None


def save_tournament(
    tournament: Tournament, folder: str | Path, precision: float = DEFAULT_PRECISION
) -> None:
    """Write tournament.json, ratings.csv, results.csv, differences.csv and heat_map.png.

    Args:
        tournament: What `play_tournament` returned.
        folder: Where they go. The files of an earlier tournament there are set aside.
        precision: The margin for which the files give `games_needed`. One point is 0.01.

    Raises:
        Refusal: If the folder holds a file of one of those names that is not of a tournament.

    Examples:
        >>> from gofish_agents import play_tournament, save_tournament
        >>> save_tournament(play_tournament(["easy", "hard"], games=100), "tournament")
    """
    from gofish_agents.evaluation.heat_map import draw_heat_map  # slow to import

    folder, report = check_path(folder), tournament_json(tournament, precision)
    check_folder(folder)
    picture = io.BytesIO()
    draw_heat_map(tournament).savefig(picture, format="png", bbox_inches="tight")
    gaps = (tournament.differences[pair] for pair in itertools.combinations(tournament.policies, 2))
    contents: list[str | bytes] = [
        json.dumps(report, indent=2) + "\n",
        csv_text(report["ratings"]),
        csv_text(_flat(report["results"], map(qualifiers, tournament.results.values()))),
        csv_text(_flat(report["differences"], (qualifiers(*_sides(gap)) for gap in gaps))),
        picture.getvalue(),
    ]
    paths = [folder / name for name in _FILES]
    set_aside(*paths)
    write_together(dict(zip(paths, contents, strict=True)))


def _sides(gap: Comparison) -> list[Result]:
    """Head to head, two players' results are of the same games."""
    is_one_match = gap.first.rules.players == 2 and gap.first.against != gap.second.against
    return [gap.first] if is_one_match else [gap.first, gap.second]


def differences_grid(tournament: Tournament, precision: float = DEFAULT_PRECISION) -> Grid:
    """Each policy against the next in the ratings."""
    gaps = [tournament.differences[pair] for pair in itertools.pairwise(tournament.policies)]
    first, second = gaps[0].first, gaps[0].second
    place = f"against {first.against}" if first.against == second.against else "head to head"
    headings = ["policy", "minus", "difference", "95% interval", f"games for ±{100 * precision:g}"]
    headings += ["adjusted"] * bool(gaps[0].adjusted)
    rows = []
    for gap in gaps:
        difference = f"{100 * gap.difference:+.1f}{'*' * bool(gap.notes)}"
        interval = f"{100 * gap.low:+.1f} to {100 * gap.high:+.1f}"
        games = f"{games_needed(gap, precision):,}"
        rows.append([gap.first.policy, gap.second.policy, difference, interval, games])
        if less := gap.adjusted:
            rows[-1].append(f"{100 * less.difference:+.1f} ±{50 * (less.high - less.low):.1f}")
    return Grid(f"Paired differences in points, {place}", headings, rows)
