"""What a worker does with its part of the data: sample it, encode it, renumber it.

A worker numbers features and labels as it meets them. `shards.py` merges those numberings.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rosenblatt.core.jit import jit
from rosenblatt.core.learning import hold_out
from rosenblatt.core.rows import Array, Batch, Csr, read_only
from rosenblatt.core.strings import Strings
from rosenblatt.core.terms import Terms
from rosenblatt.features.columns import Column
from rosenblatt.features.encoder import Encoder, Recipe
from rosenblatt.features.labels import Labels
from rosenblatt.features.scaling import FeatureScales, uses_and_peaks
from rosenblatt.features.vocabulary import MAX_BITS, Vocabulary
from rosenblatt.files.chunks import Chunk, Parse, Remark, TableChunk, TermChunk
from rosenblatt.pipeline.examples import head_of, labelled
from rosenblatt.pipeline.planning import DataOptions, SpreadSample, joined, sample_size
from rosenblatt.pipeline.store import Window, concatenate

Read = Callable[..., Iterator[Parse]]

_TERMS_TO_PLAN = 1 << 20


class Part(NamedTuple):
    """Some of the data, which any of `hosts` can read with `read(*arguments)`."""

    read: Read
    arguments: tuple[Any, ...]
    hosts: list[str] | None = None  # None means every worker


@dataclass(frozen=True)
class Contents:
    """What the driver must know of an encoded part. Arrays follow the part's own numbering."""

    keys: Array
    names: Strings | None  # svmlight indices need none
    uses: Array  # of each key
    peaks: Array  # each key's largest magnitude, and at least 1
    spellings: list[str]
    rows: Array  # with each spelling
    importance: Array | None  # the total for each spelling
    remarks: list[Remark]
    sample: TableChunk | None


@dataclass(frozen=True)
class Encoded:
    batch: Batch | None  # None if the part has no rows
    contents: Contents

    def __sizeof__(self) -> int:
        """Dask goes by this when it chooses what to spill and what to move."""
        return self.batch.nbytes if self.batch else 0


@dataclass(frozen=True)
class Shard:
    """Rows in the model's numbering."""

    window: Window

    def __sizeof__(self) -> int:
        return self.window.batch.nbytes


@dataclass(frozen=True)
class Numbering:
    """The model's columns."""

    vocabulary: Vocabulary
    first_named: int
    scales: FeatureScales


def columns_of(vocabulary: Vocabulary, keys: Array, spell: Any, grow: bool) -> Array:
    one_row = Terms(np.array([0, len(keys)]), keys, np.ones(len(keys), np.float32), spell)
    return vocabulary.rows(one_row, grow).columns


def first_rows(read: Read, *arguments: Any) -> Chunk | None:
    """Enough rows to plan an encoder from."""
    head = head_of(read(*arguments))[0]
    if not isinstance(head, TermChunk):
        return head
    head = head.take(np.flatnonzero(head.terms.starts[:-1] < _TERMS_TO_PLAN))
    return replace(head, terms=replace(head.terms, spell=pa.array))  # leave the text behind


def _thinned(spread: SpreadSample, parts: int, seed: int) -> TableChunk | None:
    """This part's share of a sample of all the parts."""
    if not spread.chunks:
        return None
    sample = joined(spread.chunks)
    order = np.random.default_rng(seed).permutation(len(sample))
    return sample.take(np.sort(order[: 1 + sample_size(sample) // parts]))


def _uses_and_peaks(batch: Batch | None, encoder: Encoder) -> tuple[Array, Array]:
    if batch is None or not isinstance(batch.rows, Csr):
        return np.zeros(0, np.int64), np.zeros(0)
    return uses_and_peaks(batch.rows, len(encoder.numeric_names), len(encoder))


@jit
def _translate(table: Array, columns: Array, out: Array) -> None:
    for entry in range(len(out)):
        out[entry] = table[columns[entry]]


def renumbered(rows: Csr, table: Array) -> Csr:
    """Column i becomes table[i]. Indexing would first copy all the columns to 64 bits."""
    columns = np.empty_like(rows.columns)
    _translate(read_only(table), read_only(rows.columns), columns)
    return rows._replace(columns=columns)


def encode(
    recipe: Recipe,
    columns: Sequence[Column],
    data: DataOptions,
    parts: int,
    read: Read,
    *arguments: Any,
) -> Encoded:
    """Encode one of `parts` parts. Hashing and scaling wait until all of them have been seen."""
    is_table = recipe.input == "table"
    encoder = Encoder(replace(recipe, bits=MAX_BITS, scaled=recipe.scaled and is_table), columns)
    classes, spread = Labels((), data.positive, data.keep_case), SpreadSample()
    spellings: dict[str, int] = {}
    remarks: list[Remark] = []

    def batch_of(parse: Parse) -> Batch | None:
        chunk, prepared, labels, importance = labelled(parse(), encoder)
        remarks.extend(chunk.remarks)
        if not len(chunk):
            return None
        if isinstance(chunk, TableChunk):
            spread.add(chunk)
        classes.learn(labels)  # refuses a column of measurements before it is all read
        numbers = [spellings.setdefault(one, len(spellings)) for one in labels.spellings]
        rows = encoder.rows(prepared, grow=True)
        return Batch(rows, len(encoder), np.array(numbers, np.int32)[labels.chosen], importance)

    batch = concatenate(filter(None, map(batch_of, read(*arguments))))
    chosen = batch.labels if batch else np.zeros(0, np.int32)
    weights = batch.importance if batch else None
    vocabulary = encoder.vocabulary
    contents = Contents(
        vocabulary.keys(),
        vocabulary.names() if vocabulary.named else None,
        *_uses_and_peaks(batch, encoder),
        list(spellings),
        np.bincount(chosen, minlength=len(spellings)),
        None if weights is None else np.bincount(chosen, weights, len(spellings)),
        remarks,
        _thinned(spread, parts, len(chosen)),
    )
    return Encoded(batch, contents)


def contents_of(encoded: Encoded) -> Contents:
    return encoded.contents


def renumber(encoded: Encoded, numbering: Numbering, classes: Array, seed: int) -> Shard:
    """`classes` has the model's class for each of the part's spellings."""
    batch, first = encoded.batch, numbering.first_named
    assert batch
    rows = batch.rows
    if isinstance(rows, Csr):
        named = columns_of(numbering.vocabulary, encoded.contents.keys, None, grow=False)
        rows = renumbered(rows, np.append(np.arange(first, dtype=np.uint32), named + first))
        rows = numbering.scales.applied(rows, len(numbering.vocabulary))
    labels = classes[batch.labels]
    batch = Batch(rows, first + len(numbering.vocabulary), labels, batch.importance)
    return Shard(Window(batch, hold_out(labels, seed)))
