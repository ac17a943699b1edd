"""Copy the table of survey.py from stdin to stdout, and draw its ratios for the docs."""

import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt

table = sys.stdin.read()
print(table, end="")
found = re.findall(r"^\| ([^|]+) \|.*\| ([\d.]+)x / ([\d.]+)x;[^|]*\| 2x", table, re.MULTILINE)
names = [name.replace("`", "") for name, _, _ in found]
figure, ax = plt.subplots(figsize=(7.5, 0.8 + 0.21 * len(names)), layout="constrained")
ax.axvline(1, color="0.3", linewidth=1)
ax.axvline(2, color="0.3", linewidth=1, linestyle=":")
ax.scatter([float(small) for _, small, _ in found], names, color="#56b4e9", label="the size named")
ax.scatter(
    [float(large) for _, _, large in found],
    names,
    color="#d55e00",
    marker="D",
    s=20,
    label="ten times that",
)
ax.set(xscale="log", xlabel="times faster than the peer", ylim=(len(names) - 0.5, -0.5))
ax.set_xticks([0.2, 0.5, 1, 2, 5, 10, 20, 50], ["0.2", "0.5", "1", "2", "5", "10", "20", "50"])
ax.tick_params(labelsize=8)
ax.grid(axis="y", color="0.92")
ax.set_axisbelow(True)
figure.legend(loc="outside upper right", ncols=2, frameon=False, fontsize=8)
figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "survey.png", dpi=110)
