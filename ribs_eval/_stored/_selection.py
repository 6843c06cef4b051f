"""The tags of the selectors and the portfolio."""

import pkgutil
from collections.abc import Callable

from ._entry import Entry, State, public, renamed


def _scheduler_2(state: State) -> State:
    state = renamed(_slots="_proxies", _ledger="_gain_rates")(state)
    return state | {"_unseeded": []}


def _scheduler_3(state: State) -> State:
    """Splits the measuring of gains from the rates that the portfolio shares."""
    old: State = state["_gain_rates"].__dict__
    meter = pkgutil.resolve_name("ribs_eval._stored:GainMeter")(old["_archive"])
    for name in ["_archive", "_stats", "_dtypes", "_gains"]:
        del old[name]
    added = {"_meter": meter, "_add_mode": state["_scheduler"]._add_mode}
    return renamed(_gain_rates="_allocator")(state) | added


def _upgrade(name: str) -> Callable[[State], State]:
    """Returns a migration of the portfolio's, without importing that yet."""
    path = f"ribs_eval.selection._portfolio._upgrade:{name}"
    return lambda state: pkgutil.resolve_name(path)(state)


_PORTFOLIO = {
    "_baseline": ["SmoothBaseline"],
    "_cells": ["CellFinder"],
    "_duplicates": ["SeenSolutions"],
    "_emitter": ["PortfolioEmitter"],
    "_failures": ["FailureModel"],
    "_insertion": ["Insertion"],
    "_inverse": ["InverseRegression"],
    "_nearest": ["NearestPoints"],
    "_noisy._candidates": ["Candidates"],
    "_noisy._estimates": ["ErrorModel"],
    "_noisy._insertion": ["NoisyInsertion"],
    "_noisy._repeats": ["RepeatSource"],
    "_noisy._cells": ["CellChances"],
    "_noisy._ranking": ["Ranking"],
    "_noisy._screen": ["Screened"],
    "_operators": ["BuiltInOperator", "WideGaussian"],
    "_parameters": ["ParameterSpace"],
    "_parents": ["Parents", "RecentElites"],
    "_portfolio": ["Portfolio", "Proposal"],
    "_proposer": ["Proposer"],
    "_ranker": ["SmoothImprovementRanker"],
    "_scheduler": ["PortfolioScheduler"],
    "_shares": ["SourceWeights"],
    "_source": ["Context"],
    "_space": ["MeasureSpace"],
    "_start": ["SpaceFilling", "Start"],
    "_strategies": ["Strategy", "StrategyPool"],
    "_user_operators": ["UserOperator"],
}
_UPGRADES = {
    "PortfolioEmitter": (_upgrade("emitter"),),
    "PortfolioScheduler": (_upgrade("scheduler"),),
    "Strategy": (_upgrade("strategy"),),
}

ENTRIES = {
    **public("selection", Game="_game"),
    "NashScheduler": Entry(
        "selection:NashScheduler",
        "selection._scheduler.NashScheduler",
        (_scheduler_2, _scheduler_3),
    ),
    "EmitterProxy": Entry(
        "selection._emitters._proxy:EmitterProxy", "selection._slot.Slot"
    ),
    "GainRates": Entry(
        "selection._allocation._allocator:Allocator", "selection._ledger.Ledger"
    ),
    "CellGains": Entry(
        "selection._allocation._gain:CellGains", "selection._gain.CellGains"
    ),
    "SnapshotGains": Entry(
        "selection._allocation._gain:SnapshotGains",
        "selection._gain.CensusGains",
        (renamed(_census="_snapshot"),),
    ),
    "GainMeter": Entry("selection._allocation._gain:GainMeter"),
    **{
        name: Entry(
            f"selection._portfolio.{module}:{name}", None, _UPGRADES.get(name, ())
        )
        for module, names in _PORTFOLIO.items()
        for name in names
    },
    **public("selection", nash_portfolio="_portfolio._scheduler"),
    "Shares": Entry("selection._portfolio._upgrade:RetiredPart"),
    "Variation": Entry("selection._portfolio._upgrade:RetiredPart"),
    "evaluate_maze": Entry("study._bundled._maze:_drive"),
    "Snapshot": Entry("selection._snapshot:Snapshot", "selection._census.Census"),
    "DefaultGame": Entry(
        "selection._parents._default_game:DefaultGame",
        "selection._replay.Replay",
        (renamed(_census="_snapshot"),),
    ),
    "CrowdingGame": Entry(
        "selection._parents._crowding:CrowdingGame",
        "selection._crowding.CrowdingGame",
        (renamed(_promise="_advantage"),),
    ),
}
