"""`Dashboard`: a run's dashboard, served by a process of its own while Python goes on."""

from __future__ import annotations

import atexit
import logging
import math
import os
import secrets
import shutil
import socket
import sys
import tempfile
import threading
import time
import uuid
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary

from alice_viz.bounds import checked_number
from alice_viz.exceptions import InputError
from alice_viz.execution.files import write_file
from alice_viz.execution.jobs import Job
from alice_viz.figures.html import macros
from alice_viz.store import storage
from alice_viz.store.batches import CERTIFYING, MONITORED
from alice_viz.store.record import Record

_HOST = "127.0.0.1"
_SERVER = "alice_viz.ui.server:serve_for_caller"
_START_SECONDS = 180
_UNSAVED = "This run is not saved: what you add in the dashboard ends with Python, unless you call run.save(path)."

_LOCK = threading.RLock()
_RUNNING: dict[Path | str, Dashboard] = {}
"""By the run's folder or else its fingerprint, so that a cell that analyses and serves can be run again."""
_BATCHES: WeakKeyDictionary[Record, dict[Path, bytes]] = WeakKeyDictionary()
"""The files of the batches that were added in an unsaved run's dashboard, until the run has a folder again."""

logger = logging.getLogger(__name__)


@dataclass(eq=False, repr=False)
class Dashboard:
    """A run's dashboard, as `Run.serve` returns it. A notebook shows it inline.

    It answers on this machine alone, until `stop`, the end of a ``with`` block or the end of Python. What people add
    in it belongs to the run. An unsaved run holds that in memory, and `Run.save` stores it.

    Attributes
    ----------
    url : str
        Its address, for a browser on this machine.

    Examples
    --------
    >>> import alice_viz
    >>> from sklearn.datasets import load_wine
    >>> wine = load_wine(as_frame=True).frame
    >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
    >>> with run.serve() as dashboard:
    ...     dashboard.url.startswith("http://127.0.0.1:")
    True
    """

    _record: Record
    _port: int
    _height: int
    _job: Job | None = None
    _copy: Path | None = None
    _displays: list[Any] = field(default_factory=list)
    _shown_in_cell: int | None = None
    _secret: str = field(default_factory=lambda: secrets.token_hex(16) if _hub_prefix() else "")
    """Under JupyterHub the server cannot know the name that it is reached by, so it lies under a secret path."""

    @property
    def url(self) -> str:
        """Its address, for a browser on this machine."""
        return f"http://{_HOST}:{self._port}{self._base}"

    def stop(self) -> None:
        """Stop the server and free its port. Stopping it again does nothing.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> dashboard = alice_viz.analyze(wine, target="target", model="fit:logistic").serve()
        >>> dashboard.stop()
        >>> dashboard
        Dashboard(stopped)
        """
        with _LOCK:
            self._end()
            self._redraw()
            self._displays.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"Dashboard({self._name} at {self.url})" if self._running else "Dashboard(stopped)"

    def _repr_html_(self) -> str:
        if not self._running:
            return str(macros("dashboard").stopped())
        name, caveat = f"alice-viz-{uuid.uuid4().hex}", "" if self._record.path else _UNSAVED
        if self._secret:
            proxied = f"{_hub_prefix().rstrip('/')}/proxy/{self._port}{self._base}/"
            return str(macros("dashboard").hub_frame(proxied, self._height, self._name, caveat))
        return str(macros("dashboard").frame(name, self.url, self._port, self._height, self._name, caveat))

    def _ipython_display_(self) -> None:
        """Once in a cell, which `Run.serve` may have done before the cell's value is shown."""
        ipython = sys.modules["IPython"]
        cell = getattr(_notebook(), "execution_count", None)
        if cell is None or cell != self._shown_in_cell:
            self._shown_in_cell = cell
            self._displays.append(ipython.display.display(self._forms(), raw=True, display_id=True))

    def _forms(self) -> dict[str, str]:
        return {"text/html": self._repr_html_(), "text/plain": repr(self)}

    def _redraw(self) -> None:
        for display in filter(None, self._displays):
            display.update(self._forms(), raw=True)

    @property
    def _base(self) -> str:
        return self._secret and f"/{self._secret}"

    @property
    def _name(self) -> str:
        return self._record.path.name if self._record.path else "Unsaved run"

    @property
    def _running(self) -> bool:
        return self._job is not None and self._job.running

    def _start(self) -> None:
        record = self._record
        try:
            if record.path is None:
                self._copy = _temporary_folder() / self._name
                _lend(record, self._copy)
            call = {"run": record.path or self._copy, "port": self._port, "temporary": self._copy and self._copy.parent}
            self._job = Job(_SERVER, call | {"secret": self._secret}, lasting=True)
            _RUNNING[_key(record)] = self
            atexit.register(self._end)
            _await_answer(self._job, self._port, self._base)
        except BaseException:
            self._end()
            raise

    def _end(self) -> None:
        atexit.unregister(self._end)
        if _RUNNING.get(_key(self._record)) is self:
            del _RUNNING[_key(self._record)]
        if self._job:
            self._job.cancel()
        if self._copy:
            _take_back(self._record, self._copy)
            shutil.rmtree(self._copy.parent, ignore_errors=True)
        self._job = self._copy = None

    def _pass_to(self, record: Record) -> None:
        """The same analysis, made again, keeps what people added, as in a folder. Its other columns may differ."""
        if self._copy and record is not self._record:
            if self._record.notes.operating_point and not record.notes.operating_point:
                logger.warning(
                    "This analysis has a dashboard already, and takes over its saved operating point. "
                    "To start without one, stop that dashboard and analyse again."
                )
            _take_back(self._record, self._copy)
            _lend(record, self._copy)
        self._record = record


