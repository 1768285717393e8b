"""From a stored result to a job that runs it as it ran then.

The run folder is data from elsewhere. Its file must be one that this checkout launches, and its
flags and variables count only if they are on an allow-list.
"""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.attempts.job import Job
from runner.attempts.retries import Repeat
from runner.commands.lookup import find_test
from runner.execution.run_identity import Identity
from runner.judge.verdict import Status, Verdict, judge
from runner.model.facts import FACT_NAMES, own_names
from runner.model.ids import ResultKey, TestId
from runner.model.messages import headline
from runner.model.plan import PlannedFile
from runner.model.records import FAILURES, Record, that_count
from runner.model.runs import Run, RunKind, Selection
from runner.plugin.config import Scope
from runner.pytorch import environment
from runner.pytorch.platforms import ONLY_FOR, platform_named
from runner.pytorch.suites import Phase, Suite
from runner.pytorch.suites_yaml import SuitesFile
from runner.pytorch.target import Target
from runner.store.folder import LOGS
from runner.store.journal import Journal
from runner.support.errors import UserError
from runner.support.files import shown
from runner.support.text import count, one_line
from runner.table.model import Table

# Each flag that a run folder may bring, with what it sets for the test processes.
FLAGS = {
    "--inductor": {"PYTORCH_TEST_WITH_INDUCTOR": "1"},
    "--dynamo": {"PYTORCH_TEST_WITH_DYNAMO": "1"},
    "--no-translation-validation": {},
    "--showlocals": {},
    "--onnx": {},
}
_MOST_MESSAGE_LINES = 40


@dataclass(frozen=True)
class RecordedResult:
    run: Run
    record: Record

    @property
    def file(self) -> str:
        return self.record.id.file

    @property
    def name(self) -> str:
        return str(self.record.key)

    @property
    def recorded_flags(self) -> tuple[str, ...]:
        file = self.run.info.files.get(self.file)
        return file.flags if file else ()


def find_result(runs: Sequence[Run], part: str, variant: str | None) -> RecordedResult:
    """The result to reproduce. Of several for one test, the first that failed."""
    where = shown(runs[0].folder) if len(runs) == 1 else "these runs"
    ids = (r.id for run in runs for r in run.records if not run.info.tests_speak_for(r))
    test = find_test(part, ids, where)
    results = []
    for run in runs:
        results += [RecordedResult(run, record) for record in run.records if record.id == test]
    wanted = [original for original in results if variant in (None, original.record.variant)]
    if not wanted:
        known = ", ".join(sorted({original.record.variant or "none" for original in results}))
        raise UserError(f"{test} has no variant {variant}; its variants are: {known}")
    return max(wanted, key=lambda s: any(a.outcome in FAILURES for a in s.record.attempts))


def predecessors(original: RecordedResult) -> list[TestId]:
    """The tests that ran before the test in one process.

    That is the process in which the test first failed, or else the one in which it first started.
    """
    attempts = sorted(original.record.attempts, key=lambda a: a.outcome not in FAILURES)
    named = attempts[0].journal if attempts else ""
    paths = (original.run.folder / LOGS).rglob("*.jsonl")
    for path in sorted(paths, key=lambda path: (path.name != named, path.name)):
        with path.open("rb") as stream:
            if original.file.encode() not in stream.readline():
                continue
        journal = Journal(path)
        journal.advance()
        started = [step.start.test for step in journal.finished]
        started += [journal.running.test] if journal.running else []
        if journal.variant == original.record.variant and original.record.id in started:
            return started[: started.index(original.record.id)]
    raise UserError(
        f"{shown(original.run.folder / LOGS)} has no journal of {original.record.id}; "
        "fetch the run's whole folder, or drop --with-predecessors and --bisect"
    )


def local_suite(original: RecordedResult, suites_file: SuitesFile) -> Suite:
    """The result's suite, as this machine's `suites.yaml` has it."""
    info = original.run.info
    suite = suites_file.suites.get(info.facts.suite or info.suite, Suite("repro", "", ()))
    if info.has_root and not suite.root:
        raise UserError(
            f"the suite '{info.suite}' has its own root, which this suites.yaml does not give; "
            "pass the folder with the run's suites.yaml as --skiplists"
        )
    return suite


