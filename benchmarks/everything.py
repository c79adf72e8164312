"""Every command and public function, at a usual size and at ten times that.

    python benchmarks/everything.py DATA [--only TEXT] [--postgres URL URL URL URL]

The usual study has 2,000 voted texts with five votes each, in a corpus of 10,000. Texts are made by joining
halves of two of politeness_wiki's, and have the votes of the first. The campaign is simulated, with 10,000
items, 10,000 votes and 100 workers. Prolific is the tests' stand-in, with 100 visits.

A command is a whole process, on files. Its function is called on pandas frames, with its modules loaded and
the texts already encoded. pages.py times the pages, server.py `serve`, and ask.py `ask`.
"""

import os
import shutil
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
from common import COMMAND, load, mixed, parser, print_table, process
from pages import big_campaign, pretend_triage

import crowdwise as cw
from crowdwise import analyses
from crowdwise.campaign import access
from crowdwise.campaign.folder import open_campaign
from crowdwise.money import client
from crowdwise.store import state
from crowdwise.text.encoder import SentenceEncoder

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from prolific_stand_in import TOKEN, WORKSPACE, StandIn
from recruits import ADDRESS, SMALL, Recruit, yes

VOTED, CORPUS, GOLD, WORKERS = 2000, 10_000, 60, 100
SCALES = 1, 10
NEW = {"labels": ["impolite", "neutral", "polite"]}


def write_files(source, scale: int) -> SimpleNamespace:
    """Write the inputs into the present folder, and give them as frames."""
    rng, size = np.random.default_rng(scale), CORPUS * scale
    texts, origin = mixed(source.items["text"].to_list(), size)
    corpus = pl.DataFrame({"text": texts, "origin": source.items["item"].gather(origin)})
    corpus = corpus.with_columns(item=pl.format("t{}", pl.int_range(size)))
    given = corpus.join(source.frame.rename({"item": "origin"}), on="origin", maintain_order="left")
    # A larger study has more workers, too.
    given = given.with_columns(worker=pl.format("{}-{}", "worker", pl.col("item").hash() % scale))
    tops = given.group_by("item", maintain_order=True).agg(pl.col("label").mode().sort().first())
    machine = tops.with_columns(
        label=pl.when(pl.Series(rng.random(size) < 0.7)).then("label").otherwise(pl.col("label").shuffle(0)),
        confidence=rng.uniform(0.5, 1, size).round(2),
    )
    items = corpus.head(VOTED * scale).select("item", "text")
    votes = given.join(items, on="item", how="semi").select("item", "worker", "label")
    workers = votes.select(pl.col("worker").unique().sort())
    tables = {
        "corpus": corpus.select("item", "text"),
        "more": corpus.select(pl.format("new-{}", "item").alias("item"), pl.col("text") + " Thanks."),
        "items": items,
        "votes": votes.sample(fraction=1, shuffle=True, seed=0),
        "gold": tops.head(GOLD),
        "machine": machine,
        "opinions": machine.head(len(items)),
        "people": workers.with_columns(age=rng.choice(["young", "middle", "old"], len(workers))),
    }
    for name, table in tables.items():
        table.write_csv(f"{name}.csv")
    return SimpleNamespace(**{name: pd.read_csv(f"{name}.csv") for name in tables})


def on_files(given: SimpleNamespace):
    """Each job's command line, and its function."""
    votes, corpus, items, gold = given.votes, given.corpus, given.items, given.gold
    groups = {"by": "age", "worker_info": given.people}
    yield "convert votes.csv -o out.csv", lambda: cw.convert(votes)
    yield "aggregate votes.csv -o out.csv", lambda: cw.aggregate(votes)
    yield "aggregate votes.csv -o out.csv --workers rated.csv", lambda: cw.rate_workers(votes)
    for method in ("majority", "dawid-skene", "one-coin", "mace", "glad", "bwa"):
        yield f"aggregate votes.csv -o out.csv --method {method}", partial(cw.aggregate, votes, method)
    yield (
        "aggregate votes.csv -o out.csv --method wu3 --gold gold.csv",
        lambda: cw.aggregate(votes, "wu3", gold=gold),
    )
    yield "aggregate votes.csv -o out.csv --items items.csv", lambda: cw.aggregate(votes, items=items)
    yield (
        "aggregate votes.csv -o out.csv --machine opinions.csv --gold gold.csv",
        lambda: cw.aggregate(votes, machine=given.opinions, gold=gold),
    )
    yield "agreement votes.csv", lambda: cw.agreement(votes)
    yield "agreement votes.csv --by age --worker-info people.csv", lambda: cw.agreement(votes, **groups)
    yield "assess votes.csv --machine opinions.csv", lambda: cw.assess(votes, given.opinions)
    yield "estimate votes.csv --machine machine.csv", lambda: cw.estimate(votes, machine=given.machine)
    yield "estimate votes.csv --items corpus.csv --fast", lambda: cw.estimate(votes, items=corpus, fast=True)
    yield "replay votes.csv -o replayed", lambda: cw.replay(votes)
    yield (
        "replay votes.csv -o replayed --machine opinions.csv",
        lambda: cw.replay(votes, machine=given.opinions),
    )
    yield "replay votes.csv -o replayed --items items.csv", lambda: cw.replay(votes, items=items)
    yield "triage corpus.csv --draw 500 -o out.csv", lambda: cw.draw_seed(corpus, 500)
    for name in ("triage", "predict"):
        learn, function = "--items items.csv --votes votes.csv -o out.csv", getattr(cw, name)
        yield f"{name} corpus.csv {learn} --fast", partial(function, corpus, items, votes, fast=True)
        yield f"{name} items.csv {learn}", partial(function, items, items, votes)
    yield "report votes.csv -o out.html", lambda: cw.report(votes, "out.html")
    yield (
        "report votes.csv -o out.html --items items.csv --gold gold.csv",
        lambda: cw.report(votes, "out.html", items=items, gold=gold),
    )
    yield (
        "report votes.csv -o out.html --machine opinions.csv --by age --worker-info people.csv",
        lambda: cw.report(votes, "out.html", machine=given.opinions, **groups),
    )


