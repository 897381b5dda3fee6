"""`Explanation`: why one input scores as it does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from alice_viz.competence.regression.errors import observed_errors
from alice_viz.data.arrangement import TRAINED
from alice_viz.data.split import Split, numbers, prediction_names, take
from alice_viz.display import BAD, GOOD, Picture, result_html
from alice_viz.evaluation.assessment import Assessment
from alice_viz.exceptions import InputError
from alice_viz.figures.inputs import picture_address, summary_of_input
from alice_viz.figures.single import path_figure, terms_figure, values_figure
from alice_viz.pipeline.places import space_points
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.likely_values import INTERVAL, TRAINED_ON, LikelyValues, likely_values, miss_words, value_words
from alice_viz.tables.rows import row_table
from alice_viz.tables.second_opinion import what_it_says
from alice_viz.tables.single import class_terms, layer_scores, nearest_rows, probe_share, unusual_cells, why
from alice_viz.text import percent

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_THUMBNAIL = 72


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why one input scores as it does. `Run.explain` makes one.

    Attributes
    ----------
    sentence : str
        Whether the input is trusted, and the main reason.
    prediction : str or float
        The model's answer.
    label : str, float or None
        The true class or number, where it is known. Nothing else here depends on it, but for its row in ``classes``.
    competence : float
        The score: ``familiarity`` times ``probe``.
    trusted : bool
        Whether the score is above ε.
    familiarity : float
        The first factor, p(D|x): how much the input is like the training rows.
    within_tolerance : tuple of str or of float
        The second: the classes, or a regression's ``values``, that, if true, would give an error below δ.
    probe : float
        The third: the probe's probability of those.
    classes : pandas.DataFrame
        The likeliest classes, with the ``probe``'s and the ``model``'s probability, ``error_if_true`` and ``within``.
        It is empty for a regression.
    layers : pandas.DataFrame
        The ``score`` and ``familiarity`` for each ``method`` and ``layer``.
    neighbours : pandas.DataFrame
        The nearest training rows, with their ``file_row``, ``label``, ``distance``, ``prediction`` and own columns.
        A regression's also have their ``error``.
    notes : tuple of str
        What a second opinion says, and which of the input's values no training row has.
    values : pandas.DataFrame
        A regression's 100 equally likely values of the label: each ``value``, its ``error_if_true`` and ``within``.
        It is empty for a classification.
    interval : tuple of float, or None
        A regression's 90% interval, as in `Run.score`.

    Examples
    --------
    >>> import alice_viz
    >>> from sklearn.datasets import load_wine
    >>> wine = load_wine(as_frame=True).frame
    >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
    >>> explanation = run.explain(0)
    >>> abs(explanation.familiarity * explanation.probe - explanation.competence) < 1e-9
    True
    """

    sentence: str
    prediction: str | float
    label: str | float | None
    competence: float
    trusted: bool
    familiarity: float
    within_tolerance: tuple[str, ...] | tuple[float, ...]
    probe: float
    classes: pd.DataFrame
    layers: pd.DataFrame
    neighbours: pd.DataFrame
    notes: tuple[str, ...]
    values: pd.DataFrame
    interval: tuple[float, float] | None
    _likely: LikelyValues | None = field(repr=False)
    _epsilon: float = field(repr=False)
    _html: str = field(repr=False)

    def __repr__(self) -> str:
        return f"Explanation({self.sentence})"

    def _repr_html_(self) -> str:
        return self._html

    def figure(self, name: str = "classes") -> Figure:
        """Draw one of the two charts that the dashboard shows for an input.

        Parameters
        ----------
        name : {"classes", "values", "layers"}
            The table to draw. A regression has ``values`` in the place of ``classes``, and draws them by default.

        Returns
        -------
        plotly.graph_objects.Figure
            To ``show()``, restyle or save.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
        >>> run.explain(0).figure("layers").write_html("layers.html")
        """
        from plotly.graph_objects import Figure

        own = "values" if self._likely else "classes"
        if name not in ("classes", own, "layers"):
            raise InputError(f"An explanation has no figure called {name!r}. Choose one of: {own}, layers.")
        if name == "layers":
            return Figure(path_figure(self.layers, self._epsilon))
        return Figure(values_figure(self._likely) if self._likely else terms_figure(self.classes))


