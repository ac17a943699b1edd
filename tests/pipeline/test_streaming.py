"""Data of many windows, made small by shrinking the window."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rosenblatt import load
from rosenblatt.core.rows import Batch
from rosenblatt.features.labels import Labels
from rosenblatt.files import delimited, svmlight, text_blocks
from rosenblatt.pipeline import planning, store
from rosenblatt.pipeline.windows import gathered


@pytest.fixture(autouse=True)
def small_windows(monkeypatch, tmp_path):
    monkeypatch.setattr(text_blocks, "BLOCK_SIZE", 1 << 14)
    monkeypatch.setattr(store, "WINDOW_BYTES", 1 << 16)
    monkeypatch.setattr(store, "_PIECES_IN_A_WINDOW", 128)
    monkeypatch.setattr(planning, "_SAMPLE_ROWS", 1000)
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))


def blobs(count=20_000, classes=3):
    random = np.random.default_rng(0)
    y = random.integers(classes, size=count)
    return (random.normal(size=(count, 4)) + 1.5 * np.eye(4)[y]).round(3), y


def write_svmlight(name, X, y):
    rows = (" ".join(f"{index}:{value}" for index, value in enumerate(row, 1)) for row in X)
    Path(name).write_text("".join(f"{label} {row}\n" for label, row in zip(y, rows, strict=True)))


def write_table(name, X, y):
    pd.DataFrame(X, columns=list("abcd")).assign(label=y).to_csv(name, index=False)


@pytest.mark.parametrize("write", [write_svmlight, write_table])
def test_a_file_sorted_by_label_trains_as_well_as_a_shuffled_one(cli, write):
    X, y = blobs()
    write("mixed", X, y)
    write("sorted", X[np.argsort(y)], np.sort(y))
    accuracy = {}
    for name in ("mixed", "sorted"):
        facts = cli("train", name, "-o", "model", "--passes", 1, "--json").json
        assert (facts["rows"], facts["passes"], load("model").learner.visits) == (20_000, 1, 20_000)
        accuracy[name] = cli("evaluate", "model", "mixed", "--json").json["accuracy"]
        assert facts["held_out"]["accuracy"] == pytest.approx(accuracy[name], abs=0.05)
    assert accuracy["sorted"] > accuracy["mixed"] - 0.005 > 0.74
    assert not list(Path("temporary").iterdir())


def test_spilling_changes_nothing_in_file_order(cli, monkeypatch):
    write_svmlight("rows", *blobs())
    command = ("train", "rows", "--classic", "--passes", 3, "-o")
    cli(*command, "spilled")
    monkeypatch.setattr(store, "WINDOW_BYTES", 1 << 30)
    cli(*command, "whole")
    np.testing.assert_array_equal(
        *(load(name).learner.plane.weights for name in ("spilled", "whole"))
    )


def test_threads_change_nothing_and_later_passes_parse_nothing(cli, monkeypatch):
    write_svmlight("rows", *blobs())
    sizes, parse = [], svmlight._parse
    monkeypatch.setattr(
        svmlight, "_parse", lambda data, *rest: sizes.append(len(data)) or parse(data, *rest)
    )
    monkeypatch.setattr("rosenblatt.pipeline.runs._WORTH_A_THREAD", 0)
    for jobs in (1, 3):
        cli("train", "rows", "-o", jobs, "--passes", 4, "--jobs", jobs)
    assert Path("1").read_bytes() == Path("3").read_bytes()
    assert sum(sizes) == 2 * Path("rows").stat().st_size


def test_columns_that_change_after_the_sample_are_planned_again(cli):
    X, y = blobs()
    late = np.arange(len(y)) >= 5000
    table = {
        "words later": np.where(
            late, np.array(["red", "green", "blue"])[y], (X[:, 3] > 0).astype(int)
        ),
        "filled later": np.where(late, X[:, 0], np.nan),
        "larger later": X[:, 1] * np.where(late, 1000, 1),
        "label": y,
    }
    pd.DataFrame(table).to_csv("table.csv", index=False)
    facts = cli("train", "table.csv", "-o", "model", "--json").json
    assert list(facts["columns"].values()) == ["category", "number", "number", "label"]
    assert load("model").encoder.columns[2].scale > 500


def test_resuming_from_a_checkpoint(cli, monkeypatch):
    write_table("rows.csv", *blobs())
    Path("model").write_text("an older model")
    windows = store.RowStore.windows

    def interrupted(self, seed, draw):
        if draw == 2:
            raise KeyboardInterrupt
        return windows(self, seed, draw)

    command = ("train", "rows.csv", "--label", "label", "-o", "model", "--passes", 3, "--json")
    with monkeypatch.context() as patch:
        patch.setattr(store.RowStore, "windows", interrupted)
        outcome = cli(*command, "--checkpoint-every", 0)
    assert (outcome.code, "--resume model.checkpoint" in outcome.err) == (130, True)
    assert Path("model").read_text() == "an older model"
    assert load("model.checkpoint").learner.visits == 40_000
    assert "--margin" in cli(*command, "--resume", "model.checkpoint", "--margin", 1).err
    assert cli(*command, "--resume", "model.checkpoint").json["held_out"] is None
    assert load("model").learner.visits == 100_000
    assert not Path("model.checkpoint").exists()


def test_one_pass_over_rows_of_no_weight_is_refused(cli):
    X, y = blobs()
    write_svmlight("rows", X, [f"{label}:0" for label in y])
    assert "weight of zero" in cli("train", "rows", "-o", "model", "--passes", 1).err


def test_a_typical_window_closes_early_and_rare_classes_are_still_held_out(monkeypatch):
    monkeypatch.setattr(store, "WINDOW_BYTES", 10_000 * 8)
    labels = Labels(["a", "b", "rare"])
    mixed, sorted_run = np.int32([0, 1] * 1249 + [2, 2]), np.zeros(2500, np.int32)
    parts = [mixed] * 8 + [sorted_run, 1 - sorted_run] + [sorted_run] * 4
    batches = (Batch(np.zeros((2500, 1), np.float32), 1, part) for part in parts)
    found = list(gathered(batches, labels, 0))
    assert [len(one.window.batch) for one in found] == [10_000, *[2500] * 4, 5000, 10_000]
    assert [one.is_typical for one in found] == [True] * 6 + [False]
    assert sum(one.window.held[one.window.batch.labels == 2].sum() for one in found) == 16 // 5


def test_held_out_accuracy_is_fair_on_a_wide_table_that_is_read_twice(cli, genes, monkeypatch):
    monkeypatch.setattr(store, "WINDOW_BYTES", 1 << 20)
    monkeypatch.setattr(planning, "_SAMPLE_CELLS", 290 * 1502)
    table = genes.assign(late=[1] * 290 + [1000, -1000] * 155)  # contradicts the first rows
    table[:330].to_csv("train.csv", index=False)
    table[330:].to_csv("test.csv", index=False)
    held = cli("train", "train.csv", "-o", "model", "--json").json["held_out"]
    fresh = cli("evaluate", "model", "test.csv", "--json").json
    assert held["rows"] > 60
    assert held["accuracy"] == pytest.approx(fresh["accuracy"], abs=0.1)


@pytest.mark.parametrize("options", [(), ("--passes", 1)])
@pytest.mark.parametrize("line", ["{} 1:{:.3f} 2:{:.3f}\n", "{} | sign:{:.3f} noise:{:.3f}\n"])
def test_a_feature_that_grows_late_does_not_swamp_the_rest(cli, line, options):
    sign, noise = np.random.default_rng(0).uniform(-1, 1, (2, 20_000))
    noise[5000:] *= 10_000
    rows = zip(np.where(sign > 0, 1, -1), sign, noise, strict=True)
    Path("rows").write_text("".join(line.format(*row) for row in rows))
    assert cli("train", "rows", "-o", "model", *options, "--json").json["rows"] == 20_000
    assert cli("evaluate", "model", "rows", "--json").json["accuracy"] > 0.97


def test_the_first_backslash_before_a_quote_may_come_late(cli, monkeypatch):
    monkeypatch.setattr(delimited, "_BYTES_TO_DECIDE", 1 << 10)
    plain, quoted = "1,red,a\n2,blue,b\n" * 5000, '3,"say {0}hi{0}, twice",c\n' * 20
    for name, quote in (("doubled", '""'), ("escaped", '\\"')):
        Path(f"{name}.csv").write_text("size,kind,label\n" + plain + quoted.format(quote))
        notes = cli("train", f"{name}.csv", "-o", name, "--json").json["notes"]
        assert any("backslash" in note and "10002" in note for note in notes) == (name == "escaped")
        assert 'kind=say "hi", twice' in load(name).encoder.names().to_pylist()


def test_one_late_stray_value_does_not_silence_its_feature(cli):
    values = np.random.default_rng(0).uniform(-1, 1, 20_000)
    values[15_000] = 99_999
    Path("rows").write_text("".join(f"{int(x > 0)} 1:{x:.3f} 2:0.5\n" for x in values))
    assert cli("train", "rows", "-o", "model", "--json").json["held_out"]["accuracy"] > 0.97


def test_one_pass_over_a_table_that_is_read_twice_is_tested_by_a_rehearsal(cli):
    values = np.random.default_rng(0).normal(size=(20_000, 2)) * np.repeat([[1], [100]], 10_000, 0)
    pd.DataFrame(values, columns=["a", "b"]).assign(y=values[:, 0] > 0).to_csv("t.csv", index=False)
    held = cli("train", "t.csv", "-o", "model", "--passes", 1, "--json").json["held_out"]
    assert held["rows"] == pytest.approx(4000, abs=2)
