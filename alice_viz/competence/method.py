"""What a method is to the rest of the product. `methods.py` lists the methods."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.factors import Factors
from alice_viz.competence.training import Training
from alice_viz.data.split import Split, standardised_predictions


@dataclass(frozen=True)
class Block:
    """Some rows as the model saw them, with the classes and layers in the training rows' order.

    ``predicted`` is a regressor's output, standardised.
    """

    layers: Sequence[np.ndarray]
    probabilities: np.ndarray
    predictions: np.ndarray
    opinions: Mapping[str, np.ndarray] = field(default_factory=dict)
    predicted: np.ndarray | None = None

    @staticmethod
    def of(split: Split, rows: slice = slice(None)) -> "Block":
        layers = [layer[rows] for layer in split.features.values()]
        opinions = {name: values[rows] for name, values in split.opinions.items()}
        predicted = standardised_predictions(split, rows) if split.scale else None
        return Block(layers, split.probabilities[rows], split.predictions[rows], opinions, predicted)


class FittedMethod(Protocol):
    """A position is that of a layer or, for all layers together, the number of layers."""

    def factors(self, block: Block, positions: Sequence[int]) -> list[Factors]:
        """The factors at each position. No row's result may depend on another row."""

    def arrays(self) -> Arrays:
        """All that is stored. The names belong to the recipe, and not to any class."""


@runtime_checkable
class FeatureSpace(Protocol):
    """A fitted method whose factors have a novelty, and in whose points distances mean something.

    The monitor, the regions and the search for similar inputs work in the default method's space.
    """

    def points(self, layers: Sequence[np.ndarray], positions: Sequence[int]) -> list[np.ndarray]:
        """The rows' points at each position."""

    def class_means(self, position: int) -> np.ndarray:
        """The mean point of each class that has training rows."""


def keeps_order(fitted: FittedMethod) -> bool:
    """Whether it says that it ranks decisions as the model does, and so in a way that no label has shaped."""
    return bool(getattr(fitted, "keeps_order", False))


@dataclass(frozen=True)
class Method:
    """A way to estimate the factors of the score.

    Attributes
    ----------
    title : its name on a page.
    recipe : raised whenever the same data would be fitted to other scores, or stored under other names.
    readers : for this recipe and each earlier one, the function that makes a fitted method of its stored arrays.
    joins_layers : whether it also scores all layers together, which is then its default.
    needs_labels : false for one that can be fitted where `Training.labelled` is.
    """

    name: str
    title: str
    recipe: int
    fit: Callable[[Training], FittedMethod]
    readers: Mapping[int, Callable[[Arrays], FittedMethod]]
    joins_layers: bool = False
    needs_labels: bool = True
