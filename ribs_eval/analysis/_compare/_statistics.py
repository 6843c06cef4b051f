"""Intervals and tests over the seeds of a study, as functions of arrays.

benchmarks/reports/statistics_check.py measures how often each is wrong. They are built
on ``scipy.special``, as importing ``scipy.stats`` takes a fifth of a report's time.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

CONFIDENCE = 0.95
ALPHA = 1 - CONFIDENCE
_Z = special.ndtri(1 - ALPHA / 2)
# A few runs show only part of their distribution's skewness. With this factor, the
# interval covers about 95% of exponential and of normal scores at 3 to 30 runs.
_SKEW_FACTOR = 2.5
# Sums in another order differ in the last digits; that is no evidence.
_ROUNDING = 1e-12
_RESAMPLES = 1999
_MOST_EXACT_PAIRS = 2500

Estimate = tuple[np.ndarray, np.ndarray, np.ndarray]
Interval = tuple[float, float, float]


def _student(freedom: float) -> float:
    return float(special.stdtrit(freedom, 1 - ALPHA / 2))


def mean_interval(values: np.ndarray) -> Estimate:
    """Returns the mean over the last axis and its interval; NaN for one run.

    It is Student's interval, lengthened on the side of the longer tail by the
    Cornish-Fisher term for skewness.
    """
    values = np.sort(values, axis=-1)
    runs, mean = values.shape[-1], values.mean(axis=-1)
    if runs < 2:
        return mean, np.full_like(mean, np.nan), np.full_like(mean, np.nan)
    spread = values.std(axis=-1, keepdims=True)
    standard = (values - mean[..., None]) / np.where(spread > 0, spread, 1)
    skewness = _SKEW_FACTOR * (standard**3).mean(axis=-1)
    t = _student(runs - 1)
    tail = skewness * (2 * t**2 + 1) / (6 * np.sqrt(runs))
    error = spread[..., 0] / np.sqrt(runs - 1)
    low = mean - error * (t - np.minimum(tail, 0))
    return mean, low, mean + error * (t + np.maximum(tail, 0))


def _welch_freedom(variances: Sequence[float], sizes: Sequence[int]) -> float:
    """Returns the degrees of freedom of a sum of estimated variances of means."""
    shares = np.divide(variances, sum(variances) or 1)
    return 1 / ((shares**2 / np.subtract(sizes, 1)).sum() or 1)


def difference_error(
    ours: np.ndarray, theirs: np.ndarray, *, paired: bool
) -> tuple[float, float]:
    """Returns the standard error of the difference of means, and its freedom."""
    samples = [ours - theirs] if paired else [ours, theirs]
    variances = [sample.var(ddof=1) / len(sample) for sample in samples]
    return np.sqrt(sum(variances)), _welch_freedom(variances, [*map(len, samples)])


def difference_interval(
    ours: np.ndarray, theirs: np.ndarray, *, paired: bool
) -> Interval:
    """Returns the difference of means and Student's interval; NaN for one run."""
    gap = float(ours.mean() - theirs.mean())
    if min(len(ours), len(theirs)) < 2:
        return gap, np.nan, np.nan
    error, freedom = difference_error(ours, theirs, paired=paired)
    return gap, gap - _student(freedom) * error, gap + _student(freedom) * error


def ratio_interval(ours: np.ndarray, theirs: np.ndarray, *, paired: bool) -> Interval:
    """Returns the ratio of means and its interval; NaN unless theirs is positive.

    It is Fieller's interval: the ratios r for which a t test cannot tell ``ours``
    from r times ``theirs``. It is unbounded if their mean may be 0.
    """
    x, y = ours.mean(), theirs.mean()
    if not y > 0:
        return np.nan, np.nan, np.nan
    ratio = float(x / y)
    if min(len(ours), len(theirs)) < 2 or np.isnan(x):
        return ratio, np.nan, np.nan
    ours, theirs = ours / y, theirs / y
    error, freedom = difference_error(ours, ratio * theirs, paired=paired)
    variance = theirs.var(ddof=1) / len(theirs)
    covariance = np.cov(ours, theirs)[0, 1] / len(ours) if paired else 0
    # With r = ratio + d, the test accepts where a d² - 2 b d - c <= 0.
    t2 = _student(freedom) ** 2
    a, b, c = 1 - t2 * variance, t2 * (ratio * variance - covariance), t2 * error**2
    discriminant = b**2 + a * c
    low, high = -np.inf, np.inf
    if error <= _ROUNDING:
        low = high = ratio
    elif discriminant > 0:
        # Where a < 0, the test accepts two half-lines; the one without the ratio
        # would need their true mean to be negative.
        root = np.sqrt(discriminant)
        low = ratio - c / (root + b) if root + b > 0 else low
        high = ratio + c / (root - b) if root - b > 0 else high
    return ratio, float(max(low, 0) if ours.min() >= 0 else low), float(high)


