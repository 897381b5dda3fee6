"""The pipeline from splits to a finished run. Everything costly happens here, once."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np

from alice_viz.competence import neighbours, probe
from alice_viz.competence.calibrated import ensemble
from alice_viz.competence.calibrated.trees import MOST_TREE_ROWS
from alice_viz.competence.factors import Factors
from alice_viz.competence.known_values import fit_known_values, new_cells
from alice_viz.competence.method import keeps_order
from alice_viz.competence.methods import DEFAULT_METHOD, baselines_for, methods_for
from alice_viz.competence.regression import boosting, ridge
from alice_viz.competence.scorer import Scorer, fit_scorer
from alice_viz.competence.training import DensityOptions, Training
from alice_viz.data.arrangement import UNCALIBRATED, Splits, arrange
from alice_viz.data.holdout import HoldoutRules
from alice_viz.data.opinions import TREES, OpinionSource
from alice_viz.data.schema import Schema
from alice_viz.data.split import Split, answered, numbers, take
from alice_viz.execution import progress
from alice_viz.execution.cache import Memo, cached
from alice_viz.execution.digest import digest
from alice_viz.execution.workers import own_threads
from alice_viz.pipeline.checks import stored_checks
from alice_viz.pipeline.doubts import split_doubts
from alice_viz.projection.linear import SAMPLE, fit_nca, fit_pca, stratified_sample
from alice_viz.store.packing import rounded_factors
from alice_viz.store.record import Provenance, Record, Results
from alice_viz.text import listed
from alice_viz.version import __version__

STORED_TRAINING_ROWS = 20_000
"""A run keeps this many training rows, evenly across classes, to show beside the test rows."""

WITHOUT_LABELS = (
    "No row has a label, so the score is the model's own confidence, lowered on unusual rows. "
    "It is not calibrated, and nothing can be certified or measured."
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Origin:
    """What a run records of where its splits came from. ``exact`` is as in `KnownValues`."""

    model: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    schema: Schema | None = None
    exact: bool = False
    decision_threshold: float | None = None
    messages: Sequence[str] = ()
    second_opinions: tuple[OpinionSource, ...] = ()


def analyze_splits(
    train: Split,
    validation: Split | None = None,
    test: Split | None = None,
    *,
    rules: HoldoutRules | None = None,
    unseen: bool = False,
    density: DensityOptions | None = None,
    origin: Origin | None = None,
    memo: Memo = cached,
) -> Record:
    """`analyze_arranged`, after holding out whichever splits are missing."""
    rules = rules or HoldoutRules()
    given = {"train": train, "validation": validation, "test": test}
    splits = arrange({role: split for role, split in given.items() if split is not None}, rules, unseen=unseen)
    return analyze_arranged(splits, rules, density or DensityOptions(), origin or Origin(), memo)


@own_threads()
def analyze_arranged(
    splits: Splits, rules: HoldoutRules, density: DensityOptions, origin: Origin, memo: Memo
) -> Record:
    """Fit every method at every layer, and score the validation and test rows."""
    labelled = splits.design != UNCALIBRATED
    warnings = _warn(splits)

    def fit(train: Split, tuning: Split, validation: Split | None) -> tuple[Training, Scorer]:
        train, tuning = _teaching(train, labelled), _teaching(tuning, labelled)
        validation = None if validation is None else _teaching(validation, labelled)
        training = Training(train, tuning, density, memo, splits.shared, labelled, validation)
        known = fit_known_values(train, origin.schema.types if origin.schema else {}, exact=origin.exact)
        return training, replace(fit_scorer(training), known=known)

    share = 0.9 / (1 + len(splits.folds))
    with progress.part(0, 0.72 * share):
        training, scorer = fit(splits.train, take(splits.validation, ~splits.certifying), splits.validation)
    in_order = [name for name, fitted in scorer.methods.items() if keeps_order(fitted)]
    notes = splits.notes_in_order if DEFAULT_METHOD in in_order else splits.notes
    for note in notes:
        logger.info("%s", note)
    said = [*origin.messages, *notes, *warnings, *_sampling(splits)]
    progress.report("Scoring the validation and test rows", 0.72 * share)
    validation_factors, test_factors = scorer.all_factors(splits.validation), scorer.all_factors(splits.test)
    progress.report("Scoring the baselines", 0.89 * share)
    baseline_scores = _baselines(training, splits.test)
    for done, fold in enumerate(splits.folds, 1):
        with progress.part(done * share, (done + 1) * share):
            other, other_scorer = fit(take(splits.test, fold.train), take(splits.test, fold.tuning), None)
        rows = take(splits.test, fold.rows)
        refitted = {name: found for name, found in other_scorer.all_factors(rows).items() if name not in in_order}
        _overwrite(test_factors, refitted, fold.rows)
        refitted_baselines = _baselines(other, rows)
        baseline_scores = {name: layers for name, layers in baseline_scores.items() if name in refitted_baselines}
        for name, layers in baseline_scores.items():
            for whole, part in zip(layers, refitted_baselines[name], strict=True):
                whole[fold.rows] = part
    if not splits.folds and (new := new_cells(scorer.known, splits.test)):
        said.append(f"Among the test rows: {new}")
        logger.warning("%s", said[-1])

    progress.report("Drawing the maps", 0.9)
    labels = training.train.labels
    kept = np.flatnonzero(labels >= 0)[stratified_sample(labels[labels >= 0], STORED_TRAINING_ROWS)]
    counts = np.bincount(labels[labels >= 0], minlength=len(splits.test.classes))
    maps = _maps(take(training.train, kept), splits.test, memo)
    validation_factors, test_factors = (
        _rounded(validation_factors, splits.validation),
        _rounded(test_factors, splits.test),
    )
    results = Results(scorer, splits.certifying, counts, validation_factors, test_factors, baseline_scores, maps)
    sample = take(take(replace(splits.train, opinions={}), answered(splits.train)), kept)
    provenance = _provenance(splits, rules, density, origin, scorer, said)
    record = Record(provenance, sample, splits.validation, splits.test, results, dict(origin.files))
    return replace(
        record, provenance=replace(provenance, checks=[asdict(check) for check in stored_checks(record, splits)])
    )


def _teaching(split: Split, labelled: bool) -> Split:
    """A refusal teaches nothing about the classes. Without labels, the model's decisions group the rows."""
    split = take(split, answered(split))
    return split if labelled else replace(split, labels=split.predictions)


