"""The calibrated method and its parts."""
