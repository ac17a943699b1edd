import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rosenblatt.core.atomic import atomic_write
from rosenblatt.core.learning import hold_out
from rosenblatt.core.rows import concatenate_rows, frozen, sparse_from_dense
from rosenblatt.core.shuffling import shuffled
from rosenblatt.core.threads import share_out


@given(st.integers(0, 300_000), st.integers(-(2**70), 2**70))
def test_a_shuffle_is_a_permutation(count, seed):
    np.testing.assert_array_equal(np.sort(shuffled(count, seed)), np.arange(count))


def test_small_shuffles_are_uniform():
    counts = Counter(tuple(shuffled(3, 0, draw)) for draw in range(6000))
    assert len(counts) == 6
    assert max(abs(count - 1000) for count in counts.values()) < 120


def test_a_fifth_of_each_class_is_held_out():
    labels = np.repeat(np.int32([0, 1, 2]), [100, 4, 11])
    assert np.bincount(labels[hold_out(labels, 0)]).tolist() == [20, 0, 2]


@pytest.mark.parametrize("threads", [1, 3])
def test_shared_work_is_all_done_or_ends_in_its_earliest_error(threads):
    done = []
    share_out(done.append, range(100), threads)
    assert sorted(done) == list(range(100))
    with pytest.raises(KeyError, match="40"):
        share_out(dict.fromkeys(range(40)).__getitem__, range(100), threads)


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    path.chmod(0o600)

    def interrupted():
        with atomic_write(path) as stream:
            stream.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
    with atomic_write(path) as stream:
        stream.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_the_cache_notices_a_changed_helper(tmp_path):
    imports = "from rosenblatt.core.jit import jit\n"
    (tmp_path / "loop.py").write_text(f"{imports}from part import g\n@jit\ndef f(): return g()")
    for value in (1, 22):
        (tmp_path / "part.py").write_text(f"{imports}@jit(helper=True)\ndef g(): return {value}")
        command = [sys.executable, "-c", "import loop; print(loop.f())"]
        assert int(subprocess.check_output(command, cwd=tmp_path)) == value


def test_a_damaged_cache_is_replaced(tmp_path):
    (tmp_path / "loop.py").write_text(
        "from rosenblatt.core.jit import jit\n@jit\ndef f(): return 7"
    )
    script = "import loop; print(loop.f(), len(loop.f.stats.cache_hits))"

    def run():
        folder = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | folder).split()

    run()
    (index,) = tmp_path.glob("cache/*/*.nbi")
    index.write_bytes(index.read_bytes()[:40])
    assert (run(), run()) == ([b"7", b"0"], [b"7", b"1"])


def test_loops_run_with_no_folder_for_the_cache():
    script = "from rosenblatt.core.shuffling import shuffled; print(shuffled(4, 0).sum())"
    nowhere = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": "/dev/null/x",
    }
    assert (
        int(subprocess.check_output([sys.executable, "-c", script], env=os.environ | nowhere)) == 6
    )


@pytest.mark.parametrize("room", [0, 25, 1000])
@pytest.mark.parametrize("counts", [(2, 0, 5, 1, 9), (0, 0, 4), (0, 0)])
def test_rows_are_stacked_whatever_room_was_expected(room, counts):
    dense = [np.arange(3.0 * count).reshape(-1, 3) + count for count in counts]
    dense = list(map(frozen, dense))
    assert np.array_equal(concatenate_rows(iter(dense), room), np.concatenate(dense))
    stacked = concatenate_rows(map(sparse_from_dense, dense), room)
    assert all(map(np.array_equal, stacked, sparse_from_dense(np.concatenate(dense)), strict=True))


def test_room_is_counted_in_values_even_after_an_empty_part():
    stacked = concatenate_rows([np.empty((0, 500)), np.ones((2, 500))], room=5000)
    assert (stacked.shape, stacked.base.size) == ((2, 500), 5000)
