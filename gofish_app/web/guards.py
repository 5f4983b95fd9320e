"""What the server refuses before it looks at a request, and how it words every refusal."""

import re
from collections.abc import Awaitable, Callable, Collection

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from gofish_app.table.human_game import OpponentFailed
from gofish_app.table.names import printable
from gofish_env.utils.checks import Refusal

MAX_BODY_BYTES = 4096
MAX_ERROR_LENGTH = 400
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def refusal(status: int, reason: str) -> Response:
    # The reason may quote the request, which may hold anything.
    return JSONResponse({"error": printable(reason[:MAX_ERROR_LENGTH])}, status)


def _screen(request: Request, hosts: Collection[str]) -> Response | None:
    headers = request.headers
    host = headers.get("host", "").lower()
    # Any port will do, since a tunnel may change it. A rebound name is what must not get in.
    if re.sub(r":[0-9]+$", "", host) not in hosts:
        return refusal(403, "this server does not answer to that host name.")
    from_elsewhere = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    is_link_to_page = request.method == "GET" and request.url.path in ("/", "/replay")
    own_origin = f"http://{host}"
    if headers.get("origin", own_origin) != own_origin or (from_elsewhere and not is_link_to_page):
        return refusal(403, "this server answers only its own page.")
    if "transfer-encoding" in headers:
        return refusal(411, "a request must state its length.")
    if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return refusal(413, f"a request may hold at most {MAX_BODY_BYTES:,} bytes.")
    return None


def install_guards(app: FastAPI, hosts: Collection[str]) -> None:
    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = _screen(request, hosts) or await answer(request)
        response.headers.update(_HEADERS)
        return response

    # Starlette raises an `Exception` again once it is answered, so the server logs its traceback.
    for kind in (HTTPException, RequestValidationError, Refusal, Exception):
        app.add_exception_handler(kind, _answer_to)


def _answer_to(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        return refusal(400, f"the request is malformed at {where}: {fault['msg']}.")
    if isinstance(error, OpponentFailed):
        return refusal(500, f"{error} The game is unchanged, and the terminal has the details.")
    if isinstance(error, Refusal):
        return refusal(400, str(error))
    return refusal(500, "the server failed, and the terminal has the details.")
