"""What can be said of a region, or of any selection of rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln

from alice_viz.data.labels import UNKNOWN
from alice_viz.data.split import answered, is_right, prediction_names
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.estimate import Estimate, share
from alice_viz.evaluation.ranking import auroc
from alice_viz.projection.competence_space import FAR_OUT
from alice_viz.regions.describing import (
    Condition,
    Difference,
    Rule,
    attribute_of,
    differences,
    distinctive_words,
    image_trait,
    short_rule,
)
from alice_viz.regions.deviation import Deviation
from alice_viz.regions.finding import NOVEL, RowFeatures, is_missed
from alice_viz.regions.membership import Boundary
from alice_viz.regions.mistakes import Mistakes, mistakes_of

UNFAMILIAR, OVERLAP, MISSED, UNSEEN, FINE = "unfamiliar", "overlap", "missed", "unseen", "fine"
EXAMPLES = 6
_WORSE = 1.25


@dataclass(frozen=True, eq=False)
class Marks:
    """What tells some rows from the others. For images, ``trait`` is a word such as "Noisy"."""

    trait: str | None
    differences: list[Difference]
    rule: Rule | None
    words: list[str]

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return (*(self.rule.conditions if self.rule else ()), *(one.condition for one in self.differences))

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that it speaks of."""
        return tuple(condition.column for condition in self.conditions)


@dataclass(frozen=True, eq=False)
class Description(Marks):
    """What some rows of a classification are, which no setting changes.

    Attributes
    ----------
    resembles : the probe's two likeliest classes.
    answered : whether most of the model's answers are classes, and ``usual_answer``, the one that most are, if any.
    unknown : whether most are of a class that the model does not know.
    """

    resembles: tuple[str, str]
    answered: bool
    usual_answer: str | None
    unknown: bool
    mistakes: Mistakes


@dataclass(frozen=True, eq=False)
class ValueDescription(Marks):
    """What some rows of a regression are. Only a change to or from relative error changes it.

    Attributes
    ----------
    is_exact : whether the rule is what makes them a region, and not a description of it.
    doubted : the direction in which the second model expects them to be off, if that is what makes them a region.
    deviation : theirs, and ``elsewhere``, that of all other rows if there are any.
    predicted : their median prediction.
    avoidable : the share of their error that the second model's centre would spare.
    removable : the share that one correction for all of them would spare.
    pile : the label's floor or cap, where much of their error is on labels that lie at it, and ``piled``, their share.
    overshoots : whether most of that is from predictions beyond it.
    is_small : whether, under relative error, their labels are small and their errors in its units no larger than usual.
    """

    is_exact: bool
    doubted: str | None
    deviation: Deviation
    elsewhere: Deviation | None
    predicted: float
    avoidable: float
    removable: float
    pile: float | None
    piled: float
    overshoots: bool
    is_small: bool


@dataclass(frozen=True, eq=False)
class RegionSummary:
    """``rows``, ``prototypes`` and ``contrasts`` are positions in the summarised rows.

    Attributes
    ----------
    observed : the failure rate by the labels of the rows that did not find the region.
    p_value : of so many failures among those, if they failed as the rows in no region do. None without labels.
    is_worse : whether that rate is also well above the average of all rows.
    is_unseen : whether it is far above what the scores expect.
    unsure : whether most failures are right answers, as under cross-entropy.
    """

    rows: np.ndarray
    description: Description | ValueDescription
    observed: Estimate
    p_value: float | None
    is_worse: bool
    is_unseen: bool
    unsure: bool
    cause: str
    start_layer: str | None
    prototypes: np.ndarray
    contrasts: np.ndarray


