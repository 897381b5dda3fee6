"""Slow work in a process of its own, which can be cancelled and outlives a page reload."""

import atexit
import io
import os
import re
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path

IMAGE_ROOT = "ALICE_VIZ_IMAGE_ROOT"


class Job:
    """Runs ``python -m MODULE ARGUMENTS`` in ``folder``, and keeps what it writes to standard error.

    ``given`` is its standard input, and ``root`` the folder that a table's image paths must stay inside.
    """

    def __init__(
        self,
        module: str,
        arguments: Sequence[str],
        *,
        given: bytes = b"",
        folder: Path | None = None,
        root: Path | None = None,
    ) -> None:
        self.started = time.monotonic()
        self.cancelled = False
        self.share: float | None = None  # of the current step, where it is known
        self._lines: deque[str] = deque(maxlen=200)
        command = [sys.executable, "-P", "-m", module, *arguments]
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd=folder,
            env=os.environ | ({IMAGE_ROOT: str(root)} if root else {}),
        )
        self._reader = threading.Thread(target=self._communicate, args=(given,), daemon=True)
        self._reader.start()
        atexit.register(self.cancel)

    def _communicate(self, given: bytes) -> None:
        assert self._process.stdin and self._process.stderr
        try:
            with self._process.stdin as stream:
                stream.write(given)
        except OSError:
            pass  # it has ended already, and says why below
        # Text mode also ends a line at each redrawing of a progress bar.
        with io.TextIOWrapper(self._process.stderr, errors="replace") as lines:
            for line in lines:
                if bar := re.match(r"(.*?):\s+(\d+)%\|", line):
                    self.share = int(bar[2]) / 100
                elif text := line.strip():
                    self._lines.append(text)
                    self.share = None
        self._process.wait()
        atexit.unregister(self.cancel)

    @property
    def running(self) -> bool:
        return self._reader.is_alive()

    @property
    def succeeded(self) -> bool:
        return not self.running and self._process.returncode == 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def lines(self) -> list[str]:
        return list(self._lines)

    @property
    def latest(self) -> str:
        """The step that it is at, or why it failed."""
        return self._lines[-1] if self._lines else "Starting" if self.running else "It was stopped by the system"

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
