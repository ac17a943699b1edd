import numpy as np
import pytest

RING = ",".join(f"p{j}" for j in range(6)) + ",y\n"


def xor(row):
    return [row.format(a=a, b=b, y=a ^ b) for a in (0, 1) for b in (0, 1)] * 40


def rings():
    """Two pixels that are neighbours, or that are not."""
    patterns = [1, 1, 0, 0, 0, 0], [1, 0, 1, 0, 0, 0]
    rows = [[*np.roll(on, by), y] for by in range(6) for y, on in enumerate(patterns)]
    return [",".join(map(str, row)) for row in rows] * 20


@pytest.mark.parametrize(
    ("lines", "suffix", "header", "options"),
    [
        (xor("{a},{b},{y}"), "csv", "a,b,y\n", "--features products:2"),
        (xor("is{a},{b},{y}"), "csv", "a,b,y\n", "--features products:2"),
        (xor("is{a},{b},{y}"), "csv", "a,b,y\n", "--features patterns"),
        (xor("{y} 1:{a} 2:{b}"), "svm", "", "--features products:2"),
        (rings(), "csv", RING, "--features products:2 --invariant shift --shape 6"),
    ],
)
def test_hand_made_features_work_on_a_cluster(
    cli, on_cluster, shard, lines, suffix, header, options
):
    parts = shard(lines, 2, suffix, header)
    here = cli("train", parts, "-o", "here.model", "--json", *options.split()).json
    assert on_cluster(parts, *options.split()).json["features"] == here["features"]
    assert cli("evaluate", "cluster.model", parts, "--json").json["accuracy"] == 1
