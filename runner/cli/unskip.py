"""`probe`, `prune` and `parity`: getting tests back on."""

import shlex
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Sequence

from runner.cli import ExitStatus, inputs
from runner.cli.gate import opening, show_dry_run
from runner.commands.parity import comparison
from runner.commands.parity.formats import render
from runner.commands.probe import decorator_probe
from runner.commands.probe import jobs as probing
from runner.commands.probe.jobs import ProbeScope
from runner.commands.probe.states import State, answers
from runner.commands.prune import decisions as pruning
from runner.commands.prune.evidence import gather
from runner.execution.gate import resolve_include
from runner.execution.job import Job
from runner.execution.pool import Executed, execute
from runner.importers import pasted
from runner.importers.items import SourceList
from runner.judge.report import assess
from runner.model.records import Run
from runner.pytorch.preflight import check_suite
from runner.pytorch.target import Target
from runner.reports.publish import publish
from runner.store import folder as run_folder
from runner.store.discovery import find_results
from runner.support.console import columns, note, say
from runner.support.errors import UserError
from runner.support.files import read_text, shown, write_atomically
from runner.support.stop import Stop
from runner.support.text import count
from runner.table.model import Table


def probe_(options: Namespace, stop: Stop) -> ExitStatus:
    stop.set_deadline(options.deadline)
    if options.decorators and (options.ids or options.entry):
        raise UserError("--decorators does not use the table; narrow it with --include instead")
    config = inputs.config(options)
    # The first suite that has a file probes it, and smoke only repeats files of default.
    names = options.any_suites or sorted(config.suites, key=lambda name: name == "smoke")
    suites = [config.suite(name) for name in dict.fromkeys(names)]
    ids = _pasted_ids(options)
    target = inputs.target(options)
    probe = ProbeScope(
        suites,
        suites_are_named=bool(options.any_suites),
        entries=options.entry,
        ids=ids,
        include=resolve_include(target.checkout, options.include, suites),
        keyword=options.keyword,
        repeat=options.repeat or probing.DEFAULT_REPEAT,
    )
    return (_probe_decorators if options.decorators else _probe_table)(options, target, probe, stop)


def _probe_table(options: Namespace, target: Target, probe: ProbeScope, stop: Stop) -> ExitStatus:
    table = inputs.table(options, on_sample=target.sample)
    probing.require_entries(table, probe.entries)
    jobs = list(probing.probe_jobs(target, table, probe))
    runs = [executed.run for executed in _run(options, jobs, "probe", stop)]
    if options.dry_run:
        return ExitStatus.PASS
    found = answers(runs, table, target, probe)
    rows = [(a.state.value, a.test, a.place, a.detail[:120]) for a in found]
    say("\n" + columns(rows, ("state", "test", "entry", "today")))
    command = inputs.advice(options).prune([run.folder for run in runs])
    if any(answer.rule and answer.state is State.FIXED for answer in found):
        say(f"\nto remove what is fixed: {command} --write")
    if any(answer.should_fail for answer in found):
        say(f"\nto watch the skips that fail cleanly, as `fail`: {command} --skip-to-fail --write")
    return _conclude((answer.state for answer in found), runs)


def _probe_decorators(
    options: Namespace, target: Target, probe: ProbeScope, stop: Stop
) -> ExitStatus:
    found = decorator_probe.survey(target, inputs.config(options), probe.include)
    if options.dry_run:
        sites = [(site.place, site.decorator, site.test) for site in found.sites.values()]
        say(columns(sites, ("place", "decorator", "test")))
        say(f"\n{count(len(sites), 'decorator')}; nothing was run.")
        return ExitStatus.PASS
    with decorator_probe.undecorated_jobs(target, found, probe) as jobs:
        executed = _run(options, jobs, "decorators", stop)
    findings = decorator_probe.findings(found, executed, probe)
    rows = [(f.state.value, f.site.place, f.site.test, f.detail[:120]) for f in findings]
    say("\n" + columns(rows, ("state", "decorator", "test", "today")))
    fixed = [finding.site for finding in findings if finding.state is State.FIXED]
    for path, number in decorator_probe.write_patches(fixed, target.checkout, options.out).items():
        where = (
            "the checkout" if path.name == decorator_probe.PATCH else "the installed torch's source"
        )
        command = shlex.join(["git", "apply", str(path.absolute())])
        say(f"\nto delete {count(number, 'decorator')}, in {where}: {command}")
    return _conclude((finding.state for finding in findings), [done.run for done in executed])


def _pasted_ids(options: Namespace) -> list[str]:
    if options.ids is None:
        return []
    found = SourceList()
    pasted.read(shown(options.ids), read_text(options.ids).text, found)
    for remark in found.remarks:
        note(remark)
    if not found.items:
        raise UserError(
            f"{options.ids} holds no node id; paste them like test_nn.py::TestNN::test_x"
        )
    return list(dict.fromkeys(str(item.target) for item in found.items))


def _run(options: Namespace, jobs: Sequence[Job], prefix: str, stop: Stop) -> list[Executed]:
    for job in jobs:
        check_suite(job.target, job.suite, options.keyword)
    executed = []
    for job in jobs:
        folder = options.out / f"{prefix}-{job.suite.name}"
        if options.dry_run:
            show_dry_run(job, folder)
            continue
        say(opening(job))
        with run_folder.claim(folder), stop.catching_signals():
            executed.append(execute(job, inputs.settings(options), folder, stop))
            publish(
                assess([executed[-1].run], Table()), folder, inputs.advice(options), merged=False
            )
    return executed


def _conclude(states: Iterable[State], runs: Sequence[Run]) -> ExitStatus:
    counts = Counter(states)
    problems = [problem for run in runs for problem in run.info.problems]
    for problem in problems:
        note(problem)
    tally = ", ".join(f"{counts[state]:,} {state.value}" for state in State if counts[state])
    is_incomplete = bool(problems or counts[State.UNKNOWN])
    say(
        f"\n{'INCOMPLETE' if is_incomplete else 'PROBED'}: "
        f"{tally or 'nothing is switched off here'}"
    )
    return ExitStatus.INCOMPLETE if is_incomplete else ExitStatus.PASS


def prune(options: Namespace, _: Stop) -> ExitStatus:
    runs = inputs.with_facts(options, find_results(options.paths))
    table = inputs.table(options, runs)
    evidence = gather(runs, table)
    folder = inputs.table_folder(options).resolve()
    decisions = [
        pruning.decide(rule, evidence[rule], options.min_passes, skip_to_fail=options.skip_to_fail)
        for rule in table.rules
        if rule in evidence and rule.entry.path.absolute().parent.resolve().is_relative_to(folder)
    ]
    markdown = "\n".join(pruning.as_markdown(decisions, options.min_passes))
    if options.evidence:
        write_atomically(options.evidence, markdown + "\n")
    inputs.apply(pruning.edits_for(decisions), options, [markdown, ""])
    return ExitStatus.PASS


def parity(options: Namespace, _: Stop) -> ExitStatus:
    here, reference = (
        inputs.with_facts(options, find_results(options.paths)),
        find_results(options.reference),
    )
    result = comparison.compare(here, reference, inputs.table(options, here))
    if not result.passing_there:
        raise UserError("no test passes on the reference; give --reference a run in which some do")
    for problem in (problem for run in (*here, *reference) for problem in run.info.problems):
        note(problem)
    say(render(result, options.format))
    return ExitStatus.PASS
