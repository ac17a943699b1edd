"""One unit's weights, by name or as an image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.report.plots import style

_NEGATIVE, _POSITIVE = style.CLASS_COLOURS[:2]


def _one_unit(coef: Any) -> Array:
    weights = np.atleast_1d(np.squeeze(np.asarray(coef, float)))
    if weights.ndim != 1:
        raise InputError(f"These weights have shape {weights.shape}. Pass one unit's, as coef[0].")
    return weights


def plot_weights(
    coef: Any, names: Sequence[str] | None = None, ax: Axes | None = None, *, top: int = 15
) -> Axes:
    """The `top` heaviest weights as bars, the heaviest first."""
    weights = _one_unit(coef)
    named = [f"x{at}" for at in range(len(weights))] if names is None else list(names)
    if len(named) != len(weights):
        raise InputError(f"There are {len(named):,} names for {len(weights):,} weights.")
    axes: Axes = style.axes(ax)
    chosen = np.argsort(-abs(weights), kind="stable")[:top][::-1]
    colours = [_POSITIVE if weight > 0 else _NEGATIVE for weight in weights[chosen]]
    axes.barh(range(len(chosen)), weights[chosen], color=colours)
    axes.set_yticks(range(len(chosen)), [style.plain(named[at]) for at in chosen])
    axes.axvline(0, color=style.SOFT, lw=0.8)
    some = f"The {len(chosen)} heaviest of {len(weights):,} weights"
    axes.set(xlabel="weight", title=some if len(chosen) < len(weights) else "Weights")
    return axes


def plot_weight_image(coef: Any, shape: tuple[int, int], ax: Axes | None = None) -> Axes:
    """Weights on pixels, as (height, width): blue for the class, orange against, white for 0."""
    weights = _one_unit(coef)
    if len(shape) != 2 or shape[0] * shape[1] != len(weights):
        raise InputError(f"{len(weights):,} weights do not fill an image of shape {shape}.")
    axes: Axes = style.axes(ax)
    colours = LinearSegmentedColormap.from_list("weights", [_NEGATIVE, "white", _POSITIVE])
    norm = CenteredNorm(halfrange=float(abs(weights).max()) or 1)
    axes.imshow(weights.reshape(shape), cmap=colours, norm=norm, interpolation="nearest")
    axes.set(xticks=[], yticks=[])
    return axes
