"""The dashboard under a path, as behind a proxy."""

import sys
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from alice_viz import analyze
from benchmarks.driving import on_map, serving, settle
from tests.browser.reading import table_of
from tests.synthetic import as_split

pytestmark = pytest.mark.browser

ROOT, BASE = Path(__file__).parents[2], "team/alice-viz"
HEALTH = f"{BASE}/_stcore/health"


def status_for(page, address, name):
    return page.request.get(f"{address}/{BASE}/alice/views.js", headers={"Host": name}).status


def test_everything_works_under_the_path_of_the_users_config(page, world, tmp_path):
    images = {"images": np.random.default_rng(0).integers(0, 255, (400, 8, 8), dtype=np.uint8)}
    run = analyze(*(as_split(world.arrays(400, part) | images) for part in range(3)), out=tmp_path / "run")
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "config.toml").write_text(
        f'[server]\nbaseUrlPath = "/{BASE}/"\nallowedHosts = ["*.team.example"]\n'
    )
    answers = []
    page.on("response", lambda answer: answers.append((urlsplit(answer.url).path, answer.status)))
    with serving("run", "--read-only", health=HEALTH, cwd=tmp_path) as address:
        page.goto(f"{address}/{BASE}")
        expect(page.locator(".av-map canvas").first).to_be_visible()
        links = page.get_by_test_id("stSidebarNav").get_by_role("link")
        expect(links.filter(has_text="Load")).to_have_count(0)
        links.filter(has_text="Map").click()
        page.wait_for_url(f"{address}/{BASE}/map?*")
        settle(page)
        page.get_by_label("Exact epsilon").fill("0.8")
        page.get_by_label("Exact epsilon").press("Enter")
        page.wait_for_url(lambda url: "epsilon=0.8&" in f"{url}&")

        page.goto(f"{page.url}&outlines=False&zoom=-0.5_0.5_-0.5_0.5&zoom_on=Competence")
        settle(page)
        expect(page.locator("img.av-preview").first).to_be_visible()
        assert table_of(page, "map_rows")["trusted"].tolist() == run.score(epsilon=0.8)["trusted"].tolist()
        places = run.score(findings=True)[["map_x", "map_y"]].to_numpy()
        page.mouse.move(*on_map(page, *places[abs(places).max(axis=1).argmin()].tolist()))
        expect(page.locator(".av-tooltip img")).to_be_visible()

        names = ("viz.team.example", "localhost", "other.example")
        assert [status_for(page, address, name) for name in names] == [200, 200, 403]
    own = {path: status for path, status in answers if "/alice/" in path}
    assert {path.split("/")[4] for path in own} == {"views.js", "plotly.js", "previews", "cards"}
    assert set(own.values()) == {200} and all(path.startswith(f"/{BASE}/alice/") for path in own)


def test_streamlit_run_serves_a_deep_link_under_a_path_and_keeps_to_its_hosts(page):
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless", "true"]
    with serving(
        "--server.baseUrlPath", BASE, command=command, port_option="--server.port", health=HEALTH, cwd=ROOT
    ) as address:
        page.goto(f"{address}/{BASE}/paper")
        expect(page.locator(".js-plotly-plot").first).to_be_visible()
        assert [status_for(page, address, name) for name in ("localhost", "other.example")] == [200, 403]
