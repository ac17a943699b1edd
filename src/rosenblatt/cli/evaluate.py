"""`rosenblatt evaluate`"""

from collections.abc import Iterator
from typing import Any

from rosenblatt.cli.console import Console, table
from rosenblatt.cli.options import Data, Jobs, Label, ModelFile, Reading
from rosenblatt.core.wording import listed
lazy from rosenblatt.core.threads import thread_count
lazy from rosenblatt.pipeline.model import Model
lazy from rosenblatt.pipeline.scoring import Scoring

_MOST_SHOWN = 10


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def _confusion(facts: dict[str, Any]) -> list[str]:
    names = [one["class"] for one in facts["per_class"]]
    counts = {(one["actual"], one["predicted"]): one["rows"] for one in facts["confusion"]}
    if len(names) <= _MOST_SHOWN:
        rows = (
            [actual, *(f"{counts.get((actual, name), 0):,}" for name in names)] for actual in names
        )
        return table(["actual \\ predicted", *names], rows)
    wrong = sorted(
        (pair for pair in counts if pair[0] != pair[1]), key=counts.__getitem__, reverse=True
    )
    rows = ([*pair, f"{counts[pair]:,}"] for pair in wrong[:_MOST_SHOWN])
    return ["The commonest confusions:", *table(["actual", "predicted", "rows"], rows, left=2)]


def _lines(facts: dict[str, Any]) -> Iterator[str]:
    yield (
        f"Accuracy on {facts['rows']:,} rows: {facts['accuracy']:.1%} "
        f"(always the commonest class: {facts['baseline']:.1%}).\n"
    )
    figures = ("precision", "recall", "f1")
    rows = (
        [one["class"], f"{one['rows']:,}", *(_share(one[name]) for name in figures)]
        for one in facts["per_class"]
    )
    yield from table(["class", "rows", *figures], rows)
    yield ""
    yield from _confusion(facts)


def _notes(facts: dict[str, Any]) -> Iterator[str]:

    if facts["label"]:
        yield f"Label: {facts['label']}"
    if matched := facts["matched_labels"]:
        pairs = (f"{given!r} as {name!r}" for given, name in matched.items())
        yield f"Labels matched: {listed(pairs)}."
    if unknown := facts["unknown_labels"]:
        yield f"Labels that the model never saw, counted as wrong: {listed(map(repr, unknown))}."


def evaluate(
    model: ModelFile,
    data: Data,
    reading: Reading,
    console: Console,
    label: Label = None,
    jobs: Jobs = None,
) -> None:
    """Compare a model's predictions with the labels of a file."""
    with console.progress() as progress:
        scoring = Scoring(Model.load(model), data, reading.options(), thread_count(jobs), progress)
        facts = scoring.evaluate(label)
    notes = scoring.remarks.sentences()
    console.notes([*_notes(facts), *notes])
    console.result({**facts, "notes": notes}, _lines(facts))
