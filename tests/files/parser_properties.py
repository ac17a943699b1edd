"""The byte parsers against plain Python. test_parsers.py runs this with bounds checks on."""

import math
import re
import tempfile
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rosenblatt.core.strings import HASH_START, spans_of
from rosenblatt.features.text import text_terms
from rosenblatt.files.chunks import ReadOptions
from rosenblatt.files.formats import read_chunks
from rosenblatt.files.sources import Source

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,9})?")
numbers = st.one_of(
    st.floats(allow_nan=False, allow_infinity=False).map(repr),
    st.from_regex(r"[+-]?[0-9]{0,22}\.?[0-9]{1,22}([eE][+-]?[0-9]{1,2})?", fullmatch=True),
    st.from_regex(r"-?[0-9]{0,5}\.?[0-9]{0,5}", fullmatch=True),
    st.text("019.-/:", max_size=9),
    st.sampled_from(["1", "0", ".5", "2.", "nan", "-inf", "1e999", "1e", "", "x"]),
)
indices = st.one_of(
    st.integers(0, 20),
    st.integers(0, 10**9),
    st.integers(2**64 - 2, 2**64 + 1),
    st.integers(0, 10**21),
)
noise = st.text("01 \t:|.-e#'qid,aé", max_size=12)


def lines_of(*words):
    return st.lists(st.lists(st.one_of(*words), max_size=5).map(" ".join), max_size=6)


def number(text):
    if not NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        raise ValueError(text)
    return float(text)


def svmlight_row(line):
    head, *words = line.partition("#")[0].split()
    label, colon, weight = head.partition(":")
    weight = number(weight) if colon else 1
    pairs = [word.split(":") for word in words if not word.startswith("qid:")]
    if (
        not label
        or "," in label
        or weight < 0
        or any(not i.isdigit() or int(i) >> 64 for i, _ in pairs)
    ):
        raise ValueError(line)
    return label, weight, [(str(int(index)), number(value)) for index, value in pairs]


def vowpal_row(line):
    head, first, *others = line.split("|")
    words = head.split()
    if words and (not head[-1].isspace() or words[-1].startswith("'")):
        words.pop()
    label, *rest = words or [""]
    weight, *base = list(map(number, rest)) or [1]
    if ":" in label or "," in label or len(base) > 1 or weight < 0:
        raise ValueError(line)
    entries = []
    for section in (first, *others):
        space, *words = re.split(r"[ \t]+", section.rstrip())
        space, colon, scale = space.partition(":")
        scale = number(scale) if colon else 1
        for word in words:
            name, colon, value = word.partition(":")
            is_number = NUMBER.fullmatch(value) or value.lower().removeprefix("-") in ("nan", "inf")
            name, value = (name, number(value)) if is_number else (word, 1)
            entries.append((f"{space}^{name}" if space else name, number(repr(value * scale))))
    return label, weight, entries


def padded(lines):
    """Blank lines at both ends, since the short paths keep away from the ends of a block."""
    return [" " * 40, *lines, " " * 40]


def hashed(key, text):
    """As docs/model-format.md describes it."""
    data = text.encode()
    for start in range(0, max(1, len(data)), 8):
        key ^= int.from_bytes(data[start : start + 8], "little")
        key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        key = (key ^ key >> 27) * 0x94D049BB133111EB % 2**64
        key ^= key >> 31
    return (key + len(data)) % 2**64


def vowpal_key(name):
    space, _, own = name.rpartition("^")
    return hashed(hashed(int(HASH_START), space), own)


def parsed(lines, format):
    options = ReadOptions(
        format, "utf-8", skip_bad=True, labels_optional=format == "vw", dtype=np.float64
    )
    with tempfile.NamedTemporaryFile() as file:
        file.write("\n".join(lines).encode())
        file.flush()
        for chunk in (parse() for parse in read_chunks([Source(file.name)], options)):
            names = chunk.terms.spell(np.arange(len(chunk.terms.keys))).to_pylist()
            if format == "vw":
                assert chunk.terms.keys.tolist() == list(map(vowpal_key, names))
            entries = list(zip(names, chunk.terms.values.tolist(), strict=True))
            for row, line in enumerate(chunk.lines):
                weight = 1 if chunk.importance is None else chunk.importance[row]
                yield (
                    line,
                    chunk.labels[row].as_py(),
                    weight,
                    entries[slice(*chunk.terms.starts[row : row + 2])],
                )


def compare(lines, format, reference, tolerance):
    for text in (lines, padded(lines)):
        compare_once(text, format, reference, tolerance)


def compare_once(lines, format, reference, tolerance):
    expected = []
    for line, text in enumerate(lines, 1):
        try:
            label, weight, entries = reference(text)
        except ValueError:
            continue
        values = [
            (name, pytest.approx(value, rel=tolerance, abs=1e-300)) for name, value in entries
        ]
        expected.append((line, label, pytest.approx(weight), values))
    assert list(parsed(lines, format)) == expected


@settings(max_examples=200)
@given(
    st.sampled_from(["1", "-1", "a:2", ""]),
    lines_of(st.builds("{}:{}".format, indices, numbers), noise),
)
def test_svmlight(label, lines):
    compare([f"{label} {line}" for line in lines], "svmlight", svmlight_row, 0)


@settings(max_examples=200)
@given(
    st.sampled_from(["1 |", "-1 2 'tag |s", "a 1 .5 tag|s:2", "|", "", "1:2 |"]),
    lines_of(st.builds("f{}:{}".format, indices, numbers), st.text("ab", max_size=40), noise),
)
def test_vowpal(head, lines):
    compare([f"{head} {line}" for line in lines], "vw", vowpal_row, 1e-14)


@given(
    st.lists(st.text("ab É1_,!$\u0301日本😀\U00020001ß ", max_size=20), max_size=5), st.booleans()
)
def test_words(texts, grams):
    words = text_terms("t", pa.array(texts, pa.string()), "float64", counts=True)
    normal = [unicodedata.normalize("NFKC", text).lower() for text in texts]
    pattern = "[!$日本😀\U00020001]|[^ _,!$日本😀\U00020001]+"
    expected = [f"t:{word}" for text in normal for word in re.findall(pattern, text)]
    names = words.spell(np.arange(len(words.keys)))
    assert names.to_pylist() == expected
    assert (spans_of(names).keys(HASH_START) == words.keys).all()
    every = text_terms("t", pa.array(texts, pa.string()), "float64", grams=grams)
    every.spell(np.arange(len(every.keys))).validate(full=True)
    assert set(words.keys) <= set(every.keys)
