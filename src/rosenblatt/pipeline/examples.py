"""Files as a stream of labelled batches, parsed on threads."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.core.errors import InputError
from rosenblatt.core.progress import Progress
from rosenblatt.core.rows import Array, Batch
from rosenblatt.core.threads import head_start, map_ahead
from rosenblatt.core.wording import listed
from rosenblatt.features.columns import Column
from rosenblatt.features.encoder import Encoder, Prepared
from rosenblatt.features.labels import Labels, Spelled, spelled
from rosenblatt.files.chunks import Chunk, Parse, Remarks, TableChunk, TermChunk
from rosenblatt.files.formats import read_chunks
from rosenblatt.files.sources import Source
from rosenblatt.pipeline.planning import (
    DataOptions,
    SpreadSample,
    better_plan,
    joined,
    plan,
    sample_size,
)

_SAMPLE_CHUNKS = 8


class Labelled(NamedTuple):
    chunk: Chunk
    prepared: Prepared
    labels: Spelled
    importance: Array | None


def no_rows(sources: Sequence[Source]) -> InputError:
    names = listed(source.name for source in sources)
    return InputError(f"{names} has no labelled rows: it is empty, or only a header.")


def _cells_of(kind: str, chunk: TableChunk, encoder: Encoder) -> tuple[Column, Any] | None:
    for column in encoder.columns:
        if column.kind == kind:
            cells = encoder.cells(chunk).get(column.name)
            if cells is None:
                raise InputError(f"{chunk.source} lacks the {kind} column, {column.name}.")
            return column, cells
    return None


def _importance(chunk: Chunk, encoder: Encoder) -> Array | None:
    if isinstance(chunk, TermChunk):
        return chunk.importance
    if (found := _cells_of("weight", chunk, encoder)) is None:
        return None
    weights = found[0].numbers(found[1], chunk).values
    if (bad := ~(weights >= 0)).any():
        raise InputError(
            f"{chunk.place(int(bad.argmax()))}: the weight is not a number, 0 or more."
        )
    return weights.copy()


def labelled(chunk: Chunk, encoder: Encoder) -> Labelled:
    """Prepare the rows that have a label."""
    if isinstance(chunk, TermChunk):
        labels = spelled(chunk.labels)
    elif found := _cells_of("label", chunk, encoder):
        labels = spelled(found[1])
    else:
        raise InputError(
            f"{chunk.source} holds table rows, and the model is for {encoder.recipe.input} rows."
        )
    if "" in labels.spellings:
        present = np.array(list(map(bool, labels.spellings)))[labels.chosen]
        chunk.remark("Rows with no label, left out", ~present)
        chunk, labels = (
            chunk.take(np.flatnonzero(present)),
            labels._replace(chosen=labels.chosen[present]),
        )
    return Labelled(chunk, encoder.prepare(chunk), labels, _importance(chunk, encoder))


def head_of(parses: Iterator[Parse]) -> tuple[Chunk | None, list[Chunk]]:
    """A sample of the first rows, and the chunks that were parsed to get it."""
    parsed: list[Chunk] = []
    tables: list[TableChunk] = []
    for parse in parses:
        parsed.append(chunk := parse())
        if isinstance(chunk, TermChunk):
            if tables or len(chunk):
                return joined(tables) if tables else chunk, parsed
        elif len(chunk):
            tables.append(chunk)
            if sum(map(len, tables)) >= sample_size(chunk) or len(tables) == _SAMPLE_CHUNKS:
                break
    if not tables:
        return None, parsed
    sample = joined(tables)
    size = sample_size(sample)
    return sample.take(np.arange(size)) if len(sample) > size else sample, parsed


class Examples:
    """One reading of the files. Without an encoder, one is planned from their first rows."""

    def __init__(
        self,
        sources: Sequence[Source],
        options: DataOptions,
        threads: int,
        encoder: Encoder | None = None,
        labels: Labels | None = None,
    ) -> None:
        self._sources, self._options, self._threads = sources, options, threads
        self._parses = read_chunks(sources, options.for_reading)
        self._head: list[Chunk] = []
        self._spread = SpreadSample()
        self.sampled = 0  # the first rows, from which the encoder was planned
        if encoder is None:
            self._parses = head_start(self._parses, threads)  # to be parsed during the planning
            sample, self._head = head_of(self._parses)
            if sample is None:
                raise no_rows(sources)
            encoder, self.sampled = plan(sample, options), len(sample)
        self.encoder = encoder
        self.labels = Labels((), options.positive, options.keep_case) if labels is None else labels
        self.remarks = Remarks()
        self.count = 0
        self.is_weighted = False

    def batches(self, progress: Progress) -> Iterator[Batch]:
        def prepare(work: Chunk | Parse) -> Labelled:
            found = labelled(work() if callable(work) else work, self.encoder)
            found.prepared.terms[:] = map(self.encoder.vocabulary.located, found.prepared.terms)
            return found

        work: Iterator[Chunk | Parse] = chain(self._head, self._parses)
        self._head = []
        for chunk, prepared, labels, importance in map_ahead(prepare, work, self._threads):
            self.remarks.add(chunk.remarks)
            if not len(chunk):
                continue
            self.count += len(chunk)
            is_all_sampled = chunk.progress >= 1 and self.count <= self.sampled
            if self.sampled and isinstance(chunk, TableChunk) and not is_all_sampled:
                self._spread.add(chunk, chunk.progress)
            self.is_weighted |= importance is not None
            progress("reading", chunk.progress, self.count)
            rows = self.encoder.rows(prepared, grow=True)
            yield Batch(rows, len(self.encoder), self.labels.learn(labels), importance)
        if not self.count:
            raise no_rows(self._sources)

    def second_reading(self) -> Examples | None:
        """After the last batch: a fresh reading, if the first rows misled the plan."""
        better = None
        if self._spread.chunks and self.count > self.sampled:
            better = better_plan(self.encoder, self._spread, self._options)
        elif self.sampled and self.encoder.scales.revise():
            better = self.encoder
        if better is None:
            return None
        return Examples(self._sources, self._options, self._threads, better)
