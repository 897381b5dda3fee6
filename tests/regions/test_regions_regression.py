"""A regression's regions: what is found, what it is called, and what is advised."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from alice_viz.data.split import residuals, take, with_true_values
from alice_viz.exceptions import InputError
from alice_viz.execution.cache import no_memo
from alice_viz.figures.region_card import region_html
from alice_viz.pipeline.analysis import analyze_splits
from alice_viz.pipeline.places import stored_factors
from alice_viz.regions.deviation import deviation_of
from alice_viz.regions.naming import names_for
from alice_viz.store import storage
from alice_viz.tables.findings import findings_of, region_positions
from alice_viz.tables.regions import region_entries, region_frame, region_list, regions_of
from tests.regression import INPUTS, as_split, made_up_log, made_up_run


def run_of(change=lambda log: log, *, labelled=True, inputs=INPUTS):
    """Its columns are known to be the model's inputs, as those of a table are."""
    logs = [change(made_up_log(size, seed)) for seed, size in enumerate((1200, 800, 800))]
    splits = [as_split(log, labelled or log is not logs[-1]) for log in logs]
    return analyze_splits(*(replace(split, inputs=tuple(inputs)) for split in splits), memo=no_memo)


table_run = cache(run_of)


def found_in(record, **settings):
    return regions_of(record, record.on_test(record.settings(**settings)))


def plain_noise(log):
    return log.assign(price=log["prediction"] + 10 * np.random.default_rng(len(log) + 1).normal(size=len(log)))


@pytest.mark.parametrize("run", [table_run, made_up_run, lambda: run_of(labelled=False)])
def test_a_planted_bias_and_a_noisy_group_are_found_and_named(run):
    found = found_in(record := run())
    biased = record.test.meta["size"] > 1.2
    noisy = (record.test.meta["zone"] == "coast") & ~biased
    # The median size of a normal error with a deviation of 20 is 13.5.
    planted = ((biased, "missed", "too low", 30, "size ≥ 1."), (noisy, "overlap", "either way", 13.5, "zone is coast"))
    for rows, cause, direction, amount, place in planted:
        listed = max(found.findings, key=lambda one: rows[one.region.rows].sum())
        hits, entry = rows[listed.region.rows].sum(), region_entries(found)[listed.number - 1]
        assert hits > 0.8 * max(len(listed.region.rows), rows.sum())
        assert (entry["cause"], entry["direction"], entry["relative"]) == (cause, direction, False)
        assert entry["amount"] == pytest.approx(amount, rel=0.25)
        assert f"{direction} by about {entry['amount']:.0f}" in listed.name.lower() and place in listed.name
        assert ("more flexible model" if cause == "missed" else "wider tolerance") in entry["remedy"]


def test_a_rule_on_the_inputs_is_exact_and_so_is_the_amount():
    record = table_run()
    found = found_in(record)
    [listed] = [one for one in found.findings if one.name.startswith("Too low")]
    assert listed.name.endswith("where size ≥ 1.2")
    rows = np.flatnonzero(record.test.meta["size"] >= 1.2)
    assert listed.region.rows.tolist() == rows.tolist()
    assert region_entries(found)[listed.number - 1]["amount"] == pytest.approx(
        -np.median(residuals(record.test)[rows]), abs=0.2
    )
    assert "size" in region_html(found, listed) and "size" not in region_html(found, listed, raw=False)
    assert listed.region.identity.bare_title.endswith("on one group of rows")
    assert "size" not in listed.region.identity.bare_title


def test_even_noise_has_no_confirmed_region():
    found = found_in(run_of(plain_noise))
    assert found.assessment.failed.sum() > 100 and not found.findings


def test_a_column_that_is_no_input_never_makes_a_region():
    """It may have been made from the label."""

    def leaking(log):
        log = plain_noise(log)
        return log.assign(idle=log["price"] - log["prediction"])

    logs = [leaking(made_up_log(size, seed)) for seed, size in enumerate((600, 400, 800))]
    splits = [
        replace(as_split(log.assign(idle=0.0)), meta=as_split(log).meta, inputs=("size", "age", "zone")) for log in logs
    ]
    assert not found_in(analyze_splits(*splits, memo=no_memo)).findings