def on_campaigns(given: SimpleNamespace, scale: int, postgres: list[str] | None):
    """The commands work on the folder "study" and the functions on its twin, as several change it."""
    big_campaign(Path("study"), CORPUS * scale, CORPUS * scale, WORKERS * scale)
    with open_campaign(Path("study")) as campaign, campaign.write() as db:
        state.change(db, simulated=False)  # Or it would refuse to pay.
    with open_campaign(Path("study")) as campaign:
        access.issue_link(campaign, "owner", "owner")
    twin = shutil.copytree("study", "twin")
    labels = given.votes["label"].unique().tolist()
    yield (
        f"init new --items corpus.csv --gold gold.csv --labels {','.join(labels)}",
        lambda: cw.init("new-twin", given.corpus, labels, gold=given.gold),
    )
    yield "add new --items more.csv", lambda: cw.add("new-twin", given.more)
    yield "add new --machine machine.csv", lambda: cw.add("new-twin", machine=given.machine)
    for name in ("check", "status", "words", "release", "ledger", "restore-gold", "confirm-gold"):
        yield f"{name} study", partial(getattr(cw, name.replace("-", "_")), twin)
    yield "export study -o exported --no-predict", lambda: cw.export(twin, "exported", predict=False)
    yield (
        "export study -o sheets --no-predict --format xlsx",
        lambda: cw.export(twin, "sheets", predict=False, format="xlsx"),
    )
    yield "report study -o out.html --fast", lambda: cw.report(twin, "out.html", fast=True)
    yield "estimate study --fast", lambda: cw.estimate(twin, fast=True)
    yield (
        "simulate new -o rehearsed --seconds 3",
        lambda: cw.simulate("new-twin", "rehearsed-twin", seconds=3),
    )
    yield (
        f"recruit study --url {ADDRESS} --platform prolific",
        lambda: cw.recruit(twin, ADDRESS, platform="prolific"),
    )
    yield "pay study -o paid -y", lambda: cw.pay(twin, "paid-twin", confirm=yes)
    yield "payout study 1 -o again", lambda: cw.payout(twin, 1, "again-twin")
    yield "settle study 1 --not-paid -y", lambda: cw.settle(twin, 1, paid=False, confirm=yes)
    yield "erase study w1 --unpaid -y", lambda: cw.erase(twin, "w1", confirm=yes, unpaid=True)
    yield "revoke study owner", lambda: cw.revoke(twin, "owner")
    yield "backup study -o kept", lambda: cw.backup(twin, "kept-twin")
    if postgres:
        yield f"move study {postgres[0]}", lambda: cw.move(twin, postgres[1])
    yield "demo -o shown", lambda: cw.demo("shown-twin")


def on_prolific(scale: int):
    visits, stand_in = WORKERS * scale, StandIn()
    os.environ |= {client.TOKEN: TOKEN, client.STAND_IN: stand_in.address}
    from campaigns import make_folder

    folders = [make_folder(Path(name), **SMALL | {"items": 5 * visits}) for name in ("hired", "hired-twin")]
    twin, offer = folders[1], {"reward": 0.8, "minutes": 4, "places": visits}
    flags = " ".join(f"--{name} {value}" for name, value in offer.items())
    yield (
        f"prolific create hired --url {ADDRESS} --workspace {WORKSPACE} {flags}",
        lambda: cw.create_study(twin, ADDRESS, WORKSPACE, **offer),
    )
    yield "prolific publish hired -y", lambda: cw.publish_study(twin, confirm=yes)
    yield "prolific places hired 1 -y", lambda: cw.add_places(twin, 1, confirm=yes)
    for folder in folders:
        with open_campaign(folder) as campaign:
            for _ in range(visits):
                recruit = Recruit(campaign, stand_in.start(campaign.settings.recruiting.study))
                stand_in.submit(recruit.link, recruit.finish().exit.code)
    yield "prolific pause hired", lambda: cw.pause_study(twin)
    yield "prolific sync hired", lambda: cw.sync_study(twin)
    yield "prolific pay hired -y", lambda: cw.pay_on_prolific(twin, confirm=yes)
    stand_in.close()


