import dataclasses
import random
import shutil
import threading

import numpy as np
import pytest
import scipy.stats
from ribs.emitters import GaussianEmitter
from ribs.schedulers import Scheduler

from ribs_eval import analysis, study
from ribs_eval.tracking import CSVLog, StopAtBudget


def tens(domain, seed):
    archive = domain.archive(seed)
    emitter = GaussianEmitter(archive, x0=domain.x0, sigma=2, batch_size=10, seed=seed)
    return Scheduler(archive, [emitter])


@pytest.mark.parametrize("name", study.ALGORITHMS)
def test_an_interrupted_run_ends_as_an_unbroken_one(
    name, run, noisy, notes, figures, tmp_path
):
    budget = 230 if name == "nash_surrogate" else 2300  # It has small batches.
    options = {"seeds": 1, "evaluations": budget, "checkpoint_seconds": 0}
    run([name], noisy, tmp_path / "unbroken", **options)
    seeds = notes.seeds()
    notes.clear(limit=budget * 12 // 23)
    with pytest.raises(KeyboardInterrupt):
        run([name], noisy, tmp_path / "broken", **options)
    before = notes.seeds()
    notes.clear()
    assert run([name], noisy, tmp_path / "broken", **options) == 1
    assert before
    assert before + notes.seeds() == seeds
    assert figures(tmp_path / "broken") == figures(tmp_path / "unbroken")


@pytest.mark.parametrize(("first", "paid_again"), [(50, 0), (57, 7), (4, 4)])
def test_a_larger_budget_continues(
    run, noisy, notes, figures, tmp_path, first, paid_again
):
    options = {"seeds": 1, "reevaluations": 0}
    run([tens], noisy, tmp_path / "at once", evaluations=95, **options)
    run([tens], noisy, tmp_path / "later", evaluations=first, **options)
    notes.clear()
    assert run([tens], noisy, tmp_path / "later", evaluations=95, **options) == 1
    assert len(notes.seeds()) == 95 - first + paid_again
    assert figures(tmp_path / "later") == figures(tmp_path / "at once")
    efforts = [np.load(path)["emitter_effort"] for path in tmp_path.glob("*/runs/*")]
    np.testing.assert_array_equal(*efforts)


@pytest.mark.parametrize("loss", ["none saved", "deleted", "damaged", "a bit"])
def test_a_larger_budget_redoes_a_run_without_state(
    run, noisy, notes, figures, tmp_path, loss, recwarn
):
    run([tens], noisy, tmp_path / "at once", seeds=1, evaluations=90)
    period = None if loss == "none saved" else 60
    run(
        [tens],
        noisy,
        tmp_path / "later",
        seeds=1,
        evaluations=50,
        checkpoint_seconds=period,
    )
    if loss == "deleted":
        shutil.rmtree(tmp_path / "later" / "state")
    if loss == "damaged":
        (path,) = tmp_path.glob("later/state/*")
        path.write_bytes(path.read_bytes()[:-100])
    if loss == "a bit":
        (path,) = tmp_path.glob("later/state/*")
        best = analysis.read_elites(tmp_path / "later", "noisy", "tens", 0)["solution"]
        data = bytearray(path.read_bytes())
        data[data.index(best[0].tobytes())] ^= 1
        path.write_bytes(data)
    notes.clear()
    run([tens], noisy, tmp_path / "later", seeds=1, evaluations=90)
    assert len(notes.seeds()) == 90
    warned = any("starts over" in str(w.message) for w in recwarn)
    assert warned == (loss in ["damaged", "a bit"])
    assert figures(tmp_path / "later") == figures(tmp_path / "at once")


@pytest.mark.parametrize(
    ("held", "named"),
    [
        (np.random.normal, lambda: np.random.normal()),  # noqa: NPY002
        (scipy.stats.norm().rvs, lambda: np.random.normal()),  # noqa: NPY002
        (random.gauss, lambda: random.gauss()),
        (random.random, lambda: random.random()),
    ],
)
def test_a_function_of_a_global_generator_is_seeded_and_resumed(
    run, figures, tmp_path, held, named
):
    def domains(draw):
        def evaluate(x):
            return np.array([9 + draw() for _ in x]), x[:, :2]

        return {"d": dataclasses.replace(study.sphere(6, (8, 8)), evaluate=evaluate)}

    run([tens], domains(named), tmp_path / "named", evaluations=40)
    for evaluations in [20, 40]:
        run([tens], domains(held), tmp_path / "held", evaluations=evaluations)
    assert figures(tmp_path / "held") == figures(tmp_path / "named")


def test_budgets_differ_by_domain(run, tmp_path):
    domains = {"a": study.sphere(6, (8, 8)), "b": study.arm(6, (8, 8))}
    assert run([tens], domains, evaluations={"a": 20, "b": 30}) == 4
    assert run([tens], domains, evaluations={"a": 40, "b": 30}, seeds=1) == 1
    with pytest.warns(UserWarning, match="'a' have from 20 to 40 evaluations"):
        runs = analysis.read_study(tmp_path)
    assert runs["evaluations"].tolist() == [40, 20, 30, 30]


def test_a_smaller_budget_does_not_overwrite_work_in_progress(run, noisy, notes):
    notes.clear(limit=50)
    with pytest.raises(KeyboardInterrupt):
        run([tens], noisy, evaluations=90, checkpoint_seconds=0)
    with pytest.raises(ValueError, match="50 evaluations, not 30"):
        run([tens], noisy, evaluations=30)


@pytest.mark.parametrize("limit", [3, 27, 60])
def test_single_solutions_are_saved_within_a_batch(
    run, notes, figures, tmp_path, limit
):
    def rollout(x, seed):
        notes.add([seed])
        return x[0] + 20 + np.random.rand(), x[:2]  # noqa: NPY002

    domain = dataclasses.replace(
        study.sphere(6, (8, 8)), evaluate=study.Evaluator(rollout), stochastic=True
    )
    options = {
        "seeds": 1,
        "evaluations": 45,
        "reevaluations": 4,
        "checkpoint_seconds": 0,
    }
    run([tens], {"d": domain}, tmp_path / "unbroken", **options)
    seeds = notes.seeds()
    notes.clear(limit)
    with pytest.raises(KeyboardInterrupt):
        run([tens], {"d": domain}, tmp_path / "broken", **options)
    notes.clear()
    run([tens], {"d": domain}, tmp_path / "broken", **options)
    assert notes.seeds() == seeds[limit:]
    assert figures(tmp_path / "broken") == figures(tmp_path / "unbroken")

    notes.clear()
    run([tens], {"d": domain}, tmp_path / "broken", seeds=1, evaluations=60)
    assert len(notes.seeds()) == 15


def test_an_interrupted_reevaluation_goes_on(run, noisy, notes, figures, tmp_path):
    options = {
        "seeds": 1,
        "evaluations": 50,
        "reevaluations": 5,
        "checkpoint_seconds": 0,
    }
    run([tens], noisy, tmp_path / "unbroken", **options)
    seeds = notes.seeds()
    notes.clear(limit=len(seeds) - 1)
    with pytest.raises(KeyboardInterrupt):
        run([tens], noisy, tmp_path / "broken", **options)
    notes.clear()
    run([tens], noisy, tmp_path / "broken", **options)
    assert notes.seeds() == seeds[-(len(seeds) % 10 or 10) :]  # The last batch.
    assert figures(tmp_path / "broken") == figures(tmp_path / "unbroken")


def test_callbacks_and_metrics_resume_with_the_run(run, noisy, notes, tmp_path):
    options = {
        "seeds": 1,
        "evaluations": 55,
        "checkpoint_seconds": 0,
        "callbacks": lambda *key: [CSVLog(tmp_path / "log.csv")],
        "metrics": {"step": lambda event: event.iteration},
    }
    notes.clear(limit=30)
    with pytest.raises(KeyboardInterrupt):
        run([tens], noisy, **options)
    notes.clear()
    run([tens], noisy, **options)
    run([tens], noisy, **options | {"evaluations": 75})
    curves = analysis.read_study(tmp_path, curves=True, wall_clock=True)
    assert curves["step"].tolist() == list(range(1, 9))
    assert (np.diff(curves["wall_seconds"]) > 0).all()
    log = analysis.read_logs(tmp_path / "log.csv")
    assert log["evaluations"].tolist() == curves["evaluations"].tolist()


def test_runs_that_cannot_be_pickled_give_one_warning(run, tmp_path):
    def locked(domain, seed):
        scheduler = tens(domain, seed)
        scheduler.lock = threading.Lock()
        return scheduler

    with pytest.warns(UserWarning, match="cannot be pickled.*lock") as caught:
        assert run([locked], evaluations=50, checkpoint_seconds=0) == 2
    assert len(caught) == 1
    assert not list(tmp_path.glob("state/*"))


def test_a_deleted_result_does_not_come_back_from_its_state(
    run, noisy, notes, tmp_path
):
    run([tens], noisy, seeds=1, evaluations=50)
    next(tmp_path.glob("runs/*")).unlink()
    notes.clear()
    run([tens], noisy, seeds=1, evaluations=50)
    assert len(notes.seeds()) == 50


def test_analysis_never_loads_a_state(run, tmp_path, monkeypatch):
    run(reevaluations=1)
    assert len(list(tmp_path.glob("state/*"))) == 2
    for name in ["load", "loads"]:
        monkeypatch.delattr(f"pickle.{name}")
    assert len(analysis.read_study(tmp_path, curves=True)) == 6
    assert len(analysis.read_elites(tmp_path, "small", "map_elites", 0)["solution"])


def test_a_rollout_with_its_own_generator_is_warned_of_and_goes_on_exactly(
    run, figures, tmp_path
):
    rng = np.random.default_rng(0)
    evaluate = study.Evaluator(lambda x: (50 + rng.normal(), x[:2]))
    domains = {"d": dataclasses.replace(study.sphere(6, (8, 8)), evaluate=evaluate)}
    for name, budget in [("later", 3), ("later", 27), ("later", 50), ("at once", 50)]:
        with pytest.warns(UserWarning, match=r"generator, evaluate\.function\.rng"):
            run([tens], domains, tmp_path / name, seeds=1, evaluations=budget)
    assert figures(tmp_path / "later") == figures(tmp_path / "at once")


def test_callbacks_that_will_have_no_effect_are_pointed_out(run):
    with pytest.warns(UserWarning, match="stopping rule does not end"):
        run([tens], evaluations=20, callbacks=lambda *key: [StopAtBudget(5)])
    with pytest.warns(UserWarning, match="keeps the callbacks"):
        run([tens], evaluations=30, callbacks=lambda *key: [print])


@pytest.mark.parametrize(("period", "kept"), [(3600, 0), (0, 1)])
def test_a_quick_run_keeps_no_large_state(run, tmp_path, period, kept):
    run([tens], ["sphere"], seeds=1, evaluations=10, checkpoint_seconds=period)
    assert len(list(tmp_path.glob("state/*"))) == kept
