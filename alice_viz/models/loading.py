"""From the text of `--model` to a model."""

import contextlib
import importlib.util
import inspect
import logging
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from alice_viz.data.labels import distinct_names
from alice_viz.exceptions import InputError
from alice_viz.models.base import Model, ModelOptions, first_line
from alice_viz.models.estimators import Estimator, read_pickle, read_skops
from alice_viz.models.trained import FITS
from alice_viz.pipeline.extraction import is_network
from alice_viz.text import listed

FORMS = "torchvision:NAME, hf:NAME, FILE.py:FUNCTION, a .skops, .joblib or .pkl file, or fit:NAME"
_ESTIMATOR_ENDINGS = (".skops", ".joblib", ".pkl", ".pickle")

logger = logging.getLogger(__name__)


def fit_kind(spec: str | None) -> str | None:
    """ "forest" for "fit:forest", and None for a model that is already trained."""
    if spec is None or not spec.startswith("fit:"):
        return None
    if spec[4:] not in FITS:
        raise InputError(
            f"{spec} is nothing that can be trained. Choose one of: {listed(f'fit:{name}' for name in FITS)}."
        )
    return spec[4:]


def load_model(spec: str, options: ModelOptions) -> Model:
    """Any form but ``fit:``."""
    try:
        model = _load(spec, options)
    except InputError as error:
        raise InputError(f"{spec}: {error}") from None
    model.origin = (spec, options)
    return model


def estimator_named(spec: str, *, allow_pickle: bool) -> Any:
    """What FILE.py:FUNCTION returns or an estimator's file holds, fitted or not."""
    file, _, function = spec.rpartition(":")
    try:
        if file.endswith(".py") and function.isidentifier():
            return _call(Path(file), function)
        if Path(spec).suffix.lower() not in _ESTIMATOR_ENDINGS:
            raise InputError("This is nothing to train. Give fit:NAME, FILE.py:FUNCTION or an estimator's file.")
        return _read_estimator(Path(spec), allow_pickle)
    except InputError as error:
        raise InputError(f"{spec}: {error}") from None


def _read_estimator(path: Path, allow_pickle: bool) -> Any:
    if not path.is_file():
        raise InputError("There is no such file. Check its path.")
    return read_skops(path.read_bytes()) if path.suffix.lower() == ".skops" else read_pickle(path, allowed=allow_pickle)


def warn_of_idle_options(options: ModelOptions, *used: str) -> None:
    for name, value in asdict(options).items():
        if value and name not in used:
            logger.warning("--%s has no effect with this model.", name.replace("_", "-"))


def _load(spec: str, options: ModelOptions) -> Model:
    form, _, name = spec.partition(":")
    if form == "torchvision":
        from alice_viz.models.vision import load_torchvision

        warn_of_idle_options(options, "weights", "image_size", "mean", "std")
        return load_torchvision(name, options)
    if form == "hf":
        from alice_viz.models.hub import load_hub

        warn_of_idle_options(options)
        return load_hub(name)
    file, _, function = spec.rpartition(":")
    if file.endswith(".py") and function.isidentifier():
        return _from_function(spec, _call(Path(file), function), options)

    path, ending = Path(spec), Path(spec).suffix.lower()
    if ending in (".pt", ".pth", ".th", ".ckpt", ".safetensors"):
        raise InputError(
            f"A checkpoint does not name its architecture. Give --model torchvision:NAME --weights {spec}."
        )
    if ending not in _ESTIMATOR_ENDINGS:
        raise InputError(f"This is no form of model. Give {FORMS}.")
    warn_of_idle_options(options, *(["allow_pickle"] if ending != ".skops" else []))
    return Estimator(spec, _read_estimator(path, options.allow_pickle))


def _call(file: Path, function: str) -> Any:
    """Run the user's own file, as Python would: with its folder on the path."""
    found = importlib.util.spec_from_file_location(f"_alice_viz_model_{file.stem}", file)
    if not file.is_file() or found is None or found.loader is None:
        raise InputError(f"There is no file {file}. Check its path.")
    module = sys.modules[found.name] = importlib.util.module_from_spec(found)
    sys.path.insert(0, str(file.resolve().parent))
    try:
        with contextlib.redirect_stdout(sys.stderr):  # standard output is for results
            found.loader.exec_module(module)
            if callable(getattr(module, function, None)):
                return getattr(module, function)()
    except (Exception, SystemExit) as error:  # the user's own code
        raise InputError(
            f"It raised {type(error).__name__}: {first_line(error)}. Make it run by itself first."
        ) from None
    own = [name for name, value in inspect.getmembers(module) if getattr(value, "__module__", None) == found.name]
    raise InputError(
        f"It has no function called {function!r}. Name one that returns the model: {listed(own) or 'it has none'}."
    )


def _from_function(spec: str, returned: Any, options: ModelOptions) -> Model:
    model, prepare = returned if isinstance(returned, tuple | list) and len(returned) == 2 else (returned, None)
    if prepare is not None and not callable(prepare):
        raise InputError("What it returns after the model is no function. Return the model, or (model, preprocessing).")
    if not is_network(model):
        warn_of_idle_options(options)
        return Estimator(spec, model, prepare)
    from alice_viz.models.networks import Network, plain_preprocessing

    words = "the function's own" if prepare else "images are scaled to 0-1, and columns are read as they are"
    warn_of_idle_options(options, *(() if prepare else ("image_size", "mean", "std")))
    if prepare is None and (options.image_size or options.mean or options.std):
        prepare, words = plain_preprocessing(options)
    named = getattr(model, "classes", None)
    return Network(
        spec,
        model,
        prepare,
        classes=distinct_names(named) if isinstance(named, list | tuple) else None,
        preprocessing=words,
    )
