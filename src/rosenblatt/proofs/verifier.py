"""Check a certificate against data. docs/certificates.md explains each step.

This file shares no code with the search, so that one mistake cannot fool both. It takes only
the user's numbers from `dataset`, and exact arithmetic from FLINT.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz

from rosenblatt.core.arrays import is_sparse
from rosenblatt.core.atomic import StrPath
from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.proofs.dataset import Dataset, as_dataset
from rosenblatt.proofs.verifier_features import OrbitSums, are_products, pattern_units

_LARGEST_FILE = 1 << 29
_COMMON = {"format", "version", "claim", "data", "bias", "positive", "checksum"}
_OPTIONAL = {"reading", "features"}
_EVIDENCE = {
    "separable": {"weights"},
    "not-separable": {"conflicts"},
    "least-order": {"conflicts", "weights"},
    "no-order": {"rows", "moves"},
    "repair": {"conflicts", "removed", "weights"},
    "complete": {"weights", "separated", "balance"},
    "quasi-complete": {"weights", "separated", "balance"},
    "overlap": {"weights", "separated", "balance"},
}


@dataclass(frozen=True)
class Verdict:
    valid: bool
    reason: str  # the claim that is proved, or why it is not

    def __bool__(self) -> bool:
        return self.valid


class Invalid(Exception):
    """The certificate proves nothing, for the reason given."""


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Invalid(otherwise)


def verify_certificate(certificate: Mapping[str, Any] | StrPath, X: Any, y: Any) -> Verdict:
    """Check a certificate, or the file that holds one. The result is true if it is valid."""
    try:
        fields = read_certificate(certificate)
        try:
            data = as_dataset(X, y, fields["positive"])
        except InputError as error:
            raise Invalid(f"it is about other data. {error}") from None
        with np.errstate(all="ignore"):
            _check(fields, data)
    except Invalid as reason:
        return Verdict(False, str(reason))
    return Verdict(True, fields["claim"])


def read_certificate(source: Mapping[str, Any] | StrPath) -> Mapping[str, Any]:
    """The fields of a certificate that is whole and well formed, or else Invalid."""
    try:
        if isinstance(source, Mapping):
            fields = source
        else:
            with Path(source).open("rb") as stream:
                text = stream.read(_LARGEST_FILE + 1)
            _require(len(text) <= _LARGEST_FILE, "the file is too large to be a certificate")
            fields = json.loads(text)
        _require(fields["format"] == "rosenblatt-certificate", "it is not a certificate")
        _require(fields["version"] == 1, "its version is not 1; try a newer rosenblatt")
        body = {name: value for name, value in fields.items() if name != "checksum"}
        text = json.dumps(body, sort_keys=True, separators=(",", ":")).encode()
        _require(hashlib.sha256(text).hexdigest() == fields["checksum"], "it has been altered")
        # An unknown field might change the meaning of the rest.
        expected = _COMMON | _EVIDENCE[fields["claim"]]
        _require(set(fields) - _OPTIONAL == expected, "its fields do not fit its claim")
    except ValueError, TypeError, KeyError, RecursionError:
        raise Invalid("it is not a certificate") from None
    _require(isinstance(fields["bias"], bool), "bias is not true or false")
    _require(isinstance(fields["positive"], str | None), "positive is not text")
    return fields


def _check(fields: Mapping[str, Any], data: Dataset) -> None:
    rows, columns = data.X.shape
    found = {"rows": rows, "columns": columns, "classes": len(data.classes)}
    other = f"it is not about these {rows:,} rows and {columns:,} columns, in this order"
    _require(fields["data"] == {**found, "sha256": data.digest()}, other)
    table, claim = _table_for(fields, data), fields["claim"]
    wanted = np.ones(rows)  # the sign that the weights must give each row; NaN for any

    if "moves" in fields:
        _check_obstacle(fields, data)
    if "conflicts" in fields:
        _require(
            isinstance(fields["conflicts"], list) and fields["conflicts"], "it has no conflict"
        )
        used: set[int] = set()
        failing = _table_for(fields, data, lower_by=1) if claim == "least-order" else table
        for terms in fields["conflicts"]:
            members = set(failing.check_balance(terms))
            _require(members and used.isdisjoint(members), "its conflicts are empty or share a row")
            used |= members
    if "removed" in fields:
        wanted[_distinct(fields["removed"], rows)] = np.nan
    if "separated" in fields:
        _require(table.blocks == 1, "separation is about two classes")
        separated = _distinct(fields["separated"], rows)
        others = np.delete(np.arange(rows), separated)
        kind = "overlap" if not separated else "quasi-complete" if len(others) else "complete"
        _require(claim == kind, "its separated rows do not fit its claim")
        balanced = table.check_balance(fields["balance"])
        table.check_span(balanced, others)
        # If the balanced rows are on the plane, so is each linear combination of them.
        wanted[others], wanted[balanced], wanted[separated] = np.nan, 0, 1
    if "weights" in fields:
        table.check_signs(_integers(fields["weights"], table.blocks * table.span), wanted)


def _check_obstacle(fields: Mapping[str, Any], data: Dataset) -> None:
    """Require a row that a move takes to one of another class, or one of zeros with no bias."""
    generators = fields.get("features", {}).get("generators")
    _require(generators is not None, "its features are not products")
    rows = _distinct(fields["rows"], len(data.labels))
    _require(len(rows) in (1, 2), "a list has the wrong length")
    first, last = (
        data.X[row].toarray() if is_sparse(data.X) else data.X[row] for row in (rows[0], rows[-1])
    )
    for move in _indices(fields["moves"], len(generators)):
        first = first[generators[move]]
    if len(rows) == 1:
        _require(not first.any() and not fields["bias"], f"row {rows[0]} is not on every plane")
    else:
        differ = data.labels[rows[0]] != data.labels[rows[1]]
        _require(differ and (first == last).all(), "its rows are not one pattern in two classes")


def _table_for(fields: Mapping[str, Any], data: Dataset, lower_by: int = 0) -> _Table:
    """The rows that the claim is about: the data, or the features that the certificate names."""
    bias, record, inputs = fields["bias"], fields.get("features"), data.X.shape[1]
    if "features" not in fields and not lower_by:
        return _Table(data, bias)
    if record == {"kind": "patterns"} and not lower_by:
        return _Table(replace(data, X=pattern_units(data.X)), bias)
    _require(record and are_products(record, inputs), "its features are malformed or too many")
    assert record
    order = record["order"] - lower_by
    return _Table(data, bias, OrbitSums(inputs, order, record["powers"], record["generators"]))


def _indices(values: Any, limit: int) -> list[int]:
    in_range = isinstance(values, list) and all(type(v) is int and 0 <= v < limit for v in values)
    _require(in_range, "a row or class number is out of range")
    return list(values)


def _distinct(values: Any, limit: int) -> list[int]:
    _require(len(set(_indices(values, limit))) == len(values), "a row is listed twice")
    return list(values)


def _integers(texts: Any, count: int) -> list[fmpz]:
    _require(isinstance(texts, list) and len(texts) == count, "a list has the wrong length")
    for text in texts:
        _require(isinstance(text, str) and re.fullmatch("-?[0-9]+", text), "a number is malformed")
    return [fmpz(text) for text in texts]


@lru_cache(maxsize=1 << 16)
def _decimal(value: float) -> fmpq:
    return fmpq(*Decimal(repr(value)).as_integer_ratio())


class _Table:
    def __init__(self, data: Dataset, bias: bool, sums: OrbitSums | None = None) -> None:
        self.X, self.labels, self.bias, self.classes = data.X, data.labels, bias, len(data.classes)
        self.rows, self.columns, self.sums = len(data.labels), data.X.shape[1], sums
        self.row_cost, self.roundings = self.X.size // self.rows, 0  # in making one number
        if sums:
            self.columns, self.row_cost = sums.count, sums.n_products
            self.roundings = 2 * sums.order + sums.longest_sum
        self.span, self.blocks = self.columns + bias, 1 if self.classes == 2 else self.classes

    def entries(self, row: int, watched: Array | None = None) -> Iterator[tuple[int, fmpq]]:
        """The row's nonzero numbers and its constant 1, exactly, in the watched columns."""
        if is_sparse(self.X):
            stored = slice(self.X.indptr[row], self.X.indptr[row + 1])
            columns, values = self.X.indices[stored], self.X.data[stored]
        else:
            columns = np.flatnonzero(self.X[row])
            values = self.X[row, columns]
        if watched is not None and not self.sums:
            columns, values = columns[watched[columns]], values[watched[columns]]
        found: Any = zip(columns.tolist(), map(_decimal, values.tolist()), strict=True)
        if self.sums:
            features = self.sums.exact(dict(found)).items()
            found = (
                (j, value) for j, value in features if value and (watched is None or watched[j])
            )
        yield from found
        if self.bias and (watched is None or watched[-1]):
            yield self.columns, fmpq(1)

    def sides(self, row: int, rival: int) -> list[tuple[int, int]]:
        """Where the row's inequality meets the weights: (start of a block, sign)."""
        own = int(self.labels[row])
        if self.blocks == 1:
            return [(0, 1 if own == 1 else -1)]
        return [(own * self.span, 1), (rival * self.span, -1)]

    def check_balance(self, terms: Any) -> list[int]:
        """Require that positive multiples of these inequalities cancel. Return their rows."""
        keys = {"rows", "rivals", "multipliers"}
        _require(isinstance(terms, dict) and set(terms) == keys, "a sum is malformed")
        rows, rivals = _indices(terms["rows"], self.rows), _indices(terms["rivals"], self.classes)
        _require(len(set(zip(rows, rivals, strict=False))) == len(rows), "a sum repeats a term")
        _require(len(rivals) == len(rows), "a list has the wrong length")
        multipliers = _integers(terms["multipliers"], len(rows))
        total: dict[int, fmpq] = {}
        # Short multipliers first: a huge one would otherwise slow down every later addition.
        for multiplier, row, rival in sorted(zip(multipliers, rows, rivals, strict=True)):
            _require(multiplier > 0, "a multiplier is not positive")
            _require(rival != self.labels[row], "a row is its own rival")
            for start, sign in self.sides(row, rival):
                factor = sign * multiplier
                for column, value in self.entries(row):
                    total[start + column] = total.get(start + column, 0) + value * factor
        _require(not any(total.values()), "its inequalities do not add up to zero")
        return rows

    def check_signs(self, weights: list[fmpz], wanted: Array) -> None:
        """Require that each row's slack against each rival has the wanted sign."""
        # Floats settle the rows that are far from the plane. `error` covers the cutting of the
        # weights, the reading of decimals, every rounding in the sums, and underflow.
        shift = max(0, max((weight.bit_length() for weight in weights), default=0) - 1000)
        cut = np.array([float(int(weight >> shift)) for weight in weights]).reshape(self.blocks, -1)
        scale = 2.0 ** np.frexp(abs(cut).max(initial=1))[1]
        nonzero = np.array([weight != 0 for weight in weights]).reshape(self.blocks, -1)
        relative = (self.span + self.roundings + 10) * 2.0**-51
        near, sizes = cut / scale, (abs(cut) * relative + (2 * nonzero if shift else 0)) / scale
        sizes += 1e-300 * nonzero  # a tiny weight's own bound may have underflowed
        watched = np.logical_or.reduce(nonzero)
        if not watched.any():
            _require(not (wanted == 1).any(), "its weights are all zero")
            return
        doubtful, step = [], 1 + (1 << 20) // (self.blocks + self.row_cost)
        for first in range(0, self.rows, step):
            rows = np.arange(first, min(first + step, self.rows))
            block, own = self.X[first : first + step], self.labels[rows, None]
            block, magnitudes = self.sums.rounded(block) if self.sums else (block, abs(block))
            score = block @ near[:, : self.columns].T + self.bias * near[:, -1]
            error = magnitudes @ sizes[:, : self.columns].T + self.bias * sizes[:, -1]
            error = 2 * error + self.span * 1e-300
            if self.blocks == 1:  # as two scores, of which the negative class's is zero
                score, error = (np.hstack([np.zeros_like(part), part]) for part in (score, error))
            slack = np.take_along_axis(score, own, axis=1) - score
            error = np.take_along_axis(error, own, axis=1) + error
            asked = (np.arange(self.classes) != own) & ~np.isnan(wanted[rows, None])
            clear = np.isfinite(slack) & (abs(slack) > error)
            wrong = rows[(asked & clear & (np.sign(slack) != wanted[rows, None])).any(axis=1)]
            _require(not len(wrong), f"its weights get row {wrong[:1].sum()} wrong")
            doubtful.append(np.argwhere(asked & ~clear) + np.array([first, 0]))
        for row, rival in np.concatenate(doubtful).tolist():
            exact = sum(
                sign * weights[start + column] * value
                for start, sign in self.sides(row, rival)
                for column, value in self.entries(row, watched)
            )
            _require((exact > 0) - (exact < 0) == wanted[row], f"its weights get row {row} wrong")

    def check_span(self, basis: list[int], rows: Array) -> None:
        """Require that each of the rows is a linear combination of the rows in `basis`."""
        vectors = [dict(self.entries(row)) for row in basis]
        columns = sorted({column for vector in vectors for column in vector})
        cells = [vector.get(column, 0) for vector in vectors for column in columns]
        null, nullity = fmpq_mat(len(basis), len(columns), cells).numer_denom()[0].nullspace()
        # In the span means: no number in another column, and orthogonal to the null space.
        tests = {
            column: fmpq_mat(1, nullity, [null[place, k] for k in range(nullity)])
            for place, column in enumerate(columns)
        }
        zero, watched = fmpq_mat(1, nullity), np.ones(self.span, bool)
        watched[columns] = [tests[column] != zero for column in columns]
        for row in rows.tolist() if watched.any() else []:
            total = zero
            for column, value in self.entries(row, watched):
                _require(column in tests, f"row {row} is not shown to overlap")
                total = total + tests[column] * value
            _require(total == zero, f"row {row} is not shown to overlap")
