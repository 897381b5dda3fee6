"""The demo in Chromium: every page, the sliders, the map and the report."""

import http.client
import socket
from shutil import copytree
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from alice_viz.projection.framing import framed
from alice_viz.tables.scores import verdict
from benchmarks.driving import DELTA, EPSILON, drag, draw_lasso, on_map, serving, settle, slider
from tests.browser.reading import (
    choose,
    download,
    expect_headline,
    go_to,
    live_values,
    painted,
    query,
    table_of,
    traces,
    zoom,
)

pytestmark = pytest.mark.browser


def assessed(demo, **settings):
    return demo._record.on_test(demo._record.settings(**settings))


def release(page, name):
    value = live_values(page)[name]
    page.mouse.up()
    page.wait_for_url(lambda url: float(query(page)[name]) == value)
    settle(page)


def test_every_page_draws_keeps_the_settings_and_follows_delta(page, visit):
    visit("?error=cross-entropy&method=paper&layer=block2&epsilon=0.6")
    charts = {"Overview": 0, "Regions": 0, "Threshold": 0, "Monitor": 0, "Reliability": 0, "Ablations": 0, "Layers": 0}
    for turn, (name, index) in enumerate(charts.items()):
        go_to(page, name)
        before = traces(page, index)
        drag(page, DELTA, 0.9 if turn % 2 == 0 else 0.6)
        release(page, "delta")
        assert traces(page, index) != before, name
    go_to(page, "Imbalance")
    expect(page.get_by_text("Low-count: Dress, Coat, Sandal")).to_be_visible()
    assert (
        query(page).items()
        >= {"error": "cross-entropy", "method": "paper", "layer": "block2", "epsilon": "0.6"}.items()
    )


@pytest.mark.parametrize(("name", "key", "to"), [(EPSILON, "epsilon", 0.4), (DELTA, "delta", 0.9)])
def test_figures_and_map_follow_a_drag_before_release_and_equal_the_librarys(page, visit, demo, name, key, to):
    visit("map?error=cross-entropy")
    before, picture = query(page), painted(page)
    drag(page, name, to)
    values = live_values(page)
    assessment = assessed(demo, error="cross-entropy", **values)
    assert values[key] != float(before[key])
    expect_headline(page, demo.score(error="cross-entropy", **values), assessment.failed)
    expect(page.locator(".av-sentence")).to_have_text(verdict(assessment))
    expect(
        page.get_by_role("img", name=f"Map of 3,000 inputs, {assessment.trusted.sum():,} of them trusted")
    ).to_be_attached()
    assert painted(page) != picture
    assert query(page) == before  # the server has heard nothing yet
    release(page, key)
    expect(page.locator(".av-sentence")).to_have_text(verdict(assessment))


def test_the_reliability_diagram_follows_both_sliders_during_the_drag(page, visit, demo):
    visit("reliability?error=cross-entropy")
    drag(page, DELTA, 0.92)
    expected = demo.figure("reliability", error="cross-entropy", **live_values(page))
    plot = page.locator(".js-plotly-plot")
    expect(plot.locator(".annotation-text").first).to_contain_text(
        expected.layout.annotations[0].text.split(": ")[1][:9]
    )
    assert traces(page)[0]["y"] == list(expected.data[0].y)
    release(page, "delta")
    drag(page, EPSILON, 0.3)
    page.wait_for_function(
        "document.querySelector('.js-plotly-plot').layout.shapes[0].x0 === AliceViz.live.values.epsilon"
    )
    assert live_values(page)["epsilon"] < 0.5


def test_the_keyboard_moves_epsilon_and_a_0_1_error_says_why_delta_is_idle(page, visit, demo):
    visit("")
    expect(slider(page, DELTA)).to_be_disabled()
    expect(page.get_by_text("this error is only 0 or 1")).to_be_visible()
    for _ in range(5):
        slider(page, EPSILON).press("ArrowLeft")
    page.wait_for_url(lambda url: "epsilon=0.85" in url)
    expect_headline(page, demo.score(epsilon=0.85), assessed(demo).failed)
    page.get_by_label("Exact epsilon").fill("0.777")
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "epsilon=0.777" in url)
    expect_headline(page, demo.score(epsilon=0.777), assessed(demo).failed)


