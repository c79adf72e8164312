"""What a share rests on: the corpus, its random sample, whose judgement that is, and hints at the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from crowdwise.core.dataset import Dataset, once
from crowdwise.core.errors import InputError, MissingInput
from crowdwise.core.votes import Bools, Floats, Votes
from crowdwise.core.wording import counted, quoted
from crowdwise.figures import hints
from crowdwise.figures.fitting import final_labels, fit
from crowdwise.figures.tables import step_values
from crowdwise.stats.convergence import first_votes
from crowdwise.stats.estimation import FEWEST_FOR_HINTS, Sample, untypical
from crowdwise.stats.shares import wins

FEWEST_GOLD = 50
_NEARLY_ALL = 0.9
_FEWEST_ALONE = 30  # Sampled items.
# In standard errors. Gold is often picked for being clear, so less proof is asked of that.
_PICKED_VOTES, _PICKED_GOLD = 5, 3.5


@dataclass(frozen=True, eq=False)
class Basis:
    """Outcomes and hints have a column for each label, and on a scale one more for the rating, from 0 to 1.

    Attributes:
        judge: "crowd" or "experts".
        items: The corpus's ids.
        votes: The crowd's that count, numbered over `items`.
        hints: By what to call them.
        standing: Each item's outcome by the votes that it has, or NaN, where that gives the estimate.
        whole: False where no random sample speaks for the corpus, so that `items` are only the voted ones.
    """

    judge: str
    items: pl.Series
    votes: Votes
    sample: Sample
    hints: Mapping[str, Floats] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    whole: bool = True
    standing: Floats | None = None

    @property
    def counted(self) -> bool:
        """Whether the corpus is all but known, so that intervals are for more items of its kind."""
        return not self.sample.chance.any()


def with_rating(dataset: Dataset, chances: Floats, vote_shares: Floats | None = None) -> Floats:
    """Labels' columns in the form that `Basis` has."""
    if dataset.question.kind != "scale":
        return chances
    steps = step_values(dataset.question)
    rating = (chances if vote_shares is None else vote_shares) @ (
        (steps - steps.min()) / (np.ptp(steps) or 1)
    )
    return np.column_stack([chances, rating])


def vote_shares(votes: Votes) -> Floats:
    return np.asarray(votes.counts() / np.maximum(votes.per_item(), 1)[:, None])


def as_they_stand(dataset: Dataset, votes: Votes, by_plurality: bool = True) -> Floats:
    """Each item's outcome by these votes, or NaN where it has none."""
    shares = vote_shares(votes)
    outcome = with_rating(dataset, wins(votes) if by_plurality else shares, shares)
    return np.where(votes.per_item()[:, None] > 0, outcome, np.nan)


@once
def corpus_of(dataset: Dataset) -> pl.DataFrame:
    """Every `item`, with its `text`, its `sampling_chance` and whether it was `sampled`.

    Unless a campaign or the items' file gives those two, the voted items are a simple random sample.
    """
    if work := dataset.fieldwork:
        return dataset.with_text(work.corpus.drop("text", strict=False))
    frames = [frame for frame in (dataset.all_items, dataset.machine, dataset.votes) if frame is not None]
    corpus = pl.concat(frame.select("item") for frame in frames).unique().sort("item")
    voted = pl.col("item").is_in(dataset.named.items.implode())
    if dataset.all_items is not None:
        given = dataset.all_items.select("^(item|text|sampled|sampling_chance)$")
        corpus = corpus.join(given, "item", how="left", maintain_order="left")
    corpus = corpus if "text" in corpus else corpus.with_columns(text=pl.lit(None, pl.String))
    if "sampling_chance" not in corpus:
        return corpus.with_columns(sampled=voted, sampling_chance=voted.mean())
    if "sampled" in corpus:
        voted &= pl.col("sampled").str.to_lowercase().is_in(["true", "1", "yes"]).fill_null(False)
    chance = pl.col("sampling_chance").str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    fits = chance.is_between(0, 1) & (~voted | (chance > 0))
    wrong = corpus.filter(~fits.fill_null(False) & (voted | pl.col("sampling_chance").is_not_null()))
    if wrong.height:
        item, cell = wrong.select("item", "sampling_chance").row(0)
        raise InputError(
            f'The items\' "sampling_chance" is {quoted(cell or "")} for {quoted(item)}. Give each '
            "sampled item a chance above 0 and at most 1, or remove the column."
        )
    return corpus.with_columns(sampled=voted, sampling_chance=chance)


def _has_chances(dataset: Dataset) -> bool:
    return dataset.all_items is not None and "sampling_chance" in dataset.all_items


def votes_on(dataset: Dataset, items: pl.Series) -> Votes:
    """The votes that count towards a share, numbered over these items."""
    votes = dataset.named.votes
    votes = first_votes(votes, dataset.fieldwork.full_votes) if dataset.fieldwork else votes
    place = dataset.named.items.replace_strict(items, np.arange(len(items)), default=-1).to_numpy()
    votes = votes.take(place[votes.item] >= 0)
    return replace(votes, item=place[votes.item].astype(int), n_items=len(items))


def _sample(chosen: Bools, outcome: Floats, chance: Floats) -> Sample:
    return Sample(np.flatnonzero(chosen), outcome, chance[chosen] * (chosen.mean() < _NEARLY_ALL))


def _by_votes(dataset: Dataset, corpus: pl.DataFrame) -> Basis:
    votes = votes_on(dataset, corpus["item"])
    chosen = corpus["sampled"].to_numpy() & (votes.per_item() > 0)
    outcome = as_they_stand(dataset, votes.of_items(chosen))
    return Basis(
        "crowd", corpus["item"], votes, _sample(chosen, outcome, corpus["sampling_chance"].to_numpy())
    )


