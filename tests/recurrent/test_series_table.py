"""From a table's cells to evenly spaced values."""

import numpy as np
import pytest

from rosenblatt import InputError
from rosenblatt.files.chunks import ReadOptions
from rosenblatt.pipeline.series import read_series


@pytest.fixture
def read(tmp_path):
    def read(text, options=None, **choices):
        (tmp_path / "s.csv").write_text(text)
        return read_series(str(tmp_path / "s.csv"), options or ReadOptions(), **choices)

    return read


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize(
    ("times", "step", "season", "following"),
    [
        ("2023-11-01 2023-12-01 2024-02-01 2024-03-01", "1 month", 12, "2024-04-01"),
        ("2023-09-30 2023-10-31 2023-12-31 2024-01-31", "1 month", 12, "2024-02-29"),
        ("202311 202312 202402 202403", "1 month", 12, "2024-04-01"),
        ("2023-03-31 2023-06-30 2023-12-31 2024-03-31", "3 months", 4, "2024-06-30"),
        ("2019-07-01 2020-07-01 2022-07-01 2023-07-01", "1 year", 1, "2024-07-01"),
        ("2019 2020 2022 2023", "1", 1, "2024"),
        ("15/01/2024 16/01/2024 18/01/2024 19/01/2024", "1 weekday", 5, "2024-01-22"),
        ("2024-01-18 2024-01-19 2024-01-23 2024-01-24", "1 weekday", 5, "2024-01-25"),
        ("45309 45310 45314 45315", "1 weekday", 5, "2024-01-25"),
        ("20240130 20240131 20240202 20240203", "1 day", 7, "2024-02-04"),
        ("2024-01-07 2024-01-14 2024-01-28 2024-02-04", "1 week", 52, "2024-02-11"),
        (
            "2024-01-01T22:00 2024-01-01T23:00 2024-01-02T01:00 2024-01-02T02:00",
            "1 hour",
            24,
            "2024-01-02 03:00",
        ),
    ],
)
def test_times_in_either_order_with_a_gap(read, times, step, season, following, newest_first):
    rows = [f"{time},{value}" for time, value in zip(times.split(), (5, 6, 8, 9), strict=True)]
    series = read("\n".join(["date,price", *(rows[::-1] if newest_first else rows)]))
    np.testing.assert_array_equal(series.values, [5, 6, np.nan, 8, 9])
    assert (series.timeline.step, series.timeline.season) == (step, season)
    assert series.timeline.labels(np.array([5])) == [following]


def test_uneven_times_are_sorted_and_the_user_is_told(read):
    series = read("when,x\n2024-05-09,3\n2024-01-01,1\n2024-01-03,2\n2025-01-01,4\n")
    assert (series.values.tolist(), series.timeline) == ([1, 2, 3, 4], None)
    assert "uneven" in series.notes[1]


def test_inputs_follow_their_rows_and_empty_ends_are_dropped(read):
    text = "Year;Sales;Ads\n2023;;9\n2022;1.234,5;3\n2021;n/a;\n2020;7,5;1\n2019;;4\n"
    series = read(text, column="sales", inputs=["ads"])
    np.testing.assert_array_equal(series.values, [7.5, np.nan, 1234.5])
    np.testing.assert_array_equal(series.inputs[:, 0], [1, np.nan, 3])


def test_a_bad_cell_is_named_or_becomes_a_gap(read):
    text = "x,y\n1,1\n2,closed\n3,3\n4,4\n5,5\n6,6\n"
    with pytest.raises(InputError, match="line 3, column y: 'closed' is not a number"):
        read(text, column="y")
    series = read(text, ReadOptions(skip_bad=True), column="y")
    np.testing.assert_array_equal(series.values, [1, np.nan, 3, 4, 5, 6])


@pytest.mark.parametrize(
    ("text", "choices", "message"),
    [
        ("a,b\n1,2\n3,4\n", {}, "Candidates: a, b"),
        ("a,b\n1,2\n3,4\n", {"column": "c"}, "no column 'c'"),
        ("a,b\n1,2\n3,4\n", {"column": "a", "inputs": ["a"]}, "different columns"),
        ("d,x\n2024-01-01,1\n2024-01-02,2\n2024-01-01,3\n", {}, "line 4.*same time as line 2"),
        ("d,x\n01/02/2024,1\n01/03/2024,2\n01/04/2024,3\n", {}, "--day-first"),
        ("d,x\n2024-01-01,1\n,2\n2024-01-03,3\n", {}, "line 3, column d: '' is not a date"),
        ("a,b,c\n1,,1\n3,,2\n", {"column": "a", "inputs": ["b"]}, "column b has no numbers"),
        ("", {}, "no rows|empty"),
    ],
)
def test_mistakes_are_named(read, text, choices, message):
    with pytest.raises(InputError, match=message):
        read(text, **choices)
