"""Markdown tables for the results pages, and means and ratios over seeds for them."""

import numpy as np

from ribs_eval.analysis._compare._statistics import mean_interval, ratio_interval


def markdown(rows):
    """Returns a table from dicts whose values are already Markdown."""
    lines = [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def select(rows, **case):
    """Returns the rows whose columns have the given values."""
    for key, value in case.items():
        rows = rows[rows[key] == value]
    return rows


def values(rows, figure, **case):
    """Returns one figure of the rows of ``case``, as an array in the order of seeds."""
    return np.array(select(rows, **case).sort_values("seed")[figure].tolist())


def best(rows, figure, algorithms, **case):
    """Returns the one of ``algorithms`` with the greatest mean ``figure``."""
    means = select(rows, **case).groupby("algorithm")[figure].mean()
    return means[means.index.isin(algorithms)].idxmax()


def _cell(estimate, digits):
    value, low, high = (f"{float(x):,.{digits}f}" for x in estimate)
    return f"{value} [{low}, {high}]"


def mean(sample, digits=3):
    """Words a mean over seeds; from three seeds on, with its 95% interval."""
    if len(sample) < 3:
        return f"{np.mean(sample):,.{digits}f}"
    return _cell(mean_interval(np.asarray(sample)), digits)


def ratio(ours, theirs, digits=2):
    """Words a ratio of means over the same seeds, as :func:`mean` does a mean."""
    if len(ours) < 3:
        return f"{np.mean(ours) / np.mean(theirs):.{digits}f}"
    pair = np.asarray(ours), np.asarray(theirs)
    return _cell(ratio_interval(*pair, paired=True), digits)


def geometric_mean(ratios):
    return float(np.exp(np.mean(np.log(ratios))))
