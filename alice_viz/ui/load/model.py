"""The Load page's second step: the model, and which of its outputs is which class.

No form that runs code is offered here: neither a pickle nor a Python file.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from alice_viz.data.labels import UNKNOWN, class_names, match
from alice_viz.exceptions import InputError
from alice_viz.execution.jobs import Job
from alice_viz.models.trained import FITS
from alice_viz.text import counted, listed, markdown
from alice_viz.ui import background
from alice_viz.ui.load.data import Data
from alice_viz.ui.load.files import choose_file, session_folder

_OWN, _FIT, _VISION, _HUB, _SKOPS = (
    "Its outputs are in the data",
    "Train one here",
    "torchvision",
    "Hugging Face",
    "skops file",
)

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


def model_step(data: Data) -> dict[str, Any] | None:
    """The model's keywords for `analyze`, or None until it is complete."""
    forms = [*([_OWN] if data.outputs else []), _FIT, _VISION, _HUB, _SKOPS]
    form = st.segmented_control(
        "What kind of model?", forms, default=forms[0], required=True, label_visibility="collapsed"
    )
    if form == _OWN:
        return {"classes": _matching(data, list(data.outputs))} if len(data.outputs) > 1 else {}
    if form == _FIT:
        usual = list(FITS).index("cnn" if data.images else "forest")
        kind = st.selectbox("Model", list(FITS), index=usual, format_func=FITS.__getitem__, width=320)
        if counts := [f"{name or 'no label'} ({count:,})" for name, count in data.labels.most_common()]:
            st.caption(markdown(f"Classes: {listed(counts)}."))
        return {"model": f"fit:{kind}"}

    weights = size = None
    if form == _VISION:
        with st.container(horizontal=True):
            name = st.selectbox(
                "Architecture",
                _ARCHITECTURES,
                accept_new_options=True,
                help="Type any other torchvision classifier's name.",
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
        spec = f"torchvision:{name}" if weights or st.checkbox("Use torchvision's own ImageNet weights") else None
    elif form == _HUB:
        spec = _hub_model(data)
    else:
        spec = choose_file("A scikit-learn model, saved with skops", "model", ("skops",), from_folder=data.from_folder)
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
    return {"model": spec, "weights": weights, "image_size": size, "classes": _matching(data, about["classes"])}


def _hub_model(data: Data) -> str | None:
    name = st.text_input(
        "Name on the hub", placeholder="distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    ).strip()
    if name and not re.fullmatch(r"\w[\w.-]{0,95}(/\w[\w.-]{0,95})?", name):
        raise InputError(f"{name} is no name on the hub. Give one such as microsoft/resnet-50.")
    folder = choose_file("Or a model's folder", "hub", (), from_folder=True, folders=True) if data.from_folder else None
    return f"hf:{folder or name}" if folder or name else None


@st.cache_resource(max_entries=8, show_spinner=False)
def _described(spec: str, weights: str | None, size: int | None, folder: Path, written: str) -> dict[str, Any]:
    return Job(background.describe_model, {"spec": spec, "weights": weights, "image_size": size}, folder=folder).wait()


def _matching(data: Data, named: list[str] | None) -> list[str] | str | None:
    """Show how the labels fall on the model's outputs, and let the user rename those."""
    labels = [name for name in data.labels if name]
    if named is None or named == list(class_names(None, len(named))):
        if not labels or all(name.lstrip("-").isdecimal() for name in labels):
            return None
        order = st.multiselect(
            "The classes, in the order of the model's outputs",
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
    (session_folder() / "classes.txt").write_text("\n".join(names), encoding="utf-8")
    return "classes.txt"
