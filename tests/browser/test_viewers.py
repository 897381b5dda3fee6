"""Several tabs on one server: their jobs, their uploads and each other's changes, in Chromium."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect

from alice_viz import analyze, load_run
from alice_viz.store.notes import Notes
from alice_viz.ui.shell import SECTIONS
from benchmarks.driving import serving, settle
from tests.browser.reading import download, go_to, query, table_of, traces
from tests.examples import animals

pytestmark = pytest.mark.browser

# Each job's process notes that it has started, and then waits for as long as the gate is shut.
HOLDING = """
import os, pathlib, sys, time
if "alice_viz.execution.jobs" in sys.orig_argv:
    folder = pathlib.Path(__file__).parent
    (folder / f"{os.getpid()}.started").touch()
    while (folder / "shut").exists():
        time.sleep(0.05)
"""
WAITING = "Waiting in the queue, behind 1 other job"


@dataclass
class Server:
    """The folders of a server whose jobs can be held up."""

    folder: Path

    def __post_init__(self):
        self.library, self.gate, self.temporary = (self.folder / name for name in ("library", "gate", "temporary"))
        for folder in (self.library, self.gate, self.temporary):
            folder.mkdir()
        (self.gate / "sitecustomize.py").write_text(HOLDING)
        (self.gate / "shut").touch()

    def serving(self, *arguments):
        folders = {"ALICE_VIZ_RUNS": self.library, "ALICE_VIZ_CACHE": self.folder / "cache", "TMPDIR": self.temporary}
        paths = os.pathsep.join(filter(None, [str(self.gate), os.environ.get("PYTHONPATH")]))
        return serving(*arguments, env=os.environ | {k: str(v) for k, v in folders.items()} | {"PYTHONPATH": paths})

    def open_gate(self):
        (self.gate / "shut").unlink()

    def started(self):
        return [int(file.stem) for file in self.gate.glob("*.started")]


@pytest.fixture
def server(tmp_path):
    made = Server(tmp_path)
    yield made
    (made.gate / "shut").unlink(missing_ok=True)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viewers")
    for name, rows, model in (("apart", 150, "logistic"), ("old-one", 300, "logistic"), ("old-two", 300, "forest")):
        analyze(animals(rows, 0), target="kind", model=f"fit:{model}", out=folder / name)
    return folder


@pytest.fixture
def new_tab(page):
    """Tabs of the page's own browser, which share its cookies."""
    opened = []

    def go(address):
        opened.append(tab := page.context.new_page())
        tab.goto(address)
        settle(tab)
        return tab

    yield go
    assert not [text for tab in opened for text in tab.get_by_test_id("stException").all_inner_texts()]


def upload(tab, key, name, rows):
    content = animals(rows, 0).rename(columns={"kind": "label"}).to_csv(index=False).encode()
    field = tab.locator(f".st-key-upload_{key} input[type=file]")
    field.set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})


def choose_data(tab, name, rows):
    upload(tab, "train", name, rows)
    expect(tab.get_by_text(f"{rows} rows").first).to_be_visible()
    expect(button(tab, "Analyse")).to_be_attached()


def button(tab, name):
    return tab.locator(".stMain").get_by_role("button", name=name, exact=True)


def test_each_tab_has_its_own_analysis_in_a_queue(server, stored, new_tab):
    with server.serving(stored / "apart") as address:
        first, second, third = (new_tab(f"{address}/load") for _ in range(3))
        for tab, rows in ((first, 90), (second, 150), (third, 210)):
            choose_data(tab, "data.csv", rows)
        for tab, words in (
            (first, "Analysing data: Starting"),
            (second, f"Analysing data-2: {WAITING}"),
            (third, "Analysing data-3: Waiting in the queue, behind 2 other jobs"),
        ):
            expect(button(tab, "Cancel")).to_have_count(0)
            button(tab, "Analyse").click()
            expect(tab.get_by_text(words)).to_be_visible()

        button(second, "Cancel").click()
        expect(second.get_by_text("Analysing data-2 was cancelled. Nothing was stored.")).to_be_visible()
        choose_data(third, "data.csv", 250)  # its job keeps the file that it was started with
        third.reload()
        expect(third.get_by_text(f"Analysing data-3: {WAITING}")).to_be_visible()
        second.goto(first.url)
        expect(second.get_by_text("Analysing data-2 was cancelled.")).to_be_visible()
        expect(button(second, "Cancel")).to_have_count(0)
        assert len(server.started()) == 1

        server.open_gate()
        button(third, "Open its map").click(timeout=180_000)
        expect(third.get_by_role("img", name="Map of 42 inputs")).to_be_attached()
        assert (query(third)["run"], len(load_run(server.library / "data").score())) == ("data-3", 18)
        assert sorted(path.name for path in server.library.iterdir()) == ["data", "data-3"]

        expect(first.get_by_text("data is ready.")).to_be_visible()
        shutil.rmtree(server.library / "data")
        (server.library / "data-3").rename(server.library / "data")
        button(first, "Open its map").click()
        expect(first.get_by_text("the run has since been deleted or replaced")).to_be_visible()
    assert not list(server.temporary.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="Asks for processes by signal 0")
