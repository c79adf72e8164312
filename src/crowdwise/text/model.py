"""What the classifier and the forecaster share: learning from voted texts, and checking what was learnt."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from crowdwise.core import progress
from crowdwise.core.errors import InputError
from crowdwise.core.votes import Bools, Floats, Ints
from crowdwise.models.regression import one_thread
from crowdwise.text import DEFAULT_ENCODER, ridge, saving
from crowdwise.text.base import as_texts, batches
from crowdwise.text.features import Block, Featuriser
from crowdwise.text.reading import Guess, Readout
from crowdwise.text.skill import Accuracy, explained, label_accuracy
from crowdwise.text.targets import FEWEST_TEXTS, Targets
from crowdwise.text.tokens import LINK

_FOLDS = 5
_ENOUGH_TESTED = 2000
_FOLDS_TO_KEEP = 10  # With so many, the model that is tested has lost too little to be worth replacing.
_MOST_READ = 5000  # The second stage has few weights, and gains nothing from more texts.
_MOST_TARGETS = 32
_SPREAD_PENALTY = 4  # The spread of a few votes is far noisier than their shares.


@dataclass(frozen=True, eq=False)
class Folds:
    """Cross-validation on some `rows`: for each training size, a guess at each from the folds without it."""

    rows: Ints
    targets: Targets
    sizes: list[int]
    guesses: list[Guess]


@dataclass(kw_only=True, eq=False, repr=False)
class TextModel(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Ridge regression predicts each label's share of the votes, and their spread. A second stage reads
    calibrated chances off its leave-one-out predictions, and off a machine's opinion where there is one."""

    features: str | Sequence[str] = "default"
    encoder: str | None = DEFAULT_ENCODER
    query: str = ""
    lexicon: Mapping[str, float] | None = None
    vectors: Mapping[str, Floats] | None = None
    seed: int = 0

    # The folds are trained on one in so many of their texts, for a learning curve, and last on all.
    _CURVE: ClassVar[tuple[int, ...]] = (1,)

    def _learn(
        self, texts: list[str], given: Targets, judged: Bools | None, opinion: Floats | None
    ) -> tuple[list[str], Targets, Folds]:
        """Fit and check. Gives the distinct voted texts, their targets, and the check."""
        self.n_labels_, self.multi_ = given.shares.shape[1], given.answers.multi
        given = replace(
            given,
            judged=given.judged & (True if judged is None else judged),
            opinion=self._opinion(opinion, len(texts)),
        )
        voted = given.votes > 0
        first, copy_of = distinct([texts[row] for row in np.flatnonzero(voted)])
        if len(first) < FEWEST_TEXTS:
            raise InputError(
                f"A text model needs votes on at least {FEWEST_TEXTS} different texts, and found "
                f"{len(first)}. A few hundred make a useful one."
            )
        known, targets = (
            [texts[row] for row in np.flatnonzero(voted)[first]],
            given.take(voted).merged(copy_of),
        )
        settings = {name: getattr(self, name) for name in ("encoder", "query", "lexicon", "vectors", "seed")}
        self.featuriser_, rng = Featuriser(self.features, **settings), np.random.default_rng(self.seed)
        with one_thread():
            folds, raw = self._fit_checked(known, targets, rng)
            unseen = self.reading_(raw, targets.opinion)
        tested = folds.guesses[-1]
        # Shares serve as evidence on an item, so they come from the model that has learnt most.
        unseen.put(folds.rows, replace(unseen.take(folds.rows), split=tested.split, chances=tested.chances))
        self.accuracy_: Accuracy = label_accuracy(folds.targets, tested.chances)
        self.text_accuracy_ = label_accuracy(folds.targets, tested.text_shares)
        self.share_skill_ = explained(folds.targets.shares, tested.text_shares)
        self.oof_ = Guess.blank(len(texts), self.n_labels_)
        self.oof_.put(voted, unseen.take(copy_of))
        if not voted.all():
            self.oof_.put(
                ~voted, self.guess([texts[row] for row in np.flatnonzero(~voted)], given.opinion[~voted])
            )
        return known, targets, folds

    def _fit_checked(
        self, texts: list[str], targets: Targets, rng: np.random.Generator
    ) -> tuple[Folds, Floats]:
        """Each fold has its own vocabularies, scales, search and stages, so that no text predicts itself.

        The folds stop once enough texts are tested. Gives the kept first stage's predictions too.
        """
        read, telling = self.featuriser_.read(texts), int(targets.telling.sum())
        n_folds = max(_FOLDS, telling // _ENOUGH_TESTED)
        runs = min(math.ceil(_ENOUGH_TESTED * n_folds / telling), n_folds)
        # Which texts are tested does not depend on their labels, so a form's questions share them.
        strata = (targets.split >= 0.5) & (runs == n_folds)
        order = np.lexsort((rng.random(len(texts)), strata, targets.telling))
        turn, fold = np.divmod(np.argsort(order), n_folds)
        lefts = [fold == each for each in range(runs)]
        if n_folds < _FOLDS_TO_KEEP:
            lefts.append(fold < 0)
        guesses = [Guess.blank(len(texts), self.n_labels_) for _ in self._CURVE]
        with progress.step("Learning from the votes", len(lefts)) as advance:
            for left in lefts:
                own = read if left is lefts[-1] else {name: block.copy() for name, block in read.items()}
                blocks = self.featuriser_.fit_read(texts, own, ~left)
                subsets = [~left & (turn % step == 0) for step in (self._CURVE if left.any() else [1])]
                for guess, stages in zip(guesses, _stages(blocks, targets, subsets, rng), strict=False):
                    self.linear_, self.reading_, raw = stages
                    guess.put(left, self.reading_(raw[left], targets.opinion[left]))
                del blocks  # Or two folds' would be in memory.
                advance(1)
        rows = np.flatnonzero(fold < runs)
        sizes = [int(((fold > 0) & (turn % step == 0)).sum()) for step in self._CURVE]
        return Folds(rows, targets.take(rows), sizes, [guess.take(rows) for guess in guesses]), raw

    @property
    def advised_(self) -> bool:
        """Whether it has learnt to read a machine's opinion."""
        return self.reading_.advised is not None

    def _opinion(self, opinion: Floats | None, n_texts: int) -> Floats:
        shape = n_texts, self.n_labels_
        if opinion is not None and np.shape(opinion) != shape:
            raise InputError(
                f"The opinion must hold each label's chance for each text, in the shape {shape}."
            )
        return np.broadcast_to(np.nan, shape) if opinion is None else np.asarray(opinion, dtype=float)

    def guess(self, X: Iterable[str], opinion: Floats | None = None) -> Guess:
        """Each text's chance of a `split`, its labels' `shares` of the votes, and their `chances` of winning.

        `opinion` is as in `fit`.
        """
        check_is_fitted(self)
        texts = as_texts(X)
        with one_thread():
            raw = np.vstack(
                [self.linear_.predict(self.featuriser_.blocks(batch)) for batch in batches(texts)]
            )
            return self.reading_(raw, self._opinion(opinion, len(texts)))

    def predict_shares(self, X: Iterable[str], opinion: Floats | None = None) -> Floats:
        """Each label's expected share of the votes, shape (n_texts, n_labels)."""
        return self.guess(X, opinion).shares

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to one file, of plain numbers and text."""
        check_is_fitted(self)
        saving.save(self, path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """The model that `save` wrote. Loading runs no code from the file."""
        return saving.load(cls, path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _stages(
    blocks: Mapping[str, Block], targets: Targets, subsets: Sequence[Bools], rng: np.random.Generator
) -> Iterator[tuple[ridge.Linear, Readout, Floats]]:
    """For each subset both stages, and the first one's predictions for all texts, made without their own
    votes. The last subset holds the others, and settles what they share."""
    train, axes = subsets[-1], None
    if targets.shares.shape[1] > _MOST_TARGETS:
        axes = np.linalg.eigh(np.cov(targets.shares[train].T))[1][:, -_MOST_TARGETS:]
    shares, noise = targets.shares if axes is None else targets.shares @ axes, targets.noise
    mix, penalty = ridge.search(blocks, shares, noise, rng.permutation(np.flatnonzero(train)))
    strengths = penalty * np.array([1] * shares.shape[1] + [_SPREAD_PENALTY])
    models = ridge.Ridge(
        blocks, mix, np.column_stack([shares, targets.spread()]), noise, strengths, subsets, rng
    )
    order = np.lexsort((rng.random(len(noise)), ~targets.judged))
    for index, subset in enumerate(subsets):
        linear, raw = models.model(index)
        rows = order[subset[order]][:_MOST_READ]
        yield linear, Readout(raw[rows], axes, targets.take(rows)), raw


def distinct(texts: Sequence[str] | pl.Series) -> tuple[Ints, Ints]:
    """The first row of each distinct text, and each row's place among those.

    Texts that differ only in case, spacing, links, @names or a leading "RT" are copies of each other.
    """
    series = pl.Series(texts, dtype=pl.String).str.normalize("NFKC").str.to_lowercase()
    # Plain spaces are most of the matches, and go twice as quickly without a pattern.
    bare = series.str.replace_all(rf"^\s*rt\b|{LINK}|@\w+:?", "").str.replace_all(" ", "", literal=True)
    keys = bare.str.replace_all(r"\s", "").rank("dense").to_numpy()
    _, first, copy_of = np.unique(keys, return_index=True, return_inverse=True)
    return first, copy_of
