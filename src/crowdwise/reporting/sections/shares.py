"""The words on a corpus's shares, for `estimate`, the console and the report."""

import polars as pl

from crowdwise.core.wording import counted, listed, quoted, ranged
from crowdwise.figures.estimates import Estimates
from crowdwise.reporting.sections.common import WITH_INTERVAL, clear_extreme


def judge(found: Estimates) -> str:
    """Whose judgement the shares are."""
    if found.basis.judge == "experts":
        return "the experts'"
    return "the crowd's" if found.basis.votes.per_item().max() > 1 else "a single vote's"


def reading(found: Estimates) -> str:
    """The commonest label, and a scale's mean."""
    table = found.table
    shares = table.drop_nulls("label").sort("estimate", descending=True, maintain_order=True)
    top = shares.row(0, named=True)
    share = ranged(top, "estimate", ".0%", WITH_INTERVAL)
    said = f"the commonest label is {quoted(top['label'])}, on {share} of items."
    if not clear_extreme(shares, "estimate"):
        second = shares.row(1, named=True)
        said = (
            f"no label is clearly the commonest: {quoted(top['label'])} is on {share} of items, and "
            f"{quoted(second['label'])} on {ranged(second, 'estimate', '.0%')}."
        )
    means = table.filter(pl.col("label").is_null()).to_dicts()
    return f"In {judge(found)} judgement, {said}" + "".join(
        f" The mean rating is {ranged(mean, 'estimate')}." for mean in means
    )


def method(found: Estimates) -> str:
    """What a share is a share of, and what its interval allows for."""
    basis, chance, experts = found.basis, found.basis.sample.chance, found.basis.judge == "experts"
    items = counted(len(basis.items), "item" if basis.whole else "voted item")
    verb = "wins a plurality of the" if basis.counted else "would win a plurality of the full"
    what = "to which experts would give it" if experts else f"on which it {verb} votes, a tie being shared"
    opening = f"A label's share is the part of all {items} {what}."
    if basis.counted:
        limit = "" if experts else ", and do not allow for a mistake that the votes share"
        return f"{opening} Intervals are for more items of this kind{limit}."
    drawn = "drawn with recorded chances" if chance.min() < chance.max() else "a random sample"
    drawn = drawn if found.dataset.fieldwork and not experts else f"taken to be {drawn}"
    sampled = counted(len(chance), "gold item" if experts else "voted item")
    if basis.standing is not None:
        return (
            f"{opening} The estimate counts every voted item by the votes that it got. Its interval rests on "
            f"only {sampled}, {drawn}, and so is wide."
        )
    helped = (
        f" Other items count through {listed(list(basis.hints))}, with the errors measured on that sample "
        "(prediction-powered inference), so the intervals hold however large those are."
    )
    return f"{opening} It rests on {sampled}, {drawn}.{helped * bool(basis.hints)}"
