"""`gofish eval`"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from gofish_app.commands import options
from gofish_app.rule_flags import rules_from_flags
from gofish_env.rules import MAX_PLAYERS
from gofish_env.utils.checks import Refusal


def command(
    policy: Annotated[str, typer.Argument(help=options.POLICY_HELP)],
    against: Annotated[
        str | None,
        typer.Option(
            help="Who fills the other seats, hard by default. With commas, one result for each, "
            "or for their mixture if they have weights."
        ),
    ] = None,
    *,
    table: Annotated[
        str | None,
        typer.Option(
            help="A policy for each other seat, with commas between, in place of --against."
        ),
    ] = None,
    rule_flags: dict[str, Any],
    games: Annotated[int, options.count("Games against each opponent.")] = 20_000,
    seed: options.Seed = 0,
    play: options.Play = None,
    record: Annotated[
        Path | None,
        typer.Option(
            help="Write the games to this file as they end. Earlier records there are set aside."
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Play only the games that the --record file lacks.")
    ] = False,
    adjust: options.Adjust = False,
    observation: Annotated[
        str | None,
        typer.Option(
            metavar="MODULE:FUNCTION", help="The own observation that POLICY's file needs."
        ),
    ] = None,
    workers: options.Workers = None,
    permissions: dict[str, Any],
    as_json: options.Json = False,
) -> None:
    """Score a policy against a table of opponents.

    It prints the win share with its 95% interval. Unless flags say otherwise, the rules are those
    that the policy was made for, or else classic with 2 players.
    For example: gofish eval master --against medium,hard --players 3
    """
    import rich

    from gofish_agents import load
    from gofish_agents.evaluation.arena import evaluate_each
    from gofish_agents.evaluation.reports import results_json
    from gofish_agents.evaluation.results import results_grid
    from gofish_agents.mixture import read_lineup, read_opponents

    if table is not None and against is not None:
        raise Refusal("give --against or --table, not both.")
    player = load(policy, play=play, observation=observation, **permissions)
    against = "hard" if against is None else against
    named = read_opponents(against) if table is None else read_lineup(table)
    opponents = [load(name, **permissions) for name in named]
    if table is not None and 0 < len(opponents) < MAX_PLAYERS:
        rule_flags = {"players": len(opponents) + 1} | rule_flags
    rules = rules_from_flags([player, *opponents], **rule_flags)
    results = evaluate_each(
        *(player, opponents if table is None else [opponents], rules, games, seed),
        record=record,
        resume=resume,
        allow_changes=permissions["allow_changes"],
        adjust=adjust,
        workers=workers,
        progress=True,
    )
    if as_json:
        print(json.dumps(results_json(results)))
    else:
        rich.print(results_grid(results).table())
