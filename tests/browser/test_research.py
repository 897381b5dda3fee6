"""The Compare and Paper pages, checkpoints and what-ifs, in Chromium."""

import os

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from alice_viz import analyze, load_run
from alice_viz.cli.main import main
from benchmarks.driving import serving, settle
from tests.browser.reading import MARKUP, choose, download, query, table_of, traces
from tests.examples import animals
from tests.synthetic import World, as_split

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two checkpoints of one model, a run on other rows, and a run whose model was trained here."""
    folder = tmp_path_factory.mktemp("research")
    for name, handicap, test_seed in (("epoch-1", 12, 3), ("epoch-9", 0, 3), ("elsewhere", 0, 4)):
        parts = [World().arrays(1500, seed) for seed in (1, 2, test_seed)]
        for part in parts:
            part["logits"][:, 1] -= handicap
        analyze(*map(as_split, parts)).save(folder / name)
    animals(900, 0).rename(columns={"kind": "label"}).to_csv(folder / "animals.csv", index=False)
    words = ["analyze", "--train", folder / "animals.csv", "--model", "fit:logistic", "--out", folder / "animals"]
    assert main(list(map(str, words))) == 0
    return folder


@pytest.fixture(scope="module")
def address(folder):
    runs = (folder / name for name in ("epoch-1", "epoch-9", "elsewhere", "animals"))
    with serving(*runs, env=os.environ | {"ALICE_VIZ_RUNS": str(folder / "library")}) as served:
        yield served


def headline(page):
    return page.locator(".stMain h2").first


def test_compare_opens_on_iris_and_its_playground_gives_the_articles_probabilities(page, visit, address):
    visit("compare", address)
    for title in ("The features", "The Bayesian models", "Each measure over the splits", "The posterior of plain"):
        expect(page.get_by_text(title, exact=True)).to_be_attached()
    assert len(table_of(page, "splits")) == 2 * 50
    for button, shown in (
        ("β₁ = 2", "0.21, 0.21, 0.58"),
        ("β₁ = 0.5", "0.06, 0.25, 0.69"),
        ("All", "0.09, 0.24, 0.67"),
    ):
        page.locator(".stMain").get_by_role("button", name=button).click()
        expect(page.get_by_text(f"p = ({shown})")).to_be_visible()


def test_a_comparison_starts_from_the_page_follows_the_weights_and_exports(page, visit, address, folder):
    visit("compare", address)
    page.get_by_text("Start a new comparison").click()
    page.locator(".st-key-upload_compared input[type=file]").set_input_files(folder / "animals.csv")
    page.get_by_label("Splits", exact=True).fill("5")
    page.keyboard.press("Enter")
    settle(page)
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.get_by_text("on animals.csv: 5 stratified splits")).to_be_visible(timeout=180_000)
    settle(page)
    expect(page.locator(".st-key-view_summary")).to_contain_text("no posterior draws")
    expect(page.locator(".st-key-view_summary")).to_contain_text("▲ best")

    nothing = "&".join(
        f"weight_{name}=0" for name in ("accuracy", "sce", "ece", "log_loss", "augrc", "seconds", "waic")
    )
    visit(f"compare?comparison={query(page)['comparison']}&{nothing}", address)
    expect(headline(page)).to_contain_text("Give some measure a weight")
    page.get_by_role("slider", name="Fit time").press("ArrowRight")
    expect(headline(page)).to_contain_text("logistic: it leads on fit time.")
    settle(page)
    report = download(page, page.get_by_role("button", name="Export as a report"))
    page.goto(report.rename(folder / "report.html").as_uri())
    expect(page.locator("h2").first).to_have_text("Choose fit:logistic: it leads on fit time.")
    expect(page.locator(".js-plotly-plot")).to_have_count(3)


def test_stored_runs_are_compared_and_one_on_other_rows_is_refused(page, visit, address, folder):
    visit("compare?risk=5", address)
    page.get_by_text("Stored runs", exact=True).click()
    expect(headline(page)).to_contain_text("With errors under 5%, epoch-9 can be trusted on")
    settle(page)
    coverages = [load_run(folder / name).threshold(0.05, confidence=0.95).coverage for name in ("epoch-1", "epoch-9")]
    np.testing.assert_allclose(table_of(page, "runs")["coverage"], coverages)
    assert {"epoch-1", "epoch-9"} <= {trace.get("name") for trace in traces(page)}
    assert table_of(page, "pairs")["only_second"][0] == len(table_of(page, "only_second")) > 50
    visit("compare?compare=Stored+runs&runs=epoch-9&runs=elsewhere", address)
    expect(page.get_by_test_id("stAlert")).to_contain_text("do not share their test rows")


def test_markup_in_a_compared_table_stays_text_on_the_page_and_in_the_report(page, visit, cli, tmp_path):
    frame = animals(100, 0).drop(columns="town").rename(columns={"age": MARKUP}).replace({"ant": MARKUP})
    frame.to_csv(tmp_path / "odd.csv", index=False)
    words = ["--target", "kind", "--model", "fit:bayes", "fit:logistic", "--splits", 2, "--out", tmp_path / "odd.json"]
    assert cli("compare", tmp_path / "odd.csv", *words, "--report", tmp_path / "odd.html")[0] == 0

    def check():
        expect(page.locator(".legendtext", has_text="<img src=")).to_have_count(2)
        assert page.locator('a[*|href*="outside"], img[src*="outside"], .katex').count() == 0

    with serving("--results", tmp_path) as served:
        visit("compare?comparison=Yours:+odd", served)
        check()
    page.goto((tmp_path / "odd.html").as_uri())
    check()


def test_the_paper_page_sets_results_beside_the_published_ones_and_reruns_a_quick_one(page, visit, address):
    visit("paper?experiment=vgg", address)
    expect(page.get_by_test_id("stAlert")).to_contain_text("not the paper's setting")
    expect(page.locator(".st-key-view_figures")).to_contain_text("(0.978)")
    page.get_by_text("Table 8: overlap").click()
    expect(page.locator(".st-key-view_claims")).to_contain_text("does not hold")
    settle(page)
    shipped = table_of(page, "overlap")
    page.get_by_role("button", name="Run it again").click()
    page.wait_for_url(lambda url: "Made+here" in url, timeout=240_000)
    settle(page)
    again = table_of(page, "overlap")
    pd.testing.assert_series_equal(*(table.query("metric == 'accuracy'")["mean"] for table in (again, shipped)))


def test_checkpoints_stand_side_by_side(page, visit, address):
    visit("reliability?run=epoch-9", address)
    page.get_by_role("combobox", name="Checkpoints to show").click()
    page.get_by_role("option", name="epoch-1").click()
    page.keyboard.press("Escape")
    expect(page.locator(".st-key-view_checkpoints .js-plotly-plot")).to_be_attached()
    settle(page)
    assert table_of(page, "checkpoints").groupby("panel")["rows"].sum().to_dict() == {"epoch-1": 1500, "epoch-9": 1500}
    choose(page, "Error function", "Cross-entropy")
    assert query(page)["beside"] == "epoch-1"


def test_a_what_if_retrains_in_the_background_and_the_starved_class_suffers(page, visit, address):
    visit("imbalance?run=animals", address)
    page.get_by_role("button", name="Retrain").scroll_into_view_if_needed()  # scrolling would close the list
    settle(page)
    page.get_by_role("combobox", name="Classes to starve").fill("mole")
    page.get_by_role("option", name="mole").click()
    page.keyboard.press("Escape")
    settle(page)
    page.get_by_role("button", name="Retrain").click()
    expect(page.get_by_text("On those classes the competent share goes from")).to_be_visible(timeout=180_000)
    settle(page)
    table = table_of(page, "what_if").set_index(["class", "model"])
    assert table["training_rows"].unstack().values.tolist() == [[180, 180], [9, 180], [180, 180]]
    assert table.loc[("mole", "After"), "competent"] < table.loc[("mole", "Before"), "competent"] - 0.1
