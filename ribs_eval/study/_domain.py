"""A problem to run algorithms on."""

import copy
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from ribs_eval._stored import Stored

from ._numbers import whole
from ._solution_space import checked_solutions

_MOST_CENTROIDS = 50_000
# From here on, comparing with every centroid is quicker than pyribs' k-d tree.
_MANY_MEASURES = 8


@functools.lru_cache(maxsize=8)
def _k_means(count: int, ranges: tuple[tuple[float, float], ...]) -> np.ndarray:
    from ribs.archives import k_means_centroids

    # At most pyribs' 100,000 samples. Threads would change the order of the sums.
    samples = min(max(100 * count, 10_000), 100_000)
    with threadpool_limits(1):
        points, _ = k_means_centroids(
            centroids=count, ranges=ranges, samples=samples, seed=0
        )
    return points


def _checked_centroids(centroids: Any, measure_dim: int) -> int | np.ndarray:
    if np.ndim(centroids) == 0:
        if whole("centroids", centroids, 1) > _MOST_CENTROIDS:
            raise ValueError(
                f"k-means would take too long for {centroids:,} centroids. For more "
                f"than {_MOST_CENTROIDS:,}, pass them as an array."
            )
        return int(centroids)
    points = np.array(centroids, dtype=float)
    if points.shape[1:] != (measure_dim,) or not len(points):
        raise ValueError(
            f"centroids has shape {points.shape}; give a count, or a row of "
            f"{measure_dim} measures for each cell."
        )
    if not np.isfinite(points).all():
        raise ValueError("centroids must be finite, but hold NaN or infinity.")
    return points


