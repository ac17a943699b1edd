"""Dealing the rows out again, where shards hold different classes.

A shard that sees one class only pulls the weights towards it, and mixing such pulls learns little.
"""

import math

import numpy as np
from distributed import Client

from rosenblatt.core.rows import Array, take_batch
from rosenblatt.distributed.cluster import Future, submit
from rosenblatt.distributed.narrowing import Shard, narrowed, widened
from rosenblatt.pipeline.store import Window, concatenate

MOST_HANDS = 32  # that one shard is dealt into at once
_HARMLESS = 0.1  # the share of rows that may be out of place


def is_split_by_label(class_counts: Array) -> bool:
    """Whether, for counts of shape (shards, classes), too many rows are out of place.

    Each class weighs the same, so that a rare one that sits in a few shards is noticed.
    """
    counts = class_counts[:, class_counts.any(axis=0)]
    totals, shares = counts.sum(axis=0), counts.sum(axis=1, keepdims=True) / counts.sum()
    misplaced = np.abs(counts / totals - shares).sum(axis=0) / 2
    by_chance = np.sqrt(shares * (1 - shares) / totals).sum(axis=0) / 2
    return bool((misplaced - by_chance).mean() > _HARMLESS / 2)


def rows_of(window: Window, chosen: Array) -> Window:
    return Window(take_batch(window.batch, chosen), window.held[chosen])


def together(*shards: Shard) -> Shard:
    windows = [shard.window for shard in shards]
    batch = concatenate([window.batch for window in windows])
    assert batch is not None
    return Shard(Window(batch, np.concatenate([window.held for window in windows])))


def _hand(shard: Shard, hand: int, hands: int) -> Shard:
    """Every so-many-th row of each class."""
    by_class = np.argsort(shard.window.batch.labels.astype(np.uint16), kind="stable")
    return Shard(rows_of(shard.window, np.sort(by_class[hand::hands])))


def redistributed(client: Client, shards: list[Future]) -> list[Future]:
    """As many shards, each with a little of every old one.

    Many shards are dealt in stages, each reaching further round the ring, which keeps the number
    of tasks far below their square.
    """
    count, shards = len(shards), [submit(client, widened, shard) for shard in shards]
    stages = max(1, math.ceil(math.log(count, MOST_HANDS)))
    hands = math.ceil(count ** (1 / stages))
    for stride in (hands**stage for stage in range(stages)):
        dealt = (
            [
                submit(client, _hand, shards[(new + hand * stride) % count], hand, hands)
                for hand in range(hands)
            ]
            for new in range(count)
        )
        shards = [submit(client, together, *received) for received in dealt]
    return [submit(client, narrowed, shard) for shard in shards]
