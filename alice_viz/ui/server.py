"""Starting the dashboard from the command line."""

import atexit
import contextlib
import gc
import ipaddress
import os
import shutil
import signal
import socket
import threading
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import streamlit as st

from alice_viz.exceptions import InputError
from alice_viz.execution.jobs import when_caller_ends
from alice_viz.resources import ASSETS
from alice_viz.ui import housekeeping
from alice_viz.ui.hosting import HOSTING
from alice_viz.ui.routes import MIDDLEWARE, ROUTES

FIRST_PORT = 8501
_SHELL = "alice_viz.ui.shell"
"""Both threads enter the library by this one module, so Python's import lock makes one wait for the other."""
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
    HOSTING.runs = [path.resolve() for path in runs]
    HOSTING.results = results and results.resolve()
    HOSTING.read_only = not is_loopback(host)
    HOSTING.folder = None if HOSTING.read_only or folder is None else folder.resolve()
    if runs:  # a damaged run is reported here, and not on a page
        from alice_viz.ui.workspace import open_run

        for path in HOSTING.runs:
            open_run(path)
    config = CONFIG | {
        "server.address": host,
        "server.port": _free_port(host, port),
        # Colleagues reach a shared server under names that cannot be known here.
        "server.allowedHosts": [] if HOSTING.read_only else [*CONFIG["server.allowedHosts"], host],
        "server.headless": not browser,
        "theme.base": str(ASSETS / "theme.toml"),
    }
    shown = socket.gethostname() if host in ("0.0.0.0", "::") else host
    if HOSTING.read_only:
        # With an address of its own, Streamlit does not ask a public service for this machine's.
        config |= {
            "browser.serverAddress": shown,
            "server.maxUploadSize": 1,
            "client.showErrorDetails": "none",
        }
    if browser:
        # Streamlit's welcome would put an offer of its developer tools over the page. It also gives the address.
        config["logger.hideWelcomeMessage"] = True
        name = f"[{shown}]" if ":" in shown else shown
        print(f"URL: http://{name}:{config['server.port']}", flush=True)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, _stop)
    housekeeping.keep_memory_level()
    threading.Thread(target=_warm_up, daemon=True).start()
    st.App(_main, routes=ROUTES, middleware=MIDDLEWARE).run(config=config)


def serve_for_caller(run: str, port: int, temporary: str | None) -> None:
    """The job behind `Run.serve`. If the caller is killed, this removes the caller's ``temporary`` folder."""

    def end() -> None:
        if temporary:
            shutil.rmtree(temporary, ignore_errors=True)
        _stop()

    when_caller_ends(end)
    try:
        serve([Path(run)], host="127.0.0.1", port=port, browser=False, folder=None, results=None)
    except SystemExit:
        raise InputError(f"Streamlit refused its settings, or port {port} was taken meanwhile.") from None


def _stop(*signalled: object) -> None:
    """Stop the workers and remove the uploads. Python's own exit would free libraries under reruns still using them."""
    atexit._run_exitfuncs()
    os._exit(0)


def _main() -> None:
    import_module(_SHELL).main()


def _warm_up() -> None:
    """The server listens first, so that the library is imported while the browser loads Streamlit's own scripts."""
    workspace = import_module(_SHELL).workspace
    gc.freeze()  # Streamlit collects all garbage after each rerun, and need not search the modules for it
    with contextlib.suppress(InputError):  # the page tries again, and shows the message
        workspace.open_run(next(iter(workspace.available().values())))


def _free_port(host: str, wanted: int | None) -> int:
    for port in [wanted] if wanted is not None else range(FIRST_PORT, FIRST_PORT + 100):
        try:
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
        except (OSError, OverflowError) as error:
            cause = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        else:
            return port
    raise InputError(f"Cannot listen on {host}, port {port} ({cause}). Choose another with --port or --host.")
