"""Bringing `counts/` up to date from some nights: raising counts, and accepting losses."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from runner.compare.renames import renamed_files_between
from runner.compare.stored_renames import StoredRenames
from runner.counts.editor import edited, path_for_new
from runner.counts.losses import Loss, Reckoning
from runner.counts.memory import moved
from runner.counts.tally import Tally, time_of
from runner.counts.wording import describe, place_among
from runner.model.counts import Count, highest, new_names_in
from runner.model.nights import Night, nights_of
from runner.model.runs import Run
from runner.store.upgrades.counts import split_counts
from runner.support.text import count, some
from runner.table.counts import CountsFile, CountsFolder, Lines, Subject
from runner.table.model import Table


@dataclass
class Recount:
    rewrites: dict[Path, Callable[[str], str]] = field(default_factory=dict)
    """For each counts file: what makes its new text from the text that it has."""
    accepted: list[str] = field(default_factory=list)
    standing: list[str] = field(default_factory=list)
    """The losses that are not accepted, in words."""
    remarks: list[str] = field(default_factory=list)


def recount(
    runs: Sequence[Run], table: Table, folder: Path, accepts: Callable[[str], bool]
) -> Recount:
    """Count each suite on each family. `accepts` says which files may have a loss accepted."""
    by_subject: dict[Subject, list[Night]] = defaultdict(list)
    for night in nights_of(runs):
        if night.can_give_a_verdict:
            by_subject[Subject.of(night.info)].append(night)
    changes = Recount()
    for subject, nights in by_subject.items():
        taken = [*changes.rewrites, *(file.path for file in table.counts.files.values())]
        new_file = CountsFile(path_for_new(subject, folder, taken), subject, Lines())
        file = table.counts.files.get(subject, new_file)
        counter = _Counter(file, table)
        counter.take_in(nights)
        where = place_among(nights[0].info, [run.info for run in runs])
        for loss in counter.losses.values():
            if accepts(loss.file) and loss.is_of_whole_file:
                counter.accept(loss)
                changes.accepted.append(describe(loss, where))
            else:
                changes.standing.append(describe(loss, where))
        changes.remarks += counter.remarks(where)
        changes.rewrites[file.path] = functools.partial(edited, file, counter.lines)
    return changes


class _Counter:
    """Counts the nights of one suite and family, from the oldest to the latest."""

    def __init__(self, file: CountsFile, table: Table) -> None:
        self._file, self._table = file, table
        self.lines = file.lines
        self.losses: dict[str, Loss] = {}
        """The losses that the latest night of each file still has."""
        self._counted: set[str] = set()
        self._uncounted: dict[str, str] = {}
        """The files that some night does not hold in full, each with the reason."""

    def take_in(self, nights: Sequence[Night]) -> None:
        before = None
        for night in nights:
            stored = highest(*(run.info.known for run in night.runs))
            for renamed in (new_names_in(stored), *StoredRenames(night.runs).files_by_night):
                self._follow(renamed, night)
            if before:
                self._follow(renamed_files_between(before, night, self._table), night)
            reckoning = Reckoning(night, self._table_so_far())
            self._note_losses(reckoning)
            self._raise_counts(reckoning)
            self._note_uncounted(reckoning.tally)
            before = night

    def accept(self, loss: Loss) -> None:
        """Lower the count, with a mark that overrules each night on which the tests still ran."""
        accepted_before = self.lines.accepted.get(loss.file, 0)
        since = max(loss.now.night, loss.last_ran + 1, accepted_before)
        self._lower(loss.file, loss.now, since)

    def remarks(self, where: str) -> Iterator[str]:
        by_reason: dict[str, list[str]] = defaultdict(list)
        for file in sorted(self._uncounted.keys() - self._counted):
            by_reason[self._uncounted[file]].append(file)
        for reason, files in by_reason.items():
            yield f"{count(len(files), 'file')}{where} got no count ({some(files)}), as {reason}"

    def _note_losses(self, reckoning: Reckoning) -> None:
        """A night that has all of a file replaces what earlier nights said of it."""
        tally = reckoning.tally
        for file in list(self.losses):
            if tally.holds_all_of(file):
                del self.losses[file]
        for loss in reckoning.losses:
            # A night with no time, such as JUnit without a timestamp, is taken for the latest.
            is_outdated = 0 < tally.night.start < self.lines.accepted.get(loss.file, 0)
            if not is_outdated:
                self.losses.setdefault(loss.file, loss)

    def _raise_counts(self, reckoning: Reckoning) -> None:
        # A loss that only the ids show goes into the count too, where every machine will see it.
        with_lost = {}
        for loss in reckoning.losses:
            if loss.is_of_whole_file:
                ran = loss.now.ran + loss.lost
                with_lost[loss.file] = replace(loss.now, ran=ran, night=loss.last_ran)
        lines, tonight = self.lines, reckoning.tally.counts
        if self._file.version == 1:
            lines = Lines(split_counts(lines.counts, tonight), lines.accepted)
        counts = lines.merged_with(with_lost, reckoning.known, tonight)
        for file, now in tonight.items():
            if not lines.overrule(file, now.night):
                counts[file] = counts[file].grown_as(now)
        if reckoning.night.is_plain_junit:  # It may be incomplete, so it starts no count.
            counts = {file: counts[file] for file in self.lines.counts}
        self.lines = Lines(counts, {**self._inherited_marks(counts), **self.lines.accepted})

    def _inherited_marks(self, files: Container[str]) -> dict[str, int]:
        """A loss that was accepted before an upgrade stays so when the old counts are deleted."""
        marks = {}
        for file, since in self._table.counts.before_upgrade(self._file.subject).accepted.items():
            if file in files and file not in self.lines.counts:
                marks[file] = since
        return marks

    def _note_uncounted(self, tally: Tally) -> None:
        self._counted |= tally.counts.keys()
        for file in tally.night.files - tally.counts.keys():
            if not (tally.is_excused(file) or tally.night.is_plain_junit):
                self._uncounted[file] = _why_not_counted(file, tally)

    def _follow(self, renamed: Mapping[str, str], night: Night) -> None:
        """Move the counts of renamed files. No older night may bring an old name back."""
        for old, new in renamed.items():
            line = self.lines.counts.get(old)
            if line and (line.ran or line.skipped) and old not in night.files:
                counts = self.lines.merged_with(moved({old: line}, {old: new}))
                self.lines = Lines(counts, self.lines.with_new_names({old: new}).accepted)
                self._lower(old, Count(0), since=max(time_of(night), 1))
                self.losses.pop(old, None)

    def _lower(self, file: str, lower: Count, since: int) -> None:
        self.lines = Lines({**self.lines.counts, file: lower}, {**self.lines.accepted, file: since})

    def _table_so_far(self) -> Table:
        """Other families that the same command counts do not affect this one."""
        if not self.lines.counts:
            return self._table
        file = dataclasses.replace(self._file, lines=self.lines)
        counts = CountsFolder({**self._table.counts.files, file.subject: file})
        return dataclasses.replace(self._table, counts=counts)


def _why_not_counted(file: str, tally: Tally) -> str:
    coverage = tally.night.coverage
    if not tally.has_finished(file):
        return "the run did not finish; go on with --resume, then add it again"
    if coverage.owes_part_of(file):
        return "a shard with some of their tests is absent; give all shards"
    return f"the run was narrowed by {some(coverage.narrowed_by)}"
