"""One action straight after another, also where the server's answers are slow to arrive."""

import pytest
from playwright.sync_api import expect

from alice_viz import load_run
from alice_viz.store import storage
from alice_viz.store.notes import Notes
from benchmarks.driving import DELTA, EPSILON, serving, settle, slider
from tests.browser.reading import choose, live_values, query, table_of

pytestmark = pytest.mark.browser

RISK, SAVE = "Most errors among trusted inputs (%)", "Save as the operating point"
SLOW_LINK = """
const listen = WebSocket.prototype.addEventListener;
WebSocket.prototype.addEventListener = function (kind, listener, ...more) {
  const late = (event) => (window.heldBack ? window.heldBack.push(() => listener(event)) : listener(event));
  listen.call(this, kind, kind === "message" ? late : listener, ...more);
};
"""


@pytest.fixture(scope="module")
def served(planted_record, tmp_path_factory):
    folder = tmp_path_factory.mktemp("typing") / "run"
    storage.save(planted_record, folder)
    with serving(folder) as address:
        yield folder, address


@pytest.fixture
def show(page, served):
    def go(path):
        Notes(served[0]).save_operating_point(None)
        page.add_init_script(SLOW_LINK)
        page.goto(f"{served[1]}/{path}")
        settle(page)

    return go


def hold_answers(page):
    page.evaluate("window.heldBack = []")


def await_an_answer(page):
    page.wait_for_function("heldBack.length > 8")


def deliver(page):
    page.evaluate("() => { const held = heldBack; window.heldBack = null; held.forEach((pass) => pass()); }")
    settle(page)


def saved_point(page, served):
    expect(page.get_by_role("button", name="Saved")).to_be_disabled()
    return Notes(served[0]).operating_point


def test_save_takes_the_risk_and_confidence_that_were_just_typed(page, show, served):
    show("threshold?risk=10")
    page.get_by_label(RISK).fill("15")
    page.get_by_label("Confidence (%)").fill("80")
    page.get_by_role("button", name=SAVE).click()
    point = saved_point(page, served)
    assert (point.promise.risk, point.promise.confidence) == (0.15, 0.8)
    assert point.settings.epsilon == load_run(served[0]).threshold(0.15, confidence=0.8).epsilon
    expect(page.get_by_label(RISK)).to_have_value("15")


def test_save_takes_a_tolerance_that_was_just_typed(page, show, served):
    show("threshold?risk=20&error=cross-entropy")
    page.get_by_label("Exact delta").fill("1.25")
    page.get_by_role("button", name=SAVE).click()
    assert saved_point(page, served).settings.delta == 1.25


def test_save_takes_a_value_that_was_just_typed_in_a_menu(page, show, served, planted_record):
    name = planted_record.classes[0]
    show(f"threshold?risk=20&missed={name}&missed_0=40")
    page.get_by_role("button", name="Classes that matter").click()
    page.get_by_label("that is missed (%)").fill("30")
    page.get_by_role("button", name=SAVE).click(position={"x": 10, "y": 10})
    assert saved_point(page, served).promise.max_missed == ((name, 0.3),)


def test_use_takes_the_typed_risk_before_the_browser_has_had_an_answer(page, show, served):
    show("threshold?risk=10")
    hold_answers(page)
    page.get_by_label(RISK).fill("15")
    page.get_by_label(RISK).blur()
    await_an_answer(page)
    page.get_by_role("button", name="Use this threshold").click()
    deliver(page)
    expect(page.get_by_role("button", name="Use this threshold")).to_be_disabled()
    assert (
        float(query(page)["risk"]) == 15
        and float(query(page)["epsilon"]) == load_run(served[0]).threshold(0.15).epsilon
    )


def test_a_download_has_the_threshold_that_was_just_typed(page, show, served):
    show("map?epsilon=0.5")
    page.get_by_label("Exact epsilon").fill("0.9")
    assert table_of(page, "map_rows")["trusted"].tolist() == load_run(served[0]).score(epsilon=0.9)["trusted"].tolist()


def test_a_cost_that_is_typed_stays_when_its_menu_is_left(page, show):
    show("threshold")
    page.get_by_role("button", name="Costs").click()
    page.get_by_label("Cost of an error that was trusted").fill("50")
    page.get_by_label("Cost of a review").fill("2")
    page.get_by_test_id("stSidebarNav").get_by_role("link", name="Overview").click()
    expect(page.locator('[data-stat="cost"]')).to_be_visible()
    assert (float(query(page)["error_cost"]), float(query(page)["review_cost"])) == (50, 2)


def test_both_sliders_keep_moves_that_were_made_during_a_redraw(page, show):
    show("?error=cross-entropy")
    hold_answers(page)
    page.get_by_label("Exact delta").fill("1.25")
    page.get_by_label("Exact delta").press("Enter")
    await_an_answer(page)
    slider(page, EPSILON).press("PageDown")
    epsilon = live_values(page)["epsilon"]
    page.wait_for_function("!AliceViz.live.sliders.moving")
    deliver(page)
    page.wait_for_url(lambda url: float(query(page)["epsilon"]) == epsilon)
    assert float(query(page)["delta"]) == 1.25


def test_a_redraw_leaves_what_is_being_typed(page, show):
    show("?error=cross-entropy")
    hold_answers(page)
    slider(page, DELTA).press("PageDown")
    await_an_answer(page)
    page.get_by_label("Exact epsilon").fill("0.7")
    deliver(page)
    page.keyboard.press("5")
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: query(page)["epsilon"] == "0.75")


def test_the_back_button_still_restores_an_earlier_view(page, show):
    show("map")
    for colour in ("Predicted class", "Familiarity"):
        choose(page, "Colour by", colour)
    page.go_back()
    expect(page.get_by_role("combobox", name="Colour by")).to_have_value("Predicted class")
