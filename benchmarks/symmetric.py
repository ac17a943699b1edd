"""Hopfield nets and Boltzmann machines against their peers.

python benchmarks/symmetric.py [CASE...]
"""

import contextlib
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from harness import (
    ROSENBLATT,
    best_time,
    duration,
    fashion_mnist,
    process,
    report,
    report_speed,
    run,
)
from pyarrow import csv
from threadpoolctl import threadpool_limits

from rosenblatt import BoltzmannMachine, Hopfield
from rosenblatt.symmetric.hopfield import UnstablePatternWarning

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "capacity.png"

warnings.simplefilter("ignore", UnstablePatternWarning)
random = np.random.default_rng(0)


def random_patterns(count, units):
    return random.choice([-1.0, 1.0], (count, units))


def with_noise(patterns, share):
    """Exactly this share of each row's units is flipped."""
    signs = np.where(np.arange(patterns.shape[1]) < round(share * patterns.shape[1]), -1, 1)
    return patterns * random.permuted(np.tile(signs, (len(patterns), 1)), axis=1)


def recalled(net, patterns, noise, **options):
    return (net.recall(with_noise(patterns, noise), **options) == patterns).all(axis=1).mean()


def store_in_hopfieldnetwork(patterns):
    import hopfieldnetwork

    net = hopfieldnetwork.HopfieldNetwork(patterns.shape[1])
    net.train_pattern(patterns.T)  # all at once, which is its fastest way
    return net


def recall_in_hopfieldnetwork(net, cue):
    net.set_initial_neurons_state(cue.copy())
    net.update_neurons(0, "async", run_max=True)
    return net.S


def store_in_hopfieldkit(patterns):
    import hopfieldkit

    return hopfieldkit.HopfieldNetwork(patterns.shape[1]).fit(patterns)


def hebb_speed(units, count, batch, targets=(None, None)):
    """Both peers use one thread, and so do we."""
    patterns, size = random_patterns(count, units), f"{count} x {units:,}"
    wanted = patterns[np.arange(batch) % count]
    cues, few = with_noise(wanted, 0.15), 20
    network, kit = store_in_hopfieldnetwork(patterns), store_in_hopfieldkit(patterns)
    peers = partial(recall_in_hopfieldnetwork, network), kit.recall
    net = Hopfield(n_jobs=1).fit(patterns)
    net.recall(cues[0])  # compiles
    stores = store_in_hopfieldnetwork, store_in_hopfieldkit
    with threadpool_limits(1):
        peer = min(best_time(partial(store, patterns), 500, 0.5) for store in stores)
        ours = best_time(lambda: Hopfield().fit(patterns), 500, 0.5)
        report_speed(f"Store {size}, Hebb", ours, peer, targets[0])
        peer = min(
            best_time(lambda s=store, r=recall: r(s(patterns), cues[0]), 500, 0.5)
            for store, recall in zip(
                stores, (recall_in_hopfieldnetwork, type(kit).recall), strict=True
            )
        )
        ours = best_time(lambda: Hopfield().fit(patterns).recall(cues[0]), 500, 0.5)
        report_speed(f"Store {size}, and recall a first cue", ours, peer)
        peer = min(best_time(lambda f=f: [f(cue) for cue in cues[:few]]) for f in peers) / few
    for order in ("strongest", "random"):
        ours = best_time(lambda order=order: net.recall(cues, order=order), 10) / batch
        report_speed(f"Recall {size}, a cue of {batch:,}, {order} order", ours, peer, targets[1])
    ours = best_time(lambda: [net.recall(cue) for cue in cues[:few]], 10) / few
    report_speed(f"Recall {size}, one cue a call", ours, peer)
    net.n_jobs = None
    ours = best_time(lambda: net.recall(cues), 10) / batch
    report_speed(f"Recall {size}, a cue of {batch:,}, all cores", ours, peer)
    ours = (net.recall(cues[:100]) == wanted[:100]).mean()
    peer = (np.array([kit.recall(cue) for cue in cues[:100]]) == wanted[:100]).mean()
    report(f"Units right, {size}", f"{ours:.4f}", f"{peer:.4f}", "", "", None)


def hopfield():
    hebb_speed(1024, 80, 2000, targets=(5, 100))


def other_sizes():
    hebb_speed(100, 8, 2000)
    hebb_speed(3000, 150, 300)


