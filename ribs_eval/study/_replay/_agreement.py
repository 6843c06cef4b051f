"""When the values of a replay count as those of the stored run."""

import math
from typing import Any

from ._observe import Observation

# Relative. The second allows for float32 sums, which another batch orders differently.
EXACT = 1e-9
ROUNDING = 1e-4


def agree(old: list[Any], new: list[Any], tolerance: float) -> bool:
    """Whether two lists of numbers and text are equal, within a tolerance."""
    sizes = [abs(v) for v in old if not isinstance(v, str) and math.isfinite(v)]
    least = 1e-3 * tolerance * max(sizes, default=0)
    return len(old) == len(new) and all(
        str(a) == str(b)
        or (
            str not in (type(a), type(b))
            and math.isclose(a, b, rel_tol=tolerance, abs_tol=least)
        )
        for a, b in zip(old, new, strict=True)
    )


def unlike(old: Observation, new: Observation, tolerance: float = EXACT) -> list[str]:
    """Returns the keys that both have, with different values."""
    return [k for k in new if k in old and not agree(old[k], new[k], tolerance)]


def shown(values: list[Any]) -> str:
    """Returns values for a message."""
    return str([v if isinstance(v, str) else float(f"{v:.7g}") for v in values[:6]])
