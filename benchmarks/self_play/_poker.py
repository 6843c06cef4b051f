"""Kuhn and Leduc poker in sequence form, where a table of payoffs is a matrix product.

A *sequence* is a seat's card, what it has seen, and its latest action there. A policy
gives each sequence a *reach*, the product of the seat's own chances along it, and the
expected payoff is bilinear in the two seats' reaches.
"""

from collections import defaultdict
from itertools import permutations

import numpy as np
from ribs.archives import GridArchive
from scipy import sparse

FOLD, CALL, RAISE = "f", "c", "r"  # A call without a bet to answer is a check.


class Poker:
    """A limit poker for two with one private card each, and an ante of 1.

    Args:
        deck: The rank of each card.
        bets: The size of a bet in each round. A public card precedes the second round.
        raises: The most bets and raises in a round.

    Attributes:
        states: For each (seat, card, public card, actions so far), the sequence that
            leads there and a sequence for each legal action. Sequences 0 and 1 are
            the seats' empty ones. A policy is a chance for each of the others.
    """

    def __init__(self, deck, bets, raises):
        self._bets, self._raises = bets, raises
        self.states, self._parents, self._actions = {}, [0, 1], ["", ""]
        self._outcomes = defaultdict(lambda: defaultdict(float))
        deals = list(permutations(deck, 1 + len(bets)))
        for deal in deals:
            self._walk(deal, 1 / len(deals), ("",), (1, 1), (0, 1))
        self._parents, self._actions = np.array(self._parents), np.array(self._actions)
        size = len(self._parents)
        # The chance of the cards with which two sequences end in each payoff to seat 0.
        self._chances = {
            won: sparse.csr_array(
                (list(ends.values()), tuple(zip(*ends, strict=True))), (size, size)
            )
            for won, ends in self._outcomes.items()
        }
        first = sum(won * chances for won, chances in self._chances.items())
        self._margins = (first - first.T) / 2
        self._starts = np.array([min(s.values()) - 2 for _, s in self.states.values()])
        self._sizes = np.diff(self._starts, append=size - 2)
        depth = np.zeros(size, int)
        for sequence in range(2, size):
            depth[sequence] = depth[self._parents[sequence]] + 1
        self._levels = [np.flatnonzero(depth == d + 1) for d in range(depth.max())]

    def _walk(self, deal, chance, rounds, pots, sequences):
        actions, seat = rounds[-1], len(rounds[-1]) % 2
        if actions.endswith(FOLD):
            self._outcomes[pots[1] if seat == 0 else -pots[0]][sequences] += chance
        elif len(actions) < 2 or actions.endswith(RAISE):
            for action, sequence in self._state(deal, rounds, pots, sequences).items():
                stake = max(pots) + self._bets[len(rounds) - 1] * (action == RAISE)
                self._walk(
                    deal,
                    chance,
                    (*rounds[:-1], actions + action),
                    pots if action == FOLD else _with(pots, seat, stake),
                    _with(sequences, seat, sequence),
                )
        elif len(rounds) < len(self._bets):
            self._walk(deal, chance, (*rounds, ""), pots, sequences)
        else:
            first, second = ((card in deal[2:], card) for card in deal[:2])
            winner = (first > second) - (first < second)
            self._outcomes[winner * pots[0]][sequences] += chance

    def _state(self, deal, rounds, pots, sequences):
        seat = len(rounds[-1]) % 2
        key = seat, deal[seat], deal[2] if len(rounds) > 1 else None, rounds
        if key not in self.states:
            legal = FOLD * (pots[0] != pots[1]) + CALL
            legal += RAISE * (rounds[-1].count(RAISE) < self._raises)
            numbers = {action: len(self._parents) + i for i, action in enumerate(legal)}
            self.states[key] = sequences[seat], numbers
            self._parents += [sequences[seat]] * len(legal)
            self._actions += legal
        return self.states[key][1]

    def policies(self, solutions):
        """Returns each solution's chance of each action."""
        raise NotImplementedError

    def reaches(self, solutions):
        reach = np.ones((len(self._parents), len(solutions)))
        reach[2:] = self.policies(np.asarray(solutions)).T
        for level in self._levels[1:]:
            reach[level] *= reach[self._parents[level]]
        return reach

    def play(self, solutions, opponents):
        """Returns the expected chips won in a hand, as the mean over both seats."""
        return self.reaches(solutions).T @ (self._margins @ self.reaches(opponents))

    def exploitability(self, solutions, weights):
        """Returns what a best response wins against a mix, as the mean of the seats."""
        value = self._margins @ (self.reaches(solutions) @ weights)
        for parent, sequences in reversed(self.states.values()):
            value[parent] += max(value[s] for s in sequences.values())
        return float(value[0] + value[1])

    def dealer(self, hands, seed):
        """Returns a ``play`` that deals so many hands, half of them in each seat."""
        rng = np.random.default_rng(seed)
        chips = np.array(list(self._chances))
        stacked = np.stack([chances.toarray() for chances in self._chances.values()])

        def won(first, second):
            chances = np.moveaxis(first.T @ stacked @ second, 0, -1).clip(0, 1)
            return rng.multinomial(hands // 2, chances) @ chips

        def play(solutions, opponents):
            ours, theirs = self.reaches(solutions), self.reaches(opponents)
            return (won(ours, theirs) - won(theirs, ours).T) / hands

        return play

    def measures(self, solutions):
        """Returns the mean chance to bet or raise, and that to call a bet."""
        policies, actions = self.policies(solutions), self._actions[2:]
        answers = np.flatnonzero(actions == FOLD) + 1
        chosen = policies[:, actions == RAISE], policies[:, answers]
        return np.column_stack([chances.mean(axis=1) for chances in chosen])

    def grid(self, seed, **options):
        return GridArchive(
            solution_dim=len(self.x0),
            dims=[8, 8],
            ranges=[(0, 1)] * 2,
            qd_score_offset=-max(self._chances),
            seed=seed,
            **options,
        )


def _with(pair, seat, value):
    return (value, pair[1]) if seat == 0 else (pair[0], value)


class Kuhn(Poker):
    """A solution is 12 chances to bet or call, clipped to [0, 1]."""

    def __init__(self):
        super().__init__(deck=[0, 1, 2], bets=[1], raises=1)
        self.x0 = np.full(12, 0.5)

    def policies(self, solutions):
        bold = solutions.clip(0, 1)
        return np.stack([1 - bold, bold], axis=2).reshape(len(bold), -1)


class Leduc(Poker):
    """A solution is 672 logits: one for each action in 288 states, ignoring suits."""

    def __init__(self):
        super().__init__(deck=[0, 0, 1, 1, 2, 2], bets=[2, 4], raises=2)
        self.x0 = np.zeros(len(self._parents) - 2)

    def policies(self, solutions):
        def per_state(reduction, values):
            return reduction.reduceat(values, self._starts, 1).repeat(self._sizes, 1)

        odds = np.exp(solutions - per_state(np.maximum, solutions))
        return odds / per_state(np.add, odds)
