"""Networks and the kernel perceptron beside scikit-learn and PyTorch.

    python benchmarks/networks.py [CASE...]

Everyone gets the same float32 rows and every core. Our times include scaling the columns.
"""

import csv
import time
import warnings
from functools import cache, partial

import numba
import numpy as np
from harness import SCRATCH, best_time, fashion_mnist, real_data, report, report_speed, run
from network_peers import compare_commands
from sklearn import neural_network
from sklearn.datasets import make_classification, make_friedman1, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.svm import SVC

from rosenblatt import KernelPerceptron, MLPClassifier, MLPRegressor
from rosenblatt.core.machine import aligned_zeros
from rosenblatt.core.threads import share_out, thread_count
from rosenblatt.core.tiles import LANES, TILE_ROWS, multiply_tile

BATCH, PASSES = 200, 5
GOAL, MOST_PASSES = 0.890, 40
warnings.simplefilter("ignore", ConvergenceWarning)


def fashion(part):
    pixels, labels = fashion_mnist(part)
    return pixels / np.float32(255), labels.astype(np.int64)


def table(rows):
    X, y = make_classification(rows, 30, n_informative=20, n_classes=10, random_state=0)
    return X.astype(np.float32), y


def rested(work):
    """The best time of `work`, once the last library's threads have stopped spinning."""
    work()
    time.sleep(0.2)
    return best_time(work, repeats=5, enough=1)


@numba.njit(nogil=True)
def _repeat_tile(out, left, right, repeats):
    depth = len(right)
    for _ in range(repeats):
        multiply_tile(
            TILE_ROWS, (out, 0, LANES), (left, 0, depth, 1), (right, 0, LANES), depth, LANES, ()
        )


@cache
def machine_limit(depth=256, repeats=20_000):
    """Products a second on every core, with the numbers already in the nearest cache."""
    shapes, cores = ((TILE_ROWS, LANES), (TILE_ROWS, depth), (depth, LANES)), thread_count(None)
    tiles = [[aligned_zeros(*shape) for shape in shapes] for _ in range(cores)]
    seconds = rested(lambda: share_out(lambda tile: _repeat_tile(*tile, repeats), tiles, cores))
    return cores * repeats * TILE_ROWS * depth * LANES / seconds


def report_limit(products, ours, peer):
    """What the ratio would be if a network did nothing but its products, at the machine's limit."""
    least = products / machine_limit()
    work = f"- its products at the limit of {2e-9 * machine_limit():.0f} GFLOPS"
    report_speed(f"{work} ({least / ours:.0%} of our time)", least, peer)


def torch_trainer(X, y, units):
    """A function that makes one pass, and one that predicts. The loop is as lean as they come."""
    import torch

    torch.manual_seed(0)
    X, y, nn = torch.from_numpy(X), torch.from_numpy(y), torch.nn
    net = nn.Sequential(nn.Linear(X.shape[1], units), nn.ReLU(), nn.Linear(units, 10))
    adam = torch.optim.Adam(net.parameters(), fused=True)

    def one_pass():
        for rows in torch.randperm(len(X)).split(BATCH):
            adam.zero_grad()
            nn.functional.cross_entropy(net(X.index_select(0, rows)), y[rows]).backward()
            adam.step()

    return one_pass, torch.no_grad()(lambda rows: net(torch.from_numpy(rows)).argmax(1).numpy())


def scikit_trainer(X, y, units):
    # With an integer seed, each partial_fit would shuffle the rows in the same way.
    model = neural_network.MLPClassifier((units,), random_state=np.random.RandomState(0))
    return lambda: model.partial_fit(X, y, classes=range(10)), model.predict


def _per_pass(X, y, units, over_torch):
    name = f"{X.shape[1]}-{units}-10, one pass"
    ours = MLPClassifier(units, batch_size=BATCH, max_iter=PASSES, tol=0)
    ours.fit(X[:999], y[:999])
    ours_time = best_time(lambda: ours.fit(X, y)) / PASSES
    peer = neural_network.MLPClassifier((units,), batch_size=BATCH, max_iter=PASSES)
    peer_time = best_time(lambda: peer.fit(X, y)) / PASSES
    report_speed(f"{name}: scikit-learn", ours_time, peer_time, 2.5)
    torch_time = best_time(torch_trainer(X, y, units)[0], repeats=4)
    report_speed(f"{name}: PyTorch", ours_time, torch_time, over_torch)
    first, second = (matrix.size for matrix in ours.coefs_)  # the inputs need no errors
    report_limit(len(X) * (2 * first + 3 * second), ours_time, min(peer_time, torch_time))


