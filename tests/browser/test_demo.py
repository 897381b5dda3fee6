"""The demo in Chromium: every page, the sliders and the report."""

import http.client
import socket
from shutil import copytree
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from alice_viz.tables.findings import findings_of
from alice_viz.tables.scores import verdict
from benchmarks.driving import DELTA, EPSILON, drag, serving, slider
from tests.browser.reading import (
    assessed,
    choose,
    download,
    expect_headline,
    go_to,
    live_values,
    painted,
    query,
    release,
    traces,
)

pytestmark = pytest.mark.browser


def test_every_page_draws_keeps_the_settings_and_follows_delta(page, visit):
    visit("?error=cross-entropy&method=paper&layer=block2&epsilon=0.6")
    charts = {"Overview": 1, "Regions": 0, "Threshold": 0, "Monitor": 0, "Reliability": 0, "Ablations": 0, "Layers": 0}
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


def test_the_keyboard_moves_epsilon(page, visit, demo):
    visit("?epsilon=0.9")
    for _ in range(5):
        slider(page, EPSILON).press("ArrowLeft")
    page.wait_for_url(lambda url: "epsilon=0.85" in url)
    expect_headline(page, demo.score(epsilon=0.85), assessed(demo).failed)
    page.get_by_label("Exact epsilon").fill("0.777")
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "epsilon=0.777" in url)
    expect_headline(page, demo.score(epsilon=0.777), assessed(demo).failed)


def test_unfamiliar_rows_can_be_filtered_out_and_costs_become_money(page, visit, demo):
    visit("?epsilon=0.9&error_cost=50&review_cost=2")
    page.get_by_role("button", name="All rows").click()
    page.get_by_test_id("stPopoverBody").get_by_text("familiar", exact=True).click()
    scores, failed = demo.score(epsilon=0.9), assessed(demo).failed
    kept = (scores["source"] == "familiar").to_numpy()
    expect_headline(page, scores[kept], failed[kept])

    def cost(epsilon):
        trusted = scores["competence"].to_numpy()[kept] > epsilon
        return 1000 * (50 * (trusted & failed[kept]).mean() + 2 * (~trusted).mean())

    expect(page.locator('[data-stat="cost"] strong')).to_have_text(f"{cost(0.9):,.0f}")
    cheapest = float(page.locator('[data-stat="cost"] small').inner_text().split("= ")[1])
    assert cost(cheapest) <= min(cost(epsilon / 100) for epsilon in range(100))


def test_a_saved_threshold_is_certified_until_a_control_moves(page, visit, demo, tmp_path):
    with serving(copytree(demo._record.path, tmp_path / "copy")) as address:
        visit("threshold?epsilon=0.9&risk=2", address)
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
    expect(page.locator("article").first).to_contain_text(
        findings_of(demo._record, assessed(demo)).regions[0].identity.title
    )
    expect(badge).to_have_text("✓ certified")
    drag(page, EPSILON, 0.5)
    expect(badge).to_have_text("not certified")
    expect_headline(page, demo.score(epsilon=live_values(page)["epsilon"]), assessed(demo).failed)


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
