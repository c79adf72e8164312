"""The default policy: one vote at a time, and only where it can change a label."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from crowdwise.core.votes import Bools, Floats, Ints, Votes
from crowdwise.core.wording import counted, percent
from crowdwise.models import Evidence, Fit
from crowdwise.models.sequential import Beliefs, learn
from crowdwise.models.trust import Trial, try_machine
from crowdwise.models.yardstick import checked
from crowdwise.rules.policy import ItemFacts, Policy, Refit, Verdicts
from crowdwise.rules.settings import Assignments
from crowdwise.rules.standing import Score, cumulative

_LARGEST_DEFAULT_SAMPLE = 300  # Enough for an interval of about ±0.05 on alpha.
_FEWEST_TO_SPLIT = 3
_HARD_FORECAST = 0.5
_STEADY_OVER = 3
_ROOM_OVER_MINIMUM = 0.2
_RARE, _FEWEST_RARE_CASES = 0.25, 20
_REFIT_GROWTH = 0.08
_REFIT_LEAST, _REFIT_MOST = 20, 20_000


class AdaptivePolicy(Policy):
    """Asks first where the label is most in doubt for the votes already spent.

    Under a budget, every item gets one vote before any gets a second. Machine votes that have proved
    useful count as a first voter, and as the only one where they have proved sure enough.
    """

    method, stops_early = "sequential", True
    thrifty: ClassVar[bool] = True  # Whether a budget makes it stop workers on less proof.

    @property
    def fresh(self) -> tuple[int, float]:
        return 1, float(self.voting.budget_votes is not None)

    def in_words(self, sample: int) -> str:
        voting = self.voting
        return (
            "An item's label is the answer that attentive workers would most often give, estimated by a "
            "vote weighted by each worker's attention and corrected for their steady leanings. Votes were "
            f"collected for an item until its label was at least {percent(voting.confidence)} likely, until "
            f"it had {counted(voting.most_votes, 'vote')}, or until it had three and the rest were unlikely "
            f"to settle it. A random reliability sample of {counted(sample, 'item')} was to receive "
            f"{counted(voting.votes, 'vote')} each regardless."
        )

    def sample_size(self, n_items: int, machine: bool = False) -> int:
        """By default it takes at most a quarter of a budget, and is never why another item gets no vote,
        unless a machine labels those or a goal passes over them."""
        voting = self.voting
        if voting.reliability_sample is not None:
            return min(voting.reliability_sample, n_items)
        size = min(-(-n_items // 10), _LARGEST_DEFAULT_SAMPLE)
        if voting.budget_votes is None:
            return size
        spare = voting.budget_votes - n_items
        room = spare // voting.votes if spare >= 0 and not (machine or voting.goal) else size
        return min(size, voting.budget_votes // (4 * voting.votes), room)

    def weigh(self, beliefs: Beliefs, evidence: Evidence) -> Trial:
        trial = try_machine(evidence, lambda votes: beliefs.chances(Evidence(votes)), self.tuning)
        return replace(trial, trust=trial.trust_at(self.voting.confidence))

    def gold_due(self, rules: Assignments, scores: Sequence[Score]) -> int:
        """A steady worker gets two fifths of the gold.

        Steady means that their last assignment, and their last three together, scored at least halfway from
        the minimum to perfect. So one slip brings all the gold back, and a worker who starts to tire is soon
        measured properly again.
        """
        recent = cumulative(scores[-_STEADY_OVER:])
        if recent is None or recent.items < rules.gold:
            return rules.gold
        steady = all(score.reaches(round((1 + rules.minimum) / 2, 6)) for score in (scores[-1], recent))
        return math.ceil(2 * rules.gold / 5) if steady else rules.gold

    def next_refit(self, votes: int) -> float:
        return votes + min(max(_REFIT_LEAST, int(_REFIT_GROWTH * votes)), _REFIT_MOST)

    def score_rules(self, rules: Assignments, beliefs: Beliefs | None) -> Assignments:
        """Where gold is so hard that the crowd itself scores near the minimum, that is lowered to three
        fifths of the way from a guesser's score to the crowd's, and the warning with it."""
        if beliefs is None:
            return rules
        fair = math.floor(100 * (0.4 * beliefs.crowd.luck + 0.6 * beliefs.crowd.gold_score)) / 100
        if fair >= rules.minimum or beliefs.crowd.gold_score >= rules.minimum + _ROOM_OVER_MINIMUM:
            return rules
        return rules.model_copy(update={"minimum": fair, "warning": rules.warning * fair / rules.minimum})

    def refit(self, evidence: Evidence, working: Bools, start: Beliefs | None = None) -> Refit:
        """Workers are stopped for guessing more than the crowd does; a leaning does not lower their level.

        Under a budget a weak vote takes a better one's place, so less proof is asked. Enough of the best
        always remain to give an item all its votes. Hard items go first to the better half of those who go
        on, as Wu et al. (2021) propose.
        """
        tuning, voting = self.tuning, self.voting
        beliefs = checked(learn(evidence, tuning, start), evidence, voting.confidence)
        level, given = beliefs.workers.attention, np.bincount(evidence.votes.worker, minlength=len(working))
        usual, working = float(np.average(level, weights=given)), working & (given > 0)
        weak = beliefs.workers.chance_under(tuning.guessing * usual) > tuning.sure_of_guessing
        if voting.budget_votes is not None and self.thrifty:
            weak |= level < tuning.thrifty * usual
        if (unusual := 1 - beliefs.crowd.answers.max()) < _RARE:  # Only the rare cases show who attends.
            weak &= given * unusual >= _FEWEST_RARE_CASES
        weak[np.argsort(np.where(working, -level, np.inf))[: max(voting.votes, voting.most_votes)]] = False
        return Refit(beliefs, weak & working, level > np.median(level[~weak]))

    def judge(self, beliefs: Beliefs, evidence: Evidence, facts: ItemFacts) -> Verdicts:
        votes = evidence.votes
        fit, n, counts = Fit(votes, beliefs.chances(evidence)), votes.per_item(), votes.counts()
        heard, enough = n < 0, (n > 1) | self._has_proven_voter(beliefs, votes)
        if beliefs.trust and evidence.machine:
            chances = beliefs.trust.calibration.chances(evidence.machine)
            fit, heard = beliefs.trust.joined(fit, evidence.machine, chances), ~np.isnan(chances[:, 0])
            enough |= heard & (fit.confidence >= beliefs.trust.bar)
        settled = (fit.confidence >= self.voting.confidence) & enough
        done = settled | self._out_of_reach(beliefs, fit, n, counts.max(axis=1)) | facts.given_up | facts.full
        priority = np.where(
            n + heard > 0, (1 - fit.confidence) / np.sqrt(np.maximum(n + heard, 1)), self.fresh[1]
        )
        vote, label = votes.ticks()
        item = votes.item[vote]
        unanimous = np.bincount(item, counts[item, label] < n[item], len(n)) == 0
        # Sending a sample item to strong workers would bias the agreement figures.
        hard = ~facts.full & np.where(n > 0, ~unanimous, facts.forecast >= _HARD_FORECAST)
        return self._verdicts(fit, facts, settled, n + ~done, priority, hard, heard)

    def _has_proven_voter(self, beliefs: Beliefs, votes: Votes) -> Bools:
        """In a good crowd a newcomer is probably right, but one never checked could spoil any number."""
        proven = beliefs.workers.chance_under(beliefs.crowd.attention / 2) < self.tuning.unproven
        return np.asarray(np.bincount(votes.item, proven[votes.worker], votes.n_items) > 0)

    def _out_of_reach(self, beliefs: Beliefs, fit: Fit, n: Ints, top: Floats) -> Bools:
        """Whether the votes still allowed would fall short of settling each item, even with some luck.

        They are taken to divide as the item's votes have so far, and then to be a standard deviation kinder.
        """
        tuning, confidence = self.tuning, fit.confidence
        worth = beliefs.weight(beliefs.crowd.attention) * beliefs.heat
        worth /= tuning.caution + 3 * tuning.shared_error
        left, wanted = np.maximum(self.voting.most_votes - n, 0), self.voting.confidence
        lead = left * (2 * (top + 1) / (n + 2) - 1) + np.sqrt(left)
        odds = np.log(np.maximum(confidence, 1e-9) / np.maximum(1 - confidence, 1e-9)) + lead * worth
        return np.asarray((left == 0) | ((n >= _FEWEST_TO_SPLIT) & (odds < np.log(wanted / (1 - wanted)))))
