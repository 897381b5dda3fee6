"""The demo as it opens, in Chromium."""

import math

import pytest
from playwright.sync_api import expect

from benchmarks.driving import DELTA, settle, slider
from tests.browser.reading import assessed, expect_headline, live_values, painted, query

pytestmark = pytest.mark.browser


def test_it_opens_certified_with_the_map_its_regions_and_the_report_in_a_low_window(page, visit):
    page.set_viewport_size({"width": 1280, "height": 720})
    visit("")
    expect(page.locator(".av-badge")).to_have_text("✓ certified")
    expect(page.get_by_role("button", name="Report")).to_be_in_viewport(ratio=1)
    expect(page.locator(".av-map")).to_be_in_viewport(ratio=0.5)
    labels, listed = page.locator(".av-region"), page.locator(".av-regions button")
    colours = labels.evaluate_all("all => all.map((label) => label.style.getPropertyValue('--av-colour'))")
    assert len({*colours}) == len({*labels.all_inner_texts()}) == len(colours) >= listed.count() >= 4
    name = listed.nth(1).locator("b").inner_text()
    labels.filter(has_text=name).click()
    expect(page.get_by_role("group", name=f"2. {name}")).to_be_visible()
    expect(labels).to_have_count(1)


def test_delta_changes_the_figures_and_the_error_function_and_goes_back(page, visit, demo):
    visit("")
    epsilon, picture, under = live_values(page)["epsilon"], painted(page), page.locator(".av-under small").first
    expect(under).to_have_text("Right answer")
    for _ in range(7):
        slider(page, DELTA).press("ArrowLeft")
        settle(page)  # a move that is sent while the page redraws can be lost
    expect(under).to_have_text("Right, with at least 80% confidence")
    page.wait_for_url(lambda url: query(page).get("delta") == "0.2231")
    settle(page)
    assert query(page)["error"] == "cross-entropy"
    test, scores = demo._record.test, demo.score(error="cross-entropy", delta=0.2231, epsilon=epsilon)
    unsure = (test.labels < 0) | (test.probabilities[range(len(test)), test.labels] <= math.exp(-0.2231))
    assert scores["trusted"].sum() < demo.score()["trusted"].sum()
    expect_headline(page, scores, unsure)
    assert painted(page) != picture
    expect(page.locator(".av-badge")).to_have_text("not certified")

    page.get_by_role("button", name="Go to certified").click()
    page.wait_for_url(lambda url: "error=zero-one" in url)
    expect(page.locator(".av-badge")).to_have_text("✓ certified")
    expect_headline(page, demo.score(), assessed(demo).failed)


def test_a_click_on_the_plane_sets_both_sliders_and_a_drag_moves_them(page, visit, demo):
    visit("")
    before, field = live_values(page), page.locator(".av-field").first
    field.scroll_into_view_if_needed()
    box = field.bounding_box()
    page.mouse.click(box["x"] + 0.3 * box["width"], box["y"] + 0.4 * box["height"])
    page.wait_for_url(lambda url: "error=cross-entropy" in url)
    settle(page)
    values = {name: float(query(page)[name]) for name in ("delta", "epsilon")}
    assert values["epsilon"] < before["epsilon"] and values["delta"] < math.log(2)
    for name, value in values.items():
        expect(page.get_by_label(f"Exact {name}")).to_have_value(f"{value:g}")
    at = {"error": "cross-entropy", **values}
    expect_headline(page, demo.score(**at), assessed(demo, **at).failed)

    box = field.bounding_box()
    page.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + 0.4 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.6 * box["width"], box["y"] + 0.9 * box["height"], steps=4)
    at |= live_values(page)
    assert all(at[name] > value for name, value in values.items())
    expect_headline(page, demo.score(**at), assessed(demo, **at).failed)
