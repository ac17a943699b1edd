"""What `check` says of a proof about hand-made features, and of a search for their order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.cli.proof_facts import facts_of
from rosenblatt.cli.proof_text import proof_lines, wrapped
from rosenblatt.core.rows import Array
from rosenblatt.features.patterns import Patterns
from rosenblatt.features.products import MAX_FEATURES, Products
from rosenblatt.pipeline.exact import ExactData
from rosenblatt.proofs import LeastOrder, Separability
from rosenblatt.proofs.invariance import explained
from rosenblatt.proofs.rational import floats, rationals

_STOPS = {
    "time_limit": "the time limit ended. Raise it with --time-limit",
    "feature_limit": f"the next order needs over {MAX_FEATURES:,} products, or too much memory",
    "max_order": "no higher order is tried",
}


@dataclass(frozen=True)
class _FeatureRows:
    """The features of the few rows that are written out, as the floats nearest to them."""

    inputs: Any
    features: Products | Patterns

    def __getitem__(self, rows: Array) -> Any:
        if isinstance(self.features, Patterns):
            return self.features.transform(self.inputs[rows])
        exact = rationals(sparse.csr_array(self.inputs[rows]).toarray())
        return np.array([self._nearest(self.features.exact(row)) for row in exact])

    @staticmethod
    def _nearest(exact: Array) -> Array:
        nearest, filled = np.zeros(len(exact)), exact != 0
        nearest[filled] = floats(exact[filled])
        return nearest


def _as_features(result: Separability, data: ExactData) -> ExactData:
    features = result.features
    assert features is not None
    if isinstance(features, Patterns):
        names = [f"pattern of {data.place(row)}" for row in features.first_rows.tolist()]
    else:
        names = features.names(data.feature_names)
    return replace(data, matrix=_FeatureRows(data.matrix, features), feature_names=names)


def _described(features: Products | Patterns | None) -> str:
    assert features is not None
    if isinstance(features, Patterns):
        return (
            f"Features: a unit for each of the {len(features):,} distinct rows. These separate any "
            "consistent labels, and generalise to no other row."
        )
    if features.is_summed:
        return explained(features)
    if features.order == 1:
        return "Features: the inputs as they are."
    return f"Features: the {features.count:,} products of inputs up to order {features.order}."


def feature_lines(result: Separability, data: ExactData, suggest: bool = True) -> Iterator[str]:
    yield from wrapped(_described(result.features))
    yield ""
    yield from proof_lines(result, _as_features(result, data), suggest)


def feature_facts(result: Separability, data: ExactData) -> dict[str, Any]:
    return facts_of(result, _as_features(result, data)) | {
        "explanation": _described(result.features)
    }


def order_lines(found: LeastOrder, data: ExactData) -> Iterator[str]:
    if found.order is not None:
        yield f"The least order that separates is {found.order}."
    elif found.outcome == "impossible":
        yield "No order separates these rows: what is in the way below stays at every order."
    else:
        yield f"Undecided: {_STOPS[found.outcome]}."
        yield f"Proved so far: the order is at least {found.lower_bound}."
    for order, proof in [(found.lower_bound - 1, found.below), (found.lower_bound, found.at)]:
        if proof is not None:
            yield f"\nOrder {order}"
            yield from feature_lines(proof, data, suggest=False)


def order_facts(found: LeastOrder, data: ExactData) -> dict[str, Any]:
    proofs = {"at": found.at, "below": found.below}
    return {
        "separable": {"found": True, "impossible": False}.get(found.outcome),
        "order": found.order,
        "outcome": found.outcome,
        "lower_bound": found.lower_bound,
        **{name: None if one is None else feature_facts(one, data) for name, one in proofs.items()},
    }
