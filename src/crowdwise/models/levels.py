"""How attentive each worker is, apart from how they lean.

A worker at a *level* gives an item's label with that chance, and otherwise answers at random as the crowd
does overall. Their *leaning* then multiplies the odds of each answer, whatever the item. So someone who flags
a quarter as often as the others, but on the same kind of item, has a leaning and no lower a level.

A vote is judged by what the *other* votes say of its item and of its worker (belief propagation; Liu, Peng
and Ihler 2012), so a lone vote proves little about anyone. With several labels a vote, each tick is a part
of a vote.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, SupportsFloat

import numpy as np
from scipy import sparse

from crowdwise.core.votes import Floats, Ints, Votes, by_label
from crowdwise.models.evidence import Evidence
from crowdwise.models.fit import softmax
from crowdwise.models.tuning import TUNING, Tuning
from crowdwise.stats.convergence import rank_within

LEVELS = np.array([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.88, 0.95])
_ANSWER_PRIOR, _GOLD_PRIOR = 5, 10  # In votes for each label, and in answers on gold.
_CACHED = 30_000  # So many numbers at a time stay in a processor's cache.


@dataclass(frozen=True, eq=False)
class Workers:
    """Each worker's chance of each of `LEVELS`, and how much more than others they give each label."""

    levels: Floats
    leaning: Floats

    @cached_property
    def attention(self) -> Floats:
        """Each worker's expected level."""
        return np.asarray(self.levels @ LEVELS)

    def chance_under(self, level: float) -> Floats:
        """Each worker's chance of being under a level. Each of `LEVELS` stands for a band 0.1 wide."""
        return np.asarray(self.levels @ np.clip((level - LEVELS) / 0.1 + 0.5, 0, 1))


@dataclass(frozen=True, eq=False)
class Crowd:
    """What is known of the crowd as a whole."""

    answers: Floats  # Each label's share of all ticks.
    levels: Floats  # The share of workers at each of LEVELS.
    gold_score: float  # The mean score on gold, which is often easier than the corpus.
    ticks: float = 1.0  # The labels in a vote, on average.

    @classmethod
    def unseen(cls, n_labels: int, attention: float = TUNING.usual_attention, spread: float = 0.3) -> Self:
        levels = np.exp(-(((LEVELS - attention) / spread) ** 2) / 2)
        return cls(
            np.full(n_labels, 1 / n_labels), levels / levels.sum(), attention + (1 - attention) / n_labels
        )

    @cached_property
    def attention(self) -> float:
        return float(self.levels @ LEVELS)

    @property
    def luck(self) -> float:
        """What guessing scores on gold."""
        return min(float(self.answers @ self.answers), self.gold_score)

    def newcomers(self, records: Floats) -> Workers:
        """Workers of whom only their `records` on gold are known."""
        return Workers(softmax(self.level_scores(records)), np.ones((len(records), len(self.answers))))

    def level_scores(self, records: Floats) -> Floats:
        """The log-odds of each level, for workers with these records on gold."""
        score = np.interp(LEVELS, [0, self.attention, 1], [self.luck, self.gold_score, 1])
        right, wrong = records[:, :1], records[:, 1:] - records[:, :1]
        return np.asarray(np.log(self.levels) + right * np.log(score) + wrong * np.log1p(-score))


def recent_record(scores: Sequence[tuple[SupportsFloat, int]], tuning: Tuning = TUNING) -> Floats:
    """A worker's credit earned and answers graded on gold, from each assignment's, newest first."""
    return np.asarray(0.5 ** (np.arange(len(scores)) / tuning.gold_half_life) @ np.array(scores, dtype=float))


def tilts(answers: Floats, leaning: Floats, level: Floats) -> Floats:
    """The factors on the odds of each answer that give workers at a level their `leaning` overall."""
    tilt = leaning
    for _ in range(3):  # In place, as with many labels this is most of a fit.
        step = tilt * (level / (tilt @ answers)[..., None])
        step += 1 - level
        guessed = (1 - level) * (np.reciprocal(step, out=step) @ answers)[..., None]
        step *= level
        step += guessed
        tilt = np.divide(leaning, step, out=step)
    return np.asarray(tilt / (tilt @ answers)[..., None])


def answer_shares(votes: Votes) -> tuple[Floats, float]:
    """`Crowd.answers` and `Crowd.ticks`, from first votes, as later ones go to the items in doubt."""
    _, label = (first := votes.firsts()).ticks()
    counts = np.bincount(label, minlength=votes.n_labels) + _ANSWER_PRIOR
    return counts / counts.sum(), (len(label) + 1) / (len(first) + 1)


