"""Failures under the algorithms that fit a model, which need torch or pymoo."""

import numpy as np
import pytest
from ribs import archives, emitters, schedulers

from ribs_eval import analysis, study


def evaluate(x):
    return np.where(x[:, 2] > 0.2, np.nan, 2 + x[:, 2]), x[:, :2]


def bayesian(domain, seed):
    archive = domain.archive(seed)
    emitter = emitters.BayesianOptimizationEmitter(
        archive,
        bounds=[(-1, 1)] * 3,
        num_initial_samples=16,
        search_nrestarts=1,
        seed=0,
    )
    return schedulers.BayesianOptimizationScheduler(archive, [emitter])


def discount_model_search(domain, seed):
    import torch
    from ribs import discount_models

    model = discount_models.MLP([(2, 8), (8, 1)], torch.nn.ReLU)
    manager = discount_models.DiscountModelManager(
        model,
        torch.optim.Adam(model.parameters()),
        "cpu",
        train_epochs=2,
        train_cutoff_loss=0.01,
        train_batch_size=8,
    )
    result = domain.archive(seed)
    archive = archives.DiscountArchive(
        solution_dim=3,
        measure_dim=2,
        learning_rate=0.1,
        threshold_min=0,
        discount_model_manager=manager,
        result_archive=result,
        init_train_points=8,
        empty_points=4,
        seed=0,
    )
    emitter = emitters.EvolutionStrategyEmitter(
        result, x0=[0, 0, 0.5], sigma0=0.3, ranker="imp", batch_size=4, seed=0
    )
    return schedulers.Scheduler(archive, [emitter], result)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("needed", "algorithm", "budget"),
    [("pymoo", bayesian, 18), ("torch", discount_model_search, 200)],
)
def test_failures_stay_out_of_the_archive(run, tmp_path, needed, algorithm, budget):
    pytest.importorskip(needed)
    domain = study.Domain(
        evaluate, solution_dim=3, ranges=[(-1, 1)] * 2, dims=[4, 4], on_failure="skip"
    )
    run({"a": algorithm}, {"d": domain}, seeds=1, evaluations=budget)
    solutions = analysis.read_elites(tmp_path, "d", "a", 0)["solution"]
    assert len(solutions) > 1 and (solutions[:, 2] <= 0.2).all()
