"""Pictures as arrays of grey levels, and back. Pillow comes with the `plot` extra."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.core.atomic import atomic_write
from rosenblatt.core.errors import InputError, needs_extra
from rosenblatt.core.rows import Array
from rosenblatt.files.sources import Source

MOST_PIXELS = 1 << 26
FORMATS = {
    **{f".{name.lower()}": name for name in ("PNG", "BMP", "GIF", "TIFF", "JPEG", "WEBP")},
    **dict.fromkeys((".pbm", ".pgm", ".ppm", ".pnm"), "PPM"),
    ".tif": "TIFF",
    ".jpg": "JPEG",
}
_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*")
_ONE_INK, _WHITE_INK = 16, 240  # grey levels: the most that one ink varies, and the least of white


class Picture(NamedTuple):
    grey: Array  # uint8, (height, width), as on white paper; on black, if drawn in white
    opaque: Array  # everywhere in a drawing of one ink, whose transparency is its background
    frames: int


def is_image(source: Source) -> bool:
    with source.open() as stream:
        return Path(source.name).suffix.lower() in FORMATS or stream.read(6).startswith(_SIGNATURES)


def read_picture(source: Source, size: tuple[int, int] | None = None) -> Picture:
    """The first frame, turned upright, and scaled to `size` (width, height) if that is given."""
    with needs_extra("plot"):
        from PIL import Image, ImageOps

    with source.open() as stream, warnings.catch_warnings(action="ignore"):
        try:
            opened = Image.open(stream, formats=sorted(set(FORMATS.values())))
            if opened.width * opened.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            frames, image = getattr(opened, "n_frames", 1), ImageOps.exif_transpose(opened)
            if image.mode[0] in "IF":  # Pillow's own conversion clips these at 255
                levels = np.nan_to_num(np.asarray(image, np.float32))
                white = next((top for top in (1, 255) if levels.max() <= top), 65535)
                image = Image.fromarray(np.rint(levels.clip(0, white) * 255 / white).astype("u1"))
            is_plain = image.mode in ("1", "L", "RGB") and "transparency" not in image.info
            image = image.convert("L") if is_plain else image.convert("RGBA").convert("LA")
        except Image.DecompressionBombError:
            raise InputError(
                f"{source.name} has over {MOST_PIXELS:,} pixels. Scale it down."
            ) from None
        except OSError, ValueError, SyntaxError, EOFError:
            raise InputError(
                f"{source.name} is cut short, damaged or not a picture. "
                "Save it again as PNG, BMP, GIF, TIFF, JPEG, WebP or PBM."
            ) from None
    if is_plain:
        grey = np.asarray(image.resize(size, Image.Resampling.BOX) if size else image)
        return Picture(grey, np.ones(grey.shape, bool), frames)
    return Picture(*_on_paper(image, size), frames)


def _on_paper(image: Any, size: tuple[int, int] | None) -> tuple[Array, Array]:
    from PIL import Image

    grey, alpha = image.split()
    ink = np.asarray(grey)[np.asarray(alpha) > 127]
    is_drawing = 0 < ink.size < grey.width * grey.height and np.ptp(ink) <= _ONE_INK
    paper = 0 if is_drawing and ink.min() >= _WHITE_INK else 255
    grey = Image.composite(grey, Image.new("L", grey.size, paper), alpha)
    if size:
        grey, alpha = (band.resize(size, Image.Resampling.BOX) for band in (grey, alpha))
    return np.asarray(grey), (np.asarray(alpha) > 127) | is_drawing


def write_picture(path: Path, white: Array) -> None:
    """Black and white, in the format that the file's suffix names."""
    with needs_extra("plot"):
        from PIL import Image

    with atomic_write(path) as stream:
        Image.fromarray(white).save(stream, FORMATS[path.suffix.lower()], lossless=True)
