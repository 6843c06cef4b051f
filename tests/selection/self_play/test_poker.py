"""The benchmarks' poker against OpenSpiel's, and self-play on it."""

import importlib.util
from pathlib import Path

import numpy as np
import pytest
from ribs.emitters import GaussianEmitter
from ribs.schedulers import Scheduler

from ribs_eval import NashArchive

path = Path(__file__).parents[3] / "benchmarks" / "self_play" / "_poker.py"
spec = importlib.util.spec_from_file_location("poker", path)
poker = importlib.util.module_from_spec(spec)
spec.loader.exec_module(poker)


def tabular(pyspiel, theirs, game, solution):
    """Returns a solution as OpenSpiel's policy: chances by information state."""
    chances, table = game.policies(solution[None])[0], {}
    kuhn = isinstance(game, poker.Kuhn)

    def walk(state, cards, rounds):
        if state.is_chance_node():
            public = [""] * (len(cards) == 2)
            for card in state.legal_actions():
                rank = card if kuhn else card // 2
                walk(state.child(card), [*cards, rank], [*rounds, *public])
        elif not state.is_terminal():
            seat = state.current_player()
            key = seat, cards[seat], [*cards, None][2], tuple(rounds)
            # Both list the legal actions from the most timid to the boldest.
            sequences = game.states[key][1]
            actions = dict(zip(state.legal_actions(), sequences, strict=True))
            table[state.information_state_string()] = [
                (number, chances[sequences[letter] - 2])
                for number, letter in actions.items()
            ]
            for number, letter in actions.items():
                walk(state.child(number), cards, [*rounds[:-1], rounds[-1] + letter])

    walk(theirs.new_initial_state(), [], [""])
    return pyspiel.TabularPolicy(table)


@pytest.mark.parametrize("name", ["Kuhn", "Leduc"])
def test_payoffs_and_exploitability_are_openspiels(name):
    pyspiel = pytest.importorskip("pyspiel")
    game, theirs = getattr(poker, name)(), pyspiel.load_game(f"{name.lower()}_poker")
    pair = game.x0 + 0.5 * np.random.default_rng(0).normal(size=(2, len(game.x0)))
    a, b = (tabular(pyspiel, theirs, game, solution) for solution in pair)
    first, second = (
        pyspiel.expected_returns(theirs.new_initial_state(), seats, -1, True)
        for seats in ([a, b], [b, a])
    )
    assert game.play(pair, pair)[0, 1] == pytest.approx((first[0] + second[1]) / 2)
    assert game.exploitability(pair[:1], np.ones(1)) == pytest.approx(
        pyspiel.exploitability(theirs, a)
    )


def test_dealt_hands_have_the_exact_mean():
    game, pair = poker.Kuhn(), np.random.default_rng(0).random((2, 12))
    dealt = game.dealer(10**8, seed=0)(pair, pair)
    np.testing.assert_allclose(dealt, game.play(pair, pair), atol=1e-3)


def test_noisy_self_play_learns_kuhn_poker():
    game = poker.Kuhn()
    archive = NashArchive(
        game.grid(0), payoff=game.dealer(100, 0), tie=0, noisy=True, seed=0
    )
    emitter = GaussianEmitter(archive, x0=game.x0, sigma=1, batch_size=16, seed=0)
    scheduler = Scheduler(archive, [emitter])
    while archive.games_played < 40_000:
        solutions = scheduler.ask()
        scheduler.tell(archive.evaluate(solutions), game.measures(solutions))
    assert game.exploitability(*archive.mix()) < 0.06  # It starts at 0.458.
