"""`gofish eval`"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from gofish_app.commands import options
from gofish_app.rule_flags import rules_from_flags


@options.with_rule_flags
def command(
    policy: Annotated[str, typer.Argument(help=options.POLICY_HELP)],
    against: Annotated[
        str, typer.Option(help="Who fills the other seats. With commas, one result for each.")
    ] = "hard",
    *,
    rule_flags: dict[str, Any],
    games: Annotated[int, options.count("Games against each opponent.")] = 20_000,
    seed: options.Seed = 0,
    play: options.Play = None,
    record: Annotated[
        Path | None, typer.Option(help="Write every game to this file, as JSON Lines.")
    ] = None,
    observation: Annotated[
        str | None,
        typer.Option(
            metavar="MODULE:FUNCTION", help="The own observation that POLICY's file needs."
        ),
    ] = None,
    workers: options.Workers = None,
    trust: options.Trust = False,
    as_json: options.Json = False,
) -> None:
    """Score a policy against a table of another.

    The rules are those that the policy was made for, or else classic with 2 players.
    """
    import rich

    from gofish_agents import load
    from gofish_agents.evaluation.arena import evaluate_each
    from gofish_agents.evaluation.reports import results_json, results_table
    from gofish_agents.loading import split_names

    player = load(policy, play=play, observation=observation, trust=trust)
    opponents = [load(name, trust=trust) for name in split_names(against)]
    rules = rules_from_flags([player, *opponents], **rule_flags)
    results = evaluate_each(
        player, opponents, rules, games, seed, record=record, workers=workers, progress=True
    )
    if as_json:
        print(json.dumps(results_json(results)))
    else:
        rich.print(results_table(results))
