"""Paying from files. They are written from a payout's record, so they can be had again, less erased ids."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from crowdwise.campaign.folder import Folder, opened
from crowdwise.campaign.handle import Campaign
from crowdwise.core.confirming import Confirm, insist
from crowdwise.core.errors import InputError
from crowdwise.money import guards, payouts
from crowdwise.money.accounts import Account, payee
from crowdwise.money.client import bonus_lines, has_token
from crowdwise.money.payouts import Paid
from crowdwise.rules.pay import major
from crowdwise.rules.recruiting import INVITATION, OPEN_LINK, PROLIFIC
from crowdwise.store import payments
from crowdwise.store.database import Db
from crowdwise.store.rows import Row


def _write_for_prolific(lines: Sequence[Row], folder: Path) -> None:
    """By submission, as one participant may have several, of which only some earned the reward."""
    for study in {line.study for line in lines}:
        theirs = [line for line in lines if line.study == study and not line.erased]
        if approvals := "".join(f"{line.reference}\n" for line in theirs if line.is_reward):
            (folder / f"approve-{study}.txt").write_text(approvals)
        if bonuses := {line.reference: line.cents for line in theirs if not line.is_reward}:
            (folder / f"bonuses-{study}.csv").write_text(bonus_lines(bonuses))


def _write(campaign: Campaign, lines: Sequence[Row], folder: Path) -> None:
    import polars as pl

    from crowdwise.formats.output import write_table

    _write_for_prolific([line for line in lines if line.recruiter == PROLIFIC], folder)
    sums: dict[tuple[str, str, str | None], list[int]] = defaultdict(lambda: [0, 0])
    for line in lines:
        if line.recruiter != PROLIFIC:
            sums[line.name, line.recruiter, payee(campaign, line)][line.is_reward] += line.cents
    if sums:
        currency = campaign.settings.pay.currency
        cells = [
            (name, via, code, None if via in (OPEN_LINK, INVITATION) else reward > 0, major(rest), currency)
            for (name, via, code), (rest, reward) in sums.items()
        ]
        kinds = dict.fromkeys(("worker", "recruiter", "id", "approve", "amount", "currency"), pl.String)
        write_table(
            pl.DataFrame(cells, kinds | {"approve": pl.Boolean}, orient="row"), folder / "payments.csv"
        )


def _agreed(campaign: Campaign, confirm: Confirm, as_bonus: bool) -> list[Account]:
    due = [a for a in payouts.due(campaign, as_bonus) if a.visit.recruiter != PROLIFIC or not has_token()]
    if due:
        words = payouts.in_words(campaign.settings.pay, due)
        insist(confirm, f"Write files for {words}, and count that as paid?")
    return due


def _record(campaign: Campaign, db: Db, due: Sequence[Account]) -> int:
    number = payouts.record(db, "files", "paid", {each.visit.id: each.bonus for each in due if each.bonus})
    payments.add(db, number, {each.visit.id: each.approval for each in due if each.approval}, is_reward=True)
    payouts.log(campaign, db, "owner", "made files to pay from", number)
    return number


def _result(campaign: Campaign, due: Sequence[Account], number: int | None, place: str) -> Paid:
    words = payouts.in_words(campaign.settings.pay, due)
    message = f"Wrote payout {number} in {place}: {words}. Pay from each file once."
    return replace(payouts.result(campaign, due, message), payout=number)


def pay_for_download(campaign: Campaign, *, confirm: Confirm, as_bonus: bool = False) -> Paid:
    """As `pay`, but the files are left for `payout` to write."""
    with guards.alone(campaign):
        number = None
        if due := _agreed(campaign, confirm, as_bonus):
            with campaign.write() as db:
                number = _record(campaign, db, due)
        return _result(campaign, due, number, f"payout-{number}.zip, which stays under Payouts")


def payout(folder: Campaign | Folder, number: int, output: Folder) -> str:
    """Write the files of an earlier payout again, in the new folder `output`. Nothing more counts as paid."""
    from crowdwise.campaign.copy import new_folder
    from crowdwise.formats.output import atomic_folder

    with opened(folder) as campaign:
        guards.refuse_rehearsal(campaign)
        known = payouts.numbered(campaign, number)
        if known.method != "files":
            raise InputError(f"Payout {number} was made on Prolific, so it has no files.")
        if known.state != "paid":
            raise InputError(f"Payout {number} counts as not paid, so its sums go into a new payout's files.")
        with atomic_folder(new_folder(output)) as draft, campaign.read() as db:
            _write(campaign, payments.lines(db, number), draft)
    return f"Wrote the files of payout {number} in {output}. Pay from them only if you have not already."


def pay(folder: Campaign | Folder, output: Folder, *, confirm: Confirm, as_bonus: bool = False) -> Paid:
    """Write what is due as files to pay from, in the new folder `output`, and count it as paid.

    No sum is ever in two payouts' files. `confirm` and `as_bonus` are as for `pay_on_prolific`, to which
    Prolific's workers are left when its token is set.
    """
    from crowdwise.campaign.copy import new_folder
    from crowdwise.formats.output import atomic_folder

    output, number = new_folder(output), None
    with opened(folder) as campaign, guards.alone(campaign):
        if due := _agreed(campaign, confirm, as_bonus):
            with atomic_folder(output) as draft, campaign.write() as db:
                number = _record(campaign, db, due)
                _write(campaign, payments.lines(db, number), draft)
        return _result(campaign, due, number, str(output))
