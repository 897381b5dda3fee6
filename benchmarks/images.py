"""Ranking, calibration, certification and monitoring on the CIFAR-10 ResNets. Means over three seeds."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from alice_viz.competence import baselines
from alice_viz.data.holdout import HoldoutRules
from alice_viz.data.split import is_right, take
from alice_viz.evaluation.calibration import ece
from alice_viz.evaluation.promise import Promise
from alice_viz.evaluation.ranking import augrc, auroc
from alice_viz.pipeline.analysis import analyze_splits
from alice_viz.pipeline.batches import batches
from alice_viz.pipeline.certificate import certify_run
from alice_viz.pipeline.monitoring import summarise
from alice_viz.store.record import Record
from alice_viz.tables.estimators import estimator_title, estimator_titles, is_probability
from benchmarks.cifar import Cifar
from benchmarks.corruptions import DEVELOPMENT, SET_ASIDE
from benchmarks.harness import data_folder, print_means, print_table
from benchmarks.rivals import atc, cbpe, rival_scores

SEEDS, STRENGTHS, BATCH_ROWS = (0, 1, 2), (1, 2, 3), 2000
FOUR = {"cifar100_test": "CIFAR-100", "mnist_test": "MNIST", "noise-2": "noise", "blur-2": "blur"}
KINDS = {"development": [*DEVELOPMENT], "set aside": [*SET_ASIDE]}
PARTS = [
    "cifar100_test",
    "mnist_test",
    *(f"{kind}-{s}" for kinds in KINDS.values() for kind in kinds for s in STRENGTHS),
]
OTHER_ERRORS = (("cross-entropy", 0.01), ("cross-entropy", 0.2), ("cross-entropy", 1), ("top-k", 0.5))

SOFTMAX = estimator_title("softmax")
PROBABILITIES = [title for name, title in estimator_titles().items() if is_probability(name)]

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


def measure_ranking(record: Record, cifar: Cifar, into: Measured) -> None:
    splits = [record.test, *map(cifar.part, PARTS)]
    clean, *mixed = (
        {estimator_title(f"alice-{m}"): record.on(split, record.settings(method=m)).scores for m in record.methods}
        | rivals
        for split, rivals in zip(splits, rival_scores(record, splits), strict=True)
    )
    right = is_right(record.test)
    for title, scores in clean.items():
        into.ranking[title]["clean AUROC"].append(auroc(scores, right).value)
        if title in PROBABILITIES:
            into.ranking[title]["clean ECE"].append(ece(scores, right).value)
    for part, added, more in zip(PARTS, splits[1:], mixed, strict=True):
        competent = np.r_[right, added.predictions == added.labels]
        found = {title: augrc(np.r_[clean[title], s], competent).value for title, s in more.items()}
        perfect = augrc(competent.astype(float), competent).value
        for title, value in found.items():
            into.gains[title][part].append((found[SOFTMAX] - value) / (found[SOFTMAX] - perfect))
            if part in FOUR:
                into.ranking[title][f"AUGRC + {FOUR[part]}"].append(1000 * value)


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
                "ATC's": abs(atc(record.validation, batch) - truth),
                "CBPE's": abs(cbpe(record.validation, batch) - truth),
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
        if name != SOFTMAX:
            summary[name] = {group: [float(np.mean(parts[p])) for p in members] for group, members in groups.items()}
            summary[name]["worst mix"] = [min(float(np.mean(values)) for values in parts.values())]
    print_means("score", measured.ranking, lambda column: ".1f" if "AUGRC" in column else ".3f")
    print_means("gain over softmax", summary, lambda column: ".1%")
    ours = {
        part: f"{np.mean(values):.0%}" for part, values in measured.gains[estimator_title("alice-calibrated")].items()
    }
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
