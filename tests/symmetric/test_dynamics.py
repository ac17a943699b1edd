"""The theory of symmetric nets, and our loops against slow and obvious ones."""

import itertools
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import logsumexp, softmax

from rosenblatt import Hopfield
from rosenblatt.symmetric.recall import Schedule, settle

ONE_AT_A_TIME = ("strongest", "random", "sequential")


@st.composite
def nets(draw):
    """Small whole weights, so that ties are common."""
    units, off = draw(st.integers(1, 7)), draw(st.sampled_from([-1, 0]))
    small = st.integers(-2, 2)
    upper = np.triu(draw(arrays(int, (units, units), elements=small, fill=st.nothing())), 1)
    return upper + upper.T, draw(arrays(int, units, elements=small)), off


def every_state(units, off=-1):
    return np.array(list(itertools.product([off, 1], repeat=units)))


def updated(states, weights, thresholds, off):
    gaps = states @ weights - thresholds
    return np.where(gaps > 0, 1, np.where(gaps < 0, off, states))


@given(nets())
def test_energy_is_the_textbook_formula(drawn):
    weights, thresholds, off = drawn
    net, states = (
        Hopfield.from_weights(weights, thresholds, off=off),
        every_state(len(weights), off),
    )
    expected = -0.5 * ((states @ weights) * states).sum(axis=1) + states @ thresholds
    np.testing.assert_array_equal(net.energy(states), expected)
    np.testing.assert_array_equal(net.weights_, weights)
    np.testing.assert_array_equal(net.thresholds_, thresholds)


@given(nets())
def test_a_single_update_lowers_the_energy_or_changes_nothing(drawn):
    weights, thresholds, off = drawn
    net, states = (
        Hopfield.from_weights(weights, thresholds, off=off),
        every_state(len(weights), off),
    )
    wanted = updated(states, weights, thresholds, off)
    for unit in range(len(weights)):
        # Known units are clamped and unknown ones start blank, so the loop is driven directly.
        spins = np.where(states > 0, 1, -1).astype(np.int8)
        free = np.zeros(states.shape, bool)
        free[:, unit] = True
        settle(net._ready().net, spins, free, Schedule(sweeps=1))
        after = np.where(spins > 0, 1, off)
        np.testing.assert_array_equal(after, np.where(free, wanted, states))
        moved = (after != states).any(axis=1)
        np.testing.assert_array_equal(net.energy(after) < net.energy(states), moved)


@given(nets(), st.sampled_from(ONE_AT_A_TIME), st.integers(0, 9))
def test_one_at_a_time_always_settles_and_never_climbs(drawn, order, seed):
    weights, thresholds, off = drawn
    net = Hopfield.from_weights(weights, thresholds, off=off)
    found = net.settle(every_state(len(weights), off), order=order, seed=seed, trace=True)
    assert set(found.outcome) == {"spurious"}
    np.testing.assert_array_equal(updated(found.states, weights, thresholds, off), found.states)
    for trace, sweeps in zip(found.trace, found.sweeps, strict=True):
        assert (np.diff(trace[:sweeps]) < 0).all()
        assert (trace[sweeps - 1 :] == trace[-1]).all()
    np.testing.assert_array_equal(found.energy, net.energy(found.states))


@given(nets())
def test_simultaneous_updates_end_at_rest_or_in_a_detected_cycle(drawn):
    weights, thresholds, off = drawn
    net, start = Hopfield.from_weights(weights, thresholds, off=off), every_state(len(weights), off)
    first = net.recall(start, order="simultaneous", sweeps=1)
    np.testing.assert_array_equal(first, updated(start, weights, thresholds, off))
    found = net.settle(start, order="simultaneous")
    once = updated(found.states, weights, thresholds, off)
    np.testing.assert_array_equal(found.outcome == "cycle", (once != found.states).any(axis=1))
    np.testing.assert_array_equal(updated(once, weights, thresholds, off), found.states)


def test_two_rivals_cycle_only_when_they_move_together():
    net = Hopfield.from_weights([[0, -100], [-100, 0]], -5, off=0)
    assert net.settle([0, 0], order="simultaneous").outcome == ["cycle"]
    assert net.recall([0, 0], order="sequential").tolist() == [1, 0]


def test_a_long_avalanche_is_followed_to_its_end():
    """Each sweep can move the front by only one unit, against the order of updates."""
    units = 150
    weights = np.diag(np.arange(1.0, units), 1)
    net = Hopfield.from_weights(weights + weights.T, [0] * (units - 1) + [-1000])
    found = net.settle(-np.ones(units), order="sequential", trace=True)
    assert found.states.min() == 1
    assert found.sweeps == [units + 1]
    assert (np.diff(found.trace[0, :-1]) < 0).all()
    assert net.settle(-np.ones(units), order="sequential", sweeps=32).outcome == ["unsettled"]


