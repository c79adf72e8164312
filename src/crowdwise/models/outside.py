"""What `auto` takes from outside the votes. Both functions correct `scores`, the labels' log odds."""

import numpy as np

from crowdwise.core.votes import Floats
from crowdwise.models.fit import softmax
from crowdwise.models.panel import Panel
from crowdwise.models.tuning import Tuning

_POWERS = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0)  # How strongly an outside prediction may count.
_FEWEST_GOLD = 5  # Items of a label, before they say anything of the experts' standard for it.
_SAMPLE = 20_000  # Items from which the labels' shares are taken.


def lift_from_opinions(panel: Panel, scores: Floats, opinions: list[Floats]) -> Floats | None:
    """The log of each opinion against its mean, times the power that best predicts the votes, summed.

    A power must beat 0 by two standard errors. None if no opinion's does.
    """
    if not opinions:
        return None
    chances, total = panel.posterior(scores.copy()), None
    rates = chances.mean(axis=1, keepdims=True) + 1e-9
    likelihood, base = chances / rates, np.log(rates)
    for opinion in opinions:
        shares = opinion + 0.02 / panel.n_labels
        lift, before = np.log(shares / shares.mean(axis=1, keepdims=True)), 0 if total is None else total
        fits = np.stack(
            [np.log((softmax(power * lift + before + base, 0) * likelihood).sum(axis=0)) for power in _POWERS]
        )
        best = int(fits.sum(axis=1).argmax())
        gain = fits[best] - fits[0]
        if gain.mean() > 2 * gain.std() / np.sqrt(len(gain)) + 1e-9:
            total = before + _POWERS[best] * lift
    return total


def shift_to_gold(panel: Panel, tuning: Tuning, scores: Floats) -> Floats:
    """What to add to each label's log odds, where the experts give it more or less readily than the crowd.

    These are the intercepts of a logistic regression on the known items. Gold is rarely a fair sample, so
    each label's items weigh as much as that label's share of the other items.
    """
    shift, graded = np.zeros(panel.n_labels), np.bincount(panel.known_labels, minlength=panel.n_labels)
    shown = graded >= _FEWEST_GOLD
    if shown.sum() < 2 or not panel.unknown.any():
        return shift
    kept = shown[panel.known_labels]
    truth = np.flatnonzero(shown)[:, None] == panel.known_labels[kept]
    gold = scores[np.ix_(shown, panel.known_items[kept])]
    others = np.flatnonzero(panel.unknown)
    rest = scores[np.ix_(shown, others[:: 1 + len(others) // _SAMPLE])]
    for _ in range(20):
        weight = (softmax(rest + shift[shown, None], 0).mean(axis=1) / graded[shown]) @ truth
        weight *= weight.sum() / (weight @ weight)  # Uneven weights are worth fewer items (Kish 1965).
        chances = softmax(gold + shift[shown, None], 0)
        slope = (truth - chances) @ weight - tuning.standard_prior * shift[shown]
        shift[shown] += slope / (2 * (chances * (1 - chances)) @ weight + tuning.standard_prior)
    shift[shown] -= shift[shown].mean()
    return shift
