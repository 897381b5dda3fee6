"""What a viewer's session keeps alive. On a million rows, each context has tens of megabytes."""

import gc
import weakref

import numpy as np
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from alice_viz.store import storage
from alice_viz.ui import components, memory, shell
from alice_viz.ui.hosting import HOSTING
from tests.pages import PAGE_NAMES, entry


def test_a_session_keeps_only_the_rows_of_the_page_that_it_shows(planted_record, tmp_path, monkeypatch):
    monkeypatch.setattr(HOSTING, "runs", [storage.save(planted_record, tmp_path / name).path for name in "ab"])
    monkeypatch.setattr(BidiComponentManager, "discover_and_register_components", lambda *given, **options: None)
    listeners, shown = [], {}
    monkeypatch.setattr(components, "view", lambda kind, key, data, listener=None: listeners.append(listener))
    app = AppTest.from_function(entry, default_timeout=120)
    pages = [name for name in PAGE_NAMES if name not in shell.WITHOUT_A_RUN]
    for number, name in enumerate([*pages, "Reliability"]):
        monkeypatch.setattr(shell, "HOME", name)
        app.query_params = {"risk": "10", "epsilon": str(0.5 + number / 100)}
        app.run()
        assert not app.exception and not app.error
        shown.setdefault(name, weakref.ref(app.session_state["context"].assessment))
    gc.collect()
    assert [name for name, rows in shown.items() if rows()] == []


def is_kept(shared_result, key):
    return shared_result(key, lambda: None) is not None


def test_an_array_that_results_share_counts_once_and_a_view_counts_in_full():
    shared_result, errors = memory.bounded_cache(20_000), np.zeros(1000)
    for key in "abcde":
        shared_result(key, lambda: [errors, np.zeros(100)])
    assert all(is_kept(shared_result, key) for key in "abcde")
    shared_result("view", lambda: np.zeros(2000)[:1])
    assert not is_kept(shared_result, "e")


def test_what_a_result_computes_after_it_is_kept_counts_too():
    shared_result = memory.bounded_cache(20_000)
    shared_result("growing", dict)
    shared_result("growing", dict)["later"] = np.zeros(3000)
    shared_result("next", list)
    assert not is_kept(shared_result, "growing")
