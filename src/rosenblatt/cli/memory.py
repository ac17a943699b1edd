"""`rosenblatt memory store` and `rosenblatt memory recall`"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from rosenblatt.cli.commands import Argument, Option, group_of
from rosenblatt.cli.console import Console, table
from rosenblatt.cli.options import Jobs, ModelFile, Reading, Seed
from rosenblatt.cli.outputs import check_output, is_stdout, write_csv
from rosenblatt.core.errors import InputError
from rosenblatt.core.wording import counted, listed
lazy from rosenblatt.core.threads import share_out, thread_count
lazy from rosenblatt.files.images import FORMATS, MOST_PIXELS, write_picture
lazy from rosenblatt.files.sources import Source, open_sources
lazy from rosenblatt.pipeline.memories import Layout, Memory, are_pictures
lazy from rosenblatt.pipeline.pattern_tables import table_cues, table_patterns
lazy from rosenblatt.pipeline.patterns import PictureLayout, picture_patterns
lazy from rosenblatt.symmetric.hopfield import Hopfield

_MOST_SHOWN = 20
_OUTCOMES = {
    "stored": "reached a stored pattern",
    "inverse": "reached the inverse of a stored pattern",
    "spurious": "came to rest in a state that was never stored",
    "cycle": "fell into a cycle",
    "unsettled": "did not settle",
}


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"([1-9]\d{0,8})(?:\s*[xX,]\s*([1-9]\d{0,8}))?", text.strip())
    if not match or int(match[1]) * int(match[2] or match[1]) > MOST_PIXELS:
        raise InputError(f"--size is WIDTHxHEIGHT, such as 64x48, up to {MOST_PIXELS:,} pixels.")
    return int(match[1]), int(match[2] or match[1])


def _refuse_options(kind: str, **options: Any) -> None:
    for name in (name for name, value in options.items() if value):
        raise InputError(f"--{name} is only for {kind}.")


def store(
    files: Annotated[list[str], Argument("FILES...", "Pictures, or tables with a pattern a row.")],
    output: Annotated[
        Path, Option(flags=["--output", "-o"], metavar="MODEL", help="The file to write.")
    ],
    reading: Reading,
    console: Console,
    rule: Annotated[
        Literal["dense", "projection", "perceptron", "storkey", "hebb"],
        Option(help="Dense holds any patterns, however alike. The rest learn pairwise weights."),
    ] = "dense",
    threshold: Annotated[
        float | None,
        Option(help="A grey level (0 to 255) or a table's number is on when it is above this."),
    ] = None,
    size: Annotated[
        str | None,
        Option(
            metavar="WxH",
            help="Scale every picture, and later every cue, to this. Width comes first: 64x48 is "
            "64 wide and 48 high. (Other commands' --shape is height first.)",
        ),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that names the patterns.")
    ] = None,
    ignore: Annotated[list[str] | None, Option(metavar="COLUMNS", help="Leave these out.")] = None,
    jobs: Jobs = None,
) -> None:
    """Store pictures, or the rows of a table, in a Hopfield net."""
    check_output(output, files)
    layout: Layout
    with open_sources(files) as sources:
        if are_pictures(sources):
            _refuse_options("tables", label=label, ignore=ignore)
            patterns, layout = picture_patterns(sources, threshold, _size(size))
        else:
            _refuse_options("pictures", size=size)
            patterns, layout = table_patterns(
                sources, reading.options(), thread_count(jobs), label, ignore or (), threshold
            )
    with console.progress("patterns") as progress:
        net = Memory.store(Hopfield(rule), patterns, layout, progress).net
    net.save(output)

    names, count = patterns.names, len(patterns.names)
    unstable = [name for name, stable in zip(names, net.stable_, strict=True) if not stable]
    repeats = [names[at] for at in net.repeats_]
    stored = f"{counted(count, 'pattern')} of {net.n_units_:,} units"
    lines = [f"Stored {stored} by the {rule} rule."]
    if unstable:
        lines.append(f"Not stable, so they cannot be recalled: {listed(unstable, _MOST_SHOWN)}.")
        lines.append(f"That is {len(unstable):,} of {count:,}. --rule dense holds them all.")
    else:
        lines.append("Every pattern is stable.")
    if repeats:
        lines.append(f"The same as an earlier pattern, and recalled as it: {listed(repeats)}.")
    console.notes(patterns.notes)
    facts = {"rule": rule, "patterns": count, "units": net.n_units_, "unstable": unstable}
    facts |= {"repeats": repeats, "notes": patterns.notes}
    console.result(facts, [*lines, f"Saved {output}."])


def _picture_paths(output: Path | None, cues: list[str]) -> list[Path]:
    if output is None:
        return []
    if len(cues) == 1 and output.suffix.lower() in FORMATS:
        return [output]
    if not output.is_dir() and (output.suffix or output.exists() or str(output) == "-"):
        one = "a picture such as out.png, or " * (len(cues) == 1)
        raise InputError(f"-o must name {one}a folder, and {output} is not one.")
    paths = [output / f"{Path(cue).stem}.png" for cue in cues]
    if (commonest := Counter(paths).most_common(1)[0])[1] > 1:
        raise InputError(f"Two cues would both be written to {commonest[0]}. Rename one.")
    return paths


def _check_outputs(paths: list[Path], inputs: list[str | Path]) -> None:
    """Only files with one inode are compared, since both lists may run to thousands."""
    by_inode = defaultdict(list)
    for given in filter(Path.is_file, map(Path, inputs)):
        by_inode[given.stat().st_ino].append(given)
    for path in paths:
        check_output(path, by_inode[path.stat().st_ino] if path.exists() else [])


def _summary(records: list[dict[str, Any]]) -> Iterator[str]:
    header = ["cue", "outcome", "pattern", "distance", "changed", "sweeps"]
    shown = records[:_MOST_SHOWN]
    if shown[0]["pattern"] is None:
        header = ["cue", "outcome", "changed", "sweeps"]
    rows = ([str(record[name]) for name in header] for record in shown)
    yield from table(header, rows, left=len(header) // 2)
    if len(records) > len(shown):
        yield f"... and {len(records) - len(shown):,} more, which --json lists."
    for record in (record for record in shown if "trace" in record):
        yield f"Energy of {record['cue']}: {', '.join(f'{e:.6g}' for e in record['trace'])}"
    for outcome, count in Counter(record["outcome"] for record in records).most_common():
        yield f"{count:,} of {len(records):,} {_OUTCOMES[outcome]}."
    if tied := [record for record in records if record["matches"] > 1]:
        yield (
            f"Ambiguous cues, as near to one stored pattern as to another: {len(tied):,} "
            f"({tied[0]['cue']} is equally near {tied[0]['matches']:,})."
        )


def recall(
    model: ModelFile,
    cues: Annotated[
        list[str],
        Argument("CUE...", "Noisy or partial. Transparent, blank or ? is unknown."),
    ],
    reading: Reading,
    console: Console,
    output: Annotated[
        Path | None,
        Option(
            flags=["--output", "-o"],
            help="A picture, a folder for several, a CSV, or - for stdout.",
        ),
    ] = None,
    mask: Annotated[
        Path | None, Option(metavar="PICTURE", help="White where the cues are unknown.")
    ] = None,
    clamp: Annotated[
        bool | None,
        Option(
            flags=["--clamp/--no-clamp"],
            help="Keep what is known fixed.",
            show_default="in cues that are partly unknown",
        ),
    ] = None,
    order: Annotated[
        Literal["strongest", "random", "sequential", "simultaneous"],
        Option(help="The order in which units are updated."),
    ] = "strongest",
    temperature: Annotated[float, Option(min=0, help="Above 0, updates are noisy.")] = 0,
    anneal: Annotated[bool, Option(help="Cool to 0, and then settle.")] = False,
    sweeps: Annotated[
        int | None,
        Option(min=0, help="Updates of each unit.", show_default="until settled; 100 if noisy"),
    ] = None,
    trace: Annotated[bool, Option(help="Give the energy after each sweep.")] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Clean up or complete each cue, and say where it ended."""
    to_stdout, threads = is_stdout(output, console), thread_count(jobs)
    with open_sources(cues) as sources:
        loaded = Memory.load(model, for_pictures=are_pictures(sources))
        layout, loaded.net.n_jobs = loaded.layout, threads
        if isinstance(layout, PictureLayout):
            paths = _picture_paths(output, [source.name for source in sources])
            given = layout.cues(sources, Source(str(mask)) if mask else None, loaded.are_stored)
            if output and paths != [output]:
                output.mkdir(exist_ok=True)
        else:
            _refuse_options("pictures", mask=mask)
            if output and output.suffix.lower() in FORMATS:
                raise InputError(f"A table is recalled as CSV, and {output} names a picture.")
            paths = [output] if output and not to_stdout else []
            given = table_cues(sources, reading.options(), threads, layout)
            given.notes.extend(loaded.by_name.notes(given.labels))
    _check_outputs(paths, [model, *(source.name for source in sources), *filter(None, [mask])])
    schedule = {"order": order, "temperature": temperature, "anneal": anneal, "sweeps": sweeps}
    with console.progress("cues") as progress:
        found = loaded.recall(given, clamp, **schedule, trace=trace, seed=seed, progress=progress)
    records, on = loaded.report(given, found), found.states > 0
    if isinstance(layout, PictureLayout):
        share_out(lambda at: write_picture(paths[at], on[at]), range(len(paths)), threads)
    elif output:
        write_csv(layout.csv(on, loaded.row_names(given, found), threads), output, console)
    clamped = given.partial if clamp is None else clamp
    if ((found.outcome == "spurious") & clamped).any():
        given.notes.append(
            "The known part of a cue was kept fixed, and led to no stored pattern. "
            "If it may hold errors too, pass --no-clamp."
        )
    console.notes(given.notes)
    if to_stdout:
        console.notes(_summary(records))
    else:
        facts = {"cues": records, "output": output and str(output), "notes": given.notes}
        console.result(facts, [*_summary(records), *([f"Wrote {output}."] if output else [])])


memory = group_of("memory", [store, recall], "Store pictures or rows, and recall them from a part.")
