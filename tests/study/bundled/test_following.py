"""Each bundled algorithm follows what a domain says, or refuses it by name."""

import dataclasses
import io
import pickle
from collections import Counter

import numpy as np
import pytest

from ribs_eval import study

STRATEGIES = {"line_map_elites", "cma_me_imp", "cma_mae", "nash_cma_mae"}
every_algorithm = pytest.mark.parametrize("name", study.ALGORITHMS)


def outward(x):
    flat = np.reshape(x, (len(x), -1)).astype(float)
    return np.abs(flat).sum(axis=1), np.tanh(flat[:, :2] / 5)


def domain(solution_dim=4, evaluate=outward, **options):
    cells = {} if "categories" in options else {"ranges": [(-1, 1)] * 2, "dims": [6, 6]}
    return study.Domain(evaluate, solution_dim=solution_dim, **cells, **options)


def advance(scheduler, problem, iterations):
    batches = []
    for _ in range(iterations):
        batches.append(scheduler.ask().copy())
        scheduler.tell(*problem.evaluate(batches[-1]))
    return np.concatenate(batches)


def asked(name, problem, iterations=4):
    return advance(
        study.ALGORITHMS[name](problem, 0, batch_size=72), problem, iterations
    )


@every_algorithm
def test_bounds_and_kinds(name):
    low, high = [1e-6, -3.5, 0, 2], [1, 4, 2, 2.5]
    kinds = ["log", "integer", "category", "real"]
    x = asked(name, domain(lower_bounds=low, upper_bounds=high, kinds=kinds))
    assert ((low <= x) & (x <= high)).all()
    assert set(x[:, 1]) <= set(range(-3, 5))
    assert len(set(x[:, 1])) > 2
    assert set(x[:, 2]) <= {0, 1, 2}
    # On a linear scale, hardly any value would lie so near the lower bound.
    assert np.mean((x[:, 0] > 1e-6) & (x[:, 0] < 1e-2)) > 0.05


@every_algorithm
def test_a_start_in_a_corner_of_many_bounds(name):
    x = asked(name, domain(40, lower_bounds=0, x0=0, sigma=1), iterations=2)
    assert x.min() >= 0
    assert x.max() > 0.5


@every_algorithm
def test_a_shape_and_an_integer_dtype(name):
    x = asked(name, domain((2, 3), solution_dtype=np.uint8, upper_bounds=9))
    assert (x.shape[1:], x.dtype) == ((2, 3), np.uint8)
    assert 0 < x.max() <= 9


@every_algorithm
def test_initial_solutions_come_first(name):
    initial = [[50.0, 60, 70, 80], [-50.0, 60, 70, 80]]
    x = asked(name, domain(initial_solutions=initial, sigma=0.1), iterations=2)
    assert all(solution in x[:16].tolist() for solution in initial)
    assert np.median(x[:, 3]) == pytest.approx(80, abs=5)


@every_algorithm
@pytest.mark.parametrize("make", [study.tile_map, study.pangram])
def test_operators(name, make):
    problem = make()
    refusing = STRATEGIES | ({"nash_surrogate"} if make is study.pangram else set())
    if name in refusing:
        with pytest.raises(ValueError, match=f"^{name} .* map_elites"):
            study.ALGORITHMS[name](problem, 0)
        return
    scheduler = study.ALGORITHMS[name](problem, 0, batch_size=20)
    advance(scheduler, problem, 20)
    elites = scheduler.result_archive.data()
    assert len(elites["solution"]) > 3
    # No operator has written to an elite.
    objective, _ = problem.evaluate(elites["solution"])
    np.testing.assert_allclose(objective, elites["objective"])


@every_algorithm
def test_categories(name):
    def evaluate(x):
        return 9 + x[:, 0], np.where(x[:, 1:2] > 0, "up", "down").astype(object)

    problem = domain(evaluate=evaluate, categories=[["up", "down"]])
    try:
        scheduler = study.ALGORITHMS[name](problem, 0, batch_size=36)
    except ValueError as refusal:
        assert str(refusal).startswith(f"{name} needs measures that are numbers")
        assert name not in ["map_elites", "cma_mae", "nash_portfolio"]
    else:
        advance(scheduler, problem, 3)
        assert len(scheduler.result_archive) == 2


@every_algorithm
def test_objects_need_operators(name):
    with pytest.raises(ValueError, match=f"^{name} .* solution_dtype is object"):
        study.ALGORITHMS[name](dataclasses.replace(study.pangram(), operators=None), 0)


def test_map_elites_chooses_operators_evenly_and_keeps_children_in_bounds():
    operators = {str(i): lambda p, m, rng, i=i: np.full(4, i + 0.2) for i in [1, 2, 9]}
    problem = domain(operators=operators, kinds="integer", upper_bounds=5)
    counts = Counter(asked("map_elites", problem, iterations=10)[:, 0])
    assert counts.keys() == {1, 2, 5}
    assert min(counts.values()) > 200


@pytest.mark.filterwarnings("error")
def test_operators_on_real_vectors_need_neither_bounds_nor_sigma():
    problem = domain(operators={"step": lambda parent, mate, rng: parent + 0.25})
    assert set(asked("map_elites", problem, iterations=2).ravel()) == {0.25, 0.5}


def test_an_operator_that_returns_nothing_is_refused():
    problem = domain(operators={"in place": lambda parent, mate, rng: None})
    with pytest.raises(ValueError, match=r"gave None, of shape \(\)"):
        asked("map_elites", problem)


def test_a_child_that_the_dtype_would_cut_is_refused():
    options = {"solution_dtype": "U3", "initial_solutions": ["abc"]}
    problem = domain(
        (),
        lambda words: (np.ones(len(words)), np.zeros((len(words), 2))),
        operators={"grow": lambda parent, mate, rng: parent + "d"},
        **options,
    )
    with pytest.raises(ValueError, match="cannot hold unchanged"):
        asked("map_elites", problem)


def test_a_solution_may_be_a_list():
    def evaluate(trees):
        return np.ones(len(trees)), [[len(tree) / 9, 0] for tree in trees]

    def grow(parent, mate, rng):
        parent.append(0)
        return parent

    options = {"solution_dtype": object, "initial_solutions": [[0]]}
    problem = domain((), evaluate, operators={"grow": grow}, **options)
    assert asked("map_elites", problem, iterations=2).tolist() == [[0]] + [[0, 0]] * 72


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("cma_mae", study.small_arm),
        ("nash_emitters", study.small_arm),
        ("me_sampling", study.small_arm),
        ("extract_me", study.tile_map),
        ("me_map_elites", study.pangram),
    ],
)
def test_a_pickle_names_tags_only_and_goes_on_alike(name, make):
    class TagsOnly(pickle.Unpickler):
        def find_class(self, module, name):
            assert module == "ribs_eval._stored" or not module.startswith("ribs_eval")
            return super().find_class(module, name)

    problem = make()
    scheduler = study.ALGORITHMS[name](problem, 0, batch_size=36)
    advance(scheduler, problem, 3)
    twin = TagsOnly(io.BytesIO(pickle.dumps((scheduler, problem)))).load()
    np.testing.assert_array_equal(advance(*twin, 3), advance(scheduler, problem, 3))
