"""No offset or positive scale of the payoffs changes a game's answer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from ribs.archives import GridArchive

from ribs_eval import NashArchive, nash
from ribs_eval.selection import agents_and_tasks, two_populations

SIZE = 12
GAMES = ["payoff", "tie", "scores", "two_populations", "agents_and_tasks"]
OPTIONS = [{}, {"memory": True}, {"noisy": True}]


def line():
    return GridArchive(solution_dim=1, dims=[SIZE], ranges=[(0, SIZE)])


def archives(game, play, even, **options):
    tasks = np.arange(SIZE)[:, None]
    if game == "scores":
        return [NashArchive(line(), scores=lambda x: play(x, tasks), **options)]
    if game in ("payoff", "tie"):
        tie = even if game == "tie" else None
        return [NashArchive(line(), payoff=play, tie=tie, **options)]
    pair = two_populations if game == "two_populations" else agents_and_tasks
    return pair(line(), line(), play, **options)


def answer(game, table, offset, scale, options):
    """Returns each side's weights after each of three batches, and the games played."""
    rng = np.random.default_rng(0)

    def play(a, b):
        payoffs = table[a.astype(int), b.astype(int).T]
        noise = rng.normal(0, 0.3, payoffs.shape) if options.get("noisy") else 0
        return offset + scale * (payoffs + noise)

    sides, mixes = archives(game, play, offset, **options), []
    for batch in np.arange(SIZE).reshape(3, -1, 1):
        for side in sides:
            side.add(batch, side.evaluate(batch), batch + 0.5)
            solutions, weights = side.mix()
            mixes.append(np.bincount(solutions[:, 0].astype(int), weights, SIZE))
    return mixes, sides[0].games_played


units = given(
    seed=st.integers(0, 999),
    shift=st.sampled_from([-1e6, -3.7, 0, 1e3, 1e6]),
    scale=st.sampled_from([1e-9, 0.3, 1, 1e9]),
    ties=st.booleans(),
)


def draw(seed, ties):
    table = np.random.default_rng(seed).normal(size=(SIZE, SIZE))
    return table.round() if ties else table


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("game", GAMES)
@settings(max_examples=6, deadline=None, derandomize=True)
@units
def test_a_game_between_solutions(game, options, seed, shift, scale, ties):
    table = draw(seed, ties)
    table = table - table.T if game == "tie" else table
    expected, games = answer(game, table, 0, 1, options)
    mixes, played = answer(game, table, shift * scale, scale, options)
    assert_allclose(mixes, expected, atol=1e-6)
    assert played == games


@pytest.mark.filterwarnings("ignore:The payoffs are far")
@settings(max_examples=20, deadline=None, derandomize=True)
@units
def test_the_solver_and_the_ratings(seed, shift, scale, ties):
    table = draw(seed, ties)
    for weights in [
        lambda t: nash.maxent_nash(t).row,
        lambda t: nash.agent_vs_task(t).agent_weights,
        lambda t: nash.agent_vs_task(t, scaling="none").agent_weights,
        lambda t: nash.agent_vs_agent(t, kind="payoff").agent_weights,
        lambda t: nash.maximal_lottery(t).agent_weights,
    ]:
        assert_allclose(weights(scale * (shift + table)), weights(table), atol=1e-6)


def test_a_large_offset_hides_no_better_solution():
    sides = two_populations(line(), line(), lambda a, b: 1e6 + a - b.T, memory=True)
    for height in [1.0, 1.5, 2.0]:
        for side in sides:
            side.add_single([height], side.evaluate([[height]])[0], [2 * height])
    assert_array_equal([side.mix()[0] for side in sides], [[[2]], [[2]]])
