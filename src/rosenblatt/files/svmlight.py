"""svmlight text: `label[:weight] [qid:n] index:value ... [# comment]`."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numba import uint64

from rosenblatt.core.atomic import StrPath
from rosenblatt.core.errors import InputError
from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array, starts_from
from rosenblatt.core.terms import Terms
from rosenblatt.core.threads import map_ahead, thread_count
from rosenblatt.files import scanning
from rosenblatt.files.chunks import Parse, ReadOptions, TermChunk
from rosenblatt.files.scanning import (
    BLANK,
    COLON,
    HASH,
    NEWLINE,
    ONE,
    ROW,
    Parsed,
    is_space,
    next_line,
    note_long_number,
    scan_digits,
    scan_number,
    skip_spaces,
)
from rosenblatt.files.sources import Source, open_sources
from rosenblatt.files.text_blocks import Block, text_blocks

_BAD_LABEL, _BAD_PAIR, _HUGE_INDEX, _BAD_VALUE = 1, 2, 3, 4
_FAULTS = {
    _BAD_LABEL: "{} is not one label, or label:weight with a weight of 0 or more",
    _BAD_PAIR: "{} is not index:value with a whole index of 0 or more",
    _HUGE_INDEX: "the index in {} is over 64 bits",
    _BAD_VALUE: "the value in {} is not a finite number",
}
_COMMA, _LETTER_Q, _LETTER_I, _LETTER_D = b",qid"
_LARGEST_INDEX = np.frombuffer(str(2**64 - 1).encode(), np.uint8)


@jit(helper=True)
def _ends_word(byte: int) -> bool:
    return is_space(byte) | (byte == NEWLINE) | (byte == HASH)


@jit(helper=True)
def _overflows(data: Array, start: Any, stop: Any) -> bool:
    while stop - start > uint64(20) and data[start] == scanning.ZERO:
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
    while not _ends_word(data[at]) and data[at] != COLON and data[at] != _COMMA:
        at += ONE
    if unlabelled and data[at] == COLON:
        return start, True
    out.label_starts[line], out.label_stops[line] = start, at
    if data[at] == COLON and at > start:
        at, out.importance[line], _ = scan_number(data, at + ONE)
    return at, _ends_word(data[at]) and 0 <= out.importance[line] < math.inf


@jit
def _parse(data: Array, out: Parsed, unlabelled: bool) -> tuple[int, int, bool]:
    """Return the number of entries, of long numbers, and whether each row's indices ascend."""
    at, entries, noted, ascending = uint64(0), 0, 0, True
    for line in range(len(out.outcomes)):
        word = at = skip_spaces(data, at)
        first_entry, first_noted = entries, noted
        outcome = BLANK
        if not _ends_word(data[at]):
            at, sound = _scan_label(data, at, out, line, unlabelled)
            outcome = ROW if sound else _BAD_LABEL
        while outcome == ROW:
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
                if not (_ends_word(data[at]) and math.isfinite(out.values[entries])):
                    outcome = _BAD_VALUE
                if not rounded:
                    noted = note_long_number(out, noted, entries, start, at)
                if entries > first_entry and index <= out.keys[entries - 1]:
                    ascending = False
                entries += 1
        if outcome != ROW:
            entries, noted = first_entry, first_noted
        out.outcomes[line], out.fault_positions[line], out.ends[line] = outcome, word, entries
        at = next_line(data, at)
    return entries, noted, ascending


