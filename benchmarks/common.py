"""What the benchmarks share: the suites of public data sets, loading a set, and printing a table.

A data folder has one folder for each set, holding votes.csv and, where they exist, items.csv and truth.csv.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from crowdwise.core.named import NamedVotes, encode
from crowdwise.core.votes import Floats, Ints, Votes
from crowdwise.formats.votes import read_votes
from crowdwise.stats.ties import leaders

COMMAND = (sys.executable, "-m", "crowdwise")
SAVINGS = (
    "bluebird",
    "dog",
    "rte",
    "sentiment_polarity",
    "sentiment_polarity_amt",
    "weather_1k",
    "weather_amt",
    "web",
)
ACCURACY = tuple(sorted((*SAVINGS, "adult", "product", "trec", "weather_cf")))
FORECAST = ("cebab_stars_originals", "md_agreement", "politeness_wiki", "weather_1k")
OPINIONS = tuple(sorted((*FORECAST, "armis", "brexit", "sarcasm")))


@dataclass(frozen=True, eq=False)
class DataSet:
    """One public set. `frame` is as `read_votes` gives it; `truth` and `items` may be None."""

    name: str
    frame: pl.DataFrame
    named: NamedVotes
    truth: pl.DataFrame | None
    items: pl.DataFrame | None

    def truth_indices(self) -> Ints:
        """Each item's true label as an index of `named.labels`, or -1 where there is none."""
        assert self.truth is not None
        index = {label: position for position, label in enumerate(self.named.labels)}
        truth = dict(self.truth.select("item", "label").iter_rows())
        return np.array([index.get(truth.get(item, ""), -1) for item in self.named.items])


def load(data: Path, name: str) -> DataSet:
    """Read one set from the data folder."""

    def read(file: str) -> pl.DataFrame | None:
        path = data / name / file
        return pl.read_csv(path, infer_schema=False) if path.exists() else None

    frame = read_votes(data / name / "votes.csv").frame
    return DataSet(name, frame, encode(frame), read("truth.csv"), read("items.csv"))


def score(proba: Floats, truth: Ints) -> tuple[float, float, float]:
    """Accuracy, calibration error and log loss on the items whose truth is not -1.

    A tie earns its share of a hit. Calibration takes 10 equal-width bins of the top label's probability.
    Log loss floors a probability at one in a million.
    """
    proba, truth = proba[truth >= 0], truth[truth >= 0]
    rows, top, confidence = np.arange(len(truth)), leaders(proba), proba.max(axis=1)
    hit = top[rows, truth] / top.sum(axis=1)
    gaps = np.bincount(np.minimum((confidence * 10).astype(int), 9), hit - confidence)
    loss = -np.log(np.maximum(proba[rows, truth], 1e-6))
    return float(hit.mean()), float(np.abs(gaps).sum() / len(truth)), float(loss.mean())


def parser(description: str | None) -> argparse.ArgumentParser:
    """A command line whose first argument is the data folder."""
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="The folder of public data sets.")
    return arguments


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, a row at a time. Floats get three decimals."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()


def shift(proba, votes: Votes) -> float:
    """The share of items that must change label for the labels' shares to be those of a plurality."""
    return float(np.abs(shares(proba) - shares(votes.counts())).sum() / 2)


def shares(proba):
    top = leaders(proba)
    return (top / top.sum(axis=1, keepdims=True)).mean(axis=0)


@dataclass(frozen=True, order=True)
class Used:
    """What a whole process took, and what it printed."""

    seconds: float
    cpu: float
    gigabytes: float
    output: str


def process(*command: object) -> Used:
    """Run a command, which must succeed."""
    # A child inherits its parent's peak memory, so a small process in between does the measuring.
    meter = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True); used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    line = [sys.executable, "-c", meter, *map(str, command)]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    output, _, last = done.stdout.rstrip().rpartition("\n")
    seconds, cpu, peak = map(float, last.split())
    return Used(seconds, cpu, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024), output)


def mixed(texts, size):
    """New texts, each the first half of one and the second half of another, and the rows of the first."""
    words = [text.split() for text in texts]
    heads, tails = ([" ".join(w[: len(w) // 2]) for w in words], [" ".join(w[len(w) // 2 :]) for w in words])
    first, second = np.random.default_rng(size).integers(len(texts), size=(2, size))
    return [f"{heads[a]} {tails[b]}" for a, b in zip(first, second, strict=True)], first
