"""The models of a comparison: `fit:` names, and users' own estimators."""

import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from alice_viz.bayes.classifier import BayesianSoftmax, require_sampler
from alice_viz.comparison.paired import TIE
from alice_viz.data.tasks import CLASSIFICATION, REGRESSION, TASKS, checked_task
from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest
from alice_viz.models.adapters import estimator_named
from alice_viz.models.base import first_line
from alice_viz.models.estimator_parts import is_regressor
from alice_viz.models.trained import BAYESIAN, fit_kind, fits_for, new_estimator
from alice_viz.text import listed

MOST_MODELS = 12


@dataclass(frozen=True)
class Candidate:
    """``make`` takes a seed, a number of rows and the task.

    ``own`` marks a user's estimator, and ``source`` its content. ``tasks`` are those that it can learn.
    """

    name: str
    make: Callable[[int, int, str], Any]
    own: bool
    source: str
    tasks: tuple[str, ...]

    def fitted(self, data: Any, targets: np.ndarray, seed: int, task: str = CLASSIFICATION) -> tuple[Any, float]:
        """A new estimator fitted to the data, and the seconds that took."""
        estimator = self.make(seed, len(targets), task)
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.attempt(lambda: estimator.fit(data, targets))
        return estimator, time.perf_counter() - start - getattr(estimator, "compile_seconds_", 0)

    def outputs(self, estimator: Any, data: Any, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities and predictions by position in ``labels``. A decision function stands in for logits."""
        if hasattr(estimator, "predict_proba"):
            probabilities = np.asarray(self.attempt(lambda: estimator.predict_proba(data)), dtype=np.float64)
        else:
            scores = np.asarray(self.attempt(lambda: estimator.decision_function(data)))
            probabilities = softmax(np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores, axis=1)
        if probabilities.shape[1:] != labels.shape or not np.isfinite(probabilities).all():
            raise InputError(f"{self.name} did not give {len(labels)} finite probabilities a row. Check its settings.")
        positions = {label: position for position, label in enumerate(labels.tolist())}

        def placed(answers: Any) -> np.ndarray:
            return np.array([positions[answer] for answer in np.ravel(answers).tolist()])

        columns = self.attempt(lambda: placed(getattr(estimator, "classes_", np.sort(labels))))
        return probabilities[:, np.argsort(columns)].clip(0, 1), self.attempt(lambda: placed(estimator.predict(data)))

    def values(self, estimator: Any, data: Any, n_rows: int) -> np.ndarray:
        """A regressor's predictions."""
        said = self.attempt(lambda: np.asarray(estimator.predict(data), dtype=np.float64).ravel())
        if len(said) != n_rows or not np.isfinite(said).all():
            raise InputError(f"{self.name} did not give one finite number a row. Check its settings.")
        return said

    def attempt(self, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        except Exception as error:  # the user's own code
            raise InputError(
                f"{self.name} failed on the table ({type(error).__name__}: {first_line(error)}). "
                "Check that it can be fitted to these columns, or leave it out."
            ) from error


def candidates(
    models: Sequence[Any] | Mapping[str, Any], *, priors: Mapping[str, float] | None = None, allow_pickle: bool = False
) -> list[Candidate]:
    """Each model is a `--model` text or an estimator. A `fit:` model that is named again gets another seed."""
    if isinstance(models, str) or not 2 <= len(models) <= MOST_MODELS:
        raise InputError(f"A comparison takes 2 to {MOST_MODELS} models. Name some, such as fit:forest fit:logistic.")
    given = list(models.values()) if isinstance(models, Mapping) else list(models)
    names = (
        list(models) if isinstance(models, Mapping) else [m if isinstance(m, str) else type(m).__name__ for m in given]
    )
    found: list[Candidate] = []
    for position, (name, model) in enumerate(zip(map(str, names), given, strict=True)):
        taken = {TIE, *(other.name for other in found)}
        shown = next(n for n in (name, *(f"{name} ({n})" for n in range(2, 2 * MOST_MODELS))) if n not in taken)
        if isinstance(model, str) and (kind := fit_kind(model)):
            repeats = sum(isinstance(earlier, str) and earlier == model for earlier in given[:position])
            found.append(_built_in(shown, kind, repeats, priors or {}))
        else:
            found.append(_own(shown, model, allow_pickle))
    return found


def common_task(models: Sequence[Candidate], stated: str | None) -> str | None:
    """The stated task, or a regression if a model is a regressor. None leaves it to the labels."""
    regressor = next((model.name for model in models if model.tasks == (REGRESSION,)), None)
    task = checked_task(stated) or (regressor and REGRESSION)
    if task and (unfit := next((model for model in models if task not in model.tasks), None)):
        why = f"the task is {task}" if stated else f"{regressor} is a regressor"
        kinds = listed(f"fit:{kind}" for kind in fits_for(task) if kind != "cnn")
        raise InputError(
            f"{unfit.name} is a {'classifier' if task == REGRESSION else 'regressor'}, and {why}. "
            f"Compare models of one task, such as {kinds}."
        )
    return task


def _built_in(name: str, kind: str, repeats: int, priors: Mapping[str, float]) -> Candidate:
    if kind == "cnn":
        raise InputError("fit:cnn reads images, and a table is compared here. Analyse each model and compare the runs.")
    if kind in BAYESIAN:
        require_sampler()

    def make(seed: int, n_rows: int, task: str) -> Any:
        estimator = new_estimator(kind, (seed + 1_000_003 * repeats) % 2**32, n_rows, task)
        return estimator.set_params(**priors) if isinstance(estimator, BayesianSoftmax) else estimator

    return Candidate(
        name, make, False, f"{kind} {repeats} {dict(priors)}", tuple(task for task in TASKS if kind in fits_for(task))
    )


def _own(name: str, model: Any, allow_pickle: bool) -> Candidate:
    source = ""
    if isinstance(model, str):
        file = Path(model if Path(model).is_file() else model.rpartition(":")[0])
        model, source = estimator_named(model, allow_pickle=allow_pickle), digest(file.read_bytes())
    can_fit = hasattr(model, "fit") and hasattr(model, "get_params") and not isinstance(model, type)
    task = REGRESSION if can_fit and is_regressor(model) else CLASSIFICATION
    can_score = task == REGRESSION or hasattr(model, "predict_proba") or hasattr(model, "decision_function")
    if not (can_fit and can_score):
        raise InputError(
            f"{name} is a {type(model).__name__}, which cannot be trained on each split. "
            "Give a scikit-learn classifier with predict_proba or decision_function, or a regressor."
        )
    return Candidate(name, lambda seed, n_rows, task: clone(model), True, source, (task,))
