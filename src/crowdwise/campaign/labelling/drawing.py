"""When a campaign whose goal is the shares may begin another item. One that is begun is always finished."""

from crowdwise.campaign.handle import Campaign
from crowdwise.rules.goals import BEGUN
from crowdwise.rules.reach import points
from crowdwise.store import goals, items
from crowdwise.store.database import Db

_MOST_BEGUN = 2000
_LIKELY = 0.5  # The part of an item's further votes that it comes to need.


def reached(campaign: Campaign, db: Db) -> bool:
    """Whether the shares are known to the margin that the owner wants."""
    wanted = campaign.settings.voting.margin
    return wanted is not None and (goals.progress(db).get("reached") or 1) <= wanted


def in_words(campaign: Campaign, db: Db) -> str:
    """The goal in force, and how far it has come."""
    voting, margin = campaign.settings.voting, goals.progress(db).get("margin")
    if voting.goal == "labels":
        return "The goal is the best labels, so votes go to the items that teach a classifier most."
    if voting.margin is None:
        return "The goal is the tightest shares, so a random sample gets its votes, and most items get none."
    so_far = (
        f" They {'are' if reached(campaign, db) else 'were last'} known to {points(margin)}."
        if margin
        else ""
    )
    return f"The goal is the shares to {points(voting.margin)}.{so_far}"


def any_on_offer(campaign: Campaign, db: Db) -> bool:
    if not reached(campaign, db):
        return items.any_on_offer(db)
    return any(row.priority >= BEGUN for row in goals.next_on_offer(db, 1))


def _may_begin(campaign: Campaign, db: Db, room: int | None, gold: int) -> float:
    """How many more items the `room` in the budget would finish, after those that are begun."""
    if reached(campaign, db):
        return 0
    full, size = campaign.settings.voting.votes, campaign.settings.assignments.items
    if room is None or (votes := room * size / (size + gold)) > full * _MOST_BEGUN:
        return size

    def owed(wanted: int, taken: int) -> float:
        return wanted - taken + _LIKELY * max(full - wanted, 0)

    begun = [row for row in goals.next_on_offer(db, _MOST_BEGUN) if row.taken or row.priority >= BEGUN]
    spare = votes - sum(owed(row.wanted, row.taken) for row in begun)
    return max(spare // owed(campaign.policy.fresh[0], 0), not begun)


def allowed(campaign: Campaign, db: Db, offers: list[int], room: int | None, gold: int) -> list[int]:
    """The offers, less the items that must not be begun, where an assignment holds so much `gold`."""
    new = {row.id for row in items.states(db, offers) if not row.taken and row.priority < BEGUN}
    barred = (
        [item for item in offers if item in new][int(_may_begin(campaign, db, room, gold)) :] if new else []
    )
    return [item for item in offers if item not in barred]
