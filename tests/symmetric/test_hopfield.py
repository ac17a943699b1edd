import doctest

import numpy as np
import pytest

from rosenblatt import Hopfield, InputError, load
from rosenblatt.files.model_file import read_model, write_model
from rosenblatt.symmetric import hopfield

RULES = ("hebb", "storkey", "projection", "perceptron", "dense")
overloaded = pytest.mark.filterwarnings("ignore:.*not stable")


def spins(count, units, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], (count, units))


def noisy(patterns, flips):
    signs = np.where(np.arange(patterns.shape[1]) < flips, -1, 1)
    return patterns * np.random.default_rng(1).permuted(np.tile(signs, (len(patterns), 1)), axis=1)


def hollow(matrix):
    return matrix - np.diag(np.diag(matrix))


def test_the_docstring_example():
    assert tuple(doctest.testmod(hopfield)) == (0, 2)


@overloaded
@pytest.mark.parametrize("count", [5, 127, 128, 40_000])
def test_hebb_weights_are_exact_at_every_integer_width(count):
    patterns = spins(count, 8)
    patterns[:, 1], patterns[:, 2] = patterns[:, 0], -patterns[:, 0]
    net, weights = Hopfield().fit(patterns), hollow(patterns.T @ patterns) / 8
    np.testing.assert_array_equal(net.weights_, weights)
    np.testing.assert_array_equal(net.stable_, (patterns * (patterns @ weights) >= 0).all(axis=1))


