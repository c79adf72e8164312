"""How much machine votes count beside people's, and when they are enough alone. All of it is measured.

An item's log-odds are a weighted sum of the crowd's and the calibrated machine's. The two weights are those
that best predict a vote that was set aside, and are then moved by gold. Only gold can show that a crowd errs
together, and so that the machine is the better judge.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from crowdwise.core.machine import MachineVotes
from crowdwise.core.votes import Bools, Floats, Votes
from crowdwise.models.calibration import Calibration, calibrate, useful
from crowdwise.models.drift import beyond_chance, evened
from crowdwise.models.evidence import Evidence
from crowdwise.models.fit import Fit, led_by
from crowdwise.models.regression import Terms, chances_of, log_odds
from crowdwise.models.tuning import TUNING, Tuning
from crowdwise.stats.bootstrap import wilson

CrowdModel = Callable[[Votes], Floats]  # From people's votes to each item's chances by those alone.

_MOST_WITHHELD = 5_000
_FEWEST_SURE = 20  # Measured items, before the machine may label any alone.
_LEAST_WORTH = 0.2  # Of a crowd's log-odds, in foretelling one more vote.


@dataclass(frozen=True)
class Tally:
    """How the machine did where it was sure enough: on so many items, so often `right`."""

    items: int = 0
    right: float = 0


@dataclass(frozen=True, eq=False)
class Trust:
    """What has been measured of the machine votes.

    Attributes:
        people, machine: The weights of the crowd's log-odds and of the machine's.
        offsets: Added to each label's log-odds, so that the machine does not move the labels' shares.
        easy_gold: Whether the machine did so much worse on other items that gold got no special say.
        bar: The confidence from which the machine labels an item alone. Over 1, it never does.
        on_gold, on_sample: Its record from that confidence, against experts and against the crowd's label.
    """

    calibration: Calibration
    people: float = 1
    machine: float = 0
    offsets: tuple[float, ...] = (0,)
    easy_gold: bool = False
    bar: float = 2
    on_gold: Tally = Tally()
    on_sample: Tally = Tally()
    tuning: Tuning = TUNING

    def joined(self, crowd: Fit, said: MachineVotes, chances: Floats) -> Fit:
        """The crowd's fit with the machine's calibrated `chances`, as one more voter wherever it has any."""
        votes, heard = crowd.votes, ~np.isnan(chances[:, 0])
        if not heard.any():
            return crowd
        both = self.terms(crowd.proba, chances, said.multi).values
        proba = chances_of(self.people * both[0] + self.machine * both[1] + self.offsets, said.multi)
        proba = np.where(votes.per_item()[:, None] > 0, proba, chances)
        chosen = (votes.counts() > 0) | said.of_models(self.calibration.models).said.any(axis=0)
        if said.scale:
            chosen = (
                np.logical_or.accumulate(chosen, 1) & np.logical_or.accumulate(chosen[:, ::-1], 1)[:, ::-1]
            )
        item, label = np.nonzero(chosen)
        return Fit(votes, np.where(heard[:, None], led_by(item, label, proba, said.multi), crowd.proba))

    def terms(self, crowd: Floats, chances: Floats, multi: bool) -> Terms:
        """The two log-odds that are weighed."""
        # Both sides know in part which labels are common, which must not count twice.
        lift = log_odds(chances, multi) - self.tuning.shared_rates * log_odds(
            self.calibration.usual, multi, 0.01
        )
        # With several labels, one that nobody ticked has a chance of 0 only for want of asking.
        values = np.stack([log_odds(crowd, multi, 0.02 if multi else 1e-4), np.nan_to_num(lift)])
        return Terms(values, np.ones((len(crowd), 1)), multi)

    def as_json(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("people", "machine", "offsets", "easy_gold", "bar")}
        records = {"on_gold": asdict(self.on_gold), "on_sample": asdict(self.on_sample)}
        return plain | records | {"calibration": self.calibration.as_json()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {name: Tally(**stored[name]) for name in ("on_gold", "on_sample")}
        parts["calibration"] = Calibration.from_json(stored["calibration"])
        return cls(**stored | parts)


@dataclass(frozen=True, eq=False)
class Trial:
    """Machine votes beside people's word, and the trust that follows. Arrays have a row an item.

    Attributes:
        crowd: The fit to people's votes alone, without gold.
        wanted: Each item's label, with a tie shared: an expert's where `gold`, or else the crowd's, on items
            that were voted in full. NaN elsewhere.
        chances: By the machine votes, calibrated without the item's own `wanted`. NaN where no useful model
            has a vote.
    """

    said: MachineVotes
    crowd: Fit
    wanted: Floats
    gold: Bools
    chances: Floats
    trust: Trust

    @property
    def tried(self) -> Bools:
        """The items on which the calibrated machine can be graded."""
        return np.asarray(~np.isnan(self.wanted[:, 0] + self.chances[:, 0]))

    @property
    def alone(self) -> Fit:
        """The labels as the machine would give them with no vote by people."""
        unvoted = replace(self.crowd, votes=self.crowd.votes.take(np.zeros(0, dtype=int)))
        return self.trust.joined(unvoted, self.said, self.chances)

    def hits(self, fit: Fit) -> Floats:
        """How far each of a fit's labels is the one `wanted`. Several labels must all be."""
        return _hits(fit.outcome, self.wanted, self.said.multi)

    def trust_at(self, confidence: float) -> Trust:
        """With the lowest bar, from `confidence` up, over which the machine has proved that often right.

        Proved means by a standard error: on all the measured items, or on gold, unless that was too easy.
        """
        alone = self.alone
        sure, hits, gold = alone.confidence[self.tried], self.hits(alone)[self.tried], self.gold[self.tried]
        bars = np.append(confidence, np.unique(np.floor(100 * sure[sure > confidence + 0.01]) / 100))
        over = sure >= bars[:, None]

        def proved(among: Bools) -> Bools:
            low = wilson(among @ hits, among.sum(axis=1, dtype=float), self.trust.tuning.proof_errors)[0]
            return np.asarray((among.sum(axis=1) >= _FEWEST_SURE) & (low >= confidence))

        passed = np.flatnonzero(proved(over) | (proved(over & gold) & (not self.trust.easy_gold)))
        kept = over[passed[0] if len(passed) else 0]
        on_gold, on_sample = (
            Tally(int(each.sum()), float(each @ hits)) for each in (kept & gold, kept & ~gold)
        )
        bar = float(bars[passed[0]]) if len(passed) else self.trust.bar
        return replace(self.trust, bar=bar, on_gold=on_gold, on_sample=on_sample)


