"""Files as one matrix that a proof can be about: unscaled, unrounded, and with no hashing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy

from rosenblatt.core.atomic import StrPath
from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array, Csr, starts_from
from rosenblatt.core.terms import Terms
from rosenblatt.core.threads import map_ahead
from rosenblatt.core.wording import listed
from rosenblatt.features.columns import Column
from rosenblatt.features.decimals import SAFE_DIGITS, shortened, significant_digits
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.labels import Labels
from rosenblatt.files.chunks import Chunk, Remarks, TableChunk, place
from rosenblatt.files.formats import read_chunks
from rosenblatt.files.sources import Source, open_sources
from rosenblatt.pipeline.examples import labelled, no_rows
from rosenblatt.pipeline.planning import DataOptions, describe, joined, plan


@dataclass(frozen=True)
class ExactData:
    matrix: Any  # of float64, as an array or a CSR array
    labels: Array  # positions in `classes`
    classes: list[str]
    feature_names: list[str]
    sources: list[str]
    source_numbers: Array  # each row's position in `sources`
    lines: Array
    columns: Sequence[Column] = ()  # what each column of a table was taken for
    notes: Sequence[str] = ()  # how the files became these numbers

    def place(self, row: int) -> str:
        return place(self.sources[self.source_numbers[row]], self.lines[row])


def read_exact(
    paths: Sequence[StrPath] | Sequence[Source],
    options: DataOptions,
    threads: int = 1,
    reference_levels: bool = False,
    bias: bool = True,
) -> ExactData:
    """With `reference_levels`, each category loses its first level, as in a model formula.

    Without a `bias` the first category keeps all of its levels, which then stand in for one.
    """
    options = replace(options, read=replace(options.read, dtype=np.float64), scaled=False)
    with open_sources(paths) as sources:
        parses = read_chunks(sources, options.for_reading)
        parsed = list(map_ahead(lambda parse: _as_printed(parse()), parses, threads))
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

    names = list(dict.fromkeys(part.chunk.source for part in parts))
    source_numbers = [np.full(len(part.chunk), names.index(part.chunk.source)) for part in parts]
    lines = np.concatenate([part.chunk.lines for part in parts])
    prepared = [part.prepared for part in parts]
    del parsed, chunks, tables, parts, chunk  # the cells take more memory than the matrix will
    pa.default_memory_pool().release_unused()

    numbers = [part.numbers for part in prepared]
    groups = list(zip(*(part.terms for part in prepared), strict=True))
    by_key = encoder.recipe.input == "svmlight"
    blocks = [
        _named_block(terms, by_key, threads)
        for terms in _with_exact_crosses(encoder, numbers, groups)
    ]
    references = _drop_references(encoder, blocks, bias) if reference_levels else []
    matrix = _side_by_side(numbers, blocks)
    notes = [*describe(encoder.columns), *_encoding_notes(encoder, matrix, references)]
    return ExactData(
        matrix=matrix,
        labels=labels,
        classes=classes.names,
        feature_names=[*encoder.numeric_names, *(name for block in blocks for name in block.names)],
        sources=names,
        source_numbers=np.concatenate(source_numbers),
        lines=lines,
        columns=encoder.columns,
        notes=notes + remarks.sentences() + classes.check(),
    )


def _as_printed(chunk: Chunk) -> Chunk:
    """A float32 cell means its printed digits, which a cast to float64 would change."""
    if not isinstance(chunk, TableChunk):
        return chunk
    columns = {
        name: cells.cast(pa.string()).cast(pa.float64()) if cells.type == pa.float32() else cells
        for name, cells in chunk.columns.items()
    }
    return replace(chunk, columns=columns)


def _is_whole(values: Array) -> bool:
    """Whether floats add and multiply these without rounding."""
    return bool(((values == np.rint(values)) & (abs(values) < 2**26)).all())


class _Block(NamedTuple):
    """The columns of one category, text or cross."""

    rows: Csr
    names: list[str]

    def without(self, column: int) -> _Block:
        starts, columns, values = self.rows
        kept = columns != column
        rows = Csr(starts_from(kept)[starts], (columns - (columns > column))[kept], values[kept])
        return _Block(rows, self.names[:column] + self.names[column + 1 :])

    def as_scipy(self) -> Any:
        starts, columns, values = self.rows
        return scipy.sparse.csr_array((values, columns, starts), (len(starts) - 1, len(self.names)))


def _named_block(parts: Sequence[Terms], by_key: bool, threads: int) -> _Block:
    """One column for each distinct name, in sorted order. Names are compared, not their hashes."""

    def spelled(part: Terms) -> Any:
        spellings = pa.array(part.keys) if by_key else part.spell(np.arange(len(part.keys)))
        return spellings.dictionary_encode()

    coded = list(map_ahead(spelled, parts, threads))
    every = pa.concat_arrays([part.dictionary for part in coded])
    names = every.unique().sort()
    ends = np.cumsum([len(part.dictionary) for part in coded])
    numbers = np.split(pc.index_in(every, names).to_numpy(), ends[:-1])
    columns = [own[part.indices.to_numpy()] for own, part in zip(numbers, coded, strict=True)]
    lengths = np.concatenate([np.diff(part.starts) for part in parts])
    values = np.concatenate([part.values for part in parts])
    rows = Csr(starts_from(lengths), np.concatenate(columns), values)
    block = _Block(rows, names.cast(pa.string()).to_pylist())
    return _summed(block) if lengths.max() > 1 else block


def _summed(block: _Block) -> _Block:
    """A name that a row repeats adds up."""
    starts, columns, values = block.rows
    matrix = block.as_scipy().copy()
    matrix.sum_duplicates()
    if matrix.nnz < len(values) and not _is_whole(values):
        cells = np.repeat(np.arange(len(starts) - 1), np.diff(starts)) * len(block.names) + columns
        _add_as_decimals(matrix.data, np.unique(cells, return_inverse=True)[1], values)
    return _Block(Csr(matrix.indptr, matrix.indices, matrix.data), block.names)


def _side_by_side(numbers: Sequence[Array], blocks: Sequence[_Block]) -> Any:
    """Dense if a quarter is filled, since going through CSR triples the memory."""
    count, first = sum(map(len, numbers)), numbers[0].shape[1]
    width = first + sum(len(block.names) for block in blocks)
    entries = count * first + sum(len(block.rows.values) for block in blocks)
    if blocks and not count * width <= 4 * entries:
        dense = scipy.sparse.vstack(list(map(scipy.sparse.csr_array, numbers)), "csr")
        return scipy.sparse.hstack([dense, *(block.as_scipy() for block in blocks)], "csr")
    matrix = np.zeros((count, width))
    np.concatenate(numbers, out=matrix[:, :first])
    for (starts, columns, values), names in blocks:
        matrix[np.repeat(np.arange(count), np.diff(starts)), first + columns] = values
        first += len(names)
    return matrix


def _add_as_decimals(sums: Array, places: Array, values: Array) -> None:
    """0.1 + 0.2 has to be 0.3."""
    exact: dict[int, Fraction] = {}
    repeated = np.bincount(places)[places] > 1
    for at, value in zip(places[repeated].tolist(), values[repeated].tolist(), strict=True):
        exact[at] = exact.get(at, Fraction()) + Fraction(repr(value))
    for at, total in exact.items():
        if np.isfinite(sums[at]):
            sums[at] = total


def _term_columns(encoder: Encoder) -> list[Column]:
    return [column for column in encoder.columns if column.kind in ("category", "text")]


def _with_exact_crosses(
    encoder: Encoder, numbers: Sequence[Array], groups: Sequence[Sequence[Terms]]
) -> Iterator[Sequence[Terms]]:
    """The groups, of which the last are the crosses, with 0.1 * 0.3 put right as 0.03."""
    kinds, crosses = (
        {column.name: column.kind for column in encoder.columns},
        encoder.recipe.crosses,
    )

    def factors(name: str) -> Array:
        if name in encoder.numeric_names:
            return np.concatenate([part[:, encoder.numeric_names.index(name)] for part in numbers])
        # Word counts are whole. A name that is no column's is a namespace.
        return np.ones(1) if name in kinds else np.concatenate([part.values for part in groups[0]])

    uncrossed = len(groups) - len(crosses)
    yield from groups[:uncrossed]
    for pair, parts in zip(crosses, groups[uncrossed:], strict=True):
        if "category" in map(kinds.get, pair) or all(_is_whole(factors(name)) for name in pair):
            yield parts
            continue
        if sum(significant_digits(factors(name)) for name in pair) > SAFE_DIGITS:
            raise InputError(
                f"--cross {','.join(pair)}: these products have over {SAFE_DIGITS} digits and "
                "would be rounded. Round the columns, or use `check --features products:2`."
            )
        yield [replace(part, values=shortened(part.values)) for part in parts]


def _drop_references(encoder: Encoder, blocks: list[_Block], bias: bool) -> list[str]:
    """Take one level out of each category's block, and return their names."""
    categories = [
        (at, column)
        for at, column in enumerate(_term_columns(encoder))
        if column.kind == "category"
    ]
    references = []
    for at, column in categories[0 if bias else 1 :]:
        names = blocks[at].names
        first = int(len(names) > 1 and names[0] == f"{column.name}=")  # not the missing level
        references.append(names[first])
        blocks[at] = blocks[at].without(first)
    return references


def _encoding_notes(encoder: Encoder, matrix: Any, references: list[str]) -> Iterator[str]:
    kinds = {column.kind for column in encoder.columns}
    if "category" in kinds:
        yield "Each level of a category is a 0/1 column, and an empty cell is a level."
    if references:
        yield f"Reference levels, which have no column: {listed(references, 30)}"
    if missing := [column.name for column in encoder.columns if column.flags_missing]:
        yield f"A missing number is 0, with a 0/1 column that marks it: {listed(missing)}"
    if "date" in kinds:
        yield "A date is its number of days from 1970."
    if "text" in kinds:
        yield "Text is one column of counts for each word, in lower case."
    if matrix.size and max(matrix.max(), -matrix.min()) >= 2**53:
        yield "Numbers are read as float64, so whole numbers above 2^53 may have lost digits."
