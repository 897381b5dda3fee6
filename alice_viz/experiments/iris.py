"""The article's comparison of two Bayesian softmax models on Iris."""

from typing import Any

from sklearn.datasets import load_iris

from alice_viz.comparison.candidates import candidates
from alice_viz.comparison.outcome import content_of
from alice_viz.comparison.study import SPLITS, Study
from alice_viz.experiments.trial import Plan, Trial
from alice_viz.io.frames import table_of

_METRICS = ("accuracy", "sce", "seconds", "waic", "r_hat")


def iris() -> Plan:
    flowers = load_iris(as_frame=True)
    rows = table_of(flowers.data, flowers.target_names[flowers.target], "Iris")
    study = Study(rows, candidates({"plain": "fit:bayes", "temperatures": "fit:bayes-temperatures"}))

    def run(trial: Trial) -> None:
        trial.details = study.split(trial.seed, posteriors=not trial.number) | {"seed": trial.seed}
        for case, fit in trial.details["models"].items():
            for metric in _METRICS:
                rows = trial.details["test_rows" if metric in ("accuracy", "sce") else "train_rows"]
                trial.add(case, "zero-one", "nuts", metric, fit["measures"][metric], rows)

    def gather(splits: list[dict[str, Any]]) -> dict[str, Any]:
        return content_of(study.gathered(splits, splits[0]["seed"]))

    notes = (
        "The article gives no priors or sampler. These fits have standardised features, an intercept, θ ~ N(0, 2.5²), "
        "log β ~ N(0, 0.5²) and NUTS.",
        "The article's WAIC is worse than guessing would be, 2 · 105 · ln 3 = 231, so its chains cannot have "
        "converged to a model as accurate as it reports, or its WAIC is computed otherwise.",
    )
    return Plan(
        run, SPLITS, "scikit-learn's Iris, 150 flowers, split 70/30", "two Bayesian models", notes, gather=gather
    )
