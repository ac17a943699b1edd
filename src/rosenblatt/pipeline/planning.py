"""From a sample of the data, and the user's options, to an encoder."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from rosenblatt.core.errors import InputError
from rosenblatt.core.spellings import looks_numeric
from rosenblatt.core.wording import listed
from rosenblatt.features.columns import (
    FEATURES,
    Column,
    ColumnChoices,
    find_columns,
)
from rosenblatt.features.encoder import Encoder, Recipe, input_kind
from rosenblatt.features.expansion import planned, with_one_scale
from rosenblatt.features.judging import misjudged, plan_columns
from rosenblatt.features.maps import FeatureChoice
from rosenblatt.features.matching import match_columns
from rosenblatt.features.vocabulary import DEFAULT_BITS, MAX_BITS
from rosenblatt.files.chunks import Chunk, ReadOptions, TableChunk, TermChunk

_DEFAULT_BITS = {"table": DEFAULT_BITS, "vw": 22, "svmlight": MAX_BITS}
_SAMPLE_ROWS, _SAMPLE_CELLS, _SAMPLE_BYTES = 50_000, 2_000_000, 1 << 26


@dataclass(frozen=True)
class DataOptions:
    """Everything that decides which numbers and classes come out of the files."""

    read: ReadOptions = field(default_factory=ReadOptions)
    columns: ColumnChoices = field(default_factory=ColumnChoices)
    positive: str | None = None
    keep_case: bool = False
    crosses: Sequence[str] = ()  # each "left,right"
    grams: bool = False
    bits: int | None = None
    scaled: bool = True
    hand_made: FeatureChoice | None = None

    @property
    def for_reading(self) -> ReadOptions:
        label = self.columns.label
        named = (label,) if label and not looks_numeric(label) else ()
        return replace(self.read, expected_names=self.read.expected_names + named)


def sample_size(chunk: TableChunk) -> int:
    return max(200, min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(1, len(chunk.columns))))


def joined(chunks: Sequence[TableChunk]) -> TableChunk:
    """One chunk with the columns of the first. Ragged chunks may add more."""
    first = chunks[0]
    if len(chunks) == 1:
        return replace(first, remarks=[])
    names = dict.fromkeys(name for c in chunks if c.ragged or c is first for name in c.columns)
    wanted = [Column(name, "ignored") for name in names]
    tables = [match_columns(chunk, wanted, first.has_header) for chunk in chunks]
    columns = {}
    for name in names:
        parts = [
            table[name] if name in table else pa.nulls(len(chunk), pa.string())
            for table, chunk in zip(tables, chunks, strict=True)
        ]
        is_mixed = len({part.type for part in parts}) > 1
        columns[name] = pa.concat_arrays(
            [part.cast(pa.string()) for part in parts] if is_mixed else parts
        )
    return replace(
        first, lines=np.concatenate([c.lines for c in chunks]), columns=columns, remarks=[]
    )


class SpreadSample:
    """A bounded random sample of all the rows that pass by."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._share, self._bytes = 1.0, 0
        self.chunks: list[TableChunk] = []

    def _thinned(self, chunk: TableChunk, share: float) -> TableChunk:
        kept = self._random.random(len(chunk)) < share
        return chunk if kept.all() else chunk.take(np.flatnonzero(kept))

    def add(self, chunk: TableChunk, progress: float = 1) -> None:
        """`progress`, the share of all the rows that has passed, spares most of the halving."""
        if not self.chunks:
            self._share = min(1, 0.8 * sample_size(chunk) * progress / len(chunk))
        self.chunks.append(self._thinned(chunk, self._share))
        self._bytes += sum(map(pa.Array.get_total_buffer_size, self.chunks[-1].columns.values()))
        if sum(map(len, self.chunks)) > sample_size(chunk) or self._bytes > _SAMPLE_BYTES:
            self._share, self._bytes = self._share / 2, self._bytes // 2
            self.chunks = [self._thinned(joined(self.chunks), 0.5)]


