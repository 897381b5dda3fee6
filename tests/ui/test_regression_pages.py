"""Every page and figure of a regression, on runs that are awkward in some way, without a browser."""

import html
import json
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from plotly.graph_objects import Figure

from alice_viz import analyze, load_run
from alice_viz.exceptions import InputError
from alice_viz.execution.cache import no_memo
from alice_viz.figures.catalogue import CHARTS, REGRESSION_CHARTS
from alice_viz.pipeline.analysis import analyze_splits
from alice_viz.pipeline.label_check import NOT_FOR_REGRESSION
from alice_viz.pipeline.maps import with_competence_map
from alice_viz.pipeline.what_if import without_some
from alice_viz.store import storage
from alice_viz.ui import shell, workspace
from tests import synthetic
from tests.pages import PAGE_NAMES, show_page
from tests.regression import as_split, made_up_log

OF_CLASSES = re.compile(
    r"\b(class(es|ifier)?|accura\w+|softmax|logits?|probe|zero-one|entropy|model's (own )?confidence|nan)\b.{0,60}",
    re.IGNORECASE,
)


def labels(change):
    """Of the label and the prediction alike."""
    return lambda log, part: as_split(log.assign(**{name: change(log[name]) for name in ("price", "prediction")}))


RUNS = {
    "plain": lambda log, part: as_split(log),
    "predictions alone": lambda log, part: replace(as_split(log), layers={}, meta={}),
    "no test labels": lambda log, part: as_split(log, labelled=part < 2),
    "whole numbers": labels(lambda values: (values / 30).round()),
    "zeros": labels(lambda values: (values - 170).clip(0)),
    "skewed and tiny": labels(lambda values: 1e-8 * np.exp(values / 35)),
    "no failure": lambda log, part: as_split(log.assign(prediction=log["price"])),
    "one test row": lambda log, part: as_split(log[:1] if part == 2 else log),
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("regressions")

    @cache
    def path(name):
        splits = (RUNS[name](made_up_log(400, part), part) for part in range(3))
        storage.save(with_competence_map(analyze_splits(*splits, memo=no_memo), no_memo), folder / name)
        return folder / name

    return path


def strings(data):
    if isinstance(data, dict | list | tuple):
        return [text for item in (data.values() if isinstance(data, dict) else data) for text in strings(item)]
    is_words = isinstance(data, str) and not re.fullmatch(r"[\w+/=]{40,}", data)
    return [html.unescape(re.sub(r"<[^>]*>", " ", data))] if is_words else []


def all_words(app, views):
    """What the page shows or offers: texts, labels, options and help, and all that its views are sent."""
    found = strings(views)
    for node in (*app.main, *app.sidebar):
        proto = getattr(node, "proto", None)
        if proto is not None and node.type != "html":
            found += re.findall(r'\b(?:body|label|help|options|title|caption|placeholder|content): "(.*)"', str(proto))
    return "\n".join(found).replace("\\n", "\n").replace("\\", "")


@pytest.mark.parametrize("page", [page for page in PAGE_NAMES if page not in shell.WITHOUT_A_RUN])
@pytest.mark.parametrize("name", RUNS)
def test_each_page_opens_with_an_answer_and_talks_of_no_class_and_no_nan(stored, name, page):
    app, views = show_page(stored(name), page, error="relative" if name == "zeros" else "absolute", input="0")
    assert app.header or "verdict" in views
    assert not app.toast
    words = all_words(app, views)
    assert (NOT_FOR_REGRESSION in words) == (page == "Regions")
    assert [found[0] for found in OF_CLASSES.finditer(words)] == []
    assert page == "Regions" or any("figure" in data for data in views.values())


def test_the_search_for_such_words_reads_help_cards_and_figures(tmp_path):
    world = synthetic.World()
    analyze(*(synthetic.as_split(world.arrays(300, part)) for part in range(3))).save(tmp_path / "run")
    words = all_words(*show_page(tmp_path / "run", "Imbalance"))
    assert all(part in words for part in ("the predicted class is wrong", "Each class", "Class, and its training rows"))


@pytest.mark.parametrize("page", shell.WITHOUT_A_RUN)
def test_the_pages_without_a_run_open_beside_a_regression(stored, page):
    assert show_page(stored("plain"), page)[0].header


@pytest.mark.parametrize("name", ["plain", "zeros", "no test labels", "no failure"])
def test_every_figure_is_valid_or_refused_with_its_cause(stored, name):
    run, refused = load_run(stored(name)), set()
    for chart in REGRESSION_CHARTS:
        try:
            drawn = run.figure(chart, error="relative" if name == "zeros" else "absolute")
        except InputError:
            refused.add(chart)
            continue
        assert not OF_CLASSES.search("\n".join(strings(json.loads(Figure(drawn).to_json())))), chart
    assert refused <= ({"regions", "precision"} if name == "no failure" else {"regions"})


def test_a_figure_of_the_other_task_is_refused_with_what_takes_its_place(stored):
    assert set(CHARTS) - set(REGRESSION_CHARTS) == {"classes", "class_shift", "layer_classes"}
    with pytest.raises(InputError, match="does not apply to a regression, which has 'ranges'"):
        load_run(stored("plain")).figure("classes")


def test_a_link_to_the_other_tasks_error_loses_its_delta_too(stored):
    usual = show_page(stored("plain"), "Reliability")[1]["sliders"]["delta"]
    app, views = show_page(stored("plain"), "Reliability", error="cross-entropy", delta="0.2", k="3", epsilon="0.5")
    assert (views["sliders"]["delta"], views["sliders"]["epsilon"], len(app.toast)) == (usual, 0.5, 1)
    assert "k" not in app.query_params


def test_a_typed_delta_is_a_stop_and_another_error_has_its_own(stored):
    app, views = show_page(stored("plain"), "Reliability", error="relative", delta="0.0123")
    sliders = views["sliders"]
    assert sliders["words"][sliders["deltas"].index(0.0123)] == "Within 1.23%"
    assert app.selectbox(key="widget_error").options == ["Absolute", "Relative"]


def test_labels_of_0_are_counted_once_and_only_under_relative_error(stored):
    zeros = int((made_up_log(400, 2)["price"] <= 170).sum())
    words = {
        error: all_words(*show_page(stored("zeros"), "Overview", error=error)) for error in ("relative", "absolute")
    }
    assert words["relative"].count(f"{zeros} test rows have a label of 0") == 1
    assert "label of 0" not in words["absolute"]


def test_the_overview_gives_the_size_of_the_errors(stored):
    log = made_up_log(400, 2)
    gaps, words = log["prediction"] - log["price"], all_words(*show_page(stored("plain"), "Overview"))
    assert f"(MAE) is {gaps.abs().mean():.3g}" in words
    assert f"(RMSE) {np.sqrt((gaps**2).mean()):.3g}. Predictions are {-gaps.mean():.3g} too low" in words


def test_a_promise_by_predicted_range_is_worded_and_saved(stored, tmp_path):
    load_run(stored("plain")).save(tmp_path / "run")
    load_run(tmp_path / "run").threshold(risk=0.2, by="predicted", delta=25, save=True)
    app, views = show_page(tmp_path / "run", "Threshold")
    words = all_words(app, views)
    assert "keeps errors of 25 or more under 20% in each group" in app.header[0].value
    assert "At most 20% errors of 25 or more among trusted inputs of each predicted range" in words
    assert (views["sliders"]["delta"], views["sliders"]["certified"]["holds"]) == (25, True)
    assert not OF_CLASSES.search(words)


def test_ablations_draw_and_explain_a_regressions_baselines(stored):
    app, views = show_page(stored("plain"), "Ablations")
    drawn = views["ranking"]["figure"]
    names, colours = drawn["layout"]["yaxis"]["ticktext"], drawn["data"][0]["marker"]["color"]
    assert {"Without the second model", "Conformal, by predicted range", "Trees that predict the error"} < set(names)
    assert len(set(colours)) == len(names)
    assert all(f"**{name}**: " in all_words(app, {}) for name in names if not name.startswith("ALICE"))


def test_imbalance_says_that_grouping_by_the_label_shows_regression_to_the_mean(stored):
    by_label, by_prediction = (
        show_page(stored("plain"), "Imbalance", ranges_of=by) for by in ("True value", "Prediction")
    )
    assert "regression to the mean" in all_words(*by_label)
    assert by_label[1]["ranges"]["figure"]["data"][2:] != by_prediction[1]["ranges"]["figure"]["data"][2:]


def test_a_what_if_is_shown_by_range(tmp_path, monkeypatch):
    monkeypatch.setenv("ALICE_VIZ_RUNS", str(tmp_path / "library"))
    table = made_up_log(900).drop(columns="prediction")
    analyze(table, target="price", task="regression", model="fit:forest").save(tmp_path / "run")
    storage.save(without_some(storage.load(tmp_path / "run"), [4], 0.95), workspace.library() / "starved")
    app, views = show_page(tmp_path / "run", "Imbalance")
    words = all_words(app, views)
    assert {"what_if", "what_if_scores"} < set(views)
    assert "On those ranges the competent share goes from" in words
    assert not OF_CLASSES.search(words)
