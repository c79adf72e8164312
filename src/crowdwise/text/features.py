"""The feature groups, joined into one transformer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import compress
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import get_tags

from crowdwise.core import progress
from crowdwise.core.errors import InputError, did_you_mean
from crowdwise.core.votes import Bools, Floats
from crowdwise.text import DEFAULT_ENCODER, hub, paper
from crowdwise.text.base import TextTransformer, TokenTransformer, as_texts, batches
from crowdwise.text.cues import Cues, Tone
from crowdwise.text.encoder import SentenceEncoder
from crowdwise.text.ngrams import CharacterGrams, Tfidf, WordGrams
from crowdwise.text.tokens import tokenise

Block = Any  # One group's features: a dense array or a sparse one.

DEFAULT_GROUPS = ("words", "characters", "tone", "cues", "encoder")
_USERS = {"query": ("query",), "lexicon": ("tone", "lexicons"), "vectors": ("vectors",)}
# The mean squared length of a group's rows, before the forecast's search adjusts it.
_WEIGHTS = {"words": 0.75, "characters": 0.75, "encoder": 2.0}
_USUAL_WEIGHT = 0.07
_LARGEST_DEVIATION = 4
_COLUMNS = 128


@dataclass(eq=False, repr=False)
class Featuriser(TextTransformer):
    """Texts as rows of numbers, scaled so that a linear model can take them as they are.

    `groups` is "default", "paper" (Räbiger et al. 2018, Table I), "all", or a list of groups' names.
    The `encoder` "auto" follows the language of the training texts, and with None nothing is downloaded.
    `query` names the topic, `lexicon` maps words to scores of sentiment, and `vectors` maps words to vectors.
    """

    groups: str | Sequence[str] = "default"
    _: KW_ONLY
    encoder: str | None = DEFAULT_ENCODER
    query: str = ""
    lexicon: Mapping[str, float] | None = None
    vectors: Mapping[str, Floats] | None = None
    seed: int = 0

    def _parts(self) -> dict[str, TextTransformer]:
        ours: dict[str, TextTransformer | None] = {
            "words": WordGrams(),
            "characters": CharacterGrams(),
            "tone": Tone(self.lexicon),
            "cues": Cues(),
            "encoder": SentenceEncoder(self.encoder_) if self.encoder_ else None,
        }
        papers: dict[str, TextTransformer | None] = {
            "polarity": paper.Polarity(),
            "lexicons": paper.Lexicons(self.lexicon),
            "rarity": paper.Rarity(),
            "grammar": paper.Grammar(),
            "surface": paper.Surface(),
            "query": paper.Query(self.query) if self.query else None,
            "topics": paper.Topics(self.seed),
            "vectors": paper.Vectors(self.vectors, self.seed),
        }
        parts = ours | papers
        default = [*DEFAULT_GROUPS, "query", *(["vectors"] if self.vectors else [])]
        sets = {"default": default, "paper": list(papers), "all": list(parts)}
        asked = [self.groups] if isinstance(self.groups, str) else self.groups
        for name in asked:
            if name not in sets and name not in parts:
                raise InputError(f'Unknown feature group "{name}". {did_you_mean(name, [*sets, *parts])}')
            if name not in sets and parts[name] is None:
                raise InputError(
                    f'The feature group "{name}" needs its {name}. Give one, or leave the group out.'
                )
        chosen = {
            name: part for one in asked for name in sets.get(one, [one]) if (part := parts[name]) is not None
        }
        for setting, users in _USERS.items():
            if getattr(self, setting) and not chosen.keys() & users:
                raise InputError(
                    f"The {setting} would be ignored. Add the feature group {' or '.join(users)}."
                )
        if not chosen:
            raise InputError("Choose at least one feature group.")
        return chosen

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Learn vocabularies and scales from the training texts."""
        self.fit_blocks(X)
        return self

    def fit_blocks(self, X: Iterable[str]) -> dict[str, Block]:
        """Fit, and give the training texts' features by group."""
        texts = as_texts(X)
        return self.fit_read(texts, self.read(texts))

    @progress.step("Reading the texts")
    def read(self, texts: list[str]) -> dict[str, Block]:
        """The slow part of the features, which depends on no training text, so that folds can share it."""
        self.encoder_ = self.encoder and hub.chosen(str(self.encoder), texts)
        return _read(self._parts(), texts)

    def fit_read(
        self, texts: list[str], read: dict[str, Block], train: Bools | None = None
    ) -> dict[str, Block]:
        """Fit to the `train` texts, or to all, and give every text's features. `read` is used up."""
        train = np.ones(len(texts), dtype=bool) if train is None else train
        self.parts_ = self._parts()
        for name, part in self.parts_.items():
            if isinstance(part, Tfidf):
                part.fit_counts(read[name] if train.all() else read[name][train])
            elif name not in read:
                part.fit(list(compress(texts, train)))
        raw = self._raw(texts, read)
        dense = (name for name, block in raw.items() if not sparse.issparse(block))
        self.scales_ = {name: _scales(raw[name], train) for name in dense}
        return self._scaled(raw)

    def blocks(self, X: Iterable[str]) -> dict[str, Block]:
        """The features by group. A text's row does not depend on the other texts."""
        texts = as_texts(X)
        return self._scaled(self._raw(texts, _read(self.parts_, texts)))

    def transform(self, X: Iterable[str]) -> sparse.csr_array:
        """All groups side by side, shape (n_texts, n_features)."""
        return sparse.hstack([sparse.csr_array(block) for block in self.blocks(X).values()], format="csr")

    def _raw(self, texts: list[str], read: dict[str, Block]) -> dict[str, Block]:
        raw = {}
        for name, part in self.parts_.items():
            block = read.pop(name) if name in read else part.transform(texts).astype(np.float32)
            raw[name] = part.from_counts(block) if isinstance(part, Tfidf) else block
        return raw

    def _scaled(self, raw: dict[str, Block]) -> dict[str, Block]:
        for name, block in raw.items():
            if name in self.scales_:
                mean, deviation = self.scales_[name]
                block -= mean
                block /= deviation
                block.clip(-_LARGEST_DEVIATION, _LARGEST_DEVIATION, out=block)
                block /= np.sqrt(block.shape[1])
            block *= np.float32(np.sqrt(_WEIGHTS.get(name, _USUAL_WEIGHT)))
        return raw


def _read(parts: dict[str, TextTransformer], texts: list[str]) -> dict[str, Block]:
    pieces: dict[str, list[Block]] = {
        name: [] for name, part in parts.items() if isinstance(part, Tfidf) or not get_tags(part).requires_fit
    }
    for batch in batches(texts):
        tokens = tokenise(batch)
        for name, blocks in pieces.items():
            if isinstance(part := parts[name], Tfidf):
                block = part.count(tokens)
            else:
                block = (
                    part.from_tokens(tokens) if isinstance(part, TokenTransformer) else part.transform(batch)
                )
            blocks.append(block.astype(np.float32, copy=False))
    return {name: _stacked(pieces.pop(name)) for name in list(pieces)}


def _scales(block: Floats, train: Bools) -> tuple[Floats, Floats]:
    """A few columns at a time, as the encoder's block is most of a fit's memory."""
    pieces = (block[train, start : start + _COLUMNS] for start in range(0, block.shape[1], _COLUMNS))
    mean, deviation = np.hstack([(piece.mean(axis=0), piece.std(axis=0)) for piece in pieces])
    return mean, np.where(deviation > 1e-6, deviation, np.inf)


def _stacked(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    return sparse.vstack(blocks, format="csr") if sparse.issparse(blocks[0]) else np.vstack(blocks)
