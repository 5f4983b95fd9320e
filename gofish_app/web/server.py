"""Putting the server together, and running it."""

import contextlib
import json
import mimetypes
import socket
import threading
import time
import webbrowser
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from fastapi.templating import Jinja2Templates

from gofish_app.web import USUAL_PORT
from gofish_app.web.guards import LOOPBACK_NAMES, install_guards
from gofish_env.utils.checks import Refusal, whole_number

STATIC = Path(__file__).with_name("static")
_SECONDS_TO_STOP = 1.0
_TEMPLATES = Jinja2Templates(STATIC)


def make_app(pages: Mapping[str, str], host: str) -> FastAPI:
    """`pages` has the name of each path's template."""

    def page(request: Request) -> Response:
        return _TEMPLATES.TemplateResponse(request, pages[request.url.path])

    # Windows' registry may call a script plain text, which a browser will not run.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(openapi_url=None)
    install_guards(app, {*LOOPBACK_NAMES, host.lower()})
    for path in pages:
        app.add_route(path, page)
    app.mount("/static", StaticFiles(directory=STATIC))
    return app


def answer(**fields: Any) -> Response:
    """JSON, with dataclasses as objects. FastAPI's own encoder is slow on a long game."""
    text = json.dumps(fields, default=vars, separators=(",", ":"))
    return Response(text, media_type="application/json")


def listen(host: str, port: int | None) -> socket.socket:
    """A socket on `port`. For None it takes the usual port, or any free one if that is taken."""
    if host in ("", "0.0.0.0") or ":" in host:
        raise Refusal("--host takes the one name or IPv4 address that browsers will use.")
    if port is None:
        with contextlib.suppress(Refusal):
            return listen(host, USUAL_PORT)
    try:
        listener = socket.create_server((host, whole_number("the port", port or 0, 0, 65535)))
    except OSError as error:
        raise Refusal(f"cannot listen on {host}, port {port or 0}: {error.strerror}.") from None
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
    own = listener.dup()  # a slow server may still be using it when the caller closes the first
    (thread := threading.Thread(target=server.run, args=([own],), daemon=True)).start()
    try:
        while thread.is_alive():
            time.sleep(0.1)  # on Windows, an endless wait is deaf to Ctrl+C
    finally:
        server.should_exit = True
        thread.join(_SECONDS_TO_STOP)
