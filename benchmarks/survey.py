"""Inputs of the shapes that no other benchmark uses, each at two sizes ten times apart.

A run of all the cases also draws docs/images/survey.png.
"""

import pickle
import sys
import time
import tracemalloc
from functools import partial
from typing import NamedTuple

import chart
import numpy as np
import pandas as pd
import sklearn.linear_model
import synthetic
from harness import (
    PEER,
    ROSENBLATT,
    SCRATCH,
    best_process,
    best_time,
    duration,
    process,
    report,
    run,
)
from sklearn.feature_extraction.text import HashingVectorizer

from rosenblatt import Perceptron, TextFeatures, load
from rosenblatt.core.atomic import atomic_write

PASSES = 5


RATIOS = {}  # for the chart


class Timing(NamedTuple):
    ours: float
    peer: float
    peak: int  # our memory
    limit: float | None = None  # the time of the part that no program can avoid


def both(times):
    return " / ".join(map(duration, times))


def row(work, sizes, limit=None):
    """`sizes` has a Timing for each size. `limit` names the part that no program can avoid."""
    ours, peer, peaks, limits = zip(*sizes, strict=True)
    RATIOS[work] = ratios = [size.peer / size.ours for size in sizes]
    result = " / ".join(f"{ratio:.1f}x" for ratio in ratios)
    result += f"; {' / '.join(f'{peak / 1e6:,.0f}' for peak in peaks)} MB"
    met = min(ratios) >= 2
    if limit and not met:
        result += f"; {limit} alone takes {both(limits)}"
        slow = [size for size in sizes if size.peer < 2 * size.ours]
        if all(size.peer < 2 * size.limit for size in slow):
            met = "out of reach"
    report(work, both(ours), both(peer), result, "2x", met)


def in_python(ours, peer, limit=None):
    ours()  # compiles
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    def timed(work):
        time.sleep(0.2)  # BLAS threads spin for a while after their last call
        return best_time(work, repeats=15, enough=0.5)

    return Timing(timed(ours), timed(peer), peak, limit and timed(limit))


def labelled(rows, columns, classes):
    random = np.random.default_rng(rows)
    X = random.standard_normal((rows, columns))
    y = (X[:, :50] @ random.standard_normal((min(50, columns), classes))).argmax(axis=1)
    y[::10] = np.arange(len(y[::10])) % classes  # noise, so that no pass is clean
    return X, y


def rivals():
    peer = sklearn.linear_model.Perceptron(tol=None, max_iter=PASSES, n_jobs=2)
    return Perceptron(average=False, margin=0, max_iter=PASSES), peer


ARRAYS = {
    "float64": (30_000, 75, 2, np.asarray),
    "Fortran order": (30_000, 75, 2, np.asfortranarray),
    "int8": (30_000, 75, 2, lambda X: (20 * X).astype(np.int8)),
    "data frame, 3 classes": (30_000, 75, 3, lambda X: pd.DataFrame(X).add_prefix("x")),
    "1,000 classes": (1_500, 60, 1000, np.asarray),
    "long rows": (60, 50_000, 2, np.asarray),
    "short rows": (300_000, 3, 2, np.asarray),
}


def read(X, passes):
    for _ in range(passes):
        X.max()


def arrays():
    for name, (rows, columns, classes, convert) in ARRAYS.items():
        fits, predictions = [], []
        for count in (rows, 10 * rows):
            X, y = labelled(count, columns, classes)
            X, (ours, peer) = convert(X), rivals()
            passes = ours.fit(X, y).n_iter_  # long rows are separable, even with the noise
            peer.set_params(max_iter=passes)
            reading = partial(read, np.asarray(X), passes)
            fits.append(in_python(partial(ours.fit, X, y), partial(peer.fit, X, y), reading))
            product = partial(np.matmul, np.asarray(X), ours.coef_.T)
            predictions.append(
                in_python(partial(ours.predict, X), partial(peer.predict, X), product)
            )
        row(f"fit, {name}, {rows:,} x {columns:,}", fits, "reading the rows in each pass")
        row(f"predict, {name}", predictions, "the matrix product")


def texts():
    lines = synthetic.text()[1].read_text().splitlines()
    peer = HashingVectorizer(ngram_range=(1, 2))
    sizes = [lines[:count] for count in (2_500, 25_000)]
    row(
        "TextFeatures, 2,500 texts",
        [
            in_python(partial(TextFeatures().fit_transform, some), partial(peer.transform, some))
            for some in sizes
        ],
    )


