"""The one place where pages start and cancel jobs.

Each kind of job has a queue, and each tab one task of a kind: its claim on a turn in that queue. Tabs that want the
same result share a turn, whose job is stopped only when the last of them cancels.
"""

import os
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import streamlit as st

from alice_viz.exceptions import InputError
from alice_viz.execution.job_queue import JobQueue, Turn
from alice_viz.execution.jobs import Job
from alice_viz.execution.temporary import TemporaryFolder, process_folder
from alice_viz.text import counted, markdown
from alice_viz.ui import tabs, url
from alice_viz.ui.hosting import HOSTING, check_writable

MOST_ENDED = 256
"""Of the tasks that have ended, this many are remembered for their tabs."""


@dataclass(frozen=True)
class Work:
    """A call for a `Job`, which writes ``out``. ``title`` is plain text.

    It runs in ``files``, which are removed afterwards. ``tidy`` clears away what a failure leaves beside ``out``.
    """

    title: str
    out: Path
    function: Callable[..., Any]
    keywords: dict[str, Any]
    files: TemporaryFolder | None = None
    given: Callable[[], bytes] = bytes
    tidy: Callable[[Path], None] | None = None

    def start(self) -> Job:
        folder, temporary = (self.files.path, process_folder()) if self.files else (None, None)
        return Job(self.function, self.keywords, given=self.given(), folder=folder, temporary=temporary)

    def finish(self) -> None:
        if self.files:
            self.files.remove()
        if self.tidy:
            self.tidy(self.out)


@dataclass(eq=False)
class Task:
    """``too_late`` is whether ``out`` had been written when it was cancelled. ``opened``: the tab has gone to it."""

    kind: str
    title: str
    out: Path
    turn: Turn
    cancelled: bool = False
    too_late: bool = False
    opened: bool = False

    @property
    def active(self) -> bool:
        return not self.cancelled and not self.turn.ended.is_set()


_QUEUES: defaultdict[str, JobQueue] = defaultdict(JobQueue)
_TASKS: dict[tuple[str, str], Task] = {}
"""By tab and kind, from the oldest on."""
_LOCK = threading.RLock()


def current(kind: str) -> Task | None:
    """This tab's latest."""
    return _TASKS.get((tabs.tab_id(), kind))


def busy(kind: str) -> bool:
    task = current(kind)
    return task is not None and task.active


def free_path(folder: Path, name: str, ending: str = "") -> Path:
    """One that is not there, and that no job in a queue will write. It stays free until `start` has the plan."""
    with _LOCK:
        promised = {str(task.out).casefold() for task in _TASKS.values() if not task.turn.ended.is_set()}
    paths = (folder / (f"{name}{ending}" if number == 1 else f"{name}-{number}{ending}") for number in count(1))
    return next(path for path in paths if str(path).casefold() not in promised and not os.path.lexists(path))


def start(kind: str, plan: Callable[[], Work]) -> None:
    """Put the work into its queue, unless this tab has some there. `watch` shows a refusal."""
    tab = tabs.tab_id()
    try:
        check_writable()
        with _LOCK:
            if not busy(kind):
                _add(tab, kind, plan())
    except InputError as error:
        st.session_state[f"refused_{kind}"] = str(error)
    except OSError as error:
        st.session_state[f"refused_{kind}"] = (
            f"The job's files cannot be written ({error.strerror}). Make room on the server, and try again."
        )


def _add(tab: str, kind: str, work: Work) -> None:
    """It must not touch the session's state, where Streamlit may stop a script."""
    shared = next((task.turn for task in _TASKS.values() if task.active and task.out == work.out), None)
    turn = shared or _QUEUES[kind].add(work.start, work.finish)
    _TASKS.pop((tab, kind), None)
    _TASKS[tab, kind] = Task(kind, work.title, work.out, turn)
    for key in [key for key, task in _TASKS.items() if not task.active][:-MOST_ENDED]:
        del _TASKS[key]


