"""Means and ratios over seeds, with 95% intervals, as cells of a Markdown table."""

import argparse

import numpy as np

from benchmarks.common.tables import markdown
from ribs_eval.analysis._compare._statistics import mean_interval, ratio_interval


def seeds(description):
    """Returns the seeds named on the command line: by default, those reported."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, nargs=2, default=[100, 109])
    first, last = parser.parse_args().seeds
    return range(first, last + 1)


def _cell(estimate, digits):
    value, low, high = (f"{float(x):.{digits}f}" for x in estimate)
    return f"{value} [{low}, {high}]"


def mean(values):
    return _cell(mean_interval(np.asarray(values)), 3)


def ratio(ours, theirs):
    return _cell(ratio_interval(np.asarray(ours), np.asarray(theirs), paired=True), 2)


def table(header, rows):
    return markdown([dict(zip(header, row, strict=True)) for row in rows])
