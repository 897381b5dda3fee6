"""The published experiments, behind `alice-viz reproduce`."""
