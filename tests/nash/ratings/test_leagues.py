"""Sparse and noisy leagues: the model, and telling cycles from chance."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from scipy.special import expit

from ribs_eval import nash

pytestmark = pytest.mark.filterwarnings("error")

CYCLE = np.array([[0, 1, -1], [-1, 0, 1], [1, -1, 0]])


def matches(*rows):
    columns = ["player", "opponent", "wins", "losses", "draws"]
    return pd.DataFrame(rows, columns=columns[: len(rows[0])])


def ladder(skills):
    return np.subtract.outer(skills, skills)


def circle(n, strength):
    return strength * np.sin(ladder(np.arange(n)) * 2 * np.pi / n)


def play(odds, games, seed=0, met=1.0):
    rng = np.random.default_rng(seed)
    i, j = np.nonzero(np.triu(rng.random(odds.shape) < met, 1))
    wins = rng.binomial(games, expit(odds[i, j]))
    return matches(*zip(i, j, wins, games - wins, strict=True))


def modelled(table, kind="matches", **options):
    return nash.agent_vs_agent(table, kind=kind, missing="model", **options)


def error(estimate, truth):
    estimate = estimate.sort_index().sort_index(axis="columns")
    return np.sqrt(np.mean((estimate.to_numpy() - truth) ** 2))


def test_beating_only_the_weakest_does_not_reach_the_top():
    steps = [(k, k + 1, 30, 10) for k in range(6)]
    table = matches(*steps, ("minnow", 6, 3, 1))
    with pytest.warns(UserWarning, match=r"21 of 28 pairs never met.*missing=.model"):
        drawn = nash.agent_vs_agent(table, kind="matches", missing="draw")
    assert drawn.agent_weights["minnow"] > 0
    found = modelled(table)
    assert found.agent_weights[0] == 1
    assert found.ranking.loc["minnow", "rank"] > 4


def test_pairs_with_few_games_shrink_and_those_with_many_do_not():
    table = play(ladder(np.linspace(1, -1, 8)) + 0.4 * np.sign(circle(8, 1)), 5000)
    table.loc[6, ["wins", "losses"]] = 1, 2  # The weakest upsets the strongest.
    found = modelled(table).payoffs
    observed = nash.agent_vs_agent(table, kind="matches").payoffs
    assert observed.loc[0, 7] < 0 < found.loc[0, 7]
    assert_allclose(found.iloc[1:7], observed.iloc[1:7], atol=0.1)
    assert (found == -found.T).all(axis=None)


def test_the_model_finds_cycles_only_where_there_are_some():
    skills = ladder(np.linspace(1, -1, 30))
    for odds, most in [(skills, 1.0), (skills + circle(30, 2), 0.5)]:
        table = play(odds, 10, met=0.4)
        elo = nash.elo(table, kind="matches").sort_index().to_numpy() * np.log(10) / 400
        elo_error = error(pd.DataFrame(ladder(elo)), odds)
        assert error(modelled(table).payoffs, odds) < most * elo_error


def test_the_order_of_the_records_has_no_effect():
    table = play(ladder(np.linspace(1, -1, 20)) + circle(20, 2), 10, met=0.6)
    first, second = modelled(table), modelled(table[::-1])
    assert_allclose(second.ratings[first.ratings.index], first.ratings, atol=1e-3)
    assert second.decompose().cyclic_p == pytest.approx(first.decompose().cyclic_p)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_exact_results_are_kept_and_the_gaps_filled(unit):
    truth = unit * (ladder(np.linspace(1, -1, 12)) + circle(12, 1))
    gaps = np.abs(ladder(np.arange(12))) == 5
    found = modelled(np.where(gaps, np.nan, truth), "payoff").payoffs.to_numpy()
    assert_allclose(found[~gaps], truth[~gaps], atol=1e-12 * unit)
    assert_allclose(found[gaps], truth[gaps], atol=0.01 * unit)


def test_win_rates_are_filled_in_log_odds():
    rates = [[0.5, 0.75, np.nan], [0.25, 0.5, 0.75], [np.nan, 0.25, 0.5]]
    filled = modelled(rates, "win_rate").payoffs.iloc[0, 2]
    assert filled == pytest.approx(np.log(9), abs=0.15)
    limited = modelled(rates, "win_rate", clip=0.2).payoffs.iloc[0, 2]
    assert limited == pytest.approx(np.log(4))


def test_games_as_runs_of_win_rates_give_what_their_counts_give():
    table = play(ladder(np.linspace(1, -1, 6)), 8)
    runs = np.full((6, 6, 8), np.nan)
    for i, j, wins, _ in table.to_numpy():
        runs[i, j] = np.arange(8) < wins
    as_runs, as_counts = modelled(runs, "win_rate"), modelled(table)
    assert_allclose(as_runs.payoffs, as_counts.payoffs, atol=1e-3)
    assert as_runs.decompose().cyclic_p == pytest.approx(
        as_counts.decompose().cyclic_p, abs=0.05
    )


@pytest.mark.parametrize(
    ("rows", "weights"),
    [
        ([("a", "b", 1, 0)], [1, 0]),
        ([("a", "b", 10**9, 0), ("b", "c", 10**9, 0)], [1, 0, 0]),
        ([("a", "b", 9, 0), ("b", "c", 9, 0), ("c", "a", 9, 0)], [1 / 3] * 3),
        ([("a", "b", 0, 0, 5), ("b", "c", 0, 0, 5)], [1 / 3] * 3),
        ([("a", "a", 1, 0)], [1]),
    ],
)
def test_extreme_records(rows, weights):
    found = pickle.loads(pickle.dumps(modelled(matches(*rows))))
    assert_allclose(found.agent_weights, weights, atol=1e-3)
    assert 0 <= found.decompose().cyclic_p <= 1
    assert np.isfinite(found.bootstrap(10)).all(axis=None)


def test_a_winner_with_hardly_any_games_is_pointed_out():
    cycle = [("a", "b", 90, 10), ("b", "c", 90, 10), ("c", "a", 90, 10)]
    with pytest.warns(UserWarning, match=r"'d' rests on few games \(1, against"):
        modelled(matches(*cycle, ("d", "a", 1, 0)))


def test_a_few_games_in_a_circle_are_no_cycle():
    parts = modelled(matches((0, 1, 2, 1), (1, 2, 2, 1), (2, 0, 2, 1))).decompose()
    assert parts.cyclic_share == pytest.approx(1)
    assert parts.corrected_cyclic_share == 0


def test_one_game_a_pair_has_intervals_only_under_the_model():
    table = play(ladder(np.linspace(1, -1, 5)), 1)
    with pytest.raises(ValueError, match=r"missing=.model"):
        nash.agent_vs_agent(table, kind="matches", clip=0.1).bootstrap(20)
    assert (modelled(table).bootstrap(20)["low"] < 0).all()


def test_groups_that_never_met_are_pointed_out():
    table = matches(("a", "b", 2, 1), ("b", "c", 2, 1), ("x", "y", 2, 1))
    with pytest.warns(UserWarning, match="No chain of results links 'x', 'y'"):
        modelled(table)


def test_shrunk_melo_does_not_fit_noise():
    odds = ladder(np.linspace(1, -1, 20))
    table = play(odds, 3, met=0.5)
    shrunk = nash.melo(table, kind="matches", shrink=True)
    plain = nash.melo(table, kind="matches", prior=1)
    truth = expit(odds)
    assert error(shrunk.win_rates, truth) < error(plain.win_rates, truth) / 2
    cyclic = nash.melo(play(circle(9, 2), 500), kind="matches", shrink=True)
    assert error(cyclic.win_rates, expit(circle(9, 2))) < 0.02
    with pytest.raises(ValueError, match="its own prior"):
        nash.melo(table, kind="matches", shrink=True, prior=1)


def test_noise_is_no_cycle():
    odds = ladder(np.linspace(0.4, -0.4, 10))
    found = [modelled(play(odds, 10, seed)).decompose() for seed in range(40)]
    assert np.mean([parts.cyclic_share for parts in found]) > 0.5
    assert np.mean([parts.corrected_cyclic_share for parts in found]) < 0.15
    assert stats.kstest([parts.cyclic_p for parts in found], "uniform").pvalue > 0.05


def test_a_real_cycle_survives_the_correction():
    odds = ladder(np.linspace(1, -1, 10)) + circle(10, 1)
    truth = nash.agent_vs_agent(odds, kind="payoff").decompose()
    found = modelled(play(odds, 100)).decompose()
    assert found.cyclic_p < 1e-6
    assert found.corrected_cyclic_share == pytest.approx(truth.cyclic_share, abs=0.06)
    assert np.isnan([truth.cyclic_p, truth.corrected_cyclic_share]).all()


def test_for_payoffs_it_is_the_f_test_of_lack_of_fit():
    i, j = np.triu_indices(5, 1)
    runs = (
        np.random.default_rng(0).normal(size=(10, 4)) + 0.4 * circle(5, 1)[i, j, None]
    )
    design = np.eye(5)[i] - np.eye(5)[j]
    means = runs.mean(axis=1)
    misfit = 4 * ((means - design @ np.linalg.lstsq(design, means)[0]) ** 2).sum()
    expected = stats.f.sf(misfit / 6 / runs.var(axis=1, ddof=1).mean(), 6, 30)
    table = np.full((5, 5, 4), np.nan)
    table[i, j] = runs
    for _ in ("one side", "both sides"):
        found = nash.agent_vs_agent(table, kind="payoff").decompose()
        assert found.cyclic_p == pytest.approx(expected)
        table[j, i] = -runs


def test_runs_that_all_agree_leave_nothing_to_chance():
    found = nash.agent_vs_agent(np.dstack([CYCLE / 10] * 3), kind="payoff").decompose()
    assert (found.cyclic_p, found.corrected_cyclic_share) == pytest.approx((0, 1))


def test_pairs_that_never_met_are_no_cycle():
    odds = ladder(np.arange(5.0))
    table = np.where(np.abs(odds) > 2, np.nan, odds)
    parts = nash.agent_vs_agent(table, kind="payoff", missing="draw").decompose()
    assert parts.cyclic_share == pytest.approx(0, abs=1e-20)
    assert_allclose(parts.transitive, np.nan_to_num(table), atol=1e-12)
    assert_frame_equal(modelled(table, "payoff").decompose().cyclic, parts.cyclic)


def test_gains_add_up_where_checkpoints_play_only_their_neighbours():
    odds = ladder(np.linspace(3, -3, 30))
    table = play(odds, 20).query("opponent - player <= 3")
    assert modelled(table).payoffs.loc[0, 29] == pytest.approx(6, abs=1.5)


def test_the_few_rounds_of_a_large_league_predict_as_well(monkeypatch):
    odds = ladder(np.random.default_rng(0).normal(size=150))
    table = play(odds, 1, met=0.06)
    converged = error(modelled(table).payoffs, odds)
    monkeypatch.setattr("ribs_eval.nash._ratings._league_model._LARGE", 10)
    assert converged != error(modelled(table).payoffs, odds) < 1.01 * converged


def test_a_large_tables_strongest_cycle_is_found():
    odds = ladder(np.linspace(1, -1, 320)) + circle(320, 1)
    found = nash.melo(expit(odds), shrink=True)
    assert_allclose(found.win_rates, expit(odds), atol=1e-7)


def test_long_work_shows_a_bar_only_in_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr("ribs_eval.nash._feedback._PATIENCE", 0)
    table = play(ladder(np.linspace(1, -1, 5)), 4)
    modelled(table).bootstrap(10)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    modelled(table).bootstrap(10)
    shown = capsys.readouterr().err
    assert "Fitting skills" in shown
    assert "Resampling" in shown


def test_a_remark_points_at_the_callers_line():
    with pytest.warns(UserWarning, match="No chain") as caught:
        modelled(matches(("a", "b", 2, 1), ("x", "y", 2, 1)))
    assert caught[0].filename == __file__