def try_machine(evidence: Evidence, crowd: CrowdModel, tuning: Tuning = TUNING) -> Trial:
    """Measure `evidence.machine` on the gold and on the `sample`, or without one on every voted item.

    Other voted items only help to tell whether a model is of any use.
    """
    votes, said = evidence.votes, evidence.machine
    assert said is not None
    fit, ticks = Fit(votes, crowd(votes)), evidence.gold
    gold = np.zeros(votes.n_items, dtype=bool) if ticks is None else np.asarray(ticks.any(axis=1))
    voted = (votes.per_item() > 0) & (True if evidence.sample is None else evidence.sample)
    wanted = np.where(voted[:, None], fit.outcome, np.nan)
    if ticks is not None:
        wanted[gold] = ticks[gold]

    labels = np.where(gold[:, None], wanted, fit.outcome)
    heeded = useful(said, labels, [gold, gold | voted, gold | (votes.per_item() > 0)])

    def calibrated(last_word: Bools, crowd_errs: float) -> Trial:
        calibration, chances = calibrate(heeded, wanted, last_word, crowd_errs, tuning)
        return Trial(said, fit, wanted, gold, chances, Trust(calibration, tuning=tuning))

    better = _better_judge(heeded, fit, wanted, gold & (votes.per_item() > 0), tuning)
    trial = calibrated(gold, better)
    if not trial.trust.calibration.models:
        return trial
    if easy := _gold_was_easy(trial):
        trial = calibrated(np.zeros_like(gold), better := 0)
    weights = _by_withheld_votes(trial, crowd, voted & trial.tried)
    weights += better * (np.array([tuning.outjudged_weight, 1]) - weights)
    if not easy:
        rows = gold & trial.tried & (votes.per_item() > 0)
        terms = trial.trust.terms(fit.proba[rows], trial.chances[rows], said.multi)
        weights = _weights(terms, wanted[rows], weights, tuning.gold_weighing, 0)
    trust = replace(trial.trust, people=float(weights[0]), machine=float(weights[1]), easy_gold=easy)
    return replace(trial, trust=trust) if better else _holding_shares(replace(trial, trust=trust))


