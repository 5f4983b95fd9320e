"""The options of the verbs that open a page. Quick to import."""

from __future__ import annotations

from typing import Annotated

import typer

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8642

Port = Annotated[
    int | None, typer.Option(help=f"By default {USUAL_PORT}, or a free port if that is taken.")
]
Host = Annotated[str, typer.Option(help="The address to listen on. There is no password.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Print the address only.")]
Terminal = Annotated[bool, typer.Option("--terminal", help="Stay in the terminal: no server.")]