def open_dashboard(record: Record, *, port: int | None, height: int) -> Dashboard:
    """Start the run's dashboard unless it is running, and show it or say where it is."""
    port = None if port is None else int(checked_number("port", port, 1, 65535))
    height = int(checked_number("height", height, 100, math.inf))
    if record.path and storage.read_manifest(record.path)["fingerprint"] != record.provenance.fingerprint:
        logger.warning("Another analysis has replaced this run in %s, and the dashboard shows that one.", record.path)
    with _LOCK:
        dashboard = _RUNNING.get(_key(record)) or Dashboard(record, 0, height)
        stays = dashboard._running and port in (None, dashboard._port)
        port = dashboard._port if stays else _free_port(port)
        dashboard._pass_to(record)
        dashboard._port, dashboard._height = port, height
        if not stays:
            dashboard._end()
            dashboard._start()
            dashboard._redraw()
    if _notebook():
        dashboard._ipython_display_()
    else:
        caveat = "" if record.path else f"\n{_UNSAVED}"
        print(f"The dashboard is at {dashboard.url} until you stop it or Python ends.{caveat}", file=sys.stderr)
    return dashboard


def follow_save(before: Record, after: Record) -> None:
    """The run was saved: its folder gets the batches that were added to it, and its dashboard moves there."""
    assert after.path is not None
    with _LOCK:
        dashboard = _RUNNING.get(_key(before))
        if dashboard and dashboard._copy and dashboard._record is not before:  # it has passed to a later run
            dashboard = None
        if dashboard is None or before.path == after.path:
            _give_batches(before, after.path)
            return
        was_running = dashboard._running
        dashboard._end()
        _give_batches(before, after.path)
        if replaced := _RUNNING.get(after.path):
            replaced.stop()
        dashboard._record = after
        if was_running:
            try:
                dashboard._start()
            except InputError as error:
                logger.warning("The run is saved. %s", error)
        dashboard._redraw()


def _key(record: Record) -> Path | str:
    return record.path or record.provenance.fingerprint


def _notebook() -> Any:
    """IPython's shell, if this is a Jupyter kernel."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


def _hub_prefix() -> str:
    """The path of this user's server under JupyterHub, or nothing."""
    return os.environ.get("JUPYTERHUB_SERVICE_PREFIX", "")


def _temporary_folder() -> Path:
    try:
        return Path(tempfile.mkdtemp(prefix="alice-viz-")).resolve()
    except OSError as error:
        raise InputError(
            f"No temporary folder can be made for the dashboard ({error.strerror}). Store the run first, with Run.save."
        ) from None


def _lend(record: Record, copy: Path) -> None:
    storage.save(record, copy, overwrite=True)
    _give_batches(record, copy)
    record.notes.lend_to(copy)


def _take_back(record: Record, copy: Path) -> None:
    record.notes.take_back()
    files = [file for folder in (MONITORED, CERTIFYING) for file in (copy / folder).glob("*.npz")]
    _BATCHES[record] = _BATCHES.get(record, {}) | {file.relative_to(copy): file.read_bytes() for file in files}


def _give_batches(record: Record, folder: Path) -> None:
    for name, content in _BATCHES.get(record, {}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        write_file(folder / name, content)
    _BATCHES.pop(record, None)


def _free_port(wanted: int | None) -> int:
    """By default the system picks one, so that a notebook's old output does not show someone else's run."""
    try:
        with socket.create_server((_HOST, wanted or 0)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(
            f"The dashboard cannot listen on port {wanted or 0} ({cause}). Give another port, or none for a free one."
        ) from None


def _await_answer(job: Job, port: int, base: str) -> None:
    while job.running and job.seconds < _START_SECONDS:
        if _answers(port, base):
            return
        time.sleep(0.05)
    cause = f"It gave no answer in {_START_SECONDS} seconds." if job.running else f"{job.error.rstrip('.')}."
    raise InputError(
        f"The dashboard did not start. {cause} For the server's own messages, run `alice-viz serve` on the saved run."
    )


def _answers(port: int, base: str = "") -> bool:
    """Unlike urllib, http.client knows no proxy."""
    try:
        with closing(HTTPConnection(_HOST, port, timeout=2)) as connection:
            connection.request("GET", f"{base}/_stcore/health")
            with connection.getresponse() as response:
                return response.status == 200
    except (OSError, HTTPException):
        return False


def _disown() -> None:
    """A fork that exits must leave the dashboards and their folders alone."""
    for dashboard in _RUNNING.values():
        dashboard._job = dashboard._copy = None
    _RUNNING.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
