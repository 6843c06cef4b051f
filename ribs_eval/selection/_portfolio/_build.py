"""``nash_portfolio``: checks the options, and puts the sources together."""

import copy
import warnings
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ribs_eval._wrapper import layers, unwrap
from ribs_eval.selection._game import Rule, check_rule

from ._cells import CellFinder
from ._duplicates import SeenSolutions
from ._failures import FailureModel
from ._insertion import Insertion
from ._inverse import InverseRegression
from ._noisy import NoisyInsertion, RepeatSource, Screened
from ._operators import OPERATORS, BuiltInOperator, WideGaussian
from ._parameters import ParameterSpace
from ._parents import Parents, RecentElites
from ._portfolio import Portfolio
from ._proposer import Proposer
from ._scheduler import PortfolioScheduler, check_count
from ._shares import SourceWeights
from ._source import Context, Solutions, Source
from ._space import MeasureSpace
from ._start import SpaceFilling, Start
from ._strategies import StrategyPool
from ._tuning import (
    FIRST_SAMPLE,
    LEADING_STRATEGY_SHARES,
    LEAST_STRATEGY_SHARE,
    REMEMBERED,
    REMEMBERED_REAL,
    STRATEGY_BATCHES,
)
from ._user_operators import UserOperator, Vary, as_solutions, solution_shape

_STRATEGIES, _SAMPLE, _SURROGATE = "CMA-ES", "space-filling", "surrogate"
_WIDE, _REPEATS = "wide Gaussian", "repeats"
_INVERSE = "inverse regression"
_BUILT_IN = [*OPERATORS, _SAMPLE, _WIDE, _INVERSE, _STRATEGIES]


