"""A table's columns as a model knows them, and as a user names them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from rosenblatt.core.errors import InputError
from rosenblatt.core.spellings import name_key
from rosenblatt.core.wording import listed
from rosenblatt.features.dates import parse_dates
from rosenblatt.features.numbers import (
    Ambiguous,
    Numbers,
    parse_numbers,
)
from rosenblatt.files.chunks import TableChunk

Kind = Literal["number", "date", "category", "text", "identifier", "ignored", "label", "weight"]
NUMERIC = ("number", "date")
FEATURES = (*NUMERIC, "category", "text")


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    centre: float = 0.0
    scale: float = 1.0
    flags_missing: bool = False  # whether a second feature says that the value is missing
    day_first: bool | None = None
    reach: float | None = None  # of its ordinary values, in scales from the centre
    flags_high: bool = False  # whether a further feature says that the value is far above them
    flags_low: bool = False

    @property
    def stray_sides(self) -> list[int]:
        return [1] * self.flags_high + [-1] * self.flags_low

    def numbers(self, cells: Any, chunk: TableChunk) -> Numbers:
        with located(chunk, self.name):
            if self.kind != "date":
                return parse_numbers(cells, chunk.decimal)
            return parse_dates(
                cells, self.day_first if chunk.day_first is None else chunk.day_first
            )


@dataclass(frozen=True)
class ColumnChoices:
    """What the user says of the columns, by name or by position from 1."""

    label: str | None = None
    weight: str | None = None
    ignore: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    text: Sequence[str] = ()


@contextmanager
def located(chunk: TableChunk, name: str) -> Iterator[None]:
    try:
        yield
    except Ambiguous as error:
        raise InputError(f"{chunk.place(error.row)}, column {name}: {error}") from None


def find_columns(wanted: str, names: Sequence[str], *, several: bool = True) -> list[str]:
    """The column with this name or position or, failing that, those of a list with commas."""
    alike = [name for name in names if name_key(name) == name_key(wanted)]
    if wanted in names or len(alike) == 1:
        return [wanted] if wanted in names else alike
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return [names[int(wanted) - 1]]
    if "," in wanted and several:
        return [name for part in wanted.split(",") for name in find_columns(part.strip(), names)]
    raise InputError(f"There is no column {wanted!r}. The columns are: {listed(names, 30)}.")
