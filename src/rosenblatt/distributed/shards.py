"""From parts of the data to shards that share one encoder and one list of classes.

Parts are merged in order, so the numbering is that of one machine reading them in turn.
"""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from distributed import Client

from rosenblatt.core.errors import InputError
from rosenblatt.core.progress import Progress
from rosenblatt.core.rows import Array, starts_from
from rosenblatt.core.terms import Terms
from rosenblatt.distributed import reading
from rosenblatt.distributed.cluster import Future, published, results, submit
from rosenblatt.distributed.reading import Contents, Part
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.labels import Labels, Spelled
from rosenblatt.files.chunks import Parse, Remarks
from rosenblatt.pipeline.examples import head_of
from rosenblatt.pipeline.model import Model
from rosenblatt.pipeline.planning import DataOptions, SpreadSample, better_plan, plan

_MOST_VOTES = 8  # of one part for one feature, where features compete to name a shared column
_NO_ROWS = "The data has no labelled rows: it is empty, or only a header."


@dataclass(frozen=True)
class Sharded:
    shards: list[Future]
    encoder: Encoder
    labels: Labels
    class_counts: Array  # (shards, classes)
    class_totals: Array  # (classes,), of importance
    is_weighted: bool
    notes: list[str]


@dataclass(frozen=True)
class _Piece:
    """An encoded part, and its labels as the worker numbered them."""

    encoded: Future
    columns: Future
    spellings: list[str]
    rows: Array
    importance: Array | None


class _Merger:
    """One reading of all the parts, which grows `encoder` and `labels`."""

    def __init__(self, encoder: Encoder, labels: Labels) -> None:
        self.encoder, self.labels = encoder, labels
        self.pieces: list[_Piece] = []
        self.remarks, self.spread = Remarks(), SpreadSample()
        self.count = 0
        self._settled = len(encoder)  # a resumed model's features keep their scales
        self._peaks, self._counts = np.zeros(0, np.float32), np.zeros(0, np.int64)

    def add(self, client: Client, encoded: Future, contents: Contents) -> None:
        self.remarks.add(contents.remarks)
        if not contents.rows.any():
            return
        self.count += int(contents.rows.sum())
        if contents.sample:
            self.spread.add(contents.sample)
        chosen = np.repeat(np.arange(len(contents.rows)), contents.rows)
        self.labels.learn(Spelled(contents.spellings, chosen))
        columns = published(client, self._columns_of(contents))
        self.pieces.append(
            _Piece(encoded, columns, contents.spellings, contents.rows, contents.importance)
        )

    def _columns_of(self, contents: Contents) -> Array:
        """The model's column for each of the part's, which are added if they are new."""
        encoder, vocabulary, keys = self.encoder, self.encoder.vocabulary, contents.keys
        entries = firsts = np.arange(len(keys))
        if len(vocabulary) + len(keys) > 1 << vocabulary.bits:
            votes = contents.uses.clip(1, _MOST_VOTES)
            entries, firsts = np.repeat(entries, votes), starts_from(votes)[:-1]
            keys = keys[entries]

        def spell(positions: Array) -> Any:
            assert contents.names is not None
            return contents.names.take(entries[positions])

        one_row = Terms(np.array([0, len(keys)]), keys, np.empty(len(keys), np.float32), spell)
        columns = vocabulary.rows(one_row, grow=True).columns[firsts]
        if encoder.recipe.input != "table" and encoder.recipe.scaled:
            if len(encoder) > len(self._peaks):
                more = (0, 2 * len(encoder) - len(self._peaks))
                self._peaks, self._counts = np.pad(self._peaks, more), np.pad(self._counts, more)
            large = np.flatnonzero(contents.peaks > 1)
            # `at` is ten times slower on an array whose type came through pickle.
            np.maximum.at(self._peaks, columns[large], contents.peaks[large].astype(np.float32))
            np.add.at(self._counts, columns, contents.uses.astype(np.int64))
        numeric = len(encoder.numeric_names)
        return np.append(np.arange(numeric, dtype=np.uint32), columns + numeric)

    def fix_scales(self) -> None:
        """From all the parts, since the first may be unlike the rest."""
        if len(self._peaks):
            peaks = self._peaks[self._settled : len(self.encoder)]
            counts = None if self._settled else self._counts[: len(peaks)]
            self.encoder.scales.fix(self._settled, peaks, counts)


