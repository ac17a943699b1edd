from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import click
import pytest

from rosenblatt.cli.app import VERBS
from rosenblatt.cli.commands import Argument, Option, group_of


@dataclass(frozen=True)
class Shape:
    heading: ClassVar = "Shape"
    kind: Annotated[Literal["round", "flat"], Option(help="Its kind.")] = "round"
    hollow: Annotated[bool | None, Option(flags=["--hollow/--solid"], help="Its inside.")] = None


def parsed(arguments):
    seen = {}

    def make(
        names: Annotated[list[str], Argument("NAMES...", "What to make.")],
        output: Annotated[Path, Option(flags=["--output", "-o"], help="Where.")],
        shape: Shape,
        dry_run: Annotated[bool, Option(help="Do nothing.")] = False,
        tag: Annotated[list[str] | None, Option(help="Tags.")] = None,
        count: Annotated[int, Option(min=1, help="How many.")] = 2,
        size: Annotated[float | None, Option(min=0, help="How large.")] = None,
    ):
        seen.update(values=(names, output, shape, dry_run, tag, count, size))

    group_of("shop", [make], "").main(["make", *arguments.split()], standalone_mode=False)
    return seen["values"]


def test_a_verb_gets_its_defaults_and_the_types_of_its_signature():
    assert parsed("a -o x") == (["a"], Path("x"), Shape(), False, None, 2, None)
    assert parsed(
        "a --kind FLAT --solid - -o x --dry-run --tag p --tag q --count 3 --size inf"
    ) == (
        ["a", "-"],
        Path("x"),
        Shape("flat", False),
        True,
        ["p", "q"],
        3,
        float("inf"),
    )


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        ("-o x", "NAMES"),
        ("a", "--output"),
        ("a -o", "-o"),
        ("a -o --dry-run", "--output needs a value"),
        ("a -o x --tag --count", "--tag needs a value"),
        ("a -o x --count", "--count"),
        ("a -o x --count 0", "--count"),
        ("a -o x --count 1.5", "--count"),
        ("a -o x --size nan", "--size"),
        ("a -o x --size -1", "--size"),
        ("a -o x --kind square", "--kind"),
    ],
)
def test_bad_usage_names_its_option(arguments, culprit):
    with pytest.raises(click.UsageError) as raised:
        parsed(arguments)
    assert culprit in raised.value.format_message()


@pytest.mark.parametrize(
    "verb", [*VERBS, "text train", "text sample", "text score", "memory store", "memory recall"]
)
def test_every_verb_has_help(cli, verb):
    outcome = cli(*verb.split(), "-h")
    assert (outcome.code, outcome.out.startswith(f"Usage: rosenblatt {verb} ")) == (0, True)
    assert cli("help", *verb.split()).out == outcome.out


def test_help_sorts_options_under_headings_with_their_defaults(cli):
    sections = {part.split("\n")[0]: part for part in cli("train", "--help").out.split("\n\n")}
    assert "--delimiter" in sections["Reading files:"]
    assert "checkpoint. Default: 60." in " ".join(sections["This run:"].split())