@pytest.mark.parametrize("rule", ["hebb", "storkey", "projection", "perceptron", "dense"])
@pytest.mark.parametrize("units", [24, 70])
def test_sequential_recall_matches_a_naive_descent(rule, units):
    random = np.random.default_rng(units)
    patterns, cues = random.choice([-1, 1], (3, units)), random.choice([-1, 1], (12, units))
    net = Hopfield(rule, beta=0.7).fit(patterns)

    def energy(state):
        if rule == "dense":
            return -logsumexp(0.7 * patterns @ state) / 0.7
        return -0.5 * state @ net.weights_ @ state

    found = net.settle(cues, order="sequential", sweeps=1)
    for state, ours, our_energy in zip(cues, found.states, found.energy, strict=True):
        for flip in 1 - 2 * np.eye(units, dtype=int):
            state = state * flip if energy(state * flip) < energy(state) - 1e-9 else state
        np.testing.assert_array_equal(ours, state)
        assert our_energy == pytest.approx(energy(state))


@pytest.mark.parametrize("order", [*ONE_AT_A_TIME, "simultaneous"])
@pytest.mark.parametrize("clamp", [True, False])
def test_a_cue_near_one_dense_pattern_slides_into_it(order, clamp):
    patterns = np.random.default_rng(0).choice([-1, 1], (5, 200))
    cue = patterns[3] * np.repeat([-1, 0, 1], [10, 30, 160])
    found = Hopfield("dense").fit(patterns).settle(cue, order=order, clamp=clamp, trace=True)
    np.testing.assert_array_equal(found.states, np.where(clamp * cue, cue, patterns[3]))
    assert found.trace.tolist() == [[-180, -180] if clamp else [-180, -200, -200]]
    assert (found.pattern[0], found.distance[0]) == (3, 10 * clamp)


@given(st.integers(0, 10**6), st.sampled_from([0.05, 1, 20]), st.sampled_from(ONE_AT_A_TIME))
def test_dense_memory_settles_and_never_climbs(seed, beta, order):
    patterns = np.random.default_rng(seed).choice([-1, 1], (9, 6))
    with warnings.catch_warnings(action="ignore"):
        net = Hopfield("dense", beta=beta).fit(patterns)
    found = net.settle(every_state(6), order=order, trace=True)
    assert (np.diff(found.trace) <= 0).all()
    assert not {"cycle", "unsettled"} & set(found.outcome)
    np.testing.assert_array_equal(net.stable_, (net.recall(patterns) == patterns).all(axis=1))


@pytest.mark.parametrize("kind", ["pairwise", "dense"])
def test_a_warm_net_samples_the_boltzmann_distribution(kind):
    if kind == "dense":
        net, off = Hopfield("dense").fit([[1, 1, -1], [-1, 1, 1]]), -1
    else:
        net, off = Hopfield.from_weights([[0, 2, -1], [2, 0, 3], [-1, 3, 0]], [1, 2, 0], off=0), 0
    ends = net.recall(np.ones((20_000, 3)), temperature=1.5, sweeps=15)
    shares = np.bincount((ends > 0) @ [4, 2, 1], minlength=8) / len(ends)
    np.testing.assert_allclose(shares, softmax(-net.energy(every_state(3, off)) / 1.5), atol=0.012)


def test_annealing_escapes_a_mixture_state():
    patterns = np.random.default_rng(0).choice([-1, 1], (3, 200))
    net, mixture = Hopfield().fit(patterns), np.sign(patterns.sum(axis=0))
    assert net.settle(mixture).outcome == ["spurious"]
    assert net.settle(mixture, temperature=0.8, anneal=True).outcome == ["stored"]


def test_results_depend_on_the_seed_and_not_on_the_threads():
    patterns = np.random.default_rng(0).choice([-1, 1], (20, 600))
    cues, warm = np.tile(patterns, (20, 1)), {"temperature": 0.7, "sweeps": 6}
    one, two = (Hopfield(n_jobs=jobs).fit(patterns) for jobs in (1, 2))
    np.testing.assert_array_equal(one.recall(cues, **warm), two.recall(cues, **warm))
    assert len(np.unique(one.recall(cues, **warm), axis=0)) == len(cues)
    assert (one.recall(cues[0], **warm) != one.recall(cues[0], **warm, seed=1)).any()
