"""The chance of each label when items have only a vote or two, bought one after another.

A label is the answer that this crowd's attentive workers would most often give. So it is decided by a
weighted vote that treats all labels alike. Confusion matrices and base rates, which drift when votes are
bought where the model doubts, and then move the labels' shares, have next to no part in it.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from crowdwise.core.votes import Floats, Votes, by_label
from crowdwise.models.evidence import Evidence
from crowdwise.models.fit import led_by, softmax
from crowdwise.models.levels import Crowd, Workers, answer_shares, learn_workers, tilts
from crowdwise.models.trust import Trust
from crowdwise.models.tuning import TUNING, Tuning

_POWERS = (0.0, 0.5, 1.0, 1.5, 2.0)  # How strongly an outside opinion may count.
_LEAST_WEIGHT = 0.01
_MOST_FITTED = 200_000


@dataclass(frozen=True, eq=False)
class Beliefs:
    """What has been learnt. `heat` scales the votes' evidence and `offsets` shift each label's log-odds: see
    `models.yardstick`. `powers` say how far each outside opinion counts. `trust` is what was measured of
    machine votes, which have no part in the rest."""

    crowd: Crowd
    workers: Workers
    powers: tuple[float, ...] = ()
    heat: float = 1.0
    offsets: Floats = field(default_factory=lambda: np.zeros(1))
    tuning: Tuning = TUNING
    trust: Trust | None = None

    @classmethod
    def unseen(cls, n_labels: int, n_workers: int = 0, tuning: Tuning = TUNING) -> Self:
        crowd = Crowd.unseen(n_labels, tuning.usual_attention)
        return cls(crowd, crowd.newcomers(np.zeros((n_workers, 2))), tuning=tuning)

    def as_json(self) -> dict[str, Any]:
        """All but the workers."""
        crowd = {name: getattr(self.crowd, name) for name in ("answers", "levels", "gold_score", "ticks")}
        whole = crowd | {"powers": self.powers, "heat": self.heat, "offsets": self.offsets}
        return {name: np.asarray(value).tolist() for name, value in whole.items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        crowd = Crowd(
            np.array(stored["answers"]), np.array(stored["levels"]), stored["gold_score"], stored["ticks"]
        )
        learnt = tuple(stored["powers"]), stored["heat"], np.array(stored["offsets"])
        return cls(crowd, crowd.newcomers(np.zeros((0, 2))), *learnt)

    def weight(self, level: Any) -> Any:
        """The log-odds that a vote adds to its label, from a worker at this level with no leaning."""
        rivals = min(len(self.crowd.answers), self.tuning.rivals)
        return np.log1p(level * rivals / (1 - level))

    def relative_weights(self) -> Floats:
        """What each worker's vote counts for, where a usual worker's counts 1."""
        return np.asarray(self.weight(self.workers.attention) / self.weight(self.crowd.attention))

    @cached_property
    def _favours(self) -> Floats:
        """The log-odds by which each worker favours each label, which is no evidence for it."""
        answers, level = self.crowd.answers, self.workers.attention[:, None]
        tilt = tilts(answers, self.workers.leaning, level)
        others = (1 - tilt * answers) / (1 - answers)
        return np.asarray(np.log((level * tilt + 1 - level) / (level * others + 1 - level)))

    def chances(self, given: Evidence) -> Floats:
        """Each item's chance of each label, (n_items, n_labels). No label wins that no voter chose."""
        votes, tuning, answers = given.votes, self.tuning, self.crowd.answers
        attention, multi = self.workers.attention, votes.sets is not None
        (vote, label), plain = votes.ticks(), self.weight(attention)
        item, worker, shape = votes.item[vote], votes.worker[vote], (votes.n_items, votes.n_labels)
        support = by_label(
            item, label, np.maximum(plain[worker] - self._favours[worker, label], _LEAST_WEIGHT), shape
        )
        if multi:  # Not ticking a label is a vote against it.
            support += (
                by_label(item, label, plain[worker], shape)
                - np.bincount(votes.item, plain[votes.worker], shape[0])[:, None]
            )
        # Guesses share no errors.
        considered = np.bincount(
            votes.item, np.minimum(attention / self.crowd.attention, 1)[votes.worker], shape[0]
        )
        discount = tuning.caution + tuning.shared_error * np.maximum(considered - 1, 0)
        scores = np.multiply(support, (self.heat / discount)[:, None], out=support)
        scores += self.offsets + _outside(given, answers, self.powers)
        if multi:
            usual = np.minimum(answers * self.crowd.ticks, 0.9)
            scores += (odds := np.log(usual / (1 - usual)))
            scores[item, label] -= (1 - tuning.rarity) * odds[label]
            proba: Floats = 0.5 + 0.5 * np.tanh(scores / 2)
        else:
            scores += tuning.rarity * np.log(answers)
            scores[item, label] -= np.log(min((tuning.rivals - 1) / (votes.n_labels - 1), 1))
            proba = softmax(scores)
        return led_by(item, label, proba, multi)


def learn(evidence: Evidence, tuning: Tuning = TUNING, start: Beliefs | None = None) -> Beliefs:
    """Learn from votes in the order given. From a `start` on the same workers, a few rounds are enough."""
    answers = answer_shares(evidence.votes)[0]
    powers = _powers(evidence, answers, start.crowd.attention if start else tuning.usual_attention)
    before = (start.crowd, start.workers) if start else None
    return Beliefs(
        *learn_workers(evidence, _outside(evidence, answers, powers), tuning, before), powers, tuning=tuning
    )


def _outside(given: Evidence, answers: Floats, powers: tuple[float, ...]) -> Floats | float:
    """The log-odds that the opinions add to each label of each item."""
    total: Floats | float = 0.0
    for shares, power in zip(given.opinions, powers, strict=False):
        relative = np.maximum(shares, 1e-3) / np.maximum(shares, 1e-3).sum(axis=1, keepdims=True)
        total = total + power * np.nan_to_num(np.log(relative / answers))
    return total


def _powers(evidence: Evidence, answers: Floats, level: float) -> tuple[float, ...]:
    """For each opinion in turn, the power under which it best predicts the items' first votes."""
    if not evidence.opinions:
        return ()
    first = evidence.votes.firsts()
    (vote, label), powers = first.ticks(), tuple[float, ...]()

    def likelihood(power: float) -> float:
        chances = softmax(np.log(answers) + _outside(evidence, answers, (*powers, power)))
        return float(np.log(level * chances[first.item[vote], label] + (1 - level) * answers[label]).sum())

    for _ in evidence.opinions:
        powers += (max(_POWERS, key=likelihood),)
    return powers


def first_impressions(votes: Votes) -> Floats:
    """Each label's chance on the first vote alone. Unlike the vote's, its mean is alike for any worker."""
    first = votes.firsts()
    fitted = first.item[:: 1 + len(votes) // _MOST_FITTED]
    return learn(Evidence(votes.take(np.isin(votes.item, fitted)))).chances(Evidence(first))
