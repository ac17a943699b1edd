"""How well predictions agree with labels."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array


@dataclass
class Confusion:
    """Counts of (actual, predicted) pairs of class numbers."""

    pairs: Counter[tuple[int, int]] = field(default_factory=Counter)

    def add(self, actual: Array, predicted: Array) -> None:
        codes, counts = np.unique(actual.astype(np.int64) << 32 | predicted, return_counts=True)
        for code, count in zip(codes.tolist(), counts.tolist(), strict=True):
            self.pairs[divmod(code, 1 << 32)] += count

    def totals(self, side: int) -> Counter[int]:
        totals = Counter[int]()
        for pair, count in self.pairs.items():
            totals[pair[side]] += count
        return totals

    def headline(self) -> dict[str, Any]:
        if not (rows := self.pairs.total()):
            raise InputError("No rows were held out: there were too few, or the model was resumed.")
        right = sum(
            count for (actual, predicted), count in self.pairs.items() if actual == predicted
        )
        return {
            "rows": rows,
            "accuracy": right / rows,
            "baseline": max(self.totals(0).values()) / rows,
        }

    def in_full(self, names: list[str]) -> dict[str, Any]:
        actual, predicted = self.totals(0), self.totals(1)
        per_class = [
            {
                "class": names[number],
                "rows": actual[number],
                "precision": right / predicted[number] if predicted[number] else None,
                "recall": right / actual[number] if actual[number] else None,
                "f1": 2 * right / (actual[number] + predicted[number]),
            }
            for number in sorted({*actual, *predicted})
            for right in [self.pairs[number, number]]
        ]
        confusion = [
            {"actual": names[actual], "predicted": names[predicted], "rows": count}
            for (actual, predicted), count in sorted(self.pairs.items())
        ]
        return {**self.headline(), "per_class": per_class, "confusion": confusion}
