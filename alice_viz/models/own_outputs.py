"""A prediction log: a table that already holds a model's outputs."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from alice_viz.data import limits
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import match
from alice_viz.data.layers import INPUT_LAYER, layer_index
from alice_viz.data.tasks import REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest
from alice_viz.models.base import Layer, Model, Outputs
from alice_viz.models.description import description_file, read_description
from alice_viz.models.encoding import Encoding, encode
from alice_viz.text import listed

OWN_OUTPUTS = "the table's own outputs"
NO_ANSWER = "(no answer)"
_LONGEST_ANSWER = 200


@dataclass(eq=False)
class Log(Model):
    """The encoded input columns are one layer, and each embedding is another."""

    encoding: Encoding

    @abstractmethod
    def logged(self, rows: Dataset) -> Outputs:
        """The outputs that the rows hold, without layers."""

    def reading(self, encoding: Encoding) -> "Log":
        """The same log with other input columns."""
        files = description_file(**read_description(self.files) | {"encoding": encoding})
        return replace(self, encoding=encoding, files=files)

    def digest(self) -> str:
        return digest(self.files)

    def run(self, rows: Dataset, layers: Sequence[str] | None) -> Outputs:
        outputs = self.logged(rows)
        data, inputs = encode(self.encoding, rows) if self.encoding else (None, ())
        found = ({} if data is None else {INPUT_LAYER: data}) | rows.embeddings
        for name in layers or ():
            layer_index(list(found), name)
        return replace(outputs, layers={n: v for n, v in found.items() if layers is None or n in layers}, inputs=inputs)

    def layers(self) -> list[Layer]:
        return [Layer(INPUT_LAYER, "preprocessed input", None, True)] if self.encoding else []


@dataclass(eq=False)
class OwnValues(Log):
    """A regressor's log."""

    @staticmethod
    def of(encoding: Encoding) -> "OwnValues":
        files = description_file(encoding=encoding, task=REGRESSION)
        return OwnValues(OWN_OUTPUTS, encoding, files=files, task=REGRESSION)

    def logged(self, rows: Dataset) -> Outputs:
        if rows.predictions is None:
            raise InputError("The model's output is missing. Give it as a column called prediction.")
        return Outputs(values=rows.predictions, layers={})


@dataclass(eq=False)
class OwnOutputs(Log):
    """A classifier's log.

    ``outputs`` has the classes as its columns of probabilities spell them, and ``decisions`` as its decisions do.
    """

    outputs: Sequence[str]
    decisions: Sequence[str]

    @staticmethod
    def of(
        encoding: Encoding, classes: tuple[str, ...], outputs: Sequence[str], decisions: Sequence[str]
    ) -> "OwnOutputs":
        files = description_file(encoding=encoding, outputs=outputs, decisions=decisions)
        return OwnOutputs(OWN_OUTPUTS, encoding, outputs, decisions, classes=classes, files=files)

    def logged(self, rows: Dataset) -> Outputs:
        return self._given(rows) if rows.outputs or rows.predictions is None else self._of_decisions(rows)

    def _given(self, rows: Dataset) -> Outputs:
        """A probability for each class, or for one of two. One of no stated class is the second's."""
        classes = tuple(self.outputs)
        places = [1] if "" in rows.outputs else self._places(np.array(list(rows.outputs), dtype=object))
        columns = dict(zip(places, rows.outputs.values(), strict=True))
        if len(classes) == 2 and places in ([0], [1]):
            columns[1 - places[0]] = 1 - columns[places[0]]
        if sorted(columns) != list(range(len(classes))):
            raise InputError(
                f"Its outputs ({listed(f'prob_{name}' for name in rows.outputs) or 'none'}) are not one for each of "
                f"the classes {listed(classes)}. Give a prob_<class> column for each."
            )
        probabilities = np.column_stack([columns[place] for place in range(len(classes))])
        if rows.predictions is None:
            return Outputs(probabilities=probabilities, layers={})
        codes, answers = self._decisions(rows.predictions)
        predictions = np.where(codes < 0, probabilities.argmax(axis=1), codes)
        return Outputs(probabilities=probabilities, predictions=predictions, answers=answers, layers={})

    def _places(self, names: np.ndarray) -> list[int]:
        """A single column that does not name its class has it from the decisions."""
        by_decision = len(names) == 1 and names[0] not in self.outputs
        return match(names, tuple(self.decisions if by_decision else self.outputs))[0].tolist()

    def _of_decisions(self, rows: Dataset) -> Outputs:
        """What the decision's own probability leaves is shared evenly among the other classes."""
        assert rows.predictions is not None
        limits.check_outputs(len(rows), len(self.outputs))
        (codes, answers), n_classes = self._decisions(rows.predictions), len(self.outputs)
        top = np.ones(len(rows)) if rows.top_probability is None else rows.top_probability
        if (gaps := np.isnan(top) & (codes >= 0)).any():
            raise InputError(
                f"Row {rows.positions[gaps][0]} (counting from 0) has a decision and no probability. Give it one."
            )
        predictions, own = np.maximum(codes, 0), np.where(codes < 0, 1 / n_classes, top)
        probabilities = np.repeat(((1 - own) / (n_classes - 1))[:, None], n_classes, axis=1)
        probabilities[np.arange(len(rows)), predictions] = own
        return Outputs(
            probabilities=probabilities,
            predictions=predictions,
            answers=answers,
            top_probability=np.where(codes < 0, 0, top),
            layers={},
        )

    def _decisions(self, decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each one's column, and where it is no class, its text."""
        codes = match(np.array([text[:_LONGEST_ANSWER] for text in decisions], dtype=object), tuple(self.decisions))[0]
        texts = [
            text[:_LONGEST_ANSWER] or NO_ANSWER if code < 0 else "" for text, code in zip(decisions, codes, strict=True)
        ]
        return codes, limits.text_array(texts, "The column of decisions")
