"""What readers produce: a run of rows from one file, and what was skipped on the way."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array, take_entries
from rosenblatt.core.strings import Strings
from rosenblatt.core.terms import Terms

MAX_COLUMNS = 100_000


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    sheet: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    skip_bad: bool = False
    labels_optional: bool = False
    expected_labels: frozenset[str] = frozenset()
    expects_weights: bool = False  # whether svmlight rows may begin with label:weight
    expected_format: str | None = None  # for a file that looks like no format in particular
    expected_names: tuple[str, ...] = ()  # a row that has one of these is the header
    dtype: type[np.floating[Any]] = np.float32

    def __post_init__(self) -> None:
        mark = self.delimiter
        if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n'):
            raise InputError(f"--delimiter takes one character, such as ; or 'tab', not {mark!r}.")


class Remark(NamedTuple):
    """Something that the user should hear of, with how often and where it first happened."""

    what: str
    times: int
    place: str
    outcome: str = ""  # what was done about it, unless `what` says


def place(source: str, line: int) -> str:
    return f"{source}, line {line}"


def malformed(source: str, line: int, cause: str, options: ReadOptions) -> Remark:
    """Stop at a bad line, or with `skip_bad` return the remark that counts it."""
    if not options.skip_bad:
        raise InputError(f"{place(source, line)}: {cause}. Mend the line, or pass --skip-bad.")
    return Remark("Malformed lines skipped", 1, f"{place(source, line)}: {cause}")


@dataclass(frozen=True, kw_only=True)
class _Chunk:
    source: str
    lines: Array  # where each row starts in its file, from 1
    progress: float = 1.0  # the share of the file read so far
    remarks: list[Remark] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return place(self.source, self.lines[row])

    def remark(self, what: str, rows: Array, detail: str = "", outcome: str = "") -> None:
        """Count the rows that the mask `rows` marks."""
        if rows.any():
            first = self.place(int(rows.argmax())) + detail
            self.remarks.append(Remark(what, int(rows.sum()), first, outcome))


@dataclass(frozen=True, kw_only=True)
class TableChunk(_Chunk):
    """Cells are text as it was written, or typed values where the format has types."""

    columns: dict[str, Any]  # Arrow arrays
    has_header: bool = True
    text_columns: tuple[str, ...] = ()  # those that the format itself says are free text
    for_model: bool = False  # whether it is to be predicted, so its layout may be another
    ragged: bool = False  # whether a column may be left out where it has no values
    day_first: bool | None = None  # settles "03/04/2024", if the user said
    decimal: str | None = "."  # None leaves "1,234" in doubt, and "?" leaves "1.234" in doubt too

    def take(self, rows: Array) -> Self:
        every = pa.record_batch(
            [self.lines, *self.columns.values()], [""] * (1 + len(self.columns))
        )
        columns = dict(zip(self.columns, every.take(rows).columns[1:], strict=True))
        return replace(self, lines=self.lines[rows], columns=columns)


@dataclass(frozen=True, kw_only=True)
class TermChunk(_Chunk):
    """Rows of svmlight or Vowpal Wabbit text."""

    terms: Terms
    labels: Strings  # empty where a row has none
    importance: Array | None
    tags: Strings | None = None
    in_namespace: Callable[[str], Array] | None = None  # marks its entries; None for svmlight

    def take(self, rows: Array) -> Self:
        marked, entries = self.in_namespace, take_entries(self.terms.starts, rows)[1]
        return replace(
            self,
            lines=self.lines[rows],
            terms=self.terms.take_rows(rows),
            labels=self.labels.take(rows),
            importance=None if self.importance is None else self.importance[rows],
            tags=None if self.tags is None else self.tags.take(rows),
            in_namespace=None if marked is None else lambda name: marked(name)[entries],
        )


Chunk = TableChunk | TermChunk
# Readers yield work instead of results, so that their caller can do the parsing on threads.
Parse = Callable[[], Chunk]


class Remarks:
    """Remarks of the same kind, added up over chunks."""

    def __init__(self) -> None:
        self._by_kind: dict[str, Remark] = {}

    def add(self, remarks: list[Remark]) -> None:
        for remark in remarks:
            first = self._by_kind.get(remark.what, remark._replace(times=0))
            self._by_kind[remark.what] = first._replace(times=first.times + remark.times)

    def sentences(self) -> list[str]:
        return [
            f"{what}{outcome and ', '}{outcome}: {times:,} ({'first at ' * (times > 1)}{where})."
            for what, times, where, outcome in self._by_kind.values()
        ]
