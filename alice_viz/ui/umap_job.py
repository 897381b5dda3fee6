"""UMAP for a run's test rows, laid out by a worker process and kept in the cache."""

import io
import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
import streamlit as st

from alice_viz.exceptions import InputError
from alice_viz.execution import progress
from alice_viz.execution.cache import entry_path, read_entry, write_entry
from alice_viz.projection.umap_layout import FEWEST_ROWS, umap_layout
from alice_viz.text import markdown
from alice_viz.ui import actions, tasks
from alice_viz.ui.context import Context
from alice_viz.ui.hosting import HOSTING

_TASK = "umap"


def layout_path(layer: np.ndarray) -> Path:
    return entry_path(umap_layout, layer)


def finished_layout(path: Path) -> np.ndarray | None:
    return read_entry(path, np.ndarray)


def layout_work(path: Path, layer: np.ndarray) -> tasks.Work:
    def given() -> bytes:
        np.save(file := io.BytesIO(), layer, allow_pickle=False)
        return file.getvalue()

    return tasks.Work("UMAP", path, _lay_out, {"out": path}, given=given)


def umap_progress(context: Context, position: int) -> None:
    """For a layout that is not ready: ask for it, and watch it without holding the page up."""
    if len(context.record.test) < FEWEST_ROWS:
        st.info(f"UMAP needs at least {FEWEST_ROWS} test rows, so this is NCA.", icon=":material/info:")
        return
    if HOSTING.read_only:
        words = "UMAP has not been laid out for this layer, and a read-only server starts no job. So this is NCA."
        st.info(words, icon=":material/info:")
        return
    layer = list(context.record.test.features.values())[position]
    path = context.per_run(lambda: layout_path(layer), "umap path", position)

    task = tasks.current(_TASK)
    if task and task.out != path:  # the tab has gone on to another layer or run
        tasks.cancel(task)
        tasks.forget(_TASK)
    elif task and task.turn.succeeded:
        if finished_layout(path) is not None:
            st.rerun()
        tasks.forget(_TASK)  # the cache has dropped it since
    if tasks.current(_TASK) is None:
        tasks.start(_TASK, lambda: layout_work(path, layer))
    task, refused = tasks.follow(_TASK), tasks.refusal(_TASK)
    if task and not refused and (task.active or task.turn.succeeded):
        tasks.show_progress(task, ". NCA is shown meanwhile.")
        return
    failure = refused or (task.turn.error if task and not task.cancelled else None)
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        st.markdown(f"UMAP failed: {markdown(failure)}" if failure else "UMAP was cancelled, so this is NCA.")
        st.button("Start UMAP", on_click=actions.on_click(partial(tasks.forget, _TASK)))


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
