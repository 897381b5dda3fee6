"""`Run.serve`: a server that lives as long as it should, and loses nothing that people add."""

import copy
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import replace
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest

from alice_viz import InputError, Run, load_run
from alice_viz.api import dashboard as serving
from alice_viz.store.batches import saved_batches
from alice_viz.store.notes import Notes
from alice_viz.store.region_notes import RegionNote

CALLER = """
import os, signal, sys, time
from dataclasses import replace
import alice_viz
from alice_viz.store.notes import Notes

signal.signal(signal.SIGINT, signal.default_int_handler)
run = alice_viz.Run(replace(alice_viz.load_run(sys.argv[1])._record, path=None, notes=Notes()))
url = run.serve().url
assert not {"streamlit", "IPython"} & {*sys.modules}
if not os.fork():
    sys.exit()
os.wait()
try:
    print(url, flush=True)
    time.sleep(600)
except KeyboardInterrupt:
    if not os.fork():
        sys.stdin.read()
        os._exit(0)
    print("interrupted", flush=True)
    time.sleep(600)
"""


@pytest.fixture
def unsaved(run):
    return Run(replace(run._record, notes=Notes()))


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    for dashboard in list(serving._RUNNING.values()):
        dashboard.stop()


def answers(url):
    return serving._answers(urlsplit(url).port)


def served_copy(temporary):
    """The run as its dashboard has it."""
    [folder] = temporary.glob("alice-viz-*/*")
    return load_run(folder)


def name_a_region(run, name):
    run._record.notes.save_region(RegionNote(name), RegionNote(name, name))


def region_names(run):
    return sorted(note.name for note in run._record.notes.regions)


def batch_names(run):
    return [entry.name for entry in saved_batches(run._record).entries]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_it_answers_until_it_is_stopped_and_leaves_nothing(unsaved, temporary, capfd, monkeypatch):
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        dashboard = unsaved.serve(height=555)
    with dashboard:
        assert answers(dashboard.url) and unsaved._record.path is None
        assert repr(dashboard) == f"Dashboard(Unsaved run at {dashboard.url})"
        html = dashboard._repr_html_()
        assert all(part in html for part in (f'src="{dashboard.url}"', f'href="{dashboard.url}"', 'height="555"'))
        assert 'title="alice-viz' in html and "forward port" in html and "not saved" in html
    assert not answers(dashboard.url) and not any(temporary.iterdir())
    dashboard.stop()
    assert repr(dashboard) == "Dashboard(stopped)" and "iframe" not in dashboard._repr_html_()
    out, err = capfd.readouterr()
    assert not out and dashboard.url in err and len(err.splitlines()) == 2


def test_under_jupyterhub_it_is_shown_through_the_proxy_and_answers_only_under_its_secret(unsaved, monkeypatch):
    def status(path):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", f"{path}/alice/views.js", headers={"Host": "hub.example"})
            with connection.getresponse() as response:
                return response.status

    monkeypatch.setenv("JUPYTERHUB_SERVICE_PREFIX", "/user/ada/")
    monkeypatch.setenv("STREAMLIT_SERVER_BASE_URL_PATH", "of/another/app")
    with unsaved.serve() as dashboard:
        port, secret = urlsplit(dashboard.url).port, urlsplit(dashboard.url).path
        assert len(secret) > 32 and f'src="/user/ada/proxy/{port}{secret}/"' in dashboard._repr_html_()
        assert [status(secret), status(""), status("/of/another/app")] == [200, 404, 404]


def test_a_saved_run_has_one_server_on_its_own_folder(unsaved, tmp_path, temporary):
    unsaved.save(tmp_path / "a&b")
    url = unsaved.serve().url
    dashboard = load_run(tmp_path / "a&b").serve()
    assert dashboard.url == url and not any(temporary.iterdir())
    assert "a&amp;b" in dashboard._repr_html_() and "not saved" not in dashboard._repr_html_()
    job = dashboard._job
    unsaved.save(tmp_path / "a&b", overwrite=True)
    assert unsaved.serve() is dashboard and dashboard._job is job

    port = free_port()
    assert unsaved.serve(port=port).url == f"http://127.0.0.1:{port}"
    assert answers(dashboard.url) and not answers(url)
    dashboard.stop()
    assert load_run(tmp_path / "a&b").classes == unsaved.classes


