"""Keeping `counts/`: a count rises silently, and falls only with a printed remark on the loss."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from runner.compare.earlier import NewNames
from runner.counts.losses import Loss, applicable, losses_in, nights_of_gates
from runner.counts.tally import Tally
from runner.model.counts import Count
from runner.model.facts import family_label
from runner.model.ids import TestId
from runner.model.runs import Run, RunKind
from runner.support.text import count
from runner.table.counts import CountsFile, CountsFolder, Subject
from runner.table.model import Table


@dataclass
class Recount:
    files: dict[Subject, CountsFile] = field(default_factory=dict)
    """The counts files that change."""
    remarks: list[str] = field(default_factory=list)


def recount(
    runs: Sequence[Run], table: Table, folder: Path, is_chosen: Callable[[TestId], bool]
) -> Recount:
    """Count each suite on each family. `is_chosen` says which files may have a loss accepted."""
    nights: dict[Subject, list[Tally]] = {}
    for night in nights_of_gates(runs):
        nights.setdefault(Subject.of(night[0].info), []).append(Tally(night, table))
    found = Recount()
    for subject, tallies in nights.items():
        # A new release starts from the counts that this command has just made for the same
        # machines. Other machines that are counted by the same command do not affect it.
        related = {s: file for s, file in found.files.items() if s.is_on_same_machines_as(subject)}
        counter = _Counter(subject, CountsFolder({**table.counts.files, **related}), is_chosen)
        for tally in tallies:
            counter.take_in(tally)
        if counts := counter.changed_counts():
            path = CountsFolder({**table.counts.files, **found.files}).path_for(subject, folder)
            found.files[subject] = CountsFile(path, subject, counts)
        info = tallies[0].info
        family = family_label(info.facts, [run.info.facts for run in runs])
        found.remarks += counter.remarks(f"{info.suite} {family}".strip())
    return found


class _Counter:
    """Counts the nights of one suite and family, from the oldest to the latest."""

    def __init__(
        self, subject: Subject, folder: CountsFolder, is_chosen: Callable[[TestId], bool]
    ) -> None:
        self._old, self._is_chosen = folder.files.get(subject), is_chosen
        self._highest = dict(folder.nearest(subject))
        """The counts as the nights have raised them. A new family starts from its nearest one's."""
        self._accepted: dict[str, Loss] = {}
        """The losses to accept. Each is one that the file's latest night still has."""
        self._in_part: dict[str, Loss] = {}
        """The losses that nobody can accept, because the runs hold only a part of the file."""
        self._has_counted = False

    def take_in(self, tally: Tally) -> None:
        names = NewNames(tally.runs)
        gone = dict.fromkeys(self._old_names(tally, names), Count(0))
        self._highest = names.counts(self._highest) | gone
        counted = applicable(self._highest, tally.runs)
        known = {**tally.known, **counted}
        for file, now in tally.counts.items():
            self._accepted.pop(file, None)
            self._in_part.pop(file, None)
            # A first count overrules every earlier run, so it needs the same consent as a loss.
            # Plain JUnit may be incomplete, so it gets a count only when a loss is accepted.
            may_start = self._is_chosen(TestId(file)) and tally.info.kind is not RunKind.JUNIT
            if file in counted or may_start:
                self._highest[file] = replace(now, tests=max(now.tests, known.get(file, now).tests))
                self._has_counted = True
        for loss in losses_in(tally, counted):
            if not loss.is_of_whole_file:
                self._in_part[loss.file] = loss
            elif self._is_chosen(TestId(loss.file)):
                self._accepted[loss.file] = loss
                on_request = tally.coverage.has_on_request(loss.file)
                self._highest[loss.file] = Count(loss.known, on_request)
                self._has_counted = True

    def _old_names(self, tally: Tally, names: NewNames) -> Iterator[str]:
        """The names that renamed files have had in this release.

        The history still knows a file by such a name, unless the counts say that it is gone.
        """
        yield from (file for file in names.files if self._old and file in self._old.counts)
        for earlier in (each for run in tally.runs for each in run.earlier):
            if earlier.facts.release == tally.info.facts.release:
                yield from (rename.old for rename in earlier.renames if rename.old.is_file)

    def changed_counts(self) -> dict[str, Count] | None:
        counts = self._highest | {
            file: replace(self._highest.get(file, Count(0)), tests=loss.now)
            for file, loss in self._accepted.items()
        }
        has_changed = self._old is None or counts != self._old.counts
        return counts if self._has_counted and has_changed else None

    def remarks(self, where: str) -> Iterator[str]:
        for loss in self._accepted.values():
            yield f"accepting a loss in {where}: {_in_words(loss)}"
        for loss in self._in_part.values():
            yield f"{_in_words(loss)}; to accept this loss, give runs that hold the whole file"


def _in_words(loss: Loss) -> str:
    return f"{loss.file} ran {count(loss.known, 'test')} and now runs {loss.now:,}"
