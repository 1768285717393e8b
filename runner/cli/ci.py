"""`plan` and `repro`: into a CI matrix, and back from its artifacts."""

import dataclasses
import json
import sys
from argparse import Namespace
from pathlib import Path

from runner.cli import ExitStatus, inputs
from runner.commands.repro import reproduction
from runner.execution.gate import resolve_include, suite_files
from runner.execution.pool import execute
from runner.execution.shards import VERSION, balance, durations_in, fallback, read_test_times
from runner.judge.report import assess
from runner.model.plan import Plan, PlannedFile
from runner.model.records import Run, RunKind, Shard
from runner.pytorch.checkout import Checkout
from runner.pytorch.names import file_name
from runner.pytorch.preflight import check_suite
from runner.pytorch.suites import Suite
from runner.pytorch.target import configured_checkout, locate
from runner.reports import github
from runner.reports.publish import publish
from runner.store import folder as run_folder
from runner.store.discovery import find_results
from runner.support.console import columns, say
from runner.support.errors import UserError
from runner.support.files import shown
from runner.support.stop import Stop
from runner.support.text import count, duration, one_line


def plan(options: Namespace, _: Stop) -> ExitStatus:
    config = inputs.config(options)
    suites = [config.suite(name) for name in dict.fromkeys(options.suites)]
    runs = find_results(options.run)
    checkout = _checkout(options)
    include = [file_name(name) for name in options.include]
    if checkout:
        include = resolve_include(checkout, options.include, suites)
    planned, rows, matrix = {}, [], []
    for suite in suites:
        planned[suite.name] = _plan_suite(options, suite, runs, checkout, include)
        for index, pieces in enumerate(planned[suite.name], 1):
            shard = Shard(index, len(planned[suite.name]))
            name = run_folder.name_for(suite.name, shard)
            rows.append((name, len(pieces), duration(sum(piece.seconds for piece in pieces))))
            matrix.append(
                {"suite": suite.name, "shard": str(shard), "name": name, "runner": suite.runner}
            )
    path = options.plan or Path("plan.json")
    run_folder.write_json(path, Plan(VERSION, planned))
    say(columns(rows, ("shard", "files", "estimate")), sys.stderr)
    say(f"Run each as: torchgate run SUITE --shard I/N --plan {shown(path)}", sys.stderr)
    github.set_output("matrix", json.dumps({"include": matrix}))
    say(json.dumps({"include": matrix}))
    return ExitStatus.PASS


def _checkout(options: Namespace) -> Checkout | None:
    request = inputs.request(options)
    if request.sample:
        return locate(request)[0]
    folder = configured_checkout(request)
    return Checkout.at(folder) if folder else None


def _plan_suite(
    options: Namespace, suite: Suite, runs: list[Run], checkout: Checkout | None, include: list[str]
) -> list[list[PlannedFile]]:
    earlier = [
        run for run in runs if run.info.suite == suite.name or run.info.kind is RunKind.JUNIT
    ]
    durations = read_test_times(options.times, suite.name) if options.times else {}
    durations |= durations_in(earlier)
    if checkout:
        files = suite_files(checkout, suite, include, short=options.sample and not options.full)
    else:
        files = include or sorted({file for run in earlier for file in run.info.files})
        files = files or suite.files_in(sorted(durations))
    if not files:
        raise UserError(
            f"nothing tells which files '{suite.name}' has; give an earlier run of it with --run, "
            "upstream's --times, or a checkout with --pytorch"
        )
    if unknown := sum(file not in durations for file in files):
        guess = duration(fallback(files, durations))
        say(
            f"note: {suite.name} has {count(unknown, 'file')} with no known time; assuming "
            f"{guess} each",
            sys.stderr,
        )
    return balance(files, durations, options.shards or suite.shards)


def repro(options: Namespace, stop: Stop) -> ExitStatus:
    original = reproduction.find_result(find_results([options.path]), options.test, options.variant)
    before = reproduction.predecessors(original) if options.with_predecessors else []
    options.sample |= original.run.info.sample and not options.python
    target = inputs.target(options)
    job = reproduction.repro_job(
        original, target, inputs.config(options), before, options.repeat or 1
    )
    # With --print, standard output is the command alone.
    stream = sys.stderr if options.print else sys.stdout
    say(one_line(original.name, 1000), stream)
    rows = list(reproduction.differences(original, job))
    say(
        columns(rows, ("differs", "recorded", "here")) or "This machine matches the recorded one.",
        stream,
    )
    if options.print:
        say(reproduction.direct_command(original, job))
        return ExitStatus.PASS
    check_suite(target, dataclasses.replace(job.suite, platform="", devices=0), "")
    table = inputs.table(options, on_sample=target.sample)
    folder = options.out / "repro"
    with run_folder.claim(folder), stop.catching_signals():
        run = execute(job, inputs.settings(options), folder, stop).run
        publish(assess([run], table), folder, inputs.advice(options), merged=False)
    verdict, lines = reproduction.outcome(original, run, table)
    say("\n".join(lines))
    return ExitStatus[verdict.name]
