"""`RunComparison`: runs side by side on the test rows that they share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from alice_viz.api.run import Run, run_record
from alice_viz.comparison.stored_runs import SideBySide, side_by_side, warn_of_doubts
from alice_viz.display import BAD, UNKNOWN, result_html
from alice_viz.exceptions import InputError
from alice_viz.figures.comparison import curves_figure
from alice_viz.io.reading import is_path
from alice_viz.report.sections import difference_cells, run_cells
from alice_viz.store import storage
from alice_viz.text import counted, listed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, eq=False, repr=False)
class RunComparison:
    """Runs measured on the test rows that they share. `compare` makes one of runs.

    The tables are those of `alice-viz compare RUN RUN --json`, where ``summary`` is called ``runs``.

    Attributes
    ----------
    summary : pandas.DataFrame
        A row for each run, with its competent share, AUGRC, ECE and certified coverage, and a regression's MAE
        and RMSE.
    pairs : pandas.DataFrame
        For each two runs, the rows that only one of them handles, and the better one, or "tie".
    differences : pandas.DataFrame
        For each two regressions, the paired difference in MAE, RMSE and certified coverage, with its interval and the
        better one, or "tie". It is empty for classifications.
    regions : pandas.DataFrame
        Each run's confirmed failure regions, and how every other run does there.
    regressions : list of str
        The runs that are significantly worse than the first. A release gate asserts that there is none.

    Examples
    --------
    >>> import alice_viz
    >>> from sklearn.datasets import load_wine
    >>> wine = load_wine(as_frame=True).frame
    >>> runs = {name: alice_viz.analyze(wine, target="target", model=f"fit:{name}") for name in ("logistic", "forest")}
    >>> alice_viz.compare(runs, risk=0.3).regressions
    []
    """

    _compared: SideBySide

    def __repr__(self) -> str:
        return f"RunComparison({self._about})"

    def _repr_html_(self) -> str:
        compared, (header, lines) = self._compared, run_cells(self._compared)
        first, worse = next(iter(compared.records)), listed(self.regressions)
        pairs = [
            [f"{pair.first}: {pair.only_first:,}", f"{pair.second}: {pair.only_second:,}", pair.better]
            for pair in self.pairs.itertuples()
        ]
        header_of_gaps, gaps = difference_cells(self.differences, compared.scale.unit if compared.scale else "")
        return result_html(
            self._about,
            f"Significantly worse than {first}: {worse}." if worse else self.recommendation(),
            colour=BAD if worse else UNKNOWN,
            tables=[
                [header, *([cell.text for cell in line] for line in lines)],
                [header_of_gaps, *([cell.text for cell in line] for line in gaps)],
                [["Rows that only one handles", "and only the other", "Better"], *pairs],
            ],
            notes=[
                self.recommendation() if worse else f"No run is significantly worse than {first}.",
                *(f"{name}: {made.reason}" for name, made in compared.certificates.items() if made.reason),
                compared.judged_at,
                compared.conditions,
            ],
        )

    @property
    def _about(self) -> str:
        return f"{listed(self._compared.records)} on {counted(len(self._compared), 'shared test row')}"

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each run."""
        return self._compared.summary

    @property
    def pairs(self) -> pd.DataFrame:
        """A row for each two runs."""
        return self._compared.pairs

    @property
    def differences(self) -> pd.DataFrame:
        """A row for each measure and two regressions."""
        return self._compared.differences if self._compared.scale else pd.DataFrame()

    @property
    def regions(self) -> pd.DataFrame:
        """A row for each run's region and each other run."""
        return self._compared.regions

    @property
    def regressions(self) -> list[str]:
        """The runs that are significantly worse than the first."""
        return self._compared.regressions

    def recommendation(self) -> str:
        """Say which run can be trusted on the most inputs at the risk that was asked for.

        Of regressions it first says which is off by least.

        Returns
        -------
        str
            One sentence, or two.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> runs = [alice_viz.analyze(wine, target="target", model=name) for name in ("fit:logistic", "fit:forest")]
        >>> alice_viz.compare(runs, risk=0.001).recommendation()
        'No run can be certified for 0.1% errors. Allow a higher risk, or label more validation rows.'
        """
        return self._compared.sentence

    def figure(self) -> Figure:
        """Draw each run's risk against its coverage, with the certified thresholds.

        Returns
        -------
        plotly.graph_objects.Figure
            To ``show()``, restyle or save.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> runs = [alice_viz.analyze(wine, target="target", model=name) for name in ("fit:logistic", "fit:forest")]
        >>> alice_viz.compare(runs, risk=0.3).figure().write_html("runs.html")
        """
        from plotly.graph_objects import Figure

        return Figure(curves_figure(self._compared.curves, self.summary, self._compared.risk))


def is_a_run(given: Any) -> bool:
    """A Run, or the folder of one."""
    return isinstance(given, Run) or (is_path(given) and storage.is_run(Path(given)))


def compared_runs(
    runs: Sequence[Any] | Mapping[str, Any], risk: float, confidence: float, settings: dict[str, Any]
) -> RunComparison:
    given = list(runs.values() if isinstance(runs, Mapping) else runs)
    if strays := [run for run in given if not isinstance(run, Run) and not is_path(run)]:
        raise InputError(f"A {type(strays[0]).__name__} is no run. Give only runs, or only models with X and y.")
    if len(given) < 2:
        raise InputError("There is only one run. Give two or more, with the earlier one first.")
    records = [run_record(run) if isinstance(run, Run) else storage.load(Path(run)) for run in given]
    if len({record.path or id(record) for record in records}) < len(records):
        raise InputError("One run is named twice. Give different runs.")
    choices = [
        list(map(str, runs)) if isinstance(runs, Mapping) else [],
        [record.path.name if record.path else str(record.provenance.model.get("name", "")) for record in records],
        [str(record.path or f"run {number}") for number, record in enumerate(records, 1)],
    ]
    names = next(names for names in choices if len(set(names) - {""}) == len(records))
    compared = side_by_side(dict(zip(names, records, strict=True)), risk, confidence, **settings)
    warn_of_doubts(compared, delta=settings["delta"], k=settings["k"])
    return RunComparison(compared)
