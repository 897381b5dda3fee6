"""How far a long piece of work is, told to whoever listens in this thread."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[str, float], None]
"""Called with the current step in words, and the share of the whole work that is done."""


@dataclass
class _State:
    """The part of the work that is under way lies from ``low`` to ``high`` of the whole."""

    callback: Progress | None = None
    bars: bool = True
    low: float = 0.0
    high: float = 1.0
    step: str = "Starting"
    done: float = 0.0


_STATE: ContextVar[_State | None] = ContextVar("progress", default=None)


@contextmanager
def reporting(progress: bool | Progress) -> Iterator[None]:
    """A function is told of each step. A terminal also gets bars for the long ones, unless ``progress`` is false."""
    token = _STATE.set(_State(progress if callable(progress) else None, bars=bool(progress)))
    try:
        yield
    finally:
        _STATE.reset(token)


def current_progress() -> bool | Progress:
    """What `reporting` was given, to hand on to a function that takes ``progress``."""
    state = _STATE.get() or _State()
    return state.callback or state.bars


@contextmanager
def part(low: float, high: float) -> Iterator[None]:
    """Shares that are reported inside count for this part of the enclosing work."""
    state = _STATE.get() or _State()
    start, end = state.low, state.high
    state.low, state.high = start + low * (end - start), start + high * (end - start)
    try:
        yield
    finally:
        state.low, state.high = start, end


def report(step: str | None = None, share: float = 0.0) -> None:
    """A step begins or, without words, has got further. The share that the callback gets never falls."""
    state = _STATE.get()
    if state and state.callback:
        state.step = step or state.step
        state.done = max(state.done, state.low + share * (state.high - state.low))
        state.callback(state.step, state.done)


def tracked(items: Iterable[T], title: str, unit: str) -> Iterator[T]:
    """The items, each of which takes the current step further."""
    from tqdm import tqdm  # its notebook form warns wherever ipywidgets is missing

    try:
        total = len(items) if isinstance(items, Sized) else 0
    except TypeError:  # a DataLoader over a stream
        total = 0
    hidden = None if (_STATE.get() or _State()).bars else True  # None keeps the bar out of logs and pipes
    for done, item in enumerate(tqdm(items, desc=title, unit=unit, disable=hidden, leave=False, delay=0.5)):
        if total and done % max(1, total // 100) == 0:
            report(share=min(1.0, done / total))
        yield item
