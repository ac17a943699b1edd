"""Spark and MySQL put a backslash before a quote inside a cell, where CSV doubles the quote."""

import csv
import io
from collections.abc import Sequence

from rosenblatt.files.dialect import Dialect, sniff


def _unescaped(data: bytes) -> bytes:
    """Of the same length. Two backslashes stay two, as they would in a file with no such quote."""
    return b"\\\\".join(part.replace(b'\\"', b'""') for part in data.split(b"\\\\"))


def _faults(data: bytes, dialect: Dialect) -> int:
    """How many records are malformed, or of the wrong length."""
    text = io.StringIO(data.decode(), newline="")
    records, count = csv.reader(text, delimiter=dialect.delimiter, strict=True), 0
    while True:
        try:
            for record in records:
                count += len(record) != dialect.fields
        except csv.Error:
            count += 1
        else:
            return count


class Quoting:
    """A file's way with quotes. The first text with a backslash before one decides for all."""

    def __init__(self, start: bytes, delimiter: str | None, names: Sequence[str]) -> None:
        self._start, self._delimiter, self._names = start, delimiter, names
        self._is_escaped: bool | None = None

    def as_csv(self, data: bytes) -> bytes:
        # Looking for one byte is many times faster than looking for two.
        if self._is_escaped is None and b"\\" in data and b'\\"' in data:
            dialect = sniff(_unescaped(self._start).decode(), self._delimiter, self._names)
            self._is_escaped = _faults(_unescaped(data), dialect) < _faults(data, dialect)
        return _unescaped(data) if self._is_escaped else data
