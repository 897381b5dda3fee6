"""Starting the dashboard from the command line."""

import contextlib
import ipaddress
import socket
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from alice_viz.demo.stored import ensure_demo
from alice_viz.exceptions import InputError
from alice_viz.resources import ASSETS
from alice_viz.ui.routes import MIDDLEWARE, ROUTES
from alice_viz.ui.shell import main
from alice_viz.ui.workspace import WORKSPACE, open_run

FIRST_PORT = 8501
CONFIG: dict[str, Any] = {
    "server.address": "127.0.0.1",
    "server.allowedHosts": ["localhost", "127.0.0.1", "::1"],
    "server.fileWatcherType": "none",
    "server.showEmailPrompt": False,
    "server.maxUploadSize": 2048,
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "viewer",
    "client.showErrorLinks": False,
    "runner.magicEnabled": False,
}
""".streamlit/config.toml says the same for `streamlit run app.py`, and a test keeps the two equal."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def serve(
    runs: Sequence[Path], *, host: str, port: int | None, browser: bool, folder: Path | None, results: Path | None
) -> None:
    """Serve until interrupted. Beyond loopback the dashboard is read-only."""
    WORKSPACE.runs = [path.resolve() for path in runs]
    WORKSPACE.results = results and results.resolve()
    WORKSPACE.read_only = not is_loopback(host)
    WORKSPACE.folder = None if WORKSPACE.read_only or folder is None else folder.resolve()
    for path in runs:
        open_run(path.resolve())
    config = CONFIG | {
        "server.address": host,
        "server.port": _free_port(host, port),
        # Colleagues reach a shared server under names that cannot be known here.
        "server.allowedHosts": [] if WORKSPACE.read_only else [*CONFIG["server.allowedHosts"], host],
        "server.headless": not browser,
        "theme.base": str(ASSETS / "theme.toml"),
    }
    if WORKSPACE.read_only:
        # With an address of its own, Streamlit does not ask a public service for this machine's.
        shown = socket.gethostname() if host in ("0.0.0.0", "::") else host
        config |= {
            "browser.serverAddress": shown,
            "server.maxUploadSize": 1,
            "client.showErrorDetails": "none",
        }
    if not runs:
        threading.Thread(target=_build_demo_early, daemon=True).start()
    st.App(main, routes=ROUTES, middleware=MIDDLEWARE).run(config=config)


def _build_demo_early() -> None:
    with contextlib.suppress(InputError):  # the page tries again, and shows the message
        ensure_demo()


def _free_port(host: str, wanted: int | None) -> int:
    for port in [wanted] if wanted is not None else range(FIRST_PORT, FIRST_PORT + 100):
        try:
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
        except (OSError, OverflowError) as error:
            cause = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        else:
            return port
    raise InputError(f"Cannot listen on {host}, port {port} ({cause}). Choose another with --port or --host.")