def t_test(ours: np.ndarray, theirs: np.ndarray, *, paired: bool) -> float:
    """Returns the two-sided p of the paired or Welch's t test; NaN for one run."""
    if min(len(ours), len(theirs)) < 2:
        return np.nan
    gap = abs(ours.mean() - theirs.mean())
    rounding = _ROUNDING * max(abs(ours).max(), abs(theirs).max())
    if gap <= rounding:
        return 1.0
    error, freedom = difference_error(ours, theirs, paired=paired)
    if error <= rounding:
        # Counts can differ by the same amount in every run by chance, which t would
        # call impossible. This is the exact p of such a split.
        splits = special.comb(len(ours) + len(theirs), len(ours))
        return float(2 * 0.5 ** len(ours) if paired else 2 / splits)
    return float(2 * special.stdtr(freedom, -gap / error))


def rank_test(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Returns the two-sided p of the Mann-Whitney U test; NaN for one run."""
    from scipy import stats

    if min(len(ours), len(theirs)) < 2 or np.isnan([*ours, *theirs]).any():
        return np.nan
    if len({*ours, *theirs}) == 1:
        return 1.0
    # With ties, scipy would choose the normal approximation, and call 3 runs enough.
    exact = len(ours) * len(theirs) <= _MOST_EXACT_PAIRS
    method = "exact" if exact else "asymptotic"
    return float(stats.mannwhitneyu(ours, theirs, method=method).pvalue)


def p_value(ours: np.ndarray, theirs: np.ndarray, test: str, *, paired: bool) -> float:
    """Returns the p of the test named ``"t"`` or ``"rank"``."""
    return (
        t_test(ours, theirs, paired=paired) if test == "t" else rank_test(ours, theirs)
    )


def holm(p: np.ndarray) -> np.ndarray:
    """Returns Holm's adjusted p values. A NaN stays, and does not count as a test."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _interquartile_mean(values: np.ndarray) -> np.ndarray:
    cut = values.shape[-1] // 4
    return np.sort(values)[..., cut : values.shape[-1] - cut].mean(axis=-1)


def iqm_interval(samples: Sequence[np.ndarray]) -> Interval:
    """Returns the mean of the middle half of all runs, and its interval.

    It is Student's interval, with a standard error from resampling within each sample.
    """
    iqm = float(_interquartile_mean(np.concatenate(samples)))
    fewest = min(map(len, samples))
    if fewest < 2:
        return iqm, np.nan, np.nan
    # A fresh stream, so that no interval depends on what else is compared.
    rng = np.random.default_rng(0)
    draws = [rng.choice(np.sort(s), (_RESAMPLES, len(s))) for s in samples]
    error = _interquartile_mean(np.hstack(draws)).std() * np.sqrt(fewest / (fewest - 1))
    # Where domains differ in level, the middle half may rest on a single one.
    margin = float(_student(fewest - 1) * error)
    return iqm, iqm - margin, iqm + margin


def improvement_interval(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> Interval:
    """Returns the chance that a run of ours beats one of theirs, averaged over pairs.

    A tie counts half. The interval is Newcombe's score interval with a continuity
    correction; a bootstrap would have no width whenever all our runs win.
    """
    wins = [np.mean(np.sign(x[:, None] - y) + 1) / 2 for x, y in pairs]
    chance = float(np.mean(wins))
    m, n = np.array([[len(x), len(y)] for x, y in pairs]).T[..., None]
    if min(m.min(), n.min()) < 2:
        return chance, np.nan, np.nan
    p = np.union1d(np.linspace(0, 1, 2001), [chance])
    inflation = 1 + ((m + n) / 2 - 1) * ((1 - p) / (2 - p) + p / (1 + p))
    error = np.sqrt((p * (1 - p) * inflation / (m * n)).sum(axis=0)) / len(pairs)
    step = 1 / (len(pairs) * (m * n).min())
    accepted = p[abs(p - chance) - step / 2 <= _Z * error]
    return chance, float(accepted[0]), float(accepted[-1])


def share_interval(hits: np.ndarray, runs: int) -> Estimate:
    """Returns the share ``hits / runs`` and Wilson's interval."""
    centre = (hits + _Z**2 / 2) / (runs + _Z**2)
    margin = _Z * np.sqrt(hits * (runs - hits) / runs + _Z**2 / 4) / (runs + _Z**2)
    return hits / runs, centre - margin, centre + margin


def speedup_interval(ours: np.ndarray, theirs: np.ndarray) -> tuple[float, float]:
    """Returns the interval of the factor by which their costs exceed ours.

    It holds the factors that the Mann-Whitney test accepts. Each row is the least and
    the most that a run's cost may be, and counts as whatever widens the interval.
    """
    m, n = len(ours), len(theirs)
    rank = int(np.floor((m * n - 1) / 2 - _Z * np.sqrt(m * n * (m + n + 1) / 12)))
    if rank < 0:
        return np.nan, np.nan
    with np.errstate(divide="ignore"):
        least = np.sort(theirs[:, :1] / ours[:, 1], axis=None)
        most = np.sort(theirs[:, 1:] / ours[:, 0], axis=None)
    return float(least[rank]), float(most[-1 - rank])
