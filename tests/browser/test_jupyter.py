"""`Run.serve` in JupyterLab, in Chromium."""

import json
import os
import secrets
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from sklearn.datasets import load_breast_cancer

from benchmarks.driving import EPSILON, serving, settle, slider
from tests.browser.reading import download, query

pytestmark = pytest.mark.browser

PATIENCE = 180_000
CELLS = (
    'import alice_viz\nrun = alice_viz.analyze("table.csv", target="target", model="fit:logistic")\nrun',
    "run.serve(height=600)",
    "dashboard = run.serve(height=600)",
    "dashboard.stop()",
)
FOLDERS = (
    "JUPYTER_CONFIG_DIR",
    "JUPYTER_DATA_DIR",
    "JUPYTER_RUNTIME_DIR",
    "JUPYTERLAB_SETTINGS_DIR",
    "JUPYTERLAB_WORKSPACES_DIR",
    "IPYTHONDIR",
)
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "extensionmanager-extension/plugin": {"enabled": False},
}
OPTIONS = (
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--ServerApp.port_retries=0",
    "--ServerApp.terminals_enabled=False",
    "--ServerApp.jpserver_extensions=jupyter_lsp=False",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LabApp.expose_app_in_browser=True",
)


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


@pytest.fixture
def notebook(tmp_path):
    """The address of a notebook with these cells, beside a table and a batch."""
    cells = [
        {"id": f"c{n}", "cell_type": "code", "source": code, "metadata": {}, "outputs": [], "execution_count": None}
        for n, code in enumerate(CELLS)
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    write_json(tmp_path / "work" / "a.ipynb", {"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": 5})
    table = load_breast_cancer(as_frame=True).frame
    table.to_csv(tmp_path / "work" / "table.csv", index=False)
    table.head(100).to_csv(tmp_path / "monday.csv", index=False)
    private = {name: str(tmp_path / name.lower()) for name in FOLDERS} | {"JUPYTER_TOKEN": secrets.token_hex()}
    for name, settings in SETTINGS.items():
        write_json(Path(private["JUPYTERLAB_SETTINGS_DIR"], "@jupyterlab", f"{name}.jupyterlab-settings"), settings)
    command = (sys.executable, "-m", "jupyterlab", *OPTIONS)
    with serving(command=command, health="api", cwd=tmp_path / "work", env=os.environ | private) as address:
        yield f"{address}/lab/tree/a.ipynb?token={private['JUPYTER_TOKEN']}"


def run_cell(page, number):
    page.evaluate(
        """(number) => {
          jupyterapp.shell.currentWidget.content.activeCellIndex = number;
          jupyterapp.commands.execute("notebook:run-cell");
        }""",
        number,
    )
    cell = page.locator(".jp-Notebook .jp-CodeCell").nth(number)
    expect(cell.locator(".jp-InputPrompt")).to_have_text(f"[{number + 1}]:", timeout=PATIENCE)
    return cell


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_the_dashboard_works_inline_until_it_is_stopped(notebook, page, tmp_path, host):
    page.context.route(lambda url: urlsplit(url).hostname == "localhost", lambda route: route.continue_())
    page.goto(notebook.replace("127.0.0.1", host), timeout=PATIENCE)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'", timeout=PATIENCE
    )
    summary = run_cell(page, 0).locator(".jp-OutputArea-executeResult .alice-viz")
    expect(summary).to_contain_text("trusted")
    expect(summary.locator("img").first).not_to_have_js_property("naturalWidth", 0)
    for number in (1, 2):
        cell = run_cell(page, number)
        expect(cell.locator(".jp-OutputArea-child")).to_have_count(1)
        expect(cell.locator("iframe")).to_have_count(1)
    assert len({*page.locator(".jp-Notebook iframe").evaluate_all("all => all.map((frame) => frame.src)")}) == 1

    cell.locator("iframe").scroll_into_view_if_needed()
    frame = cell.locator("iframe").element_handle().content_frame()
    expect(frame.locator(".js-plotly-plot .barlayer .point").first).to_be_attached(timeout=PATIENCE)
    settle(frame)
    assert urlsplit(frame.url).hostname == host

    before = query(frame).get("epsilon")
    slider(frame, EPSILON).press("ArrowLeft")
    frame.wait_for_url(lambda url: query(frame).get("epsilon") != before)
    settle(frame)
    assert download(page, frame.locator(".st-key-download_distribution button").first).stat().st_size

    frame.goto(f"http://{urlsplit(frame.url).netloc}/monitor")
    settle(frame)
    frame.get_by_role("button", name="Add batches").click()
    frame.locator("input[type=file]").first.set_input_files(tmp_path / "monday.csv")
    expect(frame.get_by_role("heading", name="In monday.csv, expect")).to_be_attached(timeout=PATIENCE)
    expect(frame.get_by_text("Something went wrong")).to_have_count(0)

    run_cell(page, 3)
    expect(page.locator(".jp-Notebook iframe")).to_have_count(0)
    expect(page.locator(".jp-OutputArea").get_by_text("The dashboard has stopped.")).to_have_count(2)
