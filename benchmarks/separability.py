"""Exact separability and separation, against HiGHS and firthmodels.

HiGHS gets the same inequalities, already built, and is credited with the faster of its simplex
and interior-point methods. Its status counts only if it is the true verdict. Our times include
checking the input, hashing it, and proving the verdict.
"""

import itertools
import os
import time
import tracemalloc

import numpy as np
from harness import (
    ROSENBLATT,
    SCRATCH,
    best_time,
    duration,
    fashion_mnist,
    geometric_mean,
    process,
    real_data,
    report,
    report_speed,
    run,
)
from scipy import sparse
from scipy.optimize import linprog

from rosenblatt import check_separability, detect_separation

PEER_LIMIT = float(os.environ.get("PEER_LIMIT", 20))  # seconds for each HiGHS method
SEED = int(os.environ.get("SEED", 2027))


def gaussian(rows, columns, flips=0, noise=0.0):
    random = np.random.default_rng(SEED)
    X, weights = random.normal(size=(rows, columns)), random.normal(size=columns)
    y = X @ weights / np.linalg.norm(weights) + 0.2 + noise * random.logistic(size=rows) > 0
    y[random.choice(rows, flips, replace=False)] ^= True
    return X, y


def real_sets():
    """Name, X and y for each real set of known answer."""
    import pandas as pd
    from sklearn.datasets import load_breast_cancer, load_svmlight_file
    from sklearn.feature_extraction.text import CountVectorizer

    for name in ("sonar", "banknote", "ionosphere", "endometrial", "silvapulle1981", "mushrooms"):
        header = None if name in ("sonar", "banknote", "ionosphere") else 0
        table = pd.read_csv(real_data(f"{name}.csv"), header=header)
        y = table.pop({"silvapulle1981": "y", "mushrooms": "type"}.get(name, table.columns[-1]))
        yield name, np.ascontiguousarray(pd.get_dummies(table), float), y.to_numpy() == y.max()
    for number in range(1, 5):
        table = np.loadtxt(real_data(f"hinton{number}.csv"), delimiter=",", skiprows=1)
        yield f"hinton{number}", table[:, :2], table[:, 2] > 0
    yield "breast cancer", *load_breast_cancer(return_X_y=True)
    for name in ("heart_scale.svm", "agaricus_train.svm", "a1a_train.svm", "a9a_train.svm.gz"):
        X, y = load_svmlight_file(str(real_data(name)))
        yield name.split(".")[0], X, y > 0
    lines = real_data("sms_spam_collection.tsv").read_text("utf-8").split("\n")
    labels, texts = zip(*(line.split("\t", 1) for line in lines), strict=True)
    yield "SMS spam", CountVectorizer().fit_transform(texts), np.array(labels) == "spam"


def inequalities(X, y):
    rows = sparse.hstack([sparse.csr_array(X), np.ones((X.shape[0], 1))])
    return sparse.csc_array(sparse.diags_array(np.where(y, 1.0, -1.0)) @ rows)


def highs(is_right, cost, A, b, bounds):
    """The best time and whether it is one. If not, HiGHS failed or needed longer than this."""
    best, answered = PEER_LIMIT, False
    for method in ("highs-ipm", "highs-ds"):
        spent = 0.0
        for _ in range(5):
            start = time.perf_counter()
            options = {"time_limit": best}
            result = linprog(cost, A, b, bounds=bounds, method=method, options=options)
            seconds = time.perf_counter() - start
            if is_right(result):
                best, answered = min(best, seconds), True
            if (spent := spent + seconds) > 0.5:
                break
    return best, answered


def highs_verdict(X, y, separable):
    A = inequalities(X, y)
    status = 0 if separable else 2
    cost, b = np.zeros(A.shape[1]), -np.ones(A.shape[0])
    return highs(lambda result: result.status == status, cost, -A, b, (None, None))


def highs_row_count(X, y, separated):
    """Maximise sum(t) subject to A w >= t and 0 <= t <= 1."""
    A = inequalities(X, y)
    rows, width = A.shape
    return highs(
        lambda result: result.status == 0 and round(-result.fun) == separated,
        np.append(np.zeros(width), -np.ones(rows)),
        sparse.hstack([-A, sparse.eye_array(rows)], format="csc"),
        np.zeros(rows),
        [(None, None)] * width + [(0, 1)] * rows,
    )


