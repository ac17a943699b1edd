"""`rosenblatt demo`"""

import csv
import os
import tempfile
from contextlib import chdir, suppress
from itertools import count
from pathlib import Path
from typing import Any

from click.exceptions import Exit
lazy from sklearn.datasets import load_breast_cancer, load_iris

from rosenblatt.cli.console import warn
lazy from rosenblatt.cli.app import run
lazy from rosenblatt.core.atomic import atomic_write

_STEPS = (
    ("Learn to tell malignant tumours from benign ones.", "train cancer.csv -o cancer.model"),
    ("Test the model on rows that it has not seen.", "evaluate cancer.model cancer-test.csv"),
    ("See what it goes by.", "inspect cancer.model --top 5"),
    ("Could any plane get every training row right?", "check cancer.csv --certificate proof.json"),
    ("Check that proof again, in exact arithmetic.", "verify proof.json cancer.csv"),
    ("And one kind of iris against the other two?", "check iris.csv --positive versicolor"),
)
_LAST_STEP = (
    "Watch the rule learn to pick out setosa by its petals, on a page that works offline.",
    "report iris.csv --positive setosa --ignore 1,2 --quiet -o",
)
_SIGNATURE = b"<!-- Written by rosenblatt demo, which may replace it. -->\n"


def _may_replace(path: Path) -> bool:
    if not os.path.lexists(path):
        return True
    with suppress(OSError):
        return path.is_file() and not path.is_symlink() and path.read_bytes().endswith(_SIGNATURE)
    return False


def _report_path() -> Path:
    names = (f"demo-report{f'-{number}' * (number > 1)}.html" for number in count(1))
    return next(filter(_may_replace, (Path.cwd() / name for name in names)))


def _write(name: str, bundle: Any, rows: range | list[int]) -> None:
    with Path(name).open("w", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow([*bundle.feature_names, "label"])
        writer.writerows(
            [*bundle.data[row], bundle.target_names[bundle.target[row]]] for row in rows
        )


def demo() -> None:
    """Train, test, prove and report, on real data that needs no download.

    It leaves demo-report.html in this folder.
    """
    cancer, iris = load_breast_cancer(), load_iris()
    report, steps = _report_path(), list(_STEPS)
    if has_room := os.access(report.parent, os.W_OK):
        steps.append((_LAST_STEP[0], f"{_LAST_STEP[1]} {report.name}"))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        _write("cancer.csv", cancer, [row for row in range(len(cancer.data)) if row % 5])
        _write("cancer-test.csv", cancer, range(0, len(cancer.data), 5))
        _write("iris.csv", iris, range(len(iris.data)))
        for purpose, command in steps:
            print(f"\n# {purpose}\n$ rosenblatt {command}", flush=True)
            if code := run(command.split()):
                raise Exit(code)
        if not has_room:
            return warn(
                "\nRun the demo in a folder that can be written, and it also makes a report."
            )
        with atomic_write(report) as stream:
            stream.write(Path(report.name).read_bytes() + _SIGNATURE)
