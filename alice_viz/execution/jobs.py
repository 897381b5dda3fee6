"""A function called in a process of its own, which can be cancelled and outlives a page reload.

The process tells how it is doing in lines of JSON on its standard output: progress, warnings, and a result or an error.
"""

import atexit
import json
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from alice_viz.exceptions import NO_MEMORY, InputError
from alice_viz.execution.progress import reporting


class Job:
    """Calls ``function(**keywords)`` in ``folder``, with ``given`` on its standard input.

    The keywords and the result are JSON values, and a Path arrives as text.

    Attributes
    ----------
    step, share : the current step in words, and the share of the work that is done.
    error : why it failed, once it has.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        keywords: Mapping[str, Any],
        *,
        given: bytes = b"",
        folder: Path | None = None,
    ) -> None:
        self.started = time.monotonic()
        self.cancelled = False
        self.step, self.share = "Starting", 0.0
        self.warnings: list[str] = []
        self.error = "It was stopped by the system, perhaps for lack of memory."
        self.result: Any = None
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, function.__module__, function.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=folder,
        )
        call = json.dumps(keywords, default=os.fspath).encode() + b"\n" + given
        self._reader = threading.Thread(target=self._communicate, args=(call,), daemon=True)
        self._reader.start()
        atexit.register(self.cancel)

    def _communicate(self, call: bytes) -> None:
        assert self._process.stdin and self._process.stdout
        with suppress(OSError), self._process.stdin as stream:  # it may have ended already
            stream.write(call)
        with self._process.stdout as lines:
            for line in lines:
                with suppress(ValueError):  # half a line, from a process that was killed
                    self._note(*json.loads(line))
        self._process.wait()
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

    def wait(self) -> Any:
        """The result. A failure is raised as an InputError."""
        self._reader.join()
        if not self.succeeded:
            raise InputError(self.error)
        return self.result

    def cancel(self) -> None:
        """Ask it to stop and tidy up, then insist."""
        if self._process.poll() is None:
            self.cancelled = True
            self._process.terminate()
            try:
                self._process.wait(3)
            except subprocess.TimeoutExpired:
                self._process.kill()
        self._reader.join(3)


class _Events(logging.Handler):
    """The worker's end. It takes standard output for itself, so that nothing else can print into it."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._stream = os.fdopen(os.dup(sys.stdout.fileno()), "w")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def send(self, kind: str, content: Any) -> None:
        self._stream.write(json.dumps([kind, content]) + "\n")
        self._stream.flush()

    def emit(self, record: logging.LogRecord) -> None:
        self.send("warning", record.getMessage())


def _work(module: str, function: str) -> int:
    events = _Events()
    logging.getLogger("alice_viz").addHandler(events)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that cancelled work tidies up
    try:
        keywords = json.loads(sys.stdin.buffer.readline())
        with reporting(lambda step, share: events.send("progress", [step, share])):
            events.send("result", getattr(import_module(module), function)(**keywords))
        return 0
    except InputError as error:
        events.send("error", str(error))
    except MemoryError:
        events.send("error", NO_MEMORY)
    except Exception as error:
        events.send("error", f"{type(error).__name__}: {error}")
    return 1


if __name__ == "__main__":
    sys.exit(_work(*sys.argv[1:]))
