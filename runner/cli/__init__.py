"""The `torchgate` command: arguments in, exit status out."""

import gc
import sys
from collections.abc import Sequence

from runner.cli.parser import parse
from runner.support.console import say
from runner.support.errors import ExitStatus, UserError
from runner.support.stop import Stop

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    return dispatch(sys.argv[1:] if arguments is None else arguments, Stop())


def dispatch(arguments: Sequence[str], stop: Stop) -> int:
    try:
        command, options = parse(arguments)
    except SystemExit as early:  # argparse has printed the help, the version or an error
        return ExitStatus.USAGE if early.code else ExitStatus.PASS
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)  # a large table or report is millions of objects, with no cycles
    try:
        return int(command.main(options, stop))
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
