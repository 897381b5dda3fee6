"""A Dask cluster as the place where pieces of work run (docs/cluster.md)."""

import logging
import pickle
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from alice_viz.exceptions import InputError, how_to_install
from alice_viz.execution import scratch
from alice_viz.execution.memory import telling_of_memory
from alice_viz.execution.workers import CLUSTER
from alice_viz.text import counted
from alice_viz.version import __version__

S = TypeVar("S")
Item = TypeVar("Item")
T = TypeVar("T")

CONNECT_SECONDS, PATIENCE_SECONDS = 10, 60
LEAST_SENT_BYTES, MOST_SENT_BYTES = 2**22, 2**31
"""A fit on less is not worth sending. The scheduler and one worker must each hold what is sent."""
_PIECE_BYTES = 2**22

logger = logging.getLogger(__name__)

_PROCESS = uuid4().hex
_task = threading.local()

Message = tuple[str, int, str]
"""What was logged on a worker: the logger's name, the level and the text."""


def on_cluster(work: Callable[[S, Item], T], shared: S, items: Iterable[Item]) -> Iterator[T]:
    """As `workers.on_workers`, for large items: without a cluster, they take turns."""
    cluster = CLUSTER.get()
    return cluster.map(work, shared, items) if cluster else map(partial(work, shared), items)


def on_one_worker(fit: Callable[..., T], *arguments: Any) -> T:
    """``fit(*arguments)``: on a worker if there is a cluster and their size suits, and else here."""
    cluster = CLUSTER.get()
    return cluster.call(fit, arguments) if isinstance(cluster, _Dask) else fit(*arguments)


def out_of_sight(path: Path) -> InputError:
    """For a file that was there when the work began."""
    if hasattr(_task, "messages"):
        return unseen_by_a_worker(path)
    return InputError(f"{path} can no longer be read. Leave it as it is until the work is done.")


def unseen_by_a_worker(path: Path) -> InputError:
    return InputError(f"A worker cannot see {path}. Every machine must be able to read it at this same path.")


def require_in_sight(path: Path) -> None:
    """On a worker, a file that is missing is no fault of the file."""
    if hasattr(_task, "messages") and not path.exists():
        raise unseen_by_a_worker(path)


@contextmanager
def unheard() -> Iterator[None]:
    """What a worker logs meanwhile stays there, as the client has said it already."""
    messages = getattr(_task, "messages", [])
    before = len(messages)
    yield
    del messages[before:]


