"""Make the README's screenshot and animation from the running demo: `python -m scripts.make_pictures`."""

import io
from pathlib import Path

from PIL import Image, ImageDraw
from playwright.sync_api import Page

from benchmarks.driving import EPSILON, chromium, drag, serving, settle, slider
from benchmarks.harness import empty_cache

FOLDER = Path(__file__).parent.parent / "docs" / "pictures"
WIDTH, HEIGHT, ANIMATION_WIDTH = 1280, 800, 960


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
    drag(page, EPSILON, 0.84)
    for share in (0.75, 0.62, 0.5, 0.38, 0.25, 0.12, 0.25, 0.45, 0.65, 0.84):
        pointer = (track["x"] + 8 + share * (track["width"] - 16), track["y"] + track["height"] / 2)
        page.mouse.move(*pointer)
        page.wait_for_timeout(200)
        frames.append((frame(page, pointer), 280))
    page.mouse.up()
    settle(page)
    label = page.locator(".av-map .annotation-text-g", has_text="1. ").bounding_box()
    assert label is not None
    pointer = (label["x"] + label["width"] / 2, label["y"] + label["height"] / 2)
    frames.append((frame(page, pointer), 800))
    page.mouse.click(*pointer)
    page.wait_for_selector(".av-card")
    settle(page)
    frames.append((frame(page, pointer), 1600))
    page.locator(".av-card").scroll_into_view_if_needed()
    page.wait_for_timeout(400)
    return [*frames, (frame(page), 3500)]


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with empty_cache(), serving() as address, chromium() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.goto(f"{address}/map")
        settle(page)
        page.screenshot(path=FOLDER / "map.png")
        page.goto(f"{address}/map?colour=Trust+decision")
        settle(page)
        images, durations = zip(*animation(page), strict=True)
    images = tuple(image.quantize(128, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE) for image in images)
    images[0].save(FOLDER / "drag.gif", save_all=True, append_images=images[1:], duration=durations, loop=0)


if __name__ == "__main__":
    main()
