"""The analyses that learn from the texts: the forecast, the harm of ambiguous items, and learnability.

scikit-learn is imported only once an analysis is known to have texts, so that a report without them is quick.
"""

from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from crowdwise.core import progress
from crowdwise.core.dataset import Dataset, once
from crowdwise.core.errors import MissingInput, missing_extra
from crowdwise.core.named import NamedVotes
from crowdwise.core.votes import Bools, Floats, Ints
from crowdwise.figures.labels import shares_are_estimated
from crowdwise.figures.scores import has_gold
from crowdwise.figures.workers import model_on_votes, weighted_shares
from crowdwise.stats import convergence
from crowdwise.stats.bootstrap import over_splits, wilson
from crowdwise.stats.disagreement import MIN_VOTES, is_ambiguous
from crowdwise.stats.ties import winners

if TYPE_CHECKING:
    from crowdwise.text.features import Featuriser
    from crowdwise.text.forecast import DisagreementForecaster

FEWEST_TEXTS = 60
MOST_TEXTS = 3000
AS_GIVEN = "labels as given"
_FRESH_SHARE = 0.25
# In characters: the mean length at which the most texts are drawn, and how much of one is encoded.
_FOR_WORDS, _FOR_ENCODER, _ENCODED = 1500, 200, 1200
_FEWEST_OF_A_CLASS = 10