def _crosses(options: DataOptions, sample: Chunk, columns: Sequence[Column]) -> list[list[str]]:
    pairs = [[side.strip() for side in cross.split(",")] for cross in options.crosses]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(
            "--cross takes two names with a comma between them, as in --cross age,job."
        )
    if isinstance(sample, TermChunk):
        for name in (name for pair in pairs for name in pair):
            if sample.in_namespace is None or not sample.in_namespace(name).any():
                raise InputError(
                    f"--cross: the start of {sample.source} has no namespace {name!r}."
                )
        return pairs
    kinds = {column.name: column.kind for column in columns}
    pairs = [[find_columns(side, list(kinds))[0] for side in pair] for pair in pairs]
    if unused := [name for pair in pairs for name in pair if kinds[name] not in FEATURES]:
        raise InputError(f"--cross: {unused[0]} is not a feature. Its kind is {kinds[unused[0]]}.")
    return pairs


def plan(sample: Chunk, options: DataOptions) -> Encoder:
    columns, kind = [], input_kind(sample)
    if isinstance(sample, TableChunk):
        columns = plan_columns(sample, options.columns, options.scaled)
    elif any(vars(options.columns).values()):
        raise InputError(f"{sample.source} holds {kind} rows, which have no columns to name.")
    recipe = Recipe(
        kind,
        options.bits or _DEFAULT_BITS[kind],
        has_header=isinstance(sample, TableChunk) and sample.has_header,
        crosses=_crosses(options, sample, columns),
        grams=options.grams,
        keep_case=options.keep_case,
        scaled=options.scaled,
        dtype=np.dtype(options.read.dtype).name,
    )
    if options.hand_made is None:
        return Encoder(recipe, columns)
    if options.bits is None:  # svmlight's default counts on its indices being few
        recipe = replace(recipe, bits=min(recipe.bits, _DEFAULT_BITS["vw"]))
    return _with_hand_made(options.hand_made, sample, recipe, columns)


def _with_hand_made(
    choice: FeatureChoice, sample: Chunk, recipe: Recipe, columns: Sequence[Column]
) -> Encoder:
    chosen, pixel = choice.feature_map(columns, bool(recipe.crosses)), None
    numbers, terms = Encoder(replace(recipe, scaled=False, dtype="float64"), columns).prepare(
        sample
    )
    if choice.moves and recipe.scaled:
        columns = with_one_scale(columns, numbers)
        pixel = next(column for column in columns if column.kind == "number")
    return Encoder(replace(recipe, hand_made=planned(chosen, numbers, terms, pixel)), columns)


def better_plan(encoder: Encoder, spread: SpreadSample, options: DataOptions) -> Encoder | None:
    """A new encoder, if the whole of the data contradicts the plan made from its start."""
    early = {column.name: column for column in encoder.columns}
    better = plan(joined(spread.chunks), options)
    # A scattered sample cannot see a column count the rows, nor many repeats of a category.
    columns = [
        early[column.name]
        if column.name in early and "identifier" in (column.kind, early[column.name].kind)
        else column
        for column in better.columns
    ]
    if any(column.name not in early or misjudged(early[column.name], column) for column in columns):
        return Encoder(better.recipe, columns)
    return None


def describe(columns: Sequence[Column]) -> list[str]:
    """What was decided, a line for each kind of column."""
    headings = {
        "label": "Label",
        "weight": "Row weights",
        "number": "Numbers",
        "date": "Dates",
        "category": "Categories",
        "text": "Text",
        "identifier": "Left out as identifiers",
        "ignored": "Ignored",
    }
    by_kind = {kind: [c.name for c in columns if c.kind == kind] for kind in headings}
    groups = {headings[kind]: names for kind, names in by_kind.items()}
    groups["With values far beyond the rest, flagged"] = [c.name for c in columns if c.stray_sides]
    return [f"{heading}: {listed(names)}" for heading, names in groups.items() if names]
