"""Weight space, where each row is a plane and the weights are a point."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon
from mpl_toolkits.mplot3d.art3d import Poly3DCollection  # type: ignore[import-untyped]
from scipy import linalg

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.perceptron.geometry_regions import in_order, region_faces
from rosenblatt.report.plots import style
from rosenblatt.report.plots.style import CONE, GENEROUS, INK, PROOF, plain
from rosenblatt.report.study import Study

_MOST_PLANES, _MOST_ARROWS = 30, 12
_REGIONS = ((False, CONE, "feasible cone"), (True, GENEROUS, "generously feasible"))


def plot_weight_space(
    study: Study,
    ax: Axes | None = None,
    *,
    path: bool = True,
    marks: Mapping[str, Any] | None = None,
) -> Axes:
    """The cases' planes, the feasible cone, the generous region and the path of learning.

    Three weights need axes with projection="3d". More are shown in the slice through the origin,
    the separating weights and the last weights of the trace. `marks` names more points to draw.
    """
    space = study.space
    if space.dimensions == 1:
        raise InputError("One weight has no picture. Add a column or a bias.")
    axes: Axes = style.axes(ax, "3d" if space.dimensions == 3 else None)
    if (axes.name == "3d") != (space.dimensions == 3):
        raise InputError('Axes with projection="3d" are for three weights, which need them.')
    named = {plain(name): space.point(point) for name, point in (marks or {}).items()}
    reach = max([study.reach, *(1.15 * float(linalg.norm(point)) for point in named.values())])
    points = {"path": study.trace.path} if path else {}
    if path and study.audit and linalg.norm(study.audit.target) < reach:
        points["target"] = study.audit.target[None]
    points["marks"] = np.reshape(list(named.values()), (-1, space.dimensions))
    if space.dimensions > 3:
        points = {part: study.turned(each) for part, each in points.items()}
    shown = np.vstack([*points.values(), np.zeros(points["marks"].shape[1])])
    (_solid if space.dimensions == 3 else _flat)(axes, study, shown, reach)
    if path:
        trail = points["path"]
        line, width = (".-", 1) if len(trail) < 40 else ("-", 0.6)
        axes.plot(*trail.T, line, color=INK, lw=width, zorder=6, label="path of learning")
        axes.plot(*trail[:1].T, "o", color=INK, mfc="white", zorder=7, label="start")
        axes.plot(*trail[-1:].T, "o", color=INK, zorder=7, label="end")
    if "target" in points:
        axes.plot(
            *points["target"].T, "*", ms=13, color=GENEROUS, mec="w", zorder=7, label="target"
        )
    for name, point in zip(named, points["marks"], strict=True):
        axes.plot(*point[:, None], "D", ms=5, color=PROOF, zorder=8)
        axes.text(
            *point, f"{name}\n", color=INK, ha="center", va="bottom", linespacing=0.4, zorder=8
        )  # type: ignore[call-arg]
    style.key(axes)
    return axes


def _tightest(study: Study, most: int) -> Array:
    """The rows whose planes are drawn: those of the conflict, or those that shape the cone."""
    space, drawn = study.space, study.drawn
    angles = abs(study.across()) / np.sqrt(space.squared_lengths[drawn]).clip(1e-300)
    rows: Array = drawn[np.lexsort((angles, ~np.isin(drawn, study.conflict)))[:most]]
    return rows


def _slice(study: Study) -> Array:
    if study.space.dimensions == 2:
        return np.eye(2)
    axes, triangle = np.linalg.qr(np.column_stack([study.reference, study.trace.path[-1]]))
    return np.asarray(axes.T * np.where(triangle.diagonal() < 0, -1, 1)[:, None])


def _flat(ax: Axes, study: Study, shown: Array, reach: float) -> None:
    space, basis = study.space, _slice(study)
    axis = basis @ study.reference / linalg.norm(study.reference)
    size = reach / 6
    style.frame(ax, np.vstack([shown, 0.8 * reach * axis, [size, size], [-size, -size]]), 0.08)
    for generous, colour, label in _REGIONS if study.proof.separable else ():
        walls, lid = region_faces(space, study.reference, 3 * reach, generous=generous, basis=basis)
        if walls:
            outline = in_order(np.vstack(walls + lid))
            ax.add_patch(Polygon(outline, color=colour, alpha=0.2 + 0.2 * generous, label=label))
    rows = _tightest(study, _MOST_PLANES)
    normals = space.sums(basis, rows) * space.signs[rows, None]
    for normal, side in zip(normals, space.labels[rows], strict=True):
        if length := linalg.norm(normal):
            colour, along = style.colour_of(side), normal[::-1] * [-1, 1] / length
            ax.axline((0, 0), tuple(along * reach), color=colour, lw=0.8, alpha=0.6)
            if len(rows) <= _MOST_ARROWS:
                foot = along * size * (2 * np.sign(along @ axis) if along @ axis else 2)
                style.arrow(ax, foot, foot + normal / length * size / 2.2, colour)
    for side, name in enumerate(space.classes):
        ax.plot(
            [], [], color=style.colour_of(side), lw=0.8, label=f"a row of {style.class_name(name)}"
        )
    if space.dimensions == 2:
        names = _weight_names(study)
        ax.set(xlabel=names[0], ylabel=names[1], title="Weight space")
    else:
        kind = "separating" if study.proof.separable else "least-squares"
        ax.set(xlabel=f"along the {kind} weights", ylabel="away from them")
        ax.set_title(f"Weight space: a slice of {space.dimensions:,} weights")


def _weight_names(study: Study) -> list[str]:
    return [f"weight on {plain(name)}" for name in study.names] + ["bias"]


def _solid(ax: Any, study: Study, shown: Array, reach: float) -> None:
    space, parts = study.space, [shown]
    ax.computed_zorder = False
    for generous, colour, label in _REGIONS if study.proof.separable else ():
        walls, lid = region_faces(space, study.reference, reach, generous=generous)
        if walls:
            fill = colour, 0.13 + 0.15 * generous
            ax.add_collection3d(Poly3DCollection(lid, facecolor=fill, lw=0))
            closed = [np.vstack([wall, wall[0]]) for wall in walls]
            sides = Poly3DCollection(closed, facecolor=fill, edgecolor=colour, lw=0.7, label=label)
            ax.add_collection3d(sides)
            parts += walls + lid
    if len(parts) == 1:  # there is no cone, so show the planes that leave no room for one
        turn = np.linspace(0, 2 * np.pi, 60)
        rows = _tightest(study, len(study.conflict) or 4)
        for normal, side in zip(space.normals(rows), space.labels[rows], strict=True):
            circle = np.column_stack([np.cos(turn), np.sin(turn)])
            parts.append(disc := 0.8 * reach * circle @ linalg.null_space([normal]).T[:2])
            colour = style.colour_of(side)
            ax.add_collection3d(Poly3DCollection([disc], fc=(colour, 0.07), ec=colour, lw=0.7))
            ax.quiver(0, 0, 0, *normal, length=reach / 2, normalize=True, color=colour)
    corners = np.vstack(parts)
    middle, half = (corners.min(0) + corners.max(0)) / 2, np.ptp(corners, axis=0).max() / 2
    for letter, centre, name in zip("xyz", middle, _weight_names(study), strict=False):
        ax.set(**{f"{letter}lim": (centre - half, centre + half), f"{letter}label": name})
    ax.grid(False)
    ax.locator_params(nbins=4)
    ax.set_box_aspect((1, 1, 1), zoom=0.92)
    side_on = np.degrees(np.arctan2(*study.reference[1::-1])) - 65
    ax.view_init(elev=20, azim=side_on // 90 * 90 + np.clip(side_on % 90, 30, 60))  # clear of axes
    ax.set_title("Weight space")
