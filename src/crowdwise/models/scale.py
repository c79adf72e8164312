"""What `auto` adds on a scale, where a vote for one step also speaks for its neighbours."""

import numpy as np

from crowdwise.core.votes import Floats
from crowdwise.models.fit import softmax
from crowdwise.models.panel import Panel
from crowdwise.models.tuning import Tuning

_ROUNDS = 4


def along_scale(panel: Panel, tuning: Tuning, shares: Floats) -> Floats:
    """The steps' `shares`, (n_labels, n_items), blended with the chance that the item's place is each step.

    The longer the scale, the less the commonest of a few votes says, and the more the place counts. A mean
    drifts to the middle, even to a step that few people use. So on a short scale the places only rank the
    items, and each step keeps as many items as it leads on.
    """
    size, (place, doubt) = panel.n_labels, _places(panel, tuning)
    part = min((size / tuning.long_scale) ** 2, 1)
    led = np.bincount(shares.argmax(axis=0), minlength=size).cumsum() / panel.n_items
    edges = np.quantile(place, np.append(0, led))
    ranked = np.interp(place, edges, np.arange(-0.5, size).clip(0, size - 1))
    place = part * place + (1 - part) * ranked
    # A twelfth is the variance of rounding a place to a step.
    near = softmax((np.arange(size)[:, None] - place) ** 2 / (-2 * (doubt + 1 / 12)), 0)
    return part * near + (1 - part) * shares


def _places(panel: Panel, tuning: Tuning) -> tuple[Floats, Floats]:
    """Each item's place on the scale, and its variance.

    A vote is that place, plus the worker's leaning, plus normal noise of the worker's own variance. Both are
    drawn towards the crowd's. Steps count as evenly spaced.
    """
    votes, worker, step = panel.per_worker, panel.pair_worker, panel.pair_answer
    leaning, variance = np.zeros(panel.n_workers), np.full(panel.n_workers, step.var() / 2)
    for _ in range(_ROUNDS):
        given = step - leaning[worker]
        total, weight = panel.to_items(np.stack([given, np.ones(panel.n_pairs)]) / variance[worker])
        place, doubt = total / weight, 1 / weight
        moments = np.stack([place, place**2 + doubt])
        moments[:, panel.known_items] = panel.known_labels, panel.known_labels**2 + 1 / 12
        seen, squares = panel.to_pairs(moments)
        leaning = panel.by_worker(step * panel.pair_votes - seen) / (votes + tuning.scale_prior)
        given = step - leaning[worker]
        missed = panel.by_worker(given**2 * panel.pair_votes - 2 * given * seen + squares)
        variance = (missed + tuning.scale_prior * missed.sum() / votes.sum()) / (votes + tuning.scale_prior)
    return place, doubt
