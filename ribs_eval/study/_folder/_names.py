"""Decides what becomes of stored runs when a name has changed its meaning."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any

from ribs_eval._messages import listing, option
from ribs_eval._study_format import MANIFEST
from ribs_eval.study._call import Call
from ribs_eval.study._replay._definition import FUNCTION, REVISION, difference, is_old

from ._files import RunFiles, some

# What an entry keeps for as long as the name's runs do.
_NOTES = ["revision", "generation", "vouched", "accepted", "upgrades"]


@dataclasses.dataclass
class Finding:
    """What replays have shown of a name.

    Attributes:
        replayed: Whether any replay was compared.
        change: How the name has changed, if it has.
        doubt: Why its runs are kept although a replay did not confirm them.
        accepted: Values unlike the stored ones, which later replays may give too.
        upgrades: For each replay, how its environment differed from the run's.
    """

    replayed: bool = False
    change: str | None = None
    doubt: str | None = None
    accepted: dict[str, Any] = dataclasses.field(default_factory=dict)
    upgrades: dict[str, list[str]] = dataclasses.field(default_factory=dict)

    def failed(self, error: str) -> None:
        """Notes a replay that has raised."""
        self.doubt = f"its replay failed with {error.splitlines()[0].rstrip('.')}"


class Name:
    """A domain, an algorithm or a metric of a call, against what the folder has of it.

    A name gets a new *revision* whenever its runs start over. Each run notes those that
    it was made with, and the manifest lists the ones that count as the same.

    Attributes:
        entry: The manifest's notes on it; none from formats 1 and 2.
        generation: How often its runs have started over.
        is_deleted: Whether its entry is gone, which is a way to keep its runs.
        settings: Those that the manifest has.
        changed_setting: Names a declared setting that is not as the manifest has it.
        is_checked: Whether a replay is to decide if it has changed.
        edits: The modules and keywords that have changed since the last call.
        is_unedited: Whether its source is known to be that of the last call.
    """

    def __init__(
        self,
        kind: str,
        text: str,
        call: Call,
        manifest: dict[str, Any],
        planned: list[RunFiles],
    ) -> None:
        self.kind, self._text = kind, text
        self._call, self._manifest, self._planned = call, manifest, planned
        self.definition = definition = call.definitions[kind][text]
        self.finding = Finding()
        self._revisions = {*manifest["revisions"][kind].get(text, [])}
        is_known = text in manifest[kind]
        keep = call.on_change[text] == "keep"
        self.is_deleted = bool(self._revisions) and not (is_known or keep)
        self._keeps = keep or self.is_deleted

        stored = manifest[kind].get(text, {})
        self.entry = {} if is_old(stored) else stored
        self.generation = self.entry.get("generation", 0)
        function = manifest["functions"].get(text) if kind == "algorithms" else None
        self.settings = {}
        if is_known:
            self.settings = definition.stored_settings(stored, function)
        self.changed_setting = difference(self.settings, definition.settings)
        self.is_checked = is_known and not (self._keeps or self.changed_setting)
        self._keyword = difference(self.entry.get("keywords", {}), definition.keywords)
        self.edits = self._edited_modules() + [self._keyword] * bool(self._keyword)
        self.is_unedited = bool(self.entry or definition.is_bundled) and not self.edits

    def __str__(self) -> str:
        return f"the {self.kind[:-1]} {self._text!r}"

    def _edited_modules(self) -> list[Any]:
        new = self.definition.source
        old = self.entry.get("source", new)
        if not {*old} & {*new}:
            return list(new or old)[:1]
        return [module for module in new if old.get(module, new[module]) != new[module]]

    @functools.cached_property
    def runs(self) -> dict[RunFiles, set[str]]:
        """Its stored runs, with the revisions that each was made with."""
        kind, text, runs = self.kind, self._text, {}
        for files in self._planned:
            if kind == "metrics" or getattr(files.key, kind[:-1]) == text:
                noted = [record["revisions"][kind] for record in files.records()]
                runs[files] = {made[text] for made in noted if text in made}
        return {files: made for files, made in runs.items() if made}

    def is_vouched(self, files: RunFiles) -> bool:
        """Whether a run was stored when the user last said to keep the name's runs."""
        return files.result.stem in self.entry.get("vouched", ())

    def runs_to_replay(self, domain: str) -> list[RunFiles]:
        """Returns its runs on a domain, and last those that an edit was kept for."""
        same = (files for files, made in self.runs.items() if made <= self._revisions)
        return sorted((f for f in same if f.key.domain == domain), key=self.is_vouched)

    def refuse(self, change: str, runs: Iterable[RunFiles]) -> None:
        """Raises ValueError unless ``on_change`` says what to do with these runs."""
        # A function that has only ever failed can be mended without further ado.
        precious = any(f.summary() or not f.failure.exists() for f in runs)
        if precious and self._call.on_change[self._text] == "error":
            raise ValueError(
                f"{self._call.folder} holds another {self.kind[:-1]} named "
                f"{self._text!r}: {change}. Use another name or folder, pass "
                f"{option('on_change', 'redo')} to run it again, or "
                f"{option('on_change', 'keep')} if the results cannot differ."
            )

    def change(self) -> str | None:
        """Says how it has changed, by its settings or its finding."""
        unconfirmed = self.finding.doubt or not self.finding.replayed
        keyword = self._keyword if unconfirmed else None
        return self.changed_setting or self.finding.change or keyword

    def outdated(self, mine: list[RunFiles]) -> dict[RunFiles, str]:
        """Returns the runs to set aside, with the cause, or raises ValueError."""
        change = self.change()
        foreign = [f for f in mine if self.runs.get(f, set()) - self._revisions]
        runs = list(self.runs) if change else foreign
        if self._keeps or not runs:
            return {}
        if not change:
            change = f"{some([f.key for f in runs])} was made with another definition"
        self.refuse(change, runs)
        return dict.fromkeys(runs, f"{self} has changed: {change}")

    def enter(self) -> str:
        """Writes the definition into the manifest, and returns its revision."""
        manifest, text, definition = self._manifest, self._text, self.definition
        notes = {key: self.entry[key] for key in _NOTES if key in self.entry}
        same = self._revisions
        if not self.runs:
            same, notes = set(), {"generation": self.generation}
        elif self._keeps:
            same = same.union(*self.runs.values())
            notes |= {"vouched": [f.result.stem for f in self.runs], "accepted": {}}
        elif self.change():
            same, notes = set(), {"generation": self.generation + 1}
        else:
            notes["accepted"] = notes.get("accepted", {}) | self.finding.accepted
            notes["upgrades"] = notes.get("upgrades", {}) | self.finding.upgrades
        notes.setdefault("revision", definition.revision(notes.get("generation", 0)))
        manifest["revisions"][self.kind][text] = sorted({*same, notes["revision"]})
        manifest[self.kind][text] = {
            "settings": definition.settings,
            "keywords": definition.keywords,
            "source": definition.source,
        } | notes
        if self.kind == "domains":  # They may be given once the runs are stored.
            names = list(definition.value.measure_names or [])
            manifest.setdefault("measure_names", {})[text] = names
        if self.kind == "algorithms":
            manifest["parameters"][text] = definition.parameters
            manifest["functions"][text] = definition.function
        return notes["revision"]


