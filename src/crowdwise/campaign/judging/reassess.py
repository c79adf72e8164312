"""Putting the policy's verdict on items: their label, status, and how many votes are wanted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from crowdwise.campaign.handle import Campaign
from crowdwise.campaign.judging import beliefs, gold_check, trusted, verdicts
from crowdwise.core import progress
from crowdwise.rules import whole_form
from crowdwise.rules.expected import VOTES_TO_KNOW_CROWD, assumed_votes_an_item, votes_an_item
from crowdwise.rules.goals import goal_of
from crowdwise.rules.settings import Settings
from crowdwise.store import assignments, goals, groups, items, machines, rows, schema, state
from crowdwise.store.beliefs import any_open, open_needs, voted
from crowdwise.store.database import Db, in_turns

_BATCH = 2000
_REFRESHED = "refreshed"


def fresh_state(campaign: Campaign) -> dict[str, Any]:
    """The columns of an open item of which nothing is known."""
    wanted, priority = campaign.policy.fresh
    return {"wanted": max(wanted, campaign.settings.groups.total), "priority": priority}


def _store(campaign: Campaign, db: Db, judged: dict[int, Any]) -> None:
    rows.change_each(db, schema.items, judged)
    if campaign.settings.groups.apply:
        groups.follow(db, list(judged))


def reassess(campaign: Campaign, db: Db, ids: Sequence[int], *, keep_split: bool = False) -> None:
    """Judge items afresh. Call it after any change to their votes, status, floor, sample, round or forecast.

    Held, expert and gold items keep their status and want no votes. With `keep_split`, no split item reopens.
    """
    for some in rows.batched(ids, _BATCH):
        _store(campaign, db, _judged(campaign, db, items.states(db, some), keep_split))


def _judged(
    campaign: Campaign, db: Db, states: Sequence[rows.Row], keep_split: bool, closing: bool = False
) -> dict[int, Any]:
    machine = trusted.load(campaign, db)
    batch = beliefs.read_batch(campaign, db, states, keep_split=keep_split, machine=machine.useful)
    facts = (
        replace(batch.facts, given_up=np.array([row.status not in ("open", "predicted") for row in states]))
        if closing
        else batch.facts
    )
    known = beliefs.published(campaign, db, batch.workers)
    known = whole_form.trusting(known, machine.trust) if machine.useful else known
    judgement = whole_form.judge(campaign.policy, campaign.form, known, batch.evidence, facts)
    return verdicts.columns(campaign, states, gold_check.applied(campaign, db, judgement))


def refresh(campaign: Campaign, ids: Sequence[int], tolerance: float) -> None:
    """Judge afresh those items whose label or status is stale, or whose confidence is by over `tolerance`.

    A settled item may reopen while the crowd is at work. Once it has finished, and may have left, one that
    is no longer sure enough is split instead.
    """

    def is_stale(row: rows.Row, fresh: dict[str, Any]) -> bool:
        moved = abs((row.confidence or 0) - (fresh["confidence"] or 0)) > tolerance
        # Any one of several questions may have moved, which the item's own columns need not show.
        moved |= campaign.form.several and not tolerance
        return moved or any(getattr(row, name) != fresh[name] for name in ("label", "status", "tie", "heard"))

    for some in rows.batched(ids, _BATCH):
        with campaign.read() as db:
            states = items.states(db, some)
            fresh = _judged(campaign, db, states, True, not any_open(db))
        for turn in in_turns([row.id for row in states if is_stale(row, fresh[row.id])]):
            with campaign.write() as db:  # Judged again, as votes may have come since.
                _store(campaign, db, _judged(campaign, db, items.states(db, turn), True, not any_open(db)))


def reassess_many(campaign: Campaign, ids: Sequence[int]) -> None:
    """`reassess` for up to millions of items. They are judged outside the turns in which the crowd waits."""
    with progress.step("Judging items", len(ids)) as advance:
        for some in rows.batched(ids, _BATCH):
            with campaign.read() as db:
                revision, seen = campaign.revision, {row.id: row for row in items.states(db, some)}
                fresh = _judged(campaign, db, list(seen.values()), True)
            for turn in in_turns(some):
                with campaign.write() as db:
                    now = items.states(db, turn) if campaign.revision == revision else ()
                    unchanged = {row.id: fresh[row.id] for row in now if row == seen[row.id]}
                    _store(campaign, db, unchanged)
                    reassess(campaign, db, [item for item in turn if item not in unchanged], keep_split=True)
            advance(len(some))


def refresh_all(campaign: Campaign) -> None:
    """Make every stored verdict exactly what the last fit makes of the item's votes."""
    with campaign.read() as db:
        stamp = [beliefs.fitted_on(campaign, db), *assignments.totals(db), campaign.revision]
        stamp += [trusted.load(campaign, db).version] if campaign.machines else []
        if not stamp[0] or state.published(db, _REFRESHED) == stamp:
            return
        ids = voted(db)
    with progress.step("Bringing the labels up to date"):
        gold_check.run(campaign)
        refresh(campaign, ids, 0)
    with campaign.write() as db:
        state.publish(db, _REFRESHED, stamp)


