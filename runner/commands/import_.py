"""`import`: write entries from another team's format."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.options import EarlierRuns, EditOptions, Include, Into, Jobs, TargetOptions
from runner.execution.job import Settings
from runner.execution.listing import list_tests
from runner.importers import file_for, read_source
from runner.importers.merge import Destination, merge
from runner.importers.resolve import Resolver
from runner.pytorch.fact_values import split_assignment
from runner.support.arguments import flag, positional, repeated
from runner.support.errors import ExitStatus, UserError
from runner.support.stop import Stop
from runner.table.conditions import parse_value


@dataclass(frozen=True, kw_only=True)
class Options(EditOptions, TargetOptions):
    source: Annotated[Path, positional("SOURCE", "a file or folder; - for standard input", Path)]
    when: Annotated[Sequence[str], repeated("NAME=VALUE", "a condition for every entry")] = ()
    into: Into = None
    replace: Annotated[bool, flag("make that file mirror the source, removals included")] = False
    run: EarlierRuns = ()
    include: Include = ()
    jobs: Jobs = None


def main(options: Options, stop: Stop) -> ExitStatus:
    source, runs = read_source(options.source), options.read_runs(options.run)
    table, when = options.load_table(runs), _conditions(options.when)
    path = options.table_file(options.into, file_for(options.source))
    into = Destination(path, datetime.date.today().isoformat(), when, options.replace)
    if options.names_a_target:
        target, settings = options.open_target(), Settings(options.jobs)
        runs += list_tests(target, options.include, source.files, settings, stop)
    resolver = Resolver(record.id for run in runs for record in run.records)
    edits, remarks = merge(source, table, resolver, into)
    options.apply(edits, [f"Read as {source.format}.", *remarks])
    return ExitStatus.PASS


def _conditions(texts: Sequence[str]) -> dict[str, list[str]]:
    conditions: dict[str, list[str]] = {}
    try:
        for name, value in map(split_assignment, texts):
            conditions.setdefault(name, []).append(parse_value(name, value))
    except ValueError as error:
        raise UserError(f"--when: {error}") from None
    return conditions
