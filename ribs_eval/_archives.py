"""What tracking and selection both need to know about a pyribs archive."""

from typing import Any


def stores_elites(archive: Any) -> bool:
    """Whether the archive holds elites, as Density and Discount archives do not."""
    try:
        return archive.stats is not None
    except (NotImplementedError, AttributeError):
        return False
