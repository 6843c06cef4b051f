import numpy as np
import pytest

from ribs_eval.selection._allocation._gain import GainMeter
from ribs_eval.selection._emitters._active_set import systematic_sample


@pytest.mark.parametrize(
    ("weights", "count", "expected"),
    [
        ([1, 2, 3, 4], 2, [0.2, 0.4, 0.6, 0.8]),
        ([90, 6, 3, 1, 0], 2, [1, 0.6, 0.3, 0.1, 0]),
        ([4, 4, 1, 1, 1, 1], 2, [2 / 3] * 2 + [1 / 6] * 4),
        ([1, 0, 1], 3, [1, 0, 1]),
    ],
)
def test_each_emitter_is_drawn_in_proportion(weights, count, expected):
    rng, hits = np.random.default_rng(0), np.zeros(len(weights))
    for _ in range(3000):
        drawn = systematic_sample(np.array(weights, dtype=float), count, rng)
        assert len(set(drawn)) == len(drawn) == round(sum(expected))
        hits[drawn] += 1
    np.testing.assert_allclose(hits / 3000, expected, atol=0.03)


@pytest.mark.parametrize("kind", ["grid", "cvt", "proximity"])
def test_gains_add_up_to_the_rise_in_qd_score(lab, kind):
    archive = lab.archive(kind, qd_score_offset=-2)
    gains, rng = GainMeter(archive), np.random.default_rng(0)
    for _ in range(10):
        before = sum(elite["objective"] + 2 for elite in archive)
        x = rng.uniform(-1, 1, (60, 3))
        gains.catch_up()
        archive.add(x, *lab.evaluate(x))
        rows, _, gain = gains.winners(*lab.evaluate(x))
        after = sum(elite["objective"] + 2 for elite in archive)
        assert gain.sum() == pytest.approx(after - before, rel=1e-9)
        assert all(row in archive.data("solution") for row in x[rows])
