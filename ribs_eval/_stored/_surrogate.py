"""The tags of the surrogate source."""

from ._entry import Entry

ENTRIES: dict[str, Entry] = {}
