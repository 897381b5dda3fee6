"""The dashboard on a million test rows: each page, the lasso, ten browsers at once, and sessions that come and go."""

import argparse
import os
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import numpy as np
import psutil
from playwright.sync_api import Browser, Page

from alice_viz.pipeline.maps import stored_points
from alice_viz.store import storage
from alice_viz.store.record import COMPETENCE, Record
from benchmarks.dashboard import PAGES, WINDOW, redraw
from benchmarks.driving import DELTA, SETTLING_SECONDS, chromium, draw_lasso, failures, serving, settle
from benchmarks.harness import print_table, seconds
from benchmarks.scale import MILLION_TO_TEST, NARROW, written
from benchmarks.winding import wound

PARTS = ("pages", "crowd", "sessions")
VIEWERS, LEVEL = 10, 0.05
ROUNDS, KEPT_SECONDS = 4, 5
"""Streamlit keeps a closed session in case it comes back, by default for two minutes."""


def open_page(page: Page, name: str) -> float:
    """From a click in the sidebar until everything is drawn."""
    link = page.get_by_test_id("stSidebarNav").get_by_role("link", name=name.title() or "Overview")

    def go() -> None:
        link.click()
        page.wait_for_url(lambda url: urlsplit(url).path == f"/{name}")
        settle(page)

    return seconds(go) - SETTLING_SECONDS


def pages(page: Page, address: str) -> None:
    """A first opening is timed three times, each under an error function that the server has not seen.

    The pages follow each other in the sidebar's order, so one may use what an earlier one worked out.
    """
    rows, times = [], {name: list[float]() for name in PAGES}
    for error in ("zero-one", "cross-entropy", "mse"):
        page.goto(f"{address}/load?error={error}")
        settle(page)
        for name in PAGES:
            times[name].append(open_page(page, name))
    page.goto(f"{address}/load?error=cross-entropy")
    settle(page)
    for number, name in enumerate(PAGES):
        again = open_page(page, name)
        moved = [redraw(page, DELTA, (1 + number + 10 * step) / 40) for step in range(3)]
        first = f"{statistics.median(times[name]):.1f} ({max(times[name]):.1f})"
        rows.append([name.title() or "Overview", first, f"{again:.1f}", f"{statistics.median(moved):.2f}"])
        page.goto(f"{address}/load?error=cross-entropy")
        settle(page)
    print_table(["page", "first opening (slowest), s", "again, s", "a new δ, s"], rows)


def lasso(page: Page, address: str, record: Record) -> None:
    """The count on the page, against each point's winding about the outline."""
    page.goto(f"{address}/map")
    settle(page)
    draw_lasso(page, [(-0.5, -0.4), (0.4, -0.5), (0.1, 0.0), (0.5, 0.5), (-0.4, 0.3), (-0.5, -0.35)])
    outline = np.array(parse_qs(urlsplit(page.url).query)["lasso"][0].split("_"), dtype=float)
    held = wound(stored_points(record, COMPETENCE, 0), outline)
    shown = page.get_by_text(" selected").first.inner_text()
    print(f"Lasso: the page says {shown!r}; by winding numbers it holds {held.sum():,}.\n")


def busy_viewers(browser: Browser, address: str, record: Record, duration: float) -> tuple[int, list[object]]:
    """Each viewer has an error function and an ε of their own, and keeps changing δ and the page.

    Returns how many views were checked, and what was wrong with any.
    """
    rng, viewers, problems = np.random.default_rng(0), [], list[object]()
    for number in range(VIEWERS):
        page = browser.new_context(viewport=WINDOW).new_page()  # type: ignore[arg-type]
        page.on("pageerror", problems.append)
        page.set_default_timeout(120_000)
        own = {"error": ("cross-entropy", "mse")[number % 2], "epsilon": round(0.5 + number / 25, 2)}
        page.goto(f"{address}/?error={own['error']}&epsilon={own['epsilon']}")
        viewers.append((page, own))
    start, checks = time.monotonic(), 0
    while time.monotonic() - start < duration:
        for page, own in viewers:
            settle(page)
            problems += failures(page)
            live, query = page.evaluate("AliceViz.live.values"), parse_qs(urlsplit(page.url).query)
            if (query["error"][0], live["epsilon"]) != (own["error"], own["epsilon"]):
                problems.append(f"{own} became {page.url}")
            if (trusted := page.locator('[data-stat="trusted"] small')).count():
                expected = record.on_test(record.settings(**own, delta=live["delta"])).trusted.sum()
                if f"{expected:,} of" not in trusted.inner_text():
                    problems.append(f"{page.url}: {trusted.inner_text()}")
            checks += 1
        for page, _ in viewers:  # all ten are under way before any is waited for
            if rng.random() < 0.5:
                page.get_by_role("slider", name=DELTA).press(str(rng.choice(["ArrowLeft", "ArrowRight", "PageDown"])))
            else:
                name = str(rng.choice(PAGES)).title() or "Overview"
                page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click()
        time.sleep(1)
    for page, _ in viewers:
        page.context.close()
    return checks, problems


