"""The counts that a night is held to: the highest of all that is known, under today's `counts/`."""

import itertools
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from runner.compare.past import Past
from runner.compare.renames import renamed_files_between
from runner.compare.stored_renames import StoredRenames
from runner.counts.history_counts import counts_in_history
from runner.counts.tally import Tally
from runner.history.reader import History
from runner.model.counts import Count, Counts, highest, new_names_in
from runner.model.nights import Night
from runner.model.runs import RunInfo
from runner.table.counts import Lines, Subject
from runner.table.model import Table

_Value = TypeVar("_Value")


class Memory:
    """Gathers the counts of earlier nights by family, and merges them for tonight's family."""

    def __init__(self, info: RunInfo, table: Table) -> None:
        self._info, self._table = info, table
        self._subject = Subject.of(info)
        self._sources: dict[Subject, list[Counts]] = defaultdict(list)
        self._renamed: list[Mapping[str, str]] = []
        """The renames that tonight's runs have stored, night by night."""

    def add_night(self, tally: Tally) -> None:
        """Add what an earlier night ran, and what it was held to."""
        night = tally.night
        sources = self._sources[Subject.of(night.info)]
        sources.append(tally.counts)
        # In plain JUnit a test that the table skips cannot be told from one that is gone. So its
        # counts hold only under today's table, and its losses are remembered by their ids.
        if not night.is_plain_junit:
            sources += (run.info.known for run in night.runs)

    def add_history(self, past: Past) -> None:
        """Add the history's nights that lead up to tonight.

        The counts are carried from each night to the next, so that they follow a renamed file, and
        so that a new release of torch goes on from the one before it.
        """
        history, nights = past.history, past.lineage(self._info)
        if not (history and nights):
            return
        ran_by_night = counts_in_history(history, nights, self._table)
        renamed_by_night = _renamed_files_by_night(nights, history, self._table)
        counts: Counts = {}
        for night, ran, renamed in zip(nights, ran_by_night, renamed_by_night, strict=True):
            counts = self._lines(night.info).merged_with(moved(counts, renamed), ran)
            counts = _forget_reused_names(counts, night.files)
        self._sources[Subject.of(nights[-1].info)].append(counts)

    def counts_at_start(self) -> dict[str, Count]:
        """For a run that has not started, and that stores them in case it is killed."""
        return self._merged([self._info.known], set(self._info.files))

    def counts_for(self, night: Night) -> dict[str, Count]:
        """For a night that has run, and so knows its files and their new names."""
        self._renamed += StoredRenames(night.runs).files_by_night
        return self._merged([run.info.known for run in night.runs], night.files)

    def _merged(self, stored: Sequence[Counts], present: set[str]) -> dict[str, Count]:
        """`stored` are the counts that tonight's runs have stored, and `present` their files."""
        sources = [*self._sources[self._subject], *stored]
        counts = self._lines(self._info).merged_with(*sources)
        counts |= self._borrowed(counts, present)
        counts = self._under_todays_names(counts, present)
        if self._info.is_plain_junit:  # It does not say which files it owes.
            heard_of = present.union(*sources)
            return {file: count for file, count in counts.items() if file in heard_of}
        return counts

    def _under_todays_names(self, counts: dict[str, Count], present: set[str]) -> dict[str, Count]:
        """`counts/` has a renamed file under its old name, until `add` moves the line."""
        lines = self._lines(self._info)
        for renamed in (new_names_in(counts), *self._renamed):
            gone = _without(renamed, present)
            lines = Lines(_without(lines.counts, gone), lines.accepted)
            counts = lines.merged_with(moved(counts, gone))
        return _forget_reused_names(counts, present)

    def _borrowed(self, own: Counts, present: set[str]) -> dict[str, Count]:
        """The nearest family's counts for the files that have none.

        A family that has some counts knows which files it has, and borrows only for those.
        """
        lender = self._subject.nearest_among([*self._table.counts.files, *self._sources])
        if lender is None:
            return {}
        counts = self._table.counts.lines_of(lender).merged_with(*self._sources[lender])
        if not own:
            return counts
        return {file: counts[file] for file in counts if file in present and file not in own}

    def _lines(self, info: RunInfo) -> Lines:
        return self._table.counts.lines_of(Subject.of(info))


def counts_handed_on(earlier: Night, info: RunInfo, table: Table) -> dict[str, Count]:
    """The counts that a new run is held to, if it knows of just one earlier night."""
    memory = Memory(info, table)
    memory.add_night(Tally(earlier, table))
    return memory.counts_at_start()


def moved(counts: Counts, renamed: Mapping[str, str]) -> dict[str, Count]:
    """The counts, with that of each renamed file under its new name."""
    under_new_names = []
    for old, new in renamed.items():
        if count := counts.get(old):
            under_new_names.append({new: replace(count, old_names=(*count.old_names, old))})
    return highest(_without(counts, renamed), *under_new_names)


def _forget_reused_names(counts: Counts, files: Container[str]) -> dict[str, Count]:
    """An old name that is in use again belongs to another file, with a count of its own."""
    result = dict(counts)
    for file, count in counts.items():
        if count.old_names:
            unused = tuple(name for name in count.old_names if name not in files)
            result[file] = replace(count, old_names=unused)
    return result


def _renamed_files_by_night(
    nights: Sequence[Night], history: History, table: Table
) -> list[dict[str, str]]:
    """For each night, the files that have been renamed since the one before it."""
    by_night: list[dict[str, str]] = [{}]
    last_whole = nights[0]
    for before, night in itertools.pairwise(nights):
        renamed = renamed_files_between(before, night, table, history)
        if not before.coverage.narrowed_by:
            last_whole = before
        elif last_whole is not before:  # A narrowed night may have seen neither name in full.
            renamed |= renamed_files_between(last_whole, night, table, history)
        by_night.append(renamed)
    return by_night


def _without(by_file: Mapping[str, _Value], files: Container[str]) -> dict[str, _Value]:
    return {file: value for file, value in by_file.items() if file not in files}
