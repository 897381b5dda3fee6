"""Where the files that ship with the package lie, and where it keeps its own."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parent


def _folder(name: str) -> Path:
    """A wheel carries the folder inside the package; a checkout has it beside the package."""
    installed = _PACKAGE / f"_{name}"
    return installed if installed.is_dir() else _PACKAGE.parent / name


ASSETS = _folder("assets")
PAGES = _folder("pages")
_SCRIPTS = (
    "live.js",
    "sliders.js",
    "verdict.js",
    "chart.js",
    "points.js",
    "plane.js",
    "labels.js",
    "previews.js",
    "map.js",
)


def cache_folder() -> Path:
    """ALICE_VIZ_CACHE, or the user's cache folder."""
    return Path(os.environ.get("ALICE_VIZ_CACHE") or platformdirs.user_cache_dir("alice-viz", appauthor=False))


@cache
def views_script() -> str:
    """The browser's side of the sliders, charts and map, as one script."""
    joined = "\n".join((ASSETS / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    return f'(() => {{\n"use strict";\n{joined}}})();\n'


def plotly_script() -> Path:
    """Plotly's own copy of plotly.js, found without importing Plotly."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"
