"""Every page on runs that lack something, without a browser. Each figure must be valid Plotly."""

import json
import tomllib
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from alice_viz import analyze
from alice_viz.resources import PAGES
from alice_viz.text import chart_text, markdown, percent, spreadsheet_cell
from alice_viz.ui import server
from alice_viz.ui.hosting import HOSTING
from tests.pages import PAGE_NAMES, show_page
from tests.synthetic import World, as_split


def without(*starts):
    return lambda arrays, part: {key: values for key, values in arrays.items() if not key.startswith(starts)}


def in_test(change):
    return lambda arrays, part: change(arrays) if part == 2 else arrays


RUNS = {
    "plain": (World(), without("nothing")),
    "no test labels": (World(), in_test(lambda arrays: arrays | {"labels": None})),
    "some test labels": (World(), in_test(lambda arrays: arrays | {"labelled": np.arange(300) < 20})),
    "one layer": (World(), without("layer_late")),
    "two classes and no layers": (World(classes=("no", "yes")), without("layer")),
    "a second opinion": (World(), lambda arrays, part: arrays | {"opinion_own": arrays["layer_early"] ** 3}),
    "no failure": (World(separation=12), without("nothing")),
    "one test row": (World(), in_test(lambda arrays: {k: v if k == "classes" else v[:1] for k, v in arrays.items()})),
    "many classes": (World(classes=tuple(f"c{i}" for i in range(45)), width=45, separation=4), without("layer_late")),
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for name, (world, change) in RUNS.items():
        analyze(*(as_split(change(world.arrays(300, part), part)) for part in range(3))).save(folder / name)
    return folder


@pytest.fixture
def show(stored):
    return lambda name, page, **query: show_page(stored / name, page, **query)


def words(app):
    return " ".join(
        element.value for kind in (app.header, app.info, app.warning, app.markdown, app.caption) for element in kind
    )


@pytest.mark.parametrize("page", PAGE_NAMES)
@pytest.mark.parametrize("name", RUNS)
def test_each_page_opens_with_an_answer_and_shows_no_nan(show, name, page):
    error = "cross-entropy" if name in ("plain", "one test row", "no test labels") else "zero-one"
    app, views = show(name, page, error=error, input="0")
    assert app.header or "verdict" in views
    assert " nan" not in words(app).lower()
    assert page in ("Load", "Regions") or any("figure" in data for data in views.values())


def test_a_second_opinion_is_an_ablation_and_no_layer(show):
    assert "By itself it is right on" in words(show("a second opinion", "Ablations")[0])
    app, views = show("a second opinion", "Layers")
    assert "second opinion" in words(app)
    assert '"own"' not in json.dumps(views, default=str)


def test_the_monitor_says_what_no_estimate_can_see(show):
    assert "a change in the labels alone" in words(show("plain", "Monitor")[0])


def test_every_page_is_in_the_sidebar():
    assert sorted(name.lower() for name in PAGE_NAMES) == sorted(path.stem for path in PAGES.glob("*.py"))


def test_without_test_labels_the_validation_rows_stand_in_and_it_says_so(show):
    assert "measured on the 150 validation rows that tuned nothing" in words(show("no test labels", "Ablations")[0])


def test_balanced_data_says_so_and_still_draws_each_class(show):
    app, views = show("plain", "Imbalance")
    assert "is balanced" in app.header[0].value
    assert len(views["classes"]["figure"]["data"][0]["y"]) == 4


def test_all_baselines_and_ablations_are_drawn(show):
    names = show("plain", "Ablations")[1]["ranking"]["figure"]["layout"]["yaxis"]["ticktext"]
    assert {
        "Energy",
        "Temperature scaling",
        "Trust Score",
        "Mahalanobis",
        "Nearest neighbours",
        "Without the probe",
    } < set(names)


def test_a_mangled_link_keeps_what_it_can(show):
    app, views = show(
        "plain", "Map", layer="gone", epsilon="0.5", delta="x", zoom="1_2", lasso="a_b", input="9999", k="²"
    )
    assert (views["sliders"]["epsilon"], app.selectbox(key="widget_layer").value) == (0.5, "all")
    assert len(app.toast) == 3


def test_a_filter_that_leaves_no_row_draws_an_empty_map(show):
    views = show("no failure", "Map", decision="Trusted but failed")[1]
    assert (views["map"]["rows"], "av-tile" in views["gallery"]["html"]) == ("", False)


def test_a_shared_server_offers_no_upload_and_no_change(show, monkeypatch):
    def offered(page):
        app = show("plain", page, risk="20")[0]
        return {b.label for b in app.button} | {"upload" for _ in app.get("file_uploader")}

    changes = {"Threshold": "Save as the operating point", "Monitor": "upload", "Load": "upload"}
    assert all(change in offered(page) for page, change in changes.items())
    monkeypatch.setattr(HOSTING, "read_only", True)
    assert not any(change in offered(page) for page, change in changes.items())
    assert [server.is_loopback(host) for host in ("127.0.0.1", "localhost", "::1", "0.0.0.0", "example.org")] == [
        True
    ] * 3 + [False] * 2


def test_both_ways_of_starting_have_the_same_settings():
    written = tomllib.loads((Path(__file__).parents[2] / ".streamlit" / "config.toml").read_text())
    del written["theme"]
    assert {
        f"{section}.{key}": value for section, values in written.items() for key, value in values.items()
    } == server.CONFIG


@pytest.mark.parametrize("browser", [True, False])
def test_the_address_replaces_streamlits_welcome_where_a_browser_opens(browser, monkeypatch, capsys):
    for name in ("st", "threading", "housekeeping", "HOSTING"):
        monkeypatch.setattr(server, name, Mock())
    server.serve([], host="127.0.0.1", port=None, browser=browser, folder=None, results=None)
    config = server.st.App.return_value.run.call_args.kwargs["config"]
    assert config.get("logger.hideWelcomeMessage", False) == browser
    assert capsys.readouterr().out == (f"URL: http://127.0.0.1:{config['server.port']}\n" if browser else "")


def test_users_text_is_escaped_for_each_place():
    assert markdown("![a](b)") == r"\!\[a\]\(b\)"
    assert chart_text("<a>%{x}") == "&lt;a&gt;%&#123;x}"
    assert [spreadsheet_cell(cell) for cell in ("=1", "@a", "-1", "a")] == ["'=1", "'@a", "-1", "a"]
    assert [percent(share) for share in (0, 0.0001, 0.25, 0.9999, 1)] == ["0%", "<0.1%", "25%", ">99.9%", "100%"]
