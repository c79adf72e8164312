"""The server under a simulated crowd, over HTTP on loopback, with default settings and durability.

    python benchmarks/server.py [--potato PATH] [--postgres EMPTY_DATABASE_URL] [--questions 5] [PART ...]

The parts are load, long, million, stored and launch. The crowd runs on the same machine as the server.
"""

import argparse
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl
import potato_peer
import psutil
from common import COMMAND, print_table
from pages import GOLD, LABELS, big_campaign, invented_texts

import crowdwise
from crowdwise.campaign import rehearsal
from crowdwise.campaign.folder import change_settings, open_campaign
from crowdwise.campaign.handle import Campaign
from crowdwise.rehearsal.crowd import SimulatedCrowd
from crowdwise.rehearsal.workers import Invented, Opinions, WholeForm

HEADER = [
    "Campaign",
    "Workers",
    "Answers a second",
    "Server CPU an answer, ms",
    "p99, ms",
    "Errors",
    "Start-up, s",
    "Server, MB",
    "Jobs, MB",
]
WORKERS, SECONDS = 32, 15


def new_campaign(folder: Path, items: int, questions: int = 1, english: bool = True) -> float:
    """Make a campaign with the command; gives the seconds that it took."""
    texts = invented_texts(np.random.default_rng(1), items + GOLD, english)
    texts = texts.to_frame("text").with_row_index("item")
    texts.write_csv(folder.with_suffix(".items.csv"))
    gold = texts.head(GOLD).select("item", label=LABELS.gather(np.arange(GOLD) % len(LABELS)))
    asked: list[object] = ["--labels", ",".join(LABELS)]
    if questions > 1:
        names = pl.DataFrame({"question": [f"q{number}" for number in range(questions)]})
        gold, asked = gold.join(names, how="cross"), ["--form", form := folder.with_suffix(".toml")]
        tables = (
            f'[[questions]]\nname = "{name}"\nlabels = {LABELS.to_list()}\n' for name in names["question"]
        )
        form.write_text("".join(tables))
    gold.write_csv(folder.with_suffix(".gold.csv"))
    files = ["--items", folder.with_suffix(".items.csv"), "--gold", folder.with_suffix(".gold.csv")]
    began = time.perf_counter()
    subprocess.run([*COMMAND, "init", folder, *files, *asked], check=True, capture_output=True)
    return time.perf_counter() - began


