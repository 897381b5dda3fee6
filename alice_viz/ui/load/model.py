"""The Load page's second step: the model, and which of its outputs is which class.

No form that runs code is offered here: neither a pickle nor a Python file.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import UNKNOWN, class_names, match
from alice_viz.data.split import Split, numbers, scale_of
from alice_viz.data.tasks import REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.execution.files import write_file
from alice_viz.io.amounts import label_amounts
from alice_viz.models.matching import amounts_to_learn, classes_to_learn
from alice_viz.models.trained import fits_for
from alice_viz.pipeline.doubts import far_below_chance, stray_answers, stray_values, unknown_labels
from alice_viz.pipeline.leaks import label_leak
from alice_viz.pipeline.logs import log_split, telling_columns
from alice_viz.text import amount, counted, listed, markdown
from alice_viz.ui import background, tasks
from alice_viz.ui.load.columns import reading
from alice_viz.ui.load.data import Data
from alice_viz.ui.load.files import CLASSES_FILE, choose_file, session_folder
from alice_viz.ui.load.remedies import CONTROLS, FIT_FORM, OWN_OUTPUTS_FORM, in_page_words

_VISION, _TIMM, _HUB, _SKOPS, _ONNX = "torchvision", "timm", "Hugging Face", "skops file", "ONNX file"

_ARCHITECTURES = (
    "resnet18",
    "resnet34",
    "resnet50",
    "mobilenet_v3_small",
    "efficientnet_b0",
    "convnext_tiny",
    "densenet121",
    "vgg16",
    "vit_b_16",
)


_TIMM_MODELS = ("resnet18.a1_in1k", "resnet50.a1_in1k", "convnext_tiny", "vit_base_patch16_224")


def model_step(data: Data) -> dict[str, Any] | None:
    """The model's keywords for `analyze`, or None until it is complete."""
    holds_outputs, has_labels = data.is_log or bool(data.outputs), data.has_labels or data.rows is None
    forms = [*[OWN_OUTPUTS_FORM] * holds_outputs, FIT_FORM, _VISION, _TIMM, _HUB, _SKOPS, _ONNX]
    form = st.segmented_control(
        "What kind of model?", forms, default=forms[0], required=True, label_visibility="collapsed", key=data.form_key
    )
    if data.is_regression and not data.has_labels:
        st.info("A regression needs the true amounts. Choose the label's column above.", icon=":material/info:")
        return None
    if form == OWN_OUTPUTS_FORM and data.is_regression:
        _describe_predictions(data)
        return {}
    if form == OWN_OUTPUTS_FORM:
        return _log_keywords(data, data.rows) if data.rows else {"classes": _matching(data, list(data.outputs))}
    if form == FIT_FORM:
        if not has_labels:
            st.info("Choose the label's column above. A model is trained on it.", icon=":material/info:")
            return None
        fits = fits_for(REGRESSION if data.is_regression else None)
        usual = list(fits).index("cnn" if data.images else "forest")
        kind = st.selectbox("Model", list(fits), index=usual, format_func=fits.__getitem__, width=320)
        if data.is_regression:
            _describe_amounts(data)
            return {"model": f"fit:{kind}"}
        named = _named_classes(data)
        if data.rows:
            _warn(classes_to_learn(data.rows, named, data.keywords.get("task")).doubts)
        if counts := [f"{name or 'no label'} ({count:,})" for name, count in data.labels.most_common()]:
            st.caption(markdown(f"Classes: {listed(counts)}."))
        return {"model": f"fit:{kind}", "classes": named and _classes(named)}

    weights = size = None
    if form in (_VISION, _TIMM):
        with st.container(horizontal=True):
            name = st.selectbox(
                "Architecture",
                _ARCHITECTURES if form == _VISION else _TIMM_MODELS,
                accept_new_options=True,
                help=f"Type any other {form} {'architecture' if data.is_regression else 'classifier'}'s name.",
            )
            size = st.number_input(
                "Image size",
                8,
                1024,
                None,
                placeholder="The architecture's own",
                help="In pixels, as in training.",
            )
        weights = choose_file(
            "Checkpoint",
            "weights",
            ("pt", "pth", "th", "ckpt", "bin", "safetensors"),
            from_folder=data.from_folder,
        )
        if not re.fullmatch(r"\w[\w.-]*", name) or (session_folder() / name).exists():
            raise InputError(f"{name} is no name of an architecture. Give one such as resnet18.")
        has_weights = weights or (not data.is_regression and st.checkbox(f"Use {form}'s own ImageNet weights"))
        spec = f"{form}:{name}" if has_weights else None
    elif form == _ONNX:
        label = "A model with its weights in one file"
        spec = choose_file(label, "onnx", ("onnx",), from_folder=data.from_folder, is_model=True)
    elif form == _HUB:
        spec = _hub_model(data)
    else:
        label = "A scikit-learn model, saved with skops"
        spec = choose_file(label, "model", ("skops",), from_folder=data.from_folder, is_model=True)
        st.caption("A pickle can run code, so it is accepted only on the command line.")
    if spec is None:
        return None
    written = [
        file.stat().st_mtime_ns for path in (spec, weights) if path and (file := session_folder() / path).is_file()
    ]
    with st.spinner("Loading the model"):
        about = _described(spec, weights, size, session_folder(), str(written))
    if about["preprocessing"]:
        st.caption(markdown(f"Preprocessing: {about['preprocessing']}."))
    keywords = {"model": spec, "weights": weights, "image_size": size}
    if data.is_regression and about["classes"]:
        raise InputError("The model is a classifier, and the task is regression. Give a regressor.")
    if data.is_regression or about["task"] == REGRESSION:
        return keywords | {"task": data.keywords.get("task") or REGRESSION}
    return keywords | {"classes": _matching(data, about["classes"])}