def remaining_votes(campaign: Campaign, db: Db) -> int:
    """The votes that open items are still expected to need, budget aside. It reads every open item."""
    settings, (fresh, asked) = campaign.settings, open_needs(db)
    known = beliefs.of_crowd(campaign, db)
    if known is None or beliefs.fitted_on(campaign, db) < VOTES_TO_KNOW_CROWD:
        return asked + round(fresh * assumed_votes_an_item(settings))
    return asked + round(fresh * votes_an_item(campaign.policy, campaign.form, known))


def _follow_goal(campaign: Campaign, db: Db, corpus: int) -> None:
    """Put in force the goal that the budget and the corpus call for. Many items are left to its job."""
    given, before = Settings.model_validate(state.get(db).settings), campaign.settings.voting.goal
    votes = assignments.totals(db)[0]
    # Once votes are bought, no news of a machine changes what they are bought for.
    relied_on = before is None if votes else trusted.load(campaign, db).promising
    by_machine = machines.items_labelled(db, campaign.machines) if relied_on and given.answer_cap else 0
    goal = goal_of(given, corpus, gold=bool(campaign.gold), by_machine=by_machine)
    chosen = given.voting.goal or given.voting.margin
    if goal == before or not (chosen or before or 2 * votes < corpus):
        return  # A campaign that is well on its way round the corpus keeps to it.
    state.publish(db, goals.GOAL, goal)
    state.revise(db)
    campaign.refresh(db)
    items.change_untouched(db, **fresh_state(campaign))
    touched = items.touched(db)
    reassess(campaign, db, touched[:_BATCH])
    goals.note(db, stale=len(touched) > _BATCH)


def draw_sample(campaign: Campaign, db: Db) -> None:
    """Mark the reliability sample. Once voting has begun, only the owner's own setting makes it smaller."""
    corpus = sum(number for status, number in items.by_status(db).items() if status != "gold")
    _follow_goal(campaign, db, corpus)
    size, before = (
        campaign.policy.sample_size(corpus, trusted.load(campaign, db).promising),
        set(items.in_sample(db)),
    )
    if (
        campaign.policy.stops_early
        and campaign.settings.voting.reliability_sample is None
        and assignments.totals(db)[0]
    ):
        size = max(size, sum(row.status != "gold" for row in items.states(db, list(before))))
    chosen = set(items.first_drawn(db, size))
    items.change_all(db, chosen - before, sample=True)
    items.change_all(db, before - chosen, sample=False)
    reassess(campaign, db, sorted(chosen ^ before))


def reassess_all(campaign: Campaign) -> None:
    """Judge every item afresh after the voting settings have changed, in turns with the crowd."""
    with campaign.write() as db:
        items.change_untouched(db, **fresh_state(campaign))
        touched = items.touched(db)
    with progress.step("Judging items by the new settings", len(touched)) as advance:
        for turn in in_turns(touched):
            with campaign.write() as db:
                reassess(campaign, db, turn)
            advance(len(turn))
