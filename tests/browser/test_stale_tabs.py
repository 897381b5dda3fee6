"""A tab that shows a run which has since been replaced or deleted."""

import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from alice_viz import Run, load_run
from alice_viz.store import storage
from alice_viz.store.notes import Notes
from benchmarks.driving import serving, settle

pytestmark = pytest.mark.browser

SAVE = "Save as the operating point"


@pytest.fixture(scope="module")
def served(planted_record, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stale") / "run"
    storage.save(planted_record, folder)
    with serving(folder) as address:
        yield folder, address


@pytest.fixture
def folder(served, planted_record):
    shutil.rmtree(served[0], ignore_errors=True)
    return storage.save(planted_record, served[0]).path


@pytest.fixture
def show(page, served, folder):
    def go(path):
        page.goto(f"{served[1]}/{path}")
        settle(page)

    return go


def overwrite(folder, run):
    """Returns the ε that is saved for the new analysis."""
    other = Run(replace(run._record, notes=Notes()))
    other.save(folder, overwrite=True)
    return other.threshold(0.3, save=True).epsilon


@pytest.mark.parametrize("typed", [False, True])
def test_save_after_an_overwrite_is_refused(page, show, folder, run, typed):
    show("threshold?risk=10")
    button = page.get_by_role("button", name=SAVE).bounding_box()
    if typed:  # leaving the field starts a rerun of its own, which opens the new analysis
        page.get_by_label("Most errors among trusted inputs (%)").fill("15")
    epsilon = overwrite(folder, run)
    page.mouse.click(button["x"] + 20, button["y"] + 10)
    expect(page.get_by_role("alert").filter(has_text="replaced by another analysis")).to_contain_text(
        "nothing was saved"
    )
    settle(page)
    assert load_run(folder)._record.settings().epsilon == epsilon
    page.get_by_role("button", name=SAVE).click()
    expect(page.get_by_role("button", name="Saved")).to_be_disabled()
    assert load_run(folder)._record.settings().epsilon == load_run(folder).threshold(0.15 if typed else 0.1).epsilon


def test_save_after_a_deletion_says_so_and_makes_no_folder(page, show, folder):
    show("threshold?risk=10")
    shutil.rmtree(folder)
    page.get_by_role("button", name=SAVE).click()
    expect(page.get_by_role("alert").filter(has_text="has been deleted")).to_contain_text("nothing was saved")
    settle(page)
    assert not folder.exists()


def test_a_note_after_an_overwrite_is_refused_and_its_words_are_given_back(page, show, folder, run):
    show("regions")
    page.get_by_role("button", name="Name and note").first.click()
    page.get_by_role("textbox", name="Note").fill("Ask the night shift")
    overwrite(folder, run)
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("alert").filter(has_text="replaced by another")).to_contain_text("Ask the night shift")
    assert not Notes(folder).regions
