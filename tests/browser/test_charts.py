"""Charts in narrow boxes and with long names, and the choice of Ablations' curves."""

from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest

from alice_viz.competence.baselines import BASELINES
from alice_viz.figures.batches import class_shift_figure
from alice_viz.figures.scores import group_figure, reliability_figure
from alice_viz.resources import ASSETS, plotly_script, views_script
from alice_viz.tables.estimators import estimator_title
from alice_viz.tables.scores import reliability_table
from benchmarks.driving import settle
from tests.browser.boxes import faults_by_width
from tests.browser.reading import table_of, traces

pytestmark = pytest.mark.browser


def show(page, *figures):
    page.set_content('<!doctype html><body style="font-family: sans-serif">')
    page.add_style_tag(path=ASSETS / "views.css")
    page.add_script_tag(path=plotly_script())
    page.add_script_tag(content=views_script())
    page.evaluate(
        """(figures) => figures.forEach((figure) => {
          const root = Object.assign(document.createElement("div"), { className: "av-root" });
          AliceViz.render(document.body.appendChild(root), { view: "chart", figure, revision: "kept" });
        })""",
        figures,
    )


def test_panels_are_restacked_with_their_labels_and_come_back(page, run):
    # At ε = 0 the rule's label has no room on its usual side.
    show(page, reliability_figure(reliability_table(run._record.on_test(run._record.settings())), 0.0))
    layouts = []
    for width in (1100, 320, 1100):
        assert faults_by_width(page, [width]) == {}
        layouts.append(page.locator(".js-plotly-plot").evaluate("plot => plot.layout"))
    wide, narrow, again = layouts
    assert wide["xaxis"]["domain"][1] < wide["xaxis2"]["domain"][0]
    assert not wide["yaxis2"]["title"]["text"]
    downwards = [end for name in ("yaxis", "yaxis3", "yaxis2", "yaxis4") for end in narrow[name]["domain"][::-1]]
    assert downwards == sorted(set(downwards), reverse=True)
    assert narrow["yaxis2"]["title"]["text"] == "Competent share"
    assert narrow["height"] > 1.7 * wide["height"]
    assert again == wide


@pytest.mark.parametrize("count", [3, 12, 60])
@pytest.mark.parametrize("stem", ["Customers in the north & the west", "W" * 30], ids=["words", "unbroken"])
def test_long_names_fit(page, stem, count):
    names, shares = [f"{place} {stem}" for place in range(count)], np.linspace(0.1, 0.9, count)
    groups = {"group": names, "rows": 100, "trusted_labelled": 50, "reason": "no labelled row is trusted"}
    groups |= {f"{name}{end}": shares for name in ("coverage", "risk") for end in ("", "_low", "_high")}
    classes = {"class": names, "validation": shares, "batch": shares, "moved": False}
    show(page, group_figure(pd.DataFrame(groups)), class_shift_figure(pd.DataFrame(classes)))
    assert faults_by_width(page, (1100, 600, 300)) == {}


def test_ablations_draws_three_curves_or_those_in_the_url_and_downloads_all(page, visit):
    def drawn():
        return [trace["name"] for trace in traces(page, 2) if trace["name"] != "Chance level"]

    visit("ablations?error=cross-entropy&method=paper&curves=unheard-of")
    table = table_of(page, "precision")
    means = table.groupby("estimator")["ap"].mean()
    best = max(set(means.index) & set(BASELINES) - {"softmax"}, key=means.get)
    assert drawn() == [estimator_title(name) for name in ("alice-paper", "softmax", best)]
    assert {"alice-calibrated", "no-probe", "trust-score"} < set(means.index)

    page.locator(".st-key-widget_curves").get_by_role("combobox").click()
    page.get_by_role("option", name="Without the probe").click()
    page.wait_for_url("**curves=no-probe**")
    assert parse_qs(urlsplit(page.url).query)["curves"] == ["alice-paper", "softmax", best, "no-probe"]
    page.reload()
    settle(page)
    assert drawn() == [estimator_title(name) for name in ("alice-paper", "no-probe", "softmax", best)]
    pd.testing.assert_frame_equal(table_of(page, "precision"), table)
