"""The server's first seconds, in which it and the browser each load their own code. Nothing heavy is imported here."""

import gc
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.components.v2 import manifest_scanner

_SWITCH_SECONDS = 0.0002
_LOADER = """<script>
window.aliceVizScripts = Object.fromEntries(%s.map((src) => {
  const script = document.head.appendChild(Object.assign(document.createElement("script"), { src }));
  const loaded = new Promise((onload, onerror) => Object.assign(script, { onload, onerror }));
  loaded.catch(() => delete window.aliceVizScripts[src]);
  return [src, loaded];
}));
</script>"""
"""assets/mount.js waits for these promises, and itself loads a script that has none."""
_FOR_ANOTHER_BODY = (b"accept-encoding", b"if-none-match", b"if-modified-since", b"range")


def skip_component_search() -> None:
    """Before it listens, Streamlit reads every installed package's metadata for components. Ours are not packaged."""
    manifest_scanner.scan_component_manifests = lambda max_workers=None: []


class EarlyScripts:
    """Adds scripts to Streamlit's page. Plotly takes a second to load, which passes while the server imports."""

    def __init__(self, app: ASGIApp, addresses: Sequence[str]) -> None:
        self._app, self._loader = app, (_LOADER % json.dumps(addresses)).encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_navigation = scope["type"] == "http" and Headers(scope=scope).get("accept", "").startswith("text/html")
        if not is_navigation or "." in scope["path"].rpartition("/")[2]:  # a download has an ending, and a page none
            return await self._app(scope, receive, send)
        start: Message = {}
        body = bytearray()

        async def with_loader(message: Message) -> None:
            if message["type"] == "http.response.start":
                start.update(message)
                return
            body.extend(message.get("body", b""))
            if not message.get("more_body"):
                page = bytes(body).replace(b"</head>", self._loader + b"</head>", 1)
                if body:
                    MutableHeaders(scope=start)["content-length"] = str(len(page))
                await send(start)
                await send({"type": "http.response.body", "body": page})

        headers = [header for header in scope["headers"] if header[0] not in _FOR_ANOTHER_BODY]
        return await self._app({**scope, "headers": headers, "extensions": {}}, receive, with_loader)


@contextmanager
def importing() -> Iterator[None]:
    """Around a long import in a thread beside the server's.

    Python would make the server wait 5 ms for its turn at each step of each request, and would search the new
    modules for garbage again and again: now, and after each rerun.
    """
    interval = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        sys.setswitchinterval(interval)
