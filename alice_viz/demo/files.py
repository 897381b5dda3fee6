"""The demo's files, which ship with the package."""

from alice_viz.resources import ASSETS

IMAGES = ASSETS / "demo" / "images.npz"
WEIGHTS = ASSETS / "demo" / "weights.safetensors"
ANALYSIS = ASSETS / "demo" / "analysis.npz"
"""What was costly in the run that the other two give. `python -m alice_viz.demo.build` makes it."""
