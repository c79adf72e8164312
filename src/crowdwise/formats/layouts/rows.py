"""Tables with a row for each worker and a column for each item, as surveys have them."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

import polars as pl

from crowdwise.core.spelling import fold
from crowdwise.core.wording import counted
from crowdwise.formats.choice import NONE, Choice
from crowdwise.formats.columns import ITEM_TEXT, TIME, find, key, listed, matching, shortly, words
from crowdwise.formats.grids import FILE, ROW, Table
from crowdwise.formats.layouts import names
from crowdwise.formats.layouts.names import Grid
from crowdwise.formats.layouts.profile import FEW_ROWS, Profile
from crowdwise.formats.layouts.reading import UNASKED, UNEXPLAINED, Reading, Slot, Support
from crowdwise.formats.layouts.slots import extras, joined_id, said
from crowdwise.formats.repeats import MOST_REPEATED

_QUALTRICS = (
    *("StartDate", "EndDate", "Status", "IPAddress", "Progress", "Duration (in seconds)", "Finished"),
    *("RecipientLastName", "RecipientFirstName", "RecipientEmail", "ExternalReference", "LocationLatitude"),
    *("LocationLongitude", "DistributionChannel", "UserLanguage", "ResponseSet", "ExternalDataReference"),
    *("LocationAccuracy", "Name", "EmailAddress", "Q_RecaptchaScore"),
)
_TRIALS = ("survey preview", "survey test", "spam", "1", "2", "8")
_SURVEY_IDS = ("responseid", "email", "emailaddress", "username", "name", "yourname", "subject", "subjectid")
_DISPLAY = re.compile(r"_(TEXT|DO(_.*)?|(First|Last) Click|Page Submit|Click Count)$")


def without_survey_headers(table: Table) -> Table:
    """A Qualtrics export without its further header rows, its previews, and its own columns."""
    frame = table.frame
    if frame.height and table.columns[:1] == ["V1"] and frame["V1"][0] == "ResponseID":  # The legacy export.
        codes = [name for name in table.columns if re.fullmatch(r"V\d+", name)][:10]
        frame = frame.rename(
            {name: frame[name][0] for name in codes if frame[name][0] not in (None, *frame.columns)}
        )
    start, response = find(frame.columns, "StartDate"), find(frame.columns, "ResponseId")
    if not (start and response):
        return table
    heads = frame.head(2).filter(~pl.col(start).str.contains(r"^\s*\d").fill_null(True))
    titles = (
        {name: title for name, title in heads.drop(ROW).row(0, named=True).items() if title}
        if len(heads)
        else {}
    )
    frame, notes = frame.slice(heads.height), [f"Skipped {counted(heads.height, 'further header row')}."]
    signs = [said(name).is_in(_TRIALS) for name in matching(frame.columns, ["Status"])]
    signs += [
        said(name).is_in(["preview", "test"]) for name in matching(frame.columns, ["DistributionChannel"])
    ]
    real = frame.filter(~pl.any_horizontal(False, *signs).fill_null(False))
    notes = notes * bool(heads.height)
    if trials := frame.height - real.height:
        notes.append(f"Left out {counted(trials, 'response')} that Qualtrics marks as preview, test or spam.")
    own = matching(frame.columns, _QUALTRICS) + [name for name in frame.columns if _DISPLAY.search(name)]
    real = real.drop(set(own)).rename({"RecordedDate": "submitted_at"}, strict=False)
    return replace(table, frame=real, titles=titles or {response: response}).noting(*notes)


def _worker(profile: Profile, choice: Choice) -> tuple[str | None, Support]:
    """The column that names each row's worker, if any, and what speaks for the rows being workers."""
    first = profile.columns[0]
    survey = bool(profile.table.titles) or any(
        profile.by_values(name) == "times" for name in profile.columns[:2] + matching(profile.columns, TIME)
    )
    whole = [
        name for name in profile.columns[:30] + profile.columns[-10:] if not profile.frame[name].has_nulls()
    ]
    once = [name for name in whole if profile.distinct(name) >= (1 - MOST_REPEATED) * profile.rows]
    if choice.worker and choice.worker != NONE:
        (worker, *others) = profile.chosen(choice.worker)
        return worker, Support.NAMES if worker in once and not others else Support.POSSIBLE
    if named := [name for name in once if names.names_worker(name)]:
        return named[0], Support.NAMES
    if survey:
        return find(once, *_SURVEY_IDS), Support.VALUES
    if first in once and names.like_workers(profile.values(first)):
        return first, Support.VALUES
    is_id = first in once and (
        profile.reason(first) or not profile.shares_labels(first, profile.columns[1:50])
    )
    shown = names.like_items(profile.columns[1:]) and not names.names_item(first)
    return first if is_id else None, Support.VALUES if shown else Support.POSSIBLE