def movable(A):
    """The weights that can change while A w stays the same."""
    gram = (A.T @ A).toarray()
    lengths = np.sqrt(gram.diagonal()) + 1e-300
    values, vectors = np.linalg.eigh(gram / lengths / lengths[:, None])
    return (abs(vectors[:, values < 1e-11]) > 1e-7).any(axis=1)


def highs_directions(A, separated):
    """A program for each sign that neither linear algebra nor an earlier solution settles."""
    (rows, width), aliased = A.shape, movable(A)
    unsettled = movable(A.tocsr()[np.delete(np.arange(rows), separated)]) & ~aliased
    scaled = -A / np.maximum(sparse.linalg.norm(A, axis=0), 1)
    seen = {1: np.zeros(width, bool), -1: np.zeros(width, bool)}
    for weight, sign in itertools.product(np.flatnonzero(unsettled), (1, -1)):
        if not seen[sign][weight]:
            cost = -sign * np.eye(1, width, weight)[0]
            w = linprog(cost, scaled, np.zeros(rows), bounds=(-1, 1), method="highs-ds").x
            seen = {side: known | (side * w > 1e-7) for side, known in seen.items()}
    words = np.array(["finite", "+inf", "-inf", "either"])[seen[1] + 2 * seen[-1]]
    return np.where(aliased, "aliased", words).tolist()


def compare(work, ours, peer, must):
    seconds, answered = peer
    if answered:
        return report_speed(work, ours, seconds, must)
    ratio = seconds / ours
    failure = f"no right answer in {duration(seconds)}"
    report(work, duration(ours), failure, f"over {ratio:.0f}x", f"{must}x", ratio >= must)
    return ratio


def synthetic():
    ratios, certified, shapes = [], [], [(10_000, 50), (100_000, 50), (20_000, 200)]
    for (rows, columns), flips in itertools.product(shapes, (0, 10)):
        X, y = gaussian(rows, columns, flips)
        result = check_separability(X, y)
        assert result.separable == (flips == 0)
        ours = best_time(lambda X=X, y=y: check_separability(X, y))
        work = f"{rows:,} x {columns}, {f'{flips} flipped' if flips else 'separable'}"
        peer = highs_verdict(X, y, result.separable)
        ratios.append(compare(work, ours, peer, must=5))
        whole = best_time(lambda X=X, y=y: check_separability(X, y).certificate(), enough=1)
        certified.append(compare(f"{work}, with its certificate", whole, peer, must=5))
    for work, found in (("geometric mean", ratios), ("the same, with certificates", certified)):
        mean = geometric_mean(found)
        report(work, "", "", f"{mean:.0f}x", "50x", mean >= 50)


def real():
    for name, X, y in real_sets():
        result = check_separability(X, y)
        assert result.verify(X, y)
        ours = best_time(lambda X=X, y=y: check_separability(X, y), repeats=5)
        peer, _ = highs_verdict(X, y, result.separable)
        times = duration(ours), duration(peer), f"{peer / ours:.1f}x"
        report(name, *times, "2x HiGHS + 20 ms", ours <= 2 * peer + 0.02)


def separation_rows(name, X, y, must=None):
    """The kind and the separated rows, and then the directions too, with HiGHS doing the same."""
    found = detect_separation(X, y)
    assert found.verify(X, y)
    ours = best_time(lambda: detect_separation(X, y), repeats=5)
    counting = highs_row_count(X, y, len(found.separated_rows))
    if must:
        compare(f"{name}, rows", ours, counting, must)
    else:
        times = duration(ours), duration(counting[0]), f"{counting[0] / ours:.1f}x"
        report(f"{name}, rows", *times, "2x HiGHS + 20 ms", ours <= 2 * counting[0] + 0.02)
    if X.shape[1] < 1000:
        A, separated = inequalities(X, y), found.separated_rows
        assert highs_directions(A, separated) == list(found.directions.values())
        ours = best_time(lambda: detect_separation(X, y).directions, repeats=5)
        peer = counting[0] + best_time(lambda: highs_directions(A, separated), enough=0.5)
        report_speed(f"{name}, rows and directions", ours, peer, must)


