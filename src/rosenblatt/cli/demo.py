"""`rosenblatt demo`"""

import csv
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Any

from typer import Exit

_STEPS = (
    ("Learn to tell malignant tumours from benign ones.", "train cancer.csv -o cancer.model"),
    ("Test the model on rows that it has not seen.", "evaluate cancer.model cancer-test.csv"),
    ("See what it goes by.", "inspect cancer.model --top 5"),
    ("Could any plane get every training row right?", "check cancer.csv --certificate proof.json"),
    ("Check that proof again, in exact arithmetic.", "verify proof.json cancer.csv"),
    ("And one kind of iris against the other two?", "check iris.csv --positive versicolor"),
)


def _write(name: str, bundle: Any, rows: range | list[int]) -> None:
    with Path(name).open("w", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow([*bundle.feature_names, "label"])
        writer.writerows(
            [*bundle.data[row], bundle.target_names[bundle.target[row]]] for row in rows
        )


def demo() -> None:
    """Train, test and prove, on real data that needs no download."""
    from sklearn.datasets import load_breast_cancer, load_iris

    from rosenblatt.cli.app import run

    cancer, iris = load_breast_cancer(), load_iris()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        _write("cancer.csv", cancer, [row for row in range(len(cancer.data)) if row % 5])
        _write("cancer-test.csv", cancer, range(0, len(cancer.data), 5))
        _write("iris.csv", iris, range(len(iris.data)))
        for purpose, command in _STEPS:
            print(f"\n# {purpose}\n$ rosenblatt {command}", flush=True)
            if code := run(command.split()):
                raise Exit(code)
