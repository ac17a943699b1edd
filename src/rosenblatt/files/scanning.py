"""What the svmlight and Vowpal Wabbit parsers share: spaces, numbers and their output buffers.

Every block ends in a line feed, so a loop that stops at one cannot run off the end.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numba import uint64

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array
from rosenblatt.core.strings import Spans, Strings
from rosenblatt.files import text_blocks
from rosenblatt.files.chunks import ReadOptions, Remark, malformed
from rosenblatt.files.sources import Source
from rosenblatt.files.text_blocks import Block
from rosenblatt.files.wide_reads import MINUS, ONE, POINT, ZERO, Packed, room_to_pack

TAB, NEWLINE, SPACE, HASH, QUOTE, PLUS, COLON, COMMA, LETTER_E, BAR = b"\t\n #'+:,e|"

_POWERS = 10.0 ** np.arange(23)  # the powers of ten that a float holds exactly
_EXACT_DIGITS = np.uint64(2**53)


class Parsed(NamedTuple):
    """Buffers for one block. Those of rows have one item for each line, whether it is a row."""

    outcomes: Array  # ROW, BLANK, or a fault's number
    fault_positions: Array
    ends: Array  # the count of entries up to the end of each line
    label_starts: Array
    label_stops: Array
    importance: Array
    keys: Array
    values: Array
    packed: Packed
    long_numbers: Array  # (entry, start, stop) of each value that needs careful rounding


ROW, BLANK = 0, -1


def blocks_of(source: Source, options: ReadOptions) -> Iterator[Block]:
    """These formats parse so fast that a block of the usual size spends a tenth on its set-up."""
    return text_blocks.text_blocks(source, options.encoding, 2 * text_blocks.BLOCK_SIZE)


def buffers(block: Block, most_entries: int, dtype: Any) -> Parsed:
    outcomes, faults, ends, starts, stops = np.zeros((5, block.line_count), np.int64)
    exact = np.dtype(dtype) == np.float64  # float32 cannot tell the careful answer from ours
    return Parsed(
        outcomes,
        faults,
        ends,
        starts,
        stops,
        np.ones(block.line_count),
        np.empty(most_entries, np.uint64),
        np.empty(most_entries, dtype),
        room_to_pack(most_entries),
        np.empty((most_entries if exact else 0, 3), np.int32),
    )


@jit(helper=True)
def is_space(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB)


@jit(helper=True)
def skip_spaces(data: Array, at: Any) -> Any:
    while is_space(data[at]):
        at += ONE
    return at


@jit(helper=True)
def next_line(data: Array, at: Any) -> Any:
    while data[at] != NEWLINE:
        at += ONE
    return at + ONE


@jit(helper=True)
def scan_digits(data: Array, at: Any, number: Any) -> tuple[Any, Any]:
    """Append digits to `number`, which wraps round at 2^64."""
    digit = uint64(data[at]) - uint64(ZERO)
    while digit < uint64(10):
        number = number * uint64(10) + digit
        at += ONE
        digit = uint64(data[at]) - uint64(ZERO)
    return at, number


@jit(helper=True)
def _scan_long(data: Array, at: Any, stop: Any) -> float:
    number = 0.0
    while at < stop:
        if data[at] != POINT:
            number = number * 10 + (data[at] - ZERO)
        at += ONE
    return number


@jit(helper=True)
def scan_number(data: Array, at: Any) -> tuple[Any, float, Any]:
    """Return where the number stops, its value or NaN, and whether it is correctly rounded.

    One exact integer times or over one exact power of ten rounds correctly (Clinger's fast path).
    """
    sign = -1.0 if data[at] == MINUS else 1.0
    start = at + uint64((data[at] == MINUS) | (data[at] == PLUS))
    at, digits = scan_digits(data, start, uint64(0))
    count = np.int64(at - start)
    power: Any = 0
    if data[at] == POINT:
        point = at + ONE
        at, digits = scan_digits(data, point, digits)
        power = -np.int64(at - point)
        count -= power
    if count == 0:
        return at, math.nan, True
    number = float(digits) if count <= 19 else _scan_long(data, start, at)
    if data[at] | 32 == LETTER_E:
        negative = data[at + ONE] == MINUS
        first = at + ONE + uint64(negative | (data[at + ONE] == PLUS))
        at, exponent = scan_digits(data, first, uint64(0))
        if at == first or at - first > uint64(9):
            return at, math.nan, True
        power += -np.int64(exponent) if negative else np.int64(exponent)
    if abs(power) > 22:
        return at, sign * number * 10.0 ** float(power) if number else 0.0, False
    number = number / _POWERS[-power] if power < 0 else number * _POWERS[power]
    return at, sign * number, count <= 19 and digits <= _EXACT_DIGITS


@jit(helper=True)
def note_long_number(out: Parsed, noted: int, entry: int, start: Any, stop: Any) -> int:
    if not len(out.long_numbers):
        return noted
    out.long_numbers[noted, 0] = entry
    out.long_numbers[noted, 1] = start
    out.long_numbers[noted, 2] = stop
    return noted + 1


def round_long_numbers(data: Array, out: Parsed, noted: int) -> None:
    """Give the entries that were noted their correctly rounded values."""
    if noted:
        entries, starts, stops = np.ascontiguousarray(out.long_numbers[:noted].T, np.int64)
        out.values[entries] = Spans(data, starts, stops).strings().cast(pa.float64()).to_numpy()


class Lines(NamedTuple):
    """The lines of a block that turned out to be rows."""

    rows: Array
    starts: Array
    labels: Strings
    importance: Array | None
    remarks: list[Remark]


def collect(
    source: str, block: Block, out: Parsed, faults: dict[int, str], options: ReadOptions
) -> Lines:
    remarks = []
    for line in np.flatnonzero(out.outcomes > ROW).tolist():
        at = out.fault_positions[line]
        word = b"".join(block.data[at : at + 60].split()[:1]).decode(errors="replace")
        cause = faults[out.outcomes[line]].format(repr(word))
        remarks.append(malformed(source, block.first_line + line, cause, options))
    rows = np.flatnonzero(out.outcomes == ROW)
    labels = Spans(np.frombuffer(block.data, np.uint8), out.label_starts, out.label_stops)
    importance = out.importance[rows]
    return Lines(
        rows,
        np.concatenate([[0], out.ends[rows]]),
        labels.take(rows).strings(),
        None if (importance == 1).all() else importance,
        remarks,
    )
