"""A verb's annotated signature as a Click command.

Typer does the same, but importing it with pydantic takes an eighth of a small job's time.
"""

import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import click

Verb = Callable[..., None]


@dataclass(frozen=True)
class Argument:
    metavar: str
    help: str


@dataclass(frozen=True, kw_only=True)
class Option:
    help: str
    flags: Sequence[str] = ()  # by default, the parameter's name with dashes
    metavar: str | None = None
    show_default: str | None = None  # in words, where the value itself says too little
    min: int | None = None
    max: int | None = None


class _Whole(click.IntRange):
    name = "integer"


class _Number(click.FloatRange):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):  # which is neither under a minimum nor over a maximum
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


def _value_type(kind: Any, option: Option) -> Any:
    if get_origin(kind) is Literal:
        return click.Choice(get_args(kind), case_sensitive=False)
    if kind in (int, float):
        return (_Whole if kind is int else _Number)(option.min, option.max)
    return kind


def _checked(ctx: click.Context, parameter: click.Parameter, value: Any) -> Any:
    """Click takes whatever follows an option as its value, even another option."""
    flags = {flag for other in ctx.command.get_params(ctx) for flag in other.opts if flag[0] == "-"}
    for one in value if isinstance(value, tuple) else [value]:
        if isinstance(parameter, click.Option) and str(one) in flags:
            raise click.UsageError(f"{parameter.opts[0]} needs a value, and {one} is an option.")
    return list(value) or None if isinstance(value, tuple) else value


def _for_click(parameter: inspect.Parameter) -> click.Parameter:
    name, (kind, marked) = parameter.name, get_args(parameter.annotation)
    kind = get_args(kind)[0] if NoneType in get_args(kind) else kind
    kind, is_list = (str, True) if kind == list[str] else (kind, False)
    settings: dict[str, Any] = {"type": kind, "metavar": marked.metavar, "help": marked.help}
    settings["callback"] = _checked
    if isinstance(marked, Argument):
        return click.Argument([name], required=True, nargs=-1 if is_list else 1, **settings)
    if parameter.default is parameter.empty:
        settings["required"], settings["help"] = True, f"{marked.help} Required."
    else:
        settings["default"] = parameter.default
        shown = marked.show_default or (None if kind is bool else parameter.default)
        settings["help"] += "" if shown in (None, "") else f" Default: {shown}."
    settings["type"] = _value_type(kind, marked)
    settings["metavar"] = marked.metavar or ("FILE" if kind is Path else None)
    flags = marked.flags or [f"--{name.replace('_', '-')}"]
    return click.Option([name, *flags], is_flag=kind is bool or None, multiple=is_list, **settings)


class _Command(click.Command):
    """A parameter whose type is a dataclass with a `heading` stands for all of its fields."""

    def __init__(self, verb: Verb) -> None:
        self._verb, self._groups, self._headings = verb, dict[str, Any](), dict[Any, str]()
        parameters: list[inspect.Parameter] = []
        for name, parameter in inspect.signature(verb).parameters.items():
            group: Any = parameter.annotation
            if hasattr(group, "heading"):
                members = inspect.signature(group).parameters
                self._groups[name] = group
                self._headings |= dict.fromkeys(members, group.heading)
                parameters += members.values()
            else:
                parameters.append(parameter)
        summary = (verb.__doc__ or "").partition("\n")[0]
        options = list(map(_for_click, parameters))
        super().__init__(verb.__name__, params=options, help=verb.__doc__, short_help=summary)

    def invoke(self, ctx: click.Context) -> None:
        values = dict(ctx.params)
        groups = {
            name: group(**{field.name: values.pop(field.name) for field in fields(group)})
            for name, group in self._groups.items()
        }
        self._verb(**values, **groups)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option):
                section = sections.setdefault(self._headings.get(option.name, "Options"), [])
                section.append((option.get_help_spec(ctx), option.help or ""))
        for heading, section in sections.items():
            with formatter.section(heading):
                formatter.write_dl(section)


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def group_of(name: str, verbs: Iterable[Verb | click.Group], summary: str) -> click.Group:
    commands = [verb if isinstance(verb, click.Group) else _Command(verb) for verb in verbs]
    return _InOrder(name, commands, help=summary, no_args_is_help=True)
