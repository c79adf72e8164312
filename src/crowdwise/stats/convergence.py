"""What changes as votes arrive. Votes are taken to be in order of arrival."""

import numpy as np

from crowdwise.core.votes import Bools, Floats, Ints, Votes
from crowdwise.stats.bootstrap import Bootstrap
from crowdwise.stats.disagreement import MIN_VOTES, is_ambiguous

_MAX_DEPTH = 20


def rank_within(group: Ints) -> Ints:
    """For each entry, how many of its group came before it."""
    shift, sizes = len(group).bit_length(), np.bincount(group)
    # Sorting values is several times as quick as a stable argsort.
    order = np.sort(group.astype(np.int64) << shift | np.arange(len(group))) & ((1 << shift) - 1)
    rank = np.empty(len(group), dtype=np.int64)
    rank[order] = np.arange(len(group)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return rank


def first_votes(votes: Votes, n: int) -> Votes:
    """Each item's first `n` votes."""
    return votes.take(rank_within(votes.item) < n)


def common_depth(votes: Votes) -> tuple[int, Bools]:
    """The most votes, up to 20, that half the repeatedly voted items reach, and which items reach it.

    Curves keep to these items, so that a change along them comes from the votes and not from the items.
    """
    per_item = votes.per_item()
    repeated = np.sort(per_item[per_item >= MIN_VOTES])
    depth = min(int(repeated[len(repeated) // 2]), _MAX_DEPTH) if len(repeated) else 1
    return depth, per_item >= depth


def ambiguity_by_depth(votes: Votes, threshold: float = 0.5) -> Bools:
    """Definition 1 on the first 2, 3, ... votes of the items at the common depth: (items, depth − 1)."""
    depth, deep = common_depth(votes)
    rank = rank_within(votes.item)
    flags = np.zeros((int(deep.sum()), depth - 1), dtype=bool)
    for n in range(MIN_VOTES, depth + 1):
        counts = votes.take(rank < n).counts()[deep]
        flags[:, n - MIN_VOTES] = is_ambiguous(counts, np.full(len(counts), n), threshold=threshold)
    return flags


def slope_draws(x: Ints, flags: Bools) -> Floats:
    """The least-squares slope of the columns' means on `x`, and then of each resample of the rows."""
    centred, boot = x - x.mean(), Bootstrap(len(flags))
    return boot.sums(flags @ centred / (centred @ centred)) / boot.sums(np.ones(len(flags)))
