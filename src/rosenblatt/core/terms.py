"""Sparse rows whose features have names instead of column numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rosenblatt.core.rows import Array, starts_from, take_entries
from rosenblatt.core.strings import Strings


class Found(NamedTuple):
    """What a vocabulary knew of some keys."""

    columns: Array  # uint32, (entries,)
    strangers: Array  # the entries that had no column of their own


@dataclass(frozen=True)
class Terms:
    """Each entry's key is a 64-bit hash of its name. Names are spelled out only on request."""

    starts: Array  # int64, (rows + 1,)
    keys: Array  # uint64, (entries,)
    values: Array  # (entries,)
    spell: Callable[[Array], Strings]  # from positions of entries to their names
    found: Found | None = None  # if the keys have been looked up already

    def _with_entries(self, starts: Array, entries: Array) -> Terms:
        keys, values = self.keys[entries], self.values[entries]
        return Terms(starts, keys, values, lambda positions: self.spell(entries[positions]))

    def take_rows(self, chosen: Array) -> Terms:
        return self._with_entries(*take_entries(self.starts, chosen))

    def keep_entries(self, kept: Array) -> Terms:
        return self._with_entries(starts_from(kept)[self.starts], np.flatnonzero(kept))
