"""Training on a Dask cluster of two worker processes on this machine.

python benchmarks/cluster.py [a9a] [adult] [banking77] [traffic] [speed] [peer]
"""

import csv
import gzip
import io
import json
import os
import sys
import tempfile
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import numpy as np
from harness import PEER, ROSENBLATT, SCRATCH, best_process, real_data, report, report_speed, run

from rosenblatt.cli import app

SHARDS, ROWS_IN_A_SHARD, ROW_LENGTH, FEATURES = 8, 100_000, 40, 1_000_000


@contextmanager
def cluster():
    from distributed import Client, LocalCluster

    environment = dict(os.environ)
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as local,
        Client(local) as client,
        tempfile.TemporaryDirectory() as folder,
    ):
        # Dask leaves its workers' malloc and thread settings here, for our commands to inherit.
        os.environ.clear()
        os.environ.update(environment)
        yield client, ["--scheduler", client.scheduler.address], Path(folder)


def command(*arguments):
    with redirect_stdout(io.StringIO()) as printed:
        code = app.run([*map(str, arguments), "--json", "--quiet"])
    if code:
        sys.exit(code)
    return json.loads(printed.getvalue())


def compare_accuracy(name, rows, label_of, test, header="", options=()):
    """Shuffled and sorted shards against one machine."""
    shuffled = [rows[at] for at in np.random.default_rng(0).permutation(len(rows))]
    with cluster() as (_, scheduler, folder):

        def trained(rows, count, *where):
            parts, model = Path(tempfile.mkdtemp(dir=folder)), folder / "model"
            for part in range(count):
                some = rows[part * len(rows) // count : (part + 1) * len(rows) // count]
                (parts / f"{part:03}").write_text(header + "".join(some), "utf-8")
            passes = command("train", parts, "-o", model, *options, *where)["passes"]
            accuracy = command("evaluate", model, test)["accuracy"]
            return accuracy, f"{accuracy:.4f} in {passes} passes"

        serial, serial_text = trained(shuffled, 1)
        for order, count in (("shuffled", 4), ("sorted", 4), ("sorted", 16)):
            given = shuffled if order == "shuffled" else sorted(shuffled, key=label_of)
            mixed, text = trained(given, count, *scheduler)
            gap = 100 * (mixed - serial)
            work = f"{name}, {count} {order} shards"
            report(work, text, serial_text, f"{gap:+.2f} points", "-0.5", gap >= -0.5)


def lines_of(name):
    with gzip.open(real_data(name), "rt") as file:
        return [line for line in file if line.strip()]


def a9a():
    rows = lines_of("a9a_train.svm.gz")
    compare_accuracy("a9a", rows, lambda row: row[0], real_data("a9a_test.svm.gz"))


def adult():
    rows = lines_of("adult.data.gz")
    compare_accuracy("adult", rows, lambda row: ">" in row, real_data("adult.test.gz"))


def banking77():
    with real_data("banking77_train.csv").open(encoding="utf-8", newline="") as file:
        rows = [
            '"{}",{}\n'.format(" ".join(text.split()).replace('"', '""'), label)
            for text, label in list(csv.reader(file))[1:]
        ]
    compare_accuracy(
        "banking77",
        rows,
        lambda row: row.rpartition(",")[2],
        real_data("banking77_test.csv"),
        "text,category\n",
        ["--label", "category"],
    )


def sparse_shards():
    """svmlight files whose features are as unevenly common as words, with 5% of labels flipped."""
    folder = SCRATCH / "cluster"
    folder.mkdir(parents=True, exist_ok=True)
    truth = np.random.default_rng(0).normal(size=FEATURES + 1)
    paths = [folder / f"{part}.svm" for part in range(SHARDS)]
    for seed, path in enumerate(paths, 1):
        if not path.exists():
            random = np.random.default_rng(seed)
            rows = (FEATURES ** random.random((ROWS_IN_A_SHARD, ROW_LENGTH))).astype(int)
            rows.sort()
            rows[:, 1:][rows[:, 1:] == rows[:, :-1]] = 0
            sums = np.where(rows, truth[rows], 0).sum(axis=1)
            labels = (sums > np.median(sums)) ^ (random.random(len(rows)) < 0.05)
            lines = (
                f"{label:d} {':1 '.join(map(str, filter(None, row)))}:1\n"
                for label, row in zip(labels.tolist(), rows.tolist(), strict=True)
            )
            path.write_text("".join(lines))
    return paths


def traffic():
    """The bytes that workers send in a round, as Dask counts them, and that reach the driver."""
    from dask.sizeof import sizeof

    from rosenblatt.distributed import mixing, train_on_cluster
    from rosenblatt.distributed.cluster import submit
    from rosenblatt.distributed.files import file_parts
    from rosenblatt.distributed.shards import read_shards
    from rosenblatt.perceptron.learner import PerceptronLearner, Settings
    from rosenblatt.pipeline.planning import DataOptions
    from rosenblatt.pipeline.training_run import TrainingOptions

    def show(what, size):
        report(what, f"{size / 1e6:.2f} MB", "", "", "", None)

    def note_bytes_sent(stage, share, count):
        sent = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        totals[stage] = sum(sent.values())

    paths, data, totals = sparse_shards(), DataOptions(), {}
    with cluster() as (client, _, _):
        learner = train_on_cluster(
            paths,
            data,
            TrainingOptions(passes=5),
            lambda: PerceptronLearner(Settings(), "float32"),
            note_bytes_sent,
        ).model.learner
        sent = (totals["pass 5"] - totals["pass 1"]) / 4
        show("Sent by all workers in a round, for both learners", sent)
        parts = file_parts(client, paths, data.read)
        shards = read_shards(client, parts, data, None, 0, lambda *_: None).shards
        shared, visiting = mixing.shared_by(learner), mixing.Visiting(0, False, None)
        change = submit(client, mixing.one_pass, shards[0], shared, visiting, 0).result()
        show("One shard's rows", submit(client, sizeof, shards[0]).result())
        show(f"The weights of {learner.n_columns:,} features", sizeof(shared))
        show(f"One shard's change, of {len(change.positions):,} weights", sizeof(change))
        total = mixing.start_round(client, learner, shards, visiting).result()
        show(f"The sum of {SHARDS} changes", sizeof(total))


def whole_process(*arguments):
    return best_process(ROSENBLATT, "train", *arguments, "--passes", 5, "--quiet")[0]


def speed():
    """What a cluster costs where one machine would do."""
    paths = sparse_shards()
    with cluster() as (_, scheduler, folder):
        work = [*paths, "-o", folder / "model"]
        times = whole_process(*work, *scheduler), whole_process(*work)
        report_speed("5 passes, against rosenblatt without a cluster", *times)


def peer():
    """The same method, written with scikit-learn on the same cluster."""
    paths = sparse_shards()
    with cluster() as (_, scheduler, folder):
        ours = whole_process(*paths, "-o", folder / "model", *scheduler)
        for learners, what, must in ((2, "", 2), (1, " with no held-out accuracy", None)):
            work = (*PEER, "mixing", scheduler[1], folder / "model", FEATURES, 5, learners, *paths)
            title = f"5 passes, against scikit-learn on Dask{what}"
            report_speed(title, ours, best_process(*work)[0], must)


if __name__ == "__main__":
    run(a9a, adult, banking77, traffic, speed, peer)
