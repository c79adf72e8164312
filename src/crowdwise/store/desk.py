"""What the experts' desk reads."""

from collections.abc import Sequence

import sqlalchemy as sa

from crowdwise.store.console import with_status
from crowdwise.store.database import Db
from crowdwise.store.rows import Row
from crowdwise.store.schema import expert_answers, gold, gold_answers, items

QUEUED = ("split", "held")

_in_corpus = ~items.c.outside
# By way of the ids, rows are read in the file's order and not the index's, which takes half the time.
_ids = items.alias()
_queued = sa.and_(items.c.id.in_(sa.select(_ids.c.id).where(_ids.c.status.in_(QUEUED))), ~items.c.dropped)
# The chance that an expert would change the label. Of an item held for being hard, with no vote, it is even.
_doubt = 1 - sa.func.coalesce(items.c.confidence, 0.5)
_BANDS = 10
_by_owner = sa.and_(items.c.status == "held", items.c.held_in.is_(None))
_band = sa.case((_by_owner, _BANDS + 1), else_=sa.func.round(_BANDS * _doubt))


def queue_sizes(db: Db) -> dict[str, int]:
    # Two counts that indexes can answer, in place of one that would read every queued row.
    count = sa.select(items.c.status, sa.func.count()).group_by(items.c.status)
    queued = dict(db.execute(count.where(items.c.status.in_(QUEUED))).all())
    dropped = dict(db.execute(count.where(items.c.dropped)).all())
    return {status: queued.get(status, 0) - dropped.get(status, 0) for status in QUEUED}


def next_in_queue(db: Db, start: float, after: int | None, asked: bool) -> Row | None:
    """The queued item that follows another, going round to the first. `asked`: the owner had held that one.

    What the owner held comes first, and then each tenth of `_doubt`, the highest first. Within one, the
    random order runs from `start`.
    """
    place = (-_band, sa.case((items.c.draw < start, items.c.draw + 1), else_=items.c.draw))
    query = sa.select(items.c.id).where(_queued).order_by(*place).limit(1)
    band = sa.literal(-_BANDS - 1) if asked else place[0]
    last = db.execute(sa.select(band, place[1]).where(items.c.id == after)).first() if after else None
    found = last and db.scalar(query.where(sa.tuple_(*place) > sa.tuple_(*last)))
    return db.execute(sa.select(items).where(items.c.id == (found or db.scalar(query)))).first()


def doubts(db: Db) -> Sequence[Row]:
    """Each part of the queue in order: whether the owner `asked` for it, its `items` and their `doubt`."""
    query = sa.select(_band.label("band"), _doubt.label("doubt")).where(_queued).subquery()
    sums = sa.func.count().label("items"), sa.func.sum(query.c.doubt).label("doubt")
    parts = sa.select((query.c.band > _BANDS).label("asked"), *sums).group_by(query.c.band)
    return db.execute(parts.order_by(query.c.band.desc())).all()


def doubt_outside_queue(db: Db) -> tuple[int, float]:
    """How many items the crowd or an expert has finished, and how many of their labels should be wrong."""
    settled = items.c.status.in_(("settled", "predicted")), items.c.label.is_not(None)
    number, doubt = db.execute(sa.select(sa.func.count(), sa.func.sum(_doubt)).where(*settled)).one()
    return number + with_status(db, "expert"), doubt or 0.0


def answers_on(db: Db, item: int, gold_round: int | None = None) -> Sequence[Row]:
    """Experts' answers on an item, in the queue or in one round, oldest first."""
    query = sa.select(expert_answers).where(
        expert_answers.c.item == item, expert_answers.c.gold_round == gold_round
    )
    return db.execute(query.order_by(expert_answers.c.id)).all()


def latest_answers(db: Db, expert: str, start: int, most: int) -> Sequence[Row]:
    """An expert's last answer on each item of the queue or a round, newest first, with `text`, `status`."""
    own = expert_answers.c
    latest = sa.select(sa.func.max(own.id)).where(own.expert == expert).group_by(own.item, own.gold_round)
    query = sa.select(expert_answers, items.c.text, items.c.status).join(items).where(own.id.in_(latest))
    return db.execute(query.order_by(own.id.desc()).offset(start).limit(most)).all()


def round_answers(db: Db, gold_round: int | None = None) -> Sequence[Row]:
    """The answers in one round of making gold, or in all, oldest first."""
    column = expert_answers.c.gold_round
    wanted = column.is_not(None) if gold_round is None else column == gold_round
    return db.execute(sa.select(expert_answers).where(wanted).order_by(expert_answers.c.id)).all()


# Taking an item out of the reliability sample or a triage seed for being clear would bias both.
_spare = sa.and_(
    _in_corpus, ~items.c.sample, items.c.round.is_(None), items.c.id.not_in(sa.select(gold.c.item))
)


def random_candidates(db: Db, most: int) -> list[int]:
    """Unfinished items from the end of the random order, which the crowd reaches last.

    Predicted ones are among them, or the gold would hold only what the machine doubts.
    """
    unfinished = items.c.status.in_(("open", "predicted"))
    query = sa.select(items.c.id).where(unfinished, _spare).order_by(items.c.draw.desc())
    return list(db.scalars(query.limit(most)))


def clear_candidates(db: Db, most: int) -> Sequence[Row]:
    """Settled items on which two or more workers agreed, with nobody against: `id`, `label`."""
    query = sa.select(items.c.id, items.c.label).where(
        items.c.status == "settled", _spare, items.c.votes >= 2, items.c.entropy == 0
    )
    return db.execute(query.order_by(items.c.draw).limit(most)).all()


def answers_on_gold(db: Db, item: int | None = None) -> Sequence[Row]:
    """`item`, `label` and `number`: how often each answer was given on all gold, or on one item."""
    answer = (gold_answers.c.item, gold_answers.c.label)
    query = sa.select(*answer, sa.func.count().label("number")).group_by(*answer)
    return db.execute(query if item is None else query.where(gold_answers.c.item == item)).all()
