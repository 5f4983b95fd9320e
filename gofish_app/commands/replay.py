"""`gofish replay`"""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Annotated

import typer

from gofish_app.commands import options
from gofish_app.web import options as web


def command(
    file: Annotated[Path, typer.Argument(help="Game records, one to a line.")],
    game: Annotated[int, options.count("The game to start at, counted from 1.")] = 1,
    seat: Annotated[
        int | None, typer.Option(help="Whose view to take, from 0. All cards, if not set.")
    ] = None,
    coach: Annotated[
        str | None,
        typer.Option(
            help=f"Whose preferences to show: expert, or else hard. {options.POLICY_HELP}"
        ),
    ] = None,
    trust: options.Trust = False,
    port: web.Port = None,
    host: web.Host = web.LOOPBACK,
    no_browser: web.NoBrowser = False,
    terminal: web.Terminal = False,
) -> None:
    """Step through recorded games, and see where a policy would have played otherwise."""
    from gofish_app.table.menu import Menu
    from gofish_app.table.review import Review, read_block
    from gofish_app.table.warm_up import warm_up

    menu = Menu(coach=coach, trust=trust)
    records, has_more = read_block(file, game)
    review = Review(records[game], seat)
    menu.fit_coach(review.record.rules)
    if terminal:
        from gofish_app.terminal.replay import TerminalReplay

        TerminalReplay(review, menu.adviser(menu.coach)).run()
    else:
        from gofish_app.web.server import replay_app, serve

        if has_more:
            print(f"Games {min(records):,} to {max(records):,} are on show: --game finds others.")
        app = replay_app(records, menu, file.name, game, seat, host)
        prepare = functools.partial(warm_up, menu.policies(), [records[game].rules])
        serve(app, host, port, not no_browser, prepare)
