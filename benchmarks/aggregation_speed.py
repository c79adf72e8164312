"""Speed of aggregation and of alpha beside crowd-kit and krippendorff, on a simulated crowd.

Fits are timed in CPU seconds, from a frame in memory to labels. Whole processes are timed by the clock.
Each side's time is the least of three runs. crowd-kit's MACE gets fewer votes, to keep the run short.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from common import COMMAND, print_table, process

from crowdwise.core.named import encode
from crowdwise.figures.tables import label_table
from crowdwise.models import Evidence, fit_labels
from crowdwise.stats.agreement import Reliability

PEER = Path(__file__).with_name("aggregation_peer.py")
LABELS = pl.Series(["anger", "fear", "hope", "sorrow"])
VOTES_PER_ITEM, WORKERS, RUNS = 5, 2000, 3


def write_votes(path: Path, size: int, labels: pl.Series = LABELS) -> Path:
    """Five votes an item in random order, by workers who know 30% to 90% of the labels and guess the rest."""
    rng, items = np.random.default_rng(0), size // VOTES_PER_ITEM
    workers = min(WORKERS, size // 100)
    item, turn = np.divmod(rng.permutation(size), VOTES_PER_ITEM)
    stride = rng.integers(1, workers // VOTES_PER_ITEM, items)
    worker = (rng.integers(workers, size=items)[item] + turn * stride[item]) % workers
    knows = rng.random(size) < rng.uniform(0.3, 0.9, workers)[worker]
    right = rng.choice(len(labels), items, p=[0.4, 0.3, 0.2, 0.1] if labels is LABELS else None)
    label = np.where(knows, right[item], rng.integers(len(labels), size=size))
    frame = pl.DataFrame({"item": item, "worker": worker, "label": labels.gather(label)})
    frame.with_columns(item=pl.format("i{}", "item"), worker=pl.format("w{}", "worker")).write_csv(path)
    return path


def fit(path: Path, method: str, rounds: int | None) -> tuple[float, pl.DataFrame]:
    """The least CPU seconds of three fits, and the labels."""
    frame, times = pl.read_csv(path), []
    for _ in range(RUNS):
        start = time.process_time()
        named = encode(frame)
        labels = label_table(fit_labels(Evidence(named.votes), method, rounds=rounds), named)
        times.append(time.process_time() - start)
    return min(times), labels


def row(job: str, ours: float, theirs: float, labels: pl.DataFrame, theirs_file: Path) -> list[str]:
    both = labels.join(pl.read_csv(theirs_file), on="item")
    same = (both["label"] == both["label_right"]).mean()
    return [job, f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.0f}x", f"{same:.2%} of labels"]


def comparisons(python: Path, folder: Path):
    theirs, ours = folder / "theirs.csv", folder / "ours.csv"
    for method, size, rounds in (("dawid-skene", 1_000_000, 20), ("mace", 100_000, 20)):
        votes = write_votes(folder / f"{size}.csv", size)
        peer = min(float(process(python, PEER, votes, method, rounds, theirs).output) for _ in range(RUNS))
        seconds, labels = fit(votes, method, rounds)
        yield row(f"{method}, {size:,} votes, {rounds} rounds", seconds, peer, labels, theirs)
        if method == "dawid-skene":
            seconds, labels = fit(votes, "auto", None)
            yield row("auto until it settles, against that Dawid-Skene", seconds, peer, labels, theirs)

    votes = write_votes(folder / "file.csv", 500_000)
    peer = min(process(python, PEER, votes, "default", 0, theirs).seconds for _ in range(RUNS))
    for method in ("dawid-skene", "auto"):
        seconds = min(
            process(*COMMAND, "aggregate", votes, "--method", method, "-o", ours).seconds for _ in range(RUNS)
        )
        job = f"File to file, 500,000 votes: {method} against default Dawid-Skene"
        yield row(job, seconds, peer, pl.read_csv(ours), theirs)

    votes = folder / "1000000.csv"
    peer, value = map(float, process(python, PEER, votes, "alpha").output.split())
    frame, start = pl.read_csv(votes), time.process_time()
    alpha = Reliability(encode(frame).votes).alpha()
    seconds = time.process_time() - start
    job = "Alpha, 1,000,000 votes (ours with its interval), against krippendorff"
    yield [
        job,
        f"{seconds:.2f}",
        f"{peer:.2f}",
        f"{peer / seconds:.1f}x",
        f"{alpha.value:.6f} and {value:.6f}",
    ]


def alone(folder: Path):
    yield "`crowdwise --help`", min(process(*COMMAND, "--help") for _ in range(5))
    votes = write_votes(folder / "large.csv", 10_000_000)
    yield "`aggregate`, 10,000,000 votes", process(*COMMAND, "aggregate", votes, "-o", folder / "ours.csv")
    for size in (10_000, 100_000):
        votes = write_votes(folder / "codes.csv", size, pl.Series(f"code {n}x" for n in range(200)))
        yield (
            f"`replay`, 200 labels, {size:,} votes",
            process(*COMMAND, "replay", votes, "-o", folder / "r"),
        )


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("python", type=Path, help="A Python that has crowd-kit and krippendorff.")
    peers = arguments.parse_args().python
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["Job", "crowdwise (s)", "Peer (s)", "Speed-up", "Agreement"], comparisons(peers, Path(scratch))
        )
        rows = ([job, used.seconds, used.cpu, used.gigabytes] for job, used in alone(Path(scratch)))
        print_table(["Job", "Seconds", "CPU seconds", "Peak memory (GB)"], rows)
