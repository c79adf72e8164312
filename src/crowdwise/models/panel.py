"""The machinery that every model shares: single-label votes as sparse matrices."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from crowdwise.core.votes import WIDE, Floats, Ints, Votes
from crowdwise.models.fit import softmax


class Panel:
    """Votes arranged so that each half of an EM round is one sparse product. Every item has a vote.

    A *pair* is a worker together with a label that they have given. Only pairs that occur are kept, so
    memory follows the number of votes however many workers there are. Votes are sorted, so no sum depends
    on row order. Arrays have the true label first, such as (n_labels, n_items), because NumPy is slow to
    reduce over a short last axis.
    """

    def __init__(self, votes: Votes, known: Ints) -> None:
        self.n_items, self.n_workers, self.n_labels = votes.n_items, votes.n_workers, votes.n_labels
        code = votes.worker.astype(np.int64) * self.n_labels + votes.answer
        occurs = np.zeros(self.n_workers * self.n_labels, dtype=bool)
        occurs[code] = True
        self.pair_worker, self.pair_answer = np.divmod(np.flatnonzero(occurs), self.n_labels)
        self.n_pairs = len(self.pair_worker)
        shift = self.n_pairs.bit_length()
        key = votes.item.astype(np.int64) << shift
        key |= (np.cumsum(occurs, dtype=np.int32) - 1)[code]
        key.sort()
        self.item = (key >> shift).astype(np.int32)
        self.pair = (key & ((1 << shift) - 1)).astype(np.int32)
        self.per_item = votes.per_item()
        self.pair_votes = np.bincount(self.pair, minlength=self.n_pairs).astype(float)
        self.per_worker = self.by_worker(self.pair_votes)
        self.unknown = known < 0
        self.known_items = np.flatnonzero(known >= 0)
        self.known_labels = known[self.known_items]

        # A vote's cell is its own label's entry on its item, in a flattened (n_labels, n_items) array.
        self.cell = (self.pair_answer * self.n_items).astype(np.int32)[self.pair] + self.item
        ones, starts = np.ones(len(votes)), np.append(0, np.cumsum(self.per_item)).astype(np.int32)
        self._items = sparse.csr_array((ones, self.pair, starts), (self.n_items, self.n_pairs))
        self._cells = sparse.coo_array(
            (ones, (self.cell, self.pair)), (self.n_labels * self.n_items, self.n_pairs)
        )
        self._items_transposed, self._cells_transposed = self._items.T, self._cells.T

    @cached_property
    def given(self) -> Floats:
        """1 where the row's label is the pair's own and 0 elsewhere, shape (n_labels, n_pairs)."""
        return np.equal.outer(np.arange(self.n_labels), self.pair_answer).astype(float)

    @cached_property
    def _workers(self) -> sparse.csc_array:
        pairs = np.arange(self.n_pairs + 1)
        return sparse.csc_array(
            (np.ones(self.n_pairs), self.pair_worker, pairs), (self.n_workers, self.n_pairs)
        )

    @cached_property
    def _voters(self) -> sparse.csr_array:
        worker, items = self.pair_worker.astype(np.int32)[self.pair], self._items
        return sparse.csr_array((items.data, worker, items.indptr), (self.n_items, self.n_workers))

    @cached_property
    def given_by(self) -> Floats:
        """How often each worker gave each label, shape (n_labels, n_workers)."""
        given = np.zeros((self.n_labels, self.n_workers))
        given[self.pair_answer, self.pair_worker] = self.pair_votes
        return given

    @cached_property
    def usual(self) -> Floats:
        """Each label's share of all votes, never quite 0 or 1, shape (n_labels, 1)."""
        total = np.bincount(self.pair_answer, self.pair_votes, self.n_labels) + 0.5
        return np.asarray(total / total.sum())[:, None]

    @property
    def chance(self) -> float:
        """How often two votes on different items are for the same label."""
        return float(np.vdot(self.usual, self.usual))

    def _labels_first(self, table: Floats) -> Floats:
        """The transpose. It is worth copying into that order only where labels are few."""
        return table.T if self.n_labels >= WIDE else np.ascontiguousarray(table.T)

    def to_items(self, table: Floats) -> Floats:
        """For each item, the sum of `table`, shape (n_labels, n_pairs), over its votes."""
        return self._labels_first(self._items @ table.T)

    def to_pairs(self, proba: Floats) -> Floats:
        """For each pair, the sum of `proba`, shape (n_labels, n_items), over its votes."""
        return self._labels_first(self._items_transposed @ proba.T)

    def of_voters(self, table: Floats) -> Floats:
        """For each item, the sum of `table` over its voters. Workers are on the last axis."""
        return self._labels_first(self._voters @ table.T)

    def of_items(self, table: Floats) -> Floats:
        """For each worker, the sum of `table` over their items. Items are on the last axis."""
        return self._labels_first(self._voters.T @ table.T)

    def tally(self, weights: Floats) -> Floats:
        """Each label's total on each item, where a vote counts for its pair's weight."""
        return np.reshape(self._cells @ weights, (self.n_labels, self.n_items))

    def counts(self) -> Floats:
        """The number of votes for each label on each item."""
        return self.tally(np.ones(self.n_pairs))

    def right(self, proba: Floats) -> Floats:
        """How many of each pair's votes are expected to be right."""
        return np.atleast_1d(self._cells_transposed @ proba.ravel())

    def by_worker(self, table: Floats) -> Floats:
        """Sums over each worker's pairs, along the last axis."""
        if table.ndim == 1:
            return np.bincount(self.pair_worker, table, self.n_workers).astype(float, copy=False)
        if self.n_labels >= WIDE:
            return self._labels_first(self._workers @ table.T)
        return np.stack([self.by_worker(row) for row in table])

    def hold(self, proba: Floats) -> Floats:
        """Fix the known items at their labels, in place."""
        proba[:, self.known_items] = 0
        proba[self.known_labels, self.known_items] = 1
        return proba

    def shares(self, weights: Floats | None = None) -> Floats:
        """Each label's share of each item's votes, given any positive weights of workers."""
        counts = self.counts() if weights is None else self.tally(weights[self.pair_worker])
        counts /= counts.sum(axis=0)
        return self.hold(counts)

    def posterior(self, evidence: Floats, base_rates: Floats | None = None) -> Floats:
        """Probabilities from the votes' log-likelihoods, which are overwritten. Known items are held."""
        if base_rates is not None:
            evidence += np.log(np.maximum(base_rates, 1e-10))[:, None]
        return self.hold(softmax(evidence, 0))


def settle(
    step: Callable[[Floats], Floats], proba: Floats, rounds: int | None, tolerance: float = 1e-4
) -> Floats:
    """Repeat `step` exactly `rounds` times or, without a number, until it settles (100 times at most).

    It has settled once the mean item's probabilities move by less than `tolerance` in a round.
    """
    for _ in range(rounds or 100):
        before, proba = proba, step(proba)
        if rounds is None and _moved(before, proba) < tolerance:
            break
    return proba


def _moved(before: Floats, after: Floats) -> float:
    change = before - after
    return float(np.abs(change, out=change).sum() / change.shape[1])
