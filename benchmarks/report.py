"""`rosenblatt report` beside the two commands whose work it includes, `train` and `check`."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
from harness import SCRATCH, best_time, duration, real_data, report, run
from pyarrow import csv

MOST_TIME, MOST_BYTES = 1.5, 10_000_000


def seconds(*arguments):
    command = [sys.executable, "-m", "rosenblatt", *map(str, arguments), "--quiet"]
    return best_time(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL), 2, 3)


def compare(work, *data, must=False):
    SCRATCH.mkdir(parents=True, exist_ok=True)
    page = SCRATCH / "report.html"
    parts = seconds("train", *data, "-o", SCRATCH / "report.model") + seconds("check", *data)
    whole = seconds("report", *data, "-o", page)
    ratio, size = whole / parts, page.stat().st_size
    target = f"at most {MOST_TIME}x and 10 MB" if must else ""
    met = ratio <= MOST_TIME and size < MOST_BYTES if must else None
    report(
        work, duration(whole), duration(parts), f"{ratio:.2f}x, {size / 1e6:.1f} MB", target, met
    )


def million_rows(columns, noise):
    path = SCRATCH / f"report-{columns}-{noise}.csv"
    if not path.exists():
        SCRATCH.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(columns)
        X = random.normal(size=(1_000_000, columns)).round(4)
        sums = X @ random.normal(size=columns) + 0.3 + random.normal(0, noise, len(X))
        table = {f"x{at}": values for at, values in enumerate(X.T)}
        csv.write_csv(pa.table(table | {"label": (sums > 0).astype(int)}), path)
    kind = "overlapping" if noise else "separable"
    compare(f"1,000,000 x {columns}, {kind}", path, must=True)


def separable():
    million_rows(20, 0)


def overlapping():
    million_rows(20, 1)


def cone():
    million_rows(2, 0)


def real():
    compare("adult", real_data("adult.data.gz"))
    compare("banking77", real_data("banking77_train.csv"), "--label", "category")
    compare("sonar", real_data("sonar.csv"))


if __name__ == "__main__":
    run(separable, overlapping, cone, real)
