"""Jobs that wait their turn, and what is left of them when their caller is killed."""

import gc
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from alice_viz import InputError
from alice_viz.execution import job_queue, progress
from alice_viz.execution.job_queue import JobQueue
from alice_viz.execution.jobs import Job
from alice_viz.execution.temporary import TemporaryFolder, remove_abandoned

CALLER = """
import sys, time
from alice_viz.execution.job_queue import JobQueue
from alice_viz.execution.jobs import Job
from alice_viz.execution.temporary import TemporaryFolder, process_folder

marks, files, queue = sys.argv[1:], TemporaryFolder(), JobQueue()
(files.path / "upload.csv").write_text("private")
for mark in marks:
    call = ("tests.execution.test_job_queue:linger", {"mark": mark})
    turn = queue.add(lambda call=call: Job(*call, folder=files.path, temporary=process_folder()), files.remove)
    while mark == marks[0] and not (turn.job and turn.job.step == "Waiting"):
        time.sleep(0.02)
print(files.path, flush=True)
sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))


def linger(mark):
    try:
        progress.report("Waiting")
        time.sleep(120)
    finally:
        Path(mark).touch()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_jobs_run_in_order_and_a_cancelled_or_broken_one_holds_none_up(tmp_path):
    queue, events = JobQueue(), []

    def add(name, function, keywords, folder=None):
        def start():
            events.append(f"start {name}")
            return Job(function, keywords, folder=folder)

        return queue.add(start, lambda: events.append(f"tidy {name}"))

    first = add("first", linger, {"mark": tmp_path / "mark"})
    second = add("second", "json:dumps", {"obj": 2})
    broken = add("broken", "json:dumps", {"obj": 3}, tmp_path / "no such folder")
    last = add("last", "json:dumps", {"obj": 4})
    assert [queue.ahead_of(turn) for turn in (first, second, broken, last)] == [0, 1, 2, 3]
    eventually(lambda: first.job)
    queue.cancel(second)
    assert (first.job.running, second.job, queue.ahead_of(last)) == (True, None, 2)
    queue.cancel(first)
    eventually(last.ended.is_set)
    assert (first.succeeded, broken.succeeded, last.job.result) == (False, False, "4")
    assert "could not be started" in broken.error
    assert ", ".join(events) == "start first, tidy second, tidy first, start broken, tidy broken, start last, tidy last"


def test_a_full_queue_refuses(tmp_path, monkeypatch):
    monkeypatch.setattr(job_queue, "MOST_WAITING", 1)
    queue, call = JobQueue(), (lambda: Job(linger, {"mark": tmp_path / "mark"}), lambda: None)
    turns = [queue.add(*call), queue.add(*call)]
    with pytest.raises(InputError, match="The queue is full"):
        queue.add(*call)
    queue.cancel_all()
    assert [(turn.ended.is_set(), turn.job is None) for turn in turns[1:]] == [(True, True)]


def caller(temporary, *marks):
    temporary.mkdir()
    command, env = [sys.executable, "-c", CALLER, *marks], os.environ | {"TMPDIR": str(temporary)}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without letting it tidy up")
@pytest.mark.parametrize("killed", [False, True])
def test_neither_a_job_nor_its_files_outlive_the_caller(tmp_path, killed):
    with caller(tmp_path / "temporary", tmp_path / "running", tmp_path / "waiting") as process:
        assert (Path(process.stdout.readline().strip()) / "upload.csv").exists()
        if killed:
            process.kill()
    eventually(lambda: (tmp_path / "running").exists() and not any((tmp_path / "temporary").iterdir()))
    assert not (tmp_path / "waiting").exists()


def test_the_files_of_a_killed_process_are_cleared_away_and_those_of_a_living_one_are_not(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))
    with caller(tmp_path / "temporary") as process:
        upload = Path(process.stdout.readline().strip()) / "upload.csv"
        remove_abandoned()
        assert upload.exists()
        process.kill()
    assert upload.exists()
    remove_abandoned()
    assert not any((tmp_path / "temporary").iterdir())


def test_a_temporary_folder_goes_with_its_owner():
    session = {"uploads": TemporaryFolder()}
    path = session["uploads"].path
    (path / "upload.csv").touch()
    session.clear()
    gc.collect()
    assert not path.exists()
