# PYTHON_ARGCOMPLETE_OK
"""The `torchgate` command: arguments in, exit status out."""

import contextlib
import gc
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from runner.cli.parser import command_module, parse
from runner.commands import COMMANDS
from runner.support.console import Style, Styled, say
from runner.support.errors import ExitStatus, UserError
from runner.support.stop import Stop

__all__ = ["main"]

_Main = Callable[[Any, Stop], ExitStatus]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    return dispatch(sys.argv[1:] if arguments is None else arguments, Stop())


def dispatch(arguments: Sequence[str], stop: Stop, main: _Main | None = None) -> ExitStatus:
    """Parse and run one command. A given `main` is called instead of the command's own `main`."""
    return guarded(lambda: _run(arguments, stop, main), stop)


def guarded(action: Callable[[], ExitStatus | None], stop: Stop) -> ExitStatus:
    """Turn whatever `action` raises into a message and an exit status."""
    thresholds = gc.get_threshold()
    # A large table or report is millions of objects with no cycles, so collecting is wasted time.
    gc.set_threshold(1_000_000)
    try:
        return action() or ExitStatus.PASS
    except UserError as error:
        say(Styled(f"torchgate: error: {error}", Style.BAD), sys.stderr)
        return ExitStatus.USAGE
    except KeyboardInterrupt:
        stop.signalled = True
        say("INCOMPLETE: interrupted", sys.stderr)
        return ExitStatus.INCOMPLETE
    except BrokenPipeError:
        return ExitStatus.INCOMPLETE
    except OSError as error:
        say(
            f"INCOMPLETE: {error}; make room or fix the path, then run the command again (to "
            "continue a run, add --resume)",
            sys.stderr,
        )
        return ExitStatus.INCOMPLETE
    except Exception as error:  # Python's own exit status, 1, would mean a regression.
        say(f"INCOMPLETE: torchgate has a bug ({error!r:.300}); {_saved_traceback()}", sys.stderr)
        return ExitStatus.INCOMPLETE
    finally:
        gc.set_threshold(*thresholds)


def _run(arguments: Sequence[str], stop: Stop, main: _Main | None) -> ExitStatus:
    try:
        command, options = parse(arguments)
    except SystemExit as early:  # argparse has printed the help, the version or an error.
        if early.code and arguments and arguments[0] in COMMANDS:
            command = command_module(arguments[0])
            if hasattr(command, "on_bad_usage"):
                command.on_bad_usage(arguments[1:])
        return ExitStatus.USAGE if early.code else ExitStatus.PASS
    return ExitStatus((main or command.main)(options, stop))


def _saved_traceback() -> str:
    with (
        contextlib.suppress(OSError),
        tempfile.NamedTemporaryFile(
            "w", prefix="torchgate-bug-", suffix=".txt", delete=False, errors="replace"
        ) as stream,
    ):
        traceback.print_exc(file=stream)
        return f"please report it, with {stream.name}"
    return "please report it"
