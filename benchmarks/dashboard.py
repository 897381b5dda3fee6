"""How soon the dashboard starts, redraws and follows a drag, in headless Chromium without a graphics card.

Without --data, only the demo's two starts are timed.
"""

import argparse
import compileall
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, Page

import alice_viz
from alice_viz.data.split import take
from alice_viz.pipeline.analysis import analyze_splits
from alice_viz.pipeline.maps import with_competence_map
from alice_viz.store import storage
from benchmarks.cifar import Cifar
from benchmarks.driving import DELTA, EPSILON, chromium, drag, serving, settle, slider
from benchmarks.harness import empty_cache, print_table

PAGES = ("", "map", "regions", "threshold", "monitor", "reliability", "ablations", "layers", "imbalance")
WINDOW = {"width": 1280, "height": 900}

# Playwright's own wait for a selector looks only every half second.
_MAP_IS_UP = """() => document.querySelector(".av-map [data-region]")
  && new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(true))))"""

# From the release until the script has run again and the frame after its last drawing is painted.
_AFTER_RELEASE = """() => { window.redrawn = new Promise((done) => addEventListener("pointerup", () => {
  const [start, app] = [performance.now(), document.querySelector("[data-test-script-state]")];
  new MutationObserver((_, observer) => {
    if (app.dataset.testScriptState !== "notRunning") return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => requestAnimationFrame(() => done(performance.now() - start))));
  }).observe(app, { attributeFilter: ["data-test-script-state"] });
}, { once: true })) }"""

# One step of a drag: until the figures' frame is painted, and until the map's is.
_DURING_DRAG = """async (input, value) => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const start = performance.now();
  input.value = value;
  const figures = painted().then(() => performance.now() - start);
  input.dispatchEvent(new Event("input"));
  const first = await figures;
  await painted();
  await painted();
  return [first, performance.now() - start];
}"""


def first_chart(browser: Browser) -> float:
    start = time.perf_counter()
    with serving() as address, browser.new_context() as context:
        page = context.new_page()
        page.goto(address)
        page.wait_for_function(_MAP_IS_UP, polling=20, timeout=120_000)
        seconds = time.perf_counter() - start
    print(f"First chart: {seconds:.1f} s", file=sys.stderr)
    return seconds


def redraw(page: Page, name: str, to: float) -> float:
    page.evaluate(_AFTER_RELEASE)
    drag(page, name, to)
    page.mouse.up()
    milliseconds = page.evaluate("window.redrawn")
    settle(page)
    print(f"{page.url}: {milliseconds:.0f} ms", file=sys.stderr)
    return milliseconds / 1000


def starts(browser: Browser, runs: int) -> list[list[str]]:
    compileall.compile_dir(Path(alice_viz.__file__).parent, quiet=1)  # as pip does when it installs
    pairs = []
    for _ in range(runs):
        with empty_cache():
            pairs.append((first_chart(browser), first_chart(browser)))
    return [
        [f"First chart of the demo, {name}", f"{statistics.median(times):.1f} s"]
        for name, times in zip(("empty cache", "later start"), zip(*pairs, strict=True), strict=True)
    ]


def redraws(browser: Browser, cifar: Cifar) -> list[list[str]]:
    rows = []
    page = browser.new_page(viewport=WINDOW)  # type: ignore[arg-type]
    with serving() as address:
        for name in PAGES:
            page.goto(f"{address}/{name}?error=cross-entropy")
            settle(page)
            medians = [statistics.median(redraw(page, s, to) for to in (0.25, 0.55, 0.4)) for s in (DELTA, EPSILON)]
            rows.append(
                [
                    f"{name.title() or 'Overview'} redrawn after releasing δ, ε",
                    "{:.2f} s, {:.2f} s".format(*medians),
                ]
            )
    with tempfile.TemporaryDirectory() as folder:
        # Only the time is measured here, so the test rows may include the validation rows.
        validation = take(cifar.held_out, cifar.held_out.source_rows < 3000)
        storage.save(with_competence_map(analyze_splits(cifar.train, validation, cifar.held_out)), Path(folder))
        with serving(folder) as address:
            page.goto(f"{address}/map?error=cross-entropy")
            settle(page)
            steps = [slider(page, s).evaluate(_DURING_DRAG, value) for s in (DELTA, EPSILON) for value in range(3, 23)]
    for name, times in zip(("the figures", "the map"), zip(*steps, strict=True), strict=True):
        rows.append([f"During a drag at 10,000 rows, {name}", f"{statistics.median(times):.0f} ms"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that docs/benchmarks.md describes")
    parser.add_argument("--runs", type=int, default=3, help="how often each start is timed")
    arguments = parser.parse_args()
    cifar = arguments.data and Cifar(arguments.data, "resnet32")
    with chromium() as browser:
        rows = starts(browser, arguments.runs) + (redraws(browser, cifar) if cifar else [])
    print_table(["until", "median"], rows)


if __name__ == "__main__":
    main()