def _better_judge(said: MachineVotes, crowd: Fit, wanted: Floats, graded: Bools, tuning: Tuning) -> float:
    """From 0 to 1, how clearly some model beats the crowd on the `graded` items: by a sign test."""
    clearest = 0.0
    for ticks, voted in zip(said.said, said.voted, strict=True):
        rows = graded & voted
        gaps = _hits(ticks[rows], wanted[rows], said.multi) - _hits(
            crowd.outcome[rows], wanted[rows], said.multi
        )
        clearest = max(clearest, gaps.sum() / np.sqrt(gaps @ gaps + 1))
    return min(clearest / tuning.clearly_better, 1)


def _hits(outcome: Floats | Bools, wanted: Floats, multi: bool) -> Floats:
    return np.asarray(
        ((outcome > 0.5) == (wanted > 0.5)).all(axis=1) if multi else (outcome * wanted).sum(axis=1), float
    )


def _holding_shares(trial: Trial) -> Trial:
    """With offsets that keep each label as common as among the crowd's labels.

    A model that favours a label would otherwise win it every close call.
    """
    rows = trial.tried & ~trial.gold
    if rows.sum() < _FEWEST_SURE:
        return trial
    rows &= np.cumsum(rows) <= _MOST_WITHHELD
    crowd = Fit(trial.crowd.votes.of_items(rows), trial.crowd.proba[rows])
    said, chances = trial.said.of_items(rows), trial.chances[rows]

    def surplus(offsets: Floats) -> Floats:
        joined = replace(trial.trust, offsets=tuple(offsets)).joined(crowd, said, chances)
        return beyond_chance(joined.outcome - crowd.outcome, trial.trust.tuning)

    none = np.zeros(crowd.votes.n_labels)
    return replace(
        trial, trust=replace(trial.trust, offsets=tuple(evened(none, surplus(none), surplus).tolist()))
    )


def _gold_was_easy(trial: Trial) -> bool:
    """Whether machine and crowd differ on other items more than the errors of both on gold can explain.

    Experts often keep clear items for gold, and then it flatters a model.
    """
    gold, others = trial.gold & trial.tried, ~trial.gold & trial.tried
    if not gold.any() or not others.any():
        return False
    alone, slips = trial.alone, 1 - trial.hits(trial.crowd)[gold & (trial.crowd.votes.per_item() > 0)]
    surplus = (alone.confidence - trial.hits(alone))[others]
    slip = (slips.sum() + 1) / (len(slips) + 2)
    variance = surplus.var() / len(surplus) + slip * (1 - slip) / (len(slips) + 2)
    return bool(surplus.mean() - slip > 2 * np.sqrt(variance))


def _by_withheld_votes(trial: Trial, crowd: CrowdModel, items: Bools) -> Floats:
    """The two weights that best foretell one vote of each item from its others and from the machine.

    A vote is noisier than a label, so they are taken relative to the weight of the other votes alone.
    """
    votes, tuning, multi = trial.crowd.votes, trial.trust.tuning, trial.said.multi
    by_id = np.lexsort((votes.worker, votes.item))  # So that the votes' order plays no part.
    rows = by_id[np.random.default_rng(0).permutation(len(by_id))]
    rows = rows[(items & (votes.per_item() > 1))[votes.item[rows]]]
    rows = rows[np.sort(np.unique(votes.item[rows], return_index=True)[1])][:_MOST_WITHHELD]
    if not len(rows):
        return np.full(2, tuning.usual_weight)
    withheld, item = votes.take(rows), votes.item[rows]
    rest = crowd(votes.take(~np.isin(np.arange(len(votes)), rows)))
    terms, wanted = trial.trust.terms(rest[item], trial.chances[item], multi), withheld.counts()[item]
    worth = _weights(
        replace(terms, values=terms.values[:1]), wanted, np.array([0.5]), tuning.vote_weighing, 1
    )
    weights = _weights(terms, wanted, np.full(2, worth[0] * tuning.usual_weight), tuning.vote_weighing, 1)
    return np.asarray(weights / max(worth[0], _LEAST_WORTH))


def _weights(terms: Terms, wanted: Floats, usual: Floats, spread: float, label_spread: float) -> Floats:
    """A weight for each term, near the `usual` ones unless what is `wanted` says otherwise."""
    spreads = terms.weights(np.full(len(usual), spread), 0, label_spread)
    found = terms.fitted(
        wanted, terms.weights(usual, 0, 0), spreads, positive=np.ones(len(usual), dtype=bool)
    )
    return found[: len(usual)]
