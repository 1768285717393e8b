"""From the words of a command line to a command's typed options."""

import argparse
import importlib
import keyword
from collections.abc import Collection, Sequence
from types import ModuleType

from runner import __version__
from runner.commands import COMMANDS
from runner.support.arguments import add_arguments


def parse(arguments: Sequence[str]) -> tuple[ModuleType, object]:
    """The command's module and its `Options`. argparse raises SystemExit for help and errors."""
    given = vars(make_parser(arguments[:1]).parse_args(arguments))
    module = command_module(given.pop("command"))
    return module, module.Options(**given)


def command_module(name: str) -> ModuleType:
    return importlib.import_module(f"runner.commands.{name}{'_' * keyword.iskeyword(name)}")


def make_parser(with_options: Collection[str] = COMMANDS) -> argparse.ArgumentParser:
    """Only the commands in `with_options` are imported, which keeps `--help` quick."""
    parser = argparse.ArgumentParser(
        prog="torchgate",
        description="Run PyTorch's test suite against a table of known failures.",
        epilog="Exit status: 0 pass, 1 regression or XPASS, 2 bad usage or set-up, 3 incomplete. "
        "To try it: torchgate run smoke --sample",
    )
    parser.add_argument("--version", action="version", version=f"torchgate {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", dest="command", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in with_options:
            add_arguments(command, command_module(name).Options)
    return parser
