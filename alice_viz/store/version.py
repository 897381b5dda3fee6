"""Which analysis a run's folder holds. A change is made for one version, and is refused by any other."""

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest

MANIFEST, LOCK = "manifest.json", ".notes.lock"
_WRITING = threading.RLock()


def version_of(manifest: Mapping[str, Any]) -> str:
    """The same analysis of the same rows and columns has the same version, whenever it is stored."""
    return digest(manifest["fingerprint"], sorted(manifest["files"].items()))[:16]


def stored_version(folder: Path) -> str:
    """Empty where the folder has no manifest that can be read."""
    try:
        return version_of(json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return ""


def check_version(folder: Path, version: str | None) -> None:
    """Refuse unless the folder still holds this version. None stands for any."""
    if not folder.is_dir() or (version and not (folder / MANIFEST).exists()):
        raise InputError(
            f"The run {folder.name} has been deleted or moved since it was opened, so nothing was saved. "
            "Open it where it is now, or analyse again."
        )
    if version is not None and stored_version(folder) != version:
        raise InputError(
            f"The run {folder.name} has been replaced by another analysis since it was opened, so nothing was saved. "
            "Open it again, and make the change there if it still applies."
        )


@contextmanager
def held(folder: Path | None, version: str | None = None) -> Iterator[None]:
    """Meanwhile no other thread or process changes or replaces the run, which is at this version. It may be nested."""
    with _WRITING:
        if folder is None:
            yield
            return
        check_version(folder, version)
        try:
            with FileLock(folder / LOCK, is_singleton=True):
                check_version(folder, version)
                yield
        except InputError:
            _remove_if_only_locked(folder)
            raise


def _remove_if_only_locked(folder: Path) -> None:
    """Taking the lock makes its folder, also one that was deleted while it was waited for."""
    with suppress(OSError):
        if [entry.name for entry in folder.iterdir()] == [LOCK]:
            (folder / LOCK).unlink()
            folder.rmdir()