def nash_portfolio(
    archive: Any,
    *,
    x0: ArrayLike | None = None,
    sigma: ArrayLike | None = None,
    batch_size: int = 540,
    bounds: Collection[tuple[float | None, float | None] | None] | None = None,
    lower_bounds: ArrayLike | None = None,
    upper_bounds: ArrayLike | None = None,
    kinds: ArrayLike | None = None,
    initial_solutions: Iterable[Any] | None = None,
    operators: Mapping[str, Vary] | None = None,
    on_failure: Literal["raise", "skip"] = "raise",
    surrogate: bool = False,
    operator_calls: int = 1,
    noisy: bool = False,
    result_archive: Any = None,
    without: Collection[str] = (),
    rule: Rule = "nash",
    seed: int | np.random.SeedSequence | None = None,
) -> PortfolioScheduler:
    """Returns a scheduler for a gradient-free search that needs no tuning.

    Several *sources* of solutions share each batch, by the equilibrium of a game on
    their recent gains in QD score. The built-in ones are evolution strategies and seven
    variation operators. They take part if solutions are numbers, and ``sigma`` or
    finite bounds give them a scale. The results are in ``archive``.

    Args:
        archive: A Grid, CVT, SlidingBoundaries or Categorical archive, which may hold
            elites already. Set its ``qd_score_offset`` to a lower bound of the
            objective.
        x0: Where the search starts: one solution, or one number for all parameters.
            With finite bounds, the default is a space-filling sample.
        sigma: A first guess at the step size: one number, or one for each parameter.
            That of a log parameter is a step in its natural logarithm. With finite
            bounds, the default follows from them.
        batch_size: The number of solutions that each ``ask`` returns. The search
            learns once a batch, so a small budget needs a small one.
        bounds: A ``(lower, upper)`` pair for each parameter, as in pyribs. None stands
            for no bound.
        lower_bounds: In place of ``bounds``: one number, or one for each parameter.
        upper_bounds: Likewise.
        kinds: ``"real"``, ``"log"``, ``"integer"`` or ``"category"``: one for all
            parameters, or one for each. Categories are the whole numbers from the lower
            bound to the upper, in no order. The default follows the archive's dtype.
        initial_solutions: Solutions to evaluate first. They are the parents until
            there are elites.
        operators: Your own, by name. ``operator(parent, mate, rng)`` gets copies of two
            solutions and a NumPy generator, and returns one child. That is rounded and
            clipped to any kinds and bounds. It is called once for each child, and again
            only for a child that had been evaluated already.
        on_failure: With ``"skip"``, NaN, infinity or None in an objective or a measure
            marks a failed evaluation, which enters no archive.
        surrogate: Whether evaluations are dear enough to think before each. A model
            of the objective and the measures then screens many offspring.
        operator_calls: With ``surrogate``, how many calls of your operators it may
            make for each solution that it proposes. Above 1, it screens their children.
        noisy: Whether results vary. Some of each batch are then repeats, and the
            archive holds each cell's most trustworthy solution, at its estimated
            objective and measures. See the scheduler's ``elite_statistics``.
        result_archive: For scripts that have one. The search then works on it, and
            ``archive`` only receives every result too.
        without: Names of built-in sources to leave out, as ``shares`` has them.
        rule: For ablations: ``"uniform"`` or ``"greedy"`` choice in place of the
            equilibria.
        seed: Seeds the search. As in pyribs, a run repeats only if the archive is
            seeded too.

    Returns:
        A pyribs ``Scheduler``, which also has ``propose``, ``report``, ``abandon``,
        ``pending``, ``shares`` and ``failures``.

    Raises:
        ValueError: The archive has no cells or no finite ``qd_score_offset``, an option
            has a wrong shape or value, a first solution is outside the bounds, or the
            options give no start or no source.

    Example:
        >>> from ribs.archives import GridArchive
        >>> archive = GridArchive(solution_dim=9, dims=[9, 9], ranges=[(-5, 5)] * 2)
        >>> scheduler = nash_portfolio(archive, x0=0, sigma=0.5, batch_size=50)
        >>> for _ in range(20):
        ...     x = scheduler.ask()
        ...     scheduler.tell(100 - np.sum(x**2, axis=1), x[:, :2])
        >>> x.shape, len(archive) > 40
        ((50, 9), True)
    """
    check_rule(rule)
    batch_size = check_count("batch_size", batch_size)
    if on_failure not in ("raise", "skip"):
        raise ValueError(f"on_failure must be 'raise' or 'skip', not {on_failure!r}.")
    skips = on_failure == "skip"
    searched = _searched_archive(archive, result_archive, counts_differ=skips or noisy)
    measures = MeasureSpace(searched)
    if bounds is not None:
        lower_bounds, upper_bounds = _split(bounds, lower_bounds, upper_bounds)
    space = _parameter_space(searched, lower_bounds, upper_bounds, kinds, sigma)
    initial, origins = _first_solutions(searched, space, x0, initial_solutions)

    rng = np.random.default_rng(copy.deepcopy(seed))  # Spawning changes a seed.
    real = space is not None and not space.whole.any() and not operators
    seen = SeenSolutions(REMEMBERED_REAL if real else REMEMBERED)
    if not (real or searched.empty):
        seen.claim(searched.data("solution"))
    parents = Parents(searched, origins, RecentElites(rule, rng), rng)
    context = Context(searched, space, measures, parents, seen, rng)

    own = _own_operators(context, operators)
    least = LEAST_STRATEGY_SHARE
    if real and not surrogate:
        size = 0 if noisy else batch_size
        least = float(np.interp(size, STRATEGY_BATCHES, LEADING_STRATEGY_SHARES))
    sources = own | _built_in_sources(context, batch_size, without, least)
    mutates = len(sources) > len(own)
    if space and not mutates:
        space.steps = None  # Then nothing but the user's operators varies a solution.
    if not sources:
        raise ValueError(
            "The portfolio has no way to vary solutions. Give it operators or, for "
            "numbers, sigma or finite bounds."
        )
    if surrogate:
        # Imported here, as only this source needs its libraries.
        from ._surrogate import Surrogate

        calls = check_count("operator_calls", operator_calls)
        screen = Surrogate(context, list(own.values()), calls, mutates)
        sources = {_SURROGATE: screen} | sources
    insertion: Any = Insertion(searched)
    if noisy:
        insertion, cells = NoisyInsertion(context), CellFinder(searched)
        for name in sources.keys() & {*OPERATORS, _WIDE, _INVERSE}:
            sources[name] = Screened(sources[name], insertion, cells, rng)
        sources = {_REPEATS: RepeatSource(insertion, rng)} | sources
    start = _start(context, initial, sources.get(_SAMPLE))
    model = FailureModel(len(space.low), rng) if skips and space else None
    priors = np.array([source.prior for source in sources.values()])
    portfolio = Portfolio(
        context,
        Proposer(context, sources, start, model),
        SourceWeights(priors, searched.measure_dim, rule),
        insertion,
        skips,
    )
    return PortfolioScheduler(archive, result_archive, portfolio, batch_size)


def _searched_archive(archive: Any, result_archive: Any, *, counts_differ: bool) -> Any:
    if unwrap(archive) is unwrap(result_archive):
        raise ValueError("result_archive is the same archive as archive; leave it out.")
    searched = archive if result_archive is None else result_archive
    wrappers = [*layers(archive), *layers(result_archive)]
    if counts_differ and any(hasattr(type(each), "callbacks") for each in wrappers):
        raise ValueError(
            "A TrackedArchive would miscount the evaluations, as it sees neither "
            "failures nor repeats. Wrap the scheduler in a TrackedScheduler instead."
        )
    if getattr(searched, "learning_rate", 1) < 1:
        warnings.warn(
            "An archive with a learning_rate below 1 lets worse solutions replace its "
            "elites. The portfolio needs no thresholds: give it a plain archive, alone "
            "or as result_archive.",
            stacklevel=3,
        )
    return searched


