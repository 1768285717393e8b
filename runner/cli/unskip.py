"""`probe`, `prune` and `parity`: getting tests back on."""

import shlex
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Sequence

from runner.cli import Exit, inputs
from runner.cli.gate import opening, show_rehearsal
from runner.console import columns, note, say
from runner.errors import UserError
from runner.execution.gate import resolve_include
from runner.execution.job import Job
from runner.execution.run import Executed, execute
from runner.files import read_text, shown, write_atomically
from runner.pytorch.preflight import check_suite
from runner.pytorch.suites import Suite
from runner.pytorch.target import Target
from runner.reports.publish import publish
from runner.reports.report import assess
from runner.results import folder as run_folder
from runner.results.discovery import find_results
from runner.stop import Stop
from runner.table.model import Table
from runner.text import count
from runner.upkeep import parity as comparison
from runner.upkeep import probe as probing
from runner.upkeep import prune as pruning
from runner.upkeep import undecorated
from runner.upkeep.evidence import gather
from runner.upkeep.importers import pasted
from runner.upkeep.importers.items import Found
from runner.upkeep.probe import Focus, State


def probe(options: Namespace, stop: Stop) -> Exit:
    stop.set_deadline(options.deadline)
    if options.decorators and (options.ids or options.entry):
        raise UserError("--decorators does not use the table; narrow it with --include instead")
    config = inputs.config(options)
    # The first suite that has a file probes it, and smoke only repeats files of default.
    names = options.any_suites or sorted(config.suites, key=lambda name: name == "smoke")
    suites = [config.suite(name) for name in dict.fromkeys(names)]
    ids = _pasted_ids(options)
    target = inputs.target(options)
    include = resolve_include(target.checkout, options.include, suites)
    focus = Focus(
        options.entry, ids, include, options.keyword, options.repeat or probing.DEFAULT_REPEAT
    )
    if options.decorators:
        return _probe_decorators(options, target, suites, focus, stop)
    table = inputs.table(options, on_sample=target.sample)
    probing.require_entries(table, focus.entries)
    named = bool(options.any_suites)
    jobs = list(probing.probe_jobs(target, suites, table, focus, every_suite=named))
    runs = [executed.run for executed in _run(options, jobs, "probe", stop)]
    if options.dry_run:
        return Exit.PASS
    answers = probing.answers(runs, table, target, suites, focus, every_suite=named)
    rows = [
        (a.state.value, a.test, a.rule.place if a.rule else "not listed", a.detail[:120])
        for a in sorted(answers, key=lambda answer: list(State).index(answer.state))
    ]
    say(
        "\n"
        + (
            columns(rows, ("state", "test", "entry", "today"))
            or "The table switches nothing off here."
        )
    )
    words = [
        "torchgate",
        "prune",
        *(shown(run.folder) for run in runs),
        *inputs.advice(options).table_options,
    ]
    if any(answer.rule and answer.state is State.FIXED for answer in answers):
        say(f"\nremove what is fixed: {shlex.join(words)} --write")
    if watchable := sum(answer.should_fail for answer in answers):
        say(
            f"\n{count(watchable, 'skipped test')} now fail cleanly; as `expect: fail` they would "
            f"run and be watched: {shlex.join(words)} --skip-to-fail --write"
        )
    return _conclude(
        (answer.state for answer in answers), [p for run in runs for p in run.info.problems]
    )


def _probe_decorators(
    options: Namespace, target: Target, suites: list[Suite], focus: Focus, stop: Stop
) -> Exit:
    found = undecorated.survey(target, inputs.config(options), focus.include)
    if options.dry_run:
        sites = [(s.place, s.decorator, ".".join(s.owner)) for s in found.sites.values()]
        say(columns(sites, ("place", "decorator", "test")))
        say(f"\n{count(len(sites), 'decorator')}; nothing was run.")
        return Exit.PASS
    with undecorated.undecorated_jobs(target, suites, found, focus) as jobs:
        executed = _run(options, jobs, "decorators", stop)
    findings = sorted(
        undecorated.findings(found, executed, focus), key=lambda f: list(State).index(f.state)
    )
    rows = [(f.state.value, f.site.place, ".".join(f.site.owner), f.detail[:120]) for f in findings]
    say("\n" + columns(rows, ("state", "decorator", "test", "today")))
    fixed = [finding.site for finding in findings if finding.state is State.FIXED]
    for path, number in undecorated.write_patches(fixed, target.checkout, options.out).items():
        where = (
            "the checkout"
            if path.name == undecorated.PATCH
            else "the source of the installed torch"
        )
        say(
            f"\nto delete {count(number, 'decorator')}, in {where}: git apply "
            f"{shlex.quote(str(path.absolute()))}"
        )
    return _conclude(
        (f.state for f in findings), [p for done in executed for p in done.run.info.problems]
    )


def _pasted_ids(options: Namespace) -> list[str]:
    if options.ids is None:
        return []
    found = Found()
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
            show_rehearsal(job, folder)
            continue
        say(opening(job))
        with run_folder.claim(folder), stop.catching_signals():
            executed.append(execute(job, inputs.settings(options), folder, stop))
            publish(
                assess([executed[-1].run], Table()), folder, inputs.advice(options), merged=False
            )
    return executed


def _conclude(states: Iterable[State], problems: Sequence[str]) -> Exit:
    counts = Counter(states)
    for problem in problems:
        note(problem)
    tally = ", ".join(f"{counts[state]:,} {state.value}" for state in State if counts[state])
    is_incomplete = bool(problems or counts[State.UNKNOWN])
    say(f"\n{'INCOMPLETE' if is_incomplete else 'PROBED'}: {tally or 'nothing'}")
    return Exit.INCOMPLETE if is_incomplete else Exit.PASS


def prune(options: Namespace, _: Stop) -> Exit:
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
    return Exit.PASS


def parity(options: Namespace, _: Stop) -> Exit:
    here, reference = (
        inputs.with_facts(options, find_results(options.paths)),
        find_results(options.reference),
    )
    result = comparison.compare(here, reference, inputs.table(options, here))
    if not result.passing_there:
        raise UserError("no test passes on the reference; give --reference a run in which some do")
    for problem in (problem for run in (*here, *reference) for problem in run.info.problems):
        note(problem)
    say(comparison.render(result, options.format))
    return Exit.PASS
