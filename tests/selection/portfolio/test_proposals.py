"""Results in any order."""

import pickle

import numpy as np
import pytest
from ribs.schedulers import Scheduler

from ribs_eval import study
from ribs_eval.selection import nash_portfolio

pytestmark = pytest.mark.filterwarnings("error")
SPHERE = study.sphere(10, (20, 20))


def build(archive, **options):
    defaults = {"x0": 0, "sigma": 0.5, "batch_size": 32, "seed": 0}
    return nash_portfolio(archive, **defaults | options)


def test_results_in_random_order_do_nearly_as_well_as_in_lockstep(lab):
    lockstep, free = build(SPHERE.archive(0)), build(SPHERE.archive(0))
    lab.run(lockstep, 75, SPHERE.evaluate)
    rng = np.random.default_rng(0)
    for _ in range(600):
        while len(free.pending) < 8:
            free.propose(4)
        proposal = free.pending[rng.integers(8)]
        free.report(proposal, *SPHERE.evaluate(proposal.solutions))
    assert free.archive.stats.qd_score > 0.9 * lockstep.archive.stats.qd_score


def test_a_proposal_ends_once(lab):
    scheduler = build(lab.archive())
    reported, abandoned = scheduler.propose(3), scheduler.propose()
    foreign = build(lab.archive(), seed=1).propose(3)
    assert (len(reported), len(abandoned.sources)) == (3, 32)
    with pytest.raises(ValueError, match="not under way"):
        scheduler.report(foreign, *lab.evaluate(foreign.solutions))
    scheduler.report(reported, *lab.evaluate(reported.solutions))
    scheduler.abandon(abandoned)
    for proposal in [reported, abandoned]:
        with pytest.raises(ValueError, match="already reported or abandoned"):
            scheduler.report(proposal, *lab.evaluate(proposal.solutions))
        with pytest.raises(ValueError, match="already reported or abandoned"):
            scheduler.abandon(proposal)
    assert not scheduler.pending
    with pytest.raises(TypeError, match="that propose"):
        scheduler.report(reported.solutions, [1] * 3, np.zeros((3, 2)))
    with pytest.raises(ValueError, match="positive integer"):
        scheduler.propose(0)


def test_abandoned_proposals_do_not_pile_up_strategies(lab):
    scheduler = build(lab.archive())
    sizes = []
    for _ in range(2):
        for _ in range(40):
            scheduler.abandon(scheduler.propose())
        sizes.append(len(scheduler._portfolio._proposer.sources["CMA-ES"]._strategies))
    assert sizes[1] <= sizes[0] + 1


@pytest.mark.parametrize("options", [{}, {"noisy": True, "on_failure": "skip"}])
def test_a_pickle_resumes_with_proposals_under_way(lab, options):
    scheduler = build(lab.archive(), **options)
    lab.run(scheduler, 5)
    proposals = [scheduler.propose(n) for n in [1, 20, 7]]
    resumed = pickle.loads(pickle.dumps(scheduler))
    assert [len(each) for each in resumed.pending] == [1, 20, 7]
    for each in [scheduler, resumed]:
        for proposal in proposals[::-1]:
            each.report(proposal, *lab.evaluate(proposal.solutions))
    np.testing.assert_array_equal(lab.run(resumed, 5), lab.run(scheduler, 5))


def test_ask_goes_with_one_tell(lab):
    scheduler = build(lab.archive())
    with pytest.raises(RuntimeError, match="without calling ask"):
        scheduler.tell([1], [[0, 0]])
    scheduler.ask()
    with pytest.raises(RuntimeError, match="propose and report"):
        scheduler.ask()


def test_two_asks_through_the_emitter_are_two_proposals():
    direct, proposing = build(SPHERE.archive(0)), build(SPHERE.archive(0))
    emitter = direct.emitters[0]
    for _ in range(15):
        for x in [emitter.ask(), emitter.ask()][::-1]:
            results = SPHERE.evaluate(x)
            emitter.tell(x, *results, direct.archive.add(x, *results))
        for proposal in [proposing.propose(), proposing.propose()][::-1]:
            proposing.report(proposal, *SPHERE.evaluate(proposal.solutions))
    np.testing.assert_equal(direct.archive.data(), proposing.archive.data())
    with pytest.raises(ValueError, match="no batch that ask"):
        emitter.tell(x, *results, {})


def test_the_emitter_works_beside_others_in_a_stock_scheduler(lab):
    archive = lab.archive()
    emitter = build(archive).emitters[0]
    lab.run(Scheduler(archive, [emitter, *lab.gaussians(archive, [0.1])]), 20)
    assert sum(emitter.shares.values()) == pytest.approx(1)
    assert archive.stats.coverage > 0.8


def test_drops_into_a_cma_mae_script(lab):
    thresholds = lab.archive(learning_rate=0.01, threshold_min=0)
    scheduler, plain = (
        build(thresholds, result_archive=lab.archive()),
        build(lab.archive()),
    )
    np.testing.assert_array_equal(lab.run(scheduler, 10), lab.run(plain, 10))
    assert scheduler.archive is thresholds and len(thresholds) == len(plain.archive)
    np.testing.assert_equal(scheduler.result_archive.data(), plain.archive.data())
    with pytest.raises(ValueError, match="same archive"):
        build(thresholds, result_archive=thresholds)


def test_reaches_the_cells_of_many_measures(lab):
    cells = np.random.default_rng(0).uniform(-10, 10, (200, 20))
    domain = study.sphere(40, measures=20, centroids=cells)
    whole = build(domain.archive(0), batch_size=100)
    ablated = build(domain.archive(0), batch_size=100, without=["inverse regression"])
    for scheduler in [whole, ablated]:
        lab.run(scheduler, 30, domain.evaluate)
    assert "inverse regression" not in ablated.shares
    assert whole.archive.stats.coverage > 0.9 > ablated.archive.stats.coverage