def test_unfamiliar_rows_can_be_filtered_out_and_costs_become_money(page, visit, demo):
    visit("?error_cost=50&review_cost=2")
    page.get_by_role("button", name="All rows").click()
    page.get_by_test_id("stPopoverBody").get_by_text("familiar", exact=True).click()
    scores, failed = demo.score(), assessed(demo).failed
    kept = (scores["source"] == "familiar").to_numpy()
    expect_headline(page, scores[kept], failed[kept])

    def cost(epsilon):
        trusted = scores["competence"].to_numpy()[kept] > epsilon
        return 1000 * (50 * (trusted & failed[kept]).mean() + 2 * (~trusted).mean())

    expect(page.locator('[data-stat="cost"] strong')).to_have_text(f"{cost(0.9):,.0f}")
    cheapest = float(page.locator('[data-stat="cost"] small').inner_text().split("= ")[1])
    assert cost(cheapest) <= min(cost(epsilon / 100) for epsilon in range(100))


def test_zoom_and_lasso_survive_the_controls_and_a_link(page, visit, demo):
    visit("map?error=cross-entropy&outlines=False")
    page.locator('.av-map [data-title="Zoom in"]').click()
    draw_lasso(page, [(-0.3, -0.3), (0.3, -0.3), (0.3, 0.3), (-0.3, 0.3), (-0.3, -0.28)])
    zoomed, rows = zoom(page), set(table_of(page, "selection")["row"])
    reach = np.abs(framed(demo._record.results.maps["nca"][-1])).max(axis=1)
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
    points = framed(demo._record.results.maps["nca"][-1])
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


def test_a_saved_threshold_is_certified_until_a_control_moves(page, visit, demo, tmp_path):
    with serving(copytree(demo._record.path, tmp_path / "copy")) as address:
        visit("threshold", address)
        badge = page.locator(".av-badge")
        expect(badge).to_have_text("not certified")
        page.get_by_role("button", name="Save as the operating point").click()
        expect(badge).to_have_text("✓ certified")
        visit("ablations", address)
        assert float(query(page)["epsilon"]) == demo.threshold(0.02).epsilon
        expect(badge).to_have_text("✓ certified")
        choose(page, "Layer", "block3")
        expect(badge).to_have_text("not certified")
        choose(page, "Layer", "All together")
        expect(badge).to_have_text("✓ certified")

        page.get_by_role("button", name="Report").click()
        report = download(page, page.get_by_role("button", name="Download the report")).rename(tmp_path / "report.html")
    assert report.stat().st_size < 10 * 2**20
    page.context.set_offline(True)
    page.goto(report.as_uri())
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    expect(page.locator("article").first).to_contain_text("Missed Coat")
    expect(badge).to_have_text("✓ certified")
    drag(page, EPSILON, 0.5)
    expect(badge).to_have_text("not certified")
    expect_headline(page, demo.score(epsilon=live_values(page)["epsilon"]), assessed(demo).failed)


def test_a_region_is_renamed_shown_on_the_map_and_presented(page, visit):
    visit("regions")
    page.get_by_role("button", name="Name and note").nth(1).click()
    page.get_by_role("textbox", name="Name").fill("For Monday")
    page.get_by_role("textbox", name="Note").fill("Ask the supplier.")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".av-facts").nth(1)).to_contain_text("Ask the supplier.")
    visit("map")
    label = page.locator(".av-map .annotation-text-g", has_text="2. For Monday").bounding_box()
    page.mouse.click(label["x"] + 20, label["y"] + 8)
    expect(page.locator(".av-facts")).to_contain_text("Ask the supplier.")
    go_to(page, "Regions")
    page.get_by_role("button", name="Present").click()
    for title in ("1. Missed Coat", "2. For Monday"):
        page.get_by_role("button", name="Next").click()
        expect(page.get_by_role("heading", name=title)).to_be_visible()
        settle(page)
    expect(page.get_by_test_id("stSidebar")).to_be_hidden()
    expect(page.get_by_text("Starts at layer")).to_have_count(0)


def test_the_server_listens_on_loopback_only_and_under_its_own_name(demo_address):
    port = urlsplit(demo_address).port
    # Binding every interface would hold this port on the other loopback addresses too.
    socket.create_server(("127.0.0.2", port)).close()
    for host, status in (("localhost", 200), ("elsewhere.example", 403)):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/alice/views.js", headers={"Host": host})
        with connection.getresponse() as response:
            assert response.status == status
        connection.close()
