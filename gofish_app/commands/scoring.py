"""`gofish eval`, `tournament`, `benchmark` and `exploit`: the verbs that score a policy."""

from __future__ import annotations

import dataclasses
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import rich
import typer

from gofish_agents import benchmark, load
from gofish_agents.evaluation import reports
from gofish_agents.evaluation.arena import evaluate_each
from gofish_agents.evaluation.comparison import check_precision
from gofish_agents.evaluation.recorder import recorder_for
from gofish_agents.evaluation.results import results_grid
from gofish_agents.evaluation.schedule import describe
from gofish_agents.evaluation.suite import suite_of
from gofish_agents.evaluation.tournament import cross_table, play_tournament
from gofish_agents.fingerprints import fingerprint
from gofish_agents.grids import Grid
from gofish_agents.mixture import read_lineup, read_opponents
from gofish_agents.solving.exact import best_response, check_solvable
from gofish_app.commands import options
from gofish_app.rule_flags import rules_from_flags
from gofish_env import Policy, Refusal, Rules, __version__
from gofish_env.envs.task_encodings import WITH_HISTORY, task_encoding
from gofish_env.rules import MAX_PLAYERS
from gofish_env.tasks import SUITE, Task, find_task
from gofish_env.utils.user_code import is_import_path

if TYPE_CHECKING:
    from gofish_train.exploit import Response

_EXPLOIT_FORMAT = 1


