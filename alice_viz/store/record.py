"""A finished analysis: everything that was costly, ready to be recombined."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from alice_viz.competence.factors import Factors
from alice_viz.competence.methods import default_first, layer_choices
from alice_viz.competence.scorer import Scorer
from alice_viz.competence.settings import Settings, resolve
from alice_viz.data.alignment import Widths, aligned
from alice_viz.data.arrangement import TRAINED
from alice_viz.data.decisions import DecisionRule, decided_at
from alice_viz.data.label_scale import LabelScale
from alice_viz.data.opinions import OpinionSource
from alice_viz.data.schema import Schema
from alice_viz.data.split import Split, take
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.health import Check
from alice_viz.io.costs import with_costs_read
from alice_viz.label_noise.suspects import Suspects
from alice_viz.lazy import lazy
from alice_viz.projection.competence_map import CompetenceMap
from alice_viz.store.notes import Notes

COMPETENCE = "competence"
"""The competence map's name among a run's maps."""


@dataclass(frozen=True)
class Results:
    """The arrays of a run besides its splits.

    ``validation`` and ``test`` hold each method's factors for each choice of layer. ``baselines`` and ``maps`` are for
    the test rows: one array for each layer, or a single one where the layer does not matter. ``suspects`` is None
    where the labels were not checked.
    """

    scorer: Scorer
    certifying: np.ndarray
    training_counts: np.ndarray
    validation: dict[str, tuple[Factors, ...]]
    test: dict[str, tuple[Factors, ...]]
    baselines: dict[str, tuple[np.ndarray, ...]]
    maps: dict[str, tuple[np.ndarray, ...]]
    competence_map: CompetenceMap | None = None
    suspects: tuple[Suspects, ...] | None = None


@dataclass(frozen=True)
class Provenance:
    """How a run was made."""

    fingerprint: str
    created: str
    recipes: dict[str, int]
    digests: dict[str, str]
    model: dict[str, Any]
    options: dict[str, Any]
    libraries: dict[str, str]
    rows: dict[str, int]
    unseen: bool
    messages: list[str]
    checks: list[dict[str, str]]
    design: str = TRAINED
    schema: Schema | None = None
    second_opinions: tuple[OpinionSource, ...] = ()


@dataclass(frozen=True, eq=False)
class Record:
    """``train`` may be a sample, and has no opinions. ``files`` holds a model that the product trained."""

    provenance: Provenance
    train: Split
    validation: Split
    test: Split
    results: Results
    files: dict[str, bytes] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    path: Path | None = None

    @property
    def classes(self) -> tuple[str, ...]:
        return self.test.classes

    @property
    def task(self) -> str:
        return self.test.task

    @property
    def scale(self) -> LabelScale | None:
        """A regression's, whose ``classes`` are then ranges of the label."""
        return self.test.scale

    @property
    def layers(self) -> list[str]:
        return list(self.test.features)

    @property
    def methods(self) -> list[str]:
        """Those that the run holds, which may be fewer than this release has."""
        return default_first(self.results.scorer.methods)

    @property
    def name(self) -> str:
        return str(self.notes.read().get("name") or (self.path.name if self.path else "Unsaved run"))

    @property
    def usual_map(self) -> str:
        """A run of formats 1 to 4 has no competence map stored."""
        return COMPETENCE if self.results.competence_map else "nca"

    @property
    def stored_checks(self) -> list[Check]:
        """The health checks that do not depend on the settings."""
        return [Check(**check) for check in self.provenance.checks]

    def settings(self, **given: Any) -> Settings:
        """The given settings, completed from the saved operating point or the defaults."""
        point = self.notes.operating_point
        return self.resolved(point.settings if point else None, **given)

    def resolved(self, saved: Settings | None = None, **given: Any) -> Settings:
        """The given settings, completed from ``saved`` or the defaults, whatever operating point the run has."""
        if self.scale:
            given["tuning"] = self.tuning
        else:
            given["error"] = with_costs_read(given.get("error"), self.classes)
        return resolve(self.layers, len(self.classes), self.methods, saved, **given)

    @lazy
    def default_settings(self) -> Settings:
        """What the map and the first search for regions rest on."""
        return self.resolved()

    @lazy
    def tuning(self) -> Split:
        """The validation rows that do not certify."""
        return take(self.validation, ~self.results.certifying)

    def choice(self, settings: Settings) -> int:
        """The position of the chosen layer among the method's choices."""
        return layer_choices(self.layers, settings.method).index(settings.layer)

    def layer_position(self, settings: Settings) -> int:
        """The chosen layer, with the last standing in for all together."""
        return min(self.choice(settings), len(self.layers) - 1)

    def on_test(self, settings: Settings) -> Assessment:
        return Assessment.of(self.test, self.results.test[settings.method][self.choice(settings)], settings)

    def on_validation(self, settings: Settings) -> Assessment:
        return Assessment.of(self.validation, self.results.validation[settings.method][self.choice(settings)], settings)

    def on(self, split: Split, settings: Settings) -> Assessment:
        """Score new rows."""
        split = self.aligned(split)
        [factors] = self.results.scorer.factors(split, settings.method, [self.choice(settings)])
        return Assessment.of(split, factors, settings)

    def aligned(self, split: Split) -> Split:
        """New rows with their classes and layers in this run's order, and decided as its own rows were."""
        split = aligned(split, self.classes, Widths.of(self.test))
        if self.scale:
            return split
        if (given := self.provenance.options.get("decision_threshold")) is not None:
            return decided_at(split, given)
        return self._decisions.applied(split)

    @lazy
    def says_the_likeliest(self) -> bool:
        """Whether the model's decision is its likeliest class, on every test row where one has over a half."""
        given = self.test.probabilities
        return bool((given.argmax(axis=1) == self.test.predictions)[self.test.confidence > 0.5].all())

    @lazy
    def _decisions(self) -> DecisionRule:
        return DecisionRule([self.test, self.validation, self.train])
