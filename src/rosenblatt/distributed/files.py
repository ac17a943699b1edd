"""Training from files that the workers read, and that the driver may never see."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from distributed import Client

from rosenblatt.core.atomic import StrPath
from rosenblatt.core.errors import InputError
from rosenblatt.core.learning import Learner
from rosenblatt.core.progress import Progress, unwatched
from rosenblatt.distributed.cluster import connected, results, submit
from rosenblatt.distributed.reading import Part
from rosenblatt.distributed.training import first_learner, train_on_parts
from rosenblatt.files.chunks import Parse, ReadOptions
from rosenblatt.files.formats import read_chunks
from rosenblatt.files.sources import Source, expand
from rosenblatt.pipeline.model import Model
from rosenblatt.pipeline.planning import DataOptions
from rosenblatt.pipeline.training_run import Trained, TrainingOptions

CHUNKS_IN_A_PART = 32  # a chunk is about 4 MiB of a table, or 8 MiB of sparse rows
MOST_PARTS_OF_A_FILE = 32  # each part reads past all those before it, so the cost is quadratic
SMALL_FILE = 1 << 22
_FEW_PARTS = 16


class _File(NamedTuple):
    name: str
    size: int
    hosts: frozenset[str]  # those that see it; empty if all do


def _sizes(pattern: str) -> dict[str, int]:
    """The files that this machine has for the pattern, by their full names."""
    with suppress(InputError):
        paths = (Path(name).absolute() for name in expand([pattern]) if name != "-")
        return {str(path): path.stat().st_size for path in paths if path.is_file()}
    return {}


def _found_by_workers(client: Client, pattern: str) -> list[_File]:
    if pattern == "-":
        raise InputError("Workers cannot read standard input. Save it where they can read it.")
    # A relative name means the driver's folder if it matches there, and else each worker's own.
    wanted = str(Path(pattern).expanduser().absolute()) if _sizes(pattern) else pattern
    sizes: dict[str, int] = {}
    hosts: dict[str, set[str]] = {}
    every_host = set()
    for worker, found in client.run(_sizes, wanted, on_error="return").items():
        if isinstance(found, Exception):
            raise InputError(f"The worker at {worker} could not look for {wanted}: {found}")
        every_host.add(host := urlsplit(worker).hostname or worker)
        for name, size in found.items():
            hosts.setdefault(name, set()).add(host)
            if sizes.setdefault(name, size) != size:
                raise InputError(f"{name} differs between workers. Give each file its own name.")
    if not sizes:
        raise InputError(f"No file matches {wanted} on any worker.")
    return [
        _File(name, sizes[name], frozenset(() if hosts[name] == every_host else hosts[name]))
        for name in sorted(sizes)
    ]


def _packed(files: Sequence[_File]) -> list[list[_File]]:
    """Neighbouring small files together, since mixing many tiny shards learns slowly."""
    room = min(SMALL_FILE, sum(file.size for file in files) / _FEW_PARTS)
    packs: list[list[_File]] = []
    filled = math.inf
    for file in files:
        filled += file.size
        if filled > room or file.hosts != packs[-1][0].hosts:
            packs.append([])
            filled = file.size
        packs[-1].append(file)
    return packs


def _read(names: list[str], options: ReadOptions, start: int, stop: int | None) -> Iterator[Parse]:
    return islice(read_chunks(list(map(Source, names)), options), start, stop)


def _chunk_count(name: str, options: ReadOptions) -> int:
    """An estimate, from the share of the file that its first chunk takes."""
    first = next(_read([name], options, 0, 1), None)
    return math.ceil(1 / first().progress) if first else 0


def _cut(pack: Sequence[_File], chunks: int, options: ReadOptions) -> Iterator[Part]:
    names, count = [file.name for file in pack], max(1, math.ceil(chunks / CHUNKS_IN_A_PART))
    if count > MOST_PARTS_OF_A_FILE:
        raise InputError(
            f"{names[0]} is over the limit for one file on a cluster, about 4 GiB uncompressed "
            "(8 GiB of sparse rows). Split it into smaller files, or train without --scheduler."
        )
    starts = [part * chunks // count for part in range(count)]
    for start, stop in zip(starts, [*starts[1:], None], strict=True):
        yield Part(_read, (names, options, start, stop), sorted(pack[0].hosts) or None)


def file_parts(client: Client, patterns: Sequence[StrPath], options: ReadOptions) -> list[Part]:
    """The files in parts that fit a worker's memory, however many workers there are."""
    files = [file for one in patterns for file in _found_by_workers(client, os.fspath(one))]
    large = [file for file in files if file.size > SMALL_FILE]
    counting = [
        submit(client, _chunk_count, file.name, options, workers=sorted(file.hosts) or None)
        for file in large
    ]
    chunks = dict(zip(large, results(counting), strict=True))
    return [part for pack in _packed(files) for part in _cut(pack, chunks.get(pack[0], 1), options)]


def train_on_cluster(
    paths: Sequence[StrPath],
    data: DataOptions,
    options: TrainingOptions,
    start: Callable[[], Learner] | Model,
    progress: Progress = unwatched,
    *,
    scheduler: str | Client | None = None,
) -> Trained:
    """`pipeline.training.train`, on the workers of a Dask cluster.

    `scheduler` is an address or a client; without it the current client is used.
    """
    learner, resumed = first_learner(start), options.model_to_resume(start)
    reading = data.for_reading
    if resumed:
        reading = resumed.read_options(reading, labels_optional=False)
    with connected(scheduler) as client:
        parts = file_parts(client, paths, reading)
        return train_on_parts(client, parts, data, options, learner, resumed, progress)
