"""Chunks of a file to rows of numbers.

`prepare` does most of the work and may run on any thread. `rows` numbers the named features,
and runs in file order so that the numbering does not depend on timing.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from rosenblatt.core.errors import InputError
from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array, Csr, Rows, frozen, sparse_from_dense
from rosenblatt.core.strings import HASH_START, Strings, as_text, key_of, spans_of
from rosenblatt.core.terms import Terms
from rosenblatt.features.categories import category_terms, crossed, number_terms
from rosenblatt.features.columns import NUMERIC, Column
from rosenblatt.features.expansion import Expansion
from rosenblatt.features.matching import match_columns
from rosenblatt.features.numeric_block import numeric_block, numeric_names
from rosenblatt.features.scaling import FeatureScales
from rosenblatt.features.text import text_terms
from rosenblatt.features.vocabulary import Vocabulary
from rosenblatt.files.chunks import Chunk, TableChunk, TermChunk


@dataclass(frozen=True)
class Recipe:
    """How named features are made."""

    input: str  # "table", "svmlight" or "vw"
    bits: int
    has_header: bool = True
    crosses: Sequence[Sequence[str]] = ()
    grams: bool = False
    keep_case: bool = False
    scaled: bool = True
    word_counts: bool = False
    dtype: str = "float32"
    hand_made: dict[str, Any] | None = None  # what `Expansion` makes of the other features
    bytewise_keys: bool = False  # whether VW names are hashed as before model format 3

    @property
    def scales_terms(self) -> bool:
        return self.scaled and self.input != "table"


class Prepared(NamedTuple):
    numbers: Array  # (rows, numeric features)
    terms: list[Terms]


def input_kind(chunk: Chunk) -> str:
    if isinstance(chunk, TableChunk):
        return "table"
    return "svmlight" if chunk.in_namespace is None else "vw"


@jit
def _interleave(part: Csr, first_column: int, cursors: Array, out: Csr) -> None:
    for row in range(len(cursors)):
        cursor = cursors[row]
        for entry in range(part.starts[row], part.starts[row + 1]):
            out.columns[cursor] = part.columns[entry] + first_column
            out.values[cursor] = part.values[entry]
            cursor += 1
        cursors[row] = cursor


def side_by_side(parts: Sequence[tuple[Csr, int]]) -> Csr:
    """Join rows end to end. Each part comes with the number of its first column."""
    if len(parts) == 1 and parts[0][1] == 0:
        return parts[0][0]
    starts = np.sum([part.starts for part, _ in parts], axis=0)
    out = Csr(
        starts, np.empty(starts[-1], np.uint32), np.empty(starts[-1], parts[0][0].values.dtype)
    )
    cursors = starts[:-1].copy()
    for part, first_column in parts:
        _interleave(frozen(part), first_column, cursors, out)
    return out


class Encoder:
    """Numeric columns come first, then their flags, then named features."""

    def __init__(self, recipe: Recipe, columns: Sequence[Column]) -> None:
        self.recipe, self.columns = recipe, columns
        named = recipe.input != "svmlight" or recipe.hand_made is not None
        self.vocabulary = Vocabulary(recipe.bits, named)
        self._numeric = [column for column in columns if column.kind in NUMERIC]
        self.numeric_names = self._inputs = numeric_names(self._numeric)
        self.scales = FeatureScales(np.ones(1, recipe.dtype))
        self._expansion = None
        if recipe.hand_made is not None:
            self._expansion = Expansion(recipe.hand_made, self._inputs, columns, recipe.crosses)
            self.numeric_names = self._expansion.numeric_names

    def __len__(self) -> int:
        return len(self.numeric_names) + len(self.vocabulary)

    @property
    def centred_count(self) -> int:
        """Of the first features, those that are a column less its mean."""
        return len(self._numeric) if self.recipe.scaled and self._expansion is None else 0

    def names(self) -> Strings:
        return pa.concat_arrays(
            [pa.array(self.numeric_names, pa.string()), self.vocabulary.names()]
        )

    def cells(self, chunk: TableChunk) -> dict[str, Any]:
        return match_columns(chunk, self.columns, self.recipe.has_header)

    def prepare(self, chunk: Chunk) -> Prepared:
        inputs = self._prepare_inputs(chunk)
        if self._expansion is None:
            return inputs
        return Prepared(*self._expansion.applied(chunk, *inputs, self.recipe.scaled))

    def _prepare_inputs(self, chunk: Chunk) -> Prepared:
        if input_kind(chunk) != self.recipe.input:
            raise InputError(
                f"{chunk.source} holds {input_kind(chunk)} rows, and the model is for "
                f"{self.recipe.input} rows. If the file was misjudged, name its --format."
            )
        if isinstance(chunk, TermChunk):
            if self.recipe.bytewise_keys and chunk.in_namespace:
                chunk = replace(chunk, terms=_hashed_bytewise(chunk.terms, chunk.in_namespace("")))
            sides = {name: _namespace(chunk, name) for pair in self.recipe.crosses for name in pair}
            return Prepared(np.empty((len(chunk), 0)), [chunk.terms, *self._crosses(sides)])
        cells = self.cells(chunk)
        numbers = numeric_block(self._numeric, cells, chunk, self.recipe.dtype, self.recipe.scaled)
        named = {
            column.name: self._terms(column, cells[column.name])
            for column in self.columns
            if column.kind in ("category", "text")
        }
        sides = {
            name: named.get(name) or number_terms(name, numbers[:, self._inputs.index(name)].copy())
            for pair in self.recipe.crosses
            for name in pair
        }
        return Prepared(numbers, [*named.values(), *self._crosses(sides)])

    def _crosses(self, sides: dict[str, Terms]) -> list[Terms]:
        return [crossed(sides[left], sides[right]) for left, right in self.recipe.crosses]

    def _terms(self, column: Column, cells: Any) -> Terms:
        recipe = self.recipe
        if column.kind == "category":
            return category_terms(column.name, cells, recipe.dtype, recipe.keep_case)
        return text_terms(
            column.name, as_text(cells), recipe.dtype, grams=recipe.grams, counts=recipe.word_counts
        )

    def rows(self, prepared: Prepared, grow: bool) -> Rows:
        numbers, terms = prepared
        if not terms:
            return frozen(numbers)
        known = len(self.vocabulary)
        parts = [(self.vocabulary.rows(part, grow), numbers.shape[1]) for part in terms]
        rows = side_by_side([(sparse_from_dense(numbers), 0), *parts] if numbers.size else parts)
        if self.recipe.scales_terms:
            if len(self.vocabulary) > known:
                self.scales.learn(rows, known, len(self.vocabulary))
            rows = self.scales.applied(rows, to_learn=grow, watch=grow)
        return frozen(rows)

    def standardisation(self, feature: int) -> tuple[float, float]:
        """What is subtracted from a feature, and what it is then divided by."""
        if self._expansion and not self._expansion.keeps_inputs:
            return self._expansion.standardisation(feature)
        if feature < len(self._numeric):
            return self._numeric[feature].centre, self._numeric[feature].scale
        return 0.0, self.scales.of(feature)

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        values = {"recipe": asdict(self.recipe), "columns": list(map(vars, self.columns))}
        scales = self.scales.known[: len(self) + 1]
        return values, {**self.vocabulary.arrays(), "scales": scales.astype(self.recipe.dtype)}

    @classmethod
    def from_state(cls, values: dict[str, Any], arrays: dict[str, Array]) -> Self:
        recipe = Recipe(**{"bytewise_keys": True} | values["recipe"])
        encoder = cls(recipe, [Column(**one) for one in values["columns"]])
        if encoder.recipe.dtype not in ("float32", "float64"):
            raise InputError("its numbers are neither float32 nor float64")
        encoder.vocabulary = Vocabulary.from_arrays(encoder.recipe.bits, arrays)
        scales = arrays["scales"].astype(encoder.recipe.dtype).ravel()
        if not len(scales):
            raise InputError("it has no scale for its features")
        encoder.scales = FeatureScales(scales)
        return encoder


def _hashed_bytewise(terms: Terms, has_no_namespace: Array) -> Terms:
    names = spans_of(terms.spell(np.arange(len(terms.keys))))
    keys = np.where(has_no_namespace, names.keys(key_of("^")), names.keys(HASH_START))
    return replace(terms, keys=keys)


def _namespace(chunk: TermChunk, name: str) -> Terms:
    assert chunk.in_namespace
    return chunk.terms.keep_entries(chunk.in_namespace(name))
