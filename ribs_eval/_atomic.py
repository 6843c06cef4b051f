"""File writes that a crash cannot leave half done."""

import os
import uuid
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Makes ``path`` hold ``data``, or leaves it as it was."""
    target = Path(path).resolve()
    # Files from tempfile are private to their owner; this one follows the umask.
    temporary = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
