"""The campaign at a glance, and the owner's controls over all of it."""

import time
from dataclasses import dataclass
from typing import Any

from crowdwise.campaign import folder, held_gold, shares
from crowdwise.campaign.check import costing
from crowdwise.campaign.console import watch
from crowdwise.campaign.handle import Campaign
from crowdwise.campaign.judging import seeds
from crowdwise.campaign.labelling import drawing, leases, open_link, team
from crowdwise.campaign.status import Status, failures, recruiter_alerts, status
from crowdwise.core.errors import InputError
from crowdwise.reporting import charts
from crowdwise.rules.costs import USUAL
from crowdwise.rules.expected import expected_votes
from crowdwise.store import assignments, console, goals, machines, schema, state
from crowdwise.store.database import Db

USUAL_VOTES = 5
_PRESENT_SECONDS = 300  # Someone not heard from for this long has probably gone.
_NEARLY_ALL = 0.9
_PACE_VOTES = 500
_MANY_REPLACED, _FEWEST_REPLACED = 0.15, 100
_ASSUMED_VOTES = 2000


@dataclass(frozen=True)
class Outlook:
    """What the whole campaign should come to, if no budget stops it first.

    `saved` is the share of five votes an item that it saves; None if the budget stops it. `seconds` are
    left at the recent pace, and are None while nobody is working. `affordable_cost` is within the budget.
    """

    votes: int
    answers: int
    cost: float
    affordable_cost: float
    over_budget: bool
    saved: float | None
    per_item: float | None
    seconds: float | None


@dataclass(frozen=True)
class Overview:
    """`figures` are those of `watch`, and may lag behind the latest votes. `flagged` leaves out the
    workers who have been removed, and `stalled` says that work is on offer but nobody takes it."""

    status: Status
    outlook: Outlook
    figures: dict[str, Any]
    at_work: int
    waiting: int
    stalled: bool
    last_vote: float | None
    flagged: int
    comments: int
    for_experts: int
    has_gold: bool
    unskilled: bool
    link_closed: bool
    on_prolific: list[str]
    failures: dict[str, str]
    held_gold: held_gold.Held | None
    shares: dict[str, Any]
    goal: str
    machine_covers: bool

    @property
    def losing_workers(self) -> bool:
        """Whether so many votes are being replaced that the gold or the minimum score is the likely fault."""
        return self.status.votes_replaced >= max(_MANY_REPLACED * self.status.votes, _FEWEST_REPLACED)


def _votes_to_come(campaign: Campaign, now: Status, figures: dict[str, Any]) -> int:
    if not (unfinished := now.items["open"]):
        return 0
    if each := figures.get("votes_an_open_item"):
        return round(float(each) * unfinished)
    return max(expected_votes(campaign.settings, unfinished) - now.votes, unfinished)


def _votes_to_margin(campaign: Campaign, db: Db, now: Status, to_finish: int) -> int:
    """A margin falls with the root of the votes. Until one is known, the worst is assumed."""
    last, wanted = goals.progress(db), campaign.settings.voting.margin
    needed = costing(campaign, max(sum(now.items.values()), 1)).votes(USUAL)
    if last.get("margin"):
        needed = min(needed, round(last["votes"] * (last["margin"] / wanted) ** 2))
    return 0 if now.margin_reached else min(max(needed - now.votes, 0), to_finish)


def _outlook(campaign: Campaign, db: Db, now: Status, figures: dict[str, Any]) -> Outlook:
    pay, to_come = campaign.settings.pay, _votes_to_come(campaign, now, figures)
    to_come = _votes_to_margin(campaign, db, now, to_come) if campaign.settings.voting.margin else to_come
    # What a vote costs in answers starts as `check` expects, and moves to what it has cost so far.
    votes = max(now.votes + to_come, 1)
    assumed = costing(campaign, now.items["open"]).answers(votes)[0] / votes
    answers_a_vote = (now.answers + _ASSUMED_VOTES * assumed) / (now.votes + _ASSUMED_VOTES)
    more = round(to_come * answers_a_vote)
    room = 0 if now.finished else leases.room(campaign, db)
    affordable = more if room is None else min(more, room + now.answers_leased)
    if now.goal and not campaign.settings.voting.margin:  # It is done when the budget is spent.
        to_come, more = round(affordable / answers_a_vote), affordable
    voted_on = console.voted_items(db)
    bought, covered = now.votes, sum(voted_on.values())
    if now.items["open"] and not now.goal:
        bought, covered = bought + to_come, covered - voted_on.get("open", 0) + now.items["open"]
    return Outlook(
        votes=now.votes + to_come,
        answers=now.answers + more,
        cost=now.spent + float(pay.cost(more)),
        affordable_cost=now.spent + float(pay.cost(affordable)),
        over_budget=affordable < more,
        saved=1 - bought / (USUAL_VOTES * covered) if covered and affordable >= more else None,
        per_item=bought / covered if covered else None,
        seconds=None if now.shortfall else _seconds_for(db, now.votes, round(affordable / answers_a_vote)),
    )


