"""Hand-made features beside scikit-learn's, and invariance checks beside plain ones."""

from functools import partial

import numpy as np
from harness import best_time, duration, fashion_mnist, report, report_speed, run
from scipy import sparse
from sklearn.preprocessing import PolynomialFeatures

from rosenblatt import ProductFeatures, check_invariance, check_separability, image_group


def products():
    random = np.random.default_rng(0)
    thin = sparse.random_array((20_000, 1000), density=0.02, format="csr", rng=random)
    for name, X, order in [
        ("200 x 10", random.normal(size=(200, 10)), 2),
        ("20,000 x 30", random.normal(size=(20_000, 30)), 2),
        ("5,000 x 20", random.normal(size=(5000, 20)), 3),
        ("sparse 20,000 x 1,000", thin, 2),
    ]:
        rivals = ProductFeatures(order), PolynomialFeatures(order, include_bias=False)
        times = [best_time(partial(one.fit_transform, X), 4) for one in rivals]
        report_speed(f"order {order}, {name}", *times, must=2)


def invariance():
    """The peer is a plain check of the same rows, with none of their moved copies."""
    pixels, classes = fashion_mnist("train")
    pair = np.isin(classes, (1, 7))
    bits = np.random.default_rng(0).integers(2, size=(20_000, 100))
    shifts = image_group("shift", (28, 28))
    for name, X, y, group in [
        ("shifts, 12,000 images", pixels[pair], classes[pair], shifts),
        ("shifts, the same over 255", pixels[pair] / 255, classes[pair], shifts),
        ("flips, 12,000 images", pixels[pair], classes[pair], image_group("flip", (28, 28))),
        ("permutations, 20,000 x 100", bits, bits.sum(axis=1) > 50, image_group("permute", 100)),
    ]:
        ours = best_time(partial(check_invariance, X, y, group), 2, enough=2)
        plain = best_time(partial(check_separability, X, y), 2, enough=2)
        share = f"{ours / plain:.2f} of its time"
        report(name, duration(ours), duration(plain), share, "1.5 at most", ours < 1.5 * plain)


if __name__ == "__main__":
    run(products, invariance)
