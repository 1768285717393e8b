"""`repro`: run one result of a stored run again, as it ran there."""

import dataclasses
import functools
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.assessment.report import assess
from runner.attempts.job import Job, Settings
from runner.commands.options.single import (
    DEFAULT_OUT,
    NoCompileStore,
    Out,
    Test,
    Timeout,
    Warm,
    chosen_shortcuts,
)
from runner.commands.options.target import TargetOptions
from runner.execution.execute import execute
from runner.judge.verdict import Verdict
from runner.launch.setup_check import check_pytest
from runner.model.ids import TestId
from runner.model.runs import Run, RunKind
from runner.pytorch.preflight import check_suite
from runner.pytorch.suites import Suite
from runner.pytorch.target import Target
from runner.reports.publish import publish
from runner.reports.terminal import VERDICT_STYLES
from runner.reports.view import ReportView
from runner.reproduction.bisection import Answer, find_culprits
from runner.reproduction.direct_command import DirectCommand
from runner.reproduction.job import differences, local_suite, repro_job
from runner.reproduction.outcome import Conclusion, outcome
from runner.reproduction.recorded_result import RecordedResult, find_result, predecessors
from runner.store import folder as run_folder
from runner.store.discovery import find_results
from runner.support.arguments import flag, positional, value
from runner.support.console import Styled, columns, say
from runner.support.errors import ExitStatus, UserError
from runner.support.stop import Stop
from runner.support.text import count, one_line, parse_whole_number
from runner.table.model import Table

EXAMPLE = "repro test-results test_resume --bisect"


@dataclass(frozen=True, kw_only=True)
class ReproOptions(TargetOptions):
    path: Annotated[
        Path,
        positional("PATH", "a run folder, a folder that holds run folders, or plain JUnit", Path),
    ]
    test: Test
    variant: Annotated[
        str | None, value("TAG", "run this variant, such as dist-gloo-init-file")
    ] = None
    repeat: Annotated[
        int, value("N", "the number of attempts (default: 1)", parse_whole_number)
    ] = 1
    with_predecessors: Annotated[
        bool, flag("first run the tests that came before the test in its process")
    ] = False
    bisect: Annotated[bool, flag("find the earlier tests that make the test fail")] = False
    print: Annotated[
        bool, flag("only print a command that starts the test directly, as for gdb")
    ] = False
    pdb: Annotated[bool, flag("run the test in the foreground, and stop in pdb where it fails")] = (
        False
    )
    out: Out = DEFAULT_OUT
    timeout: Timeout = None
    warm: Warm = False
    no_compile_store: NoCompileStore = False


def main(options: ReproOptions, stop: Stop) -> ExitStatus:
    _refuse_contradictions(options)
    original = find_result(_stored_runs(options), options.test, options.variant)
    wants_earlier = options.with_predecessors or options.bisect
    before = predecessors(original) if wants_earlier else []
    options = options.like([original.run])
    suite = local_suite(original, options.suites_file)
    _require_a_named_checkout(options, original.run, suite)
    repro = _Repro(options, original, suite, options.open_target([suite]).for_suite(suite), stop)
    job = repro.job(before)
    stream = sys.stderr if options.print else sys.stdout  # `--print` keeps stdout for the command.
    table = columns(differences(original, job), ("differs", "recorded", "here"))
    say(one_line(original.name, 1000), stream)
    say(table or "This machine matches the recorded one.", stream)
    if options.print:
        say(str(DirectCommand(original, job)))
        return ExitStatus.PASS
    check_suite(job.target, dataclasses.replace(job.suite, platform="", devices=0))
    if options.pdb:
        with stop.catching_signals():  # Ctrl-C is meant for pdb, and must not end torchgate.
            return _debug(DirectCommand(original, job))
    check_pytest(job)
    with run_folder.claim(repro.folder), stop.catching_signals():
        verdict, summary, details = repro.bisect(before) if options.bisect else repro.once(before)
    say([*details, Styled(f"{verdict.name}: {summary}", VERDICT_STYLES[verdict])])
    return ExitStatus[verdict.name]


