"""Where a verb writes: checks made before the work starts, and CSV to a file or to stdout."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rosenblatt.cli.console import Console, printable
from rosenblatt.core.atomic import atomic_write
from rosenblatt.core.errors import InputError
lazy from rosenblatt.files.sources import expand


def check_output(path: Path, inputs: Sequence[str | Path]) -> None:
    if str(path) == "-":
        raise InputError("This output cannot go to stdout. Give the name of a file to write.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not path.exists() and not os.access(path.parent, os.W_OK):
        raise InputError(f"{path} cannot be written: {path.parent} is missing or read-only.")
    if path.is_file() and any(name != "-" and path.samefile(name) for name in expand(inputs)):
        raise InputError(f"{path} is also an input. Write to another file.")


@contextmanager
def checkpointing(checkpoint: Path | None, console: Console, how: str = "add") -> Iterator[None]:
    """Point to the checkpoint if the block is interrupted, and remove it once all is saved."""
    try:
        yield
    except KeyboardInterrupt:
        if checkpoint and checkpoint.exists():
            console.notes([f"Interrupted. To go on, {how} --resume {checkpoint}"])
        raise
    if checkpoint:
        checkpoint.unlink(missing_ok=True)


def is_stdout(path: Path | None, console: Console) -> bool:
    if str(path) == "-" and console.as_json:
        raise InputError("The CSV and --json cannot both go to stdout. Name a file with -o.")
    return str(path) == "-"


def write_csv(blocks: Iterable[bytes], path: Path, console: Console) -> None:
    if not is_stdout(path, console):
        with atomic_write(path) as stream:
            return stream.writelines(blocks)
    is_shown = sys.stdout.isatty()
    for block in blocks:
        sys.stdout.buffer.write(printable(block.decode()).encode() if is_shown else block)
    sys.stdout.flush()
