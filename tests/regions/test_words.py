"""A region's name and advice say what its rows are."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from alice_viz import analyze
from alice_viz.figures.region_card import region_html, selection_html
from alice_viz.regions.describing import differences
from alice_viz.regions.mistakes import Mistakes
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


def pairs(**counts):
    return Mistakes(Counter({tuple(pair): count for pair, count in counts.items()}), guessed=False)


@pytest.mark.parametrize(
    ("mistakes", "name", "may_merge"),
    [
        (pairs(ab=6, ba=2, cd=3), "“a” and “b” mixed up", True),
        (pairs(ab=6, cd=5), "“a” taken for “b”", True),
        (pairs(ab=5, cd=5), "Mix-ups among “a”, “b” and others", False),
        (pairs(ab=3, ac=3, ad=2, bc=1), "“a” taken for several classes", False),
        (pairs(ba=3, ca=3, da=2, bc=1), "Several classes taken for “a”", False),
        (pairs(ab=3, bc=2, ca=2), "Mix-ups among “a”, “b” and others", False),
    ],
)
def test_classes_stand_for_a_region_only_if_most_mistakes_are_theirs(planted_record, mistakes, name, may_merge):
    found = listed(planted_record)
    summary = of_kind(found, "torn").region.summary
    summary = replace(summary, description=replace(summary.description, mistakes=mistakes))
    assert names_for(summary, planted_record.test)[0] == name
    assert ("merge" in found.advice(summary)[1]) == may_merge


def test_failures_that_are_mostly_of_an_unknown_class_get_its_advice(planted_record):
    found = listed(planted_record)
    summary = of_kind(found, "torn").region.summary
    summary = replace(summary, description=replace(summary.description, mistakes=pairs(zb=10, cb=3)))
    assert found.advice(summary)[1].startswith("Add that class")


def test_right_answers_that_fail_are_called_unsure_and_not_mistakes(run):
    record = run._record
    whole = listed(record, error="cross-entropy", delta=0.01)
    rows, split = whole.assessment, record.test
    timid = rows.failed & (split.labels == 0) & (split.predictions == 0)
    timid[np.flatnonzero(split.labels != split.predictions)[0]] = True
    summary = summariser_of(record, rows).summary(timid)
    assert names_for(summary, split)[0] == f"Unsure of {called(split.classes[0])}"
    card = visible_text(selection_html(whole, rows.take(timid), summary, rows))
    assert all(words in card for words in ("in 1 of 1 wrong answer", "are right, but less sure", "too unsure"))


def test_a_filtered_card_says_that_its_words_are_about_the_whole_region(planted_record):
    region = of_kind(listed(planted_record), "missed")
    assert "In view" not in visible_text(region_html(listed(planted_record), region))
    found = listed(planted_record, np.arange(3000) < 1000)
    [part] = [one for one in found.regions if one.id == region.id]
    words = f"In view {len(part.region.rows)} of its {len(region.region.rows)} inputs"
    assert words in visible_text(region_html(found, part))


def test_a_difference_that_nobody_would_notice_is_not_stated():
    rng = np.random.default_rng(0)
    members = np.arange(5000) < 2000
    columns = {"slight": rng.normal(size=5000) - 0.25 * members, "plain": rng.normal(size=5000) - members}
    assert [one.brief for one in differences(columns, members)] == ["plain is low"]


def test_rows_that_lie_among_all_the_classes_form_a_region():
    world = World(classes=tuple("abcdefghijkl"), width=16, separation=6)
    test = world.arrays(1500, 3)
    for name in ("logits", "layer_early", "layer_late"):
        means = np.stack([test[name][test["labels"] == label].mean(axis=0) for label in world.classes])
        own = means[np.searchsorted(world.classes, test["labels"][:150])]
        test[name][:150] += means.mean(axis=0) - own
    test["labels"][:150] = "z"
    found = listed(analyze(world.split(1500, 1), world.split(1500, 2), as_split(test))._record)
    inside = np.concatenate([one.region.rows for one in found.findings if "never learnt" in one.name])
    assert np.mean(inside < 150) > 0.7
    assert np.sum(inside < 150) > 75


def test_no_class_is_called_missed_where_the_mistakes_go_both_ways(planted_record):
    found = listed(planted_record)
    summary = of_kind(found, "missed").region.summary
    summary = replace(summary, description=replace(summary.description, mistakes=pairs(ab=14, ba=11)))
    assert names_for(summary, planted_record.test)[0] == "“a” and “b” mixed up"
    assert "more examples of" not in found.advice(summary)[1]
