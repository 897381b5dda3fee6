"""The report tells one story in plain words, and keeps out what it is asked to."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from alice_viz import analyze
from alice_viz.report.run_report import report_html
from alice_viz.report.story import HEADINGS
from alice_viz.store import storage
from alice_viz.tables.region_notes import write_note
from alice_viz.tables.trade_offs import trade_offs
from alice_viz.text import percent
from tests.pages import show_page
from tests.planted import WORLD, listed, planted, planted_run, visible_text
from tests.synthetic import World, as_split

JARGON = re.compile("probe|familiarity|augrc|layer", re.IGNORECASE)
MARKUP = '<img src=x onerror="a()"></script>*b*'


def report(record, *, raw=True, **settings):
    return report_html(record, record.on_test(record.settings(**settings)), raw=raw)


def story(html):
    before, heading, _ = visible_text(html).partition("Appendix")
    assert heading
    return before


def views(html):
    return json.loads(re.search('<script id="views"[^>]*>(.*?)</script>', html, re.DOTALL)[1])


def with_sites(arrays):
    """Two classes, so that a region's name needs a column. The column marks the rows that the model is torn on."""
    doubt = np.abs(np.diff(arrays["layer_early"][:, :2])[:, 0])
    return as_split(arrays | {"meta_clinic": np.where(doubt < 1.1, "Saint Odile", "Elsewhere")})


@pytest.fixture(scope="module")
def records(planted_record, tmp_path_factory):
    two = World(classes=("no", "yes"), separation=2.5)
    certified = analyze(*(with_sites(two.arrays(1500, seed)) for seed in (1, 2, 3)), out=tmp_path_factory.mktemp("run"))
    certified.threshold(0.03, save=True)
    return {
        "planted": planted_record,
        "certified": certified._record,
        "no labels": planted_run(planted(800, 3, strangers=60) | {"labels": None})._record,
    }


@pytest.mark.parametrize("settings", [{}, {"error": "cross-entropy", "method": "paper"}], ids=str)
@pytest.mark.parametrize("name", ["planted", "certified", "no labels"])
def test_the_story_has_its_four_parts_and_no_jargon(records, name, settings):
    html = report(records[name], **settings)
    text, drawn = story(html), views(html)
    places = [text.index(heading) for heading in HEADINGS]
    assert places == sorted(places)
    assert not JARGON.findall(text)
    assert not JARGON.findall(json.dumps([drawn["map"]["key"], drawn["map"]["regions"], drawn["sliders"]]))
    assert "Each dot is an input." in json.dumps(drawn["map"]["key"])


def test_the_story_has_the_runs_own_figures(planted_record):
    text, found = story(report(planted_record)), listed(planted_record)
    rows = found.assessment
    assert f"the model fails on {rows.failed.sum()} of 3,000 ({percent(rows.failed.mean())})" in text
    assert f"among those the model fails on {rows.failed[rows.trusted].sum()} of {rows.trusted.sum():,} " in text
    for one in found.findings:
        own = found.rows_of(one)
        assert f"{one.number} {one.name} {len(own)} {own.failed.sum()} ({percent(own.failed.mean())})" in text
        assert found.advice(one.region.summary)[1] in text.partition(HEADINGS[3])[2]
    [now] = [line for line in trade_offs(rows) if line.in_use]
    assert f"0.9 (in use) {now.handled} {now.failures} {now.reviewed} " in text


def test_only_a_certified_threshold_is_recommended(records):
    certified, other = (story(report(records["certified"], **settings)) for settings in ({}, {"epsilon": 0.1}))
    assert "This threshold is certified: at most 3%" in certified
    assert "Use the model only above" in certified
    assert "This threshold is not certified" in other
    assert "Use the model only above" not in other


def test_without_labels_the_figures_are_called_estimates(records):
    text = story(report(records["no labels"]))
    assert "these figures are estimates" in text
    assert "the model fails on" not in text.lower()


def test_present_tells_the_reports_story(records):
    record = records["certified"]
    text, headings = story(report(record)), []
    for step in range(len(HEADINGS) + len(listed(record).findings)):
        app, shown = show_page(record.path, "Regions", present=str(step))
        headings.append(app.header[0].value)
        assert visible_text(shown["presented"]["html"]).partition(" Region Inputs ")[0] in text
    assert [heading for heading in headings if heading in HEADINGS] == list(HEADINGS)


def test_a_report_can_leave_the_inputs_out(planted_record):
    whole, bare = (report(planted_record, raw=raw) for raw in (True, False))
    for private in ("secret", "kind is strange"):
        assert private in visible_text(whole)
        assert private not in visible_text(bare) + json.dumps(views(bare))
    assert "Missed “a”" in story(bare)


def test_no_columns_value_leaks_through_a_regions_name_or_its_note(records, tmp_path, cli):
    record = storage.save(records["certified"], tmp_path / "run")
    region = listed(record).findings[0]
    assert "where clinic is Saint Odile" in region.name
    identity = region.region.identity
    write_note(record, identity, None, "", "Worth a look.")
    write_note(record, replace(identity, id="gone", test_rows=identity.test_rows[:6]), None, "", "Its region is gone.")
    for words, shown in (([], True), (["--no-inputs"], False)):
        assert cli("report", record.path, *words, "--out", tmp_path / "report.html", "--overwrite")[0] == 0
        html = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert ["Odile" in html, "clinic" in html] == [shown] * 2
        assert all(note in visible_text(html) for note in ("Worth a look.", "Its region is gone."))


def test_users_text_stays_text(tmp_path):
    def marked(arrays):
        names = {key: np.where(arrays[key] == "a", f"class{MARKUP}", arrays[key]) for key in ("labels", "classes")}
        kinds = np.char.add(arrays.pop("meta_kind"), MARKUP[:8])
        return as_split(arrays | names | {f"meta_{MARKUP}": kinds, "ids": np.char.add(arrays["ids"], MARKUP)})

    record = analyze(*(marked(planted(1000, seed)) for seed in (1, 2, 3)), out=tmp_path / "run")._record
    record.notes.update(name=f"run{MARKUP}", regions={"gone": {"name": f"lost{MARKUP}"}})
    write_note(record, listed(record).findings[0].region.identity, None, f"name{MARKUP}", f"note{MARKUP}")
    html = report(record)
    assert all(f"{kind}{MARKUP}" in visible_text(html) for kind in ("run", "name", "note", "lost"))
    assert f"class{MARKUP[:30]}" in story(html)
    assert "<img src=x" not in html
    assert views(html)["map"]["regions"][0]["name"] == f"name{MARKUP}"


def test_the_summary_says_where_the_threshold_does_not_help(planted_record):
    test = WORLD.arrays(1500, 3)
    test["labels"] = np.where(test["labels"] == "d", "e", test["labels"])
    record = analyze(WORLD.split(1000, 1), WORLD.split(1000, 2), as_split(test))._record
    assert re.search(
        r"“e” taken for “d”: it fails on [^:]*, and the threshold lets \w+ of those", story(report(record))
    )
    assert "“z”, never learnt: it fails on 120 of 120 (100%)." in story(report(planted_record))


def test_a_class_that_was_never_learnt_is_counted_wherever_its_rows_lie():
    test = planted(1500, 3, strangers=60)
    test["labels"][np.flatnonzero(test["meta_kind"] == "plain")[:20]] = "z"
    record = planted_run(test)._record
    share = 80 / record.on_test(record.settings()).failed.sum()
    assert f"For “z”, which the model never learnt ({share:.0%} of the failures)." in story(report(record))
