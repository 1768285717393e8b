"""`repro`: run one result of a stored run again, as it ran there."""

import dataclasses
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.options import DEFAULT_OUT, Out, TargetOptions, Test, Timeout
from runner.commands.repro import reproduction
from runner.execution.execute import execute
from runner.execution.job import Settings
from runner.judge.report import assess
from runner.pytorch.preflight import check_suite
from runner.reports.publish import publish
from runner.reports.view import ReportView
from runner.store import folder as run_folder
from runner.store.discovery import find_results
from runner.support.arguments import flag, positional, value
from runner.support.console import columns, say
from runner.support.errors import ExitStatus
from runner.support.stop import Stop
from runner.support.text import one_line, parse_whole_number


@dataclass(frozen=True, kw_only=True)
class Options(TargetOptions):
    path: Annotated[Path, positional("PATH", "a run folder, or a folder of them", Path)]
    test: Test
    variant: Annotated[str | None, value("TAG", "one variant, such as dist-gloo-init-file")] = None
    repeat: Annotated[int, value("N", "attempts (default: 1)", parse_whole_number)] = 1
    with_predecessors: Annotated[bool, flag("first run the tests that came before it")] = False
    print: Annotated[bool, flag("only print a direct command, for use under a debugger")] = False
    out: Out = DEFAULT_OUT
    timeout: Timeout = None


def main(options: Options, stop: Stop) -> ExitStatus:
    original = reproduction.find_result(find_results([options.path]), options.test, options.variant)
    before = reproduction.predecessors(original) if options.with_predecessors else []
    if original.run.info.sample and not options.python:
        options = dataclasses.replace(options, sample=True)
    target = options.open_target()
    job = reproduction.repro_job(original, target, options.suites_file, before, options.repeat)
    stream = sys.stderr if options.print else sys.stdout  # which then has the command alone
    differences = columns(reproduction.differences(original, job), ("differs", "recorded", "here"))
    say(one_line(original.name, 1000), stream)
    say(differences or "This machine matches the recorded one.", stream)
    if options.print:
        say(reproduction.direct_command(original, job))
        return ExitStatus.PASS
    check_suite(target, dataclasses.replace(job.suite, platform="", devices=0), "")
    table, folder = options.load_table(on_sample=target.sample), options.out / "repro"
    with run_folder.claim(folder), stop.catching_signals():
        run = execute(job, Settings(timeout=options.timeout), folder, stop).run
        publish(ReportView(assess([run], table), options.advice), folder, merged=False)
    verdict, lines = reproduction.outcome(original, run, table)
    say("\n".join(lines))
    return ExitStatus[verdict.name]
