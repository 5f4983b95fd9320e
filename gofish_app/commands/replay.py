"""`gofish replay`"""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Annotated, Any

import typer

from gofish_app.commands import options
from gofish_app.web import options as web
from gofish_env.utils.checks import Refusal, whole_number


def command(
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
    coach: web.Coach = None,
    *,
    permissions: dict[str, Any],
    port: web.Port = None,
    host: web.Host = web.LOOPBACK,
    no_browser: web.NoBrowser = False,
    terminal: web.Terminal = False,
) -> None:
    """Step through recorded games with a coach.

    The replay opens in your browser. It marks each ask that clearly lowered the chance of winning,
    as gofish analyse judges it, and each that the coach would hardly ever make.

    Example: gofish replay games.jsonl --player medium --game 3
    """
    from gofish_agents.records.names import composed, find_player
    from gofish_app.table.menu import Menu
    from gofish_app.table.record_index import RecordIndex
    from gofish_app.table.review import Review, seat_of
    from gofish_app.table.warm_up import warm_up

    web.require_one_front_end(terminal, host, port)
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
        from gofish_app.terminal.replay import TerminalReplay

        TerminalReplay(review, menu.adviser(menu.coach)).run(ask)
    else:
        from gofish_app.web.replay_api import Opening
        from gofish_app.web.server import replay_app, serve

        app = replay_app(index, menu, Opening(file.name, game, ask, seat, player), host)
        prepare = functools.partial(warm_up, menu.policies(), [record.rules])
        serve(app, host, port, not no_browser, prepare)
