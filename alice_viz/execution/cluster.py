"""A Dask cluster as the place where `workers.on_workers` runs its pieces (docs/scale.md)."""

import logging
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import import_module
from typing import Any
from uuid import uuid4

from alice_viz.exceptions import InputError
from alice_viz.execution.workers import CLUSTER
from alice_viz.version import __version__

CONNECT_SECONDS, PATIENCE_SECONDS = 10, 60

logger = logging.getLogger(__name__)


class _Sealed:
    """Keeps Dask from searching a value for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _kept(shared: _Sealed) -> _Sealed:
    return shared


def _call(work: Callable[[Any, Any], Any], shared: _Sealed, item: _Sealed) -> Any:
    return work(shared.value, item.value)


class _Dask:
    """Every piece is a pure function of what the scheduler holds, so a lost worker's pieces are simply run again."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def map(self, work: Callable[[Any, Any], Any], shared: Any, items: Iterable[Any]) -> Iterator[Any]:
        # A task and not a scattered value, which would be gone with the worker that held it.
        common, waiting = self._submit(_kept, _Sealed(shared)), deque[Any]()
        window = 2 * sum(self._client.nthreads().values()) + 2
        for item in items:
            waiting.append(self._submit(_call, work, common, _Sealed(item), key=work.__name__.strip("_")))
            if len(waiting) > window:
                yield self._result(waiting.popleft())
        while waiting:
            yield self._result(waiting.popleft())

    def _submit(self, function: Callable[..., Any], *arguments: Any, key: str = "shared") -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, key=f"{key}-{uuid4().hex}")

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        while True:
            try:
                return future.result(PATIENCE_SECONDS)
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
def connected(address: str | None) -> Iterator[None]:
    """Use the cluster whose scheduler is at this address. Without one, nothing changes."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install the extra: pip install -e '.[cluster]'.") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Start one with `dask scheduler`, and give the address that it "
            "prints, such as tcp://HOST:8786."
        ) from None
    with client:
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
    logger.info("Using %d workers at %s", len(found), address)
