import gzip
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rosenblatt import InputError, read_svmlight
from rosenblatt.files import text_blocks


def test_against_plain_python_with_bounds_checks(tmp_path):
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        Path(__file__).with_name("parser_properties.py"),
    ]
    done = subprocess.run(command, env=os.environ | checked, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:]


def test_read_svmlight_takes_what_real_files_have(tmp_path):
    text = "\ufeff# note\r\n+1 qid:3 5:1e-1 0:2 5:.4 # note \r\n\r\n-1:2.5\r\n1 1099511627776:7 "
    (tmp_path / "rows.gz").write_bytes(gzip.compress(text.encode()))
    X, y, weights = read_svmlight(tmp_path / "rows.gz", return_weights=True)
    assert (X.shape, X.indices.tolist(), X.data.tolist()) == (
        (3, 2**40 + 1),
        [0, 5, 2**40],
        [2, 0.5, 7],
    )
    assert (y.tolist(), weights.tolist()) == ([1, -1, 1], [1, 2.5, 1])
    narrow = read_svmlight(tmp_path / "rows.gz", n_features=3, dtype=np.float32)[0]
    assert (narrow.toarray().tolist(), narrow.dtype) == (
        [[2, 0, 0], [0, 0, 0], [0, 0, 0]],
        np.float32,
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 1:1\n1 2:nan\n", "line 2: the value in '2:nan'"),
        ("1 -3:1\n", "line 1: '-3:1' is not index:value"),
        ("1,2 3:1\n", "not one label"),
        (f"1 {2**64}:1\n", "over 64 bits"),
        ("# nothing\n", "no rows"),
    ],
)
def test_read_svmlight_names_the_fault(tmp_path, text, cause):
    (tmp_path / "rows").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_svmlight(tmp_path / "rows")


def test_read_svmlight_when_later_blocks_are_denser_and_wider(tmp_path, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK_SIZE", 64)
    lines = [f"0 1:{n} # {'x' * 200}" for n in range(5)] + ["1 1:1 2:2 3:3"] * 200
    (tmp_path / "rows").write_text("\n".join([*lines, f"1 {2**33}:7"]))
    X, y = read_svmlight(tmp_path / "rows")
    assert X.data.tolist() == [*range(5), *[1, 2, 3] * 200, 7]
    assert X.indices.tolist() == [1] * 5 + [1, 2, 3] * 200 + [2**33]
    assert (X.shape, y.sum()) == ((206, 2**33 + 1), 201)


def test_short_and_long_values_keep_their_places_in_a_long_file(tmp_path):
    random = np.random.default_rng(0)
    values = random.normal(size=(40, 700)) * 10.0 ** random.integers(-2, 7, (40, 700))
    forms = random.choice([".0f", ".1f", ".3f", ".7f", ".2e"], values.shape)
    texts = np.vectorize(format)(values, forms)
    lines = (" ".join(f"{index}:{text}" for index, text in enumerate(row)) for row in texts)
    (tmp_path / "rows").write_text("".join(f"1 {line}\n" for line in lines))
    assert np.array_equal(read_svmlight(tmp_path / "rows")[0].toarray(), texts.astype(float))
