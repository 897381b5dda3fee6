"""The Load page's first step: the data, with a preview and what was guessed of it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from alice_viz.data.dataset import Dataset
from alice_viz.data.schema import IMAGE, NUMBER, PREDICTION
from alice_viz.data.split import Split, numbers
from alice_viz.data.tasks import REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.figures.inputs import labelled_pictures
from alice_viz.io.amounts import label_amounts
from alice_viz.io.reader import Wanted
from alice_viz.io.readers import file_endings, read_file
from alice_viz.io.reading import shown_task
from alice_viz.io.recognition import tally
from alice_viz.io.roles import USUAL_TARGETS
from alice_viz.io.shard_folder import shard_files
from alice_viz.io.table import Table
from alice_viz.text import counted, listed, markdown
from alice_viz.ui import components
from alice_viz.ui.hosting import HOSTING
from alice_viz.ui.load.columns import (
    column_controls,
    guessed,
    label_numbers,
    read_rows,
    reading,
    show_rows,
    show_schema,
)
from alice_viz.ui.load.files import choose_file, session_folder
from alice_viz.ui.load.remedies import CONTROLS, FIT_FORM, OWN_OUTPUTS_FORM, TASK_KEY, in_page_words
from alice_viz.ui.load.task import TaskIsOpen, asked_task, task_choice

DATASETS = ("mnist", "fashion-mnist", "cifar10", "cifar100", "svhn")
_UPLOAD, _FOLDER, _NAMED = "Upload", "Pick from the folder", "A dataset by name"
_OUTPUT_KEYWORDS = ("prediction", "probabilities", "top_probability")


@dataclass
class Data:
    """What the first step has settled.

    ``keywords`` are for `analyze`, with the first file as the training rows. ``outputs`` are the model's classes, where
    the data holds its outputs. ``rows`` are a table's, and ``heading`` is where their reading is stated.
    ``content`` is what the first file holds, of whatever kind. A regression has ``amounts`` and no ``labels``.
    """

    keywords: dict[str, Any]
    name: str
    from_folder: bool
    only_train: bool = False
    images: bool = False
    labels: Counter[str] = field(default_factory=Counter)
    outputs: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    is_log: bool = False
    rows: Dataset | None = None
    heading: Any = None
    content: Dataset | Split | None = None
    amounts: np.ndarray | None = None

    @property
    def is_regression(self) -> bool:
        return self.amounts is not None

    @property
    def has_labels(self) -> bool:
        return any(self.labels) if self.amounts is None else not np.isnan(self.amounts).all()

    @property
    def form_key(self) -> str:
        """Each file has its own choice of model, so that a log never inherits one that is to be trained."""
        return f"form_{self.keywords['train']}_{self.is_log}"


def data_step() -> Data | None:
    """None until data has been given, and its task is clear."""
    st.session_state[TASK_KEY] = None
    origins = [_UPLOAD, _FOLDER, _NAMED] if HOSTING.folder else [_UPLOAD, _NAMED]
    origin = st.segmented_control("Where is it?", origins, default=_UPLOAD, required=True, label_visibility="collapsed")
    if origin == _NAMED:
        name = st.selectbox("Dataset", DATASETS, width=260, help="torchvision downloads it on first use.")
        return Data({"train": name, "test": name}, name, from_folder=False, images=True)

    def choose(key: str, help: str) -> str | None:
        return choose_file(CONTROLS[key], key, file_endings(), from_folder=origin == _FOLDER, folders=True, help=help)

    train = choose(
        "train", "A log of a model's predictions, a table, an array file, or images in a folder for each class."
    )
    with st.expander("Validation and test data, if you keep them apart"):
        validation = choose(
            "validation", "Labelled rows that the model has never seen. The first file is then its training data."
        )
        test = choose("test", "The rows to look at. Labels are optional.")
    if train is None:
        return None
    data = Data(
        {"train": train, "validation": validation, "test": test},
        Path(train).name.partition(".")[0],
        origin == _FOLDER,
        only_train=not validation,
    )
    has_lines = Path(train).suffix.lower() in (".csv", ".tsv", ".txt", ".data", ".gz", ".xlsx")
    data.keywords["no_header"] = has_lines and st.checkbox(CONTROLS["no-header"], key=f"no_header_{train}")
    try:
        content = _content(data)
        if isinstance(content, Table):
            _table_preview(content, data)
        else:
            _other_preview(content, data)
    except TaskIsOpen:
        return None
    return data


def _content(data: Data) -> Any:
    """An array file of whole predictions alone can only be read once the task is chosen."""
    file, no_header = data.keywords["train"], data.keywords["no_header"]
    try:
        return read_preview(file, no_header=no_header)
    except InputError as error:
        if "--task" not in str(error):
            raise
    data.keywords["task"] = asked_task("It holds predictions and nothing that tells what they mean.", file)
    return read_preview(file, no_header=no_header, task=data.keywords["task"])


def read_preview(file: str, *, no_header: bool = False, task: str | None = None) -> Any:
    """What a chosen file holds: a Table, a Dataset or a Split."""
    path = session_folder() / file
    with st.spinner("Reading the data"):
        try:
            return _read(path, file_version(file), no_header, task)
        except InputError as error:
            raise InputError(f"{path.name}: {str(error).removeprefix(f'{path}: ')}") from None


def file_version(file: str) -> str:
    path = session_folder() / file
    return f"{path} {path.stat().st_mtime_ns}"


@st.cache_resource(max_entries=2, ttl=1800, show_spinner=False)
def _read(path: Path, version: str, no_header: bool, task: str | None) -> Any:
    """Of a folder of shards, the first one."""
    shards = shard_files(path)
    content = read_file(shards[0].path if shards else path, Wanted(USUAL_TARGETS, no_header=no_header, task=task))
    if shards and isinstance(content, Table):
        return replace(content, notes=[*content.notes, f"This is the first of {counted(len(shards), 'shard')}."])
    return content


def _table_preview(table: Table, data: Data) -> None:
    """The model's step comes later, and decides whether the outputs are read as such. Its last choice is known."""
    file = data.keywords["train"]
    version = f"{file_version(file)} {table.has_header}"
    data.heading = st.empty()
    show_rows(table)
    guess = guessed(table, version, own_outputs=True)
    recognised = bool(guess and any(column.type == NUMBER for column in guess.having(PREDICTION)))

    def choose_task(target: str | None) -> str | None:
        return task_choice(label_numbers(table, version, target), f"{file}_{target}", recognised=recognised)

    keywords = column_controls(table, guess, outputs=True, choose_task=choose_task)
    rows = read_rows(table, version, Path(file).name, keywords, own_outputs=True, own_model=False)
    data.is_log = rows.is_log
    form = st.session_state.get(data.form_key, OWN_OUTPUTS_FORM if rows.is_log else FIT_FORM)
    if form != OWN_OUTPUTS_FORM:
        keywords = {key: value for key, value in keywords.items() if key not in _OUTPUT_KEYWORDS}
        if rows.is_log or form != FIT_FORM:
            rows = read_rows(table, version, Path(file).name, keywords, own_outputs=False, own_model=form != FIT_FORM)
    assert rows.schema is not None
    data.heading.markdown(reading(rows, None))
    show_schema(rows.schema)
    for note in rows.notes:
        st.caption(f":material/warning: {in_page_words(note)}")
    data.keywords |= keywords
    data.rows = data.content = rows
    _keep_labels(rows, data)
    data.columns = tuple(name for name, values in rows.columns.items() if values.ndim == 1)
    data.images = IMAGE in map(rows.schema.types.get, rows.inputs)


