"""What keeps the first chart quick, without timing it."""

import sys

import pytest
from playwright.sync_api import expect

from benchmarks.driving import serving

pytestmark = pytest.mark.browser

WITHOUT_SLOW_STEPS = """
import importlib.metadata, os, sys
sys.modules |= dict.fromkeys(["scipy.stats", "sklearn", "torch"])
importlib.metadata.distributions = lambda **names: os._exit(1)
from alice_viz.cli.main import main
main()
"""


def test_plotly_is_loaded_before_any_chart_needs_it_and_takes_no_room(page, visit):
    visit("load")
    page.wait_for_function("window.Plotly")
    expect(page.locator(".js-plotly-plot")).to_have_count(0)
    expect(page.locator(".st-key-early_scripts")).to_have_css("display", "none")


def test_a_later_start_needs_no_slow_import_and_no_search_of_the_installed_packages(page, visit):
    visit("")
    with serving(command=[sys.executable, "-c", WITHOUT_SLOW_STEPS, "--no-browser"]) as address:
        visit("", address)
        expect(page.locator(".av-map [data-region]").first).to_be_visible()
        expect(page.get_by_text("Trusted, but the model failed")).to_be_visible()
        expect(page.locator(".st-key-failure")).to_have_count(0)
