"""The docs site, which `make docs` builds.

Its source folder is the top of the repository, so that a link between two pages is the same here and on a git host.
"""

import dataclasses
import inspect
import os
import re
import shutil
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.util.logging import getLogger

import alice_viz
from alice_viz.resources import ASSETS

PARTS = Path(__file__).parent / "_site"
PLOTLY = files("plotly") / "package_data" / "plotly.min.js"
REMOTE = re.compile(r"""<(?:(?:script|img|iframe)\b[^>]*\ssrc|link\b[^>]*\shref)=["']((?:https?:)?//[^"']+)""")

project = "alice-viz"
release = alice_viz.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]

root_doc = "README"
include_patterns = ["README.md", "CONTRIBUTING.md", "docs/*.md", "docs/tutorials/*.ipynb"]
exclude_patterns = [".*", "build"]
myst_heading_anchors = 4
highlight_language = "none"
smartquotes = False  # or an option's two hyphens would become a dash

default_role = "py:obj"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autosummary_generate = False
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_timeout = 600
nb_execution_show_tb = True
nb_merge_streams = True

html_theme = "furo"
html_title = project
html_logo = str(ASSETS / "logo.svg")
html_favicon = str(ASSETS / "icon.svg")
html_theme_options = {"sidebar_hide_name": True}
html_static_path = ["_site/static"]
html_css_files = ["site.css"]
html_show_copyright = False
html_sourcelink_suffix = ""

# The tutorials' kernels inherit these. They keep clear of the cache and the settings of whoever builds the site.
_scratch = tempfile.TemporaryDirectory(prefix="alice-viz-docs-")
os.environ["PYTHONSTARTUP"] = str(PARTS / "kernel.py")
for _name in ("ALICE_VIZ_CACHE", "ALICE_VIZ_RUNS", "IPYTHONDIR"):
    os.environ[_name] = tempfile.mkdtemp(dir=_scratch.name)


def add_contents(app: Sphinx, page: str, source: list[str]) -> None:
    """The sidebar hangs from the README, which cannot hold it, as a git host would show the directives."""
    if page == root_doc:
        source[0] += "\n" + (PARTS / "contents.md").read_text(encoding="utf-8")


def is_internal(app: Sphinx, what: str, name: str, member: Any, skip: bool, options: Any) -> bool | None:
    """Of a class, only its own methods are listed. Its docstring names the attributes that are public."""
    if what == "module":
        return name not in alice_viz.__all__
    function = getattr(member, "__func__", member)
    return skip or not (inspect.isfunction(function) and function.__module__.startswith("alice_viz."))


def list_names(app: Sphinx, what: str, name: str, value: Any, options: Any, lines: list[str]) -> None:
    """A table of the public names opens the reference, in place of the package's docstring."""
    if what == "module":
        lines[:] = [".. autosummary::", "   :signatures: none", "", *(f"   {each}" for each in alice_viz.__all__), ""]


def hide_constructor(app: Sphinx, what: str, name: str, value: Any, *rest: Any) -> tuple[str, None] | None:
    """Users are given the dataclasses and do not make them."""
    return ("", None) if dataclasses.is_dataclass(value) else None


def add_charts(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    if 'class="chart"' in context.get("body", ""):
        app.add_js_file(PLOTLY.name, loading_method="defer")
        app.add_js_file("charts.js", loading_method="defer")


def finish(app: Sphinx, error: Exception | None) -> None:
    _scratch.cleanup()
    if error is not None or app.builder.name != "html":
        return
    site = Path(app.outdir)
    for page in sorted(site.rglob("*.html")):
        for address in REMOTE.findall(page.read_text(encoding="utf-8")):
            getLogger(__name__).warning("%s loads %s. The site must work offline.", page.relative_to(site), address)
    (site / "_static" / PLOTLY.name).write_bytes(PLOTLY.read_bytes())
    shutil.copyfile(site / f"{root_doc}.html", site / "index.html")


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_contents)
    app.connect("autodoc-skip-member", is_internal)
    app.connect("autodoc-process-docstring", list_names)
    app.connect("autodoc-process-signature", hide_constructor, priority=400)
    app.connect("html-page-context", add_charts)
    app.connect("build-finished", finish)
