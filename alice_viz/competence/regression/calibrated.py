"""The calibrated score of a regression (docs/method.md). Familiarity is a classifier's, with ranges for classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.calibrated import relevance
from alice_viz.competence.calibrated.novelty import familiarity_of_novelty
from alice_viz.competence.calibrated.unweighted import Unweighted, fit_novelty
from alice_viz.competence.factors import Factors
from alice_viz.competence.method import Block, Method
from alice_viz.competence.regression import boosting
from alice_viz.competence.regression.expected_output import ExpectedOutput, fit_expected_output
from alice_viz.competence.regression.members import Members, Votes, fit_members
from alice_viz.competence.regression.pool import Evidence, Pool, fit_pool, usual_size
from alice_viz.competence.regression.rows import MOST_TUNING_ROWS, Rows, piles_of
from alice_viz.competence.training import Training
from alice_viz.data.split import scale_of
from alice_viz.execution import progress


@dataclass(frozen=True)
class CalibratedRegression:
    """A pool for each layer, and then for all together.

    Novelty and points come from every feature, and familiarity from the ``relevant`` ones where those are fewer.
    Of outputs alone there are no ``members``: the pool's own lines say all that the prediction tells.
    """

    unweighted: Unweighted
    relevant: Unweighted | None
    members: Members | None
    expected_output: ExpectedOutput | None
    pools: tuple[Pool, ...] = ()

    def factors(self, block: Block, positions: Sequence[int]) -> list[Factors]:
        assert block.predicted is not None
        novelties, each = self.evidence(block.layers, block.predicted, positions)
        found = []
        for position, novelty, rows in zip(positions, novelties, each, strict=True):
            values = self.pools[position](rows).moved(rows.predicted - block.predicted)
            found.append(Factors.of_values(familiarity_of_novelty(rows.novelty), values, novelty))
        return found

    def evidence(
        self, layers: Sequence[np.ndarray], predicted: np.ndarray, positions: Sequence[int]
    ) -> tuple[list[np.ndarray], list[Evidence]]:
        """At each position, the novelty by every feature, and what the pool reads, with a usual prediction."""
        gaussianised = self.unweighted.gaussianised(layers)
        novelties = self.unweighted.novelty_of(gaussianised, positions)
        harmful = self.relevant.novelty(layers, positions) if self.relevant else novelties
        if self.expected_output:
            predicted, strays = self.expected_output(gaussianised[-1], predicted)
            novelties, harmful = ([np.maximum(own, strays) for own in each] for each in (novelties, harmful))
        nobody = [Votes.none(len(predicted))] * len(positions)
        votes = self.members.votes(gaussianised, predicted, positions) if self.members else nobody
        return novelties, [Evidence(own, predicted, novelty) for own, novelty in zip(votes, harmful, strict=True)]

    def points(self, layers: Sequence[np.ndarray], positions: Sequence[int]) -> list[np.ndarray]:
        gaussianised = self.unweighted.gaussianised(layers)
        return [self.unweighted.spaces[position].points(gaussianised) for position in positions]

    def class_means(self, position: int) -> np.ndarray:
        return self.unweighted.spaces[position].gaussians.means

    def arrays(self) -> Arrays:
        return {
            "unweighted": self.unweighted.arrays(),
            "relevant": self.relevant and self.relevant.arrays(),
            "members": self.members and self.members.arrays(),
            "expected_output": self.expected_output and self.expected_output.arrays(),
            "pools": [pool.arrays() for pool in self.pools],
        }

    @staticmethod
    def from_arrays(stored: Arrays) -> "CalibratedRegression":
        return CalibratedRegression(
            Unweighted.from_arrays(stored["unweighted"]),
            Unweighted.from_arrays(stored["relevant"]) if "relevant" in stored else None,
            Members.from_arrays(stored["members"]) if "members" in stored else None,
            ExpectedOutput.from_arrays(stored["expected_output"]) if "expected_output" in stored else None,
            tuple(map(Pool.from_arrays, stored["pools"])),
        )


def fit_calibrated_regression(training: Training) -> CalibratedRegression:
    progress.report("Fitting the second models")
    train, tuning = Rows.of(training.train, boosting.MOST_ROWS), Rows.of(training.tuning, MOST_TUNING_ROWS)
    return training.memo(_fitted, train, tuning, piles_of(scale_of(training.train)), bool(training.train.layers))


def _fitted(train: Rows, tuning: Rows, piles: np.ndarray, has_layers: bool) -> CalibratedRegression:
    some = train.every(-(-len(train.true) // relevance.MOST_ROWS))
    weights = [relevance.fit_regression_relevance(layer, some.predicted, some.true) for layer in some.layers]
    unweighted, is_weighted = fit_novelty(train.layers, train.ranges, tuning.layers), any(w.min() < 1 for w in weights)
    relevant = fit_novelty(train.layers, train.ranges, tuning.layers, weights) if is_weighted else None
    fitted = CalibratedRegression(unweighted, relevant, None, None)
    if has_layers:
        old, new = unweighted.gaussianised(train.layers), unweighted.gaussianised(tuning.layers)
        piled, error = train.true[:, None] == piles[~np.isnan(piles)], usual_size(tuning.true - tuning.predicted)
        fitted = replace(
            fitted,
            members=fit_members(old, train.predicted, train.true, piled),
            expected_output=fit_expected_output(old[-1], train.predicted, new[-1], tuning.predicted, error),
        )
    positions = range(len(train.layers) + (len(train.layers) > 1))
    pools = [
        fit_pool(rows, tuning.true, piles) for rows in fitted.evidence(tuning.layers, tuning.predicted, positions)[1]
    ]
    return replace(fitted, pools=(*pools[: len(train.layers)], pools[-1]))


CALIBRATED_REGRESSION = Method(
    "calibrated",
    "Calibrated",
    1,
    fit_calibrated_regression,
    readers={1: CalibratedRegression.from_arrays},
    joins_layers=True,
)
