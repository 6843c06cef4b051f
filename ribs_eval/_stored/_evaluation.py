"""The tags of evaluators and corrected scores."""

from ._entry import Entry

ENTRIES: dict[str, Entry] = {}
