"""`gofish play`, `gofish replay` and `gofish analyse`: games to play, to watch and to judge."""

import functools
import json
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import rich
import typer

from gofish_agents import analyse
from gofish_agents.analysis.reports import Analysis, analyses_json, decisions_grid, figures_grid
from gofish_agents.records.names import composed, find_player
from gofish_app.commands import options
from gofish_app.table.menu import Menu
from gofish_app.table.names import display_names
from gofish_app.table.record_index import RecordIndex
from gofish_app.table.review import Review, seat_of
from gofish_app.table.warm_up import warm_up
from gofish_app.terminal.play import TerminalPlay
from gofish_app.terminal.replay import TerminalReplay
from gofish_app.web import LOOPBACK, USUAL_PORT
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.files import atomic_writer, check_path, require_writable, set_aside

Coach = Annotated[
    str | None,
    typer.Option(
        help="The policy that gives advice: a built-in name, a run folder, an .onnx file or "
        '"module:attribute". By default master.'
    ),
]
Port = Annotated[
    int | None,
    typer.Option(
        help=f"The port to listen on; 0 takes any free one. By default {USUAL_PORT}, "
        "or a free port if that is taken."
    ),
]
Host = Annotated[
    str,
    typer.Option(help="The one host name or IPv4 address to listen on. There is no password."),
]
NoBrowser = Annotated[
    bool, typer.Option("--no-browser", help="Print the page's address, and open no browser.")
]
Terminal = Annotated[
    bool, typer.Option("--terminal", help="Use the terminal in place of the browser.")
]
_PICTURE_KINDS = (".png", ".svg", ".pdf")
_MOST_DRAWN = 4


def play_command(
    policies: Annotated[
        list[str] | None,
        typer.Argument(
            help=f"The opponents, seated in turn; medium by default. {options.POLICY_HELP}"
        ),
    ] = None,
    players: Annotated[
        int | None, typer.Option(help="Seats at the table with yours, 2 to 4.")
    ] = None,
    *,
    rule_flags: dict[str, Any],
    coach: Coach = None,
    seed: Annotated[
        int | None,
        typer.Option(
            help="A whole number that repeats the deals and the opponents' random choices. "
            "By default every start differs."
        ),
    ] = None,
    permissions: dict[str, Any],
    port: Port = None,
    host: Host = LOOPBACK,
    no_browser: NoBrowser = False,
    terminal: Terminal = False,
) -> None:
    """Play Go Fish against any policy.

    The table opens in your browser, where you choose among easy, medium, hard, expert, master and
    the policies named here. The rules start as those that the first policy was made for, or else as
    classic with a seat for each policy.

    Example: gofish play runs/mine --coach hard
    """
    _require_one_front_end(terminal, host, port)
    menu = Menu(policies or [], coach, **permissions)
    rules = menu.first_rules(players, **rule_flags)
    if terminal:
        if len(menu.named) >= rules.players:
            raise Refusal(f"{rules.players} players leave no seat for {menu.named[-1]}.")
        opponents = [menu[name] for name in menu.opponents(rules.players)]
        adviser = menu.adviser(menu.coach)
        game = TerminalPlay(rules, opponents, adviser, seed)
        warm_up([*opponents, adviser], [rules])
        game.run()
    else:
        from gofish_app.web.play_api import Lobby, play_app
        from gofish_app.web.server import serve

        lobby = Lobby(menu, rules, seed)
        # The house rules are the fields after the preset and the players.
        house_rules = next(choice[2:] for choice, each in lobby.rule_sets.items() if each == rules)
        likely = [each for choice, each in lobby.rule_sets.items() if choice[2:] == house_rules]
        prepare = functools.partial(warm_up, menu.policies(), likely)
        serve(play_app(lobby, host), host, port, not no_browser, prepare)


