"""The fits that read many rows, on a cluster's worker, so that the client's memory does not grow with them."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from alice_viz.data.dataset import Dataset
from alice_viz.execution.cache import Memo
from alice_viz.execution.cluster import on_one_worker
from alice_viz.execution.workers import CLUSTER
from alice_viz.models.base import Model
from alice_viz.models.trained import restore

T = TypeVar("T")


def fitting_on_workers(memo: Memo) -> Memo:
    """The cache stays on this machine. So does a closure, as its arguments are not all that it reads."""

    def remembered(fit: Callable[..., T], *arguments: Any) -> T:
        if "<locals>" in fit.__qualname__:
            return memo(fit, *arguments)
        return memo(wraps(fit)(lambda *given: on_one_worker(fit, *given)), *arguments)

    return remembered if CLUSTER.get() else memo


def trained(train: Callable[..., Model], kind: str, rows: Dataset, *arguments: Any) -> Model:
    """``train(kind, rows, *arguments)``. A model of images is trained here, on pixels that the workers read."""
    if rows.images or not CLUSTER.get():
        return train(kind, rows, *arguments)
    name, classes, files, preprocessing, task = on_one_worker(_model_training, train, kind, rows, *arguments)
    model = restore(name, classes or (), files)
    model.preprocessing, model.task = preprocessing, task
    return model


def _model_training(train: Callable[..., Model], *arguments: Any) -> tuple[Any, ...]:
    model = train(*arguments)
    return model.name, model.classes, model.files, model.preprocessing, model.task
