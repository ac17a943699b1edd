"""What each column of a table is, judged from a sample of its rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pyarrow.compute as pc

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.core.spellings import LABEL_NAMES, TEXT_NAMES, looks_numeric, name_key
from rosenblatt.core.strings import Strings, as_text, without_marks
from rosenblatt.core.wording import listed
from rosenblatt.features.columns import FEATURES, NUMERIC, Column, ColumnChoices, Kind, find_columns
from rosenblatt.features.dates import day_comes_first, parse_dates
from rosenblatt.features.measuring import measured
from rosenblatt.features.numbers import (
    CELLS_AT_ONCE,
    Numbers,
    as_mask,
    parse_numbers,
    plain_block,
    plain_numbers,
)
from rosenblatt.files.chunks import TableChunk

_CELLS_TO_JUDGE = 1000
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid)|index|idx|row|rownames|no\.?|#|unnamed: \d+)"
    r"|__index_level_\d+__|.*[a-z]I[dD]"
)
_NUMBER_OR_DATE = (
    r"^(?:[^a-z]*|[a-z]{1,9}\b.*|q)[0-9\x{ff10}-\x{ff19}]|^true$|^false$"  # how one may begin
)
_WORD_BREAK = r"\s+|[\x{e00}-\x{109f}\x{1780}-\x{17ff}\x{2e80}-\x{9fff}]"


def _distinct(cells: Any) -> int:
    return int(pc.count_distinct(cells).as_py())


def _is_unique(cells: Any) -> bool:
    """Whether each row has its own value, but for a few gaps and slips."""
    present = cells.filter(without_marks(cells).is_valid())
    return len(present) >= 0.9 * len(cells) and _distinct(present) >= 0.999 * len(present)


def _is_mostly(numbers: Numbers, cells: Strings) -> bool:
    """Whether the cells that did not parse are slips or notes, rather than other categories."""
    dirty = int(numbers.dirty.sum())
    if dirty <= max(1, len(cells) // 20) and len(cells) >= 4 * dirty:
        return True
    return _distinct(cells.filter(~numbers.dirty)) > 5 * _distinct(cells.filter(numbers.dirty))


def _judged(cells: Any) -> Strings:
    step = max(1, (len(cells) - cells.null_count) // _CELLS_TO_JUDGE)
    some = without_marks(cells.drop_null()[::step]).drop_null()
    return (
        some if len(some) > 100 or step == 1 else without_marks(cells).drop_null()[:_CELLS_TO_JUDGE]
    )


def _kind_of(cells: Any) -> Kind:
    some = _judged(cells)
    if not len(some):
        return "category"  # so that any value further on is still used
    short = pc.mean(pc.binary_length(some)).as_py() < 40
    if short and pc.mean(pc.match_substring_regex(some, _NUMBER_OR_DATE)).as_py() > 0.2:
        if _is_mostly(parse_numbers(some), some):
            return "number"
        if _is_mostly(parse_dates(some, day_first=True), some):
            return "date"
    words = (
        1
        + pc.mean(
            pc.count_substring_regex(pc.utf8_slice_codeunits(some, 0, 100), _WORD_BREAK)
        ).as_py()
    )
    variety = _distinct(some)
    if words >= 5 or (variety > len(some) / 2 and words >= (1.8 if variety > 20 else 3)):
        return "text"
    return (
        "identifier" if variety >= max(20, 0.99 * len(some)) and _is_unique(cells) else "category"
    )


def _is_coordinate(cells: Any) -> bool:
    return _distinct(cells) > 20 and bool((parse_numbers(_judged(cells)).values % 1 > 0).any())


def _find_label(sample: TableChunk, taken: dict[str, Kind]) -> str:
    names = [name for name in sample.columns if name not in taken]
    for usual in LABEL_NAMES:
        found = [name for name in names if name_key(name) == usual]
        if found and not (
            usual == "y" and len(names) > 2 and _is_coordinate(sample.columns[found[0]])
        ):
            return found[0]
    if names and not sample.has_header:
        text_last = len(names) == 2 and _kind_of(sample.columns[names[1]]) == "text"
        return names[0] if text_last and _kind_of(sample.columns[names[0]]) != "text" else names[-1]
    counts = {name: _distinct(sample.columns[name]) for name in names[:500]}
    few = [name for name in counts if 1 < counts[name] <= max(2, len(sample) / 10)]
    few.sort(key=counts.__getitem__)
    candidates = [f"{name} ({counts[name]:,} values)" for name in few] or names
    raise InputError(
        f"{sample.source}: name the label with --label. Candidates: {listed(candidates)}."
    )


def _chosen_kinds(sample: TableChunk, choices: ColumnChoices) -> dict[str, Kind]:
    names = list(sample.columns)
    kinds: dict[str, Kind] = {}
    said: dict[Kind, Sequence[str]] = {
        "label": [choices.label] if choices.label else [],
        "weight": [choices.weight] if choices.weight else [],
        "ignored": choices.ignore,
        "number": choices.numeric,
        "category": choices.categorical,
        "text": choices.text,
    }
    for kind, wanted in said.items():
        several = kind not in ("label", "weight")
        for name in (name for one in wanted for name in find_columns(one, names, several=several)):
            if kinds.setdefault(name, kind) != kind:
                raise InputError(f"Column {name} is named twice: as {kinds[name]} and as {kind}.")
    if not choices.label:
        kinds[_find_label(sample, kinds)] = "label"
    return {**dict.fromkeys(sample.text_columns, "text"), **kinds}


def _kind_of_numbers(name: str, values: Array, is_unnamed_first: bool) -> Kind:
    if (values > np.floor(values)).any():
        return "number"
    rows = np.flatnonzero(~np.isnan(values))
    if len(values := values[rows]) < 3:
        return "number"
    steps = np.diff(values)  # a gap may stand for a number, or be a row that was not counted
    counts_rows = values[0] in (0, 1) and bool(((steps == 1) | (steps == np.diff(rows))).all())
    if not (_IDENTIFIER_NAME.fullmatch(name) or is_unnamed_first):
        return "identifier" if counts_rows and len(values) >= 30 else "number"
    return "identifier" if len(np.unique(values)) >= 0.95 * len(values) else "category"


def _fractions(sample: TableChunk, names: Sequence[str], standardise: bool) -> Iterator[Column]:
    """Those of the columns that are plainly measurements, judged many at a time."""
    names = [name for name in names if len(sample) and looks_numeric(str(sample.columns[name][0]))]
    size = CELLS_AT_ONCE // max(1, len(sample))
    for start in range(0, len(names), size) if size > 1 else ():
        group = [Column(name, "number") for name in names[start : start + size]]
        values = plain_block([sample.columns[column.name] for column in group], sample.decimal)
        if values is not None:
            has_fraction = (values > np.floor(values)).sum(axis=1)
            yield from compress(measured(group, values, standardise), has_fraction)


def _planned(name: str, sample: TableChunk, kind: Kind | None, standardise: bool) -> Column:
    cells = sample.columns[name]
    plain = plain_numbers(cells[:20], sample.decimal) and plain_numbers(cells, sample.decimal)
    is_plain = plain is not None and not np.isnan(plain.values).all()
    column = Column(name, kind or ("number" if is_plain else _kind_of(cells)))
    if kind is None and column.kind in ("category", "identifier") and name_key(name) in TEXT_NAMES:
        return Column(name, "text")
    if kind is None and column.kind == "category" and _IDENTIFIER_NAME.fullmatch(name):
        return Column(name, "identifier" if _is_unique(cells) else "category")
    if column.kind not in NUMERIC:
        return column
    if column.kind == "date":
        column = replace(
            column,
            day_first=day_comes_first(cells) if sample.day_first is None else sample.day_first,
        )
    values = (plain if plain and column.kind == "number" else column.numbers(cells, sample)).values
    if kind is None and column.kind == "number":
        unnamed_first = sample.has_header and name == "column 1"
        if (refined := _kind_of_numbers(name, values, unnamed_first)) != "number":
            return Column(name, refined)
    return measured([column], values[np.newaxis], standardise)[0]


def _all_planned(sample: TableChunk, kinds: dict[str, Kind], standardise: bool) -> list[Column]:
    unsaid = [name for name in sample.columns if name not in kinds]
    settled = {column.name: column for column in _fractions(sample, unsaid, standardise)}
    return [
        settled.get(name) or _planned(name, sample, kinds.get(name), standardise)
        for name in sample.columns
    ]


def plan_columns(sample: TableChunk, choices: ColumnChoices, standardise: bool) -> list[Column]:
    kinds = _chosen_kinds(sample, choices)
    columns = _all_planned(sample, kinds, standardise)
    (label,) = (sample.columns[name] for name, kind in kinds.items() if kind == "label")
    labelled = np.flatnonzero(as_mask(pc.not_equal(as_text(label), "")))
    if 0 < len(labelled) < len(sample):  # the other rows, such as subtotals, are not learned from
        sample = sample.take(labelled)
        pairs = zip(columns, _all_planned(sample, kinds, standardise), strict=True)
        columns = [early if early.kind == "identifier" else late for early, late in pairs]
    if not any(column.kind in FEATURES for column in columns):  # what looked like an id is the data
        for at, column in enumerate(columns):
            if column.kind == "identifier":
                kind: Kind = (
                    "number" if _kind_of(sample.columns[column.name]) == "number" else "text"
                )
                columns[at] = _planned(column.name, sample, kind, standardise)
    if not any(column.kind in FEATURES for column in columns):
        raise InputError(
            f"{sample.source} has no column to learn from besides the label. "
            "If it has more, name its --delimiter or --format."
        )
    return columns


def misjudged(early: Column, overall: Column) -> bool:
    """Whether a plan made from the start of the data is wrong for the whole of it."""
    if early.kind not in NUMERIC or overall.kind not in NUMERIC:
        return early.kind != overall.kind and (early.kind in NUMERIC or overall.kind in NUMERIC)
    return (
        early.kind != overall.kind
        or overall.flags_missing > early.flags_missing
        or not set(overall.stray_sides) <= set(early.stray_sides)
        or abs(overall.centre - early.centre) > 2 * early.scale
        or not 1 / 4 < overall.scale / early.scale < 4
    )
