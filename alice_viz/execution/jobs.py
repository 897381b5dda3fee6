"""A function called in a process of its own, which can be cancelled and ends with its caller.

The process tells how it is doing in lines of JSON on its standard output: progress, warnings, and a result or an error.
Its standard input stays open, and the system closes that however the caller ends.
"""

import atexit
import io
import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any
from weakref import WeakSet

from alice_viz.exceptions import InputError
from alice_viz.execution.memory import telling_of_memory
from alice_viz.execution.progress import reporting
from alice_viz.execution.signals import stopping_on_signals

if sys.platform == "win32":
    _APART: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    _APART: dict[str, Any] = {"start_new_session": True}
_TIDYING_SECONDS = 3
_LIFELINES: WeakSet[IO[bytes]] = WeakSet()


class Job:
    """Calls ``function(**keywords)`` in ``folder``, with ``given`` on its standard input.

    The keywords and the result are JSON values, and a Path arrives as text. A function that the caller must not import
    is named as "module:function". A job gets none of the caller's interrupts. If the caller is killed, the job
    removes the caller's ``temporary`` folder and stops; a ``lasting`` one sees to that itself, by `when_caller_ends`.

    Attributes
    ----------
    step, share : the current step in words, and the share of the work that is done.
    error : why it failed, once it has.
    """

    def __init__(
        self,
        function: Callable[..., Any] | str,
        keywords: Mapping[str, Any],
        *,
        given: bytes = b"",
        folder: Path | None = None,
        temporary: Path | None = None,
        lasting: bool = False,
    ) -> None:
        self.started = time.monotonic()
        self.cancelled = False
        self.step, self.share = "Starting", 0.0
        self.warnings: list[str] = []
        self.error = "It was stopped by the system, perhaps for lack of memory."
        self.result: Any = None
        names = function.split(":") if isinstance(function, str) else (function.__module__, function.__name__)
        self._process: subprocess.Popen[bytes] = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *names],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            **_APART,
        )
        call = json.dumps([keywords, len(given), temporary, lasting], default=os.fspath).encode() + b"\n"
        self._reader = threading.Thread(target=self._communicate, args=([call, given],), daemon=True)
        atexit.register(self.cancel)
        self._reader.start()

    def _communicate(self, unsent: list[bytes]) -> None:
        assert self._process.stdin and self._process.stdout
        stream = self._process.stdin
        with suppress(OSError):  # it may have ended already
            while unsent:  # so that a large input is not held while the job runs
                stream.write(unsent.pop(0))
            stream.flush()
            _LIFELINES.add(stream)
        with self._process.stdout as lines:
            for line in lines:
                with suppress(ValueError):  # half a line, from a process that was killed
                    self._note(*json.loads(line))
        self._process.wait()
        with suppress(OSError):
            stream.close()
        atexit.unregister(self.cancel)

    def _note(self, kind: str, content: Any) -> None:
        if kind == "progress":
            self.step, self.share = content
        elif kind == "warning":
            self.warnings.append(content)
        elif kind == "error":
            self.error = content
        else:
            self.result = content

    @property
    def running(self) -> bool:
        return self._reader.is_alive()

    @property
    def succeeded(self) -> bool:
        return not self.running and self._process.returncode == 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def join(self) -> None:
        self._reader.join()

    def wait(self) -> Any:
        """The result. A failure is raised as an InputError."""
        self.join()
        if not self.succeeded:
            raise InputError(self.error)
        return self.result

    def cancel(self) -> None:
        """Ask it to stop and tidy up, then insist."""
        if self._process.poll() is None:
            self.cancelled = True
            self._process.terminate()
            try:
                self._process.wait(_TIDYING_SECONDS)
            except subprocess.TimeoutExpired:
                self._process.kill()
        self._reader.join(_TIDYING_SECONDS)


def when_caller_ends(action: Callable[[], None]) -> None:
    """In a job's process, once."""
    lifeline = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:  # on Windows, a waiting read of standard input blocks imports
        os.dup2(nothing.fileno(), 0)

    def watch() -> None:
        with suppress(OSError):
            os.read(lifeline, 1)
        action()

    threading.Thread(target=watch, daemon=True).start()


def _stop_without_caller(temporary: str | None) -> None:
    """What `Job.cancel` would have done."""
    if temporary:
        atexit.register(shutil.rmtree, temporary, ignore_errors=True)  # the work may fail and exit first
        shutil.rmtree(temporary, ignore_errors=True)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_TIDYING_SECONDS)
    os._exit(1)


def _drop_lifelines() -> None:
    """A fork, such as a DataLoader's worker, must not keep a job alive after the caller."""
    for stream in _LIFELINES:
        stream.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_drop_lifelines)


class _Events(logging.Handler):
    """The worker's end. It takes standard output for itself, so that nothing else can print into it."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._stream = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def send(self, kind: str, content: Any) -> None:
        self._stream.write(json.dumps([kind, content]) + "\n")
        self._stream.flush()

    def emit(self, record: logging.LogRecord) -> None:
        self.send("warning", record.getMessage())


def _work(module: str, function: str) -> int:
    events = _Events()
    logging.getLogger("alice_viz").addHandler(events)
    try:
        keywords, size, temporary, lasting = json.loads(sys.stdin.buffer.readline())
        sys.stdin = io.TextIOWrapper(io.BytesIO(sys.stdin.buffer.read(size)), encoding="utf-8")
        if not lasting:
            when_caller_ends(lambda: _stop_without_caller(temporary))
        with (
            stopping_on_signals(),  # so that cancelled work tidies up
            telling_of_memory(),
            reporting(lambda step, share: events.send("progress", [step, share])),
        ):
            events.send("result", getattr(import_module(module), function)(**keywords))
        return 0
    except InputError as error:
        events.send("error", str(error))
    except Exception as error:
        events.send("error", f"{type(error).__name__}: {error}")
    return 1


if __name__ == "__main__":
    sys.exit(_work(*sys.argv[1:]))
