import numpy as np
import pytest

from ribs_eval import nash
from ribs_eval.nash._solver._batch import solve_alike


def one_by_one(game):
    return nash.maxent_nash(game, solver="cvxpy").row


@pytest.mark.parametrize("agents", [1, 2, 7])
@pytest.mark.parametrize("ties", [False, True])
def test_a_batch_has_the_equilibria_of_its_games(agents, ties):
    rng = np.random.default_rng(agents)
    halves = rng.normal(size=(agents, agents)) + 0.3 * rng.normal(
        size=(40, agents, agents)
    )
    halves = halves.round() if ties else 1e-12 * halves
    games = halves - halves.transpose(0, 2, 1)
    games[5] = 0
    expected = [one_by_one(game) for game in games]
    np.testing.assert_allclose(solve_alike(games, one_by_one), expected, atol=1e-7)
