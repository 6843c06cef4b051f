"""A line of text, with operators that edit it."""

import itertools
import string
from collections.abc import Sequence

import numpy as np

from ribs_eval._stored import stored_as
from ribs_eval.study._domain import Domain

_LONGEST = 100
_CHARACTERS = string.ascii_lowercase + " "
_SAMPLE = """
a search for quality and diversity keeps the best of every kind that it has found
and breeds from them so that a lazy gait or an awkward maze may just lead to the next
prize while each new child is judged only against the one that holds its own place
"""
_ENGLISH = frozenset(itertools.pairwise(" ".join(_SAMPLE.split())))


@stored_as("evaluate_pangram")
def _evaluate(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    objective, measures = [], []
    for text in map(str.lower, texts):
        english = _ENGLISH.intersection(itertools.pairwise(text))
        objective.append(100 * len(english) / max(len(text) - 1, 1))
        measures.append([len(text), len(set(text) & set(string.ascii_lowercase))])
    return np.array(objective), np.array(measures, dtype=float)


def _edit(text: str, rng: np.random.Generator, removed: int, added: int) -> str:
    at = rng.integers(max(len(text) - removed, 0) + 1)
    new = "".join(_CHARACTERS[i] for i in rng.integers(len(_CHARACTERS), size=added))
    return (text[:at] + new + text[at + removed :])[:_LONGEST]


@stored_as("pangram_insert")
def _insert(parent: str, mate: str, rng: np.random.Generator) -> str:
    return _edit(parent, rng, removed=0, added=1)


@stored_as("pangram_replace")
def _replace(parent: str, mate: str, rng: np.random.Generator) -> str:
    return _edit(parent, rng, removed=1, added=1)


@stored_as("pangram_delete")
def _delete(parent: str, mate: str, rng: np.random.Generator) -> str:
    return _edit(parent, rng, removed=1, added=0)


@stored_as("pangram_splice")
def _splice(parent: str, mate: str, rng: np.random.Generator) -> str:
    head, tail = rng.integers(len(parent) + 1), rng.integers(len(mate) + 1)
    return (parent[:head] + mate[tail:])[:_LONGEST]


@stored_as("pangram_swap_case")
def _swap_case(parent: str, mate: str, rng: np.random.Generator) -> str:
    return parent.swapcase()


@stored_as("pangram_shuffle")
def _shuffle(parent: str, mate: str, rng: np.random.Generator) -> str:
    return "".join(parent[i] for i in rng.permutation(len(parent)))


def pangram(dims: Sequence[int] = (25, 26)) -> Domain:
    """Returns a domain of text: sound like English, with few letters or with all.

    A solution is a string of up to 100 characters, and the search starts from
    ``"the"``. The measures are its length, and how many different letters it has. The
    objective is the percentage of its pairs of neighbouring characters that occur in a
    short sample of English; a pair that it repeats counts once. Case is ignored.

    Four operators are useful: ``insert``, ``replace`` or ``delete`` a character, and
    ``splice`` on the end of the mate. Two are not: ``swap case`` changes no score, and
    ``shuffle`` destroys the pairs.

    Args:
        dims: Cells along the two measures.

    Example:
        >>> pangram().evaluate(["the", "the xq"])
        (array([100.,  60.]), array([[3., 3.],
               [6., 5.]]))
    """
    return Domain(
        _evaluate,
        solution_dim=(),
        solution_dtype=object,
        ranges=[(0.5, _LONGEST + 0.5), (0.5, 26.5)],
        dims=dims,
        measure_names=["characters", "different letters"],
        initial_solutions=["the"],
        operators={
            "insert": _insert,
            "replace": _replace,
            "delete": _delete,
            "splice": _splice,
            "swap case": _swap_case,
            "shuffle": _shuffle,
        },
    )
