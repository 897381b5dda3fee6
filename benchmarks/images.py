"""Ranking, calibration, certification and monitoring on the CIFAR-10 ResNets. Means over three seeds."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from alice_viz.competence import baselines
from alice_viz.competence.paper import Paper
from alice_viz.data.holdout import HoldoutRules
from alice_viz.data.split import Split, take
from alice_viz.evaluation.calibration import ece
from alice_viz.evaluation.promise import Promise
from alice_viz.evaluation.ranking import augrc, auroc
from alice_viz.execution.cache import cached
from alice_viz.pipeline.analysis import analyze_splits
from alice_viz.pipeline.batches import batches
from alice_viz.pipeline.certificate import certify_run
from alice_viz.pipeline.monitoring import summarise
from alice_viz.store.record import Record
from alice_viz.tables.estimators import estimator_title, is_probability
from benchmarks.cifar import Cifar
from benchmarks.corruptions import DEVELOPMENT, SET_ASIDE
from benchmarks.harness import data_folder, print_means, print_table

SEEDS, STRENGTHS, BATCH_ROWS = (0, 1, 2), (1, 2, 3), 2000
FOUR = {"cifar100_test": "CIFAR-100", "mnist_test": "MNIST", "noise-2": "noise", "blur-2": "blur"}
KINDS = {"development": [*DEVELOPMENT], "set aside": [*SET_ASIDE]}
PARTS = [
    "cifar100_test",
    "mnist_test",
    *(f"{kind}-{s}" for kinds in KINDS.values() for kind in kinds for s in STRENGTHS),
]
OTHER_ERRORS = (("cross-entropy", 0.01), ("cross-entropy", 0.2), ("cross-entropy", 1), ("top-k", 0.5))

Results = dict[str, dict[str, list[float]]]


def results() -> Results:
    return defaultdict(lambda: defaultdict(list))


@dataclass
class Measured:
    """One network's figures, as lists over the seeds."""

    ranking: Results
    gains: Results
    monitoring: Results
    other: dict[str, list[float]]


def all_scores(record: Record, train: Split, split: Split) -> dict[str, np.ndarray]:
    old, new = train.layers[record.layers[-1]], split.layers[record.layers[-1]]
    published = record.results.scorer.methods["paper"]
    assert isinstance(published, Paper)
    return {
        **{f"alice-{m}": record.on(split, record.settings(method=m)).scores for m in ("calibrated", "paper")},
        "softmax": baselines.max_softmax(split),
        "temperature": baselines.temperature_scaled(take(record.validation, ~record.results.certifying), split),
        "energy": np.asarray(baselines.energy(split)),
        "trust-score": cached(baselines.trust_score, old, train.labels, new, split.predictions),
        "mahalanobis": baselines.mahalanobis(published.densities[-1].gaussians, new),
        "neighbours": cached(baselines.nearest_neighbours, old, train.labels, new),
    }


def measure_ranking(record: Record, cifar: Cifar, into: Measured) -> None:
    clean, right = all_scores(record, cifar.train, record.test), record.test.predictions == record.test.labels
    for name, scores in clean.items():
        into.ranking[estimator_title(name)]["clean AUROC"].append(auroc(scores, right).value)
        if is_probability(name):
            into.ranking[estimator_title(name)]["clean ECE"].append(ece(scores, right).value)
    for part in PARTS:
        added = cifar.part(part)
        competent = np.r_[right, added.predictions == added.labels]
        found = {
            name: augrc(np.r_[clean[name], s], competent).value
            for name, s in all_scores(record, cifar.train, added).items()
        }
        perfect = augrc(competent.astype(float), competent).value
        for name, value in found.items():
            into.gains[name][part].append((found["softmax"] - value) / (found["softmax"] - perfect))
            if part in FOUR:
                into.ranking[estimator_title(name)][f"AUGRC + {FOUR[part]}"].append(1000 * value)


