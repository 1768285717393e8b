"""Lost tests: the files that run far fewer tests than they are known to have.

The counts in the table's folder say how many tests a file is known to have. A file with no count is
held to the run's own `known`, which comes from the baseline, or else from the history and from the
folder that the run replaced.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from runner.compare.baseline import Baseline
from runner.compare.earlier import NewNames
from runner.counts.known import known_from_baseline, known_from_history
from runner.counts.tally import Tally
from runner.history.past import Past
from runner.model.counts import Count, highest, is_beyond_tolerance
from runner.model.facts import family_label
from runner.model.ids import ResultKey
from runner.model.nights import nights_of
from runner.model.problems import Problem, ProblemKind
from runner.model.runs import Run, RunInfo, RunKind, Vanished
from runner.support.files import shown
from runner.support.text import count, some
from runner.table.counts import CountsFolder, Subject
from runner.table.model import Table

_LEAST_GROWTH = 10


@dataclass(frozen=True)
class Loss:
    file: str
    known: int
    now: int
    is_of_whole_file: bool
    """Whether the runs hold all of the file, without which nobody can accept the loss."""
    example: str = ""
    """One test that is gone, if a baseline tells."""

    def as_problem(self, where: str, accept_command: str) -> Problem:
        what = f"{self.file}{where} ran {count(self.known, 'test')} before and runs {self.now:,}"
        what += f" now (gone: {self.example})" if self.example else " now"
        if self.is_of_whole_file:
            remedy = f"if the loss is expected, accept it: {accept_command}"
        else:
            remedy = (
                "if the loss is expected, accept it from runs that hold the whole file: "
                f"{accept_command}; under -k, run once with no --baseline and no --history"
            )
        return Problem(ProblemKind.LOST_TESTS, self.file, what, remedy)


@dataclass(frozen=True)
class Memory:
    """Where the number of tests comes from, for a file that has no count."""

    baseline: Baseline | None = None
    """The runs that the user has named, or else the history's last night."""
    named_runs: Sequence[Run] = ()
    past: Past | None = None

    def added_to(self, known: dict[str, Count], info: RunInfo, table: Table) -> dict[str, Count]:
        """The history can only raise a number. A baseline that the user names can also lower it."""
        if self.past:
            known = highest(known, known_from_history(self.past, info, table))
        return known | known_from_baseline(self.named_runs, info, table)


def with_memory(runs: Sequence[Run], table: Table, memory: Memory) -> list[Run]:
    """The runs with their `known` and `vanished` brought up to date.

    Both are stored with a run, so that it gets the same verdict when it is judged again alone.
    """
    updated: dict[int, Run] = {}
    for night in nights_of_gates(runs):
        stored = highest(*(run.info.known for run in night))
        known = NewNames(night).counts(memory.added_to(stored, night[0].info, table))
        vanished = memory.baseline.vanished_from(night) if memory.baseline else None
        if vanished is None:
            vanished = [test for run in night for test in run.vanished]
        informed = _knowing(night, known, vanished)
        informed = _knowing(night, known | counts_for(informed, table.counts), vanished)
        if vanished:
            informed[0] = replace(informed[0], vanished=_as_counted(Tally(informed, table), table))
        updated |= zip(map(id, night), informed, strict=True)
    return [updated.get(id(run), run) for run in runs]


def _knowing(
    night: Sequence[Run], known: dict[str, Count], vanished: Sequence[Vanished]
) -> list[Run]:
    """The shards with `known` in each, and with the vanished tests of them all in the first."""
    return [
        replace(run, info=replace(run.info, known=known), vanished=() if number else vanished)
        for number, run in enumerate(night)
    ]


def judge_losses(
    runs: Sequence[Run], table: Table, accept_command: str
) -> tuple[list[Problem], list[str]]:
    """A problem for each file that has lost tests, and notes on smaller changes."""
    problems: list[Problem] = []
    notes: list[str] = []
    for night in nights_of_gates(runs):
        if any(run.info.known or run.vanished for run in night):
            tally, info = Tally(night, table), night[0].info
            label = _label_among(info, runs)
            where = f" in {label}" if label else ""
            if losses := list(losses_in(tally, counts_for(night, table.counts))):
                problems += [loss.as_problem(where, accept_command) for loss in losses]
                notes += _notes_on_borrowed_counts(info, table.counts)
            notes += [*_growth_notes(tally), *_notes_on_small_losses(night)]
    return problems, notes


