"""Background jobs, which run in a process of their own so that no request waits for a model.

Each job publishes to the database. Where several servers share one, only one of them runs a job at a time.
"""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from crowdwise import children
from crowdwise.campaign import folder, goal
from crowdwise.campaign.console import asking, search, shares, watch
from crowdwise.campaign.dataset import weigh_machine
from crowdwise.campaign.handle import Campaign
from crowdwise.campaign.judging import refit, weighing
from crowdwise.campaign.labelling import leases, visits
from crowdwise.campaign.status import FAILED, failures
from crowdwise.campaign.triage import rounds
from crowdwise.core.errors import InputError
from crowdwise.money import prolific
from crowdwise.store import assignments, state
from crowdwise.store.database import UnavailableError

_POLL_SECONDS, _SWITCH_SECONDS = 0.2, 0.0005
_RETRY_SECONDS = 30
_log = logging.getLogger("crowdwise")


@dataclass(frozen=True)
class Job:
    """`due` must be cheap, and stay true until `run` has published. `run` may be killed at any point."""

    name: str
    due: Callable[[Campaign], bool]
    run: Callable[[Campaign], None]
    awaited: bool = True  # False for a job that only serves the console, which the crowd need not wait for.


def _leases_overdue(campaign: Campaign) -> bool:
    with campaign.read() as db:
        return bool(assignments.overdue(db, time.time()) or visits.abandoned(db))


def _release_overdue(campaign: Campaign) -> None:
    with campaign.write() as db:
        leases.release_overdue(campaign, db)
        for who in visits.abandoned(db):
            visits.give_up_on(campaign, db, who)


JOBS = (
    Job("files", folder.files_changed, folder.follow_files),
    Job("leases", _leases_overdue, _release_overdue),
    Job("refit", refit.due, refit.run),
    Job(weighing.JOB, weighing.due, weigh_machine),
    Job("triage", rounds.due, rounds.run),
    Job("goal", goal.due, goal.run),
    Job("prolific", prolific.due, prolific.run, awaited=False),
    Job("asking", asking.due, asking.run, awaited=False),
    Job("console", watch.due, watch.run, awaited=False),
    Job("shares", shares.due, shares.run, awaited=False),
    Job("search", search.copy_due, search.copy_texts, awaited=False),
)


def pending(campaign: Campaign) -> bool:
    """Whether a job is due or running. One that keeps failing does not count."""
    failed = failures(campaign)
    return any(job.due(campaign) for job in JOBS if job.awaited and job.name not in failed)


def _attempt(campaign: Campaign, job: Job) -> bool:
    """Run a job if it is due and nobody else is running it. False when it failed."""
    reason = None
    try:
        if job.due(campaign):
            with campaign.database.sole_runner(job.name) as ours:
                if not ours:
                    return True
                if job.due(campaign):
                    job.run(campaign)
    except UnavailableError:
        raise
    except InputError as error:
        _log.error("The %s job failed: %s", job.name, error)
        reason = str(error)
    except Exception as error:  # noqa: BLE001  A crashed fit must not take the other jobs with it.
        _log.exception("The %s job failed", job.name)
        reason = str(error) or type(error).__name__
    key = FAILED + job.name
    with campaign.read() as db:
        news = state.published(db, key) != reason
    if news:
        with campaign.write() as db:
            state.publish(db, key, reason)
    return reason is None


def run_due(campaign: Campaign) -> None:
    """Run each job that is due, once, in this process."""
    for job in JOBS:
        _attempt(campaign, job)


def _setup(campaign: Campaign) -> tuple[str, int]:
    """What changes when the owner edits the campaign's files, and again when the edit takes effect."""
    with campaign.database.read() as db:
        return folder.files_digest(campaign.folder), state.revision(db)


def _keep_running(campaign: Campaign, job: Job) -> None:
    """After a failure the job rests, but only until an edit that may have mended it."""
    setup, retry_at = None, None
    while True:
        time.sleep(_POLL_SECONDS)
        try:
            if retry_at is not None:
                # Read before the attempt, so that an edit made during it is noticed too.
                before, setup = setup, _setup(campaign)
                if setup == before and time.monotonic() < retry_at:
                    continue
            retry_at = None if _attempt(campaign, job) else time.monotonic() + _RETRY_SECONDS
        except OSError as error:
            _log.warning("%s", error)
            time.sleep(2)


def _main(path: str) -> None:
    children.end_with_parent()
    if hasattr(os, "nice"):
        os.nice(10)
    # A job that holds the write lock waits this long for a busy thread after each statement.
    sys.setswitchinterval(_SWITCH_SECONDS)
    campaign = folder.connect(path)
    for job in JOBS:
        threading.Thread(target=_keep_running, args=(campaign, job), daemon=True).start()
    threading.Event().wait()


@contextmanager
def background(path: Path) -> Iterator[None]:
    """Run a campaign's jobs for as long as the block lasts. Their process is restarted if it dies."""
    stop = threading.Event()
    # The libraries would each take every core, and keep memory for each thread. The server comes first.
    cores = str(max((os.cpu_count() or 1) // 2, 1))
    limits = ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS")
    defaults = {**dict.fromkeys(limits, cores), "MALLOC_ARENA_MAX": "2"}
    defaults["MALLOC_MMAP_THRESHOLD_"] = str(2**18)  # So that a fit's arrays go back to the system.

    def supervise() -> None:
        while not stop.is_set():
            with children.child(__spec__.name, str(path.resolve()), defaults=defaults) as process:
                while process.poll() is None and not stop.wait(0.5):
                    pass
                process.kill()
            stop.wait(1)

    thread = threading.Thread(target=supervise, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


if __name__ == "__main__":
    _main(sys.argv[1])