@dataclass(frozen=True)
class _Account:
    """What differs between the tasks: fields of an Explanation, and its parts in a notebook."""

    fields: dict[str, Any]
    label: str | None
    figures: list[tuple[str, str]]
    tables: list[list[list[str]]]
    near: dict[str, Sequence[str]]
    """The columns that are shown of the nearest rows. The first also stands under an image."""


def explained(run_rows: RunRows) -> Explanation:
    """Of a single row."""
    record, one = run_rows.record, run_rows.assessment
    rows, distances = nearest_rows(run_rows, space_points(record, record.train, one.settings.layer))
    near, trained = take(record.train, rows), record.provenance.design == TRAINED
    likely = likely_values(record, one) if record.scale else None
    account = _of_values(one, likely, near) if likely else _of_classes(one, near)
    opinion, sentence = what_it_says(one), why(one)
    notes = tuple(filter(None, [opinion and opinion[0], unusual_cells(run_rows), likely.doubt if likely else None]))
    about = {"distance": distances} | ({"error": observed_errors(one.settings.error, near)} if likely else {})

    pictures, like = [], [[f"Nearest {'training' if trained else 'other'} rows", *account.near]]
    if one.split.images is not None:
        pictures.append(Picture(picture_address(one.split.images[0]), "This input", _THUMBNAIL))
    for row, cells in enumerate(zip(*account.near.values(), strict=True)):
        if near.images is None:
            like.append([summary_of_input(near, row), *cells])
        else:
            pictures.append(Picture(picture_address(near.images[row]), f"near: {cells[0]}", _THUMBNAIL))
    html = result_html(
        summary_of_input(one.split, 0, f"row {one.rows[0]}" if run_rows.part else "A new input")
        + ("" if account.label is None else f" · labelled {account.label}"),
        sentence,
        colour=GOOD if one.trusted[0] else BAD,
        figures=[("Familiarity", f"{one.factors.familiarity[0]:.3f}"), *account.figures],
        pictures=pictures,
        tables=[*account.tables, like],
        notes=[*notes, TRAINED_ON if likely and trained else None],
    )
    return Explanation(
        sentence=sentence,
        competence=float(one.scores[0]),
        trusted=bool(one.trusted[0]),
        familiarity=float(one.factors.familiarity[0]),
        probe=probe_share(one),
        layers=layer_scores(run_rows),
        neighbours=row_table(record.train, rows, about),
        notes=notes,
        **account.fields,
        _likely=likely,
        _epsilon=one.settings.epsilon,
        _html=html,
    )


def _of_classes(one: Assessment, near: Split) -> _Account:
    split, terms = one.split, class_terms(one)
    label = str(split.label_names[0]) if one.labelled[0] else None
    within = tuple(name for name, is_within in zip(split.classes, one.within[0], strict=True) if is_within)
    likeliest = [
        [name, percent(probe), percent(model), "yes" if is_within else "no"]
        for name, probe, model, is_within in terms[["class", "probe", "model", "within"]].itertuples(index=False)
    ]
    return _Account(
        {"prediction": str(prediction_names(split)[0]), "label": label, "within_tolerance": within}
        | {"classes": terms, "values": pd.DataFrame(), "interval": None},
        label,
        figures=[
            ("Classes within tolerance", f"{len(within)} of {len(split.classes)}"),
            ("Probe's probability of those", f"{probe_share(one):.3f}"),
        ],
        tables=[[["Class", "probe", "model", "within tolerance"], *likeliest]],
        near={"label": near.label_names.tolist()},
    )


def _of_values(one: Assessment, likely: LikelyValues, near: Split) -> _Account:
    scale, terms, (predicted, true) = likely.scale, likely.terms, numbers(near)
    within = tuple(terms.loc[terms["within"], "value"].tolist())
    return _Account(
        {"prediction": likely.prediction, "label": likely.label, "within_tolerance": within}
        | {"classes": pd.DataFrame(), "values": terms, "interval": likely.interval},
        None if likely.label is None else value_words(scale, likely.label),
        figures=[("Likely values within tolerance", percent(probe_share(one))), (INTERVAL, likely.interval_words)],
        tables=[],
        near={
            "label": [value_words(scale, value) for value in true],
            "the model": [miss_words(scale, *pair) for pair in zip(predicted, true, strict=True)],
        },
    )
