"""`rosenblatt train`"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rosenblatt.cli.console import Console
from rosenblatt.cli.learners import LearnerChoice
from rosenblatt.cli.options import Columns, Data, Jobs, Reading, Seed
from rosenblatt.cli.outputs import check_output
from rosenblatt.core.errors import InputError

if TYPE_CHECKING:
    from rosenblatt.pipeline.model import Model

_STOPS = {
    "converged": "the last pass needed no update, so every training row is right",
    "no_progress": "more passes were no longer helping",
    "budget": "that was the budget",
    None: "this is a checkpoint, or was trained by partial_fit",
}


def facts_of(model: "Model") -> dict[str, Any]:
    learner = model.learner
    return {
        "model": learner.kind,
        **model.training,
        "features": len(model.encoder),
        "classes": model.labels.names,
        "passes": learner.passes,
        **learner.figures(),
        "converged": learner.stop_reason == "converged",
        "stop_reason": learner.stop_reason,
        "columns": {column.name: column.kind for column in model.encoder.columns},
    }


def summary(facts: dict[str, Any]) -> Iterator[str]:
    from rosenblatt.features.columns import listed

    rows = f"{facts['rows']:,} rows, " if "rows" in facts else ""
    yield f"Learned from {rows}{facts['features']:,} features. Classes: {listed(facts['classes'], 6)}."
    passes = f"{facts['passes']:,} pass{'es' if facts['passes'] != 1 else ''}"
    yield f"Stopped after {passes} and {facts['mistakes']:,} mistakes: {_STOPS[facts['stop_reason']]}."
    if held := facts.get("held_out"):
        yield (
            f"Accuracy on {held['rows']:,} held-out rows: {held['accuracy']:.1%} "
            f"(always the commonest class: {held['baseline']:.1%})."
        )


def _check_resumable(model: "Model", shaping: dict[str, Any]) -> None:
    """The first command may be repeated, but its features and rule cannot be changed."""
    if not model.training:
        raise InputError("--resume: that model was fitted in Python. Go on with its partial_fit.")
    for name, value in shaping.items():
        if value != model.training["options"].get(name):
            option = f"--{name.replace('_', '-')}"
            raise InputError(f"--resume keeps the model's own {option}. Leave {option} out.")


def train(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    learner: LearnerChoice,
    columns: Columns,
    reading: Reading,
    console: Console,
    passes: Annotated[
        int | None,
        Option(min=1, help="Run this many, unless one needs no update.", show_default="automatic"),
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Calibrate, so that predict gives probabilities.")
    ] = False,
    balance: Annotated[bool, Option("--balance", help="Weigh all classes equally.")] = False,
    weight: Annotated[str | None, Option(metavar="COLUMN", help="A column of row weights.")] = None,
    char_ngrams: Annotated[
        bool, Option("--char-ngrams", help="Add runs of 3 to 5 characters to text features.")
    ] = False,
    bits: Annotated[
        int | None,
        Option(
            min=1,
            max=30,
            help="Hash features after the first 2^BITS.",
            show_default="20; svmlight 30",
        ),
    ] = None,
    resume: Annotated[
        Path | None, Option(metavar="MODEL", help="Go on from this model or checkpoint.")
    ] = None,
    checkpoint_every: Annotated[
        float, Option(min=0, metavar="SECONDS", help="How often to write MODEL.checkpoint.")
    ] = 60,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Learn a classifier from a table, text or sparse rows."""
    import numpy as np

    from rosenblatt.core.threads import thread_count
    from rosenblatt.pipeline import training
    from rosenblatt.pipeline.model import Model
    from rosenblatt.pipeline.planning import describe

    check_output(output, data)
    source = replace(
        columns.options(reading, weight), grams=char_ngrams, bits=bits, scaled=not learner.classic
    )
    source = replace(source, read=replace(source.read, dtype=np.dtype(learner.dtype).type))
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    options = training.TrainingOptions(
        passes,
        seed,
        not learner.classic,
        balance,
        probabilities,
        thread_count(jobs),
        checkpoint,
        checkpoint_every,
    )
    shaping = {**vars(columns), **vars(learner), "weight": weight}
    shaping |= {"char_ngrams": char_ngrams, "bits": bits}
    shaping = {
        name: value for name, value in shaping.items() if value is not None and value is not False
    }
    resumed = Model.load(resume) if resume else None
    options = replace(
        options, record={"options": resumed.training.get("options") if resumed else shaping}
    )
    if resumed:
        _check_resumable(resumed, shaping)
        options = replace(options, shuffle=resumed.encoder.recipe.scaled)
    with console.progress() as progress:
        start = resumed or learner.factory(seed)
        trained = training.train(data, source, options, start, progress)
    trained.model.save(output)
    checkpoint.unlink(missing_ok=True)

    console.notes(describe(trained.model.encoder.columns) + trained.notes)
    facts = facts_of(trained.model)
    console.result({**facts, "notes": trained.notes}, [*summary(facts), f"Saved {output}."])
    if not facts["held_out"]:
        reason = "a resumed model may have seen any row" if resumed else "there are too few rows"
        console.notes([f"No held-out accuracy: {reason}."])
    if not facts["converged"]:
        console.notes(
            ["To find out whether any plane separates these rows, run `rosenblatt check`."]
        )
