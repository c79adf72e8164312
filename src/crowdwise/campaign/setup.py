"""Making a campaign, and adding items to it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from crowdwise.campaign import attention, grouping, machines
from crowdwise.campaign import folder as files
from crowdwise.campaign import gold as gold_service
from crowdwise.campaign.check import new_plan
from crowdwise.campaign.copy import new_folder
from crowdwise.campaign.dataset import weigh_if_due
from crowdwise.campaign.first_settings import FormSource, Labels, first_codebook, first_settings
from crowdwise.campaign.folder import Folder, collecting, opened
from crowdwise.campaign.handle import Campaign
from crowdwise.campaign.judging.reassess import draw_sample, fresh_state, reassess
from crowdwise.campaign.judging.seeds import draw_first_seed
from crowdwise.core import progress
from crowdwise.core.errors import InputError, Problems, did_you_mean
from crowdwise.core.wording import counted
from crowdwise.formats.files import read_text
from crowdwise.formats.frames import Source
from crowdwise.formats.items import read_form_gold, read_items
from crowdwise.formats.matching import among_items
from crowdwise.formats.output import atomic_folder, write_table
from crowdwise.formats.tables import source_name
from crowdwise.rules import settings_file
from crowdwise.rules.order import random_place
from crowdwise.rules.settings import Settings
from crowdwise.store import console, facts, migrate, schema, state
from crowdwise.store import items as item_store
from crowdwise.store.database import Database, Db

MAX_TEXT = 100_000


@dataclass(frozen=True)
class Added:
    """What became of a file's items, and of any machine votes: those kept, and those on unknown items."""

    added: int
    already_there: int
    filtered_out: int
    machine_votes: int = 0
    machine_strays: int = 0
    note: str = ""

    def __str__(self) -> str:
        parts = [f"Added {counted(self.added, 'item')}"]
        parts += [f"{self.already_there:,} were there already"] if self.already_there else []
        parts += [f"{self.filtered_out:,} had no emotional word"] if self.filtered_out else []
        votes = [f"Kept {counted(self.machine_votes, 'machine vote')}"] if self.machine_votes else []
        votes += [f"{self.machine_strays:,} more were on unknown items"] if self.machine_strays else []
        if votes and not (self.added or self.already_there or self.filtered_out):
            parts = []
        return " ".join([*("; ".join(each) + "." for each in (parts, votes) if each), self.note]).strip()


def init(
    folder: Folder,
    items: Source,
    labels: Labels | None = None,
    *,
    form: FormSource | None = None,
    kind: str | None = None,
    gold: Source | None = None,
    machine: Source | None = None,
    codebook: Folder | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    encoding: str | None = None,
) -> Added:
    """Make a campaign in a new folder, ready to serve. With any problem, nothing is written.

    `labels` are names, or mappings with `name`, `words`, `definition`, `examples` and `group`. `kind` is
    "single", "multi", "scale" (labels lowest first) or "tree" (the default when labels are paths such as
    "a>b"). In their place, `form` gives several questions: a TOML file of `[[questions]]` tables and
    any `[[survey]]` and `[groups]`, or a mapping in that layout.
    `codebook` is a Markdown file. `preset` is "wu2021", "raebiger2018" or "perception". `settings` has the
    layout of campaign.toml, as in `{"voting": {"budget_votes": 5000}}`. `encoding` is that of any files
    that are not Unicode. Gold may name its items by id or by text, and so may `machine` votes.
    """
    folder = new_folder(folder)
    chosen = first_settings(labels, kind, form, preset, settings or {}, encoding)
    problems: list[str] = []
    entries: list[gold_service.GoldRow] = []
    instructions = first_codebook(chosen)
    corpus = pl.DataFrame(schema={"item": pl.String, "text": pl.String})
    with collecting(problems):
        corpus = read_corpus(items, chosen, encoding)
    with collecting(problems):
        if gold is not None and chosen.perception:
            raise InputError(attention.NO_GOLD)
        if gold is not None:
            given = among_items(read_form_gold(gold, chosen.form, encoding), corpus)
            entries = gold_service.checked_rows(given, source_name(gold), chosen.form, problems)
    with collecting(problems):
        instructions = instructions if codebook is None else read_codebook(Path(codebook), encoding)
    if problems:
        raise Problems(problems)
    with (
        atomic_folder(folder, private=True) as draft,
        _create(draft) as campaign,
        campaign.database.write() as db,
    ):
        files.apply(campaign, db, chosen, instructions)
        added = _insert(campaign, db, corpus, keep=[entry.item for entry in entries])
        if problems := gold_service.missing_texts(db, entries, chosen):
            raise Problems(problems)
        entries = gold_service.follow_file(campaign, db, entries)
        attention.follow_settings(campaign, db)
        added = _with_machine(campaign, db, added, machine, encoding)
        write_table(gold_service.file_table(chosen.form, map(asdict, entries)), draft / files.GOLD)
        (draft / files.SETTINGS).write_text(settings_file.render(chosen), encoding="utf-8")
        (draft / files.CODEBOOK).write_text(instructions, encoding="utf-8")
        state.change(db, files_digest=files.files_digest(draft))
        state.log(db, "owner", "made the campaign", preset=preset)
    if machine is not None:
        with opened(folder) as campaign:
            weigh_if_due(campaign)
    return added


