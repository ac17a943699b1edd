import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("distributed")

import psutil

from rosenblatt import InputError, load
from rosenblatt.distributed import dealing, files, train_on_cluster
from rosenblatt.perceptron.learner import PerceptronLearner, Settings
from rosenblatt.pipeline.planning import DataOptions
from rosenblatt.pipeline.training_run import TrainingOptions

DEALT = "The shards held different classes, so their rows were dealt out again."
HEADER = "size,colour,remark,label\n"
CONTRADICTIONS = ["1 |c grey", "2 |c grey"] * 5  # so that no pass is the last by being clean
ROW = {
    "csv": "{size},{colour},it is a {colour} thing with {word},{label}",
    "jsonl": '{{"size": {size}, "colour": "{colour}", "label": "{label}"}}',
    "svm": "{number} 1:{size} {index}:1 {rare}:1",
    "vw": "{number} 2 |n size:{size} |c {colour} {word}",
    "txt": "__label__{label} it is a {colour} thing with {word}",
}


def rows(suffix, count=600):
    """Three classes, which the colour gives away."""
    random = np.random.default_rng(0)
    return [
        ROW[suffix].format(
            size=round(random.normal(50 + 10 * kind, 20), 2),
            colour=["red", "green", "blue"][kind],
            label=["cherry", "apple", "berry"][kind],
            word=f"word{(rare := random.integers(10, 200))}",
            rare=rare,
            number=3 - kind,
            index=2 + kind,
        )
        for kind in random.integers(3, size=count)
    ]


def new_learner():
    return PerceptronLearner(Settings(), "float32")


@pytest.mark.parametrize("suffix", ROW)
def test_every_format_gives_the_features_and_classes_of_one_machine(cli, on_cluster, shard, suffix):
    parts = shard(rows(suffix), 3, suffix, HEADER * (suffix == "csv"))
    mixed = on_cluster(parts, "--passes", 4).json
    serial = cli("train", parts, "-o", "serial.model", "--passes", 4, "--json").json
    for key in ("rows", "features", "classes", "columns", "weighted", "notes"):
        assert mixed[key] == serial[key]
    assert load("cluster.model").encoder.names() == load("serial.model").encoder.names()
    assert mixed["shards"] == 3
    assert mixed["held_out"]["rows"] == pytest.approx(120, abs=8)
    assert mixed["held_out"]["accuracy"] > 0.97
    assert cli("evaluate", "cluster.model", parts, "--json").json["accuracy"] > 0.99


