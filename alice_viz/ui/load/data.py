"""The Load page's first step: the data, with a preview and what was guessed of it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from alice_viz.data.columns import find_column
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.figures.inputs import labelled_pictures
from alice_viz.io.reader import Wanted
from alice_viz.io.readers import file_endings, read_file
from alice_viz.io.roles import USUAL_IDS, USUAL_TARGETS, likely_target, output_columns
from alice_viz.io.shard_folder import shard_files
from alice_viz.io.table import Table
from alice_viz.text import counted, listed, markdown
from alice_viz.ui import components
from alice_viz.ui.hosting import HOSTING
from alice_viz.ui.load.files import choose_file, session_folder

DATASETS = ("mnist", "fashion-mnist", "cifar10", "cifar100", "svhn")
_UPLOAD, _FOLDER, _NAMED = "Upload", "Pick from the folder", "A dataset by name"
_PREVIEW_ROWS = 6


@dataclass
class Data:
    """What the first step has settled.

    ``keywords`` are for `analyze`. ``outputs`` are the model's classes, where the data holds its outputs.
    """

    keywords: dict[str, Any]
    name: str
    from_folder: bool
    only_train: bool = False
    images: bool = False
    labels: Counter[str] = field(default_factory=Counter)
    outputs: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()


def data_step() -> Data | None:
    """None until training data has been given."""
    origins = [_UPLOAD, _FOLDER, _NAMED] if HOSTING.folder else [_UPLOAD, _NAMED]
    origin = st.segmented_control("Where is it?", origins, default=_UPLOAD, required=True, label_visibility="collapsed")
    if origin == _NAMED:
        name = st.selectbox("Dataset", DATASETS, width=260, help="torchvision downloads it on first use.")
        return Data({"train": name, "test": name}, name, from_folder=False, images=True)

    def choose(label: str, key: str, help: str) -> str | None:
        return choose_file(label, key, file_endings(), from_folder=origin == _FOLDER, folders=True, help=help)

    train = choose("Training data", "train", "A table, an array file, or images with a folder for each class.")
    with st.expander("Validation and test data, if you keep them apart"):
        validation = choose("Validation data", "validation", "Labelled rows that the model has never seen.")
        test = choose("Test data", "test", "The rows to look at. Labels are optional.")
    if train is None:
        return None
    data = Data(
        {"train": train, "validation": validation, "test": test},
        Path(train).name.partition(".")[0],
        origin == _FOLDER,
        only_train=not validation and not test,
    )
    content = read_preview(train)
    if isinstance(content, Table):
        return data if table_preview(content, data) else None
    _other_preview(content, data)
    return data


def read_preview(file: str) -> Any:
    """What a chosen file holds: a Table, a Dataset or a Split."""
    path = session_folder() / file
    with st.spinner("Reading the data"):
        try:
            return _read(path, path.stat().st_mtime_ns)
        except InputError as error:
            raise InputError(f"{path.name}: {str(error).removeprefix(f'{path}: ')}") from None


@st.cache_resource(max_entries=2, ttl=1800, show_spinner=False)
def _read(path: Path, written: int) -> Any:
    """Of a folder of shards, the first one."""
    shards = shard_files(path)
    content = read_file(shards[0].path if shards else path, Wanted(USUAL_TARGETS))
    if shards and isinstance(content, Table):
        return replace(content, notes=[*content.notes, f"This is the first of {counted(len(shards), 'shard')}."])
    return content


def table_preview(table: Table, data: Data) -> bool:
    """Whether a label has been chosen."""
    names, outputs = list(table.columns), output_columns(table.columns)
    st.dataframe(
        pd.DataFrame({name: list(table.columns[name][:_PREVIEW_ROWS]) for name in names[:100]}),
        hide_index=True,
    )
    st.caption(
        markdown(" ".join([f"{counted(len(table.lines), 'row')} and {counted(len(names), 'column')}.", *table.notes]))
    )
    own = [name for name in names if name not in outputs]

    def guessed(label: str, options: list[str], guess: str | None, **more: Any) -> str | None:
        return st.selectbox(label, options, index=options.index(guess) if guess in options else None, **more)

    with st.container(horizontal=True):
        target = guessed("Label", own, likely_target(table), placeholder="Choose the label's column")
        others = [name for name in own if name != target]
        id_column = guessed("Id", others, find_column(others, USUAL_IDS), placeholder="None")
        others = [name for name in others if name != id_column]
        ignored = st.multiselect("Shown, but not read by the model", others, placeholder="None")
    data.keywords |= {"target": target, "id": id_column, "ignore": ignored}
    data.labels = Counter(table.text(target).tolist()) if target else Counter()
    data.outputs, data.columns = tuple(outputs.values()), tuple(others)
    return target is not None


def _other_preview(content: Any, data: Data) -> None:
    if isinstance(content, Split):
        images, labels, data.outputs, data.columns = (
            content.images,
            content.label_names,
            content.classes,
            tuple(content.meta),
        )
        st.caption(markdown(f"{counted(len(content), 'row')}. Layers: {listed(content.layers) or 'none'}."))
    else:
        images, labels, data.columns = content.images.thumbnails, content.labels, tuple(content.columns)
        data.only_train &= content.parts is None
        st.caption(f"{counted(len(content), 'image')}.")
        for note in content.notes:
            st.warning(markdown(note), icon=":material/warning:")
    data.images = images is not None
    data.labels = Counter([] if labels is None else labels.tolist())
    if images is not None:
        components.panel("preview", labelled_pictures(images, labels, 12))
