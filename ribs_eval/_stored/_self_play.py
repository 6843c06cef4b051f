"""The tags of ``NashArchive`` and the games that users supply."""

import copy
import pkgutil
from typing import Any

import numpy as np

from ._entry import Entry, State, public, renamed


def _archive_2(state: State) -> State:
    """Keeps the one game in use, of the two that version 1 held."""
    own, default = state.pop("_contest"), state.pop("_replay")
    for name in ["_adds", "_drawn_from", "_warned"]:
        del state[name]
    return state | {"_game": own or default, "_unseeded": [], "_bypass": None}


def _tagged(tag: str) -> Any:
    """Returns a class by its tag, since this package imports none of the others."""
    return pkgutil.resolve_name(f"ribs_eval._stored:{tag}")


def _as_side(game: Any) -> Any:
    """Returns the first seat's side of a game, which used to be the game itself."""
    whole_games = tuple(map(_tagged, ["HeadToHead", "FixedTasks", "RowSide"]))
    return _tagged("Side")(game) if isinstance(game, whole_games) else game


def _archive_3(state: State) -> State:
    return state | {"_game": _as_side(state["_game"])}


def _progress_2(state: State) -> State:
    """Orders the past mixes by seat. Those of the archive's own side came first."""
    game = state.pop("_game")
    side = _as_side(game)
    if side is game:
        state["_past"] = [mixes[::-1] for mixes in state["_past"]]
    return state | {"_side": side}


_user_game_2 = renamed(
    roster="population", _rosters="_populations", _par="_equilibrium_score"
)


def _user_game_3(state: State) -> State:
    """Makes it a game without noise."""
    del state["_populations"]
    names = renamed(_rule="rule", tasks="columns", task_game="column_game")
    return {"noise": None, "_warned": False} | names(state)


def _fixed_tasks_4(state: State) -> State:
    """Notes that no solution has been scored twice."""
    return state | {"_counts": {}}


def _by_seat(state: State) -> State:
    """Makes lists of what a game holds for each seat."""
    populations = [state.pop("population")]
    solved, even_scores = [state.pop("_game")], [state.pop("_equilibrium_score", None)]
    if "columns" in state:
        populations.append(state.pop("columns"))
        solved.append(reverse := state.pop("column_game"))
        even_scores.append(even := copy.copy(even_scores[0]))
        if even:
            even.value = reverse.weights @ reverse.payoff @ reverse.opponent_weights
    names = renamed(results="_results", _solved="solved_at", _warned="warned_of_size")
    return names(state) | {
        "populations": populations,
        "solved": solved if solved[0] else [],
        "even_scores": even_scores if solved[0] and even_scores[0] else [],
    }


def _head_to_head_4(state: State) -> State:
    """Spares a run the check of its tie, whose games would move its random numbers."""
    return _by_seat(state) | {"_pairs_to_check": 0}


def _second_side(state: State) -> State:
    """Keeps only the game, of what the columns' or the tasks' side held."""
    game = next(state[name] for name in ["whole", "rows", "_agents"] if name in state)
    return {"whole": game, "seat": 1}


def _payoff_cache_2(state: State) -> State:
    """Counts one game for each pair, and none for the code that ends the list."""
    return state | {"_counts": np.isfinite(state["_payoffs"]).astype(float)}


def _population_3(state: State) -> State:
    """Makes it a population without memory."""
    rows = state.pop("elites")
    return state | {
        "rows": rows,
        "elites": len(state["places"]),
        "memory": False,
        "recent": np.zeros(0, np.int64),
        "_offered": [],
    }


_USER_GAME = (_user_game_2, _user_game_3)
_HERE = "selection._self_play"

ENTRIES = {
    **public("selection", agents_and_tasks="_pair"),
    "NashArchive": Entry(
        "selection:NashArchive",
        "selection._archive.NashArchive",
        (_archive_2, _archive_3),
    ),
    "SelfPlayProgress": Entry(
        f"{_HERE}._progress:SelfPlayProgress", None, (_progress_2,)
    ),
    "AntitheticEmitter": Entry(f"{_HERE}._emitter:AntitheticEmitter"),
    "BypassCheck": Entry("selection._parents._bypass:BypassCheck"),
    "HeadToHead": Entry(
        f"{_HERE}._head_to_head:HeadToHead",
        "selection._head_to_head.HeadToHead",
        (*_USER_GAME, _head_to_head_4),
    ),
    "FixedTasks": Entry(
        f"{_HERE}._tasks:FixedTasks",
        "selection._tasks.FixedTasks",
        (*_USER_GAME, _fixed_tasks_4, _by_seat),
    ),
    "Agents": Entry(
        f"{_HERE}._two_sides:AgentsAndTasks",
        "selection._tasks.Agents",
        (*_USER_GAME, _by_seat),
    ),
    "RowSide": Entry(f"{_HERE}._two_sides:TwoPopulations", None, (_by_seat,)),
    # Side also stands for the next two, whose states had up to four versions.
    "Side": Entry(f"{_HERE}._side:Side", None, (_second_side,) * 4),
    "Tasks": Entry(f"{_HERE}._side:Side", "selection._tasks.Tasks"),
    "ColumnSide": Entry(f"{_HERE}._side:Side"),
    "GameNoise": Entry(f"{_HERE}._noise:Noise"),
    "EquilibriumScore": Entry(
        f"{_HERE}._user_game:EquilibriumScore",
        "selection._tasks._Par",
        (renamed(_score="value"),),
    ),
    "PayoffCache": Entry(
        f"{_HERE}._payoff_cache:PayoffCache",
        "selection._results.Results",
        (_payoff_cache_2,),
    ),
    "Population": Entry(
        f"{_HERE}._population:Population",
        "selection._roster.Roster",
        (renamed(team="strategies", _guests="_candidates"), _population_3),
    ),
    "Strategies": Entry(f"{_HERE}._population:Strategies", "selection._roster.Team"),
}
