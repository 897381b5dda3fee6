"""What the server gives the browser besides Streamlit's pages: two scripts, and a card and a preview for each input."""

import re
import zlib
from functools import cache
from typing import Any

from starlette.middleware import Middleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit.web.server.starlette.starlette_websocket import is_host_allowed

from alice_viz.resources import plotly_script, views_script
from alice_viz.ui import failures
from alice_viz.ui.configuration import base_path
from alice_viz.ui.starting import EarlyScripts

_UNKNOWN_HOST = "This server does not answer to that name. Whoever runs it can add the name to server.allowedHosts."
_FOR_GOOD = {"Cache-Control": "private, max-age=31536000, immutable"}
_AS_IT_IS = {"Content-Encoding": "identity"}
"""Compressing Plotly's 5 MB takes longer than sending them to this machine or its neighbours."""
_COMPILE_AT_ONCE = b"//# allFunctionsCalledOnLoad\n"
"""V8's hint to compile a script while it arrives, on another thread than the page's."""


@cache
def script_addresses() -> tuple[str, str]:
    """The views' and Plotly's addresses, which change with their content."""
    return (
        f"alice/views.js?{zlib.crc32(views_script().encode())}",
        f"alice/plotly.js?{plotly_script().stat().st_size}",
    )


def cards_address(token: str) -> str:
    return f"alice/cards/{token}/"


def previews_address(token: str) -> str:
    return f"alice/previews/{token}"


def _previews(request: Request) -> Response:
    from alice_viz.figures.inputs import preview
    from alice_viz.ui.workspace import by_token

    record, asked = by_token(request.path_params["token"]), request.query_params.get("rows", "")
    if record is None or (record.test.images is None and not record.test.text_column):
        return PlainTextResponse("There are no such pictures or texts.", 404)
    rows = [int(row) for row in asked.split(",")] if re.fullmatch(r"[0-9]{1,12}(,[0-9]{1,12}){0,199}", asked) else []
    if not rows or max(rows) >= len(record.test):
        return PlainTextResponse("Ask for up to 200 of the test rows, by their numbers.", 404)
    return JSONResponse([preview(record.test, row) for row in rows], headers=_FOR_GOOD)


def _card(request: Request) -> Response:
    from alice_viz.ui.workspace import by_token  # not at the top, where it would hold up the server's start

    record, row = by_token(request.path_params["token"]), request.path_params["row"]
    if record is None or row >= len(record.test):
        return PlainTextResponse("There is no such row.", 404)
    from alice_viz.figures.inputs import hover_card

    return HTMLResponse(hover_card(record.test, row), headers=_FOR_GOOD)


class KnownHosts:
    """Streamlit applies ``server.allowedHosts`` to its socket only. This applies it to every request."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not is_host_allowed(HTTPConnection(scope).headers.get("host")):
            return await PlainTextResponse(_UNKNOWN_HOST, 403)(scope, receive, send)
        return await self._app(scope, receive, send)


def _views(request: Request) -> Response:
    return Response(views_script(), headers=_FOR_GOOD, media_type="text/javascript")


def _plotly(request: Request) -> Response:
    """In one piece, as each of a file's many would wait for its turn while the server computes the first page."""
    return Response(
        _COMPILE_AT_ONCE + plotly_script().read_bytes(), headers=_FOR_GOOD | _AS_IT_IS, media_type="text/javascript"
    )


def _failed(request: Request, error: Exception) -> Response:
    """The server logs the traceback."""
    return PlainTextResponse(failures.in_words(error), 500)


def app_options() -> dict[str, Any]:
    """The keywords of `st.App`. The routes lie under ``server.baseUrlPath``, and pages name them relatively."""
    answers = {
        "views.js": _views,
        "plotly.js": _plotly,
        "cards/{token}/{row:int}": _card,
        "previews/{token}": _previews,
    }
    return {
        "routes": [Route(f"{base_path()}/alice/{path}", answer) for path, answer in answers.items()],
        "middleware": [Middleware(KnownHosts), Middleware(EarlyScripts, script_addresses())],
        "on_script_error": failures.show_uncaught,
        "exception_handlers": {Exception: _failed},
    }
