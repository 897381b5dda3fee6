"""The layout checker, on pages made to pass or to fail it."""

import pytest

from tests.browser.boxes import faults

pytestmark = pytest.mark.browser

OVER = "position: absolute; left: 10px; top: 10px"


def drawing(*texts):
    return f'<svg width="300" height="200">{"".join(texts)}</svg>'


def tick(x, words, angle=0):
    return f'<text transform="translate({x} 30) rotate({angle})">{words}</text>'


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (f'<div>under</div><div style="{OVER}">over</div>', '"under" overlaps "over"'),
        (f'<button>Save</button><input aria-label="Name" style="{OVER}">', '"Save" overlaps "Name"'),
        ('<main class="stMain" style="height: 1px; overflow: auto"><p>under<p style="margin-top: -2em">over', "over"),
        (drawing(tick(10, "first tick"), tick(40, "second tick")), '"first tick" overlaps "second tick"'),
        (drawing(tick(10, "first tick", 45), tick(16, "second tick", 45)), "overlaps"),
        (drawing(tick(280, "a long title")), '"a long title" is cut off'),
        ('<div style="width: 2000px">wide</div>', "The page scrolls sideways"),
        ('<main class="stMain" style="overflow: auto"><div style="width: 2000px">wide', "The main area scrolls"),
    ],
)
def test_a_fault_is_found(page, body, fault):
    page.set_content(f"<!doctype html>{body}")
    assert fault in "\n".join(faults(page))


def test_what_only_seems_to_overlap_passes(page):
    page.set_content(
        f"""<!doctype html><div>under</div>
        <div style="{OVER}; opacity: 0"><b>clear</b></div><div style="{OVER}; visibility: hidden">hidden</div>
        <p style="width: 9em; line-height: 1">Lines that wrap <b>round some bold words</b> and are set close</p>
        <div style="display: flex"><div style="width: 3em; overflow: hidden; white-space: nowrap">a clipped name</div>
        <button><span>its own label</span></button></div>
        <div style="height: 1.2em; overflow: auto">scrolled<br>out of sight</div><div>below</div>
        <details><summary>closed</summary>folded away</details><div>after</div>
        {drawing(tick(10, "a first long tick", 45), tick(40, "a second long tick", 45))}"""
    )
    assert faults(page) == []
