"""The revision numbers of bundled code.

Raise a number when a change alters seeded results, so that folders with earlier runs
notice. ``tests/study/test_revisions.py`` fails until you do.
"""

# By an algorithm's name, or a domain's function as "_maze._drive". All others are at 1.
REVISIONS: dict[str, int] = {
    "nash_cma_mae": 2,
    "nash_parents": 2,
    "nash_portfolio": 2,
}
