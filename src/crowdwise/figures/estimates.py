"""Shares and mean ratings of a whole corpus, and of its groups: the one definition of each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import polars as pl

from crowdwise.core.dataset import Dataset, once
from crowdwise.core.groups import Groups, split
from crowdwise.core.votes import Bools, Floats
from crowdwise.figures.groups import MOST_COMPARED
from crowdwise.figures.sample import Basis, as_they_stand, basis_of, crowd_basis
from crowdwise.figures.tables import step_values
from crowdwise.stats.estimation import Mean, Sample, corpus_mean, untypical

_ENDS = ("estimate", "low", "high")
_UNEVEN = 1.1  # The ratio of two groups' votes an item from which their pluralities cannot be compared.


@dataclass(frozen=True, eq=False)
class Portion:
    """The corpus or a group of it: how many `items` it has, its `sample`, and what that comes to."""

    items: int
    sample: Sample
    mean: Mean


def _portion(
    dataset: Dataset, items: int, sample: Sample, hints: list[Floats], standing: Floats | None = None
) -> Portion:
    standing = None if standing is None or np.isnan(standing).all() else standing
    if not len(sample.rows):
        ends = np.zeros(sample.outcome.shape[1]) + (np.nan if standing is None else 0)
        mean = Mean(ends, ends, ends + 1, sample.outcome)
    else:
        mean = corpus_mean(sample, hints)
    value = mean.value if standing is None else np.nanmean(standing, axis=0)
    size = len(dataset.question.labels)
    if not dataset.question.multi:  # Each label has its own slopes, so their sum is only close to 1.
        value = np.append(value[:size] / value[:size].sum(), value[size:])
    return Portion(items, sample, mean.at(value))


@dataclass(frozen=True, eq=False, repr=False)
class Estimates:
    """In each table, a row with no `label` is a scale's mean rating."""

    dataset: Dataset
    basis: Basis

    @cached_property
    def whole(self) -> Portion:
        basis = self.basis
        return _portion(self.dataset, len(basis.items), basis.sample, [*basis.hints.values()], basis.standing)

    def _table(self, *figures: Floats, gap: bool = False, **keys: Any) -> pl.DataFrame:
        labels: list[str | None] = [*self.dataset.question.names]
        values = np.array(figures)
        if self.dataset.question.kind == "scale":
            steps, labels = step_values(self.dataset.question), [*labels, None]
            values[:, -1] = values[:, -1] * np.ptp(steps) + steps.min() * (not gap)
        frame = pl.DataFrame({**keys, "label": labels, **dict(zip(_ENDS, values, strict=True))})
        return frame.fill_nan(None)

    def _of(self, portion: Portion, **keys: Any) -> pl.DataFrame:
        return self._table(portion.mean.value, portion.mean.low, portion.mean.high, **keys)

    @property
    def table(self) -> pl.DataFrame:
        """Each `label`'s `estimate`, from `low` to `high`."""
        return self._of(self.whole)

    @property
    def margin(self) -> float:
        """Half the widest interval of a label's share."""
        return float(
            np.max((self.whole.mean.high - self.whole.mean.low)[: len(self.dataset.question.labels)]) / 2
        )

    def of_labels(self, members: Bools) -> Mean:
        """The share of items with any label of each group. `members` has shape (n_labels, n_groups)."""
        sample, size = self.basis.sample, len(members)
        joined = [
            np.minimum(each[:, :size] @ members, 1) for each in (sample.outcome, *self.basis.hints.values())
        ]
        mean = corpus_mean(replace(sample, outcome=joined[0]), joined[1:])
        if not self.dataset.question.multi:
            return mean.at(np.minimum(self.whole.mean.value[:size] @ members, 1))
        if (standing := self.basis.standing) is None:
            return mean
        return mean.at(np.nanmean(np.minimum(standing[:, :size] @ members, 1), axis=0))

    @cached_property
    def groups(self) -> Groups | None:
        dataset, by = self.dataset, self.dataset.options.by
        if by is None:
            return None
        items = self.basis.items.to_frame("item")
        if dataset.all_items is not None:
            items = items.join(dataset.all_items, "item", how="left")
        votes = dataset.votes.join(items, "item", "semi")
        return split(replace(dataset, votes=votes, items=items, unvoted=None), by)

    def _members(self, ids: pl.Series) -> Iterator[tuple[str, Bools]]:
        assert self.groups is not None
        own = ids.to_frame(self.groups.of).join(
            self.groups.members, self.groups.of, "left", maintain_order="left"
        )
        return ((name, own["group"].eq_missing(name).to_numpy()) for name in self.groups.names)

    @cached_property
    def _by_workers(self) -> tuple[dict[str, Portion], bool]:
        """Each group's own judgement of the sampled items that it voted on; and whether by plurality.

        More votes make a plurality favour the common label, which would pass for a difference of opinion.
        """
        basis, dataset = crowd_basis(self.dataset), self.dataset
        sampled = np.isin(np.arange(len(basis.items)), basis.sample.rows)
        if dataset.fieldwork and dataset.stopped_early:  # Other items stop when the whole crowd has decided.
            full = dataset.fieldwork.corpus.filter("reliability_sample")["item"]
            sampled &= basis.items.is_in(full.implode()).to_numpy()
        votes, members = basis.votes.of_items(sampled), dict(self._members(dataset.named.workers))
        own = {name: votes.take(among[votes.worker]) for name, among in members.items()}
        depths = [len(each) / np.count_nonzero(each.per_item()) for each in own.values() if len(each)]
        even, portions = bool(not depths or max(depths) <= _UNEVEN * min(depths)), {}
        for name, theirs in own.items():
            voted = theirs.per_item() > 0
            rows = np.flatnonzero(sampled)[voted]
            chance = basis.sample.chance[np.searchsorted(basis.sample.rows, rows)]
            if dataset.fieldwork and dataset.stopped_early and not basis.counted:
                chance = np.full(len(rows), sampled.mean())
            outcome = as_they_stand(dataset, theirs, even)[voted]
            sample, standing = Sample(rows, outcome, chance * voted.sum() / max(len(voted), 1)), None
            if basis.standing is not None:
                standing = as_they_stand(dataset, basis.votes.take(members[name][basis.votes.worker]), even)
            portions[name] = _portion(dataset, len(basis.items), sample, [*basis.hints.values()], standing)
        return portions, even

    @cached_property
    def portions(self) -> dict[str, Portion]:
        if self.groups is None or self.groups.of == "worker":
            return self._by_workers[0] if self.groups else {}
        sample, hints, standing = self.basis.sample, self.basis.hints.values(), self.basis.standing
        return {
            name: _portion(
                self.dataset,
                int(own.sum()),
                sample.within(own),
                [hint[own] for hint in hints],
                None if standing is None else standing[own],
            )
            for name, own in self._members(self.basis.items)
        }

    @property
    def by_group(self) -> pl.DataFrame:
        """As `table` for each `group`, with its `items` and how many were `sampled`."""
        return pl.concat(
            self._of(each, group=name, items=each.items, sampled=len(each.sample.rows))
            for name, each in self.portions.items()
        )

    @property
    def differences(self) -> pl.DataFrame:
        """Each `group`'s figure less each `other`'s. Of many groups, each is compared with the one before."""
        known = [name for name, each in self.portions.items() if len(each.sample.rows)]
        pairs = (
            combinations(known, 2)
            if len(known) <= MOST_COMPARED
            else (pair[::-1] for pair in pairwise(known))
        )
        tables = [self._of(self.whole, group="", other="").clear()]
        for first, second in pairs:
            one, two = self.portions[first], self.portions[second]
            _, ours, theirs = np.intersect1d(one.sample.rows, two.sample.rows, return_indices=True)
            shared = (one.mean.errors[ours] * two.mean.errors[theirs]).sum(axis=0)
            # An interval may be longer than its errors explain, and that part is shared with nobody.
            scale = (one.mean.high - one.mean.low) * (two.mean.high - two.mean.low) / 4
            scale = np.maximum(
                scale, np.prod([np.linalg.norm(each.mean.errors, axis=0) for each in (one, two)], 0)
            )
            paired = self.groups is not None and self.groups.of == "worker"
            gaps = one.mean.less(two.mean, paired * shared / np.maximum(scale, 1e-12))
            tables.append(self._table(*gaps, gap=True, group=first, other=second))
        return pl.concat(tables)

    @property
    def group_notes(self) -> list[str]:
        """What a reader must know before comparing the groups."""
        if self.groups is None:
            return []
        notes = [self.groups.note]
        if self.groups.of == "worker":
            notes.append(
                "A group's figures are the judgement of its own workers. Intervals allow for the sampling of "
                "items; `crowdwise agreement --by` allows for that of workers too."
            )
            if not self._by_workers[1]:
                notes.append(
                    "The groups gave unequal numbers of votes an item, so their shares are of votes."
                )
        elif np.ptp(self.basis.sample.chance) == 0:
            members = np.column_stack([own for _, own in self._members(self.basis.items)])
            if untypical(members.astype(float), np.isin(np.arange(len(members)), self.basis.sample.rows), 5):
                notes.append(
                    "Some groups were sampled far more than others, which biases the whole corpus's figures. "
                    'Give the items a column "sampling_chance".'
                )
        return list(filter(None, notes))


@once
def estimates(dataset: Dataset) -> Estimates:
    return Estimates(dataset, basis_of(dataset))
