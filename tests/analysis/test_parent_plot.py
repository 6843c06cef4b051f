import numpy as np
import pytest
from matplotlib.figure import Figure
from ribs.archives import GridArchive

from ribs_eval import NashArchive, analysis


def filled(measure_dim, count=200):
    grid = GridArchive(
        solution_dim=3, dims=[50] * measure_dim, ranges=[(-3, 3)] * measure_dim
    )
    archive = NashArchive(grid, seed=0)
    x = np.random.default_rng(0).normal(size=(200, 3))
    if count:
        archive.add(x, 5 + x[:, 2], x[:, :measure_dim])
    return archive


def circles(archive, **options):
    return analysis.plot_parents(archive, Figure().subplots(), **options).collections[0]


def test_circles_stand_on_the_favoured_elites_with_their_chance_as_area():
    archive = filled(3)
    chance = archive.probabilities
    favoured = chance > 1 / len(archive)
    drawn = circles(archive, measures=(2, 0))
    assert favoured.sum() > 5
    np.testing.assert_array_equal(
        drawn.get_offsets(), archive.data("measures")[favoured][:, [2, 0]]
    )
    assert np.ptp(drawn.get_sizes() / chance[favoured]) < 1e-6


def test_one_measure_is_drawn_against_the_objective():
    archive = filled(1)
    heights = circles(archive).get_offsets()[:, 1]
    assert len(heights) and set(heights) <= set(archive.data("objective"))


def test_an_empty_archive_has_no_circles():
    assert len(circles(filled(2, count=0)).get_offsets()) == 0


def test_refusals():
    with pytest.raises(TypeError, match="not a GridArchive"):
        circles(filled(2).unwrapped)
    with pytest.raises(ValueError, match="from 0 to 1"):
        circles(filled(2), measures=(0, 2))
