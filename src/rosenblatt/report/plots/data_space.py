"""Data space, where each row is a point and the weights are a plane."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon
from scipy.spatial import ConvexHull

from rosenblatt.core.rows import Array
from rosenblatt.report.plots import style
from rosenblatt.report.plots.style import CONE, INK, PROOF, SOFT, plain
from rosenblatt.report.projection import widest_spread
from rosenblatt.report.study import Study


def plot_data_space(study: Study, ax: Axes | None = None, *, weights: Any = None) -> Axes:
    """The rows with the separating plane and its margin, or with the conflict among them.

    `weights`, with the bias last, is a plane to draw instead, such as a point of the trace.
    More than two columns are projected, with the separating direction as the horizontal axis.
    """
    axes: Axes = style.axes(ax)
    space, drawn = study.space, study.drawn
    chosen = None if weights is None else space.point(weights)
    draw = {1: _on_a_line, 2: _in_the_plane}.get(space.n_columns, _projected)
    points = draw(axes, study, chosen)
    style.scatter_classes(axes, points, space.labels[drawn], space.classes)
    if len(study.conflict):
        _conflict(axes, study, points)
    title = {True: "Separable", False: "Not separable", None: "Undecided"}[study.proof.separable]
    if space.n_columns > 2:
        title += f": a projection of {space.n_columns:,} features"
    if len(drawn) < len(space):
        title += f"\n({len(drawn):,} of {len(space):,} rows)"
    axes.set_title(title)
    style.key(axes)
    return axes


def _plane(study: Study, chosen: Array | None) -> tuple[Array, float, float] | None:
    """The unit normal, the plane's distance from the origin, and the room on each side of it."""
    space = study.space
    weights = study.reference if chosen is None and study.proof.separable else chosen
    if weights is None or not (length := np.linalg.norm(weights[: space.n_columns])):
        return None
    offset = -weights[-1] / length if space.fit_intercept else 0
    return weights[: space.n_columns] / length, offset, space.slacks(weights).min() / length


def _upright(ax: Axes, at: float, room: float) -> None:
    ax.axvline(at, color=INK, label="decision plane")
    if room > 0:
        ax.axvspan(at - room, at + room, color=CONE, alpha=0.15, lw=0, label=f"margin {room:.3g}")


def _on_a_line(ax: Axes, study: Study, chosen: Array | None) -> Array:
    if plane := _plane(study, chosen):
        _upright(ax, plane[0][0] * plane[1], plane[2])
    ax.set(xlabel=plain(study.names[0]), yticks=[], ylim=(-1, 2))
    return np.column_stack([study.space.inputs(study.drawn)[:, 0], study.space.labels[study.drawn]])


def _in_the_plane(ax: Axes, study: Study, chosen: Array | None) -> Array:
    points = study.space.inputs(study.drawn)[:, :2]
    near_origin = (abs(points).min(axis=0) <= np.ptp(points, axis=0) / 2).all()
    limits = style.frame(ax, np.vstack([points, [0, 0]]) if near_origin else points)
    ax.set(xlabel=plain(study.names[0]), ylabel=plain(study.names[1]))
    if not (plane := _plane(study, chosen)):
        return points
    normal, offset, room = plane
    along, size = normal[::-1] * [-1, 1], np.linalg.norm(limits[1] - limits[0])
    middle = offset * normal + along * (along @ limits.mean(axis=0))
    ends = middle + np.outer([-size, size], along)
    ax.plot(*ends.T, color=INK, label="decision plane")
    if room > 0:
        band = np.vstack([ends - room * normal, ends[::-1] + room * normal])
        ax.add_patch(Polygon(band, color=CONE, alpha=0.15, lw=0, label=f"margin {room:.3g}"))
    if ax.get_aspect() != "auto":  # on stretched axes a right angle would not look like one
        foot = offset * normal if near_origin else middle
        style.arrow(ax, foot, foot + normal * size / 8, INK)
        x, y = foot + normal * size / 6.8
        ax.text(x, y, "w", weight="bold", ha="center", va="center", clip_on=True)
    if near_origin and offset:
        label = f"threshold distance {abs(offset):.3g}"
        ax.plot(*np.outer([0, offset], normal).T, ":+", markevery=[0], color=SOFT, label=label)
    return points


def _projected(ax: Axes, study: Study, chosen: Array | None) -> Array:
    across, space = study.across(), study.space
    ax.set_xlabel(
        f"distance from the {'separating' if study.proof.separable else 'least-squares'} plane"
    )
    if study.proof.separable:
        _upright(ax, 0, room := float(abs(across).min()))
        if room < np.ptp(across) / 100:  # or the two classes would seem to touch
            low, high = np.floor(np.log10([room, float(abs(across).max())]))
            powers = 10 ** np.arange(high, low, -np.ceil((high - low + 1) / 3))
            ax.set_xscale("symlog", linthresh=10**low, linscale=0.5)
            ax.set_xticks([*-powers, 0, *powers[::-1]])
            ax.set_xlabel(f"{ax.get_xlabel()} (log scale)")
    if chosen is None:
        ax.set(ylabel="widest remaining direction", yticks=[])
        return np.column_stack([across, widest_spread(space.X[study.drawn], across)])
    ax.axhline(0, color=INK, linestyle="--", label="the given weights' plane")
    ax.set_ylabel("sum under the given weights")
    return np.column_stack([across, space.sums(chosen, study.drawn)])


def _conflict(ax: Axes, study: Study, points: Array) -> None:
    involved, labels = np.isin(study.drawn, study.conflict), study.space.labels[study.drawn]
    x, y = points[involved].T
    ax.scatter(x, y, s=170, facecolors="none", edgecolors=PROOF, zorder=4, label="in the conflict")
    if study.blend is None or study.space.n_columns == 1:
        return
    for label in (0, 1):
        hull = points[involved & (labels == label)]
        if len(hull) > 3:
            hull = hull[ConvexHull(hull, qhull_options="QJ").vertices]
        colour = style.colour_of(label)
        ax.add_patch(Polygon(hull, facecolor=(colour, 0.12), edgecolor=colour, linestyle=":"))
    x, y = study.blend @ points
    ax.scatter(x, y, s=45, marker="D", color=PROOF, zorder=5, label="where the hulls meet")
