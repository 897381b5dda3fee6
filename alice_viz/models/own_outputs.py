"""A prediction log: a table that already holds a model's outputs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from alice_viz.data.classes import Classes, classes_of, refuse_continuous
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import class_names, is_answer, loosely, match, name_of
from alice_viz.data.layers import layer_index
from alice_viz.data.schema import PROBABILITY
from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest
from alice_viz.io.output_columns import prefixed_columns
from alice_viz.models.base import Layer, Model, Outputs
from alice_viz.models.description import description_file
from alice_viz.models.encoding import Encoding, encode
from alice_viz.models.estimator_pass import INPUT_LAYER
from alice_viz.models.matching import classes_to_learn, label_classes
from alice_viz.text import listed, words

OWN_OUTPUTS = "the table's own outputs"
NO_ANSWER = "(no answer)"
_LONGEST_ANSWER = 200


@dataclass(eq=False)
class OwnOutputs(Model):
    """The encoded input columns are one layer, and each embedding is another.

    ``outputs`` has the classes as the log spells them.
    """

    encoding: Encoding
    outputs: Sequence[str]

    @staticmethod
    def of(encoding: Encoding, classes: tuple[str, ...]) -> "OwnOutputs":
        files = description_file(encoding=encoding, outputs=classes)
        return OwnOutputs(OWN_OUTPUTS, encoding, classes, classes=classes, files=files)

    def digest(self) -> str:
        return digest(self.files)

    def run(self, rows: Dataset, layers: Sequence[str] | None) -> Outputs:
        outputs = self._given(rows) if rows.outputs or rows.predictions is None else self._of_decisions(rows)
        data, inputs = encode(self.encoding, rows) if self.encoding else (None, ())
        found = ({} if data is None else {INPUT_LAYER: data}) | rows.embeddings
        for name in layers or ():
            layer_index(list(found), name)
        return replace(outputs, layers={n: v for n, v in found.items() if layers is None or n in layers}, inputs=inputs)

    def layers(self) -> list[Layer]:
        return [Layer(INPUT_LAYER, "preprocessed input", None, True)] if self.encoding else []

    def _given(self, rows: Dataset) -> Outputs:
        """A probability for each class, or for one of two. One of no stated class is the second's."""
        classes = tuple(self.outputs)
        places = [1] if "" in rows.outputs else match(np.array(list(rows.outputs), dtype=object), classes)[0].tolist()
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

    def _of_decisions(self, rows: Dataset) -> Outputs:
        """What the decision's own probability leaves is shared evenly among the other classes."""
        assert rows.predictions is not None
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
        codes = match(np.array([text[:_LONGEST_ANSWER] for text in decisions], dtype=object), tuple(self.outputs))[0]
        texts = [
            text[:_LONGEST_ANSWER] or NO_ANSWER if code < 0 else "" for text, code in zip(decisions, codes, strict=True)
        ]
        return codes, np.array(texts, dtype=str)


def log_classes(rows: Dataset, named: Sequence[Any] | None) -> Classes:
    """Those of its columns of probabilities, or else the ``named`` ones, or else those that its labels show."""
    if len(rows.outputs) > 1:
        if rows.labels is not None and len(rows.outputs) <= 10:
            refuse_continuous(rows.labels, f"{rows.source}: Its label")
        return Classes(tuple(rows.outputs), ())
    if named is not None and not _renames(rows, named):
        found = Classes(class_names(named, 2 if rows.outputs else len(named)), ())
    else:
        found = _two_classes(rows) if rows.outputs else _shown_classes(rows)
    if rows.predictions is not None and named is None:
        _require_same_names(rows, found.names)
    return found


def _renames(rows: Dataset, named: Sequence[Any]) -> bool:
    """Whether `--classes` gives other names to the two classes of a single ``prob_<class>`` column."""
    of = next(iter(rows.outputs), "")
    return bool(of) and match(np.array([of], dtype=object), tuple(map(name_of, named)))[0][0] < 0


def _shown_classes(rows: Dataset) -> Classes:
    """Without labels, or with a single one, the decisions that recur are the classes."""
    if len(label_classes(rows)) > 1 or rows.predictions is None:
        return classes_to_learn(rows)
    refuse_continuous(rows.predictions, f"{rows.source}: Its decision")
    counts = Counter(rows.predictions.tolist())
    answers = [text for text in rows.predictions if counts[text] > 1 and len(words(text)) <= 3]
    shown = np.array([*answers, *label_classes(rows) * 2], dtype=object)
    if len(classes_of(shown).names) < 2:
        raise InputError(f"{rows.source}: Its rows show fewer than two classes. Name them all with --classes.")
    return classes_to_learn(replace(rows, labels=shown))


def _two_classes(rows: Dataset) -> Classes:
    """The class that the one column of probabilities is for comes second."""
    [of] = rows.outputs
    if rows.labels is not None:
        refuse_continuous(rows.labels, f"{rows.source}: Its label")
    labels = label_classes(rows)
    shown = rows.labels if len(labels) > 1 or rows.predictions is None else np.append(rows.predictions, labels)
    names = classes_of(shown).names
    if len(names) > 2 and shown is not None:  # a stray label is then reported as no class of the model
        sizes = np.bincount(np.maximum(match(shown, names)[0] + 1, 0), minlength=len(names) + 1)[1:]
        names = tuple(name for name, size in zip(names, sizes, strict=True) if size > max(1, len(shown) / 200))
    if all(loosely(name) in ("0", "1") for name in (*names, of or "1")) and len(names) < 2:
        names = ("0", "1")
    is_named_for_it = bool(rows.schema and prefixed_columns(c.name for c in rows.schema.having(PROBABILITY)))
    place = match(np.array([of], dtype=object), names)[0][0] if of and names else 1
    others = [name for at, name in enumerate(names) if at != place]
    if len(others) != 1 or (len(names) < 2 and not of):
        raise InputError(
            f"{rows.source}: It has one column of probabilities, so there should be two classes, and it shows "
            f"{listed(names) or 'none'}. Name the two with --classes, or give a prob_<class> column for each class."
        )
    return Classes((others[0], of if is_named_for_it or place < 0 else names[place]), ())


def _require_same_names(rows: Dataset, classes: tuple[str, ...]) -> None:
    """Which number stands for which word would be a guess."""
    assert rows.predictions is not None
    said = [name for name, _ in Counter(rows.predictions.tolist()).most_common(1000) if name]
    by_name = {loosely(name) for name in said} & {loosely(name) for name in classes}
    if not by_name and not (all(map(is_answer, classes)) and (match(rows.predictions, classes)[0] >= 0).any()):
        raise InputError(
            f"{rows.source}: Its decisions ({listed(said, 4) or 'none'}) and its labels ({listed(classes, 4)}) have no "
            "class in common. If one side numbers the classes, name them in that order with --classes."
        )