def test_an_unsaved_run_shares_its_notes_with_the_dashboard_and_keeps_them(unsaved, temporary, tmp_path):
    name_a_region(unsaved, "before")
    with unsaved.serve():
        unsaved.threshold(0.2, save=True)
        point, served = unsaved._record.notes.operating_point, served_copy(temporary)
        assert point is not None and served._record.notes.operating_point == point
        name_a_region(served, "during")
        assert region_names(unsaved) == ["before", "during"]
        copied = copy.deepcopy(unsaved._record.notes)
    assert region_names(unsaved) == ["before", "during"] and unsaved._record.notes.operating_point == point
    assert copied.read() == unsaved._record.notes.read()
    unsaved.save(tmp_path / "run")
    assert region_names(load_run(tmp_path / "run")) == ["before", "during"]


def test_batches_outlast_a_stop_and_the_dashboard_follows_a_save(unsaved, world, temporary, tmp_path):
    with unsaved.serve():
        served_copy(temporary).monitor(world.split(100, seed=4), save="monday")
    dashboard = unsaved.serve()
    url, served = dashboard.url, served_copy(temporary)
    served.monitor(world.split(100, seed=5), save="tuesday")
    name_a_region(served, "during")
    unsaved.save(tmp_path / "run")
    stored = load_run(tmp_path / "run")
    assert batch_names(stored) == ["monday", "tuesday"] and region_names(stored) == ["during"]
    assert repr(dashboard) == f"Dashboard(run at {url})" and answers(url) and not any(temporary.iterdir())
    assert unsaved.serve() is dashboard


def test_the_same_analysis_made_again_takes_over_the_dashboard(run, unsaved, temporary, caplog):
    test = replace(run._record.test, meta={"shop": np.arange(len(run._record.test))})
    dashboard, again = unsaved.serve(), Run(replace(run._record, test=test, notes=Notes()))
    unsaved.threshold(0.2, save=True)
    name_a_region(served_copy(temporary), "first")
    assert again.serve() is dashboard and "takes over its saved operating point" in caplog.text
    assert "shop" in served_copy(temporary)._record.test.meta
    name_a_region(served_copy(temporary), "second")
    assert (region_names(unsaved), region_names(again)) == (["first"], ["first", "second"])


def test_a_server_that_died_is_started_again(unsaved, temporary):
    job = unsaved.serve()._job
    name_a_region(served_copy(temporary), "kept")
    job._process.kill()
    with suppress(InputError):
        job.wait()
    assert answers(unsaved.serve().url) and region_names(served_copy(temporary)) == ["kept"]


def test_a_taken_port_and_senseless_numbers_are_refused(unsaved, temporary):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"cannot listen on port {port} .* Give another port"):
            unsaved.serve(port=port)
    for name, value in (("port", 70_000), ("port", "any"), ("height", 0)):
        with pytest.raises(InputError, match=f"{name} is {value}. Give a number"):
            unsaved.serve(**{name: value})
    assert not any(temporary.iterdir())


def test_a_server_that_cannot_start_says_why(unsaved, tmp_path):
    unsaved.save(tmp_path / "run")
    next((tmp_path / "run").glob("data-*/*.npy")).write_bytes(b"")
    with pytest.raises(InputError, match=r"did not start.* is damaged.* Restore it"):
        unsaved.serve()
    shutil.rmtree(tmp_path / "run")
    with pytest.raises(InputError, match="does not exist"):
        unsaved.serve()
    assert not serving._RUNNING


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("ending", ["SIGKILL", "SIGINT"])
def test_the_server_survives_an_interrupt_and_ends_with_its_caller(unsaved, tmp_path, temporary, ending):
    unsaved.save(tmp_path / "run")
    with subprocess.Popen(
        [sys.executable, "-c", CALLER, tmp_path / "run"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(temporary)},
        start_new_session=True,
    ) as caller:
        try:
            url = caller.stdout.readline().strip()
            [server] = psutil.Process(caller.pid).children()
            os.killpg(caller.pid, signal.SIGINT)
            assert caller.stdout.readline() == "interrupted\n"
            time.sleep(1)
            assert eventually(lambda: answers(url)) and any(temporary.iterdir())
            caller.send_signal(getattr(signal, ending))
            assert eventually(lambda: has_ended(server))
            assert eventually(lambda: not any(temporary.iterdir()))
        finally:
            caller.kill()


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True