def saving():
    saves, loads, path, other = [], [], SCRATCH / "model", SCRATCH / "pickle"

    def write(data):
        with atomic_write(other) as stream:
            stream.write(data)

    def pickled(model):
        with atomic_write(other) as stream:
            pickle.dump(model, stream, protocol=5)

    def unpickled():
        with other.open("rb") as stream:
            pickle.load(stream)

    for columns in (20_000, 200_000):
        ours, peer = (model.fit(*labelled(200, columns, 20)) for model in rivals())
        weights = ours.coef_.tobytes()
        saves.append(
            in_python(
                *map(partial, (ours.save, pickled, write), (path, peer, weights), strict=True)
            )
        )
        pickled(peer)
        loads.append(in_python(partial(load, path), unpickled, path.read_bytes))
    row("save, 3 MB of weights, against pickle", saves, "writing them")
    row("load, against pickle", loads, "reading the file")


def table(rows, numbers, categories, levels):
    X, y = labelled(rows, numbers, 2)
    random = np.random.default_rng(0)
    columns = {f"number{at}": column.round(4) for at, column in enumerate(X.T)}
    for at in range(categories):
        columns[f"category{at}"] = np.char.add("c", random.integers(levels, size=rows).astype(str))
    return pd.DataFrame({"label": np.array(["no", "yes"])[y], **columns})


FILES = {
    "gzipped CSV, 50,000 rows": ("csv.gz", (50_000, 10, 3, 20)),
    "CSV of 2,000 columns, 400 rows": ("csv", (400, 2000, 1, 5)),
    "CSV of 100,000 categories, 50,000 rows": ("csv", (50_000, 1, 10, 10_000)),
    "Parquet, 100,000 rows": ("parquet", (100_000, 10, 3, 20)),
    "JSON Lines, 30,000 rows": ("jsonl", (30_000, 10, 3, 20)),
    "xlsx, 3,000 rows": ("xlsx", (3_000, 10, 3, 20)),
}


def written(suffix, rows, *shape):
    path = SCRATCH / f"survey-{rows}-{shape[0]}.{suffix}"
    if not path.exists():
        frame = table(rows, *shape)
        writers = {
            "parquet": frame.to_parquet,
            "jsonl": partial(frame.to_json, orient="records", lines=True),
            "xlsx": partial(frame.to_excel, index=False),
        }
        writers.get(suffix, partial(frame.to_csv, index=False))(path)
    return path


def as_processes(arguments, peer_time):
    seconds, peak = best_process(ROSENBLATT, *arguments, "--quiet")
    return Timing(seconds, peer_time, peak)


def files():
    model, theirs, out = (SCRATCH / name for name in ("model", "pandas.model", "predictions"))
    for name, (suffix, (rows, *shape)) in FILES.items():
        trains, predictions = [], []
        for count in (rows, 10 * rows):
            path = written(suffix, count, *shape)
            peer = best_process(*PEER, "pandas", "train", path, theirs, PASSES)[0]
            trains.append(as_processes(("train", path, "-o", model, "--passes", PASSES), peer))
            peer = best_process(*PEER, "pandas", "predict", path, theirs, out)[0]
            predictions.append(as_processes(("predict", model, path, "-o", out), peer))
        row(f"`train`, {name}", trains)
        row("`predict`, " + name.rpartition(", ")[0], predictions)


def verbs():
    """These have no peer, so they stand beside a process that only reads the file with pandas."""
    model, proof, page = (SCRATCH / name for name in ("model", "proof.json", "report.html"))
    results = {}
    for count in (30_000, 300_000):
        path = written("csv", count, 12, 2, 8)
        reading = best_process(
            sys.executable, "-c", f"import pandas; pandas.read_csv({str(path)!r})"
        )[0]
        process(ROSENBLATT, "train", path, "-o", model, "-q")
        for arguments in (
            ("evaluate", model, path),
            ("inspect", model),
            ("check", path, "--certificate", proof),
            ("verify", proof, path),
            ("report", path, "-o", page),
        ):
            results.setdefault(arguments[0], []).append(as_processes(arguments, reading))
    for verb, sizes in results.items():
        ours, reading, peaks, _ = zip(*sizes, strict=True)
        result = f"{' / '.join(f'{peak / 1e6:,.0f}' for peak in peaks)} MB"
        report(
            f"`{verb}`, 30,000 rows, beside reading them",
            both(ours),
            both(reading),
            result,
            "",
            None,
        )


if __name__ == "__main__":
    SCRATCH.mkdir(parents=True, exist_ok=True)
    run(arrays, texts, saving, files, verbs)
    if not sys.argv[1:]:
        chart.draw(RATIOS)
