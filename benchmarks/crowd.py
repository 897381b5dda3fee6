"""The dashboard on a million test rows: each page, a new δ, the lasso, and ten browsers at once for five minutes."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import numpy as np
import psutil
from playwright.sync_api import Browser, Page

from alice_viz.pipeline.maps import stored_points
from alice_viz.store import storage
from alice_viz.store.record import COMPETENCE, Record
from benchmarks.dashboard import PAGES, WINDOW, redraw
from benchmarks.driving import DELTA, SETTLING_SECONDS, chromium, draw_lasso, serving, settle
from benchmarks.harness import data_folder, print_table, seconds
from benchmarks.scale import MILLION_TO_TEST, NARROW, written
from benchmarks.winding import wound

VIEWERS, SECONDS = 10, 300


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


def crowd(browser: Browser, address: str, record: Record) -> None:
    """Each viewer has an error function and an ε of their own, and keeps changing δ and the page."""
    [server] = [child for child in psutil.Process().children() if "serve" in child.cmdline()]
    rng, viewers, problems = np.random.default_rng(0), [], list[object]()
    for number in range(VIEWERS):
        page = browser.new_context(viewport=WINDOW).new_page()  # type: ignore[arg-type]
        page.on("pageerror", problems.append)
        page.set_default_timeout(120_000)
        own = {"error": ("cross-entropy", "mse")[number % 2], "epsilon": round(0.5 + number / 25, 2)}
        page.goto(f"{address}/?error={own['error']}&epsilon={own['epsilon']}")
        viewers.append((page, own))
    start, memory, checks = time.monotonic(), [], 0
    while (elapsed := time.monotonic() - start) < SECONDS:
        for page, own in viewers:
            settle(page)
            problems += page.locator('[data-testid="stException"]').all_inner_texts()
            live, query = page.evaluate("AliceViz.live.values"), parse_qs(urlsplit(page.url).query)
            if (query["error"][0], live["epsilon"]) != (own["error"], own["epsilon"]):
                problems.append(f"{own} became {page.url}")
            if (trusted := page.locator('[data-stat="trusted"] small')).count():
                expected = record.on_test(record.settings(**own, delta=live["delta"])).trusted.sum()
                if f"{expected:,} of" not in trusted.inner_text():
                    problems.append(f"{page.url}: {trusted.inner_text()}")
            checks += 1
        memory.append((elapsed, (used := server.memory_info()).rss / 1e9, getattr(used, "shared", 0) / 1e9))
        for page, _ in viewers:  # all ten are under way before any is waited for
            if rng.random() < 0.5:
                page.get_by_role("slider", name=DELTA).press(str(rng.choice(["ArrowLeft", "ArrowRight", "PageDown"])))
            else:
                name = str(rng.choice(PAGES)).title() or "Overview"
                page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click()
        time.sleep(1)
    print(f"{VIEWERS} browsers, {checks} checked views, problems: {problems or 'none'}.")
    moments, resident, mapped = np.array(memory).T
    minutes = [moments // 60 == minute for minute in np.unique(moments // 60)]
    sizes = ", ".join(f"{resident[minute].mean():.2f}" for minute in minutes)
    print(f"The server's mean GB in each minute: {sizes}. At most {resident.max():.2f}, {mapped.max():.2f} mapped.")


def measure(run: Path) -> None:
    record = storage.load(run)
    with chromium() as browser, serving(run) as address:
        page = browser.new_page(viewport=WINDOW)  # type: ignore[arg-type]
        pages(page, address)
        lasso(page, address, record)
        page.close()
        crowd(browser, address, record)


def main() -> None:
    data_folder(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(written(NARROW, MILLION_TO_TEST, Path(folder)), check=True, capture_output=True)
        measure(Path(folder) / "run")


if __name__ == "__main__":
    main()
