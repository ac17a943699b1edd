"""What a worker does with its part of the data: sample it, encode it, make it a shard.

A worker numbers features and labels as it meets them. `shards.py` merges those numberings.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rosenblatt.core.learning import hold_out
from rosenblatt.core.rows import Array, Batch, Csr
from rosenblatt.core.strings import Strings
from rosenblatt.distributed.narrowing import Narrowed, Shard, narrowed
from rosenblatt.features.columns import Column
from rosenblatt.features.encoder import Encoder, Recipe
from rosenblatt.features.labels import Labels
from rosenblatt.features.scaling import FeatureScales, uses_and_peaks
from rosenblatt.features.vocabulary import MAX_BITS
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
        return self.batch.nbytes if self.batch else 0


def first_rows(data: DataOptions, read: Read, *arguments: Any) -> Chunk | None:
    """Enough rows to plan an encoder from."""
    head = head_of(read(*arguments))[0]
    if not isinstance(head, TermChunk):
        return head
    most = _TERMS_TO_PLAN if data.hand_made or data.crosses else 1
    head = head.take(np.flatnonzero(head.terms.starts[:-1] < most))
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


def shard_of(
    encoded: Encoded,
    columns: Array,
    scales: FeatureScales | None,
    classes: Array,
    earlier: Array,
    seed: int,
) -> Narrowed:
    """`columns` and `classes` have the model's number for each of the part's own.

    `earlier` has each class's rows in the parts before, so that small parts hold out their share.
    """
    assert encoded.batch
    batch = replace(encoded.batch, labels=classes[encoded.batch.labels])
    shard = narrowed(Shard(Window(batch, hold_out(batch.labels, seed, earlier))), columns)
    rows = shard.window.batch.rows
    if scales is None or not isinstance(rows, Csr):
        return shard
    scaled = scales.among(shard.columns).applied(rows, to_learn=True)
    return replace(shard, window=shard.window.with_rows(scaled))
