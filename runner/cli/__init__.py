"""The `torchgate` command: arguments in, exit status out."""

import gc
import importlib
import sys
from collections.abc import Sequence
from enum import IntEnum

from runner.cli.parser import make_parser
from runner.support.console import say
from runner.support.errors import UserError
from runner.support.stop import Stop

__all__ = ["main"]


class ExitStatus(IntEnum):
    PASS = 0
    FAIL = 1
    USAGE = 2
    INCOMPLETE = 3


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    return dispatch(sys.argv[1:] if arguments is None else arguments, Stop())


def dispatch(arguments: Sequence[str], stop: Stop) -> int:
    try:
        options = make_parser().parse_args(arguments)
    except SystemExit as early:  # argparse has printed the help, the version or an error
        return ExitStatus.USAGE if early.code else ExitStatus.PASS
    # A command's module is imported only now, which keeps `--help` quick.
    module, _, function = options.handler.partition(":")
    handler = getattr(importlib.import_module(f"runner.cli.{module}"), function)
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)  # a large table or report is millions of objects, with no cycles
    try:
        return int(handler(options, stop))
    except UserError as error:
        say(f"torchgate: error: {error}", sys.stderr)
        return ExitStatus.USAGE
    except KeyboardInterrupt:
        stop.signalled = True
        say("INCOMPLETE: interrupted", sys.stderr)
        return ExitStatus.INCOMPLETE
    except BrokenPipeError:
        return ExitStatus.INCOMPLETE
    except OSError as error:
        say(
            f"INCOMPLETE: {error}; make room or fix the path, then try again (a run takes "
            "--resume)",
            sys.stderr,
        )
        return ExitStatus.INCOMPLETE
    finally:
        gc.set_threshold(*thresholds)
