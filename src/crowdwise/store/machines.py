"""Machine votes, and the record of who gave them."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl
import sqlalchemy as sa

from crowdwise.store import rows
from crowdwise.store.database import Db
from crowdwise.store.items import WITH_CROWD
from crowdwise.store.schema import assignments, gold_answers, items, machine_votes, machines

_VOTES = sa.select(items.c.name.label("item"), *(c for c in machine_votes.c if c.name != "item")).join_from(
    machine_votes, items
)
_TEXTS = sa.select(items.c.id, items.c.name, items.c.text, items.c.context).order_by(items.c.draw)


def every(db: Db) -> Sequence[rows.Row]:
    return rows.every(db, machines)


def votes(db: Db, ids: Sequence[int] | None = None) -> pl.DataFrame:
    """`item` (its name), `machine`, `label`, `confidence` and `chances`, on these items or on all."""
    if ids is None:
        return rows.frame(db, _VOTES)
    parts = list(rows.batched(ids)) or [[]]
    return pl.concat(rows.frame(db, _VOTES.where(machine_votes.c.item.in_(some))) for some in parts)


def keep(db: Db, machine: int, new: pl.DataFrame) -> None:
    """Store `item` (its id), `label`, `confidence` and `chances`, in place of that machine's earlier votes.

    A reply with no label never takes the place of one with a label.
    """
    for some in new.iter_slices(5000):
        own = machine_votes.c.machine == machine, machine_votes.c.item.in_(some["item"].to_list())
        labelled = db.scalars(sa.select(machine_votes.c.item).where(*own, machine_votes.c.label.is_not(None)))
        some = some.filter(pl.col("label").is_not_null() | ~pl.col("item").is_in(list(labelled)))
        db.execute(machine_votes.delete().where(own[0], machine_votes.c.item.in_(some["item"].to_list())))
        rows.insert(db, machine_votes, some.with_columns(machine=machine))


def texts(db: Db, ids: Sequence[int]) -> list[rows.Row]:
    """`id`, `name`, `text` and `context` of these items."""
    return rows.for_ids(db, _TEXTS.where(items.c.id.in_(sa.bindparam("ids", expanding=True))), ids)


def corpus_texts(db: Db) -> Iterator[Sequence[rows.Row]]:
    """`texts` for the corpus without its gold, in its random order, a page at a time."""
    query = _TEXTS.where(~items.c.outside, items.c.status != "gold")
    return db.execute(query, execution_options={"yield_per": 2000}).partitions()


def concerned(db: Db, *, voted: bool, heard_only: bool) -> list[int]:
    """The crowd's items, with votes or without, that are `heard` or else have a machine vote."""
    has_vote = sa.exists().where(machine_votes.c.item == items.c.id)
    which = items.c.heard if heard_only else items.c.heard | has_vote
    votes = items.c.votes > 0 if voted else items.c.votes == 0
    query = sa.select(items.c.id).where(items.c.status.in_(WITH_CROWD), votes, which)
    return list(db.scalars(query.order_by(items.c.id)))


def items_labelled(db: Db, machine_ids: Iterable[int]) -> int:
    """How many items, gold too, have a label from one of these machines."""
    said = machine_votes.c.machine.in_(list(machine_ids)), machine_votes.c.label.is_not(None)
    return db.scalar(sa.select(sa.func.count(machine_votes.c.item.distinct())).where(*said)) or 0


def gold_answers_on(db: Db, ids: Sequence[int]) -> list[rows.Row]:
    """As `beliefs.votes_on`, for each worker's first answer on these items as hidden gold."""
    hidden = assignments.c.id == gold_answers.c.assignment, assignments.c.phase == "work"
    query = sa.select(*(gold_answers.c[name] for name in ("item", "worker", "label", "id"))).where(*hidden)
    found = rows.for_ids(db, query.where(gold_answers.c.item.in_(sa.bindparam("ids", expanding=True))), ids)
    firsts: dict[tuple[int, int], rows.Row] = {}
    for row in sorted(found, key=lambda row: row.id):
        firsts.setdefault((row.item, row.worker), row)
    return list(firsts.values())
