"""Timing and the results table, shared by every benchmark."""

import compileall
import gzip
import math
import os
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

FASHION_MNIST = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
SCRATCH = Path(os.environ.get("ROSENBLATT_SCRATCH", Path(__file__).parent / "data"))
ROSENBLATT = str(Path(sys.executable).with_name("rosenblatt"))
PEER = (sys.executable, Path(__file__).with_name("peers.py"))


class Missing(Exception):
    """A case cannot run here, because its data or its peer is absent."""


def vowpal_wabbit():
    """`PEER`, in the environment that the Makefile builds for Vowpal Wabbit."""
    home = Path(__file__).parents[1] / ".venv-vw"
    if not (home / "ready").exists():
        raise Missing("run make .venv-vw/ready, which needs Python 3.14")
    return home / "bin" / "python", PEER[1]


def real_data(name):
    path = Path(os.environ.get("ROSENBLATT_DATA", "")) / name
    if not path.exists():
        raise Missing(f"{name} is not in ROSENBLATT_DATA")
    return path


def fashion_mnist(part):
    """Pixels as uint8 and labels, for the part "train" or "t10k"."""
    if not FASHION_MNIST.exists():
        raise Missing("install Debian's dataset-fashion-mnist, or set FASHION_MNIST")
    images = gzip.decompress((FASHION_MNIST / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((FASHION_MNIST / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)
    return pixels, np.frombuffer(labels, np.uint8, offset=8)


def best_time(work, repeats=3, enough=4.0):
    """The shortest of several runs, in seconds. Repeating stops after `enough` seconds."""
    times = []
    while len(times) < repeats and sum(times) < enough:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*command):
    """Run a program. Return its seconds, and its peak resident memory in bytes."""
    # A child inherits its parent's peak, so a small go-between starts it and does the measuring.
    go_between = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    printed = subprocess.check_output([sys.executable, "-c", go_between, *map(str, command)])
    seconds, kibibytes = map(float, printed.split())
    return seconds, kibibytes * 1024


def best_process(*command, repeats=3, enough=15.0):
    """`process`, for the shortest of several runs. Repeating stops after `enough` seconds."""
    runs = [process(*command)]
    while len(runs) < repeats and sum(seconds for seconds, _ in runs) < enough:
        runs.append(process(*command))
    return min(runs)


def geometric_mean(ratios):
    return math.prod(ratios) ** (1 / len(ratios))


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def report(work, ours, peer, result, target, met):
    """Print one row of the results table. `met` is None, a Boolean or the verdict in words."""
    verdict = met if isinstance(met, str) else "" if met is None else "met" if met else "**missed**"
    print(f"| {work} | {ours} | {peer} | {result} | {target} | {verdict} |", flush=True)


def report_speed(work, ours, peer, must=None):
    """Print a row for two times, and return their ratio."""
    ratio = peer / ours
    target, met = (f"{must}x", ratio >= must) if must else ("", None)
    report(work, duration(ours), duration(peer), f"{ratio:.1f}x", target, met)
    return ratio


def run(*cases):
    """Run the cases named on the command line, or all of them."""
    by_name = {case.__name__: case for case in cases}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"No such case: {', '.join(sorted(unknown))}. Cases: {', '.join(by_name)}")
    # pip does this for the peers, but not for an editable install.
    compileall.compile_dir(Path(find_spec("rosenblatt").origin).parent, quiet=1)
    print("| Work | rosenblatt | Peer | Result | Target | |\n|---|---|---|---|---|---|")
    for name in sys.argv[1:] or by_name:
        try:
            by_name[name]()
        except (Missing, ModuleNotFoundError) as reason:
            print(f"skipped {name}: {reason}", file=sys.stderr)
