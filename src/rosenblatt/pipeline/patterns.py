"""Files as the patterns of a memory, and its states as files again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from rosenblatt.core.errors import InputError
from rosenblatt.core.memory import require_memory
from rosenblatt.core.rows import Array
from rosenblatt.files.images import Picture, read_picture
from rosenblatt.files.sources import Source


class Patterns(NamedTuple):
    """Patterns to store, or cues."""

    on: Array  # bool, one a row
    names: list[str]
    notes: list[str]
    known: Array | None = None
    partial: Array | None = None  # the cues in which the user marked something as unknown
    labels: Sequence[str] = ()  # what each cue of a table has in the column of names


@dataclass(frozen=True)
class PictureLayout:
    """One unit for each pixel. It is on where the grey level is above `threshold`."""

    width: int
    height: int
    threshold: float
    scales: bool = False  # whether a picture of another size is scaled to fit
    off = 0

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        size = int(values["width"]), int(values["height"])
        return cls(*size, float(values["threshold"]), bool(values["scales"]))

    def to_json(self) -> dict[str, Any]:
        return vars(self)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.height, self.width

    def read(self, source: Source, notes: list[str], remedy: str) -> Picture:
        picture = read_picture(source, (self.width, self.height) if self.scales else None)
        if picture.grey.shape != self.shape:
            height, width = picture.grey.shape
            raise InputError(
                f"{source.name} is {width} x {height}, and the memory's pictures are "
                f"{self.width} x {self.height}. {remedy}"
            )
        if picture.frames > 1:
            notes.append(f"{source.name} has {picture.frames:,} frames. Only the first is used.")
        return picture

    def cues(
        self, sources: Sequence[Source], mask: Source | None, are_stored: Callable[[Array], Array]
    ) -> Patterns:
        """Pixels that are white in `mask` are unknown.

        So are transparent ones, unless the cue is a stored picture with them as its background.
        """
        notes, remedy = list[str](), "Scale it, or store the pictures with --size."
        require_memory(8 * len(sources) * self.width * self.height, "The cues", "Give fewer.")
        on, known = np.empty((2, len(sources), *self.shape), bool)
        for at, source in enumerate(sources):
            picture = self.read(source, notes, remedy)
            on[at], known[at] = picture.grey > self.threshold, picture.opaque
        if len(holed := np.flatnonzero(~known.all(axis=(1, 2)))):
            known[holed[are_stored(on[holed])]] = True
        if mask:
            known &= self.read(mask, notes, remedy).grey < 128
        names = [source.name for source in sources]
        return Patterns(on, names, notes, known, ~known.all(axis=(1, 2)))


def picture_patterns(
    sources: Sequence[Source], threshold: float | None, size: tuple[int, int] | None
) -> tuple[Patterns, PictureLayout]:
    width, height = size or read_picture(sources[0]).grey.shape[::-1]
    require_memory(8 * len(sources) * width * height, "The pictures", "Give a smaller --size.")
    layout, notes = PictureLayout(width, height, 0, size is not None), list[str]()
    grey = np.empty((len(sources), height, width), np.uint8)
    for at, source in enumerate(sources):
        grey[at] = layout.read(source, notes, f"Pass --size {width}x{height} to scale them.").grey
    darkest, lightest = int(grey.min()), int(grey.max())
    if threshold is None:
        threshold = (darkest + lightest) / 2 if darkest < lightest else 127.5
    elif not darkest <= threshold < lightest:
        raise InputError(
            f"--threshold {threshold:g} leaves every picture blank: their grey levels run from "
            f"{darkest} to {lightest}."
        )
    if ((darkest < grey) & (grey < lightest)).any():
        notes.append(
            f"Stored in black and white: white is a grey level above {threshold:g} of 255."
        )
    names = [Path(source.name).name for source in sources]
    if len(set(names)) < len(names):
        names = [source.name for source in sources]
    return Patterns(grey > threshold, names, notes), replace(layout, threshold=threshold)
