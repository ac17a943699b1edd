"""Vowpal Wabbit text: `[label [importance [base]]] [tag]|space[:scale] name[:value] ... |...`."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from numba import uint64

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array
from rosenblatt.core.strings import HASH_START, Spans, Strings, key_of
from rosenblatt.core.terms import Terms
from rosenblatt.files import scanning
from rosenblatt.files.chunks import Parse, ReadOptions, TermChunk
from rosenblatt.files.scanning import (
    BAR,
    BLANK,
    COLON,
    COMMA,
    NEWLINE,
    QUOTE,
    ROW,
    SPACE,
    TAB,
    Parsed,
    is_space,
    next_line,
    note_long_number,
    scan_number,
    skip_spaces,
)
from rosenblatt.files.sources import Source
from rosenblatt.files.text_blocks import Block
from rosenblatt.files.wide_reads import (
    MARGIN,
    MINUS,
    NOT_PACKED,
    ONE,
    PACKED_ONE,
    count_bytes,
    distance_to,
    hash_name,
    packed_decimal,
    unpack,
    wide_reads_end,
)

_NO_BAR, _COST_LABEL, _LIST_LABEL, _BAD_HEAD, _LABEL_AS_TAG, _BAD_SCALE, _BAD_VALUE = range(1, 8)
_FAULTS = {
    _NO_BAR: "there is no | before the features",
    _COST_LABEL: "{} is a cost-sensitive or contextual bandit label, and only classes are learned",
    _LIST_LABEL: "{} is a multilabel label, and only one class a row is learned",
    _BAD_HEAD: "{} is not an importance, a base or a tag (slates, CCB and ADF rows are not read)",
    _LABEL_AS_TAG: "{} touches the bar, which makes it a tag and leaves the row with no label",
    _BAD_SCALE: "the scale of namespace {} is not a finite number",
    _BAD_VALUE: "the value in {} is not a finite number",
}
_HALF = np.uint64(32)
_WORD_ENDS = (SPACE, TAB, NEWLINE, BAR)
_NOT_FINITE = np.frombuffer(b"naninf", np.uint8)


class _Names(NamedTuple):
    """Where the words of a block are, so that they can be spelled out later."""

    tag_starts: Array
    tag_stops: Array
    entries: Array  # uint64: the start of each in the low half, and its stop in the high one
    spaces: Array  # (start, stop) of each namespace, with a bar just before its start


@jit(helper=True)
def _ends_word(byte: int) -> bool:
    return is_space(byte) | (byte == NEWLINE) | (byte == BAR)


@jit(helper=True)
def _word_end(data: Array, at: Any) -> Any:
    while not _ends_word(data[at]):
        at += ONE
    return at


@jit(helper=True)
def _spells_not_finite(data: Array, start: Any, stop: Any) -> bool:
    start += uint64(data[start] == MINUS)
    if stop - start != uint64(3):
        return False
    is_nan = is_inf = True
    for letter in range(3):
        is_nan &= data[start + uint64(letter)] | 32 == _NOT_FINITE[letter]
        is_inf &= data[start + uint64(letter)] | 32 == _NOT_FINITE[letter + 3]
    return is_nan or is_inf


@jit(helper=True)
def _scan_head(data: Array, at: Any, out: Parsed, names: _Names, line: int, training: bool) -> Any:
    """Read up to the first bar. Return its position and ROW, or a fault's position and number."""
    words = 0
    while data[at] != BAR:
        stop = _word_end(data, at)
        after = skip_spaces(data, stop)
        if data[after] == NEWLINE:
            return at, _NO_BAR
        if data[stop] == BAR or (data[at] == QUOTE and data[after] == BAR):
            if training and words == 0 and data[at] != QUOTE:
                return at, _LABEL_AS_TAG
            names.tag_starts[line], names.tag_stops[line] = at + uint64(data[at] == QUOTE), stop
        elif words == 0:
            for position in range(at, stop):
                if data[position] == COLON or data[position] == COMMA:
                    return at, _COST_LABEL if data[position] == COLON else _LIST_LABEL
            out.label_starts[line], out.label_stops[line] = at, stop
        else:
            number_stop, number, _ = scan_number(data, at)
            is_number = number_stop == stop and math.isfinite(number)
            if words > 2 or not is_number or (words == 1 and number < 0):
                return at, _BAD_HEAD
            if words == 1:
                out.importance[line] = number
        words += 1
        at = after
    return at, ROW


@jit(helper=True)
def _short_features(
    data: Array, at: Any, space: Any, out: Parsed, spans: Array, entries: Any
) -> Any:
    """Take features for as long as they are short and plain, faster than the whole grammar."""
    last = wide_reads_end(data, at)
    while at < last and data[at] == SPACE:
        word = at + ONE
        to_colon, length = distance_to(data, word, (COLON,)), distance_to(data, word, _WORD_ENDS)
        if length - ONE >= MARGIN:
            break
        stop, value = word + min(to_colon, length), PACKED_ONE
        if to_colon < length:
            value, is_value = packed_decimal(data, stop + ONE, word + length)
            if not is_value:
                break
        out.keys[entries], out.packed.texts[entries] = hash_name(space, data, word, stop), value
        spans[entries] = word | stop << _HALF
        at, entries = word + length, entries + ONE
    return at, entries