class _Listener(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        getattr(_task, "messages", []).append((record.name, record.levelno, record.getMessage()))


_LISTENER = _Listener()


class _Sealed:
    """Keeps Dask from searching a value for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _kept(shared: _Sealed) -> _Sealed:
    return shared


def _call(client: str, work: Callable[..., Any], *arguments: _Sealed) -> tuple[Any, list[Message]]:
    if client != _PROCESS:  # a worker that is a thread of the client's own is heard anyway
        logging.getLogger("alice_viz").addHandler(_LISTENER)
        logging.getLogger("alice_viz").setLevel(logging.INFO)
    _task.messages = []
    try:
        with telling_of_memory():
            return work(*(argument.value for argument in arguments)), _task.messages
    finally:
        del _task.messages


def _fitted(fit: Callable[..., Any], outline: bytes, counts: list[int], *pieces: bytes) -> Any:
    """Each array's bytes are the next few ``pieces``."""
    rest = iter(pieces)
    buffers = [bytearray().join(next(rest) for _ in range(count)) for count in counts]
    return fit(*pickle.loads(outline, buffers=buffers))


class _Dask:
    """Every piece is a pure function of what the scheduler holds, so a lost worker's pieces are simply run again."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._heard: set[Message] = set()

    def map(self, work: Callable[[Any, Any], Any], shared: Any, items: Iterable[Any]) -> Iterator[Any]:
        common, waiting = self._stored(shared), deque[Any]()
        window = 2 * sum(self._client.nthreads().values()) + 2
        for item in items:
            waiting.append(self._submit(_call, _PROCESS, work, common, _Sealed(item), key=work.__name__.strip("_")))
            if len(waiting) > window:
                yield self._result(waiting.popleft())
        while waiting:
            yield self._result(waiting.popleft())

    def call(self, fit: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """Arrays go a piece at a time, so that this process never holds a copy of one."""
        arrays: list[memoryview] = []

        def set_aside(buffer: pickle.PickleBuffer) -> bool:
            if is_large := buffer.raw().nbytes > _PIECE_BYTES // 16:
                arrays.append(buffer.raw())
            return not is_large

        outline = pickle.dumps(arguments, protocol=5, buffer_callback=set_aside)
        if not LEAST_SENT_BYTES <= len(outline) + sum(map(len, arrays)) <= MOST_SENT_BYTES:
            return fit(*arguments)
        starts, pieces = [range(0, len(array), _PIECE_BYTES) for array in arrays], []
        for array, own in zip(arrays, starts, strict=True):
            for start in own:
                pieces.append(self._stored(bytes(array[start : start + _PIECE_BYTES])))
                self._patiently(pieces[-1].exception)
                scratch.release_pages()
        sealed = map(_Sealed, (fit, outline, [len(own) for own in starts]))
        return self._result(self._submit(_call, _PROCESS, _fitted, *sealed, *pieces, key=fit.__name__.strip("_")))

    def _stored(self, value: Any) -> Any:
        """A task and not a scattered value, which would be gone with the worker that held it."""
        return self._submit(_kept, _Sealed(value))

    def _submit(self, function: Callable[..., Any], *arguments: Any, key: str = "shared") -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, key=f"{key}-{uuid4().hex}")

    def _result(self, future: Any) -> Any:
        result, messages = self._patiently(future.result)
        for name, level, text in dict.fromkeys(message for message in messages if message not in self._heard):
            logging.getLogger(name).log(level, "%s", text)
        self._heard.update(messages)
        return result

    def _patiently(self, wait: Callable[[float], Any]) -> Any:
        from distributed import KilledWorker

        while True:
            try:
                return wait(PATIENCE_SECONDS)
            except TimeoutError:
                if not self._client.nthreads():
                    logger.warning("The cluster has no worker left. Start one, and the work goes on.")
            except KilledWorker:
                raise InputError(
                    "One piece of the work ended several workers in turn. Give them more memory, or use smaller shards."
                ) from None
            except CancelledError:
                raise InputError(
                    "The connection to the scheduler was lost. Check the cluster, and try again."
                ) from None


@contextmanager
def connected(address: str | None, *, spare: bool = False) -> Iterator[None]:
    """Use the cluster whose scheduler is at this address, if any. With one or with ``spare``, memory is spared."""
    if address is None:
        with scratch.sparing() if spare else nullcontext():
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(f"--scheduler needs Dask. {how_to_install('cluster')}") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Start one with `dask scheduler`, and give the address that it "
            "prints, such as tcp://HOST:8786."
        ) from None
    with client, scratch.sparing():
        _check_workers(client, address)
        token = CLUSTER.set(_Dask(client))
        try:
            yield
        finally:
            CLUSTER.reset(token)


def _check_workers(client: Any, address: str) -> None:
    def version() -> str | None:  # defined here so that it travels whole, to workers that lack this package too
        try:
            return import_module("alice_viz").__version__
        except ImportError:
            return None

    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        raise InputError(f"The cluster at {address} has no worker. Start one with `dask worker {address}`.") from None
    found = client.run(version)
    for worker, theirs in found.items():
        if theirs != __version__:
            has = f"alice-viz {theirs}" if theirs else "no alice-viz"
            raise InputError(f"The worker at {worker} has {has}. Install version {__version__} on every worker.")
    logger.info("Using %s at %s", counted(len(found), "worker"), address)
