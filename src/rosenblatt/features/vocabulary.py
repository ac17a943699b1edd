"""Named features to column numbers, in bounded memory.

The first `limit` features each get a column, and so never collide. Later ones share another
`limit` columns by hash. A shared column is named after the feature that dominates it, which the
Boyer-Moore majority vote finds with one counter.
"""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numba import uint64

from rosenblatt.core.errors import InputError
from rosenblatt.core.jit import jit
from rosenblatt.core.machine import prefetch
from rosenblatt.core.rows import Array, Csr
from rosenblatt.core.shuffling import scramble
from rosenblatt.core.strings import Strings, spans_of
from rosenblatt.core.terms import Terms

DEFAULT_BITS, MAX_BITS = 19, 30
_UNSEEN = np.uint32(2**32 - 1)
_NONE = np.empty(0, np.int64)
_LEAD_FOR_A_NAME = 3
_KEYS_AHEAD = 24


class _Tables(NamedTuple):
    slots: Array  # open addressing; uint64 (key, column + 1), and 0 where empty
    votes: Array  # uint64 (leading key, its lead, named key) for each shared column


@jit
def _vote(votes: Array, first: int, keys: Array, columns: Array, entries: Array) -> int:
    """Count these entries' votes. Keep at the front those that their column is now named after."""
    found = 0
    for at in range(len(entries)):
        prefetch(votes, 3 * (columns[entries[min(at + _KEYS_AHEAD, len(entries) - 1)]] - first))
        key, shared = keys[entries[at]], columns[entries[at]] - first
        leader = votes[shared, 0] if votes[shared, 1] else key
        votes[shared, 0] = leader
        votes[shared, 1] += uint64(1 if leader == key else -1)
        if votes[shared, 1] >= _LEAD_FOR_A_NAME and leader == key and votes[shared, 2] != key:
            votes[shared, 2], entries[found] = key, entries[at]
            found += 1
    return found


@jit(helper=True)
def _home(key: int) -> int:
    """Fibonacci hashing, with the high half folded in first since only the middle bits are used."""
    return (key ^ key >> uint64(32)) * uint64(0x9E3779B97F4A7C15) >> uint64(32)  # type: ignore[no-any-return]


@jit
def _look_up(
    tables: _Tables, keys: Array, size: int, room: int, grow: bool, columns: Array, news: Array
) -> tuple[int, int]:
    """Fill `columns`, and list in `news` the entries that got a new one.

    Return how many entries were done before the table's `room` ran out, and the count of news.
    """
    slots, shared = tables.slots, len(tables.votes)
    mask, found = uint64(len(slots) - 1), 0
    for entry in range(len(keys)):
        prefetch(slots, 2 * np.int64(_home(keys[min(entry + _KEYS_AHEAD, len(keys) - 1)]) & mask))
        key = keys[entry]
        slot = _home(key) & mask
        while slots[slot, 1] and slots[slot, 0] != key:
            slot = (slot + uint64(1)) & mask
        if slots[slot, 1]:
            columns[entry] = slots[slot, 1] - uint64(1)
        elif shared:
            columns[entry] = uint64(size) + (scramble(key) >> uint64(32) & uint64(shared - 1))
        elif not grow:
            columns[entry] = _UNSEEN
        elif size == room:
            return entry, found
        else:
            columns[entry], news[found] = size, entry
            size, found = size + 1, found + 1
            slots[slot, 0], slots[slot, 1] = key, size
    return len(keys), found


