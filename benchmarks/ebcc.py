"""EBCC (Li, Rubinstein and Cohn 2019), to compare with. It is not one of the product's methods.

Each label has subtypes, and each worker a row of confusions for each subtype, so workers can err together.
Mean-field variational Bayes, from one random start where the paper keeps the best of many.
"""

import numpy as np
from scipy.special import digamma

from crowdwise.core.votes import Floats, Votes
from crowdwise.models.fit import softmax
from crowdwise.models.panel import Panel, settle

SUBTYPES = 10
SUBTYPE_PRIOR, RIGHT_PRIOR, WRONG_PRIOR = 0.1, 4, 1


def ebcc(votes: Votes) -> Floats:
    """Each label's chance, shape (n_items, n_labels). Every item has a vote."""
    panel, size = Panel(votes, np.full(votes.n_items, -1)), votes.n_labels
    shares = panel.shares()
    prior = np.repeat(np.where(panel.given, RIGHT_PRIOR, WRONG_PRIOR), SUBTYPES, axis=0)

    def step(subtypes: Floats) -> Floats:
        counts, items = panel.to_pairs(subtypes), subtypes.sum(axis=1).reshape(size, SUBTYPES)
        totals = panel.by_worker(counts) + RIGHT_PRIOR + WRONG_PRIOR * (size - 1)
        confusion = digamma(counts + prior) - digamma(totals)[:, panel.pair_worker]
        labels = items.sum(axis=1)
        rates = digamma(labels + shares.sum(axis=1)) - digamma(labels + SUBTYPE_PRIOR * SUBTYPES)
        rates = rates[:, None] + digamma(items + SUBTYPE_PRIOR)
        return softmax(panel.to_items(confusion) + rates.reshape(-1, 1), 0)

    split = np.random.default_rng(0).dirichlet(np.ones(SUBTYPES), shares.shape).transpose(0, 2, 1)
    fitted = settle(step, (shares[:, None] * split).reshape(size * SUBTYPES, -1), None)
    return fitted.reshape(size, SUBTYPES, -1).sum(axis=1).T
