"""The pipeline from splits to a finished run. Everything costly happens here, once."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np

from alice_viz.competence import baselines, neighbours, probe
from alice_viz.competence.calibrated import ensemble
from alice_viz.competence.methods import METHODS
from alice_viz.competence.scorer import fit_scorer
from alice_viz.competence.training import DensityOptions, Training
from alice_viz.data.alignment import aligned, layer_widths
from alice_viz.data.holdout import HoldoutRules, Splits, arrange, input_keys, row_keys
from alice_viz.data.labels import UNKNOWN, UNLABELLED
from alice_viz.data.split import Split, take
from alice_viz.evaluation import health
from alice_viz.execution import progress
from alice_viz.execution.cache import Memo, cached
from alice_viz.execution.digest import digest
from alice_viz.pipeline.monitoring import monitor_test_rows
from alice_viz.projection.linear import SAMPLE, fit_nca, fit_pca, stratified_sample
from alice_viz.store.record import Provenance, Record, Results
from alice_viz.text import counted, listed
from alice_viz.version import __version__

STORED_TRAINING_ROWS = 20_000
"""A run keeps this many training rows, evenly across classes, to show beside the test rows."""

logger = logging.getLogger(__name__)


def analyze_splits(
    train: Split,
    validation: Split | None = None,
    test: Split | None = None,
    *,
    rules: HoldoutRules | None = None,
    unseen: bool = False,
    density: DensityOptions | None = None,
    model: Mapping[str, Any] | None = None,
    files: Mapping[str, bytes] | None = None,
    messages: Sequence[str] = (),
    memo: Memo = cached,
) -> Record:
    """Fit every method at every layer, and score the validation and test rows.

    ``model`` describes the model in the manifest, and ``files`` and ``messages`` are stored with the run.
    """
    rules, density = rules or HoldoutRules(), density or DensityOptions()
    widths = layer_widths(train)
    given = {"train": train, "validation": validation, "test": test}
    others = [None if split is None else aligned(split, train.classes, widths) for split in (validation, test)]
    splits = arrange(train, others[0], others[1], rules, unseen=unseen)
    said = [*messages, *_announce(splits, unseen), *_sampling(splits)]

    training = Training(splits.train, take(splits.validation, ~splits.certifying), density, memo)
    with progress.part(0, 0.65):
        scorer = fit_scorer(training)
    progress.report("Scoring the validation and test rows", 0.65)
    validation_factors, test_factors = scorer.all_factors(splits.validation), scorer.all_factors(splits.test)
    progress.report("Scoring the baselines", 0.8)
    baseline_scores = {
        name: tuple(scores)
        for name, baseline in baselines.BASELINES.items()
        if (scores := baseline.scores(training, splits.test))
    }
    progress.report("Drawing the maps", 0.9)
    labels = splits.train.labels
    sample = take(
        splits.train,
        np.flatnonzero(labels >= 0)[stratified_sample(labels[labels >= 0], STORED_TRAINING_ROWS)],
    )
    counts = np.bincount(labels[labels >= 0], minlength=len(train.classes))
    maps = _maps(sample, splits.test, memo)
    results = Results(scorer, splits.certifying, counts, validation_factors, test_factors, baseline_scores, maps)

    options: dict[str, Any] = {"seed": rules.seed, "group": rules.group, "time": rules.time}
    options |= {"covariance": density.covariance, "cdf": density.cdf}
    digests = {role: _split_digest(split) for role, split in given.items() if split is not None}
    recipes = {name: METHODS[name].recipe for name in scorer.methods}
    provenance = Provenance(
        fingerprint=digest(digests, options, recipes, splits.unseen),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        recipes=recipes,
        digests=digests,
        model=dict(model or {}),
        options=options,
        libraries={"alice-viz": __version__} | {name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
        rows={"train": len(splits.train), "validation": len(splits.validation), "test": len(splits.test)},
        unseen=splits.unseen,
        messages=said,
        checks=[],
    )
    record = Record(provenance, sample, splits.validation, splits.test, results, dict(files or {}))
    return replace(record, provenance=replace(provenance, checks=[asdict(check) for check in _checks(record, splits)]))


def _announce(splits: Splits, unseen: bool) -> list[str]:
    """Log what was held out and what was found, and return it for the manifest."""
    for note in splits.notes:
        logger.info("%s", note)
    warnings = []
    if not splits.unseen:
        warnings.append(
            "The model may have seen the held-out rows, so no threshold will be certified. "
            "Give --validation, or state with --unseen that it has not."
        )
    elif unseen and not splits.from_train:
        logger.warning("--unseen has no effect: no rows were held out from the training file.")
    for role, split in (("training", splits.train), ("validation", splits.validation), ("test", splits.test)):
        names, counts = np.unique(split.label_names[split.labels == UNKNOWN], return_counts=True)
        if len(names):
            found = listed(f"{name} ({counted(count, 'row')})" for name, count in zip(names, counts, strict=True))
            warnings.append(f"Labels among the {role} rows that are no class of the model: {found}.")
    if missing := int((splits.train.labels == UNLABELLED).sum()):
        warnings.append(f"{counted(missing, 'training row')} without a label teach the probes nothing.")
    for warning in warnings:
        logger.warning("%s", warning)
    return [*splits.notes, *warnings]


def _sampling(splits: Splits) -> list[str]:
    """Which fits did not read every training row, for the manifest and so for the Overview."""
    widest = max(layer.shape[1] for layer in splits.train.features.values())
    caps = {
        "the probes": probe.most_rows(widest, len(splits.train.classes)),
        "the calibrated method's Gaussians": ensemble.MOST_TRAINING_ROWS,
        "its neighbour search": neighbours.MOST_ROWS,
        "the neighbour baselines": baselines.searched_rows(len(splits.test)),
        "the maps": SAMPLE,
    }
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


def _checks(record: Record, splits: Splits) -> list[health.Check]:
    parts = (splits.train, splits.validation, splits.test)
    keys = [input_keys(split) for split in parts]
    # Varied outputs over three or more classes do tell inputs apart. A single probability ties by chance.
    outputs = splits.train.probabilities
    if keys[0] is None and outputs.shape[1] > 2 and len(np.unique(row_keys(outputs))) > 0.98 * len(outputs):
        keys = [row_keys(split.probabilities) for split in parts]
    shifted = monitor_test_rows(record).inputs_moved
    return [
        health.enough_validation_rows(int((~splits.certifying).sum()), int(splits.certifying.sum())),
        health.no_repeated_rows(*keys),
        health.validation_is_new(*parts, unseen=splits.unseen, test_shifted=shifted),
    ]


def _split_digest(split: Split) -> str:
    return digest(split.classes, split.probabilities, split.predictions, split.labels, split.layers)
