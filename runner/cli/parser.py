"""Every command and option. An option is defined once, so it means the same wherever it appears."""

import argparse
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from runner import __version__
from runner.model.facts import parse_fact
from runner.support.text import parse_duration, parse_whole_number


def _checked(parse: Callable[[str], object]) -> Callable[[str], object]:
    """Have argparse print our own message for a bad value."""

    def convert(text: str) -> object:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def _flag(text: str) -> dict[str, Any]:
    return {"action": "store_true", "help": text}


def _value(
    name: str, text: str, parse: Callable[[str], object] = str, **more: Any
) -> dict[str, Any]:
    return {"metavar": name, "help": text, "type": _checked(parse), **more}


def _values(name: str, text: str, parse: Callable[[str], object] = str) -> dict[str, Any]:
    return _value(name, text, parse, nargs="+", action="extend", default=[])


def _repeated(name: str, text: str, parse: Callable[[str], object] = str) -> dict[str, Any]:
    return _value(name, f"{text}; may be repeated", parse, action="append", default=[])


_OPTIONS: dict[str, dict[str, Any]] = {
    "suites": _values("SUITE", "smoke, default, distributed, inductor, dynamo, slow, or your own"),
    "any_suites": _value("SUITE", "only these suites", nargs="*"),
    "paths": _values("PATH", "run folders, in any nesting, or plain JUnit", Path),
    "path": _value("PATH", "a run folder, or a folder of them", Path),
    "test": _value("TEST", "a test's id, or a part of it"),
    "source": _value(
        "SOURCE", "a file or folder in another team's format; - for standard input", Path
    ),
    "--pytorch": _value("DIR", "the checkout that holds test/run_test.py (or PYTORCH_DIR)", Path),
    "--python": _value("EXE", "the interpreter that has torch (default: the active one)"),
    "--sample": _flag("use the built-in CPU PyTorch"),
    "--full": _flag("run the sample's suites whole"),
    "--allow-version-mismatch": _flag("run although the checkout and torch differ in version"),
    "--skiplists": _value("DIR", "the table (default: skiplists)", Path),
    "--fact": _repeated("NAME=VALUE", "set or override a fact", parse_fact),
    "--out": _value(
        "DIR", "where results go (default: test-results)", Path, default="test-results"
    ),
    "--include": _values("FILE", "only these test files"),
    "-k": _value(
        "EXPR", "your own filter, applied as well as the table", dest="keyword", default=""
    ),
    "--shard": _value("I/N", "one part of the suite, counted from 1; or auto"),
    "--shards": _value(
        "N", "how many shards each suite gets (default: its own)", parse_whole_number
    ),
    "--plan": _value("FILE", "the plan file (`plan` writes plan.json by default)", Path),
    "--times": _value("FILE", "durations from upstream's test-times.json", Path),
    "--jobs": _value("N", "parallel workers (default: one for each device)", parse_whole_number),
    "--timeout": _value("T", "the limit for one test (default: 15m)", parse_duration),
    "--deadline": _value("T", "the limit for the whole run, such as 5h30m", parse_duration),
    "--retries": _value(
        "N", "confirming rounds (default: 2)", functools.partial(parse_whole_number, least=0)
    ),
    "--strict": _flag("fail on recovered tests too"),
    "--baseline": _repeated("PATH", "an earlier run, to compare with", Path),
    "--run": _repeated("PATH", "an earlier run, to learn tests, facts and durations from", Path),
    "--resume": _flag("go on with an interrupted run"),
    "--dry-run": _flag("only print the files, the -k and the commands"),
    "--alongside": {"action": "append", "default": [], "help": argparse.SUPPRESS},
    "--html": _value("FILE", "also write a self-contained page", Path),
    "--repeat": _value("N", "attempts for each test (probe: 3, repro: 1)", parse_whole_number),
    "--variant": _value("TAG", "one distributed variant, such as dist-gloo-init-file"),
    "--with-predecessors": _flag("first run the tests that came before it in its process"),
    "--print": _flag("only print a direct command, for use under a debugger"),
    "--write": _flag("change the table; without it, only the diff is printed"),
    "--into": _value("FILE", "the file of the table that gets the new entries", Path),
    "--when": _repeated("NAME=VALUE", "a condition for every imported entry"),
    "--entry": _repeated("FILE:LINE", "only this entry, test line or file of the table"),
    "--ids": _value("FILE", "only the node ids pasted in this file; - for standard input", Path),
    "--decorators": _flag("try the tests that PyTorch's own source skips on this platform"),
    "--min-passes": _value(
        "N", "independent passes needed (default: 3)", parse_whole_number, default=3
    ),
    "--skip-to-fail": _flag("also turn each skip that always fails cleanly into a fail"),
    "--evidence": _value("FILE", "also write the evidence here, as Markdown", Path),
    "--reference": {
        **_values("PATH", "the reference platform's runs or JUnit", Path),
        "required": True,
    },
    "--format": {"choices": ("table", "markdown", "json", "csv"), "default": "table"},
}

