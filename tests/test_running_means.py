import pickle

import numpy as np

from ribs_eval._running_means import RunningMeans


def test_agrees_with_numpy_however_the_values_are_split():
    rng = np.random.default_rng(0)
    rows, values = rng.integers(5, size=200), rng.normal(1e9, 1, (200, 3))
    whole, parts = RunningMeans(3, rows=5), RunningMeans(3, rows=5)
    whole.add(rows, values)
    for part in np.array_split(np.arange(200), 37):
        parts = pickle.loads(pickle.dumps(parts))
        parts.add(rows[part], values[part])

    groups = [values[rows == row] for row in range(5)]
    assert whole.count.tolist() == list(map(len, groups))
    assert np.allclose(whole.mean - 1e9, [(g - 1e9).mean(0) for g in groups], atol=1e-5)
    variances = [g.var(0, ddof=1) for g in groups]
    assert np.allclose(whole.squares / (whole.count[:, None] - 1), variances)
    assert np.array_equal(whole.squares, parts.squares)


def test_released_rows_come_back_empty_and_bound_the_memory():
    means = RunningMeans(2)
    kept = means.allocate(3)
    means.add(kept, np.ones((3, 2)))
    for _ in range(100):
        rows = means.allocate(4)
        assert not {*rows} & {*kept}
        assert not means.count[rows].any() and not means.mean[rows].any()
        means.add([*rows, *rows], np.arange(16).reshape(8, 2))
        means.release(rows)

    assert len(means) == 3 and len(means.count) == 7
    assert (means.count[kept] == 1).all() and not means.squares.any()
