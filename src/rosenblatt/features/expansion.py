"""Hand-made features of the rows of a file, as they stream past on their way to a learner.

A table of numbers has a fixed set of products, which stay dense. Categories, words and sparse
formats bring new inputs as they go, so their products are named features like any other.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array, sparse_from_dense, starts_from
from rosenblatt.core.strings import Strings, key_of
from rosenblatt.core.terms import Terms
from rosenblatt.features.categories import MAX_CROSSED
from rosenblatt.features.columns import Column
from rosenblatt.features.maps import FeatureMap, needs_powers
from rosenblatt.features.numeric_block import FARTHEST
from rosenblatt.features.products import Products, TooManyFeatures, product_count, require_few
from rosenblatt.files.chunks import Chunk

_ROWS_TO_MEASURE = 1000


def planned(
    chosen: FeatureMap, numbers: Array, terms: Sequence[Terms], pixel: Column | None
) -> Any:
    """What a model stores about its features, judged from an unscaled sample of their inputs.

    Orbit sums are standardised if there is a `pixel`, which gives the scale of every input.
    """
    if chosen.kind == "patterns":
        return {"kind": "patterns"}
    if numbers.size:
        powers = needs_powers(numbers)
    else:
        powers = any((part.values != 1).any() for part in terms)
    group = np.asarray(chosen.generators).tolist()
    record = {"kind": "products", "order": chosen.order, "powers": powers, "generators": group}
    if pixel:
        products = Products(numbers.shape[1], chosen.order, powers, group)
        some = numbers[:: 1 + len(numbers) // _ROWS_TO_MEASURE].astype(float)
        sums = products.transform((some - pixel.centre) / pixel.scale)
        spread = sums.std(axis=0)
        # A sum that never varies would have its rounding errors magnified.
        scales = np.where(spread > 1e-5 * products.sizes, spread, products.sizes)
        record |= {"centres": sums.mean(axis=0).tolist(), "scales": scales.tolist()}
    return record


def with_one_scale(columns: Sequence[Column], numbers: Array) -> list[Column]:
    """Pixels that trade places must share their scale, or a move would change the features."""
    size = float(abs(numbers).max(initial=0)) or 1.0  # squares of huge values would overflow
    centre, spread = float((numbers / size).mean()) * size, float((numbers / size).std()) * size
    scale = spread or size
    return [
        Column(one.name, one.kind, centre, scale) if one.kind == "number" else one
        for one in columns
    ]


class Expansion:
    def __init__(
        self, record: Mapping[str, Any], inputs: list[str], columns: Sequence[Column], crosses: Any
    ) -> None:
        """`record` is from `planned`, and `inputs` names the numeric features."""
        self._inputs, self._is_table = inputs, bool(columns)
        has_terms = crosses or any(column.kind in ("category", "text") for column in columns)
        self._keys = np.array([key_of(name) for name in inputs], np.uint64)
        self._products: Products | None = None
        self._standardised: Array | None = None  # the centres, above the scales
        if record["kind"] == "patterns":
            self._map, self.numeric_names = FeatureMap("patterns"), []
            return
        self._map = FeatureMap("products", record["order"], bool(record["powers"]))
        self.numeric_names = inputs
        require_few(len(inputs), record["order"], record["powers"])
        if inputs and not has_terms:
            products = Products(
                len(inputs), self._map.order, record["powers"], record["generators"]
            )
            self._products, self.numeric_names = products, products.names(inputs)
        if "scales" in record:
            found = self._standardised = np.array([record["centres"], record["scales"]], float)
            fits = found.shape == (2, len(self.numeric_names))
            if not (fits and np.isfinite(found).all() and found[1].all()):
                raise InputError("the scales of its features are damaged")

    @property
    def keeps_inputs(self) -> bool:
        """Whether the numeric inputs are still the first features."""
        summed = self._products is not None and self._products.is_summed
        return self._map.kind == "products" and not summed

    def standardisation(self, feature: int) -> tuple[float, float]:
        if self._standardised is None:
            return 0.0, 1.0
        return float(self._standardised[0, feature]), float(self._standardised[1, feature])

    def applied(
        self, chunk: Chunk, numbers: Array, terms: list[Terms], scaled: bool
    ) -> tuple[Array, list[Terms]]:
        with np.errstate(over="ignore", invalid="ignore"):
            if self._products is not None:
                return self._dense(self._products, numbers, scaled), terms
            parts = [self._number_terms(numbers), *terms] if numbers.size else terms
            if not len(chunk):
                return numbers[:, : len(self.numeric_names)], terms
            entries, sources = _merged(parts)
            if self._map.kind == "patterns":
                return numbers[:, :0], [_patterns(entries, chunk)]
            # The square of a category's level is that level again.
            has_powers = self._map.powers and (numbers.size or not self._is_table)
            repeats = (sources == 0) & bool(has_powers)
            return numbers, [*terms, *_products(entries, repeats, self._map.order)]

    def _dense(self, products: Products, numbers: Array, scaled: bool) -> Array:
        features = products.transform(numbers.astype(float) if products.is_summed else numbers)
        if self._standardised is not None:
            features -= self._standardised[0]
            features /= self._standardised[1]
        largest = max(numbers.max(initial=1), -numbers.min(initial=1))
        if scaled and largest > FARTHEST ** (1 / products.order) / products.sizes.max():
            np.nan_to_num(features, copy=False).clip(-FARTHEST, FARTHEST, out=features)
        return np.asarray(features, numbers.dtype)

    def _number_terms(self, numbers: Array) -> Terms:
        starts, columns, values = sparse_from_dense(numbers)
        return Terms(
            starts, self._keys[columns], values, lambda at: pa.array(self._inputs).take(columns[at])
        )


def _merged(parts: Sequence[Terms]) -> tuple[Terms, Array]:
    """Each row's nonzero entries from all the parts, and the part that each came from."""
    rows = np.arange(len(parts[0].starts) - 1)
    owners = np.concatenate([np.repeat(rows, np.diff(part.starts)) for part in parts])
    values = np.concatenate([part.values for part in parts])
    order = np.argsort(owners, kind="stable")
    order = order[values[order] != 0]
    firsts = starts_from(np.array([len(part.keys) for part in parts]))
    sources = np.searchsorted(firsts, order, "right") - 1

    def spell(positions: Array) -> Strings:
        wanted, places = np.unique(order[positions], return_inverse=True)
        runs = np.split(wanted, np.searchsorted(wanted, firsts[1:-1]))
        names = [
            part.spell(run - first).cast(pa.string())
            for part, run, first in zip(parts, runs, firsts, strict=False)
            if len(run)
        ]
        return pa.concat_arrays([pa.array([], pa.string()), *names]).take(places)

    starts = starts_from(np.bincount(owners[order], minlength=len(rows)))
    keys = np.concatenate([part.keys for part in parts])[order]
    return Terms(starts, keys, values[order], spell), sources


