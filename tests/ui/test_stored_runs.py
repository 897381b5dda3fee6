"""Pages that set the open run beside others: which they choose, and what they say of them."""

import shutil

import numpy as np
import pytest

from alice_viz import InputError, analyze
from alice_viz.comparison.stored_runs import comparable_pair
from alice_viz.pipeline import analysis
from alice_viz.pipeline.what_if import without_some
from alice_viz.store import storage
from alice_viz.store.notes import Notes
from alice_viz.text import markdown, percent
from alice_viz.ui import workspace
from alice_viz.ui.hosting import HOSTING
from tests.examples import animals
from tests.pages import show_page
from tests.synthetic import World, as_split


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """All have as many test rows. Those with one letter have the same ones, and u's have no labels."""
    folder = tmp_path_factory.mktemp("stored")
    for name, seed in (("u1", 3), ("u2", 3), ("a1", 4), ("b1", 5), ("a2", 4), ("b2", 5)):
        train, validation, test = (World().arrays(120, part) for part in (1, 2, seed))
        test |= {"labels": None} if name[0] == "u" else {}
        analyze(*map(as_split, (train, validation, test))).save(folder / name)
    return folder


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.setenv("ALICE_VIZ_RUNS", str(tmp_path / "library"))
    return tmp_path / "library"


@pytest.mark.parametrize(
    ("names", "preferred", "pair"),
    [
        ("u1 u2 a1 b1 a2 b2", None, "a1 a2"),
        ("u1 u2 a1 b1 a2 b2", "b2", "b1 b2"),
        ("u1 a1 b1 a2", "b1", "a1 a2"),
        ("u1 u2 a1 b1", "u1", ""),
    ],
)
def test_the_usual_pair_shares_labelled_test_rows(stored, names, preferred, pair):
    manifests = {name: storage.read_manifest(stored / name) for name in names.split()}
    assert comparable_pair(manifests, lambda name: storage.load(stored / name), preferred) == pair.split()


def test_compare_says_plainly_that_no_pair_fits_and_passes_over_a_damaged_run(stored, library):
    for name in ("a2", "b1"):
        shutil.copytree(stored / name, library / name)
    next((library / "a2").glob("data-*/*")).unlink()
    app, _ = show_page(stored / "a1", "Compare", compare="Stored runs")
    assert app.header[0].value == "No two of these runs share labelled test rows, so none can be compared."


def test_runs_of_one_name_are_told_apart_and_a_renamed_one_is_shown_at_once(stored, library):
    for name in ("b1", "b2"):
        Notes(shutil.copytree(stored / name, library / name)).update(name="Twin")
    app, _ = show_page(stored / "a1", "Compare", compare="Stored runs")
    assert app.multiselect(key="widget_runs").options == ["a1", "Twin (b1)", "Twin (b2)"]
    Notes(library / "b2").update(name="Other")
    _, views = show_page(stored / "a1", "Compare", compare="Stored runs")
    traces = [trace for view in views.values() if "figure" in view for trace in view["figure"]["data"]]
    assert {trace.get("name") for trace in traces} - {None} == {"Twin", "Other"}


def what_if_words(run, library, column, share):
    record = storage.load(run)
    changed = storage.save(without_some(record, [column], share), library / "what-if")
    app, _ = show_page(run, "Imbalance")
    removed = 1 - changed.results.training_counts / record.results.training_counts
    assert changed.provenance.model["what_if"]["share"] == pytest.approx(removed[column])
    assert f": {percent(removed[column])} of the training rows" in " ".join(changed.provenance.messages)
    assert app.selectbox(key="widget_what_if").options == [
        f"Without {percent(removed[column])} of {record.classes[column]} (what-if)"
    ]
    return removed, " ".join(caption.value for caption in app.caption)


def test_a_what_if_of_a_small_class_states_the_share_that_went(tmp_path, library):
    analyze(animals(100, 0), target="kind", model="fit:logistic", out=tmp_path / "run")
    removed, words = what_if_words(tmp_path / "run", library, 1, 0.99)
    assert 0.85 < removed[1] < 0.92
    assert markdown(f"({percent(removed[1])}). A class keeps at least 2 rows.") in words
    with pytest.raises(InputError, match="removes none of the"):
        without_some(storage.load(tmp_path / "run"), [1], 0.01)


def test_a_what_if_of_a_run_that_holds_a_sample_counts_all_that_is_missing(tmp_path, library, monkeypatch):
    monkeypatch.setattr(analysis, "STORED_TRAINING_ROWS", 90)
    analyze(animals(300, 0), target="kind", model="fit:logistic", out=tmp_path / "run")
    removed, words = what_if_words(tmp_path / "run", library, 0, 0.5)
    np.testing.assert_allclose(removed, [0.75, 0.5, 0.5], atol=0.01)
    assert markdown("so the other classes lose 50% too.") in words


def test_only_the_demo_is_built_on_first_use(stored, library, tmp_path, monkeypatch):
    assert not workspace.is_gone(workspace.demo_folder())
    monkeypatch.setattr(HOSTING, "runs", [stored / "a1", tmp_path / "deleted"])
    assert workspace.titles() == {"a1": "a1", "deleted": "deleted (gone)"}
