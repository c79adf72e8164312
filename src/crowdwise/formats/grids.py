"""From a grid of cells, as a person laid it out, to a table with a header."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import polars as pl

from crowdwise.core.errors import InputError
from crowdwise.core.spelling import number
from crowdwise.core.wording import counted
from crowdwise.formats.columns import UNNAMED, roles_named

ROW = "#row"
FILE = "#file"
TOP = 30  # The header is looked for in this many rows.
Cells = Sequence[str | None]
_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")


@dataclass(frozen=True, eq=False)
class Table:
    """Text cells, null where empty, and in the column `ROW` each row's number in the user's file.

    Attributes:
        part: The name of its file or sheet, which may be all that names the worker.
        notes: Sentences on what was left out or changed on the way here.
        files: Where several files are stacked, each part's file. The column `FILE` then has the part.
        titles: A column's full wording, where its name is only a code.
    """

    name: str
    frame: pl.DataFrame
    part: str | None = None
    notes: Sequence[str] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    titles: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def columns(self) -> list[str]:
        return [column for column in self.frame.columns if column not in (ROW, FILE)]

    def at(self, row: int) -> str:
        """A place, for a message."""
        return f"{self.name} row {row}"

    def first_of(self, rows: pl.DataFrame) -> str:
        """The place of the first of these rows."""
        file = self.files.get(rows[FILE][0], self.name) if FILE in rows else self.name
        return f"{file} row {rows[ROW][0]}"

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))


def _filled(row: Cells) -> list[str]:
    return [cell.strip() for cell in row if cell and cell.strip()]


def header_row(rows: Sequence[Cells]) -> int:
    """The index of the header among the first rows, below any titles and notes."""
    widths = [len(_filled(row)) for row in rows]
    if not any(widths):
        return 0
    usual = Counter(width for width in reversed(widths) if width).most_common(1)[0][0]
    first = next(
        index
        for index, width in enumerate(widths)
        if 2 * width > usual or (width and roles_named(rows[index]) > 1)
    )
    known = roles_named(rows[first])
    for index in range(first + 1, len(rows)):
        # A row is given up as a note only on good evidence, since it may be the real header.
        set_apart = widths[index - 1] == 0 or 2 * widths[first] <= widths[index]
        needed = known + 1 if set_apart else 2 if known == 0 or widths[first] < widths[index] else None
        if known < 2 and needed and roles_named(rows[index]) >= needed:
            return index if widths[first:index].count(widths[index]) < 4 else first
    return first


def column_names(header: Cells) -> list[str]:
    """Distinct, trimmed names. A repeated name gets a number: "label", "label (2)"."""
    names: dict[str, None] = {ROW: None, FILE: None}
    copies: Counter[str] = Counter()
    for position, cell in enumerate(header):
        name = base = " ".join((cell or "").replace("\ufeff", "").split()) or f"{UNNAMED}{position}"
        if name == "*" or name[0] + name[-1] == "^$":  # Polars would take it for a pattern.
            name = base = f"({name})"
        while name in names:
            copies[base] += 1
            name = f"{base} ({copies[base] + 1})"
        names[name] = None
    return list(names)[2:]


def without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop the rows that hold nothing but spaces."""
    blank = frame
    for column in frame.drop(ROW).columns:
        # Comparing is far quicker than matching, and rules out nearly every row.
        blank = blank.filter(~pl.col(column).is_between(pl.lit("!"), pl.lit("~")).fill_null(False))
        blank = blank.filter(~pl.col(column).str.contains(r"\S").fill_null(False))
        if blank.is_empty():
            return frame
    return frame.filter(~pl.col(ROW).is_in(blank[ROW].implode()))


def _is_total(frame: pl.DataFrame) -> bool:
    """Whether the last row sums the others up. An item may be the word "sum", so its numbers must add up."""
    last = {name: cell.strip() for name, cell in frame.row(-1, named=True).items() if cell and cell.strip()}
    (_, word), *rest = last.items()
    if frame.width < 2 or word.casefold().rstrip(":") not in _TOTALS:
        return False
    for name, cell in rest:
        if (value := number(cell.replace(",", ".").strip("% "))) is None:
            return False
        cells = frame[name].head(-1).drop_nulls()
        above = cells.str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls().to_numpy()
        if not len(above):
            continue
        sums = [above.mean()] if word.casefold().startswith(("mean", "av")) else [above.sum(), len(cells)]
        if min(abs(value - each) for each in sums) > 0.05:
            return False
    return True


