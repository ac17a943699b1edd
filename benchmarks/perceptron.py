"""The perceptron against scikit-learn: the whole `fit` call, equal passes, two threads."""

import os
import subprocess
import sys
import tempfile
import timeit
import tracemalloc

import numpy as np
import scipy.sparse
import sklearn.datasets
import sklearn.linear_model
from harness import (
    ROSENBLATT,
    SCRATCH,
    best_time,
    duration,
    fashion_mnist,
    geometric_mean,
    real_data,
    report,
    report_speed,
    run,
)

from rosenblatt import Perceptron, read_svmlight

PASSES = 5


def rivals():
    """Our rule and the peer's, for the textbook rule and then for the averaged one."""
    peer = {"tol": None, "max_iter": PASSES, "n_jobs": 2}
    textbook = Perceptron(average=False, margin=0, max_iter=PASSES)
    yield "textbook", textbook, sklearn.linear_model.Perceptron(**peer)
    yield (
        "default",
        Perceptron(max_iter=PASSES),
        sklearn.linear_model.SGDClassifier(average=True, **peer),
    )


def noisy_labels(X, classes, random):
    """From a hidden linear rule, with 2% drawn again so that no pass is clean."""
    labels = (X @ random.standard_normal((X.shape[1], classes), np.float32)).argmax(axis=1)
    redrawn = random.random(len(labels)) < 0.02
    labels[redrawn] = random.integers(classes, size=redrawn.sum())
    return labels


def compare_fits(work, X, y, must):
    arrays = [X.data, X.indices] if scipy.sparse.issparse(X) else [X]
    reading = PASSES * best_time(lambda: [array.max() for array in arrays])
    ratios = []
    for rule, ours, peer in rivals():
        assert ours.fit(X, y).n_iter_ == PASSES, "the passes must be equal"
        our_time = best_time(lambda ours=ours: ours.fit(X, y))
        peer_time = best_time(lambda peer=peer: peer.fit(X, y), repeats=2, enough=1.5)
        ratios.append(peer_time / our_time)
        result = f"{ratios[-1]:.1f}x; {our_time / reading:.1f} times reading ({duration(reading)})"
        met = None if must is None else ratios[-1] >= must or our_time <= 1.25 * reading
        report(
            f"{work}, {rule}",
            duration(our_time),
            duration(peer_time),
            result,
            f"{must}x" if must else "",
            met,
        )
    return ratios


def dense():
    random, ratios = np.random.default_rng(0), []
    for shape in ((1_000_000, 20), (200_000, 200), (20_000, 2_000)):
        X = random.standard_normal(shape, np.float32)
        ratios += compare_fits(
            "Dense {:,} x {:,}".format(*shape), X, noisy_labels(X, 2, random), 3.5
        )
    mean = geometric_mean(ratios)
    report("Dense, geometric mean", "", "", f"{mean:.1f}x", "5x", mean >= 5)


def fashion():
    pixels, labels = fashion_mnist("train")
    compare_fits("Fashion-MNIST, 10 classes", pixels / np.float32(255), labels, 12)


def sparse_rows(count, random, zipf=False):
    """40 of 2^20 columns a row: uniformly, or as often as words are used (1 / rank)."""
    ranks = (
        2 ** (20 * random.random(count * 40)) if zipf else random.integers(2**20, size=count * 40)
    )
    columns = random.permutation(2**20).astype(np.int32)[ranks.astype(np.int64)]
    entries = (random.random(count * 40, np.float32), columns, np.arange(count + 1) * 40)
    X = scipy.sparse.csr_matrix(entries, (count, 2**20))
    X.sum_duplicates()
    return X


def sparse():
    random = np.random.default_rng(0)
    X = sparse_rows(500_000, random)
    compare_fits("Sparse 500,000 x 2^20", X, noisy_labels(X, 2, random), 3)


def sparse_classes():
    random = np.random.default_rng(0)
    for spread, zipf in (("Zipf", True), ("uniform", False)):
        X = sparse_rows(200_000, random, zipf)
        compare_fits(
            f"Sparse 200,000 x 2^20, {spread}, 20 classes", X, noisy_labels(X, 20, random), 5
        )