def eval_command(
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
    if table is not None and against is not None:
        raise Refusal("give --against or --table, not both.")
    player = load(policy, play=play, observation=observation, **permissions)
    against = "hard" if against is None else against
    named = read_opponents(against) if table is None else read_lineup(table)
    opponents = [load(name, **permissions) for name in named]
    if table is not None and 0 < len(opponents) < MAX_PLAYERS:
        rule_flags = {"players": len(opponents) + 1} | rule_flags
    rules = rules_from_flags([player, *opponents], **rule_flags)
    tables: list[Any] = opponents if table is None else [opponents]
    recorder = recorder_for(record, resume, permissions["allow_changes"])
    results = evaluate_each(
        player, tables, rules, games, seed, recorder, adjust, workers=workers, progress=True
    )
    if as_json:
        print(json.dumps(reports.results_json(results)))
    else:
        rich.print(results_grid(results).table())


def tournament_command(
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
    entrants = [load(name, **permissions) for name in read_lineup(policies)]
    opponent = None if against is None else load(against, **permissions)
    loaded = entrants if opponent is None else [*entrants, opponent]
    rules = rules_from_flags(loaded, **rule_flags)
    check_precision(precision)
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


def benchmark_command(
    policies: Annotated[
        list[str] | None,
        typer.Argument(help=f"{options.POLICY_HELP} Several count as runs of one method."),
    ] = None,
    task: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this task. May be repeated.")
    ] = None,
    as_list: Annotated[bool, typer.Option("--list", help="List the tasks, and play none.")] = False,
    play: options.Play = None,
    transfer: options.Transfer = False,
    trust: options.Trust = False,
    as_json: options.Json = False,
) -> None:
    """Score a policy on the benchmark's tasks.

    It plays the fixed deals of each task that the policy can play, showing it only that task's
    observation. For example: gofish benchmark runs/gru/seed-* --task GoFishMemoryEasy-v1

    With --trust it also takes the .zip of a Stable-Baselines3 model, whose pickles it then runs.
    """
    if as_list == bool(policies):
        raise Refusal("give either a policy to score or --list.")
    if not policies:
        _list_tasks([*map(find_task, task)] if task else SUITE, as_json)
        return
    loaded = [_load_for_tasks(each, task, play, transfer, trust) for each in read_lineup(policies)]
    results = benchmark(loaded, task or None)
    print(json.dumps(results.to_json()) if as_json else results)


def _load_for_tasks(
    name: str, tasks: list[str] | None, play: str | None, transfer: bool, trust: bool
) -> Any:
    if is_import_path(name) and not (play or transfer or Path(name).exists()):
        return name  # `benchmark` gives a function each task's observation
    if not (trust and name.endswith(".zip")):
        return load(name, play=play, transfer=transfer, trust=trust)
    with options.needs_extra("train", "scoring a zip"):
        from gofish_train.export import saved, to_policy

    model = saved.load_model(Path(name))
    encoding = tasks[0] if tasks and len(tasks) == 1 else saved.known_encoding(model)
    if encoding is None:
        raise Refusal(f"say with one --task what {name} was trained on.")
    return to_policy(model, encoding, play=play or "greedy", name=name)


def _list_tasks(tasks: Sequence[Task], as_json: bool) -> None:
    listed = [dataclasses.asdict(task) | {"size": task_encoding(task).size} for task in tasks]
    headings = "id", "observation", "history_length", "every_ask", "size", "series", "steps"
    rows, ends = [], ("floor", "ceiling")
    for task, fields in zip(tasks, listed, strict=True):
        shown = fields if task.observation in WITH_HISTORY else fields | {"history_length": "-"}
        rows.append([*(str(shown[n]) for n in headings), *(f"{shown[n]:.1%}" for n in ends)])
    version = suite_of(*tasks)
    grid = Grid(f"Go Fish benchmark, suite {version}", headings + ends, rows)
    print(json.dumps({"suite_version": version, "tasks": listed}) if as_json else grid)


def exploit_command(
    policy: Annotated[str, typer.Argument(help=options.POLICY_HELP)],
    *,
    rule_flags: dict[str, Any],
    steps: Annotated[
        int | None, options.count("Train each responder for this many steps, for a lower bound.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(help="Train only the responder whose weights start from: nothing, or target."),
    ] = None,
    games: Annotated[int, options.count("Games that score a trained responder.")] = 20_000,
    out: Annotated[
        Path | None,
        typer.Option(help="The folder for the responders' runs. By default a new one under runs/."),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the responders in --out.")
    ] = False,
    seed: options.Seed = 0,
    play: options.Play = None,
    permissions: dict[str, Any],
    as_json: options.Json = False,
) -> None:
    """Measure how far a policy can be exploited.

    It reports what a best response to the policy wins. That is exact with two players on a small
    deck. With --steps, responders are trained against the policy alone, which gives a lower bound
    under any rules. They are kept as ordinary runs.

    Example: gofish exploit hard --ranks 3 --suits 3 --hand-size 2
    """
    target = load(policy, play=play, **permissions)
    rules = rules_from_flags([target], **rule_flags)
    if steps is None and (start or out or resume):
        raise Refusal("--start, --out and --resume are for a trained responder, so add --steps.")
    about = {"policy": describe(target), "rules": dataclasses.asdict(rules)}
    about |= {"fingerprint": fingerprint(target, rules), "version": __version__}
    if steps is None:
        sentence, figures = _solve(target, rules)
    else:
        with options.needs_extra("train", "training a responder"):
            from gofish_train.exploit import best_responder
        # By its name where that is enough, so that `gofish train` can resume the runs too.
        named = target if play or permissions["trust"] or permissions["transfer"] else policy
        allow_changes, progress = permissions["allow_changes"], not as_json
        best = best_responder(
            named, rules, steps, seed, games, progress, start, out, resume, allow_changes
        )
        sentence, figures = _describe_responder(best, seed)
    report = {"format_version": _EXPLOIT_FORMAT, **about, **figures}
    print(json.dumps(report) if as_json else sentence)


def _solve(target: Policy, rules: Rules) -> tuple[str, dict[str, Any]]:
    try:
        check_solvable(rules)
    except Refusal as error:
        raise Refusal(f"{error} For a lower bound instead, add --steps 5000000.") from None
    best = best_response(target, rules)
    names = ("win_share", "exploitability", "seat_shares")
    return str(best), {"method": "exact", **{name: getattr(best, name) for name in names}}


def _describe_responder(best: Response, seed: int) -> tuple[str, dict[str, Any]]:
    result, trials = best.result, {name: each.win_share for name, each in best.trials.items()}
    bound = max(result.low - result.par, 0.0)
    sentence = (
        f"After {best.steps:,} steps, {result}. "
        f"Exploitability: at least {100 * bound:.1f} points, by the interval's low end."
    )
    if trials:
        sentence += (
            f" On the deals that chose between them, the responder from nothing won "
            f"{trials['nothing']:.1%} and the one from the target's weights {trials['target']:.1%}."
        )
    figures = reports.results_json([result])["results"][0]
    figures |= {"seed": seed, "start": best.start, "trials": trials, "run": str(best.folder)}
    return sentence, {"method": "trained", "steps": best.steps, **figures, "lower_bound": bound}
