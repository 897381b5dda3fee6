"""Whose job is whose, and what the server keeps of each, without a browser."""

import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from alice_viz import InputError, analyze
from alice_viz.store import storage
from alice_viz.store.version import stored_version
from alice_viz.ui import background, tabs, tasks, uploads
from alice_viz.ui.hosting import HOSTING
from alice_viz.ui.load import files
from tests.examples import animals


class HeldJob:
    """Runs until it is cancelled."""

    succeeded = False

    def __init__(self, *arguments, **options):
        self.stopped = threading.Event()
        self.join, self.cancel = self.stopped.wait, self.stopped.set


@pytest.fixture
def tab(monkeypatch):
    """Makes the named tab the one whose script runs."""
    sessions = {}
    monkeypatch.setattr(tasks, "Job", HeldJob)
    monkeypatch.setattr(tasks, "_TASKS", {})

    def switch(name):
        for module in (tabs, tasks, files):
            monkeypatch.setattr(module, "st", SimpleNamespace(session_state=sessions.setdefault(name, {})))

    yield switch
    for queue in tasks._QUEUES.values():
        queue.cancel_all()


def start(kind, out):
    tasks.start(kind, lambda: tasks.Work(kind, out(), print, {}))
    return tasks.current(kind)


def test_a_name_is_taken_from_the_moment_that_its_job_waits_in_any_queue(tab, tmp_path):
    (tmp_path / "run").mkdir()
    started = []
    for name, kind in (("a", "analysis"), ("b", "analysis"), ("b", "what-if"), ("b", "analysis")):
        tab(name)
        started.append(start(kind, lambda: tasks.free_path(tmp_path, "run")))
    assert [task.out.name for task in started] == ["run-2", "run-3", "run-4", "run-3"]
    assert started[1] is started[3]


def test_shared_work_stops_only_when_the_last_tab_cancels(tab):
    waiting = []
    for name in "ab":
        tab(name)
        waiting.append(start("umap", lambda: Path("layout")))
    first, second = waiting
    tasks.cancel(first)
    tasks.cancel(first)
    assert (first.active, second.active, first.turn) == (False, True, second.turn)
    tasks.cancel(second)
    assert second.turn.ended.is_set()
    assert start("umap", lambda: Path("layout")).turn is not second.turn


def test_many_tabs_leave_a_bounded_number_of_tasks_and_a_running_one_stays(tab, monkeypatch):
    monkeypatch.setattr(tasks, "MOST_ENDED", 3)
    tab("patient")
    running = start("analysis", lambda: Path("first"))
    for number in range(20):
        tab(number)
        tasks.cancel(start("analysis", lambda: Path("other")))
    tab("patient")
    assert (len(tasks._TASKS), tasks.current("analysis")) == (5, running)


def test_a_read_only_server_starts_and_cancels_nothing_whatever_a_page_asks(tab, monkeypatch, tmp_path):
    tab("a")
    running = start("umap", lambda: Path("layout"))
    monkeypatch.setattr(HOSTING, "read_only", True)
    tasks.cancel(running)
    assert running.active
    assert start("analysis", lambda: pytest.fail("The plan may write files")) is None
    assert "read-only" in tasks.refusal("analysis")
    for refused in (lambda: tasks.result_of(print, {}, tmp_path), files.session_folder):
        with pytest.raises(InputError, match="read-only"):
            refused()


def test_a_job_keeps_the_uploads_that_it_was_started_with(tab):
    tab("a")
    files.write_file(files.session_folder() / "data.csv", b"first")
    kept = files.files_for_a_job()
    files.write_file(files.session_folder() / "data.csv", b"second")
    tab("b")
    assert not any(files.session_folder().iterdir())
    assert (kept.path / "data.csv").read_bytes() == b"first"


@pytest.mark.parametrize(
    ("sent", "shown", "stored"),
    [
        ("a%0D%0Ab 100%25 %20.csv", "a\r\nb 100%25 %20.csv", "a--b 100%25 %20.csv"),
        ("../..\\größe (1).csv", "../..\\größe (1).csv", "-..-größe (1).csv"),
        ("..", "..", "unnamed"),
        ("é" * 300 + ".csv", "é" * 300 + ".csv", "é" * 98 + ".csv"),
    ],
    ids=["escapes", "a path", "dots", "long"],
)
def test_an_upload_keeps_as_much_of_its_name_as_a_file_can(sent, shown, stored):
    assert (uploads.own_name(sent), uploads.file_name(shown)) == (shown, stored)


def test_a_what_if_that_waited_refuses_a_run_that_was_replaced_or_deleted_meanwhile(tmp_path):
    run, out = tmp_path / "run", tmp_path / "what-if"
    analyze(animals(150, 0), target="kind", model="fit:logistic", out=run)
    seen = stored_version(run)
    analyze(animals(150, 1), target="kind", model="fit:logistic", out=run, overwrite=True)
    with pytest.raises(InputError, match="has been replaced"):
        background.retrain(str(run), seen, [0], 0.5, str(out))
    storage.delete(run)
    with pytest.raises(InputError, match="has been deleted"):
        background.retrain(str(run), seen, [0], 0.5, str(out))
    assert not out.exists()
