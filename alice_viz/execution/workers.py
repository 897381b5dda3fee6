"""Independent pieces of work, spread over this machine's cores or over a cluster. Results come back in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

S = TypeVar("S")
Item = TypeVar("Item")
T = TypeVar("T")

MOST_THREADS = 16


class Cluster(Protocol):
    def map(self, work: Callable[[S, Item], T], shared: S, items: Iterable[Item]) -> Iterator[T]: ...


CLUSTER: ContextVar[Cluster | None] = ContextVar("cluster", default=None)

_inside = threading.local()
_lock = threading.Lock()
_users, _limits, _threads = 0, None, 1


def on_workers(work: Callable[[S, Item], T], shared: S, items: Iterable[Item]) -> Iterator[T]:
    """``work(shared, item)`` for each item: on the cluster in use, or else in threads. It may run more than once."""
    cluster = CLUSTER.get()
    return cluster.map(work, shared, items) if cluster else in_threads(partial(work, shared), items)


def in_threads(work: Callable[[Item], T], items: Iterable[Item]) -> Iterator[T]:
    """``work(item)`` for each item, with only a few under way at once.

    NumPy spreads only its matrix products over the cores. With a thread for each core and the products on one core
    each, the steps between them run side by side too.
    """
    rest = iter(items)
    first = list(islice(rest, 2))
    if len(first) < 2 or getattr(_inside, "worker", False):
        yield from map(work, chain(first, rest))
        return
    with (
        own_threads() as count,
        ThreadPoolExecutor(count, initializer=setattr, initargs=(_inside, "worker", True)) as pool,
    ):
        waiting: deque[Future[T]] = deque()
        for item in chain(first, rest):
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  its wheel brings a BLAS of its own, which is found only once it is loaded
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def usable_cores() -> int:
    """A container may show all of its host's cores, and be allowed the time of only a few."""
    from joblib import cpu_count

    return cpu_count()


@contextmanager
def own_threads() -> Iterator[int]:
    """Give each matrix product one thread, for as long as any caller needs that, and yield how many may run at once.

    BLAS's threads spin while they wait, so between small products they burn their cores for nothing. `in_threads`
    takes their place. A lower OMP_NUM_THREADS is honoured.
    """
    global _users, _limits, _threads
    with _lock:
        if not _users:
            allowed = max((library["num_threads"] for library in _blas().info()), default=MOST_THREADS)
            _threads = min(MOST_THREADS, usable_cores(), allowed)
            _limits = _blas().limit(limits=1)
        _users += 1
    try:
        yield _threads
    finally:
        with _lock:
            _users -= 1
            if not _users and _limits:
                _limits.restore_original_limits()