@pytest.mark.parametrize(
    ("suffix", "options"), [("vw", ["--cross", "n,c"]), ("csv", ["--balance"]), ("svm", [])]
)
def test_one_shard_learns_the_weights_of_one_machine(cli, on_cluster, shard, suffix, options):
    parts = shard(
        rows(suffix) + CONTRADICTIONS * (suffix == "vw"), 1, suffix, HEADER * (suffix == "csv")
    )
    mixed = on_cluster(parts, "--passes", 3, *options).json
    serial = cli("train", parts, "-o", "serial.model", "--passes", 3, "--json", *options).json
    assert (mixed["updates"], mixed["held_out"]) == (serial["updates"], serial["held_out"])
    planes = load("cluster.model").learner.plane, load("serial.model").learner.plane
    assert np.abs(planes[1].weights).max() > 0.1
    for ours, theirs in zip(*planes, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("by_label", [False, True])
def test_a9a_is_within_half_a_point_of_serial(cli, on_cluster, shard, lines_of, data, by_label):
    lines = lines_of("a9a_train.svm.gz")
    parts = shard(sorted(lines, key=lambda line: line[0]) if by_label else lines, 4, "svm")
    assert on_cluster(parts).json["notes"] == [DEALT] * by_label
    cli("train", data / "a9a_train.svm.gz", "-o", "serial.model")
    mixed, serial = (
        cli("evaluate", model, data / "a9a_test.svm.gz", "--json").json["accuracy"]
        for model in ("cluster.model", "serial.model")
    )
    assert mixed > max(0.84, serial - 0.005)


def test_shards_sorted_by_label_are_dealt_out_in_stages(on_cluster, shard, monkeypatch):
    monkeypatch.setattr(dealing, "MOST_HANDS", 3)
    facts = on_cluster(shard(sorted(rows("svm")), 7, "svm"), "--passes", 3).json
    assert facts["notes"] == [DEALT]
    assert load("cluster.model").learner.visits == 3 * 600
    assert facts["held_out"]["accuracy"] > 0.97


def test_a_killed_worker_changes_nothing(client, shard, tmp_path):
    parts = shard(sorted(rows("vw") + CONTRADICTIONS), 4, "vw")
    killed = []

    def kill_a_worker(stage, share, count):
        if stage == "pass 2":
            holdings = client.has_what()
            worker = max(holdings, key=lambda worker: len(holdings[worker]))
            killed.append((worker, holdings[worker]))
            psutil.Process(client.run(os.getpid, workers=[worker])[worker]).kill()

    for name, progress in (("calm", lambda *_: None), ("shaken", kill_a_worker)):
        work = [parts], DataOptions(), TrainingOptions(passes=5), new_learner, progress
        train_on_cluster(*work, scheduler=client).model.save(tmp_path / name)
    client.wait_for_workers(2, timeout=60)
    [(worker, lost)] = killed
    assert any(str(key).startswith("narrowed") for key in lost)
    assert worker not in client.nthreads()
    assert (tmp_path / "calm").read_bytes() == (tmp_path / "shaken").read_bytes()


def test_a_large_file_is_cut_into_parts_or_refused(on_cluster, monkeypatch):
    line = "1:1 2:" + "0" * 1000 + "1\n"
    Path("large.svm").write_text(f"1 3:1 {line}-1 4:1 {line}" * 10_000)
    monkeypatch.setattr(files, "CHUNKS_IN_A_PART", 1)
    facts = on_cluster("large.svm", "--passes", 1).json
    assert (facts["rows"], facts["shards"]) == (20_000, 3)
    monkeypatch.setattr(files, "MOST_PARTS_OF_A_FILE", 2)
    assert "over the limit for one file" in on_cluster("large.svm").err


def test_tiny_and_empty_files_are_packed_together(on_cluster, shard):
    facts = on_cluster(shard(rows("csv", 90), 100, "csv", HEADER), "--passes", 1).json
    assert facts["rows"] == 90
    assert 16 <= facts["shards"] < 25


def test_a_glob_that_only_the_workers_see(client, on_cluster, shard, tmp_path):
    shard(rows("svm"), 2, "svm")
    (tmp_path / "there").mkdir()
    (tmp_path / "parts").rename(tmp_path / "there/parts")
    Path("cluster.model").write_text("an older model")
    assert "No file matches parts/* on any worker" in on_cluster("parts/*").err
    home = next(iter(client.run(os.getcwd).values()))
    client.run(os.chdir, tmp_path / "there")
    try:
        assert on_cluster("parts/*", "--passes", 1).json["rows"] == 600
    finally:
        client.run(os.chdir, home)


def test_a_late_shard_corrects_the_plan(on_cluster, shard):
    lines = [f"{at % 7 * (1 if at < 900 else 1e6)},{at % 2}" for at in range(1000)]
    on_cluster(shard(lines, 10, "csv", "x,label\n"), "--passes", 1)
    assert load("cluster.model").encoder.columns[0].scale > 1e5


def test_features_past_the_limit_share_named_columns(cli, on_cluster, shard):
    lines = [f"1 |a first{at}" for at in range(16)] + ["1 |a good", "-1 |a bad"] * 100
    parts = shard(lines, 2, "vw")
    assert on_cluster(parts, "--bits", 4, "--passes", 3).json["features"] == 32
    shared = " ".join(load("cluster.model").encoder.names().to_pylist()[16:])
    assert "good" in shared
    assert "bad" in shared
    assert cli("evaluate", "cluster.model", parts, "--json").json["accuracy"] == 1


def test_spellings_and_remarks_are_merged_over_shards(on_cluster, shard):
    lines = ["1,Yes", "-1,no", "2,", "2,Yes", "3,yes ", "-2,no", "5,", "-3,no"]
    facts = on_cluster(shard(lines, 2, "csv", "x,label\n"), "--passes", 1).json
    assert (facts["rows"], facts["classes"]) == (6, ["no", "Yes"])
    assert facts["notes"][0].startswith("Rows with no label, left out: 2 (first at ")
    assert facts["notes"][1] == "Read as one class: 'Yes', 'yes'."


def test_a_checkpoint_resumes_with_new_features_and_classes(client, on_cluster, shard, tmp_path):
    def interrupt(stage, share, count):
        if stage == "pass 3":
            raise KeyboardInterrupt

    parts = shard(rows("vw") + CONTRADICTIONS, 2, "vw")
    options = TrainingOptions(
        9, checkpoint=tmp_path / "saved", checkpoint_seconds=0, record={"options": {}}
    )
    with pytest.raises(KeyboardInterrupt):
        train_on_cluster([parts], DataOptions(), options, new_learner, interrupt, scheduler=client)
    Path("more.vw").write_text("4 |n size:900 |c black:7\n" * 50)
    facts = on_cluster(parts, "more.vw", "--resume", "saved", "--passes", 2).json
    assert (facts["passes"], facts["classes"], facts["held_out"]) == (4, list("1234"), None)
    before, after = load("saved").encoder, load("cluster.model").encoder
    assert list(map(after.scales.of, range(len(after)))) == [
        *map(before.scales.of, range(len(before))),
        7,
    ]


def test_probabilities(cli, on_cluster, shard):
    on_cluster(shard(rows("txt"), 3, "txt"), "--passes", 3, "--probabilities")
    shares = load("cluster.model").predict_proba(["it is a green thing"])
    assert shares[0, 0] > 0.9


@pytest.mark.parametrize("count", [12, 60])
def test_tiny_shards_hold_out_as_many_rows_as_one_machine(cli, on_cluster, shard, count):
    parts = shard(rows("svm", count), 12, "svm")
    on_cluster(parts, "--probabilities")
    alone = cli("train", parts, "-o", "model", "--json").json["held_out"]
    held = cli("inspect", "cluster.model", "--json").json["held_out"]
    assert (held["rows"], held["baseline"]) == (alone["rows"], alone["baseline"])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("1 1:1\n-1 2:1\n1 1:x\n", [], "data.svm, line 3"),
        ("1 1:1\n1 2:1\n", [], "Learning needs two classes"),
        ("", [], "no labelled rows"),
        ("1 1:1\n-1 2:1\n", ["--classic"], "--classic visits the rows in file order"),
        ("1 1:1\n-1 2:1\n", ["--jobs", 2], "--jobs has no effect"),
        ("1 1:1\n-1 2:1\n", ["-"], "cannot read standard input"),
    ],
)
def test_refusals(on_cluster, content, options, message):
    Path("data.svm").write_text(content)
    outcome = on_cluster("data.svm", *options)
    assert outcome.code == 2
    assert message in outcome.err
    assert not Path("cluster.model").exists()


