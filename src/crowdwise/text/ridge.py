"""Ridge regression from features to many targets at once, with exact leave-one-out predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from sklearn.utils.extmath import safe_sparse_dot

from crowdwise.core.votes import Bools, Floats, Ints
from crowdwise.text.features import Block

_LARGEST_PART = 4000
_SEARCH_ITEMS = 800
# The first of each is the default. A smaller gain than `_CLEAR_GAIN` over it is mostly luck.
_PENALTIES = (4.0, 1.0, 16.0)
_WEIGHTS = (1.0, 0.25, 4.0)
_CLEAR_GAIN = 0.02
_COMMON = 0.03


@dataclass(frozen=True, eq=False)
class Linear:
    """A fitted linear model: weights by feature group, shape (features, targets), and an intercept."""

    weights: dict[str, Floats]
    intercept: Floats

    def predict(self, blocks: Mapping[str, Block]) -> Floats:
        """The targets, shape (n_texts, targets)."""
        return np.asarray(
            sum(blocks[name] @ weight for name, weight in self.weights.items()) + self.intercept
        )


def gram(blocks: Mapping[str, Block], mix: Mapping[str, float], rows: Ints | slice = slice(None)) -> Floats:
    """The dot product of every two of these rows, summed over the groups of `mix` with its weights."""
    dense, rare = [], []
    for name, weight in mix.items():
        block = blocks[name][rows] * np.float32(np.sqrt(weight))
        if sparse.issparse(block):
            # A few common columns cause most of a sparse product's work, and multiply far faster when dense.
            seen = np.bincount(block.indices, minlength=block.shape[1])
            common = seen > _COMMON * block.shape[0]
            rare.append(block[:, ~common])
            block = block[:, common].toarray()
        dense.append(block)
    whole = np.hstack(dense)
    del dense, block  # Each is about as large as the result.
    products: Floats = whole @ whole.T
    del whole
    if rare:
        rest = sparse.hstack(rare, format="csr")
        products += safe_sparse_dot(rest, rest.T.tocsr(), dense_output=True)
    return products


def _solve(kernel: Floats, targets: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """The dual coefficients, and leave-one-out predictions (Rasmussen and Williams 2006, equation 5.12)."""
    system = kernel + np.float32(1)  # The constant feature, so that no item's own target is in its mean.
    system[np.diag_indices_from(system)] += noise
    factor, _ = lapack.spotrf(system.T, lower=True, overwrite_a=True)
    inverse, _ = lapack.strtri(factor, lower=True, overwrite_c=True)
    dual = inverse.T @ (inverse @ targets.astype(np.float32))
    return dual, targets - dual / np.einsum("ij,ij->j", inverse, inverse)[:, None]


def search(
    blocks: Mapping[str, Block], targets: Floats, noise: Floats, rows: Ints
) -> tuple[dict[str, float], float]:
    """The groups' weights and the penalty with the least leave-one-out error on the first of these rows."""
    rows = rows[:_SEARCH_ITEMS]
    grams = {name: gram(blocks, {name: 1}, rows) for name in blocks}
    centred = targets[rows] - targets[rows].mean(axis=0)

    @cache
    def error(weights: tuple[float, ...], penalty: float) -> float:
        kernel = np.asarray(
            sum(grams[name] * np.float32(each) for name, each in zip(grams, weights, strict=True))
        )
        left_out = _solve(kernel, centred, penalty * noise[rows])[1]
        return float((((left_out - centred) ** 2).sum(axis=1) / noise[rows]).sum())

    def best(*candidates: tuple[dict[str, float], float]) -> tuple[dict[str, float], float]:
        errors = np.array([error(tuple(mix.values()), penalty) for mix, penalty in candidates])
        errors[0] *= 1 - _CLEAR_GAIN
        return candidates[errors.argmin()]

    mix, penalty = best(*((dict.fromkeys(blocks, 1.0), penalty) for penalty in _PENALTIES))
    for name in blocks:
        mix, _ = best(*(({**mix, name: weight}, penalty) for weight in _WEIGHTS))
    return mix, penalty


class Ridge:
    """Ridge regression solved in the dual, once for each of several training subsets, of which the last holds
    the others.

    The penalty is the product of the item's `noise` and the target's entry of `strengths`.
    Past a few thousand items it averages models of random parts, each with its share of the penalty
    (Zhang, Duchi and Wainwright 2013). The more items there are, the smaller the parts, to bound the time.
    """

    def __init__(
        self,
        blocks: Mapping[str, Block],
        mix: Mapping[str, float],
        targets: Floats,
        noise: Floats,
        strengths: Floats,
        subsets: Sequence[Bools],
        rng: np.random.Generator,
    ) -> None:
        self._blocks, self._mix = blocks, mix
        self._means = [targets[subset].mean(axis=0) for subset in subsets]
        self._duals = np.zeros((len(subsets), *targets.shape), dtype=np.float32)
        self._own_parts = np.zeros_like(self._duals)
        size = max(_LARGEST_PART * min(np.sqrt(_LARGEST_PART / len(targets)), 1), _LARGEST_PART / 4)
        parts: list[Ints] = np.array_split(rng.permutation(len(targets)), int(np.ceil(len(targets) / size)))
        for part in (each[subsets[-1][each]] for each in parts):
            kernel = gram(blocks, mix, part)
            for index, subset in enumerate(subsets):
                rows = part[inside := subset[part]]
                centred = targets[rows] - self._means[index]
                square = kernel if inside.all() else kernel[inside].compress(inside, axis=1)
                for strength in np.unique(strengths):
                    columns, penalty = strengths == strength, strength * noise[rows] / len(parts)
                    dual, left_out = _solve(square, centred[:, columns], penalty)
                    fitted, cells = centred[:, columns] - penalty[:, None] * dual, np.ix_(rows, columns)
                    self._duals[index][cells] = dual / len(parts)
                    self._own_parts[index][cells] = (fitted - left_out) / len(parts)

    def model(self, subset: int) -> tuple[Linear, Floats]:
        """The model of one subset, and its predictions with each of its training items left out in turn.

        The model is in double precision, so that no rounding error can tell one batch from another.
        """
        dual = self._duals[subset]
        weights = {name: self._blocks[name].T @ dual * weight for name, weight in self._mix.items()}
        quick = Linear(weights, self._means[subset] + dual.sum(axis=0))
        exact = Linear({name: weight.astype(float) for name, weight in weights.items()}, quick.intercept)
        return exact, quick.predict(self._blocks) - self._own_parts[subset]
