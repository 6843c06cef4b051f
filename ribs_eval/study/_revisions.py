"""The revision numbers of bundled code.

Raise a number when a change alters seeded results, so that folders with earlier runs
notice. ``tests/study/test_revisions.py`` fails until you do.
"""

# By the name of an algorithm, or of a domain's function. All others are at 1.
REVISIONS: dict[str, int] = {
    "nash_cma_mae": 2,
    "nash_parents": 2,
    "nash_portfolio": 2,
}
