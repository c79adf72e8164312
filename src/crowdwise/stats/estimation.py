"""A corpus's mean from a random sample of it, with an interval that holds whatever the hints are.

A hint is any guess at an item's outcome that the sample and the other items get alike: a machine vote, a
classifier's chance, a first vote. The sample's mean is moved by as much as the hints show the sample to be
untypical. That is the regression estimator of survey sampling (Cochran 1977, chapter 7), and with one hint
and equal chances it is prediction-powered inference with a tuned weight (Angelopoulos et al. 2023, PPI++).
The error is measured on the sample alone, so a wrong hint costs width and never coverage.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crowdwise.core.votes import Bools, Floats, Ints
from crowdwise.stats.bootstrap import Z95

FEWEST_FOR_HINTS = 20  # Sampled items.
_RIDGE = 0.25  # In items. A hint that hardly varies in the sample gets no wild slope.
_HALVINGS, _TINY = 20, 1e-30


@dataclass(frozen=True, eq=False)
class Sample:
    """The sampled `rows` of a corpus, their `outcome` from 0 to 1 in each column, and each one's `chance` of
    having been sampled. A chance of 0 stands for a corpus with no end."""

    rows: Ints
    outcome: Floats
    chance: Floats

    @property
    def weights(self) -> Floats:
        inverse = 1 / self.chance if self.chance.all() else np.ones(len(self.rows))
        return np.asarray(inverse / inverse.sum())

    def within(self, part: Bools) -> "Sample":
        """As a sample of some of the corpus's items."""
        kept = part[self.rows]
        return Sample((np.cumsum(part) - 1)[self.rows[kept]], self.outcome[kept], self.chance[kept])


@dataclass(frozen=True, eq=False)
class Mean:
    """Each column's estimate and 95% interval. `errors` has each sampled item's part in its error."""

    value: Floats
    low: Floats
    high: Floats
    errors: Floats

    def at(self, value: Floats) -> "Mean":
        """With another estimate, and the interval widened to hold it."""
        return Mean(value, np.minimum(self.low, value), np.maximum(self.high, value), self.errors)

    def less(self, other: "Mean", correlation: Floats | float = 0) -> tuple[Floats, Floats, Floats]:
        """The difference and its interval, made from the two intervals as Newcombe (1998) does."""

        def joined(one: Floats, two: Floats) -> Floats:
            return np.asarray(np.sqrt(np.maximum(one**2 + two**2 - 2 * correlation * one * two, 0)))

        gap = self.value - other.value
        down = joined(self.value - self.low, other.high - other.value)
        return gap, gap - down, gap + joined(self.high - self.value, other.value - other.low)


def corpus_mean(sample: Sample, hints: Sequence[Floats] = ()) -> Mean:
    """Each column's mean over the corpus. Hints count only in the columns whose interval they narrow.

    Args:
        hints: Each has a row for every item of the corpus, and the outcome's columns. NaN is for items that
            lack the hint by chance alone. No sampled item's hint may have been fitted to its own outcome.
    """
    alone = _bounded(sample, sample.weights @ sample.outcome, sample.outcome, 0)
    if not hints or len(sample.rows) < FEWEST_FOR_HINTS:
        return alone
    helped = _bounded(sample, *_regressed(sample, hints))
    narrower = helped.high - helped.low < alone.high - alone.low
    return Mean(*(np.where(narrower, vars(helped)[name], own) for name, own in vars(alone).items()))


def _regressed(sample: Sample, hints: Sequence[Floats]) -> tuple[Floats, Floats, Floats]:
    """The estimate; each sampled item's residual, had it been left out; and the variance that comes of
    knowing a hint for only some items."""
    weights = sample.weights
    usual, unknown = np.stack([_over_corpus(hint, sample.rows) for hint in hints], axis=2)
    x = np.nan_to_num(np.stack([hint[sample.rows] for hint in hints], axis=2) - usual)
    shift, mean = np.einsum("n,nch->ch", weights, x), weights @ sample.outcome
    x, y, say = x - shift, sample.outcome - mean, weights**2 / np.mean(weights**2)
    inverse = np.linalg.inv(np.einsum("n,nch,ncg->chg", say, x, x) + _RIDGE * np.eye(len(hints)))
    slopes = np.einsum("chg,cg->ch", inverse, np.einsum("n,ncg,nc->cg", say, x, y))
    leverage = say[:, None] * np.einsum("nch,chg,ncg->nc", x, inverse, x)
    residuals = (y - np.einsum("nch,ch->nc", x, slopes)) / (1 - leverage)
    return mean - (slopes * shift).sum(axis=1), residuals, (slopes**2 * unknown).sum(axis=1)


def _over_corpus(hint: Floats, sampled: Ints) -> Floats:
    """A hint's mean, and the variance of that. Unsampled items that have it stand for those that lack it."""
    stands_for = 1.0 * ~np.isnan(hint[:, 0])
    if stands_for.all() or not (known := stands_for.sum()):
        return np.stack([np.nan_to_num(hint.mean(axis=0)), np.zeros(hint.shape[1])])
    own = stands_for[sampled]
    stands_for *= (len(hint) - len(sampled)) / max(known - own.sum(), 1)
    stands_for[sampled] = own
    mean = stands_for @ np.nan_to_num(hint) / stands_for.sum()
    return np.stack([mean, np.nanvar(hint, axis=0) * (1 / known - 1 / len(hint))])


def _bounded(sample: Sample, value: Floats, residuals: Floats, more: Floats | float) -> Mean:
    """A score interval: each end is tested with the variance of the likeliest residuals that have that mean.

    With no hints it is Wilson's, and with a machine's bare labels it is close to Tango's (1998). Residuals
    say nothing of a kind of error that the sample lacks, such as a rare label that a good machine misses.
    So each side is at least as long as such errors could make it.
    """
    weights, z2 = sample.weights, Z95**2 * (1 - sample.chance)
    value, parts = np.clip(value, 0, 1), weights[:, None] * (residuals - weights @ residuals)
    both, room, unseen = np.stack([-parts, parts]), np.stack([value, 1 - value]), (z2 * weights).max()
    short, long = room * unseen / np.maximum(room + unseen, _TINY), room
    for _ in range(_HALVINGS):
        reach = np.sqrt(np.maximum(short * long, _TINY))
        moved = both - weights[:, None] * reach[:, None]
        left = np.maximum(1 - z2[:, None] * moved / reach[:, None], _TINY)
        inside = reach**2 < z2 @ (moved**2 / left) + Z95**2 * more
        short, long = np.where(inside, reach, short), np.where(inside, long, reach)
    down, up = short * (room * unseen > 0)
    return Mean(value, np.maximum(value - down, 0), np.minimum(value + up, 1), parts * np.sqrt(z2)[:, None])


def untypical(facts: Floats, chosen: Bools, z: float) -> bool:
    """Whether the `chosen` items differ from the others in some column, by over `z` standard errors."""
    n, size, spread = int(chosen.sum()), len(chosen), facts.var(axis=0)
    if n in (0, size):
        return False
    gap = facts[chosen].mean(axis=0) - facts.mean(axis=0)
    # Where a column's spread comes from a few items, its mean is too skewed for a z to be trusted.
    steady = min(n, size - n) * spread**2 >= 5 * ((facts - facts.mean(axis=0)) ** 4).mean(axis=0)
    return bool((steady & (gap**2 > z**2 * spread * (1 / n - 1 / size) + 1e-12)).any())
