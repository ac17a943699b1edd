"""`rosenblatt text train`, `sample` and `score`"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from rosenblatt.cli.commands import Argument, Option, group_of
from rosenblatt.cli.console import Console
from rosenblatt.cli.options import (
    CheckpointEvery,
    Encoding,
    Jobs,
    ModelFile,
    NetOptions,
    Seed,
)
from rosenblatt.cli.outputs import check_output, checkpointing
from rosenblatt.core.errors import InputError
from rosenblatt.core.progress import Progress
lazy from rosenblatt.files.sources import open_sources
lazy from rosenblatt.files.text_blocks import text_blocks
lazy from rosenblatt.recurrent.alphabet import composed
lazy from rosenblatt.recurrent.char_rnn import CharRNN
lazy from rosenblatt.recurrent.plan import Status

_SHARE_BETWEEN_SAMPLES = 0.15


def _read(paths: Sequence[str], encoding: str | None) -> str:
    parts = []
    with open_sources(paths) as sources:
        for source in sources:
            for block in text_blocks(source, encoding):
                if b"\0" in block.data:
                    raise InputError(
                        f"{source.name} has NUL bytes, so it is not plain text. "
                        "Export it as text, or name its --encoding."
                    )
                parts.append(block.data.decode())
    return "".join(parts)


def _reporter(model: CharRNN, console: Console, bar: Progress) -> Callable[[Status], None]:
    shown = 0.0

    def report(state: Status) -> None:
        nonlocal shown
        bar(state.stage, state.share, state.seen)
        is_due = state.share >= shown + _SHARE_BETWEEN_SAMPLES or state.share == 1
        if state.validation_loss is None or not is_due or console.quiet:
            return
        shown = state.share
        written = (
            ", ".join(model.samples(8, 40, seed=0)) if model.lines else model.sample(200, seed=0)
        )
        heading = (
            f"Pass {state.passes:.1f}, {state.seconds:.0f} s: "
            f"{state.validation_loss:.3f} nats a character on held-out text"
        )
        console.notes([heading, *(f"  | {line}" for line in written.strip().split("\n"))])

    return report


def train(
    corpus: Annotated[list[str], Argument("CORPUS...", "Files, folders, globs, or - for stdin.")],
    output: Annotated[
        Path, Option(flags=["--output", "-o"], metavar="MODEL", help="The file to write.")
    ],
    net: NetOptions,
    console: Console,
    lines: Annotated[bool, Option(help="Each line is an item of its own, such as a name.")] = False,
    context: Annotated[
        int | None,
        Option(min=1, help="Embed runs of up to this many characters.", show_default="2 to 5"),
    ] = None,
    resume: Annotated[
        Path | None, Option(metavar="MODEL", help="Finish a checkpoint, or train a model further.")
    ] = None,
    checkpoint_every: CheckpointEvery = 60,
    encoding: Encoding = None,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Train a character model. Without --seconds or --passes, it takes a minute at most."""
    check_output(output, corpus)
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    check_output(checkpoint, corpus)
    model = CharRNN(**vars(net), lines=lines, context=context, random_state=seed, n_jobs=jobs)
    with checkpointing(checkpoint, console), console.progress("characters") as bar:
        model.fit(
            _read(corpus, encoding),
            progress=_reporter(model, console, bar),
            checkpoint=checkpoint,
            checkpoint_every=checkpoint_every,
            resume=resume,
        )
        model.save(output)

    facts: dict[str, Any] = {"cell": model.cell, "layers": model.layers, "hidden": model.hidden_}
    facts |= {"context": model.context_, "alphabet": len(model.alphabet_), **model.training_}
    summary = (
        "Trained a {layers} x {hidden} {cell} on {characters:,} characters of {alphabet:,} kinds, "
        "for {passes:.1f} passes in {seconds:.1f} s on {device}.\n"
        "Kept the weights of pass {best_pass:.1f}: "
        "{validation_loss:.3f} nats a character on held-out text."
    )
    console.result(facts, [summary.format(**facts), f"Saved {output}."])
    if unseen := model.training_["unseen"]:
        console.notes([f"Characters outside the model's alphabet, and not learned: {unseen:,}."])


def sample(
    model: ModelFile,
    console: Console,
    prime: Annotated[str, Option(metavar="TEXT", help="Start each sample with this.")] = "",
    length: Annotated[int, Option(min=0, help="Characters to add; for items, the most.")] = 500,
    count: Annotated[
        int | None,
        Option(flags=["--count", "-n"], min=1, help="Samples.", show_default="1, or 10 items"),
    ] = None,
    temperature: Annotated[
        float, Option(min=0, help="0 takes the likeliest character; above 1 is wild.")
    ] = 0.8,
    top_k: Annotated[
        int | None, Option(min=1, metavar="K", help="Allow only the K likeliest characters.")
    ] = None,
    seed: Annotated[
        int | None, Option(help="Repeats the same samples.", show_default="new each time")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Write text with a trained model."""
    writer = CharRNN.load(model)
    writer.n_jobs = jobs
    count = count or (10 if writer.lines else 1)
    samples = writer.samples(
        count, length, prime=prime, temperature=temperature, top_k=top_k, seed=seed
    )
    if unseen := sorted(set(composed(prime)) - set(writer.alphabet_)):
        console.notes([f"The model has never seen: {' '.join(map(repr, unseen[:20]))}."])
    console.result({"samples": samples}, samples if writer.lines else ["\n\n---\n\n".join(samples)])


def score(
    model: ModelFile,
    files: Annotated[list[str], Argument("FILE...", "Text, or - for stdin.")],
    console: Console,
    encoding: Encoding = None,
    jobs: Jobs = None,
) -> None:
    """Measure how well a model predicts a text. Lower is better."""
    reader = CharRNN.load(model)
    reader.n_jobs = jobs
    result = reader.score(_read(files, encoding))
    facts = result._asdict()
    facts |= {"bits_per_char": result.bits_per_char, "perplexity": result.perplexity}
    lines = [
        f"{result.nats_per_char:.4f} nats a character ({result.bits_per_char:.4f} bits, "
        f"perplexity {result.perplexity:.2f}) over {result.characters:,} characters."
    ]
    if result.unseen:
        lines.append(f"Not scored, because the model has never seen them: {result.unseen:,}.")
    console.result(facts, lines)


text = group_of("text", [train, sample, score], "Learn to write text, one character at a time.")
