"""The demo's map in Chromium: zoom, lasso, hover and filters."""

import numpy as np
import pytest
from playwright.sync_api import expect

from alice_viz.figures.map import WINDOW
from benchmarks.driving import DELTA, drag, draw_lasso, on_map, settle
from tests.browser.reading import choose, go_to, painted, query, release, table_of, zoom

pytestmark = pytest.mark.browser

WHOLE = pytest.approx([-WINDOW, WINDOW] * 2)


def places(demo):
    return demo.score(findings=True)[["map_x", "map_y"]].to_numpy()


def zoom_in(page):
    page.locator('.av-map [data-title="Zoom in"]').click()
    page.wait_for_url(lambda url: "zoom" in query(page))
    settle(page)


def test_zoom_and_a_lasso_that_ends_on_its_start_survive_the_controls_and_a_link(page, visit, demo):
    visit("map?error=cross-entropy&outlines=False")
    page.locator('.av-map [data-title="Zoom in"]').click()
    draw_lasso(page, [(-0.3, -0.3), (0.3, -0.3), (0.3, 0.3), (-0.3, 0.3), (-0.3, -0.3)])
    zoomed, rows = zoom(page), set(table_of(page, "selection")["row"])
    reach = np.abs(places(demo)).max(axis=1)
    assert set(np.flatnonzero(reach < 0.27)) <= rows <= set(np.flatnonzero(reach < 0.32))
    assert len(rows) > 50 and zoomed[1] < 0.6

    drag(page, DELTA, 0.9)
    release(page, "delta")
    picture = painted(page)
    choose(page, "Colour by", "True class")
    assert painted(page) != picture
    choose(page, "Layer", "block1")
    page.get_by_text("Four", exact=True).click()
    page.wait_for_function("document.querySelector('.av-map').state.boxes.length === 4")
    for _ in ("as it stands", "from its link"):
        settle(page)
        assert zoom(page) == pytest.approx(zoomed, abs=1e-4)
        assert set(table_of(page, "selection")["row"]) == rows
        page.reload()


def test_hover_shows_the_input_and_a_click_its_factors(page, visit, demo):
    visit("map?outlines=False")
    points = places(demo)
    gaps = np.sort(np.linalg.norm(points[:300, None] - points, axis=2), axis=1)[:, 1]
    row = int((gaps * (np.abs(points[:300]).max(axis=1) < 0.9)).argmax())
    scores, place = demo.score().iloc[row], on_map(page, *points[row].tolist())
    page.mouse.move(*place)
    expect(page.locator(".av-tooltip")).to_contain_text(scores["id"])
    expect(page.locator(".av-tooltip img")).to_be_visible()
    page.mouse.click(*place)
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(f"with a score of {scores['competence']:.3f}")
    expect(dialog.get_by_test_id("stMetricValue").first).to_have_text(f"{scores['familiarity']:.3f}")
    expect(dialog.locator(".js-plotly-plot")).to_have_count(2)
    expect(dialog.locator(".av-gallery img")).to_have_count(6)
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    settle(page)
    page.get_by_label("Find an id").fill(demo.score()["id"][77])
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text(f"with a score of {demo.score()['competence'][77]:.3f}")


def test_umap_never_blocks_the_page_and_can_be_cancelled(page, visit):
    visit("map?projection=UMAP")
    expect(page.get_by_text("NCA of penultimate")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("UMAP was cancelled")).to_be_visible()


def test_a_zoom_shows_thumbnails_and_ends_with_a_double_click_or_another_projection(page, visit, demo):
    visit("map")
    assert {*page.locator(".av-class").all_inner_texts()} >= {"Trouser", "Sneaker"}
    expect(page.locator(".av-preview")).to_have_count(0)
    zoom_in(page)
    expect(page.locator("img.av-preview").nth(10)).to_be_visible()
    points = places(demo)
    page.mouse.dblclick(*on_map(page, *points[np.abs(points).max(axis=1).argmin()].tolist()))
    page.wait_for_url(lambda url: float(query(page)["zoom"].split("_")[1]) > 1)
    settle(page)
    assert zoom(page) == WHOLE
    assert "input" not in query(page)
    expect(page.get_by_role("dialog")).to_have_count(0)

    page.locator('.av-map [data-title="Zoom in"]').click()
    page.get_by_text("PCA", exact=True).click()
    expect(page.get_by_text("PCA of penultimate")).to_be_visible()
    settle(page)
    assert zoom(page) == WHOLE


def test_a_filter_is_in_view_on_coming_back_and_a_selection_that_all_fails_says_so(page, visit, demo):
    visit("map?decision=Trusted+but+failed")
    go_to(page, "Threshold")
    go_to(page, "Map")
    line = page.locator(".st-key-filter_map")
    expect(line).to_be_in_viewport()
    expect(line).to_contain_text("of 3,000 rows: trusted but failed")
    draw_lasso(page, [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)])
    expect(page.locator(".av-card .av-stat").nth(1)).to_contain_text("all of them")
    expect(page.get_by_text("scattered")).to_have_count(0)
    line.get_by_role("button", name="Clear the filter").click()
    expect(line).to_have_count(0)
