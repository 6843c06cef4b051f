"""A wrong ``tie`` is noticed, with or without noise, and a right one costs little."""

import warnings

import numpy as np
import pytest
from ribs.archives import GridArchive
from scipy.special import expit

from ribs_eval import NashArchive


class Game:
    def __init__(self, result, seed=0):
        self.result, self.rng, self.games = result, np.random.default_rng(seed), 0

    def __call__(self, solutions, opponents):
        self.games += len(solutions) * len(opponents)
        return self.result(expit(np.sin(solutions - opponents.T)), self.rng)


def rate(rates, rng):
    return rates


def one_game(rates, rng):
    return rng.random(rates.shape) < rates


def blurred(rates, rng):
    return rng.normal(rates, 0.1)


def solved(play, tie, players=8, **options):
    grid = GridArchive(solution_dim=1, dims=[9], ranges=[(0, 9)])
    archive = NashArchive(grid, payoff=play, tie=tie, **options)
    numbers = np.arange(players)[:, None]
    archive.add(numbers, np.zeros(players), numbers + 0.5)
    archive.mix()
    return archive


@pytest.mark.parametrize("players", [2, 8])
@pytest.mark.parametrize(
    ("result", "tie", "options"),
    [
        (rate, 0, {}),
        (rate, 0.501, {"memory": True}),
        (one_game, 0, {}),
        (one_game, 1, {"noisy": True}),
        (blurred, 0.4, {"noisy": True}),
    ],
)
def test_a_wrong_tie_is_pointed_out_once(result, tie, options, players):
    with pytest.warns(UserWarning, match=f"tie is {tie}, but .* both orders") as caught:
        archive = solved(Game(result), tie, players, **options)
        archive.evaluate([[0.5], [1.5], [2.5], [3.5]])
    assert len(caught) == 1


def test_the_warning_gives_the_right_tie():
    with pytest.warns(UserWarning, match="paid 0.5 on average"):
        solved(Game(rate), 0)


def test_an_advantage_for_the_first_mover_is_a_wrong_tie():
    with pytest.warns(UserWarning, match="if the order matters, leave tie out"):
        solved(Game(lambda rates, rng: rates**0.5), 0.5)


@pytest.mark.parametrize("result", [one_game, blurred])
def test_noise_is_no_wrong_tie(result):
    for seed in range(40):
        play = Game(result, seed)
        with warnings.catch_warnings(action="error"):
            archive = solved(play, 0.5)
        assert archive.games_played == 28
        assert play.games <= 28 + 132


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_without_noise_the_check_takes_four_games_that_are_not_counted(dtype):
    play = Game(lambda rates, rng: rates.astype(dtype))
    archive = solved(play, 0.5)
    archive.evaluate([[0.5], [1.5]])
    assert play.games == archive.games_played + 4
