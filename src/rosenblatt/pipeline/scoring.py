"""A model applied to files: scores for each chunk, and agreement with their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.core.atomic import StrPath
from rosenblatt.core.decisions import best_class
from rosenblatt.core.errors import InputError
from rosenblatt.core.progress import Progress, unwatched
from rosenblatt.core.rows import Array, Rows
from rosenblatt.core.spellings import LABEL_NAMES, name_key
from rosenblatt.core.threads import blas_threads, map_ahead
from rosenblatt.core.wording import listed
from rosenblatt.features.columns import find_columns
from rosenblatt.features.labels import MAX_CLASSES, NO_LABEL, UNKNOWN, spelled
from rosenblatt.files.chunks import Chunk, Parse, ReadOptions, Remarks, TermChunk
from rosenblatt.files.formats import read_chunks
from rosenblatt.files.sources import open_sources
from rosenblatt.pipeline.metrics import Confusion
from rosenblatt.pipeline.model import Model

_SCORES_AT_ONCE = 1 << 23


class Scored(NamedTuple):
    chunk: Chunk
    rows: Rows
    scores: Array


@dataclass
class Scoring:
    """One reading of files through a model."""

    model: Model
    paths: Sequence[StrPath]
    options: ReadOptions
    threads: int = 1
    progress: Progress = unwatched

    def __post_init__(self) -> None:
        self.remarks, self.count = Remarks(), 0

    def _score(self, chunk: Chunk) -> Scored:
        rows = self.model.rows_of(chunk)
        return Scored(chunk, rows, self.model.learner.scores(rows))

    def _parts(self, parse: Parse) -> tuple[Chunk, Iterator[Scored]]:
        chunk, size = parse(), max(1, _SCORES_AT_ONCE // len(self.model.labels))
        if len(chunk) <= size:
            return chunk, iter([self._score(chunk)] if len(chunk) else [])
        parts = np.array_split(np.arange(len(chunk)), -(-len(chunk) // size))
        return chunk, (self._score(chunk.take(part)) for part in parts)

    def chunks(self, labels_optional: bool = True) -> Iterator[Scored]:
        options = self.model.read_options(self.options, labels_optional)
        uses_blas = self.model.learner.kind == "kernel"  # and our threads are enough
        with open_sources(self.paths) as sources, blas_threads(1 if uses_blas else None):
            for chunk, parts in map_ahead(self._parts, read_chunks(sources, options), self.threads):
                yield from parts
                self.remarks.add(chunk.remarks)
                self.count += len(chunk)
                self.progress("predicting", chunk.progress, self.count)
        if not self.count:
            names = listed(source.name for source in sources)
            raise InputError(f"{names} has no rows: it is empty, or only a header.")

    def _label_cells(self, chunk: Chunk, label: str | None) -> tuple[str | None, Any]:
        if isinstance(chunk, TermChunk):
            return None, chunk.labels
        if label:
            name = find_columns(label, list(chunk.columns), several=False)[0]
            return name, chunk.columns[name]
        encoder = self.model.encoder
        known = next((column.name for column in encoder.columns if column.kind == "label"), "")
        cells = encoder.cells(replace(chunk, for_model=True)).get(known)
        for name, candidate in chunk.columns.items():
            if candidate is cells or (
                cells is None and not known and name_key(name) in LABEL_NAMES
            ):
                return name, candidate
        raise InputError(f"{chunk.source} has no label column {known}. Name one with --label.")

    def evaluate(self, label: str | None = None) -> dict[str, Any]:
        """Accuracy and its breakdown. A label that the model does not know counts as wrong."""
        labels, confusion, column = self.model.labels, Confusion(), None
        names = labels.names
        numbers: dict[str, int] = {}
        for chunk, _, scores in self.chunks(labels_optional=False):
            column, cells = self._label_cells(chunk, label)
            spellings, chosen = spelled(cells)
            for spelling in spellings:
                if spelling not in numbers:
                    numbers[spelling] = labels.recognise(spelling)
                if numbers[spelling] == UNKNOWN:
                    numbers[spelling] = len(names)
                    names.append(spelling)
            if len(names) > 2 * MAX_CLASSES:
                raise InputError(
                    f"The labels ({listed(spellings, 3)}) are not classes. Check --label."
                )
            actual = np.array([numbers[spelling] for spelling in spellings])[chosen]
            chunk.remark("Rows with no label, left out", actual == NO_LABEL)
            confusion.add(actual[actual != NO_LABEL], best_class(scores)[actual != NO_LABEL])
        if not confusion.pairs:
            raise InputError("No row has a label to compare with. Use `rosenblatt predict`.")
        matched = {
            spelling: names[number]
            for spelling, number in numbers.items()
            if number >= (1 if labels.positive else 0) and spelling != names[number]
        }
        unknown = names[len(labels) :]
        return {
            **confusion.in_full(names),
            "label": column,
            "matched_labels": matched,
            "unknown_labels": unknown,
        }