@dataclass(frozen=True, eq=False)
class RegionSummariser:
    """The assessed rows with all that summaries are made from. Each layer has its own novelty and published score.

    Only the ``independent`` rows can confirm a region: copies and groups fail together.
    """

    assessment: Assessment
    features: RowFeatures
    layer_novelty: dict[str, np.ndarray]
    layer_scores: dict[str, np.ndarray]
    independent: np.ndarray

    def summary(
        self,
        members: np.ndarray,
        ordinary: np.ndarray | None = None,
        described: Description | ValueDescription | None = None,
    ) -> RegionSummary:
        """A region is measured against the ``ordinary`` rows, which are in none, on the half that did not find it.

        Without those, the members are a selection, and all labels count.
        """
        assessment = self.assessment
        measured = assessment.labelled
        if ordinary is not None:
            measured = measured & ~self.features.finding & (members | ordinary)
        observed = share(
            assessment.failed[members & measured],
            "none of its measuring rows has a label" if assessment.labelled.any() else "there are no labels",
        )
        tested = measured & self.independent
        expected, failed, inside = (
            float(1 - assessment.scores[members].mean()),
            assessment.failed[tested],
            members[tested],
        )
        p_value = None
        if not observed.reason:
            p_value = chance_of_as_many(failed, inside)
        average = assessment.failed.sum() / max(1, assessment.labelled.sum())
        is_worse = bool(observed.value > min(_WORSE * average, (1 + average) / 2))
        is_unseen, unsure = bool(observed.low > max(2 * expected, expected + 0.1)), self._is_unsure(members)
        usual = 1 - assessment.scores.mean()
        is_fine = expected <= max(usual, 0.02) and not members.all() and not is_worse and observed.value != 1
        described = described or self.description(members)
        cause = self._cause(members, described, is_unseen=is_unseen, is_fine=is_fine, unsure=unsure)
        prototypes = self._prototypes(members, described, unsure=unsure)
        return RegionSummary(
            rows=np.flatnonzero(members),
            description=described,
            observed=observed,
            p_value=p_value,
            is_worse=is_worse,
            is_unseen=is_unseen,
            unsure=unsure,
            cause=cause,
            start_layer=None if cause in (FINE, UNSEEN) else self._start_layer(members, cause),
            prototypes=prototypes,
            contrasts=self._contrasts(prototypes),
        )

    def _is_unsure(self, members: np.ndarray) -> bool:
        """Without labels, the probe's class stands in for the true one."""
        assessment, split = self.assessment, self.assessment.split
        if assessment.labelled.any():
            failed = members & assessment.failed
            return bool(2 * is_right(split)[failed].sum() > failed.sum())
        failing = self.features.classes[members] * ~assessment.within[members]
        return bool(2 * failing[np.arange(len(failing)), split.predictions[members]].sum() > failing.sum())

    def _cause(self, members: np.ndarray, described: Marks, *, is_unseen: bool, is_fine: bool, unsure: bool) -> str:
        """The factor that takes the most from the score: familiarity, the indicator, or the probe's certainty."""
        assessment, classes, novelty = (
            self.assessment,
            self.features.classes[members],
            np.median(self.features.novelty[members]),
        )
        missed = is_missed(classes, self.features.predictions[members])
        # A class with few training rows is a little unusual too, but the probe knows it for what it is.
        recognised = missed and classes.mean(axis=0).max() > 0.7
        if novelty > (FAR_OUT if recognised else NOVEL) or np.mean(assessment.split.labels[members] == UNKNOWN) > 0.5:
            return UNFAMILIAR
        if is_unseen:
            return UNSEEN
        if is_fine:
            return FINE
        # Under an error such as cross-entropy, a right answer given too timidly is also the model's doing.
        best, within = classes.max(axis=1), np.einsum("ij,ij->i", classes, assessment.within[members])
        timid = unsure and best.mean() > 0.8 and np.maximum(best - within, 0).sum() > (1 - within).sum() / 2
        return MISSED if missed or timid else OVERLAP

    def description(self, members: np.ndarray, boundary: Boundary | None = None) -> Description | ValueDescription:
        """A region has a ``boundary``, and a selection has none."""
        split, labelled = self.assessment.split, bool(self.assessment.labelled.any())
        said = np.bincount(split.predictions[members & answered(split)], minlength=1)
        kinds = np.where(split.labels >= 0, split.labels, self.features.classes.argmax(axis=1))
        first, second = np.argsort(-self.features.classes[members].mean(axis=0))[:2]
        return Description(
            resembles=(split.classes[first], split.classes[second]),
            answered=bool(2 * said.sum() >= members.sum()),
            usual_answer=split.classes[said.argmax()] if 2 * said.max() > members.sum() else None,
            unknown=bool(np.mean(split.labels[members] == UNKNOWN) > 0.5),
            mistakes=mistakes_of(split, members, self.features.classes, labelled=labelled),
            **vars(self._marks(members, kinds)),
        )

    def _marks(self, members: np.ndarray, kinds: np.ndarray, more: Mapping[str, np.ndarray] | None = None) -> Marks:
        """Images are compared with others of their ``kinds``. A rule may speak of ``more`` than the user's columns."""
        split = self.assessment.split
        trait = image_trait(split.attributes, kinds, members)
        # The other attributes would only describe what a class looks like.
        offered = {**split.meta, **({attribute_of(trait): split.columns[attribute_of(trait)]} if trait else {})}
        columns = {name: values for name, values in offered.items() if name != split.text_column}
        return Marks(
            trait=trait,
            differences=differences(columns, members),
            rule=short_rule({**(more or {}), **columns}, members, self.features.finding),
            words=distinctive_words(split.meta[split.text_column], members) if split.text_column else [],
        )

    def _start_layer(self, members: np.ndarray, cause: str) -> str | None:
        """The first layer that sets these rows apart nearly as well as any layer does."""
        signals = (
            self.layer_novelty if cause == UNFAMILIAR else {name: -scores for name, scores in self.layer_scores.items()}
        )
        if len(signals) < 2 or members.all():
            return None
        leads = {name: auroc(values, members).value - 0.5 for name, values in signals.items()}
        return next((name for name, lead in leads.items() if lead >= max(0.8 * max(leads.values()), 0.1)), None)

    def _prototypes(self, members: np.ndarray, described: Marks, *, unsure: bool) -> np.ndarray:
        """Its failing rows that best fit what is said of it, and of those the nearest to their middle."""
        assessment = self.assessment
        failing = members & np.where(
            assessment.labelled, assessment.failed, assessment.scores <= np.median(assessment.scores[members])
        )
        rows = np.flatnonzero(failing if failing.any() else members)
        points, misfits = self.features.points[rows], self._misfits(rows, described, unsure=unsure)
        return rows[np.lexsort((np.linalg.norm(points - np.median(points, axis=0), axis=1), misfits))[:EXAMPLES]]

    def _misfits(self, rows: np.ndarray, described: Marks, *, unsure: bool) -> np.ndarray:
        """How many of the things that are said of a region are false of each of these rows."""
        assert isinstance(described, Description)
        split, misfits = self.assessment.split, np.zeros(len(rows))
        for condition in described.conditions:
            misfits += ~condition.holds(split.columns[condition.column][rows])
        if (answer := described.mistakes.answer) and not unsure:
            misfits += prediction_names(split)[rows] != answer
        return misfits

    def _contrasts(self, prototypes: np.ndarray) -> np.ndarray:
        """For each prototype, the nearest other row that the model gets right or, without labels, scores well on."""
        assessment, points, chosen = self.assessment, self.features.points, []
        scores = assessment.scores
        handled = assessment.competent if assessment.labelled.any() else scores >= np.median(scores)
        good = np.setdiff1d(np.flatnonzero(handled), prototypes)
        for row in prototypes[: len(good)]:
            alike = good[assessment.split.labels[good] == assessment.split.labels[row]]
            among = alike if len(alike) else good
            chosen.append(among[np.linalg.norm(points[among] - points[row], axis=1).argmin()])
            good = good[good != chosen[-1]]
        return np.array(chosen, dtype=int)


def chance_of_as_many(failed: np.ndarray, inside: np.ndarray) -> float:
    """That at least as many of the failures would fall inside at random: Fisher's exact test, one-sided.

    Importing scipy.stats for it would hold up the dashboard's first page by half a second.
    """

    def log_ways(count: int, chosen: np.ndarray | int) -> np.ndarray:
        return -np.log1p(count) - betaln(count - chosen + 1, chosen + 1)

    rows, failures, drawn = len(failed), int(failed.sum()), int(inside.sum())
    hits = np.arange(failed[inside].sum(), min(failures, drawn) + 1)
    ways = log_ways(failures, hits) + log_ways(rows - failures, drawn - hits)
    return min(1.0, float(np.exp(ways - log_ways(rows, drawn)).sum()))
