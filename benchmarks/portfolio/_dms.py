"""pyribs' Discount Model Search as an algorithm for a study. It needs torch."""

import numpy as np
from ribs.archives import DiscountArchive
from ribs.emitters import EvolutionStrategyEmitter
from ribs.schedulers import Scheduler

from ribs_eval import study


class TrainingScheduler(Scheduler):
    """Trains the discount model after each batch, which pyribs leaves to the loop."""

    def tell(self, objective, measures):
        super().tell(objective, measures)
        self.archive.train_discount_model()


def dms(domain, seed, *, batch_size=540):
    """Returns CMA-ES emitters of 36 on a discount model, for objectives to 100."""
    import torch
    from ribs.discount_models import MLP, DiscountModelManager

    torch.manual_seed(seed)
    torch.set_num_threads(1)
    low, high = np.transpose(domain.ranges)
    model = MLP([(len(low), 128), (128, 128), (128, 1)], torch.nn.ReLU)
    manager = DiscountModelManager(
        model,
        torch.optim.Adam(model.parameters(), lr=0.001),
        torch.device("cpu"),
        train_epochs=5,
        train_cutoff_loss=0.05,
        train_batch_size=32,
        normalize_measures="negative_one_one",
        measures_low=low,
        measures_high=high,
        normalize_discount="zero_one",
        discount_low=0.0,
        discount_high=100.0,
    )
    results = domain.archive(seed)
    archive = DiscountArchive(
        solution_dim=domain.solution_dim,
        measure_dim=len(low),
        learning_rate=0.1,
        threshold_min=0.0,
        discount_model_manager=manager,
        result_archive=results,
        init_train_points=1000,
        empty_points=100,
        seed=seed,
    )
    emitters = [
        EvolutionStrategyEmitter(
            results,
            x0=domain.x0,
            sigma0=domain.sigma,
            ranker="imp",
            selection_rule="mu",
            restart_rule="basic" if len(low) == 2 else 100,
            batch_size=36,
            seed=emitter_seed,
        )
        for emitter_seed in study.spawn_seeds(seed, batch_size // 36)
    ]
    archive.init_discount_model()
    return TrainingScheduler(archive, emitters, results)