def _split(bounds: Any, lower: Any, upper: Any) -> tuple[list[float], list[float]]:
    if lower is not None or upper is not None:
        raise ValueError("Give either bounds, or lower_bounds and upper_bounds.")
    pairs: list[Any] = [(None, None) if pair is None else pair for pair in bounds]
    if any(np.shape(pair) != (2,) for pair in pairs):
        raise ValueError("bounds needs a (lower, upper) pair for each parameter.")
    return (
        [-np.inf if low is None else low for low, _ in pairs],
        [np.inf if high is None else high for _, high in pairs],
    )


def _parameter_space(archive: Any, *options: Any) -> ParameterSpace | None:
    """Returns None unless solutions are numbers, and the options describe them."""
    dtype = np.dtype(archive.dtypes["solution"])
    described = any(option is not None for option in options)
    if described and dtype.kind not in "biuf":
        raise ValueError(
            f"sigma, bounds and kinds describe numbers, but the archive's solutions "
            f"are of dtype {dtype}. Give operators and initial_solutions alone."
        )
    if not described:
        return None
    return ParameterSpace(solution_shape(archive), dtype, *options)


def _first_solutions(
    archive: Any, space: ParameterSpace | None, x0: Any, given: Any
) -> tuple[Solutions, Solutions]:
    """Returns those to evaluate first, and the parents until there are elites."""
    if isinstance(given, str | Mapping):
        raise ValueError("initial_solutions must be a list, also of one solution.")
    initial = as_solutions([] if given is None else given, archive, "initial_solutions")
    if space is not None:
        space.check(initial, "One of initial_solutions")
        if (np.reshape(initial, (-1, len(space.low)))[:, space.whole] % 1).any():
            raise ValueError("initial_solutions has a fraction for a whole parameter.")
    if x0 is None:
        return initial, initial
    if space is None:
        if initial.dtype.kind in "biuf" and np.ndim(x0) == 0:
            x0 = np.full(initial.shape[1:], x0)
        return initial, np.concatenate([initial, as_solutions([x0], archive, "x0")])
    x0 = space.flat(x0, "x0")
    space.check(x0, "x0")
    return initial, np.concatenate([initial, space.nearest(x0)])


def _own_operators(context: Context, operators: Any) -> dict[str, Source]:
    operators = {} if operators is None else operators
    if not isinstance(operators, Mapping) or not all(map(callable, operators.values())):
        raise ValueError(
            'operators must map names to functions, as in {"swap": swap}, not '
            f"{operators!r:.80}."
        )
    if taken := [
        name for name in operators if name in [*_BUILT_IN, _SURROGATE, _REPEATS]
    ]:
        raise ValueError(f"{taken[0]!r} names a built-in source. Rename your operator.")
    return {name: UserOperator(name, vary, context) for name, vary in operators.items()}


def _built_in_sources(
    context: Context, batch_size: int, without: Collection[str], least_share: float
) -> dict[str, Source]:
    without = [without] if isinstance(without, str) else without
    if unknown := [name for name in without if name not in _BUILT_IN]:
        raise ValueError(f"without has {unknown[0]!r}, which is none of {_BUILT_IN}.")
    space = context.parameters
    if space is None or space.steps is None:
        return {}
    operators = {name: BuiltInOperator(name, context) for name in OPERATORS}
    sources: dict[str, Source] = dict(operators)
    if space.bounded:
        sources[_SAMPLE] = SpaceFilling(context)
    elif len(context.parents.origins):
        sources[_WIDE] = WideGaussian(_WIDE, context)
    if not space.category.all():
        sources[_INVERSE] = InverseRegression(context)
        gaussian = operators["Gaussian"]
        sources[_STRATEGIES] = StrategyPool(context, gaussian, batch_size, least_share)
    return {name: source for name, source in sources.items() if name not in without}


def _start(context: Context, initial: Solutions, sample: Any) -> Start:
    if len(context.parents.origins) or not context.archive.empty:
        return Start(context, initial, sample)
    if not (context.parameters and context.parameters.bounded):
        raise ValueError(
            "The portfolio has nowhere to start. Give it x0, initial_solutions, finite "
            "bounds, or an archive with elites."
        )
    return Start(context, initial, sample or SpaceFilling(context), FIRST_SAMPLE)