def _of_the_voted(dataset: Dataset, why: str) -> Basis:
    corpus = dataset.named.items.to_frame("item").with_columns(sampled=True, sampling_chance=1.0)
    return replace(_by_votes(dataset, corpus), notes=(why,), whole=False)


@once
def crowd_basis(dataset: Dataset) -> Basis:
    """The share of items on which each label would win a plurality of the crowd's full votes."""
    if dataset.votes.is_empty():
        raise MissingInput("Needs votes, and there are none yet.")
    everything, question, work = corpus_of(dataset), dataset.question, dataset.fieldwork
    corpus, notes = everything.filter(pl.col("sampling_chance") > 0), []
    if sometimes := question.show_if or question.optional:
        corpus = corpus.join(final_labels(dataset), "item", "semi", maintain_order="left")
        corpus = corpus.join(dataset.votes, "item", "semi", maintain_order="left")
        notes.append("Not every item is asked this, so shares are of the items that have a label for it.")
    elif left_out := everything.height - corpus.height:
        notes.append(f"Left out, as gold or with no chance of being sampled: {counted(left_out, 'item')}.")
    if corpus.filter("sampled").join(dataset.votes, "item", "semi").is_empty():
        return _of_the_voted(dataset, "No item of a random sample has votes.")
    basis = _by_votes(dataset, corpus)
    if work and (unfinished := corpus.filter("sampled", status="open").height):
        notes.append(f"Still short of votes, and counted as they stand: {counted(unfinished, 'item')}.")
    if basis.counted or sometimes:
        return replace(basis, notes=tuple(notes))
    chosen = np.isin(np.arange(corpus.height), basis.sample.rows)
    if not (work or _has_chances(dataset)) and untypical(
        hints.plain_facts(dataset, corpus), chosen, _PICKED_VOTES
    ):
        return _of_the_voted(
            dataset,
            f"The {counted(chosen.sum(), 'voted item')} are not a random sample of all {corpus.height:,}: "
            "their machine votes or their lengths differ far beyond chance.",
        )
    found, more = _hints(dataset, corpus, basis.votes, chosen)
    return replace(basis, hints=found, notes=(*notes, *more), standing=_standing(dataset, basis))


def _standing(dataset: Dataset, basis: Basis) -> Floats | None:
    """Stopping early moves a share by a few points, and the luck of a very small sample by ten or more."""
    if len(basis.sample.rows) >= _FEWEST_ALONE or np.mean(basis.votes.per_item() > 0) < _NEARLY_ALL:
        return None
    return as_they_stand(dataset, basis.votes)


def _hints(
    dataset: Dataset, corpus: pl.DataFrame, votes: Votes, chosen: Bools
) -> tuple[dict[str, Floats], list[str]]:
    if chosen.sum() < FEWEST_FOR_HINTS:
        return {}, []
    found, notes = hints.gathered(dataset, corpus, votes, chosen)
    return {name: with_rating(dataset, *hint) for name, hint in found.items()}, notes


def _by_gold(dataset: Dataset) -> tuple[Basis, bool]:
    """The basis if gold is a simple random sample, as yet without hints; and whether it seems so."""
    assert dataset.gold is not None
    corpus = corpus_of(dataset)
    labels = corpus.select("item").join(dataset.gold, "item", how="left", maintain_order="left")["label"]
    chosen, votes = labels.is_not_null().to_numpy(), votes_on(dataset, corpus["item"])
    voted, shares = votes.per_item() > 0, vote_shares(votes)
    picked = untypical(hints.plain_facts(dataset, corpus), chosen, _PICKED_GOLD) or untypical(
        np.column_stack([shares, shares.max(axis=1)])[voted], chosen[voted], _PICKED_GOLD
    )
    outcome = with_rating(dataset, 1.0 * dataset.question.ticks(labels.drop_nulls()))
    sample = _sample(chosen, outcome, np.full(len(chosen), chosen.mean()))
    return Basis("experts", corpus["item"], votes, sample), not picked


@once
def basis_of(dataset: Dataset) -> Basis:
    """The experts' shares where gold is a random sample, and else the crowd's.

    A campaign's gold is chosen to teach and to test. A file's is taken for random unless it looks picked.
    """
    whose, gold = dataset.options.whose, 0
    if dataset.gold is not None:
        gold = dataset.gold.join(corpus_of(dataset), "item", "semi").height
    if whose == "experts" and not gold:
        raise MissingInput("The experts' shares need gold on a random sample of the items: add --gold FILE.")
    if whose == "crowd" or not gold or (dataset.fieldwork and not whose):
        return crowd_basis(dataset)
    basis, seems_random = _by_gold(dataset)
    if not whose and not (seems_random and gold >= FEWEST_GOLD):
        why = "are too few to give" if seems_random else "differ from other items, so they cannot give"
        note = f"The {counted(gold, 'gold item')} {why} the experts' shares, which may be far from these."
        return replace(crowd_basis(dataset), notes=(*crowd_basis(dataset).notes, note))
    if basis.counted:
        return basis
    corpus, voted = corpus_of(dataset), basis.votes.per_item() > 0
    found, notes = _hints(dataset, corpus, basis.votes, np.isin(np.arange(len(voted)), basis.sample.rows))
    if not dataset.fieldwork and (voted.all() or not _has_chances(dataset)) and crowd_basis(dataset).whole:
        said = np.full((len(voted), basis.votes.n_labels), np.nan)
        said[voted] = fit(dataset).proba
        found["the votes"] = with_rating(dataset, said)
    doubt = [] if seems_random else ["The gold items differ from the others more than a random sample would."]
    return replace(basis, hints=found, notes=(*notes, *doubt))
