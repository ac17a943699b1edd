"""Where the table is in a sheet or delimited file: below any title, with or without a header."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from rosenblatt.core.errors import InputError
from rosenblatt.core.spellings import LABEL_NAMES, TEXT_NAMES, is_missing, looks_numeric, name_key
from rosenblatt.files.chunks import MAX_COLUMNS, ReadOptions, Remark, place

Record = list[str]

_LONGEST_TITLE = 30


@dataclass(frozen=True)
class Layout:
    skip: int  # records above the first row of data
    fields: int  # in each record
    names: list[str]  # fewer than `fields`, if the last columns are unnamed and nearly empty
    header: Record | None
    header_at: int | None

    def remarks(self, source: str, lines: Sequence[int]) -> list[Remark]:
        """What was skipped, given the line of each record."""
        remarks = []
        if count := self.skip - (self.header is not None):
            where = place(source, lines[self.header_at == 0])
            remarks.append(Remark("Lines of titles or units skipped", count, where))
        if (
            self.header_at is not None
            and self.fields == 1
            and name_key(self.names[0]) in TEXT_NAMES
        ):
            where = place(source, lines[self.header_at])  # it could have been one of the texts
            remarks.append(Remark("Lines taken as a header (see --no-header)", 1, where))
        return remarks


def check_width(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"The table has {count:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Write data this wide as svmlight."
        )


def distinct_names(cells: Sequence[str]) -> list[str]:
    check_width(len(cells))
    names, seen = [], Counter[str]()
    for position, cell in enumerate(cells, 1):
        name = " ".join(cell.split()) or f"column {position}"
        while seen[name]:
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] += 1
        names.append(name)
    return names


def _header_vote(first: str, below: list[str]) -> int:
    """Above 0 if `first` is unlike the cells below it."""
    below = [cell for cell in below if not is_missing(cell)]
    if is_missing(first) or not below:
        return 0
    if sum(map(looks_numeric, below)) >= 0.8 * len(below):
        return -2 if looks_numeric(first) else 2
    if first.casefold() in {cell.casefold() for cell in below} or len(first.split()) > 4:
        return -2
    repeats = len(set(below)) <= len(below) / 2
    return int(repeats or median(len(cell.split()) for cell in below) > 3 * len(first.split()))


def _is_header(source: str, first: Record, body: list[Record], options: ReadOptions) -> bool:
    if options.header is not None:
        return options.header
    body = [row for row in body if row != first] or body  # joined files repeat their header
    columns = [[row[at] for row in body if at < len(row)] for at in range(min(len(first), 300))]
    expected = {name_key(name) for name in (*options.expected_names, *LABEL_NAMES[:3])}
    expected |= set(TEXT_NAMES if options.labels_optional else ())
    if (
        options.expected_labels & set(first)
        and not expected & set(map(name_key, first))
        and not any(map(looks_numeric, options.expected_labels))
    ):
        return False
    for at, cell in enumerate(first):
        if name_key(cell) in expected and all(cell not in row[at : at + 1] for row in body[:20]):
            return True
    counting = first == [str(position) for position in range(len(first))]  # as pandas names them
    if (
        counting
        and len(first) > 2
        and not all(cell in column for cell, column in zip(first, columns, strict=False))
    ):
        return True
    votes = [_header_vote(cell, column) for cell, column in zip(first, columns, strict=False)]
    if sum(vote > 0 for vote in votes) > 1 and _counts_up(first):
        return True
    if options.labels_optional:  # a header would most likely have had a name that the model knows
        return sum(votes) > 1
    if sum(votes) or not body:
        return sum(votes) > 0
    raise InputError(
        f"{source}: cannot tell whether the first row ({', '.join(first[:4])[:80]}) holds names "
        "or data. Pass --header or --no-header."
    )


def _counts_up(cells: Record) -> bool:
    """Whether the numbers among the cells run like years or wavelengths."""
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    return len(numbers) > 2 and len(set(np.diff(numbers))) == 1 and numbers[1] > numbers[0]


def _holds_units(rows: list[Record]) -> bool:
    """Whether the first of the rows has words, such as (kg), only above numbers, or only dashes."""
    if rows and any(rows[0]) and not "".join(rows[0]).strip("-\u2013\u2014"):
        return True
    if len(rows) < 5 or any(map(looks_numeric, rows[0])):
        return False
    columns = zip(rows[0], *(row for row in rows[1:50] if len(row) == len(rows[0])), strict=True)
    votes = [(_header_vote(first, below), first) for first, *below in columns]
    units = [first for vote, first in votes if vote == 2]
    bracketed = any(unit[0] in "([" for unit in units)
    return all(vote >= 0 for vote, _ in votes) and (
        len(units) > 1 or bracketed or len(units) == sum(map(bool, rows[0])) > 0
    )


def usual_length(records: Sequence[Record]) -> int:
    counts = Counter(len(record) for record in records if any(record))
    return max(counts, key=lambda length: (counts[length] * min(length, 3), length), default=0)


def find_layout(source: str, records: Sequence[Record], options: ReadOptions) -> Layout:
    """`records` is the start of the file, with no blank ones."""
    rows = [[cell.strip() for cell in record] for record in records]
    fields = usual_length(rows)
    check_width(fields)
    filled = np.array([[bool(cell) for cell in row] for row in rows if len(row) == fields])
    share = filled[len(filled) // 4 :].mean(axis=0)
    usual = [at for at in range(1, fields) if share[at] > 0.5] or [0]

    def is_full(row: Record) -> bool:
        return all(at < len(row) and row[at] for at in usual) and not row[0].startswith("##")

    def is_title(row: Record) -> bool:
        words = [cell for cell in row if cell]
        if len(row) != fields:
            return sum(map(looks_numeric, words)) <= len(words) / 2 and len(words) < fields - (
                fields > 2
            )
        return len(words) == 1 < fields and bool(row[0]) and not looks_numeric(row[0])

    start = next((at for at, row in enumerate(rows[:_LONGEST_TITLE]) if not is_title(row)), 0)
    full = next((at for at in range(start, len(rows))[:_LONGEST_TITLE] if is_full(rows[at])), start)
    if (
        full > start
        and options.header is None
        and _is_header(source, rows[full], rows[full + 1 :], replace(options, labels_optional=True))
    ):
        start = full
    first = rows[start]
    if len(first) == fields - 1 and share[-1] > 0.5 and not any(map(looks_numeric, first)):
        first = ["", *first]  # R leaves the column of row names out of its header
    first = [*first, *[""] * fields][:fields]
    header = first if _is_header(source, first, rows[start + 1 :], options) else None
    width = fields
    while width > 1 and not first[width - 1] and share[width - 1] <= (0.1 if header else 0):
        width -= 1
    titles = (
        [first[0].removeprefix("# "), *first[1:]] if header else [""] * fields
    )  # as NumPy writes
    names = distinct_names(titles[:width])
    units = header is not None and _holds_units(rows[start + 1 :])
    return Layout(
        start + (header is not None) + units, fields, names, header, start if header else None
    )