def real_separation():
    for name, X, y in real_sets():
        if name != "a9a_train":
            separation_rows(name, X, y)


def a9a():
    separation_rows(*next(one for one in real_sets() if one[0] == "a9a_train"), must=5)


def overlap():
    import firthmodels

    X, y = gaussian(20_000, 50, noise=0.5)
    assert detect_separation(X, y).kind == "overlap"
    ours = best_time(lambda: detect_separation(X, y).directions)
    peer = best_time(lambda: firthmodels.detect_separation(X, y))
    report_speed("20,000 x 50 with overlap, against firthmodels", ours, peer, must=5)


def million():
    for flips in (0, 10):
        times = []
        for rows in (100_000, 1_000_000):
            X, y = gaussian(rows, 50, flips)
            assert check_separability(X, y).separable == (flips == 0)
            times.append(best_time(lambda X=X, y=y: check_separability(X, y)))
        tracemalloc.start()
        check_separability(X, y)
        memory = 1 + tracemalloc.get_traced_memory()[1] / X.nbytes
        tracemalloc.stop()
        work, growth = f"1,000,000 x 50, {flips} flipped", times[1] / times[0]
        report(work, duration(times[1]), "", f"{growth:.1f}x 100,000 rows", "15x", growth <= 15)
        report(f"{work}, peak memory", "", "", f"{memory:.2f}x the data", "3x", memory <= 3)


def fashion_times(pairs):
    pixels, labels = fashion_mnist("train")
    for pair in pairs:
        X, y = pixels[np.isin(labels, pair)], labels[np.isin(labels, pair)]
        start = time.perf_counter()
        verdict = check_separability(X, y).separable
        seconds = time.perf_counter() - start
        word = {True: "separable", False: "not separable", None: "undecided"}[verdict]
        report(f"Fashion-MNIST {pair}", duration(seconds), "", word, "120 s", verdict is not None)


def fashion():
    fashion_times([(0, 6)])


def fashion_pairs():
    """All 45, or those in PAIRS, as in PAIRS="06 24"."""
    chosen = [tuple(map(int, pair)) for pair in os.environ.get("PAIRS", "").split()]
    fashion_times(chosen or itertools.combinations(range(10), 2))


def repair():
    for rows, columns, flips in ((10_000, 50, 10), (10_000, 20, 100), (100_000, 50, 100)):
        X, y = gaussian(rows, columns, flips)
        start = time.perf_counter()
        found = check_separability(X, y, repair=True).repair
        seconds = time.perf_counter() - start
        bounds = f"removes {len(found.rows)}, at least {found.lower_bound}"
        work = f"repair {rows:,} x {columns}, {flips} flipped"
        report(work, duration(seconds), "", bounds, "", None)


def commands():
    """No other tool proves this of a file, so the peer is `train`, which reads the same one."""
    SCRATCH.mkdir(exist_ok=True)
    proof, model = SCRATCH / "separability.proof", SCRATCH / "separability.model"
    for rows in (30_000, 300_000):
        X, y = gaussian(rows, 12, noise=0.5)
        levels = np.random.default_rng(SEED).integers(8, size=(rows, 2))
        path = SCRATCH / f"separability-{rows}.csv"
        header = ",".join([*(f"x{j}" for j in range(14)), "label"])
        formats = ["%.4f"] * 12 + ["level%d"] * 2 + ["%d"]
        np.savetxt(path, np.column_stack([X, levels, y]), formats, ",", header=header, comments="")
        verbs = [
            ("train", path, "-o", model),
            ("check", path, "--certificate", proof),
            ("verify", proof, path),
        ]
        train, *ours = (min(process(ROSENBLATT, *verb, "-q") for _ in range(3)) for verb in verbs)
        for verb, found in zip(("check", "verify"), ours, strict=True):
            costs = [
                f"{duration(seconds)}, {peak / 1e6:.0f} MB" for seconds, peak in (found, train)
            ]
            report(f"{verb}, {rows:,} x 14 CSV", *costs, f"{train[0] / found[0]:.2f}x", "", None)


if __name__ == "__main__":
    run(
        synthetic,
        real,
        real_separation,
        a9a,
        overlap,
        million,
        fashion,
        fashion_pairs,
        repair,
        commands,
    )
