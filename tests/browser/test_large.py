"""A run with more rows than a browser can take, in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from alice_viz import analyze, load_run
from alice_viz.pipeline.maps import stored_points
from alice_viz.store.record import COMPETENCE
from benchmarks.driving import EPSILON, drag, draw_lasso, serving, settle
from benchmarks.winding import wound
from tests.browser.reading import expect_headline, go_to, live_values, query, table_of

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def large(world, tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "run"
    analyze(world.split(1000, seed=1), world.split(1000, seed=2), world.split(60_000, seed=3)).save(path)
    with serving(path) as address:
        yield load_run(path), address


def test_the_map_is_a_raster_until_zoomed_in_and_a_lasso_counts_every_row(page, visit, large):
    run, address = large
    visit("map", address)
    expect(page.get_by_text("All 60,000 rows in view, of 60,000, are drawn as a raster")).to_be_visible()
    draw_lasso(page, [(-0.7, -0.6), (0.6, -0.7), (0.1, 0.0), (0.7, 0.7), (-0.6, 0.5), (-0.7, -0.5)])
    held = wound(stored_points(run._record, COMPETENCE, 0), np.array(query(page)["lasso"].split("_"), dtype=float))
    assert table_of(page, "selection")["row"].tolist() == np.flatnonzero(held).tolist()
    expect(page.get_by_text(f"{held.sum():,} selected")).to_be_visible()
    for _ in range(2):
        page.locator('.av-map [data-title="Zoom in"]').click()
    expect(page.get_by_text("are drawn as points")).to_be_visible()


def test_the_headline_has_all_rows_a_sample_is_stated_and_viewers_keep_their_own_settings(page, visit, large):
    run, address = large
    visit("?epsilon=0.5", address)
    other = page.context.new_page()
    other.goto(f"{address}/?error=mse")
    settle(other)
    drag(other, EPSILON, 0.2)
    other.mouse.up()
    settle(other)
    go_to(page, "Ablations")
    expect(page.get_by_text("measured on a random 10,000 of the 60,000 rows")).to_be_visible()
    page.get_by_text("Use all rows").click()
    expect(page.get_by_text("On 60,000 labelled rows")).to_be_visible()
    go_to(page, "Overview")
    assert (query(page)["error"], live_values(page)["epsilon"]) == ("zero-one", 0.5)
    test = run._record.test
    expect_headline(page, run.score(epsilon=0.5), test.predictions != test.labels)
