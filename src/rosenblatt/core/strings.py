"""Arrow strings as bytes that compiled loops can read, and back."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import uint64

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array, read_only, starts_from
from rosenblatt.core.spellings import MISSING_MARKS

Strings = Any  # a pyarrow array of strings; pyarrow ships no complete type information

# FNV-1a. Saved models hold keys made with these, so they cannot change within a model format.
HASH_START = np.uint64(0xCBF29CE484222325)
_HASH_PRIME = np.uint64(0x100000001B3)


class Spans(NamedTuple):
    """Pieces of one buffer of UTF-8."""

    data: Array  # uint8
    starts: Array  # int64
    stops: Array  # int64

    def take(self, chosen: Array) -> Spans:
        return Spans(self.data, self.starts[chosen], self.stops[chosen])

    def strings(self) -> Strings:
        offsets = starts_from(self.stops - self.starts)
        gathered = np.empty(offsets[-1], np.uint8)
        _gather(self, gathered)
        buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(gathered)]
        return pa.Array.from_buffers(pa.string(), len(self.starts), buffers)

    def keys(self, seed: np.uint64) -> Array:
        keys = np.empty(len(self.starts), np.uint64)
        _hash_all(self, seed, keys)
        return keys


def spans_of(strings: Strings) -> Spans:
    """No copy is made. `strings` has Arrow's plain string type and no nulls."""
    _, offset_buffer, data = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(strings) + 1, 4 * strings.offset)
    offsets = offsets.astype(np.int64)
    return Spans(read_only(np.frombuffer(data or b"", np.uint8)), offsets[:-1], offsets[1:])


def cell_strings(cells: Any) -> Strings:
    """Any cells as text, empty for null. Arrow alone would write 12345678901.0 with an exponent."""
    text = cells.cast(pa.string())
    if cells.type == pa.float64():
        values = cells.to_numpy(zero_copy_only=False)
        is_long = (abs(values) >= 1e6) & (abs(values) < 2**53) & (values == np.floor(values))
        if is_long.any():
            digits = pa.array(values[is_long].astype(np.int64)).cast(pa.string())
            text = pc.replace_with_mask(text, is_long, digits)
    return text.fill_null("")


def as_text(cells: Any) -> Strings:
    """Trimmed text, with an empty string for a missing cell."""
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    return pc.utf8_trim_whitespace(cell_strings(cells))


def without_marks(cells: Any) -> Strings:
    """Trimmed lower-case text, with null for NA and its like."""
    text = pc.ascii_lower(as_text(cells))
    return pc.if_else(pc.is_in(text, pa.array(MISSING_MARKS)), None, text)


def key_of(text: str) -> np.uint64:
    return np.uint64(spans_of(pa.array([text], pa.string())).keys(HASH_START)[0])


@jit(helper=True)
def hash_byte(key: Any, byte: int) -> Any:
    return (key ^ uint64(byte)) * _HASH_PRIME


@jit(helper=True)
def hash_bytes(key: Any, data: Array, start: int, stop: int) -> Any:
    start, stop = uint64(start), uint64(stop)
    for offset in range(8):  # a fixed count is unrolled, which suits short names
        if stop - start == uint64(offset):
            return key
        key = hash_byte(key, data[start + uint64(offset)])
    for position in range(start + uint64(8), stop):
        key = hash_byte(key, data[position])
    return key


@jit
def _hash_all(spans: Spans, seed: Any, keys: Array) -> None:
    for span in range(len(keys)):
        keys[span] = hash_bytes(seed, spans.data, spans.starts[span], spans.stops[span])


@jit
def _gather(spans: Spans, out: Array) -> None:
    filled = 0
    for span in range(len(spans.starts)):
        for position in range(spans.starts[span], spans.stops[span]):
            out[filled] = spans.data[position]
            filled += 1
