"""Logistic regression on scores that each item has for each label, with a normal prior on the weights."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from crowdwise.core.votes import Bools, Floats, Ints
from crowdwise.models.fit import softmax


@dataclass(frozen=True, eq=False)
class Terms:
    """What the labels' log-odds are made of.

    Each of the `values`, (n_terms, n_items, n_labels), has one weight for all labels and one more for each.
    Each column of `signs`, (n_items, n_signs), has a weight for each label. With `multi`, every label is a
    yes-or-no question of its own.
    """

    values: Floats
    signs: Floats
    multi: bool

    def of_items(self, rows: Ints | Bools) -> Self:
        return replace(self, values=self.values[:, rows], signs=self.signs[rows])

    def weights(self, shared: Floats, own: Floats | float, signs: Floats | float) -> Floats:
        """A figure for every weight, such as its prior, from one for each term and sign."""
        n_terms, _, size = self.values.shape
        by_label = np.append(np.broadcast_to(own, n_terms), np.broadcast_to(signs, self.signs.shape[1]))
        return np.append(shared, np.repeat(by_label, size))

    def scores(self, weights: Floats) -> Floats:
        n_terms, _, size = self.values.shape
        by_label = weights[n_terms:].reshape(-1, size)
        own = weights[:n_terms, None] + by_label[:n_terms]
        return np.asarray(np.einsum("fik,fk->ik", self.values, own) + self.signs @ by_label[n_terms:])

    def chances(self, weights: Floats) -> Floats:
        return chances_of(self.scores(weights), self.multi)

    def fitted(
        self, wanted: Floats, mean: Floats, spread: Floats, *, positive: Bools | None = None
    ) -> Floats:
        """The likeliest weights, given the chances `wanted` and each weight's prior `mean` and `spread`.

        `positive` marks the terms whose shared weight cannot be under 0.
        """
        from scipy.optimize import Bounds, minimize

        if not len(wanted):
            return mean

        def loss(steps: Floats) -> tuple[float, Floats]:
            scores = self.scores(mean + spread * steps)
            top = scores.max(axis=1, keepdims=True)
            totals = (
                np.logaddexp(0, scores)
                if self.multi
                else top + np.log(np.exp(scores - top).sum(axis=1, keepdims=True))
            )
            error = np.exp(scores - totals) - wanted
            own = np.einsum("fik,ik->fk", self.values, error)
            slope = np.concatenate([own.sum(axis=1), own.ravel(), (self.signs.T @ error).ravel()])
            return totals.sum() - np.vdot(wanted, scores) + steps @ steps / 2, spread * slope + steps

        least = np.full(len(mean), -np.inf)
        if positive is not None:
            bound = np.flatnonzero(positive & (spread[: len(positive)] > 0))
            least[bound] = -mean[bound] / spread[bound]
        with one_thread():
            found = minimize(
                loss,
                np.zeros(len(mean)),
                jac=True,
                method="L-BFGS-B",
                bounds=Bounds(least),
                options={"ftol": 1e-7},
            )
        return np.asarray(mean + spread * found.x)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """On matrices of our sizes, BLAS's threads spend more time waiting for each other than they save."""
    limit: AbstractContextManager[Any] = _libraries().limit(limits=1, user_api="blas")
    return limit


def chances_of(scores: Floats, multi: bool) -> Floats:
    """From the labels' log-odds to their chances."""
    return 0.5 + 0.5 * np.tanh(scores / 2) if multi else softmax(scores.copy())


def log_odds(chances: Floats, multi: bool, least: float = 1e-4) -> Floats:
    """The reverse of `chances_of`, taking no chance to be under `least`."""
    logs = np.log(np.maximum(chances, least))
    return np.asarray(
        logs - (np.log(np.maximum(1 - chances, least)) if multi else logs.mean(axis=-1, keepdims=True))
    )
