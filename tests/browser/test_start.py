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


@pytest.mark.parametrize("path", ["", "map"])
def test_plotly_is_loaded_before_the_server_draws_anything(page, demo_address, path):
    page.route_web_socket("**/_stcore/stream", lambda socket: None)
    page.goto(f"{demo_address}/{path}")
    page.wait_for_function("window.Plotly && window.AliceViz")


def test_plotly_is_loaded_once(page, visit):
    visit("")
    expect(page.locator('script[src^="alice/plotly.js"]')).to_have_count(1)


def test_a_later_start_needs_no_slow_import_and_no_search_of_the_installed_packages(page, visit):
    visit("")
    with serving(command=[sys.executable, "-c", WITHOUT_SLOW_STEPS, "--no-browser"]) as address:
        visit("", address)
        expect(page.locator(".av-map [data-region]").first).to_be_visible()
        expect(page.get_by_text("Trusted, but the model failed")).to_be_visible()
        expect(page.locator(".st-key-failure")).to_have_count(0)