def _label_among(info: RunInfo, runs: Sequence[Run]) -> str:
    """The suite and family of a run, as far as the other runs differ in them."""
    has_several_suites = len({run.info.suite for run in runs}) > 1
    family = family_label(info.facts, [run.info.facts for run in runs])
    return f"{info.suite * has_several_suites} {family}".strip()


def lost_files(run: Run, table: Table) -> list[str]:
    """The files in which a stored run has lost tests, by today's counts and by what it knew."""
    return [loss.file for loss in losses_in(Tally([run], table), counts_for([run], table.counts))]


def counts_for(night: Sequence[Run], folder: CountsFolder) -> dict[str, Count]:
    """The counts that some runs are held to, under the names that the files have in those runs."""
    return applicable(NewNames(night).counts(folder.nearest(Subject.of(night[0].info))), night)


def applicable(counts: Mapping[str, Count], night: Sequence[Run]) -> dict[str, Count]:
    """Plain JUnit does not say which files it owes, so some counts may be those of another job."""
    if not counts or night[0].info.kind is not RunKind.JUNIT:
        return dict(counts)
    files = {file for run in night for file in run.info.known}
    files |= {record.id.file for run in night for record in run.records}
    files |= {test.id.file for run in night for test in run.vanished}
    return {file: count for file, count in counts.items() if file in files}


def losses_in(tally: Tally, counted: Mapping[str, Count]) -> Iterator[Loss]:
    """Each file that has lost tests. `counted` is what `counts/` has for the tally's family."""
    known = {**tally.known, **counted}
    vanished = [test for run in tally.runs for test in run.vanished if not test.tolerated]
    examples = {test.id.file: test.id for test in reversed(vanished)}
    gone = Counter(test.id.file for test in vanished)
    for file in sorted({*known, *gone}):
        whole = tally.tests_in(file, known.get(file))
        now = tally.most_tests_in(file) if whole is None else whole
        if file in known and now is not None:
            before = known[file].tests
            if is_beyond_tolerance(before - now, before):
                yield Loss(file, before, now, whole is not None, examples.get(file, ""))
                continue
        # New tests can hide a loss from the count, and a run under -k has no count at all. In both
        # cases the ids of a baseline still show which tests are gone.
        is_decided = file in counted and now is not None
        if gone[file] and not is_decided and tally.has_finished(file):
            now = tally.counted_in(file)
            yield Loss(file, now + gone[file], now, whole is not None, examples[file])


def nights_of_gates(runs: Sequence[Run]) -> Iterator[list[Run]]:
    """The runs, night by night. Probes and repros are left out, as they cannot lose tests."""
    gates = [run for run in runs if run.info.kind in (RunKind.GATE, RunKind.JUNIT)]
    return (list(night.runs) for night in nights_of(gates))


def _as_counted(tally: Tally, table: Table) -> list[Vanished]:
    """The vanished tests. In a file that has a count, the count says whether they are tolerated.

    A test of an unfinished file has not vanished, since `--rerun` may still deliver it.
    """
    counted = counts_for(tally.runs, table.counts)
    vanished = [test for run in tally.runs for test in run.vanished]
    vanished = [test for test in vanished if tally.has_finished(test.id.file)]
    files = {test.id.file for test in vanished}
    decided = {f for f in files if f in counted and tally.tests_in(f, counted[f]) is not None}
    lost = {loss.file for loss in losses_in(tally, counted)}
    return [
        replace(test, tolerated=test.id.file not in lost) if test.id.file in decided else test
        for test in vanished
    ]


def _notes_on_borrowed_counts(info: RunInfo, folder: CountsFolder) -> Iterator[str]:
    subject = Subject.of(info)
    if (file := folder.nearest_file(subject)) and file.subject != subject:
        yield f"{info.suite} has no counts for {info.family_name}, so {shown(file.path)} is used"


def _notes_on_small_losses(night: Sequence[Run]) -> Iterator[str]:
    few = [str(ResultKey(t.id, t.variant)) for run in night for t in run.vanished if t.tolerated]
    if few:
        yield f"these tests ran in the baseline, and no longer run: {some(few)}"


def _growth_notes(tally: Tally) -> Iterator[str]:
    """A file that has doubled may have gained tests by mistake, and its count guards little."""
    known = tally.known
    grown = [
        f"{file} ({known[file].tests:,} to {now.tests:,})"
        for file, now in tally.counts.items()
        if file in known and now.tests >= max(2 * known[file].tests, _LEAST_GROWTH)
    ]
    if grown:
        yield f"far more tests run than before in {some(grown)}; `add --write` raises the counts"
