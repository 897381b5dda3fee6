"""The analysis that the Load page has started. It belongs to the server, so it survives a page reload."""

import threading
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import streamlit as st

from alice_viz.resources import PAGES
from alice_viz.runs import storage
from alice_viz.runs.jobs import Job
from alice_viz.text import markdown
from alice_viz.ui import url, workspace
from alice_viz.ui.load.files import safe_name, session_folder

_STEPS = ("Reading", "Training", "Running", "Fitting layer", "Fitting all", "Scoring", "Drawing", "Storing")


@dataclass(frozen=True)
class Analysis:
    job: Job
    out: Path


_LATEST: list[Analysis] = []
_STARTING = threading.Lock()


def busy() -> bool:
    return any(analysis.job.running for analysis in _LATEST)


def free_name(name: str) -> str:
    """A folder's name that no kept run has."""
    name = safe_name(name)
    return next(
        n for n in (name if i == 1 else f"{name}-{i}" for i in count(1)) if not (workspace.library() / n).exists()
    )


def start(arguments: list[str], name: str, *, from_folder: bool = False) -> None:
    """Run `alice-viz analyze` itself, one at a time."""
    with _STARTING:
        if not busy() and not workspace.WORKSPACE.read_only:
            out, root = (
                workspace.library() / free_name(name),
                workspace.WORKSPACE.folder if from_folder else session_folder(),
            )
            job = Job("alice_viz", ["analyze", *arguments, "--out", str(out)], folder=session_folder(), root=root)
            _LATEST[:] = [Analysis(job, out)]


def open_run(path: Path) -> None:
    """Go to a run's map."""
    url.clear()
    url.put(run=next((name for name, known in workspace.available().items() if known == path), None))
    st.switch_page(PAGES / "map.py")


def status() -> None:
    """Progress and a way to cancel, or how the latest analysis ended."""
    if not _LATEST:
        return
    job, out = _LATEST[0].job, _LATEST[0].out
    name = markdown(out.name)

    def cancel() -> None:
        job.cancel()
        storage.remove_unfinished(out)

    @st.fragment(run_every=0.5)
    def progress() -> None:
        if not job.running:
            st.rerun()
        steps = [(index, line) for line in job.lines for index, step in enumerate(_STEPS) if line.startswith(step)]
        done, words = steps[-1] if steps else (0, "Starting")
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.progress(
                (done + (job.share or 0)) / len(_STEPS),
                f"Analysing {name}: {markdown(words)} ({job.seconds:.0f} s)",
            )
            st.button("Cancel", on_click=cancel)

    if job.running:
        progress()
    elif storage.is_run(out):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.success(f"{name} is ready.", icon=":material/check:")
            if st.button("Open its map", type="primary"):
                _LATEST.clear()
                open_run(out)
        for line in job.lines:
            if line.startswith("warning: "):
                st.caption(f":material/warning: {markdown(line.removeprefix('warning: '))}")
    elif job.cancelled:
        st.info(f"The analysis of {name} was cancelled. Nothing was stored.", icon=":material/info:")
    elif not job.succeeded:
        st.error(markdown(job.latest.removeprefix("error: ")), icon=":material/error:")
