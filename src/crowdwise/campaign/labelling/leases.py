"""Opening and closing assignments: the one place where places on items and budget change hands."""

import random
import time
from collections.abc import Iterable

from crowdwise.campaign.handle import Campaign
from crowdwise.campaign.judging.reassess import reassess
from crowdwise.campaign.labelling import drawing, groups, spending, standing, survey
from crowdwise.rules import handout
from crowdwise.store import assignments, gold, payments, rows, schema, state, workers
from crowdwise.store.database import Db
from crowdwise.store.rows import Row

_chance = random.SystemRandom()  # A seeded order would let a worker work out where the gold is.


def _least(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)


def answer_room(campaign: Campaign, db: Db) -> int | None:
    """The answers left in `voting.budget_votes`, or None without it."""
    cap = campaign.settings.voting.budget_votes
    return None if cap is None else max(cap - state.get(db).committed, 0)


def room(campaign: Campaign, db: Db, who: Row | None = None) -> int | None:
    """The paid answers left in the budgets, for this visitor or a new one. None without a budget."""
    return _least(_answers_for(campaign, db, who), spending.room(campaign, db, who))


def group_room(campaign: Campaign, db: Db, who: groups.Member) -> int | None:
    return groups.room(campaign, db, who, least_for_newcomer(campaign))


def least_for_newcomer(campaign: Campaign) -> int:
    """The paid answers that qualify a worker and buy one vote."""
    return entry_size(campaign) + 1 + handout.gold_for(1, full_gold(campaign), campaign.settings)


def _has_a_group(campaign: Campaign, db: Db, who: Row) -> bool:
    """Whether work goes by groups, and the survey has told this worker's."""
    return campaign.settings.groups.apply and not survey.due(campaign, db, who.id, "before")


def _answers_for(campaign: Campaign, db: Db, who: Row | None) -> int | None:
    """`answer_room`, less what is kept for other groups than this worker's."""
    if not (who and _has_a_group(campaign, db, who)):
        return answer_room(campaign, db)
    own = group_room(campaign, db, groups.member(campaign, db, who.id))
    return _least(answer_room(campaign, db), own)


def quota_left(campaign: Campaign, db: Db, who: Row) -> int | None:
    """The answers that the visit still asks for: 0 when they would not hold an item, None without a quota.

    A qualification that has used the quota up is still followed by one assignment.
    """
    if who.quota is None:
        return None
    done = [row for row in assignments.closed(db, who.id) if row.visit == who.visit]
    left: int = who.quota - sum(row.answered for row in done)
    if buys_a_vote(campaign, left):
        return left
    rules = campaign.settings.assignments
    return 0 if any(row.phase == "work" and row.answered for row in done) else rules.items + rules.gold


def deadline(campaign: Campaign, now: float) -> float:
    return now + 60 * campaign.settings.assignments.lease_minutes


def _reserve(campaign: Campaign, db: Db, worker: int, answers: int, left: int | None = None) -> bool:
    if left is not None and answers > left:
        return False
    state.commit_answers(db, answers)
    groups.count_answers(campaign, db, worker, answers)
    return True


def _open(campaign: Campaign, db: Db, who: Row, phase: str, slots: list[tuple[int, bool]]) -> bool:
    if not _reserve(campaign, db, who.id, len(slots), room(campaign, db, who)):
        return False
    now = time.time()
    times = {"opened": now, "touched": now, "expires": deadline(campaign, now)}
    rate, bonus = spending.rates(campaign, who)
    terms = {"rate": rate, "bonus": bonus * len(slots) if phase == "work" else 0, **times}
    rows.add(db, schema.assignments, worker=who.id, visit=who.visit, phase=phase, slots=slots, **terms)
    spending.update(db, who.visit, covered=who.quota is not None)
    return True


def qualification_size(campaign: Campaign, phase: str) -> int:
    """The questions in "training" or the "test"."""
    wanted: int = getattr(campaign.settings.qualification, phase)
    return min(wanted, len(campaign.gold_for(phase)))


