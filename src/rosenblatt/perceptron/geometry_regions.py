"""The outline of the feasible cone, and of the generously feasible region inside it."""

import numpy as np
from scipy import linalg
from scipy.spatial import HalfspaceIntersection, QhullError

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.perceptron.geometry import WeightSpace

_AT_ONCE = 200  # planes that join the working set in a round
_BALL_FACETS = 300


def region_faces(
    space: WeightSpace,
    inside: Array,
    reach: float,
    *,
    generous: bool = False,
    basis: Array | None = None,
) -> tuple[list[Array], list[Array]]:
    """The region within about `reach` of the origin: its walls, and the lid that cuts it off.

    Each face is an array of corners in order: a polygon for three weights, a segment for two.
    `inside` is any feasible point. With more weights, `basis` holds two or three orthonormal rows
    that span a slice through `inside`, and the corners are in its coordinates. There are no faces
    if the region starts beyond `reach` on the ray through `inside`, or is too thin for floats.
    """
    basis = np.eye(min(4, space.dimensions), space.dimensions) if basis is None else basis
    if len(basis) not in (2, 3):
        raise InputError("An outline needs two or three weights, or a basis of as many rows.")
    normals = space.sums(basis) * space.signs[:, None]
    offsets = space.squared_lengths / reach if generous else np.zeros(len(space))
    ray = basis @ inside / linalg.norm(basis @ inside)
    if not (slacks := normals @ ray).min() > 0 or (entry := (offsets / slacks).max()) >= 1:
        return [], []
    centre = ray * (1 + entry) / 2
    planes = np.column_stack([-normals, offsets]) / (normals @ centre - offsets)[:, None]
    ball = _ball(len(basis))
    try:
        solid = _intersection(planes, ball, centre)
    except QhullError:
        return [], []
    corners: dict[int, list[Array]] = {}
    for corner, meeting in zip(solid.intersections, solid.dual_facets, strict=True):
        for plane in meeting:
            corners.setdefault(plane, []).append(corner * reach)
    faces = {plane: in_order(np.array(points)) for plane, points in corners.items()}
    return (
        [face for plane, face in faces.items() if plane >= len(ball)],
        [face for plane, face in faces.items() if plane < len(ball)],
    )


def in_order(corners: Array) -> Array:
    """The corners of a flat convex polygon, in the order in which one walks round it."""
    centred = corners - corners.mean(axis=0)
    across, up = np.linalg.svd(centred)[2][:2] @ centred.T
    order: Array = np.argsort(np.arctan2(up, across))
    return corners[order]


def _ball(dimensions: int) -> Array:
    """Planes that touch the unit ball all over."""
    count = np.arange(_BALL_FACETS) + 0.5
    angles = count * np.pi * (3 - 5**0.5)
    heights = 2 * count / _BALL_FACETS - 1 if dimensions == 3 else 0 * count
    ring = np.sqrt(1 - heights**2)
    normals = [ring * np.cos(angles), ring * np.sin(angles), heights][:dimensions]
    return np.column_stack([*normals, -np.ones(_BALL_FACETS)])


def _intersection(planes: Array, ball: Array, centre: Array) -> HalfspaceIntersection:
    """Few planes shape the region, so add those that still cut it until none does."""
    working, depths = ball, np.einsum("ij,ij->i", planes, planes)
    while True:
        order = np.argsort(-depths)
        working = np.vstack([working, planes[order[:_AT_ONCE]]])
        planes = planes[order[_AT_ONCE:]]
        solid = HalfspaceIntersection(working, centre)
        corners = np.vstack([solid.intersections.T, np.ones(len(solid.intersections))])
        parts = np.array_split(planes, 1 + len(planes) // 4096)
        depths = np.concatenate([(part @ corners).max(axis=1) for part in parts])
        planes, depths = planes[depths > 1e-9], depths[depths > 1e-9]
        if not len(planes):
            return solid
