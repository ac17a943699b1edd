"""All that the command line prints: results to stdout, and the rest to stderr."""

import json
import logging
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

lazy import rich.console
lazy import rich.progress as bars
lazy from rich.cells import cell_len

from rosenblatt.cli.commands import Option
from rosenblatt.core.progress import Progress, unwatched

# Control characters could move the cursor or retitle the window; bidi marks reorder the line.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


UNDECIDED = 3  # the exit code

_WIDEST = 60  # a longer cell sticks out, and does not pad the other rows


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def warn(message: str) -> None:
    print(printable(message), file=sys.stderr)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> list[str]:
    """Lines of aligned columns; the first `left` are flush left."""
    cells = [[" ".join(printable(cell).split()) for cell in row] for row in (header, *rows)]
    widths = [min(_WIDEST, max(map(cell_len, column))) for column in zip(*cells, strict=True)]

    def padded(at: int, cell: str) -> str:
        space = " " * (widths[at] - cell_len(cell))
        return cell + space if at < left else space + cell

    return ["  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in cells]


class _CompileNotice(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        self.setLevel(logging.CRITICAL)  # once is enough
        warn("Compiling for this processor. It takes a few seconds, the first time only.")


@dataclass(frozen=True)
class Console:
    heading: ClassVar = "Printing"
    as_json: Annotated[bool, Option(flags=["--json"], help="Print the result as JSON.")] = False
    quiet: Annotated[bool, Option(flags=["--quiet", "-q"], help="No progress and no notes.")] = (
        False
    )

    def __post_init__(self) -> None:
        compiler = logging.getLogger("rosenblatt.core.jit")
        compiler.handlers = [] if self.quiet else [_CompileNotice()]
        compiler.setLevel(logging.INFO)

    def notes(self, lines: Iterable[str]) -> None:
        for line in () if self.quiet else lines:
            warn(line)

    def result(self, facts: dict[str, Any], lines: Iterable[str]) -> None:
        print(json.dumps(facts, indent=2) if self.as_json else printable("\n".join(lines)))

    @contextmanager
    def progress(self, unit: str = "rows") -> Iterator[Progress]:
        """A bar with the rate and the time left, on terminals only."""
        if self.quiet or not sys.stderr.isatty():
            yield unwatched
            return
        parts = (
            "{task.description}",
            bars.BarColumn(),
            "{task.fields[rate]}",
            bars.TimeRemainingColumn(),
        )
        terminal = rich.console.Console(stderr=True)
        with bars.Progress(*parts, console=terminal, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("starting", total=1, rate="")
            activity, since, base, last_share = "", 0.0, 0, 0.0

            def update(stage: str, share: float, count: int) -> None:
                nonlocal activity, since, base, last_share
                if stage.split()[0] != activity:
                    activity, since, base = stage.split()[0], time.monotonic(), count
                if share < last_share:
                    bar.reset(task, rate="")
                rate = (count - base) / max(1e-3, time.monotonic() - since)
                bar.update(task, description=stage, completed=share, rate=f"{rate:,.0f} {unit}/s")
                last_share = share

            yield update