def repro_job(
    original: RecordedResult, target: Target, local: Suite, before: Sequence[str], repeat: int
) -> Job:
    info, record = original.run.info, original.record
    if original.file not in target.tree.files:
        raise UserError(
            f"{target.tree.program} does not launch {original.file} here; check out "
            f"{info.commit or 'the same version'}"
        )
    platform = platform_named(info.facts.platform or "cpu")
    local_phase = local.phase_for(original.file)
    own_flags = [flag for flag in original.recorded_flags if flag not in platform.flags]
    flags = tuple(flag for flag in own_flags if flag in FLAGS)
    if local_phase and set(own_flags) == set(local_phase.flags):
        flags = local_phase.flags  # These are safe, since the local suites.yaml has them too.
    recorded = environment.replayable(info.environment)
    if info.facts.platform != target.facts.platform:
        theirs = (ONLY_FOR, *platform.variables)
        recorded = {name: value for name, value in recorded.items() if name not in theirs}
    suite = dataclasses.replace(
        local, phases=(Phase((original.file,), flags=flags),), env={**local.env, **recorded}
    )
    world_size = info.world_sizes.get(record.variant, "")
    scope = Scope(
        selectors=None if record.id.is_file else [*before, record.id],
        keeps_order=True,
        variant=None if record.id.is_file else record.variant,
        world_size=world_size if re.fullmatch(r"[1-9][0-9]?", world_size) else None,
    )

    def again(other: Record) -> bool:
        return other.id.is_file == record.id.is_file and len(other.attempts) < repeat

    selection = Selection(include=(original.file,), narrowed=True)
    return Job(
        RunKind.REPRO,
        target,
        suite,
        [PlannedFile(original.file)],
        retries=Repeat(again, keeps_order=True),
        scope=scope,
        selection=selection,
    )


def differences(original: RecordedResult, job: Job) -> Iterator[tuple[str, str, str]]:
    """Each difference from the recorded run: its name, the recorded value, and the value here."""
    there, here = original.run.info, Identity.of(job).info
    rows = [
        (name, there.facts.get(name), here.facts.get(name))
        for name in (*FACT_NAMES, *own_names([there.facts, here.facts]))
        if name != "suite"
    ]
    rows += [("build", there.build, here.build), ("checkout", there.commit, here.commit)]
    if there.software and here.software:  # torchgate 0.2 recorded no software and no hardware.
        recorded_hardware, local_hardware = there.hardware.by_name(), here.hardware.by_name()
        rows += [(name, value, local_hardware[name]) for name, value in recorded_hardware.items()]
        was, now = there.software.core, here.software.core
        rows += [(name, was.get(name), now.get(name)) for name in sorted({*was, *now})]
    rows.append(
        ("flags", " ".join(original.recorded_flags), " ".join(job.flags_for(original.file)))
    )
    for name in sorted(there.environment.keys() | here.environment.keys()):
        rows.append((name, there.environment.get(name), here.environment.get(name)))
    for name, recorded, local in rows:
        if recorded != local:
            yield name, recorded or "-", local or "-"


def outcome(original: RecordedResult, run: Run, table: Table) -> tuple[Verdict, list[str]]:
    """The verdict, which is FAIL for a failure or an XPASS here, and the lines to print."""
    records = {record.key: record for record in run.records}
    record = records.get(original.record.key)
    if run.info.problems:
        return Verdict.INCOMPLETE, [f"INCOMPLETE: {run.info.problems[0].what}"]
    if record is None:
        own = records.get(ResultKey(TestId(original.file)))
        why = headline(own.attempts[-1].message) if own and own.attempts else ""
        raise UserError(
            f"{original.name} is not collected on this machine{f' ({why})' if why else ''}; see "
            f"the differences above, and {shown(run.folder / LOGS)}"
        )
    if not record.ran:
        why = next((a.message or a.outcome.value for a in record.attempts), "no result")
        return Verdict.INCOMPLETE, [f"INCOMPLETE: it does not run here ({one_line(why)})"]
    failures = [attempt for attempt in record.attempts if attempt.outcome in FAILURES]
    lines = []
    if failures:
        message = failures[-1].message[:20_000].splitlines()[:_MOST_MESSAGE_LINES]
        lines = ["", *map(one_line, message), "", f"log: {shown(run.folder / failures[-1].log)}"]
    winners = table.under(run.info.facts).winners(record.id, record.variant)
    is_xpass = any(judge([attempt], winners) is Status.XPASS for attempt in record.attempts)
    verdict = Verdict.FAIL if failures or is_xpass else Verdict.PASS
    tried = len(that_count(record.attempts))
    rate = f"{len(failures)} of {count(tried, 'attempt')} failed ({len(failures) / tried:.0%})"
    return verdict, [*lines, f"{verdict.name}: {rate}{', which is an XPASS' if is_xpass else ''}"]
