import itertools

import numpy as np
import psutil
import pytest
from proofs.oracle import planted

from rosenblatt import InputError, check_separability, detect_separation
from rosenblatt.proofs import rational
from rosenblatt.proofs.deadline import Deadline, OutOfTime


@pytest.fixture
def ticking(monkeypatch):
    """A clock that moves on one second each time it is read."""
    clock = type("Clock", (), {"monotonic": itertools.count().__next__})
    monkeypatch.setattr("rosenblatt.proofs.deadline.time", clock)


def test_undecided_has_no_verdict_and_no_certificate():
    X, y = planted(500, 10)
    result = check_separability(X, y, time_limit=1e-9)
    assert (result.separable, result.coef, result.conflict) == (None, None, None)
    assert not result.verify(X, y)
    with pytest.raises(InputError, match="undecided"):
        result.certificate()
    found = detect_separation(X, y, time_limit=1e-9)
    assert {found.kind, *found.directions.values()} == {"undecided"}


def test_the_bound_known_so_far_is_true_and_tightens(ticking):
    X, y = planted(2000, 10)
    early, later, done = (check_separability(X, y, time_limit=s) for s in (1, 3, None))
    assert later.separable is None
    assert early.margin_upper_bound > later.margin_upper_bound > done.margin


def test_a_repair_is_true_wherever_it_is_cut_short(ticking):
    X, y = planted(100, 3, flips=6)
    results = [check_separability(X, y, repair=True, time_limit=2**k) for k in range(3, 12)]
    assert all(result.verify(X, y) for result in results)
    assert [result.repair.finished for result in (results[0], results[-1])] == [False, True]


def test_directions_are_true_wherever_they_are_cut_short(ticking):
    X, y = planted(40, 4)
    whole = detect_separation(X, y, time_limit=None).directions
    partial = [detect_separation(X, y, time_limit=s).directions for s in range(1, 40, 3)]
    assert all(word in (whole[name], "undecided") for p in partial for name, word in p.items())
    assert any(0 < list(p.values()).count("undecided") < 5 for p in partial)


def test_elimination_in_a_child_process_gives_the_same_proof(monkeypatch):
    X, y = planted(300, 6, flips=3)
    expected = check_separability(X, y).certificate()
    monkeypatch.setattr(rational, "_BRIEF_WORK", 0)
    assert check_separability(X, y).certificate() == expected


def test_a_long_elimination_is_stopped_and_leaves_no_process():
    values = np.random.default_rng(0).normal(size=100)
    matrix = rational.rationals(np.random.default_rng(1).choice(values, (500, 600)))
    before = psutil.Process().children()
    with pytest.raises(OutOfTime):
        rational.NullSpace(matrix, Deadline(1.0))
    assert psutil.Process().children() == before