def test_a_cancel_stops_only_the_tabs_own_job_of_every_kind_and_the_server_stops_the_rest(server, stored, new_tab):
    def alive():
        found = []
        for number in server.started():
            try:
                os.kill(number, 0)
                found.append(number)
            except ProcessLookupError:
                pass
        return found

    def compare(tab):
        tab.get_by_text("Start a new comparison").click()
        upload(tab, "compared", "data.csv", 60)
        button(tab, "Compare").click()

    def retrain(tab):
        button(tab, "Retrain").scroll_into_view_if_needed()  # scrolling would close the list
        settle(tab)
        tab.get_by_role("combobox", name="Classes to starve").fill("mole")
        tab.get_by_role("option", name="mole").click()
        tab.keyboard.press("Escape")
        button(tab, "Retrain").click()

    with server.serving(stored / "apart") as address:
        first, second = (new_tab(f"{address}/map?projection=UMAP") for _ in range(2))
        expect(button(first, "Cancel")).to_be_visible()
        expect(button(second, "Cancel")).to_be_visible()
        button(first, "Cancel").click()
        expect(first.get_by_text("UMAP was cancelled")).to_be_visible()
        second.reload()
        settle(second)
        expect(second.get_by_text("NCA is shown meanwhile")).to_be_visible()
        assert len(alive()) == len(server.started()) == 1
        button(second, "Cancel").click()
        expect(second.get_by_text("UMAP was cancelled")).to_be_visible()
        assert not alive()

        for path, start, title in (
            ("compare", compare, "Comparing on data"),
            ("imbalance", retrain, "Retraining apart"),
            ("paper?experiment=overlap", lambda tab: tab.get_by_text("Run it again").click(), "Reproducing overlap"),
        ):
            for tab, step in ((first, "Starting"), (second, WAITING)):
                tab.goto(f"{address}/{path}")
                settle(tab)
                start(tab)
                expect(tab.get_by_text(f"{title}: {step}")).to_be_visible()
            button(second, "Cancel").click()
            expect(second.get_by_text(f"{title} was cancelled")).to_be_visible()
        assert len(alive()) == 3
    assert not alive()
    assert not list(server.temporary.iterdir())


def test_a_read_only_server_starts_no_job_and_writes_nothing_on_any_page(server, stored, new_tab, tmp_path):
    def files():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*") if "__pycache__" not in path.parts}

    run = shutil.copytree(stored / "old-one", tmp_path / "run")
    said = {
        "Map": "a read-only server starts no job. So this is NCA.",
        "Threshold": "This server is read-only, so it cannot be saved",
        "Monitor": "This server is read-only, so no batch",
        "Imbalance": "Retraining is off, because this server is read-only",
        "Compare": "This server is read-only, so no new comparison",
        "Paper": "This server is read-only, so the experiment cannot be run again",
    }
    with server.serving(run, "--read-only") as address:
        before = files()
        tab = new_tab(f"{address}/layers?projection=UMAP&experiment=overlap&risk=30")
        for name in (name for pages in SECTIONS.values() for name in pages if name != "Load"):
            go_to(tab, name)
            expect(tab.locator(".stMain")).to_contain_text(said.get(name, ""))
            offered = " ".join(tab.locator(".stMain button").all_inner_texts())
            assert not [word for word in ("Cancel", "Start", "Retrain", "again", "Save", "Add ") if word in offered]
            expect(tab.locator("input[type=file]")).to_have_count(0)
        assert files() == before


