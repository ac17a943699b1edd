"""A table as people save it gives the same rows as a clean one."""

import bz2
import csv
import gzip
import io
import lzma
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from rosenblatt import InputError
from rosenblatt.features.columns import ColumnChoices
from rosenblatt.files import text_blocks
from rosenblatt.files.chunks import ReadOptions
from rosenblatt.files.formats import read_chunks
from rosenblatt.files.sources import Source
from rosenblatt.pipeline.exact import read_exact
from rosenblatt.pipeline.planning import DataOptions

HEADER = ["price", "day", "town", "label"]
ROWS = [
    (
        None if n == 7 else 1000.25 + 311.5 * n * n,
        date(2024, 1, 2) + timedelta(9 * n),
        ["Orléans", "NA", "St Ives"][n % 3],
        ["Yes", "None"][n % 2],
    )
    for n in range(24)
]


def text(number=str, day=str, missing="", separator=",", header=HEADER, word=str, **style):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, lineterminator="\n", **style)
    writer.writerows([header] if header else [])
    for n, (price, when, town, label) in enumerate(ROWS):
        words = (word(cell) if n % 5 == 4 else cell for cell in (town, label))
        writer.writerow([missing if price is None else number(price), day(when), *words])
    return out.getvalue()


def german(price):
    return f"{price:,.2f}".translate(str.maketrans(",.", ".,"))


