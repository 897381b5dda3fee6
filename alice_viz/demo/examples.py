"""scikit-learn's DIGITS and Iris, written as files that a user could have brought."""

from pathlib import Path

import numpy as np


def write_example(name: str, folder: Path) -> dict[str, str]:
    """Write "DIGITS" or "Iris" into the folder, and return the keywords of `analyze` for it."""
    from sklearn import datasets

    if name == "DIGITS":
        digits = datasets.load_digits()
        np.savez(
            folder / "digits.npz",
            images=np.rint(digits.images * 255 / 16).astype(np.uint8),
            labels=digits.target,
        )
        return {"train": "digits.npz", "model": "fit:mlp"}
    iris = datasets.load_iris(as_frame=True)
    iris.data.assign(species=iris.target_names[iris.target]).to_csv(folder / "iris.csv", index=False)
    return {"train": "iris.csv", "target": "species", "model": "fit:logistic"}
