"""A made-up classifier with two layers, whose classes overlap enough for it to fail now and then."""

from dataclasses import dataclass

import numpy as np

from alice_viz import Split

FAR = 100
"""A shift at which the late layer, which mixes that feature into those that matter, is like no training row's."""


@dataclass(frozen=True)
class World:
    classes: tuple[str, ...] = ("ant", "bee", "cat", "dog")
    width: int = 8
    separation: float = 3.2
    seed: int = 0

    def arrays(self, n_rows, seed, shift=0.0, shares=None):
        """The keys of an array file. ``shift`` moves the inputs along one feature that says nothing of the class."""
        rng, count = np.random.default_rng([self.seed, seed]), len(self.classes)
        means = self.separation * np.eye(count, self.width)
        labels = rng.choice(count, n_rows, p=shares)
        early = means[labels] + rng.normal(size=(n_rows, self.width))
        early[:, -1] += shift
        mixing = np.random.default_rng(self.seed).normal(size=(self.width, self.width + 4))
        return {
            "logits": (early + 0.5 * rng.normal(size=early.shape)) @ means.T,
            "layer_early": early,
            "layer_late": np.maximum(early @ mixing + 2, 0),
            "labels": np.array(self.classes)[labels],
            "classes": np.array(self.classes),
        }

    def split(self, n_rows, seed, **options):
        return as_split(self.arrays(n_rows, seed, **options))

    def file(self, path, n_rows, seed, **extra):
        """Write an array file. An extra key that is None is left out."""
        arrays = self.arrays(n_rows, seed) | extra
        np.savez(path, **{key: value for key, value in arrays.items() if value is not None})
        return path


def as_split(arrays):
    kinds = ("layer_", "meta_", "opinion_")
    named = {kind: {k.removeprefix(kind): v for k, v in arrays.items() if k.startswith(kind)} for kind in kinds}
    plain = {key: value for key, value in arrays.items() if not key.startswith(kinds)}
    return Split.from_arrays(**plain, layers=named["layer_"], meta=named["meta_"], opinions=named["opinion_"])
