"""`gofish tournament`"""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from gofish_app.commands import options
from gofish_app.rule_flags import rules_from_flags
from gofish_env.checks import Refusal


def command(
    policies: Annotated[list[str], typer.Argument(help=f"Two or more. {options.POLICY_HELP}")],
    players: options.Players = None,
    preset: options.Preset = None,
    ranks: options.Ranks = None,
    suits: options.Suits = None,
    hand_size: options.HandSize = None,
    max_asks: options.MaxAsks = None,
    games: Annotated[int, typer.Option(help="Games in each pairing.")] = 20_000,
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
        Path, typer.Option(help="The folder for the JSON, the CSV files and the heat map.")
    ] = Path("tournament"),
    as_json: options.Json = False,
) -> None:
    """Play every policy against a table of every other, and rate them."""
    import rich

    from gofish_agents import load
    from gofish_agents.evaluation import tournament_reports as reports
    from gofish_agents.evaluation.comparison import check_precision
    from gofish_agents.evaluation.tournament import play_tournament

    entrants = [load(name) for name in policies]
    table = None if against is None else load(against)
    rules = rules_from_flags(
        [*entrants, table] if table else entrants,
        preset,
        players=players,
        ranks=ranks,
        suits=suits,
        hand_size=hand_size,
        max_asks=max_asks,
    )
    check_precision(precision)
    _check_writable(out.expanduser())
    tournament = play_tournament(
        entrants,
        rules,
        games,
        seed,
        against=table,
        limits=dict(map(_read_limit, limit or [])),
        on_result=lambda result: print(result, file=sys.stderr),
    )
    if as_json:
        print(json.dumps(reports.tournament_json(tournament, precision)))
    else:
        rich.print(reports.cross_table(tournament))
        rich.print(reports.differences_table(tournament, precision))
    reports.save_tournament(tournament, out, precision)
    print(f"Wrote the JSON, the CSV files and heat_map.png to {out}.", file=sys.stderr)


def _read_limit(text: str) -> tuple[str, int]:
    name, _, games = text.rpartition("=")
    try:
        return name.strip(), int(games)
    except ValueError:
        raise Refusal(f'--limit takes POLICY=GAMES, such as search=2000, not "{text}".') from None


def _check_writable(out: Path) -> None:
    """Fail before the games, not after them."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise Refusal(f"cannot write to the folder {out}: {error.strerror}.") from None