def small():
    random = np.random.default_rng(0)
    X, y = random.standard_normal((100, 20)), random.integers(2, size=100)
    for rule, *models in rivals():
        for work, call in (
            ("fit, 100 rows", lambda m: m.fit(X, y)),
            ("predict, 1 row", lambda m: m.predict(X[:1])),
        ):
            times = [
                min(timeit.repeat(lambda m=m, call=call: call(m), number=20, repeat=10)) / 20
                for m in models
            ]
            report_speed(f"{work}, {rule}", *times, 5)


def svmlight():
    import svmloader

    path = SCRATCH / "300mb.svm"
    if not path.exists():
        SCRATCH.mkdir(parents=True, exist_ok=True)
        X = sparse_rows(50_000, np.random.default_rng(0)).astype(np.float64)
        X.data = X.data.round(4) + 1
        sklearn.datasets.dump_svmlight_file(X, np.arange(50_000) % 2, str(path), zero_based=False)
        text = path.read_bytes()
        path.write_bytes(text * round(300e6 / len(text)))
    ours = best_time(lambda: read_svmlight(path), repeats=4)
    report_speed(
        "read_svmlight, 300 MB, scikit-learn",
        ours,
        best_time(lambda: sklearn.datasets.load_svmlight_file(path), 1),
        15,
    )
    report_speed(
        "read_svmlight, 300 MB, svmloader",
        ours,
        best_time(lambda: svmloader.load_svmfile(str(path), dtype="d"), 2),
        4,
    )


def startup():
    def process_time(*command, repeats=5, **environment):
        return best_time(
            lambda: subprocess.run(
                command, check=True, capture_output=True, env=os.environ | environment
            ),
            repeats,
        )

    importing = process_time(sys.executable, "-c", "import sklearn.linear_model")
    with tempfile.TemporaryDirectory() as folder:
        train = (
            ROSENBLATT,
            "train",
            real_data("titanic.csv"),
            "--label",
            "survived",
            "-o",
            f"{folder}/model",
        )
        for work, seconds, most in (
            ("--help", process_time(ROSENBLATT, "--help"), 0.2),
            (
                "The very first train, titanic.csv",
                process_time(*train, repeats=1, NUMBA_CACHE_DIR=folder),
                5,
            ),
            ("train, titanic.csv", process_time(*train, NUMBA_CACHE_DIR=folder), 0.8),
        ):
            share = seconds / importing
            report(
                work,
                duration(seconds),
                duration(importing),
                f"{share:.2f} of the import",
                f"under {most}",
                share < most,
            )


def memory():
    random = np.random.default_rng(0)
    for kind, X in (
        ("dense", random.standard_normal((200_000, 200))),
        ("CSR", sparse_rows(500_000, random)),
    ):
        y, size = noisy_labels(X, 2, random), X.nbytes if kind == "dense" else 8 * X.nnz
        model = Perceptron(max_iter=2).fit(X, y)
        tracemalloc.start()
        model.fit(X, y)
        extra = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        report(
            f"Extra memory in fit, {kind}",
            f"{extra / 1e6:.0f} MB",
            "",
            f"{extra / size:.0%} of the input",
            "no copy",
            extra < size / 4,
        )


def accuracy():
    train, test = (
        read_svmlight(real_data(f"a9a_{part}.svm.gz"), n_features=124) for part in ("train", "test")
    )
    images = [
        (pixels / np.float32(255), labels)
        for pixels, labels in map(fashion_mnist, ("train", "t10k"))
    ]
    for name, sets, must in (("a9a", (train, test), 0.847), ("Fashion-MNIST", images, 0.843)):
        ours, peer = (
            model.fit(*sets[0]).score(*sets[1])
            for model in (Perceptron(), sklearn.linear_model.Perceptron(n_jobs=2))
        )
        report(f"Test accuracy, {name}", f"{ours:.4f}", f"{peer:.4f}", "", must, ours >= must)


if __name__ == "__main__":
    run(dense, fashion, sparse, sparse_classes, small, svmlight, startup, memory, accuracy)
