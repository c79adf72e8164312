"""Votes as integer arrays: the one shape that every statistic takes."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

SEPARATOR = "|"  # Between the labels of one answer.
BRANCH = ">"  # Between the levels of a label in a tree.
WIDE = 32  # From so many labels, NumPy is quickest with each row's labels side by side in memory.

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Votes:
    """One entry per vote in each of `item`, `worker` and `answer`.

    With one label a vote, `sets` is None and `answer` is the label's index. With several, `answer` is a
    row of `sets`, shape (distinct answers, n_labels), which says which labels that answer ticks.
    `ordered` says that the labels, in their order, may be the steps of a scale.
    """

    item: Ints
    worker: Ints
    answer: Ints
    n_items: int
    n_workers: int
    n_labels: int
    sets: Bools | None = None
    ordered: bool = False

    def __len__(self) -> int:
        return len(self.item)

    def take(self, rows: Ints | Bools) -> "Votes":
        """Some of the votes, with items, workers and labels numbered as before."""
        return replace(self, item=self.item[rows], worker=self.worker[rows], answer=self.answer[rows])

    def of_items(self, kept: Bools) -> "Votes":
        """The votes on some items, which are numbered afresh in the same order."""
        some = self.take(kept[self.item])
        return replace(some, item=(np.cumsum(kept) - 1)[some.item], n_items=int(kept.sum()))

    def per_item(self) -> Ints:
        """The number of votes on each item, shape (n_items,)."""
        return np.bincount(self.item, minlength=self.n_items)

    def ticks(self) -> tuple[Ints, Ints]:
        """The vote's index and the label's index of every ticked label."""
        if self.sets is None:
            return np.arange(len(self)), self.answer
        vote, label = np.nonzero(self.sets[self.answer])
        return vote, label

    def counts(self, weights: Floats | None = None) -> Floats:
        """Votes for each label, shape (n_items, n_labels). Each tick gets its worker's full weight."""
        vote, label = self.ticks()
        amount = np.ones(len(vote)) if weights is None else weights[self.worker[vote]]
        return by_label(self.item[vote], label, amount, (self.n_items, self.n_labels))

    def firsts(self) -> "Votes":
        """The first vote on each item that has one, in the items' order."""
        first = np.full(self.n_items, len(self))
        np.minimum.at(first, self.item, np.arange(len(self)))
        return self.take(first[first < len(self)])


def by_label(group: Ints, label: Ints, values: Floats, shape: tuple[int, int]) -> Floats:
    """The sum of the values of each group and label, laid out so that sums over the labels are quick."""
    order: Literal["C", "F"] = "C" if shape[1] >= WIDE else "F"
    major, minor, size = (group, label, shape[1]) if order == "C" else (label, group, shape[0])
    total = np.bincount(major.astype(np.int64) * size + minor, values, shape[0] * shape[1])
    return total.reshape(shape, order=order).astype(float, copy=False)
