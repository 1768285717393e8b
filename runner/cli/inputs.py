"""From parsed options to the things that commands share: the table, the target and runs."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import msgspec

from runner.execution.job import Settings
from runner.model.records import Run
from runner.pytorch import environment, sample
from runner.pytorch.config import SuitesFile, load_suites
from runner.pytorch.preflight import check_target
from runner.pytorch.target import Target, TargetRequest, open_target
from runner.reports.advice import Advice
from runner.support.console import note, say
from runner.support.errors import UserError
from runner.support.files import shown
from runner.table.editor import Edits
from runner.table.loader import load_table, table_files
from runner.table.model import Table

DEFAULT_TABLE = Path("skiplists")
_MOST_DIFF_LINES = 1000


def table_folder(options: Namespace) -> Path:
    folder: Path | None = options.skiplists
    if folder is None:
        return DEFAULT_TABLE
    if not folder.is_dir():
        remedy = "name its folder" if folder.exists() else "create it, or correct the path"
        raise UserError(f"--skiplists {folder} is not a folder; {remedy}")
    return folder


def config(options: Namespace) -> SuitesFile:
    return load_suites(table_folder(options))


def table_paths(options: Namespace, *, on_sample: bool = False) -> list[Path]:
    """The table's files. The sample brings its own, unless the user has a copy or names a table."""
    folder = table_folder(options)
    paths = table_files(folder)
    built_in = sample.table_file() if on_sample and options.skiplists is None else None
    if built_in and built_in.name not in {path.name for path in paths}:
        paths.append(built_in)
        note("using the sample's own table too; with --skiplists DIR only that folder counts")
    if not folder.exists():
        note(f"there is no {folder} folder here, so your table is empty")
    return paths


def table(options: Namespace, runs: Sequence[Run] = (), *, on_sample: bool = False) -> Table:
    paths = table_paths(options, on_sample=on_sample or any(run.info.sample for run in runs))
    return load_table(paths, {*config(options).suites, *(run.info.suite for run in runs)})


def request(options: Namespace) -> TargetRequest:
    python = getattr(options, "python", None)
    return TargetRequest(
        options.pytorch, python, options.sample, dict(getattr(options, "fact", ()))
    )


def names_a_target(options: Namespace) -> bool:
    return bool(options.pytorch or options.python or options.sample)


def target(options: Namespace) -> Target:
    """The PyTorch to run, checked, with a note on anything that may surprise."""
    found = open_target(request(options))
    check_target(found, allow_version_mismatch=options.allow_version_mismatch)
    if ignored := environment.ignored():
        note(
            f"ignoring {', '.join(ignored)} from the environment, which could hide tests or "
            "failures"
        )
    if found.facts.platform != found.machine.platform:
        note(
            f"the table is read for platform {found.facts.platform}, but the tests run on "
            f"{found.machine.platform}"
        )
    return found


def settings(options: Namespace) -> Settings:
    given = vars(options)
    return Settings(given.get("jobs"), given.get("timeout"), given.get("resume", False))


def with_facts(options: Namespace, runs: Sequence[Run]) -> list[Run]:
    """The runs with `--fact` applied."""
    replace = msgspec.structs.replace
    facts = dict(options.fact)
    return [
        replace(run, info=replace(run.info, facts=run.info.facts.updated(facts))) for run in runs
    ]


def advice(options: Namespace) -> Advice:
    def given(*names: str) -> list[str]:
        values = ((name, getattr(options, name, None)) for name in names)
        return [word for name, value in values if value for word in (f"--{name}", str(value))]

    return Advice(given("skiplists"), given("pytorch", "python", "skiplists"))


def apply(edits: Edits, options: Namespace, remarks: Sequence[str]) -> None:
    """Print the diff and the remarks, and with `--write` change the table."""
    changes = edits.changes()
    for change in changes:
        lines = change.diff().split("\n")
        if options.write and len(lines) > _MOST_DIFF_LINES:
            lines[_MOST_DIFF_LINES:] = [f"... and {len(lines) - _MOST_DIFF_LINES:,} more lines"]
        say("\n".join(lines) + "\n")
    for remark in remarks:
        say(remark)
    if not changes:
        say("The table needs no change.")
    elif not options.write:
        say("Nothing was changed; add --write to apply this.")
    else:
        for change in changes:
            change.write()
            say(f"Wrote {shown(change.path)}.")
