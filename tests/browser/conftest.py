from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from alice_viz import load_run
from alice_viz.demo.stored import ensure_demo
from benchmarks.driving import chromium, failures, serving, settle

expect.set_options(timeout=40_000)


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def demo_address(demo):
    """Waits for the demo, or the server would build a second one at the same time."""
    with serving() as address:
        yield address


@pytest.fixture(scope="package")
def demo():
    return load_run(ensure_demo())


@pytest.fixture
def page(browser):
    """Fails its test on a script error, a Python exception on the page, or a request that leaves this machine."""
    problems = []

    def stay_local(route):
        if urlsplit(route.request.url).hostname in ("127.0.0.1", None):
            return route.continue_()
        problems.append(route.request.url)
        return route.abort()

    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.route(lambda url: not url.startswith("http://127.0.0.1:"), stay_local)
        context.set_default_timeout(40_000)
        opened = context.new_page()
        opened.on("pageerror", lambda error: problems.append(error))
        yield opened
        problems += failures(opened)
    assert not problems


@pytest.fixture
def visit(page, demo_address):
    def go(path, address=demo_address):
        page.goto(f"{address}/{path}")
        settle(page)

    return go
