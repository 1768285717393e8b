"""The problems of a set of runs that is not all of the work, done once, on one PyTorch."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from runner.judge.results import Result
from runner.judge.unknown_names import has_a_match, unknown_names
from runner.judge.verdict import Status
from runner.model.coverage import Coverage
from runner.model.plan import Plan
from runner.model.problems import Problem, ProblemKind
from runner.model.records import NOT_RUN
from runner.model.runs import RERUN, Run, RunInfo, RunKind
from runner.pytorch.switches import OF_THE_MACHINE, REMOVED
from runner.support.errors import UserError
from runner.support.files import shown
from runner.support.text import some
from runner.table.conditions import Clause
from runner.table.model import Table

_SAME_IN_A_SUITE: dict[str, Callable[[RunInfo], object]] = {
    "commit of its root": lambda info: info.commit if info.has_root else "",
    "number of shards": lambda info: info.position.count,
    "setting of the switches": lambda info: _switches(info),
}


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


def check_runs(
    runs: Sequence[Run], results: Sequence[Result], table: Table, *, among_suites: bool = False
) -> Iterator[Problem]:
    """The problems that the runs have stored, and one for each suite in which no test ran.

    A suite is checked only if all its shards are given, since one shard may have nothing to run.
    A `-k`, `--op` or `--dtype` needs a match in only one suite. `among_suites` says that the
    command has other suites, and will see to that itself.
    """
    for run in runs:
        is_named = len(runs) > 1 and run.info.kind is not RunKind.JUNIT
        prefix = f"{shown(run.folder)}: " if is_named else ""
        for problem in _standing(run, table):
            named = replace(problem, what=prefix + problem.what)
            yield replace(named, going_on=RERUN) if run.info.reruns else named
    tested: set[int] = set()
    for result in results:
        if result.run not in tested and _is_a_test_that_ran(result):
            tested.add(result.run)
    with_tests = {id(runs[number]) for number in tested}
    for group in filter(has_all_shards, by_suite(runs)):
        peers = _with_the_same_search(group, runs)
        is_left_to_command = among_suites and bool(peers)
        if not is_left_to_command and (unknown := unknown_names(peers)):
            yield from (Problem(ProblemKind.NOTHING_RAN, group[0].info.suite, w) for w in unknown)
        elif not has_a_match(group) and (is_left_to_command or has_a_match(peers)):
            continue
        elif not any(_standing(run, table) or id(run) in with_tests for run in group):
            what = f"no test passed or failed in {_name(group)}"
            remedy = "check -k, --include, the table and the devices"
            yield Problem(ProblemKind.NOTHING_RAN, group[0].info.suite, what, remedy)


def _with_the_same_search(group: Sequence[Run], runs: Sequence[Run]) -> list[Run]:
    """The runs of any suite with the group's family, `-k`, `--op` and `--dtype`, if it has any."""
    search, family = Coverage.of(group).search, group[0].info.family
    if search is None:
        return []
    return [
        run for run in runs if run.info.family == family and Coverage.of([run]).search == search
    ]


def _standing(run: Run, table: Table) -> list[Problem]:
    """The run's stored problems. A file that the table has skipped since is no longer owed."""
    skips_file = table.under(run.info.facts).skips_file
    return [each for each in run.info.problems if not (each.file and skips_file(each.file))]


def check_merge(
    runs: Sequence[Run], plan: Plan | None, *, in_ci: bool = False
) -> Iterator[Problem]:
    """What is absent, doubled, foreign or left over among the runs of a merged report."""
    gates = [run for run in runs if run.info.kind is RunKind.GATE]
    for family in _grouped(gates, lambda info: info.family):
        yield from _differences(family, {"torch build": lambda info: info.build})
        yield from _other_builds(family)
        if with_a_label := [run for run in family if run.info.label]:
            yield from _differences(with_a_label, {"label": lambda info: info.label})
        if of_checkout := [run for run in family if not run.info.has_root]:
            yield from _differences(of_checkout, {"checkout commit": lambda info: info.commit})
    for group in by_suite(gates):
        yield from _differences(group, _SAME_IN_A_SUITE)
        for name in Coverage.of(group).choices:
            yield from _differences(group, {name: functools.partial(_choice, name)})
        yield from _absent_or_doubled(group)
        yield from _unevenly_split(group)
    for run in gates:
        if (coverage := Coverage.of([run])).falls_short_of(plan):
            what = f"ran only part of its plan, as it was narrowed by {some(coverage.narrowed_by)}"
            yield _mismatch(run, what, "run it again without narrowing it")
        # A person may judge old results again, but old results never fill in for a refused job.
        if run.is_void and (plan or in_ci or not all(other.is_void for other in runs)):
            what = f"{shown(run.folder)} is left over: the command to replace it did not run"
            yield Problem(ProblemKind.LEFT_OVER, shown(run.folder), what, "run it again")
    if plan:
        yield from _against_plan(gates, plan)


def _against_plan(gates: Sequence[Run], plan: Plan) -> Iterator[Problem]:
    for run in gates:
        if Coverage.of([run]).plan_id != plan.id:
            yield _mismatch(run, "is from another plan", "run it again with this --plan")
    families = _grouped(gates, lambda info: info.family)
    groups = [(_machine(family) + _release(family), family) for family in families]
    for facts in plan.families:
        clause = Clause.of({name: [value] for name, value in facts.items()})
        if not any(clause.holds(run.info.facts) for run in gates):
            what = f"the plan expects runs where {clause}, and there is none"
            yield Problem(ProblemKind.ABSENT, str(clause), what, "run or fetch them")
    for machine, family in groups or [("any machine", [])]:
        for suite in sorted(plan.suites.keys() - {run.info.suite for run in family}):
            what = f"the plan's suite '{suite}' is absent for {machine}"
            yield Problem(ProblemKind.ABSENT, suite, what, "run it, or fetch its folder")