def _parse_block(
    source: str, block: Block, unlabelled: bool, options: ReadOptions
) -> tuple[TermChunk, bool]:
    data = np.frombuffer(block.data, np.uint8)
    out = scanning.buffers(block, len(data) // 3 + 1, options.dtype)  # "1: " is the shortest
    entries, noted, ascending = _parse(data, out, unlabelled)
    scanning.round_long_numbers(data, out, noted)
    lines = scanning.collect(source, block, out, _FAULTS, options)
    keys = out.keys[:entries]
    chunk = TermChunk(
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
    return chunk, ascending


def _has_no_labels(block: Block, options: ReadOptions) -> bool:
    """Whether the rows begin with index:value, which looks just like label:weight."""
    lines = [line.split(b"#")[0].split() for line in block.data[:65536].split(b"\n")[:200]]
    heads = [words[0].decode(errors="replace").partition(":") for words in lines if words]
    pairs = all(colon and head.isdigit() for head, colon, _ in heads)
    are_labels = options.expected_labels >= {head for head, _, _ in heads}
    return pairs and not (options.expects_weights and are_labels)


def svmlight_chunks(source: Source, options: ReadOptions) -> Iterator[Parse]:
    unlabelled = None
    for block in text_blocks(source, options.encoding):
        if unlabelled is None:
            unlabelled = options.labels_optional and _has_no_labels(block, options)
        yield partial(lambda *work: _parse_block(*work)[0], source.name, block, unlabelled, options)


def read_svmlight(
    path: StrPath,
    *,
    n_features: int | None = None,
    dtype: Any = np.float64,
    return_weights: bool = False,
    n_jobs: int | None = None,
) -> tuple[Any, ...]:
    """Read an svmlight or libsvm file, plain or compressed, as a CSR matrix and its labels.

    Index i is column i, whether the file counts from 0 or from 1. Repeated indices add up.
    Give a test file the training matrix's width as `n_features`; indices beyond it are dropped.
    With `return_weights`, the weights of `label:weight` come third.
    """
    import scipy.sparse

    if np.dtype(dtype) not in (np.float32, np.float64):
        raise InputError(f"dtype must be float32 or float64, not {dtype}.")
    options = ReadOptions(dtype=np.dtype(dtype).type)

    def parse(work: tuple[str, Block]) -> tuple[TermChunk, bool, int]:
        chunk, ascending = _parse_block(*work, False, options)
        return chunk, ascending, int(chunk.terms.keys.max(initial=0)) + 1

    with open_sources([path]) as sources:
        blocks = ((source.name, block) for source in sources for block in text_blocks(source, None))
        parsed = list(map_ahead(parse, blocks, thread_count(n_jobs)))
    chunks = [chunk for chunk, _, _ in parsed]
    if not sum(map(len, chunks)):
        raise InputError(f"{path} has no rows.")
    width = max(width for _, _, width in parsed)
    if width >= 2**63:
        raise InputError(
            f"{path} has index {width - 1}, too large for SciPy. Use the command line."
        )
    starts = starts_from(np.concatenate([np.diff(chunk.terms.starts) for chunk in chunks]))
    index_type = np.int32 if max(width, starts[-1], n_features or 0) < 2**31 else np.int64
    columns, values = np.empty(starts[-1], index_type), np.empty(starts[-1], dtype)
    offsets = starts_from(np.array([len(chunk.terms.keys) for chunk in chunks]))

    def copy(number: int) -> None:
        part, terms = slice(*offsets[number : number + 2]), chunks[number].terms
        columns[part], values[part] = terms.keys, terms.values

    list(map_ahead(copy, range(len(chunks)), thread_count(n_jobs)))
    shape = (len(starts) - 1, width)
    matrix = scipy.sparse.csr_matrix((values, columns, starts.astype(index_type)), shape)
    if not all(ascending for _, ascending, _ in parsed):
        matrix.sum_duplicates()
    if n_features is not None:
        matrix.resize(shape[0], n_features)
    texts = pa.chunked_array([chunk.labels for chunk in chunks])
    try:
        labels = texts.cast(pa.float64()).to_numpy().copy()
    except pa.ArrowInvalid:
        labels = texts.to_numpy().astype(str)
    if not return_weights:
        return matrix, labels
    weights = [np.ones(len(c)) if c.importance is None else c.importance for c in chunks]
    return matrix, labels, np.concatenate(weights)