def _is_data(first: Cells, below: pl.DataFrame, name: str) -> bool:
    """Whether a first row is like those below it, and so is no header."""
    cells = _filled(first[:200])
    if below.is_empty() or not cells or roles_named(first):
        return False
    seen = set(pl.concat(below[:, :200].get_columns()).drop_nulls().unique().str.strip_chars())
    values = [value for cell in cells if (value := number(cell)) is not None]
    met = sum(cell in seen or (number(cell) is not None and "." in cell) for cell in cells)
    counting = len(values) > 1 and all(after == before + 1 for before, after in pairwise(values))
    if counting and len(cells) == len(values) + 1 and number(cells[0]) is None:
        ids = below.to_series().drop_nulls()
        if len(values) > 5 or (ids.str.contains(r"\d").all() and not any(map(str.isdigit, cells[0]))):
            return False  # The ids' own name, and then columns that are named by counting.
    if counting and len(cells) == len(values):
        if met == len(values) == len(first) < 6 and values[0] in (0, 1):
            raise InputError(
                f"{name}: cannot tell whether its first row, {', '.join(cells)}, names the columns or holds "
                "votes. Add --header or --no-header."
            )
        if len(values) >= len(first[:200]) - 1 and (len(values) > 3 or below.to_series().is_unique().all()):
            return False  # Columns that are named by counting.
    repeated = len(set(cells)) < len(cells) and (
        len(values) == len(cells) or cells.count(cells[0]) > len(cells) / 2
    )
    return 2 * met >= len(cells) or repeated


def _heads_groups(upper: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row has names, such as the workers', that each span like groups of columns in the next."""
    lower, *body = below
    names, spans = _filled(lower), len(_filled(upper))
    repeated = {name for name in names if names.count(name) > 1} if len(names) < 500 else set()
    unused = all(repeated.isdisjoint(_filled(row)) for row in body) and all(
        number(n) is None for n in repeated
    )
    return len(repeated) > 1 and unused and (1 < spans < len(names) or len(set(_filled(upper))) < spans)


def _joined(upper: Cells, lower: Cells) -> tuple[str, ...]:
    """One header from two. A merged cell has its text in its first column only."""
    groups = pl.Series(upper, dtype=pl.String).forward_fill()
    return tuple(
        f"{group} {cell}" if group and cell and lower.count(cell) > 1 else cell or own or ""
        for group, own, cell in zip(groups, upper, lower, strict=True)
    )


def from_grid(grid: pl.DataFrame, name: str, part: str | None = None, header: bool | None = True) -> Table:
    """Find the header, and drop titles, blank rows and columns, repeated headers and a closing total.

    With `header` None there may be none; the columns are then named by their place, from 1.
    """
    rows = grid.head(TOP).rows()
    start = next((index for index, row in enumerate(rows) if _filled(row)), 0)
    if not rows:
        raise InputError(f"{name} is empty.")
    top, notes = header_row(rows), []
    if header is False or (header is None and _is_data(rows[top], grid.slice(top + 1, 2000), name)):
        # A sparse first row of votes is easily taken for a title.
        top = start if header is False or _is_data(rows[start], grid.slice(start + 1, 2000), name) else top
        frame, titles = grid.slice(top), {}
        frame.columns = [f"column {place + 1}" for place in range(grid.width)]
        notes += [f"{name} has no header; if its first row is one, add --header."] * (header is None)
        first = top + 1
    else:
        both = (
            at for at in (top - 1, top) if 0 <= at < len(rows) - 2 and _heads_groups(rows[at], rows[at + 1 :])
        )
        if (upper := next(both, None)) is not None:
            top, rows[upper + 1], rows[upper] = upper + 1, _joined(rows[upper], rows[upper + 1]), ()
        frame, first = grid.slice(top + 1), top + 2
        frame.columns = column_names(rows[top])
        titles = {column: cell for column, cell in zip(frame.columns, rows[top], strict=True) if cell}
    frame = frame.drop(
        cells.name for cells in frame if cells.name not in titles and cells.null_count() == len(cells)
    )
    if not frame.width:
        raise InputError(f"{name} is empty.")
    dropped = {"title row": sum(bool(_filled(row)) for row in rows[:top])}
    frame = without_blank_rows(frame.with_row_index(ROW, offset=first))
    if len(titles) > 1:  # Files that were joined end to end repeat their header.
        same = [pl.col(column).eq_missing(cell) for column, cell in titles.items()]
        if (repeats := frame.select(pl.all_horizontal(same[:3] + same[3:][-3:])).to_series()).any():
            frame, dropped["repeated header"] = frame.filter(~repeats), int(repeats.sum())
    while frame.height > 1 and _is_total(frame.drop(ROW)):
        frame, dropped["closing total"] = frame.head(-1), dropped.get("closing total", 0) + 1
    if skipped := [counted(count, what) for what, count in dropped.items() if count]:
        notes.append(f"Skipped {', '.join(skipped)}.")
    return Table(name, frame, part, notes)
