"""Putting the server together, and running it."""

from __future__ import annotations

import contextlib
import mimetypes
import re
import socket
import threading
import webbrowser
from collections.abc import Callable, Mapping
from pathlib import Path

import jinja2
import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from gofish_app.table.human_game import YOU
from gofish_app.table.menu import Menu
from gofish_app.table.record_index import RecordIndex
from gofish_app.web.guards import LOOPBACK_NAMES, install_guards
from gofish_app.web.lobby import Lobby
from gofish_app.web.options import LOOPBACK, USUAL_PORT
from gofish_app.web.play_api import play_routes
from gofish_app.web.replay_api import Opening, PlayedGame, index_routes, replay_routes
from gofish_env.utils.checks import Refusal, whole_number

STATIC = Path(__file__).with_name("static")
_SECONDS_TO_STOP = 1.0
_TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(STATIC), autoescape=True)


def play_app(lobby: Lobby, host: str = LOOPBACK) -> FastAPI:
    def finished_game(key: str) -> PlayedGame:
        game = lobby.find(key)
        with game.lock:
            return PlayedGame(
                game.human_game.record(), game.human_game.names, YOU, lobby.labels(game)
            )

    app = _app({"/": "play.html", "/replay": "replay.html"}, host)
    app.include_router(play_routes(lobby))
    app.include_router(replay_routes(finished_game, lobby.menu))
    return app


def replay_app(index: RecordIndex, menu: Menu, opening: Opening, host: str = LOOPBACK) -> FastAPI:
    def game_in_file(key: str) -> PlayedGame:
        if not re.fullmatch("[0-9]{1,9}", key) or not 1 <= int(key) <= len(index):
            raise HTTPException(404, f"the games on show are 1 to {len(index)}.")
        return PlayedGame(index[int(key)])

    app = _app({"/": "replay.html"}, host)
    app.include_router(index_routes(index, opening, menu))
    app.include_router(replay_routes(game_in_file, menu))
    return app


def _app(pages: Mapping[str, str], host: str) -> FastAPI:
    # Windows' registry may call a script plain text, which a browser will not run.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(openapi_url=None)
    install_guards(app, {*LOOPBACK_NAMES, host.lower()})
    for path, file in pages.items():
        app.add_route(path, _page(file))
    app.mount("/static", StaticFiles(directory=STATIC))
    return app


def _page(file: str) -> Callable[[Request], HTMLResponse]:
    markup = _TEMPLATES.get_template(file).render()
    return lambda _: HTMLResponse(markup)


def listen(host: str, port: int | None) -> socket.socket:
    """A socket on `port`. For None it takes the usual port, or any free one if that is taken."""
    if host in ("", "0.0.0.0") or ":" in host:
        raise Refusal("--host takes the one name or IPv4 address that browsers will use.")
    if port is None:
        with contextlib.suppress(OSError):
            return _listener(host, USUAL_PORT)
    try:
        return _listener(host, whole_number("the port", port or 0, 0, 65535))
    except OSError as error:
        raise Refusal(f"cannot listen on {host}, port {port or 0}: {error.strerror}.") from None


def _listener(host: str, port: int) -> socket.socket:
    listener = socket.create_server((host, port))
    # Or each answer's body waits for the browser to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(app: FastAPI) -> uvicorn.Server:
    # Uvicorn's own log_config would close the log handlers that a policy's libraries have opened.
    config = uvicorn.Config(
        app, log_config=None, log_level="warning", lifespan="off", ws="none", proxy_headers=False
    )
    return uvicorn.Server(config)


def serve(
    app: FastAPI, host: str, port: int | None, open_browser: bool, prepare: Callable[[], None]
) -> None:
    """`prepare` runs once the port is known to be free, and before anyone is told of it."""
    with listen(host, port) as listener, contextlib.suppress(KeyboardInterrupt):
        prepare()
        url = f"http://{host}:{listener.getsockname()[1]}/"
        print(f"The table is at {url} (Ctrl+C closes it).", flush=True)
        if open_browser:
            # On a thread, since opening some browsers waits until they close.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        _run_until_interrupted(make_server(app), listener)


def _run_until_interrupted(server: uvicorn.Server, listener: socket.socket) -> None:
    """On a daemon thread, whose workers are daemons too: Ctrl+C waits for no policy that thinks."""
    stopped = threading.Event()
    own = listener.dup()  # a slow server may still be using it when the caller closes the first

    def run() -> None:
        try:
            server.run([own])
        finally:
            own.close()
            stopped.set()

    threading.Thread(target=run, daemon=True).start()
    try:
        while not stopped.wait(_SECONDS_TO_STOP):  # on Windows, an endless wait is deaf to Ctrl+C
            pass
    finally:
        server.should_exit = True
        stopped.wait(_SECONDS_TO_STOP)
