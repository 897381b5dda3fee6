"""ALICE as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from alice_viz.api.extraction import as_split
from alice_viz.competence.errors import is_named
from alice_viz.competence.methods import METHODS, layer_choices
from alice_viz.competence.scorer import fit_scorer
from alice_viz.competence.settings import SETTINGS, Settings, resolve
from alice_viz.competence.training import DensityOptions, Training
from alice_viz.data.alignment import Widths, aligned
from alice_viz.data.arrangement import training_and_tuning
from alice_viz.data.holdout import HoldoutRules
from alice_viz.data.split import Split, numbers, on_scale, scale_of
from alice_viz.data.tasks import REGRESSION, checked_task
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.ranking import augrc
from alice_viz.exceptions import InputError
from alice_viz.execution.cache import cached, no_memo
from alice_viz.models.base import ModelOptions


class ALICE(BaseEstimator):
    """The probability that a fitted model is competent on an input (Rajendran and LeVine 2019).

        ALICE(x, δ) = p(D|x) · Σ_j 1[E(c_j, output(x)) < δ] · p(c_j|x, D)

    `fit` learns every method at every layer, so ``method``, ``layer``, ``error``, ``delta``, ``k`` and ``epsilon``
    can be changed afterwards with `set_params`. For a certified ε or the dashboard, use `analyze`.

    Parameters
    ----------
    model : torch module or fitted scikit-learn classifier or regressor, optional
        It is never changed. Without one, X is a Split or the path of an array file.
    method : {"calibrated", "paper"}
        The way in which the score is estimated.
    layer : str, optional
        The layer that scores. By default all together, or the last for the paper's method.
    error : str, array of shape (K, K) or callable
        What counts as the model's error, as in `Run`. For a regression, the default stands for "absolute".
    delta : float, optional
        The error tolerance δ. The default suits the error function, and a regression's errors on the tuning rows.
    k : int, optional
        For "top-k" error.
    epsilon : float
        The trust threshold ε.
    layers : sequence of str, optional
        The layers to fit, as in `extract`.
    classes : sequence, optional
        Names for the output's columns, as in `extract`.
    covariance : {"tied", "per-class"}
        As in `analyze`.
    cdf : {"all", "own-class"}
        As in `analyze`.
    random_state : int
        Seeds the rows that are held out where `fit` gets no validation rows.
    cache : bool
        Keep costly fits in the cache folder, and use those that are there.
    task : {"classification", "regression"}, optional
        Needed only where the model does not show it, as for a network with one output.

    Attributes
    ----------
    classes_ : ndarray of shape (K,)
        The names of the model's classes. A regressor has none.
    layers_ : tuple of str
        The names of the fitted layers.

    Examples
    --------
    >>> from alice_viz import ALICE
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True)
    >>> alice = ALICE(GaussianNB().fit(X[::2], y[::2])).fit(X[::2], y[::2], validation=(X[1::2], y[1::2]))
    >>> alice.set_params(method="paper").score_samples(X).shape
    (150,)
    """

    # For an estimator that was pickled before there were tasks.
    task: str | None = None
    _tuning: Split | None = None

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
        cache: bool = False,
        task: str | None = None,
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
        self.cache = cache
        self.task = task

    def __sklearn_clone__(self) -> Self:
        # The default would clone the model too, and a cloned model is no longer fitted.
        return type(self)(**self.get_params(deep=False))

    def fit(self, X: Any, y: Any = None, *, validation: Any = None) -> Self:
        """Fit on the model's training rows.

        Parameters
        ----------
        X : the model's input, Split or path
            n rows.
        y : array-like of shape (n,), optional
            Their labels, unless X carries them.
        validation : as X, or a pair (X, y), optional
            Labelled rows that the model has not seen. Without them a quarter of X stands in, with a warning: scores
            that are tuned on rows that the model has seen are too high.

        Returns
        -------
        ALICE
            This estimator.

        Examples
        --------
        >>> from alice_viz import ALICE
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True)
        >>> alice = ALICE(GaussianNB().fit(X[::2], y[::2])).fit(X[::2], y[::2], validation=(X[1::2], y[1::2]))
        >>> alice.layers_
        ('input',)
        """
        density = DensityOptions(self.covariance, self.cdf)
        train = self._split(X, y, self.layers, checked_task(self.task))
        widths, task = Widths.of(train), REGRESSION if train.scale else self.task
        self._settings(list(train.features), len(train.classes), train if train.scale else None)
        given = None if validation is None else self._split(validation, None, self.layers, task)
        given = None if given is None else aligned(given, train.classes, widths)
        train, tuning = training_and_tuning(train, given, HoldoutRules(self.random_state or 0))
        self._scorer = fit_scorer(
            Training(train, tuning, density, cached if self.cache else no_memo, validation=tuning)
        )
        self._widths = widths
        self._tuning = _without_inputs(tuning) if train.scale else None
        self.classes_ = np.array(() if train.scale else train.classes, dtype=str)
        self.layers_ = tuple(train.features)
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """Score each input.

        Parameters
        ----------
        X : the model's input, Split or path
            n rows.

        Returns
        -------
        ndarray of shape (n,)
            The probability that the model is competent on each.

        Examples
        --------
        >>> from alice_viz import ALICE
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True)
        >>> alice = ALICE(GaussianNB().fit(X[::2], y[::2])).fit(X[::2], y[::2], validation=(X[1::2], y[1::2]))
        >>> (alice.score_samples([[5.0, 3.4, 1.5, 0.2], [50, 50, 50, 50]]) > 0.5).tolist()
        [True, False]
        """
        return self._assess(X).scores

    def predict(self, X: Any) -> np.ndarray:
        """Decide for each input whether to trust the model on it.

        Parameters
        ----------
        X : the model's input, Split or path
            n rows.

        Returns
        -------
        ndarray of bool, of shape (n,)
            Whether the score is above ``epsilon``.

        Examples
        --------
        >>> from alice_viz import ALICE
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True)
        >>> alice = ALICE(GaussianNB().fit(X[::2], y[::2])).fit(X[::2], y[::2], validation=(X[1::2], y[1::2]))
        >>> alice.predict([[50, 50, 50, 50]]).tolist()
        [False]
        """
        return self._assess(X).trusted

    def factors(self, X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give the three factors of the formula.

        Parameters
        ----------
        X : the model's input, Split or path
            n rows.

        Returns
        -------
        familiarity : ndarray of shape (n,)
            p(D|x).
        within_tolerance : ndarray of bool, of shape (n, K)
            Whether the error would be below δ, were that class the true one. In a regression, K = 100 equally likely
            values of the label take the classes' place.
        probe : ndarray of shape (n, K)
            p(c_j|x, D).

        Examples
        --------
        >>> from alice_viz import ALICE
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True)
        >>> alice = ALICE(GaussianNB().fit(X[::2], y[::2])).fit(X[::2], y[::2], validation=(X[1::2], y[1::2]))
        >>> [factor.shape for factor in alice.factors(X)]
        [(150,), (150, 3), (150, 3)]
        """
        assessment = self._assess(X)
        return assessment.factors.familiarity, assessment.within, assessment.factors.classes

    def score(self, X: Any, y: Any = None) -> float:
        """Measure how well the scores rank the model's failures last.

        Parameters
        ----------
        X : the model's input, Split or path
            n rows.
        y : array-like of shape (n,), optional
            Their labels, unless X carries them.

        Returns
        -------
        float
            Minus the AUGRC, so that higher is better.

        Examples
        --------
        >>> from alice_viz import ALICE
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True)
        >>> alice = ALICE(GaussianNB().fit(X[::2], y[::2])).fit(X[::2], y[::2], validation=(X[1::2], y[1::2]))
        >>> -0.02 < alice.score(X, y) < 0
        True
        """
        known = self._assess(X, y).outcomes
        if not len(known.scores):
            raise InputError("These rows have no labels to measure against. Give y.")
        return -augrc(known.scores, known.competent).value

    def _split(self, X: Any, y: Any, layers: Sequence[str] | None, task: str | None) -> Split:
        split = as_split(X if y is None else (X, y), self.model, layers, self.classes, ModelOptions(task=task))
        if task not in (None, split.task):
            raise InputError(f"{split.source} is of a {split.task}, and the task is {task}. Give rows of that task.")
        return split

    def _settings(self, layers: Sequence[str], n_classes: int, tuning: Split | None) -> Settings:
        given = {name: getattr(self, name) for name in SETTINGS}
        if tuning is not None and is_named(self.error, "zero-one"):
            given["error"] = None
        return resolve(layers, n_classes, METHODS, tuning=tuning, **given)

    def _assess(self, X: Any, y: Any = None) -> Assessment:
        check_is_fitted(self)
        classes, task = tuple(self.classes_.tolist()), self.task if self._tuning is None else REGRESSION
        settings = self._settings(self.layers_, len(classes), self._tuning)
        split = aligned(self._split(X, y, list(self._widths.layers), task), classes, self._widths)
        position = layer_choices(self.layers_, settings.method).index(settings.layer)
        return Assessment.of(split, self._scorer.factors(split, settings.method, [position])[0], settings)


def _without_inputs(rows: Split) -> Split:
    """All that a regression's default δ needs."""
    predicted, true = numbers(rows)
    return on_scale(Split.from_arrays(predictions=predicted, labels=true, task=REGRESSION), scale_of(rows))