def _heads(client: Client, parts: Sequence[Part], data: DataOptions) -> Iterator[Parse]:
    for read, arguments, hosts in parts:
        first_rows = submit(client, reading.first_rows, data, read, *arguments, workers=hosts)
        if head := first_rows.result():
            yield partial(copy.copy, head)


def _merged(
    client: Client, parts: Sequence[Part], data: DataOptions, merger: _Merger, progress: Progress
) -> _Merger:
    plan = (merger.encoder.recipe, merger.encoder.columns, data, len(parts))
    encoded = [
        submit(client, reading.encode, *plan, read, *arguments, workers=hosts)
        for read, arguments, hosts in parts
    ]
    contents = results([submit(client, reading.contents_of, one) for one in encoded])
    for done, pair in enumerate(zip(encoded, contents, strict=True), 1):
        merger.add(client, *pair)
        progress("reading", done / len(parts), merger.count)
    if not merger.count:
        raise InputError(_NO_ROWS)
    merger.fix_scales()
    return merger


def _planned_and_merged(
    client: Client, parts: Sequence[Part], data: DataOptions, progress: Progress
) -> _Merger:
    """Plan from the first rows, and read again if a sample of all the parts contradicts them."""

    def merged_with(encoder: Encoder) -> _Merger:
        labels = Labels((), data.positive, data.keep_case)
        return _merged(client, parts, data, _Merger(encoder, labels), progress)

    sample = head_of(_heads(client, parts, data))[0]
    if sample is None:
        raise InputError(_NO_ROWS)
    merger = merged_with(plan(sample, data))
    saw_more = merger.spread.chunks and merger.count > len(sample)
    if saw_more and (better := better_plan(merger.encoder, merger.spread, data)):
        del merger  # frees the first reading on the workers
        return merged_with(better)
    return merger


def read_shards(
    client: Client,
    parts: Sequence[Part],
    data: DataOptions,
    resumed: Model | None,
    seed: int,
    progress: Progress,
) -> Sharded:
    if resumed:
        merger = _merged(client, parts, data, _Merger(resumed.encoder, resumed.labels), progress)
    else:
        merger = _planned_and_merged(client, parts, data, progress)
    labels, pieces = merger.labels, merger.pieces
    labels.sort()
    notes = merger.remarks.sentences() + labels.check()
    encoder = merger.encoder
    scales = published(client, encoder.scales) if encoder.recipe.scales_terms else None
    shards = []
    counts, totals = np.zeros((len(pieces), len(labels)), np.int64), np.zeros(len(labels))
    earlier = np.zeros(len(labels), np.int64)
    for at, piece in enumerate(pieces):
        used = piece.rows > 0  # the empty spelling may be listed, but its rows are gone
        classes = np.array(list(map(labels.recognise, piece.spellings)), np.int32)
        importance = piece.rows if piece.importance is None else piece.importance
        np.add.at(counts[at], classes[used], piece.rows[used])
        np.add.at(totals, classes[used], importance[used])
        work = (piece.encoded, piece.columns, scales, classes, earlier, seed)
        shards.append(submit(client, reading.shard_of, *work))
        earlier = earlier + counts[at]
    if not totals.any():
        raise InputError("Every row has a weight of zero.")
    is_weighted = any(piece.importance is not None for piece in pieces)
    return Sharded(shards, merger.encoder, labels, counts, totals, is_weighted, notes)
