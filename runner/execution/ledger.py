"""What is known of every planned file and collected test, and so what is still to be run."""

import operator
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from runner.drivers.file_run import Collected, FileRun, LaunchResult, Reach
from runner.execution.job import Job
from runner.judge.verdict import recovered_limit
from runner.model.ids import ResultKey, TestId
from runner.model.messages import headline
from runner.model.plan import PlannedFile
from runner.model.problems import Problem, ProblemKind
from runner.model.records import (
    ABNORMAL_ENDS,
    FAILURES,
    NOT_RUN,
    Attempt,
    FileInfo,
    Outcome,
    Record,
    RunKind,
    Span,
)
from runner.plugin.config import FileConfig

MAX_STREAK = 20
_MAX_WARM_STREAK = 3
_OTHER_CASE = Attempt(Outcome.SKIPPED, 0, "in the new process this id stood for other parameters")


@dataclass(frozen=True)
class Task:
    """One file's share of a launch."""

    file: str
    config: FileConfig
    seconds: float
    has_serial_tests: bool
    is_retry: bool
    """Whether the file has been launched before."""
    is_warm: bool = False


@dataclass
class _File:
    """One planned file over all of its launches. See `FileRun` for the fields that it shares."""

    planned: PlannedFile
    tests: dict[ResultKey, list[Attempt]] = field(default_factory=dict)
    own: list[Attempt] = field(default_factory=list)
    culprits: set[ResultKey] = field(default_factory=set)
    leaders: set[ResultKey] = field(default_factory=set)
    serial: set[ResultKey] = field(default_factory=set)
    totals: dict[str, int] = field(default_factory=dict)
    """The number of tests in all parts, for each variant that has been collected."""
    cases: dict[ResultKey, str] = field(default_factory=dict)
    renamed: set[ResultKey] = field(default_factory=set)
    """Earlier names of tests that have since got a result under a new one."""
    streak: int = 0
    """How many tests in a row have crashed or hung."""
    has_ended_cleanly: bool = False
    was_cut_short: bool = False
    is_stalled: bool = False
    needs_cold: bool = False
    rounds: int = 0
    seconds: float = 0.0

    @property
    def extent(self) -> tuple[int, ...]:
        """A measure of progress: a launch that raises none of these has found nothing new."""
        return len(self.totals), bool(self.tests), self.has_ended_cleanly, not self.was_cut_short

    @property
    def may_have_more_variants(self) -> bool:
        """run_test.py stops at the first backend whose process fails."""
        return any(self.totals) and not self.has_ended_cleanly


