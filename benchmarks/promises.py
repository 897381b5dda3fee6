"""How often a promise is broken, an interval misses or a gate fails for nothing, and what few labels certify."""

import logging
import warnings
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binom

from alice_viz import Split, analyze
from alice_viz.data.split import take
from alice_viz.projection import linear
from benchmarks.harness import data_folder, print_table
from benchmarks.simulated import CONFIDENCE, MEASURES, SCENARIOS, SCORES, interval_coverage

TRIALS, DRAWS, LABELS = 500, 200, 500
BATCH_ROWS, BATCHES = (200, 1000, 5000), 200


def promises(data: Path) -> None:
    rows = []
    for name, scenario in SCENARIOS.items():
        certified, broken, coverage = np.sum(
            [scenario.outcome(scenario.analysed(seed)) for seed in range(TRIALS)], axis=0
        )
        rows.append([name, int(certified), int(broken), f"{coverage / TRIALS:.2f}"])
    print_table([f"of {TRIALS}", "certified", "broken", "coverage"], rows)


def plain_sequence(scores: np.ndarray, right: np.ndarray, risk: float, multiple: int) -> float:
    """Exact binomial tests down the scores in steps of 1%, from a multiple of the fewest rows that could pass."""
    order, level, found = np.argsort(-scores), 1 - CONFIDENCE, np.inf
    start = min(multiple * np.ceil(np.log(level) / np.log(1 - risk)), len(scores))
    for count in np.unique(np.ceil(np.arange(1, 101) * len(scores) / 100).astype(int)):
        if count >= start:
            if binom.cdf((~right[order[:count]]).sum(), count, risk) > level:
                break
            found = (scores[order[count - 1]] + scores[order[count]]) / 2 if count < len(scores) else 0
    return found


def with_mapie(scores: np.ndarray, right: np.ndarray, risk: float) -> float:
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        lambda x: np.column_stack([1 - x, x]), "precision", 1 - risk, CONFIDENCE
    )
    with warnings.catch_warnings(action="ignore"):
        found = controller.calibrate(scores, right.astype(int)).best_predict_param
    return np.inf if found is None else float(found)


def few_labels(data: Path) -> None:
    """The whole file is the population that the labelled rows are drawn from."""
    rows = []
    for name in ("imdb", "20news"):
        probabilities, labels = (
            np.load(data / "outputs" / f"{name}_test_set_{part}.npy") for part in ("pyx", "original_labels")
        )
        whole = Split.from_arrays(probabilities=probabilities, labels=labels)
        right, found = whole.predictions == whole.labels, defaultdict(list)
        for seed in range(DRAWS):
            drawn = np.random.default_rng([2, seed]).choice(len(whole), LABELS, replace=False)
            run = analyze(validation=take(whole, drawn), progress=False, cache=False)
            ours = run.score(whole)["competence"].to_numpy()
            for risk in (0.02, 0.05, 0.1):
                known = whole.confidence[drawn], right[drawn], risk
                trusted = {"this project": ours > (run.threshold(risk).epsilon or np.inf)}
                trusted |= {f"plain, from {n} ×": whole.confidence > plain_sequence(*known, n) for n in (1, 2, 4)}
                trusted["MAPIE"] = whole.confidence >= with_mapie(*known)
                for side, chosen in trusted.items():
                    found[risk, side].append(
                        (chosen.any(), chosen.mean(), (~right[chosen]).sum() > risk * chosen.sum())
                    )
        for risk in (0.02, 0.05, 0.1):
            means = [np.mean(found[risk, side], axis=0) for side in trusted]
            rows.append([f"{name}, {risk:.0%}", *("{:.0%}, {:.3f}, {:.0%}".format(*mean) for mean in means)])
    print_table(["certified, coverage, broken", *trusted], rows)


def intervals(data: Path) -> None:
    rows = []
    for failures in (3, 10, 30, 300):
        found = [
            interval_coverage(kind, n_rows, failures, 1000) for kind in SCORES for n_rows in (4 * failures + 50, 3000)
        ]
        rows.append([failures, *(f"{min(each[name] for each in found):.1%}" for name in MEASURES)])
    print_table(["failures", *MEASURES], rows)


def false_alarms(data: Path) -> None:
    """Batches of real rows that are drawn like the validation rows, for each of ten analyses."""
    from benchmarks.cifar import Cifar

    cifar = Cifar(data, "resnet32")
    weather = pd.read_csv(data / "shift" / "weather.csv")
    found = defaultdict(list)
    for seed in range(10):
        rng = np.random.default_rng([3, seed])
        validation, rest = cifar.draw(seed)
        shuffled = weather.sample(frac=1, random_state=seed)
        table = analyze(
            shuffled[:3000],
            shuffled[3000:6000],
            shuffled[6000:6200],
            model="fit:forest",
            target=weather.columns[-1],
            progress=False,
        )
        cases = {
            "ResNet32": (
                analyze(cifar.train, validation, take(rest, np.arange(200)), progress=False),
                0.02,
                partial(take, rest),
                len(rest),
            ),
            "weather, shuffled": (table, 0.1, shuffled[6000:].take, len(shuffled) - 6000),
        }
        for name, (run, risk, rows_at, available) in cases.items():
            run.threshold(risk, save=True)
            is_kept = (run.monitor(rows_at(np.arange(available))).observed_risk or 0) <= risk
            for size, _ in product(BATCH_ROWS, range(BATCHES // 10)):
                batch = run.monitor(rows_at(rng.choice(available, size, replace=False)))
                truth = batch.low <= (batch.observed_competence or 0) <= batch.high
                found[name, size].append((batch.shifted, not batch.checked, truth, is_kept))
    rows = [
        [
            f"{name}, {size:,} rows",
            f"{np.mean([alarm for alarm, *_, is_kept in each if is_kept]):.1%}",
            *(f"{share:.1%}" for share in np.mean(each, axis=0)),
        ]
        for (name, size), each in found.items()
    ]
    print_table(
        [
            "batches",
            "alarms where the promise is kept",
            "all alarms",
            "could not check",
            "range holds the truth",
            "kept",
        ],
        rows,
    )


def main() -> None:
    data = data_folder(__doc__)
    logging.disable(logging.WARNING)
    linear.NCA_STEPS = 1  # nobody looks at these maps
    for part in (intervals, few_labels, false_alarms, promises):
        part(data)


if __name__ == "__main__":
    main()
