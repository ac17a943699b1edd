"""svmlight text: `label[:weight] [qid:n] index:value ... [# comment]`."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numba import uint64

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array
from rosenblatt.core.terms import Terms
from rosenblatt.files import scanning
from rosenblatt.files.chunks import Parse, ReadOptions, TermChunk
from rosenblatt.files.scanning import (
    BLANK,
    COLON,
    COMMA,
    HASH,
    NEWLINE,
    ROW,
    SPACE,
    Parsed,
    is_space,
    next_line,
    note_long_number,
    scan_digits,
    scan_number,
    skip_spaces,
)
from rosenblatt.files.sources import Source
from rosenblatt.files.text_blocks import Block
from rosenblatt.files.wide_reads import (
    MARGIN,
    NOT_PACKED,
    ONE,
    ZERO,
    count_bytes,
    distance_to,
    packed_decimal,
    short_whole,
    unpack,
    wide_reads_end,
)

_BAD_LABEL, _BAD_PAIR, _HUGE_INDEX, _BAD_VALUE = 1, 2, 3, 4
_FAULTS = {
    _BAD_LABEL: "{} is not one label, or label:weight with a weight of 0 or more",
    _BAD_PAIR: "{} is not index:value with a whole index of 0 or more",
    _HUGE_INDEX: "the index in {} is over 64 bits",
    _BAD_VALUE: "the value in {} is not a finite number",
}
_LETTER_Q, _LETTER_I, _LETTER_D = b"qid"
_WORD_ENDS = (SPACE, NEWLINE)  # a tab or # makes the number unsound, and so ends a run too
_LARGEST_INDEX = np.frombuffer(str(2**64 - 1).encode(), np.uint8)


@jit(helper=True)
def _ends_word(byte: int) -> bool:
    return is_space(byte) | (byte == NEWLINE) | (byte == HASH)


@jit(helper=True)
def _overflows(data: Array, start: Any, stop: Any) -> bool:
    while stop - start > uint64(20) and data[start] == ZERO:
        start += ONE
    if stop - start == uint64(20):
        for digit in range(20):
            if data[start + uint64(digit)] != _LARGEST_INDEX[digit]:
                return data[start + uint64(digit)] > _LARGEST_INDEX[digit]  # type: ignore[no-any-return]
    return stop - start > uint64(20)  # type: ignore[no-any-return]


@jit(helper=True)
def _scan_label(data: Array, start: Any, out: Parsed, line: int, unlabelled: bool) -> Any:
    """Return where the features begin, and whether the label is sound."""
    at = start
    while not _ends_word(data[at]) and data[at] != COLON and data[at] != COMMA:
        at += ONE
    if unlabelled and data[at] == COLON:
        return start, True
    out.label_starts[line], out.label_stops[line] = start, at
    if data[at] == COLON and at > start:
        at, out.importance[line], _ = scan_number(data, at + ONE)
    return at, _ends_word(data[at]) and 0 <= out.importance[line] < math.inf


@jit(helper=True)
def _short_pairs(data: Array, at: Any, keys: Array, packed: Array, entries: Any) -> Any:
    """Take pairs for as long as they are short and plain, in half the time of the whole grammar."""
    last = wide_reads_end(data, at)
    while at < last and data[at] == SPACE:
        word = at + ONE
        to_colon, length = distance_to(data, word, (COLON,)), distance_to(data, word, _WORD_ENDS)
        if to_colon >= length or length >= MARGIN:
            break
        index, is_index = short_whole(data, word, word + to_colon)
        value, is_value = packed_decimal(data, word + to_colon + ONE, word + length)
        if not is_index & is_value:
            break
        keys[entries], packed[entries] = index, value
        at, entries = word + length, entries + ONE
    return at, entries


@jit
def _parse(data: Array, out: Parsed, unlabelled: bool) -> tuple[int, int]:
    """Return the number of entries, and of long numbers."""
    at, entries, noted = uint64(0), uint64(0), 0
    unpacked = entries
    for line in range(len(out.outcomes)):
        word = at = skip_spaces(data, at)
        first_entry, first_noted = entries, noted
        outcome = BLANK
        if not _ends_word(data[at]):
            at, sound = _scan_label(data, at, out, line, unlabelled)
            outcome = ROW if sound else _BAD_LABEL
        while outcome == ROW:
            at, entries = _short_pairs(data, at, out.keys, out.packed.texts, entries)
            word = skip_spaces(data, at)
            at, index = scan_digits(data, word, uint64(0))
            if at == word and _ends_word(data[at]):
                break
            if at == word or data[at] != COLON:
                if not (
                    data[word] == _LETTER_Q
                    and data[word + ONE] == _LETTER_I
                    and data[word + uint64(2)] == _LETTER_D
                    and data[word + uint64(3)] == COLON
                ):
                    outcome = _BAD_PAIR
                while not _ends_word(data[at]):
                    at += ONE
            elif at - word > uint64(19) and _overflows(data, word, at):
                outcome = _HUGE_INDEX
            else:
                start = at + ONE
                at, value, rounded = scan_number(data, start)
                out.keys[entries], out.values[entries] = index, value
                out.packed.texts[entries] = NOT_PACKED
                if not (_ends_word(data[at]) and math.isfinite(out.values[entries])):
                    outcome = _BAD_VALUE
                if not rounded:
                    noted = note_long_number(out, noted, entries, start, at)
                entries += ONE
        if outcome != ROW:
            entries, noted = first_entry, first_noted
        out.outcomes[line], out.fault_positions[line], out.ends[line] = outcome, word, entries
        at = next_line(data, at)
        unpacked = unpack(out.packed, out.values, unpacked, entries, line + 1 == len(out.outcomes))
    return entries, noted


def _parse_block(source: str, block: Block, unlabelled: bool, options: ReadOptions) -> TermChunk:
    data = np.frombuffer(block.data, np.uint8)
    out = scanning.buffers(block, count_bytes(block.data, b":"), options.dtype)
    entries, noted = _parse(data, out, unlabelled)
    scanning.round_long_numbers(data, out, noted)
    lines = scanning.collect(source, block, out, _FAULTS, options)
    keys = out.keys[:entries]
    return TermChunk(
        source=source,
        lines=lines.rows + block.first_line,
        progress=block.progress,
        remarks=lines.remarks,
        terms=Terms(
            lines.starts, keys, out.values[:entries], lambda at: pa.array(keys[at]).cast("string")
        ),
        labels=lines.labels,
        importance=lines.importance,
    )


def _has_no_labels(block: Block, options: ReadOptions) -> bool:
    """Whether the rows begin with index:value, which looks just like label:weight."""
    lines = [line.split(b"#")[0].split() for line in block.data[:65536].split(b"\n")[:200]]
    heads = [words[0].decode(errors="replace").partition(":") for words in lines if words]
    pairs = all(colon and head.isdigit() for head, colon, _ in heads)
    are_labels = options.expected_labels >= {head for head, _, _ in heads}
    return pairs and not (options.expects_weights and are_labels)


def svmlight_chunks(source: Source, options: ReadOptions) -> Iterator[Parse]:
    unlabelled = None
    for block in scanning.blocks_of(source, options):
        if unlabelled is None:
            unlabelled = options.labels_optional and _has_no_labels(block, options)
        yield partial(_parse_block, source.name, block, unlabelled, options)
