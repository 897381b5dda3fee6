"""A function in a process of its own: its progress, warnings, result and errors."""

import logging
import sys
import time
from pathlib import Path

import pytest

from alice_viz import InputError
from alice_viz.execution import progress
from alice_viz.execution.jobs import Job


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))


def invert(number):
    print('["error", "only printed"]')
    progress.report("Inverting", 0.5)
    logging.getLogger("alice_viz.any").warning("Two\nlines")
    if number < 0:
        raise InputError("Give a positive number.")
    return [1 / number, sys.stdin.read()]


def linger(mark):
    try:
        progress.report("Waiting")
        time.sleep(60)
    finally:
        Path(mark).touch()


def test_a_job_tells_its_progress_warnings_and_result():
    job = Job(invert, {"number": 2}, given=b"more")
    assert job.wait() == [0.5, "more"]
    assert (job.step, job.share, job.warnings) == ("Inverting", 0.5, ["Two\nlines"])


@pytest.mark.parametrize(("number", "words"), [(-1, "^Give a positive"), (0, "^ZeroDivisionError")])
def test_a_job_tells_why_it_failed(number, words):
    with pytest.raises(InputError, match=words):
        Job(invert, {"number": number}).wait()


def test_a_cancelled_job_tidies_up(tmp_path):
    job = Job(linger, {"mark": tmp_path / "mark"})
    while job.running and job.step != "Waiting":
        time.sleep(0.02)
    job.cancel()
    assert (job.cancelled, job.succeeded, (tmp_path / "mark").exists()) == (True, False, True)
