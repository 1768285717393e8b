"""Whether the runs of a merged report add up to all of the work, done once, on one build."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from runner.judge.run_groups import by_suite, group_name, grouped, has_all_shards
from runner.model.coverage import Coverage
from runner.model.plan import Plan
from runner.model.problems import Problem, ProblemKind
from runner.model.runs import Run, RunInfo, RunKind, records_of
from runner.pytorch.switches import OF_THE_MACHINE, REMOVED
from runner.support.errors import UserError
from runner.support.files import shown
from runner.support.text import some
from runner.table.conditions import Clause


def require_gate_runs(runs: Sequence[Run]) -> None:
    """Refuse to give one verdict for probes, or for the sample together with a real build."""
    for run in runs:
        if run.info.kind not in (RunKind.GATE, RunKind.JUNIT):
            raise UserError(
                f"{shown(run.folder)} is from `torchgate {run.info.kind.value}`, which runs only "
                "some tests; name the folders of ordinary runs instead"
            )
    samples = [run for run in runs if run.info.sample]
    if samples and any(run.records and not run.info.sample for run in runs):
        raise UserError(
            f"{shown(samples[0].folder)} ran on the sample PyTorch and other runs did not; give "
            "the sample's runs to a `report` of their own"
        )


def check_merge(
    runs: Sequence[Run], plan: Plan | None, *, in_ci: bool = False
) -> Iterator[Problem]:
    """What is absent, doubled, foreign or left over among the runs of a merged report."""
    gates = [run for run in runs if run.info.kind is RunKind.GATE]
    for family in grouped(gates, lambda info: info.family):
        yield from _check_one_build(family)
    for shards in by_suite(gates):
        yield from _check_same_settings(shards)
        yield from _check_each_shard_once(shards)
        yield from _check_split_files(shards)
    # A person may judge old results again, but old results never fill in for a refused job.
    may_be_void = not plan and not in_ci and all(run.is_void for run in runs)
    for run in gates:
        coverage = Coverage.of([run])
        if coverage.falls_short_of(plan):
            what = f"ran only part of its plan, as it was narrowed by {some(coverage.narrowed_by)}"
            yield _mismatch(run, what, "run it again without narrowing it")
        if run.is_void and not may_be_void:
            what = f"{shown(run.folder)} is left over: the command to replace it did not run"
            yield Problem(ProblemKind.LEFT_OVER, shown(run.folder), what, "run it again")
    if plan:
        yield from _check_plan(gates, plan)


def _check_one_build(family: Sequence[Run]) -> Iterator[Problem]:
    """All suites and shards on one family of machines must have tested the same build."""
    with_a_label = [run for run in family if run.info.label]
    of_the_checkout = [run for run in family if not run.info.has_root]
    yield from _odd_ones_out(family, "torch build", lambda info: info.build)
    yield from _check_same_software(family)
    yield from _odd_ones_out(with_a_label, "label", lambda info: info.label)
    yield from _odd_ones_out(of_the_checkout, "checkout commit", lambda info: info.commit)


def _check_same_software(family: Sequence[Run]) -> Iterator[Problem]:
    """A problem for each run with another backend or code under test than most have.

    Runs with equal software are taken together, the largest group first. A group is accepted
    unless it differs from one that has been accepted before it.
    """
    groups = grouped(family, lambda info: (info.suite, info.build, repr(info.software)))
    accepted: list[Run] = []
    for group in sorted(groups, key=len, reverse=True):
        for other in accepted:
            if differences := _software_differences(group[0], other):
                what = f"has another build than {shown(other.folder)}: {some(differences)}"
                remedy = "run all suites and shards on one build, or leave it out"
                yield from (_mismatch(run, what, remedy) for run in group)
                break
        else:
            accepted.append(group[0])


def _software_differences(run: Run, other: Run) -> list[str]:
    is_same_torch = run.info.build == other.info.build  # Another torch is reported by itself.
    return run.info.software_differences(other.info) if is_same_torch else []


def _check_same_settings(shards: Sequence[Run]) -> Iterator[Problem]:
    """The shards of one suite must have chosen and run their tests in the same way."""
    yield from _odd_ones_out(shards, "commit of its root", _commit_of_root)
    yield from _odd_ones_out(shards, "number of shards", lambda info: info.position.count)
    yield from _odd_ones_out(shards, "setting of the switches", _switches)
    for name in Coverage.of(shards).choices:
        yield from _odd_ones_out(shards, name, functools.partial(_choice, name))


def _commit_of_root(info: RunInfo) -> str:
    return info.commit if info.has_root else ""


def _switches(info: RunInfo) -> str:
    """The run's switches, as `NAME=VALUE`. A difference in any other variable is only a note."""
    switches = []
    for name, value in sorted(info.environment.items()):
        if name in REMOVED and not OF_THE_MACHINE.search(name):
            switches.append(f"{name}={value}")
    return " ".join(switches)


