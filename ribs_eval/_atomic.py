"""File writes that a crash cannot leave half done."""

import contextlib
import errno
import glob
import os
import uuid
from pathlib import Path

_TRIES = 10
# Leaves room for the rest of a temporary name, at four bytes to a character.
_NAME_LENGTH = 50


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Makes ``path`` hold ``data``, or leaves it as it was."""
    target = Path(path).resolve()
    for tries_left in reversed(range(_TRIES)):
        # Files from tempfile are private to their owner; this one follows the umask.
        name = f".{target.name[:_NAME_LENGTH]}.{uuid.uuid4().hex}.tmp"
        temporary = target.with_name(name)
        try:
            with temporary.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
            return
        except OSError as error:
            # Another process may have taken the file for a leftover.
            if error.errno not in (errno.ENOENT, errno.ESTALE) or not tries_left:
                raise
        finally:
            temporary.unlink(missing_ok=True)


def remove_leftovers(folder: Path, name: str = "") -> None:
    """Deletes what killed writes have left in a folder: all, or those of one file.

    It needs no lock, as a write that is under way starts again.
    """
    start = glob.escape(f"{name[:_NAME_LENGTH]}.") if name else "*"
    for path in folder.glob(f".{start}{'[0-9a-f]' * 32}.tmp"):
        with contextlib.suppress(OSError):
            path.unlink()