def test_only_the_perceptron_is_accepted(client):
    other = type("Other", (), {"kind": "mlp"})
    with pytest.raises(InputError, match="not the mlp model"):
        train_on_cluster(["any"], DataOptions(), TrainingOptions(), other, scheduler=client)


def test_the_program_itself_leaves_nothing_on_the_cluster(client, shard, tmp_path):
    """It hides pandas from itself, which Dask must not mind."""
    parts = shard(rows("csv"), 2, "csv", HEADER)
    program = [sys.executable, "-c", "from rosenblatt.cli.app import main; main()"]
    options = ["--scheduler", client.scheduler.address, "--passes", "2", "--json", "--quiet"]
    before = set(client.cluster.scheduler.tasks)
    done = subprocess.run(
        [*program, "train", parts, "-o", tmp_path / "model", *options], capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert json.loads(done.stdout)["rows"] == 600
    deadline = time.monotonic() + 30
    while set(client.cluster.scheduler.tasks) - before:
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("other", [{}, {"town": "Oslo"}])
def test_held_out_accuracy_is_fair_on_a_wide_table(cli, on_cluster, shard, genes, other):
    header, *lines = genes.assign(**other).to_csv(index=False).splitlines()
    held = on_cluster(shard(lines[:300], 3, "csv", f"{header}\n")).json["held_out"]
    Path("test.csv").write_text("\n".join([header, *lines[300:]]))
    fresh = cli("evaluate", "cluster.model", "test.csv", "--json").json
    assert held["accuracy"] == pytest.approx(fresh["accuracy"], abs=0.1)
