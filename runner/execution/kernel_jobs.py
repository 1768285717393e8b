"""Jobs that record kernels, and jobs that `--kernel` narrows by a record."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from runner.attempts.job import Job
from runner.compare.past import Past
from runner.execution.run_identity import describe
from runner.model.ids import ResultKey, part_of
from runner.model.kernels import KernelRecord
from runner.model.plan import digest
from runner.model.runs import RunKind
from runner.model.selector_index import index_of
from runner.model.selectors import Expect
from runner.model.shortcuts import Shortcut
from runner.operators.kernels.choice import KernelSearch, called_kernels, choose
from runner.operators.kernels.file_calls import Setup
from runner.operators.kernels.lookup import earlier_records
from runner.operators.kernels.merge import merged
from runner.operators.kernels.names import require_called
from runner.operators.kernels.observer import observer_variables
from runner.operators.kernels.wording import notes_on_choice
from runner.pytorch.suites import Suite
from runner.support.errors import UserError
from runner.support.text import some


def with_recorder(job: Job) -> Job:
    shortcuts = job.shortcuts | {Shortcut.RECORDER}
    return dataclasses.replace(job, shortcuts=shortcuts, observer=observer_variables(job.target))


@dataclass(frozen=True)
class KernelOption:
    """`--kernel`, with the places where its record may be."""

    kernels: Sequence[str]
    past: Past
    out: Path

    def require_a_record(self, job: Job, suites: Sequence[Suite]) -> None:
        """One of the command's suites must have a record, and a caller for each kernel."""
        names = list(dict.fromkeys(suite.name for suite in suites))
        records = [merged(self._records(job, name).values()) for name in names]
        if not any(records):
            family = describe(job).family_name
            raise UserError(
                f"--kernel needs a record of {some(names)} on {family}; run the suite once with "
                "--record-kernels, or give such a run with --baseline PATH or --history FILE"
            )
        require_called(self.kernels, set[str]().union(*map(called_kernels, records)))

    def narrow(self, job: Job) -> Job:
        records = self._records(job, job.suite.name)
        choice = choose(merged(records.values()), self._search(job))
        if choice.setup_differences and not choice.used:
            raise UserError(
                f"--kernel cannot use the record of {job.suite.name}, because "
                f"{some(choice.setup_differences)}; undo that, or run with --record-kernels here"
            )
        chosen = digest([choice.tests, sorted(choice.whole_files)])
        return dataclasses.replace(
            job,
            scope=dataclasses.replace(job.scope, kernel_callers=choice.tests),
            selection=replace(job.selection, kernel_choice=chosen),
            spared={**dict.fromkeys(choice.spared), **job.spared},
            notes=(*job.notes, *notes_on_choice(job.suite.name, choice, records.keys())),
        )

    def _records(self, job: Job, suite: str) -> dict[Path, KernelRecord]:
        info = replace(describe(job), suite=suite)
        folders = sorted(self.out.glob("*"))
        return earlier_records(info, self.past.baseline, self.past.history, folders)

    def _search(self, job: Job) -> KernelSearch:
        files = [planned.file for planned in job.files if planned.file not in job.spared]
        return KernelSearch(
            self.kernels,
            [file for file in files if not job.expectations.skips_file(file)],
            _would_run(job),
            Setup.of(describe(job)),
            tests_folder=job.target.tree.tests,
            torch_folder=Path(job.target.torch.location),
            is_known_to_fail=functools.partial(_is_known_to_fail, job),
        )


def _is_known_to_fail(job: Job, key: ResultKey) -> bool:
    """A probe has only tests that the table lists."""
    expectations = [rule.expect for rule in job.expectations.winners(*key)]
    return job.kind is RunKind.PROBE or Expect.FAIL in expectations


def _would_run(job: Job) -> Callable[[ResultKey], bool]:
    """Whether the job runs a test, unless `-k` drops it. Only pytest can tell that."""
    shares = {planned.file: planned for planned in job.files}
    skips, op_filter = job.expectations.skips, job.scope.op_filter
    selected = index_of(job.scope.selectors or ())

    def would_run(key: ResultKey) -> bool:
        share = shares[key.id.file]
        if share.parts > 1 and part_of(key.id, share.parts) != share.part:
            return False
        if job.scope.selectors is not None and not selected.matches(key.id):
            return False
        return op_filter.admits(key.id) and not skips(*key)

    return would_run
