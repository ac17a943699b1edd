"""The parts of a fitted scikit-learn estimator that every model file holds."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from rosenblatt.core.errors import InputError


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | list | range | np.ndarray):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def describe_estimator(estimator: Any) -> dict[str, Any]:
    """JSON for the options, any classes and the input columns."""
    options = {name: _plain(value) for name, value in estimator.get_params().items()}
    if not isinstance(options["random_state"], int):
        options["random_state"] = None
    if isinstance(weights := options.get("class_weight"), dict):  # JSON keys are only text
        options["class_weight"] = [[_plain(name), float(value)] for name, value in weights.items()]
    classes = getattr(estimator, "classes_", np.empty(0))
    listed = [
        _plain(name) for name in (classes.astype(str) if classes.dtype.kind in "SMm" else classes)
    ]
    if not all(isinstance(name, str | int | float) for name in listed):
        raise InputError("Only a model whose labels are text, numbers or dates can be saved.")
    names = getattr(estimator, "feature_names_in_", None)
    return {
        "classes": listed,
        "estimator": {
            "options": options,
            "class_dtype": classes.dtype.str,
            "n_features": estimator.n_features_in_,
            "feature_names": None if names is None else names.tolist(),
        },
    }


def restore_estimator(estimator_type: Any, values: dict[str, Any]) -> Any:
    """The inverse of `describe_estimator`."""
    described = values["estimator"]
    options = dict(described["options"])
    if isinstance(options.get("class_weight"), list):
        options["class_weight"] = dict(options["class_weight"])
    options |= {name: tuple(value) for name, value in options.items() if isinstance(value, list)}
    estimator = estimator_type(**options)
    if is_classifier(estimator):
        estimator.classes_ = np.array(values["classes"], described["class_dtype"])
    estimator.n_features_in_ = described["n_features"]
    if described["feature_names"] is not None:
        estimator.feature_names_in_ = np.array(described["feature_names"], object)
    return estimator
