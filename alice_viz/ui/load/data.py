"""The Load page's first step: the data, with a preview and what was guessed of it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import streamlit as st

from alice_viz.data.dataset import Dataset
from alice_viz.data.schema import IMAGE
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.figures.inputs import labelled_pictures
from alice_viz.io.reader import Wanted
from alice_viz.io.readers import file_endings, read_file
from alice_viz.io.roles import USUAL_TARGETS
from alice_viz.io.shard_folder import shard_files
from alice_viz.io.table import Table
from alice_viz.text import counted, listed, markdown
from alice_viz.ui import components
from alice_viz.ui.hosting import HOSTING
from alice_viz.ui.load.columns import column_controls, guessed, read_rows, reading, show_rows, show_schema
from alice_viz.ui.load.files import choose_file, session_folder
from alice_viz.ui.load.remedies import CONTROLS, FIT_FORM, OWN_OUTPUTS_FORM, in_page_words

DATASETS = ("mnist", "fashion-mnist", "cifar10", "cifar100", "svhn")
_UPLOAD, _FOLDER, _NAMED = "Upload", "Pick from the folder", "A dataset by name"
_OUTPUT_KEYWORDS = ("prediction", "probabilities", "top_probability")


@dataclass
class Data:
    """What the first step has settled.

    ``keywords`` are for `analyze`, with the first file as the training rows. ``outputs`` are the model's classes, where
    the data holds its outputs. ``rows`` are a table's, and ``heading`` is where their reading is stated.
    ``content`` is what the first file holds, of whatever kind.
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

    @property
    def form_key(self) -> str:
        """Each file has its own choice of model, so that a log never inherits one that is to be trained."""
        return f"form_{self.keywords['train']}_{self.is_log}"


def data_step() -> Data | None:
    """None until data has been given."""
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
    content = read_preview(train, no_header=data.keywords["no_header"])
    if isinstance(content, Table):
        _table_preview(content, data)
    else:
        _other_preview(content, data)
    return data


def read_preview(file: str, *, no_header: bool = False) -> Any:
    """What a chosen file holds: a Table, a Dataset or a Split."""
    path = session_folder() / file
    with st.spinner("Reading the data"):
        try:
            return _read(path, file_version(file), no_header)
        except InputError as error:
            raise InputError(f"{path.name}: {str(error).removeprefix(f'{path}: ')}") from None


def file_version(file: str) -> str:
    path = session_folder() / file
    return f"{path} {path.stat().st_mtime_ns}"


@st.cache_resource(max_entries=2, ttl=1800, show_spinner=False)
def _read(path: Path, version: str, no_header: bool) -> Any:
    """Of a folder of shards, the first one."""
    shards = shard_files(path)
    content = read_file(shards[0].path if shards else path, Wanted(USUAL_TARGETS, no_header=no_header))
    if shards and isinstance(content, Table):
        return replace(content, notes=[*content.notes, f"This is the first of {counted(len(shards), 'shard')}."])
    return content


def _table_preview(table: Table, data: Data) -> None:
    """The model's step comes later, and decides whether the outputs are read as such. Its last choice is known."""
    file = data.keywords["train"]
    version = f"{file_version(file)} {table.has_header}"
    data.heading = st.empty()
    show_rows(table)
    keywords = column_controls(table, guessed(table, version, own_outputs=True), outputs=True)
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
    data.rows, data.labels = rows, Counter([] if rows.labels is None else rows.labels.tolist())
    data.content = rows
    data.columns = tuple(name for name, values in rows.columns.items() if values.ndim == 1)
    data.images = IMAGE in map(rows.schema.types.get, rows.inputs)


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
            st.warning(in_page_words(note), icon=":material/warning:")
    data.images, data.content = images is not None, content
    data.labels = Counter([] if labels is None else labels.tolist())
    if images is not None:
        components.panel("preview", labelled_pictures(images, labels, 12))
