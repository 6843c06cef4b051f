"""The verdict, and how corrected scores lead where luck would name the winner."""

import numpy as np
import pandas as pd
import pytest

from ribs_eval import study
from ribs_eval.analysis import compare, read_study, write_report

pytestmark = pytest.mark.filterwarnings("error")
# Claimed and corrected scores.
NOISY = {"lucky": (200, 40), "plain": (150, 70), "careful": (110, 100)}


def runs_of(scores=NOISY, domain="arm", spread=1):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"domain": domain, "algorithm": name, "seed": seed, "stochastic": True}
        | {"auc": 10 * claimed + rng.normal(0, spread)}
        | {"qd_score": claimed + rng.normal(0, spread)}
        | {"corrected_qd_score": corrected + rng.normal(0, spread)}
        for name, (claimed, corrected) in scores.items()
        for seed in range(6)
    )


def verdict(*arguments, **options):
    return repr(compare(*arguments, **options)).partition("\n")[0]


def test_corrected_scores_lead_everywhere(tmp_path):
    runs = pd.concat([runs_of(), runs_of(domain="leg")])
    result = write_report(runs, tmp_path, "plain")
    assert result.tables()["summary"].columns[3] == "Corrected QD score"
    assert result.overall["algorithm"].tolist() == ["careful", "plain", "lucky"]
    assert result.improvement["probability"].tolist() == [0, 1]
    profile = pd.read_csv(tmp_path / "profile.csv").query("relative_score > 0.9")
    assert {*profile.query("share_of_runs > 0")["algorithm"]} == {"careful"}
    assert repr(result).startswith("By corrected QD score, 'careful' ranks first")
    assert (
        "'lucky' falls to place 3 from 1 by QD score and 1 by AUC" in result.remarks[0]
    )
    assert (tmp_path / "final-corrected_qd_score.pdf").exists()


def test_chosen_metrics_keep_their_order_and_the_remark():
    result = compare(runs_of(), metrics=["auc", "corrected_qd_score"])
    assert repr(result).startswith("'lucky' has the best mean AUC")
    assert "disagrees" in result.remarks[0]


def test_rankings_that_agree_get_no_remark():
    assert not compare(runs_of({"a": (200, 90), "b": (150, 70)})).remarks


def test_noise_without_corrected_scores_is_said_to_be_luck():
    runs = runs_of().drop(columns="corrected_qd_score")
    (remark,) = compare(runs).remarks
    assert "'arm' include luck" in remark
    assert not compare(runs.assign(stochastic=False)).remarks


def test_a_domain_without_corrected_scores_counts_by_its_qd_score():
    exact = runs_of({"lucky": (50, 0), "plain": (60, 0), "careful": (90, 0)}, "exact")
    exact = exact.assign(corrected_qd_score=np.nan, stochastic=False)
    result = compare(pd.concat([runs_of(), exact]))
    assert result.domain_weights["domain"].tolist() == ["arm", "exact"]
    assert "'careful' ranks first" in repr(result)
    assert "best mean on 2 of 2" in repr(result)


def test_the_verdict_names_the_rivals_that_are_not_clearly_beaten():
    assert verdict(runs_of()).endswith("and is significantly ahead of all others.")
    close = runs_of({"a": (1e3, 100), "b": (1e3, 101), "c": (1e3, 20)}, spread=4)
    best, second, _ = (
        close.groupby("algorithm")["corrected_qd_score"].mean().nlargest().index
    )
    assert verdict(close) == (
        f"'{best}' has the best mean corrected QD score on 'arm', but is not "
        f"significantly ahead of '{second}'."
    )
    assert "not significantly" in verdict(runs_of().query("seed == 0"))
    assert verdict(runs_of(), metrics="auc", lower_is_better="auc").startswith(
        "'careful'"
    )
    assert "best mean" not in verdict(runs_of({"alone": (2, 1)}, spread=0.1))


def test_the_verdict_names_no_winner_of_a_tie():
    arm, leg = {"a": (9, 9), "b": (5, 5)}, {"a": (5, 5), "b": (9, 9)}
    runs = pd.concat([runs_of(arm, spread=0.1), runs_of(leg, "leg", spread=0.1)])
    assert "'a', 'b' share the first rank" in verdict(runs)


def test_a_gap_in_corrected_scores_leaves_the_remark_on_luck():
    runs = runs_of().drop(columns="stochastic")
    runs.loc[0, "corrected_qd_score"] = np.nan
    with pytest.warns(UserWarning, match="corrected_qd_score is missing"):
        assert "'arm' include luck" in compare(runs).remarks[0]


