"""Inequalities about features of the rows, whose true values floats may not hold.

Products of short decimals are short decimals, which the ordinary system proves things about.
Otherwise floats only guide the search, and each proof goes back to the user's own numbers.
"""

from functools import cached_property
from typing import Any

import numpy as np
import scipy

from rosenblatt.core.arrays import is_sparse
from rosenblatt.core.errors import InputError
from rosenblatt.core.memory import require_memory
from rosenblatt.core.rows import Array
from rosenblatt.features.decimals import SHORT, decimal_places
from rosenblatt.features.maps import FeatureMap
from rosenblatt.features.products import Products
from rosenblatt.proofs.dataset import Dataset, Matrix, stored_by_density
from rosenblatt.proofs.deadline import Deadline
from rosenblatt.proofs.inequalities import Inequalities
from rosenblatt.proofs.rational import ONE, ZERO, floats, rationals
from rosenblatt.proofs.system import EPSILON, UNDERFLOW
lazy from rosenblatt.features.patterns import Patterns

type Made = Products | Patterns


def made_for(data: Dataset, features: Any, bias: bool) -> Made:
    chosen = FeatureMap.of(features)
    return Patterns(data.X) if chosen.kind == "patterns" else chosen.products(data.X, bias)


def record_of(made: Made) -> dict[str, Any]:
    """The `features` field of a certificate."""
    if not isinstance(made, Products):
        return {"kind": "patterns"}
    group = made.generators.tolist()
    return {"kind": "products", "order": made.order, "powers": made.powers, "generators": group}


def system_of(data: Dataset, made: Made, bias: bool) -> Inequalities:
    with np.errstate(all="ignore"):
        exact = _if_short(data.X, made) if isinstance(made, Products) else made.transform(data.X)
        if exact is not None:
            return Inequalities(_tidy(exact), data.labels, len(data.classes), bias)
        assert isinstance(made, Products)
        return _Rounded(data, made, bias)


def _values(X: Matrix) -> Array:
    return np.asarray(X.data if is_sparse(X) else X)


def _with_values(X: Matrix, values: Array) -> Matrix:
    if is_sparse(X):
        return scipy.sparse.csr_array((values, X.indices, X.indptr), X.shape)
    return values


def _tidy(features: Matrix) -> Matrix:
    if is_sparse(features):
        features.eliminate_zeros()
    return stored_by_density(features)


def _if_short(X: Matrix, products: Products) -> Matrix | None:
    """The features, if they are certain to have so few digits that floats print them exactly."""
    values = _values(X)
    places = decimal_places(values)
    if places is None or places * products.order > 22:  # 10^22 is the last exact power of ten
        return None
    largest = max(values.max(initial=0), -values.min(initial=0)) * np.float64(10**places)
    if largest**products.order * products.sizes.max(initial=1) >= SHORT:
        return None
    if not places:
        return products.transform(X)
    features = products.transform(_with_values(X, np.rint(values * 10**places)))
    units = np.array([float(10 ** (places * degree)) for degree in range(products.order + 1)])
    units = units[products.degrees]
    wholes = _values(features)
    wholes /= units[features.indices] if is_sparse(features) else units
    return features


