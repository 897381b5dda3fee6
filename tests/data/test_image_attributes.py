"""Each attribute of an image follows what it is named for, and can name a region."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from alice_viz import analyze
from alice_viz.data.image_attributes import ATTRIBUTES, image_attributes
from alice_viz.regions.describing import image_trait
from alice_viz.tables.groups import groupings
from tests.pages import show_page
from tests.planted import listed
from tests.synthetic import World, as_split


def scenes(n_rows, seed, side=24):
    """Smooth pictures in mild colours, from about 60 to 200."""
    rng = np.random.default_rng(seed)
    grey = gaussian_filter(rng.normal(size=(n_rows, side, side, 1)), (0, 1.5, 1.5, 0))
    return 128 + 25 * grey / grey.std(axis=(1, 2), keepdims=True) + rng.uniform(-12, 12, (n_rows, 1, 1, 3))


def as_bytes(images):
    return np.rint(images).clip(0, 255).astype(np.uint8)


def noisy(images):
    return images + np.random.default_rng(0).normal(0, 25, (*images.shape[:3], 1))


CHANGES = {
    "Dark": ("brightness", -1, lambda images: images - 50),
    "Bright": ("brightness", 1, lambda images: images + 50),
    "Low-contrast": ("contrast", -1, lambda images: 128 + (images - 128) * [0.5]),
    "Blurred": ("sharpness", -1, lambda images: gaussian_filter(images, (0, 2, 2, 0))),
    "Noisy": ("noise", 1, noisy),
    "Colourless": ("colour", -1, lambda images: images.mean(axis=3, keepdims=True).repeat(3, axis=3)),
}


@pytest.mark.parametrize("word", CHANGES)
def test_a_change_moves_its_attribute_in_every_image(word):
    (name, sign, change), images = CHANGES[word], scenes(40, 0)
    before, after = (image_attributes(as_bytes(each))[name] for each in (images, change(images)))
    assert (np.sign(after - before) == sign).all()


def test_the_attributes_of_simple_pictures():
    red, stripes = np.zeros((2, 8, 8, 3), dtype=np.uint8)
    red[..., 0], stripes[::2] = 255, 255
    found = image_attributes(np.array([red, stripes]))
    assert tuple(found) == ATTRIBUTES
    np.testing.assert_allclose(np.transpose([*found.values()]), [[0.299, 0, 0, 0, 1], [0.5, 0.5, 1.414, 0, 0]])


def test_noise_is_the_standard_deviation_of_what_was_added():
    assert image_attributes(as_bytes(noisy(scenes(40, 0))))["noise"].mean() == pytest.approx(25 / 255, rel=0.05)


def test_sharpness_does_not_follow_brightness_or_contrast():
    images = scenes(40, 0)
    before, after = (image_attributes(as_bytes(each))["sharpness"] for each in (images, images / 2))
    np.testing.assert_allclose(after, before, atol=0.01)


def test_a_grey_image_is_measured_as_its_three_equal_channels_are():
    grey = as_bytes(scenes(5, 0))[..., :1]
    expected = image_attributes(grey.repeat(3, axis=3))
    for name, values in image_attributes(grey[..., 0]).items():
        np.testing.assert_allclose(values, expected[name], atol=0.0011)


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (9, 1, 3), (3, 3)])
def test_a_tiny_image_has_every_attribute(shape):
    found = image_attributes(np.full((2, *shape), 51, dtype=np.uint8))
    assert [values.tolist() for values in found.values()] == [[0.2] * 2, *[[0, 0]] * 4]


@pytest.mark.parametrize("word", [*CHANGES, None])
def test_changed_images_are_called_by_their_change(word):
    images, members = scenes(300, 0), np.arange(300) < 40
    if word:
        images[members] = CHANGES[word][2](images[members])
    assert image_trait(image_attributes(as_bytes(images)), np.arange(300) % 3, members) == word


def test_a_class_that_is_always_dark_is_not_called_so():
    images, classes = scenes(300, 0), np.arange(300) % 3
    images[classes == 0] -= 50
    assert image_trait(image_attributes(as_bytes(images)), classes, (classes == 0) & (np.arange(300) < 120)) is None


def test_a_region_of_noisy_images_is_named_so_and_the_attributes_are_columns():
    world, spoilt = World(separation=5), np.arange(800) < 80
    train, validation, test = (world.arrays(800, seed) | {"images": scenes(800, seed, 12)} for seed in (1, 2, 3))
    test["images"][spoilt] = noisy(test["images"][spoilt])
    test["layer_late"][spoilt] += 25 * (np.arange(12) % 2)
    test["logits"][spoilt] = test["logits"][spoilt][::-1]
    test["meta_colour"] = np.array(["red", "blue"] * 400)
    run = analyze(*(as_split(part | {"images": as_bytes(part["images"])}) for part in (train, validation, test)))
    region = listed(run._record).findings[0]
    assert (region.name, listed(run._record, raw=False).findings[0].name) == ("Noisy images", "Noisy images")
    assert spoilt[region.region.rows].mean() > 0.9
    table = run.score(findings=True)
    assert table["noise"][spoilt].min() > table["noise"][~spoilt].max()
    assert table["colour"].tolist() == test["meta_colour"].tolist()
    assert set(ATTRIBUTES) <= set(table) & set(groupings(run._record.test))
    assert "noise" not in run.score()


def test_a_table_of_no_images_has_the_attributes_too(world, tmp_path):
    parts = [world.arrays(200, seed) | {"images": as_bytes(scenes(200, seed))} for seed in (1, 2, 3)]
    run = analyze(as_split(parts[0]), as_split(parts[1]), as_split(parts[2] | {"labels": None}))
    run.save(tmp_path / "run")
    app, _ = show_page(tmp_path / "run", "Regions")
    assert app.segmented_control(key="widget_split").options == ["All", "Train", "Validation"]
    assert [len(values) for values in image_attributes(parts[0]["images"][:0]).values()] == [0] * len(ATTRIBUTES)