CLEAN = text()
VARIANTS = {
    "tabs": text(separator="\t"),
    "bars": text(separator="|"),
    "decimal commas": text(lambda price: str(price).replace(".", ","), separator=";"),
    "German": text(german, lambda day: f"{day:%d.%m.%Y}", separator=";"),
    "thousands": text("{:,}".format),
    "spaced thousands": text(lambda price: german(price).replace(".", "\u202f"), separator="\t"),
    "units in cells": text("{} kg".format),
    "units as dashes": CLEAN.replace("\n", "\n-,-,,-\n", 1),
    "NumPy header": "# " + CLEAN,
    "notes with commas": CLEAN + "\nSource: us, 2024\n(24 rows)\n",
    "currency": text("${:,.2f}".format),
    "American dates": text(day=lambda day: f"{day.month}/{day.day}/{day:%y}"),
    "British dates": text(day=lambda day: f"{day:%d/%m/%Y} 00:00"),
    "named months": text(day=lambda day: f"{day:%B} {day.day}, {day.year}"),
    "short months": text(day=lambda day: f"{day:%d-%b-%y}"),
    **{
        f"missing as {mark}": text(missing=mark)
        for mark in ("NA", "None", "?", "#N/A", "nan", "oops")
    },
    "case and spaces": text(
        word=lambda cell: f" {cell.upper()} ", header=[" PRICE", "Day", "Town", "LABEL "]
    ),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "spaces before quotes": text(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "no header": text(header=None),
    "title": "Sales report\nExported 2024-05-01, by finance\n\n" + CLEAN,
    "padded title": "Sales report,,,\n,,,\n" + CLEAN,
    "units": CLEAN.replace("\n", "\n(EUR),,,\n", 1),
    "full stops": text(word="{}.".format),
    "full-width digits": CLEAN.replace("1311", "\uff11\uff13\uff11\uff11"),
    "separator line": "sep=;\n" + text(separator=";"),
    "blank rows": "\n" + CLEAN.replace("Yes\n", "Yes\n\n,,,\n  \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows": CLEAN.replace("Yes\n", "Yes,\n").replace("None\n", "None,\n"),
    "totals": CLEAN + "1370900,,Total,\n",
    "footnote": CLEAN + "\nSource: our own survey\n",
    "repeated header": CLEAN.replace("\n", "\n" + ",".join(HEADER) + "\n", 3),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    **{module.__name__: module.compress(CLEAN.encode()) for module in (gzip, bz2, lzma)},
}


@pytest.fixture
def read(tmp_path):
    def read(content, label=None, **options):
        path = tmp_path / "table"
        if callable(content):
            content(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_exact([path], DataOptions(ReadOptions(**options), ColumnChoices(label)))

    return read


def assert_is_the_clean_table(found):
    towns = [[town == name for name in ("NA", "Orléans", "St Ives")] for _, _, town, _ in ROWS]
    numbers = [
        [price or 0, (day - date(1970, 1, 1)).days, price is None] for price, day, *_ in ROWS
    ]
    np.testing.assert_array_equal(found.matrix, np.hstack([numbers, towns]))
    assert [found.classes[label] for label in found.labels] == [row[3] for row in ROWS]


@pytest.mark.parametrize("name", VARIANTS)
def test_text_variants(read, name):
    assert_is_the_clean_table(read(VARIANTS[name]))


def write_zstd(path):
    with xopen(path, "wb", format="zst", threads=0) as stream:
        stream.write(CLEAN.encode())


FRAME = pd.DataFrame(ROWS, columns=HEADER)


@pytest.mark.parametrize(
    "write",
    [
        write_zstd,
        FRAME.to_parquet,
        lambda path: FRAME.astype({"day": str}).to_json(path, orient="records", lines=True),
        lambda path: FRAME.to_excel(path, index=False, startrow=2, startcol=1, engine="openpyxl"),
    ],
)
def test_other_formats(read, write):
    assert_is_the_clean_table(read(write))


def test_a_late_accent_and_line_ends_split_between_blocks(read, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK_SIZE", 101)
    found = read(("x,label\r\n" + "1,a\r\n" * 200 + "2,£\r\n3,a\r\n" * 30).encode("cp1252"))
    assert (found.classes, found.lines.tolist()) == (["a", "£"], list(range(2, 262)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("header", ["x,label", "xx,label"])
def test_a_long_file_whose_lines_end_in_wide_characters(read, monkeypatch, encoding, header):
    monkeypatch.setattr(text_blocks, "BLOCK_SIZE", 1000)
    text = header + "\n" + "1,été\n22,çà\n" * 8000
    assert read(text.encode(encoding)).classes == ["çà", "été"]


def test_stray_quotes_join_no_rows(read):
    found = read(
        'size,name,label\n1,"big,a\n2,disk 5",b\n3,"two\nlines, quoted",a\n4,"open,b\n5,x,a\n'
    )
    assert found.lines.tolist() == [2, 3, 4, 6, 7]


@given(
    st.lists(
        st.tuples(st.integers(1, 9), st.text('ab,"\n ', min_size=3, max_size=12)),
        min_size=30,
        max_size=40,
    )
)
def test_quoted_cells_survive_any_block_boundary(tmp_path_factory, rows):
    rows = [(str(number), f"<{cell}, >") for number, cell in rows]
    path = tmp_path_factory.mktemp("quoted") / "table.csv"
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([("label", "text"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_blocks, "BLOCK_SIZE", 200)
        chunks = [parse() for parse in read_chunks([Source(str(path))], ReadOptions())]
    assert [
        row
        for c in chunks
        for row in zip(*(v.to_pylist() for v in c.columns.values()), strict=True)
    ] == rows


def test_a_row_of_sums_is_not_data(read):
    rows = np.array([[3, 5, 1], [4, 1, 0], [8, 2, 1], [6, 6, 1], [2, 9, 0], [7, 3, 1]])
    lines = [",".join(map(str, row)) for row in (["a", "b", "y"], *rows, rows.sum(axis=0))]
    assert read("\n".join(lines)).matrix.tolist() == rows[:, :2].tolist()


def test_a_last_row_that_happens_to_sum_the_rest_is_data(read):
    assert len(read("a,b,y\n" + "1,-1,1\n-1,1,-1\n" * 2 + "1,1,1\n" * 2).labels) == 6


def test_one_and_one_point_zero_are_one_class(read):
    assert read("x,y\n1,1\n2,1.0\n3,+1\n4,0\n5,0.000e+00\n").classes == ["0", "1"]


@pytest.mark.parametrize(
    ("content", "cause", "option", "value"),
    [
        ("x\ty\n1,234\ta\n2,500\tb\n", "line 2, column x.*--decimal", {"decimal": ","}, 1.234),
        ("x;y\n2.889;a\n677;b\n", "line 2, column x.*--decimal", {"decimal": ","}, 2889),
        ("x,y\n02/01/1970,a\n03/04/1970,b\n", "line 2.*--day-first", {"day_first": True}, 1),
        (
            "x,y\n5,a\n2,b,c\n3,b\n4,a\n",
            "line 3: it has 3 cells.*--skip-bad",
            {"skip_bad": True},
            5,
        ),
        ("red,cat\nblue,dog\ngreen,ant\n", "--header or --no-header", {"header": False}, 0),
    ],
)
def test_doubt_names_the_option_that_settles_it(read, content, cause, option, value):
    with pytest.raises(InputError, match=cause):
        read(content)
    assert read(content, **option).matrix[0, 0] == value


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no labelled rows"),
        ("x,label\n", "no labelled rows"),
        ("x,label\n1,a\n2,a\n", "two classes"),
        ("x,kind\n1,a\n2,b\n3,a\n", r"--label. Candidates: kind \(2 values\)"),
        ("x,y\n" + "".join(f"1,0.{n}1\n" for n in range(30)), "measurements"),
        (gzip.compress(CLEAN.encode())[:-20], "cut short"),
        (b"PAR1 and no more", "not a whole Parquet"),
        (b"\x00\x01\x02,\x03\n" * 5, "binary"),
        ("," * 100_001 + "a\n" + "1," * 100_001 + "2\n", "limit is 100,000"),
        ('{"x": 1, "y": 0}\n{"x": 2, "y": 1}\n{"x": \n', "line 3"),
        ("1 |a x\n1| y\n", "line 2.*touches the bar"),
        ("1:0.5 2:1 |a x\n1:2 2:0 |a y z\n", "cost-sensitive"),
        ("__label__a x\n__label__a __label__b y\n", "line 2: it has several labels"),
    ],
    ids=range(13),
)
def test_refusals(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_too_many_classes_are_refused(read):
    with pytest.raises(InputError, match="limit of 20,000 classes"):
        read("x,label\n" + "".join(f"{n % 7},c{n}\n" for n in range(20_001)))


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK_SIZE", 1000)
    monkeypatch.setattr(text_blocks, "MAX_LINE", 5000)
    with pytest.raises(InputError, match="line 2 is over the limit"):
        read("x,y\n" + "1" * 3_000_000)


@pytest.mark.parametrize(
    ("name", "rows"),
    {
        "sonar.csv": 208, "ionosphere.csv": 351, "banknote.csv": 1372, "adult.data.gz": 32561,
        "adult.test.gz": 16281, "mushrooms.csv": 8124, "titanic.csv": 891, "hinton1.csv": 8,
        "hinton2.csv": 10, "hinton3.csv": 14, "hinton4.csv": 17, "endometrial.csv": 79,
        "silvapulle1981.csv": 35, "sms_spam_collection.tsv": 5574, "sms_spam_kaggle.csv": 5572,
        "banking77_train.csv": 10003, "banking77_test.csv": 3080, "heart_scale.svm": 270,
        "a9a_train.svm.gz": 32561, "a9a_test.svm.gz": 16281, "a1a_train.svm": 1605,
        "agaricus_train.svm": 6513, "agaricus_test.svm": 1611, "rcv1_small_train.vw.gz": 1000,
        "rcv1_small_test.vw": 500, "vw_0001.vw": 200, "vw_houses.vw": 3, "vw_zero.vw": 5,
        "vw_aloi_train.vw": 100, "vw_aloi_test.vw": 100, "vw_named_labels.vw": 6,
    }.items(),
)  # fmt: skip
def test_real_files_have_their_row_counts(data, name, rows):
    assert (
        sum(len(parse()) for parse in read_chunks([Source(str(data / name))], ReadOptions()))
        == rows
    )


def test_a_chosen_sheet_keeps_its_numbers_beside_text_with_decimal_commas(read):
    def write(path):
        texts = {"a": ["1,5", "2,25"] * 3, "b": ["3,5", "0,75"] * 3}
        with pd.ExcelWriter(path, engine="openpyxl") as book:
            FRAME.to_excel(book, sheet_name="Towns", index=False)
            small = pd.DataFrame({**texts, "c": [1.125, None] * 3, "label": ["x", "y"] * 3})
            small.to_excel(book, sheet_name="Small", index=False)

    assert_is_the_clean_table(read(write))
    assert read(write, sheet="small").matrix[0].tolist() == [1.5, 3.5, 1.125, 0]
    with pytest.raises(InputError, match=r"no sheet 'third'.*Towns"):
        read(write, sheet="third")


@pytest.mark.parametrize("style", [{}, {"doublequote": False, "escapechar": "\\"}])
def test_quotes_inside_cells_doubled_or_after_a_backslash(tmp_path, style):
    notes = ['he said "no, thanks" and left', 'a 5" nail', "C:\\", 'two\n"lines"', '\\"'] * 4
    with (tmp_path / "table").open("w", newline="") as stream:
        writer = csv.writer(stream, quoting=csv.QUOTE_ALL, **style)
        writer.writerows([("note", "label"), *zip(notes, "ab" * 10, strict=True)])
    (parse,) = read_chunks([Source(str(tmp_path / "table"))], ReadOptions())
    expected = [note.replace("\\", "\\\\") for note in notes] if style else notes
    assert parse().columns["note"].to_pylist() == expected


def notes_in(path, text):
    path.write_text(text)
    chunks = [parse() for parse in read_chunks([Source(str(path))], ReadOptions())]
    return [note for chunk in chunks for note in chunk.columns["note"].to_pylist()]


def test_a_backslash_in_a_plain_file_is_a_backslash(tmp_path):
    text = 'note,label\n6\\" nail,a\n\\\\srv\\a,b\n"C:\\dir\\",a\n'
    assert notes_in(tmp_path / "table", text) == ['6\\" nail', "\\\\srv\\a", "C:\\dir\\"]


def test_every_block_of_a_file_with_escaped_quotes_is_read_alike(tmp_path, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK_SIZE", 200)
    rows = 'a\\\\b,1\n"two\nlines",0\n"ends in \\"",1\n' * 40
    notes = notes_in(tmp_path / "table", f'note,label\n"a 5\\" nail",0\n{rows}')
    assert notes == ['a 5" nail', *["a\\\\b", "two\nlines", 'ends in "'] * 40]


def test_long_whole_numbers_of_a_sheet_keep_their_digits(cli):
    ids = [12345678901, None, 12345678903, 7] * 3
    pd.DataFrame({"shop": ids, "label": ["a", "b"] * 6}).to_excel("table.xlsx", index=False)
    assert cli("train", "table.xlsx", "-o", "model", "--categorical", "shop").code == 0
    assert "shop=12345678901" in cli("inspect", "model").out
    kept = [row["shop"] for row in cli("predict", "model", "table.xlsx", "--keep", "shop").csv]
    assert kept == [str(one or "") for one in ids]


def test_totals_of_columns_with_gaps_are_no_class(read):
    rows = [(n * 1.5, "" if n % 5 == 0 else n, "ab"[n % 2]) for n in range(30)]
    totals = (sum(row[0] for row in rows), sum(row[1] or 0 for row in rows), 30)
    lines = (",".join(map(str, row)) for row in [("x", "z", "label"), *rows, totals])
    assert read("\n".join(lines)).classes == ["a", "b"]


def test_a_backslash_before_a_doubled_quote_at_the_end_of_a_line(tmp_path):
    text = 'note,label\nplain,a\n"escape it as \\""\nand go on",b\n'
    assert notes_in(tmp_path / "table", text) == ["plain", 'escape it as \\"\nand go on']
