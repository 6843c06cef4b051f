"""What a caller is told on the way: remarks on the table, and progress."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Step = TypeVar("Step")

# Work that ends within so many seconds shows no bar.
_PATIENCE = 1.0


@contextmanager
def remarks_as_warnings() -> Iterator[list[str]]:
    """Gives a public function a list for remarks, and warns its caller of each."""
    remarks: list[str] = []
    try:
        yield remarks
    finally:  # A remark may explain an error.
        for remark in remarks:
            warnings.warn(remark, stacklevel=4)


def progress(steps: Iterable[Step], title: str, total: float) -> Iterable[Step]:
    """Counts the steps of long work in a bar, if standard error is a terminal."""
    from tqdm import tqdm

    return tqdm(steps, title, total, leave=False, disable=None, delay=_PATIENCE)
