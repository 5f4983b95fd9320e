"""The options of the verbs that open a page. Quick to import."""

from __future__ import annotations

from typing import Annotated

import typer

from gofish_env.utils.checks import Refusal

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8642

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


def require_one_front_end(terminal: bool, host: str, port: int | None) -> None:
    if terminal and (port is not None or host != LOOPBACK):
        raise Refusal("--terminal starts no server, so it takes neither --port nor --host.")
