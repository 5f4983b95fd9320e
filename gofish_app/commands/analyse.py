"""`gofish analyse`"""

from __future__ import annotations

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gofish_app.commands import options
from gofish_app.table.names import display_names
from gofish_env.utils.checks import Refusal
from gofish_env.utils.files import atomic_writer, check_path, require_writable, set_aside

if TYPE_CHECKING:
    from gofish_agents.analysis.reports import Analysis

_PICTURE_KINDS = (".png", ".svg", ".pdf")
_MOST_DRAWN = 4


def command(
    file: Annotated[Path, typer.Argument(help="A file of game records, as --record writes it.")],
    player: Annotated[
        str | None, typer.Option(help="Whose play to analyse, as the records name it.")
    ] = None,
    beside: Annotated[
        list[str] | None,
        typer.Option(
            help="A player to compare it with; may be repeated. By default the commonest."
        ),
    ] = None,
    rated_games: Annotated[
        int, options.count("Games of each player whose asks are rated. 0 rates none.")
    ] = 20,
    adjust: options.Adjust = False,
    picture: Annotated[
        Path | None, typer.Option(help="Draw the figures into this .png, .svg or .pdf file.")
    ] = None,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Tell from recorded games how a player plays.

    It prints a column of figures for each player, such as its win share and hit rate, and lists the
    asks that cost it most. For example: gofish analyse games.jsonl --player master
    """
    from gofish_agents.analysis.players import analyse
    from gofish_agents.analysis.reports import analyses_json

    if picture is not None:
        if picture.suffix.lower() not in _PICTURE_KINDS:
            raise Refusal(f"--picture takes a file that ends in {', '.join(_PICTURE_KINDS)}.")
        require_writable(picture)
    analyses = analyse(
        file, player, beside or None, adjust=adjust, rated_games=rated_games, workers=workers
    )
    names = [display_names([each.player for each in a.players], "player") for a in analyses]
    if as_json:
        print(json.dumps(analyses_json(analyses)))
    else:
        for analysis, shown in zip(analyses, names, strict=True):
            _print(analysis, shown, file, every_player=player is None)
    if picture is not None:
        _draw(analyses, names, picture)


def _print(analysis: Analysis, names: list[str], file: Path, every_player: bool) -> None:
    import rich

    from gofish_agents.analysis.reports import decisions_grid, figures_grid

    rich.print(figures_grid(analysis, names).table())
    listed = analysis.players if every_player else analysis.players[:1]
    for profile, name in zip(listed, names, strict=False):
        if profile.costliest:
            rich.print(decisions_grid(profile, name).table())
            worst = profile.costliest[0]
            place = f"--game {worst.game} --ask {worst.ask} --seat {worst.seat}"
            print(f"To see the first: gofish replay {shlex.quote(str(file))} {place}\n")


def _draw(analyses: list[Analysis], names: list[list[str]], path: Path) -> None:
    from gofish_agents.analysis.picture import draw_analyses

    if len(analyses) > _MOST_DRAWN:
        raise Refusal(
            f"a picture holds {_MOST_DRAWN} sets of rules, and the records have {len(analyses)}."
        )
    if not all(analysis.games for analysis in analyses):
        raise Refusal("there are no figures to draw: the games are no fair sample.")
    set_aside(check_path(path))
    with atomic_writer(path) as file:
        draw_analyses(analyses, names).savefig(file, format=path.suffix[1:].lower())
