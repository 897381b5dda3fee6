"""The analysis that the Load page starts."""

from itertools import count
from pathlib import Path

import streamlit as st

from alice_viz.execution.jobs import Job
from alice_viz.resources import PAGES
from alice_viz.store import storage
from alice_viz.text import markdown
from alice_viz.ui import tasks, url, workspace
from alice_viz.ui.hosting import HOSTING
from alice_viz.ui.load.files import safe_name, session_folder

_STEPS = ("Reading", "Training", "Running", "Fitting layer", "Fitting all", "Scoring", "Drawing", "Storing")


_TASK = "analysis"


def busy() -> bool:
    return tasks.busy(_TASK)


def free_name(name: str) -> str:
    """A folder's name that no kept run has."""
    name = safe_name(name)
    return next(
        n for n in (name if i == 1 else f"{name}-{i}" for i in count(1)) if not (workspace.library() / n).exists()
    )


def start(arguments: list[str], name: str, *, from_folder: bool = False) -> None:
    """Run `alice-viz analyze` itself, one at a time."""
    out = workspace.library() / free_name(name)
    root = HOSTING.folder if from_folder else session_folder()
    command = ["analyze", *arguments, "--out", str(out)]
    tasks.start(_TASK, f"Analysing {out.name}", out, "alice_viz", command, folder=session_folder(), root=root)


def open_run(path: Path) -> None:
    """Go to a run's map."""
    url.clear()
    url.put(run=next((name for name, known in workspace.available().items() if known == path), None))
    st.switch_page(PAGES / "map.py")


def status() -> None:
    """Progress and a way to cancel, or how the latest analysis ended."""
    done = tasks.watch(_TASK, cancelled="Nothing was stored.", reached=_reached, tidy=storage.remove_unfinished)
    if done is None or not storage.is_run(done.out):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.success(f"{markdown(done.out.name)} is ready.", icon=":material/check:")
        if st.button("Open its map", type="primary"):
            tasks.forget(_TASK)
            open_run(done.out)
    for line in done.job.lines:
        if line.startswith("warning: "):
            st.caption(f":material/warning: {markdown(line.removeprefix('warning: '))}")


def _reached(job: Job) -> tuple[float, str]:
    steps = [(index, line) for line in job.lines for index, step in enumerate(_STEPS) if line.startswith(step)]
    done, words = steps[-1] if steps else (0, "Starting")
    return (done + (job.share or 0)) / len(_STEPS), words
