"""What a release has stored opens whole, and gives the answers that the release gave."""

import json
import shutil
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import pandas as pd
import pytest

from alice_viz import InputError, load_run
from alice_viz.experiments.results import read_result
from alice_viz.projection.framing import EDGE
from alice_viz.store.manifest import FORMAT_VERSION
from tests.pages import show_page
from tests.store.make_golden import answers

GOLDEN = Path(__file__).parent / "golden"


def unpacked(name, folder):
    shutil.unpack_archive(GOLDEN / f"{name}.tar.xz", folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def format_1(tmp_path_factory):
    return unpacked("format-1", tmp_path_factory.mktemp("format-1"))


def assert_same(found, stored, where=""):
    """Every stored key has its value. A later release may add keys."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_same(found[key], value, f"{where}/{key}")
    elif isinstance(stored, list):
        assert len(found) == len(stored), where
        for position, value in enumerate(stored):
            assert_same(found[position], value, f"{where}/{position}")
    elif isinstance(stored, float):
        # Wide layers and networks work in float32, which processors round in different ways.
        assert found == pytest.approx(stored, abs=1e-4, nan_ok=True), where
    else:
        assert found == stored, where


def without_the_corrected(stored, has_operating_point):
    """Releases up to recipe 2 had another search for ε, narrower intervals, fewer alarms and a weaker softmax.

    They did not say what counts as an error, or that `check` passed over the operating point. Up to recipe 3, the
    monitor's estimate for a shifted batch was fitted to corrupted images, and it followed the paper's score if chosen.
    """
    for name, found in stored.items():
        for batch in [found, *found.get("batches", ())] if name.startswith(("monitor", "timeline")) and found else ():
            if "dropped" not in batch and (batch["shifted"] or "paper" in name):
                batch |= dict.fromkeys(("estimated_competence", "low", "high", "warning"), ANY)
    if "timeline" in stored:
        return stored
    if has_operating_point:
        stored["check --json"]["warnings"].append(
            "The saved operating point has another promise or other settings, so it was not checked."
        )
    stored["metrics"] = {key: values for key, values in stored["metrics"].items() if key not in ("low", "high")}
    if stored["threshold --json"]["settings"]["error"] != "zero-one":
        rivals = [name in ("softmax", "temperature") for name in stored["metrics"]["estimator"]]
        stored["metrics"]["value"] = [
            ANY if rival else v for rival, v in zip(rivals, stored["metrics"]["value"], strict=True)
        ]
    for name, found in stored.items():
        if name.startswith(("certificate", "threshold", "check")):
            found |= dict.fromkeys(("epsilon", "coverage", "observed_risk", "reason", "more_rows"), ANY)
            found["settings"]["epsilon"] = ANY
            # The one certificate of "notes" with the paper's method is refused, so it has no error to describe.
            if found["settings"]["error"] == "cross-entropy" and found["settings"]["method"] != "paper":
                delta = found["settings"]["delta"]
                found["conditions"] += f" An error is an answer whose cross-entropy is {delta} or more."
        for batch in [found, *found.get("batches", ())] if name.startswith("monitor") else ():
            batch |= {"warning": ANY, "shifted": batch["shifted"] or ANY}
    return stored


def assert_gives_its_answers(folder):
    stored = json.loads((folder / "answers.json").read_text())
    assert_same(answers(folder), without_the_corrected(stored, has_operating_point=folder.name == "notes"))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["wide", "forest", "bayes", "cnn", "outputs", "notes"])
def test_a_run_of_format_1_gives_its_stored_answers(format_1, name):
    assert_gives_its_answers(format_1 / name)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["forest", "notes"])
def test_a_run_of_format_2_gives_its_stored_answers(name, tmp_path):
    assert_gives_its_answers(unpacked("format-2", tmp_path) / name)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["forest", "log"])
def test_a_run_of_format_3_gives_its_stored_answers(name, tmp_path):
    assert_gives_its_answers(unpacked("format-3", tmp_path) / name)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["trees", "mirror", "opinion"])
def test_a_run_of_format_4_gives_its_stored_answers(name, tmp_path):
    assert_gives_its_answers(unpacked("format-4", tmp_path) / name)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["regions", "image regions"])
def test_a_run_of_format_5_gives_its_stored_answers_with_its_map_and_its_regions_note(name, tmp_path):
    folder = unpacked("format-5", tmp_path) / name
    assert_gives_its_answers(folder)
    [region] = json.loads((folder / "answers.json").read_text())["noted regions"]
    assert (region["name"], region["note"]) == ("Petites bêtes", "Ask the zoo.")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_run_of_format_6_gives_its_stored_answers_with_its_suspect_labels(tmp_path):
    folder = unpacked("format-6", tmp_path) / "labels"
    assert_gives_its_answers(folder)
    assert set(load_run(folder / "run").suspect_labels()["split"]) == {"train", "validation", "test"}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["regression", "regression log"])
def test_a_run_of_format_7_gives_its_stored_answers(name, tmp_path):
    folder = unpacked("format-7", tmp_path) / name
    assert_gives_its_answers(folder)
    scale = load_run(folder / "run")._record.scale
    assert (scale.unit, scale.cap, scale.step) == ("$", 55, 1)


def test_a_run_of_format_8_gives_its_stored_answers_from_packed_arrays(tmp_path):
    folder = unpacked("format-8", tmp_path) / "many classes"
    assert_gives_its_answers(folder)
    assert list(folder.glob("run/data-*/factors.test.*.shares.npy"))
    assert not list(folder.glob("run/data-*/rows.test.probabilities.npy"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize(
    ("archive", "name"),
    [
        ("format-1", "notes"),
        ("format-1", "outputs"),
        ("format-2", "forest"),
        ("format-3", "log"),
        ("format-4", "mirror"),
    ],
)
def test_an_earlier_run_gets_the_map_and_suspect_labels_and_its_folder_stays_as_it_is(cli, tmp_path, archive, name):
    folder = unpacked(archive, tmp_path) / name
    before, run, [new] = contents(folder), load_run(folder / "run"), folder.glob("new.*")
    assert run._record.results.competence_map is None
    for rows in (new, None):
        plain, table = run.score(rows), run.score(rows, findings=True)
        pd.testing.assert_frame_equal(table[list(plain)], plain)
        assert np.abs(table[["map_x", "map_y"]].to_numpy()).max() <= EDGE
    assert len(table[["map_x", "map_y"]].drop_duplicates()) > len(table) / 2
    sizes = {
        region["id"]: region["rows"] for region in json.loads(cli("regions", folder / "run", "--json")[1])["regions"]
    }
    assert sizes == table["region"].value_counts().drop("").to_dict()
    assert cli("report", folder / "run", "--out", tmp_path / "report.html")[0] == 0
    for query, projection in (({}, "NCA"), ({"projection": "Competence"}, "Competence")):
        assert show_page(folder / "run", "Map", **query)[1]["map"]["projection"] == projection
    assert len(run.suspect_labels(n=20)) == 20
    assert contents(folder) == before


def test_a_regions_name_of_format_1_is_on_its_region(format_1, cli):
    found = json.loads(cli("regions", format_1 / "notes" / "run", "--json")[1])
    [region] = [region for region in found["regions"] if region["note"]]
    assert (region["name"], region["note"], found["notes_without_region"]) == ("Small ones", "Ask the zoo.", [])
    assert {region["usually_is"], region["usually_taken_for"]} == set(load_run(format_1 / "notes" / "run").classes[:2])


def test_a_run_with_a_curve_groups_and_batches_gives_its_stored_answers(tmp_path):
    folder = unpacked("format-3-recipe-3", tmp_path) / "promises"
    assert_gives_its_answers(folder)
    record = load_run(folder / "run")._record
    assert record.results.scorer.methods["calibrated"].keeps_order
    assert all((record.notes.operating_point.settings.groups, record.notes.operating_point.batch))


def test_the_operating_point_of_format_1_still_holds(format_1):
    assert load_run(format_1 / "notes" / "run").monitor().status == "holds"


def test_a_run_of_format_1_that_is_saved_again_is_whole_in_the_present_format(format_1, tmp_path):
    folder = shutil.copytree(format_1 / "notes", tmp_path / "notes", ignore=shutil.ignore_patterns("run"))
    load_run(format_1 / "notes" / "run").save(folder / "run")
    assert json.loads((folder / "run" / "manifest.json").read_text())["format_version"] == FORMAT_VERSION
    notes = [json.loads((place / "run" / "notes.json").read_bytes()) for place in (folder, format_1 / "notes")]
    assert notes[0] == notes[1]
    assert_gives_its_answers(folder)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda manifest: manifest.pop("checks"), "missing required field `checks`"),
        (lambda manifest: manifest["classes"].reverse(), "classes in its manifest are not those of its rows"),
        (lambda manifest: manifest["recipes"].update(paper=99), "recipe 99 of the method 'paper'"),
    ],
)
def test_a_changed_manifest_of_format_1_is_refused(format_1, tmp_path, change, words):
    run = shutil.copytree(format_1 / "outputs" / "run", tmp_path / "run")
    manifest = json.loads((run / "manifest.json").read_text())
    change(manifest)
    (run / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=words):
        load_run(run)


def test_a_run_of_recipe_1_opens_with_its_scores(tmp_path):
    unpacked("format-1-recipe-1", tmp_path)
    run, expected = load_run(tmp_path / "run"), json.loads((tmp_path / "scores.json").read_text())
    for method, scores in expected.items():
        np.testing.assert_allclose(run.score(method=method)["competence"], scores, atol=1e-12)
        np.testing.assert_allclose(run.score(tmp_path / "test.npz", method=method)["competence"], scores, atol=1e-8)
    assert run.score()["id"][0] == "r0"
    saved = json.loads((tmp_path / "run" / "notes.json").read_text())["operating_point"]["settings"]
    assert run.monitor().settings["epsilon"] == saved["epsilon"]


def test_a_comparison_of_format_1_gives_its_stored_answer(cli, tmp_path):
    folder = unpacked("results-1", tmp_path) / "results"
    found = json.loads(cli("compare", folder / "comparison.json", "--json")[1])
    assert_same(found, json.loads((folder / "answers.json").read_text()))


def test_an_experiments_result_of_format_1_opens_with_its_figures(tmp_path):
    path = unpacked("results-1", tmp_path) / "results" / "overlap.csv"
    result = read_result(path)
    assert (result.origin.experiment, result.origin.trials) == ("overlap", 1)
    np.testing.assert_array_equal(result.table["mean"], pd.read_csv(path)["mean"])
