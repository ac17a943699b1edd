"""A text file, compressed or not, as blocks of whole UTF-8 lines that end in a line feed."""

import codecs
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

import numpy as np
from xopen import xopen
lazy import charset_normalizer

from rosenblatt.core.errors import InputError
from rosenblatt.files.chunks import place
from rosenblatt.files.sources import Source
from rosenblatt.files.wide_reads import count_bytes

BLOCK_SIZE = 1 << 22
MAX_LINE = 1 << 26


class Block(NamedTuple):
    data: bytes
    first_line: int
    line_count: int
    progress: float


def _whole_lines(stream: BinaryIO, size: int, can_seek: bool) -> bytes:
    """Ending on a line spares the copies that carrying a part of one would take."""
    if not can_seek:
        return stream.read(size) + stream.readline(size)
    start = stream.tell()
    stream.seek(start + size)
    size += len(stream.readline(size))
    stream.seek(start)
    return stream.read(size)


def _decompressed(source: Source, size: int) -> Iterator[tuple[bytes, float]]:
    total = max(1, source.size)
    with source.open() as raw:
        try:
            with xopen(raw, "rb", threads=0) as stream:
                while data := _whole_lines(stream, size, can_seek=stream is raw):
                    yield data, raw.tell() / total
        except Exception as error:  # each compression library has its own
            raise InputError(f"{source.name} is cut short or damaged: {error}.") from error


def _guess_encoding(source: Source, data: bytes, is_whole: bool) -> str:
    # Part of a file may end inside a character, so the sample stops before a line end or space.
    end = len(data) if is_whole else max(data.rfind(b"\n"), data.rfind(b"\r"), data.rfind(b" "))
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    sample = data[: end - end % 2 * is_utf16]
    matches = charset_normalizer.from_bytes(
        sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=2, preemptive_behaviour=False
    )
    fitting = [name for match in matches for name in match.could_be_from_charset]
    if not fitting:
        raise InputError(
            f"{source.name} is not UTF-8, UTF-16 or Windows-1252 text. Name its --encoding."
        )
    return "utf_8" if "utf_8" in fitting else fitting[0]


def _utf8(source: Source, encoding: str | None, size: int) -> Iterator[tuple[bytes, float]]:
    decoder = None
    for data, progress in _decompressed(source, size):
        # ASCII needs neither a guess nor decoding. Unlike bytes.isascii, NumPy frees the GIL.
        if encoding is None and np.frombuffer(data, np.uint8).max() > 127:
            encoding = _guess_encoding(source, data, len(data) < size)
        if encoding is not None:
            try:
                decoder = decoder or codecs.getincrementaldecoder(encoding)()
                data = decoder.decode(data, len(data) < size).encode()
            except (UnicodeError, LookupError) as error:
                raise InputError(f"{source.name}: {error}. Name its --encoding.") from None
        yield data, progress


def _after_last_line(data: bytes) -> int:
    return data.rfind(b"\n") + 1


def text_blocks(
    source: Source,
    encoding: str | None,
    size: int | None = None,
    cut: Callable[[bytes], int] = _after_last_line,
) -> Iterator[Block]:
    """`cut` says how much of some text may form a block; the rest joins the next one."""
    rest, line, ended_in_return = b"", 1, False
    for data, progress in _utf8(source, encoding, size or BLOCK_SIZE):
        if ended_in_return:
            data = data.removeprefix(b"\n")
        ended_in_return = data.endswith(b"\r")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        data = rest + data if rest or line > 1 else data.removeprefix(codecs.BOM_UTF8)
        if progress >= 1 and len(data) < (size or BLOCK_SIZE):  # keep a small file in one block
            rest = data
            continue
        end = cut(data)
        rest = data[end:]
        if end:
            count = count_bytes(data, b"\n", end)
            yield Block(data[:end], line, count, progress)
            line += count
        if len(rest) > MAX_LINE:
            raise InputError(f"{place(source.name, line)} is over the limit of 64 MiB a line.")
    if rest := rest.removesuffix(b"\x1a"):  # the end-of-file mark of DOS
        rest = rest if rest.endswith(b"\n") else rest + b"\n"
        yield Block(rest, line, count_bytes(rest, b"\n"), 1.0)
