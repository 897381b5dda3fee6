"""Made-up models of any size: Gaussian classes behind a ReLU with a head that is usually right, and a regressor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from alice_viz.execution.blocks import chunks


@dataclass(frozen=True)
class MadeUp:
    width: int
    n_classes: int

    @cached_property
    def _parts(self) -> tuple[np.ndarray, np.ndarray]:
        """The class means in a latent space, and the map from there to the layer."""
        rng, latent = np.random.default_rng(0), min(self.width // 2, 128)
        means = rng.normal(size=(self.n_classes, latent))
        means *= (2.6 + 0.3 * np.log(self.n_classes)) / np.linalg.norm(means, axis=1, keepdims=True)
        return means.astype(np.float32), (rng.normal(size=(latent, self.width)) / np.sqrt(latent)).astype(np.float32)

    def arrays(self, n_rows: int, seed: int, foreign: float = 0.0) -> dict[str, np.ndarray]:
        """The keys of an array file. A ``foreign`` share of the rows is of an unknown class."""
        rng, (means, mixing) = np.random.default_rng(seed), self._parts
        labels = np.where(rng.random(n_rows) < foreign, -1, rng.integers(0, self.n_classes, n_rows))
        layer, logits = np.empty((n_rows, self.width), np.float32), np.empty((n_rows, self.n_classes), np.float32)
        for rows in chunks(n_rows, self.width):
            known = labels[rows, None] >= 0
            noise = rng.standard_normal((len(known), len(mixing)), dtype=np.float32)
            latent = np.where(known, means[labels[rows]] + noise, 0.6 + 1.2 * noise)
            layer[rows] = np.maximum(latent @ mixing + 0.3 * rng.standard_normal(layer[rows].shape, np.float32), 0)
            logits[rows] = 1.3 * (latent + 0.3 * rng.standard_normal(latent.shape, np.float32)) @ means.T
        return {"logits": logits, "layer_features": layer, "labels": labels}


@dataclass(frozen=True)
class MadeUpRegressor(MadeUp):
    """On the same layer, with a label that bends, and a spread that follows the layer."""

    def arrays(self, n_rows: int, seed: int, foreign: float = 0.0) -> dict[str, np.ndarray]:
        layer = super().arrays(n_rows, seed, foreign)["layer_features"]
        predicted = layer @ np.random.default_rng(1).normal(size=self.width)
        noise = np.random.default_rng([1, seed]).normal(size=n_rows) * (0.5 + layer[:, 2])
        return {
            "predictions": predicted,
            "layer_features": layer,
            "labels": predicted + layer[:, 0] * layer[:, 1] + noise,
        }
