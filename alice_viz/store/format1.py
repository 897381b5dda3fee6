"""Format 1: each of its files, and the name that the same array has from format 2 on.

Nothing here may follow a class. `#` stands for a position, and `*` for the name of a method or a baseline.
"""

import re
from collections.abc import Mapping

import numpy as np

_GAUSSIANS = ("columns", "means", "whitenings.#.centre", "whitenings.#.unit", "whitenings.#.matrix")
_DENSITY = ("ends", "references", *(f"gaussians.{name}" for name in _GAUSSIANS))
_SPACE = ("layers", *(f"gaussians.{name}" for name in _GAUSSIANS))
_STANDARDISER = ("standardise.centre", "standardise.deviation")
_PROBE = ("weights", "bias", "strength", *_STANDARDISER)
_KERNEL = ("landmarks", "weights")
_NEIGHBOURS = ("points", "norms", "columns", "starts")
_FACTORS = ("familiarity", "classes", "novelty")
_ROWS = ("probabilities", "logits", "predictions", "labels", "label_names", "source_rows", "ids", "images")
_ENSEMBLE = "scorer.calibrated.witnesses.", "methods.calibrated.ensemble."
_CALIBRATION = "scorer.calibrated.calibrations.#.", "methods.calibrated.calibrations.#."


def _under(old: str, new: str, *names: str) -> dict[str, str]:
    return {old + name: new + name for name in names}


def _member(name: str, parts: tuple[str, ...]) -> dict[str, str]:
    return _under(*_ENSEMBLE, *(f"{name}.{part}" for part in parts))


FILES = {
    **_under("scorer.paper.#.density.", "methods.paper.densities.#.", *_DENSITY),
    **_under("scorer.paper.#.probe.", "methods.paper.probes.#.", *_PROBE),
    **_under(f"{_ENSEMBLE[0]}straighteners.#.", f"{_ENSEMBLE[1]}gaussianisers.#.", "rooted", "axes", *_STANDARDISER),
    **_member("probes.#", _PROBE),
    **_member("spaces.#", _SPACE),
    **_member("kernel", _KERNEL),
    **_member("neighbours", _NEIGHBOURS),
    **_member("early_space", _SPACE),
    **_member("early_kernel", _KERNEL),
    **_member("trunk_space", _SPACE),
    **_member("trunk_neighbours", _NEIGHBOURS),
    **_under(*_ENSEMBLE, "log_prior"),
    **_under(*_CALIBRATION, "scale.knots", "scale.scores", "scale.slope"),
    **_under(*_CALIBRATION, "pool.scales", "pool.weights", "pool.bias", "pool.decision"),
    **_under(*_CALIBRATION, "familiarity.steepness", "familiarity.offset", "familiarity.tilt"),
    f"{_CALIBRATION[0]}familiarity.doubt_scale": f"{_CALIBRATION[1]}familiarity.uncertainty_scale",
    **_under("validation.*.#.", "factors.validation.*.#.", *_FACTORS),
    **_under("test.*.#.", "factors.test.*.#.", *_FACTORS),
    **_under("rows.*.", "rows.*.", *_ROWS, "layers.#", "meta.#"),
    **_under("", "", "certifying", "training_counts", "baselines.*.#", "maps.nca.#", "maps.pca.#"),
}

_PATTERNS = [
    (re.compile(re.escape(old).replace(r"\#", r"(\d+)").replace(r"\*", r"([a-z-]+)")), re.sub(r"[#*]", "{}", new))
    for old, new in FILES.items()
]


def renamed_arrays(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The same arrays under their new names. Raises KeyError for one that format 1 does not have."""
    return {_new_name(name): values for name, values in arrays.items()}


def _new_name(name: str) -> str:
    for pattern, new in _PATTERNS:
        if found := pattern.fullmatch(name):
            return new.format(*found.groups())
    raise KeyError(name)
