"""A run's certificate, monitoring without labels, and the health checks."""

import numpy as np
import pytest

from alice_viz import InputError, analyze
from alice_viz.data.split import take
from alice_viz.pipeline import analysis
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.health import all_checks
from tests.synthetic import as_split


def test_a_runs_certificate_holds_on_new_rows_and_ignores_the_test_rows(run, world):
    certificate, new = run.threshold(0.02), world.split(20_000, seed=9)
    trusted = run.score(new, epsilon=certificate.epsilon)["trusted"].to_numpy()
    assert (new.predictions != new.labels)[trusted].mean() < 0.02 < (new.predictions != new.labels).mean()
    assert certificate.coverage == run.score(epsilon=certificate.epsilon)["trusted"].mean() > 0.6
    other = analyze(world.split(1200, seed=1), world.split(1600, seed=2), world.split(50, seed=8, shift=3))
    assert other.threshold(0.02).epsilon == certificate.epsilon


def test_the_certifying_rows_labels_change_no_score(run, world):
    arrays = world.arrays(1600, seed=2)
    arrays["labels"] = np.where(run._record.results.certifying, "ant", arrays["labels"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("alice_viz.data.arrangement.certifying_rows", lambda *given: run._record.results.certifying)
        record = analysis.analyze_splits(world.split(1200, seed=1), as_split(arrays), world.split(1000, seed=3))
    np.testing.assert_allclose(record.on_test(record.settings()).scores, run.score()["competence"])


def test_too_few_rows_are_explained(world):
    certificate = analyze(world.split(300, seed=1), world.split(120, seed=2), world.split(50, seed=3)).threshold(0.02)
    assert certificate.epsilon is None
    assert "114 trusted rows" in certificate.reason
    assert certificate.more_rows >= 2 * (114 - 60)


def test_rows_held_out_from_training_certify_only_if_stated_unseen(world):
    rows = world.split(6000, seed=1)
    assert "--unseen" in analyze(rows).threshold(0.05).reason
    assert analyze(rows, unseen=True).threshold(0.05).epsilon is not None


@pytest.mark.parametrize("risk", [0, 1, 2, -0.1, float("nan")])
def test_a_risk_that_is_no_share_is_refused(run, risk):
    with pytest.raises(InputError, match="above 0 and below 1"):
        run.threshold(risk)


def mixed(world, usual, strange):
    first, second = world.arrays(usual, seed=6), world.arrays(strange, seed=7, shift=9)
    second["labels"] = np.full(strange, "eel")
    return as_split({key: v if key == "classes" else np.concatenate([v, second[key]]) for key, v in first.items()})


@pytest.mark.parametrize("seed", range(10, 15))
def test_a_clean_batch_is_estimated_closely_and_raises_no_alarm(run, world, seed):
    batch = world.split(2000, seed)
    found, truth = run.monitor(batch), np.mean(batch.predictions == batch.labels)
    assert abs(found.estimated_competence - truth) < 0.02
    assert found.high - found.low < 0.08
    assert found.unfamiliar_share < 0.05
    assert found.warning is None


def test_a_foreign_minority_is_counted_and_voids_the_certificate(run, world):
    batch = mixed(world, 1400, 600)
    found = run.monitor(batch)
    assert found.unfamiliar_share == pytest.approx(0.3, abs=0.04)
    assert found.low <= np.mean(batch.predictions == batch.labels) <= found.high
    assert found.moved_layer == "early"
    assert "no longer applies" in found.warning


def test_another_mix_of_classes_is_named_and_is_not_unfamiliar(run, world):
    batch = world.split(2000, seed=6, shares=[0.7, 0.1, 0.1, 0.1])
    found = run.monitor(batch)
    assert (found.shifted, found.moved_classes[0], found.moved_layer) == (True, "ant", None)
    assert found.estimated_competence == pytest.approx(np.mean(batch.predictions == batch.labels), abs=0.03)


def test_the_estimate_reads_no_label(run, world):
    arrays = world.arrays(300, seed=6, shift=2)
    known, blind = (run.monitor(as_split(arrays | more)) for more in ({}, {"labels": None}))
    assert (known.estimated_competence, known.low, known.high) == (blind.estimated_competence, blind.low, blind.high)
    assert (known.labelled_rows, blind.labelled_rows, blind.observed_competence) == (300, 0, None)


def test_a_tiny_batch_gets_a_wide_range(run, world):
    found = run.monitor(world.split(3, seed=6))
    assert found.high - found.low > 0.2
    assert not found.shifted
    assert not found.checked
    assert found.warning.startswith("Could not check")


def statuses(run, **settings):
    record = run._record
    return [check.status for check in all_checks(RunRows.labelled(record, record.on_test(record.settings(**settings))))]


def test_a_sound_run_passes_all_five_checks_and_the_published_score_does_not(run, world):
    assert statuses(run) == ["passed"] * 5
    assert statuses(run, method="paper")[4] == "failed"
    own_class = analyze(
        world.split(1200, seed=1), world.split(1600, seed=2), world.split(3000, seed=3), cdf="own-class"
    )
    assert statuses(own_class, method="paper")[3] == "failed"


def test_few_rows_fail_one_check_and_leave_others_unchecked(world):
    found = statuses(analyze(world.split(200, seed=1), world.split(20, seed=2), world.split(20, seed=3)))
    assert found == ["failed", "passed", "could not check", "could not check", "could not check"]


def test_rows_repeated_across_splits_are_counted(world):
    train = world.split(600, seed=1)
    check = analyze(train, world.split(600, seed=2), take(train, np.arange(40)))._record.stored_checks[1]
    assert check.status == "failed"
    assert "40 of 40 test rows are also training rows" in check.detail


def test_validation_rows_that_the_model_has_memorised_are_noticed(world):
    def memorised(seed):
        arrays = world.arrays(1000, seed)
        return as_split(arrays | {"logits": arrays["logits"] + 30 * (arrays["labels"][:, None] == arrays["classes"])})

    leaked = analyze(memorised(1), memorised(2), world.split(1000, seed=3))
    assert statuses(leaked)[2] == "failed"
    assert "better on validation" in leaked.threshold(0.02).warnings[0]
    assert statuses(analyze(memorised(1), world.split(1000, seed=2), world.split(1000, seed=3)))[2] == "passed"
