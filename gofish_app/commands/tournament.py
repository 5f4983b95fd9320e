"""`gofish tournament`"""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

from gofish_app.commands import options
from gofish_app.rule_flags import rules_from_flags
from gofish_env.utils.checks import Refusal


def command(
    policies: Annotated[list[str], typer.Argument(help=f"Two or more. {options.POLICY_HELP}")],
    *,
    rule_flags: dict[str, Any],
    games: Annotated[int, options.count("Games in each pairing.")] = 20_000,
    limit: Annotated[
        list[str] | None,
        typer.Option(metavar="POLICY=GAMES", help="Fewer games where a slow policy plays."),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(help="Measure differences at a table of this policy, not head to head."),
    ] = None,
    precision: Annotated[
        float, typer.Option(help="Say how many games give this margin; 0.01 is one point.")
    ] = 0.01,
    seed: options.Seed = 0,
    out: Annotated[
        Path,
        typer.Option(
            help="The folder for the JSON, CSV files and heat map. Earlier ones are set aside."
        ),
    ] = Path("tournament"),
    adjust: options.Adjust = False,
    workers: options.Workers = None,
    permissions: dict[str, Any],
    as_json: options.Json = False,
) -> None:
    """Play policies against each other, and rate them.

    Each policy takes one seat against a table of each other policy, all on the same deals.
    For example: gofish tournament easy medium hard --players 3
    """
    import rich

    from gofish_agents import load
    from gofish_agents.evaluation import tournament_reports as reports
    from gofish_agents.evaluation.comparison import check_precision
    from gofish_agents.evaluation.tournament import cross_table, play_tournament
    from gofish_agents.mixture import read_lineup

    entrants = [load(name, **permissions) for name in read_lineup(policies)]
    opponent = None if against is None else load(against, **permissions)
    loaded = entrants if opponent is None else [*entrants, opponent]
    rules = rules_from_flags(loaded, **rule_flags)
    check_precision(precision)
    _check_writable(out.expanduser())
    reports.check_folder(out.expanduser())
    # The policies are passed on loaded, so the names as typed are translated here.
    typed = {name: each.name for name, each in zip([*policies, against], loaded, strict=False)}
    limits = {typed.get(name, name): most for name, most in map(_read_limit, limit or [])}
    if len(limits) < len(limit or []):
        raise Refusal("--limit names a policy twice.")
    tournament = play_tournament(
        entrants,
        rules,
        games,
        seed,
        against=opponent,
        limits=limits,
        adjust=adjust,
        workers=workers,
        progress=True,
        on_result=lambda result: print(result, file=sys.stderr),
    )
    try:
        reports.save_tournament(tournament, out, precision)
    finally:  # if the disk is full, the results are at least on the screen
        if as_json:
            print(json.dumps(reports.tournament_json(tournament, precision)))
        else:
            rich.print(cross_table(tournament).table())
            if adjust:
                rich.print(cross_table(tournament, adjusted=True).table())
            rich.print(reports.differences_grid(tournament, precision).table())
    print(f"Wrote the JSON, the CSV files and heat_map.png to {out}.", file=sys.stderr)


def _read_limit(text: str) -> tuple[str, int]:
    name, _, games = text.rpartition("=")
    try:
        return name.strip(), options.parse_count(games)
    except typer.BadParameter:
        raise Refusal(f'--limit takes POLICY=GAMES, such as search=2000, not "{text}".') from None


def _check_writable(out: Path) -> None:
    """Fail before the games, not after them."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise Refusal(f"cannot write to the folder {out}: {error.strerror}.") from None
