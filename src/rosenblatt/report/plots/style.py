"""What the pictures share. The hues are Okabe and Ito's, and shapes repeat what they say."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
lazy from matplotlib import pyplot  # it picks a window system

from rosenblatt.core.rows import Array
from rosenblatt.perceptron.geometry import REST
from rosenblatt.report.markup import shortened

CLASS_COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_MARKERS = "^osDvPX<>"
INK, SOFT, CONE, GENEROUS, PROOF = "#1b1f24", "#6e7781", "#009e73", "#00664a", "#a8437f"


def plain(text: object) -> str:
    """A user's word as Matplotlib text: a pair of dollar signs would start a formula."""
    return shortened(str(text), 40).replace("$", r"\$")


def class_name(name: object) -> str:
    return REST if name == REST else f"class {plain(name)}"


def axes(ax: Axes | None, projection: str | None = None) -> Any:
    if ax is not None:
        return ax
    return pyplot.figure(layout="constrained").add_subplot(projection=projection)


def colour_of(label: int) -> str:
    return CLASS_COLOURS[label % len(CLASS_COLOURS)]


def scatter_classes(ax: Axes, points: Array, labels: Array, classes: Sequence[object]) -> None:
    size = float(np.clip(3000 / len(points), 9, 55))
    for label in np.unique(labels):
        ax.scatter(
            points[labels == label, 0],
            points[labels == label, 1],
            s=size,
            color=colour_of(label),
            marker=_MARKERS[label % len(_MARKERS)],
            linewidths=0,
            zorder=3,
            label=class_name(classes[label]),
        )


def arrow(ax: Axes, start: Array, end: Array, colour: str, style: str = "-|>") -> None:
    shape = {"arrowstyle": style, "color": colour, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", tuple(end), tuple(start), arrowprops=shape, zorder=4)


def frame(ax: Axes, points: Array, room: float = 0.12) -> Array:
    """Fix the limits round the points, at one scale unless their ranges are far apart."""
    low, high = points.min(axis=0), points.max(axis=0)
    spans = np.where(high > low, high - low, 1)
    if spans.max() < 4 * spans.min():
        spans = spans.clip(0.75 * spans.max())
        ax.set_aspect("equal")
    limits: Array = (low + high) / 2 + np.outer([-0.5 - room, 0.5 + room], spans)
    ax.set(xlim=limits[:, 0], ylim=limits[:, 1])
    return limits


def key(ax: Axes) -> None:
    """A legend under the picture, where it hides nothing."""
    drop = -0.02 if ax.name == "3d" else -0.15
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, drop), ncols=2, frameon=False, fontsize=9)