def replay_command(
    file: Annotated[
        Path, typer.Argument(help="A file of game records, such as gofish eval --record writes.")
    ],
    game: Annotated[int, options.count("The game to start at, counted from 1.")] = 1,
    ask: Annotated[int, options.count("The ask to start before, counted from 0.")] = 0,
    player: Annotated[
        str | None,
        typer.Option(help="The name of the player whose view to take. By default all cards show."),
    ] = None,
    seat: Annotated[
        int | None,
        typer.Option(help="The seat whose view to take, counted from 0, in place of --player."),
    ] = None,
    coach: Coach = None,
    *,
    permissions: dict[str, Any],
    port: Port = None,
    host: Host = LOOPBACK,
    no_browser: NoBrowser = False,
    terminal: Terminal = False,
) -> None:
    """Step through recorded games with a coach.

    The replay opens in your browser. It marks each ask that clearly lowered the chance of winning,
    as gofish analyse judges it, and each that the coach would hardly ever make.

    Example: gofish replay games.jsonl --player medium --game 3
    """
    _require_one_front_end(terminal, host, port)
    menu = Menu(coach=coach, **permissions)
    index = RecordIndex(file)
    record = index[game]
    if player is not None:
        if seat is not None:
            raise Refusal("give --player or --seat, not both.")
        player = find_player(player, set(map(composed, record.players)), f"Game {game:,} has")
        seat = seat_of(record, player)
    review = Review(record, seat)
    whole_number("the ask", ask, 0, review.asks)
    if terminal:
        TerminalReplay(review, menu.adviser(menu.coach)).run(ask)
    else:
        from gofish_app.web.replay_api import replay_app
        from gofish_app.web.server import serve

        opening = {"file": file.name, "game": game, "ask": ask, "seat": seat, "player": player}
        prepare = functools.partial(warm_up, menu.policies(), [record.rules])
        serve(replay_app(index, menu, opening, host), host, port, not no_browser, prepare)


def _require_one_front_end(terminal: bool, host: str, port: int | None) -> None:
    if terminal and (port is not None or host != LOOPBACK):
        raise Refusal("--terminal starts no server, so it takes neither --port nor --host.")


def analyse_command(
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
    if picture is not None:
        if picture.suffix.lower() not in _PICTURE_KINDS:
            raise Refusal(f"--picture takes a file that ends in {', '.join(_PICTURE_KINDS)}.")
        require_writable(picture)
    analyses = analyse(
        file, player, beside or None, adjust=adjust, rated_games=rated_games, workers=workers
    )
    shown = list(map(_with_display_names, analyses))
    if as_json:
        print(json.dumps(analyses_json(analyses)))
    else:
        for analysis in shown:
            _print_analysis(analysis, file, every_player=player is None)
    if picture is not None:
        _draw(shown, picture)


def _with_display_names(analysis: Analysis) -> Analysis:
    names = display_names([each.player for each in analysis.players], "player")
    named = zip(analysis.players, names, strict=True)
    return replace(analysis, players=tuple(replace(each, player=name) for each, name in named))


def _print_analysis(analysis: Analysis, file: Path, every_player: bool) -> None:
    rich.print(figures_grid(analysis).table())
    for profile in analysis.players if every_player else analysis.players[:1]:
        if profile.costliest:
            rich.print(decisions_grid(profile).table())
            worst = profile.costliest[0]
            place = f"--game {worst.game} --ask {worst.ask} --seat {worst.seat}"
            print(f"To see the first: gofish replay {shlex.quote(str(file))} {place}\n")


def _draw(analyses: list[Analysis], path: Path) -> None:
    from gofish_agents.analysis.picture import draw_analyses

    if len(analyses) > _MOST_DRAWN:
        raise Refusal(
            f"a picture holds {_MOST_DRAWN} sets of rules, and the records have {len(analyses)}."
        )
    if not all(analysis.games for analysis in analyses):
        raise Refusal("there are no figures to draw: the games are no fair sample.")
    set_aside(check_path(path))
    with atomic_writer(path) as file:
        draw_analyses(analyses).savefig(file, format=path.suffix[1:].lower())
