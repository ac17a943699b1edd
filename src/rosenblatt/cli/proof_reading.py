"""How `check` reads its files, in a form that a certificate carries to `verify`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self, Union, get_args, get_origin, get_type_hints

from rosenblatt.cli.options import Columns, Reading
lazy from rosenblatt.core.threads import thread_count
lazy from rosenblatt.pipeline.exact import ExactData, read_exact


def _given(options: Columns | Reading) -> dict[str, Any]:
    pairs = ((field, getattr(options, field.name)) for field in fields(options))
    return {field.name: value for field, value in pairs if value not in (field.default, [])}


def _fits(value: Any, hint: Any) -> bool:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Union:
        return any(_fits(value, part) for part in parts)
    if origin is list:
        return isinstance(value, list) and all(_fits(item, parts[0]) for item in value)
    return value in parts if origin is Literal else isinstance(value, hint)


@dataclass(frozen=True)
class ProofReading:
    columns: Columns
    reading: Reading
    logistic: bool

    def read(self, data: Sequence[str], bias: bool, jobs: int | None) -> ExactData:
        options = self.columns.options(self.reading)
        return read_exact(data, options, thread_count(jobs), self.logistic, bias)

    def record(self) -> dict[str, Any]:
        logistic = {"logistic": True} if self.logistic else {}
        return _given(self.columns) | _given(self.reading) | logistic

    @classmethod
    def from_record(cls, record: Any, reading: Reading, label: str | None) -> Self | None:
        """None if the record is malformed. What the user says of the file overrides it."""
        columns, files = get_type_hints(Columns), get_type_hints(Reading)
        hints = columns | files | {"logistic": bool}
        if not isinstance(record, dict) or not all(
            name in hints and _fits(value, hints[name]) for name, value in record.items()
        ):
            return None
        record = record | _given(reading) | _given(Columns(label=label))
        return cls(
            Columns(**{name: record[name] for name in columns if name in record}),
            Reading(**{name: record[name] for name in files if name in record}),
            record.get("logistic", False),
        )