def start_button(label: str, kind: str, plan: Callable[[], Work], *, disabled: bool = False) -> None:
    """The click is noted, and the script starts the job: only its ``plan`` has the values that came with the click.

    `watch` must follow it on the page.
    """
    clicked = _clicked()
    if kind in clicked and not disabled:
        start(kind, plan)
    clicked.discard(kind)
    note = partial(clicked.add, kind)
    st.button(label, type="primary", key=f"start_{kind}", on_click=note, disabled=disabled or busy(kind))


def _clicked() -> set[str]:
    return st.session_state.setdefault("clicked_kinds", set())


def result_of(function: Callable[..., Any], keywords: dict[str, Any], folder: Path) -> Any:
    """Of a short job, which a page waits for outside the queues."""
    check_writable()
    return Job(function, keywords, folder=folder, temporary=process_folder()).wait()


def cancel(task: Task) -> None:
    with _LOCK:
        if HOSTING.read_only or not task.active:
            return
        task.cancelled = True
        wanted = any(other.active and other.turn is task.turn for other in _TASKS.values())
    if not wanted:
        _QUEUES[task.kind].cancel(task.turn)
        task.too_late = task.out.exists()


def forget(kind: str) -> None:
    with _LOCK:
        _TASKS.pop((tabs.tab_id(), kind), None)


def follow(kind: str) -> Task | None:
    """`current`, which a reload of this page then keeps. A page calls it once, itself or through `watch`."""
    if not HOSTING.read_only:
        tabs.remember(keep=current(kind) is not None, renamed=_hand_over)
    return current(kind)


def _hand_over(old: str, new: str) -> None:
    with _LOCK:
        for tab, kind in list(_TASKS):
            if tab == old:
                _TASKS[new, kind] = _TASKS.pop((tab, kind))


def refusal(kind: str) -> str | None:
    """Why the last `start` was refused. It is told once."""
    return st.session_state.pop(f"refused_{kind}", None)


def show_progress(task: Task, note: str = "") -> None:
    """Its place in the queue or its progress, and a way to cancel. The page is drawn again when it ends."""

    @st.fragment(run_every=0.5)
    def progress() -> None:
        if not task.active:
            st.rerun()
        job, ahead = task.turn.job, _QUEUES[task.kind].ahead_of(task.turn)
        waiting = f"Waiting in the queue, behind {counted(ahead, 'other job')}" if ahead else "Starting"
        step = f"{job.step} ({job.seconds:.0f} s)" if job else waiting
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.progress(min(job.share, 1.0) if job else 0.0, markdown(f"{task.title}: {step}{note}"))
            st.button("Cancel", on_click=cancel, args=(task,), key=f"cancel_{task.kind}")

    progress()


def watch(kind: str, *, cancelled: str, worded: Callable[[Any], str] = markdown) -> Task | None:
    """Show how this tab's task is doing, or why it ended. Returns it once it has succeeded."""
    _clicked().discard(kind)  # the page did not get as far as its button
    task = follow(kind)
    if refused := refusal(kind):
        st.error(worded(refused), icon=":material/error:")
    elif task is None:
        return None
    elif task.active:
        show_progress(task)
    elif task.turn.succeeded:
        return task
    elif task.cancelled:
        left = f"It had already stored {task.out.name}." if task.too_late else cancelled
        st.info(markdown(f"{task.title} was cancelled. {left}"), icon=":material/info:")
    else:
        st.error(worded(task.turn.error), icon=":material/error:")
    return None


def open_when_done(kind: str, name: str, value: Callable[[Path], str | None], *, cancelled: str) -> None:
    """`watch`, and then put the result into the URL under ``name``, once."""
    task = watch(kind, cancelled=cancelled)
    if task and not task.opened:
        task.opened = True
        url.put(**{name: value(task.out)})
        url.write()
