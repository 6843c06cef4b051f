"""Rebuilds a portfolio that was saved before it had sources and tickets.

Nothing here may read the archive: in a circle of references it has no state yet.
"""

from typing import Any

import numpy as np

from ribs_eval._stored import Stored, new
from ribs_eval._stored._entry import State
from ribs_eval.selection._allocation._allocator import NOBODY

from ._duplicates import SeenSolutions
from ._insertion import Insertion
from ._operators import BuiltInOperator
from ._parameters import ParameterSpace
from ._parents import Parents
from ._portfolio import Portfolio
from ._proposer import Part, Proposer
from ._shares import SourceWeights
from ._source import Context, Source
from ._start import Start
from ._tuning import REMEMBERED_REAL

# In the order in which that version kept their state.
_OPERATORS = [
    "Gaussian",
    "sparse Gaussian",
    "Iso+LineDD",
    "Iso+LineDD from recent elites",
    "extrapolation",
    "uniform crossover",
    "two-point crossover",
]


class RetiredPart(Stored):
    """Holds the state of a class that is gone, until ``emitter`` has read it."""


def strategy(state: State) -> State:
    """Keeps the results that a strategy has. What was under way is proposed again."""
    del state["_waiting"]
    told = len(state["_values"])
    missing = len(state["_generation"]) - told if told else 0
    values = np.append(state["_values"], np.full(missing, np.nan))
    return state | {"_values": values, "_asked": told}


def emitter(state: State) -> State:
    """Makes a source of each operator, and of the pool of strategies."""
    archive, rng, shape = state["_archive"], state["_rng"], state["_shape"]
    variation, recent = state["_variation"], state["_recent"]
    low, high, sigma = (
        values.reshape(shape)
        for values in [state["_low"], state["_high"], variation._sigma]
    )
    space = ParameterSpace(shape, state["_lower_bounds"].dtype, low, high, None, sigma)
    if recent._elites:
        recent._elites["solution"] = recent._elites["solution"].reshape(-1, *shape)
    parents = Parents(archive, space.nearest(state["_x0"]), recent, rng)
    seen = SeenSolutions(REMEMBERED_REAL)
    context = Context(archive, space, state["_baseline"].space, parents, seen, rng)

    sources: dict[str, Source] = {
        name: BuiltInOperator(name, context, factor)
        for name, factor in zip(_OPERATORS, variation._log_factors, strict=True)
    }
    pool, old = new("StrategyPool"), vars(state["_strategies"])
    vars(pool).update(
        {k: old[k] for k in ["_population", "_strategies", "_generations"]},
        _context=context,
        _gaussian=sources["Gaussian"],
        _least_share=0.5,
        _baseline=state["_baseline"],
        _serials=[0] * len(old["_strategies"]),
        _running=1,
        _best_steps=old["_best_steps"],
    )
    start = Start(context, parents.first[:0])
    proposer = Proposer(context, sources | {"CMA-ES": pool}, start, None)
    weights = _weights(state["_shares"])
    portfolio = Portfolio(context, proposer, weights, Insertion(archive), False)
    kept = {"batch_size": state["batch_size"]}
    return kept | {"_portfolio": portfolio, "_takes_any_batch": True}


def scheduler(state: State) -> State:
    """Keeps a batch that was asked for. Its results are credited to nobody."""
    portfolio, asked = state["_emitters"][0]._portfolio, None
    if state["_last_called"] == "ask":
        solutions = state["_cur_solutions"]
        asked = portfolio.register([Part(NOBODY, solutions, np.zeros(len(solutions)))])
    added = {"_portfolio": portfolio, "_asked": asked, "_refused": False}
    return state | added | {"_last_called": None}


def _weights(shares: Any) -> SourceWeights:
    weights = SourceWeights(shares._weights, shares._centres.shape[1], shares._rule)
    vars(weights.allocator).update(
        evaluations=shares.evaluations,
        _rates=shares._gains / np.maximum(shares._spent, 1.0)[:, None],
        _evidence=shares._spent,
        _corners=shares._corners,
    )
    return weights
