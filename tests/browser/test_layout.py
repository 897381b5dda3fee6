"""Nothing overlaps, is cut off or scrolls sideways: on every page, and in the report on a screen and on paper."""

import re

import pytest

from alice_viz.cli.main import main
from alice_viz.demo.stored import ensure_demo
from tests.browser.boxes import AT_REST, FAULTS, WIDTHS, faults_by_width
from tests.browser.firefox import firefox

pytestmark = pytest.mark.browser

PAGES = (
    *("", "map", "regions", "regions?present=0", "regions?present=2", "threshold", "monitor", "reliability"),
    *("ablations?error=cross-entropy", "layers", "imbalance", "load", "compare", "paper?experiment=digits"),
)
A4_WIDTH = 182 * 96 / 25.4  # pixels between the margins
MAP = """() => {
  const canvas = document.querySelector(".av-map canvas");
  const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  return { width: canvas.getBoundingClientRect().width, painted: pixels.some(Boolean) };
}"""
CHART_WIDTHS = """() => [...document.querySelectorAll(".js-plotly-plot .main-svg:first-child")]
  .map((drawing) => drawing.getBoundingClientRect().width)"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("layout") / "report.html"
    assert main(["report", str(ensure_demo()), "--out", str(path)]) == 0
    return path.as_uri()


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("path", PAGES, ids=lambda path: path or "overview")
def test_a_page_holds_at_every_width(page, visit, path, scheme):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": WIDTHS[0], "height": 900})
    visit(path)
    assert page.locator(".stApp").evaluate("app => getComputedStyle(app).colorScheme") == scheme
    assert faults_by_width(page) == {}


@pytest.mark.parametrize("path", ["", "load"], ids=["with the bar", "without"])
def test_a_page_holds_when_it_is_opened_on_a_phone(page, visit, path):
    page.set_viewport_size({"width": 390, "height": 800})
    visit(path)
    assert faults_by_width(page, (390, 768, 1100)) == {}


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_report_holds_at_every_width(page, report, scheme):
    page.emulate_media(color_scheme=scheme)
    page.goto(report)
    assert faults_by_width(page) == {}
    assert len(page.evaluate(CHART_WIDTHS)) >= 2


@pytest.mark.firefox
def test_the_report_holds_in_firefox(report, tmp_path):
    with firefox(tmp_path) as tab:
        tab.goto(report)
        found = faults_by_width(tab, (1920, 390))
        widths = tab.evaluate(CHART_WIDTHS)
    assert tab.errors == []
    assert len(widths) >= 2
    assert all(300 < width <= 390 for width in widths)
    assert found == {}


@pytest.mark.parametrize("window", [1920, 390])
def test_the_report_prints_on_a4_and_returns_to_its_window(page, report, window):
    page.set_viewport_size({"width": window, "height": 900})
    page.goto(report)
    page.evaluate(AT_REST)
    before = page.evaluate(CHART_WIDTHS)
    # This listener is the only script that runs while the page is laid out for the paper.
    page.evaluate(
        f"""() => matchMedia("print").addEventListener("change", (print) => {{
          if (print.matches) window.printed = {{
            faults: ({FAULTS})(), widths: ({CHART_WIDTHS})(), map: ({MAP})(), body: document.body.scrollWidth,
          }};
        }})"""
    )
    pdf = page.pdf(format="A4")
    printed = page.evaluate("window.printed")
    assert len(before) >= 2
    assert printed["widths"] == pytest.approx([A4_WIDTH] * len(before), abs=2)
    assert printed["map"] == {"width": pytest.approx(A4_WIDTH, abs=2), "painted": True}
    # As thousands of small pictures, its points are lost in some PDF readers.
    assert re.search(rb"/Width 68[78]\s", pdf), "The map is not one picture."
    page.evaluate(AT_REST)
    assert page.evaluate(CHART_WIDTHS) == before
    # On paper the page goes on reporting its window's width, so the body's is what counts.
    assert printed["body"] <= A4_WIDTH + 1
    assert [fault for fault in printed["faults"] if not fault.startswith("The page scrolls")] == []
