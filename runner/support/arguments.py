"""Command-line arguments, declared as annotations on the fields of a dataclass.

    jobs: Annotated[int | None, value("N", "parallel workers", int)] = None

becomes `--jobs N`. In the help, the fields of a base class that has a `TITLE` form a group.
"""

import argparse
import dataclasses
import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_Parse = Callable[[str], object]


@dataclass(frozen=True)
class Argument:
    settings: Mapping[str, Any]
    """For `add_argument`."""
    names: Sequence[str] = ()
    """The option's names, if they do not follow from the field's name."""
    is_positional: bool = False


def flag(text: str) -> Argument:
    return Argument({"action": "store_true", "help": text})


def value(metavar: str, text: str, parse: _Parse = str, *names: str, **settings: Any) -> Argument:
    def convert(word: str) -> object:
        try:
            return parse(word)
        except ValueError as error:  # argparse would hide this error's message.
            raise argparse.ArgumentTypeError(str(error)) from None

    return Argument({"metavar": metavar, "help": text, "type": convert, **settings}, names)


def values(metavar: str, text: str, parse: _Parse = str) -> Argument:
    return value(metavar, text, parse, nargs="+", action="extend")


def repeated(metavar: str, text: str, parse: _Parse = str, *names: str) -> Argument:
    return value(metavar, f"{text}; may be repeated", parse, *names, action="append")


def positional(metavar: str, text: str, parse: _Parse = str, nargs: str | None = None) -> Argument:
    return Argument(value(metavar, text, parse, nargs=nargs).settings, is_positional=True)


def add_arguments(parser: argparse.ArgumentParser, options: type) -> None:
    """Add an argument for each field of a dataclass.

    An option that is not given stays out of the result, so that its field's default applies.
    """
    hints = typing.get_type_hints(options, include_extras=True)
    group_of = _groups_by_field(parser, options)
    for field in dataclasses.fields(options):
        [argument] = hints[field.name].__metadata__
        if argument.is_positional:
            parser.add_argument(field.name, **argument.settings)
            continue
        names = argument.names or [f"--{field.name.replace('_', '-')}"]
        group_of.get(field.name, parser).add_argument(
            *names,
            dest=field.name,
            default=argparse.SUPPRESS,
            required=field.default is dataclasses.MISSING,
            **argument.settings,
        )


def _groups_by_field(
    parser: argparse.ArgumentParser, options: type
) -> dict[str, argparse._ArgumentGroup]:
    """The group in the help for each field of a base class that has a `TITLE`."""
    by_title = {group.title: group for group in parser._action_groups}
    by_field: dict[str, argparse._ArgumentGroup] = {}
    for base in options.__mro__:
        if title := vars(base).get("TITLE"):
            if title not in by_title:
                by_title[title] = parser.add_argument_group(title)
            by_field |= dict.fromkeys(inspect.get_annotations(base), by_title[title])
    return by_field


def salvage(words: Sequence[str], *names: str) -> dict[str, str]:
    """The values of some options, from a command line that may be wrong in any other way."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in names:
        parser.add_argument(name, dest=name, nargs="?", default="", const="")
    return vars(parser.parse_known_args(words)[0])
