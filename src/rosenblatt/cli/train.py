"""`rosenblatt train`"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar

lazy import numpy as np

from rosenblatt.cli.commands import Option
from rosenblatt.cli.console import Console
from rosenblatt.cli.learners import LearnerChoice, give_threads
from rosenblatt.cli.options import CheckpointEvery, Columns, Data, HandMade, Jobs, Reading, Seed
from rosenblatt.cli.outputs import check_output, checkpointing
from rosenblatt.core.errors import InputError
from rosenblatt.core.wording import counted, listed
lazy from rosenblatt.core.threads import thread_count
lazy from rosenblatt.distributed import train_on_cluster
lazy from rosenblatt.files.sources import expand
lazy from rosenblatt.pipeline import training
lazy from rosenblatt.pipeline.model import Model
lazy from rosenblatt.pipeline.planning import DataOptions, describe
lazy from rosenblatt.pipeline.training_run import Trained, TrainingOptions

_STOPS = {
    "converged": "the last pass needed no update, so every training row is right",
    "no_progress": "more passes were no longer helping",
    "budget": "that was the budget",
    None: "this is a checkpoint, or was trained by partial_fit",
}


def facts_of(model: Model) -> dict[str, Any]:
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
    rows = f"{counted(facts['rows'], 'row')}, " if "rows" in facts else ""
    features = counted(facts["features"], "feature")
    shards = f", in {counted(facts['shards'], 'shard')}" if "shards" in facts else ""
    yield f"Learned from {rows}{features}{shards}. Classes: {listed(facts['classes'], 6)}."
    passes = counted(facts["passes"], "pass", "passes")
    mistakes = counted(facts["mistakes"], "mistake")
    reason = _STOPS[facts["stop_reason"]]
    if facts["model"] == "mlp" and facts["converged"]:
        reason = "every training row is right"
    yield f"Stopped after {passes} and {mistakes}: {reason}."
    if held := facts.get("held_out"):
        yield (
            f"Accuracy on {counted(held['rows'], 'held-out row')}: {held['accuracy']:.1%} "
            f"(always the commonest class: {held['baseline']:.1%})."
        )


@dataclass(frozen=True)
class Features:
    """What shapes the model besides its columns and learner."""

    heading: ClassVar = "Features"
    weight: Annotated[str | None, Option(metavar="COLUMN", help="A column of row weights.")] = None
    char_ngrams: Annotated[bool, Option(help="Add runs of 3 to 5 characters to text features.")] = (
        False
    )
    bits: Annotated[
        int | None,
        Option(
            min=1,
            max=30,
            help="Hash features after the first 2^BITS.",
            show_default="19; vw 22; svmlight 30",
        ),
    ] = None

    def options(self, columns: Columns, reading: Reading, learner: LearnerChoice) -> DataOptions:
        data = columns.options(reading, self.weight)
        return replace(
            data,
            read=replace(data.read, dtype=np.dtype(learner.dtype).type),
            grams=self.char_ngrams,
            bits=self.bits,
            scaled=not learner.classic,
        )


@dataclass(frozen=True)
class Run:
    """How this run goes. Any of it may differ when a model is resumed."""

    heading: ClassVar = "This run"
    passes: Annotated[
        int | None,
        Option(min=1, help="Run this many, unless one needs no update.", show_default="automatic"),
    ] = None
    probabilities: Annotated[
        bool, Option(help="Calibrate, so that predict gives probabilities.")
    ] = False
    balance: Annotated[bool, Option(help="Weigh all classes equally.")] = False
    resume: Annotated[
        Path | None, Option(metavar="MODEL", help="Go on from this model or checkpoint.")
    ] = None
    checkpoint_every: CheckpointEvery = 60
    seed: Seed = 0
    jobs: Jobs = None
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Train on this Dask cluster, whose workers read DATA."),
    ] = None

    def options(self, checkpoint: Path, shuffle: bool, typed: dict[str, Any]) -> TrainingOptions:
        return TrainingOptions(
            passes=self.passes,
            seed=self.seed,
            shuffle=shuffle,
            balance=self.balance,
            probabilities=self.probabilities,
            threads=thread_count(self.jobs),
            checkpoint=checkpoint,
            checkpoint_seconds=self.checkpoint_every,
            record={"options": typed},
        )

    def trainer(self, shuffle: bool) -> Callable[..., Trained]:
        if self.scheduler is None:
            return training.train
        if not shuffle:
            raise InputError(
                "--classic visits the rows in file order, which a cluster cannot do. "
                "Leave out --scheduler."
            )
        if self.jobs is not None:
            raise InputError(
                "--jobs has no effect with --scheduler. Give each `dask worker` its --nthreads."
            )
        return partial(train_on_cluster, scheduler=self.scheduler)


def _typed(*groups: Any) -> dict[str, Any]:
    """The options of these groups that the user gave."""
    pairs = (pair for group in groups for pair in vars(group).items())
    return {name: value for name, value in pairs if value is not None and value is not False}


def _resumable(path: Path, typed: dict[str, Any]) -> Model:
    """The first command may be repeated, but its features and rule cannot be changed."""
    model = Model.load(path)
    if not model.training:
        raise InputError("--resume: that model was fitted in Python. Go on with its partial_fit.")
    for name, value in typed.items():
        if value != model.training["options"].get(name):
            option = f"--{name.replace('_', '-')}"
            raise InputError(f"--resume keeps the model's own {option}. Leave {option} out.")
    return model


def _found_here(data: list[str]) -> list[str]:
    """The inputs that this machine has. A cluster's workers may see others."""
    found = []
    for pattern in data:
        with suppress(InputError):
            found += expand([pattern])
    return found