def basins():
    """Exact recall from 15% noise, over 20 sets of patterns."""
    import hopfieldkit

    for count, target in ((25, 0.95), (35, 0.90)):
        sets = [random_patterns(count, 100) for _ in range(20)]
        kits = [hopfieldkit.PerceptronHopfieldNetwork(100).fit(one, seed=0) for one in sets]
        peer = np.mean(
            [
                (kit.recall(cue, seed=0) == pattern).all()
                for kit, patterns in zip(kits, sets, strict=True)
                for cue, pattern in zip(with_noise(patterns, 0.15), patterns, strict=True)
            ]
        )
        for rule, order in (
            ("perceptron", "strongest"),
            ("projection", "strongest"),
            ("perceptron", "random"),
        ):
            nets = ((Hopfield(rule).fit(one), np.tile(one, (10, 1))) for one in sets)
            ours = np.mean([recalled(net, wanted, 0.15, order=order) for net, wanted in nets])
            goal = (target, ours >= target) if order == "strongest" else ("", None)
            work = f"Exact recall, {count} x 100, {rule}, {order} order"
            report(work, f"{ours:.3f}", f"{peer:.3f}", "", *goal)


def retrieved(rule, units, load, noise):
    """The share of cues that end within 2% of their pattern. Hebb's wells lie a little off."""
    patterns = random_patterns(round(load * units), units)
    wanted = patterns[:200]
    states = Hopfield(rule).fit(patterns).recall(with_noise(wanted, noise))
    return ((states != wanted).mean(axis=1) <= 0.02).mean()


def capacity():
    loads = np.arange(0.11, 0.18, 0.005)
    shares = np.array([retrieved("hebb", 4000, load, 0) for load in loads])
    limit = loads[np.argmax(shares < 0.5)]
    near = abs(limit - 0.138) < 0.02
    report("Hebb loses half, 4,000 units", f"{limit:.3f} N", "", "", "near 0.138 N", near)
    for load in (1, 1.5):
        stable = Hopfield("perceptron").fit(random_patterns(int(load * 500), 500)).stable_.mean()
        goal = ("1", stable == 1) if load == 1 else ("", None)
        report(f"Stable of {load} N, perceptron, 500 units", f"{stable:.3f}", "", "", *goal)
    patterns = random_patterns(10_240, 1024)
    share = recalled(Hopfield("dense").fit(patterns), patterns, 0.15)
    report("Exact recall of 10 N, dense, 1,024 units", f"{share:.3f}", "", "", "1", share == 1)


