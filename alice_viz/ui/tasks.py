"""Work that a page starts in another process. It belongs to the server, so it survives a page reload."""

import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from alice_viz.execution.jobs import Job
from alice_viz.text import markdown
from alice_viz.ui import url
from alice_viz.ui.hosting import HOSTING


@dataclass(frozen=True)
class Task:
    """``title`` is plain text, and ``out`` what the task writes."""

    job: Job
    title: str
    out: Path


_LATEST: dict[str, Task] = {}
_STARTING = threading.Lock()


def busy(kind: str) -> bool:
    return kind in _LATEST and _LATEST[kind].job.running


def start(kind: str, title: str, out: Path, module: str, arguments: Sequence[str], **options: Path | None) -> None:
    """One task of a kind at a time, and none on a shared server."""
    with _STARTING:
        if not busy(kind) and not HOSTING.read_only:
            _LATEST[kind] = Task(Job(module, arguments, **options), title, out)  # type: ignore[arg-type]
            st.session_state[f"awaits_{kind}"] = True


def forget(kind: str) -> None:
    _LATEST.pop(kind, None)


def _counted_steps(job: Job) -> tuple[float, str]:
    """How far a job is that says "Split 3 of 50" or the like."""
    steps = [found for line in job.lines if (found := re.fullmatch(r"(?:Split|Trial) (\d+) of (\d+)", line))]
    return ((int(steps[-1][1]) - 1) / int(steps[-1][2]), steps[-1][0]) if steps else (0, job.latest)


def watch(
    kind: str,
    *,
    cancelled: str,
    reached: Callable[[Job], tuple[float, str]] = _counted_steps,
    tidy: Callable[[Path], None] = lambda out: None,
) -> Task | None:
    """Show the latest task's progress with a way to cancel, or why it ended. Returns it once it has succeeded."""
    task = _LATEST.get(kind)
    if task is None:
        return None
    job = task.job

    def cancel() -> None:
        job.cancel()
        tidy(task.out)

    @st.fragment(run_every=0.5)
    def progress() -> None:
        if not job.running:
            st.rerun()
        share, words = reached(job)
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.progress(share, f"{markdown(task.title)}: {markdown(words)} ({job.seconds:.0f} s)")
            st.button("Cancel", on_click=cancel, key=f"cancel_{kind}")

    if job.running:
        progress()
    elif job.succeeded:
        return task
    elif job.cancelled:
        st.info(markdown(f"{task.title} was cancelled. {cancelled}"), icon=":material/info:")
    else:
        st.error(markdown(job.latest.removeprefix("error: ")), icon=":material/error:")
    return None


def open_when_done(kind: str, name: str, value: Callable[[Path], str], **options: Any) -> None:
    """`watch`, and then put the result into the URL under ``name``: once, and only for a viewer who waited for it."""
    task = watch(kind, **options)
    if task is None:
        st.session_state[f"awaits_{kind}"] = st.session_state.get(f"awaits_{kind}") or busy(kind)
    elif st.session_state.pop(f"awaits_{kind}", False):
        url.put(**{name: value(task.out)})
        url.write()