def _baselines(training: Training, rows: Split) -> dict[str, tuple[np.ndarray, ...]]:
    """Without labels, only the model's own confidence means anything."""
    wanted = [baseline for name, baseline in baselines_for(rows.task).items() if training.labelled or name == "softmax"]
    found = {baseline.name: tuple(map(np.array, baseline.scores(training, rows))) for baseline in wanted}
    return {name: layers for name, layers in found.items() if layers}


def _overwrite(
    factors: dict[str, tuple[Factors, ...]], others: dict[str, tuple[Factors, ...]], rows: np.ndarray
) -> None:
    for method, layers in others.items():
        for whole, part in zip(factors[method], layers, strict=True):
            whole.put(rows, part)


def _rounded(factors: dict[str, tuple[Factors, ...]], split: Split) -> dict[str, tuple[Factors, ...]]:
    """Here and not when it is stored, so that a run has the same scores before and after."""

    def of_method(layers: tuple[Factors, ...]) -> tuple[Factors, ...]:
        if layers[-1] is layers[0]:
            return (rounded_factors(layers[0], split.predictions),) * len(layers)
        return tuple(rounded_factors(layer, split.predictions) for layer in layers)

    return {method: of_method(layers) for method, layers in factors.items()}


def _provenance(
    splits: Splits, rules: HoldoutRules, density: DensityOptions, origin: Origin, scorer: Scorer, messages: list[str]
) -> Provenance:
    options: dict[str, Any] = {"seed": rules.seed, "group": rules.group, "time": rules.time}
    options |= {"covariance": density.covariance, "cdf": density.cdf}
    if origin.decision_threshold is not None:
        options["decision_threshold"] = origin.decision_threshold
    digests = {role: _split_digest(split) for role, split in splits.given.items()}
    recipes = {name: methods_for(splits.test.task)[name].recipe for name in scorer.methods}
    known = [[asdict(column) for column in scorer.known]] if scorer.known else []
    training_rows = 0 if splits.shared else len(splits.train)
    return Provenance(
        fingerprint=digest(digests, options, recipes, splits.unseen, *known),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        recipes=recipes,
        digests=digests,
        model=dict(origin.model),
        options=options,
        libraries={"alice-viz": __version__} | {name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
        rows={"train": training_rows, "validation": len(splits.validation), "test": len(splits.test)},
        unseen=splits.unseen,
        messages=messages,
        checks=[],
        design=splits.design,
        schema=origin.schema,
        second_opinions=origin.second_opinions,
    )


def _warn(splits: Splits) -> list[str]:
    """Log what was found, and return it for the manifest."""
    warnings = []
    if not splits.unseen:
        warnings.append(
            "The model may have seen the held-out rows, so no threshold will be certified. "
            "Give --validation, or state with --unseen that it has not."
        )
    if splits.design == UNCALIBRATED:
        warnings.append(WITHOUT_LABELS)
    warnings += split_doubts(splits)
    for warning in warnings:
        logger.warning("%s", warning)
    return warnings


def _sampling(splits: Splits) -> list[str]:
    """Which fits did not read every training row, for the manifest and so for the Overview."""
    widest = max(layer.shape[1] for layer in splits.train.features.values())
    if splits.train.scale:
        caps = {"the trees and the calibrated method's Gaussians": boosting.MOST_ROWS, "the probes": ridge.MOST_ROWS}
    else:
        caps = {
            "the probes": probe.most_rows(widest, len(splits.train.classes)),
            "the calibrated method's Gaussians": ensemble.MOST_TRAINING_ROWS,
            "its neighbour search": neighbours.MOST_ROWS,
            "normalised Mahalanobis": neighbours.MOST_ROWS,
        }
    caps["the maps"] = SAMPLE
    for name, values in splits.train.opinions.items():
        if (read := int((~np.isnan(values[:, 0])).sum())) > 0:
            caps[f"the second opinion ({name})"] = min(read, MOST_TREE_ROWS) if name == TREES else read
    cut = [f"{fit} on {most:,}" for fit, most in caps.items() if most < len(splits.train)]
    words = (
        f"Some fits read a sample of the {len(splits.train):,} training rows: {listed(cut)}. Every test row is scored."
    )
    return [words] if cut else []


def _maps(train: Split, test: Split, memo: Memo) -> dict[str, tuple[np.ndarray, ...]]:
    """Both maps are fitted on training rows only: NCA would otherwise learn the test labels."""
    train = take(train, stratified_sample(train.labels, SAMPLE))
    pairs = list(zip(train.features.values(), test.features.values(), strict=True))
    return {
        "nca": tuple(memo(fit_nca, old, train.labels)(new) for old, new in pairs),
        "pca": tuple(memo(fit_pca, old)(new) for old, new in pairs),
    }


def _split_digest(split: Split) -> str:
    if split.scale:
        return digest(split.scale, *numbers(split), split.layers)
    answers = [] if split.answers is None else [answered(split)]
    more = [*answers, split.opinions] if split.opinions else answers
    return digest(split.classes, split.probabilities, split.predictions, split.labels, split.layers, *more)
