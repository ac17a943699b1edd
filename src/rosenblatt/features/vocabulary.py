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
from rosenblatt.core.terms import Found, Terms

DEFAULT_BITS, MAX_BITS = 19, 30
_UNSEEN = np.uint32(2**32 - 1)
_LEAST_ROOM = 512
_LEAD_FOR_A_NAME = 3
_KEYS_AHEAD = 96


class _Tables(NamedTuple):
    slots: Array  # open addressing; uint64 key and column + 1 in turn, and 0 where empty
    votes: Array  # uint64 (leading key, its lead, named key) for each shared column
    size: int  # of the features that have their own column
    shift: np.uint64  # leaves as many bits of a key as number the slots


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
def _home(key: int, shift: Any) -> Any:
    """Fibonacci hashing, under which a run of svmlight indices hardly ever collides."""
    return key * uint64(0x9E3779B97F4A7C15) >> shift << uint64(1)


@jit(helper=True)
def _probe(tables: _Tables, size: int, keys: Array, entry: Any) -> tuple[Any, Any]:
    """The slot for an entry's key, and its column if that is among the first `size`, else _UNSEEN.

    Slots are only ever filled, so this sees the table as it was at that size even while it grows.
    """
    slots, key = tables.slots, keys[entry]
    coming = keys[min(entry + uint64(_KEYS_AHEAD), uint64(len(keys) - 1))]
    prefetch(slots, np.int64(_home(coming, tables.shift)))
    slot = _home(key, tables.shift)
    while True:
        column = slots[slot + uint64(1)] - uint64(1)
        if column >= uint64(size):
            return slot, uint64(_UNSEEN)
        if slots[slot] == key:
            return slot, column
        slot = (slot + uint64(2)) & uint64(len(slots) - 1)


@jit
def _look_up(tables: _Tables, keys: Array, columns: Array, strangers: Array) -> int:
    """Fill `columns`. List the entries that have no column of their own, and return their count."""
    shared, found = uint64(len(tables.votes)), uint64(0)
    for entry in range(uint64(len(keys))):
        column = _probe(tables, tables.size, keys, uint64(entry))[1]
        if column == _UNSEEN:
            strangers[found] = entry
            found += uint64(1)
            if shared:
                column = uint64(tables.size) + (
                    scramble(keys[entry]) >> uint64(32) & shared - uint64(1)
                )
        columns[entry] = column
    return found  # type: ignore[no-any-return]


@jit
def _insert(
    tables: _Tables, room: int, keys: Array, columns: Array, news: Array
) -> tuple[int, int]:
    """Fill `columns`, and list in `news` the entries that got a new one.

    Return how many entries were done before the table's `room` ran out, and the count of news.
    """
    slots, size = tables.slots, tables.size
    for entry in range(len(keys)):
        slot, columns[entry] = _probe(tables, size, keys, uint64(entry))
        if columns[entry] == _UNSEEN:
            if size == room:
                return entry, size - tables.size
            columns[entry], news[size - tables.size] = size, entry
            size += 1
            slots[slot], slots[slot + uint64(1)] = keys[entry], size
    return len(keys), size - tables.size


def _tables_of(keys: Array, room: int) -> _Tables:
    """Tables that number `keys` in order, and can take `room` of them: a power of two."""
    slots = np.full(4 * room, 0, np.uint64)  # a page that is read before it is written faults twice
    tables = _Tables(slots, np.zeros((0, 3), np.uint64), 0, np.uint64(64 - room.bit_length()))
    columns, news = np.empty(len(keys), np.uint32), np.empty(len(keys), np.int64)
    return tables._replace(size=_insert(tables, room, keys, columns, news)[1])


