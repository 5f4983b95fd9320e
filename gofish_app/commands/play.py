"""`gofish play`"""

from __future__ import annotations

import functools
from typing import Annotated, Any

import typer

from gofish_app.commands import options
from gofish_app.web import options as web
from gofish_env.utils.checks import Refusal


def command(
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
    coach: web.Coach = None,
    seed: Annotated[
        int | None,
        typer.Option(
            help="A whole number that repeats the deals and the opponents' random choices. "
            "By default every start differs."
        ),
    ] = None,
    permissions: dict[str, Any],
    port: web.Port = None,
    host: web.Host = web.LOOPBACK,
    no_browser: web.NoBrowser = False,
    terminal: web.Terminal = False,
) -> None:
    """Play Go Fish against any policy.

    The table opens in your browser, where you choose among easy, medium, hard, expert, master and
    the policies named here. The rules start as those that the first policy was made for, or else as
    classic with a seat for each policy.

    Example: gofish play runs/mine --coach hard
    """
    from gofish_app.table.menu import Menu
    from gofish_app.table.warm_up import warm_up

    web.require_one_front_end(terminal, host, port)
    menu = Menu(policies or [], coach, **permissions)
    rules = menu.first_rules(players, **rule_flags)
    if terminal:
        from gofish_app.terminal.play import TerminalPlay

        if len(menu.named) >= rules.players:
            raise Refusal(f"{rules.players} players leave no seat for {menu.named[-1]}.")
        opponents = [menu[name] for name in menu.opponents(rules.players)]
        adviser = menu.adviser(menu.coach)
        game = TerminalPlay(rules, opponents, adviser, seed)
        warm_up([*opponents, adviser], [rules])
        game.run()
    else:
        from gofish_app.web.lobby import Lobby
        from gofish_app.web.server import play_app, serve

        lobby = Lobby(menu, rules, seed)
        first = next(choice for choice, each in lobby.rule_sets.items() if each == rules)
        likely = [
            each
            for choice, each in lobby.rule_sets.items()
            if choice._replace(preset=first.preset, players=first.players) == first
        ]
        prepare = functools.partial(warm_up, menu.policies(), likely)
        serve(play_app(lobby, host), host, port, not no_browser, prepare)
