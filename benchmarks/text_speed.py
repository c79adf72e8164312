"""Speed and memory of the disagreement forecast, on the tweets of md_agreement.

    python benchmarks/text_speed.py DATA [--peer PYTHON]   fitting, scoring and encoding
    python benchmarks/text_speed.py DATA --scale           a million texts; 50,000 voted items; long texts

PYTHON is an interpreter that has sentence-transformers. Large corpora are made by joining the first half
of one tweet to the second half of another, with the votes of the first.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import polars as pl
from common import COMMAND, load, mixed, parser, print_table, process
from sklearn.feature_extraction.text import TfidfVectorizer

from crowdwise import DisagreementForecaster
from crowdwise.text.encoder import SentenceEncoder
from crowdwise.text.ngrams import CharacterGrams, WordGrams

PEER = """
import json, sys, time
from sentence_transformers import SentenceTransformer
texts = json.load(sys.stdin)
model = SentenceTransformer("intfloat/e5-small-v2", device="cpu")
model.encode(texts[:64])
start = time.perf_counter()
model.encode(texts, prompt="query: ")
print(time.perf_counter() - start)
"""


def seconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def speed(texts, counts, peer):
    sample = texts[:3500]
    SentenceEncoder().transform(texts[-64:])
    ours = seconds(SentenceEncoder().transform, sample)
    yield "Encoding, crowdwise", f"{len(sample) / ours:,.0f} tweets a second"
    if peer:
        given = json.dumps(sample)
        theirs = float(
            subprocess.run(
                [peer, "-c", PEER], input=given, text=True, stdout=subprocess.PIPE, check=True
            ).stdout
        )
        rate = f"{len(sample) / theirs:,.0f} tweets a second"
        yield "Encoding, sentence-transformers", f"{rate}; crowdwise is {theirs / ours:.1f} times as fast"
    yield (
        "Fit on 3,500 encoded items",
        f"{seconds(DisagreementForecaster().fit, sample, counts[:3500]):.1f} s",
    )
    fast = DisagreementForecaster(encoder=None).fit(sample, counts[:3500])
    corpus = mixed(texts, 100_000)[0]
    usual = [TfidfVectorizer(ngram_range=(1, 2)), TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5))]
    own, library = (
        sum(seconds(each.fit(sample).transform, texts) for each in grams)
        for grams in ([WordGrams(), CharacterGrams()], usual)
    )
    yield "Word and character n-grams", f"{library / own:.1f} times as fast as scikit-learn's TfidfVectorizer"
    yield "Scoring with --fast", f"{len(corpus) / seconds(fast.predict_proba, corpus):,.0f} tweets a second"


def command(*arguments):
    used = process(*COMMAND, *arguments)
    return f"{used.seconds:.1f} s, {used.cpu:.1f} CPU s, {used.gigabytes:.2f} GB"


def scale(texts, tweets, folder, only):
    def write(name, size, length=1):
        """Items of so many tweets each. Gives the options for them and for their votes."""
        made, origin = mixed(texts, size * length)
        made = [" ".join(made[at : at + length]) for at in range(0, len(made), length)]
        items = pl.DataFrame({"text": made, "origin": tweets.named.items.gather(origin[::length])})
        items.with_row_index("item").select("item", "text").write_csv(folder / name)
        if size <= 50_000:
            votes = items.with_row_index("item").join(tweets.frame.rename({"item": "origin"}), on="origin")
            votes.select("item", "worker", "label").write_csv(folder / f"votes on {name}")
        return "--items", folder / name, "--votes", folder / f"votes on {name}"

    def fast(name, corpus, voted):
        given = write("corpus.csv", corpus)[1], *write("items.csv", voted)
        return command(name, *given, "--fast", "-o", folder / "result.csv")

    def encoded():
        given = write("corpus.csv", 100)[1], *write("items.csv", 50_000), "-o", folder / "result.csv"
        return f"{command('triage', *given)}; again, {command('triage', *given)}"

    def report(*flags):
        _, items, _, votes = write("long.csv", 3000, 36)
        return command("report", votes, "--items", items, "-o", folder / "report.html", *flags)

    jobs = {
        "`predict --fast`: learn from 3,500 items and label a million": lambda: fast("predict", 10**6, 3500),
        "`triage --fast`: learn from 2,000 items and score 2,000": lambda: fast("triage", 2000, 2000),
        "`triage --fast`: learn from 50,000 items and score 100": lambda: fast("triage", 100, 50_000),
        "`triage`: the same with the encoder": encoded,
        "`report` on 3,000 texts of 800 words, none encoded before": report,
        "The same `report` again": report,
        "The same `report` with `--fast`": lambda: report("--fast"),
    }
    return ((name, job()) for name, job in jobs.items() if only in name)


def main():
    options = parser(__doc__)
    options.add_argument("--peer", help="A Python that has sentence-transformers.")
    options.add_argument("--scale", action="store_true", help="Measure very large inputs.")
    options.add_argument("--only", default="", help="Of the large jobs, those with this text.")
    arguments = options.parse_args()
    tweets = load(arguments.data, "md_agreement")
    texts = tweets.named.items.replace_strict(tweets.items["item"], tweets.items["text"]).to_list()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CROWDWISE_CACHE"] = folder
        if arguments.scale:
            rows = scale(texts, tweets, Path(folder), arguments.only)
        else:
            rows = speed(texts, tweets.named.votes.counts(), arguments.peer)
        print_table(["job", "result"], rows)


if __name__ == "__main__":
    main()