class _Rounded(Inequalities):
    """X holds the features in floating point, each within `_drift` times its magnitude."""

    is_faithful = False

    def __init__(self, data: Dataset, products: Products, bias: bool) -> None:
        self._inputs, self._products = data.X, products
        features = products.transform(data.X)
        self._magnitudes = self._magnitudes_of(features)
        if not _values(self._magnitudes).max(initial=0) < 1e300:
            raise InputError("The features are too large for floats. Scale the columns down.")
        # Each factor is read as a decimal and multiplied in, and each term of a sum is added.
        self._drift = float(2 * products.order + products.sizes.max(initial=0)) * EPSILON
        self._known: dict[int, tuple[Array, Array]] = {}
        super().__init__(_tidy(features), data.labels, len(data.classes), bias)

    def _magnitudes_of(self, features: Matrix) -> Matrix:
        """The features of |x|, with tiny inputs raised so that these also cover any underflow."""
        values, products = _values(self._inputs), self._products
        signed = values.min(initial=0) < 0
        tiny = 1e-290 ** (1 / products.order)
        if products.order > 1 and (faint := (values != 0) & (abs(values) < tiny)).any():
            raised = np.where(faint, tiny, abs(values))
            return products.transform(_with_values(self._inputs, raised))
        return products.transform(abs(self._inputs)) if signed else features

    @cached_property
    def blur(self) -> float:
        largest = _values(self._magnitudes).max(initial=0)
        return float((self._drift * largest + UNDERFLOW) * np.sqrt(2 * self.n_columns))

    def _features(self, row: int) -> tuple[Array, Array]:
        """The columns and true values of a row's nonzero features, and of its constant 1."""
        if row not in self._known:
            inputs = self._inputs[[row]]
            inputs = inputs.toarray() if is_sparse(inputs) else inputs
            values = np.append(self._products.exact(rationals(inputs[0])), [ONE] * self.bias)
            columns = np.flatnonzero(values != 0)
            if len(self._known) * self.span > 1 << 21:
                self._known.clear()
            self._known[row] = columns, values[columns]
        return self._known[row]

    def contents(self, row: int) -> bytes:
        return repr([part.tolist() for part in self._features(row)]).encode()

    def _inequality(self, row: int, rival: int) -> tuple[Array, Array]:
        columns, values = self._features(row)
        own = self.labels[row]
        if self.blocks == 1:
            return columns, values if own else -values
        places = np.append(columns + own * self.span, columns + rival * self.span)
        return places, np.append(values, -values)

    def _inequalities(self, ids: Array, deadline: Deadline) -> Any:
        for row, rival in np.column_stack(self.rows_and_rivals(ids)).tolist():
            deadline.check()
            yield self._inequality(row, rival)

    def exact(self, ids: Array, deadline: Deadline) -> tuple[Array, Array]:
        size = 64 * len(ids) * min(self.width, 2 * _values(self.X).size // self.n_rows + 2)
        require_memory(size, "Exact arithmetic on these features", "Lower the order.")
        rows = list(self._inequalities(ids, deadline))
        columns = np.unique(np.concatenate([ids[:0], *(places for places, _ in rows)]))
        table = np.full((len(ids), len(columns)), ZERO)
        for line, (places, values) in zip(table, rows, strict=True):
            line[np.searchsorted(columns, places)] = values
        return columns, table

    def _errors(self, sizes: Array) -> Array:
        """For each slack in floating point, a bound on its error."""
        table = sizes.reshape(self.blocks, self.span)
        totals = self._magnitudes @ table[:, : self.n_columns].T + self.bias * table[:, -1]
        totals = totals.reshape(-1)
        if self.blocks > 1:
            own, rival = self._score_places
            totals = totals[own] + totals[rival]
        floor = UNDERFLOW * (sizes.sum() + self.width + _values(self._magnitudes).max(initial=0))
        return np.asarray((self.rounding + self._drift) * totals + floor)

    def proved_slacks(
        self, weights: Array, deadline: Deadline, needed: Array | None = None
    ) -> Array:
        rounded = floats(weights)
        slacks = self.slacks(rounded)
        errors = self._errors(abs(rounded) + 1e-290 * (weights != 0))
        clear = (abs(slacks) > 2 * errors) & np.isfinite(slacks) & (abs(rounded) < 1e300).all()
        proved: Array = np.where(clear, slacks - np.copysign(errors, slacks), np.nan)
        if clear.all() or (needed is not None and (proved <= 0)[needed].any()):
            return proved
        doubtful, exact = np.flatnonzero(~clear), rationals(weights)
        for at, (places, values) in zip(
            doubtful, self._inequalities(doubtful, deadline), strict=True
        ):
            slack = sum(values * exact[places], ZERO)
            size = max(abs(floats(np.full(1, slack))[0]) * (1 - EPSILON), UNDERFLOW)
            proved[at] = size * ((slack > 0) - (slack < 0))
            if needed is not None and needed[at] and slack <= 0:
                break
        return proved
