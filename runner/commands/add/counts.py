"""Keeping `counts/`: a count rises freely, and falls only for a loss that is said aloud."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from runner.judge.earlier import NewNames
from runner.judge.losses import counts_for, losses_in, nights_of_gates
from runner.judge.tally import Tally
from runner.model.counts import Count
from runner.model.ids import TestId
from runner.model.records import Run, RunKind
from runner.support.text import count
from runner.table.counts import FOLDER, CountsFile, CountsFolder, Subject
from runner.table.model import Table


@dataclass
class Recount:
    files: dict[Subject, CountsFile] = field(default_factory=dict)
    """The counts files that change."""
    remarks: list[str] = field(default_factory=list)


def recount(
    runs: Sequence[Run], table: Table, folder: Path, is_chosen: Callable[[TestId], bool]
) -> Recount:
    """Count each night in turn. `is_chosen` says which files may have a loss accepted."""
    found = Recount()
    for night in nights_of_gates(runs):
        subject = Subject.of(night[0].info)
        so_far = CountsFolder({**table.counts.files, **found.files})
        counts, remarks = _new_counts(Tally(night, table), so_far, is_chosen)
        old = so_far.files.get(subject)
        # A family starts from its nearest one's counts, but only once it has counted something.
        whole = {**counts_for(night, so_far), **counts}
        # The history still knows a file by its old name, unless the counts say that it is gone.
        whole |= {file: Count(0) for file in NewNames(night).files if old and file in old.counts}
        if counts and (old is None or whole != old.counts):
            path = old.path if old else folder / FOLDER / subject.file_name
            found.files[subject] = CountsFile(path, subject, whole)
        found.remarks += remarks
    return found


def _new_counts(
    tally: Tally, folder: CountsFolder, is_chosen: Callable[[TestId], bool]
) -> tuple[dict[str, Count], list[str]]:
    """The count of each file that one night can answer for, and a remark on each loss."""
    counted = counts_for(tally.runs, folder)
    known, counts, remarks = {**tally.known, **counted}, {}, []
    for file, now in tally.counts.items():
        # A first count overrules every earlier run, so it needs the same consent as a loss.
        # Plain JUnit does not say whether it is complete, so it gets none unless it needs one.
        may_start = is_chosen(TestId(file)) and tally.info.kind is not RunKind.JUNIT
        if file in counted or may_start:
            counts[file] = replace(now, tests=max(now.tests, known.get(file, now).tests))
    for loss in losses_in(tally, counted):
        change = f"{loss.file} ran {count(loss.known, 'test')} and now runs {loss.now:,}"
        if loss.is_of_whole_file and is_chosen(TestId(loss.file)):
            on_request = tally.coverage.has_on_request(loss.file)
            counts[loss.file] = Count(loss.now, on_request)
            remarks.append(f"accepting a loss in {tally.info.suite}: {change}")
        elif not loss.is_of_whole_file:
            remarks.append(f"{change}; to accept that, give runs that hold the whole file")
    return counts, remarks
