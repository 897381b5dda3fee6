"""Error functions and the measures of a score."""

import numpy as np
import pytest
from sklearn import metrics

from alice_viz import InputError, Split
from alice_viz.competence.errors import checked_error, error_table, true_errors
from alice_viz.evaluation.calibration import brier, ece, reliability
from alice_viz.evaluation.estimate import share
from alice_viz.evaluation.ranking import augrc, auroc, average_precision, delta_grid, mean_average_precision

ROWS = Split.from_arrays(probabilities=[[0.7, 0.2, 0.1], [0.0, 0.4, 0.6]], labels=[1, -1])


def outcomes(n_rows, seed, digits=2):
    rng = np.random.default_rng(seed)
    scores = rng.beta(3, 1.5, n_rows).round(digits)  # rounded, so that there are ties
    return scores, rng.random(n_rows) < scores


@pytest.mark.parametrize(
    ("error", "table", "unknown"),
    [
        ("zero-one", [[0, 1, 1], [1, 1, 0]], np.inf),
        ("top-k", [[0, 0, 1], [1, 0, 0]], np.inf),
        ("distributional", [[0, 0, 0], [0, 0, 0]], 1),
        ("cross-entropy", [-np.log([0.7, 0.2, 0.1]), [np.inf, -np.log(0.4), -np.log(0.6)]], np.inf),
        ("mse", np.array([[0.14, 1.14, 1.34], [1.52, 0.72, 0.32]]) / 3, np.inf),
        (np.arange(9.0).reshape(3, 3), [[0, 3, 6], [2, 5, 8]], np.inf),
        (lambda true, output: np.abs(true - output.argmax(axis=1)), [[0, 1, 2], [2, 1, 0]], np.inf),
    ],
)
def test_each_error_function_by_hand(error, table, unknown):
    found = error_table(error, ROWS.probabilities, ROWS.predictions, k=2)
    np.testing.assert_allclose(found, table)
    np.testing.assert_allclose(true_errors(error, found, ROWS.labels), [table[0][1], unknown])


def test_a_decision_that_is_not_the_likeliest_class_counts():
    split = Split.from_arrays(probabilities=[[0.5, 0.3, 0.2]], predictions=[2])
    assert error_table("zero-one", split.probabilities, split.predictions, 1).tolist() == [[1, 1, 0]]
    assert error_table("top-k", split.probabilities, split.predictions, 2).tolist() == [[0, 1, 0]]


@pytest.mark.parametrize(("error", "words"), [("hinge", "Choose one of"), (np.eye(2), "3 × 3"), ([["a"]], "3 × 3")])
def test_a_bad_error_function_is_refused(error, words):
    with pytest.raises(InputError, match=words):
        checked_error(error, 3)


@pytest.mark.parametrize("seed", range(3))
def test_metrics_match_slow_versions(seed):
    scores, competent = outcomes(500, seed)
    assert auroc(scores, competent).value == pytest.approx(metrics.roc_auc_score(competent, scores))
    assert average_precision(scores, competent).value == pytest.approx(
        metrics.average_precision_score(competent, scores)
    )
    assert brier(scores, competent).value == pytest.approx(metrics.brier_score_loss(competent, scores))
    cuts = [np.inf, *np.unique(scores)[::-1]]
    coverage, wrong = ([np.mean((scores >= cut) & rows) for cut in cuts] for rows in (True, ~competent))
    assert augrc(scores, competent).value == pytest.approx(np.trapezoid(wrong, coverage))


def test_ece_by_hand_with_scores_of_exactly_0_and_1():
    scores, competent = np.array([0, 0.05, 0.55, 0.95, 1]), np.array([False, True, True, True, False])
    assert ece(scores, competent).value == pytest.approx((2 * 0.475 + 0.45 + 2 * 0.475) / 5)
    assert reliability(scores, competent).rows.tolist() == [2, 1, 2]


@pytest.mark.parametrize("metric", [auroc, average_precision, augrc, brier])
def test_intervals_hold_the_truth_about_95_times_in_100(metric):
    truth = metric(*outcomes(400_000, 999)).value
    estimates = [metric(*outcomes(600, seed)) for seed in range(300)]
    assert 0.91 <= np.mean([estimate.low <= truth <= estimate.high for estimate in estimates]) <= 0.99


def test_map_skips_one_sided_tolerances_and_knows_its_chance_level():
    errors, scores = np.array([0.1, 0.4, 0.7, 1.0, np.inf]), np.array([0.9, 0.2, 0.8, 0.1, 0.3])
    deltas = delta_grid(errors)
    assert (len(deltas), deltas[0], deltas[-1]) == (100, 0.1, 1.0)
    sweep = mean_average_precision(lambda delta: scores, errors, deltas)
    assert sweep.mean.value == pytest.approx(
        np.mean([metrics.average_precision_score(errors < d, scores) for d in deltas[1:]])
    )
    assert sweep.chance == pytest.approx(np.mean([np.mean(errors < delta) for delta in deltas[1:]]))
    assert delta_grid(np.array([0, 1, np.inf])).tolist() == [0.5]


def test_an_undefined_figure_gives_its_reason():
    assert auroc(np.ones(3), np.ones(3, dtype=bool)).reason == "the model is competent on every row"
    assert average_precision(np.ones(3), np.zeros(3, dtype=bool)).reason == "the model fails on every row"
    assert share(np.zeros(10, dtype=bool)).high == pytest.approx(1 - 0.025**0.1)