@dataclass(frozen=True, eq=False)
class Domain(Stored):
    """An evaluation function, with what an algorithm must know to search it.

    Attributes:
        evaluate: Maps ``(batch_size, solution_dim)`` solutions to objectives
            ``(batch_size,)``, measures ``(batch_size, measure_dim)`` and, if it
            likes, a dict of extra fields with a row for each solution. If it is a
            context manager, as an :class:`Evaluator` is, each run enters it once.
        solution_dim: Length of a solution, or its shape. A solution that is one object,
            such as a text or a tree, has the shape ``()``.
        ranges: Lower and upper bound of each measure.
        dims: Cells along each measure, for a grid.
        centroids: In place of ``dims``, for CVT cells: their centres, of shape
            ``(cells, measure_dim)``, or how many k-means should place. Every run gets
            the same cells.
        categories: In place of ``ranges`` and ``dims``, for measures that are
            categories: the values that each can take.
        measure_names: What figures call each measure.
        stochastic: Whether the function is ``evaluate(solutions, seeds)``, with a list
            of one integer for each solution to seed its noise.
        sigma: Step size for mutation. By default 0.5, or with finite bounds a tenth of
            the narrowest range.
        x0: Where search starts. By default the origin, or the middle of the bounds.
            Reads as an array of a solution's shape; None unless solutions are numbers.
        qd_score_offset: A lower bound of the objective.
        jacobian: For DQD: maps solutions to ``(batch_size, 1 + measure_dim,
            solution_dim)``, the gradient of the objective and then of each measure.
        lower_bounds: The least value of all parameters, or of each. If either bound is
            given, both read as arrays of a solution's shape, infinite where left out.
        upper_bounds: The greatest value, likewise.
        kinds: ``"real"``, ``"log"``, ``"integer"`` or ``"category"``, for all
            parameters or for each.
        solution_dtype: What the archive stores solutions as; float64 by default.
        initial_solutions: Solutions to evaluate first. Reads as an array.
        operators: Functions ``(parent, mate, rng)`` by name, which return one child.
        on_failure: With ``"skip"``, an evaluation that raises, gives NaN, kills its
            worker or passes its time limit counts against the budget and enters no
            archive. With ``"raise"``, it ends the run.

    Raises:
        ValueError: The shapes disagree, a range is empty, or the bounds, kinds and
            starting points contradict each other.

    Example:
        >>> def evaluate(x):
        ...     return np.exp(-np.sum(x**2, axis=1)), x[:, :2]
        >>> bump = Domain(evaluate, solution_dim=5, ranges=[(-1, 1)] * 2, dims=[20, 20])
        >>> int(bump.archive(seed=0).cells)
        400
    """

    evaluate: Callable[..., Any]
    _: KW_ONLY
    solution_dim: Any
    ranges: Sequence[tuple[float, float]] = ()
    dims: Sequence[int] | None = None
    centroids: Any = None
    measure_names: Sequence[str] | None = None
    stochastic: bool = False
    sigma: Any = None
    x0: Any = None
    qd_score_offset: float = 0.0
    jacobian: Callable[[np.ndarray], ArrayLike] | None = None
    categories: Sequence[Sequence[Any]] | None = None
    lower_bounds: Any = None
    upper_bounds: Any = None
    kinds: Any = None
    solution_dtype: Any = None
    initial_solutions: Any = None
    operators: Mapping[str, Callable[..., Any]] | None = None
    on_failure: str = "raise"
    # The x0 and sigma that were left to us. As a field, dataclasses.replace passes it.
    _chosen: Mapping[str, Any] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.on_failure not in ("raise", "skip"):
            raise ValueError(
                f"on_failure must be 'raise' or 'skip', not {self.on_failure!r}."
            )
        given = {f.name: getattr(self, f.name) for f in fields(Domain)}
        for name, value in (self._chosen or {}).items():
            if np.array_equal(given[name], value):
                given[name] = None
        normal = {
            **(self._cells() if self.categories is None else self._categories()),
            **checked_solutions(given),
            "stochastic": bool(self.stochastic),
            "qd_score_offset": float(self.qd_score_offset),
        }
        for name, value in normal.items():
            object.__setattr__(self, name, value)
        if self.measure_names is not None:
            self._check_one_per_measure("measure_names", self.measure_dim)
            names = tuple(map(str, self.measure_names))
            object.__setattr__(self, "measure_names", names)

    @property
    def measure_dim(self) -> int:
        """The number of measures."""
        return len(self.categories or self.ranges)

    def _check_one_per_measure(self, name: str, measure_dim: int) -> None:
        if np.shape(getattr(self, name)) != (measure_dim,):
            cells = "ranges" if self.categories is None else "categories"
            raise ValueError(
                f"{name} needs one entry for each measure, but {cells} is "
                f"{getattr(self, cells)} and {name} is {getattr(self, name)!r}."
            )

    def _cells(self) -> dict[str, Any]:
        ranges = np.asarray(self.ranges, dtype=float)
        if ranges.shape[1:] != (2,):
            raise ValueError(
                f"ranges needs one (low, high) for each measure, but is {self.ranges}."
            )
        if not (np.isfinite(ranges).all() and (ranges[:, 0] < ranges[:, 1]).all()):
            raise ValueError(f"ranges must be finite with low < high: {self.ranges}.")
        if (self.dims is None) == (self.centroids is None):
            raise ValueError(
                "A domain needs either dims, for a grid, or centroids, for CVT cells."
            )
        cells: dict[str, Any] = {"ranges": tuple(map(tuple, ranges.tolist()))}
        if self.dims is None:
            cells["centroids"] = _checked_centroids(self.centroids, len(ranges))
        else:
            self._check_one_per_measure("dims", len(ranges))
            cells["dims"] = tuple(whole("Each of dims", n, 1) for n in self.dims)
        return cells

    def _categories(self) -> dict[str, Any]:
        if len(self.ranges) or self.dims is not None or self.centroids is not None:
            raise ValueError("With categories, leave out ranges, dims and centroids.")
        given: Any = self.categories
        # A set has no order, so each process would number the cells in its own way.
        listed = len(given) and all(
            isinstance(values, list | tuple | range | np.ndarray)
            and 0 < len(values) == len(set(values))
            for values in given
        )
        if not listed:
            raise ValueError(
                "categories needs a list of distinct values for each measure, but is "
                f"{given!r:.200}."
            )
        return {"categories": tuple(map(tuple, given))}

    def archive(self, seed: int | None = None, **options: Any) -> Any:
        """Returns an empty grid, CVT or categorical archive with the domain's cells.

        Args:
            seed: The archive's seed.
            options: Further arguments of the archive, such as ``learning_rate``.
        """
        # Not at the top: it takes seconds, and an executor's workers need no pyribs.
        from ribs.archives import CategoricalArchive, CVTArchive, GridArchive

        common: dict[str, Any] = {
            "solution_dim": self.solution_dim,
            "qd_score_offset": self.qd_score_offset,
            "seed": seed,
        }
        if self.solution_dtype is not None and "dtype" not in options:
            options.setdefault("solution_dtype", self.solution_dtype)
        if self.categories is not None:
            return CategoricalArchive(categories=self.categories, **common, **options)
        common["ranges"] = self.ranges
        if self.dims is not None:
            return GridArchive(dims=self.dims, **common, **options)
        centroids = self.centroids
        if isinstance(centroids, int):
            centroids = _k_means(centroids, tuple(self.ranges))
        if len(self.ranges) >= _MANY_MEASURES and "nearest_neighbors" not in options:
            options["nearest_neighbors"] = "sklearn_nn"
            options.setdefault("sklearn_nn_kwargs", {"algorithm": "brute"})
        return CVTArchive(centroids=centroids.copy(), **common, **options)


def with_fields(domain: Domain, **changes: Any) -> Domain:
    """Returns a changed copy, even of a subclass with a constructor of its own."""
    changed = copy.copy(domain)
    vars(changed).update(changes)
    return changed


def search_options(domain: Domain) -> dict[str, Any]:
    """Returns what a domain asks of a search, as arguments of ``nash_portfolio``.

    An ``x0`` or ``sigma`` that the user did not give is left out where the bounds, the
    initial solutions or the operators say more.
    """
    names = "x0 sigma lower_bounds upper_bounds kinds initial_solutions operators"
    options = {name: getattr(domain, name) for name in names.split()}
    chosen = domain._chosen or {}
    bounds = [domain.lower_bounds, domain.upper_bounds]
    if domain.lower_bounds is not None and np.isfinite(bounds).all():
        options |= dict.fromkeys(chosen)
    if domain.initial_solutions is not None and "x0" in chosen:
        options["x0"] = None
    if domain.operators and "sigma" in chosen:  # Noise may make no valid solution.
        options["sigma"] = None
    if domain.on_failure == "skip":
        options["on_failure"] = "skip"
    return {name: value for name, value in options.items() if value is not None}
