import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from ribs.archives import GridArchive

from ribs_eval.selection import nash_portfolio
from ribs_eval.selection._allocation._gain import Winners
from ribs_eval.selection._portfolio._duplicates import SeenSolutions, solution_keys
from ribs_eval.selection._portfolio._operators import OPERATORS, BuiltInOperator
from ribs_eval.selection._portfolio._parents import RecentElites
from ribs_eval.selection._portfolio._shares import SourceWeights, shares_within
from ribs_eval.selection._portfolio._source import Outcome


def in_one_cell(parameters, **options):
    archive = GridArchive(solution_dim=parameters, dims=[1], ranges=[(0, 1)], seed=0)
    return nash_portfolio(archive, x0=0, sigma=1, seed=0, **options)


@pytest.mark.parametrize("best", [0.05, 10])
def test_a_step_size_moves_to_the_one_that_gains(best):
    gaussian = BuiltInOperator("Gaussian", in_one_cell(400)._portfolio.context)
    for _ in range(40):
        offspring, tickets = gaussian.propose(50)
        gains = np.exp(-(np.log(offspring.std(axis=1) / best) ** 2))
        gaussian.learn(tickets, np.arange(50), Outcome(*[None] * 6, gains, 1))
    # Gaussian mutation begins at half of sigma.
    assert gaussian.steps[0] / 2 == pytest.approx(best, rel=0.25)


@pytest.mark.parametrize("best", [1 / 4, 8])
def test_every_strategy_ends_the_trial_near_the_step_size_that_improves(best):
    """In 2,000 parameters CMA-ES alone barely moves its step size in that time."""
    scheduler = in_one_cell(2000, batch_size=224, without=OPERATORS)
    pool = scheduler._portfolio._proposer.sources["CMA-ES"]
    pool._baseline.improvements = lambda objective, places: objective
    rows, zeros = np.arange(112), np.zeros(112)
    for _ in range(20):
        solutions, tickets = pool.propose(112)
        steps = solutions.reshape(4, 28, -1).std(axis=1).mean(axis=1)
        miss = np.repeat(np.log(steps / best), 28)
        values = np.exp(-4 * miss**2) + np.linspace(0, 1e-6, 112)
        outcome = Outcome(solutions, zeros > 0, None, None, values, zeros, zeros, 1)
        pool.learn(tickets, rows, outcome)
    np.testing.assert_allclose(np.log(steps), np.log(best), atol=0.7)


def test_shares_follow_the_equilibrium():
    """Two operators gain 3 and 1, each in its own region: the mix is 3/4 and 1/4."""
    weights = SourceWeights(np.ones(3), 1, "nash")
    winners = Winners(np.arange(2), np.arange(2), np.array([3.0, 1]))
    for _ in range(60):
        weights.credit(np.arange(3), np.array([[0.0], [1], [1]]), winners, 1)
    shares = shares_within(weights.weights, [None, None, (0.5, 0.85)])
    np.testing.assert_allclose(shares, [0.35, 0.15, 0.5], atol=1e-3)


def test_a_cluster_of_recent_elites_is_drawn_like_one_and_all_retire():
    recent = RecentElites("nash", np.random.default_rng(0))
    places = np.append(np.linspace(0, 1e-3, 20), 1)[:, None]
    update = partial(recent.update, rounds=1, holds=lambda x: np.ones(len(x), bool))
    update(places, places, np.arange(21), np.ones(21))
    assert np.mean(recent.draw(300) == 1) == pytest.approx(0.5, abs=0.1)
    for _ in range(60):
        if recent:
            recent.draw(300)
        update(places[:0], places[:0], np.arange(0), np.ones(0))
    assert not recent


def test_seen_solutions_take_bounded_memory_and_know_the_latest():
    seen = SeenSolutions(100)
    for batch in np.arange(5000.0).reshape(-1, 10, 1):
        assert seen.claim(batch).all()
        assert len(seen) <= 200
    assert not seen.unseen(np.arange(4900.0, 5000)[:, None]).any()
    assert seen.unseen(np.array([[-0.0], [0.0], [7]])).tolist() == [True, False, True]


def test_equal_objects_have_equal_keys_however_they_were_built():
    leaf, circle = ["x", 1], []
    circle.append(circle)
    trees = [[leaf, leaf], [["x", 1], ["x", 1]], [leaf], "a", np.str_("a"), circle]
    keys = solution_keys(np.fromiter(trees, dtype=object))
    assert keys[0] == keys[1] and keys[3] == keys[4]
    assert len(set(keys)) == 4


def test_keys_of_objects_are_the_same_in_every_process():
    script = """
import threading, numpy as np
from ribs_eval.selection._portfolio._duplicates import solution_keys
lock = threading.Lock()
class Node:
    def __init__(self, value): self.value = value
    def run(self): return lock
def adder(n): return lambda x: x + n
values = [{"a", "b", "c", "d"}, adder(1), adder(2), lambda x: 1, lambda x: 2, Node]
keys = solution_keys(np.fromiter(map(Node, values), dtype=object))
assert len(set(keys)) == len(values)
print(keys)
"""
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(outputs) == 1