def test_the_verdict_agrees_with_the_printed_p():
    outcomes = set()
    for gain in np.linspace(0, 4, 15):
        runs = runs_of({"a": (100, 50), "b": (100, 48 + gain)}, spread=2)
        result = compare(runs)
        row = result.ratios.iloc[0]
        assert ("but is not" in repr(result)) == (row["p_holm_all"] >= 0.05)
        outcomes.add((row["p"] < 0.05, row["p_holm_all"] < 0.05))
    assert {(True, False), (True, True)} <= outcomes


def test_failures_and_reevaluations_are_shown_where_there_are_some():
    runs = runs_of().assign(failures=0)
    assert "reliability" not in compare(runs).tables()
    runs = runs.assign(
        failures=runs["seed"], extra_evaluations=1200, own_cell_share=0.0
    )
    row = compare(runs).tables()["reliability"].iloc[0]
    assert row.tolist() == ["arm", "lucky", "2.5", "1,200", "0.0%"]


def test_corrected_curves_can_be_cut_and_rescored():
    curves = pd.DataFrame({"evaluations": [10, 20, 30, 40], "qd_score": [5, 6, 7, 8]})
    curves = curves.assign(algorithm="a", batch_size=10, num_elites=3, stochastic=True)
    curves = curves.assign(
        corrected_qd_score=[np.nan, 2, np.nan, 4],
        corrected_num_elites=[np.nan, 1, np.nan, 2],
        qd_score_offset=0,
    )

    def scores(**options):
        summary = compare(curves, **options).summary
        return summary[["corrected_qd_score", "corrected_auc"]].iloc[0].tolist()

    assert scores() == [4, 120]
    assert scores(budget=20) == [2, 40]
    assert scores(budget=30) == [3, 80]
    assert scores(offset=-1) == [6, 180]
    assert "include luck" in compare(curves, budget=10).remarks[0]


def noisy(solutions, seeds):
    noise = np.remainder(seeds, 11) / 10
    objective = np.where(noise == 1, np.nan, np.tanh(solutions[:, 2]) + 1 + noise)
    return objective, np.tanh(solutions[:, :2]) + noise[:, None] - 0.5


def noisy_study(folder, offset=0, evaluations=2160, **options):
    shape = {"solution_dim": 3, "ranges": [(-1, 1)] * 2, "dims": (4, 4)}
    domain = study.Domain(
        noisy, stochastic=True, on_failure="skip", qd_score_offset=offset, **shape
    )
    options |= {"seeds": 2, "evaluations": evaluations, "jobs": 1, "progress": False}
    study.run_study(folder, {"d": domain}, ["map_elites"], **options)
    return folder


def test_a_study_with_corrected_points(tmp_path):
    correction = {"reevaluations": 3, "corrected_points": 2}
    folder = noisy_study(tmp_path / "study", **correction)
    runs, curves = read_study(folder), read_study(folder, curves=True)
    result = write_report(folder, tmp_path, curves=["corrected_qd_score"])
    for name in ["failures", "extra_evaluations", "own_cell_share", "corrected_auc"]:
        assert result.summary[name][0] == pytest.approx(runs[name].mean())
    curve = pd.read_csv(tmp_path / "curves-corrected_qd_score.csv").iloc[-1]
    assert curve["corrected_qd_score"] == pytest.approx(
        runs["corrected_qd_score"].mean()
    )
    filled = pd.read_csv(tmp_path / "ccdf.csv")["coverage"][0]
    assert filled == pytest.approx(runs["corrected_coverage"].mean(), abs=1.01 / 32)

    names = ["corrected_qd_score", "corrected_auc"]
    shifted = read_study(noisy_study(tmp_path / "shifted", offset=-2, **correction))
    half = curves.query("evaluations == 1080")["corrected_qd_score"].to_numpy()
    for road in [folder, curves]:
        np.testing.assert_allclose(compare(road).runs[names], runs[names])
        np.testing.assert_allclose(compare(road, offset=-2).runs[names], shifted[names])
        cut = compare(road, budget=1080).runs[names]
        np.testing.assert_allclose(cut, np.outer(half, [1, 1080]))
    assert "corrected_auc" not in compare(runs, offset=-2).runs
    with pytest.warns(UserWarning, match="reference archive"):
        moved = compare(folder, reference=(4, 4)).runs
    np.testing.assert_allclose(moved[names[0]], runs[names[0]])
    assert not {"corrected_auc", "own_cell_share"} & {*moved}


def test_a_noisy_study_without_reevaluations_gets_the_remark(tmp_path):
    folder = noisy_study(tmp_path, evaluations=1080)
    for road in [folder, read_study(folder), read_study(folder, curves=True)]:
        assert "'d' include luck" in compare(road).remarks[0]
