"""The one comparison: what each file has lost, by its count and by the ids of its tests."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from runner.compare.past import Past
from runner.compare.stored_renames import StoredRenames
from runner.counts.memory import Memory
from runner.counts.tally import Tally
from runner.counts.vanished import GoneTests, find_gone_tests, is_lost
from runner.model.counts import Count, Counts, is_large_loss, new_names_in
from runner.model.ids import ResultKey
from runner.model.nights import Night
from runner.model.runs import RunInfo, Vanished
from runner.table.counts import Subject
from runner.table.model import Table


@dataclass(frozen=True)
class Loss:
    """Of the `out_of` tests that a file used to run, `lost` no longer run."""

    info: RunInfo
    """The night's first run, for its suite and family."""
    file: str
    lost: int
    out_of: int
    now: Count
    last_ran: int
    """The start of the latest night on which the lost tests are known to have run."""
    is_of_whole_file: bool
    """Whether the night holds all of the file, without which nobody can accept the loss."""
    tests: Sequence[Vanished]
    """The tests that are gone, as far as an earlier night has told their ids."""
    is_forgiven: bool = False
    """Under `--new-only`: whether the baseline has the loss too."""

    @property
    def is_large(self) -> bool:
        return is_large_loss(self.lost, self.out_of)

    @property
    def is_problem(self) -> bool:
        return self.is_large and not self.is_forgiven


class Reckoning:
    """One night, held to all that is known of the nights before it."""

    def __init__(
        self, night: Night, table: Table, past: Past | None = None, earlier: Night | None = None
    ) -> None:
        """With no `past`, the night is held to `counts/` and to what its runs have stored."""
        self.night, self.earlier, self._table = night, earlier, table
        self._earlier_tally = Tally(earlier, table) if earlier else None
        memory = Memory(night.info, table)
        if self._earlier_tally:
            memory.add_night(self._earlier_tally)
        if past:
            memory.add_history(past)
        self.known: Counts = memory.counts_for(night)
        """The count that each file is held to."""
        lines = table.counts.lines_of(Subject.of(night.info))
        self._lines = lines.with_new_names(new_names_in(self.known))

    @functools.cached_property
    def tally(self) -> Tally:
        return Tally(self.night, self._table)

    @functools.cached_property
    def _gone(self) -> GoneTests:
        has_stored_ids = any(run.vanished or run.info.handed_on for run in self.night.runs)
        if not (self.earlier or has_stored_ids):
            return GoneTests()
        return find_gone_tests(self.tally, self.earlier, self._table)

    @functools.cached_property
    def losses(self) -> list[Loss]:
        """A file's count and its ids may show different losses. The graver one is right."""
        gone: dict[str, list[Vanished]] = defaultdict(list)
        for test in self._gone.owed:
            gone[test.id.file].append(test)
        losses = []
        for file in sorted({*self.known, *gone}):
            by_count, by_ids = self._by_count(file, gone[file]), self._by_ids(file, gone[file])
            readings = [loss for loss in (by_count, by_ids) if loss]
            if readings:
                losses.append(max(readings, key=lambda loss: (loss.is_large, loss.lost)))
        return losses

    def _by_count(self, file: str, gone: list[Vanished]) -> Loss | None:
        before = self.known.get(file)
        if before is None or (before.on_request and file not in self.night.files):
            return None
        now = self.tally.best_count(file)
        if now is None or not before.lost_in(now):
            return None
        out_of = before.ran - before.newly_skipped_in(now)
        return self._loss(file, before.lost_in(now), out_of, gone)

    def _by_ids(self, file: str, gone: list[Vanished]) -> Loss | None:
        lost = [test for test in gone if is_lost(test, self._lines)]
        if not lost:
            return None
        # What the file has gained since must not make the loss look smaller.
        size_tonight = self.tally.count(file).ran + len(lost)
        sizes_when_lost = [test.out_of for test in lost if test.out_of]
        out_of = min([size_tonight, *sizes_when_lost])
        return self._loss(file, len(lost), max(out_of, len(lost)), gone)

    def _loss(self, file: str, lost: int, out_of: int, gone: list[Vanished]) -> Loss:
        unaccepted = [test for test in gone if not self._lines.overrule(file, test.last_ran)]
        counted_on = self.known[file].night if file in self.known else 0
        return Loss(
            self.night.info,
            file,
            lost,
            out_of,
            now=self.tally.count(file),
            last_ran=max([counted_on, *(test.last_ran for test in gone)]),
            is_of_whole_file=self.tally.holds_all_of(file),
            tests=unaccepted or gone,
        )

    def has_baseline_too(self, loss: Loss) -> bool:
        """Whether the earlier night had lost as much, and tonight adds no large loss of its own.

        So the loss is split in two: what tonight has inherited, and what it has added. For each,
        the ids and the counts may show different amounts, and the higher is right.
        """
        baseline = self._earlier_tally
        if baseline is None:
            return False
        lost_tonight = {test.key for test in loss.tests if is_lost(test, self._lines)}
        gone_before = {test.key for test in baseline.night.vanished_from(loss.file)}
        if baseline.holds_all_of(loss.file):  # It may have lacked them without knowing.
            gone_before |= lost_tonight - self._alive_in_baseline
        known, then = self.known.get(loss.file), baseline.best_count(loss.file)
        lost_before = known.lost_in(then) if known and then else 0

        inherited = max(len(lost_tonight & gone_before), lost_before)
        added = max(len(lost_tonight - gone_before), loss.lost - inherited)
        left_by_baseline = max(loss.out_of - inherited, 0)
        return is_large_loss(inherited, loss.out_of) and not is_large_loss(added, left_by_baseline)

    @functools.cached_property
    def _alive_in_baseline(self) -> set[ResultKey]:
        """Under tonight's names: the tests that ran, or that only the table kept from running."""
        names, alive = StoredRenames(self.night.runs), set()
        for record in self.earlier.records if self.earlier else ():
            if record.ran or record.was_deselected:
                alive.add(ResultKey(names.of(record.id), record.variant))
        return alive

    def night_to_store(self, losses: Sequence[Loss]) -> Night:
        """The night with all that it was held to, so that it gets the same verdict on its own.

        Each shard keeps the counts, and the first keeps the gone tests of them all.
        """
        failing = {loss.file for loss in losses if loss.is_problem}
        vanished = []
        for test in self._gone.owed:
            vanished.append(replace(test, tolerated=test.id.file not in failing))
        runs = []
        for run in self.night.runs:
            info = replace(run.info, known=dict(self.known), handed_on=())
            runs.append(replace(run, info=info, vanished=()))
        info = replace(runs[0].info, handed_on=tuple(self._gone.handed_on))
        runs[0] = replace(runs[0], info=info, vanished=vanished)
        return Night(runs)
