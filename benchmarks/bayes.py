"""WAIC and PSIS-LOO on a known case, and how often the Bayesian models' 90% intervals hold a simulated truth."""

import logging

import numpy as np
from scipy.special import softmax

from alice_viz import BayesianSoftmax
from alice_viz.bayes.criteria import psis_loo, waic
from benchmarks.harness import data_folder, print_table

ROWS, FEATURES, CLASSES, NEW_ROWS = 100, 3, 3, 40


def coverage(model: BayesianSoftmax, seed: int) -> float:
    """Draw parameters from the prior and labels from them; the share of new rows' probabilities that is covered."""
    rng = np.random.default_rng(seed)
    weights = rng.normal(0, model.prior_scale, (FEATURES + 1, CLASSES))
    temperatures = np.exp(rng.normal(0, model.temperature_scale * model.temperatures, CLASSES))
    features = rng.normal(size=(ROWS + NEW_ROWS, FEATURES))
    truth = softmax(temperatures * (features @ weights[1:] + weights[0]), axis=1)
    labels = (rng.random((ROWS, 1)) > truth[:ROWS].cumsum(axis=1)).sum(axis=1)
    if len(np.unique(labels)) < CLASSES:  # choosing by the data alone leaves the posterior as it is
        return coverage(model, seed + 1_000_000)
    model.set_params(standardize=False, random_state=seed).fit(features[:ROWS], labels)
    low, high = np.quantile(model.predict_proba_draws(features[ROWS:]), [0.05, 0.95], axis=0)
    return float(np.mean((low <= truth[ROWS:]) & (truth[ROWS:] <= high)))


def main() -> None:
    with np.load(data_folder(__doc__) / "outputs" / "centered_eight_log_lik.npz") as file:
        found, (loo, _) = waic(file["log_lik"]), psis_loo(file["log_lik"])
    print(f"Eight schools: LPPD − P = {found.lppd - found.penalty:.6f}, P = {found.penalty:.6f}, LOO {loo / -2:.3f}.\n")
    logging.getLogger("alice_viz").setLevel(logging.ERROR)
    rows = []
    for name, temperatures in (("plain", False), ("temperatures", True)):
        model = BayesianSoftmax(temperatures=temperatures, chains=2, warmup=300, draws=500)
        shares = [coverage(model, seed) for seed in range(100)]
        rows.append([name, f"{np.mean(shares):.1%} ± {np.std(shares) / np.sqrt(len(shares)):.1%}"])
    print_table(["model", "covered, over 100 data sets"], rows)


if __name__ == "__main__":
    main()
