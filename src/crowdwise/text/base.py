"""What the transformers of texts have in common."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from crowdwise.core.errors import InputError
from crowdwise.text.tokens import Tokens, tokenise

_BATCH_TEXTS = 10_000
_BATCH_CHARACTERS = 2_500_000


def as_texts(X: Iterable[str]) -> list[str]:
    """A list, array or series of texts as a list."""
    texts = [] if isinstance(X, str) or len(getattr(X, "shape", ())) > 1 else list(X)
    if not texts and (isinstance(X, str) or np.prod(getattr(X, "shape", (0,)))):
        raise InputError("Give the texts as a list or as one column.")
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"Text {position + 1} is {text!r}. Every text must be a string.")
    return texts


def batches(texts: Iterable[str]) -> Iterator[list[str]]:
    """The texts in order, in batches whose features take little memory. There is always one batch."""
    batch: list[str] = []
    characters = 0
    for text in texts:
        if len(batch) == _BATCH_TEXTS or characters > _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
        batch.append(text)
        characters += len(text)
    yield batch


def threads() -> int:
    return int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)


class TextTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn transformer whose input is a sequence of texts. By default it learns nothing."""

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Do nothing."""
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.requires_fit = type(self).fit is not TextTransformer.fit
        return tags


class TokenTransformer(TextTransformer):
    """A transformer that works on tokens, so that several can share one pass of the tokeniser."""

    def transform(self, X: Iterable[str]) -> Any:
        """The features, one row a text."""
        return self.from_tokens(tokenise(as_texts(X)))

    def from_tokens(self, tokens: Tokens) -> Any:
        """The features of texts that are tokenised already."""
        raise NotImplementedError
