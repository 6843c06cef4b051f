"""The user's operators, initial solutions, kinds and duplicates."""

import copy
from dataclasses import dataclass

import numpy as np
import pytest
from ribs.archives import CategoricalArchive, GridArchive

from ribs_eval.selection import nash_portfolio

pytestmark = pytest.mark.filterwarnings("error")


def grid(shape, dtype=float, top=1):
    ranges = [(0, top)] * 2
    return GridArchive(
        solution_dim=shape, dims=[9, 9], ranges=ranges, solution_dtype=dtype, seed=0
    )


def append(parent, mate, rng):
    return parent + "abc"[rng.integers(3)]


def letters(texts):
    return np.ones(len(texts)), [[t.count("a"), t.count("b")] for t in texts]


def words(operators, dtype=object, **options):
    options = {"initial_solutions": [""], "batch_size": 5, "seed": 0} | options
    return nash_portfolio(grid((), dtype, 9), operators=operators, **options)


@pytest.mark.parametrize("dtype", [object, "U200"])
def test_evolves_text_and_gives_the_batch_to_the_operator_that_gains(lab, dtype):
    def pad(parent, mate, rng):
        return parent + str(rng.integers(10))

    scheduler = words({"append": append, "pad": pad}, dtype)
    asked = lab.run(scheduler, 60, letters)
    assert asked[0] == "" and len(set(asked)) == len(asked) == 300
    assert len(scheduler.archive) > 35
    assert list(scheduler.shares) == ["append", "pad"]
    assert scheduler.shares["append"] > 2 * scheduler.shares["pad"]


@dataclass
class Tree:
    children: list


@pytest.mark.parametrize("first", [Tree([]), [], {"children": []}])
def test_operators_get_copies_and_objects_stay_as_they_are(lab, first):
    def items(tree):
        tree = getattr(tree, "children", tree)
        return tree["children"] if isinstance(tree, dict) else tree

    def grow(parent, mate, rng):
        items(parent).append((int(rng.integers(2)), "leaf"))
        items(mate).clear()
        return parent

    def evaluate(trees):
        counts = [[items(t).count((k, "leaf")) for k in (0, 1)] for t in trees]
        return np.ones(len(trees)), np.array(counts)

    scheduler = words({"grow": grow}, initial_solutions=[copy.deepcopy(first)])
    lab.run(scheduler, 20, evaluate)
    solutions, measures = scheduler.archive.data(["solution", "measures"], "tuple")
    assert {type(tree) for tree in solutions} == {type(first)}
    np.testing.assert_array_equal(evaluate(solutions)[1], measures)


@pytest.mark.parametrize("measures_dtype", [object, np.int64])
def test_categories_may_be_any_labels(lab, measures_dtype):
    archive = CategoricalArchive(
        solution_dim=2,
        categories=[[70, 10, 30]] * 2,
        measures_dtype=measures_dtype,
        seed=0,
    )
    scheduler = nash_portfolio(archive, x0=0, sigma=1, batch_size=10, seed=0)
    labels = np.array([70, 10, 30])
    lab.run(scheduler, 15, lambda x: (np.ones(10), labels[np.digitize(x, [-1, 1])]))
    assert len(archive) == 9


def test_without_a_scale_only_the_users_operators_touch_an_array(lab):
    def swap(parent, mate, rng):
        i = rng.choice(8, 2, replace=False)
        parent[i] = parent[i[::-1]]
        return parent

    scheduler = nash_portfolio(
        grid(8, int, 8), initial_solutions=[np.arange(8)], operators={"swap": swap}
    )
    asked = lab.run(scheduler, 2, lambda x: (np.ones(len(x)), x[:, :2]))
    assert (np.sort(asked) == np.arange(8)).all()
    assert len(np.unique(asked, axis=0)) == len(asked)


def test_built_in_sources_join_within_bounds_and_children_are_clipped(lab):
    scheduler = nash_portfolio(
        grid((3, 3), np.uint8, 3),
        lower_bounds=0,
        upper_bounds=3,
        initial_solutions=np.zeros((1, 3, 3)),
        operators={"raise": lambda parent, mate, rng: parent + rng.integers(4)},
        batch_size=20,
        seed=0,
    )
    asked = lab.run(scheduler, 20, lambda x: (np.ones(20), x.mean(axis=1)[:, :2]))
    assert asked.dtype == np.uint8 and set(asked.ravel()) == {0, 1, 2, 3}
    assert scheduler.shares["raise"] > 0 < scheduler.shares["sparse Gaussian"]