def narrow():
    _per_pass(*table(60_000), 100, over_torch=3)


def wide():
    _per_pass(*fashion("train"), 100, over_torch=1)


def large():
    _per_pass(*fashion("train"), 512, over_torch=1)


def _our_time_to_goal(train, test):
    """The rate falls to 0 at the last pass, so each number of passes is a fit of its own."""
    for passes in range(4, MOST_PASSES):
        model = MLPClassifier(256, max_iter=passes)
        seconds = best_time(lambda: model.fit(*train), repeats=1)  # noqa: B023
        if model.score(*test) >= GOAL:
            return seconds, passes
    return float("inf"), MOST_PASSES


def _peer_time_to_goal(one_pass, predict, test):
    """Testing is not timed. A peer that never gets there is charged only the time it has spent."""
    seconds = passes = 0
    while passes < MOST_PASSES and (not passes or (predict(test[0]) == test[1]).mean() < GOAL):
        seconds, passes = seconds + best_time(one_pass, repeats=1), passes + 1
    return seconds, passes


def _to_goal(peer, trainer, must):
    train, test = fashion("train"), fashion("t10k")
    MLPClassifier(max_iter=1).fit(*test).score(*test)
    ours = _our_time_to_goal(train, test)
    theirs = _peer_time_to_goal(*trainer(*train, 256), test)
    work = f"256 units to {GOAL:.3f} ({ours[1]} and {theirs[1]} passes): {peer}"
    report_speed(work, ours[0], theirs[0], must)


def goal_scikit():
    _to_goal("scikit-learn", scikit_trainer, 5)


def goal_torch():
    _to_goal("PyTorch", torch_trainer, 2)


def text():
    with real_data("banking77_train.csv").open(newline="", encoding="utf-8") as file:
        texts, y = zip(*list(csv.reader(file))[1:], strict=True)
    X = HashingVectorizer(n_features=2**18, ngram_range=(1, 2), dtype=np.float32).transform(texts)
    y = np.array(y)
    ours = MLPClassifier(batch_size=BATCH, max_iter=1)
    peer = neural_network.MLPClassifier(batch_size=BATCH, max_iter=1)
    times = (best_time(lambda model=model: model.fit(X, y)) for model in (ours, peer))
    report_speed("banking77 hashed to 2^18 columns, one pass: scikit-learn", *times, 10)


def kernel():
    (X, y), test = fashion("train"), fashion("t10k")
    KernelPerceptron().fit(X[:99], y[:99])
    results = []
    for model in (KernelPerceptron(), SVC(cache_size=2000)):
        start = time.perf_counter()
        accuracy = model.fit(X[:20_000], y[:20_000]).score(*test)
        results.append((time.perf_counter() - start, accuracy))
    (ours, accuracy), (peer, peer_accuracy) = results
    report_speed("RBF, fit 20,000 rows and predict 10,000: SVC", ours, peer, 3)
    gap = 100 * (accuracy - peer_accuracy)
    shown = f"{accuracy:.4f}", f"{peer_accuracy:.4f}", f"{gap:+.2f} points"
    report("its test accuracy", *shown, "within 1", gap >= -1)


