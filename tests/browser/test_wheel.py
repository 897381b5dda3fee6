"""The wheel, installed outside the repository and run from another folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect
from sklearn.datasets import load_breast_cancer

from benchmarks.driving import serving

pytestmark = [pytest.mark.browser, pytest.mark.slow]

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    left_out = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__", "tests")
    source = shutil.copytree(ROOT, folder / "source", ignore=left_out)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source], check=True)
    install = ["install", "--no-deps", "--no-index", "--target", folder / "site", next(folder.glob("*.whl"))]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return folder / "site"


@pytest.fixture
def elsewhere(site, tmp_path):
    """The options of a process that has the wheel before the checkout, and an empty cache."""
    return {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site), "ALICE_VIZ_CACHE": str(tmp_path / "cache")}}


@pytest.fixture
def command(site):
    return shutil.which("alice-viz", path=site / "bin")


@pytest.mark.parametrize(("folder", "inside"), [("alice_viz", "."), ("assets", "_assets"), ("pages", "_pages")])
def test_every_file_is_in_it(site, folder, inside):
    source = site.with_name("source") / folder
    wanted = [path.relative_to(source) for path in source.rglob("*") if path.is_file()]
    assert wanted
    assert [path for path in wanted if not (site / "alice_viz" / inside / path).is_file()] == []


def test_it_uses_its_own_assets_and_pages(site, elsewhere):
    where = [sys.executable, "-c", "from alice_viz.resources import *; print(ASSETS, PAGES)"]
    assert subprocess.check_output(where, text=True, **elsewhere).count(str(site)) == 2


def test_it_opens_the_demo(page, visit, command, elsewhere):
    with serving(command=[command, "--no-browser"], **elsewhere) as address:
        visit("", address)
        expect(page.get_by_role("img", name="Map of 3,000 inputs")).to_be_attached()
        expect(page.get_by_text("Noisy images").first).to_be_visible()


def test_it_analyses_certifies_reports_and_serves(page, visit, command, elsewhere, tmp_path):
    def said(*words):
        return subprocess.check_output([command, *words], text=True, **elsewhere)

    load_breast_cancer(as_frame=True).frame.to_csv(tmp_path / "rows.csv", index=False)
    said("analyze", "--train", "rows.csv", "--model", "fit:logistic", "--out", "run")
    certificate = json.loads(said("threshold", "run", "--risk", "0.2", "--save", "--json"))
    assert certificate["observed_risk"] < 0.2
    said("report", "run", "--out", "report.html")
    assert "plotly.js" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with serving("run", command=[command, "serve", "--no-browser"], **elsewhere) as address:
        visit("", address)
        expect(page.get_by_role("img", name=f"Map of {certificate['test_rows']} inputs")).to_be_attached()
