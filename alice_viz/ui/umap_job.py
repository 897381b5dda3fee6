"""UMAP for a run's test rows, laid out by a worker process and kept in the cache."""

import io
import os
import sys
import threading
from pathlib import Path

import numpy as np

from alice_viz.exceptions import InputError
from alice_viz.execution import progress
from alice_viz.execution.cache import entry_path, read_entry, write_entry
from alice_viz.execution.jobs import Job
from alice_viz.projection.umap_layout import umap_layout

_JOBS: dict[Path, Job] = {}
_STARTING = threading.Lock()


def layout_path(layer: np.ndarray) -> Path:
    return entry_path(umap_layout, layer)


def finished_layout(path: Path) -> np.ndarray | None:
    return read_entry(path, np.ndarray)


def layout_job(path: Path, layer: np.ndarray, *, again: bool = False) -> Job:
    """The job for this layout, started if need be. While another layout is running, that one's job."""
    with _STARTING:
        if busy := next((job for job in _JOBS.values() if job.running), None):
            return busy
        if again or path not in _JOBS or _JOBS[path].succeeded:
            given = io.BytesIO()
            np.save(given, layer, allow_pickle=False)
            _JOBS[path] = Job(_lay_out, {"out": path}, given=given.getvalue())
        return _JOBS[path]


def _lay_out(out: str) -> None:
    if hasattr(os, "nice"):
        os.nice(10)  # the pages come first
    layer = np.load(io.BytesIO(sys.stdin.buffer.read()), allow_pickle=False)
    progress.report("Loading UMAP, which compiles for a few minutes on its first use")
    import umap  # noqa: F401

    progress.report(f"Laying out {len(layer):,} rows")
    write_entry(Path(out), umap_layout(layer))
    if not Path(out).exists():
        raise InputError("The cache folder cannot be written. Set ALICE_VIZ_CACHE to one that can.")