def predict():
    images = fashion("train")
    for (X, y), units in ((table(600_000), 100), (images, 100), (images, 512)):
        ours = MLPClassifier(units, max_iter=1).fit(X[:999], y[:999])
        one_pass, by_scikit = scikit_trainer(X[:999], y[:999], units)
        one_pass()
        peers = {"scikit-learn": by_scikit, "PyTorch": torch_trainer(X, y, units)[1]}
        for count in (len(X) // 10, len(X)):
            our_time = rested(partial(ours.predict, X[:count]))
            times = {name: rested(partial(peer, X[:count])) for name, peer in peers.items()}
            products = count * sum(matrix.size for matrix in ours.coefs_)
            speed = 2e-9 * products / our_time
            work = f"{X.shape[1]}-{units}-10, predict {count:,} rows ({speed:.0f} GFLOPS)"
            report_speed(f"{work}: {min(times, key=times.get)}", our_time, min(times.values()))
            report_limit(products, our_time, min(times.values()))


def regressor():
    X, y = make_friedman1(55_000, 20, noise=1, random_state=0)
    X, test = X.astype(np.float32), slice(50_000, None)
    MLPRegressor().fit(X[:20], y[:20])
    for count, options in ((500, {}), (5000, {}), (50_000, {"max_iter": 20})):
        models = MLPRegressor(**options), neural_network.MLPRegressor(random_state=0, **options)
        times = [best_time(partial(model.fit, X[:count], y[:count]), enough=1) for model in models]
        fits = " and ".join(f"{model.score(X[test], y[test]):.3f}" for model in models)
        work = f"Regression on {count:,} x 20, {'20 passes' if options else 'defaults'}"
        report_speed(f"{work} (test R² {fits}): scikit-learn", *times)


def spirals(rows, turns=2):
    random = np.random.default_rng(0)
    radii, y = np.sqrt(random.random(rows)) * turns * 2 * np.pi, random.integers(0, 2, rows)
    X = np.column_stack([np.cos(radii + np.pi * y), np.sin(radii + np.pi * y)]) * radii[:, None]
    return X + random.normal(0, 0.3, X.shape), y


def kernel_sizes():
    tasks = {
        "Fashion-MNIST": fashion("train"),
        "30 columns": table(7000),
        "noisy moons, float64": make_moons(7000, noise=0.3, random_state=0),
        "two spirals, float64": spirals(7000),
    }
    for name, (X, y) in tasks.items():
        KernelPerceptron().fit(X[:99], y[:99])
        for count in (500, 5000):
            models, test = (KernelPerceptron(), SVC()), slice(5000, 7000)
            times = [best_time(partial(m.fit, X[:count], y[:count]), enough=1) for m in models]
            right = " and ".join(f"{model.score(X[test], y[test]):.3f}" for model in models)
            report_speed(f"RBF, {name}, fit {count:,} rows (accuracy {right}): SVC", *times)
            goal = models[1].score(X[test], y[test]) - 0.002  # four of the test rows
            fits = (KernelPerceptron(max_iter=n).fit(X[:count], y[:count]) for n in range(1, 17))
            if quick := next((fit for fit in fits if fit.score(X[test], y[test]) >= goal), None):
                ours = best_time(partial(quick.fit, X[:count], y[:count]), enough=1)
                report_speed(f"- to SVC's accuracy, in {quick.n_iter_} passes", ours, times[1])
            times = [best_time(partial(model.predict, X[test]), enough=0.5) for model in models]
            report_speed("- predict 2,000", *times)


def kernel_samples():
    """A small fit stops at a pass that depends on the sample."""
    samples = [make_moons(500, noise=0.3, random_state=seed) for seed in range(1, 21)]
    models = KernelPerceptron(), SVC()
    times = np.array([[best_time(partial(m.fit, *one), 15) for m in models] for one in samples])
    ratios = times[:, 1] / times[:, 0]
    work = f"RBF, 20 samples of 500 moons ({ratios.min():.1f}x to {ratios.max():.1f}x): SVC"
    report_speed(work, *times.mean(axis=0), 2)


def _table_file(rows):
    path = SCRATCH / f"classes-{rows}.csv"
    if not path.exists():
        SCRATCH.mkdir(parents=True, exist_ok=True)
        header = ",".join([*(f"x{at}" for at in range(30)), "label"])
        np.savetxt(path, np.column_stack(table(rows)), "%.5g", ",", header=header, comments="")
    return path


def _commands(kind, sizes, predicted, *options):
    ours, theirs, out = (SCRATCH / f"{kind}.{ending}" for ending in ("model", "pickle", "csv"))
    for rows, test_rows in zip(sizes, predicted, strict=True):
        data, test = _table_file(rows), _table_file(test_rows)
        compare_commands(
            f"train --model {kind}, {rows:,} x 30",
            ("train", data, "-o", ours, "--model", kind, *options),
            ("train", kind, data, theirs, PASSES),
        )
        compare_commands(
            f"- predict {test_rows:,} rows",
            ("predict", ours, test, "-o", out),
            ("predict", theirs, test, out),
        )


def mlp_commands():
    _commands("mlp", (50_000, 500_000), (50_000, 500_000), "--passes", PASSES)


def kernel_commands():
    _commands("kernel", (1500, 15_000), (1500, 1500))


if __name__ == "__main__":
    targets = narrow, wide, large, goal_scikit, goal_torch, text, kernel
    run(*targets, predict, regressor, kernel_sizes, kernel_samples, mlp_commands, kernel_commands)
