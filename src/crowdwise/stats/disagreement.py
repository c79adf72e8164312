"""How far the workers split on each item, from unweighted counts of shape (n_items, n_labels).

With several labels a vote, pass `voters`, the number of workers on each item; otherwise it is the row's sum.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Literal

import numpy as np

from crowdwise.core.votes import BRANCH, Bools, Floats, Ints

MIN_VOTES = 2
_BIN_EDGES = Fraction("0.45"), Fraction("0.85")


def _voters(counts: Floats | Ints, voters: Floats | Ints | None) -> Floats:
    return np.asarray(counts.sum(axis=1) if voters is None else voters, dtype=float)


def is_ambiguous(
    counts: Floats | Ints, voters: Floats | Ints | None = None, *, threshold: float = 0.5
) -> Bools:
    """Definition 1 of Räbiger et al. (2018): the top label has at most `threshold` of the votes.

    With two labels and an odd number of votes the definition can never hold, so there the narrowest
    split (2-1, 3-2) counts too. Under `MIN_VOTES` votes the answer is unknown, and False is returned.
    """
    n, top = _voters(counts, voters), counts.max(axis=1, initial=0)
    split = top <= threshold * n + 1e-9  # So that 3 of 5 meets a threshold of 0.6.
    if counts.shape[1] == 2 and threshold >= 0.5:
        split |= 2 * top == n + 1
    return np.asarray(split & (n >= MIN_VOTES))


def top_share(counts: Floats | Ints, voters: Floats | Ints | None = None) -> Floats:
    """The top label's share of the votes; NaN for an item without votes."""
    n = _voters(counts, voters)
    return np.asarray(counts.max(axis=1, initial=0) / np.where(n > 0, n, np.nan))


def margin(counts: Floats | Ints) -> Floats:
    """The top count minus the runner-up's."""
    padded = np.pad(counts.astype(float), ((0, 0), (2, 0)))
    runner_up, top = np.partition(padded, -2, axis=1)[:, -2:].T
    return np.asarray(top - runner_up)


def is_narrow(
    counts: Floats | Ints, voters: Floats | Ints | None = None, *, epsilon: float | Literal["relative"]
) -> Bools:
    """The margin rule of Räbiger et al. (2018): the top label leads by fewer than `epsilon` votes.

    "relative" sets `epsilon` for each item to twice the count of the rarest label that got a vote, so
    a unanimous item is never narrow. Under `MIN_VOTES` votes False is returned.
    """
    if epsilon == "relative":
        rarest = np.where(counts > 0, counts, np.inf).min(axis=1, initial=np.inf)
        narrow = ((counts > 0).sum(axis=1) > 1) & (margin(counts) < 2 * rarest)
    else:
        narrow = margin(counts) < epsilon
    return np.asarray(narrow & (_voters(counts, voters) >= MIN_VOTES))


def entropy(counts: Floats | Ints) -> Floats:
    """An item's difficulty (Wu et al. 2021): −Σ p·log p / log K, from 0 (unanimous, or no votes) to 1."""
    item, label = np.divmod(np.flatnonzero(counts > 0), max(counts.shape[1], 1))
    share = counts[item, label] / counts.sum(axis=1)[item]
    nats = np.bincount(item, share * np.log(1 / share), len(counts))
    return np.asarray(nats / np.log(max(counts.shape[1], 2)))


def tree_levels(labels: Sequence[str]) -> list[Ints]:
    """For each level of a label tree, which of its nodes each leaf lies under: shape (n_labels, nodes)."""
    paths = [tuple(part.strip() for part in label.split(BRANCH)) for label in labels]
    levels: list[Ints] = []
    for depth in range(1, max(map(len, paths)) + 1):
        nodes = sorted({path[:depth] for path in paths if len(path) >= depth})
        levels.append(np.array([[path[:depth] == node for node in nodes] for path in paths], dtype=np.int64))
    return levels


def tree_agreement(counts: Floats | Ints, labels: Sequence[str]) -> list[Fraction | None]:
    """Equation 1 of Räbiger et al. (2018), for labels that are paths such as "relevant>factual".

    With n the answers at a level and m its top count, a = Σ (m / n) · (m / T), where T is Σ m plus the
    number of levels whose top count is tied. Levels that nobody reached are skipped. This is the
    formula as written: the paper's worked example (0.92) has a slip, and should read 91/108.
    Exact, as common votes land on the edges of the bins. None for an item without votes.
    """
    distinct, row = np.unique(counts.astype(np.int64), axis=0, return_inverse=True)
    by_level = [(distinct @ level).tolist() for level in tree_levels(labels)]
    scores: list[Fraction | None] = []
    for levels in zip(*by_level, strict=True):
        reached = [level for level in levels if any(level)]
        total = sum(max(level) + (level.count(max(level)) > 1) for level in reached)
        terms = [Fraction(max(level) ** 2, sum(level) * total) for level in reached]
        scores.append(sum(terms, Fraction()) if terms else None)
    return [scores[index] for index in row.ravel()]


def disagreement_level(agreement: Fraction) -> str:
    """The bin of an Equation 1 score: "high" up to the lower edge, "medium" up to the upper, else "low"."""
    lower, upper = _BIN_EDGES
    return "high" if agreement <= lower else "medium" if agreement <= upper else "low"