class Vocabulary:
    def __init__(self, bits: int, named: bool = True) -> None:
        """Unless `named`, the keys are svmlight indices, which are their own names."""
        if not 1 <= bits <= MAX_BITS:
            raise InputError(f"The number of bits must be from 1 to {MAX_BITS}, not {bits}.")
        self.bits, self.named = bits, named
        self._tables = _tables_of(np.empty(0, np.uint64), _LEAST_ROOM)
        self._keys = [np.empty(0, np.uint64)]  # of those with their own column, in pieces
        self._names: list[tuple[Array, Strings]] = []  # (columns, names); later ones replace
        self._name_count = 0

    def __getstate__(self) -> dict[str, Any]:
        """Without the slots, which are four times the size of the keys that they come from."""
        return {**vars(self), "_tables": None, "votes": self._tables.votes}

    def __setstate__(self, state: dict[str, Any]) -> None:
        votes = np.require(state.pop("votes"), requirements=["W", "E"])  # joblib's are read-only
        vars(self).update(state)
        self._hold(np.concatenate(self._keys), votes)

    def _hold(self, keys: Array, votes: Array) -> None:
        room = max(_LEAST_ROOM, 1 << (len(keys) - 1).bit_length())
        self._tables, self._keys = _tables_of(keys, room)._replace(votes=votes), [keys]

    def __len__(self) -> int:
        return self._tables.size + len(self._tables.votes)

    @property
    def is_sharing(self) -> bool:
        return len(self._tables.votes) > 0

    def _found(self, keys: Array) -> Found:
        columns, strangers = np.empty(len(keys), np.uint32), np.empty(len(keys), np.int64)
        return Found(columns, strangers[: _look_up(self._tables, keys, columns, strangers)])

    def located(self, terms: Terms) -> Terms:
        """Do the bulk of `rows` early. Any thread may, even while `rows` adds features."""
        return replace(terms, found=self._found(terms.keys))

    def rows(self, terms: Terms, grow: bool) -> Csr:
        """Number the entries. Without `grow`, unseen features are dropped."""
        columns, strangers = terms.found or self._found(terms.keys)
        news = strangers[:0]
        if len(strangers) and columns[strangers[0]] == _UNSEEN:
            if not grow:
                seen = columns != _UNSEEN
                starts = terms.starts - np.searchsorted(strangers, terms.starts)
                return Csr(starts, columns[seen], terms.values[seen])
            columns[strangers], added = self._add(terms.keys[strangers])
            news = strangers[added]
            strangers = strangers[columns[strangers] >= self._tables.size]
        if grow and len(strangers):
            named = _vote(self._tables.votes, self._tables.size, terms.keys, columns, strangers)
            news = np.concatenate([news, strangers[:named]])
        if self.named and len(news):
            self._names.append((columns[news], terms.spell(news)))
            self._name_count += len(news)
            if self._name_count > 2 * len(self):
                self._names, self._name_count = [(np.arange(len(self)), self.names())], len(self)
        return Csr(terms.starts, columns, terms.values)

    def _add(self, keys: Array) -> tuple[Array, Array]:
        """The keys' columns, and the positions of those that got a new one."""
        columns, news = np.empty(len(keys), np.uint32), np.empty(len(keys), np.int64)
        limit, done, found = 1 << self.bits, 0, 0
        while not self.is_sharing:
            tables = self._tables
            room = min(limit, len(tables.slots) // 4)
            more, new = _insert(tables, room, keys[done:], columns[done:], news[found:])
            news[found : found + new] += done
            self._keys.append(keys[news[found : found + new]])
            done, found = done + more, found + new
            self._tables = tables = tables._replace(size=tables.size + new)
            if done == len(keys):
                break
            if room == limit:
                self._tables = tables._replace(votes=np.zeros((limit, 3), np.uint64))
            else:
                self._tables = _tables_of(self.keys(), 2 * room)
        columns[done:] = self._found(keys[done:]).columns
        return columns, news[:found]

    def keys(self) -> Array:
        """Each column's key; for a shared column, that of the feature it is named after, or 0."""
        return np.concatenate([*self._keys, self._tables.votes[:, 2]])

    def names(self) -> Strings:
        """Each column's name; empty for a shared column that no feature dominates."""
        if not self.named:
            keys = self.keys()
            unnamed = (keys == 0) & (np.arange(len(keys)) >= self._tables.size)
            return pa.array(keys, mask=unnamed).cast(pa.string()).fill_null("")
        latest = np.zeros(len(self), np.int64)
        if self._names:
            columns = np.concatenate([columns for columns, _ in self._names])
            np.maximum.at(latest, columns, np.arange(1, len(columns) + 1))
        return pa.concat_arrays([pa.array([""]), *(names for _, names in self._names)]).take(latest)

    def arrays(self) -> dict[str, Array]:
        arrays = {"keys": self.keys()[: self._tables.size], "votes": self._tables.votes}
        if self.named:
            data, _, stops = spans_of(self.names())
            arrays |= {"name_bytes": data[: stops.max(initial=0)], "name_ends": stops}
        return arrays

    @classmethod
    def from_arrays(cls, bits: int, arrays: dict[str, Array]) -> Self:
        vocabulary = cls(bits, named="name_ends" in arrays)
        keys, votes = (np.asarray(arrays[name], np.uint64) for name in ("keys", "votes"))
        vocabulary._hold(keys.ravel(), votes)
        shared = 1 << bits if len(votes) and len(keys) == 1 << bits else 0
        if not vocabulary._tables.size == len(keys) <= 1 << bits or votes.shape != (shared, 3):
            raise InputError("its table of features is inconsistent")
        if vocabulary.named:
            offsets = np.append(0, arrays["name_ends"]).astype(np.int32)
            buffers = [None, pa.py_buffer(offsets), pa.py_buffer(arrays["name_bytes"])]
            names = pa.Array.from_buffers(pa.string(), len(vocabulary), buffers)
            names.validate(full=True)
            vocabulary._names = [(np.arange(len(vocabulary)), names)]
        return vocabulary
