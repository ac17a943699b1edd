"""Draw the pictures of the docs again: python docs/images/draw.py

Those of docs/geometry.md come from running that page's own code.
"""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from rosenblatt.report.plots import plot_data_space, plot_weight_space
from rosenblatt.report.study import study_learning

HERE = Path(__file__).parent


def save(name):
    plt.savefig(HERE / f"{name}.png", dpi=110, bbox_inches="tight", pad_inches=0.15)
    plt.close("all")


def overview():
    X = np.random.default_rng(5).uniform(-1, 1, (70, 2))
    sums = X @ [0.8, 0.6] - 0.25
    X, y = X[abs(sums) > 0.22], (sums > 0)[abs(sums) > 0.22].astype(int)
    study = study_learning(X, y, start=[-3.0, 1.0, 5.0], names=["x1", "x2"])
    xor = study_learning([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], names=["x1", "x2"])
    figure = plt.figure(figsize=(12.5, 4.5), layout="constrained")
    left, middle, right = figure.subfigures(1, 3, width_ratios=(1, 1.3, 1))
    for panel, title, ax in (
        (left, "A plane separates these rows,", plot_data_space(study, left.add_subplot())),
        (
            middle,
            "so the weights reach a cone of solutions.",
            plot_weight_space(study, middle.add_subplot(projection="3d")),
        ),
        (right, "None separates XOR, and this is why.", plot_data_space(xor, right.add_subplot())),
    ):
        ax.set_title("")
        panel.suptitle(title, size=13)
    save("overview")


def lesson():
    page, namespace = (HERE.parent / "geometry.md").read_text(), {}
    for code, name in re.findall(r"(?s)```python\n(.*?)```\s*(?:!\[.*?\(images/([\w-]+))?", page):
        exec(code, namespace)
        if name:
            save(name)


if __name__ == "__main__":
    plt.switch_backend("Agg")
    overview()
    lesson()
