"""A person's name and note follow a region's rows, and never pass to another region."""

import json
from dataclasses import replace

import numpy as np
import pytest

from alice_viz.store import storage
from alice_viz.tables.region_notes import write_note
from tests.planted import CAUSES, listed, of_kind, planted, planted_run, some_rows, usual_test_rows

NOTES = {kind: (f"Our {kind} ones", f"Ask who knows the {kind} rows.") for kind in CAUSES}


def write_notes(record):
    found = listed(record)
    for kind, (name, note) in NOTES.items():
        write_note(record, of_kind(found, kind).region.identity, None, name, note)
    return record


@pytest.fixture
def stored(planted_record, tmp_path):
    return storage.save(planted_record, tmp_path / "run")


@pytest.fixture
def noted(stored):
    return write_notes(stored)


def assert_notes_are_on(found, kinds):
    """Those of the other kinds are listed without a region."""
    for kind in kinds:
        region = of_kind(found, kind)
        assert (region.name, region.note.note) == NOTES[kind]
    assert sum(region.note is not None for region in found.regions) == len(kinds)
    assert [note.name for note in found.lost_notes] == [NOTES[kind][0] for kind in NOTES if kind not in kinds]


def analysed_again(record, test, **options):
    planted_run(test, out=record.path, overwrite=True, **options)
    return storage.load(record.path)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"error": "cross-entropy", "delta": 0.1},
        {"error": "cross-entropy", "delta": 1.5},
        {"method": "paper"},
        {"layer": "early"},
        {"epsilon": 0.2},
    ],
    ids=str,
)
def test_notes_follow_their_rows_through_a_restart_and_other_settings(noted, settings):
    assert_notes_are_on(listed(storage.load(noted.path), **settings), CAUSES)


def test_notes_follow_their_rows_through_a_filter(noted):
    assert_notes_are_on(listed(noted, noted.test.meta["noise"] < 0.3), CAUSES)


def test_a_note_whose_rows_are_filtered_out_is_listed_and_comes_back(noted):
    assert_notes_are_on(listed(noted, noted.test.meta["kind"] != "strange"), ["missed", "torn"])
    assert_notes_are_on(listed(noted), CAUSES)


@pytest.mark.parametrize("known_by", ["ids", "layers"])
def test_notes_follow_shuffled_rows_through_another_analysis(tmp_path, known_by):
    test = usual_test_rows() | ({} if known_by == "ids" else {"ids": None})
    before = write_notes(planted_run(test, out=tmp_path / "run")._record)
    after = analysed_again(before, some_rows(test, np.random.default_rng(0).permutation(3000)[:2500]))
    assert_notes_are_on(listed(after), CAUSES)
    assert not {region.id for region in listed(after).regions} & {region.id for region in listed(before).regions}


def test_a_note_whose_region_is_gone_stays_listed_and_returns_with_it(noted, cli):
    test = usual_test_rows()
    assert_notes_are_on(listed(analysed_again(noted, some_rows(test, test["meta_kind"] != "missed"))), list(CAUSES)[1:])
    name, note = NOTES["missed"]
    assert json.loads(cli("regions", noted.path, "--json")[1])["notes_without_region"] == [{"name": name, "note": note}]
    assert f"A note without a region here: {name}: {note}" in cli("regions", noted.path)[1]
    assert_notes_are_on(listed(analysed_again(noted, test)), CAUSES)


@pytest.mark.parametrize("same_ids", [False, True])
def test_no_note_passes_to_a_region_of_other_rows(noted, same_ids):
    other = planted(3000, 4, strangers=0) | ({"ids": noted.test.ids} if same_ids else {})
    found = listed(analysed_again(noted, other))
    assert len(found.findings) >= 2
    assert_notes_are_on(found, [])


def test_a_note_does_not_pass_to_a_far_larger_region_that_holds_its_rows(stored):
    whole = of_kind(listed(stored), "missed").region.identity
    write_note(stored, replace(whole, test_rows=whole.test_rows[:20]), None, "A few", "")
    found = listed(stored)
    assert ([region.note for region in found.regions if region.note], str(*found.lost_notes)) == ([], "A few")
    write_note(stored, whole, None, "All", "")
    found = listed(stored)
    assert (of_kind(found, "missed").name, str(*found.lost_notes)) == ("All", "A few")


def test_an_emptied_name_gives_the_region_its_own_back(noted):
    region = of_kind(listed(noted), "missed")
    kept = write_note(noted, region.region.identity, region.note, "", region.note.note)
    assert of_kind(listed(noted), "missed").name == "Missed “a”"
    write_note(noted, region.region.identity, kept, "", "")
    found = listed(noted)
    assert (of_kind(found, "missed").note, found.lost_notes) == (None, [])


def test_two_regions_that_a_person_names_alike_are_still_told_apart(stored):
    for region in listed(stored).regions[:2]:
        write_note(stored, region.region.identity, None, "Bad", "")
    assert [region.name for region in listed(stored).regions[:2]] == ["Bad", "Bad (2)"]


def test_two_viewers_who_each_saw_no_note_keep_both_texts(stored):
    viewers = [storage.load(stored.path) for _ in range(2)]
    views = [of_kind(listed(viewer), "torn") for viewer in viewers]
    for viewer, view, who in zip(viewers, views, ("Ann", "Ben"), strict=True):
        write_note(viewer, view.region.identity, view.note, f"{who}'s name", f"{who}'s note")
    found = listed(stored)
    region = of_kind(found, "torn")
    assert (region.name, found.lost_notes) == ("Ben's name", [])
    assert region.note.note.splitlines() == ["Ann's note", "Ben's note", "Also named: Ann's name"]


def test_a_note_of_an_earlier_format_applies_to_its_analysis_alone(stored):
    entries = {"missed-0": {"name": "Old", "note": "From format 1."}, "overlap-6-7": {"name": "Gone", "note": None}}
    (stored.path / "notes.json").write_text(json.dumps({"regions": entries}))
    found = listed(stored)
    assert (of_kind(found, "missed").name, [note.name for note in found.lost_notes]) == ("Old", ["Gone"])
    found = listed(analysed_again(stored, planted(3000, 4)))
    assert of_kind(found, "missed").region.identity.boundary.key == "missed-0"
    assert (of_kind(found, "missed").note, [note.name for note in found.lost_notes]) == (None, ["Old", "Gone"])
    assert of_kind(listed(analysed_again(stored, usual_test_rows())), "missed").name == "Old"


def test_a_note_of_an_earlier_format_gets_its_rows_when_it_is_saved(stored):
    (stored.path / "notes.json").write_text(json.dumps({"regions": {"missed-0": {"name": "Old"}}}))
    region = of_kind(listed(stored), "missed")
    write_note(stored, region.region.identity, region.note, "Old", "Seen again.")
    found = listed(analysed_again(stored, some_rows(usual_test_rows(), np.arange(3000)[::-1])))
    assert (str(of_kind(found, "missed").note), found.lost_notes) == ("Old: Seen again.", [])
