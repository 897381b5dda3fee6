"""Starting the dashboard from the command line."""

import atexit
import contextlib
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
from alice_viz.ui import housekeeping, starting
from alice_viz.ui.configuration import CONFIG as CONFIG
from alice_viz.ui.configuration import address_of, own_setting, put_in_force, settings_for
from alice_viz.ui.hosting import HOSTING
from alice_viz.ui.routes import app_options

FIRST_PORT = 8501
_SHELL = "alice_viz.ui.shell"
"""Both threads enter the library by this one module, so Python's import lock makes one wait for the other."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def serve(
    runs: Sequence[Path],
    *,
    host: str,
    port: int | None,
    browser: bool,
    folder: Path | None,
    results: Path | None,
    read_only: bool = False,
    overrides: dict[str, Any] | None = None,
) -> None:
    """Serve until interrupted. Beyond loopback the dashboard is read-only. ``overrides`` are Streamlit's settings."""
    HOSTING.runs = [path.resolve() for path in runs]
    HOSTING.results = results and results.resolve()
    HOSTING.read_only = read_only or not is_loopback(host)
    HOSTING.folder = None if HOSTING.read_only or folder is None else folder.resolve()
    if HOSTING.read_only:
        from alice_viz.execution.cache import stop_writing

        stop_writing()
    if runs:  # a damaged run is reported here, and not on a page
        from alice_viz.ui.workspace import open_run

        for path in HOSTING.runs:
            open_run(path)
    port = _free_port(host, own_setting("server.port") if port is None else port)
    config = settings_for(host, port, local=is_loopback(host), read_only=HOSTING.read_only, browser=browser)
    config |= overrides or {}
    put_in_force(config)
    if browser:
        print(f"URL: {address_of(host, port)}", flush=True)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, _stop)
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it
            signal.signal(signal.SIGHUP, _stop)
    housekeeping.keep_memory_level()
    starting.skip_component_search()
    threading.Thread(target=_warm_up, daemon=True).start()
    st.App(_main, **app_options()).run(config=config)


def serve_for_caller(run: str, port: int, temporary: str | None, secret: str = "") -> None:
    """The job behind `Run.serve`. If the caller is killed, this removes the caller's ``temporary`` folder.

    Under a ``secret`` path it answers to any name, as a page of another site cannot know that path.
    """
    overrides = {"server.baseUrlPath": secret} | ({"server.allowedHosts": ["*"]} if secret else {})

    def end() -> None:
        if temporary:
            shutil.rmtree(temporary, ignore_errors=True)
        _stop()

    when_caller_ends(end)
    try:
        serve([Path(run)], host="127.0.0.1", port=port, browser=False, folder=None, results=None, overrides=overrides)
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
    with starting.importing():
        workspace = import_module(_SHELL).workspace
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
