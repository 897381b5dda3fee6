"""A fault in alice-viz is one sentence on the page, and a traceback in the server's log."""

import sys

import pytest
from playwright.sync_api import expect

from alice_viz.store import storage
from alice_viz.ui.failures import UNEXPECTED
from benchmarks.driving import failures, serving, settle

pytestmark = pytest.mark.browser

FAULTY = """
from importlib import import_module
from alice_viz.cli.main import main

def break_at(module, name, place):
    def broken(*given, **options):
        raise ZeroDivisionError(f"private detail of {place}")
    setattr(import_module(f"alice_viz.{module}"), name, broken)

break_at("tables.layers", "by_layer", "page")
break_at("ui.detail", "_detail", "dialog")
break_at("ui.promises", "save_certification", "click")
break_at("ui.map_filters", "clear", "callback")
break_at("ui.components", "as_csv", "download")
break_at("figures.inputs", "hover_card", "route")
main()
"""


@pytest.fixture(scope="module")
def served(planted_record, tmp_path_factory):
    folder = tmp_path_factory.mktemp("failures")
    storage.save(planted_record, folder / "run")
    (folder / "faulty.py").write_text(FAULTY)
    command = (sys.executable, folder / "faulty.py", "serve", "--no-browser")
    with (folder / "log").open("w") as log, serving(folder / "run", command=command, stderr=log) as address:
        yield address, folder / "log"


@pytest.fixture
def tab(browser):
    """Unlike `page`, it does not fail its test on an exception."""
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(40_000)
        yield context.new_page()


def is_logged(served, place):
    log = served[1].read_text()
    return "Traceback" in log and f"private detail of {place}" in log


@pytest.mark.parametrize(
    ("place", "path", "button"),
    [
        ("page", "layers", None),
        ("dialog", "map?input=3", None),
        ("click", "threshold?risk=10", "Save as the operating point"),
        ("callback", "map?decision=Trusted", "Clear the filter"),
    ],
)
def test_an_exception_is_one_sentence(tab, served, place, path, button):
    tab.goto(f"{served[0]}/{path}")
    settle(tab)
    if button:
        tab.get_by_role("button", name=button).click()
    expect(tab.get_by_role("alert").filter(has_text="went wrong")).to_have_text(f"error{UNEXPECTED}")
    assert len(failures(tab)) == 1 and "private detail" not in tab.content() and is_logged(served, place)


def test_a_download_and_a_route_that_fail_tell_no_detail(tab, served):
    tab.goto(f"{served[0]}/map")
    settle(tab)
    tab.locator(".st-key-download_map_rows button").first.click()
    expect(tab.get_by_text("Failed to generate file")).to_be_visible()
    assert "private detail" not in tab.content() and is_logged(served, "download")
    answer = tab.request.get(f"{served[0]}/{tab.locator('.av-map').evaluate('map => map.state.data.cards')}3")
    assert (answer.status, answer.text()) == (500, UNEXPECTED)
    tab.request.get(f"{served[0]}/_stcore/health")  # the log is written after the answer
    assert is_logged(served, "route")
