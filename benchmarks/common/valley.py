"""A domain on which no selector was tuned, as unlike the bundled ones as a grid allows.

It has three measures whose ranges differ by a factor of a million, and a tiny negative
objective.
"""

import numpy as np

from ribs_eval import study


def evaluate(x):
    rosenbrock = 100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2
    loss = rosenbrock.mean(axis=1) / 100
    energy = np.mean(x[:, 20:] ** 2, axis=1)
    measures = [
        1e4 * np.tanh(x[:, :10].mean(axis=1)),
        1e-2 * np.sin(2 * x[:, 10:20]).mean(axis=1),
        energy / (1 + energy),
    ]
    return -1e-3 * loss / (1 + loss), np.column_stack(measures)


VALLEY = study.Domain(
    evaluate,
    solution_dim=30,
    ranges=[(-1e4, 1e4), (-1e-2, 1e-2), (0, 1)],
    dims=[20, 20, 20],
    sigma=0.1,
    qd_score_offset=-1e-3,
)