class Ledger:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._expectations = job.expectations
        self._files = {planned.file: _File(planned) for planned in job.files}
        self.spans: list[Span] = []
        self.world_sizes: dict[str, str] = {}
        self.sites: dict[ResultKey, list[int]] = {}
        self.notes: list[str] = []

    def absorb(self, result: LaunchResult) -> None:
        """Take in a launch that has ended.

        A file that had its chance and gave nothing that was asked of it is stalled, and is not
        launched again. That is what keeps the number of launches finite.
        """
        self.notes += result.notes
        for run in result.files:
            file = self._files[run.file]
            self.notes += run.notes
            match run.reach:
                case Reach.EXCLUDED:
                    file.own, file.is_stalled = [Attempt(Outcome.EXCLUDED)], True
                case Reach.NOT_REACHED:
                    file.is_stalled = bool(result.startup_error) and not result.was_interrupted
                case Reach.NEEDS_COLD:
                    file.needs_cold = True
                case Reach.CUT_SHORT | Reach.FINISHED:
                    file.is_stalled = not (self._absorb_run(file, run) or result.was_interrupted)
                    file.streak = 0 if result.was_interrupted else file.streak
            if run.span:
                self.spans.append(run.span)
                file.seconds += run.span.end - run.span.start

    def _absorb_run(self, file: _File, run: FileRun) -> bool:
        """Enter a file's results, and say whether they bring it any further."""
        asked_for = {*self._waiting(file), *self._suspects(file), *self._to_repeat_cold(file)}
        retried_file, extent = self._wants_file_again(file), file.extent
        tests = self._without_renamed(file, run)
        for collected in run.collections:
            self._absorb_collection(file, collected)
        for key, attempts in tests.items():
            tried = file.tests.setdefault(key, [])
            if attempts and not tried and attempts[-1].outcome not in NOT_RUN:
                file.streak = file.streak + 1 if attempts[-1].outcome in ABNORMAL_ENDS else 0
            if key in run.cases and file.cases.setdefault(key, run.cases[key]) != run.cases[key]:
                self.notes.append(f"{key} has other parameters in each process, so no retry counts")
                attempts = [_OTHER_CASE]
            tried.extend(attempts)
        ran = {key for key, attempts in run.tests.items() if attempts}
        file.rounds += 1
        file.leaders |= run.leaders
        file.was_cut_short = run.reach is Reach.CUT_SHORT
        has_advanced = bool(ran & asked_for)
        if run.own is not None:
            has_failed = run.own.outcome in FAILURES
            file.has_ended_cleanly |= not has_failed
            file.culprits |= run.culprits
            if has_failed or file.culprits <= ran:  # a clean end without them clears nothing
                file.own.append(run.own)
                has_advanced |= retried_file or self._wants_file_again(file)
        return has_advanced or any(map(operator.gt, file.extent, extent))

    def _without_renamed(self, file: _File, run: FileRun) -> dict[ResultKey, list[Attempt]]:
        """The run's tests. One whose name changes, as with a pid in it, is owed one result only."""
        variants = {found.variant for found in run.collections} & file.totals.keys()
        gone = [key for key in file.tests if key.variant in variants and key not in run.tests]
        gone = [key for key in gone if key not in file.renamed]
        new = [key for key in run.tests if key.variant in variants and key not in file.tests]
        if not gone or len(gone) != len(new):
            return run.tests
        self.notes.append(f"{gone[0].id} has another name in each process, so no entry can name it")
        owed = [key for key in gone if not file.tests[key]]
        for key in owed:
            del file.tests[key]
        kept = sorted(new, key=lambda key: not run.tests[key])
        spare = {key for key in kept[len(owed) :] if not run.tests[key]}
        file.renamed.update(
            [key for key in gone if key in file.tests][: len(gone) - len(owed) - len(spare)]
        )
        return {key: attempts for key, attempts in run.tests.items() if key not in spare}

    def _absorb_collection(self, file: _File, collected: Collected) -> None:
        variant = collected.variant
        file.totals[variant] = max(file.totals.get(variant, 0), collected.total)
        file.serial.update(ResultKey(test, variant) for test in collected.serial)
        self.sites.update({ResultKey(test, variant): s for test, s in collected.sites.items()})
        if variant and collected.world_size:
            self.world_sizes[variant] = collected.world_size

    @property
    def busiest_seconds(self) -> float:
        """How long the busiest worker has worked."""
        spent: dict[int, float] = {}
        for span in self.spans:
            spent[span.worker] = spent.get(span.worker, 0) + span.end - span.start
        return max(spent.values(), default=0)

    def next_task(self, name: str) -> Task | None:
        """First whatever has not run yet; then the suspects, which are to get another attempt."""
        file = self._files[name]
        if file.is_stalled or self._is_given_up(file) or self._expectations.skips_file(name):
            return None
        if self._job.kind is RunKind.LISTING:
            return None if file.rounds else self._task(file, [], only=True)
        file_again, waiting = self._wants_file_again(file), self._waiting(file)
        is_unknown = not file.tests and (file_again or not file.own)
        if is_unknown or waiting or file.was_cut_short or file.may_have_more_variants:
            return self._task(file, waiting, only=False)
        # The file's own failure may need its culprits in the order in which they ran.
        culprits = [key for key in file.tests if key in file.culprits] if file_again else []
        suspects = [
            key for key in self._suspects(file) if not (file_again and key in file.culprits)
        ]
        if suspects or file_again:
            return self._task(file, self._reordered(file, suspects) + culprits, only=True)
        repeated = self._to_repeat_cold(file)
        return self._task(file, repeated, only=True) if repeated else None

    def _to_repeat_cold(self, file: _File) -> list[ResultKey]:
        """All tests, if many failed warm and passed cold: an earlier test may be the real cause."""
        if not (self._job.warm and self._job.kind is RunKind.GATE):
            return []
        twice = (tried for tried in file.tests.values() if len(tried) == 2)
        differing = sum(warm.warm and warm.outcome is not cold.outcome for warm, cold in twice)
        is_many = differing > recovered_limit(self._job.suite.max_recovered)
        return [key for key, tried in file.tests.items() if tried and is_many]

    def _is_given_up(self, file: _File) -> bool:
        return file.streak >= MAX_STREAK and bool(self._waiting(file))

    def _waiting(self, file: _File) -> list[ResultKey]:
        skips = self._expectations.skips
        return [key for key, tried in file.tests.items() if not tried and not skips(*key)]

    def _suspects(self, file: _File) -> list[ResultKey]:
        again = self._job.wants_retry
        return [
            key for key, tried in file.tests.items() if tried and again(Record(*key, tuple(tried)))
        ]

    def _wants_file_again(self, file: _File) -> bool:
        return bool(file.own) and self._job.wants_retry(
            Record(TestId(file.planned.file), "", tuple(file.own))
        )

    def _reordered(self, file: _File, suspects: list[ResultKey]) -> list[ResultKey]:
        """Put likely victims before likely causes, so that one test cannot condemn the rest.

        Victims tend to share an error, and to follow another failure. Other ties change direction
        with every round.
        """
        if self._job.kind is RunKind.REPRO:
            return suspects
        causes = {key: headline(file.tests[key][-1].message) for key in suspects}
        sharing = Counter(causes.values())
        ordered = suspects[::-1] if file.rounds % 2 else suspects
        return sorted(ordered, key=lambda key: (key in file.leaders, -sharing[causes[key]]))

    def _task(self, file: _File, tests: list[ResultKey], *, only: bool) -> Task:
        planned = file.planned
        settled = () if only else (key for key, tried in file.tests.items() if tried)
        config = FileConfig(
            planned.part, planned.parts, _by_variant(settled), _by_variant(tests) if only else None
        )
        share = len(tests) / len(file.tests) if file.tests else 1
        is_serial = not file.serial.isdisjoint(tests)
        confirms = self._job.kind is RunKind.GATE and (only or self._wants_file_again(file))
        is_cold = (
            confirms or self._job.is_retry or file.needs_cold or file.streak >= _MAX_WARM_STREAK
        )
        seconds, is_warm = share * planned.seconds, self._job.warm and not is_cold
        return Task(
            planned.file, config, seconds, is_serial, file.rounds > 0 or self._job.is_retry, is_warm
        )

    def records(self) -> Iterator[Record]:
        """One record for each collected test and variant, and at least one for each file."""
        for name, file in self._files.items():
            for key, attempts in file.tests.items():
                yield Record(*key, tuple(attempts))
            if file.own or not file.tests:
                yield Record(TestId(name), "", tuple(file.own))

    def problems(self) -> Iterator[Problem]:
        for name, file in self._files.items():
            if self._is_given_up(file):
                what = f"{name} was given up after {file.streak} crashes or hangs in a row"
                remedy = "fix the cause or list the file as `skip`"
                yield Problem(ProblemKind.GIVEN_UP, name, what, remedy)
            elif file.may_have_more_variants and file.is_stalled:
                what = f"{name} never got through all of its backends"
                yield Problem(ProblemKind.BACKENDS_LEFT, name, what, "see its log")
            elif file.was_cut_short and file.is_stalled:
                what = f"{name} was cut short, so it may have more tests"
                yield Problem(ProblemKind.CUT_SHORT, name, what)

    def file_infos(self) -> dict[str, FileInfo]:
        return {
            name: FileInfo(
                self._job.flags_for(name),
                file.planned.part,
                file.planned.parts,
                sum(file.totals.values()),
                len(file.own) if file.tests and _all_passed(file.own) else 0,
                round(file.seconds, 1),
                self._job.target.tree.owners(name),
            )
            for name, file in self._files.items()
        }


def _all_passed(attempts: Iterable[Attempt]) -> bool:
    return all(attempt.outcome is Outcome.PASSED for attempt in attempts)


def _by_variant(keys: Iterable[ResultKey]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for key in keys:
        grouped.setdefault(key.variant, []).append(key.id)
    return grouped
