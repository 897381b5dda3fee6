"""A region's name and advice say what its rows are."""

import numpy as np
import pytest

from alice_viz import analyze
from alice_viz.figures.region_card import selection_html
from alice_viz.regions.naming import called, names_for
from alice_viz.tables.regions import failure_words, region_entries, regions_sentence
from alice_viz.tables.summariser import summariser_of
from alice_viz.text import percent
from tests.planted import WORLD, listed, of_kind, visible_text
from tests.synthetic import World, as_split


def analysed(world, change=lambda arrays: arrays):
    return analyze(*(as_split(change(world.arrays(1500, seed))) for seed in (1, 2, 3)))._record


def test_the_planted_regions_are_named_for_what_they_are(planted_record):
    found = listed(planted_record)
    assert of_kind(found, "missed").name == "Missed “a”"
    assert of_kind(found, "strange").name == "“z”, never learnt"
    assert of_kind(found, "torn").name in ("“b” and “c” mixed up", "“c” and “b” mixed up")


def test_a_missed_class_is_the_true_one_and_not_the_answer():
    def takes_sandals_for_sneakers(arrays):
        arrays["logits"][:, 1] = arrays["logits"][:, :2].max(axis=1) + 1
        return arrays

    world = World(classes=("Sandal", "Sneaker", "Coat", "Bag"), separation=6)
    found = listed(analysed(world, takes_sandals_for_sneakers))
    [region] = [one for one in found.regions if one.name.startswith("Missed")]
    rows, entry = found.rows_of(region), region_entries(found)[region.number - 1]
    assert region.name == "Missed Sandal"
    assert np.mean(rows.split.label_names[rows.failed] == "Sandal") > 0.95
    assert (entry["usually_is"], entry["usually_taken_for"]) == ("Sandal", "Sneaker")
    assert "more examples of Sandal" in entry["remedy"]


def test_rows_that_the_probe_gives_to_a_class_are_not_named_for_it_if_they_are_of_another():
    def never_says_a(seed):
        arrays = WORLD.arrays(1500, seed)
        arrays["logits"][:, 0] = -50
        return arrays

    test = never_says_a(3)
    test["labels"] = np.where(test["labels"] == "a", "b", test["labels"])
    found = listed(analyze(as_split(never_says_a(1)), as_split(never_says_a(2)), as_split(test))._record)
    assert (found.regions[0].region.identity.boundary.key, found.regions[0].name) == ("missed-0", "Missed “b”")


@pytest.mark.parametrize(("classes", "may_merge"), [(("no", "yes"), False), (("ant", "bee", "cat"), True)])
def test_merging_is_advised_only_where_a_class_would_be_left(classes, may_merge):
    entries = region_entries(listed(analysed(World(classes=classes, separation=2.5))))
    remedies = [entry["remedy"] for entry in entries if entry["cause"] == "overlap"]
    assert remedies
    assert all(("merge" in remedy) == may_merge for remedy in remedies)


@pytest.mark.parametrize("settings", [{}, {"error": "cross-entropy", "delta": 0.2}], ids=str)
def test_rows_that_all_fail_say_so(run, settings):
    record = run._record
    whole = listed(record, **settings)
    failed = whole.assessment.failed
    count, rows = failed.sum(), whole.assessment.take(failed)
    summary = summariser_of(record, whole.assessment).summary(failed)
    card = visible_text(selection_html(whole, rows, summary, whole.assessment))
    assert f"The model fails on all of them {count} of {count}" in card
    assert not any(words in card for words in ("scattered", "Nothing needs doing"))
    assert (
        regions_sentence(listed(record, failed, **settings))
        == f"The model fails on all of these {count} labelled rows."
    )


def test_rows_that_never_fail_say_so(run):
    record = run._record
    whole = listed(record)
    sure = whole.assessment.competent & (whole.assessment.scores > 0.99)
    summary = summariser_of(record, whole.assessment).summary(sure)
    assert whole.advice(summary)[1] == "Nothing needs doing."
    assert "Missed" not in names_for(summary, record.test)[0]
    assert regions_sentence(listed(record, sure)) == f"The model fails on none of these {sure.sum()} labelled rows."


def test_the_sentence_has_the_findings_share_of_the_failures_and_of_the_rows(planted_record):
    found = listed(planted_record)
    rows = np.concatenate([found.rows_of(one).rows for one in found.findings])
    failures, inputs = found.assessment.failed[rows].sum() / found.assessment.failed.sum(), len(rows) / 3000
    where = f"{len(found.findings)} regions hold {percent(inputs)} of the inputs"
    assert regions_sentence(found) == f"{where}, and {percent(failures)} of the failures."


@pytest.mark.parametrize(
    ("labelled", "words"), [(8, "fails on 2 of 8 (25%)"), (4, "fails on 2 of 4 labelled (50%)"), (0, "is expected to")]
)
def test_failures_are_counted_among_the_labelled_rows(run, world, labelled, words):
    arrays = world.arrays(8, 5)
    arrays["labels"] = arrays["classes"][(arrays["logits"].argmax(axis=1) + (np.arange(8) < 2)) % 4]
    split = as_split(arrays | {"labelled": np.arange(8) < labelled})
    assert failure_words(run._record.on(split, run._record.settings())).startswith(words)


def test_a_class_that_would_read_as_a_word_is_quoted():
    assert [called(name) for name in ("Coat", "no", "3", "X" * 50)] == ["Coat", "“no”", "“3”", "X" * 39 + "…"]
