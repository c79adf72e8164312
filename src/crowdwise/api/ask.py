"""`crowdwise ask`: machine votes from a language model, for a campaign or a file of items."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import polars as pl

from crowdwise.asking.errand import Errand, Harvest, Subject
from crowdwise.asking.order import CONCURRENCY, Order
from crowdwise.asking.output import VotesFile
from crowdwise.asking.prompt import Example
from crowdwise.campaign.asking import CampaignErrand, prompt_for
from crowdwise.campaign.check import new_plan
from crowdwise.campaign.dataset import weigh_if_due
from crowdwise.campaign.first_settings import FormSource, Labels, first_settings
from crowdwise.campaign.folder import Folder, opened
from crowdwise.campaign.gold import checked_rows
from crowdwise.campaign.handle import Campaign
from crowdwise.campaign.machine_use import machine_use
from crowdwise.campaign.setup import read_codebook, read_corpus
from crowdwise.core.confirming import Confirm
from crowdwise.core.errors import InputError, Problems
from crowdwise.core.form import Form
from crowdwise.formats.frames import Source
from crowdwise.formats.items import read_form_gold
from crowdwise.formats.matching import among_items
from crowdwise.formats.output import Target, check_output
from crowdwise.formats.tables import source_name

MAX_EXAMPLES = 100


def ask(
    source: Campaign | Source,
    output: Target | None = None,
    *,
    url: str,
    model: str,
    confirm: Confirm,
    max_requests: int | None = None,
    max_tokens: int | None = None,
    concurrency: int = CONCURRENCY,
    retry: bool = False,
    labels: Labels | None = None,
    kind: str | None = None,
    form: FormSource | None = None,
    codebook: Folder | None = None,
    examples: Source | None = None,
    context: Sequence[str] | None = None,
    encoding: str | None = None,
) -> Harvest:
    """Get machine votes from an OpenAI-compatible server, for a campaign's folder or a table of items.

    A campaign keeps its votes. For items, they go to `output`, by default machine.csv. Any key is read from
    `OPENAI_API_KEY`. Each answer is kept as it comes, and is never asked for again. After an error or
    Ctrl-C, the votes so far are written before the exception is raised.

    Args:
        confirm: Is given a question that counts the requests and tokens. Nothing is sent unless it is true.
        max_requests, max_tokens: The most that this call may use.
        retry: Ask again about items whose reply held no vote.
        labels, kind, form, codebook, context, encoding: For items only, as for `init`.
        examples: For items only: gold to put in the prompt, or its training rows if it has a column `use`.
            Those items get no vote.
    """
    order = Order(url, model, concurrency, max_requests, max_tokens, retry)
    check_output(output, source, examples)
    if isinstance(source, str | PathLike) and not (source := Path(source).expanduser()).exists():
        raise InputError(f"{source} does not exist. Name a campaign's folder or a file of items.")
    if isinstance(source, Campaign) or (isinstance(source, Path) and source.is_dir()):
        if any(each is not None for each in (labels, kind, form, codebook, examples, context, encoding)):
            raise InputError(
                "A campaign has its own labels, codebook, training gold and context. Leave out the options "
                "that give them."
            )
        with opened(source) as campaign:
            file = None if output is None else VotesFile(Path(output).expanduser(), campaign.form)
            with CampaignErrand(campaign, order) as own:
                goal = campaign.settings.voting.goal
                harvest = own.keep(confirm, file)
            return replace(harvest, measured=f"{_measured(campaign)}\n{new_plan(campaign, goal)}".strip())
    settings = first_settings(labels, kind, form, None, {"items": {"context": context or ()}}, encoding)
    file = VotesFile(Path(output or "machine.csv").expanduser(), settings.form)
    corpus = read_corpus(source, settings, encoding).drop("facts", strict=False)
    instructions = "" if codebook is None else read_codebook(Path(codebook), encoding)
    shown = [] if examples is None else _examples(examples, corpus, settings.form, encoding)
    prompt, subjects = prompt_for(settings, instructions, shown), _subjects(corpus)
    del corpus  # Once queued, the texts wait on disk.
    with Errand(order, prompt, subjects, file.path.parent, order.model) as errand:
        return errand.carry_out(confirm, lambda asked: file.write(order.model, errand.votes(), asked))


def _measured(campaign: Campaign) -> str:
    weigh_if_due(campaign)
    with campaign.read() as db:
        uses, several = machine_use(campaign, db), campaign.form.several
    return "\n".join(f"{use.question}: " * several + " ".join(use.words) for use in uses)


def _subjects(corpus: pl.DataFrame) -> Iterator[Subject]:
    for item, text, context in corpus.select("item", "text", "context").iter_rows():
        yield Subject(item, text, json.loads(context) if context else {})


def _examples(source: Source, corpus: pl.DataFrame, form: Form, encoding: str | None) -> list[Example]:
    name, problems = source_name(source), list[str]()
    rows = checked_rows(among_items(read_form_gold(source, form, encoding), corpus), name, form, problems)
    if any(row.use for row in rows):
        rows = [row for row in rows if row.use == "training"]
    known = {
        each.item: each for each in _subjects(corpus.filter(pl.col("item").is_in([r.item for r in rows])))
    }
    problems += [
        f'{row.where}: item "{row.item}" is not among the items. Correct its id, or give it a "text".'
        for row in rows
        if not (row.item in known or row.text)
    ]
    if not problems and not 0 < len(rows) <= MAX_EXAMPLES:
        problems.append(
            f"{name} has {len(rows):,} examples. Give from 1 to {MAX_EXAMPLES}, or mark those "
            'with "training" in a column "use".'
        )
    if problems:
        raise Problems(problems)
    subjects = (known.get(row.item) or Subject(row.item, row.text or "", {}) for row in rows)
    return [
        Example(each.item, each.text, each.context, form.answers(row.label), row.hint)
        for row, each in zip(rows, subjects, strict=True)
    ]
