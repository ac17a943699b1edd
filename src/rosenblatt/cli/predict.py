"""`rosenblatt predict`"""

from pathlib import Path
from typing import Annotated

from rosenblatt.cli.commands import Option
from rosenblatt.cli.console import Console
from rosenblatt.cli.options import Data, Jobs, ModelFile, Reading
from rosenblatt.cli.outputs import check_output, is_stdout, write_csv
lazy from rosenblatt.core.threads import thread_count
lazy from rosenblatt.pipeline.model import Model
lazy from rosenblatt.pipeline.predictions import prediction_csv
lazy from rosenblatt.pipeline.scoring import Scoring


def predict(
    model: ModelFile,
    data: Data,
    reading: Reading,
    console: Console,
    output: Annotated[
        Path, Option(flags=["--output", "-o"], help="The CSV to write.", show_default="stdout")
    ] = Path("-"),
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Carry these, such as an id, through.")
    ] = None,
    top: Annotated[
        int, Option(min=0, metavar="K", help="Give the best K classes, with scores.")
    ] = 0,
    explain: Annotated[bool, Option(help="Give the features behind each decision.")] = False,
    jobs: Jobs = None,
) -> None:
    """Write a CSV with a prediction for each row, in order."""
    scoring = Scoring(Model.load(model), data, reading.options(), thread_count(jobs))
    blocks = prediction_csv(scoring, keep or (), top, explain)
    if is_stdout(output, console):
        write_csv(blocks, output, console)
    else:
        check_output(output, [model, *data])
        with console.progress() as scoring.progress:
            write_csv(blocks, output, console)
        facts = {"rows": scoring.count, "output": str(output)}
        console.result(facts, [f"Wrote {scoring.count:,} predictions to {output}."])
    console.notes(scoring.remarks.sentences())