@jit
def _parse(data: Array, out: Parsed, names: _Names, training: bool) -> tuple[int, int, int]:
    """Return the number of entries, of long numbers and of namespaces."""
    at, entries, noted, spaces = uint64(0), uint64(0), 0, 0
    unpacked = entries
    for line in range(len(out.outcomes)):
        at = skip_spaces(data, at)
        first_entry, first_noted, outcome = entries, noted, BLANK
        if data[at] != NEWLINE:
            at, outcome = _scan_head(data, at, out, names, line, training)
        word = at
        space, scale = HASH_START, 1.0
        while outcome == ROW and data[at] != NEWLINE:
            opens_space = data[at] == BAR
            word = at = at + uint64(opens_space)
            while not _ends_word(data[at]) and data[at] != COLON:
                at += ONE
            stop, value, rounded = at, 1.0, True
            if data[at] == COLON:
                at, value, rounded = scan_number(data, stop + ONE)
                if math.isnan(value) or not _ends_word(data[at]):  # name:text is a category
                    at = _word_end(data, at)
                    is_text = not (opens_space or _spells_not_finite(data, stop + ONE, at))
                    stop, value, rounded = at, 1.0 if is_text else math.nan, True
            key = hash_name(HASH_START if opens_space else space, data, word, stop)
            if opens_space:
                space, scale = key, value
                names.spaces[spaces, 0], names.spaces[spaces, 1] = word, stop
                spaces += 1
                outcome = ROW if math.isfinite(scale) else _BAD_SCALE
            else:
                out.keys[entries], out.values[entries] = key, value * scale
                out.packed.texts[entries] = NOT_PACKED
                names.entries[entries] = word | stop << _HALF
                if not math.isfinite(out.values[entries]):
                    outcome = _BAD_VALUE
                if not rounded and scale == 1:
                    noted = note_long_number(out, noted, entries, stop + ONE, at)
                entries += ONE
            if scale == 1:
                at, entries = _short_features(data, at, space, out, names.entries, entries)
            at = skip_spaces(data, at)
        if outcome != ROW:
            entries, noted = first_entry, first_noted
        out.outcomes[line], out.fault_positions[line], out.ends[line] = outcome, word, entries
        at = next_line(data, at)
        unpacked = unpack(out.packed, out.values, unpacked, entries, line + 1 == len(out.outcomes))
    return entries, noted, spaces


def _spell(data: Array, entries: Array, spaces: Spans, positions: Array) -> Strings:
    starts, stops = np.ascontiguousarray(entries.take(positions, axis=0).T, np.int64)
    name = Spans(data, starts, stops).strings()
    if (spaces.starts == spaces.stops).all():
        return name
    space = spaces.take(np.searchsorted(spaces.starts, starts) - 1)
    joined = pc.binary_join_element_wise(space.strings(), name, "^")
    return pc.if_else(space.starts == space.stops, name, joined)


def _in_namespace(entries: Array, spaces: Spans, name: str) -> Array:
    wanted = spaces.keys(HASH_START) == key_of(name)
    found: Array = wanted[np.searchsorted(spaces.starts, entries[:, 0]) - 1]
    return found


def _parse_block(source: str, block: Block, options: ReadOptions) -> TermChunk:
    data = np.frombuffer(block.data, np.uint8)
    most = count_bytes(block.data, b" \t|")  # one of these precedes each entry and each namespace
    out = scanning.buffers(block, most, options.dtype)
    tag_starts, tag_stops = np.zeros((2, block.line_count), np.int64)
    names = _Names(tag_starts, tag_stops, np.empty(most, np.uint64), np.empty((most, 2), np.int32))
    entries, noted, space_count = _parse(data, out, names, not options.labels_optional)
    spaces = Spans(data, *np.ascontiguousarray(names.spaces[:space_count].T, np.int64))
    scanning.round_long_numbers(data, out, noted)
    lines = scanning.collect(source, block, out, _FAULTS, options)
    places = names.entries[:entries].view(np.int32).reshape(-1, 2)
    spell = partial(_spell, data, places, spaces)
    return TermChunk(
        source=source,
        lines=lines.rows + block.first_line,
        progress=block.progress,
        remarks=lines.remarks,
        terms=Terms(lines.starts, out.keys[:entries], out.values[:entries], spell),
        labels=lines.labels,
        importance=lines.importance,
        tags=Spans(data, tag_starts, tag_stops).take(lines.rows).strings(),
        in_namespace=partial(_in_namespace, places, spaces),
    )


def vowpal_chunks(source: Source, options: ReadOptions) -> Iterator[Parse]:
    for block in scanning.blocks_of(source, options):
        yield partial(_parse_block, source.name, block, options)
