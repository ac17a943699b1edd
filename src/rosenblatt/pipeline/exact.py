"""Files as one matrix that a proof can be about: unscaled, and with no hashing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

from rosenblatt.core.atomic import StrPath
from rosenblatt.core.rows import Array
from rosenblatt.core.terms import Terms
from rosenblatt.core.threads import map_ahead
from rosenblatt.features.columns import Column
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.labels import Labels
from rosenblatt.files.chunks import Remarks, TableChunk, place
from rosenblatt.files.formats import read_chunks
from rosenblatt.files.sources import open_sources
from rosenblatt.pipeline.examples import labelled, no_rows
from rosenblatt.pipeline.planning import DataOptions, joined, plan


@dataclass(frozen=True)
class ExactData:
    matrix: Any  # a float64 array, or a CSR matrix if there are named features
    labels: Array  # positions in `classes`
    classes: list[str]
    feature_names: list[str]
    columns: Sequence[Column]  # what each column of a table was taken for
    sources: list[str]
    source_numbers: Array  # each row's position in `sources`
    lines: Array
    notes: list[str]

    def place(self, row: int) -> str:
        return place(self.sources[self.source_numbers[row]], self.lines[row])


def _named_block(parts: Sequence[Terms], by_key: bool) -> tuple[Any, list[str]]:
    """One column for each distinct name, in sorted order. Names are compared, not their hashes."""
    spellings = [
        pa.array(part.keys) if by_key else part.spell(np.arange(len(part.keys))) for part in parts
    ]
    every = pa.chunked_array(spellings)
    names = every.unique().sort()
    starts = np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)]))
    values = np.concatenate([part.values for part in parts])
    entries = (values, pc.index_in(every, names).to_numpy().copy(), starts)
    matrix = scipy.sparse.csr_matrix(entries, (len(starts) - 1, len(names)))
    matrix.sum_duplicates()
    return matrix, names.cast(pa.string()).to_pylist()


def read_exact(
    paths: Sequence[StrPath], options: DataOptions, threads: int = 1, reference_levels: bool = False
) -> ExactData:
    """A missing number is 0 with a flag beside it, a date counts days from 1970, a category is
    one-hot (less its first level, with `reference_levels`), and text is counts of words."""
    options = replace(options, read=replace(options.read, dtype=np.float64), scaled=False)
    with open_sources(paths) as sources:
        parsed = list(
            map_ahead(lambda parse: parse(), read_chunks(sources, options.for_reading), threads)
        )
    chunks = [chunk for chunk in parsed if len(chunk)]
    if not chunks:
        raise no_rows(sources)
    tables = [chunk for chunk in chunks if isinstance(chunk, TableChunk)]
    planned = plan(joined(tables) if tables else chunks[0], options)
    encoder = Encoder(replace(planned.recipe, word_counts=True), planned.columns)
    parts = list(map_ahead(lambda chunk: labelled(chunk, encoder), chunks, threads))

    classes = Labels((), options.positive, options.keep_case)
    labels = np.concatenate([classes.learn(part.labels) for part in parts])
    if not len(labels):
        raise no_rows(sources)
    labels = classes.sort()[labels]
    remarks = Remarks()
    for chunk in parsed:
        remarks.add(chunk.remarks)

    blocks, names = (
        [np.concatenate([part.prepared.numbers for part in parts])],
        list(encoder.numeric_names),
    )
    kinds = [column.kind for column in encoder.columns if column.kind in ("category", "text")]
    for at, terms in enumerate(zip(*(part.prepared.terms for part in parts), strict=True)):
        block, block_names = _named_block(terms, by_key=encoder.recipe.input == "svmlight")
        first = int(reference_levels and kinds[at : at + 1] == ["category"])
        blocks.append(block[:, first:])
        names += block_names[first:]
    return ExactData(
        matrix=blocks[0]
        if len(blocks) == 1
        else scipy.sparse.hstack([scipy.sparse.csr_matrix(b) for b in blocks], "csr"),
        labels=labels,
        classes=classes.names,
        feature_names=names,
        columns=encoder.columns,
        sources=[part.chunk.source for part in parts],
        source_numbers=np.repeat(np.arange(len(parts)), [len(part.chunk) for part in parts]),
        lines=np.concatenate([part.chunk.lines for part in parts]),
        notes=remarks.sentences() + classes.check(),
    )