def _share_among(profile: Profile, column: str, labels: Collection[str]) -> float:
    cells = profile.frame[column].drop_nulls().head(200)
    return sum(fold(cell) in labels for cell in cells) / len(cells)


def _items(profile: Profile, rest: list[str]) -> tuple[list[str], dict[str, str], str | None]:
    """The columns that are items, why each of the others is not, and any doubt."""
    titles, unread = profile.table.titles, {}
    for name in rest:
        title = titles.get(name, name)
        fact = "about the worker" if names.names_fact(title) or names.names_worker(title) else None
        if (
            reason := profile.by_values(name)
            or fact
            or (None if names.is_sentence(title) else profile.reason(name))
        ):
            unread[name] = reason
    if len(free := [name for name in rest if name not in unread]) < 2:
        return [], unread, None
    alike = profile.alike(free)
    # In a survey every question is numbered, whatever it asks; elsewhere a numbered family is the items.
    families = [] if titles else [list(own.values()) for own in names.numbered(rest).values()]
    kin = {name for own in families if 2 * len(set(own) & set(free)) > len(own) for name in own}
    if 2 * len(kin) > len(free):
        unread = {name: reason for name, reason in unread.items() if name not in kin}
        unread |= {
            name: UNEXPLAINED if name in alike else "about the worker" for name in free if name not in kin
        }
        return [name for name in rest if name in kin], unread, None
    known = frozenset().union(*map(profile.labels, alike))
    for name in unread:  # An item may be the word "time".
        if not profile.by_values(name) and profile.labels(name) <= known and not (titles and len(known) < 3):
            unread[name] = unread[name] if names.is_sentence(titles.get(name, name)) else UNEXPLAINED
    holders = Counter(label for name in free for label in profile.labels(name))
    # A few workers use a few of the labels on each item, so only one that no other item has stands out.
    known |= {label for label, columns in holders.items() if columns > 1 and profile.rows < FEW_ROWS}
    unlike = [name for name in free if name not in alike and _share_among(profile, name, known) < 0.5]
    return free, unread, f"{listed(unlike, 3)} uses other labels than the rest" if unlike else None


def _may_be_items(profile: Profile, items: list[str]) -> bool:
    """Whether the rows agree as items do, or only the look of their ids speaks for their being workers."""
    asked = sum(names.like_items([name]) or names.names_quality(name) for name in items)
    if profile.table.titles or 2 * asked > len(items):
        return False
    down = profile.agree(items, across=False)
    if profile.agree(items) > max(down, 0):
        return True
    in_families = sum(map(len, names.numbered(items).values())) * (not names.are_nameless(items))
    bare = names.are_bare(profile.values(profile.columns[0]))
    return bare and down <= 0 and 2 * in_families <= len(items)


def _groupings(profile: Profile, items: list[str], doubt: str | None) -> Iterator[tuple[Grid, bool]]:
    """The ways to take these columns as items and questions, and whether each is the evident one."""
    families = names.numbered(items)
    by_stem = {stem: {str(n): name for n, name in own.items()} for stem, own in families.items()}
    whole = sum(map(len, families.values())) == len(items) and len(families) > 1
    grids = names.crossed(items) or [by_stem] * (whole and len({tuple(own) for own in by_stem.values()}) == 1)
    for grid in grids:
        apart = all(len(profile.alike(list(own.values()))) == len(own) for own in grid.values())
        asked = all(not question[-1].isdigit() and len(words(question)) < 4 for question in grid)
        if (apart and len(profile.alike(items)) < len(items)) or (
            asked and all(map(names.names_quality, grid))
        ):
            yield grid, True
            return
    yield {"": {name: name for name in items}}, not grids
    for columns in [list(next(iter(grid.values())).values()) for grid in grids] + [
        profile.alike(items)
    ] * bool(doubt):
        yield {"": {name: name for name in columns}}, False


