"""A region keeps its id, name, colour and rows under any settings, and shares none of them."""

import re

import numpy as np
import pytest

from alice_viz.regions.naming import untaken
from alice_viz.store import storage
from alice_viz.tables import sampling
from tests.planted import CAUSES, listed, of_kind

SETTINGS = [
    {"error": "cross-entropy", "delta": 0.001},
    {"error": "cross-entropy", "delta": 0.2},
    {"error": "cross-entropy", "delta": 3.0},
    {"error": "top-k", "k": 2},
    {"method": "paper"},
    {"layer": "early"},
]


def identities(found):
    """By id."""
    return {
        one.id: (one.name, one.region.identity.colour, one.region.identity.test_rows.tolist()) for one in found.regions
    }


def assert_all_differ(found):
    names, colours, rows = zip(*identities(found).values(), strict=True)
    assert len(set(names)) == len(set(colours)) == len(found.regions)
    assert np.bincount(np.concatenate(rows)).max() == 1
    assert [one.number for one in found.regions] == list(range(1, len(names) + 1))


@pytest.fixture(scope="module")
def usual(planted_record):
    return listed(planted_record)


def test_a_stored_run_has_the_same_regions(planted_record, usual, tmp_path):
    assert identities(listed(storage.load(storage.save(planted_record, tmp_path / "run").path))) == identities(usual)
    assert all(re.fullmatch("r[0-9a-f]{6}", one.id) for one in usual.regions)


@pytest.mark.parametrize("filtered", [False, True])
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_a_region_is_the_same_under_other_settings_and_a_filter(planted_record, usual, settings, filtered):
    found = listed(planted_record, planted_record.test.meta["noise"] < (0.4 if filtered else 2), **settings)
    before, after = identities(usual), identities(found)
    assert {of_kind(usual, kind).id for kind in ("missed", "strange")} <= after.keys()
    assert all(after[key] == before[key] for key in after.keys() & before.keys())
    assert_all_differ(found)


def test_a_region_that_no_longer_fails_is_dropped(planted_record, usual):
    """The model's two best answers cover nearly all the mixed-up labels."""
    found = listed(planted_record, error="top-k", k=7)
    assert of_kind(usual, "torn").id not in identities(found)


def test_a_filter_counts_only_its_own_rows(planted_record, usual):
    kept = planted_record.test.meta["noise"] < 0.4
    found = listed(planted_record, kept)
    for kind in CAUSES:
        whole, part = usual.rows_of(of_kind(usual, kind)), found.rows_of(of_kind(found, kind))
        assert part.rows.tolist() == whole.rows[kept[whole.rows]].tolist()
        assert of_kind(found, kind).region.failures == whole.failed[kept[whole.rows]].sum()


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize("settings", [{}, *SETTINGS[:2]], ids=str)
def test_no_two_regions_of_an_ordinary_run_share_a_name(run, settings, raw):
    found = listed(run._record, raw=raw, **settings)
    assert len(found.regions) > 2
    assert_all_differ(found)


def test_a_taken_name_gives_way_to_a_fuller_one_and_at_last_to_a_number():
    names = ["Dark images", "Dark images, mostly Coat"]
    assert untaken(names, []) == names[0]
    assert untaken(names, ["dark IMAGES"]) == names[1]
    assert untaken(names, [*names, "Dark images (2)"]) == "Dark images (3)"


def test_regions_that_are_found_on_a_sample_hold_all_their_rows(planted_record, monkeypatch):
    monkeypatch.setattr(sampling, "WHOLE_UP_TO", 2000)
    monkeypatch.setattr(sampling, "SAMPLE", 1500)
    found = listed(planted_record)
    assert len(found.sample) == 1500
    for kind in CAUSES:
        region = of_kind(found, kind)
        rows = region.region.rows
        assert (
            np.intersect1d(rows, found.sample.rows).tolist() == found.sample.rows[region.region.summary.rows].tolist()
        )
        assert np.isin(rows, found.sample.rows).mean() == pytest.approx(0.5, abs=0.12)
        assert region.region.failures == found.rows_of(region).failed.sum()
    assert_all_differ(found)
