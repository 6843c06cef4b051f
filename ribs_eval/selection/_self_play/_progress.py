"""A curve of self-play's progress, by games played."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ribs_eval._stored import Stored
from ribs_eval._wrapper import layers
from ribs_eval.selection._geometry import Floats
from ribs_eval.selection._parents._archive import NashArchive

from . import _tuning as tuning
from ._population import Mix, merged
from ._side import Side

if TYPE_CHECKING:
    import pandas as pd

_GOLDEN_RATIO = (1 + 5**0.5) / 2


class SelfPlayProgress(Stored):
    """Records how good an archive's mix is, as its games add up.

    The QD score of self-play falls as the opponents improve, so it shows no progress.
    Call ``update`` after each ``tell``, or give this object to a ``TrackedScheduler``
    as a callback.

    Args:
        archive: A ``NashArchive`` with a game of your own.
        exploitability: ``exploitability(solutions, weights)`` returns what a best
            response wins against a mix. Without it, the curve is ``against_past``: the
            mix's mean margin over the mixes at earlier points. That takes up to 1,024
            games a point (twice that without ``tie``, or with two archives), which
            ``games_played`` leaves out. A game with tasks has no such margin, and
            needs the function.
        every: Records a point when the games played pass a multiple of this.

    Raises:
        TypeError: ``archive`` has no game of your own, or ``exploitability`` is no
            function.
        ValueError: ``every`` is no positive integer, or a game with tasks has no
            ``exploitability``.

    Example:
        >>> from ribs.archives import GridArchive
        >>> grid = GridArchive(solution_dim=1, dims=[9], ranges=[(0, 9)])
        >>> archive = NashArchive(grid, payoff=lambda a, b: a - b.T, tie=0)
        >>> progress = SelfPlayProgress(archive, every=1)
        >>> for height in [1, 2, 4]:
        ...     _ = archive.add_single([height], 0, [height])
        ...     print(progress.update())
        {'games': 0}
        {'games': 1, 'against_past': 1.0}
        {'games': 3, 'against_past': 2.5}
    """

    def __init__(
        self,
        archive: Any,
        exploitability: Callable[[NDArray[Any], Floats], float] | None = None,
        *,
        every: int = 1000,
    ) -> None:
        side = _side_of(archive)
        if exploitability is None and side.whole.on_regret:
            raise ValueError(
                "Agents and tasks have no margin over their past. Give exploitability, "
                "such as the mix's greatest regret on held-out tasks."
            )
        if exploitability is not None and not callable(exploitability):
            raise TypeError(
                f"exploitability is a {type(exploitability).__name__}. Give a function "
                "of a mix's solutions and weights."
            )
        if not isinstance(every, int | np.integer) or every < 1:
            raise ValueError(f"every must be a positive integer, not {every!r}.")
        self._side = side
        self._exploitability = exploitability
        self._every = every
        self._due = 0
        self._points: list[dict[str, float]] = []
        self._latest: list[tuple[int, Mix]] = []  # Those in the average, by games.
        self._past: list[list[Mix]] = []  # At each point, the mix of each seat.

    def __call__(self, event: Any) -> None:
        """Calls ``update``, as a callback of a ``TrackedScheduler``."""
        self.update()

    def update(self) -> dict[str, float]:
        """Records a point if one is due.

        Returns:
            Its ``games``, and its ``exploitability`` or ``against_past``; the first
            point has no past. Empty if no point is due, or the archive has no mix yet.
        """
        game = self._side.whole
        mixes = [Side(game, seat).mix() for seat in range(len(game.populations))]
        games, mix = game.played, mixes[self._side.seat]
        if games < self._due or not game.solved:
            return {}
        point: dict[str, float] = {"games": games}
        if self._exploitability is not None:
            point["exploitability"] = float(self._exploitability(*map(np.copy, mix)))
        else:
            mixes = list(map(_thinned, mixes))
            if self._past:
                past = list(map(_summary, zip(*self._past, strict=True)))
                point["against_past"] = game.margin_between(mixes, past)
            self._past.append(mixes)
        self._points.append(point)
        start = (1 - tuning.AVERAGED) * games
        self._latest = [*(m for m in self._latest if m[0] >= start), (games, mix)]
        self._due = (games // self._every + 1) * self._every
        return dict(point)

    def average_mix(self) -> Mix:
        """Returns the average of the mixes recorded in the later half of the games.

        An average is never more exploitable than its parts are on average. Where the
        mix wavers, as under noise or an evolution strategy, it is often much less so.

        Returns:
            Solutions and weights, as ``NashArchive.mix`` does.

        Raises:
            ValueError: No point has been recorded.
        """
        if not self._latest:
            raise ValueError("No mix has been recorded. Call update() after each tell.")
        return merged(*_pooled([mix for _, mix in self._latest]))

    def history(self) -> "pd.DataFrame":
        """Returns a row for each point, with the columns that ``update`` returns."""
        import pandas as pd

        name = "against_past" if self._exploitability is None else "exploitability"
        return pd.DataFrame(self._points, columns=["games", name])


def _side_of(archive: Any) -> Side:
    for layer in layers(archive):
        if isinstance(layer, NashArchive) and isinstance(layer._game, Side):
            return layer._game
    raise TypeError(
        "This archive has no game of your own. Give a NashArchive that was built with "
        "payoff or scores, or one side of a game of two archives."
    )


def _pooled(mixes: Sequence[Mix]) -> Mix:
    """Returns the mix that gives each of ``mixes`` an equal share."""
    solutions, weights = map(np.concatenate, zip(*mixes, strict=True))
    return solutions, weights / len(mixes)


def _summary(mixes: Sequence[Mix]) -> Mix:
    """Returns a small mix that stands for the average of many."""
    # Merging takes a hash of each member, so a long history is thinned before it too.
    return _thinned(merged(*_thinned(_pooled(mixes), tuning.PROGRESS_MEMBERS**2)))


def _thinned(mix: Mix, size: int = tuning.PROGRESS_MEMBERS) -> Mix:
    """Returns a small mix whole; of a large one, a member from each equal slice."""
    solutions, weights = mix
    if len(weights) <= size:
        return mix
    # Even steps through a row of mixes could meet the same member of each.
    slices = np.arange(size)
    quantiles = (slices + (0.5 + slices * _GOLDEN_RATIO) % 1) / size
    rows, counts = np.unique(
        np.searchsorted(weights.cumsum(), quantiles), return_counts=True
    )
    return solutions[rows], counts / size
