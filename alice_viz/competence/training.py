"""What methods and baselines are fitted on, with the fits that several of them share."""

from dataclasses import dataclass, field

from alice_viz.competence.density import Density, fit_density
from alice_viz.competence.probe import Probe, fit_probe
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.execution.cache import Memo, no_memo

COVARIANCES, CDFS = ("tied", "per-class"), ("all", "own-class")


@dataclass(frozen=True)
class DensityOptions:
    """The two choices that the paper's familiarity term leaves open."""

    covariance: str = "tied"
    cdf: str = "all"

    def __post_init__(self) -> None:
        if self.covariance not in COVARIANCES or self.cdf not in CDFS:
            raise InputError(
                f"covariance is {self.covariance!r} and cdf is {self.cdf!r}. "
                f"Choose one of {COVARIANCES} and one of {CDFS}."
            )


@dataclass(eq=False)
class Training:
    """The model has not seen the ``tuning`` rows. A costly fit should go through ``memo``.

    With ``shared``, they are the training rows too. Without ``labelled``, the model's decisions stand in for labels.
    ``validation`` has the certifying rows too, and may only be used in ways that leave the order of all rows as it is.
    """

    train: Split
    tuning: Split
    options: DensityOptions = field(default_factory=DensityOptions)
    memo: Memo = no_memo
    shared: bool = False
    labelled: bool = True
    validation: Split | None = None
    _densities: dict[str, Density] = field(default_factory=dict, init=False)
    _probes: dict[str, Probe] = field(default_factory=dict, init=False)

    def density(self, layer: str) -> Density:
        """A layer's class Gaussians."""
        if layer not in self._densities:
            train, tied, own_class = self.train, self.options.covariance == "tied", self.options.cdf == "own-class"
            self._densities[layer] = self.memo(
                fit_density, train.features[layer], train.predictions, train.labels, len(train.classes), tied, own_class
            )
        return self._densities[layer]

    def probe(self, layer: str) -> Probe:
        """A layer's linear probe. The tuning rows only choose its regularisation."""
        if layer not in self._probes:
            train, tuning = self.train, self.tuning
            self._probes[layer] = self.memo(
                fit_probe,
                train.features[layer],
                train.labels,
                tuning.features[layer],
                tuning.labels,
                len(train.classes),
            )
        return self._probes[layer]
