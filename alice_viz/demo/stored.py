"""The demo's run, unpacked on first use and kept in the cache folder."""

import logging
import threading
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from filelock import FileLock
from safetensors import SafetensorError

from alice_viz.competence.settings import DEFAULT_CONFIDENCE
from alice_viz.demo.files import ANALYSIS
from alice_viz.demo.packing import unpack
from alice_viz.evaluation.promise import checked_promise
from alice_viz.exceptions import InputError
from alice_viz.execution.cache import code_digest
from alice_viz.execution.digest import digest
from alice_viz.execution.temporary import TemporaryFolder
from alice_viz.pipeline.certificate import certify_run, save_certification
from alice_viz.resources import cache_folder
from alice_viz.store import notes, storage
from alice_viz.store.batches import CERTIFYING, load_batch
from alice_viz.store.operating_point import OperatingPoint
from alice_viz.store.record import Record

NAME = "Demo: Fashion-MNIST"
RISK = 0.05
_UNPACKING = threading.Lock()
_DAMAGE = (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error, SafetensorError)

logger = logging.getLogger(__name__)


@cache
def demo_digest() -> str:
    """Changes with the shipped analysis, and with the code that unpacks it."""
    return digest(code_digest(), ANALYSIS.read_bytes())


@cache
def demo_folder() -> Path:
    """Where the demo is, or will be. If the cache cannot take it, it lasts as long as this process."""
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        storage.check_destination(cache_folder() / "demo", overwrite=True)
        _lock_beside(cache_folder() / "demo").open("ab").close()
    except (OSError, InputError):
        return _temporary().path / "demo"
    return cache_folder() / "demo"


@cache
def _temporary() -> TemporaryFolder:
    return TemporaryFolder()


def _lock_beside(folder: Path) -> Path:
    return folder.with_name(".demo.lock")


def ensure_demo(*, rebuild: bool = False) -> Path:
    """The demo's folder, with the run in it. What people have added to an earlier one is kept.

    Only the manifest is read here. Whoever then finds a damaged file asks to ``rebuild``.
    """
    with _UNPACKING:
        folder = demo_folder()
        if rebuild or not _is_current(folder):
            with FileLock(_lock_beside(folder)):
                if rebuild or not _is_current(folder):  # another server may have stored it meanwhile
                    _store(folder)
        return folder


def _is_current(folder: Path) -> bool:
    try:
        return storage.read_manifest(folder)["model"].get("demo") == demo_digest()
    except (OSError, InputError):
        return False


def _store(folder: Path) -> None:
    record, point = _shipped(), _saved_point(folder)
    if point is None:
        promise = checked_promise(record.classes, RISK, DEFAULT_CONFIDENCE)
        save_certification(record, certify_run(record, record.default_settings, promise))
    record = storage.save(record, folder, overwrite=True)
    if point and point.analysis != record.provenance.fingerprint:
        _certify_again(record, point)


def _shipped() -> Record:
    try:
        record = unpack(ANALYSIS)
    except _DAMAGE as error:
        raise InputError(f"The demo's files in {ANALYSIS.parent} are damaged ({error}). Reinstall alice-viz.") from None
    made = replace(record.provenance, model=record.provenance.model | {"demo": demo_digest()})
    return replace(record, provenance=made, notes=notes.Notes(content={"name": NAME}))


def _saved_point(folder: Path) -> OperatingPoint | None:
    """Notes that cannot be read are set aside."""
    try:
        return notes.Notes(folder).operating_point
    except InputError:
        kept = (folder / notes.FILE).replace(folder / f"{notes.FILE}.damaged")
        logger.warning("The demo's notes cannot be read, so it starts without them. They are kept as %s.", kept)
        return None


def _certify_again(record: Record, point: OperatingPoint) -> None:
    """For the same promise and settings. Where that fails the old point stays, and the pages say why it is void."""
    with suppress(InputError):
        rows = load_batch(record, point.batch, CERTIFYING) if point.batch else None
        if (again := certify_run(record, point.settings, point.promise, rows)).point:
            save_certification(record, again)
