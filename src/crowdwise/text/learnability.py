"""How well a classifier can learn a set of labels from the texts (Wu et al. 2021)."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import numpy as np
import polars as pl
from scipy import linalg

from crowdwise.core import progress
from crowdwise.core.votes import Ints
from crowdwise.models.regression import one_thread
from crowdwise.text.features import Block, Featuriser
from crowdwise.text.ridge import gram

TEST_TO_TRAIN = 1 / 3
_PENALTIES = (0.3, 1.5, 8.0)


class Learner(Protocol):
    """Knows every text, but has fitted its features on a split's training texts only."""

    def predict(self, labels: Ints, train: Ints, validation: Ints) -> Ints:
        """A class for every text, learned from the `train` rows of `labels`."""


Maker = Callable[[Sequence[str], Ints], Learner]


def _tallies(truth: Ints, guess: Ints) -> Ints:
    """For each class that occurs in `truth`: its hits, its items, and the guesses of it."""
    size, kinds = int(truth.max()) + 1, (truth[truth == guess], truth, guess)
    tallies = np.array([np.bincount(each, minlength=size)[:size] for each in kinds])
    return np.asarray(tallies[:, tallies[1] > 0])


def balanced_accuracy(truth: Ints, guess: Ints) -> float:
    """The mean recall of the classes that occur in `truth`."""
    hits, items, _ = _tallies(truth, guess)
    return float(np.mean(hits / items))


def macro_f1(truth: Ints, guess: Ints) -> float:
    hits, items, guesses = _tallies(truth, guess)
    return float(np.mean(2 * hits / (items + guesses)))


class QuickLearner:
    """Ridge regression on the shared text features, with classes weighted to equal size.

    The penalty is the one of three with the best validation balanced accuracy.
    """

    def __init__(
        self, featuriser: Featuriser, read: Mapping[str, Block], texts: Sequence[str], train: Ints
    ) -> None:
        """`read` is the featuriser's reading of the texts, which all splits share."""
        own = {name: block.copy() for name, block in read.items()}
        blocks = featuriser.fit_read(list(texts), own, np.isin(np.arange(len(texts)), train))
        self._kernel = gram(blocks, dict.fromkeys(blocks, 1)) + np.float32(1)

    def predict(self, labels: Ints, train: Ints, validation: Ints) -> Ints:
        """A class for every text, learned from the `train` rows of `labels`."""
        classes, index, sizes = np.unique(labels[train], return_inverse=True, return_counts=True)
        targets = np.eye(len(classes), dtype=np.float32)[index] - np.float32(1 / len(classes))
        lightness = (sizes[index] / sizes.mean()).astype(np.float32)
        taught, guesses = self._kernel[train], []
        square = taught.take(train, axis=1)
        for penalty in _PENALTIES:
            system = square.copy()
            system[np.diag_indices_from(system)] += penalty * lightness
            factor = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
            dual = linalg.cho_solve(factor, targets, check_finite=False)
            guesses.append(classes[(dual.T @ taught).argmax(axis=0)])
        return np.asarray(
            max(guesses, key=lambda guess: balanced_accuracy(labels[validation], guess[validation]))
        )


def learnability(
    texts: Sequence[str], tasks: Sequence[Ints], learners: Mapping[str, Maker], *, splits: int, seed: int = 0
) -> pl.DataFrame:
    """Train each learner on each task, over the same random 60/20/20 splits of the texts.

    A task gives each text a class, or -1 to leave it out. The result has a row for each `task` (its
    index), `learner` and `split`: the `validation` balanced accuracy, and the test's `balanced_accuracy`
    and `macro_f1`. A split that leaves a task without training, validation or test items has no row.
    """
    rng, rows = np.random.default_rng(seed), []
    with (
        one_thread(),
        progress.step("Measuring learnability", splits * len(learners) * len(tasks)) as advance,
    ):
        for split in range(splits):
            parts = np.split(rng.permutation(len(texts)), [len(texts) * 3 // 5, len(texts) * 4 // 5])
            for name, make in learners.items():
                learner = make(texts, parts[0])
                guesses: dict[bytes, Ints] = {}  # Voting schemes often give the very same labels.
                for task, labels in enumerate(tasks):
                    train, validation, test = (part[labels[part] >= 0] for part in parts)
                    if len(train) and len(validation) and len(test):
                        if labels.tobytes() not in guesses:
                            guesses[labels.tobytes()] = learner.predict(labels, train, validation)
                        guess = guesses[labels.tobytes()]
                        scores = [balanced_accuracy(labels[part], guess[part]) for part in (validation, test)]
                        rows.append((task, name, split, *scores, macro_f1(labels[test], guess[test])))
                    advance(1)
    names = ["task", "learner", "split", "validation", "balanced_accuracy", "macro_f1"]
    return pl.DataFrame(rows, schema=names, orient="row")
