"""The Bayesian softmax models as a scikit-learn classifier."""

import logging
import time
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from alice_viz.bayes.diagnosis import convergence_problem
from alice_viz.bayes.priors import PRIOR_SCALE, TEMPERATURE_SCALE
from alice_viz.bounds import checked_number
from alice_viz.exceptions import InputError, how_to_install
from alice_viz.execution.blocks import chunks

MOST_PARAMETERS, MOST_PRODUCTS = 2_000, 20_000_000
"""Past these, or past this many rows × parameters, a fit would take hours."""

_LEARNT = ("classes_", "mean_", "scale_", "coef_draws_", "intercept_draws_", "temperature_draws_")

logger = logging.getLogger(__name__)


class BayesianSoftmax(ClassifierMixin, BaseEstimator):
    """Multinomial regression with a posterior, sampled by NUTS. Fitting needs the ``bayes`` extra.

        μ_k = θ_k · z + θ_k0,   p = softmax(β_k μ_k),   θ ~ N(0, prior_scale²),   log β ~ N(0, temperature_scale²)

    Parameters
    ----------
    temperatures : bool
        Learn a β for each class. Otherwise every β is 1.
    prior_scale : float
        The deviation of the prior on each θ.
    temperature_scale : float
        That of the prior on each log β.
    standardize : bool
        Give each feature z a mean of 0 and a deviation of 1, which is what the default prior suits.
    chains : int
        How many chains are sampled.
    warmup : int
        The steps that each takes to tune itself.
    draws : int
        The draws that each then gives.
    random_state : int or None
        Seeds the sampler.

    Attributes
    ----------
    coef_draws_ : ndarray of shape (chains, draws, K, d)
        The draws of θ.
    intercept_draws_, temperature_draws_ : ndarray of shape (chains, draws, K)
        Those of θ_k0 and β.
    r_hat_, ess_, divergences_ : float
        The largest rank-normalised R-hat, the smallest bulk effective sample size, and the number of divergent steps.
        `fit` logs a warning when one of them is bad.
    compile_seconds_ : float
        The part of `fit` that later fits of this shape are spared.

    Examples
    --------
    >>> from alice_viz import BayesianSoftmax
    >>> X, y = [[-2], [-1], [1], [2]], ["no", "no", "yes", "yes"]
    >>> model = BayesianSoftmax(draws=500).fit(X, y)
    >>> model.r_hat_ < 1.05
    True
    """

    def __init__(
        self,
        *,
        temperatures: bool = False,
        prior_scale: float = PRIOR_SCALE,
        temperature_scale: float = TEMPERATURE_SCALE,
        standardize: bool = True,
        chains: int = 4,
        warmup: int = 500,
        draws: int = 1000,
        random_state: int | None = 0,
    ) -> None:
        self.temperatures = temperatures
        self.prior_scale = prior_scale
        self.temperature_scale = temperature_scale
        self.standardize = standardize
        self.chains = chains
        self.warmup = warmup
        self.draws = draws
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Sample the posterior.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Numeric features.
        y : array-like of shape (n,)
            Their labels.

        Returns
        -------
        BayesianSoftmax
            This estimator.

        Examples
        --------
        >>> from alice_viz import BayesianSoftmax
        >>> X, y = [[-2], [-1], [1], [2]], ["no", "no", "yes", "yes"]
        >>> model = BayesianSoftmax(draws=500).fit(X, y)
        >>> model.coef_draws_.shape
        (4, 500, 2, 1)
        """
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, targets = np.unique(y, return_inverse=True)
        options = self._checked(X)
        start = time.perf_counter()
        from arviz_stats.base import array_stats

        from alice_viz.bayes.sampling import sample

        importing = time.perf_counter() - start
        varies = (np.ptp(X, axis=0) > 0) & self.standardize
        self.mean_ = X.mean(axis=0) if self.standardize else np.zeros(X.shape[1])
        self.scale_ = np.where(varies, X.std(axis=0), 1)
        found = sample((X - self.mean_) / self.scale_, targets, len(self.classes_), **options)
        self.coef_draws_, self.intercept_draws_ = found.weights[..., :-1], found.weights[..., -1]
        self.temperature_draws_, self.divergences_ = found.temperatures, found.divergences
        self.compile_seconds_ = importing + found.compile_seconds

        sampled = [found.weights.reshape(self.chains, self.draws, -1)]
        if self.temperatures:
            sampled.append(found.temperatures)
        parameters = np.concatenate(sampled, axis=2).astype(np.float64)
        with np.errstate(invalid="ignore", divide="ignore"):  # chains that never moved
            self.r_hat_ = float(np.nan_to_num(array_stats.rhat(parameters, 0, 1), nan=99, posinf=99).max())
            self.ess_ = float(np.nan_to_num(array_stats.ess(parameters, 0, 1)).min())
        if problem := convergence_problem(self.r_hat_, self.ess_, self.divergences_, self.chains):
            logger.warning("The sampler may not have converged: %s. Use more draws or a narrower prior.", problem)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give the posterior means of the class probabilities.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Numeric features.

        Returns
        -------
        ndarray of shape (n, K)
            In the order of ``classes_``.

        Examples
        --------
        >>> from alice_viz import BayesianSoftmax
        >>> X, y = [[-2], [-1], [1], [2]], ["no", "no", "yes", "yes"]
        >>> model = BayesianSoftmax(draws=500).fit(X, y)
        >>> model.predict_proba([[0]]).round(1).tolist()
        [[0.5, 0.5]]
        """
        design = self._design(X)
        parts = chunks(len(design), self.intercept_draws_.size)
        return np.concatenate([softmax(self._logits(design[rows]), axis=1).mean(axis=0).T for rows in parts])

    def predict(self, X: Any) -> np.ndarray:
        """Give each row's likeliest class.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Numeric features.

        Returns
        -------
        ndarray of shape (n,)
            Values from ``classes_``.

        Examples
        --------
        >>> from alice_viz import BayesianSoftmax
        >>> X, y = [[-2], [-1], [1], [2]], ["no", "no", "yes", "yes"]
        >>> model = BayesianSoftmax(draws=500).fit(X, y)
        >>> model.predict([[3]]).tolist()
        ['yes']
        """
        columns = self.predict_proba(X).argmax(axis=1)
        return self.classes_[columns]

    def predict_proba_draws(self, X: Any) -> np.ndarray:
        """Give the class probabilities under each draw.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Numeric features.

        Returns
        -------
        ndarray of shape (chains · draws, n, K)
            Quantiles along the first axis are posterior intervals.

        Examples
        --------
        >>> from alice_viz import BayesianSoftmax
        >>> X, y = [[-2], [-1], [1], [2]], ["no", "no", "yes", "yes"]
        >>> model = BayesianSoftmax(draws=500).fit(X, y)
        >>> model.predict_proba_draws(X).shape
        (2000, 4, 2)
        """
        return softmax(self._logits(self._design(X)), axis=1).transpose(0, 2, 1)

    def log_likelihood(self, X: Any, y: Any) -> np.ndarray:
        """Give each row's log-likelihood under each draw, for WAIC and PSIS-LOO.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Numeric features.
        y : array-like of shape (n,)
            Their labels.

        Returns
        -------
        ndarray of shape (chains, draws, n)
            Natural logarithms.

        Examples
        --------
        >>> from alice_viz import BayesianSoftmax
        >>> X, y = [[-2], [-1], [1], [2]], ["no", "no", "yes", "yes"]
        >>> model = BayesianSoftmax(draws=500).fit(X, y)
        >>> model.log_likelihood(X, y).shape
        (4, 500, 4)
        """
        design, labels = self._design(X), np.asarray(y)
        if labels.shape != (len(design),) or not np.isin(labels, self.classes_).all():
            raise InputError("y should have one of the model's classes for each row of X. Leave other rows out.")
        columns = np.searchsorted(self.classes_, labels)
        parts = [
            log_softmax(self._logits(design[rows]), axis=1)[:, columns[rows], np.arange(rows.stop - rows.start)]
            for rows in chunks(len(design), self.intercept_draws_.size)
        ]
        return np.concatenate(parts, axis=1).reshape(*self.intercept_draws_.shape[:2], -1)

    def _design(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return (validate_data(self, X, reset=False, dtype=np.float64) - self.mean_) / self.scale_

    def _logits(self, design: np.ndarray) -> np.ndarray:
        """draws × K × n."""
        means = self.coef_draws_.reshape(-1, design.shape[1]) @ design.T + self.intercept_draws_.reshape(-1, 1)
        return (self.temperature_draws_.reshape(-1, 1) * means).reshape(-1, len(self.classes_), len(design))

    def _checked(self, X: np.ndarray) -> dict[str, Any]:
        require_sampler()
        if len(self.classes_) < 2:
            raise InputError("The labels have only one class. Training takes at least two classes.")
        size = len(self.classes_) * (X.shape[1] + 1)
        if size > MOST_PARAMETERS or size * len(X) > MOST_PRODUCTS:
            raise InputError(
                f"A Bayesian model of {size:,} parameters on {len(X):,} rows is over the limit of {MOST_PARAMETERS:,} "
                f"parameters and {MOST_PRODUCTS:,} rows × parameters. Use fewer rows or columns, or fit:logistic."
            )
        scale = checked_number("The temperatures' prior scale", self.temperature_scale, 0, 10, ends=False)
        seed = self.random_state
        counts = (("chains", 2), ("warmup", 20), ("draws", 20))
        return {
            "prior_scale": checked_number("The weights' prior scale", self.prior_scale, 0, 1e6, ends=False),
            "temperature_scale": scale if self.temperatures else None,
            "seed": seed if isinstance(seed, int) and seed >= 0 else check_random_state(seed).randint(2**31),
            **{name: int(checked_number(name, getattr(self, name), least, 1e6)) for name, least in counts},
        }


def require_sampler() -> None:
    if not (find_spec("numpyro") and find_spec("arviz_stats")):
        raise InputError(f"The Bayesian models need NumPyro and ArviZ. {how_to_install('bayes')}")


def as_bytes(model: BayesianSoftmax) -> bytes:
    """All that predicting needs, as safetensors. The names in `_LEARNT` are part of the run's format."""
    import safetensors.numpy

    return safetensors.numpy.save({name: np.ascontiguousarray(getattr(model, name)) for name in _LEARNT})


def from_bytes(content: bytes) -> BayesianSoftmax:
    import safetensors.numpy

    model, stored = BayesianSoftmax(), safetensors.numpy.load(content)
    model.__dict__.update({name: stored[name] for name in _LEARNT}, n_features_in_=len(stored["mean_"]))
    return model
