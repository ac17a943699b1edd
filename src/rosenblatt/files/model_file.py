"""The model file: safetensors, with JSON and a checksum in its metadata."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import xxhash

from rosenblatt.core.atomic import StrPath, atomic_write
from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array

FORMAT_VERSION = 3


@dataclass(frozen=True)
class Saved:
    """A model's contents. `values` is JSON, and `kind` says which class reads it."""

    kind: str
    values: dict[str, Any]
    arrays: dict[str, Array]


def _bytes_of(array: Array) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _checksum(version: int, description: str, arrays: Mapping[str, Array]) -> str:
    digest = (hashlib.sha256 if version == 1 else xxhash.xxh3_128)(description.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"\n{name} {array.dtype.name} {list(array.shape)}\n".encode())
        digest.update(_bytes_of(array))
    return digest.hexdigest()


def _header(arrays: Mapping[str, Array], metadata: dict[str, str]) -> bytes:
    """That of safetensors, whose own writer first copies the whole model, or else never syncs."""
    entries: dict[str, Any] = {"__metadata__": metadata}
    ends = accumulate((array.nbytes for array in arrays.values()), initial=0)
    for (name, array), offsets in zip(arrays.items(), pairwise(ends), strict=True):
        kind = "BOOL" if array.dtype == bool else f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        entries[name] = {"dtype": kind, "shape": array.shape, "data_offsets": offsets}
    text = json.dumps(entries).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text


def write_model(path: StrPath, saved: Saved) -> None:
    widest_first = sorted(saved.arrays.items(), key=lambda item: -item[1].itemsize)  # for alignment
    arrays = {name: np.ascontiguousarray(array) for name, array in widest_first}
    description = json.dumps({"format": FORMAT_VERSION, "kind": saved.kind, **saved.values})
    metadata = {"rosenblatt": f"{_checksum(FORMAT_VERSION, description, arrays)} {description}"}
    with atomic_write(path) as stream:
        stream.writelines([_header(arrays, metadata), *map(_bytes_of, arrays.values())])


@contextmanager
def read_model(path: StrPath) -> Iterator[Saved]:
    """Yield the checked contents. An error while the block interprets them means a bad file."""
    Path(path).open("rb").close()  # for the operating system's own word on a missing file
    try:
        with safetensors.safe_open(path, "numpy") as file:
            checksum, description = (file.metadata() or {})["rosenblatt"].split(" ", 1)
            values = json.loads(description)
            version, kind = int(values.pop("format")), values.pop("kind")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError, LookupError, ValueError, TypeError, AttributeError:
        raise InputError(
            f"{path} is not a rosenblatt model, or it is cut short or damaged. "
            "Check the order of the arguments, or copy the file again."
        ) from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has model format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade rosenblatt."
        )
    if checksum != _checksum(version, description, arrays):
        raise InputError(f"{path} was altered after it was saved: its checksum does not match.")
    try:
        yield Saved(kind, values, arrays)
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a valid model: {error}.") from error
