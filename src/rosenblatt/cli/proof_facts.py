"""A proof's result as the JSON that `check --json` prints."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from rosenblatt.core.rows import Array
from rosenblatt.pipeline.exact import ExactData
from rosenblatt.proofs import Separability, Separation
from rosenblatt.proofs.certificate import digits

_MOST_MULTIPLIERS = 100  # those of a larger conflict run to thousands of digits each


def _rows(data: ExactData, rows: Array) -> list[dict[str, Any]]:
    columns = rows, data.source_numbers[rows], data.lines[rows], data.labels[rows]
    return [
        {"row": row, "file": data.sources[source], "line": line, "class": data.classes[label]}
        for row, source, line, label in zip(*(part.tolist() for part in columns), strict=True)
    ]


def _finite(value: Any) -> Any:
    """JSON has no infinity."""
    if isinstance(value, np.ndarray):
        return value.tolist() if np.isfinite(value).all() else None
    return value if value is not None and math.isfinite(value) else None


def directions_of(result: Separation, data: ExactData) -> dict[str, str]:
    return dict(zip([*data.feature_names, "intercept"], result.directions.values(), strict=False))


def _separability(result: Separability, data: ExactData) -> dict[str, Any]:
    figures = ["radius", "margin", "margin_upper_bound", "mistake_bound", "coef", "intercept"]
    facts = {
        "separable": result.separable,
        **{name: _finite(getattr(result, name)) for name in figures},
        "generous_coef": _finite(result.generous_coef),
        "generous_intercept": _finite(result.generous_intercept),
        "cover": asdict(result.cover) if result.cover else None,
        "conflict": None,
        "identical": result.identical,
        "repair": None,
    }
    if result.conflict is not None and result.rivals is not None:
        size = len(result.conflict)
        multipliers = (
            digits(result.multipliers or ()) if size <= _MOST_MULTIPLIERS else [None] * size
        )
        terms = _rows(data, result.conflict), result.rivals, multipliers
        facts["conflict"] = [
            {**row, "rival": data.classes[rival], "multiplier": multiplier}
            for row, rival, multiplier in zip(*terms, strict=True)
        ]
    if repair := result.repair:
        bounds = {"lower_bound": repair.lower_bound, "finished": repair.finished}
        facts["repair"] = {"rows": _rows(data, repair.rows), **bounds}
    return facts


def facts_of(result: Separability | Separation, data: ExactData) -> dict[str, Any]:
    if isinstance(result, Separability):
        verdict = _separability(result, data)
    else:
        verdict = {
            "separable": result.kind == "complete" if result.decided else None,
            "separation": result.kind,
            "separated_rows": _rows(data, result.separated_rows),
            "directions": directions_of(result, data),
        }
    return verdict | {
        "rows": len(data.labels),
        "features": len(data.feature_names),
        "feature_names": data.feature_names,
        "classes": data.classes,
        "bias": result.fit_intercept,
        "columns": {column.name: column.kind for column in data.columns},
        "notes": data.notes,
    }
