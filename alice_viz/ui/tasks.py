"""Work that a page starts in another process. It belongs to the server, so it survives a page reload."""

import threading
from collections.abc import Callable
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


def start(
    kind: str, title: str, out: Path, function: Callable[..., Any], keywords: dict[str, Any], folder: Path | None = None
) -> None:
    """One task of a kind at a time, and none on a shared server."""
    with _STARTING:
        if not busy(kind) and not HOSTING.read_only:
            _LATEST[kind] = Task(Job(function, keywords, folder=folder), title, out)
            st.session_state[f"awaits_{kind}"] = True


def forget(kind: str) -> None:
    _LATEST.pop(kind, None)


def watch(
    kind: str,
    *,
    cancelled: str,
    tidy: Callable[[Path], None] = lambda out: None,
    worded: Callable[[Any], str] = markdown,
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
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.progress(job.share, f"{markdown(task.title)}: {markdown(job.step)} ({job.seconds:.0f} s)")
            st.button("Cancel", on_click=cancel, key=f"cancel_{kind}")

    if job.running:
        progress()
    elif job.succeeded:
        return task
    elif job.cancelled:
        st.info(markdown(f"{task.title} was cancelled. {cancelled}"), icon=":material/info:")
    else:
        st.error(worded(job.error), icon=":material/error:")
    return None


def open_when_done(kind: str, name: str, value: Callable[[Path], str], **options: Any) -> None:
    """`watch`, and then put the result into the URL under ``name``: once, and only for a viewer who waited for it."""
    task = watch(kind, **options)
    if task is None:
        st.session_state[f"awaits_{kind}"] = st.session_state.get(f"awaits_{kind}") or busy(kind)
    elif st.session_state.pop(f"awaits_{kind}", False):
        url.put(**{name: value(task.out)})
        url.write()
