"""What a label model gives: the chance of each label, and how well each worker did."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from crowdwise.core.votes import Bools, Floats, Ints, Votes
from crowdwise.stats.bootstrap import wilson
from crowdwise.stats.ties import TOLERANCE, leaders, winners

_LEAST_CHANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Fit:
    """`proba`, shape (n_items, n_labels), is the chance that each label is right for each item.

    With one label a vote its rows sum to 1. With several, each entry is the chance that the label applies.
    The voting methods give shares of the weight instead of chances.

    The figures on workers are worked out on first use. Grading against the likeliest labels flatters
    workers, whose votes chose those labels; grading against the chances is hard on the best of them.
    The figures lie midway.
    """

    votes: Votes
    proba: Floats

    @cached_property
    def confidence(self) -> Floats:
        """The chance that each item's label is right. With several labels a vote, that the whole set is."""
        if self.votes.sets is None:
            return np.asarray(self.proba.max(axis=1))
        top = np.arange(self.votes.n_labels) == self.proba.argmax(axis=1)[:, None]
        return np.asarray(np.where(top | (self.proba > 0.5), self.proba, 1 - self.proba).prod(axis=1))

    @cached_property
    def given(self) -> Bools:
        """The labels that each item is given, shaped as `proba`, with all of those that tie."""
        top = leaders(self.proba)
        return top if self.votes.sets is None else top | (self.proba > 0.5 + TOLERANCE)

    @property
    def outcome(self) -> Floats:
        """`given` as numbers, with a tie shared among its labels."""
        return np.asarray(
            self.given / (self.given.sum(axis=1, keepdims=True) if self.votes.sets is None else 1)
        )

    def choose(self, items: Sequence[str], labels: Sequence[str], seed: int) -> tuple[Ints, Bools, Bools]:
        """Each item's top label, the labels that it is given (shaped as `proba`), and whether a tie decided.

        With several labels a vote, an item gets the top label and every other that is more likely than not.
        A tie is then a label at exactly a half, or one that got in by a tie-break.
        """
        proba, multi = self.proba, self.votes.sets is not None
        winner, tie = winners(proba, items, labels, seed)
        chosen = proba > 0.5 + TOLERANCE if multi else np.zeros(proba.shape, dtype=bool)
        if multi:
            tie = (tie & ~chosen.any(axis=1)) | (np.abs(proba - 0.5) <= TOLERANCE).any(axis=1)
        chosen[np.arange(len(proba)), winner] = True
        return winner, chosen, tie

    @cached_property
    def worker_votes(self) -> Floats:
        """How many votes each worker gave, shape (n_workers,)."""
        return np.bincount(self.votes.worker, minlength=self.votes.n_workers).astype(float)

    @cached_property
    def _decided(self) -> Floats:
        """`proba` sharpened, so that a clear leader is all but certain while near ties still share."""
        sharp = self.proba**4
        sharp /= (
            sharp.sum(axis=1, keepdims=True) if self.votes.sets is None else sharp + (1 - self.proba) ** 4
        )
        return sharp

    def _right(self, truth: Floats) -> Floats:
        """Each worker's expected number of right votes. Several labels earn their overlap (Jaccard)."""
        votes = self.votes
        vote, label = votes.ticks()
        credit: Floats = np.bincount(vote, truth[votes.item[vote], label], len(votes)).astype(float)
        if votes.sets is not None:
            credit /= votes.sets.sum(axis=1)[votes.answer] + truth.sum(axis=1)[votes.item] - credit
        return np.bincount(votes.worker, credit, votes.n_workers).astype(float)

    @cached_property
    def _bounds(self) -> Floats:
        return np.stack([self._right(self.proba), self._right(self._decided)])

    @cached_property
    def accuracy(self) -> Floats:
        """The share of each worker's votes that are right, shape (n_workers,). NaN with no votes."""
        share: Floats = self._bounds.mean(axis=0) / np.where(self.worker_votes > 0, self.worker_votes, np.nan)
        return share

    @cached_property
    def accuracy_interval(self) -> tuple[Floats, Floats]:
        """The ends of an interval on each accuracy, which spans Wilson's 95% intervals for both gradings."""
        low, high = wilson(self._bounds, self.worker_votes)
        return low.min(axis=0), high.max(axis=0)

    @cached_property
    def confusion(self) -> tuple[Ints, Ints, Floats]:
        """Every worker's confusion matrix, without the labels that they never gave.

        For each worker and label given: the worker, the label, and the expected number of those votes
        that fell on items of each true label, shape (rows, n_labels).
        """
        votes = self.votes
        vote, label = votes.ticks()
        pairs, row = np.unique(
            votes.worker[vote].astype(np.int64) * votes.n_labels + label, return_inverse=True
        )
        cast = sparse.csr_array((np.ones(len(row)), (row, votes.item[vote])), (len(pairs), votes.n_items))
        return pairs // votes.n_labels, pairs % votes.n_labels, cast @ (self.proba + self._decided) / 2


def led_by(item: Ints, label: Ints, proba: Floats, multi: bool) -> Floats:
    """The chances, changed so that no `label` wins on an `item` but one that is listed for it, if any is."""
    own, ceiling = np.maximum(proba[item, label], _LEAST_CHANCE), np.zeros(len(proba))
    np.maximum.at(ceiling, item, own)
    led: Floats = np.minimum(proba, np.where(ceiling > 0, 0.99 * np.minimum(ceiling, 0.5), np.inf)[:, None])
    led[item, label] = own
    if not multi:
        led /= led.sum(axis=1, keepdims=True)
    return led


def softmax(scores: Floats, axis: int = -1) -> Floats:
    """Log-odds as chances, in place."""
    scores -= scores.max(axis=axis, keepdims=True)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=axis, keepdims=True)
    return scores
