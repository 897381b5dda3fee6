"""A regression's report, story, notebook summary and map."""

import re
from dataclasses import replace

import numpy as np
import pytest

from alice_viz.data.split import residuals
from alice_viz.figures.map import colour_choices, colouring, paper_panels
from alice_viz.report.notebook import run_html
from alice_viz.report.run_report import report_html
from alice_viz.store import storage
from alice_viz.tables.trade_offs import trade_offs
from tests.pages import show_page
from tests.regression import made_up_run

OF_CLASSES = re.compile(r"\bclass(es)?\b|accuracy|softmax|probe", re.IGNORECASE)


@pytest.fixture(scope="module")
def rows():
    return made_up_run().on_test(made_up_run().settings(delta=12))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return storage.save(made_up_run(), tmp_path_factory.mktemp("regression") / "run").path


def words_of(html):
    return re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", html, flags=re.DOTALL)


def test_the_report_gives_the_tolerance_the_mean_error_and_the_picture(rows):
    html, errors = report_html(made_up_run(), rows), np.abs(residuals(rows.split))
    words = words_of(html)
    assert "A failure is a prediction that is off by 12 or more." in words
    assert f"fails on {np.count_nonzero(errors >= 12)} of 800" in words
    assert f"Predictions are off by {errors.mean():.3g} on average." in words
    assert f"The trusted predictions are off by {errors[rows.trusted].mean():.3g} on average." in words
    assert 'id="predictions"' in html and not OF_CLASSES.search(words)


def test_a_report_without_inputs_has_no_column_and_no_label(rows):
    html = report_html(made_up_run(), rows, raw=False)
    assert "Too low by about" in html and "zone is" not in html and "Row 0: predicted" not in html


def test_a_certified_report_says_what_an_error_is(cli, tmp_path):
    path = storage.save(made_up_run(), tmp_path / "run").path
    assert cli("threshold", path, "--risk", 0.1, "--delta", 15, "--save")[0] == 0
    record = storage.load(path)
    words = words_of(report_html(record, record.on_test(record.settings())))
    [paragraph] = re.findall(r"This threshold is certified: [^\n]*", words)
    assert "errors of 15 or more" in paragraph and not OF_CLASSES.search(words)


def test_each_threshold_has_the_mean_error_of_the_rows_that_it_trusts(rows):
    errors, lines = np.abs(residuals(rows.split)), trade_offs(rows)
    assert lines[0].mean_error == pytest.approx(errors.mean())
    assert next(line for line in lines if line.in_use).mean_error == pytest.approx(errors[rows.trusted].mean())


def test_the_notebook_summary_is_in_the_labels_units(rows):
    words = words_of(run_html(made_up_run()))
    assert f"{np.abs(residuals(rows.split)).mean():.3g}" in words and "Too low by about" in words
    assert not OF_CLASSES.search(words)


def test_the_signed_error_is_coloured_on_both_sides_of_exact(rows):
    panel, gaps = colouring(rows, "Too high or too low"), residuals(rows.split)
    reach = float(panel.ticks[-1][1].removesuffix(" too high"))
    assert panel.ticks[0][1] == f"{reach:g} too low"
    assert panel.codes == pytest.approx(50 + 50 * (gaps / reach).clip(-1, 1), abs=0.51)
    expected = colouring(rows, "Expected too high or too low").codes
    assert np.median(expected[rows.split.meta["size"] > 1.3]) < 15


def test_predictions_and_labels_share_a_scale_that_no_filter_moves(rows):
    predicted, true = (colouring(rows, name) for name in ("Predicted value", "True value"))
    assert predicted.ticks == true.ticks
    assert (np.diff(true.codes[np.argsort(rows.split.true_values)].astype(int)) >= 0).all()
    assert colouring(rows.take(np.arange(9)), "True value").codes.tolist() == true.codes[:9].tolist()


@pytest.mark.parametrize("error", ["absolute", "relative"])
def test_no_colour_bar_moves_with_delta(rows, error):
    rows = made_up_run().on_test(replace(rows.settings, error=error, delta=0.05))
    for name in colour_choices(rows)[1:]:
        assert colouring(rows, name).ticks == colouring(rows.at(delta=30), name).ticks
        assert not OF_CLASSES.search(name)
    assert len(paper_panels(rows)) == 4


def test_the_map_filters_by_both_ranges(path, rows):
    low, second = rows.split.classes[:2]
    app, _ = show_page(path, "Map", predicted=low, true=second)
    passing = np.count_nonzero((rows.split.predictions == 0) & (rows.split.labels == 1))
    assert passing and f"**{passing} of 800**" in " ".join(line.value for line in app.markdown)


@pytest.mark.parametrize("query", [{}, {"present": "0"}, {"present": "2"}], ids=str)
def test_the_regions_page_and_present_show_a_regression(path, query):
    _, views = show_page(path, "Regions", **query)
    shown = words_of(" ".join(str(data.get("html", "")) for data in views.values()))
    assert "off by" in shown or "by about" in shown
    assert not OF_CLASSES.search(shown)