def questions_for(campaign: Campaign, db: Db, worker: int, phase: str) -> int:
    """`qualification_size` for one worker, from whom some gold may be kept."""
    return min(qualification_size(campaign, phase), len(groups.gold_for(campaign, db, worker, phase)))


def entry_size(campaign: Campaign) -> int:
    """The paid answers that a worker gives before any vote."""
    return qualification_size(campaign, "training") + qualification_size(campaign, "test")


def open_qualification(campaign: Campaign, db: Db, who: Row, phase: str) -> bool:
    """Start a worker's training or test, if the budget allows."""
    met = gold.times_met(db, who.id)
    theirs = groups.gold_for(campaign, db, who.id, phase)
    questions = sorted(theirs, key=met.__getitem__)[: qualification_size(campaign, phase)]
    return _open(campaign, db, who, phase, handout.mix([], questions, _chance))


def full_gold(campaign: Campaign) -> int:
    """The gold in a newcomer's full assignment."""
    return min(campaign.settings.assignments.gold, len(campaign.gold_for("hidden")))


def _gold_due(campaign: Campaign, db: Db, worker: int) -> list[int]:
    """The gold for a worker's next full assignment: at random, of what they have met least, or never."""
    scores = standing.work_scores(assignments.closed(db, worker))
    due, met = (
        campaign.policy.gold_due(standing.rules_in_force(campaign, db), scores),
        gold.times_met(db, worker),
    )
    theirs = groups.gold_for(campaign, db, worker, "hidden")
    hidden = [item for item in theirs if campaign.policy.repeats_gold or not met[item]]
    return sorted(_chance.sample(hidden, len(hidden)), key=met.__getitem__)[:due]


def _offers(campaign: Campaign, db: Db, who: Row, gold_due: int) -> list[int]:
    left = _least(room(campaign, db, who), quota_left(campaign, db, who))
    most = handout.affordable_items(left, gold_due, campaign.settings)
    offers = groups.offers(campaign, db, who.id, most, strong=who.strong)
    if campaign.settings.voting.goal != "shares":
        return offers
    return drawing.allowed(campaign, db, offers, room(campaign, db), gold_due)


def has_offers(campaign: Campaign, db: Db, who: Row) -> bool:
    return bool(_offers(campaign, db, who, len(_gold_due(campaign, db, who.id))))


def open_work(campaign: Campaign, db: Db, who: Row) -> bool:
    """Lease the worker their next assignment, if there are items for them and budget for those."""
    due = _gold_due(campaign, db, who.id)
    chosen = _offers(campaign, db, who, len(due))
    if not chosen:
        return False
    slots = handout.mix(chosen, due[: handout.gold_for(len(chosen), len(due), campaign.settings)], _chance)
    groups.take(campaign, db, who.id, chosen, 1)
    return _open(campaign, db, who, "work", slots)


def admits_newcomer(campaign: Campaign, db: Db, who: Row | None = None) -> bool:
    """Whether a new worker would find work after qualifying, so that no budget goes on tests alone."""
    if who and _has_a_group(campaign, db, who) and not groups.offers(campaign, db, who.id, 1, strong=False):
        return False
    answers, money = _answers_for(campaign, db, who), spending.room(campaign, db, who)
    if (left := _least(answers, money)) is not None:
        rules = campaign.settings.assignments
        others = assignments.qualifying(db) * (rules.items + rules.gold)
        if money is not None and who and who.quota:
            money += others  # Their first assignments are inside rewards that are set aside already.
        left = (_least(answers, money) or 0) - others
        left -= entry_size(campaign)
    return buys_a_vote(campaign, left) and drawing.any_on_offer(campaign, db)


def buys_a_vote(campaign: Campaign, answers: int | None) -> bool:
    """Whether so many paid answers hold an item and its share of gold."""
    return handout.affordable_items(answers, full_gold(campaign), campaign.settings) > 0


