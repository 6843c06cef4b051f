"""The options that say which columns and rows of a table hold what."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from ribs_eval._messages import listing, option, quote
from ribs_eval.analysis._csv._sheet import Sheet

Kind = Literal["scores", "win_rate", "payoff", "matches", "games"]
Column: TypeAlias = str | int
Columns: TypeAlias = Column | Sequence[Column]
Outcomes: TypeAlias = str | Mapping[str, str] | Mapping[float, str]

_APPLIES_TO = {
    "transpose": ["scores", "win_rate", "payoff"],
    "task_column": ["scores"],
    "tasks": ["scores"],
    "metric": ["scores", "win_rate", "payoff", "games"],
    "opponent_column": ["win_rate", "payoff", "matches", "games"],
    "opponent_score_column": ["matches", "games"],
    "winner_column": ["games"],
    "outcomes": ["games"],
}
POINTS = {"win": 1.0, "draw": 0.5, "loss": 0.0, "skip": math.nan}
# A cell may itself hold commas and equals signs.
_OUTCOME = re.compile(r"(.*?)=(win|draw|loss|skip)\s*(?:,|$)|(.+)", re.DOTALL)
_RANGE = re.compile(r"(\d{1,6})-(\d{1,6})")


@dataclass(frozen=True)
class Choices:
    """The keywords of `read_table`, and two of the ratings if they are known yet."""

    kind: str
    transpose: bool = False
    agent_column: Columns | None = None
    task_column: Columns | None = None
    opponent_column: Columns | None = None
    score_column: Column | None = None
    winner_column: Column | None = None
    opponent_score_column: Column | None = None
    outcomes: Outcomes | None = None
    tasks: Columns | None = None
    metric: str | None = None
    decimal: str | None = None
    repeated: str | None = None
    lower_is_better: Sequence[str] | None = None

    def __post_init__(self) -> None:
        kind, kinds = self.kind, get_args(Kind)
        if kind not in kinds:
            raise ValueError(f"kind is one of {listing(kinds)}; got {kind!r}.")
        for keyword, given in vars(self).items():
            if given is not None and not _items(given):
                raise ValueError(f"{option(keyword)} is empty. Give it a name.")
            unset = given is None or (keyword == "transpose" and not given)
            if not unset and kind not in _APPLIES_TO.get(keyword, kinds):
                raise ValueError(
                    f"{option(keyword)} does not apply to {option('kind', kind)}."
                )

    def explained(self) -> dict[str, str]:
        """Returns the word in `POINTS` for each cell that ``outcomes`` explains."""
        given = self.outcomes or ""
        if not isinstance(given, str):
            given = ",".join(f"{cell}={word}" for cell, word in given.items())
        found = _OUTCOME.findall(unicodedata.normalize("NFC", given))
        for rest in (rest for *_, rest in found if rest):
            raise ValueError(
                f"{option('outcomes')} takes cells, each followed by =win, =draw, "
                f"=loss or =skip; got {quote(rest)}."
            )
        return {cell.strip(): word for cell, word, _ in found}

    def words(self) -> list[str]:
        """Returns the names of columns that were given, which mark the header."""
        given = [i for k, v in vars(self).items() if "_column" in k for i in _items(v)]
        words = [word for i in map(str, given) for word in [i, *i.split(",")]]
        return [word for word in words if not word.isdecimal()]

    def column(self, sheet: Sheet, keyword: str) -> int | None:
        """Returns the one column that an option names, if it was given."""
        given = getattr(self, keyword)
        return None if given is None else sheet.chosen(given, keyword)

    def columns(self, sheet: Sheet, keyword: str) -> list[int]:
        """Returns the columns that an option names: none if it was not given."""
        found: list[int] = []
        for item in _items(getattr(self, keyword)):
            parts = (
                split_names([item], sheet.header) if isinstance(item, str) else [item]
            )
            for part in parts:
                span = part not in sheet.header and _RANGE.fullmatch(str(part))
                ends = span.groups() if span else (part, part)
                first, last = sorted(sheet.chosen(end, keyword) for end in ends)
                found += range(first, last + 1)
        return list(dict.fromkeys(found))

    def task_names(self, present: Iterable[str]) -> list[str]:
        """Returns the items of ``tasks`` as names."""
        return split_names(map(str, _items(self.tasks)), present)

    def task_rows(self, sheet: Sheet, tasks: list[str]) -> Sheet:
        """Keeps the rows of the chosen tasks, given the task of each row."""
        present = dict.fromkeys(tasks)
        chosen = self.task_names(present)
        for name in (name for name in chosen if name not in present):
            raise ValueError(
                f"{sheet.source}: {option('tasks')} names {quote(name)}, which is not "
                f"a task. The tasks are {listing(present)}."
            )
        return sheet.take(np.isin(tasks, chosen))


def split_names(given: Iterable[str], present: Iterable[str]) -> list[str]:
    """Splits lists such as "a,b" at their commas, unless one is itself a name."""
    present = set(present)
    items = (unicodedata.normalize("NFC", item) for item in given)
    return [n.strip() for i in items for n in ([i] if i in present else i.split(","))]


def _items(given: Columns | None) -> list[Column]:
    if given is None or isinstance(given, str):
        return [given] if given else []
    return list(given) if isinstance(given, Iterable) else [given]
