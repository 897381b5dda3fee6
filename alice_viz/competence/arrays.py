"""How a fitted part is handed to the store and taken back."""

from collections.abc import Mapping
from typing import Any

Arrays = Mapping[str, Any]
"""Named arrays and numbers, in dictionaries and lists to any depth. A name has no dot, and None is left out."""