def _stored_runs(options: ReproOptions) -> list[Run]:
    """Plain JUnit records no facts, so it takes those of `--fact`."""
    return [
        options.with_facts([run])[0] if run.info.kind is RunKind.JUNIT else run
        for run in find_results([options.path])
    ]


def _require_a_named_checkout(options: ReproOptions, run: Run, suite: Suite) -> None:
    """Without this check, a test from plain JUnit could run on the sample without being asked."""
    is_named = options.names_a_target or os.environ.get("PYTORCH_DIR")
    if run.info.kind is RunKind.JUNIT and suite.needs_checkout and not is_named:
        raise UserError(
            "plain JUnit does not say which PyTorch ran it; add --pytorch DIR, or set PYTORCH_DIR"
        )


def _debug(command: DirectCommand) -> ExitStatus:
    if (status := command.debug()) == 0:
        say("The test did not fail, so pdb did not stop; try --with-predecessors, or --repeat 20.")
    return ExitStatus.FAIL if status else ExitStatus.PASS


def _refuse_contradictions(options: ReproOptions) -> None:
    modes = {"--bisect": options.bisect, "--print": options.print, "--pdb": options.pdb}
    modes["--repeat"] = options.repeat > 1
    if len(given := [name for name, is_given in modes.items() if is_given]) > 1:
        raise UserError(f"{given[0]} and {given[1]} do not go together; drop one")


class _NoResult(Exception):
    """A run of the bisection was stopped, or did not run the test."""


@dataclass(frozen=True)
class _Repro:
    options: ReproOptions
    original: RecordedResult
    suite: Suite
    target: Target
    stop: Stop

    @property
    def folder(self) -> Path:
        return self.options.out / "repro"

    @functools.cached_property
    def table(self) -> Table:
        return self.options.load_table(on_sample=self.target.sample)

    def job(self, before: Sequence[TestId]) -> Job:
        repeat = self.options.repeat
        job = repro_job(self.original, self.target, self.suite, before, repeat)
        warm, no_compile_store = self.options.warm, self.options.no_compile_store
        shortcuts = chosen_shortcuts(warm=warm, no_compile_store=no_compile_store)
        return dataclasses.replace(job, shortcuts=shortcuts)

    def once(self, before: Sequence[TestId]) -> Conclusion:
        table = self.table  # A mistake in the table should show before anything runs.
        return outcome(self.original, self._run(before, table), table)

    def bisect(self, before: Sequence[TestId]) -> Conclusion:
        def fails(tests: Sequence[TestId]) -> bool:
            # With an empty table, the verdict says whether the test fails.
            verdict, summary, _ = outcome(self.original, self._run(tests, Table()), Table())
            if verdict is Verdict.INCOMPLETE:
                raise _NoResult(summary)
            how = f"after {count(len(tests), 'earlier test')}" if tests else "alone"
            say(f"{how}: it {'fails' if verdict is Verdict.FAIL else 'passes'}")
            return verdict is Verdict.FAIL

        try:
            bisection = find_culprits(before, fails)
        except _NoResult as stopped:
            return Conclusion(Verdict.INCOMPLETE, str(stopped))
        lines = [""]
        if bisection.answer is Answer.FOUND:
            lines.append("It fails after:")
            lines += [f"  {one_line(test, 1000)}" for test in bisection.culprits]
        if bisection.answer in (Answer.FOUND, Answer.FAILS_ALONE):
            command = DirectCommand(self.original, self.job(bisection.culprits))
            lines += ["The shortest command that shows it:", f"  {command}"]
        verdict = Verdict.PASS if bisection.answer is Answer.NEVER_FAILS else Verdict.FAIL
        return Conclusion(verdict, str(bisection), lines)

    def _run(self, before: Sequence[TestId], table: Table) -> Run:
        settings = Settings(timeout=self.options.timeout)
        run = execute(self.job(before), settings, self.folder, self.stop).run
        publish(ReportView(assess([run], table), self.options.advice), self.folder, merged=False)
        return run