@contextmanager
def serving(folder: Path) -> Iterator[tuple[str, psutil.Process, float]]:
    """The worker link, the server's process and its start-up time."""
    began = time.perf_counter()
    with subprocess.Popen(
        [*COMMAND, "serve", folder, "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            link = re.search(r"http\S+/join/\S+", server.stdout.readline() + server.stdout.readline())[0]
            yield link, psutil.Process(server.pid), time.perf_counter() - began
        finally:
            server.terminate()


def opinions_of(campaign: Campaign) -> Opinions:
    form, gold = campaign.form, rehearsal.gold_labels(campaign)
    each = {
        name: Invented(
            {text: [form.answers(reply)[name]] for text, reply in gold.items()}, question.names, seed
        )
        for seed, (name, question) in enumerate(form.voted.items())
    }
    return WholeForm(form, each) if form.several else each[""]


def measure(
    name: str, folder: Path, workers: int = WORKERS, seconds: float = SECONDS, **manner
) -> list[object]:
    """One row. The rate counts until the time is up or the campaign wants no more workers."""
    with open_campaign(folder) as campaign, serving(folder) as (link, server, start_up):
        crowd = SimulatedCrowd(link, opinions_of(campaign), seats=workers, seed=0, **manner)
        idle = sum(server.cpu_times()[:2])
        crowd.hiring.set()
        crowd.start()
        own = jobs = 0
        while crowd.seconds < seconds and rehearsal.needs_workers(campaign):
            time.sleep(0.25)
            with suppress(psutil.NoSuchProcess):
                own = max(own, server.memory_info().rss)
                jobs = max(jobs, sum(child.memory_info().rss for child in server.children()))
        rate = crowd.answers / crowd.seconds
        crowd.stop()
        cpu = 1000 * (sum(server.cpu_times()[:2]) - idle) / crowd.answers
    p99 = 1000 * np.quantile(crowd.latencies, 0.99)
    return [
        name,
        workers,
        f"{rate:,.0f}",
        f"{cpu:.2f}",
        f"{p99:.0f}",
        crowd.errors,
        f"{start_up:.1f}",
        own >> 20,
        jobs >> 20,
    ]


def load(scratch: Path, options: argparse.Namespace) -> Iterator[list[object]]:
    new_campaign(scratch / "small", 10_000)
    if options.postgres:
        crowdwise.backup(scratch / "small", scratch / "postgres")
        crowdwise.move(scratch / "postgres", options.postgres)
    yield measure("10,000 items", scratch / "small")
    if options.questions > 1:
        new_campaign(scratch / "form", 10_000, options.questions)
        yield measure(f"10,000 items, {options.questions} questions on each page", scratch / "form")
    if options.postgres:
        yield measure("10,000 items, on PostgreSQL", scratch / "postgres")
    if options.potato:
        texts = pl.read_csv(scratch / "small.items.csv")["text"].to_list()[GOLD:]
        folder = scratch / "potato"
        rate, cpu, p99 = potato_peer.load(options.potato, folder, texts, LABELS.to_list(), WORKERS, SECONDS)
        yield [
            "10,000 items, in Potato",
            WORKERS,
            f"{rate:,.1f}",
            f"{cpu:.1f}",
            f"{p99:,.0f}",
            "",
            "",
            "",
            "",
        ]


def long(scratch: Path, options: argparse.Namespace) -> Iterator[list[object]]:
    new_campaign(scratch / "foreign", 10_000, english=False)
    yield measure("10,000 items that are not English", scratch / "foreign")
    new_campaign(scratch / "long", 30_000)
    yield measure("30,000 items, for three minutes", scratch / "long", seconds=180, pace=0.1)


def million(scratch: Path, options: argparse.Namespace) -> Iterator[list[object]]:
    seconds = new_campaign(scratch / "million", 1_000_000)
    yield measure(f"A million items (`init` took {seconds:.0f} s)", scratch / "million")


def _part_done(folder: Path, votes: int, items: int) -> Path:
    with open_campaign(big_campaign(folder, votes, items)) as campaign:
        change_settings(campaign, {"triage": {"enabled": True}})
    return folder


def stored(scratch: Path, options: argparse.Namespace) -> Iterator[list[object]]:
    yield measure(
        "1.5 million items, five million votes stored", _part_done(scratch / "stored", 5_000_000, 1_500_000)
    )


def launch(scratch: Path, options: argparse.Namespace) -> Iterator[list[object]]:
    folder, over = _part_done(scratch / "launch", 200_000, 100_000), threading.Event()

    def keep_busy() -> None:
        while not over.is_set():
            for command, output in (("export", "out"), ("report", "report.html")):
                subprocess.run(
                    [*COMMAND, command, folder, "-o", scratch / output], check=True, capture_output=True
                )

    owner = threading.Thread(target=keep_busy)
    owner.start()
    try:
        name = "Arriving within a minute, 3 s a page, beside exports and reports"
        yield measure(name, folder, workers=1000, seconds=120, pace=3, arrival=60)
    finally:
        over.set()
        owner.join()


def main() -> None:
    parts = {part.__name__: part for part in (load, long, million, stored, launch)}
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parts", nargs="*", default=list(parts))
    arguments.add_argument("--potato", type=Path, help="The potato command, in an environment of its own.")
    arguments.add_argument("--postgres", help="An empty PostgreSQL database on this machine.")
    arguments.add_argument("--questions", type=int, default=1, help="Also load a form of so many questions.")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print_table(HEADER, (row for name in options.parts for row in parts[name](Path(scratch), options)))


if __name__ == "__main__":
    main()