def measure_other_errors(record: Record, cifar: Cifar, into: Measured) -> None:
    for error, delta in OTHER_ERRORS:
        assessment = record.on_test(record.settings(error=error, delta=delta, k=2))
        name = "top-2 error" if error == "top-k" else f"cross-entropy at δ = {delta}"
        into.other[f"ECE under {name}"].append(ece(assessment.scores, assessment.competent).value)
    settings = record.settings(error="distributional")
    for part in PARTS[:2]:
        assessments = record.on_test(settings), record.on(cifar.part(part), settings)
        familiar = np.concatenate([assessment.competent for assessment in assessments])
        for name, scores in (
            ("ALICE", [each.scores for each in assessments]),
            ("softmax", [baselines.max_softmax(each.split) for each in assessments]),
        ):
            into.other[f"AUROC against {FOUR[part]}, {name}"].append(auroc(np.concatenate(scores), familiar).value)
    certificate = certify_run(record, record.settings(), Promise(0.02, 0.9)).certificate
    into.other["Coverage at a certified 2% risk"].append(certificate.coverage or 0)
    into.other["Observed risk there"].append(certificate.observed_risk or 0)


def measure_monitor(record: Record, cifar: Cifar, seed: int, into: Measured) -> None:
    rng, settings = np.random.default_rng(seed), record.settings()

    def negative_entropy(split: Split) -> np.ndarray:
        return (split.probabilities * split.log_probabilities).sum(axis=1)

    # ATC (Garg et al. 2022), with the score that its authors found best.
    known = record.validation
    cut = np.quantile(negative_entropy(known), np.mean(known.predictions != known.labels))
    sources = {
        "clean": [record.test] * 10,
        "kinds set aside": [cifar.part(f"{kind}-{strength}") for kind in SET_ASIDE for strength in STRENGTHS],
    }
    for name, splits in sources.items():
        for split in splits:
            batch = take(split, rng.permutation(len(split))[:BATCH_ROWS])
            truth = np.mean(batch.predictions == batch.labels)
            report = summarise(record, batches(record, batch, name)[0], settings)
            found: dict[str, Any] = {
                "mean error": abs(report.estimated_competence - truth),
                "ATC's": abs(np.mean(negative_entropy(batch) > cut) - truth),
                "range holds the truth": report.low <= truth <= report.high,
                "its width": report.high - report.low,
                "warned": report.shifted,
            }
            for column, value in found.items():
                into.monitoring[name][column].append(float(value))


def report(measured: Measured) -> None:
    groups = {"four mixes": [*FOUR], "without MNIST": [part for part in FOUR if part != "mnist_test"]}
    groups |= {role: [f"{kind}-{s}" for kind in kinds for s in STRENGTHS] for role, kinds in KINDS.items()}
    summary = results()
    for name, parts in measured.gains.items():
        if name != "softmax":
            summary[estimator_title(name)] = {
                group: [float(np.mean(parts[p])) for p in members] for group, members in groups.items()
            }
            summary[estimator_title(name)]["worst mix"] = [min(float(np.mean(values)) for values in parts.values())]
    print_means("score", measured.ranking, lambda column: ".1f" if "AUGRC" in column else ".3f")
    print_means("gain over softmax", summary, lambda column: ".1%")
    ours = {part: f"{np.mean(values):.0%}" for part, values in measured.gains["alice-calibrated"].items()}
    kinds = [kind for names in KINDS.values() for kind in names]
    print_table(["strength", *kinds], [[s, *(ours[f"{kind}-{s}"] for kind in kinds)] for s in STRENGTHS])
    print(f"CIFAR-100 {ours['cifar100_test']}, MNIST {ours['mnist_test']}\n")
    print_table(["measure", "value"], [[name, f"{np.mean(values):.3f}"] for name, values in measured.other.items()])
    print_means(
        "batches",
        measured.monitoring,
        lambda column: ".0%" if column.startswith(("range", "warned")) else ".3f",
    )
    print(f"Largest error on a clean batch: {max(measured.monitoring['clean']['mean error']):.3f}\n")


def main() -> None:
    data = data_folder(__doc__)
    for network in ("resnet32", "resnet20"):
        cifar, measured = Cifar(data, network), Measured(results(), results(), results(), defaultdict(list))
        print(f"## {network}: accuracy {np.mean(cifar.held_out.predictions == cifar.held_out.labels):.2%}\n")
        for seed in SEEDS:
            record = analyze_splits(cifar.train, *cifar.draw(seed), rules=HoldoutRules(seed))
            measure_ranking(record, cifar, measured)
            measure_other_errors(record, cifar, measured)
            measure_monitor(record, cifar, seed, measured)
        report(measured)


if __name__ == "__main__":
    main()
