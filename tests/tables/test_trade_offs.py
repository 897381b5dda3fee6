"""What each threshold does to a thousand inputs."""

import numpy as np
import pytest

from alice_viz.tables.trade_offs import TradeOff, trade_offs
from tests.synthetic import as_split


def assessed(run, split=None, **settings):
    record = run._record
    return record.on(split or record.test, record.settings(**settings))


@pytest.mark.parametrize("labelled", [0, 5, 333])
@pytest.mark.parametrize("epsilon", [0, 0.5, 0.87, 0.999, 1])
def test_the_lines_add_up_to_a_thousand_and_grow_stricter(run, world, epsilon, labelled):
    split = as_split(world.arrays(333, 5) | {"labelled": np.arange(333) < labelled})
    lines = trade_offs(assessed(run, split, epsilon=epsilon))
    assert [line.handled + line.failures + line.reviewed for line in lines] == [1000] * len(lines)
    assert min(min(line.handled, line.failures) for line in lines) >= 0
    assert [float(line.threshold) for line in lines if line.in_use] == [epsilon]
    assert lines[0].reviewed == 0
    assert (np.diff([line.reviewed for line in lines]) > 0).all()
    assert all((line.risk is None) == (line.reviewed == 1000) for line in lines)


def test_on_a_thousand_rows_the_lines_are_their_counts(run):
    rows = assessed(run)
    lines = trade_offs(rows)
    assert (len(rows), lines[0].threshold, lines[-1].in_use) == (1000, "None", False)
    for line in lines:
        trusted = rows.scores > (-1 if line.threshold == "None" else float(line.threshold))
        counts = (trusted & rows.competent).sum(), (trusted & rows.failed).sum(), (~trusted).sum()
        assert (line.handled, line.failures, line.reviewed) == counts


def test_without_labels_the_failures_are_those_that_the_scores_expect(run, world):
    rows = assessed(run, as_split(world.arrays(1000, 5) | {"labels": None}))
    assert trade_offs(rows)[0].failures == round((1 - rows.scores).sum())


def test_a_lines_cost_is_that_of_its_failures_and_reviews():
    assert TradeOff("0.9", 800, 20, 180, 0.024).cost(error=50, review=2) == 1360