def narrowed_by(runs: Sequence[Run]) -> list[str]:
    """Each option or lone shard by which these runs hold less than their whole suites."""
    shards = [f"shard {r.info.shard}" for g in by_suite(runs) if not has_all_shards(g) for r in g]
    return list(dict.fromkeys([*Coverage.of(runs).narrowed_by, *shards]))


def by_suite(runs: Sequence[Run]) -> list[list[Run]]:
    """The runs, in one group for each suite on each family of machines."""
    return _grouped(runs, lambda info: (info.suite, info.family, info.kind is RunKind.JUNIT))


def has_all_shards(group: Sequence[Run]) -> bool:
    return not Coverage.of(group).absent_shards


def _grouped(runs: Sequence[Run], key: Callable[[RunInfo], object]) -> list[list[Run]]:
    groups: dict[object, list[Run]] = {}
    for run in runs:
        groups.setdefault(key(run.info), []).append(run)
    return list(groups.values())


def _is_a_test_that_ran(result: Result) -> bool:
    if result.id.is_file:  # Only a file that does not use pytest passes with no tests.
        return result.status is Status.PASSED
    return result.status is not Status.DESELECTED and any(
        a.outcome not in NOT_RUN for a in result.attempts
    )


def _mismatch(run: Run, what: str, remedy: str) -> Problem:
    return Problem(ProblemKind.MISMATCH, shown(run.folder), f"{shown(run.folder)} {what}", remedy)


def _choice(name: str, info: RunInfo) -> object:
    return Coverage([info]).choices[name]


def _switches(info: RunInfo) -> str:
    """The run's switches, as `NAME=VALUE`. A difference in any other variable is only a note."""
    names = (
        name for name in info.environment if name in REMOVED and not OF_THE_MACHINE.search(name)
    )
    return " ".join(f"{name}={info.environment[name]}" for name in sorted(names))


def _machine(group: Sequence[Run]) -> str:
    facts = group[0].info.facts
    return " ".join(filter(None, (facts.platform, facts.arch, facts.os, *facts.own_words)))


def _release(group: Sequence[Run]) -> str:
    release = group[0].info.facts.release
    return f" (torch {release})" if release else ""


def _name(group: Sequence[Run]) -> str:
    if group[0].info.kind is RunKind.JUNIT:
        return some([shown(run.folder) for run in group])
    return f"{group[0].info.suite} on {_machine(group)}"


def _differences(
    group: Sequence[Run], aspects: dict[str, Callable[[RunInfo], object]]
) -> Iterator[Problem]:
    for aspect, read in aspects.items():
        usual = Counter(read(run.info) for run in group).most_common(1)[0][0]
        for run in group:
            if read(run.info) != usual:
                what = (
                    f"has another {aspect} ({read(run.info) or 'none'}) than the other runs "
                    f"({usual or 'none'})"
                )
                yield _mismatch(run, what, "run it again like the others, or leave it out")


def _other_builds(family: Sequence[Run]) -> Iterator[Problem]:
    """A problem for each run with another backend or code under test than most have."""
    # Most runs share one build, so this compares each run with only a few others.
    alike = _grouped(family, lambda info: (info.suite, info.build, repr(info.software)))
    usual: list[Run] = []
    for runs in sorted(alike, key=len, reverse=True):
        other = next((other for other in usual if _build_differences(runs[0], other)), None)
        if other is None:
            usual.append(runs[0])
            continue
        differences = some(_build_differences(runs[0], other))
        for run in runs:
            what = f"has another build than {shown(other.folder)}: {differences}"
            yield _mismatch(run, what, "run all suites and shards on one build, or leave it out")


def _build_differences(run: Run, other: Run) -> list[str]:
    is_same_torch = run.info.build == other.info.build  # Another torch is reported by itself.
    return run.info.software_differences(other.info) if is_same_torch else []


def _absent_or_doubled(group: Sequence[Run]) -> Iterator[Problem]:
    if absent := list(map(str, Coverage.of(group).absent_shards)):
        shards = f"shard {some(absent, 12)} of {_name(group)}"
        what = f"{shards} is absent{_release(group)}"
        yield Problem(ProblemKind.ABSENT, group[0].info.suite, what, "run or fetch it")
    for same in _grouped(group, lambda info: info.shard):
        if len(same) > 1:
            places = some([shown(run.folder) for run in same])
            what = f"{same[0].info.title} on {_machine(same)} is given twice ({places})"
            yield Problem(ProblemKind.DOUBLED, same[0].info.title, what, "give only one of them")


def _unevenly_split(group: Sequence[Run]) -> Iterator[Problem]:
    """The parts of a file add up to the whole only if every machine collected the same tests."""
    split = {name for run in group for name, file in run.info.files.items() if file.parts > 1}
    if not split or not has_all_shards(group):
        return
    found = Counter(r.id.file for run in group for r in run.records if not r.id.is_file)
    for name in sorted(split):
        totals = {run.info.files[name].total for run in group if name in run.info.files}
        if totals != {found[name]}:
            what = (
                f"the shards of {_name(group)} collected different tests in {name} "
                f"({' and '.join(map(str, sorted(totals)))}, with {found[name]} results)"
            )
            yield Problem(ProblemKind.MISMATCH, name, what, "run all shards on one kind of machine")