def _mixed(keys: Array) -> Array:
    """Keys whose sums are unlikely to meet, so that a sum names a set in any order."""
    for factor in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
        keys = (keys + np.uint64(1)) * np.uint64(factor)
        keys ^= keys >> np.uint64(32)
    return keys


def _patterns(entries: Terms, chunk: Chunk) -> Terms:
    """One entry a row, whose key stands for all of the row's names and values."""
    bits = entries.values.astype(np.float64).view(np.uint64)
    totals = np.append(np.uint64(0), np.cumsum(_mixed(_mixed(entries.keys) ^ bits)))
    keys = np.diff(totals[entries.starts])

    def spell(rows: Array) -> Strings:
        lines = pa.array(chunk.lines[rows]).cast(pa.string())
        return pc.binary_join_element_wise("pattern of line", lines, " ")

    return Terms(np.arange(len(keys) + 1), keys, np.ones(len(keys), entries.values.dtype), spell)


def _products(entries: Terms, repeats: Array, order: int) -> list[Terms]:
    """For each degree from 2, each row's products. Only entries in `repeats` have powers."""
    lengths = np.diff(entries.starts)
    distinct, counts = (part.tolist() for part in np.unique(lengths, return_counts=True))
    each = [product_count(length, order, bool(repeats.any())) for length in distinct]
    total = sum(size * count for size, count in zip(each, counts, strict=True))
    if total > 2 * MAX_CROSSED:
        raise TooManyFeatures(
            f"--features makes up to {max(each):,} products a row, and over {2 * MAX_CROSSED:,} "
            "in a few megabytes of input. Lower the order, or use --cross or --model kernel."
        )
    mixed, ends = _mixed(entries.keys), np.repeat(entries.starts[1:], lengths)
    level, lasts, found = replace(entries, keys=mixed), np.arange(len(mixed)), []
    for _ in range(order - 1):
        firsts = lasts + ~repeats[lasts]
        children = ends[lasts] - firsts
        starts = starts_from(children)
        parents = np.repeat(np.arange(len(lasts), dtype=np.int32), children)
        lasts = (np.arange(starts[-1]) + (firsts - starts[:-1])[parents]).astype(np.int32)

        def spell(at: Array, left: Any = level.spell, up: Any = parents, last: Any = lasts) -> Any:
            return pc.binary_join_element_wise(left(up[at]), entries.spell(last[at]), " * ")

        values = level.values[parents] * entries.values[lasts]
        level = Terms(starts[level.starts], level.keys[parents] + mixed[lasts], values, spell)
        found.append(level)
    return found
