"""Spark and MySQL put a backslash before a quote inside a cell, where CSV doubles the quote."""

import csv
from collections.abc import Sequence
from functools import partial

from rosenblatt.files.dialect import Dialect, sniff

_LINES_TO_JUDGE = 50


def _unescaped(data: bytes) -> bytes:
    """Of the same length. Two backslashes stay two, as they would in a file with no such quote."""
    return b"\\\\".join(part.replace(b'\\"', b'""') for part in data.split(b"\\\\"))


def _is_whole(line: bytes, delimiter: str, fields: int) -> bool:
    try:
        return (
            len(next(csv.reader([line.decode(errors="replace")], delimiter=delimiter, strict=True)))
            == fields
        )
    except csv.Error:
        return False


def _is_escaped(data: bytes, dialect: Dialect) -> bool:
    """Whether more of its lines are whole only once unescaped than only as they are."""
    marked = [line for line in data.split(b"\n") if b'\\"' in line][:_LINES_TO_JUDGE]
    whole = partial(_is_whole, delimiter=dialect.delimiter, fields=dialect.fields)
    return sum(whole(_unescaped(line)) - whole(line) for line in marked) > 0


class Quoting:
    """A file's way with quotes. The first text with a backslash before one decides for all."""

    def __init__(self, start: bytes, delimiter: str | None, names: Sequence[str]) -> None:
        self._start, self._delimiter, self._names = start, delimiter, names
        self._is_escaped: bool | None = None

    def as_csv(self, data: bytes) -> bytes:
        # Looking for one byte is many times faster than looking for two.
        if self._is_escaped is None and b"\\" in data and b'\\"' in data:
            dialect = sniff(_unescaped(self._start).decode(), self._delimiter, self._names)
            self._is_escaped = _is_escaped(data, dialect)
        return _unescaped(data) if self._is_escaped else data