def nothing_to_hand_out(campaign: Campaign, db: Db) -> bool:
    """Whether the crowd is done: no item wants a vote, or the budget buys none.

    The last of a budget, too little to qualify a newcomer, counts only while a worker is there to use it.
    """
    if admits_newcomer(campaign, db) or any(row.phase == "work" for row in assignments.leased(db)):
        return False
    left = answer_room(campaign, db) if payments.any_prepaid(db) else room(campaign, db)
    if not (drawing.any_on_offer(campaign, db) and buys_a_vote(campaign, left)):
        return True
    return not workers.anyone_present(
        db, since=time.time() - 60 * campaign.settings.assignments.lease_minutes
    )


def may_free_up(campaign: Campaign, db: Db, worker: int) -> bool:
    """Whether others' leases could still turn into work for this worker."""
    leased = [
        row for row in assignments.leased(db, most=50) if groups.are_rivals(campaign, db, worker, row.worker)
    ]
    voted = set(workers.voted_items(db, worker)) if leased else set()
    return any(
        row.phase != "work" or any(not is_gold and item not in voted for item, is_gold in row.slots)
        for row in leased
    )


def resume(campaign: Campaign, db: Db, who: Row, assignment: Row) -> bool:
    """Take up a training or test that had lapsed, if the budget allows."""
    money = spending.room_at(campaign, db, assignment.visit, assignment.rate)
    if not _reserve(
        campaign,
        db,
        who.id,
        len(assignment.slots) - assignment.answered,
        _least(answer_room(campaign, db), money),
    ):
        return False
    now = time.time()
    rows.change(db, schema.assignments, assignment.id, touched=now, expires=deadline(campaign, now))
    if who.visit == assignment.visit:
        spending.update(db, who.visit, covered=who.quota is not None)
    else:  # The answers count for the earlier visit, whose reward stays as it was.
        spending.update(db, assignment.visit)
    return True


def release(campaign: Campaign, db: Db, assignment: Row) -> None:
    """End a lease, finished or not. Unanswered items and their budget return.

    An unfinished training or test only lapses: it resumes where it was, so leaving buys no new attempt.
    """
    unanswered = assignment.slots[assignment.answered :]
    _reserve(campaign, db, assignment.worker, -len(unanswered))
    finished = assignment.position == len(assignment.slots)
    if assignment.phase != "work" and not finished:
        rows.change(db, schema.assignments, assignment.id, expires=None)
        spending.lease_ended(campaign, db, assignment)
        return
    rows.change(
        db, schema.assignments, assignment.id, expires=None, closed=time.time(), cut_short=not finished
    )
    groups.take(campaign, db, assignment.worker, [item for item, is_gold in unanswered if not is_gold], -1)
    standing.grade(campaign, db, assignment)
    spending.lease_ended(campaign, db, assignment)
    if assignment.phase == "work":
        standing.judge(campaign, db, assignment.worker)
        reassess(campaign, db, [item for item, is_gold in assignment.slots if not is_gold])
    elif assignment.phase == "test":
        standing.judge(campaign, db, assignment.worker)
    else:
        stage = "test" if questions_for(campaign, db, assignment.worker, "test") else "qualified"
        rows.change(db, schema.workers, assignment.worker, stage=stage)


def release_worker(campaign: Campaign, db: Db, worker: int) -> None:
    """End whatever lease a worker holds."""
    last = assignments.latest(db, worker)
    if last and last.expires is not None:
        release(campaign, db, last)


def rejudge(campaign: Campaign, db: Db, worker_ids: Iterable[int]) -> None:
    """Bring these workers' standing in line with a change of gold or settings."""
    for worker_id in worker_ids:
        worker = rows.one(db, schema.workers, worker_id)
        if standing.standing_of(campaign, db, worker).stage != worker.stage:
            release_worker(campaign, db, worker_id)
        standing.update(campaign, db, worker_id)


def release_overdue(campaign: Campaign, db: Db) -> None:
    for assignment in assignments.overdue(db, time.time()):
        release(campaign, db, assignment)
