"""The emitters of the bundled algorithms, set up for what a domain says."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from ribs.emitters import (
    EmitterBase,
    EvolutionStrategyEmitter,
    GaussianEmitter,
    IsoLineEmitter,
)

from ribs_eval._stored import Stored
from ribs_eval._wrapper import ArchiveWrapper, Wrapper
from ribs_eval.selection._portfolio._user_operators import as_solutions
from ribs_eval.study._domain import Domain, search_options
from ribs_eval.study._seeds import spawn_seeds

from ._coordinates import Coordinates


class Start(Stored):
    """Where the emitters of one run begin.

    Attributes:
        coordinates: The domain's, or None if its solutions are not numbers.
    """

    def __init__(self, domain: Domain, seed: int) -> None:
        self.coordinates: Any = None if domain.x0 is None else Coordinates(domain)
        self._unevaluated = self._parents = domain.initial_solutions
        if self._parents is None and "x0" in search_options(domain):
            self._parents = domain.x0[None]
        self._rng = np.random.default_rng(spawn_seeds(seed, 1, "start")[0])

    def take_initial_solutions(self) -> np.ndarray | None:
        """Returns the initial solutions to the first emitter that asks, then None."""
        solutions, self._unevaluated = self._unevaluated, None
        return copy.deepcopy(solutions)

    def parents(self, archive: Any, count: int) -> np.ndarray:
        """Returns elites, or else initial solutions, x0 or a sample of the bounds."""
        if not archive.empty:
            return archive.sample_elites(count)["solution"]
        if self._parents is None:
            return self.coordinates.uniform(count, self._rng)
        return self._parents[self._rng.integers(len(self._parents), size=count)]


class PointArchive(ArchiveWrapper):
    """Shows an emitter the elites as points, or the start until there are any."""

    empty = False

    def __init__(self, archive: Any, start: Start) -> None:
        super().__init__(archive)
        self._start = start

    @property
    def solution_dim(self) -> int:
        return self._start.coordinates.size

    @property
    def dtypes(self) -> dict[str, Any]:
        return {**self._inner.dtypes, "solution": np.dtype(float)}

    def sample_elites(self, n: int) -> dict[str, np.ndarray]:
        parents = self._start.parents(self._inner, n)
        return {"solution": self._start.coordinates.points(parents)}


class PointEmitter(Wrapper):
    """Turns the points of an emitter on a ``PointArchive`` into solutions."""

    def __init__(self, emitter: Any, archive: Any, start: Start) -> None:
        super().__init__(emitter)
        self._archive, self._start = archive, start
        self._points = None

    @property
    def archive(self) -> Any:
        return self._archive

    @property
    def solution_dim(self) -> Any:
        return self._archive.solution_dim

    def ask(self) -> np.ndarray:
        self._points = None
        if (initial := self._start.take_initial_solutions()) is not None:
            return initial
        coordinates = self._start.coordinates
        self._points = points = self._inner.ask()
        # pyribs' strategies would sample until within bounds, which may take for ever.
        # Clipped, they would drift away on a plateau.
        if isinstance(self._inner, EvolutionStrategyEmitter):
            points = coordinates.mirrored(points)
        return coordinates.solutions(points)

    def tell(self, solution: Any, *results: Any, **data: Any) -> None:
        if self._points is not None:
            self._inner.tell(self._points, *results, **data)


class OperatorEmitter(Stored, EmitterBase):
    """Applies one of a domain's operators, at random, to each parent and its mate.

    Attributes:
        batch_size: Children from each ``ask``.
        label: What a report calls it.
    """

    def __init__(
        self,
        archive: Any,
        operators: Mapping[str, Callable[..., Any]],
        start: Start,
        batch_size: int,
        seed: int,
    ) -> None:
        # Not EmitterBase's constructor, whose infinite bounds need floats.
        self._target, self._start = archive, start
        self._operators = list(operators.values())
        self._rng = np.random.default_rng(seed)
        self.batch_size = batch_size
        self.label = ", ".join(operators)

    @property
    def archive(self) -> Any:
        return self._target

    @property
    def solution_dim(self) -> Any:
        return self._target.solution_dim

    def ask(self) -> np.ndarray:
        if (initial := self._start.take_initial_solutions()) is not None:
            return initial
        count, coordinates = self.batch_size, self._start.coordinates
        parents = self._start.parents(self._target, 2 * count)
        children = []
        choices = self._rng.integers(len(self._operators), size=count)
        for i, choice in enumerate(choices):
            pair = copy.deepcopy(parents[i]), copy.deepcopy(parents[count + i])
            children.append(self._operators[choice](*pair, self._rng))
        if coordinates is None:
            return as_solutions(children, self._target, "An operator")
        numbers = as_solutions(children, self._target, "An operator", float)
        return coordinates.space.nearest(numbers)


class Emitters:
    """Makes the emitters of one run.

    For unbounded real vectors they are pyribs' own, as they are.

    Attributes:
        sigma: The domain's step size, in the units that its emitters work in.
    """

    def __init__(self, domain: Domain, seed: int) -> None:
        self._domain, self._start = domain, Start(domain, seed)
        said = [domain.lower_bounds, domain.kinds, domain.initial_solutions]
        self._plain = (
            all(value is None for value in said)
            and np.ndim(domain.x0) == 1
            and np.dtype(domain.solution_dtype).kind == "f"
        )
        coordinates = self._start.coordinates
        self.sigma: Any = coordinates.sigma if coordinates else None
        if self._plain:
            self.sigma = domain.sigma

    def _make(self, kind: Callable[..., Any], archive: Any, **options: Any) -> Any:
        if self._plain:
            return kind(archive, x0=self._domain.x0, **options)
        view = PointArchive(archive, self._start)
        (x0,) = view.sample_elites(1)["solution"]
        return PointEmitter(kind(view, x0=x0, **options), archive, self._start)

    def gaussian(self, archive: Any, **options: Any) -> Any:
        """Returns a ``GaussianEmitter`` with the domain's step size."""
        return self._make(GaussianEmitter, archive, sigma=self.sigma, **options)

    def line(self, archive: Any, **options: Any) -> Any:
        """Returns an ``IsoLineEmitter``."""
        return self._make(IsoLineEmitter, archive, **options)

    def strategy(self, archive: Any, **options: Any) -> Any:
        """Returns a CMA-ES emitter that starts with the domain's step size."""
        emitter = self._make(
            EvolutionStrategyEmitter, archive, sigma0=self.sigma, **options
        )
        emitter.label = f"CMA-ES {options['ranker']}"
        return emitter

    def operators(self, archive: Any, name: str | None = None, **options: Any) -> Any:
        """Returns an emitter of one of the domain's operators, or of them all."""
        operators: Any = self._domain.operators
        chosen = operators if name is None else {name: operators[name]}
        return OperatorEmitter(archive, chosen, self._start, **options)
