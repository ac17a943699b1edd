"""Categories and their crosses, as named features."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array, starts_from
from rosenblatt.core.strings import Strings, as_text, key_of, spans_of
from rosenblatt.core.terms import Terms

MAX_CROSSED = 1 << 25  # entries in one chunk
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def tidy_spelling(cells: Any) -> Strings:
    """One spelling for "1", "+1" and "1.0", and for the ways to space and compose letters."""
    text = as_text(cells)
    if pc.any(pc.match_substring_regex(text, r"[^ -~]|  |^\+|[.,]0*$")).as_py():
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), r"[\s\x{a0}]+", " ")
        text = pc.replace_substring_regex(text, r"^\+?(-?[0-9]+)(?:\.0+|,00?)?$", r"\1")
    return text


def category_terms(name: str, cells: Any, dtype: Any, keep_case: bool) -> Terms:
    """One entry for each row. An empty cell is the category with the empty name."""
    distinct = cells.dictionary_encode(null_encoding="encode")
    levels, chosen = tidy_spelling(distinct.dictionary), distinct.indices.to_numpy()
    levels = levels if keep_case else pc.utf8_lower(levels)
    if pc.any(pc.ends_with(levels, ".")).as_py():
        levels = pc.replace_substring_regex(levels, r"([^.])\.$", r"\1")
    keys = spans_of(levels).keys(key_of(f"{name}="))

    def spell(positions: Array) -> Strings:
        return pc.binary_join_element_wise(name, levels.take(chosen[positions]), "=")

    return Terms(np.arange(len(chosen) + 1), keys[chosen], np.ones(len(chosen), dtype), spell)


def number_terms(name: str, values: Array) -> Terms:
    """A numeric column, ready to be crossed."""
    count = len(values)

    def spell(positions: Array) -> Strings:
        return pa.repeat(name, len(positions))

    return Terms(np.arange(count + 1), np.full(count, key_of(name)), values, spell)


def crossed(left: Terms, right: Terms) -> Terms:
    """In each row, the product of every entry of `left` with every entry of `right`."""
    right_lengths = np.diff(right.starts)
    lengths = np.diff(left.starts) * right_lengths
    starts = starts_from(lengths)
    if starts[-1] > MAX_CROSSED:
        raise InputError(
            f"--cross makes {starts[-1] // len(lengths):,} features a row, and over "
            f"{MAX_CROSSED:,} in a few megabytes of input. Cross something smaller."
        )
    rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    first, second = np.divmod(np.arange(starts[-1]) - starts[rows], right_lengths[rows])
    first += left.starts[rows]
    second += right.starts[rows]

    def spell(positions: Array) -> Strings:
        names = left.spell(first[positions]), right.spell(second[positions])
        return pc.binary_join_element_wise(*names, " * ")

    keys = (left.keys * _MIXER ^ left.keys >> np.uint64(29))[first] + right.keys[second]
    return Terms(starts, keys, left.values[first] * right.values[second], spell)
