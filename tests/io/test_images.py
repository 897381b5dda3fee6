"""Images of every kind, in folders, zips, tables and named datasets."""

import io
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from alice_viz import InputError
from alice_viz.data import limits
from alice_viz.io.images import confined_to, listed_images
from alice_viz.io.named_datasets import dataset_named
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def grey(level, size=(8, 6)):
    return saved(Image.new("L", size, level))


def write(path, files):
    """A folder, or a zip if the path ends so."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return path
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
    return path


def levels(rows):
    return [rows.images.image(row).convert("L").getpixel((0, 0)) for row in range(len(rows))]


@pytest.fixture(params=["images", "images.zip"])
def place(request, tmp_path):
    return tmp_path / request.param


SIZE = (4, 4)
KINDS = {
    "grey": (saved(Image.new("L", SIZE, 77)), (77, 77, 77)),
    "one bit": (saved(Image.new("1", SIZE, 1)), (255, 255, 255)),
    "palette": (saved(Image.new("RGB", SIZE, (255, 0, 0)).convert("P"), "GIF"), (255, 0, 0)),
    "CMYK JPEG": (saved(Image.new("CMYK", SIZE, (255, 0, 0, 0)), "JPEG"), (0, 255, 255)),
    "CMYK TIFF": (saved(Image.new("CMYK", SIZE, (0, 255, 255, 0)), "TIFF"), (255, 0, 0)),
    "16-bit PNG": (saved(Image.fromarray(np.full(SIZE, 257 * 100, np.uint16))), (100, 100, 100)),
    "16-bit TIFF": (saved(Image.fromarray(np.full(SIZE, 257 * 200, ">u2")), "TIFF"), (200, 200, 200)),
    "float TIFF": (saved(Image.fromarray(np.full(SIZE, 0.2, np.float32)), "TIFF"), (51, 51, 51)),
    "transparent": (saved(Image.new("RGBA", SIZE, (0, 0, 0, 0))), (255, 255, 255)),
    "half transparent": (saved(Image.new("RGBA", SIZE, (255, 0, 0, 128))), (255, 127, 127)),
    "transparent grey": (saved(Image.new("LA", SIZE, (0, 0))), (255, 255, 255)),
    "transparent palette": (saved(Image.new("P", SIZE, 0), transparency=0), (255, 255, 255)),
}


def decoded(content):
    return listed_images([content], Path(), {})[0].image(0)


DEEP = {
    "12 bits": (np.uint16, 4095, "PNG"),
    "14 bits": (np.uint16, 16383, "TIFF"),
    "8 bits in 32": (np.int32, 255, "TIFF"),
    "20 bits in 32": (np.int32, 2**20 - 1, "TIFF"),
    "30 bits in 32": (np.int32, 2**30 - 1, "TIFF"),
    "small floats": (np.float32, 0.004, "TIFF"),
    "floats of 12 bits": (np.float32, 4095, "TIFF"),
}


@pytest.mark.parametrize("kind", DEEP)
def test_deep_images_fill_the_range_and_a_dark_one_stays_dark_in_a_later_batch(kind):
    dtype, white, form = DEEP[kind]
    files = []
    for share in (1, 0.2):
        Image.fromarray(np.full((4, 4), share * white).astype(dtype)).save(file := io.BytesIO(), form)
        files.append(file.getvalue())
    images, _, notes = listed_images(files, Path(), {})
    assert [images.image(row).getpixel((0, 0)) for row in (0, 1)] == pytest.approx([255, 51], abs=1)
    assert "for white" in notes[0]
    assert listed_images(files[1:], Path(), images.ranges)[0].image(0).getpixel((0, 0)) == pytest.approx(51, abs=1)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_image_has_the_colour_that_a_viewer_shows(kind):
    content, colour = KINDS[kind]
    assert decoded(content).convert("RGB").getpixel((1, 1)) == pytest.approx(colour, abs=1)


def test_exif_rotation_is_applied():
    upright, exif = Image.fromarray(np.arange(12, dtype=np.uint8).reshape(4, 3)), Image.Exif()
    exif[0x0112] = 6
    content = saved(upright.transpose(Image.Transpose.ROTATE_90), exif=exif)
    np.testing.assert_array_equal(decoded(content), upright)


def test_a_folder_a_class_with_mixed_sizes(place):
    colour = saved(Image.new("RGB", (300, 150), (30, 30, 30)))
    files = {"all/dog/b.PNG": grey(20), "all/dog/deep/c.png": colour, "all/chât/a.png": grey(10, (5, 40))}
    rows = read_data(write(place, files), ColumnRoles())
    assert rows.labels.tolist() == ["chât", "dog", "dog"]
    assert rows.ids.tolist() == ["chât/a.png", "dog/b.PNG", "dog/deep/c.png"]
    assert levels(rows) == [10, 20, 30]
    assert rows.images.image(2).size == (300, 150)
    assert rows.images.thumbnails.shape == (3, 48, 96, 3)
    assert rows.notes == ()


def test_loose_images_are_unlabelled(place):
    rows = read_data(write(place, {"a.png": grey(1), "b.png": grey(2)}), ColumnRoles())
    assert (rows.labels, levels(rows)) == (None, [1, 2])


def test_a_lone_class_folder_is_pointed_out(place):
    rows = read_data(write(place, {"test/cat/a.png": grey(1), "test/cat/b.png": grey(2)}), ColumnRoles())
    assert rows.labels is None
    assert "'cat', which is not taken for their label" in rows.notes[0]


def test_unreadable_and_stray_files_are_listed(place):
    files = {"cat/a.png": grey(1), "cat/cut.png": grey(9)[:45], "cat/text.jpg": b"no image", "dog/b.png": grey(2)}
    files |= {"cat/Thumbs.db": b"", "__MACOSX/cat/._a.png": b""}
    rows = read_data(write(place, files), ColumnRoles())
    assert (rows.labels.tolist(), levels(rows)) == (["cat", "dog"], [1, 2])
    unreadable, stray = rows.notes
    assert all(part in unreadable for part in ("2 unreadable images", "cat/cut.png", "cat/text.jpg"))
    assert all(part in stray for part in ("2 stray files", "cat/Thumbs.db", "._a.png"))


def test_folders_for_the_splits(place):
    names = ["Train/cat/a.png", "Train/dog/b.png", "preview.png", "test/c.png", "val/dog/d.png"]
    rows = read_data(write(place, {name: grey(level) for level, name in enumerate(names)}), ColumnRoles())
    assert rows.parts.tolist() == ["train", "train", "test", "validation"]
    assert (rows.labels.tolist(), levels(rows)) == (["cat", "dog", "", "dog"], [0, 1, 3, 4])
    assert "preview.png" in rows.notes[0]


def test_train_may_be_a_class(place):
    rows = read_data(write(place, {"bus/a.png": grey(1), "train/b.png": grey(2)}), ColumnRoles())
    assert (rows.labels.tolist(), rows.parts) == (["bus", "train"], None)


def test_a_zip_writes_nothing(tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    files = {"a/a.png": grey(1), "b/b.png": grey(2), "../up.png": grey(3), f"{tmp_path}/rooted.png": grey(4)}
    path = write(tmp_path / "inner" / "images.zip", files)
    rows = read_data(path, ColumnRoles())
    assert levels(rows) == [1, 2]
    assert "../up.png" in rows.notes[0] and "rooted.png" in rows.notes[0]
    assert set(tmp_path.rglob("*")) == {path.parent, path}


def test_a_table_of_paths(tmp_path):
    table = b"file,label,site\npics/a.png,cat,x\npics/gone.png,cat,y\npics\\b.png,dog,z\n"
    write(tmp_path, {"pics/a.png": grey(1), "pics/b.png": grey(2), "table.csv": table})
    rows = read_data(tmp_path / "table.csv", ColumnRoles())
    assert (rows.labels.tolist(), levels(rows), rows.positions.tolist()) == (["cat", "dog"], [1, 2], [0, 2])
    assert rows.columns["site"].tolist() == ["x", "z"]
    assert "pics/gone.png (not found)" in rows.notes[0]


def test_paths_stay_inside_the_root(tmp_path):
    write(tmp_path, {"up.png": grey(9), "in/a.png": grey(1), "in/table.csv": b"file,label\na.png,x\n../up.png,y\n"})
    with confined_to(tmp_path / "in"):
        rows = read_data(tmp_path / "in" / "table.csv", ColumnRoles())
    assert levels(rows) == [1]
    assert "../up.png (outside the folder" in rows.notes[0]


@pytest.mark.parametrize(("limit", "value"), [("IMAGES", 1), ("PIXELS", 40), ("IMAGE_BYTES", 20)])
def test_limits_on_images(place, monkeypatch, limit, value):
    write(place, {"a.png": grey(1), "b.png": grey(2)})
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match="over the limit of"):
        read_data(place, ColumnRoles())


def test_limit_on_a_zips_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 20)
    with pytest.raises(InputError, match="when unpacked, over the limit"):
        read_data(write(tmp_path / "images.zip", {"a.png": grey(1)}), ColumnRoles())


@pytest.mark.parametrize(
    ("name", "cause"), [("cut.zip", "damaged zip"), ("a.png", "single image"), ("gone", "no such file")]
)
def test_what_is_no_set_of_images_is_refused(tmp_path, name, cause):
    write(tmp_path, {"a.png": grey(1)})
    (tmp_path / "cut.zip").write_bytes(write(tmp_path / "whole.zip", {"a.png": grey(1)}).read_bytes()[:-30])
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_data(tmp_path / name, ColumnRoles())


@pytest.mark.parametrize(
    ("name", "folder", "labels"),
    [("mnist", "MNIST", ["9", "1"]), ("Fashion-MNIST", "FashionMNIST", ["Ankle boot", "Trouser"])],
)
def test_datasets_by_name(tmp_path, monkeypatch, name, folder, labels):
    monkeypatch.setenv("ALICE_VIZ_DATASETS", str(tmp_path))
    for part, level in (("train", 10), ("t10k", 20)):
        files = {
            f"{part}-images-idx3-ubyte": struct.pack(">4i", 2051, 2, 28, 28) + bytes([level] * 784 + [level + 1] * 784),
            f"{part}-labels-idx1-ubyte": struct.pack(">2i", 2049, 2) + bytes([9, 1]),
        }
        write(tmp_path / folder / "raw", files)
    train = read_data(name, ColumnRoles(), part="train")
    assert (train.labels.tolist(), levels(train), train.classes[9]) == (labels, [10, 11], labels[0])
    assert (
        levels(read_data(name, ColumnRoles()))
        == levels(read_data(f"{name}:test", ColumnRoles(), part="train"))
        == [20, 21]
    )


def test_names_of_datasets():
    assert dataset_named("CIFAR-10:train") == ("CIFAR10", "train")
    assert dataset_named("torchvision:svhn") == ("SVHN", None)
    assert dataset_named("cifar10.csv") is None