def test_an_operator_is_called_once_for_each_new_child(lab):
    calls = []

    def fresh(parent, mate, rng):
        calls.append(parent)
        return parent + "ab"[rng.integers(2)] + str(len(calls))

    scheduler = words({"fresh": fresh}, initial_solutions=list("abcdefg"))
    assert list(lab.run(scheduler, 1, letters)) == list("abcde")
    assert not calls and scheduler.shares == {"fresh": 0}
    lab.run(scheduler, 9, letters)
    assert len(calls) == 50 - 7


def test_children_outlast_an_error_in_an_operator():
    made = []

    def flaky(parent, mate, rng):
        made.append(f"child {len(made)}")
        if len(made) == 3:
            raise TimeoutError
        return made[-1]

    scheduler = words({"flaky": flaky})
    with pytest.raises(TimeoutError):
        scheduler.ask()
    assert list(scheduler.ask()) == ["", "child 0", "child 1", "child 3", "child 4"]


@pytest.mark.parametrize(
    ("archive", "first", "child", "message"),
    [
        (grid(2, int), [0, 0], [0.5, 1], "cannot hold unchanged"),
        (grid(2, np.int8), [0, 0], [300, 1], "cannot hold unchanged"),
        (grid(2), [0, 0], [np.nan, 1], "not finite"),
        (grid(2), [0, 0], [1, 2, 3], r"shape \(3,\)"),
        (grid((), "U3"), "a", "long text", "cannot hold unchanged"),
        (grid((), object), "a", None, "returned None"),
    ],
)
def test_a_child_that_the_archive_would_alter_is_refused(
    archive, first, child, message
):
    operators = {"odd": lambda parent, mate, rng: child}
    scheduler = nash_portfolio(archive, initial_solutions=[first], operators=operators)
    with pytest.raises(ValueError, match=f"'odd'.*{message}"):
        scheduler.ask()


MIXED = {
    "lower_bounds": [1e-6, 1, 0, -1],
    "upper_bounds": [1, 9, 4, 1],
    "kinds": ["log", "integer", "category", "real"],
}


def test_kinds_are_in_the_users_units_and_the_start_fills_the_box(lab):
    def evaluate(x):
        objective = 1 + (x[:, 2] == 3) - x[:, 3] ** 2
        return objective, np.column_stack([-np.log10(x[:, 0]) / 6, x[:, 1] / 9.5])

    scheduler = nash_portfolio(grid(4), **MIXED, batch_size=16, seed=0)
    asked = lab.run(scheduler, 60, evaluate)
    # Sobol's first 16 points put one in each sixteenth of each range.
    sixteenths = np.floor(16 * -np.log10(asked[:16, 0]) / 6)
    assert sorted(sixteenths) == list(range(16))
    assert ((asked >= MIXED["lower_bounds"]) & (asked <= MIXED["upper_bounds"])).all()
    assert set(asked[:, 1]) == set(range(1, 10)) and set(asked[:, 2]) == set(range(5))
    assert np.mean(scheduler.archive.data("solution")[:, 2] == 3) > 0.7


def test_a_category_has_no_neighbours():
    options = {"lower_bounds": 0, "upper_bounds": 6, "kinds": "category", "seed": 0}
    asked = nash_portfolio(grid(300, int), x0=3, **options).ask()
    others = np.delete(np.bincount(asked.ravel()), 3)
    np.testing.assert_allclose(others, others.mean(), rtol=0.1)


def points(sizes, batch_size, iterations, lab):
    sizes = np.array(sizes)
    scheduler = nash_portfolio(
        grid(len(sizes), int),
        lower_bounds=0,
        upper_bounds=sizes - 1,
        batch_size=batch_size,
        seed=0,
    )
    return lab.run(scheduler, iterations, lambda x: (1 + x[:, 0], (x / sizes)[:, :2]))


def test_no_solution_is_evaluated_twice(lab):
    assert len(np.unique(points([6, 8, 5, 4, 6, 3], 20, 50, lab), axis=0)) == 1000


def test_a_space_is_used_up_before_anything_is_repeated(lab):
    asked = points([5, 4, 6], 10, 15, lab)
    assert len(asked) == 150 and len(np.unique(asked[:120], axis=0)) == 120


