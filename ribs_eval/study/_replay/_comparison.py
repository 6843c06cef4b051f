"""When the values of a replay count as those of the stored run, and what if not."""

import math
from typing import Any

from ribs_eval.study._folder._files import RunFiles
from ribs_eval.study._folder._names import Name

from ._replays import Observation

# Relative. The second allows for float32 sums, which another batch orders differently.
EXACT = 1e-9
ROUNDING = 1e-4


def agree(old: list[Any], new: list[Any], tolerance: float = EXACT) -> bool:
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


class Comparison:
    """One replay of a name against a stored run. It goes into the name's finding.

    Args:
        causes: How the packages and the CPU differ from the run's.
        label: Tells this replay from others of the name, in the manifest.

    Attributes:
        differing: Where it is unlike the run, and any replay accepted since.
    """

    def __init__(
        self,
        name: Name,
        expected: Observation,
        seen: Observation,
        causes: list[str],
        label: str = "",
    ) -> None:
        self._name, self._causes, self._label = name, causes, label
        self._values = {label + key: values for key, values in seen.items()}
        self._accepted = name.entry.get("accepted", {})
        self.differing = [
            key
            for key in unlike(expected, seen)
            if not agree(self._accepted.get(label + key, []), seen[key])
        ]
        name.finding.replayed = True
        name.finding.upgrades[label] = causes

    def judge(self, run: RunFiles, what: str) -> None:
        """Decides on a replay that repeats itself, and differs from the stored run."""
        name, finding, causes = self._name, self._name.finding, ", ".join(self._causes)
        first_since_keep = not {*self._values} & {*self._accepted}
        known = name.entry.get("upgrades", {}).get(self._label)
        if name.is_unedited and name.is_vouched(run) and first_since_keep:
            finding.accepted |= self._values
        elif name.is_unedited and causes and self._causes != known:
            finding.accepted |= self._values
            finding.doubt = (
                f"{what}. Its source is unchanged, so the likely cause is {causes}. "
                "New runs will differ from the stored ones"
            )
        elif not finding.change:
            finding.change = f"{what}; it ran with {causes}" if causes else what