def row_readings(profile: Profile, choice: Choice) -> Iterator[Reading]:
    forced = choice.layout == "worker-rows"
    ids = [name for name in profile.columns if names.names_item(name) and key(name) != "id"]
    has_items = choice.item or choice.label or find(profile.columns, "label", *ITEM_TEXT)
    if not forced and (
        choice.layout or has_items or any(not profile.is_key(name) or key(name) == "item" for name in ids)
    ):
        return
    worker, support = _worker(profile, choice)
    if not forced and ((choice.worker and support < Support.NAMES) or (ids and not support)):
        return
    shared, extra = extras(profile, ())
    shared.pop("seconds", None)
    if choice.worker != NONE:
        shared["worker"] = joined_id([worker] if worker else [FILE, ROW][FILE not in profile.frame :]).cast(
            pl.String
        )
    rest = [name for name in profile.columns if name != worker and name not in extra]
    if asked := profile.chosen(choice.item):
        ways, doubt = [({"": {name: name for name in asked}}, True)], None
        unread = dict.fromkeys(set(rest).difference(asked), UNASKED)
    else:
        items, unread, doubt = _items(profile, rest)
        if len(items) < 2:
            return
        if not (forced or support or profile.rows < FEW_ROWS or profile.agree(items, across=False) > 0):
            return
        stems = names.numbered(items)
        if any(map(names.names_text, stems)) and any(map(names.names_label, stems)):
            return  # Each worker's row has its own texts.
        ways = list(_groupings(profile, items, doubt))
        short = [name for name in items if len(words(name)) < 3 and not name[-1].isdigit()]
        if not forced and 2 * sum(map(names.names_quality, short)) > len(items) and len(ways[0][0]) == 1:
            return
        if not forced and sum(bool(names.coder_in(name)) for name in items) > 1 and support < Support.NAMES:
            return
        if UNEXPLAINED in unread.values():
            more = [name for name in rest if unread.get(name, UNEXPLAINED) == UNEXPLAINED]
            ways.append(({"": {name: name for name in more}}, False))
    for place, (grid, evident) in enumerate(ways):
        columns = [column for own in grid.values() for column in own.values()]
        slots: list[Slot] = []
        for question, own in grid.items():
            for item, column in own.items():
                title = profile.table.titles.get(column, column)
                slot = {"item": pl.lit(item), "label": pl.col(column)}
                slot |= {"text": pl.lit(title)} if names.is_sentence(title) and len(grid) == 1 else {}
                slots.append(slot | ({"question": pl.lit(question)} if len(grid) > 1 else {}))
        taken, plain = set(columns), len(grid) == 1
        doubts = [doubt] if doubt and plain and not place else []
        doubts += [] if evident or place else [f"{listed(columns, 3)} may be several questions on each item"]
        named = doubts or place or UNEXPLAINED in unread.values()
        if not forced and support == Support.VALUES and _may_be_items(profile, columns):
            doubts = [*doubts, "its rows may be the items"]
        yield Reading(
            table=profile.table,
            layout=f"a row for each worker, a column for each item: {listed(columns, 3)}",
            support=Support.POSSIBLE if place else max(support, Support.VALUES if forced else support),
            shared=shared,
            slots=slots,
            flags={"layout": "worker-rows"}
            | ({"item": shortly(profile.table.columns, columns)} if named else {}),
            sources={"worker": [worker or ""], "label": columns},
            unread={name: unread.get(name, UNEXPLAINED) for name in rest if name not in taken},
            doubts=doubts,
        )