def _report(console: Console, trained: Trained, output: Path, was_resumed: bool) -> None:
    console.notes(describe(trained.model.encoder.columns) + trained.notes)
    facts = facts_of(trained.model)
    console.result({**facts, "notes": trained.notes}, [*summary(facts), f"Saved {output}."])
    if not facts["held_out"]:
        why = "a resumed model may have seen any row" if was_resumed else "there are too few rows"
        console.notes([f"No held-out accuracy: {why}."])
    if not facts["converged"] and facts["model"] == "perceptron":
        console.notes(
            ["`rosenblatt check`, with the same features, proves whether any plane fits all rows."]
        )


def train(
    data: Data,
    output: Annotated[
        Path, Option(flags=["--output", "-o"], metavar="MODEL", help="The file to write.")
    ],
    learner: LearnerChoice,
    run: Run,
    columns: Columns,
    features: Features,
    hand_made: HandMade,
    reading: Reading,
    console: Console,
) -> None:
    """Learn a classifier from a table, text or sparse rows."""
    check_output(output, _found_here(data))
    typed, shuffle = _typed(columns, learner, features, hand_made), not learner.classic
    if resumed := _resumable(run.resume, typed) if run.resume else None:
        typed, shuffle = resumed.training["options"], resumed.encoder.recipe.scaled
        give_threads(resumed.learner, thread_count(run.jobs))
    if run.passes == 1 and not typed.keys() & {"classic", "margin"} and learner.model != "mlp":
        learner = replace(learner, margin=1.0)  # one pass is too short to reach a wider margin
    trainer = run.trainer(shuffle)
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    how = "give up --probabilities and add" if run.probabilities else "add"
    with checkpointing(checkpoint, console, how), console.progress() as progress:
        trained = trainer(
            data,
            replace(features.options(columns, reading, learner), hand_made=hand_made.choice()),
            run.options(checkpoint, shuffle, typed),
            resumed or learner.factory(run.seed, max(1, thread_count(run.jobs) // 2)),
            progress,
        )
        trained.model.save(output)
    _report(console, trained, output, resumed is not None)