def _keep_labels(content: Dataset | Split, data: Data) -> None:
    if isinstance(content, Split) and content.scale:
        data.amounts = numbers(content)[1]
    elif isinstance(content, Split):
        data.labels = Counter(content.label_names.tolist())
    elif REGRESSION in (data.keywords.get("task"), shown_task(content)):
        data.amounts = label_amounts(content)[0]
    else:
        data.labels = Counter([] if content.labels is None else content.labels.tolist())


def _other_preview(content: Any, data: Data) -> None:
    if isinstance(content, Split):
        images, labels, data.outputs, data.columns = (
            content.images,
            content.true_values if content.scale else content.label_names,
            content.classes,
            tuple(content.meta),
        )
        st.caption(markdown(f"{counted(len(content), 'row')}. Layers: {listed(content.layers) or 'none'}."))
    else:
        images, labels, data.columns = content.images.thumbnails, content.labels, tuple(content.columns)
        data.only_train &= content.parts is None
        st.caption(f"{counted(len(content), 'image')}.")
        for note in content.notes:
            st.warning(in_page_words(note), icon=":material/warning:")
    data.images, data.content = images is not None, content
    if images is not None:
        components.panel("preview", labelled_pictures(images, labels, 12))
    if isinstance(content, Dataset) and (task := task_choice(tally(labels), data.keywords["train"])):
        data.keywords["task"] = task
    _keep_labels(content, data)
