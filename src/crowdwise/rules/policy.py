"""Which item gets the next vote, from whom, and when to stop. The server and `replay` both decide here."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from crowdwise.core.votes import Bools, Floats, Ints
from crowdwise.core.wording import counted
from crowdwise.models import Evidence, Fit, fit_labels
from crowdwise.models.sequential import Beliefs
from crowdwise.models.trust import Trial
from crowdwise.models.tuning import TUNING, Tuning
from crowdwise.rules.settings import Assignments
from crowdwise.rules.standing import Score
from crowdwise.rules.voting import Voting
from crowdwise.stats.disagreement import entropy, is_ambiguous

TRIAL_ITEMS = 100
_FULL_FIRST = 1000.0  # Above any other priority, which is under 1 or else a count of votes.
ASKED_FOR = 1e6  # The priority of an item that the owner wants more votes on, which outranks even that.


@dataclass(frozen=True, eq=False)
class ItemFacts:
    """What is known of some items besides the evidence on their labels. Each array has a row an item."""

    full: Bools  # In the reliability sample or a triage seed, so it gets the fixed number of votes.
    floor: Ints | int = 0  # Votes that the owner wants it to get.
    quota: Ints | int = 0  # Votes that it will have once every group has given its own.
    forecast: Floats | float = 0.0
    given_up: Bools | bool = False  # Already split, so a change of beliefs alone buys it nothing more.
    turn: Floats | float = math.nan  # Its place in a draw by doubt, once doubts are set.
    picked: Bools | bool = False  # For teaching a classifier.


@dataclass(frozen=True, eq=False)
class Verdicts:
    """The policy's word on each item."""

    fit: Fit
    status: NDArray[np.str_]  # open, settled, split or predicted.
    votes: Ints
    wanted: Ints  # Votes wanted in all.
    priority: Floats  # The highest gets the next vote.
    hard: Bools  # For strong workers first.
    heard: Bools  # Whether machine votes have a part in the label.
    settled: Bools  # Sure enough, whether or not it is to get more votes.

    @property
    def labelled(self) -> Bools:
        return np.asarray((self.votes > 0) | self.heard)

    @cached_property
    def entropy(self) -> Floats:
        return entropy(self.fit.votes.counts())


@dataclass(frozen=True, eq=False)
class Refit:
    """What is believed of the crowd, whom to buy no more from, for good, and who gets hard items first."""

    beliefs: Beliefs
    stopped: Bools
    strong: Bools


@dataclass(frozen=True)
class Policy(ABC):
    """How votes are bought. Get one from `rules.policies.policy_of`."""

    voting: Voting
    tuning: Tuning = TUNING

    method: ClassVar[str]  # The label model, of `models.METHODS`.
    stops_early: ClassVar[bool]  # If so, only the reliability sample describes the corpus without bias.
    repeats_gold: ClassVar[bool] = False  # Items never repeat, so gold that does can be told from them.

    @property
    @abstractmethod
    def fresh(self) -> tuple[int, float]:
        """The votes wanted, and the priority, of an item of which nothing is known."""

    @abstractmethod
    def in_words(self, sample: int) -> str:
        """The rule as a Methods paragraph gives it, where the reliability sample had so many items."""

    @abstractmethod
    def sample_size(self, n_items: int, machine: bool = False) -> int:
        """How many items to mark as the reliability sample, which is the first in the random order.

        With `machine` votes, it is also what they are measured on.
        """

    def weigh(self, beliefs: Beliefs, evidence: Evidence) -> Trial | None:
        """Measure the machine votes on the gold, with workers' answers to it, and on the `sample` items that
        have their votes. The first `TRIAL_ITEMS` in the random order go with them, as a small sample may be
        too few to show that a model is of use. None where the policy makes no use of them."""
        return None

    @staticmethod
    def weighing(answers: int, sampled: bool) -> tuple[int, bool]:
        """What changes when the machine votes are due to be weighed again: when the answers on those items
        have grown by a quarter, and when the sample is complete."""
        return int(math.log(answers + 50, 1.25)), sampled

    @abstractmethod
    def gold_due(self, rules: Assignments, scores: Sequence[Score]) -> int:
        """The gold in a full assignment for a worker with these assignment scores, oldest first."""

    @abstractmethod
    def next_refit(self, votes: int) -> float:
        """At how many votes to learn again what was learnt from so many."""

    @abstractmethod
    def refit(self, evidence: Evidence, working: Bools, start: Beliefs | None = None) -> Refit:
        """Learn from the votes so far. Only those who are `working` can be stopped, and are counted on to
        finish. `start` is what was last learnt of the same workers."""

    @abstractmethod
    def score_rules(self, rules: Assignments, beliefs: Beliefs | None) -> Assignments:
        """The rules on scores as they apply to this crowd. `beliefs` are None until it has been seen."""

    @abstractmethod
    def judge(self, beliefs: Beliefs, evidence: Evidence, facts: ItemFacts) -> Verdicts:
        """Judge items on all their votes so far. The cost depends on these items alone."""

    def _verdicts(
        self,
        fit: Fit,
        facts: ItemFacts,
        settled: Bools,
        wanted: Ints,
        priority: Floats,
        hard: Bools,
        heard: Bools,
    ) -> Verdicts:
        """A policy's decision, overruled by the full votes, a quota and what the owner has asked for."""
        n, full = fit.votes.per_item(), self.voting.votes * facts.full
        wanted = np.maximum(np.maximum(wanted, facts.floor), np.maximum(full, facts.quota))
        status = np.where(
            n < wanted, "open", np.where(settled, np.where(n > 0, "settled", "predicted"), "split")
        )
        priority = np.where(n < facts.floor, ASKED_FOR, np.where(n < full, _FULL_FIRST + n, priority))
        return Verdicts(fit, status, n, wanted, priority, hard, heard, settled)


class FixedPolicy(Policy):
    """The same number of votes for every item, and the majority's label, as both papers have it."""

    method, stops_early = "majority", False
    repeats_gold = True  # Every assignment of Wu et al. (2021) holds gold.

    @property
    def fresh(self) -> tuple[int, float]:
        return self.voting.votes, 0

    def in_words(self, sample: int) -> str:
        return (
            f"Each item was to receive {counted(self.voting.votes, 'vote')}, and its label is the "
            "majority's, with ties broken at random."
        )

    def sample_size(self, n_items: int, machine: bool = False) -> int:
        return 0  # Every item serves.

    def gold_due(self, rules: Assignments, scores: Sequence[Score]) -> int:
        return rules.gold

    def next_refit(self, votes: int) -> float:
        return math.inf

    def refit(self, evidence: Evidence, working: Bools, start: Beliefs | None = None) -> Refit:
        nobody = np.zeros_like(working)
        return Refit(Beliefs.unseen(evidence.votes.n_labels, len(working)), nobody, nobody)

    def score_rules(self, rules: Assignments, beliefs: Beliefs | None) -> Assignments:
        return rules

    def judge(self, beliefs: Beliefs, evidence: Evidence, facts: ItemFacts) -> Verdicts:
        votes = evidence.votes
        n, fit = votes.per_item(), fit_labels(Evidence(votes), self.method)
        wanted, none = np.full(len(n), self.voting.votes), n < 0
        return self._verdicts(
            fit, facts, ~is_ambiguous(votes.counts(), n), wanted, n.astype(float), none, none
        )