def _readers(given: SimpleNamespace, scale: int) -> dict:
    """For the analyses that the usual votes cannot feed, what reads a dataset that can."""
    votes, gold, labels = given.votes, given.gold, sorted(given.votes["label"].unique())
    rng, groups = np.random.default_rng(0), pd.DataFrame({"label": labels, "kind": ["a", "b", "b"]})
    timed = votes.assign(submitted_at=pd.date_range("2026-01-01", periods=len(votes), freq="min"))
    causes = given.items[["item"]].assign(cause=rng.choice(list("ABS"), len(given.items)))

    def with_more_labels(frame):
        return frame.assign(label=frame["label"] + rng.choice(["", "|other"], len(frame)))

    with open_campaign(big_campaign(Path("triaged"), CORPUS * scale, CORPUS * scale, WORKERS * scale)) as own:
        pretend_triage(own)
    return {
        ("group_shares", "audit", "audit_agreement", "drift"): partial(
            analyses.load, timed, groups=groups, causes=causes
        ),
        ("means_by_group",): partial(analyses.load, votes, order=labels, by="age", worker_info=given.people),
        ("answer_sizes", "recall_in_company"): partial(
            analyses.load, with_more_labels(votes), gold=with_more_labels(gold)
        ),
        ("triage_rounds",): partial(analyses.load, "triaged"),
    }


def in_the_library(given: SimpleNamespace, scale: int):
    """What has no command. Each analysis gets its own dataset, so that none finds another's work done."""
    texts, counts = given.items["text"].tolist(), pd.crosstab(given.votes["item"], given.votes["label"])
    counts = counts.loc[given.items["item"]].to_numpy()
    for model in (cw.DisagreementForecaster(), cw.LabelClassifier()):
        yield f"{type(model).__name__}.fit", partial(model.fit, texts, counts)
        yield f"{type(model).__name__}.predict_proba", partial(model.predict_proba, texts)
    yield "LabelClassifier.most_instructive", partial(model.most_instructive, texts, 500)
    model = cw.DisagreementForecaster().fit(texts, counts)
    yield "DisagreementForecaster.explain", partial(model.explain, texts[: len(texts) // 100])
    everything = {"items": given.items, "gold": given.gold, "machine": given.opinions}
    read = partial(analyses.load, given.votes, by="age", worker_info=given.people, **everything)
    yield "analyses.load", read
    special = {name: reader for names, reader in _readers(given, scale).items() for name in names}
    for name, analysis in vars(analyses).items():
        if hasattr(analysis, "__wrapped__"):
            yield f"analyses.{name}", partial(analysis, special.get(name, read)())


def called(function) -> float:
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def measure(source, scale: int, options) -> dict[tuple[str, str], float]:
    given, times = write_files(source, scale), {}
    texts = given.items["text"].tolist()
    times["Encoding the voted texts", "function"] = called(partial(SentenceEncoder().transform, texts))
    postgres = options.postgres and options.postgres[2 * SCALES.index(scale) :]
    parts = {
        "files": on_files(given),
        "campaigns": on_campaigns(given, scale, postgres),
        "prolific": on_prolific(scale),
        "library": in_the_library(given, scale),
    }
    for part in options.parts:
        for line, function in parts[part]:
            if options.only not in line:
                continue
            name = line.split(" --url")[0].split(" postgresql:")[0].split(" --labels")[0]
            if part != "library":
                used = process(*COMMAND, *line.split())
                times[name, "command"], times[name, "GB"] = used.seconds, used.gigabytes
            if scale == 1 and part == "files":
                function()  # Loads its modules.
            times[name, "function"] = called(function)
            print(scale, name, {k[1]: round(v, 2) for k, v in times.items() if k[0] == name}, file=sys.stderr)
    return times


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="*", default=["files", "campaigns", "prolific", "library"])
    arguments.add_argument("--only", default="", help="Only the jobs with this text.")
    arguments.add_argument("--postgres", nargs=4, help="Empty databases on this machine, for `move`.")
    arguments.add_argument("--keep", type=Path, help="A new folder to work in, and leave.")
    options = arguments.parse_args()
    source, results = load(options.data, "politeness_wiki"), []
    with tempfile.TemporaryDirectory() as temporary:
        os.environ.setdefault("CROWDWISE_CACHE", temporary)
        for scale in SCALES:
            (folder := (options.keep or Path(temporary)) / str(scale)).mkdir(parents=True)
            with chdir(folder):
                results.append(measure(source, scale, options))
    usual, large = results
    columns = [
        (usual, "command"),
        (large, "command"),
        (large, "GB"),
        (usual, "function"),
        (large, "function"),
    ]
    print_table(
        ["Job", "Command, s", "Ten times, s", "Its peak, GB", "Function, s", "Ten times, s"],
        (
            [name, *(f"{times[name, what]:.2f}" if (name, what) in times else "" for times, what in columns)]
            for name in dict.fromkeys(name for name, _ in usual)
        ),
    )


if __name__ == "__main__":
    main()
