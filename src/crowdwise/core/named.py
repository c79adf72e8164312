"""From a frame of ids and labels to the integer arrays that every statistic takes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from crowdwise.core.question import Question
from crowdwise.core.votes import Ints, Votes

_BLOCK = 500_000  # Rows at a time, to keep memory low.


@dataclass(frozen=True, eq=False)
class NamedVotes:
    """Votes, and the id or label that each index stands for."""

    votes: Votes
    items: pl.Series
    workers: pl.Series
    question: Question

    @property
    def labels(self) -> list[str]:
        return self.question.names

    def by_item(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A frame with a row an item, in the order of `items`, with nulls for the items that it lacks."""
        return self.items.to_frame("item").join(frame, "item", how="left", maintain_order="left")


def _codes(column: pl.Series) -> tuple[Ints, pl.Series]:
    """Each value's place among the distinct values in sorted order, and those values."""
    seen = np.empty(len(column), dtype=np.int32)
    kind = pl.Categorical(pl.Categories.random())
    held = pl.Series(dtype=kind)  # Polars forgets the categories once no column uses them.
    for start in range(0, len(column), _BLOCK):
        held = column.slice(start, _BLOCK).cast(pl.String).cast(kind)
        seen[start : start + _BLOCK] = held.to_physical().to_numpy()
    codes = pl.int_range(int(seen.max(initial=-1)) + 1, dtype=pl.UInt32, eager=True)
    names = codes.cat.to(kind).cast(pl.String).rename(column.name)
    order = names.arg_sort()
    place = np.empty(len(names), dtype=np.int32)
    place[order.to_numpy()] = np.arange(len(names), dtype=np.int32)
    return place[seen], names.gather(order)


def encode(frame: pl.DataFrame, question: Question | None = None) -> NamedVotes:
    """Number the `item`, `worker` and `label` columns. Votes keep the frame's row order.

    Ids are numbered in sorted order, so their numbers do not depend on row order. The labels are answers to
    `question` in their stored form; without one, they imply it.
    """
    (item, items), (worker, workers), (answer, answers) = (
        _codes(frame[name]) for name in ("item", "worker", "label")
    )
    question = question or Question.behind(answers)
    votes = question.votes(item, worker, answer, answers.to_list(), (len(items), len(workers)))
    return NamedVotes(votes, items, workers, question)
