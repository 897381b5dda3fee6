"""ALICE as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from alice_viz.competence.methods import METHODS, layer_choices
from alice_viz.competence.scorer import fit_scorer
from alice_viz.competence.settings import Settings, resolve
from alice_viz.competence.training import DensityOptions, Training
from alice_viz.data.alignment import aligned
from alice_viz.data.holdout import HoldoutRules, training_and_tuning
from alice_viz.data.split import Split
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.ranking import augrc
from alice_viz.exceptions import InputError
from alice_viz.pipeline.extraction import as_split


class ALICE(BaseEstimator):
    """The probability that a fitted classifier is competent on an input (Rajendran and LeVine 2019).

        ALICE(x, δ) = p(D|x) · Σ_j 1[E(c_j, output(x)) < δ] · p(c_j|x, D)

    `fit` learns both methods at every layer, so ``method``, ``layer``, ``error``, ``delta``, ``k`` and
    ``epsilon`` can be changed afterwards with `set_params`. For a certified ε or the dashboard, use `analyze`.

    Parameters
    ----------
    model : a torch module or a fitted scikit-learn classifier, which is never changed. Without one, X is a
        Split or the path of an array file.
    method : "calibrated" or "paper".
    layer : the layer that scores. By default all together, or the last for the paper's method.
    error : a name as in ``--error``, a K × K cost matrix [true, predicted], or a function of n true column
        numbers and n × K probabilities.
    delta, k, epsilon : the error tolerance, the k of top-k error, and the trust threshold.
    layers, classes : as in `extract`.
    covariance, cdf : as in `analyze`.
    random_state : seeds the rows that are held out where `fit` gets no validation rows.

    Attributes
    ----------
    classes_ : the names of the model's K classes.
    layers_ : the names of the fitted layers.
    """

    def __init__(
        self,
        model: Any = None,
        *,
        method: str = "calibrated",
        layer: str | None = None,
        error: Any = "zero-one",
        delta: float | None = None,
        k: int | None = None,
        epsilon: float = 0.9,
        layers: Sequence[str] | None = None,
        classes: Sequence[Any] | None = None,
        covariance: str = "tied",
        cdf: str = "all",
        random_state: int = 0,
    ) -> None:
        self.model = model
        self.method = method
        self.layer = layer
        self.error = error
        self.delta = delta
        self.k = k
        self.epsilon = epsilon
        self.layers = layers
        self.classes = classes
        self.covariance = covariance
        self.cdf = cdf
        self.random_state = random_state

    def __sklearn_clone__(self) -> Self:
        # The default would clone the model too, and a cloned classifier is no longer fitted.
        return type(self)(**self.get_params(deep=False))

    def fit(self, X: Any, y: Any = None, *, validation: Any = None) -> Self:
        """Fit on the model's training rows.

        ``validation`` is labelled rows that the model has not seen, as X is given or as a pair (X, y). Without
        it, a quarter of X stands in, with a warning: scores tuned on rows that the model has seen are too high.
        """
        density = DensityOptions(self.covariance, self.cdf)
        train = self._split(X, y, self.layers)
        widths = {name: layer.shape[1] for name, layer in train.layers.items()}
        self._settings(list(train.features), len(train.classes))
        given = (
            None if validation is None else aligned(self._split(validation, None, self.layers), train.classes, widths)
        )
        train, tuning = training_and_tuning(train, given, HoldoutRules(self.random_state or 0))
        self._scorer = fit_scorer(Training(train, tuning, density))
        self._widths = widths
        self.classes_ = np.array(train.classes)
        self.layers_ = tuple(train.features)
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """n competence scores in [0, 1]."""
        return self._assess(X).scores

    def predict(self, X: Any) -> np.ndarray:
        """n trust decisions: whether the score is above ``epsilon``."""
        return self._assess(X).trusted

    def factors(self, X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The formula's three factors: p(D|x) (n), the indicator (n × K) and p(c_j|x, D) (n × K)."""
        view = self._assess(X)
        return view.factors.familiarity, view.within, view.factors.classes

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the AUGRC on labelled rows, so that higher is better."""
        known = self._assess(X, y).outcomes
        if not len(known.scores):
            raise InputError("These rows have no labels to measure against. Give y.")
        return -augrc(known.scores, known.competent).value

    def _split(self, X: Any, y: Any, layers: Sequence[str] | None) -> Split:
        return as_split(X if y is None else (X, y), self.model, layers=layers, classes=self.classes)

    def _settings(self, layers: Sequence[str], n_classes: int) -> Settings:
        names = ("method", "layer", "error", "delta", "k", "epsilon")
        return resolve(layers, n_classes, METHODS, **{name: getattr(self, name) for name in names})

    def _assess(self, X: Any, y: Any = None) -> Assessment:
        check_is_fitted(self)
        settings = self._settings(self.layers_, len(self.classes_))
        split = aligned(self._split(X, y, list(self._widths)), tuple(self.classes_.tolist()), self._widths)
        view = layer_choices(self.layers_, settings.method).index(settings.layer)
        return Assessment.of(split, self._scorer.factors(split, settings.method, [view])[0], settings)
