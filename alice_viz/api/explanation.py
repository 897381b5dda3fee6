"""`Explanation`: why one input scores as it does."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from alice_viz.data.arrangement import TRAINED
from alice_viz.data.split import prediction_names, take
from alice_viz.display import BAD, GOOD, Picture, result_html
from alice_viz.exceptions import InputError
from alice_viz.figures.inputs import picture_address, summary_of_input
from alice_viz.figures.single import path_figure, terms_figure
from alice_viz.pipeline.places import space_points
from alice_viz.tables.estimators import RunRows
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
    prediction : str
        The model's answer.
    label : str or None
        The true class, where it is known. Nothing else here depends on it, but for its row in ``classes``.
    competence : float
        The score: ``familiarity`` times ``probe``.
    trusted : bool
        Whether the score is above ε.
    familiarity : float
        The first factor, p(D|x): how much the input is like the training rows.
    within_tolerance : tuple of str
        The second: the classes that, if true, would give an error below δ.
    probe : float
        The third: the probe's probability of those classes.
    classes : pandas.DataFrame
        The likeliest classes, with the ``probe``'s and the ``model``'s probability, ``error_if_true`` and ``within``.
    layers : pandas.DataFrame
        The ``score`` and ``familiarity`` for each ``method`` and ``layer``.
    neighbours : pandas.DataFrame
        The nearest training rows, with their ``file_row``, ``label``, ``distance``, ``prediction`` and own columns.
    notes : tuple of str
        What a second opinion says, and which of the input's values no training row has.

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
    prediction: str
    label: str | None
    competence: float
    trusted: bool
    familiarity: float
    within_tolerance: tuple[str, ...]
    probe: float
    classes: pd.DataFrame
    layers: pd.DataFrame
    neighbours: pd.DataFrame
    notes: tuple[str, ...]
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
        name : {"classes", "layers"}
            The table to draw.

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

        if name not in ("classes", "layers"):
            raise InputError(f"An explanation has no figure called {name!r}. Choose one of: classes, layers.")
        return Figure(terms_figure(self.classes) if name == "classes" else path_figure(self.layers, self._epsilon))


def explained(run_rows: RunRows) -> Explanation:
    """Of a single row."""
    record, one = run_rows.record, run_rows.assessment
    rows, distances = nearest_rows(run_rows, space_points(record, record.train, one.settings.layer))
    near, terms = take(record.train, rows), class_terms(one)
    opinion, sentence, share = what_it_says(one), why(one), probe_share(one)
    notes = tuple(filter(None, [opinion and opinion[0], unusual_cells(run_rows)]))
    said, label = str(prediction_names(one.split)[0]), str(one.split.label_names[0]) if one.labelled[0] else None
    within = tuple(name for name, is_within in zip(record.classes, one.within[0], strict=True) if is_within)

    nearest = f"Nearest {'training' if record.provenance.design == TRAINED else 'other'} rows"
    pictures, like = [], [[nearest, "label"]]
    if one.split.images is not None:
        pictures.append(Picture(picture_address(one.split.images[0]), "This input", _THUMBNAIL))
    for row, name in enumerate(near.label_names):
        if near.images is None:
            like.append([summary_of_input(near, row), name])
        else:
            pictures.append(Picture(picture_address(near.images[row]), f"near: {name}", _THUMBNAIL))
    likeliest = [
        [name, percent(probe), percent(model), "yes" if is_within else "no"]
        for name, probe, model, is_within in terms[["class", "probe", "model", "within"]].itertuples(index=False)
    ]
    html = result_html(
        summary_of_input(one.split, 0, f"row {one.rows[0]}" if run_rows.part else "A new input")
        + ("" if label is None else f" · labelled {label}"),
        sentence,
        colour=GOOD if one.trusted[0] else BAD,
        figures=[
            ("Familiarity", f"{one.factors.familiarity[0]:.3f}"),
            ("Classes within tolerance", f"{len(within)} of {len(record.classes)}"),
            ("Probe's probability of those", f"{share:.3f}"),
        ],
        pictures=pictures,
        tables=[[["Class", "probe", "model", "within tolerance"], *likeliest], like],
        notes=notes,
    )
    return Explanation(
        sentence=sentence,
        prediction=said,
        label=label,
        competence=float(one.scores[0]),
        trusted=bool(one.trusted[0]),
        familiarity=float(one.factors.familiarity[0]),
        within_tolerance=within,
        probe=share,
        classes=terms,
        layers=layer_scores(run_rows),
        neighbours=row_table(record.train, rows, {"distance": distances}),
        notes=notes,
        _epsilon=one.settings.epsilon,
        _html=html,
    )
