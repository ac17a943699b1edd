"""Short words and numbers, read many bytes at a time, with no branch on their length.

The helpers check no range. Their callers keep MARGIN bytes away from both ends of the data.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types, uint64
from numba.extending import intrinsic

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array
from rosenblatt.core.shuffling import scramble
from rosenblatt.core.strings import Spans

_WINDOW = 32  # bytes that are compared at once
MARGIN = np.uint64(_WINDOW + 2)
MINUS, POINT, ZERO = b"-.0"
ONE, _EIGHT = np.uint64(1), np.uint64(8)
PACKED_ONE, NOT_PACKED, _NEGATIVE = (np.uint64(1 << bit) for bit in (56, 62, 63))

_UNPACKED_AT_ONCE = np.uint64(512)
_ONES, _ZEROS, _POINTS, _TOP_BITS, _OVER_NINE = (
    np.uint64(byte * 0x0101010101010101) for byte in (1, ZERO, POINT ^ ZERO, 0x80, 0x80 - 10)
)
_EVEN_BYTES, _EVEN_PAIRS = np.uint64(0x00FF00FF00FF00FF), np.uint64(0x0000FFFF0000FFFF)


def _load(context: Any, builder: Any, signature: Any, args: Any, kind: Any) -> Any:
    first = context.make_array(signature.args[0])(context, builder, args[0]).data
    address = builder.bitcast(builder.gep(first, [args[1]]), kind.as_pointer())
    return builder.load(address, align=1)


@intrinsic  # type: ignore[untyped-decorator]
def _eight_bytes(_: Any, data: Any, at: Any) -> Any:
    """data[at : at + 8] as one number. Numba's processors all put the first byte lowest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _load(context, builder, signature, args, ir.IntType(64))

    return types.uint64(data, types.uint64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _marked(_: Any, data: Any, at: Any, marks: Any) -> Any:
    """Bit i is set if data[at + i] is one of `marks`, for each i in the window."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), _WINDOW)
        window = _load(context, builder, signature, args, vector)
        first_lane = ir.VectorType(ir.IntType(32), _WINDOW)(None)
        found = ir.VectorType(ir.IntType(1), _WINDOW)(None)
        for position in range(len(marks)):
            mark = builder.trunc(builder.extract_value(args[2], position), ir.IntType(8))
            one = builder.insert_element(vector(None), mark, ir.IntType(32)(0))
            everywhere = builder.shuffle_vector(one, one, first_lane)
            found = builder.or_(found, builder.icmp_unsigned("==", window, everywhere))
        return builder.zext(builder.bitcast(found, ir.IntType(_WINDOW)), ir.IntType(64))

    return types.uint64(data, types.uint64, marks), emit


@intrinsic  # type: ignore[untyped-decorator]
def _trailing_zeros(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.uint64(types.uint64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _bit_count(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), emit


@jit
def _count(data: Array, marks: tuple[int, int, int]) -> int:
    whole, total = len(data) - len(data) % _WINDOW, 0
    for at in range(0, whole, _WINDOW):
        total += _bit_count(_marked(data, uint64(at), marks))
    for byte in data[whole:]:
        total += (byte == marks[0]) | (byte == marks[1]) | (byte == marks[2])
    return total


def count_bytes(data: bytes, wanted: bytes, stop: int | None = None) -> int:
    """How many are among the three or fewer `wanted`. Unlike bytes.count, it frees the GIL."""
    first, second, third = (3 * wanted)[:3]
    return _count(np.frombuffer(data, np.uint8)[:stop], (first, second, third))


@jit(helper=True)
def wide_reads_end(data: Array, at: Any) -> Any:
    """Going on from `at`, the first position that is too near an end of the data."""
    return uint64(len(data)) - MARGIN if at >= MARGIN else at


@jit(helper=True)
def distance_to(data: Array, at: Any, marks: tuple[int, ...]) -> Any:
    """How many bytes from `at` come before one of `marks`; 64 if none is in the window."""
    return _trailing_zeros(_marked(data, at, marks))


@jit(helper=True)
def hash_name(key: Any, data: Array, start: Any, stop: Any) -> Any:
    """Go on from `key`, eight bytes at a time. This one is safe anywhere in the data."""
    length = stop - start
    while stop - start > _EIGHT:
        key, start = scramble(key ^ _eight_bytes(data, start)), start + _EIGHT
    text = uint64(0)
    if start < stop and stop >= _EIGHT:
        text = _eight_bytes(data, stop - _EIGHT) >> _EIGHT * (_EIGHT - (stop - start))
    else:
        for position in range(start, stop):
            text |= uint64(data[position]) << _EIGHT * (position - start)
    return scramble(key ^ text) + length


@jit(helper=True)
def _digits(data: Array, start: Any, stop: Any) -> tuple[Any, Any]:
    """A byte for each character, which for a digit is its value; whether there are 1 to 8."""
    unused = _EIGHT * (_EIGHT - (stop - start)) & uint64(63)
    digits = (_eight_bytes(data, stop - _EIGHT) ^ _ZEROS) >> unused << unused
    return digits, stop - start - ONE < _EIGHT


@jit(helper=True)
def _over_nine(digits: Any) -> Any:
    """The top bit of each such byte."""
    return (digits + _OVER_NINE | digits) & _TOP_BITS


@jit(helper=True)
def _in_fours(digits: Any) -> Any:
    """Join neighbouring digits into pairs, and those into a number in each half of the word."""
    pairs = digits * uint64(10 << 8 | 1) >> _EIGHT & _EVEN_BYTES
    return pairs * uint64(100 << 16 | 1) >> uint64(16) & _EVEN_PAIRS


@jit(helper=True)
def _joined(fours: Any) -> Any:
    return (fours & uint64(0xFFFF)) * uint64(10_000) + (fours >> uint64(32))


@jit(helper=True)
def short_whole(data: Array, start: Any, stop: Any) -> tuple[Any, Any]:
    """The value of data[start:stop], and whether that is 1 to 8 digits."""
    digits, fits = _digits(data, start, stop)
    return _joined(_in_fours(digits)), fits & (_over_nine(digits) == 0)


@jit(helper=True)
def packed_decimal(data: Array, start: Any, stop: Any) -> tuple[Any, Any]:
    """The text for `unpack`, and whether it is a decimal of 1 to 8 characters, after any minus."""
    negative = uint64(data[start] == MINUS)
    digits, fits = _digits(data, start + negative, stop)
    point = _over_nine(digits) >> uint64(7)  # 1 in the byte of the point, if there is one
    faults = point & point - ONE | (digits ^ _POINTS) & point * uint64(0xFF)
    fits &= (faults == 0) & (stop - start - negative > uint64(point != 0))
    return digits | negative * _NEGATIVE, fits


class Packed(NamedTuple):
    """Decimals that wait to be worked out together, which vector instructions do faster."""

    texts: Array  # uint64, from `packed_decimal`, or NOT_PACKED
    wholes: Array  # this and the rest are working space
    halves: Array  # `wholes` as uint32
    powers: Array


def room_to_pack(count: int) -> Packed:
    wholes = np.empty(_UNPACKED_AT_ONCE, np.uint64)
    return Packed(np.empty(count, np.uint64), wholes, wholes.view(np.uint32), np.empty(len(wholes)))


@jit(helper=True)
def _unpack(packed: Packed, texts: Array, found: Array) -> None:
    """Each loop is short enough to vectorise."""
    wholes, halves, powers = packed.wholes, packed.halves, packed.powers
    for at in range(uint64(len(texts))):
        point = texts[at] >> uint64(4) & _ONES
        before = point - ONE if point else uint64(0)
        digits = texts[at] & ~(point * uint64(0xFF) | _NEGATIVE)
        wholes[at] = digits & ~before | (digits & before) << _EIGHT  # closes up the point
        power = (10.0 if point & _EVEN_BYTES else 1.0) * (100.0 if point & _EVEN_PAIRS else 1.0)
        power *= 10_000.0 if point & uint64(0xFFFF_FFFF) else 1.0
        powers[at] = -power if texts[at] & _NEGATIVE else power
    for at in range(uint64(2 * len(texts))):
        halves[at] = _in_fours(uint64(halves[at]))
    for at in range(uint64(len(texts))):
        value = np.int32(_joined(wholes[at])) / powers[at]
        found[at] = found[at] if texts[at] == NOT_PACKED else value


@jit(helper=True)
def unpack(packed: Packed, values: Array, done: Any, count: Any, is_last: bool) -> Any:
    """Set values from `done` towards `count`, while their texts are in the cache. Say how far."""
    while count - done >= (ONE if is_last else _UNPACKED_AT_ONCE):
        stop = min(count, done + _UNPACKED_AT_ONCE)
        _unpack(packed, packed.texts[done:stop], values[done:stop])
        done = stop
    return done


@jit
def _short_decimals(
    texts: Spans, padded: Array, packed: Packed, values: Array, others: Array
) -> int:
    count = 0
    for at in range(len(values)):
        start, stop = uint64(texts.starts[at]), uint64(texts.stops[at])
        text, is_read = NOT_PACKED, start == stop
        if stop >= _EIGHT and not is_read:
            text, is_read = packed_decimal(texts.data, start, stop)
        elif not is_read:  # too near the start to load the eight bytes that end here
            for position in range(stop):
                padded[_EIGHT + position] = texts.data[position]
            text, is_read = packed_decimal(padded, start + _EIGHT, stop + _EIGHT)
        packed.texts[at], values[at], others[count] = text, np.nan, at
        count += not is_read
    unpack(packed, values, uint64(0), uint64(len(values)), True)
    return count


def short_decimals(texts: Spans) -> tuple[Array, Array]:
    """Each text's value, with NaN for an empty one, and the positions of those left unread."""
    values, others = np.empty(len(texts.starts)), np.empty(len(texts.starts), np.int64)
    padded, packed = np.zeros(16, np.uint8), room_to_pack(len(values))
    return values, others[: _short_decimals(texts, padded, packed, values, others)]