_TABLE = "--skiplists --fact"
_TARGET = "--pytorch --python --sample --allow-version-mismatch"
_RUNNING = "--out --include -k --jobs --timeout --deadline --resume --dry-run"
_KNOWN_TESTS = f"--run {_TARGET} --include --jobs"

# Each command's name, its handler in this package, its job, and its options.
_COMMANDS = (
    (
        "run",
        "gate:run",
        "run suites, judge them by the table, and report",
        f"suites {_TARGET} --full {_TABLE} {_RUNNING} --shard --plan --retries --strict --baseline "
        "--alongside",
    ),
    (
        "report",
        "gate:report",
        "merge runs or plain JUnit, and judge them by today's table",
        f"paths {_TABLE} --out --strict --baseline --plan --html",
    ),
    (
        "plan",
        "ci:plan",
        "split suites into shards, and print the CI matrix",
        "suites --run --times --shards --plan --pytorch --sample --full --include --skiplists",
    ),
    (
        "repro",
        "ci:repro",
        "rerun one result as CI ran it",
        f"path test --variant --repeat --with-predecessors --print {_TARGET} {_TABLE} --out "
        "--timeout",
    ),
    (
        "check",
        "table:check",
        "validate the table, and find stale entries",
        f"{_TABLE} {_KNOWN_TESTS}",
    ),
    (
        "explain",
        "table:explain",
        "say which entry applies to a test",
        f"test {_TABLE} --run {_TARGET}",
    ),
    (
        "expr",
        "table:expr",
        "print a plain -k for use without torchgate",
        f"{_TABLE} --run --include {_TARGET}",
    ),
    (
        "import",
        "table:import_",
        "write entries from another team's format",
        f"source --when --into --write {_TABLE} {_KNOWN_TESTS}",
    ),
    ("add", "table:add", "write entries for a run's regressions", f"paths --into --write {_TABLE}"),
    (
        "probe",
        "unskip:probe_",
        "run what is switched off, repeatedly",
        f"any_suites --entry --ids --decorators --repeat {_TARGET} {_TABLE} {_RUNNING}",
    ),
    (
        "prune",
        "unskip:prune",
        "remove the entries that are fixed",
        f"paths --min-passes --skip-to-fail --evidence --write {_TABLE}",
    ),
    (
        "parity",
        "unskip:parity",
        "show what passes on a reference platform and not here",
        f"paths --reference --format {_TABLE}",
    ),
)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="torchgate",
        description="Run PyTorch's test suite against a table of known failures.",
        epilog="Exit status: 0 pass, 1 regression or XPASS, 2 bad usage or set-up, 3 incomplete. "
        "To try it: torchgate run smoke --sample",
    )
    parser.add_argument("--version", action="version", version=f"torchgate {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, handler, job, options in _COMMANDS:
        command = commands.add_parser(name, help=job, description=job, allow_abbrev=False)
        command.set_defaults(handler=handler)
        for option in options.split():
            # Where nothing is compared, the earlier run goes by either name.
            aliases = ["--baseline"] if option == "--run" else []
            command.add_argument(option, *aliases, **_OPTIONS[option])
    return parser
