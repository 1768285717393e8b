"""What is known of every planned file and collected test, and so what is still to be run.

The ledger takes in finished launches and nothing else. `--resume` therefore rebuilds it by reading
the stored launches again.
"""

from collections.abc import Iterator

from runner.attempts.account import Account
from runner.attempts.job import Job
from runner.attempts.rooms import Rooms
from runner.attempts.stages import is_given_up, is_unsettled, next_step
from runner.attempts.tasks import Task, task_for
from runner.drivers.file_run import FileRun, LaunchResult, Reach
from runner.drivers.launch import Room
from runner.model.ids import ResultKey, is_distributed
from runner.model.kernels import KernelNote
from runner.model.plan import PlannedFile
from runner.model.problems import Problem, ProblemKind
from runner.model.records import FAILURES, Attempt, Outcome, Record
from runner.model.runs import FileInfo, Span


class Ledger:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._accounts = {planned.file: _open_account(planned, job) for planned in job.files}
        self._notes = list(job.notes)
        self.spans: list[Span] = []
        """When each worker was on each file."""
        self.world_sizes: dict[str, str] = {}
        """The number of ranks under each variant of a distributed file."""
        self.sites: dict[ResultKey, list[int]] = {}
        """In a probe of skip decorators: the numbers of the decorators that each test had."""
        self.kernel_notes: dict[str, list[KernelNote]] = {}
        """By file: what the recorder of kernels saw."""
        self._inventories = dict(job.spared)
        for file in job.spared:
            not_started = Attempt(Outcome.EMPTY, 0, "known to have no such test")
            self._accounts[file].own.attempts.append(not_started)

    def absorb(self, result: LaunchResult) -> None:
        """Take in a launch that has ended."""
        self._notes += result.notes
        for run in result.files:
            account = self._accounts[run.file]
            if run.has_joined and not any(run.tests.values()):
                # This launch was not needed, or failed to start. The others on the file carry on.
                if run.own and run.own.outcome in FAILURES:
                    account.enter_failed_join(run.own, run.room)
            else:
                self._absorb_facts(account, run)
                _absorb_results(account, run, result)

    def _absorb_facts(self, account: Account, run: FileRun) -> None:
        """Take in whatever the launch has shown besides results."""
        self._notes += run.notes
        if run.kernel_notes:
            self.kernel_notes.setdefault(run.file, []).extend(run.kernel_notes)
        if run.span:
            self.spans.append(run.span)
            account.launches.seconds += run.span.end - run.span.start
        for collected in run.collections:
            for test, numbers in collected.sites.items():
                self.sites[ResultKey(test, collected.variant)] = numbers
            # A file that is imported while its device is away lacks operators that it has.
            if collected.inventory is not None and run.reach is Reach.FINISHED:
                self._inventories[run.file] = collected.inventory
            if collected.variant and collected.world_size:
                self.world_sizes[collected.variant] = collected.world_size

    def next_task(self, file: str) -> Task | None:
        """None if the file is done, or if another launch would not help."""
        account = self._accounts[file]
        if account.launches.is_stalled or is_given_up(account, self._job):
            return None
        step = next_step(account, self._job)
        return task_for(step, account, self._job) if step else None

    def allows_joining(self, file: str) -> bool:
        """False once a file has been given up, or has been found to need more room."""
        account = self._accounts[file]
        return account.rooms.least is Room.SHARED and not is_given_up(account, self._job)

    @property
    def notes(self) -> list[str]:
        notes = list(self._notes)
        for account in self._accounts.values():
            notes += account.notes
        return notes

    @property
    def busiest_seconds(self) -> float:
        """How long the busiest worker has worked."""
        spent: dict[int, float] = {}
        for span in self.spans:
            spent[span.worker] = spent.get(span.worker, 0) + span.end - span.start
        return max(spent.values(), default=0)

    def records(self) -> Iterator[Record]:
        """One record for each collected test and variant, and at least one for each file."""
        for file in self._accounts:
            yield from self.records_of(file)

    def records_of(self, file: str) -> Iterator[Record]:
        return self._accounts[file].records()

    def problems(self) -> Iterator[Problem]:
        """Why files are unfinished. A file can be so even if none of its results is `missing`."""
        for file, account in self._accounts.items():
            if account.launches.is_stalled and account.launches.startup_error:
                yield Problem(ProblemKind.NOT_STARTED, "", account.launches.startup_error)
            if is_given_up(account, self._job):
                what = (
                    f"{file} was given up after {account.streak.length} crashes or hangs in a row"
                )
                remedy = "fix the cause or list the file as `skip`"
                yield Problem(ProblemKind.GIVEN_UP, file, what, remedy)
            elif account.may_have_more_variants and account.launches.is_stalled:
                what = f"{file} never got through all of its backends"
                yield Problem(ProblemKind.BACKENDS_LEFT, file, what, "see its log")
            elif account.launches.was_cut_short and account.launches.is_stalled:
                what = f"{file} was cut short, so it may have more tests"
                yield Problem(ProblemKind.CUT_SHORT, file, what)
            elif is_unsettled(account, self._job):
                what = f"{file} has a result that is still to be confirmed"
                yield Problem(ProblemKind.CUT_SHORT, file, what)

    def file_infos(self) -> dict[str, FileInfo]:
        return {file: self._file_info(account) for file, account in self._accounts.items()}

    def _file_info(self, account: Account) -> FileInfo:
        planned, own = account.planned, account.own.attempts
        is_clean = all(attempt.outcome is Outcome.PASSED for attempt in own)
        return FileInfo(
            flags=self._job.flags_for(planned.file),
            part=planned.part,
            parts=planned.parts,
            total=sum(account.roster.totals.values()),
            passes=len(own) if account.roster.attempts and is_clean else 0,
            seconds=round(account.launches.seconds, 1),
            owners=self._job.target.tree.owners(planned.file),
            inventory=self._inventories.get(planned.file),
        )


def _absorb_results(account: Account, run: FileRun, launch: LaunchResult) -> None:
    """A file that had its chance and gave nothing that was asked of it is stalled, and is not
    launched again. That is what keeps the number of launches finite."""
    launches = account.launches
    match run.reach:
        case Reach.EXCLUDED:
            account.own.attempts = [Attempt(Outcome.EXCLUDED)]
            launches.is_stalled = True
            launches.startup_error = ""
        case Reach.NOT_REACHED:
            launches.is_stalled = False
            if launch.startup_error and not launch.was_interrupted:
                launches.enter_startup_error(launch.startup_error, run.room)
        case Reach.NEEDS_COLD:
            launches.needs_cold = True
        case Reach.CUT_SHORT | Reach.FINISHED:
            has_advanced = account.enter(run)
            launches.is_stalled = not (has_advanced or launch.was_interrupted)
            if launch.was_interrupted:
                account.streak.length = 0


def _open_account(planned: PlannedFile, job: Job) -> Account:
    rooms = Rooms(is_distributed(planned.file), has_accelerator=job.target.devices > 0)
    return Account(planned, job.retries, rooms)
