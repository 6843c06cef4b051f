import dataclasses
from collections import defaultdict

import numpy as np
import pytest
from ribs.archives import GridArchive

from ribs_eval import study

ARM = study.noisy_arm((3, 3), objective_noise=0.1, measure_noise=0.1)


def advance(scheduler, iterations):
    """Returns each solution's results, in the order in which they were told."""
    rng, results = np.random.default_rng(0), defaultdict(list)
    for _ in range(iterations):
        x = scheduler.ask()
        objective, measures = ARM.evaluate(x, rng.integers(2**30, size=len(x)))
        scheduler.tell(objective, measures)
        for solution, *result in zip(x, objective, *measures.T, strict=True):
            results[tuple(solution)].append(result)
    return results


def test_me_sampling_is_map_elites_on_means_whatever_the_batch():
    scheduler = study.me_sampling(ARM, 0, batch_size=13, samples=8)
    results = advance(scheduler, 40)
    assert [len(r) for r in results.values()] == [8] * 65
    means = np.mean(list(results.values()), axis=1)
    expected = ARM.archive()
    expected.add(list(results), means[:, 0], means[:, 1:])
    assert type(scheduler.result_archive) is GridArchive
    assert scheduler.archive.stats.qd_score == pytest.approx(expected.stats.qd_score)
    assert {*map(tuple, scheduler.archive.data("solution"))} == {
        *map(tuple, expected.data("solution"))
    }


def test_extract_me_repeats_a_quarter_and_holds_elites_by_all_their_results():
    scheduler = study.extract_me(ARM, 0, batch_size=16)
    results = advance(scheduler, 200)
    repeats = sum(len(r) - 2 for r in results.values())
    assert repeats / 3200 == pytest.approx(0.25, abs=0.01)
    assert type(scheduler.result_archive) is GridArchive
    for elite in scheduler.archive:
        mean = np.mean(results[tuple(elite["solution"])], axis=0)
        np.testing.assert_allclose([elite["objective"], *elite["measures"]], mean)


@pytest.mark.parametrize(("depth", "last"), [(8, 5.0), (1, -45.0)])
def test_a_lucky_elite_gives_way_to_the_one_below_it(depth, last):
    cell = dataclasses.replace(ARM, dims=(1, 1))
    scheduler = study.extract_me(cell, 0, batch_size=4, samples=1, depth=depth)
    lucky = scheduler.ask()[0]
    scheduler.tell([10, 5, -90, -90], np.zeros((4, 2)))
    assert scheduler.archive.data("objective") == [10]
    for _ in range(20):
        again = (scheduler.ask() == lucky).all(axis=1)
        scheduler.tell(np.where(again, -100, -90), np.zeros((4, 2)))
        if again.any():
            break
    assert scheduler.archive.data("objective") == [last]


@pytest.mark.parametrize("make", [study.me_sampling, study.extract_me])
def test_a_refused_tell_can_be_repeated_and_failures_skipped(make):
    scheduler = make(ARM, 0, batch_size=4, samples=2)
    scheduler.ask()
    with pytest.raises(ValueError, match=r"Row 1 .* on_failure='skip'"):
        scheduler.tell([1, np.nan, 3, 4], np.zeros((4, 2)))
    with pytest.raises(ValueError, match="must have"):
        scheduler.tell([1, 2], np.zeros((2, 2)))
    scheduler.tell([1, 2, 3, 4], np.zeros((4, 2)))
    assert scheduler.archive.data("objective") == [3.5]

    skipping = dataclasses.replace(ARM, on_failure="skip")
    scheduler = make(skipping, 0, batch_size=4, samples=2)
    scheduler.ask()
    scheduler.tell([1, np.nan, np.nan, np.nan], np.zeros((4, 2)))
    assert scheduler.archive.data("objective") == [1]


def test_a_cut_batch_adds_no_single_evaluation():
    scheduler = study.me_sampling(ARM, 0, batch_size=16, samples=4)
    scheduler.ask()
    scheduler.tell_part([1, 2, 3, 4, 99], np.zeros((5, 2)))
    assert scheduler.archive.data("objective") == [2.5]