def capacity_curve():
    """Draws the picture in docs/memory.md."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    loads = np.array([0.05, 0.1, 0.12, 0.14, 0.16, 0.18, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6])
    loads = np.append(loads, [0.7, 0.8, 0.9, 1, 1.25, 1.5, 1.75, 2, 2.25, 3, 5, 10])
    # Projection stops short of N, where its weights vanish and any state is trivially at rest.
    limits = {"hebb": 0.3, "storkey": 0.7, "projection": 0.9, "perceptron": 2.25, "dense": 10}
    for rule, most in limits.items():
        tried = loads[loads <= most]
        for panel, noise in zip(panels, (0, 0.15), strict=True):
            shares = [retrieved(rule, 400, load, noise) for load in tried]
            panel.semilogx(tried, shares, ".-", label=rule, zorder=-most)
    for panel, title in zip(panels, ("From the pattern itself", "From 15% noise"), strict=True):
        panel.axvline(0.138, color="grey", linestyle=":")
        panel.set_xticks([0.05, 0.138, 0.5, 1, 2, 10], ["0.05", "0.138", "0.5", "1", "2", "10"])
        panel.set(title=title, xlabel="patterns per unit (400 units)")
    panels[0].set_ylabel("share recalled to within 2%")
    panels[1].legend(frameon=False)
    PICTURE.parent.mkdir(exist_ok=True)
    figure.savefig(PICTURE, dpi=100)


def images():
    """Real patterns, which are much alike."""
    patterns = np.where(fashion_mnist("t10k")[0][:100] > 127, 1, -1)
    for rule in ("hebb", "storkey", "projection", "perceptron", "dense"):
        net = Hopfield(rule)
        seconds = best_time(partial(net.fit, patterns))
        result = f"{net.stable_.sum()} stable, {recalled(net, patterns, 0.15):.0%} recalled"
        report(f"100 Fashion-MNIST images, {rule}", duration(seconds), "", result, "", None)


def softmax_update(patterns, cues, beta=20):
    """One step of a dense memory, as it is usually written, with no check that it has settled."""
    overlaps = cues @ patterns.T
    # The floor spares it subnormal numbers, which are slow.
    shares = np.exp(np.maximum(-60, beta * (overlaps - overlaps.max(axis=1, keepdims=True))))
    return np.sign(shares @ patterns)


def nearest_pattern(patterns, cues):
    return patterns[(cues @ patterns.T).argmax(axis=1)]


def dense():
    for count, units in (80, 1024), (1000, 784), (10_240, 1024), (50_000, 160):
        patterns = random_patterns(count, units).astype(np.float32)
        cues = with_noise(patterns[np.arange(500) % count], 0.15).astype(np.float32)
        ours = best_time(partial(Hopfield("dense").fit(patterns).recall, cues), 50, 0.5)
        for peer in (softmax_update, nearest_pattern):
            work = f"Dense recall, a cue of 500, {count:,} x {units:,}: {peer.__name__}"
            theirs = best_time(partial(peer, patterns, cues), 50, 0.5)
            report_speed(work, ours / 500, theirs / 500)


def command_line():
    """Whole runs. Neither peer has a command line, so beside each is a process that only reads."""
    reader = "import sys, numpy, pyarrow.csv; pyarrow.csv.read_csv(sys.argv[1])"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for count in (1024, 10_240):
            patterns = random_patterns(count, 1024)
            for name, rows in (("in.csv", patterns), ("cues.csv", with_noise(patterns, 0.15))):
                columns = {str(at): column for at, column in enumerate(rows.T.astype(np.int8))}
                csv.write_csv(pa.table(columns), name, csv.WriteOptions(include_header=False))
            reading = min(process(sys.executable, "-c", reader, "in.csv") for _ in range(2))[0]
            for verb in ("store in.csv -o net", "recall net cues.csv -o out.csv"):
                command = ROSENBLATT, "memory", *verb.split(), "--quiet"
                seconds, peak = min(process(*command) for _ in range(3))
                work = f"memory {verb.split()[0]}, {count:,} x 1,024"
                report(work, duration(seconds), duration(reading), f"{peak / 1e6:.0f} MB", "", None)


def boltzmann_speed(name, train, test, must=None, **settings):
    """Both get float32, which is the peer's faster type, and every core."""
    from sklearn.neural_network import BernoulliRBM

    train = train.astype(np.float32)
    ours, peer = BoltzmannMachine(**settings), BernoulliRBM(random_state=0, **settings)
    BoltzmannMachine(**settings).fit(train[:500])
    times = [best_time(partial(model.fit, train), enough=1) for model in (ours, peer)]
    report_speed(f"Train, {name}", *times, must)
    times = [best_time(partial(model.transform, train), 10, 1) for model in (ours, peer)]
    report_speed(f"Transform, {name}", *times)
    product = best_time(partial(np.matmul, train, peer.components_.T), 10, 1)
    rate = f"{2e-9 * len(train) * peer.components_.size / product:.0f} GFLOPS"
    report("Its matrix product alone, by BLAS", "", duration(product), rate, "", None)
    # The peer's own score is an estimate from one unit a row; this is exact, and the same for both.
    theirs = BoltzmannMachine.from_weights(
        peer.components_, peer.intercept_visible_, peer.intercept_hidden_
    )
    scores = ours.score(test), theirs.score(test)
    shown = (f"{score:.1f}" for score in scores)
    report(f"Held-out pseudo-likelihood, {name}", *shown, "", "no worse", scores[0] >= scores[1])


def boltzmann():
    train, test = (fashion_mnist(part)[0][:10_000] > 127 for part in ("train", "t10k"))
    for batch in (10, 100):
        name = f"Fashion-MNIST, batch {batch}"
        boltzmann_speed(name, train, test[:1000], 2, n_iter=2, batch_size=batch)


def boltzmann_other():
    from sklearn.datasets import load_digits

    digits = load_digits().data > 7
    boltzmann_speed("digits, 100 hidden", digits[:1500], digits[1500:], n_components=100)
    train, test = (fashion_mnist(part)[0][:10_000] / 255 for part in ("train", "t10k"))
    settings = {"n_components": 1024, "batch_size": 256, "n_iter": 2}
    boltzmann_speed("grey, 1,024 hidden, batch 256", train, test[:300] > 0.5, **settings)
    lifted = 0.01 + 0.99 * train
    boltzmann_speed("grey with no zeros", lifted, test[:300] > 0.5, batch_size=100, n_iter=2)


if __name__ == "__main__":
    hopfields = hopfield, other_sizes, basins, capacity, capacity_curve, images, dense
    run(*hopfields, command_line, boltzmann, boltzmann_other)
