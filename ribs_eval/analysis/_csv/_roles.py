"""What people call the columns of logs and tables, and how a name is matched."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

_AGENT = "agent player algorithm algo method model bot policy team system"
_TASK = "task domain game env environment dataset benchmark problem"
# The names of each role, the most telling first. Any other role has only its own.
ROLES = {
    # Run logs.
    "evaluations": "evaluations evaluation evals num_evaluations num_evals "
    "n_evaluations n_evals total_evaluations total_evals",
    "iterations": "iteration iterations itr itrs iter generation generations gen",
    "steps": "step steps global_step",
    "run": "run run_name run_id",
    "domain": "domain env environment task",
    "algorithm": "algorithm algo method",
    "run_seed": "seed trial replication",
    # Tables to rank.
    "agent": _AGENT,
    "task": _TASK,
    "agent_name": f"{_AGENT} name {_AGENT.replace(' ', '_name ')}_name",
    "task_name": f"{_TASK} {_TASK.replace(' ', '_name ')}_name",
    "opponent": "opponent opponent_name opp",
    "row_name": "name id index checkpoint step epoch iteration version",
    "seed": "seed trial replication repeat fold random_seed seed_id trial_id run",
    "metric": "metric metric_name metrics metric_type eval_metric measure variable",
    "score": "score auc value result return reward accuracy",
    "payoff": "payoff score value return reward",
    "win_rate": "win_rate win_probability score value",
    "wins": "wins win won",
    "losses": "losses loss lost",
    "draws": "draws draw drawn ties tie tied is_draw is_tie",
    # Games.
    "points": "score goals goal points pts",
    "winner": "winner winner_name winner_side result outcome ftr res",
    "verdict": "win won preference verdict vote label ft",
    "status": "status state match_status game_status",
    "played": "played finished completed is_played is_finished is_result",
    "colour": "color colour side",
    "count": "count counts n games n_games num_games total_games frequency weight",
}
# What a logger puts before a name: "qd/", "train." or "RUN - ".
PREFIX = re.compile(r".*(/|\.(?=\w)| - )|", re.DOTALL)


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """Reduces a column's name to its letters and digits: "QD-Score" is "qdscore"."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def spellings(*roles: str) -> list[str]:
    """Returns the keys of the names that columns with these roles have."""
    return [key(name) for role in roles for name in ROLES.get(role, role).split()]


class Names:
    """Finds columns by their names, in any letter case and punctuation.

    Args:
        names: The name of each column that may be chosen.
        prefixed: Where no column has just the name, accept it behind a prefix.
    """

    def __init__(self, names: Mapping[int, str], *, prefixed: bool = False) -> None:
        whole, ends = defaultdict(list), defaultdict(list)
        for column, name in names.items():
            whole[key(name) or name].append(column)
            ends[key(PREFIX.sub("", name, 1))].append(column)
        self._columns = {**ends, **whole} if prefixed else whole

    def matches(self, keys: Iterable[str]) -> list[list[int]]:
        """Returns the columns of each key that occurs, in the order of the keys."""
        return [self._columns[k] for k in dict.fromkeys(keys) if k in self._columns]

    def sole(self, *choices: Iterable[str]) -> tuple[int, ...]:
        """Returns a column for each list of keys, or none. It skips repeated names."""
        found = [[c[0] for c in self.matches(keys) if len(c) == 1] for keys in choices]
        columns = tuple(dict.fromkeys(each[0] for each in found if each))
        return columns if len(columns) == len(choices) else ()
