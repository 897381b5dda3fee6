"""The badge, the saved batches and the promises by group, in a real browser."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from alice_viz import analyze, load_run
from alice_viz.competence.settings import shown_epsilon
from benchmarks.driving import serving, settle
from tests.browser.reading import choose, expect_headline, go_to, table_of
from tests.examples import animals

pytestmark = pytest.mark.browser


@pytest.fixture
def path(tmp_path):
    analyze(animals(4000, 0), target="kind", model="fit:logistic", out=tmp_path / "zoo").threshold(0.03, save=True)
    return tmp_path / "zoo"


def upload(page, button, files):
    page.get_by_role("button", name=button).click()
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(files)
    settle(page)


def test_the_badge_goes_under_a_filter_and_groups_get_their_own_thresholds(page, visit, path):
    run, badge = load_run(path), page.locator(".av-badge")
    with serving(path) as address:
        visit("?epsilon=0.5", address)
        expect(badge).to_have_text("not certified")
        page.get_by_label("Exact epsilon").fill(shown_epsilon(run.threshold().epsilon))
        page.keyboard.press("Enter")
        expect(badge).to_have_text("✓ certified")
        settle(page)
        page.get_by_role("button", name="All rows").click()
        page.get_by_test_id("stPopoverBody").get_by_role("combobox").wait_for()
        choose(page, "Filter by", "town")
        page.get_by_test_id("stPopoverBody").get_by_text("Oslo", exact=True).click()
        expect(badge).to_have_text("not certified")
        expect(badge).to_have_attribute("title", re.compile("filtered part"))

        visit("threshold", address)
        choose(page, "A threshold for each", "town")
        epsilons = [group["epsilon"] or np.nan for group in run.threshold(0.03, by="town").groups]
        assert table_of(page, "thresholds")["epsilon"].tolist() == pytest.approx(epsilons, nan_ok=True)
        page.get_by_role("button", name="Save as the operating point").click()
        expect(page.get_by_label("Exact epsilon")).to_have_value("by group")
        go_to(page, "Overview")
        expect(badge).to_have_text("✓ certified")
        expect_headline(page, run.score(), run._record.on_test(run._record.settings()).failed)
        visit("?by=town&show=Oslo", address)
        expect(badge).to_have_text("✓ certified")


def test_batches_survive_a_restart_and_a_moved_one_loses_the_badge(page, visit, path, tmp_path):
    weeks = {f"week{n}.csv": animals(400, n).assign(id=1000 * n + np.arange(400)) for n in (1, 2, 3)}
    weeks["week3.csv"]["age"] += 456
    for name, frame in weeks.items():
        frame.drop(columns="kind").to_csv(tmp_path / name, index=False)
    weeks["week1.csv"][["id", "kind"]].to_csv(tmp_path / "labels.csv", index=False)
    (tmp_path / "bad.csv").write_text("colour\nred\n")
    badge = page.locator(".av-badge")
    with serving(path) as address:
        visit("monitor", address)
        expect(badge).to_have_text("✓ certified")
        upload(page, "Add batches", [tmp_path / name for name in ("week1.csv", "bad.csv", "week2.csv", "week3.csv")])
        expect(page.get_by_test_id("stAlert").filter(has_text="bad.csv")).to_be_visible()
        expect(page.get_by_role("heading", name="In week3.csv")).to_be_visible()
    with serving(path) as address:
        visit("monitor", address)
        assert table_of(page, "timeline")[["name", "shifted"]].to_numpy().tolist() == [
            [name, "3" in name] for name in weeks
        ]
        expect(badge).to_have_text("not certified")
        expect(page.get_by_role("row").filter(has_text="age")).to_contain_text(re.compile(r"median 0\.\d+ → 45\d"))
        choose(page, "Batch", "week1.csv")
        expect(badge).to_have_text("✓ certified")
        upload(page, "Add labels", tmp_path / "labels.csv")
        expect(page.get_by_role("heading", name="its labels say")).to_be_visible()
        page.keyboard.press("Escape")
        go_to(page, "Threshold")
        choose(page, "Certify on", "week1.csv")
        expect(page.get_by_text("400 independent newly labelled rows")).to_be_visible()