def _drawn(dataset: Dataset, named: NamedVotes, usable: Bools, most: int) -> tuple[Ints, list[str]]:
    """Up to `most` usable items in random order, and their texts. Copies of a text are drawn only once.

    Fewer are drawn where they are long, down to a tenth.
    """
    if dataset.texts is None:
        raise MissingInput("Needs the items' texts: add --items FILE.")
    from crowdwise.text.model import distinct

    items = dataset.with_text(named.items.to_frame("item").with_row_index().filter(usable)).drop_nulls()
    items = items[np.random.default_rng(dataset.options.seed).permutation(items.height)]
    items = items[np.sort(distinct(items["text"].to_list())[0])[:most]]
    length = pl.col("text").str.len_chars().cast(pl.Int64)
    affordable = length.cum_sum() <= most * _FOR_WORDS
    if dataset.options.encoder:
        affordable &= length.clip(0, _ENCODED).cum_sum() <= most * _FOR_ENCODER
    items = items.filter(affordable | (pl.int_range(pl.len()) < most // 10))
    if items.height < FEWEST_TEXTS:
        where = (
            " in the reliability sample" if named is dataset.fair and shares_are_estimated(dataset) else ""
        )
        raise MissingInput(f"Needs at least {FEWEST_TEXTS} voted items with different texts{where}.")
    return items["index"].to_numpy().astype(int), items["text"].to_list()


def _featuriser(dataset: Dataset) -> "Featuriser":
    from crowdwise.text.features import Featuriser

    return Featuriser(encoder=dataset.options.encoder, seed=dataset.options.seed)


def _ambiguous(dataset: Dataset) -> Bools:
    votes = dataset.fair.votes
    return is_ambiguous(votes.counts(), votes.per_item(), threshold=dataset.options.top_share)


def _winners(dataset: Dataset, named: NamedVotes, shares: Floats) -> Ints:
    return winners(shares, named.items.to_list(), named.labels, dataset.options.seed)[0]


@once
def _forecast(dataset: Dataset) -> tuple["DisagreementForecaster", Floats, Bools]:
    """A forecaster, its forecasts for a quarter of the items that it never saw, and how those turned out."""
    named = dataset.fair
    rows, texts = _drawn(dataset, named, named.votes.per_item() >= MIN_VOTES, MOST_TEXTS)
    from crowdwise.text.forecast import DisagreementForecaster

    cut = int(_FRESH_SHARE * len(rows))
    seen = named.votes.of_items(np.isin(np.arange(named.votes.n_items), rows[cut:]))
    with progress.step("Learning the forecast"):
        options, taught = dataset.options, [texts[cut + row] for row in np.argsort(rows[cut:])]
        model = DisagreementForecaster(
            top_share=options.top_share, encoder=options.encoder, seed=options.seed
        )
        model.fit(taught, seen)
        if not model.skill_.measured:
            raise MissingInput("Needs more items of each kind, ambiguous and clear.")
        return model, model.forecast(texts[:cut])[0], _ambiguous(dataset)[rows[:cut]]


def forecast_skill(dataset: Dataset) -> pl.DataFrame:
    """The forecast's `auc` and its interval, after training on so many `items` (the paper's Q1 and Q2).

    The "cross-validated" rows of `check` are the learning curve. The last row is on "fresh items": a
    random quarter, kept out of all fitting and choosing. At most 3,000 items are used. A campaign that
    ran triage gives its own forecast's curve.
    """
    if dataset.fieldwork and (curve := dataset.fieldwork.learning_curve).height:
        return curve.select(pl.lit("cross-validated").alias("check"), pl.all())
    model, forecast, ambiguous = _forecast(dataset)
    from crowdwise.text.skill import measure

    fresh = measure(ambiguous, forecast)
    rows = [{"check": "cross-validated", **row} for row in model.learning_curve_.iter_rows(named=True)]
    if fresh.measured:
        figures = {"items": len(model.texts_), "auc": fresh.auc, "low": fresh.low, "high": fresh.high}
        rows.append({"check": "fresh items", **figures})
    return pl.DataFrame(rows)


def forecast_check(dataset: Dataset) -> pl.DataFrame:
    """Fresh `items` in thirds by forecast: each `third`'s mean `forecast` and its ambiguous `share`."""
    _, forecast, ambiguous = _forecast(dataset)
    thirds = np.array_split(np.argsort(forecast, kind="stable"), 3)
    sizes, hits = np.array([(len(third), ambiguous[third].sum()) for third in thirds]).T
    low, high = wilson(hits, sizes)
    means = {"third": ["low", "medium", "high"], "forecast": [forecast[third].mean() for third in thirds]}
    return pl.DataFrame({**means, "items": sizes, "share": hits / sizes, "low": low, "high": high})


def _swapped(
    dataset: Dataset, clear: Bools, ambiguous: Bools, counts: list[Floats], up_to: float
) -> pl.DataFrame:
    rows, texts = _drawn(dataset, dataset.fair, clear | ambiguous, 2 * MOST_TEXTS)
    from crowdwise.text import swapping

    easy, hard = np.flatnonzero(clear[rows]), np.flatnonzero(ambiguous[rows])
    if min(len(easy), len(hard)) < swapping.FEWEST_ITEMS:
        raise MissingInput(
            f"Needs at least {swapping.FEWEST_ITEMS} items that stay ambiguous, and as many clear ones."
        )
    labellings = [_winners(dataset, dataset.fair, one)[rows] for one in counts]
    features = swapping.dense_features(texts, _featuriser(dataset))
    shares = np.linspace(0, up_to, 6).round(6).tolist()
    runs = swapping.swap_in(features, labellings, easy, hard, shares, dataset.options.seed).drop_nulls()
    if runs.is_empty():
        raise MissingInput("Needs clear items with at least two different labels.")
    auc = pl.col("auc")
    summary = pl.col("items").first(), auc.mean(), auc.min().alias("lowest"), auc.max().alias("highest")
    return runs.group_by("labelling", "protocol", "share", maintain_order=True).agg(*summary)


def classifier_harm(dataset: Dataset, up_to: float = 0.5) -> pl.DataFrame:
    """A random forest's `auc` as ambiguous items take a growing `share` of its `items` (the paper's Q3).

    `auc` is the mean of three runs, from `lowest` to `highest`. The `protocol` is "cross-validated", as
    in the paper, or a "fixed test set". Takes a minute or so.
    """
    votes, ambiguous = dataset.fair.votes, _ambiguous(dataset)
    clear = ~ambiguous & (votes.per_item() >= MIN_VOTES)
    return _swapped(dataset, clear, ambiguous, [votes.counts()], up_to).drop("labelling")


def harm_by_votes(dataset: Dataset, up_to: float = 0.5) -> pl.DataFrame:
    """`classifier_harm` with the same items labelled by more and more `votes` (the paper's Q4b).

    It takes up to five counts from half the votes to all of them, and the items that are ambiguous at
    every one of those counts, or at none.
    """
    votes = dataset.fair.votes
    depth, deep = convergence.common_depth(votes)
    if depth < 4:
        raise MissingInput("Needs at least four votes on most items.")
    depths = np.unique(np.linspace((depth + 1) // 2, depth, 5).round().astype(int))
    flags = convergence.ambiguity_by_depth(votes, dataset.options.top_share)[:, depths - MIN_VOTES]
    never, always = deep.copy(), deep.copy()
    never[deep], always[deep] = ~flags.any(axis=1), flags.all(axis=1)
    runs = _swapped(
        dataset, never, always, [convergence.first_votes(votes, n).counts() for n in depths], up_to
    )
    return runs.select(pl.Series("votes", depths[runs["labelling"]]), pl.exclude("labelling"))


def has_cnn() -> bool:
    """Whether the "cnn" extra is installed."""
    return bool(find_spec("torch") and find_spec("gensim"))


def _tasks(dataset: Dataset, rows: Ints) -> dict[tuple[str, str], Ints]:
    """The items' classes by regrouping and voting scheme: first vote, then regroup."""
    named, tasks = dataset.named, dict[tuple[str, str], Ints]()
    shares = {"majority": named.votes.counts()}
    if not dataset.anonymous:
        shares |= weighted_shares(dataset, named) if has_gold(dataset) else {}
        shares["auto"] = model_on_votes(dataset, named)
    labels = {scheme: _winners(dataset, named, one)[rows] for scheme, one in shares.items()}
    for grouping, groups in {
        AS_GIVEN: {label: label for label in named.labels},
        **dataset.groupings,
    }.items():
        names = sorted(set(groups.values()))
        group = np.array([names.index(groups[label]) if label in groups else -1 for label in named.labels])
        sizes = np.bincount(group[labels["majority"]] + 1, minlength=len(names) + 1)
        group[sizes[group + 1] < _FEWEST_OF_A_CLASS] = -1
        if len(np.unique(group[group >= 0])) > 1:
            tasks |= {(grouping, scheme): group[winner] for scheme, winner in labels.items()}
    if not tasks:
        raise MissingInput(f"Needs two labels with at least {_FEWEST_OF_A_CLASS} items each.")
    return tasks


def learnability(dataset: Dataset, *, splits: int = 10, cnn: bool = False) -> pl.DataFrame:
    """How well the labels can be learned from the texts (Wu et al. 2021, Table 2).

    One row for each `grouping` of the labels, voting `scheme` and `learner`, all on the same random
    60/20/20 splits of at most 3,000 items: test `balanced_accuracy` and `macro_f1`, and the `gain` in
    balanced accuracy over the majority, each with `_low` and `_high`. `best` marks the learner with the
    highest validation score, whose figure is the learnability. Classes with under ten items are left
    out. `cnn` adds the paper's Word2Vec and convolutional network, which takes minutes.
    """
    if cnn and not has_cnn():
        raise missing_extra("cnn", "The convolutional learner")
    rows, texts = _drawn(dataset, dataset.named, dataset.named.votes.per_item() > 0, MOST_TEXTS)
    from crowdwise.text import learnability as learning

    tasks, summary = _tasks(dataset, rows), []
    featuriser = _featuriser(dataset)
    quick = partial(learning.QuickLearner, featuriser, featuriser.read(texts))
    learners: dict[str, learning.Maker] = {"quick": quick}
    if cnn:
        from crowdwise.text.cnn import ConvolutionalLearner

        learners["cnn"] = partial(ConvolutionalLearner, seed=dataset.options.seed)
    runs = learning.learnability(
        texts, list(tasks.values()), learners, splits=splits, seed=dataset.options.seed
    )
    keys = pl.DataFrame(list(tasks), ["grouping", "scheme"], orient="row")[runs["task"]]
    score = pl.col("balanced_accuracy")
    baseline = score.filter(pl.col("scheme") == "majority").first().over("grouping", "learner", "split")
    runs = (
        runs.hstack(keys).with_columns(gain=score - baseline).drop_nulls().sort("task", maintain_order=True)
    )
    for (grouping, scheme, learner), part in runs.group_by(
        "grouping", "scheme", "learner", maintain_order=True
    ):
        labels = tasks[grouping, scheme]
        row = {
            "grouping": grouping,
            "scheme": scheme,
            "learner": learner,
            "validation": part["validation"].mean(),
        }
        row |= {"items": int((labels >= 0).sum()), "classes": len(np.unique(labels[labels >= 0]))}
        for name, least in (("balanced_accuracy", 0), ("macro_f1", 0), ("gain", -1)):
            mean = over_splits(part[name].to_numpy(), learning.TEST_TO_TRAIN)
            ends = [None if end is None else min(max(end, least), 1.0) for end in (mean.low, mean.high)]
            row |= {name: mean.value, f"{name}_low": ends[0], f"{name}_high": ends[1]}
        summary.append(row)
    best = pl.col("validation").rank("ordinal", descending=True).over("grouping", "scheme") == 1
    return pl.DataFrame(summary).with_columns(best=best)
