"""Everything that is wrong with a campaign's set-up, and what it should cost."""

import textwrap
from dataclasses import dataclass, replace

from crowdwise.campaign import grouping
from crowdwise.campaign.folder import Folder, opened
from crowdwise.campaign.handle import Campaign
from crowdwise.campaign.judging import trusted
from crowdwise.campaign.labelling import leases, standing
from crowdwise.campaign.words import language_notes
from crowdwise.core.errors import Problems
from crowdwise.core.question import Question
from crowdwise.core.votes import SEPARATOR
from crowdwise.rules.costs import EXPERT_SECONDS, USUAL, Bill, Costing
from crowdwise.rules.gold import USES
from crowdwise.rules.reach import what_it_buys
from crowdwise.rules.settings import Settings
from crowdwise.store import items

_ASSIGNMENTS_A_WORKER = 5


@dataclass(frozen=True)
class Check:
    """A sound set-up: what it holds, what it should cost, and what could be better.

    `votes`, `answers`, `workers` and `cost` are for a usual crowd. `low` and `high` have the ends of their
    ranges, and of `for_experts` (items) and `expert_hours`. `buys` says what a budget or a margin gives.
    """

    items: int
    gold: dict[str, int]
    votes: int
    answers: int
    workers: int
    cost: float
    low: Bill
    high: Bill
    currency: str
    notes: list[str]
    buys: str

    def __str__(self) -> str:
        gold = ", ".join(f"{number:,} {use}" for use, number in self.gold.items())
        low, high = self.low, self.high

        def between(name: str, style: str = ",") -> str:
            ends = (f"{getattr(end, name):{style}}" for end in (low, high))
            return " to ".join(dict.fromkeys(ends))

        lines = [
            f"Items     {self.items:,} to label",
            f"Gold      {gold if any(self.gold.values()) else 'none'}",
            f"Votes     about {self.votes:,}, or {self.votes / max(self.items, 1):.2g} an item "
            f"({between('votes')})",
            f"Answers   about {self.answers:,} paid, with gold, training and tests ({between('answers')})",
            f"Workers   about {self.workers:,} ({between('workers')})",
            f"Cost      about {self.cost:,.2f} {self.currency} with bonuses and fees "
            f"({between('cost', ',.2f')})",
        ]
        if high.for_experts:
            lines.append(
                f"Experts   {between('for_experts')} items may be left to them: "
                f"{between('expert_hours', ',.1f')} hours, at {EXPERT_SECONDS} seconds each"
            )
        if self.buys:
            lines.append(
                textwrap.fill(self.buys, 110, initial_indent="Buys      ", subsequent_indent=" " * 10)
            )
        lines.append(
            "Ranges run from texts on which workers agree to texts that divide them, as ratings often do."
        )
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])


def costing(campaign: Campaign, n_items: int) -> Costing:
    return Costing(campaign.settings, n_items, leases.entry_size(campaign), leases.full_gold(campaign))


def gold_notes(campaign: Campaign) -> list[str]:
    """What the gold is short of."""
    settings, notes = campaign.settings, []
    if settings.perception:
        return []
    if not campaign.gold:
        return [
            "There is no gold: workers get no training or test, and are scored against their peers. "
            "Add rows to gold.csv, or serve the campaign and let two experts make some at the desk."
        ]
    for phase in ("training", "test"):
        wanted, there = getattr(settings.qualification, phase), leases.qualification_size(campaign, phase)
        if there < wanted:
            untested = ", so anyone can label without a test" * (phase == "test" and not there)
            notes.append(
                f"The gold gives {there} of the {wanted} {phase} questions{untested}. Add gold, or change "
                f'the use of some to "{phase}".'
            )
    hidden, each = len(campaign.gold_for("hidden")), settings.assignments.gold
    if standing.scored_by_peers(campaign):
        notes.append("There is no hidden gold, so workers are scored against their peers.")
    elif hidden < each * _ASSIGNMENTS_A_WORKER:
        then = "gold can repeat" if campaign.policy.repeats_gold else "a worker can run out of gold"
        notes.append(f"With {hidden} hidden gold items, {then} from assignment {hidden // each + 1}.")
    covered = {label for row in campaign.gold.values() for label in row.label.split(SEPARATOR)}
    for name, question in settings.form.voted.items():
        missing = [label for label in question.names if settings.form.choice(name, label) not in covered]
        if missing == question.names:
            notes.append(f'No gold answers "{name}", so workers are neither taught nor scored on it.')
        elif missing:
            where = f' for "{name}"' * settings.form.several
            notes.append(f"No gold item has the label {', '.join(missing[:10])}{where}.")
    return notes