def _describe_predictions(data: Data) -> None:
    """A regressor's error goes into the reading at the top of the page."""
    outputs = log_split(data.rows, None, None, REGRESSION)[0] if data.rows else data.content
    assert isinstance(outputs, Split)
    if data.rows:
        data.heading.markdown(reading(data.rows, outputs))
    st.caption(_label_range(numbers(outputs)[1], scale_of(outputs).unit))
    _warn(
        [far_below_chance(outputs), stray_values(outputs), telling_columns(data.rows, outputs) if data.rows else None]
    )


def _describe_amounts(data: Data) -> None:
    if not isinstance(rows := data.content, Dataset):
        return
    labels = amounts_to_learn(rows)
    st.caption(_label_range(labels, label_amounts(rows)[1]))
    _warn([label_leak(rows, labels)])


def _label_range(labels: np.ndarray, unit: str) -> str:
    least, median, most = (amount(value, unit, 6) for value in np.nanquantile(labels, [0, 0.5, 1]))
    gaps = int(np.isnan(labels).sum())
    missing = f" It is missing in {counted(gaps, 'row')}." if gaps else ""
    return markdown(f"The label runs from {least} to {most}, and its median is {median}.{missing}")


def _log_keywords(data: Data, rows: Dataset) -> dict[str, Any]:
    """The log's accuracy goes into the reading at the top of the page."""
    with st.container(horizontal=True):
        named = _named_classes(data)
        words = "For two classes: the model says the second from this probability on."
        threshold = st.number_input(
            CONTROLS["decision-threshold"], 0.0, 1.0, None, 0.05, "%g", placeholder="As logged", help=words, width=200
        )
    outputs, doubts = log_split(rows, named, threshold, data.keywords.get("task"))
    data.heading.markdown(reading(rows, outputs))
    st.caption(markdown(f"Classes: {listed(outputs.classes, 20)}."))
    _warn([*doubts, far_below_chance(outputs), unknown_labels(outputs, "these rows"), stray_answers(outputs)])
    return {"classes": named and _classes(named), "decision_threshold": threshold}


def _named_classes(data: Data) -> list[str] | None:
    labels = [name for name, _ in data.labels.most_common(1000) if name]
    named = st.multiselect(CONTROLS["classes"], labels, placeholder="As the data shows them", accept_new_options=True)
    return named if len(named) > 1 else None


def _warn(doubts: Iterable[str | None]) -> None:
    for doubt in filter(None, doubts):
        st.warning(in_page_words(doubt), icon=":material/warning:")


def _hub_model(data: Data) -> str | None:
    example = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    name = st.text_input("Name on the hub", placeholder="owner/name" if data.is_regression else example).strip()
    if name and not re.fullmatch(r"\w[\w.-]{0,95}(/\w[\w.-]{0,95})?", name):
        raise InputError(f"{name} is no name on the hub. Give one such as microsoft/resnet-50.")
    folder = choose_file("Or a model's folder", "hub", (), from_folder=True, folders=True) if data.from_folder else None
    return f"hf:{folder or name}" if folder or name else None


@st.cache_resource(max_entries=8, show_spinner=False)
def _described(spec: str, weights: str | None, size: int | None, folder: Path, written: str) -> dict[str, Any]:
    return tasks.result_of(background.describe_model, {"spec": spec, "weights": weights, "image_size": size}, folder)


def _matching(data: Data, named: list[str] | None) -> list[str] | str | None:
    """Show how the labels fall on the model's outputs, and let the user rename those."""
    labels = [name for name in data.labels if name]
    if named is None or named == list(class_names(None, len(named))):
        if not labels or all(name.lstrip("-").isdecimal() for name in labels):
            return None
        order = st.multiselect(
            CONTROLS["classes"],
            labels[:1000],
            placeholder="Match them by the model's predictions",
            help="The model does not name its outputs. Choose every class in order, or leave this empty.",
        )
        return _classes(order) if len(order) > 1 else None
    with st.expander("The model's classes: rename one to match your labels"):
        outputs = pd.DataFrame({"The model's name": named, "Your label": named})
        edited = st.data_editor(
            outputs, disabled=["The model's name"], key=f"classes_{hash(tuple(named))}", height="auto"
        )
    names = list(
        class_names(
            [given or own for given, own in zip(edited["Your label"].fillna(""), named, strict=True)],
            len(named),
        )
    )
    if labels:
        codes = match(np.array(labels), tuple(names))[0]
        unknown = [
            f"{name} ({counted(data.labels[name], 'row')})"
            for name, code in zip(labels, codes, strict=True)
            if code == UNKNOWN
        ]
        pairs = [f"{name} = {named[code]}" for name, code in zip(labels, codes, strict=True) if code >= 0]
        st.caption(markdown(f"Labels and the model's classes: {listed(pairs) or 'none match'}."))
        if unknown:
            st.warning(
                markdown(f"No class of the model, so always a failure: {listed(unknown)}."),
                icon=":material/warning:",
            )
    return None if names == named else _classes(names)


def _classes(names: list[str]) -> list[str] | str:
    """A file stands for names that would not fit in the command that the page shows."""
    if len(names) <= 30 and not any(name.startswith("-") for name in names):
        return names
    write_file(session_folder() / CLASSES_FILE, "\n".join(names).encode())
    return CLASSES_FILE
