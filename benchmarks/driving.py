"""A server and a browser to drive it, for the browser tests, the timings and the README's pictures."""

import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.request import ProxyHandler, build_opener

from playwright.sync_api import Browser, Frame, Locator, Page, sync_playwright

from alice_viz.ui.failures import UNEXPECTED

DELTA, EPSILON = "Error tolerance (δ)", "Trust threshold (ε)"
SETTLING_SECONDS = 0.45
SERVE = (sys.executable, "-m", "alice_viz", "serve", "--no-browser")
_QUIET = ("--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server")


@contextmanager
def serving(
    *arguments: object,
    command: Sequence[object] = SERVE,
    port_option: str = "--port",
    health: str = "_stcore/health",
    **options: Any,
) -> Iterator[str]:
    """Start a server on a free port of this machine, and give its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [str(word) for word in (*command, *arguments, port_option, port)]
    address, opener = f"http://127.0.0.1:{port}", build_opener(ProxyHandler({}))
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, **options) as server:
        try:
            for _ in range(2400):
                try:
                    opener.open(f"{address}/{health}").close()
                    break
                except OSError as error:
                    getattr(error, "close", lambda: None)()
                    if server.poll() is not None:
                        raise RuntimeError(f"The server ended with status {server.returncode}.") from None
                    time.sleep(0.05)
            yield address
        finally:
            server.terminate()
            try:
                server.wait(10)
            except subprocess.TimeoutExpired:
                server.kill()


def chromium_path() -> str | None:
    """The system's Chromium, or else Playwright's own. The headless shell loads a page with 40% less work."""
    for name in ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"):
        if found := shutil.which(name):
            return found
    with sync_playwright() as playwright:
        return shutil.which(playwright.chromium.executable_path)


@contextmanager
def chromium() -> Iterator[Browser]:
    path = chromium_path()
    if path is None:
        raise RuntimeError("Chromium is missing. Get it with `python -m scripts.get_chromium`.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


def settle(page: Page | Frame) -> None:
    """Wait until the script has ended, every view is drawn, and both have stayed so for a moment."""
    page.evaluate("window.settledSince = null")
    page.wait_for_function(
        """(quiet) => {
          const done = document.querySelector('[data-test-script-state="notRunning"]')
            && document.querySelector('.stMain :is(h2, h3, .stAlert, .stException)')
            && !document.querySelector('[data-stale="true"], [data-testid="stSkeleton"], .av-plot:not(.js-plotly-plot)')
            && [...document.querySelectorAll(".av-root")].every((root) => root.childElementCount);
          window.settledSince = done ? (window.settledSince ?? performance.now()) : null;
          return done && performance.now() - window.settledSince > quiet;
        }""",
        arg=1000 * SETTLING_SECONDS,
        timeout=120_000,
    )


def failures(page: Page | Frame) -> list[str]:
    """The unexpected exceptions that the page tells of. Their tracebacks are in the server's log."""
    return page.get_by_test_id("stException").or_(page.get_by_text(UNEXPECTED.partition(":")[0])).all_inner_texts()


def slider(page: Page | Frame, name: str) -> Locator:
    return page.get_by_role("slider", name=name)


def drag(page: Page, name: str, to: float, steps: int = 4) -> None:
    """Take a slider's thumb and move it to a share of its track. The mouse button stays down."""
    track = slider(page, name)
    track.scroll_into_view_if_needed()
    box, start = track.bounding_box(), track.evaluate("input => input.value / input.max")
    assert box is not None
    page.mouse.move(box["x"] + 8 + start * (box["width"] - 16), box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + 8 + to * (box["width"] - 16), box["y"] + box["height"] / 2, steps=steps)


def on_map(page: Page, x: float, y: float) -> tuple[float, float]:
    """Where a point of the map's first panel lies on the screen."""
    return page.locator(".av-map").evaluate(
        """(map, [x, y]) => {
          const [frame, box] = [map.getBoundingClientRect(), map.state.boxes[0]];
          return [frame.left + box.sx * x + box.ox, frame.top + box.sy * y + box.oy];
        }""",
        [x, y],
    )


def draw_lasso(page: Page, corners: Sequence[tuple[float, float]]) -> None:
    """Draw round these points of the map, and wait for the selection's card."""
    page.locator('.av-map [data-title="Lasso Select"]').click()
    page.mouse.move(*on_map(page, *corners[0]))
    page.mouse.down()
    for corner in corners[1:]:
        page.mouse.move(*on_map(page, *corner), steps=8)
    page.mouse.up()
    page.get_by_text("Your selection").wait_for()
    settle(page)
