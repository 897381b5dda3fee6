"""Running out of memory, told from other failures. Libraries report it in many ways, and often as a damaged file."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from alice_viz.exceptions import NO_MEMORY, InputError
from alice_viz.text import in_bytes

_WORDS = re.compile(
    r"out of memory|not enough memory|(can't|cannot|failed to|unable to) allocate|bad_alloc|bad allocation"
    r"|can't start new thread|failed to launch worker thread|failed to map segment",
    re.IGNORECASE,
)
_ASKED = re.compile(r"(?:allocate|alloc of size) ([\d.]+) ?([KMGTPE]iB)?")
_CAPS = ("RLIMIT_AS", "RLIMIT_DATA")
_PAGING_FILE_FULL = 1455
_CAUSE, _REMEDY = NO_MEMORY.split(". ")


@contextmanager
def telling_of_memory() -> Iterator[None]:
    """Any error that goes back to a lack of memory becomes an InputError that says so."""
    try:
        yield
    except Exception as error:
        if (lack := lack_of_memory(error)) is None or (isinstance(error, InputError) and _CAUSE in str(error)):
            raise
        raise InputError(_in_words(lack)) from None


def lack_of_memory(error: BaseException | None) -> BaseException | None:
    """This error, or one that it was raised in place of, if that is for lack of memory."""
    while error is not None and not _is_lack(error):
        error = error.__context__
    return error


def _is_lack(error: BaseException) -> bool:
    if isinstance(error, OSError) and error.errno:
        return error.errno == errno.ENOMEM or getattr(error, "winerror", None) == _PAGING_FILE_FULL
    # These kinds quote users' text, which may say anything.
    may_quote = isinstance(error, ValueError | LookupError | TypeError)
    return isinstance(error, MemoryError) or (not may_quote and bool(_WORDS.search(str(error))))


def _in_words(lack: BaseException) -> str:
    facts = []
    if asked := _ASKED.search(str(lack)):
        steps = " KMGTPE".index(asked[2][0]) if asked[2] else 0
        facts.append(f"it needed {in_bytes(int(float(asked[1]) * 1024**steps))} more")
    if cap := process_limit(*_CAPS):
        facts.append(f"this process has a limit of {in_bytes(cap)}")
    return f"{_CAUSE}: {', and '.join(facts)}. {_REMEDY}" if facts else NO_MEMORY


def check_memory(size: int) -> None:
    """Fail now, and not once the memory has been filled, if this process may never have that much."""
    if size > (process_limit(*_CAPS) or size):
        raise MemoryError(f"Unable to allocate {size} bytes")


def spare_address_space() -> None:
    """Before pyarrow is imported. Its own allocator sets 1 GB aside, which counts against a limit though unused."""
    if process_limit(*_CAPS):
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def process_limit(*names: str) -> int | None:
    """The lowest that `ulimit` has set. Windows has none."""
    try:
        import resource
    except ImportError:
        return None
    limits = (resource.getrlimit(getattr(resource, name))[0] for name in names)
    return min((limit for limit in limits if limit != resource.RLIM_INFINITY), default=None)
