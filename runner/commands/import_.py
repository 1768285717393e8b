"""`import`: write entries from another team's format."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.attempts.job import Settings
from runner.commands.options.editing import EditOptions
from runner.commands.options.single import EarlierRuns, Include, Into, Jobs
from runner.commands.options.target import TargetOptions
from runner.execution.listing import list_tests
from runner.importers.detection import file_for, read_source
from runner.importers.merge import merge
from runner.importers.resolver import Resolver
from runner.importers.rows import Destination
from runner.model.runs import records_of
from runner.support.arguments import flag, positional, repeated, value
from runner.support.errors import ExitStatus, UserError
from runner.support.stop import Stop

EXAMPLE = "import skip_tests/ --when platform=rocm --write"


@dataclass(frozen=True, kw_only=True)
class ImportOptions(EditOptions, TargetOptions):
    source: Annotated[
        Path, positional("SOURCE", "a file or a folder, or - for standard input", Path)
    ]
    when: Annotated[Sequence[str], repeated("NAME=VALUE", "add this condition to every entry")] = ()
    into: Into = None
    replace: Annotated[
        bool, flag("also remove from the table file whatever the source no longer has")
    ] = False
    issue: Annotated[
        str, value("URL", "the issue of the new entries; for a dump of issues, put {number} in it")
    ] = ""
    run: EarlierRuns = ()
    include: Include = ()
    jobs: Jobs = None


def main(options: ImportOptions, stop: Stop) -> ExitStatus:
    source = read_source(options.source, options.suites_file.roots)
    runs = options.read_runs(options.run, probes=True)
    table = options.load_table(runs)
    when: dict[str, list[str]] = {}
    for name, allowed in options.conditions("--when", options.when):
        when.setdefault(name, []).append(allowed)
    path = options.table_file(options.into, file_for(options.source))
    if path.resolve() == options.source.resolve():
        raise UserError(f"--into {path} is the source itself; name another file")
    today = datetime.date.today().isoformat()
    into = Destination(path, today, when, options.replace, options.issue.strip())
    if options.names_a_target:
        suites, settings = options.usable_suites, Settings(options.jobs)
        target = options.open_target(suites)
        runs += list_tests(target, suites, options.include, source.files, settings, stop)
    resolver = Resolver(record.id for record in records_of(runs))
    edits, remarks = merge(source, table, resolver, into)
    options.apply(edits, [f"Read as {source.format}.", *remarks])
    return ExitStatus.PASS
