"""Options and checks that several verbs share."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from gofish_env.checks import Refusal

POLICY_HELP = 'A built-in name, a run folder, an .onnx file or "module:attribute".'

Players = Annotated[int | None, typer.Option(help="Seats at the table, 2 to 10.")]
Preset = Annotated[str | None, typer.Option(help="classic, five_card or draw_five.")]
Ranks = Annotated[int | None, typer.Option(help="Ranks in the deck, 2 to 13.")]
Suits = Annotated[int | None, typer.Option(help="Cards of each rank, 2 to 4.")]
HandSize = Annotated[int | None, typer.Option(help="Cards dealt to each seat.")]
MaxAsks = Annotated[int | None, typer.Option(help="Asks after which a game is truncated.")]
Seed = Annotated[int, typer.Option(help="Decides the deals and the policies' random choices.")]
Play = Annotated[
    str | None, typer.Option(help="greedy or sample, in place of a network's own mode.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, for programs.")]


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set."""
    return {name: value for name, value in options.items() if value is not None}


def split_names(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",") if name.strip()]
    if not names:
        raise Refusal("name at least one policy, or several with commas between.")
    return names


def parse_settings(texts: list[str] | None) -> dict[str, Any]:
    """Each NAME=VALUE of `--set`, with the value read as TOML."""
    return dict(map(_parse_setting, texts or []))


def _parse_setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise Refusal(f'--set takes NAME=VALUE, such as width=64, not "{text}".')
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, value  # a word without quotes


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
