import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pytest

from ribs_eval import study
from ribs_eval.study._domain import search_options

CELLS = {"solution_dim": 3, "ranges": [(0, 1)], "dims": [4]}
BOX = {"lower_bounds": [1e-4, 1, 0], "upper_bounds": [1, 8, 2]}


def domain(**settings):
    return study.Domain(print, **CELLS | settings)


def test_without_bounds_search_starts_at_the_origin():
    options = search_options(domain())
    assert options.keys() == {"x0", "sigma"}
    assert options["x0"].tolist() == [0, 0, 0] and options["sigma"] == 0.5


def test_with_bounds_search_starts_inside_them():
    typed = domain(**BOX, kinds=["log", "integer", "category"], on_failure="skip")
    assert typed.x0.tolist() == [0.01, 4, 1] and typed.sigma == pytest.approx(0.09999)
    assert search_options(typed).keys() == {*BOX, "kinds", "on_failure"}
    half_open = domain(lower_bounds=[2, None, -1])
    assert half_open.x0.tolist() == [2, 0, 0] and np.isinf(half_open.upper_bounds).all()
    assert {"x0", "sigma"} < search_options(half_open).keys()


def test_operators_get_no_gaussian_noise_beside_them_unless_asked():
    assert "sigma" not in search_options(domain(operators={"same": print}))
    assert search_options(domain(operators={"same": print}, sigma=0.5))["sigma"] == 0.5


def test_replace_tells_a_given_start_from_a_chosen_one():
    moved = dataclasses.replace(domain(), lower_bounds=2, upper_bounds=4)
    assert moved.x0.tolist() == [3, 3, 3] and "x0" not in search_options(moved)
    given = dataclasses.replace(domain(x0=0), lower_bounds=-1, upper_bounds=1)
    assert search_options(given)["x0"].tolist() == [0, 0, 0]


def test_an_archive_holds_maps_of_integers():
    tiles = domain(
        solution_dim=(2, 3), solution_dtype=np.int8, initial_solutions=[np.eye(2, 3)]
    )
    archive = tiles.archive()
    archive.add(tiles.initial_solutions, [1], [[0.5]])
    stored = archive.data("solution")
    assert stored.dtype == np.int8 and stored.tolist() == [[[1, 0, 0], [0, 1, 0]]]


@pytest.mark.parametrize(
    ("dtype", "first"), [(str, "some text"), (object, ("+", ("x", 1), 2))]
)
def test_an_archive_holds_objects_by_category(dtype, first):
    objects = study.Domain(
        print,
        solution_dim=(),
        solution_dtype=dtype,
        categories=[["short", "long"], range(3)],
        initial_solutions=[first, first],
        operators={"same": print},
    )
    archive = objects.archive()
    archive.add(objects.initial_solutions, [1, 2], [["short", 0], ["long", 2]])
    assert archive.data("solution").tolist() == [first, first]
    assert (archive.cells, objects.measure_dim) == (6, 2)
    assert search_options(objects).keys() == {"initial_solutions", "operators"}
    assert dataclasses.replace(objects, stochastic=True).x0 is None


def test_a_released_pickle_has_the_later_fields():
    old = pickle.loads(
        (Path(__file__).parents[1] / "samples/domain_v2.pickle").read_bytes()
    )
    assert (old.on_failure, old.lower_bounds, old.measure_dim) == ("raise", None, 2)
    assert search_options(old).keys() == {"x0", "sigma"}
    assert dataclasses.replace(old, lower_bounds=-1).archive().cells == 16


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lower_bounds": [0, 0]}, r"lower_bounds has shape \(2,\)"),
        ({"lower_bounds": 1, "upper_bounds": [2, 0, 2]}, "Parameter 1 .* not be above"),
        ({"lower_bounds": np.nan}, "not be above"),
        ({"kinds": "float"}, "one of real, log, integer, category"),
        ({"kinds": "log", "lower_bounds": 0}, "above 0"),
        ({"kinds": "category"}, "finite bounds"),
        ({"kinds": "integer", "lower_bounds": 0.2, "upper_bounds": 0.8}, "no whole"),
        ({"kinds": "real", "solution_dtype": int}, "only whole numbers"),
        ({**BOX, "x0": 0}, "x0 must lie between"),
        ({**BOX, "initial_solutions": [[0, 0, 0]]}, "initial_solutions must lie"),
        ({"initial_solutions": [1, 2, 3]}, r"has shape \(3,\)"),
        ({"initial_solutions": ["abc"]}, "solution_dtype=object"),
        ({"initial_solutions": [[0.5, 1, 1]], "solution_dtype": int}, "do not fit"),
        ({"solution_dtype": object, "lower_bounds": 0}, "is for numbers"),
        ({"solution_dtype": "text"}, "NumPy dtype"),
        ({"solution_dim": (2, 0)}, "solution_dim"),
        ({"operators": [print]}, "dict from names"),
        ({"on_failure": "ignore"}, "'raise' or 'skip'"),
        ({"categories": [["a"]]}, "leave out ranges"),
        ({"categories": ["ab"], "ranges": (), "dims": None}, "list of distinct"),
    ],
)
def test_contradictions_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        domain(**settings)
