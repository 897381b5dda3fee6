"""The signals that ask a process to end, which by default gives it no chance to tidy up."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

_ENDING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


class Stopped(KeyboardInterrupt):
    """As Ctrl-C, from another signal."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def stopping_on_signals() -> AbstractContextManager[None]:
    """The first such signal raises Stopped. Later ones must not interrupt the tidying."""
    seen: list[int] = []

    def stop(number: int) -> None:
        seen.append(number)
        if len(seen) == 1:
            raise Stopped(number)

    return _handling(stop)


def before_ending(tidy: Callable[[], None]) -> AbstractContextManager[None]:
    """For a caller's own process, which then ends as it would have."""

    def end(number: int) -> None:
        tidy()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    return _handling(end)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """For a few quick steps that belong together. A signal, or Ctrl-C, takes effect after them."""
    caught: list[int] = []
    numbers = (signal.SIGINT, *_ENDING) if _is_main_thread() else ()
    handlers = {number: own for number in numbers if (own := signal.getsignal(number)) not in (None, signal.SIG_IGN)}
    try:
        for number in handlers:
            signal.signal(number, lambda number, frame: caught.append(number))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def _handling(handle: Callable[[int], None]) -> Iterator[None]:
    """A signal that has a handler keeps it, and one that is ignored, as under nohup, stays so."""
    free = [number for number in _ENDING if _is_main_thread() and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in free:
            signal.signal(number, lambda number, frame: handle(number))
        yield
    finally:
        for number in free:
            signal.signal(number, signal.SIG_DFL)
