"""From the words of a command line to a command's typed options."""

import argparse
import importlib
import inspect
import keyword
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from runner import __version__
from runner.commands import COMMANDS
from runner.support.arguments import add_arguments


def parse(arguments: Sequence[str]) -> tuple[ModuleType, object]:
    """The command's module and its options. argparse raises SystemExit for help and errors."""
    if "_ARGCOMPLETE" in os.environ:
        _complete()
    parser = make_parser([*arguments[:1], " ".join(arguments[:2])])
    known, unknown = parser.parse_known_args(arguments)
    given = vars(known)
    module = command_module(given.pop("command"))
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    return module, _options_of(module)(**given)


def command_module(name: str) -> ModuleType:
    path = f"{name}_" if keyword.iskeyword(name) else name.replace(" ", ".")
    return importlib.import_module(f"runner.commands.{path}")


def takes_option(command: str, name: str) -> bool:
    module = command_module(command)
    is_a_group = not hasattr(module, "main")
    return not is_a_group and hasattr(_options_of(module), name)


def _options_of(command: ModuleType) -> type:
    """The dataclass that the command's `main` takes."""
    options: type = inspect.get_annotations(command.main)["options"]
    return options


def make_parser(with_options: Collection[str] = COMMANDS) -> argparse.ArgumentParser:
    """Only the commands in `with_options` are imported, which keeps `--help` quick."""
    parser = argparse.ArgumentParser(
        prog="torchgate",
        description="Run PyTorch's test suite against a table of known failures.",
        epilog="Exit status: 0 pass, 1 regression or XPASS, 2 bad usage or set-up, 3 incomplete. "
        "To try it: torchgate run smoke --sample",
    )
    parser.add_argument("--version", action="version", version=f"torchgate {__version__}")
    groups = {"": parser.add_subparsers(metavar="COMMAND", required=True)}
    for name, summary in COMMANDS.items():
        group, _, word = name.rpartition(" ")
        command = groups[group].add_parser(
            word,
            help=summary,
            description=summary,
            allow_abbrev=False,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.set_defaults(command=name)
        if any(other.startswith(f"{name} ") for other in COMMANDS):
            groups[name] = command.add_subparsers(metavar="COMMAND", required=True)
        if name in with_options:
            module = command_module(name)
            command.epilog = f"example:\n  torchgate {module.EXAMPLE}"
            if name not in groups:
                add_arguments(command, _options_of(module))
    return parser


def _complete() -> None:
    """Print the completions that the shell asks for, and exit."""
    import argcomplete

    def complete(action: argparse.Action, prefix: str, **_: object) -> list[str]:
        if action.metavar != "SUITE":
            return list(argcomplete.completers.FilesCompleter()(prefix))
        from runner.pytorch.suites_yaml import read_suites

        return list(read_suites(Path("skiplists"))[0].suites)

    argcomplete.autocomplete(make_parser(), default_completer=cast(Any, complete))
