"""A level of floor and wall tiles, with operators that edit it."""

from collections.abc import Sequence

import numpy as np

from ribs_eval._stored import stored_as
from ribs_eval.study._domain import Domain

_SIDE = 12
_FLOOR, _WALL = 0, 1


def _neighbours(tiles: np.ndarray) -> np.ndarray:
    """Counts the marked tiles beside each of ``(levels, side, side)``."""
    count = np.zeros(tiles.shape, dtype=np.int8)
    count[:, 1:] += tiles[:, :-1]
    count[:, :-1] += tiles[:, 1:]
    count[:, :, 1:] += tiles[:, :, :-1]
    count[:, :, :-1] += tiles[:, :, 1:]
    return count


@stored_as("evaluate_tile_map")
def _evaluate(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    walls = np.asarray(levels) == _WALL
    front = np.zeros_like(walls)
    front[:, 0, 0] = ~walls[:, 0, 0]
    unseen = ~walls & ~front
    walk = np.zeros(len(walls))
    while front.any():
        front = unseen & (_neighbours(front) > 0)
        unseen &= ~front
        walk += front.any(axis=(1, 2))
    beside = _neighbours(walls)
    misplaced = walls & ((beside == 0) | (beside > 2))
    reached = 1 - unseen.sum(axis=(1, 2)) / np.maximum((~walls).sum(axis=(1, 2)), 1)
    count = walls.sum(axis=(1, 2))
    tidy = 1 - misplaced.sum(axis=(1, 2)) / np.maximum(count, 1)
    return 100 * reached * tidy, np.column_stack([count, walk])


def _rectangle(rng: np.random.Generator, height: int, width: int) -> tuple[slice, ...]:
    top, left = rng.integers(_SIDE - height + 1), rng.integers(_SIDE - width + 1)
    return slice(top, top + height), slice(left, left + width)


@stored_as("tile_map_flip")
def _flip(parent: np.ndarray, mate: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    parent[_rectangle(rng, 1, 1)] ^= _WALL
    return parent


@stored_as("tile_map_wall")
def _wall(parent: np.ndarray, mate: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    parent[_rectangle(rng, *rng.permutation([1, int(rng.integers(2, 7))]))] = _WALL
    return parent


@stored_as("tile_map_room")
def _room(parent: np.ndarray, mate: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    parent[_rectangle(rng, *rng.integers(1, 4, 2))] = _FLOOR
    return parent


@stored_as("tile_map_splice")
def _splice(
    parent: np.ndarray, mate: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    part = _rectangle(rng, *rng.integers(2, _SIDE, 2))
    parent[part] = mate[part]
    return parent


@stored_as("tile_map_transpose")
def _transpose(
    parent: np.ndarray, mate: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    return parent.T


@stored_as("tile_map_scramble")
def _scramble(
    parent: np.ndarray, mate: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    return rng.integers(2, size=parent.shape, dtype=parent.dtype)


def tile_map(dims: Sequence[int] = (25, 25)) -> Domain:
    """Returns a domain of game levels, which its own operators search.

    A solution is a 12 × 12 array of 0 for floor and 1 for wall, and the search starts
    from an empty one. The player enters at the top left. The measures are the number
    of walls, and the steps to the farthest tile that the player can reach. The
    objective is 100 times the share of the floor that can be reached, times the share
    of the walls that have one or two walls beside them.

    Four operators are useful: ``flip`` a tile, draw a ``wall``, clear a ``room``, and
    ``splice`` in a part of the mate. Two are not: ``transpose`` changes no score, and
    ``scramble`` returns random tiles.

    Args:
        dims: Cells along the two measures.

    Example:
        >>> domain = tile_map()
        >>> domain.evaluate(domain.initial_solutions)
        (array([100.]), array([[ 0., 22.]]))
    """
    return Domain(
        _evaluate,
        solution_dim=(_SIDE, _SIDE),
        solution_dtype=np.int8,
        lower_bounds=_FLOOR,
        upper_bounds=_WALL,
        kinds="category",
        ranges=[(0, 75), (0, 75)],
        dims=dims,
        measure_names=["walls", "steps to the farthest tile"],
        initial_solutions=np.full((1, _SIDE, _SIDE), _FLOOR),
        operators={
            "flip": _flip,
            "wall": _wall,
            "room": _room,
            "splice": _splice,
            "transpose": _transpose,
            "scramble": _scramble,
        },
    )
