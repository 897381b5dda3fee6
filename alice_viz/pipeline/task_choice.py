"""Which task an analysis has, and the options that a regression has no use for."""

from collections.abc import Iterable
from dataclasses import replace

from alice_viz.data.dataset import Dataset
from alice_viz.data.split import Split
from alice_viz.data.tasks import CLASSIFICATION, REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.models.trained import LINEAR, fit_kind, require_fit
from alice_viz.pipeline.sources import Request


def with_task(request: Request, task: str | None) -> Request:
    """The request once its task is known. None leaves it open."""
    if task is None:
        return request
    if kind := fit_kind(request.model):
        require_fit(kind, task)
    if task == REGRESSION:
        _refuse_options_on_classes(request)
    return replace(request, roles=replace(request.roles, task=task), options=replace(request.options, task=task))


def stated_task(request: Request) -> str | None:
    """What is known before a model is loaded or a file is read."""
    has_values = any(isinstance(source, Split) and source.scale for source in request.sources.values())
    return request.task or (REGRESSION if has_values or fit_kind(request.model) == LINEAR else None)


def require_task(parts: Iterable[Dataset | Split], task: str | None) -> None:
    for part in parts:
        if isinstance(part, Split) and task not in (None, part.task):
            whose = "regressor" if part.scale else "classifier"
            raise InputError(
                f"{part.source} holds a {whose}'s output, and the task is {task}. "
                "Give every split from the same model, and leave --task out."
            )


def _refuse_options_on_classes(request: Request) -> None:
    causes = {
        "classes": (request.classes is not None, "its label is a number"),
        "probabilities": (request.roles.probabilities, "its model gives one number, which --prediction names"),
        "top-probability": (request.roles.top_probability, "its model gives one number, which --prediction names"),
        "decision-threshold": (request.decision_threshold is not None, "its model makes no decision"),
        "second-opinion": (set(request.second_opinions) - {"auto"}, "a second opinion judges a choice, not a number"),
    }
    for option, (given, cause) in causes.items():
        if given:
            remedy = "Leave it out" + ("" if request.task else f", or give a classifier with --task {CLASSIFICATION}")
            raise InputError(f"--{option} does not apply to a regression: {cause}. {remedy}.")
