"""Wrong labels in whole runs, through Python, the command and the page."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from alice_viz import InputError, Run, Split, analyze, load_run
from alice_viz.data.split import take
from alice_viz.label_noise.members import folds_of
from alice_viz.pipeline import analysis
from tests.examples import animals
from tests.pages import show_page
from tests.planted import visible_text
from tests.synthetic import FAR, World, as_split

WORLD = World(separation=6)


def flipped(arrays, step):
    """Every ``step``-th label names another class."""
    labels, classes = arrays["labels"].copy(), arrays["classes"]
    rows = np.arange(0, len(labels), step)
    labels[rows] = classes[(np.searchsorted(classes, labels[rows]) + 1 + np.arange(len(rows)) % 3) % 4]
    return arrays | {"labels": labels}


def assert_finds(table, rows, column="row", least=0.9):
    hits = len(set(table[column]) & set(rows))
    assert hits >= least * len(table) and hits >= least * len(rows), (hits, len(table), len(rows))


@pytest.fixture(scope="module")
def table_run(tmp_path_factory):
    frame = animals(2000, 0).assign(split="=mine")
    frame[["body mass", "length", "age"]] += 3 * pd.get_dummies(frame["kind"])[["wren", "ant", "mole"]].to_numpy()
    truth = frame["kind"].copy()
    frame.loc[::25, "kind"] = truth[::25].map({"wren": "ant", "ant": "mole", "mole": "wren"})
    out = tmp_path_factory.mktemp("labels") / "run"
    return analyze(frame, target="kind", ignore="split", model="fit:forest", out=out), truth


def test_a_forest_has_memorised_its_training_labels_and_the_whole_file_is_checked(table_run):
    run, truth = table_run
    table = run.suspect_labels()
    assert (run._record.train.predictions == run._record.train.labels).all()
    assert_finds(table, range(0, 2000, 25), "file_row", 0.97)
    assert set(table["split"]) == {"train", "validation", "test"} and set(table["meta_split"]) == {"=mine"}
    assert (table["suggested_label"] == truth[table["file_row"]].to_numpy()).mean() > 0.97
    assert table["probability"].is_monotonic_decreasing
    tested = run.suspect_labels("test")
    assert run.score()["file_row"][tested["row"]].tolist() == tested["file_row"].tolist()
    assert len(run.suspect_labels("train", n=300)) == 300 and run.suspect_labels(n=5).equals(table.head(5))


def test_the_command_the_page_and_a_loaded_run_give_the_same_list(table_run, cli):
    run, _ = table_run
    path, table = run._record.path, run.suspect_labels("validation")
    pd.testing.assert_frame_equal(load_run(path).suspect_labels("validation"), table)
    code, out, said = cli("labels", path, "--split", "validation")
    printed = pd.read_csv(io.StringIO(out))
    assert code == 0 and f"Of {len(run._record.validation)} labels" in said
    assert list(printed) == list(table) and printed["row"].equals(table["row"])
    assert set(printed["meta_split"]) == {"'=mine"}
    shown = visible_text(show_page(path, "Regions", split="validation")[1]["suspect_labels"]["html"])
    assert shown.startswith(f"validation, file_row {table['file_row'][0]} ")
    assert f"label {table['label'][0]} seems {table['suggested_label'][0]}" in shown


def test_a_run_that_was_stored_without_the_check_gets_it_on_request(table_run):
    record = table_run[0]._record
    older = Run(replace(record, results=replace(record.results, suspects=None)))
    assert set(older.suspect_labels()["file_row"]) == set(table_run[0].suspect_labels()["file_row"])


def test_training_rows_that_the_run_does_not_keep_are_checked_and_each_split_has_its_own_rate(monkeypatch):
    monkeypatch.setattr(analysis, "STORED_TRAINING_ROWS", 200)
    run = analyze(as_split(flipped(WORLD.arrays(2000, 1), 10)), WORLD.split(1000, 2), WORLD.split(1000, 3))
    assert_finds(run.suspect_labels("train"), range(0, 2000, 10))
    assert len(run.suspect_labels("validation")) + len(run.suspect_labels("test")) <= 2


def test_a_network_that_has_memorised_its_labels_is_checked_by_its_early_layers():
    def seen_by_network(arrays, *, memorised):
        train = flipped(arrays, 20)
        said = np.searchsorted(arrays["classes"], (train if memorised else arrays)["labels"])
        late = 8 * np.eye(4)[said] + np.random.default_rng(len(said)).normal(size=(len(said), 4))
        return as_split(train | {"logits": late, "layer_late": late})

    parts = [seen_by_network(WORLD.arrays(n, n), memorised=n == 2000) for n in (2000, 1000, 1100)]
    assert_finds(analyze(*parts).suspect_labels("train"), range(0, 2000, 20), least=0.8)


def test_copies_share_a_fold_even_across_splits_so_that_none_vouches_for_another():
    train = WORLD.split(600, 1)
    first, second = folds_of([take(train, np.arange(900) % 600), take(train, np.arange(100))])
    assert (first[:300] == first[600:]).all() and (first[:100] == second).all()
    assert np.bincount(first[:600]).tolist() == [120] * 5


def test_unfamiliar_rows_are_listed_apart():
    """The first 40 are rightly labelled, though the model is sure of another class. The others are of none."""
    test, far = flipped(WORLD.arrays(1500, 3), 30), WORLD.arrays(80, 4, shift=FAR)
    junk = World(separation=0).arrays(80, 5, shift=-FAR)
    for name in ("layer_early", "layer_late"):
        far[name][40:] = junk[name][40:]
    far["logits"] = np.roll(far["logits"], 1, axis=1)
    test = {key: values if key == "classes" else np.concatenate([values, far[key]]) for key, values in test.items()}
    run = analyze(WORLD.split(3000, 1), WORLD.split(1000, 2), as_split(test))
    assert_finds(run.suspect_labels("test"), range(0, 1500, 30))
    assert run.suspect_labels()["row"].max() < 1500
    apart = run.suspect_labels(kind="no class")
    assert (apart["row"] >= 1500).mean() > 0.85 and (apart["row"] >= 1540).sum() > 30
    assert "suggested_label" not in apart


def test_a_weak_models_own_errors_are_not_listed():
    parts = [WORLD.arrays(1000, seed) for seed in range(3)]
    for arrays in parts:
        arrays["logits"][:, 0] = -50
    assert len(analyze(*map(as_split, parts)).suspect_labels()) <= 3


def test_a_second_opinion_finds_what_the_models_layers_cannot():
    blind, found = World(separation=1), []
    for with_opinion in (False, True):
        parts = []
        for seed in range(3):
            arrays = blind.arrays(800, seed)
            own = 6 * (arrays["labels"][:, None] == arrays["classes"]) + np.random.default_rng(seed).normal(
                size=(800, 4)
            )
            parts.append(as_split(flipped(arrays, 20) | ({"opinion_own": own} if with_opinion else {})))
        found.append(np.mean(analyze(*parts).suspect_labels(n=120)["row"] % 20 == 0))
    assert found[0] < 0.5 < 0.95 < found[1]


@pytest.mark.parametrize("layers", [False, True])
@pytest.mark.parametrize("with_test", [False, True])
def test_a_log_is_checked_once_in_every_row(layers, with_test):
    def log(seed):
        return as_split(
            {key: v for key, v in flipped(WORLD.arrays(900, seed), 30).items() if layers or "layer" not in key}
        )

    run = analyze(validation=log(1), test=log(2) if with_test else None)
    table = run.suspect_labels("validation")
    assert_finds(table, range(0, 900, 30))
    assert table["row"].is_unique and len(run.suspect_labels()) > 50 * with_test
    with pytest.raises(InputError, match="no training rows"):
        run.suspect_labels("train")


def test_decisions_alone_cannot_tell_a_wrong_label_from_a_wrong_answer():
    rng = np.random.default_rng(0)
    labels = rng.choice(list("abc"), 5000)
    said = np.where(rng.random(5000) < 0.15, rng.choice(list("abc"), 5000), labels)
    run = analyze(validation=pd.DataFrame({"label": labels, "prediction": said}))
    with pytest.raises(InputError, match="only the model's decisions"):
        run.suspect_labels()


def test_where_the_classes_overlap_the_list_says_that_it_cannot_count(cli, tmp_path, caplog):
    blurred = World(separation=1)
    run = analyze(*(as_split(flipped(blurred.arrays(800, seed), 10)) for seed in range(3)), out=tmp_path / "run")
    assert (run.suspect_labels()["probability"] < 0.5).all()
    assert "overlap too much" in caplog.text and "overlap too much" in cli("labels", tmp_path / "run")[2]


def test_a_list_that_holds_much_of_a_rare_class_warns_that_the_cases_may_be_real(caplog):
    rng = np.random.default_rng(0)
    is_fraud = rng.random(6000) < 0.08
    shows = is_fraud & (rng.random(6000) < 0.7)
    odds = np.exp(rng.normal(np.where(shows, 4, -4), 1))
    table = analyze(validation=Split.from_arrays(probabilities=odds / (1 + odds), labels=is_fraud * 1)).suspect_labels()
    assert f"{(table['label'] == '1').sum()} of the {is_fraud.sum()} '1'. Real cases" in caplog.text


def test_an_earlier_run_with_a_second_opinion_and_no_training_rows_is_checked():
    parts = [flipped(WORLD.arrays(900, seed), 30) for seed in (1, 2)]
    validation, test = (as_split(arrays | {"opinion_own": arrays["layer_early"]}) for arrays in parts)
    record = analyze(validation=validation, test=test)._record
    older = Run(replace(record, results=replace(record.results, suspects=None)))
    assert_finds(older.suspect_labels("validation"), range(0, 900, 30))


def test_the_report_says_how_many_test_labels_look_wrong(table_run, tmp_path):
    table_run[0].report(tmp_path / "report.html")
    likely = (table_run[0].suspect_labels("test")["probability"] > 0.5).sum()
    assert f"Among the test rows, {likely} of" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_class_with_few_rows_is_not_called_wrong():
    frame = animals(900, 0)
    frame = pd.concat([frame, frame.head(12).assign(kind="bat", length=lambda rows: rows["length"] - 7)])
    frame.iloc[:3, -1] = "newt"
    assert not {"bat", "newt"} & set(analyze(frame, target="kind", model="fit:logistic").suspect_labels()["label"])


def test_bad_choices_are_refused(table_run):
    for given, words in (
        ({"split": "val"}, "all, train, validation, test"),
        ({"kind": 3}, "no class"),
        ({"n": 0}, "from 1"),
    ):
        with pytest.raises(InputError, match=words):
            table_run[0].suspect_labels(**given)
