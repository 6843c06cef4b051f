import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from ribs_eval import study


def test_a_tile_maps_figures_agree_with_a_graph_search():
    levels = (np.random.default_rng(0).random((12, 12, 12)) < 0.3).astype(np.int8)
    levels[1:, 0, 0], levels[0, 0, 0] = 0, 1
    objective, measures = study.tile_map().evaluate(levels)
    assert (objective[0], measures[0, 1]) == (0, 0)
    for level, score, found in zip(
        levels[1:], objective[1:], measures[1:], strict=True
    ):
        floor, walls = (np.argwhere(level == tile) for tile in [0, 1])
        floor_links, wall_links = (
            np.abs(tiles[:, None] - tiles).sum(axis=2) == 1 for tiles in [floor, walls]
        )
        steps = shortest_path(floor_links, unweighted=True, indices=0)
        reached = np.isfinite(steps)
        assert found.tolist() == [len(walls), steps[reached].max()]
        tidy = np.isin(wall_links.sum(axis=1), [1, 2])
        assert score == pytest.approx(100 * reached.mean() * tidy.mean())


def test_a_pangram_counts_each_english_pair_once():
    objective, measures = study.pangram().evaluate(["", "THE", "thethe", "qx"])
    # Of th, he, et, th and he, the sample has the first two.
    assert objective.tolist() == [0, 100, 40, 0]
    assert measures.tolist() == [[0, 0], [3, 3], [6, 3], [2, 2]]


@pytest.mark.parametrize("text", ["", "a", "ab" * 50])
def test_text_operators_take_any_text(text):
    rng = np.random.default_rng(0)
    for operator in study.pangram().operators.values():
        children = [operator(text, text, rng) for _ in range(20)]
        assert all(type(child) is str and len(child) <= 100 for child in children)


def test_the_arms_reach_where_their_joints_point():
    objective, tip = study.small_arm().evaluate(np.array([[0.25, 0, 0.25, 0]]))
    np.testing.assert_allclose([*objective, *tip[0]], [0.875, 0.25, 0.75])
    exact = study.noisy_arm(objective_noise=0, measure_noise=0)
    objective, tip = exact.evaluate(np.array([[0.75] + [0.5] * 7]), [0])
    np.testing.assert_allclose([*objective, *tip[0]], [-(7**0.5) / 32, 0.5, 1])


def test_the_noise_of_the_arm_follows_each_seed():
    arm, x = study.noisy_arm(objective_noise=0.1), np.full((2000, 8), 0.5)
    results = np.column_stack(arm.evaluate(x, range(2000)))
    np.testing.assert_allclose(results.std(axis=0), [0.1, 0.01, 0.01], rtol=0.1)
    np.testing.assert_equal(np.column_stack(arm.evaluate(x[:1], [7]))[0], results[7])
    with pytest.raises(ValueError, match="measure_noise must be"):
        study.noisy_arm(measure_noise=-1)