def test_an_operator_that_only_repeats_is_not_called_for_long(lab):
    calls = []
    scheduler = words({"same": lambda parent, mate, rng: calls.append(1) or parent})
    lab.run(scheduler, 2, letters)
    calls.clear()
    assert len(lab.run(scheduler, 10, letters)) == 50
    assert len(calls) <= 3 * 50


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no way to vary"),
        ({"x0": 0}, "no way to vary"),
        ({"sigma": 1}, "nowhere to start"),
        ({"operators": {"a": append}}, "nowhere to start"),
        ({"x0": 0, "operators": [append]}, "map names to functions"),
        ({"x0": 0, "operators": {"CMA-ES": append}}, "built-in source"),
        (MIXED | {"kinds": "float"}, "not 'float'"),
        (MIXED | {"kinds": ["log"]}, "kinds has shape"),
        (MIXED | {"kinds": "log"}, "Parameter 2 is 'log'"),
        (MIXED | {"upper_bounds": np.inf}, "Parameter 2 is a 'category'"),
        (MIXED | {"initial_solutions": [[1, 99, 0, 0]]}, "outside the bounds"),
        (MIXED | {"initial_solutions": [[1, 1.5, 0, 0]]}, "fraction"),
        (MIXED | {"initial_solutions": [1, 1, 0, 0]}, "shape"),
        (MIXED | {"without": ["crossover"]}, "none of"),
        (MIXED | {"on_failure": "ignore"}, "on_failure"),
        ({"lower_bounds": 0.2, "upper_bounds": 0.8, "kinds": "integer"}, "no whole"),
    ],
)
def test_refuses_what_it_cannot_search(options, message):
    with pytest.raises(ValueError, match=message):
        nash_portfolio(grid(4), **options)


def test_a_child_is_rounded_to_its_kinds(lab):
    scheduler = nash_portfolio(
        grid(2, np.uint8, 9),
        lower_bounds=0,
        upper_bounds=9,
        initial_solutions=[[0, 0]],
        operators={"far": lambda parent, mate, rng: [2.6, 300]},
        batch_size=40,
        seed=0,
    )
    proposal = scheduler.propose()
    assert proposal.solutions[proposal.sources.index("far")].tolist() == [3, 9]


def test_few_duplicates_get_past_used_up_neighbourhoods(lab):
    def cut_and_append(parent, mate, rng):
        return parent[: rng.integers(len(parent) + 1)] + "abc"[rng.integers(3)]

    def evaluate(texts):
        return [1 / (1 + len(t)) for t in texts], [[len(t) % 2, 0] for t in texts]

    asked = lab.run(words({"edit": cut_and_append}), 20, evaluate)
    assert len(set(asked)) >= 98


def test_none_may_be_a_category_and_nan_marks_a_failure():
    archive = CategoricalArchive(solution_dim=1, categories=[[None, "relu"], "xy"])
    scheduler = nash_portfolio(archive, x0=0, sigma=1, batch_size=4, on_failure="skip")
    scheduler.ask()
    scheduler.tell([1] * 4, [[None, "x"], ["relu", np.nan], ["relu", None], None])
    assert (len(archive), scheduler.failures) == (1, 3)


def test_the_surrogate_leaves_arrays_to_the_users_operators(lab):
    scheduler = nash_portfolio(
        grid(12, bool, 6),
        initial_solutions=[np.arange(12) < 6],
        operators={"shuffle": lambda parent, mate, rng: rng.permutation(parent)},
        surrogate=True,
        operator_calls=3,
        batch_size=10,
        seed=0,
    )
    asked = lab.run(
        scheduler, 6, lambda x: (np.ones(10), x.reshape(10, 3, 4).sum(2)[:, :2])
    )
    assert (asked.sum(axis=1) == 6).all()


def test_says_so_when_its_only_start_is_cleared():
    archive = grid(2)
    archive.add_single([0, 0], 1, [0, 0])
    scheduler = nash_portfolio(archive, sigma=1)
    archive.clear()
    with pytest.raises(RuntimeError, match="needs x0"):
        scheduler.ask()


def test_one_seed_sequence_gives_one_run():
    seed = np.random.SeedSequence(0)
    runs = [nash_portfolio(grid(4), **MIXED, seed=seed).ask() for _ in range(2)]
    np.testing.assert_array_equal(*runs)
