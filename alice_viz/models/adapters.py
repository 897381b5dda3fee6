"""The registry of model adapters. One that is listed here serves `--model` and Python alike."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from alice_viz.data.labels import distinct_names
from alice_viz.data.tasks import CLASSIFICATION, REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.execution.memory import telling_of_memory
from alice_viz.models import estimator_files, functions
from alice_viz.models.base import Adapter, Model, ModelOptions
from alice_viz.models.estimators import Estimator

_CHECKPOINT_ENDINGS = (".pt", ".pth", ".th", ".ckpt", ".safetensors", ".pt2", ".torchscript")


def load_model(given: Any, options: ModelOptions) -> Model:
    """From a Python object, or from any `--model` text but ``fit:``."""
    given = model_text(given)
    if not isinstance(given, str):
        model = _loaded(given, options)
        model.native = True
        return model
    try:
        model = _loaded(given, options)
    except InputError as error:
        raise InputError(f"{given}: {error}") from None
    model.origin = (_anywhere(given), replace(options, weights=options.weights and options.weights.resolve()))
    return model


@telling_of_memory()
def _loaded(given: Any, options: ModelOptions) -> Model:
    """A model that names its classes is a classifier, and one that does not tell has the task that was asked for."""
    model = _adapter_for(given).load(given, options)
    own = model.task or (CLASSIFICATION if model.classes else None)
    if own and options.task and own != options.task:
        kind, other = ("regressor", "classifier") if own == REGRESSION else ("classifier", "regressor")
        raise InputError(f"The model is a {kind}, and the task is {options.task}. Give a {other}, or the task {own}.")
    model.task = own or options.task
    return model


def model_text(given: Any) -> Any:
    """A path as text, and anything else as it is."""
    return os.fspath(given) if isinstance(given, os.PathLike) else given


def model_forms() -> str:
    """What `--model` takes, in words."""
    forms = [adapter.form for adapter in ADAPTERS.values() if adapter.form]
    return f"{', '.join(forms)}, or fit:NAME"


def estimator_named(spec: str, *, allow_pickle: bool) -> Any:
    """What FILE.py:FUNCTION returns or an estimator's file holds, fitted or not."""
    try:
        if functions.is_function(spec):
            return functions.call(spec)
        if not _is_estimator_file(spec):
            raise InputError("This is nothing to train. Give fit:NAME, FILE.py:FUNCTION or an estimator's file.")
        return estimator_files.read_estimator(Path(spec), allow_pickle=allow_pickle)
    except InputError as error:
        raise InputError(f"{spec}: {error}") from None


def _adapter_for(given: Any) -> Adapter:
    for adapter in reversed(ADAPTERS.values()):
        if adapter.accepts(given):
            return adapter
    if Path(given).suffix.lower() in _CHECKPOINT_ENDINGS:
        raise InputError(
            f"A checkpoint does not name its architecture. Give --model torchvision:NAME --weights {given}, "
            "or timm:NAME. For a TorchScript or exported program, which holds code, give FILE.py:FUNCTION."
        )
    raise InputError(f"This is no form of model. Give {model_forms()}.")


def _anywhere(spec: str) -> str:
    """The text with the file or folder that it names made absolute, as a worker has a working folder of its own."""
    (form, _, name), (file, _, function) = spec.partition(":"), spec.rpartition(":")
    if functions.is_function(spec):
        return f"{Path(file).resolve()}:{function}"
    if Path(spec).exists():
        return str(Path(spec).resolve())
    return f"{form}:{Path(name).resolve()}" if form in ("hf", "timm") and Path(name).is_dir() else spec


def _is_network(given: Any) -> bool:
    # Whoever holds a torch module has imported torch, so nobody else pays for the import.
    return "torch" in sys.modules and isinstance(
        given, (sys.modules["torch"].nn.Module, sys.modules["torch"].export.ExportedProgram)
    )


def _is_estimator_file(given: Any) -> bool:
    return isinstance(given, str) and Path(given).suffix.lower() in estimator_files.ENDINGS


def _estimator(estimator: Any, options: ModelOptions) -> Model:
    options.warn_of_idle()
    return Estimator(type(estimator).__name__, estimator, recipe=options.recipe, task=options.task)


def _network(module: Any, options: ModelOptions) -> Model:
    from alice_viz.models.networks import network_of

    return network_of(type(module).__name__, module, options, None)


def _estimator_file(spec: str, options: ModelOptions) -> Model:
    if spec.lower().endswith(".skops"):
        options.warn_of_idle()
    else:
        options.warn_of_idle("allow_pickle")
    estimator = estimator_files.read_estimator(Path(spec), allow_pickle=options.allow_pickle)
    return Estimator(spec, estimator, recipe=options.recipe, task=options.task)


def _function(spec: str, options: ModelOptions) -> Model:
    returned = functions.call(spec)
    model, prepare = returned if isinstance(returned, tuple | list) and len(returned) == 2 else (returned, None)
    if prepare is not None and not callable(prepare):
        raise InputError("What it returns after the model is no function. Return the model, or (model, preprocessing).")
    if _is_network(model):
        from alice_viz.models.networks import network_of

        named = getattr(model, "classes", None)
        network = network_of(spec, model, options, prepare)
        return replace(network, classes=distinct_names(named) if isinstance(named, list | tuple) else None)
    if prepare is None and not isinstance(model, str):
        return replace(_adapter_for(model).load(model, options), name=spec)
    options.warn_of_idle()
    return Estimator(spec, model, prepare, options.recipe, task=options.task)


def _hub(spec: str, options: ModelOptions) -> Model:
    from alice_viz.models.hub import load_hub

    options.warn_of_idle()
    return load_hub(spec.removeprefix("hf:"), options)


def _torchvision(spec: str, options: ModelOptions) -> Model:
    from alice_viz.models.vision import load_torchvision

    options.warn_of_idle("weights", "image_size", "mean", "std")
    return load_torchvision(spec.removeprefix("torchvision:"), options)


def _timm(spec: str, options: ModelOptions) -> Model:
    from alice_viz.models.timm_models import load_timm

    options.warn_of_idle("weights", "image_size", "mean", "std")
    return load_timm(spec.removeprefix("timm:"), options)


def _onnx(spec: str, options: ModelOptions) -> Model:
    from alice_viz.models.onnx_models import load_onnx

    options.warn_of_idle("image_size", "mean", "std")
    return load_onnx(spec, options)


def _text(test: Callable[[str], bool]) -> Callable[[Any], bool]:
    return lambda given: isinstance(given, str) and test(given)


ADAPTERS = {
    adapter.name: adapter
    for adapter in (
        Adapter("estimator", None, lambda given: not isinstance(given, str), _estimator),
        Adapter("network", None, _is_network, _network),
        Adapter("estimator file", "a .skops, .joblib or .pkl file", _is_estimator_file, _estimator_file),
        Adapter("onnx", "an .onnx file", _text(lambda spec: spec.lower().endswith(".onnx")), _onnx),
        Adapter("function", "FILE.py:FUNCTION", _text(functions.is_function), _function),
        Adapter("hub", "hf:NAME, hf:FOLDER", _text(lambda spec: spec.startswith("hf:")), _hub),
        Adapter("torchvision", "torchvision:NAME", _text(lambda spec: spec.startswith("torchvision:")), _torchvision),
        Adapter("timm", "timm:NAME", _text(lambda spec: spec.startswith("timm:")), _timm),
    )
}
"""From the general to the particular: the last one that accepts a model loads it."""
