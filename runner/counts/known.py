"""What earlier runs say of how many tests each file has, for the files that have no count."""

import itertools
from collections.abc import Iterator, Sequence

from runner.compare.renames import Snapshot, find_renames
from runner.counts.tally import Tally
from runner.history.marks import RAN, SKIPPED
from runner.history.past import Past
from runner.history.reader import History
from runner.model.changes import Rename
from runner.model.counts import Count, highest
from runner.model.coverage import Coverage
from runner.model.nights import Night, nights_of
from runner.model.runs import Run, RunInfo, RunKind
from runner.table.counts import Subject
from runner.table.model import Table


def known_from_folder(replaced: Sequence[Run], info: RunInfo, table: Table) -> dict[str, Count]:
    """The counts of the run that a new one replaces, if both have one suite and platform."""
    nights = _nights_of_nearest_family(replaced, info, table)
    return highest(*(Tally(night, table).remembered for night in nights))


def known_from_baseline(baseline: Sequence[Run], info: RunInfo, table: Table) -> dict[str, Count]:
    """The tests that ran in the baseline. Those that the table skips today are not counted.

    A baseline has the tests' ids, so a `skip` entry can excuse a test that is gone. But of a file
    that it leaves out, a narrowed run hands on only the number, and so that is the full count.
    """
    nights, coverage = _nights_of_nearest_family(baseline, info, table), Coverage([info])
    known = highest(*(Tally(night, table, with_skips=False).remembered for night in nights))
    if coverage.narrowed_by:
        in_full = known_from_folder(baseline, info, table)
        known |= {file: n for file, n in in_full.items() if not coverage.owes_part_of(file)}
    return known


def known_from_history(past: Past, info: RunInfo, table: Table) -> dict[str, Count]:
    """The most that each file has ever run, so that a loss is never forgotten."""
    history, known = past.history, dict[str, Count]()
    if not (nights := sorted(_lineage(past, info, table), key=lambda night: night.info.start)):
        return known
    counts = {file: list(_counts_of(file, nights, history, table)) for file in history.files}
    for end, (before, after) in enumerate(itertools.pairwise(nights), 1):
        for rename in _renamed_files(before, after, history, table):
            old, new = counts[rename.old], counts[rename.new]
            new[:end], old[:end] = old[:end], [0] * end
    for file, by_night in counts.items():
        if tests := max(by_night):
            night = nights[by_night.index(tests)]
            known[file] = Count(tests, night.coverage.has_on_request(file))
    return known


def _renamed_files(before: Night, after: Night, history: History, table: Table) -> list[Rename]:
    """Only the files that came or went are read, so most nights cost nothing."""
    gone, new = _files_only_in(before, after), _files_only_in(after, before)
    if not (gone and new):
        return []
    files = (gone | new).intersection(history.files)
    then, now = (
        Snapshot(history.with_records(n.runs, files=files), table) for n in (before, after)
    )
    renames = find_renames(then, now)
    return [rename for rename in renames if files.issuperset((rename.old, rename.new))]


def _files_only_in(night: Night, other: Night) -> set[str]:
    """The files of one night that the other night lacks, although it would have owed them."""
    ours, theirs = ({f for run in each.runs for f in run.info.files} for each in (night, other))
    return set(filter(other.coverage.owes_file, ours - theirs))


def _nights_of_nearest_family(runs: Sequence[Run], info: RunInfo, table: Table) -> list[list[Run]]:
    subject, families = Subject.of(info), dict[Subject, list[Run]]()
    for run in runs:
        if run.info.kind is info.kind and _may_speak_for(Subject.of(run.info), subject, table):
            families.setdefault(Subject.of(run.info), []).append(run)
    return (
        [list(night.runs) for night in nights_of(families[min(families, key=subject.distance_to)])]
        if families
        else []
    )


def _may_speak_for(other: Subject, subject: Subject, table: Table) -> bool:
    """Whether the runs of `other` tell how many tests `subject` should run.

    Once two families both have counts, the differences between them have been accepted.
    """
    are_counted = subject in table.counts.files and other in table.counts.files
    return other == subject or (other.can_stand_in_for(subject) and not are_counted)


def _lineage(past: Past, info: RunInfo, table: Table) -> Iterator[Night]:
    """The family's earlier nights, and before those, the nights of the previous torch or Python."""
    subject, families = Subject.of(info), dict[Subject, list[Night]]()
    for night in past.nights_of_any_family_before(info):
        other = Subject.of(night.info)
        if _may_speak_for(other, subject, table) and other.is_on_same_machines_as(subject):
            families.setdefault(other, []).append(night)
    while families:
        subject = min(families, key=subject.distance_to)
        nights = families.pop(subject)
        yield from nights
        first = min(night.info.start for night in nights)
        older = {
            other: [n for n in rest if n.info.start < first] for other, rest in families.items()
        }
        families = {other: rest for other, rest in older.items() if rest}


def _counts_of(file: str, nights: Sequence[Night], history: History, table: Table) -> Iterator[int]:
    """The file's count on each night. On a night that was narrowed or stopped, a lower bound."""
    marks, info = history.marks(file), nights[-1].info
    uncounted = {history.own_slot(file)}
    expectations = table.under(info.facts)
    if info.kind is RunKind.JUNIT and any(expectations.index.in_file(file)):  # See `Tally`.
        uncounted |= {slot for key, slot in history.slots(file).items() if expectations.skips(*key)}
    for night in nights:
        rows = [marks[n] for n in map(history.number_of, night.runs) if n in marks]
        text = "".join(rows)
        others = "".join(
            row[slot : slot + 1] for row in rows for slot in uncounted if slot is not None
        )
        ran = sum(text.count(mark) - others.count(mark) for mark in RAN)
        # A test that the table skipped has no mark, so only the number collected shows it.
        shares = [run.info.files[file] for run in night.runs if file in run.info.files]
        is_in_full = shares and len(shares) == shares[0].parts
        if is_in_full and not any(run.info.problems for run in night.runs):
            ran = max(ran, shares[0].total - text.count(SKIPPED) + others.count(SKIPPED))
        yield ran
