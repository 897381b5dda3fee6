"""Make the README's screenshot and animation from the running demo: `python -m scripts.make_pictures`."""

import io
from pathlib import Path

from PIL import Image, ImageDraw
from playwright.sync_api import Page

from benchmarks.driving import EPSILON, chromium, drag, serving, settle, slider
from benchmarks.harness import empty_cache

FOLDER = Path(__file__).parent.parent / "docs" / "pictures"
WIDTH, HEIGHT, ANIMATION_WIDTH = 1360, 900, 960


def frame(page: Page, pointer: tuple[float, float] | None = None) -> Image.Image:
    """A screenshot with the pointer drawn in, which headless Chromium leaves out."""
    image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    if pointer:
        corners = [(pointer[0] + x, pointer[1] + y) for x, y in ((0, 0), (0, 22), (6, 17), (15, 16))]
        ImageDraw.Draw(image).polygon(corners, fill="black", outline="white")
    return image.resize((ANIMATION_WIDTH, HEIGHT * ANIMATION_WIDTH // WIDTH), Image.Resampling.LANCZOS)


def animation(page: Page) -> list[tuple[Image.Image, int]]:
    """Frames and their milliseconds: a drag of ε, and then a region."""
    track = slider(page, EPSILON).bounding_box()
    assert track is not None
    frames = [(frame(page), 900)]
    start = slider(page, EPSILON).evaluate("input => input.value / input.max")
    drag(page, EPSILON, start)
    for share in (0.75, 0.82, 0.88, 0.94, 0.8, 0.6, 0.4, 0.2, 0.45, start):
        pointer = (track["x"] + 8 + share * (track["width"] - 16), track["y"] + track["height"] / 2)
        page.mouse.move(*pointer)
        page.wait_for_timeout(200)
        frames.append((frame(page, pointer), 280))
    page.mouse.up()
    settle(page)
    label = page.locator(".av-region").first.bounding_box()
    assert label is not None
    pointer = (label["x"] + label["width"] / 2, label["y"] + label["height"] / 2)
    frames.append((frame(page, pointer), 800))
    page.mouse.click(*pointer)
    page.wait_for_selector(".av-card")
    settle(page)
    return [*frames, (frame(page), 4000)]


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with empty_cache(), serving() as address, chromium() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.goto(address)
        settle(page)
        page.screenshot(path=FOLDER / "overview.png")
        images, durations = zip(*animation(page), strict=True)
    images = tuple(image.quantize(128, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE) for image in images)
    images[0].save(FOLDER / "drag.gif", save_all=True, append_images=images[1:], duration=durations, loop=0)


if __name__ == "__main__":
    main()