def add(
    folder: Campaign | Folder,
    items: Source | None = None,
    *,
    machine: Source | None = None,
    encoding: str | None = None,
) -> Added:
    """Add items, `machine` votes or both to a campaign, also while it is being served.

    Items that it has already are skipped, but for their other columns, which are brought up to date. A
    machine vote takes the place of that model's earlier one on its item.
    """
    if items is None and machine is None:
        raise InputError("There is nothing to add. Give --items FILE, --machine FILE or both.")
    with opened(folder) as campaign:
        corpus = None if items is None else read_corpus(items, campaign.settings, encoding)
        with campaign.write() as db:
            keep, goal = [row.name for row in campaign.gold.values()], campaign.settings.voting.goal
            added = Added(0, 0, 0) if corpus is None else _insert(campaign, db, corpus, keep)
            added = _with_machine(campaign, db, added, machine, encoding)
        weigh_if_due(campaign)
        return replace(added, note=new_plan(campaign, goal))


def _with_machine(
    campaign: Campaign, db: Db, added: Added, source: Source | None, encoding: str | None
) -> Added:
    if source is None:
        return added
    kept, strays = machines.add_file(campaign, db, source, encoding)
    return replace(added, machine_votes=kept, machine_strays=strays)


def read_codebook(path: Path, encoding: str | None) -> str:
    if path.suffix.lower() in (".doc", ".docx", ".odt", ".pages", ".pdf", ".rtf", ".xlsx"):
        raise InputError(f"{path}: a codebook is plain text or Markdown. Save or paste it as a .txt file.")
    return read_text(path, encoding)


def _create(folder: Path) -> Campaign:
    database = Database(folder)
    migrate.upgrade(database)
    with database.write() as db:
        state.create(db)
    return Campaign(folder, database)


def read_corpus(source: Source, settings: Settings, encoding: str | None) -> pl.DataFrame:
    """item, text, and the context columns as one JSON object, and any `facts`: all its other columns.

    Only the text and the context reach a worker.
    """
    with progress.step("Reading items"):
        corpus = read_items(source, encoding=encoding)
    name = source_name(source)
    columns = {column.strip().casefold(): column for column in corpus.columns}
    for wanted in filter(None, (*settings.items.context, settings.groups.match)):
        if wanted.strip().casefold() not in columns:
            raise InputError(f'{name} has no column "{wanted}". {did_you_mean(wanted, corpus.columns)}')
    context = [
        pl.col(columns[each.strip().casefold()]).fill_null("").alias(each) for each in settings.items.context
    ]
    too_long = corpus.filter(pl.col("text").str.len_chars() > MAX_TEXT)
    if len(too_long):
        raise InputError(f'{name}: item "{too_long["item"][0]}" is over {MAX_TEXT:,} characters. Split it.')
    shown = pl.struct(context).struct.json_encode() if context else pl.lit(None, pl.String)
    # PostgreSQL cannot store a NUL character.
    named = pl.col("item", "text").str.replace_all("\0", "", literal=True)
    others = [pl.struct(pl.exclude("item", "text")).alias("facts")] if corpus.width > 2 else []
    return corpus.select(named, *others, context=shown)


def _keep_facts(db: Db, corpus: pl.DataFrame) -> None:
    if "facts" in corpus:
        stored = item_store.names_and_texts(db, corpus["item"]).select("id", item="name")
        if len(known := corpus.join(stored, "item")):
            facts.keep_for_items(db, known["id"], known["facts"].struct.unnest())


def _insert(campaign: Campaign, db: Db, corpus: pl.DataFrame, keep: Sequence[str]) -> Added:
    """Store the items that are new. The word filter spares those named in `keep`."""
    settings = campaign.settings
    stored = item_store.names_and_texts(db, corpus["item"]).rename({"name": "item", "text": "stored"})
    both = corpus.join(stored, on="item")
    clashes = both.filter(pl.col("text").str.strip_chars() != pl.col("stored").str.strip_chars())["item"]
    if len(clashes):
        raise InputError(
            f'Item "{clashes[0]}" is in the campaign with another text ({len(clashes):,} such in all). '
            "Give the new items ids of their own."
        )
    joining = both.filter("outside")["id"].to_list()
    item_store.change_all(db, joining, outside=False)
    retired = [item for item in joining if item not in campaign.gold]
    item_store.change_all(db, retired, status="open")
    reassess(campaign, db, retired)
    new = unfiltered = corpus.join(stored, on="item", how="anti", maintain_order="left")
    if settings.items.word_filter:
        from crowdwise.text.word_filter import has_emotional_word

        emotional = pl.Series(has_emotional_word(new["text"].to_list()), dtype=pl.Boolean)
        new = new.filter(emotional | new["item"].is_in(list(keep)))
    if new.is_empty() and not any(item_store.by_status(db).values()):
        raise InputError("No item is left to label. The word filter knows English words only.")
    with progress.step("Storing items"):
        newest = console.newest(db, schema.items)
        draws = pl.Series([random_place(name, settings.seed) for name in new["item"]], dtype=pl.Float64)
        fresh = {name: pl.lit(value) for name, value in fresh_state(campaign).items()}
        added_rows = new.drop("facts", strict=False).rename({"item": "name"})
        item_store.insert(db, added_rows.with_columns(draw=draws, status=pl.lit("open"), **fresh))
        _keep_facts(db, corpus)
        if settings.groups.apply:
            grouping.follow_items(campaign, db, min([newest + 1, *both["id"]]))
        draw_sample(campaign, db)
        draw_first_seed(campaign, db)
    added = Added(len(new), len(both), len(unfiltered) - len(new))
    if added.added:
        state.log(db, "owner", "added items", **asdict(added))
    return added