def test_compare_opens_on_a_comparable_pair_by_the_present_names(server, stored, new_tab):
    for name, title in (("old-one", "Linear"), ("old-two", "Forest")):
        Notes(shutil.copytree(stored / name, server.library / name)).update(name=title)
    with server.serving(stored / "apart") as address:
        tab = new_tab(f"{address}/compare?risk=30")
        tab.get_by_text("Stored runs", exact=True).click()
        expect(tab.get_by_text("Only Linear handles")).to_be_visible()
        settle(tab)
        assert table_of(tab, "runs")["run"].tolist() == ["Linear", "Forest"]
        assert {"Linear", "Forest"} <= {trace.get("name") for trace in traces(tab)}
        report = download(tab, tab.get_by_role("button", name="Export as a report")).read_text(encoding="utf-8")
        assert "Linear" in report
        assert "old-one" not in report + tab.locator(".stMain").inner_text()
        tab.goto(f"{address}/compare?compare=Stored+runs&runs=old-two&runs=apart")
        expect(tab.get_by_test_id("stAlert")).to_contain_text("Forest and apart do not share their test rows")
        shutil.rmtree(server.library / "old-one")
        tab.goto(f"{address}/compare?compare=Stored+runs")
        expect(tab.get_by_text("No two of these runs share labelled test rows")).to_be_visible()


def test_a_what_if_shows_the_share_that_was_really_removed(server, stored, new_tab):
    server.open_gate()
    with server.serving(stored / "apart") as address:
        tab = new_tab(f"{address}/imbalance")
        button(tab, "Retrain").scroll_into_view_if_needed()  # scrolling would close the list
        settle(tab)
        tab.get_by_role("combobox", name="Classes to starve").fill("mole")
        tab.get_by_role("option", name="mole").click()
        tab.keyboard.press("Escape")
        words = "28 of the 30 training rows of mole (93.3%). A class keeps at least 2 rows."
        expect(tab.get_by_text(f"Retraining would remove {words}")).to_be_visible()
        button(tab, "Retrain").click()
        expect(tab.get_by_text(f"Removed: {words}")).to_be_visible(timeout=180_000)
        settle(tab)
        expect(tab.get_by_role("combobox", name="Compare with")).to_have_value("Without 93.3% of mole (apart-what-if)")
        assert table_of(tab, "what_if").query("`class` == 'mole'")["training_rows"].tolist() == [30, 2]


@pytest.mark.skipif(sys.platform == "win32", reason="No file there has a quotation mark in its name")
def test_an_upload_keeps_its_name_and_a_name_that_is_typed_just_before_the_click_is_used(server, stored, new_tab):
    name = 'the "best" 100% & größte'
    server.open_gate()
    with server.serving(shutil.copytree(stored / "apart", server.folder / "apart")) as address:
        tab = new_tab(f"{address}/load")
        choose_data(tab, f"{name}.csv", 100)
        expect(tab.get_by_test_id("stCode")).to_contain_text(f"--train '{name}.csv'")
        expect(tab.get_by_label("Name", exact=True)).to_have_value(name)
        settle(tab)
        tab.get_by_label("Name", exact=True).fill(f"{name}!")
        button(tab, "Analyse").click()
        expect(tab.get_by_text(f"{name}! is ready.")).to_be_visible(timeout=180_000)
        assert load_run(server.library / "the-best-100-größte")._record.test.source == f"{name}.csv"

        go_to(tab, "Monitor")
        tab.get_by_role("button", name="Add batches").click()
        content = animals(60, 1).to_csv(index=False).encode()
        tab.locator("input[type=file]").set_input_files({"name": f"{name}.csv", "mimeType": "", "buffer": content})
        expect(tab.get_by_role("button", name="Remove")).to_be_visible()
        expect(tab.locator(".stMain")).to_contain_text(name)


def test_a_deleted_run_is_listed_as_gone_and_an_old_list_changes_no_other_run(server, stored, new_tab):
    named, kept = (
        shutil.copytree(stored / "apart", path) for path in (server.folder / "named", server.library / "kept")
    )
    with server.serving(named) as address:
        tab = new_tab(f"{address}/load")
        row = tab.locator(".st-key-run_kept")
        row.get_by_role("button", name="Delete").click()
        for folder in (named, kept):
            shutil.rmtree(folder)
        shutil.copytree(stored / "old-one", kept)
        tab.get_by_role("button", name="Delete for good").click()
        expect(tab.get_by_text("The run kept has been replaced")).to_be_visible()
        assert len(load_run(kept).score()) == 60
        expect(tab.locator(".st-key-run_named")).to_contain_text("It is gone")
        expect(tab.get_by_text("on first use")).to_have_count(0)

        settle(tab)
        tab.keyboard.press("Escape")
        row.get_by_role("button", name="Rename").click()
        shutil.rmtree(kept)
        tab.get_by_label("New name").fill("Too late")
        tab.keyboard.press("Enter")
        expect(tab.get_by_text("The run kept has been deleted")).to_be_visible()
        assert not kept.exists()
