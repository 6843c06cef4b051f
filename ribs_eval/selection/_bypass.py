"""Finds emitters that were built on the archive under a parent selector."""

import gc
import warnings
from typing import Any

from ribs.emitters import EmitterBase

from ribs_eval._wrapper import layers


def warn_of_bypass(inner: Any) -> bool:
    """Warns, and returns True, if an emitter takes its parents from ``inner``."""
    # An archive does not know its emitters. Nor is a lack of draws evidence: an
    # evolution strategy can go a whole run without asking for a parent.
    hidden = list(layers(inner))
    holders = gc.get_referrers(*hidden)
    holders += gc.get_referrers(*(h for h in holders if type(h) is dict))
    names = {
        type(holder).__name__
        for holder in holders
        if issubclass(type(holder), EmitterBase)
        and any(holder.archive is archive for archive in hidden)
    }
    if names:
        warnings.warn(
            f"{', '.join(sorted(names))} was built on the archive inside a "
            "NashArchive, so its parents are drawn uniformly. Build emitters on the "
            "NashArchive.",
            stacklevel=4,
        )
    return bool(names)