def _machine_covers(campaign: Campaign, db: Db, now: Status, outlook: Outlook) -> bool:
    """Whether the budget leaves items out, and a machine that is of use has labelled nearly all items."""
    short = campaign.settings.answer_cap and (outlook.over_budget or (now.finished and now.items["open"]))
    if not (short and now.machine and all(use.used for use in now.machine)):
        return False
    return machines.items_labelled(db, campaign.machines) >= _NEARLY_ALL * sum(now.items.values())


def _seconds_for(db: Db, votes: int, more: int) -> float | None:
    """How long `more` votes would take at the pace of the latest, leaving out those before a long gap."""
    now, times = time.time(), console.vote_times(db, range(max(votes - _PACE_VOTES, 1), votes + 1))
    since, counted = now, 0
    for moment in reversed(times):
        if since - moment > _PRESENT_SECONDS:
            break
        since, counted = moment, counted + 1
    return more * (now - since) / counted if counted >= 10 else None


def overview(campaign: Campaign) -> Overview:
    now, since = status(campaign), time.time() - _PRESENT_SECONDS
    failed, held = failures(campaign), held_gold.held(campaign)
    if held or not folder.files_changed(campaign):
        failed.pop("files", None)
    with campaign.read() as db:
        figures, fit = watch.figures(db), seeds.load(db).latest
        last_vote = next(iter(console.vote_times(db, [now.votes])), None)
        at_work, idle = console.at_work(db, since), last_vote is not None and last_vote < since
        no_work = not now.finished and (now.paused or not drawing.any_on_offer(campaign, db))
        outlook = _outlook(campaign, db, now, figures)
        return Overview(
            status=now,
            outlook=outlook,
            figures=figures,
            at_work=at_work,
            waiting=console.without_work(db, since) if no_work else 0,
            stalled=idle and not (at_work or now.finished or now.paused),
            last_vote=last_vote,
            flagged=console.still_counting(db, list(map(int, figures.get("flags", {})))),
            comments=console.newest(db, schema.comments),
            for_experts=now.items["split"] + now.items["held"] * (campaign.settings.triage.held == "experts"),
            has_gold=bool(campaign.gold),
            unskilled=bool(campaign.settings.triage.enabled and fit and not fit.skilled),
            link_closed=open_link.is_closed(campaign, db),
            failures=failed,
            held_gold=held,
            shares=shares.latest(db),
            goal=drawing.in_words(campaign, db) if now.goal else "",
            machine_covers=_machine_covers(campaign, db, now, outlook),
            on_prolific=recruiter_alerts(campaign, db),
        )


def votes_chart(campaign: Campaign) -> charts.Chart:
    with campaign.read() as db:
        votes, _ = assignments.totals(db)
        numbers = sorted({1 + (votes - 1) * step // 200 for step in range(201)}) if votes else []
        times = console.vote_times(db, numbers)
    span = times[-1] - times[0] if times else 0
    units = {"Days": 86400, "Hours": 3600, "Minutes": 60}
    unit, seconds = next((each for each in units.items() if span > 2 * each[1]), ("Seconds", 1))
    line = charts.Series("Votes", numbers, [(moment - times[0]) / seconds for moment in times])
    return charts.lines([line], x=f"{unit} since the first vote", y="Votes", limits=(0, None))


def pause(campaign: Campaign, paused: bool) -> None:
    """Stop handing out work, or start again. Assignments under way can be finished."""
    with campaign.write() as db:
        if state.get(db).paused != paused:
            state.change(db, paused=paused)
            state.log(db, "owner", "paused" if paused else "resumed")


def finish_with_team(campaign: Campaign) -> int:
    """Want no more votes an item than a small team has given, and say how many that is."""
    with campaign.read() as db:
        short = team.shortfall(campaign, db)
    if short is None:
        raise InputError("Workers can still label the open items, so nothing was changed.")
    folder.change_settings(campaign, {"voting": {"votes": short.votes, "max_votes": None}})
    return short.votes
