"""Checks on where a verb will write, made before the work starts."""

import os
from collections.abc import Sequence
from pathlib import Path

from rosenblatt.core.errors import InputError


def check_output(path: Path, inputs: Sequence[str | Path]) -> None:
    from rosenblatt.files.sources import expand

    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not path.exists() and not os.access(path.parent, os.W_OK):
        raise InputError(f"{path} cannot be written: {path.parent} is missing or read-only.")
    if path.is_file() and any(name != "-" and path.samefile(name) for name in expand(inputs)):
        raise InputError(f"{path} is also an input. Write to another file.")