def _label_note(question: Question) -> str | None:
    labels = question.labels
    if question.kind != "scale":
        if not all(label.definition for label in labels):
            return "Some labels have no definition. Workers do better with one: see campaign.toml."
    elif any(end.is_bare_number for end in (labels[0], labels[-1])):
        return (
            f"Workers see only that {labels[0].shown} is lowest and {labels[-1].shown} highest. Say what the "
            "ends mean: give those two labels a definition in campaign.toml."
        )
    return None


def _worker_notes(settings: Settings) -> list[str]:
    """What workers are told, and what they lack."""
    pay, notes = (
        settings.pay,
        list(dict.fromkeys(filter(None, map(_label_note, settings.form.voted.values())))),
    )
    if not settings.contact:
        notes.append(
            'Workers have nobody to ask about the study or their pay. Set "contact" in campaign.toml.'
        )
    if pay.per_answer and not settings.recruiting.platform:
        notes.append(
            f"Workers are promised {pay.per_answer} {pay.currency} an answer. If they are unpaid, set "
            "per_answer = 0 under [pay]."
        )
    return notes


def check(folder: Campaign | Folder) -> Check:
    """Check a campaign's settings, codebook and gold, and give the expected votes and cost, with ranges.

    Raises an `InputError` that names every problem at once.
    """
    with opened(folder) as campaign, campaign.read() as db:
        settings, counts = campaign.settings, items.by_status(db)
        n_items = sum(counts.values()) - counts["gold"]
        gold = {use: len(campaign.gold_for(use)) for use in USES}
        entry, cap = leases.entry_size(campaign), settings.answer_cap
        machine = trusted.load(campaign, db).promising
        problems, notes = [], gold_notes(campaign) + grouping.notes(campaign, db)
    if not n_items:
        problems.append(
            "Every item is gold, so none is left to label. Add items, or take rows out of gold.csv."
        )
    if cap is not None and not leases.buys_a_vote(campaign, cap - entry):
        problems.append(
            f"The budget buys {cap} answers, too few to qualify one worker ({entry}) and get a vote."
        )
    if problems:
        raise Problems(problems)
    costs = replace(costing(campaign, n_items), predicted=counts.get("predicted", 0))
    if costs.predicted:
        notes.append(f"Items that need no vote, as the machine is sure enough so far: {costs.predicted:,}.")
    usual, needed = costs.bill(), costs.answers(costs.votes(USUAL))[0]
    if usual.answers < needed and not settings.voting.goal:
        notes.append(
            f"The budget stops the campaign at {usual.answers:,} answers, before the {needed:,} that it may "
            "need."
        )
        if usual.votes < n_items - costs.predicted:
            notes.append("At that budget some items will get no vote at all.")
    notes += _worker_notes(settings) + language_notes(campaign)
    buys = " ".join(what_it_buys(costs, machine)).strip()
    about = usual.votes, usual.answers, usual.workers, usual.cost
    return Check(n_items, gold, *about, *costs.ends(), settings.pay.currency, notes, buys)


def new_plan(campaign: Campaign, goal: str | None) -> str:
    """What the budget now buys, if the goal in force is no longer `goal`."""
    with campaign.read():
        if campaign.settings.voting.goal == goal:
            return ""
    try:
        return f"This changes what the budget buys. {check(campaign).buys}".strip()
    except Problems:  # What was added is kept all the same.
        return ""
