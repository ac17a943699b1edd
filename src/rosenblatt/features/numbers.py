"""Cells to numbers, however they were written."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.core.spellings import DECIMAL_COMMA, DECIMAL_POINT, EITHER_MARK
from rosenblatt.core.strings import Strings, spans_of, without_marks
from rosenblatt.files.wide_reads import short_decimals

CELLS_AT_ONCE = 1 << 15  # in a `plain_block`; a call costs more than its work on a short column
_GROUPING = r"([0-9])[ '\x{2019}\x{a0}\x{202f}\x{2009}]([0-9]{3})"
_CURRENCY = r"[\s\x{a0}]*(?:(?:\b[a-z]{1,2})?\$|[€£¥]|\b(?:usd|eur|gbp|chf)\b)[\s\x{a0}]*"


class Numbers(NamedTuple):
    values: Array  # float64; NaN where a cell is missing or dirty
    dirty: Array  # the cells that hold something else


class Ambiguous(InputError):
    """A cell that can be read in two ways. The caller adds where it is."""

    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


def as_mask(flags: Any) -> Array:
    mask: Array = flags.fill_null(False).to_numpy(zero_copy_only=False)
    return mask


def matches(cells: Strings, pattern: str) -> Array:
    return as_mask(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def _cast(cells: Any) -> Numbers:
    values = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    infinite = np.isinf(values)
    return Numbers(np.where(infinite, np.nan, values) if infinite.any() else values, infinite)


def _plain(cells: Any) -> Numbers | None:
    # Arrow goes on after a failure, slowly, so a few cells are tried first.
    with suppress(pa.ArrowInvalid):
        if len(cells) > 4096:
            cells[:64].cast(pa.float64(), safe=False)
        return _cast(cells)
    return None


def _dressed(text: Strings, decimal: str | None) -> Numbers:
    """Numbers with a decimal comma, thousands marks, a currency, a unit, a % or brackets."""
    original = text
    full_width = pc.match_substring_regex(text, r"[\x{ff10}-\x{ff19}]")
    text = pc.if_else(full_width, pc.utf8_normalize(text, "NFKC"), text)
    units = pc.extract_regex(text, r"[0-9] (?P<unit>[a-z°µ/]{1,6})$").flatten()[0]
    if units.null_count == text.null_count and pc.count_distinct(units).as_py() == 1:
        text = pc.replace_substring_regex(text, " [^ ]*$", "")  # every cell has the same unit
    for pattern, replacement in (
        (rf"{_CURRENCY}|\s*%$|^'|'$", ""),
        (r"^true$", "1"),
        (r"^false$", "0"),
        (r"\x{2212}", "-"),
        (r"^\((.*)\)$", r"-\1"),
        (r"^([0-9.,]+)-$", r"-\1"),
        (_GROUPING, r"\1\2"),
        (_GROUPING, r"\1\2"),  # matches cannot overlap, so one round takes every other mark
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    point, comma = matches(text, DECIMAL_POINT), matches(text, DECIMAL_COMMA)
    either = matches(text, EITHER_MARK)
    if either.any():
        marked = ~either & as_mask(pc.match_substring_regex(text, "[.,]"))
        points, commas = (marked & point).sum(), (marked & comma).sum()
        decimal = decimal if points == commas else "." if points > commas else ","
        unsure = either & (as_mask(pc.match_substring(text, ",")) | (decimal == "?"))
        if decimal in (None, "?") and unsure.any():
            row = int(unsure.argmax())
            raise Ambiguous(
                row,
                f"the mark in {text[row].as_py()!r} may be for thousands or for decimals. "
                "Pass --decimal , or --decimal .",
            )
        comma &= ~either | (decimal == ",")
    as_comma = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
    plain = pc.if_else(
        comma, as_comma, pc.if_else(point, pc.replace_substring(text, ",", ""), None)
    )
    percent = as_mask(pc.ends_with(original, "%"))
    if percent.any():  # an exponent, unlike a division, keeps the decimal exact
        scaled = pc.binary_join_element_wise(plain, "e-2", "")
        plain = pc.if_else(percent & ~as_mask(pc.match_substring(plain, "e")), scaled, plain)
    values = _cast(plain).values
    return Numbers(values, np.isnan(values) & as_mask(original.is_valid()))


def _with_points(cells: Strings) -> Numbers | None:
    """Short numbers take a fifth of Arrow's time, and Arrow reads whatever is left."""
    if not cells.null_count:
        values, others = short_decimals(spans_of(cells))
        if len(others) <= len(cells) / 2:
            dirty = np.zeros(len(cells), bool)
            if len(others):
                if (rest := _by_arrow(cells.take(others))) is None:
                    return None
                values[others], dirty[others] = rest
            return Numbers(values, dirty)
    return _by_arrow(cells)


def _by_arrow(cells: Strings) -> Numbers | None:
    return _plain(cells) or _plain(without_marks(cells))


def plain_numbers(cells: Any, decimal: str | None) -> Numbers | None:
    """The numbers, if every cell is missing or bare, which is the quick and usual case."""
    if not pa.types.is_string(cells.type):
        return _cast(cells)
    if decimal not in (",", "?"):
        return _with_points(cells)
    text = without_marks(cells)
    if pc.any(pc.match_substring_regex(text, "[.]" if decimal == "," else "[.,]")).as_py():
        return None
    return _plain(pc.replace_substring(text, ",", "."))


def plain_block(columns: Sequence[Any], decimal: str | None) -> Array | None:
    """The numbers, with a row for each column, if all are of one type, plain and finite."""
    if len({cells.type for cells in columns}) > 1:
        return None
    numbers = plain_numbers(pa.concat_arrays(columns), decimal)
    if numbers is None or numbers.dirty.any():
        return None
    return numbers.values.reshape(len(columns), len(columns[0]))


def parse_numbers(cells: Any, decimal: str | None = ".") -> Numbers:
    """`decimal` settles cells such as "1,234" when no other cell of the column does."""
    if numbers := plain_numbers(cells, decimal):
        return numbers
    distinct = without_marks(cells).dictionary_encode(null_encoding="encode")
    rows = distinct.indices.to_numpy()
    try:
        numbers = _dressed(distinct.dictionary, decimal)
    except Ambiguous as error:
        error.row = int((rows == error.row).argmax())
        raise
    return Numbers(numbers.values[rows], numbers.dirty[rows])
