"""Options and checks that several verbs share."""

import functools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from gofish_env.rules import PRESETS, RULE_FIELDS, RuleField
from gofish_env.utils.checks import Refusal

POLICY_HELP = (
    'A built-in name, a run folder, an .onnx file, "module:attribute", or a mixture '
    "such as hard=0.7+easy=0.3."
)
# A point needs an exponent, since 20.000 is twenty to some and twenty thousand to others.
_COUNT = re.compile(r"[+-]?(\d+(_\d+)*|\d{1,3}(,\d{3})+|\d+(\.\d+)?[eE]\+?\d{1,2})")
_KEYWORD = Parameter.KEYWORD_ONLY

Preset = Annotated[str | None, typer.Option(help=f"The rules to start from: {', '.join(PRESETS)}.")]
Seed = Annotated[int, typer.Option(help="Decides the deals and the policies' random choices.")]
Play = Annotated[
    str | None, typer.Option(help="greedy or sample, in place of a network's own mode.")
]
Trust = Annotated[
    bool, typer.Option("--trust", help="Import the user's code that a policy file or run names.")
]
AllowChanges = Annotated[
    bool,
    typer.Option(
        "--allow-changes",
        help="Go on although your own code or a policy differs from what the files were made with, "
        "or cannot be checked.",
    ),
]
Transfer = Annotated[
    bool,
    typer.Option(
        "--transfer", help="Let a shared network play a table that it was not trained at."
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(help="Threads that play; one a core by default. No result depends on it."),
]
Adjust = Annotated[
    bool, typer.Option("--adjust", help="Also give each win share with the luck taken out.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, for programs.")]


def parse_count(text: str | int) -> int:
    """A whole number, which may be written as 1e6, 2.5e6, 1_000_000 or 1,000,000."""
    typed = str(text).strip()
    if _COUNT.fullmatch(typed):
        number = Decimal(typed.replace(",", ""))
        if number == int(number):
            return int(number)
    raise typer.BadParameter(f'"{text}" is not a whole number, such as 20000, 20_000 or 2e4.')


def count(help: str) -> Any:
    """The option for a number of things: `games: Annotated[int, options.count("Games.")]`."""
    return typer.Option(help=help, parser=parse_count, metavar="COUNT")


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Put a group of flags in place of each of the parameters `rule_flags` and `permissions`.

    The command gets each group as a dict, without the rules that the user left unset. It may
    declare a flag itself, for a help text of its own, and then gets that one as its own argument.
    """
    own = signature(command, eval_str=True).parameters
    rules = {name: _rule_flag(field) for name, field in RULE_FIELDS.items() if name not in own}
    groups = {
        "rule_flags": _flags(None, preset=Preset, **rules),
        "permissions": _flags(False, trust=Trust, allow_changes=AllowChanges, transfer=Transfer),
    }
    parameters = [
        each for name in own for each in groups.get(name, [own[name].replace(kind=_KEYWORD)])
    ]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        for group in groups.keys() & own.keys():
            values = {flag.name: arguments.pop(flag.name) for flag in groups[group]}
            arguments[group] = {name: value for name, value in values.items() if value is not None}
        command(**arguments)

    # Typer reads both.
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _flags(default: Any, **flags: Any) -> list[Parameter]:
    return [Parameter(name, _KEYWORD, default=default, annotation=flags[name]) for name in flags]


def _rule_flag(field: RuleField) -> Any:
    """None stands for a flag that was not given, so a switch has --NAME and --no-NAME."""
    option = count(field.help) if field.kind is int else typer.Option(help=field.help)
    return Annotated[field.kind | None, option]


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a missing package into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise Refusal(
            f'{purpose} needs the "{extra}" extra ({error.name} is missing): '
            f'run pip install ".[{extra}]" in a checkout of gofish-env.'
        ) from None