# By kind, such as "domains", and text.
Names = dict[tuple[str, str], Name]


def remarks_on(names: Iterable[Name]) -> list[str]:
    """Says what is not certain about the stored runs that are kept."""
    remarks, unchecked, edits = [], [], []
    for name in names:
        definition, kept = name.definition, f"The stored runs of {name} are kept"
        if name.is_deleted:
            remarks.append(
                f"{kept} unchecked, as its description has been deleted from "
                f"{MANIFEST}."
            )
        if not (name.is_checked and name.runs) or name.change():
            continue
        revision = definition.settings.get(REVISION, "1")
        has_revision = definition.is_bundled and FUNCTION in name.settings
        if name.finding.doubt:
            remarks.append(f"{kept}, but {name.finding.doubt}.")
        elif name.finding.replayed:
            edits += ["the script" if e == "__main__" else e for e in name.edits]
        elif not name.entry and revision != "1":
            remarks.append(
                f"{kept}, but this ribs_eval has revision {revision} of "
                f"{definition.function}, which gives other results for a seed. To "
                "compare runs of one revision, use another name or folder."
            )
        elif name.edits or not (name.entry or has_revision):
            unchecked.append(str(name))
    if unchecked:
        remarks.append(
            f"The stored runs are kept, but {', '.join(unchecked)} could not be "
            "checked, as those runs hold nothing to replay (formats 1 and 2 noted too "
            "little). If you changed that code, use another folder."
        )
    if edits:
        remarks.append(
            "Your source has changed since the last call "
            f"({listing(dict.fromkeys(edits), 3)}). Replays give the stored results, "
            "so the stored runs are kept. If the edit matters only elsewhere or later "
            "in a run, use another folder."
        )
    return remarks