class Vocabulary:
    def __init__(self, bits: int, named: bool = True) -> None:
        """Unless `named`, the keys are svmlight indices, which are their own names."""
        if not 1 <= bits <= MAX_BITS:
            raise InputError(f"The number of bits must be from 1 to {MAX_BITS}, not {bits}.")
        self.bits, self.named = bits, named
        self._size = 0
        self._tables = _Tables(np.zeros((1024, 2), np.uint64), np.zeros((0, 3), np.uint64))
        self._names: list[tuple[Array, Strings]] = []  # (columns, names); later ones replace
        self._name_count = 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # joblib hands large arrays to its workers as read-only maps.
        self._tables = _Tables(
            *(np.require(table, requirements=["W", "E"]) for table in self._tables)
        )

    def __len__(self) -> int:
        return self._size + len(self._tables.votes)

    @property
    def is_sharing(self) -> bool:
        return len(self._tables.votes) > 0

    def located(self, terms: Terms) -> Terms:
        """Do the bulk of `rows` early, on any thread. Only a full table, which is fixed, can."""
        return (
            replace(terms, columns=self._columns(terms.keys, False)[0])
            if self.is_sharing
            else terms
        )

    def rows(self, terms: Terms, grow: bool) -> Csr:
        """Number the entries. Without `grow`, unseen features are dropped."""
        columns, news = (
            self._columns(terms.keys, grow) if terms.columns is None else (terms.columns, _NONE)
        )
        if grow and self.is_sharing:
            voters = np.flatnonzero(columns >= self._size)
            named = _vote(self._tables.votes, self._size, terms.keys, columns, voters)
            news = np.concatenate([news, voters[:named]])
        if self.named and len(news):
            self._names.append((columns[news], terms.spell(news)))
            self._name_count += len(news)
            if self._name_count > 2 * len(self):
                self._names, self._name_count = [(np.arange(len(self)), self.names())], len(self)
        if grow or columns.max(initial=0) < _UNSEEN:
            return Csr(terms.starts, columns, terms.values)
        seen = np.flatnonzero(columns != _UNSEEN)
        return Csr(np.searchsorted(seen, terms.starts), columns[seen], terms.values[seen])

    def _columns(self, keys: Array, grow: bool) -> tuple[Array, Array]:
        columns, news = np.empty(len(keys), np.uint32), np.empty(len(keys), np.int64)
        limit, done, found = 1 << self.bits, 0, 0
        while True:
            room = min(limit, len(self._tables.slots) // 2)
            work = keys[done:], self._size, room, grow, columns[done:], news[found:]
            more, new = _look_up(self._tables, *work)
            news[found : found + new] += done
            done, found = done + more, found + new
            self._size += new
            if done == len(keys):
                return columns, news[:found]
            if self._size == limit:
                self._tables = self._tables._replace(votes=np.zeros((limit, 3), np.uint64))
            else:
                self._rebuild(self.keys()[: self._size], 2 * len(self._tables.slots))

    def _rebuild(self, keys: Array, slot_count: int) -> None:
        self._tables = _Tables(np.zeros((slot_count, 2), np.uint64), np.zeros((0, 3), np.uint64))
        self._size = 0
        self._columns(keys, grow=True)

    def keys(self) -> Array:
        """Each column's key; for a shared column, that of the feature it is named after, or 0."""
        slots, votes = self._tables
        keys = np.empty(self._size + 1, np.uint64)
        keys[slots[:, 1].view(np.int64)] = slots[:, 0]
        return np.concatenate([keys[1:], votes[:, 2]])

    def names(self) -> Strings:
        """Each column's name; empty for a shared column that no feature dominates."""
        if not self.named:
            keys = self.keys()
            unnamed = (keys == 0) & (np.arange(len(keys)) >= self._size)
            return pa.array(keys, mask=unnamed).cast(pa.string()).fill_null("")
        latest = np.zeros(len(self), np.int64)
        if self._names:
            columns = np.concatenate([columns for columns, _ in self._names])
            np.maximum.at(latest, columns, np.arange(1, len(columns) + 1))
        return pa.concat_arrays([pa.array([""]), *(names for _, names in self._names)]).take(latest)

    def arrays(self) -> dict[str, Array]:
        arrays = {"keys": self.keys()[: self._size], "votes": self._tables.votes}
        if self.named:
            data, _, stops = spans_of(self.names())
            arrays |= {"name_bytes": data[: stops.max(initial=0)], "name_ends": stops}
        return arrays

    @classmethod
    def from_arrays(cls, bits: int, arrays: dict[str, Array]) -> Self:
        vocabulary = cls(bits, named="name_ends" in arrays)
        keys, votes = arrays["keys"].astype(np.uint64), arrays["votes"].astype(np.uint64)
        vocabulary._rebuild(keys.ravel(), 2 << max(9, (len(keys) - 1).bit_length()))
        shared = 1 << bits if len(votes) and len(keys) == 1 << bits else 0
        if vocabulary._size != len(keys) or votes.shape != (shared, 3) or vocabulary.is_sharing:
            raise InputError("its table of features is inconsistent")
        vocabulary._tables = vocabulary._tables._replace(votes=votes)
        if vocabulary.named:
            offsets = np.append(0, arrays["name_ends"]).astype(np.int32)
            buffers = [None, pa.py_buffer(offsets), pa.py_buffer(arrays["name_bytes"])]
            names = pa.Array.from_buffers(pa.string(), len(vocabulary), buffers)
            names.validate(full=True)
            vocabulary._names = [(np.arange(len(vocabulary)), names)]
        return vocabulary
