"""What ambiguous items do to a classifier: the swapping experiment of Räbiger et al. (2018)."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from crowdwise.core import progress
from crowdwise.core.votes import Floats, Ints
from crowdwise.text.base import threads
from crowdwise.text.features import Featuriser

FEWEST_ITEMS = 20
_LARGEST_MIX = 2200  # The paper's size. Several labellings share it, to bound the time.
_FOLDS, _RUNS, _TREES, _AXES = 10, 3, 60, 48
_TEST_SHARE = 0.25


def dense_features(texts: Sequence[str], featuriser: Featuriser) -> Floats:
    """The shared features' main axes, which suit a forest. They are found without any label."""
    features = featuriser.fit_transform(texts)
    return np.asarray(
        TruncatedSVD(min(_AXES, min(features.shape) - 1), random_state=0).fit_transform(features)
    )


def _forest(features: Floats, labels: Ints, train: Ints, test: Ints, seed: int) -> Floats:
    forest = RandomForestClassifier(_TREES, class_weight="balanced", min_samples_leaf=2, random_state=seed)
    forest.fit(features[train], labels[train])
    chances = np.zeros((len(test), labels.max() + 1))
    chances[:, forest.classes_] = forest.predict_proba(features[test])
    return chances


def _macro_auc(truth: Ints, chances: Floats, classes: Ints) -> float | None:
    usable = [k for k in classes if k < chances.shape[1] and 0 < (truth == k).sum() < len(truth)]
    return float(np.mean([roc_auc_score(truth == k, chances[:, k]) for k in usable])) if usable else None


def swap_in(
    features: Floats,
    labellings: Sequence[Ints],
    clear: Ints,
    ambiguous: Ints,
    shares: Sequence[float],
    seed: int,
) -> pl.DataFrame:
    """Swap clear items for ambiguous ones in a set of fixed size, and score a forest on each mix.

    One row for each `labelling` (its index), `protocol`, `run` and `share`, with the mix's number of
    `items` and the macro one-against-the-rest `auc`. The "cross-validated" protocol is the paper's: ten
    folds within the mix. It makes the test folds noisier too, so "fixed test set" trains on the mix and
    always tests on the same quarter of all items, as the last labelling has them. Swaps are nested
    within a run. Classes with under five clear items are trained on but not scored.
    """
    rng, rows = np.random.default_rng(seed), []
    classes = np.flatnonzero(np.bincount(labellings[-1][clear]) >= 5)
    steps = _RUNS * 2 * len(shares) * len(labellings)
    with (
        ThreadPoolExecutor(threads()) as pool,
        progress.step("Swapping in ambiguous items", steps) as advance,
    ):
        for run in range(_RUNS):
            pools = rng.permutation(clear), rng.permutation(ambiguous)
            for protocol, held in (("cross-validated", 0.0), ("fixed test set", _TEST_SHARE)):
                (tested, easy), (tested_too, hard) = (np.split(p, [int(held * len(p))]) for p in pools)
                test = np.concatenate([tested, tested_too])
                size = min(len(easy), int(len(hard) / max(shares)), _LARGEST_MIX // len(labellings))
                trained = rng.permutation(size) % _FOLDS != np.arange(_FOLDS)[:, None]
                for share in shares:
                    swapped = int(share * size)
                    mix = np.concatenate([hard[:swapped], easy[swapped:size]])
                    folds = [(mix, test)] if held else [(mix[part], mix[~part]) for part in trained]
                    scored = np.concatenate([part for _, part in folds])
                    for index, labels in enumerate(labellings):
                        grown = [pool.submit(_forest, features, labels, a, b, run) for a, b in folds]
                        chances = np.vstack([forest.result() for forest in grown])
                        auc = _macro_auc((labellings[-1] if held else labels)[scored], chances, classes)
                        rows.append((index, protocol, run, share, size, auc))
                        advance(1)
    schema = ["labelling", "protocol", "run", "share", "items", "auc"]
    return pl.DataFrame(rows, schema=schema, schema_overrides={"auc": pl.Float64}, orient="row")
