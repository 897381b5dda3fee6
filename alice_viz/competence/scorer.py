"""Every method at every layer, fitted together and addressed by name."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from alice_viz.competence.factors import Factors
from alice_viz.competence.known_values import KnownValues, cell_familiarity
from alice_viz.competence.method import Block, FeatureSpace, FittedMethod
from alice_viz.competence.methods import DEFAULT_METHOD, layer_choices, methods_for
from alice_viz.competence.training import Training
from alice_viz.data.split import Split
from alice_viz.execution import progress, scratch
from alice_viz.execution.blocks import blocks
from alice_viz.execution.workers import on_workers, own_threads


@dataclass(frozen=True)
class Scorer:
    """The fitted methods by name. The ``known`` values of a table's columns lower the familiarity of all."""

    methods: dict[str, FittedMethod]
    known: tuple[KnownValues, ...] = ()

    @property
    def feature_space(self) -> FeatureSpace:
        space = self.methods[DEFAULT_METHOD]
        assert isinstance(space, FeatureSpace)
        return space

    def factors(self, split: Split, method: str, positions: Sequence[int]) -> list[Factors]:
        """The factors of new rows, whose classes and layers are in the training rows' order."""
        layers = list(split.features.values())
        # With a single layer and no second opinion, all layers together are that layer.
        wanted = [position if len(layers) > 1 or split.opinions else 0 for position in positions]
        distinct = sorted(set(wanted))
        width = 4 * len(split.classes) * (1 + len(split.opinions))
        width += sum(values.shape[1] for values in (*layers, *split.opinions.values()))
        parts = (Block.of(split, rows) for rows in blocks(len(split), width))
        results: list[Factors] = []
        start = 0
        for found in on_workers(_score_block, (self.methods[method], distinct), parts):
            rows = slice(start, start + len(found[0].familiarity))
            if rows == slice(0, len(split)):
                results = found
                continue
            results = results or [_room_for(len(split), like) for like in found]
            for result, part in zip(results, found, strict=True):
                result.put(rows, part)
            start = rows.stop
        if self.known:
            kept = cell_familiarity(self.known, split)
            results = [result.lowered(kept) for result in results]
        return [results[distinct.index(position)] for position in wanted]

    def all_factors(self, split: Split) -> dict[str, tuple[Factors, ...]]:
        """For each method, the factors at each of its choices of layer."""
        return {
            method: tuple(self.factors(split, method, range(len(layer_choices(split.features, method)))))
            for method in self.methods
        }


def _score_block(shared: tuple[FittedMethod, list[int]], block: Block) -> list[Factors]:
    method, positions = shared
    return method.factors(block, positions)


def _room_for(n_rows: int, like: Factors) -> Factors:
    kind = np.float32 if like.values else np.float64
    return like.mapped(lambda part: scratch.empty((n_rows, *part.shape[1:]), kind if part.ndim > 1 else np.float64))


def fit_scorer(training: Training) -> Scorer:
    """Fit every method in the registry that these rows allow."""
    offered = methods_for(training.train.task).values()
    fitted, methods = {}, [method for method in offered if training.labelled or not method.needs_labels]
    with own_threads():
        for done, method in enumerate(methods):
            with progress.part(done / len(methods), (done + 1) / len(methods)):
                fitted[method.name] = method.fit(training)
    return Scorer(fitted)
