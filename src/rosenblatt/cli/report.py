"""`rosenblatt report`"""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from click.exceptions import Exit

from rosenblatt.cli.commands import Option
from rosenblatt.cli.console import UNDECIDED, Console
from rosenblatt.cli.options import Columns, Data, Jobs, Reading, Seed
from rosenblatt.cli.outputs import check_output
from rosenblatt.cli.proof_reading import ProofReading
from rosenblatt.core.errors import InputError
lazy from rosenblatt.core.atomic import atomic_write
lazy from rosenblatt.core.threads import thread_count
lazy from rosenblatt.pipeline.training_run import TrainingOptions
lazy from rosenblatt.report.findings import investigate
lazy from rosenblatt.report.page import render_page
lazy from rosenblatt.report.verdict import headline

_OPPOSITES = {"header": "--no-header", "day_first": "--month-first"}


def _weights(text: str | None) -> list[float] | None:
    if text is None:
        return None
    with suppress(ValueError):
        weights = [float(weight) for weight in text.split(",")]
        if all(abs(weight) < 1e50 for weight in weights):
            return weights
    raise InputError(f"--start takes numbers such as 0.5,-1,0, not {text!r}.")


def _typed(columns: Columns, reading: Reading) -> Iterator[str]:
    """The options that another command needs to read the files in the same way."""
    for name, value in ProofReading(columns, reading, False).record().items():
        option = f"--{name.replace('_', '-')}"
        if isinstance(value, bool):
            yield option if value else _OPPOSITES[name]
        else:
            for each in value if isinstance(value, list) else [value]:
                yield from (option, each)


def report(
    data: Data,
    output: Annotated[
        Path, Option(flags=["--output", "-o"], metavar="FILE", help="The page to write.")
    ],
    columns: Columns,
    reading: Reading,
    console: Console,
    start: Annotated[
        str | None,
        Option(
            metavar="WEIGHTS", help="Where the replay starts, the bias last.", show_default="zeros"
        ),
    ] = None,
    passes: Annotated[
        int | None, Option(min=1, help="The most passes to replay.", show_default="automatic")
    ] = None,
    time_limit: Annotated[
        float, Option(metavar="SECONDS", help="Leave the verdict undecided after this long.")
    ] = 120,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Write the verdict, the accuracy and a replay of learning as one offline page."""
    check_output(output, data)
    training = TrainingOptions(seed=seed, threads=thread_count(jobs))
    with console.progress() as progress:
        found = investigate(
            data, columns.options(reading), training, time_limit, _weights(start), passes, progress
        )
    console.notes(found.data.notes)
    files = found.data.sources if len(found.data.sources) <= 3 and "-" not in data else ["DATA"]
    page = render_page(found, shlex.join([*files, *_typed(columns, reading)]))
    with atomic_write(output) as stream:
        stream.write(page)
    facts = {
        "separable": found.proof.separable,
        "rows": len(found.data.labels),
        "held_out": found.trained.model.training["held_out"],
        "output": str(output),
    }
    console.result(facts, [f"{headline(found)}.", f"Saved {output}. Open it in a web browser."])
    if not found.proof.decided:
        raise Exit(UNDECIDED)