@contextmanager
def watching(server: psutil.Process) -> Iterator[list[tuple[float, float, float]]]:
    """Twice a second: the seconds so far, the resident GB, and those of them that are mapped files."""
    start, readings, ended = time.monotonic(), [], threading.Event()

    def watch() -> None:
        while not ended.wait(0.5):
            used = server.memory_info()
            readings.append((time.monotonic() - start, used.rss / 1e9, getattr(used, "shared", 0) / 1e9))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield readings
    finally:
        ended.set()
        watcher.join()


def crowd(browser: Browser, address: str, record: Record, server: psutil.Process, minutes: int) -> None:
    """Memory is level where the means of the minutes of the second half lie within 5% of the least of them."""
    with watching(server) as readings:
        checks, problems = busy_viewers(browser, address, record, 60 * minutes)
    print(f"{VIEWERS} browsers, {checks} checked views, problems: {problems or 'none'}.")
    moments, resident, mapped = np.array(readings).T
    means = np.array([resident[moments // 60 == minute].mean() for minute in range(minutes)])
    sizes, late = ", ".join(f"{mean:.2f}" for mean in means), means[minutes // 2 :]
    print(f"The server's mean GB in each minute: {sizes}. At most {resident.max():.2f}, {mapped.max():.2f} mapped.")
    spread = late.max() / late.min() - 1
    print(f"The last {len(late)} minutes lie within {spread:.1%}: {'level' if spread <= LEVEL else 'NOT level'}.\n")


def sessions(browser: Browser, address: str, server: psutil.Process, rounds: int) -> None:
    """Each round opens and closes a session for each page, and waits until Streamlit has given them up."""

    def visit(name: str) -> None:
        with browser.new_context(viewport=WINDOW) as context:  # type: ignore[arg-type]
            page = context.new_page()
            page.goto(f"{address}/{name}")
            settle(page)
            assert not failures(page)

    held = []
    for _ in range(rounds):
        for name in PAGES * 2:
            visit(name)
        time.sleep(KEPT_SECONDS)
        for _ in range(2):  # a session that closes drops the expired ones, and the next rerun frees them
            visit("load")
        with watching(server) as readings:
            time.sleep(8)
        held.append(f"{readings[-1][1] - readings[-1][2]:.3f}")
    print(f"GB besides mapped files after each {2 * len(PAGES)} sessions were opened and closed: {', '.join(held)}.")


def measure(run: Path, parts: Sequence[str], minutes: int) -> None:
    """Each part has a new server."""
    record = storage.load(run)
    settings = {"STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL": str(KEPT_SECONDS)}
    for part in parts:
        with chromium() as browser, serving(run, env=os.environ | (settings if part == "sessions" else {})) as address:
            [server] = [child for child in psutil.Process().children() if "serve" in child.cmdline()]
            if part == "pages":
                page = browser.new_page(viewport=WINDOW)  # type: ignore[arg-type]
                pages(page, address)
                lasso(page, address, record)
            elif part == "crowd":
                crowd(browser, address, record, server, minutes)
            else:
                sessions(browser, address, server, ROUNDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not read; the other benchmarks take it")
    parser.add_argument("--run", type=Path, help="a run to use in place of a new one of a million rows")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS, help="the parts to measure")
    parser.add_argument("--minutes", type=int, default=10, help="for which the ten browsers are busy")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.run is None:
            subprocess.run(written(NARROW, MILLION_TO_TEST, Path(folder)), check=True, capture_output=True)
        measure(given.run or Path(folder) / "run", given.only, given.minutes)


if __name__ == "__main__":
    main()