def test_names_outlast_a_change_of_delta_and_turn_to_shares_under_relative_error():
    record = table_run()
    usual = {listed.id: listed for listed in found_in(record).findings}
    wider = {listed.id: listed.name for listed in found_in(record, delta=20).findings}
    assert len(usual) == 2 and all(wider[key] == listed.name for key, listed in usual.items())
    found = found_in(record, error="relative")
    [entry] = [entry for entry in region_entries(found) if entry["direction"] == "too low" and entry["id"] in usual]
    rows = usual[entry["id"]].region.rows
    share = np.median(-residuals(record.test)[rows] / record.test.true_values[rows])
    assert entry["relative"] and entry["amount"] == pytest.approx(share, abs=0.002)
    assert entry["name"] == f"Too low by about {100 * entry['amount']:.2g}% where size ≥ 1.2"


@pytest.mark.parametrize("run", [table_run, made_up_run])
def test_rows_without_their_labels_fall_in_the_same_regions(run):
    record = run()
    regions = [listed.region for listed in found_in(record).regions]
    unlabelled = with_true_values(record.test, np.full(len(record.test), np.nan))
    positions = region_positions(record, [one.identity.boundary for one in regions], unlabelled, stored_factors(record))
    assert [np.flatnonzero(positions == place).tolist() for place in range(len(regions))] == [
        region.rows.tolist() for region in regions
    ]


def test_new_rows_that_lack_a_rules_column_are_refused():
    record = table_run()
    boundaries = [listed.region.identity.boundary for listed in found_in(record).findings]
    with pytest.raises(InputError, match="has no such column"):
        region_positions(record, boundaries, replace(record.test, meta={}, inputs=()), stored_factors(record))


def test_capped_labels_are_called_capped():
    record = run_of(lambda log: plain_noise(log).assign(price=lambda own: own["price"].clip(upper=240)))
    first = region_entries(found_in(record))[0]
    assert first["confirmed"] and first["direction"] == "too high"
    assert "are 240, the highest there is, so they look capped" in first["why"]
    assert first["remedy"].startswith("Limit its predictions to 240.")


@pytest.mark.parametrize(
    ("gaps", "direction", "size"),
    [
        ([5.0] * 18 + [-1.0] * 2, "too high", 5),
        ([-5.0] * 18 + [1.0] * 2, "too low", 5),
        ([-4.0, 4.0] * 10, "either way", 4),
        ([5.0] * 3, None, 5),  # too few to tell
        ([1.0] * 15 + [-9.0] * 5, None, 1),  # skewed labels, around the right mean
        ([0.0] * 14 + [2.0] * 6, None, 2),  # whole numbers that are mostly right
    ],
)
def test_a_direction_is_claimed_only_where_the_residuals_show_it(gaps, direction, size):
    rows = made_up_run().on_test(made_up_run().settings()).take(np.arange(len(gaps)))
    split = with_true_values(take(rows.split, np.arange(len(gaps))), rows.split.predicted_values - gaps)
    found = deviation_of(replace(rows, split=split), np.ones(len(gaps), dtype=bool))
    assert (found.direction, found.size) == (direction, pytest.approx(size))


def test_labels_of_0_under_relative_error_are_told_in_the_labels_units():
    record = made_up_run()
    rows = record.on_test(record.settings(error="relative"))
    zeros = replace(rows, split=with_true_values(rows.split, np.zeros(len(rows))))
    found = deviation_of(zeros, np.ones(len(rows), dtype=bool))
    assert not found.relative and found.size == pytest.approx(np.median(rows.split.predicted_values), abs=0.5)


def test_a_selection_and_a_filter_are_described():
    record = table_run()
    rows = record.on_test(record.settings())
    summariser = findings_of(record, rows).summariser
    for members in (record.test.meta["size"] > 1.5, np.arange(len(rows)) == 0, np.ones(len(rows), dtype=bool)):
        assert " by about " in names_for(summariser.summary(members), record.test)[0]
    assert summariser.summary(record.test.meta["size"] > 1.5).description.deviation.direction == "too low"
    town = rows.take(record.test.meta["zone"] == "town")
    [kept] = region_list(record, town, findings_of(record, town)).findings
    assert kept.name in [listed.name for listed in found_in(record).findings]


def test_the_command_and_the_table_have_a_regressions_fields(cli, tmp_path):
    path = storage.save(table_run(), tmp_path / "run").path
    code, out, _ = cli("regions", path, "--json")
    entry = json.loads(out)["regions"][0]
    assert code == 0 and {"direction", "amount", "relative"} <= set(entry) and "usually_is" not in entry
    assert list(entry) == list(region_frame(found_in(table_run())).columns)
    assert "class" not in cli("regions", path)[1]
