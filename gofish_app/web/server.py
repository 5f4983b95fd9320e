"""Putting the server together, and running it."""

from __future__ import annotations

import contextlib
import mimetypes
import socket
import threading
import webbrowser
from collections.abc import Callable, Mapping
from pathlib import Path

import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from gofish_agents.records import Record
from gofish_app.table.menu import Menu
from gofish_app.web.guards import LOOPBACK_NAMES, install_guards
from gofish_app.web.lobby import Lobby
from gofish_app.web.options import LOOPBACK, USUAL_PORT
from gofish_app.web.play_api import play_routes
from gofish_app.web.replay_api import Shelf, replay_routes
from gofish_env.checks import Refusal, whole_number

STATIC = Path(__file__).with_name("static")


def play_app(lobby: Lobby, host: str = LOOPBACK) -> FastAPI:
    def finished_game(key: str) -> Record:
        return lobby.find(key).sitting.record()

    app = _app({"/": "play.html", "/replay": "replay.html"}, host)
    # One request at a time: neither a game nor a user's policy is safe across threads.
    lock = threading.Lock()
    app.include_router(play_routes(lobby, lock))
    app.include_router(replay_routes(finished_game, lobby.menu, None, lock))
    return app


def replay_app(
    records: Mapping[int, Record],
    menu: Menu,
    file: str,
    game: int,
    seat: int | None = None,
    host: str = LOOPBACK,
) -> FastAPI:
    shelf = Shelf(file, min(records), [r.rules.players for r in records.values()], game, seat)
    by_key = {str(number): record for number, record in records.items()}

    def game_in_file(key: str) -> Record:
        if key not in by_key:
            raise HTTPException(404, f"the games on show are {min(records)} to {max(records)}.")
        return by_key[key]

    app = _app({"/": "replay.html"}, host)
    app.include_router(replay_routes(game_in_file, menu, shelf, threading.Lock()))
    return app


def _app(pages: Mapping[str, str], host: str) -> FastAPI:
    # Windows' registry may call a script plain text, which a browser will not run.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(openapi_url=None)
    install_guards(app, {*LOOPBACK_NAMES, host.lower()})
    app.mount("/static", StaticFiles(directory=STATIC))
    for path, file in pages.items():
        app.add_route(path, _page(file))
    return app


def _page(file: str) -> Callable[[Request], FileResponse]:
    return lambda _: FileResponse(STATIC / file)


def listen(host: str, port: int | None) -> socket.socket:
    """A socket on `port`. For None it takes the usual port, or any free one if that is taken."""
    if host in ("", "0.0.0.0") or ":" in host:
        raise Refusal("--host takes the one name or IPv4 address that browsers will use.")
    if port is None:
        with contextlib.suppress(OSError):
            return socket.create_server((host, USUAL_PORT))
    try:
        return socket.create_server((host, whole_number("the port", port or 0, 0, 65535)))
    except OSError as error:
        raise Refusal(f"cannot listen on {host}, port {port or 0}: {error.strerror}.") from None


def make_server(app: FastAPI) -> uvicorn.Server:
    # Uvicorn's own log_config would close the log handlers that a policy's libraries have opened.
    config = uvicorn.Config(
        app, log_config=None, log_level="warning", lifespan="off", ws="none", proxy_headers=False
    )
    return uvicorn.Server(config)


def serve(app: FastAPI, host: str, port: int | None, open_browser: bool) -> None:
    with listen(host, port) as listener, contextlib.suppress(KeyboardInterrupt):
        url = f"http://{host}:{listener.getsockname()[1]}/"
        print(f"The table is at {url} (Ctrl+C closes it).", flush=True)
        if open_browser:
            # On a thread, since opening some browsers waits until they close.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        make_server(app).run([listener])
