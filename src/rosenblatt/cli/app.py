"""The `rosenblatt` program. Verbs import their libraries when they run, so `--help` is quick."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from rosenblatt import __version__
from rosenblatt.cli.commands import group_of
from rosenblatt.cli.console import warn
from rosenblatt.cli.signals import exit_code, listen
from rosenblatt.core.errors import InputError

VERBS = (
    "demo",
    "train",
    "predict",
    "evaluate",
    "inspect",
    "check",
    "verify",
    "report",
    "text",
    "forecast",
    "memory",
)
_SUMMARY = "Can a linear threshold unit learn this data? Train one, or prove that none can."


def _program(verbs: Sequence[str]) -> click.Group:
    commands = (getattr(import_module(f"rosenblatt.cli.{verb}"), verb) for verb in verbs)
    program = group_of("rosenblatt", commands, _SUMMARY)
    program.context_settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
    return click.version_option(__version__, message="%(prog)s %(version)s")(program)


def run(arguments: list[str]) -> int:
    """Run one command, and return its exit code."""
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    named = [verb for verb in arguments[:1] if verb in VERBS]  # the rest need not be set up
    try:
        program = _program(named or VERBS)
        try:
            with program.make_context("rosenblatt", list(arguments)) as context:
                program.invoke(context)
        finally:
            sys.stdout.flush()
        return 0
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.ClickException as error:
        error.show()
    except KeyboardInterrupt as stop:
        return exit_code(stop)
    except BrokenPipeError:
        return 141
    except (InputError, ModuleNotFoundError) as error:
        warn(f"Error: {error}")
    except OSError as error:
        warn(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
    except MemoryError:
        warn("Error: out of memory.")
    return 2


class _WithoutPandas:
    """Arrow imports pandas wherever it is installed, which adds half to the time of a small job."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The command line does not use pandas.", name=name)


def _leave(codes: list[int]) -> None:
    """Python would spend a tenth of a small job on freeing what is about to go anyway."""
    if codes:
        os._exit(codes[0])


def main() -> None:
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    sys.meta_path.insert(0, _WithoutPandas())
    # Freeing one large block makes glibc keep such blocks for reuse (see M_MMAP_THRESHOLD in
    # mallopt(3)). Otherwise each block of a file is faulted in afresh, at a tenth of the run time.
    bytes(31 << 20)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    listen()
    atexit.register(_leave, codes := list[int]())  # the first to be registered is the last to run
    codes.append(run(sys.argv[1:]))
    sys.exit(codes[0])
