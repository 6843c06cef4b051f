"""Decides what becomes of stored runs when a name has changed its meaning."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ribs_eval import _study_format as layout
from ribs_eval._messages import listing, option
from ribs_eval._study_format import RunKey
from ribs_eval.study._replay._definition import (
    FUNCTION,
    REVISION,
    Definition,
    difference,
    is_old,
)

from ._files import RunFiles, some

# A kind, such as "domains", and a name.
Name = tuple[str, str]
Definitions = Mapping[Name, Definition]
Policy = Mapping[str, str]
# What an entry keeps for as long as the name's runs do.
_NOTES = ["revision", "generation", "vouched", "accepted", "upgrades"]


@dataclasses.dataclass
class Finding:
    """What replays have shown of a name.

    Attributes:
        generation: How often the name's runs had started over by then.
        replayed: Whether any replay was compared.
        change: How the name has changed, if it has.
        doubt: Why its runs are kept although a replay did not confirm them.
        accepted: Values unlike the stored ones, which later replays may give too.
        upgrades: For each replay, how its environment differed from the run's.
    """

    generation: int
    replayed: bool = False
    change: str | None = None
    doubt: str | None = None
    accepted: dict[str, Any] = dataclasses.field(default_factory=dict)
    upgrades: dict[str, list[str]] = dataclasses.field(default_factory=dict)


def _title(name: Name) -> str:
    return f"the {name[0][:-1]} {name[1]!r}"


class Names:
    """Brings a manifest up to date with the definitions of one call.

    A name gets a new *revision* whenever its runs start over. Each run notes those that
    it was made with, and the manifest lists the ones that count as the same.

    Attributes:
        outdated: The runs to set aside before the manifest is written, with the cause.
        remarks: Warnings for the user.
        planned: Every run that was ever asked of the folder.
    """

    def __init__(
        self,
        folder: Path,
        manifest: dict[str, Any],
        files: Callable[[RunKey], RunFiles],
        definitions: Definitions,
        policy: Policy,
    ) -> None:
        self.outdated: dict[RunFiles, str] = {}
        self.remarks: list[str] = []
        self._folder = folder
        self._manifest = manifest
        self._files = files
        self._definitions = definitions
        self._policy = policy
        self.planned = layout.planned_runs(manifest)
        self._unchecked: list[str] = []
        self._edited: dict[str, None] = {}

    def definition(self, name: Name) -> Definition:
        """Returns what a name means in this call."""
        return self._definitions[name]

    def entry(self, name: Name) -> dict[str, Any]:
        """Returns the manifest's notes on a name; none from formats 1 and 2."""
        entry = self._manifest[name[0]].get(name[1], {})
        return {} if is_old(entry) else entry

    def finding(self, name: Name) -> Finding:
        """Returns a finding to fill in."""
        return Finding(self.entry(name).get("generation", 0))

    def changed_setting(self, name: Name) -> str | None:
        """Names a declared setting that is not as the manifest has it."""
        if name[1] not in self._manifest[name[0]]:
            return None
        return difference(self._settings(name), self.definition(name).settings)

    def _settings(self, name: Name) -> dict[str, str]:
        functions = self._manifest["functions"] if name[0] == "algorithms" else {}
        entry = self._manifest[name[0]][name[1]]
        return self.definition(name).stored_settings(entry, functions.get(name[1]))

    def is_checked(self, name: Name) -> bool:
        """Whether a replay is to decide if a name has changed."""
        known = name[1] in self._manifest[name[0]]
        return (
            known and self._policy[name[1]] != "keep" and not self.changed_setting(name)
        )

    def _edits(self, name: Name) -> list[str]:
        """Returns the modules and keywords that have changed since the last call."""
        entry, definition = self.entry(name), self.definition(name)
        old = entry.get("source", {})
        modules = [
            m for m, text in definition.source.items() if old.get(m, text) != text
        ]
        if bool(old) != bool(definition.source) or (
            old and not {*old} & {*definition.source}
        ):
            modules = list(definition.source or old)[:1]
        keyword = difference(entry.get("keywords", {}), definition.keywords)
        return [*modules, *filter(None, [keyword])] if entry else []

    def is_unedited(self, name: Name) -> bool:
        """Whether a name's source is known to be that of the last call."""
        known = bool(self.entry(name)) or self.definition(name).is_bundled
        return known and not self._edits(name)

    def is_vouched(self, name: Name, key: RunKey) -> bool:
        """Whether a run was stored when the user last said to keep the name's runs."""
        return self._files(key).result.stem in self.entry(name).get("vouched", ())

    def runs(
        self, name: Name, keys: list[RunKey] | None = None
    ) -> Iterator[tuple[RunFiles, bool]]:
        """Yields the stored runs of a name, and whether each one's revision counts."""
        kind, text = name
        same = {*self._manifest["revisions"][kind].get(text, [])}
        for key in self.planned if keys is None else keys:
            if kind == "metrics" or getattr(key, kind[:-1]) == text:
                files = self._files(key)
                noted = [record["revisions"][kind] for record in files.records()]
                if made := {
                    revisions[text] for revisions in noted if text in revisions
                }:
                    yield files, made <= same

    def refuse_changed_settings(self) -> None:
        """Raises what :meth:`merge` would, before anything is spent on replays."""
        for name in self._definitions:
            if change := self.changed_setting(name):
                self._refuse(name, change, [files for files, _ in self.runs(name)])

    def _refuse(self, name: Name, change: str, runs: list[RunFiles]) -> None:
        # A function that has only ever failed can be mended without further ado.
        precious = any(f.summary() or not f.failure.exists() for f in runs)
        if precious and self._policy[name[1]] == "error":
            raise ValueError(
                f"{self._folder} holds another {name[0][:-1]} named {name[1]!r}: "
                f"{change}. Use another name or folder, pass "
                f"{option('on_change', 'redo')} to run it again, or "
                f"{option('on_change', 'keep')} if the results cannot differ."
            )

    def merge(self, findings: Mapping[Name, Finding], mine: list[RunKey]) -> None:
        """Enters the definitions, or raises ValueError at a change with no policy."""
        self.planned = list(dict.fromkeys([*self.planned, *mine]))
        for name, definition in self._definitions.items():
            finding = findings.get(name)
            # Another process may have acted on the same finding meanwhile.
            if finding is None or finding.generation != self.finding(name).generation:
                finding = self.finding(name)
            self._merge(name, finding, mine)
            if name[0] == "domains":  # They may be given once the runs are stored.
                names = self._manifest.setdefault("measure_names", {})
                names[name[1]] = list(definition.value.measure_names or [])
            if name[0] == "algorithms":
                self._manifest["parameters"][name[1]] = definition.parameters
                self._manifest["functions"][name[1]] = definition.function
        if self._unchecked:
            self.remarks.append(
                f"The stored runs are kept, but {', '.join(self._unchecked)} could not "
                "be checked, as those runs hold nothing to replay (formats 1 and 2 "
                "noted too little). If you changed that code, use another folder."
            )
        if self._edited:
            edits = ["the script" if e == "__main__" else e for e in self._edited]
            self.remarks.append(
                f"Your source has changed since the last call ({listing(edits, 3)}). "
                "Replays give the stored results, so the stored runs are kept. If the "
                "edit matters only elsewhere or later in a run, use another folder."
            )

    def _merge(self, name: Name, finding: Finding, mine: list[RunKey]) -> None:
        (kind, text), definition, entry = name, self.definition(name), self.entry(name)
        same = {*self._manifest["revisions"][kind].get(text, [])}
        keep = self._policy[text] == "keep"
        if same and text not in self._manifest[kind] and not keep:
            keep = True
            self.remarks.append(
                f"The stored runs of {_title(name)} are kept unchecked, as its "
                f"description has been deleted from {layout.MANIFEST}."
            )
        keyword = difference(entry.get("keywords", {}), definition.keywords)
        unconfirmed = finding.doubt or not finding.replayed
        change = (
            self.changed_setting(name)
            or finding.change
            or (keyword if unconfirmed else None)
        )
        runs = [files for files, _ in self.runs(name)]
        notes = {key: entry[key] for key in _NOTES if key in entry}
        if keep and runs:
            same.update(
                r["revisions"][kind][text]
                for f in runs
                for r in f.records()
                if text in r["revisions"][kind]
            )
            notes |= {"vouched": [files.result.stem for files in runs], "accepted": {}}
        elif change and runs:
            self._set_aside(name, change, runs)
            same, notes = set(), {"generation": entry.get("generation", 0) + 1}
        elif runs:
            if foreign := [
                files for files, counts in self.runs(name, mine) if not counts
            ]:
                cause = (
                    f"{some([f.key for f in foreign])} was made with another definition"
                )
                self._set_aside(name, cause, foreign)
            self._remark(name, finding)
            notes["accepted"] = notes.get("accepted", {}) | finding.accepted
            notes["upgrades"] = notes.get("upgrades", {}) | finding.upgrades
        else:
            same, notes = set(), {"generation": entry.get("generation", 0)}
        notes.setdefault("revision", definition.revision(notes.get("generation", 0)))
        self._manifest["revisions"][kind][text] = sorted({*same, notes["revision"]})
        self._manifest[kind][text] = {
            "settings": definition.settings,
            "keywords": definition.keywords,
            "source": definition.source,
        } | notes

    def _set_aside(self, name: Name, change: str, runs: list[RunFiles]) -> None:
        self._refuse(name, change, runs)
        for files in runs:
            self.outdated.setdefault(files, f"{_title(name)} has changed: {change}")

    def _remark(self, name: Name, finding: Finding) -> None:
        """Says what is not certain about stored runs that are kept."""
        definition, is_first = self.definition(name), not self.entry(name)
        edits, revision = self._edits(name), definition.settings.get(REVISION, "1")
        if name[1] not in self._manifest[name[0]]:
            return
        if finding.doubt:
            self.remarks.append(
                f"The stored runs of {_title(name)} are kept, but {finding.doubt}."
            )
        elif finding.replayed:
            self._edited |= dict.fromkeys(edits)
        elif is_first and revision != "1":
            self.remarks.append(
                f"The stored runs of {_title(name)} are kept, but this ribs_eval has "
                f"revision {revision} of {definition.function}, which gives other "
                "results for a seed. To compare runs of one revision, use another "
                "name or folder."
            )
        elif edits or (
            is_first
            and not (definition.is_bundled and FUNCTION in self._settings(name))
        ):
            self._unchecked.append(_title(name))