def _choice(name: str, info: RunInfo) -> object:
    return Coverage([info]).choices[name]


def _check_each_shard_once(shards: Sequence[Run]) -> Iterator[Problem]:
    if absent := Coverage.of(shards).absent_shards:
        numbers = some([str(shard) for shard in absent], limit=12)
        what = f"shard {numbers} of {group_name(shards)} is absent{_release_note(shards)}"
        yield Problem(ProblemKind.ABSENT, shards[0].info.own_name, what, "run or fetch it")
    for copies in grouped(shards, lambda info: info.shard):
        if len(copies) > 1:
            title = copies[0].info.title
            places = some([shown(run.folder) for run in copies])
            what = f"{title} on {copies[0].info.facts.machine_name} is given twice ({places})"
            yield Problem(ProblemKind.DOUBLED, title, what, "give only one of them")


def _check_split_files(shards: Sequence[Run]) -> Iterator[Problem]:
    """The parts of a file add up to the whole only if every machine collected the same tests."""
    split_files: set[str] = set()
    for run in shards:
        split_files.update(name for name, file in run.info.files.items() if file.parts > 1)
    if not split_files or not has_all_shards(shards):
        return
    results = Counter(record.id.file for record in records_of(shards) if not record.id.is_file)
    for name in sorted(split_files):
        totals = {run.info.files[name].total for run in shards if name in run.info.files}
        if totals != {results[name]}:
            what = (
                f"the shards of {group_name(shards)} collected different tests in {name} "
                f"({' and '.join(map(str, sorted(totals)))}, with {results[name]} results)"
            )
            yield Problem(ProblemKind.MISMATCH, name, what, "run all shards on one kind of machine")


def _check_plan(gates: Sequence[Run], plan: Plan) -> Iterator[Problem]:
    """Each run must follow the plan, each planned family must have runs, and each of them all
    planned suites."""
    for run in gates:
        if Coverage.of([run]).plan_id != plan.id:
            yield _mismatch(run, "is from another plan", "run it again with this --plan")
    for facts in plan.families:
        clause = Clause.of({name: [value] for name, value in facts.items()})
        if not any(clause.holds(run.info.facts) for run in gates):
            what = f"the plan expects runs where {clause}, and there is none"
            yield Problem(ProblemKind.ABSENT, str(clause), what, "run or fetch them")
    for family in grouped(gates, lambda info: info.family):
        absent = plan.suites.keys() - {run.info.own_name for run in family}
        machine = family[0].info.facts.machine_name
        yield from _absent_suites(absent, machine + _release_note(family))
    if not gates:
        yield from _absent_suites(plan.suites, "any machine")


def _absent_suites(suites: Iterable[str], machine: str) -> Iterator[Problem]:
    for suite in sorted(suites):
        what = f"the plan's suite '{suite}' is absent for {machine}"
        yield Problem(ProblemKind.ABSENT, suite, what, "run it, or fetch its folder")


def _odd_ones_out(
    runs: Sequence[Run], aspect: str, read: Callable[[RunInfo], object]
) -> Iterator[Problem]:
    """A problem for each run in which `read` finds another value than in most of the runs."""
    if not runs:
        return
    values = [read(run.info) for run in runs]
    [(usual, _)] = Counter(values).most_common(1)
    for run, value in zip(runs, values, strict=True):
        if value != usual:
            what = (
                f"has another {aspect} ({value or 'none'}) than the other runs ({usual or 'none'})"
            )
            yield _mismatch(run, what, "run it again like the others, or leave it out")


def _mismatch(run: Run, what: str, remedy: str) -> Problem:
    return Problem(ProblemKind.MISMATCH, shown(run.folder), f"{shown(run.folder)} {what}", remedy)


def _release_note(group: Sequence[Run]) -> str:
    release = group[0].info.facts.release
    return f" (torch {release})" if release else ""
