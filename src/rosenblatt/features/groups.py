"""Groups that move the inputs about, held as a few generators and never listed in full."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
lazy from scipy import sparse

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array

MOVES = ("shift", "flip", "rotate", "permute")


def parse_shape(text: str) -> tuple[int, int]:
    """From "28x28", or from "16" for a single row."""
    found = re.fullmatch(r"\s*(?:([1-9]\d{0,8})\s*[x\u00d7,]\s*)?([1-9]\d{0,8})\s*", text.lower())
    if not found:
        raise InputError(f"--shape takes a height and a width, as in 28x28, not {text!r}.")
    return int(found[1] or 1), int(found[2])


def parse_moves(moves: str | Sequence[str]) -> list[str]:
    """From names, or lists of them with commas."""
    lists = [moves] if isinstance(moves, str) else moves
    names = [name.strip().lower() for text in lists for name in str(text).split(",")]
    if unknown := [name for name in names if name not in MOVES]:
        raise InputError(f"There is no move {unknown[0]!r}. Choose from {', '.join(MOVES)}.")
    return names


def image_group(moves: str | Sequence[str], shape: int | Sequence[int]) -> Array:
    """Generators of the group of these moves, for images that are stored row by row.

    "shift" wraps around in both directions, "flip" mirrors left and right, "rotate" is a quarter
    turn, and "permute" is every rearrangement. A single number as the shape is a ring of pixels.

    >>> image_group("shift", 4)
    array([[3, 0, 1, 2]])
    """
    sides = np.atleast_1d(shape)
    if sides.shape not in ((1,), (2,)) or sides.dtype.kind not in "iu" or sides.min() < 1:
        raise InputError(f"The shape must be (height, width) or a length, not {shape!r}.")
    pixels = np.arange(sides.prod()).reshape(-1, sides[-1])
    images = [image.ravel() for move in parse_moves(moves) for image in _moved(pixels, move)]
    return as_generators(images, pixels.size)


def _moved(pixels: Array, move: str) -> list[Array]:
    height, width = pixels.shape
    if move == "shift":
        return [np.roll(pixels, 1, axis) for axis in (0, 1) if axis or height > 1]
    if move == "flip":
        return [pixels[:, ::-1]]
    if move == "rotate":
        if height != width:
            raise InputError(
                f"A quarter turn needs a square image, not {height}x{width}. "
                "To turn a ring of pixels, use shift."
            )
        return [np.rot90(pixels)]
    line = pixels.ravel()  # a cycle and one swap generate every permutation
    return [np.roll(line, 1), np.append(line[1::-1], line[2:])]


def as_generators(generators: Any, n_inputs: int) -> Array:
    """Checked permutations, (count, n_inputs). A generator g takes the row x to x[g]."""
    problem = InputError(
        f"Each generator must list the column numbers from 0 to {n_inputs - 1:,} once each, "
        "in some order. image_group makes them for images."
    )
    try:
        table = np.array(list(generators))
    except TypeError, ValueError:
        raise problem from None
    if not len(table):
        return np.zeros((0, n_inputs), np.intp)
    table = np.atleast_2d(table)
    if table.shape[1:] != (n_inputs,) or table.dtype.kind not in "iu":
        raise problem
    if (np.sort(table, axis=1) != np.arange(n_inputs)).any():
        raise problem
    return table.astype(np.intp)


def orbits_of(images: Array) -> Array:
    """Each item's orbit, given where each generator sends it. Numbered by their first items."""
    count = images.shape[1]
    starts = np.arange(count + 1) * len(images)
    graph = sparse.csr_array((np.ones(images.size), images.T.ravel(), starts), (count, count))
    parts = sparse.csgraph.connected_components(graph, directed=False)[1]
    firsts = np.unique(parts, return_index=True)[1]
    return np.asarray(np.argsort(np.argsort(firsts))[parts])
