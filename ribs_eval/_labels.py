"""Tells the rows and columns that people add to a table from those of results."""

import re

_SPREADS = {"std", "stdev", "stddev", "stderr", "sd", "sem", "deviation", "variance"}
_SUMMARIES = {"total", "totals", "grandtotal", "sum", "mean", "average", "avg", "all"}
_SUMMARIES |= {"median", "geomean", "iqm", "rank", "ranking", "overall", *_SPREADS}
# These may also be names, and count only beside one of the above.
_DOUBTFUL = {"min", "max", "minimum", "maximum", "best", "worst", "count", "se"}
_DOUBTFUL |= {"wins", "losses", "draws", "ties"}
_FILLERS = {"score", "scores", "of", "over", "grand", "human", "standard", "dev", "err"}
_FILLERS |= {"normalized", "normalised", "geometric", "harmonic", "weighted", "macro"}
_FILLERS |= {"task", "tasks", "games", "agents", "row", "column", "final", "error"}
# Forecasts and imputations have baselines of these names.
_BASELINES = {"mean", "median", "average", "avg", "sum", "all", "rank", "ranking"}
_COUNT_WORDS = {"n", "num", "number", "of", "games", "total"}
_COUNTERS = {"id", "index", "idx", "seed", "unnamed"}
_REMARKS = {"note", "notes", "comment", "comments", "remark", "remarks"}
# These mark a fact about an agent at either end of a name.
_FACTS = {"year", "params", "parameters", "param", "size", "shots", "nshot", "flops"}
_FACTS |= {"gflops", "price", "cost", "license", "licence", "votes", "downloads"}
_FACTS |= {"released", "latency", "throughput", "epochs", "layers", "vram", "co2"}
# These also occur in the names of tasks, so they count only among their own kind.
_FACT_WORDS = {"date", "release", "shot", "fewshot", "context", "length", "window"}
_FACT_WORDS |= {"tokens", "time", "runtime", "seconds", "hours", "duration", "memory"}
_FACT_WORDS |= {"steps", "frames", "samples", "evaluations", "episodes", "runs"}
_FACT_WORDS |= {"seeds", "version", "likes", "stars", "citations", "gpus", "compute"}
_FACT_WORDS |= {"dimensions", "dim", "lr", "rate", "temperature", "batch", "budget"}
_FACT_WORDS |= {"speed", "fps", "cutoff", "month", "timestamp", "depth", "width"}
_FACT_FILLERS = {"n", "num", "number", "of", "per", "max", "total", "model", "train"}
_FACT_FILLERS |= {"training", "inference", "wall", "gpu", "cpu", "usage", "learning"}
_FACT_FILLERS |= {"embedding", "submission", "knowledge", "s", "ms", "gb", "mb", "hub"}
_FACT_FILLERS |= {"b", "m", "k", "usd", "in", "millions", "billions"}
_DERIVED = re.compile(
    r"(median|average|avg|overall|total|n|num) .*|.* (se|err|lower|upper|q\d+|count)"
    r"|(.* )?(ci( ?\d+| low| high)?|wins|losses|rank)|mean (.* )?(hns|score|rate)"
)
_LOWER = {"loss", "logloss", "nll", "error", "rmse", "mse", "mae", "mape", "regret"}
_LOWER |= {"wer", "cer", "perplexity", "ppl", "fid"}


def words_of(name: object) -> list[str]:
    """Splits a name such as "awayScore" or "away_score" into lower-case words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall(r"[^\W_]+", spaced.casefold())


def is_summary(name: object) -> bool:
    """Whether a name is that of a total, mean, rank or spread.

    Examples:
        >>> [is_summary(n) for n in ["Avg. Rank", "maze_std", "Mean Teacher"]]
        [True, True, False]
    """
    words = words_of(name)
    if len(words) > 1 and _SPREADS & {words[0], words[-1]}:
        return True
    return bool(_SUMMARIES & {*words}) and {*words} <= _SUMMARIES | _DOUBTFUL | _FILLERS


def may_be_summary(name: object) -> bool:
    """Whether a name is that of a summary if it stands beside another."""
    words = {*words_of(name)} - _COUNT_WORDS
    return is_summary(name) or (bool(words) and words <= _DOUBTFUL)


def may_be_name(name: object) -> bool:
    """Whether the name of a summary could as well be that of an agent or a task."""
    return " ".join(words_of(name)) in _BASELINES


def is_derived(name: object) -> bool:
    """Whether a name is like that of an average, a count or an interval of results."""
    # The ratings themselves warn of plain summaries.
    return not is_summary(name) and bool(_DERIVED.fullmatch(" ".join(words_of(name))))


def is_lower_better(name: str) -> bool:
    """Whether a name is like that of a result of which less is better."""
    marked = "↓" in name or "⬇" in name
    return marked or ("↑" not in name and not _LOWER.isdisjoint(words_of(name)))


def is_counter(name: object) -> bool:
    """Whether a name is that of a column that numbers the rows."""
    words = words_of(name)
    alone = words in (["no"], ["nr"], ["iteration"], ["level", "0"]) or name == "#"
    return alone or bool(_COUNTERS & {*words[-1:]}) or words[:1] == ["unnamed"]


def is_remark(name: object) -> bool:
    """Whether a name is that of a column of notes."""
    return bool(_REMARKS & {*words_of(name)[-1:]})


def is_fact(name: object) -> bool:
    """Whether a name is that of something known about an agent, and no result.

    Examples:
        >>> names = ["#Params (B)", "Training time", "time_pilot", "MMLU (5 shots)"]
        >>> [is_fact(name) for name in names]
        [True, True, False, False]
    """
    # Brackets hold a unit or a setting, and "5 shots" is the setting of a result.
    bare = re.sub(r"\(.*?\)|\[.*?\]|\d+\W?shots?", " ", str(name), flags=re.IGNORECASE)
    words = [w for w in words_of(bare.replace("₂", "2")) if w not in _FACT_FILLERS]
    alone = bool(words) and {*words} <= _FACT_WORDS
    return alone or bool({*words[:1], *words[-1:]} & _FACTS)
