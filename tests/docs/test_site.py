"""The docs site, built from a copy in which one quick notebook stands in for the tutorials. `make docs` runs those."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

import alice_viz
from benchmarks.driving import chromium

ROOT = Path(__file__).parents[2]
TUTORIALS = sorted((ROOT / "docs" / "tutorials").glob("*.ipynb"))
CHART = 'from plotly.graph_objects import Bar, Figure\nFigure(Bar(x=["</script>", "b"], y=[1, 2]))'


def copy_docs(folder, code):
    """The first tutorial holds this code, and the others only a heading."""
    shutil.copytree(ROOT / "docs", folder / "docs")
    for path in (*ROOT.glob("*.md"), *ROOT.glob("assets/demo/LICENSE*")):
        (folder / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / path.relative_to(ROOT))
    for path in TUTORIALS:
        notebook = nbformat.read(path, 4)
        notebook.cells[1:] = [nbformat.v4.new_code_cell(code)] if path == TUTORIALS[0] else []
        nbformat.write(notebook, folder / path.relative_to(ROOT))


def build(folder):
    words = ["-m", "sphinx", "-M", "html", ".", "build", "--conf-dir", "docs", "--fail-on-warning", "--quiet"]
    return subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, encoding="utf-8")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    copy_docs(folder, CHART)
    done = build(folder)
    assert done.returncode == 0, done.stderr
    return folder / "build" / "html"


@pytest.mark.parametrize("path", TUTORIALS, ids=lambda path: path.stem)
def test_a_tutorial_is_stored_without_outputs_and_uses_only_public_names(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    code = "\n".join(cell.source for cell in cells)
    assert set(re.findall(r"alice_viz\.(\w+)", code)) <= set(alice_viz.__all__)
    assert not re.search(r"from alice_viz|\._[a-z]", code)


@pytest.mark.browser
def test_the_site_has_every_public_name_and_works_from_a_folder(site):
    problems = []
    with chromium() as browser, browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
        page.on("requestfailed", lambda request: problems.append(request.url))
        page.on("pageerror", lambda error: problems.append(error))
        for path in [site / "index.html", *sorted(site.glob("docs/*.html"))]:
            page.goto(path.as_uri())

        page.goto((site / "docs" / "reference.html").as_uri())
        names = page.locator("dt.sig").evaluate_all("terms => terms.map((term) => term.id.replace('alice_viz.', ''))")
        assert sorted(name for name in names if "." not in name) == sorted(alice_viz.__all__)
        assert {"Run.score", "Split.from_arrays"} <= set(names)
        assert not {"Split.is_text", "ALICE.set_fit_request"} & set(names)

        page.goto((site / "docs" / "tutorials" / f"{TUTORIALS[0].stem}.html").as_uri())
        expect(page.locator(".chart .bars .point")).to_have_count(2)
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            text = page.evaluate("getComputedStyle(document.body).color")
            expect(page.locator(".chart .xtick text").first).to_have_css("fill", text)
    assert problems == []


@pytest.mark.slow
def test_each_kind_of_fault_fails_the_build(tmp_path):
    copy_docs(tmp_path, "1 / 0")
    faults = '[a](gone.md) [b](method.md#no-such-heading)\n\n<script src="https://cdn.invalid/a.js"></script>'
    (tmp_path / "docs" / "stray.md").write_text(f"# Stray\n\n{faults}\n")
    done = build(tmp_path)
    assert done.returncode != 0
    warnings = ("gone.md", "no-such-heading", "cdn.invalid", "any toctree", "ZeroDivisionError")
    assert [text for text in warnings if text not in done.stderr] == []
