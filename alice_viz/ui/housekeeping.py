"""Keeping the memory of a server that runs for days level."""

import contextlib
import ctypes
import threading
import time

_M_ARENA_MAX = -8
_TRIM_EVERY_SECONDS = 5


def keep_memory_level() -> None:
    """glibc gives each thread a heap of its own and keeps what is freed there, and each rerun is a new thread."""
    with contextlib.suppress(OSError, AttributeError):  # another C library
        libc = ctypes.CDLL("libc.so.6")
        trim = libc.malloc_trim
        libc.mallopt(_M_ARENA_MAX, 1)

        def trim_now_and_then() -> None:
            while True:
                time.sleep(_TRIM_EVERY_SECONDS)
                trim(0)

        threading.Thread(target=trim_now_and_then, daemon=True).start()
