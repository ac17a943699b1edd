"""The options that several verbs share, each defined once.

A verb takes a group by having a parameter of the group's type.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from rosenblatt.cli.commands import Argument, Option
lazy from rosenblatt.features.columns import ColumnChoices
lazy from rosenblatt.features.maps import FeatureChoice
lazy from rosenblatt.files.chunks import ReadOptions
lazy from rosenblatt.pipeline.planning import DataOptions

Data = Annotated[list[str], Argument("DATA...", "Files, globs, or - for stdin.")]
ModelFile = Annotated[Path, Argument("MODEL", "A model file.")]
Label = Annotated[
    str | None,
    Option(
        metavar="COLUMN",
        help="The label column, by name or position from 1.",
        show_default="label, target, class or y",
    ),
]
Seed = Annotated[int, Option(help="The seed of everything random.")]
Jobs = Annotated[int | None, Option(help="Threads to use.", show_default="up to all cores")]
Encoding = Annotated[str | None, Option(help="Needed unless it is UTF-8, UTF-16 or Windows-1252.")]
Device = Annotated[
    str,
    Option(help="cpu, cuda, cuda:1 or mps; auto takes any GPU (in forecast, over 128 units)."),
]
CheckpointEvery = Annotated[
    float, Option(min=0, metavar="SECONDS", help="How often to write the checkpoint.")
]


def _columns(help_text: str) -> Option:
    return Option(metavar="COLUMNS", help=f"{help_text} Repeat it, or use commas.")


@dataclass(frozen=True)
class Reading:
    heading: ClassVar = "Reading files"
    format: Annotated[
        Literal["csv", "tsv", "xlsx", "parquet", "jsonl", "svmlight", "vw", "fasttext"] | None,
        Option(metavar="NAME", help="csv, tsv, xlsx, parquet, jsonl, svmlight, vw or fasttext."),
    ] = None
    encoding: Encoding = None
    delimiter: Annotated[str | None, Option(help="One character, or 'tab'.")] = None
    header: Annotated[
        bool | None,
        Option(flags=["--header/--no-header"], help="Whether the first row holds names."),
    ] = None
    sheet: Annotated[str | None, Option(help="A workbook's sheet.", show_default="largest")] = None
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")] = None
    day_first: Annotated[
        bool | None, Option(flags=["--day-first/--month-first"], help="How to read 03/04/2024.")
    ] = None
    skip_bad: Annotated[bool, Option(help="Count malformed lines instead of stopping.")] = False

    def options(self) -> ReadOptions:
        delimiter = "\t" if self.delimiter in ("tab", r"\t") else self.delimiter
        return ReadOptions(**{**vars(self), "delimiter": delimiter})


@dataclass(frozen=True)
class Columns:
    heading: ClassVar = "Columns"
    label: Label = None
    positive: Annotated[
        str | None, Option(metavar="CLASS", help="Take this class against all the rest.")
    ] = None
    ignore: Annotated[list[str] | None, _columns("Leave these out.")] = None
    numeric: Annotated[list[str] | None, _columns("Read these as numbers.")] = None
    categorical: Annotated[list[str] | None, _columns("Read these as categories.")] = None
    text: Annotated[list[str] | None, _columns("Read these as free text.")] = None
    cross: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Add the products of two columns or namespaces."),
    ] = None
    keep_case: Annotated[bool, Option(help="Tell 'a' from 'A' in labels and categories.")] = False

    def options(self, reading: Reading, weight: str | None = None) -> DataOptions:
        kinds = (self.ignore or (), self.numeric or (), self.categorical or (), self.text or ())
        choices = ColumnChoices(self.label, weight, *kinds)
        return DataOptions(
            reading.options(), choices, self.positive, self.keep_case, self.cross or ()
        )


@dataclass(frozen=True)
class HandMade:
    heading: ClassVar = "Features"
    features: Annotated[
        str | None,
        Option(
            metavar="KIND",
            help="products:ORDER for products of inputs, or patterns for a unit per distinct row.",
        ),
    ] = None
    invariant: Annotated[
        list[str] | None,
        Option(
            metavar="MOVES",
            help="Answer the same after any shift, flip, rotate or permute. Use commas for more.",
        ),
    ] = None
    shape: Annotated[
        str | None, Option(metavar="HxW", help="The images' height and width, for --invariant.")
    ] = None

    def choice(self) -> FeatureChoice | None:
        if self == HandMade():
            return None
        return FeatureChoice(self.features, self.invariant or (), self.shape)


@dataclass(frozen=True)
class NetOptions:
    heading: ClassVar = "The net"
    cell: Annotated[Literal["lstm", "gru", "elman"], Option(help="The kind of unit.")] = "lstm"
    hidden: Annotated[
        int | None, Option(min=1, help="Units in each layer.", show_default="to suit the job")
    ] = None
    layers: Annotated[int, Option(min=1, help="Recurrent layers.")] = 1
    seconds: Annotated[float | None, Option(help="Train for at most this long.")] = None
    passes: Annotated[float | None, Option(help="Train for at most this many passes.")] = None
    window: Annotated[int, Option(min=1, help="Steps through which errors flow back.")] = 32
    learning_rate: Annotated[float | None, Option(help="AdamW's peak rate.")] = None
    device: Device = "auto"
