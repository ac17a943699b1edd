"""Slow, obvious and exact answers, by the simplex method on fractions. No code is shared."""

import hashlib
import json
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def solvable(strict, weak=()):
    """Is there a w with a . w > 0 for each strict a, and a . w >= 0 for each weak one?

    There is unless multipliers >= 0, adding up to 1 over the strict rows, cancel all the rows.
    Phase one of the simplex method, with Bland's rule, looks for them.
    """
    columns = [[*a, 1] for a in strict] + [[*a, 0] for a in weak]
    if not columns:
        return True
    table = [[*map(Fraction, row), Fraction(0)] for row in zip(*columns, strict=True)]
    table[-1][-1] = Fraction(1)
    basis = [len(columns) + i for i in range(len(table))]
    cost = [sum(column) for column in zip(*table, strict=True)]
    while (enter := next((j for j, c in enumerate(cost[:-1]) if c > 0), None)) is not None:
        able = [i for i, row in enumerate(table) if row[enter] > 0]
        leave = min(able, key=lambda i: (table[i][-1] / table[i][enter], basis[i]))
        pivot = [value / table[leave][enter] for value in table[leave]]
        *table, cost = (
            [value - row[enter] * p for value, p in zip(row, pivot, strict=True)]
            for row in [*table, cost]
        )
        table[leave], basis[leave] = pivot, enter
    return cost[-1] > 0


def inequality(x, own, rival, classes, bias=True):
    row = [Fraction(repr(float(value))) for value in x] + [1] * bias
    if classes == 2:
        return [value if own == 1 else -value for value in row]
    return [((k == own) - (k == rival)) * value for k in range(classes) for value in row]


def inequalities(X, y, bias=True):
    y = [int(label) for label in y]
    classes = max(2, max(y, default=0) + 1)
    return [
        inequality(x, own, rival, classes, bias)
        for x, own in zip(X, y, strict=True)
        for rival in range(classes)
        if rival != own
    ]


def separation(X, y, bias=True):
    """The separated rows and each weight's direction, straight from their definitions."""
    rows = inequalities(X, y, bias)
    negated = [[-value for value in row] for row in rows]
    words = []
    for unit in np.eye(len(rows[0]), dtype=int):
        up, down = (solvable([(sign * unit).tolist()], rows) for sign in (1, -1))
        word = {(0, 0): "finite", (1, 0): "+inf", (0, 1): "-inf", (1, 1): "either"}[up, down]
        words.append("aliased" if solvable([unit.tolist()], rows + negated) else word)
    return [i for i, row in enumerate(rows) if solvable([row], rows)], words


PALETTES = [
    [0, 1],
    [-2, -1, 0, 1, 2],
    [0, 0.1, 0.2, 0.3, 0.6, 0.9],
    [0, 1, 1.0000000000000002, 0.9999999999999999, 2],
    [1e15, 1e15 + 1, 1e15 + 2, 1e15 + 3],
    [0, 1e-10, 2e-10, 1, 1e10],
    [0, 5e-324, 1e-300, -1e-200, 1, 1e200, -1.7e308],
]


@st.composite
def tables(draw, classes=2, most_rows=9):
    """Few distinct values, so that ties, duplicates and collinear rows are the rule."""
    rows, columns = draw(st.integers(classes, most_rows)), draw(st.integers(1, 3))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    palettes = [draw(st.sampled_from(PALETTES)) for _ in range(columns)]
    X = np.column_stack([random.choice(palette, rows) for palette in palettes]).astype(float)
    if draw(st.booleans()) and len(np.unique(X, axis=0)) >= classes:
        X = np.unique(X, axis=0)
    y = np.append(np.arange(classes), random.integers(0, classes, len(X) - classes))
    return X, random.permutation(y)


def planted(rows, columns, flips=0, seed=0):
    """Gaussian rows, labelled by a plane, of which the first `flips` labels are then flipped."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    y = X @ random.normal(size=columns) > 0.3
    y[:flips] ^= True
    return X, y


def forged(certificate, **changes):
    """Altered, and with a checksum to match, so that only the mathematics can object."""
    body = {name: value for name, value in (certificate | changes).items() if name != "checksum"}
    text = json.dumps(body, sort_keys=True, separators=(",", ":"))
    return body | {"checksum": hashlib.sha256(text.encode()).hexdigest()}
