"""Gathering batches, as they are read, into windows that are well mixed enough to learn from."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rosenblatt.core.learning import hold_out
from rosenblatt.core.rows import Array, Batch
from rosenblatt.features.labels import Labels
from rosenblatt.pipeline import store
from rosenblatt.pipeline.store import Window, concatenate

_ROWS_TO_JUDGE = 2000  # the mix of classes in fewer says too little


class Gathered(NamedTuple):
    window: Window
    is_whole: bool  # whether it is all the data
    is_typical: bool  # whether its mix of classes is that of the first window


def padded(counts: Array, length: int) -> Array:
    return np.append(counts, np.zeros(length - len(counts), counts.dtype))


def _alike(first: Array, later: Array) -> bool:
    """Whether two counts of classes are no further apart than chance would put them."""
    distance = np.abs(padded(first, len(later)) / first.sum() - later / later.sum()).sum() / 2
    return bool(distance <= 0.03 + np.sqrt(len(later) / min(first.sum(), later.sum())))


def gathered(batches: Iterable[Batch], labels: Labels, seed: int) -> Iterator[Gathered]:
    """The first window is a full one. Later ones close as soon as they are typical.

    A well-mixed file is thus learned batch by batch, while each is in the cache and with no copy.
    """
    batches = iter(batches)
    first: Array | None = None
    earlier = counts = np.zeros(0, np.int64)
    is_last = False

    def next_batches() -> Iterator[Batch]:
        nonlocal counts, is_last
        size, counts = 0, np.zeros(0, np.int64)
        for batch in batches:
            counts = padded(counts, len(labels)) + np.bincount(batch.labels, minlength=len(labels))
            size += batch.nbytes
            yield batch
            if size >= store.WINDOW_BYTES:
                return
            if first is not None and counts.sum() >= _ROWS_TO_JUDGE and _alike(first, counts):
                return
        is_last = True

    while batch := concatenate(next_batches()):
        is_whole = is_last and first is None
        if first is None:
            batch = replace(batch, labels=labels.sort()[batch.labels])
            first = counts = np.bincount(batch.labels, minlength=len(labels))
        earlier = padded(earlier, len(labels))
        window = Window(batch, hold_out(batch.labels, seed, earlier))
        earlier = earlier + counts
        yield Gathered(window, is_whole, _alike(first, counts))
