"""Inputs that move, with and without harm: what the score and the monitor make of them."""

import json

import numpy as np
import pandas as pd
import pytest

from alice_viz import analyze

EXTRAS = {
    "constant": (lambda noise: 0.0, lambda noise: 5 * noise),
    "noise": (lambda noise: noise, lambda noise: noise + 3),
    "a category": (lambda noise: np.where(noise > 0, "north", "south"), lambda noise: "west"),
}


def table(n_rows, seed, extra=lambda noise: 0.0, separation=1.0, share=0.5):
    rng = np.random.default_rng(seed)
    labels = rng.random(n_rows) < share
    values = rng.normal(size=(n_rows, 4)) + separation * np.outer(2 * labels - 1, [1, 0.8, 0.5, 0])
    return pd.DataFrame(values).add_prefix("x").assign(extra=extra(rng.normal(size=n_rows)), label=labels.astype(int))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drift")
    return analyze(table(1500, 0), table(2000, 1), table(100, 2), model="fit:logistic", out=folder / "run"), folder


@pytest.mark.parametrize("model", ["fit:forest", "fit:logistic"])
@pytest.mark.parametrize("kind", EXTRAS)
def test_a_harmless_column_is_named_and_changes_neither_ranking_nor_estimate(model, kind):
    before, after = EXTRAS[kind]
    batch = table(3000, 3, after)
    run = analyze(table(1500, 0, before), table(2000, 1, before), batch, model=model)
    aurocs = run.metrics().set_index(["metric", "estimator"])["value"].sort_index()["auroc"]
    assert aurocs["alice-calibrated"] > aurocs["softmax"] - 0.01
    found = run.monitor(batch.drop(columns="label"))
    assert found.estimated_competence == pytest.approx(run.monitor().observed_competence, abs=0.03)
    assert (found.moved_columns, found.shifted, found.dropped) == (("extra",), True, False)
    assert found.warning.startswith("The inputs moved, ")
    assert run.monitor(batch, method="paper").estimated_competence == found.estimated_competence


def test_a_new_category_in_a_column_of_little_weight_is_no_collapse():
    def rows(n_rows, seed):
        frame = table(n_rows, seed)
        return frame.assign(extra=np.where(frame["x2"] + np.random.default_rng(seed).normal(size=n_rows) > 0, "a", "b"))

    run, batch = analyze(rows(1500, 0), rows(2000, 1), model="fit:forest"), rows(2000, 3).assign(extra="c")
    found = run.monitor(batch)
    assert found.estimated_competence == pytest.approx(found.observed_competence, abs=0.05)
    assert not run.monitor(batch.drop(columns="label")).dropped


def test_gaps_in_the_deciding_columns_are_a_drop_to_no_less_than_a_guess(stored):
    batch = table(2000, 3).assign(x0=np.nan, x1=np.nan)
    found = stored[0].monitor(batch)
    assert found.estimated_competence == pytest.approx(found.observed_competence, abs=0.1)
    assert stored[0].monitor(batch.drop(columns="label")).dropped


def test_labels_on_a_part_count_where_no_choice_of_rows_explains_them(stored):
    batch = table(2000, 3)
    wrong = stored[0].score(batch)["prediction"].astype(int) != batch["label"]
    assert not stored[0].monitor(batch.assign(label=batch["label"].where(wrong))).dropped
    flipped = batch["label"].where(batch.index % 2 == 0, 1 - batch["label"])
    assert stored[0].monitor(batch.assign(label=flipped.where(batch.index < 1200))).dropped


def test_far_rows_in_a_column_that_matters_stay_marked_down(stored):
    batch = table(200, 3)
    assert stored[0].score(batch.assign(x0=batch["x0"] + 100))["competence"].max() < 0.05


def test_classes_that_draw_together_are_told_as_a_drop(stored):
    batch = table(2000, 3, separation=0.4)
    found = stored[0].monitor(batch)
    blind = stored[0].monitor(batch.drop(columns="label"))
    assert (found.dropped, blind.dropped) == (True, True)
    assert blind.warning.startswith("Accuracy probably fell, from 9")
    assert found.warning.startswith("By their labels")


def test_another_class_mix_beside_a_harmless_column_is_no_drop(stored):
    batch = table(2000, 3, EXTRAS["constant"][1], share=0.9)
    found = stored[0].monitor(batch)
    assert found.estimated_competence == pytest.approx(found.observed_competence, abs=0.03)
    assert not stored[0].monitor(batch.drop(columns="label")).dropped


def test_a_change_in_the_labels_alone_shows_only_in_the_labels(stored):
    batch = table(2000, 3)
    batch.loc[::3, "label"] = 1 - batch["label"]
    assert not stored[0].monitor(batch.drop(columns="label")).shifted
    assert stored[0].monitor(batch).dropped


def test_the_gate_for_a_drop_passes_inputs_that_only_moved(stored, cli):
    folder = stored[1]
    table(1000, 3, EXTRAS["constant"][1]).drop(columns="label").to_csv(folder / "moved.csv", index=False)
    table(2000, 3, separation=0.4).drop(columns="label").to_csv(folder / "worse.csv", index=False)
    table(5, 3).to_csv(folder / "few.csv", index=False)
    for name, gate, code in (("moved", "shift", 1), ("moved", "drop", 0), ("worse", "drop", 1), ("few", "drop", 2)):
        found = cli("monitor", folder / "run", folder / f"{name}.csv", f"--fail-on-{gate}", "--json")
        assert (found[0], json.loads(found[1])["dropped"]) == (code, name == "worse")
