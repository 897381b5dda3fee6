"""What every reader in the registry must do. A new one needs a sample here."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from alice_viz import InputError
from alice_viz.data.split import Split
from alice_viz.io.reader import Signature, Wanted
from alice_viz.io.readers import READERS, read_file
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.io.table import Table

LABELS = ["ant", "ant", "bee", "bee"]
FRAME = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5], "label": LABELS})


def zip_of_images(file):
    with zipfile.ZipFile(file, "w") as archive:
        for row, label in enumerate(LABELS):
            with archive.open(f"{label}/{row}.png", "w") as member:
                Image.new("L", (8, 8), 50 * row).save(member, "PNG")


SAMPLES = {
    "text": lambda file: FRAME.to_csv(file, index=False),
    "parquet": FRAME.to_parquet,
    "excel": lambda file: FRAME.to_excel(file, index=False),
    "arrays": lambda file: np.savez(file, logits=np.eye(4, 2), labels=LABELS, classes=["ant", "bee"]),
    "images": zip_of_images,
}


@pytest.fixture(params=READERS)
def reader(request):
    return READERS[request.param]


@pytest.fixture
def sample(reader, tmp_path):
    content, path = io.BytesIO(), tmp_path / f"sample.{reader.endings[0]}"
    SAMPLES[reader.name](content)
    path.write_bytes(content.getvalue())
    return path


def labels_in(path):
    rows = read_data(path, ColumnRoles("label"), training=True)
    return (rows.label_names if isinstance(rows, Split) else rows.labels).tolist()


def test_a_reader_gets_its_own_files(reader, sample):
    assert [other for other in READERS.values() if other.accepts(Signature.of(sample))][-1] is reader
    assert isinstance(read_file(sample, Wanted()), Table) == reader.reads_tables


def test_a_reader_gives_the_rows_in_order_whatever_the_file_is_called(sample):
    assert labels_in(sample) == LABELS
    assert labels_in(sample.rename(sample.with_name(f"mes données (2){sample.suffix.upper()}"))) == LABELS


@pytest.mark.parametrize(
    "damage", [lambda content: b"", lambda content: content[:7], lambda content: content[:9] + bytes(40) + content[-9:]]
)
def test_a_reader_refuses_a_damaged_file_by_its_name(sample, damage):
    sample.write_bytes(damage(sample.read_bytes()))
    with pytest.raises(InputError, match=sample.name):
        labels_in(sample)
