"""How long the console's and the desk's pages take, on simulated campaigns of two sizes.

A campaign has as many votes as items, and a worker for every 500 votes.

    python benchmarks/pages.py

`big_campaign` builds such a campaign by bulk insert, for other benchmarks too.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

import httpx2
import numpy as np
import polars as pl
from common import print_table

import crowdwise
from crowdwise.campaign import access
from crowdwise.campaign.console import search, watch
from crowdwise.campaign.folder import change_settings, open_campaign
from crowdwise.campaign.judging import seeds
from crowdwise.campaign.judging.reassess import draw_sample
from crowdwise.rules.rounds import Round
from crowdwise.stats.disagreement import entropy
from crowdwise.store import state
from crowdwise.text import lexicons
from crowdwise.web.links import personal_link
from crowdwise.web.server import running

LABELS = pl.Series(["joy", "anger", "fear", "sorrow", "surprise", "none"])
GOLD, BATCH, HIDDEN, VOTERS, RATE = 200, 20, 5, 4, 400
SIZES, MANY_WORKERS = (100_000, 1_000_000), 50_000


def _insert(db, table: str, rows: pl.DataFrame) -> None:
    statement = f"INSERT INTO {table} ({', '.join(rows.columns)}) VALUES ({', '.join('?' * rows.width)})"
    for part in rows.iter_slices(100_000):
        db.exec_driver_sql(statement, part.rows())


def invented_texts(rng, number: int, english: bool = True) -> pl.Series:
    """Eighteen random words each, about 110 characters, some far commoner than others.

    Words that are not `english` are English ones backwards, which call for the multilingual encoder.
    """
    known = sorted(word for word in lexicons.english() if 3 <= len(word) <= 7 and word.isalpha())
    words = pl.Series(rng.permutation([word for word in known if "needle" not in word])[:30_000])
    words = words if english else words.str.reverse()
    words = pl.concat([pl.Series(["the", "and", "water"]), words])
    picks = {str(n): words.gather((len(words) ** rng.random(number)).astype(int) - 1) for n in range(18)}
    return pl.DataFrame(picks).select(pl.concat_str(pl.all(), separator=" ")).to_series()


def big_campaign(folder: Path, votes: int = 1_000_000, items: int = 1_000_000, workers: int = 2000) -> Path:
    """Make a campaign on SQLite in a new folder, part of the way through its work.

    The first quarter as many items as there are votes have four votes each, given in assignments with hidden
    gold by simulated workers, some far busier than others. The rest are open, and the last holds "needle".
    """
    rng, k, batches = np.random.default_rng(0), len(LABELS), votes // (BATCH * VOTERS) * VOTERS
    voted, now = batches // VOTERS * BATCH, time.time()
    right = rng.integers(k, size=GOLD + items)
    gold = pl.DataFrame({"item": [f"g{n}" for n in range(GOLD)], "text": invented_texts(rng, GOLD)})
    settings = {"triage": {"enabled": False}}
    crowdwise.init(
        folder, gold, LABELS.to_list(), gold=gold.with_columns(label=LABELS[right[:GOLD]]), settings=settings
    )

    # Four assignments by different workers share each run of twenty items. Rows are assignments.
    first = (workers * rng.random(batches // VOTERS) ** 2).astype(int)
    steps = rng.integers(1, workers // VOTERS, (len(first), VOTERS)) * (np.arange(VOTERS) > 0)
    who = ((first[:, None] + steps.cumsum(axis=1)) % workers).ravel()
    number, skill = np.arange(batches), rng.uniform(0.6, 0.95, workers)
    ordinary = GOLD + (number // VOTERS * BATCH)[:, None] + np.arange(BATCH)
    slots = np.hstack([ordinary, (rng.integers(GOLD, size=(batches, 1)) + np.arange(HIDDEN)) % GOLD])
    given = np.where(
        rng.random(slots.shape) < skill[who, None], right[slots], rng.integers(k, size=slots.shape)
    )
    credit = (given == right[slots])[:, BATCH:].sum(axis=1)
    opened = now - 600 - 5.0 * (batches - number)
    done = np.bincount(who, minlength=workers)

    def answers(columns: slice) -> pl.DataFrame:
        each = slots[:, columns].shape[1]
        return pl.DataFrame(
            {
                "item": slots[:, columns].ravel() + 1,
                "worker": who.repeat(each) + 1,
                "assignment": number.repeat(each) + 1,
                "label": LABELS.gather(given[:, columns].ravel()),
                "at": (opened[:, None] + np.arange(each) / 5).ravel(),
                "seconds": rng.lognormal(1.8, 0.5, batches * each),
                "codebook": 1,
            }
        )

    counts = np.bincount(((ordinary - GOLD) * k + given[:, :BATCH]).ravel(), minlength=voted * k).reshape(
        -1, k
    )
    chances = (8.0**counts / (8.0**counts).sum(axis=1, keepdims=True)).astype("<f4")
    verdicts = pl.DataFrame(
        {
            "status": np.where(chances.max(axis=1) >= 0.8, "settled", "split"),
            "label": LABELS.gather(chances.argmax(axis=1)),
            "confidence": chances.max(axis=1).astype(float),
            "chances": [row.tobytes() for row in chances],
            "entropy": entropy(counts),
            **dict.fromkeys(("votes", "taken", "wanted"), VOTERS),
        }
    )
    texts = invented_texts(rng, items)
    texts[items - 1] += " needle"
    corpus = pl.DataFrame({"text": texts, "draw": rng.random(items)})
    corpus = corpus.with_columns(name=pl.format("post-{}", pl.int_range(items)))
    ids, paid = np.arange(workers) + 1, slots.shape[1]
    tables = [
        ("items", corpus[:voted].hstack(verdicts)),
        ("items", corpus[voted:].with_columns(status=pl.lit("open"), wanted=1)),
        (
            "workers",
            pl.DataFrame(
                {"name": [f"w{n}" for n in ids], "weight": skill, "arrived": opened[0]}
            ).with_columns(
                score=np.bincount(who, credit, workers) / np.maximum(done * HIDDEN, 1),
                recruiter=pl.lit("link"),
                stage=pl.lit("qualified"),
            ),
        ),
        (
            "visits",
            pl.DataFrame({"worker": ids, "token_hash": ids.astype(str), "started": opened[0]}).with_columns(
                cost=done * paid * RATE // 100
            ),
        ),
        (
            "assignments",
            pl.DataFrame(
                {
                    **dict.fromkeys(("worker", "visit"), who + 1),
                    "slots": [json.dumps([[n + 1, n < GOLD] for n in row]) for row in slots.tolist()],
                    **dict.fromkeys(("position", "answered"), paid),
                    **dict.fromkeys(("opened", "touched", "closed"), opened),
                    "phase": "work",
                    "credit": credit.astype(str),
                    "graded": HIDDEN,
                    "rate": RATE,
                }
            ),
        ),
        ("votes", answers(slice(BATCH))),
        ("gold_answers", answers(slice(BATCH, None))),
        (
            "comments",
            answers(slice(1)).select("item", "worker", "at", unclear=True, text=pl.lit("Hard."))[::3],
        ),
    ]
    with open_campaign(folder) as campaign, campaign.write() as db:
        db.exec_driver_sql("PRAGMA cache_size=-400000")
        for table, rows in tables:
            _insert(db, table, rows)
        state.change(db, committed=slots.size, pledged=slots.size * RATE // 100, simulated=True)
        draw_sample(campaign, db)
    return folder


def pretend_triage(campaign) -> None:
    """Leave what a skilled forecast would: a quarter of the items held, and a twentieth as many checked."""
    change_settings(campaign, {"triage": {"enabled": True}})
    curve = [
        {"threshold": n / 10, "held": 1 - n / 10, "avoided": 1 - n / 20, "lost": 0.1} for n in range(3, 9)
    ]
    figures = {
        "items": 500,
        "split": 100,
        "auc": 0.7,
        "low": 0.6,
        "high": 0.8,
        "skilled": True,
        "summary": "",
    }
    learnt = {name: figures[name] for name in ("items", "auc", "low", "high")}
    fit = Round(
        **figures, threshold=0.5, trade_off=curve, learning_curve=[learnt], round=1, seed=500, held=250_000
    )
    with campaign.write() as db:
        db.exec_driver_sql(
            "UPDATE items SET status = 'held', wanted = 0 WHERE status = 'open' AND id % 3 = 2"
        )
        db.exec_driver_sql(
            "UPDATE items SET checked = 1, round = 1, forecast = 0.6 WHERE votes > 0 AND id % 20 = 0"
        )
        seeds.update(db, rounds=[fit], latest=fit, stopped="The seed budget is spent.")


PAGES = {
    "Overview": "/console",
    "Overview's chart": "/console/votes.svg",
    "Workers, by last seen": "/console/workers",
    "Workers, by answers, page 20": "/console/workers?order=answers&page=20",
    "The busiest worker": "/console/workers/w1",
    "Their score chart": "/console/workers/w1/scores.svg",
    "Their confusion matrix": "/console/workers/w1/confusion.svg",
    "Items": "/console/items",
    "Search: a word of the last item only": "/console/items?q=needle",
    "Search: a common word and that one": "/console/items?q=the+needle",
    "Search: a common word": "/console/items?q=water",
    "Search: a common word in open items": "/console/items?q=water&status=open",
    "Filter: status": "/console/items?status=open",
    "Filter: label, confidence and entropy": "/console/items?label=fear&confidence=40&entropy=0.7",
    "Filter that nothing passes": "/console/items?confidence=1",
    "One item": "/console/items/500",
    "Comments": "/console/comments",
    "Triage": "/console/triage",
    "Triage's chart": "/console/triage/trade-off.svg",
    "Preview": "/console/preview/page?at=30",
    "Links": "/console/links",
    **{
        f"Set-up: {part}{shown}": f"/console/setup/{part}{path}"
        for part in ("questions", "instructions", "consent", "pay")
        for shown, path in (("", ""), (", its preview", "/preview"))
    },
    "Set-up: items": "/console/setup/items",
    "Model": "/console/ask",
    "Preview's frame": "/console/preview",
    "Preview of the instructions": "/console/preview/instructions",
    "Preview of stopping": "/console/preview/stop",
    "The ledger as a file": "/console/payments/ledger.csv",
    "Payments": "/console/payments",
    "Downloads": "/console/downloads",
    "Log": "/console/log",
    "Desk: queue": "/desk",
    "Desk: one item": "/desk/items/{split}",
    "Desk: own answers": "/desk/answers",
    "Desk: one gold item": "/desk/gold/1",
    "Desk: making gold": "/desk/rounds",
    "Desk: gold": "/desk/gold",
    "Desk: codebook": "/desk/codebook",
}


def _timed(client: httpx2.Client, path: str) -> tuple[int, int]:
    """Milliseconds of the first request, and the median of five more.

    A search that pauses for lack of time is followed to its end, and all its requests count.
    """
    times = []
    for _ in range(6):
        began, address = time.perf_counter(), path
        while "data-follow" in (text := client.get(address).raise_for_status().text):
            address = "/console/items" + text.partition('" data-follow')[0].rpartition('"')[2].replace(
                "&amp;", "&"
            )
        times.append(round(1000 * (time.perf_counter() - began)))
    return times[0], round(statistics.median(times[1:]))


def measure(folder: Path, size: int, workers: int) -> dict[str, tuple[object, object]]:
    """Each page's times, then those of the background jobs that serve them."""
    if not folder.exists():
        with open_campaign(big_campaign(folder, size, size, workers)) as campaign:
            pretend_triage(campaign)
    with open_campaign(folder) as campaign:
        token, jobs = access.issue_link(campaign, "owner", "owner"), {}
        for name, job in (("flags and figures", watch.run), ("copy for searching", search.copy_texts)):
            began = time.perf_counter()
            job(campaign)
            jobs[f"In the background: {name}"] = round(1000 * (time.perf_counter() - began)), ""
        with campaign.read() as db:
            split = db.exec_driver_sql("SELECT min(id) FROM items WHERE status = 'split'").scalar()
    with (
        running(folder, with_jobs=False) as address,
        httpx2.Client(base_url=address, trust_env=False) as client,
    ):
        client.get(personal_link(address, token))
        return {name: _timed(client, path.format(split=split)) for name, path in PAGES.items()} | jobs


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--keep", type=Path, help="A folder to build the campaigns in, or to reuse.")
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.parse_args().keep or Path(temporary)
        usual, large = (measure(folder / str(size), size, size // 500) for size in SIZES)
        crowded = measure(folder / "crowded", SIZES[1], MANY_WORKERS)
    header = [f"{size:,} votes: {what}" for size in SIZES for what in ("first, ms", "median of 5, ms")]
    header += [f"With {MANY_WORKERS:,} workers: first, ms", "Median of 5, ms"]
    print_table(["Page", *header], ([name, *usual[name], *large[name], *crowded[name]] for name in usual))


if __name__ == "__main__":
    main()
