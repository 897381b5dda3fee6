"""A regression in Chromium, from a table of house prices to its report."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from alice_viz import analyze, load_run
from alice_viz.store import storage
from alice_viz.text import percent
from benchmarks.driving import DELTA, EPSILON, drag, serving, settle
from tests import synthetic
from tests.browser.boxes import faults_by_width
from tests.browser.reading import choose, download, go_to, live_values, query, release
from tests.regression import made_up_run
from tests.ui.test_regression_pages import OF_CLASSES

pytestmark = pytest.mark.browser
LABEL = "median_house_value"


def made_up_housing(n_rows):
    """The columns of the California housing table, with its cap and its gaps. Prices near the ocean are erratic."""
    rng = np.random.default_rng(0)
    place = rng.choice(["INLAND", "<1H OCEAN", "NEAR BAY", "NEAR OCEAN"], n_rows, p=[0.35, 0.35, 0.15, 0.15])
    income, households = rng.lognormal(1.25, 0.45, n_rows), rng.integers(100, 1500, n_rows)
    noise = np.where(place == "NEAR OCEAN", 90_000, 15_000) * rng.normal(size=n_rows)
    value = (45_000 * income + 60_000 * (place != "INLAND") + noise).round(-2).clip(14_999, 500_001)
    return pd.DataFrame(
        {
            "longitude": rng.uniform(-124, -114, n_rows).round(2),
            "latitude": rng.uniform(32, 42, n_rows).round(2),
            "housing_median_age": rng.integers(1, 53, n_rows),
            "total_rooms": (households * rng.uniform(4, 7, n_rows)).round(),
            "total_bedrooms": np.where(rng.random(n_rows) < 0.01, np.nan, (1.1 * households).round()),
            "population": (households * rng.uniform(2, 4, n_rows)).round(),
            "households": households,
            "median_income": income.round(4),
            LABEL: [f"${price:,.0f}" for price in value],
            "ocean_proximity": place,
        }
    )


@pytest.fixture
def housing(request, tmp_path):
    """The file, and the sign before its prices. The real one, which ``--housing`` names, has none."""
    if given := request.config.getoption("--housing"):
        return Path(given).resolve(), ""
    made_up_housing(3000).to_csv(tmp_path / "housing.csv", index=False)
    return tmp_path / "housing.csv", "$"


@pytest.fixture(scope="module")
def both_tasks(tmp_path_factory):
    """The address of a server with the runs "prices" and "insects"."""
    folder, world = tmp_path_factory.mktemp("tasks"), synthetic.World()
    storage.save(made_up_run(), folder / "prices")
    analyze(*(synthetic.as_split(world.arrays(300, part)) for part in range(3))).save(folder / "insects")
    with serving(folder / "prices", folder / "insects") as address:
        yield address


def tolerance(page):
    return page.locator(".av-under small").first


def type_delta(page, text, words):
    page.get_by_label("Exact delta").fill(text)
    page.keyboard.press("Enter")
    expect(tolerance(page)).to_have_text(words)
    settle(page)


def test_house_prices_go_from_the_load_page_to_a_certified_threshold_a_region_and_the_report(
    page, visit, housing, tmp_path
):
    (path, sign), library = housing, tmp_path / "library"
    with serving(env=os.environ | {"ALICE_VIZ_RUNS": str(library)}) as address:
        visit("load", address)
        page.locator(".st-key-upload_train input[type=file]").set_input_files(path)
        expect(page.get_by_text("ocean_proximity").first).to_be_attached()
        settle(page)
        choose(page, "Label", LABEL)
        page.locator("button", has_text="Regression").click()
        expect(page.get_by_test_id("stCode")).to_contain_text("--task regression")
        settle(page)
        page.get_by_role("button", name="Analyse").click()
        page.get_by_role("button", name="Open its map").click(timeout=400_000)
        expect(page.locator(".av-map .js-plotly-plot")).to_be_visible()
        settle(page)

        go_to(page, "Overview")
        type_delta(page, "$47,500", f"Within {sign}47,500")
        run = load_run(library / path.stem)
        rows = run._record.on_test(run._record.settings(delta=47_500))
        failed = np.abs(rows.split.predicted_values - rows.split.true_values) >= 47_500
        expect(page.locator('[data-stat="failing"] strong')).to_have_text(percent(failed.mean()))

        go_to(page, "Threshold")
        page.get_by_label("Most errors among trusted inputs").fill("10")
        page.keyboard.press("Enter")
        expect(page.locator("h2")).to_contain_text(f"keeps errors of {sign}47,500 or more under 10%")
        settle(page)
        page.get_by_role("button", name="Save as the operating point").click()
        expect(page.locator(".av-badge")).to_have_text("✓ certified")
        settle(page)
        certified = run.threshold(0.1, delta=47_500)
        assert live_values(page) == {"delta": 47_500, "epsilon": certified.epsilon}

        visit(f"?run={path.stem}", address)  # the saved point, without a word of it in the link
        expect(page.locator(".av-badge")).to_have_text("✓ certified")
        expect(tolerance(page)).to_have_text(f"Within {sign}47,500")
        first = page.locator(".av-regions button").first
        name = first.locator("b").inner_text()
        first.click()
        expect(page.get_by_role("group", name=f"1. {name}")).to_be_visible()
        assert name.startswith(("Too high", "Too low", "Off"))
        settle(page)

        page.get_by_role("button", name="Report").click()
        report = tmp_path / "report.html"
        report.write_bytes(download(page, page.get_by_role("button", name="Download the report")).read_bytes())
    page.goto(report.as_uri())
    expect(page.locator(".av-badge")).to_have_text("✓ certified")
    words = page.locator("body").inner_text()
    assert name in words
    assert f"errors of {sign}47,500 or more" in words
    assert not OF_CLASSES.search(words)


def test_predicted_against_true_follows_both_sliders_during_a_drag(page, visit, both_tasks):
    def drawn():
        plot = page.locator(".js-plotly-plot").filter(has_text="Exactly right")
        return plot.evaluate("plot => plot.data.map((trace) => [trace.name, trace.x.filter((x) => x !== null).length])")

    visit("", both_tasks)
    record = made_up_run()
    for title, name in ((DELTA, "delta"), (EPSILON, "epsilon")):
        before = query(page)[name]
        drag(page, title, 0.55)
        page.wait_for_timeout(600)
        rows, (band, _, *kinds) = record.on_test(record.settings(**live_values(page))), drawn()
        assert query(page)[name] == before != str(live_values(page)[name])
        assert band[0] == f"Within {rows.settings.delta:g}" == tolerance(page).inner_text()
        assert [size for _, size in kinds] == np.bincount(2 * rows.trusted + rows.failed, minlength=4).tolist()
        release(page, name)


def test_a_delta_is_typed_as_people_write_it_and_never_outlives_its_error_or_its_run(page, visit, both_tasks):
    visit("reliability", both_tasks)
    usual = tolerance(page).inner_text()
    for typed, words in (
        ("12,345", "12,345"),
        ("2,5", "2.5"),
        ("1.5k", "1,500"),
        ("0,125", "0.125"),
        ("2e-6", "2e-06"),
    ):
        type_delta(page, typed, f"Within {words}")
    type_delta(page, "10%", "Give a number of at least 0.")
    choose(page, "Error function", "Relative")
    type_delta(page, "7", "Within 7%")
    expect(page.get_by_label("Exact delta")).to_have_value("7%")
    assert query(page)["delta"] == "0.07"
    choose(page, "Run", "insects")
    expect(tolerance(page)).to_have_text("Right answer")
    type_delta(page, "0,105", "Right, with at least 90% confidence")
    choose(page, "Run", "prices")
    expect(tolerance(page)).to_have_text(usual)
    assert query(page)["error"] == "absolute"


@pytest.mark.parametrize("path", ["?error=relative", "imbalance"])
def test_a_regressions_own_charts_hold_at_every_width(page, visit, both_tasks, path):
    visit(path, both_tasks)
    assert faults_by_width(page) == {}
