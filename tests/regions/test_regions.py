"""Failure regions, their descriptions, and the lists of what to do next."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import alice_viz
from alice_viz import Run, analyze
from alice_viz.regions.describing import distinctive_words, short_rule
from alice_viz.regions.finding import find_regions
from alice_viz.regions.next_steps import worth_labelling
from alice_viz.tables.findings import findings_of
from alice_viz.tables.summariser import summariser_of
from benchmarks.simulated import SCENARIOS
from tests.planted import CAUSES, WORLD, planted_run, usual_test_rows
from tests.synthetic import as_split


def summariser(record):
    return summariser_of(record, record.on_test(record.settings()))


def regions_of(record):
    return findings_of(record, record.on_test(record.settings())).regions


@pytest.mark.parametrize("labelled", [True, False])
def test_planted_failures_are_found_with_their_causes(planted_record, labelled):
    record = planted_record if labelled else planted_run(usual_test_rows() | {"labels": None})._record
    regions, kinds = regions_of(record)[:3], record.test.meta["kind"]
    assert [region.failures for region in regions] == sorted((region.failures for region in regions), reverse=True)
    for kind, cause in CAUSES.items():
        [region] = [region for region in regions if np.mean(kinds[region.rows] == kind) > 0.85]
        summary = region.summary
        assert (summary.cause, region.confirmed, str(summary.description.rule)) == (cause, labelled, f"kind is {kind}")
        assert (kinds[region.rows] == kind).sum() > 0.8 * (kinds == kind).sum()
        assert summary.start_layer == "late" or kind != "strange"


def test_a_card_measures_on_rows_that_did_not_find_it(planted_record):
    record, found = planted_record, summariser(planted_record)
    card, assessment, finding = regions_of(record)[0].summary, found.assessment, found.features.finding
    assert card.observed.rows == (~finding[card.rows]).sum() < len(card.rows)
    assert assessment.failed[card.prototypes].all() and assessment.competent[card.contrasts].all()
    scrambled = replace(record, test=replace(record.test, labels=np.where(finding, record.test.labels, 0)))
    for first, second in zip(find_regions(found.features), find_regions(summariser(scrambled).features), strict=True):
        assert (first.members == second.members).all()


def noisy_labels(n_rows, seed):
    arrays, rng = WORLD.arrays(n_rows, seed), np.random.default_rng(seed)
    return arrays | {"labels": np.where(rng.random(n_rows) < 0.08, rng.choice(WORLD.classes, n_rows), arrays["labels"])}


def test_random_errors_confirm_no_region_and_their_labels_are_listed():
    train, validation, alarms = as_split(noisy_labels(1000, 1)), as_split(noisy_labels(1000, 2)), 0
    for seed in range(10, 20):
        record = analyze(train, validation, as_split(noisy_labels(1500, seed)))._record
        alarms += any(region.confirmed for region in regions_of(record))
    assert alarms <= 1
    truth = WORLD.arrays(1500, seed)["labels"]
    table = Run(record).suspect_labels("test")
    assert (table["suggested_label"] == truth[table["row"]]).all()
    assert len(table) > 0.8 * (record.test.label_names != truth).sum()


def test_failures_that_the_score_cannot_see_are_found_from_the_labels():
    test = WORLD.arrays(3000, 3)
    test["labels"] = np.where(test["labels"] == "d", "e", test["labels"])
    record = analyze(WORLD.split(1000, 1), WORLD.split(1000, 2), as_split(test))._record
    region = regions_of(record)[0]
    assert (region.summary.cause, region.confirmed) == ("unseen", True)
    assert (region.summary.description.mistakes.pair, region.identity.title) == (("e", "d"), "“e” taken for “d”")


def test_a_rule_joins_conditions_and_noise_gets_none():
    rng = np.random.default_rng(0)
    columns = {
        "age": rng.integers(18, 90, 2000),
        "job": rng.choice(["cook", "pilot", "nurse"], 2000),
        "x": rng.random(2000),
    }
    members, half = (columns["age"] >= 70) & (columns["job"] == "cook"), np.arange(2000) < 1000
    rule = short_rule(columns, members, half)
    assert ({*map(str, rule.conditions)}, rule.precision, rule.recall) == ({"age ≥ 70", "job is cook"}, 1, 1)
    assert short_rule(columns, rng.random(2000) < 0.1, half) is None


def test_distinctive_words():
    texts = np.array(["the film was not bad"] * 10 + ["the film was great", "the food was bad"] * 45)
    assert distinctive_words(texts, np.arange(100) < 10)[0] == "not"
    assert "the" not in distinctive_words(texts, np.arange(100) < 10)


def test_the_labelling_list_spreads_over_the_doubtful_groups():
    groups = np.repeat(np.arange(4), [12, 4, 4, 200])
    points = 10 * np.eye(4)[groups] + np.random.default_rng(0).normal(0, 0.1, (220, 4))
    picks = worth_labelling(lambda rows: points[rows], np.array([0.1, 0.3, 0.4, 0.99])[groups], 4)
    assert sorted(groups[picks[:3]]) == [0, 1, 2]


def test_a_group_stays_in_one_half_and_confirms_no_region_by_itself():
    scenario = replace(SCENARIOS["20 groups of 120, 8% fail"], chance=lambda doubt, *_: 0.3 + 0 * doubt, layers=True)
    rng = np.random.default_rng(0)
    record = alice_viz.analyze(
        validation=scenario.draw(rng, 300)[0], test=scenario.draw(rng, 30, 60)[0], group="case"
    )._record
    finding = pd.Series(summariser(record).features.finding)
    assert (finding.groupby(record.test.meta["case"]).nunique() == 1).all()
    regions = regions_of(record)
    assert regions
    assert not any(region.confirmed for region in regions)
