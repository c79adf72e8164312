"""What a budget is spent on when it cannot reach every item: the tightest shares, or the best labels."""

import math
from dataclasses import replace

import numpy as np

from crowdwise.core.votes import Floats, Ints, Votes
from crowdwise.core.wording import counted
from crowdwise.models import Evidence
from crowdwise.models.sequential import Beliefs
from crowdwise.rules.adaptive import AdaptivePolicy
from crowdwise.rules.policy import ItemFacts, Verdicts
from crowdwise.rules.settings import Settings
from crowdwise.stats.bootstrap import Z95
from crowdwise.stats.disagreement import margin

BEGUN = 900.0  # The priority of a drawn item that has votes: after the reliability sample, before any other.
FEWEST_TO_STOP = 100  # Sampled items. Fewer could reach a margin by luck.
_FEWEST_SAMPLED = 30
_LEAST_GROWTH, MOST_GROWTH = 1.04, 1.5
_TO_SPARE = 0.98  # Of a margin. Items that are under way at the stop move it a little.
_AFTER_TESTS = 0.9  # Of a budget, once workers' training and tests are paid.
_EVEN = 0.5  # The part of an item's doubt that all have, so that a model that is sure and wrong is found out.


def goal_of(settings: Settings, n_items: int, *, gold: bool, by_machine: int) -> str | None:
    """The goal in force, or None where the votes go round every item.

    Half of the items that were labelled `by_machine` are taken to need none.
    """
    voting, cap, rules = settings.voting, settings.answer_cap, settings.assignments
    if voting.goal == "shares" or voting.margin is not None:
        return "shares"
    if voting.policy == "fixed" or cap is None or settings.groups.apply:
        return None
    votes = cap * (_AFTER_TESTS * rules.items / (rules.items + rules.gold) if gold else 1)
    if voting.goal == "labels":
        return "labels" if votes < n_items else None
    to_reach = n_items - min(by_machine, n_items) / 2
    return "shares" if _FEWEST_SAMPLED * voting.votes <= votes < to_reach else None


def with_goal(settings: Settings, goal: str | None) -> Settings:
    """The settings as they apply. A goal turns triage off, as most items get no vote whether held or not."""
    parts = {
        "voting": settings.voting.model_copy(update={"goal": goal}),
        "triage": settings.triage.model_copy(update={"enabled": settings.triage.enabled and not goal}),
    }
    return settings.model_copy(update=parts)


def votes_to_decide(votes: Votes, full: int) -> Ints:
    """The fewest votes in all after which each item's plurality could be beyond the rest of the `full` ones.

    A mean rating, and each of several labels, need them all.
    """
    n = votes.per_item()
    if votes.ordered or votes.sets is not None:
        return np.maximum(n, full)
    behind = full - n - margin(votes.counts()).astype(int)
    return np.asarray(np.maximum(n, np.minimum(n + behind // 2 + 1, full)))


def doubts(chances: list[Floats]) -> Floats:
    """How much more often than the average item to sample each, given its labels' chances on each question.

    The best chance is in proportion to an outcome's standard deviation (Neyman's allocation).
    """
    spread = np.sqrt(np.max([(each * (1 - each)).max(axis=1) for each in chances], axis=0).clip(0))
    spread = np.where(np.isnan(spread), 0.5, spread) + 1e-9
    return np.asarray(_EVEN + (1 - _EVEN) * spread / spread.mean())


def widest_margin(sampled: int, n_items: int) -> float:
    """The margin of a share of one half from a plain sample, which no share's is above."""
    return min(Z95 * math.sqrt(max(1 / max(sampled, 1) - 1 / n_items, 0) / 4), 0.5)


def most_needed(wanted: float, n_items: int) -> int:
    """The sample whose `widest_margin` is the one wanted."""
    return min(max(math.ceil(1 / (4 * (wanted / Z95) ** 2 + 1 / n_items)), FEWEST_TO_STOP), n_items)


def growth_to(wanted: float, margin: float) -> float:
    """By what factor the votes should grow before the next look at the margin; 1 where it is reached.

    That is halfway to where a margin that fell with the root of the votes would get there.
    """
    ratio = margin / (wanted * _TO_SPARE)
    return 1 if ratio <= 1 else min(max(ratio, _LEAST_GROWTH), MOST_GROWTH)


class SharesPolicy(AdaptivePolicy):
    """Finishes one item after another, in an order drawn by lot. So whenever it stops, the finished items
    are a random sample. An item's turn is its place in the random order, divided by its doubt."""

    thrifty = False  # The sample must show the whole crowd's judgement, and not its better half's.

    @property
    def fresh(self) -> tuple[int, float]:
        return self.voting.votes // 2 + 1, 1

    def in_words(self, sample: int) -> str:
        voting = self.voting
        until = (
            "the budget was spent"
            if voting.margin is None
            else f"a margin of ±{100 * voting.margin:g} points"
        )
        return (
            "Items were drawn at random with recorded chances, higher where a model was in doubt, until "
            f"{until}. Each received {counted(voting.votes, 'vote')}, or fewer where the rest could not "
            f"change its plurality. A random reliability sample of {counted(sample, 'item')} was to receive "
            "them all."
        )

    def judge(self, beliefs: Beliefs, evidence: Evidence, facts: ItemFacts) -> Verdicts:
        own, none = super().judge(beliefs, evidence, facts), np.zeros_like(facts.full)
        early = np.nan_to_num(1 / (1 + np.asarray(facts.turn)))
        priority = np.where(own.votes > 0, BEGUN, self.fresh[1]) + early
        wanted = votes_to_decide(evidence.votes, self.voting.votes)
        return self._verdicts(own.fit, facts, own.settled, wanted, priority, none, own.heard)


class LabelsPolicy(AdaptivePolicy):
    """Gives first votes to the items that were picked for teaching a classifier most."""

    def in_words(self, sample: int) -> str:
        return (
            f"A random reliability sample of {counted(sample, 'item')} was to receive "
            f"{counted(self.voting.votes, 'vote')} each. The rest of the budget went, one vote an item, to "
            "the items from which a classifier of the texts stood to learn most."
        )

    def sample_size(self, n_items: int, machine: bool = False) -> int:
        """By default it takes a tenth of the budget: enough to measure the classifier on."""
        size, voting = super().sample_size(n_items, machine), self.voting
        if voting.reliability_sample is not None or voting.budget_votes is None:
            return size
        return min(max(size, _FEWEST_SAMPLED), max(voting.budget_votes // (10 * voting.votes), 1), n_items)

    def judge(self, beliefs: Beliefs, evidence: Evidence, facts: ItemFacts) -> Verdicts:
        own = super().judge(beliefs, evidence, facts)
        return replace(own, priority=own.priority + 2 * (facts.picked & (own.votes == 0)))