@overloaded
@pytest.mark.parametrize(("count", "units"), [(1, 8), (2, 17), (8, 64), (12, 101), (41, 333)])
def test_a_few_hebb_patterns_are_judged_as_the_weights_would(count, units, tmp_path):
    for seed in range(5):
        patterns = spins(count, units, seed)
        patterns[count // 2] = patterns[0]
        net, support = (
            Hopfield().fit(patterns),
            patterns * (patterns @ hollow(patterns.T @ patterns)),
        )
        net.save(tmp_path / "net")
        np.testing.assert_array_equal(net.stable_, (support >= 0).all(axis=1))
        np.testing.assert_array_equal(load(tmp_path / "net").stable_, net.stable_)
        cues = np.vstack([noisy(patterns, units // 4), -np.ones(units)])
        np.testing.assert_equal(vars(load(tmp_path / "net").settle(cues)), vars(net.settle(cues)))


def test_fitting_again_forgets_the_earlier_patterns():
    net, later = Hopfield().fit(spins(3, 50)), spins(2, 60, seed=1)
    net.recall(spins(1, 50))
    np.testing.assert_array_equal(net.fit(later).recall(noisy(later, 5)), later)


@pytest.mark.parametrize("dtype", ["i1", "u1", "u8", "i8", ">i4", "f2", "f4", "f8", "g"])
@pytest.mark.parametrize("unit", [0, 37, 69])
def test_a_stray_value_is_found_in_any_type_and_place(dtype, unit):
    patterns = np.ones((2, 70), dtype)
    patterns[1, 5] = 0
    net = Hopfield("dense").fit(patterns)
    np.testing.assert_array_equal(net.recall(patterns), patterns)
    patterns[1, unit] = np.array(-1).astype(dtype)
    with pytest.raises(InputError, match=f"Cue 1 has .* at unit {unit}"):
        net.recall(patterns)
    patterns[1, 5] = 1
    if patterns.dtype.kind == "u":
        with pytest.raises(InputError, match=f"Cue 1 has .* at unit {unit}"):
            Hopfield("dense").fit(spins(2, 70)).recall(patterns)


def test_fields_too_large_for_16_bits_do_not_wrap():
    net = Hopfield().fit(np.ones((120, 400)))
    assert net.energy(np.ones(400)) == pytest.approx(-120 * 399 / 2)


def test_storkey_weights_follow_the_definition():
    patterns, weights = spins(6, 30), np.zeros((30, 30))
    for x in patterns:
        others = (weights @ x)[:, np.newaxis] - weights * x  # on i, from all but j
        weights = hollow(weights + (np.outer(x, x) - x[:, None] * others.T - others * x) / 30)
    np.testing.assert_allclose(Hopfield("storkey").fit(patterns).weights_, weights, atol=1e-5)


@pytest.mark.parametrize("copies", [1, 3])
def test_projection_weights_are_the_pseudo_inverse(copies):
    patterns = np.tile(spins(12, 30), (copies, 1))
    expected = hollow(np.linalg.pinv(patterns) @ patterns)
    np.testing.assert_allclose(Hopfield("projection").fit(patterns).weights_, expected, atol=2e-5)


@pytest.mark.parametrize("count", [100, 120])
def test_the_perceptron_rule_holds_n_patterns_by_its_margin(count):
    patterns = spins(count, 100)
    weights = Hopfield("perceptron", margin=0.8).fit(patterns).weights_
    np.testing.assert_array_equal(weights, hollow(weights.T))
    assert (patterns * (patterns @ weights)).min() > 0.79


@pytest.mark.parametrize(("count", "share"), [(25, 0.95), (35, 0.9)])
def test_pairwise_weights_correct_15_percent_noise(count, share):
    patterns = spins(count, 100)
    wanted = np.tile(patterns, (20, 1))
    found = Hopfield("perceptron").fit(patterns).recall(noisy(wanted, 15))
    assert (found == wanted).all(axis=1).mean() >= share


@overloaded
def test_hebb_breaks_down_between_a_tenth_and_a_fifth_of_n():
    light, heavy = spins(100, 1000), spins(200, 1000)
    assert (Hopfield().fit(light).recall(light) != light).mean() < 0.01
    assert (Hopfield().fit(heavy).recall(heavy) != heavy).mean() > 0.1


def test_dense_memory_recalls_ten_n():
    patterns = spins(1000, 100)
    found = Hopfield("dense").fit(patterns).settle(noisy(patterns, 15))
    np.testing.assert_array_equal(found.states, patterns)
    np.testing.assert_array_equal(found.pattern, np.arange(1000))


def test_dense_memory_ends_at_a_nearest_pattern():
    """Only strongest first: in another order, a crowd of runners-up can outweigh the nearest."""
    patterns, cues = spins(500, 30), spins(200, 30, seed=1)
    found = Hopfield("dense").fit(patterns).settle(cues)
    assert set(found.outcome) == {"stored"}
    np.testing.assert_array_equal(
        (found.states * cues).sum(axis=1), (cues @ patterns.T).max(axis=1)
    )


def test_dense_memory_holds_neighbours_and_repeats():
    patterns = np.vstack([np.zeros((3, 9)), np.eye(9)])
    net = Hopfield("dense").fit(patterns)
    np.testing.assert_array_equal(net.recall(patterns), patterns)
    assert net.settle(patterns[1:4]).pattern.tolist() == [0, 0, 3]
    assert net.settle([[0] * 9, [1, 1, 1] + [0] * 6]).matches.tolist() == [1, 3]
    assert net.repeats_.tolist() == [1, 2]
    assert not hasattr(net, "weights_")


@overloaded
def test_a_repeated_pattern_shares_its_first_copy_s_verdict():
    patterns = spins(12, 20)[[0, 0, 1, 2, 3, 0, 4, 5, 6, 7, 8, 9, 10, 11, 11]]
    net = Hopfield().fit(patterns)
    expected = (patterns * (patterns @ net.weights_) > -1e-9).all(axis=1)
    assert 0 < expected.sum() < len(patterns)
    np.testing.assert_array_equal(net.stable_, expected)
    assert net.repeats_.tolist() == [1, 5, 14]


@overloaded
@pytest.mark.parametrize("rule", ["hebb", "dense"])
@pytest.mark.parametrize("options", [{}, {"sweeps": 0}, {"temperature": 9, "sweeps": 40}])
@pytest.mark.parametrize("units", [70, 230, 600])
def test_nearest_patterns_are_those_of_a_plain_search(rule, options, units):
    patterns, cues = spins(300, units), spins(50, units, seed=1)
    found = Hopfield(rule).fit(patterns).settle(cues, **options)
    before, after = cues @ patterns.T, found.states @ patterns.T
    np.testing.assert_array_equal(found.matches, (before == before.max(1)[:, None]).sum(axis=1))
    np.testing.assert_array_equal(found.pattern, after.argmax(axis=1))
    np.testing.assert_array_equal(found.distance, (units - after.max(axis=1)) // 2)


def test_patterns_that_are_alike_defeat_hebb_which_says_so():
    alike = noisy(np.tile(spins(1, 200), (12, 1)), 20)
    with pytest.warns(hopfield.UnstablePatternWarning, match="12 of 12"):
        assert not Hopfield().fit(alike).stable_.any()
    for rule in ("projection", "perceptron", "dense"):
        np.testing.assert_array_equal(Hopfield(rule).fit(alike).recall(noisy(alike, 10)), alike)


def test_projection_onto_everything_holds_nothing():
    with pytest.warns(hopfield.UnstablePatternWarning, match="30 of 30"):
        assert not Hopfield("projection").fit(spins(30, 20)).weights_.any()


def test_outcomes():
    patterns = spins(3, 200)
    cues = [noisy(patterns, 20)[1], -patterns[2], np.sign(patterns.sum(axis=0))]
    found = Hopfield().fit(patterns).settle(cues)
    assert found.outcome.tolist() == ["stored", "inverse", "spurious"]
    assert found.pattern[:2].tolist() == [1, 2]
    assert found.distance.tolist() == [0, 200, (patterns != cues[2]).sum(axis=1).min()]


@pytest.mark.parametrize("rule", RULES)
def test_partial_cues_are_completed_with_the_known_units_clamped(rule):
    patterns = spins(5, 200)
    net, known = Hopfield(rule).fit(patterns), np.arange(200) < 80
    np.testing.assert_array_equal(net.recall(np.where(known, patterns, np.nan)), patterns)
    np.testing.assert_array_equal(net.recall(patterns * known), patterns)
    np.testing.assert_array_equal(net.recall(np.ma.array(patterns, mask=[~known] * 5)), patterns)
    wrong = np.where(known, patterns, -patterns)
    wrong[:, 0] *= -1
    found = net.settle(wrong, known=known)
    np.testing.assert_array_equal(found.states[:, known], wrong[:, known])
    assert found.distance.tolist() == [1] * 5
    np.testing.assert_array_equal(net.recall(wrong, known=known, clamp=False), patterns)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
def test_zeros_and_ones_behave_like_spins_and_keep_their_type_and_shape(dtype):
    patterns, cues = spins(5, 96), spins(20, 96, seed=2)
    net = Hopfield().fit((patterns > 0).astype(dtype).reshape(5, 8, 12))
    found = net.recall(np.asfortranarray(cues > 0, dtype))
    assert found.dtype == dtype
    np.testing.assert_array_equal(found, Hopfield().fit(patterns).recall(cues) > 0)
    assert net.recall(net.patterns_[0]).shape == (8, 12)
    assert net.recall(cues[:0] > 0, trace=True).shape == (0, 96)
    states = (cues > 0).astype(int)
    expected = -0.5 * ((states @ net.weights_) * states).sum(axis=1) + states @ net.thresholds_
    np.testing.assert_allclose(net.energy(states), expected, atol=1e-9)


@pytest.mark.parametrize("rule", [*RULES, None])
def test_a_saved_net_is_the_same_net(rule, tmp_path):
    weights = hollow(np.cov(spins(50, 9)))
    net = Hopfield(rule).fit(spins(3, 50)) if rule else Hopfield.from_weights(weights, 0.1)
    net.save(tmp_path / "net")
    before, after = net.settle(spins(9, 50, 3)), load(tmp_path / "net").settle(spins(9, 50, 3))
    np.testing.assert_equal(vars(before), vars(after))


@pytest.mark.parametrize("name", ["weights", "bias", "patterns"])
def test_a_file_with_arrays_of_the_wrong_size_is_refused(name, tmp_path):
    Hopfield().fit(spins(3, 50)).save(tmp_path / "net")
    with read_model(tmp_path / "net") as saved:
        saved.arrays[name] = saved.arrays[name][..., :-1]
    write_model(tmp_path / "net", saved)
    with pytest.raises(InputError, match="not a valid model"):
        load(tmp_path / "net")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Hopfield.from_weights([[0, 1], [2, 0]]), r"not symmetric: \[0, 1\] is 1"),
        (lambda: Hopfield.from_weights([[0, 1], [1, 3]]), "Unit 1 has a weight to itself"),
        (lambda: Hopfield.from_weights([[0, 1, 1]]), "square"),
        (lambda: Hopfield.from_weights([[0, np.nan], [np.nan, 0]]), "finite"),
        (lambda: Hopfield.from_weights([[0, 1], [1, 0]], [1, 2, 3]), "one threshold"),
        (lambda: Hopfield("oja"), "no rule 'oja'"),
        (lambda: Hopfield("storkey").fit(spins(3000, 20)), "overflow"),
        (lambda: Hopfield(beta=0), "beta"),
        (lambda: Hopfield().fit([]), "no patterns"),
        (lambda: Hopfield().fit([[1, 0], [1]]), "equal length"),
        (lambda: Hopfield().fit([[1, 0], [1, 255]]), "Pattern 1 has 255 at unit 1"),
        (lambda: Hopfield().fit([[1, 0, -1]]), "only 0 and 1, or only -1"),
        (lambda: Hopfield().fit([[1, np.nan]]), "nan at unit 1"),
        (lambda: Hopfield().recall([1, 0]), "Call fit"),
        (lambda: Hopfield().fit([1, -1]).recall([1, 0]), "units are -1 or 1"),
        (lambda: Hopfield().fit([1, 0]).recall([1, -1]), "units are 0 or 1"),
        (lambda: Hopfield().fit([1, 0]).recall([1, 0, 1]), "Expected 2 units"),
        (lambda: Hopfield().fit([1, 0]).recall([1, 0], known=[1, 1, 0]), "known needs"),
        (lambda: Hopfield().fit([1, 0]).recall([1, 0], temperature=np.nan), "temperature"),
        (lambda: Hopfield().fit([1, 0]).energy([1, np.nan]), "no energy"),
        (lambda: Hopfield().fit(np.ones((1, 2_000_000), bool)), "dense rule"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
