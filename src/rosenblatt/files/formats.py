"""Which reader a file needs, judged by its contents, since names are often .txt or .dat."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from rosenblatt.core.errors import InputError
from rosenblatt.core.kinds import resolve
from rosenblatt.core.spellings import TEXT_NAMES, name_key
from rosenblatt.files.chunks import Chunk, Parse, ReadOptions, TableChunk
from rosenblatt.files.sources import Source
from rosenblatt.files.text_blocks import text_blocks

# Imported on demand: each reader brings its own library.
_READERS = {
    "csv": "files.delimited:delimited_chunks",
    "tsv": "files.delimited:delimited_chunks",
    "xlsx": "files.sheets:sheet_chunks",
    "parquet": "files.typed:parquet_chunks",
    "jsonl": "files.typed:json_chunks",
    "svmlight": "files.svmlight:svmlight_chunks",
    "vw": "files.vowpal:vowpal_chunks",
    "fasttext": "files.fasttext:fasttext_chunks",
}
_MAGIC = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_SUFFIXES = {"svm": "svmlight", "svmlight": "svmlight", "libsvm": "svmlight", "vw": "vw"}
_FIRST_WORDS = {
    "jsonl": re.compile(r'\s*\{\s*["}]'),
    "fasttext": re.compile(r"[^,\t;]*__label__|.* __label__"),
    "svmlight": re.compile(r"\s*[^\s;|]*\s+(?:qid:\S+\s+)?\d+:[-+.\deE]+(?:\s+\d+:|\s*$|\s*#)"),
    "vw": re.compile(r"[^|\t;\"]*\|[^|\s]*\s+[^|\s]"),
}


def _is_vowpal(lines: list[str]) -> bool:
    """Tells `1 |a x y` from a table that bars separate, whose lines all have as many."""
    if len({line.count("|") for line in lines}) > 1:
        return True
    head, _, rest = lines[0].partition("|")
    if not re.fullmatch(r"\s*(?:[-+.\d]+(?:\s+\S+)*\s*|'\S*)?", head):
        named = re.search(r"\|\w+ \w|\| \S+ \S|\w:[-.\d]", lines[0])  # named labels, or a header
        return bool(named) and head.endswith(" ") and " | " not in rest
    return not all(re.fullmatch(r"[^|]*(?:\| *\S* *){2,}", line) for line in lines)


def _is_table(lines: list[str], options: ReadOptions) -> bool:
    """Tells a table from plain lines, which may have commas too, by what the model knows."""
    known = {name_key(name) for name in (*options.expected_names, *options.expected_labels)}
    cells = [[name_key(cell.strip(' "')) for cell in re.split("[,;\t]", line)] for line in lines]
    if options.expected_format != "fasttext":
        return bool(lines) and len(cells[0]) > 1 and "\t" not in lines[0]
    named = bool(cells) and bool(
        set(cells[0]) & {*map(name_key, options.expected_names), *TEXT_NAMES}
    )
    return named or sum(len(row) > 1 and bool(known & set(row)) for row in cells) > len(cells) / 2


def detect_format(source: Source, options: ReadOptions) -> str:
    with source.open() as stream:
        if binary := _MAGIC.get(stream.read(4)):
            return binary
    name = re.sub(r"\.(gz|bz2|xz|zst)$", "", source.name.lower())
    suffix = name.rpartition(".")[2]
    if suffix in _SUFFIXES or options.delimiter:
        return _SUFFIXES.get(suffix, "csv")
    block = next(text_blocks(source, options.encoding, 1 << 16), None)
    lines = block.data.decode().split("\n") if block else []
    lines = [line[:10_000] for line in lines if line.strip() and line.lstrip()[0] != "#"][:100]
    if suffix.startswith("json") and lines and not _FIRST_WORDS["jsonl"].match(lines[0]):
        raise InputError(
            f"{source.name} is one JSON document. Write one object a line (JSON Lines)."
        )
    for name, pattern in _FIRST_WORDS.items():
        if name in ("svmlight", "vw") and options.expected_format == "fasttext":
            continue
        if sum(bool(pattern.match(line)) for line in lines) > len(lines) / 2:
            if name == "vw" and (suffix in ("csv", "tsv", "psv") or not _is_vowpal(lines)):
                continue
            return name
    if suffix in ("csv", "tsv") or not options.expected_format or _is_table(lines, options):
        return "csv"
    return options.expected_format


def _finished(parse: Parse, before: float, share: float, options: ReadOptions) -> Chunk:
    chunk = parse()
    if isinstance(chunk, TableChunk):
        chunk = replace(
            chunk, decimal=options.decimal or chunk.decimal, day_first=options.day_first
        )
    return replace(chunk, progress=before + share * chunk.progress)


def read_chunks(sources: Sequence[Source], options: ReadOptions) -> Iterator[Parse]:
    """The work of parsing every file, in order."""
    if options.format and options.format not in _READERS:
        raise InputError(
            f"There is no format {options.format!r}. Choose from {', '.join(_READERS)}."
        )
    total, done = max(1, sum(source.size for source in sources)), 0
    for source in sources:
        reader = resolve(_READERS[options.format or detect_format(source, options)])
        for parse in reader(source, options):
            yield partial(_finished, parse, done / total, source.size / total, options)
        done += source.size