def learn_workers(
    evidence: Evidence, outside: Floats | float, tuning: Tuning, start: tuple[Crowd, Workers] | None = None
) -> tuple[Crowd, Workers]:
    """Learn from votes in the order given. From a `start` on the same workers, a few rounds are enough.

    `outside` is the log-odds that outside opinions add to each label of each item.
    """
    votes, usual = evidence.votes, Crowd.unseen(evidence.votes.n_labels, tuning.usual_attention)
    records = np.zeros((votes.n_workers, 2)) if evidence.records is None else evidence.records
    (answers, size), (right, graded) = answer_shares(votes), records.sum(axis=0)
    gold_score = float((right + _GOLD_PRIOR * usual.gold_score) / (graded + _GOLD_PRIOR))
    crowd = Crowd(answers, (start[0] if start else usual).levels, gold_score, size)
    workers, ticks = start[1] if start else crowd.newcomers(records), _Ticks(evidence, tuning)
    levels = workers.levels.T.take(ticks.worker, axis=1)  # For each tick, by all but that tick.
    for to_come in reversed(range(2 if start else 10)):
        hit, slip = ticks.likelihoods(answers, workers.leaning)
        say = np.log(np.einsum("lt,lt->t", levels, hit) / np.einsum("lt,lt->t", levels, slip))
        chance, met = ticks.by_the_others(say, np.log(answers) + outside)
        hit *= chance
        slip *= 1 - chance
        own = np.log(np.add(hit, slip, out=hit), out=hit)
        own *= ticks.weight
        scores = crowd.level_scores(records).T + [
            np.bincount(ticks.worker, row, votes.n_workers) for row in own
        ]
        if to_come:
            levels = softmax(np.subtract(scores.take(ticks.worker, axis=1), own, out=own), axis=0)
        workers = Workers(softmax(scores, axis=0).T, ticks.leaning(crowd, met))
        seen = workers.levels[ticks.given.any(axis=1)]
        found = (
            seen.sum(axis=0)
            + tuning.prior_workers * usual.levels
            + tuning.surprises * len(seen) / len(LEVELS)
        )
        crowd = replace(crowd, levels=found / found.sum())
    return crowd, workers


class _Ticks:
    """Every ticked label of every vote, arranged for `learn_workers`."""

    def __init__(self, evidence: Evidence, tuning: Tuning) -> None:
        votes = self._votes = evidence.votes
        self._tuning = tuning
        self._vote, self._label = votes.ticks()
        self._voted = votes.per_item() > 0  # The other items are left out, as early on they are most.
        self._item = (np.cumsum(self._voted) - 1)[votes.item[self._vote]]
        self.worker = votes.worker[self._vote]
        self._part = 1 / np.bincount(self._vote)[self._vote]
        self.weight = self._part * 0.5 ** (_later_votes(votes)[self._vote] / tuning.half_life)
        self.given = self._by_label(self.worker, self._part, votes.n_workers)
        occurs = self.given.ravel() > 0  # Most pairs of a worker and a label do not, where labels are many.
        self._pairs = np.flatnonzero(occurs)
        self._pair = (np.cumsum(occurs) - 1)[self.worker.astype(np.int64) * votes.n_labels + self._label]
        sampled = np.ones(len(votes)) if evidence.sample is None else evidence.sample[votes.item]
        self._sampled = np.bincount(votes.worker, sampled, votes.n_workers)

    def _by_label(self, group: Ints, values: Floats, n_groups: int) -> Floats:
        return by_label(group, self._label, values, (n_groups, self._votes.n_labels))

    def likelihoods(self, answers: Floats, leaning: Floats) -> tuple[Floats, Floats]:
        """The chance of each tick at each level if its label is the item's, and if not: (levels, ticks)."""
        pairs, most = self._pairs, self._tuning.most_tilt
        hit, slip = np.empty((2, len(LEVELS), len(pairs)))
        worker, share = pairs // len(answers), answers[pairs % len(answers)]
        step = max(_CACHED // leaning.size, 1)
        for start in range(0, len(LEVELS), step):
            level = LEVELS[rows := slice(start, start + step), None, None]
            tilt = tilts(answers, leaning, level)
            np.clip(tilt, 1 / most, most, out=tilt, where=level > 0)
            tilt /= (tilt @ answers)[..., None]
            inverse = 1 / (level * tilt + 1 - level)
            elsewhere = (inverse @ answers).take(worker, axis=1)
            tilt, inverse = (each.reshape(len(level), -1).take(pairs, axis=1) for each in (tilt, inverse))
            level, elsewhere = level[:, 0], (elsewhere - inverse * share) / (1 - share)
            hit[rows] = (level + (1 - level) * share) * tilt * inverse
            slip[rows] = (1 - level) * share * tilt * elsewhere
        return hit.take(self._pair, axis=1), slip.take(self._pair, axis=1)

    def by_the_others(self, say: Floats, prior: Floats) -> tuple[Floats, Floats]:
        """The chance that the item's other votes give to each tick's label; and, for each worker, how many
        items of each label they met by those chances. `say` is the log-odds that each tick adds."""
        votes, say = self._votes, self._part * say
        scores = self._by_label(self._item, say, int(self._voted.sum()))
        scores += prior if prior.ndim == 1 else prior[self._voted]
        odds = softmax(scores)
        with_own = odds[self._item, self._label]
        without = with_own * np.exp(-say)
        total = np.maximum(1 - np.bincount(self._vote, with_own - without)[self._vote], without + 1e-12)
        voted = sparse.coo_array(
            (self._part / total, (self.worker, self._item)), (votes.n_workers, len(odds))
        )
        met = voted @ odds - self._by_label(self.worker, (with_own - without) / total, votes.n_workers)
        return without / total, np.maximum(met, 0)

    def leaning(self, crowd: Crowd, met: Floats) -> Floats:
        """How often each worker gave each label, against an ordinary worker on the same items.

        Ordinary means as the crowd came, in the reliability sample, whoever has done most since.
        """
        given, prior = self.given, self._tuning.even_handed
        expected = (
            crowd.attention * met + (1 - crowd.attention) * given.sum(axis=1, keepdims=True) * crowd.answers
        )
        leaning = (given + prior) / (expected * (given.sum(axis=0) + 1) / (expected.sum(axis=0) + 1) + prior)
        leaning /= (self._sampled @ leaning + 1) / (self._sampled.sum() + 1)
        return np.asarray(leaning / (leaning @ crowd.answers)[:, None])


def _later_votes(votes: Votes) -> Ints:
    """For each vote, how many its worker gave after it."""
    return np.asarray(np.bincount(votes.worker)[votes.worker] - rank_within(votes.worker) - 1)
