import numpy as np
import pytest

pytest.importorskip("distributed")

from dask.sizeof import sizeof

from rosenblatt.core.rows import Batch, Csr, frozen
from rosenblatt.distributed.dealing import is_split_by_label
from rosenblatt.distributed.mixing import Visiting, added, mix_into, one_pass, shared_by
from rosenblatt.distributed.narrowing import Shard, narrowed
from rosenblatt.perceptron.learner import PerceptronLearner, Settings
from rosenblatt.pipeline.store import Window

IN_ORDER = Visiting(None, False, None)


def shard_of(rows, labels, width):
    batch = Batch(frozen(rows), width, np.array(labels, np.int32))
    return narrowed(Shard(Window(batch, np.zeros(len(labels), bool))))


def learner_for(width, **settings):
    learner = PerceptronLearner(Settings(margin=0, **settings), "float32")
    learner.grow(width, 2)
    return learner


@pytest.mark.parametrize("average", [False, True])
def test_dense_rows_follow_the_paper(average):
    random = np.random.default_rng(0)
    sets = [
        (random.normal(size=(count, 3)).astype(np.float32), random.integers(2, size=count))
        for count in (20, 30, 50)
    ]
    shared, seen = np.zeros(3), []
    learner = learner_for(3, average=average, fit_intercept=False)
    for _ in range(3):
        ends = []
        for rows, labels in sets:
            weights = shared
            for row, label in zip(rows, labels, strict=True):
                weights = weights + (label - int(row @ weights > 0)) * row
                seen.append(weights)
            ends.append(weights)
        shared = np.average(ends, axis=0, weights=[20, 30, 50])
        start = shared_by(learner)
        changes = [one_pass(shard_of(*one, 3), start, IN_ORDER, 0) for one in sets]
        mix_into(learner, added(added(*changes[:2]), changes[2]))
    expected = np.mean(seen, axis=0) if average else shared
    assert np.abs(expected).max() > 0.01
    np.testing.assert_allclose(learner.plane.weights[0], expected, atol=1e-4)


def test_only_changed_weights_are_sent_and_a_rare_one_is_not_diluted():
    learner = learner_for(100_000, fit_intercept=False)
    shards = [
        shard_of(Csr(np.array([0, 2]), np.uint32([5, own]), np.float32([size, 1])), [1], 100_000)
        for own, size in ((70_000, 1), (90_000, 3))
    ]
    changes = [one_pass(shard, shared_by(learner), IN_ORDER, 0) for shard in shards]
    assert max(map(sizeof, changes)) < 200
    mix_into(learner, added(*changes))
    assert learner.live.weights[0, [5, 70_000, 90_000]].tolist() == [2, 1, 1]


def test_dask_knows_the_size_of_a_shard():
    assert sizeof(shard_of(np.ones((1000, 100), np.float32), [0] * 1000, 100)) > 400_000


@pytest.mark.parametrize("classes", [2, 77])
@pytest.mark.parametrize("rows", [50, 100_000])
def test_chance_is_not_taken_for_a_split(classes, rows):
    counts = np.random.default_rng(0).multinomial(rows, np.ones(classes) / classes, size=16)
    assert not is_split_by_label(counts)


def test_a_rare_class_in_one_shard_is_a_split():
    assert is_split_by_label(np.array([[10_000, 0]] * 9 + [[9_500, 500]]))
