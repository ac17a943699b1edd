"""Large training files, and small test files, whose labels follow a hidden noisy rule."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from harness import SCRATCH

ROWS_AT_ONCE = 50_000


def zipf(random, size, count):
    """Ranks from 0, with a chance that falls as 1 / rank."""
    return (float(size) ** random.random(count)).astype(np.int64) - 1


def join(*parts):
    texts = (part if isinstance(part, str) else pa.array(part).cast("string") for part in parts)
    return pc.binary_join_element_wise(*texts, "")


def spaced(words, width):
    offsets = np.arange(0, len(words) + 1, width, dtype=np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, words), " ")


def files(name, size, make, header=""):
    """Write batches from `make(random)` until there are `size` bytes, and one batch as a test."""
    paths = SCRATCH / name, SCRATCH / f"test-{name}"
    for seed, (path, wanted) in enumerate(zip(paths, (size, len(header) + 1), strict=True)):
        if path.exists():
            continue
        random = np.random.default_rng(seed + 1)
        with path.open("w") as stream:
            stream.write(header)
            while True:
                stream.write("\n".join(make(random).to_pylist()) + "\n")
                if stream.tell() >= wanted * 0.98:
                    break
    return paths


def labels_of(path):
    lines = path.read_text().splitlines()[path.suffix == ".csv" :]
    return np.array([line.replace(",", " ").split()[0].removeprefix("__label__") for line in lines])


def sparse(form):
    """40 of a million features a row. Both forms hold the same rows."""
    hidden = np.random.default_rng(0).normal(size=10**6)
    names = join(np.random.default_rng(0).permutation(10**6) + 1, ":")
    texts = join(np.arange(1001) / 1000)

    def make(random):
        features = zipf(random, 10**6, ROWS_AT_ONCE * 40)
        values = random.integers(1, 1001, len(features))
        sums = (hidden[features] * values / 1000).reshape(-1, 40).sum(axis=1)
        labels = np.where(sums - np.median(sums) + random.logistic(size=len(sums)) > 0, 1, -1)
        pairs = spaced(join(names.take(features), texts.take(values)), 40)
        return join(labels, " | " if form == "vw" else " ", pairs)

    return files(f"sparse.{form}", 1e9, make)


def text():
    """fastText lines of 30 words. A fifth of the words come from the class's own ranking."""
    setup = np.random.default_rng(0)
    letters = setup.choice(list("abcdefghijklmnopqrstuvwxyz"), (50_000, 11))
    lengths = np.log2(np.arange(50_000) + 4).astype(int) * 2 // 3 + 1
    words = pa.array(
        ["".join(word[:length]) for word, length in zip(letters, lengths, strict=True)]
    )
    topical = setup.integers(5000, size=(20, 2000))

    def make(random):
        labels = random.integers(20, size=ROWS_AT_ONCE // 2)
        count = len(labels) * 30
        own = topical[np.repeat(labels, 30), zipf(random, 2000, count)]
        chosen = np.where(random.random(count) < 0.2, own, zipf(random, 50_000, count))
        return join("__label__topic", labels, " ", spaced(words.take(chosen), 30))

    return files("text.txt", 1e8, make)


def table():
    """A label, 12 numbers of which 3 have gaps, and 8 categories of 3 to 10,000 levels."""
    setup = np.random.default_rng(0)
    slopes, sizes = setup.normal(size=12), (4, 6, 10, 30, 100, 300, 1000, 10_000)
    effects = [setup.normal(size=size) for size in sizes]
    levels = [join("level_", np.arange(size)) for size in sizes]

    def make(random):
        numbers = random.normal(size=(12, ROWS_AT_ONCE))
        chosen = [zipf(random, size, ROWS_AT_ONCE) for size in sizes]
        sums = slopes @ numbers + sum(
            effect[rows] for effect, rows in zip(effects, chosen, strict=True)
        )
        cells = [pa.array(np.where(sums + random.logistic(size=len(sums)) > 0, "yes", "no"))]
        for at, column in enumerate(numbers):
            gaps = random.random(len(column)) < (0.05 if at < 3 else 0)
            cells.append(pc.if_else(gaps, "", join((column * 10 ** (at % 4) + 5).round(3))))
        cells += [names.take(rows) for names, rows in zip(levels, chosen, strict=True)]
        return pc.binary_join_element_wise(*cells, ",")

    names = ["label", *(f"number{n}" for n in range(12)), *(f"category{n}" for n in range(8))]
    return files("table.csv", 1e9, make, ",".join(names) + "\n")
