"""What a run owes: the one answer to "was this run meant to hold this test?".

A run stores how its tests were chosen in a `Selection`, and in its `SuitePart`. Only this module
interprets them, so a new way to narrow a run is added here, and every command then takes account
of it.
"""

import functools
from collections.abc import Hashable, Iterable, Sequence

from runner.model.ids import TestId, part_of
from runner.model.plan import Plan, digest
from runner.model.runs import RERUN, Run, RunInfo, RunKind, Shard
from runner.model.selector_index import Index, index_of
from runner.model.selectors import OpFilter, Selector, glob


class Coverage:
    """What some runs of one suite, on one family of machines, owe between them.

    Every answer errs on the side of "not owed": a run is never blamed for a test, or taken as
    evidence about one, unless its options certainly included that test.
    """

    def __init__(self, infos: Iterable[RunInfo]) -> None:
        self._runs = [_OneRun(info) for info in infos]

    @classmethod
    def of(cls, runs: Iterable[Run]) -> "Coverage":
        return cls(run.info for run in runs)

    @property
    def narrowed_by(self) -> list[str]:
        """The options that leave out tests of the suite, such as `-k`. `--shard` is not one."""
        causes = []
        for run in self._runs:
            causes += run.narrowed_by
        return list(dict.fromkeys(causes))

    @property
    def is_rerun(self) -> bool:
        """Whether the runs have only what happened to be red in another run."""
        return RERUN in self.narrowed_by

    @property
    def absent_shards(self) -> list[Shard]:
        return _absent_shards(self._runs)

    @property
    def is_whole(self) -> bool:
        """Whether the runs owe every test of their suite."""
        return _are_all_shards([run for run in self._runs if not run.narrowed_by])

    def owes(self, test: TestId, seen_in: "Coverage | None" = None) -> bool:
        """Whether the runs were meant to hold the test, if it exists.

        Nothing stored says which tests a `-k` selects. But if the earlier runs `seen_in` held the
        test under the same `-k`, then it is selected here too.
        """
        passed = {run.test_filter for run in seen_in._runs} if seen_in else set()
        runs = [run for run in self._runs if run.selects(test, passed)]
        if any(run.has_share_with(test) for run in runs):
            return True
        if seen_in and seen_in.has_on_request(test.file):
            return False  # Only a run that asks for that file owes it.
        return self._owe_unlisted(test.file, runs)

    def owes_file(self, file: str) -> bool:
        """Whether the runs owe all of the suite's tests in a file, even in one that is gone."""
        runs = [run for run in self._runs if run.selects_all_of(file)]
        return _are_all_parts(file, runs) or self._owe_unlisted(file, runs)

    def owes_part_of(self, file: str) -> bool:
        """Whether the runs list the file, and leave out none of its tests except by sharding."""
        return any(file in run.info.files and run.selects_all_of(file) for run in self._runs)

    def has_on_request(self, file: str) -> bool:
        """Whether the file is no regular part of the suite, and ran because it was asked for."""
        return any(file in run.selection.on_request for run in self._runs)

    def has_finished(self, file: str) -> bool:
        """Whether the runs have no problem that may have kept tests of this file from them."""
        return all(run.has_finished(file) for run in self._runs)

    def has_all_of(self, selector: Selector) -> bool:
        """Whether the runs owed and finished every test of their suite that a selector names."""
        runs = [
            run for run in self._runs if run.looks_for(selector) and run.has_finished(selector.file)
        ]
        if "*" in selector.file:
            return _are_all_shards([run for run in runs if run.has_every_file])
        return _are_all_parts(selector.file, runs) or any(run.is_plain_junit for run in runs)

    def files_matching(self, pattern: str) -> list[str]:
        """The files that the runs list, among those that a selector's file pattern names."""
        files = []
        for run in self._runs:
            files += [file for file in run.info.files if glob(pattern, file)]
        return list(dict.fromkeys(files))

    def falls_short_of(self, plan: Plan | None) -> bool:
        """Whether a run was narrowed to less than its share of this plan, or of its own plan."""
        return any(run.falls_short_of(plan) for run in self._runs)

    @property
    def plan_id(self) -> str:
        """The id of the plan that the first run followed, if it had one."""
        return self._runs[0].selection.plan

    @property
    def choices(self) -> dict[str, object]:
        """Each choice of the first run's tests, under the name that messages use for it.

        The shards of one suite must agree in these choices, and so must a run and its `--resume`.
        """
        selection, part = self._runs[0].selection, self._runs[0].part
        return {
            "-k expression": selection.keyword,
            "--op": " ".join(selection.ops),
            "--dtype": " ".join(selection.dtypes),
            "--kernel": " ".join(selection.kernels),
            "--include": " ".join(selection.include),
            "--exclude": " ".join(selection.exclude),
            "plan": selection.plan,
            "part's definition": digest(part) if part.name else "",
            "list of files and flags": selection.files,
        }

    @property
    def narrowing(self) -> Hashable:
        """Equal for runs that were narrowed in the same way."""
        run = self._runs[0]
        selection = run.selection
        files = (selection.include, selection.exclude, selection.narrowed, run.part.files)
        return run.test_filter, run.op_filter, *files

    @property
    def search(self) -> Hashable:
        """The first run's `-k`, `--op`, `--dtype` and `--kernel`, which a suite may not match.

        None if it has none of them.
        """
        run = self._runs[0]
        search = (run.selection.keyword, run.op_option, run.selection.kernels)
        return search if any(search) else None

    @property
    def included_files(self) -> list[str]:
        """The files that `--include` named for any of the runs."""
        return sorted(set().union(*(run.selection.include for run in self._runs)))

    @property
    def op_filter(self) -> OpFilter:
        """The `--op` and `--dtype` of the first run."""
        return self._runs[0].op_option

    @property
    def is_whole_part(self) -> bool:
        """Whether the first run is of a suite with `part_of`, which nothing narrows further."""
        return bool(self._runs[0].part.name) and not self._runs[0].narrowing_options

    def _owe_unlisted(self, file: str, runs: Sequence["_OneRun"]) -> bool:
        """A file that no run lists is owed if the runs were to have every file of their suite."""
        if any(file in run.info.files for run in runs):
            return False
        return _are_all_shards([run for run in runs if run.would_list(file)])


class _OneRun:
    """The meaning of one run's `Selection`."""

    def __init__(self, info: RunInfo) -> None:
        self.info, self.selection, self.part = info, info.selection, info.part
        self.op_option = OpFilter(info.selection.ops, info.selection.dtypes)
        self.op_filter = info.part.narrow(self.op_option)
        self.is_plain_junit = info.kind is RunKind.JUNIT

    @functools.cached_property
    def narrowed_by(self) -> list[str]:
        part = [f"the part {self.part.name}"] if self.part.name else []
        return [*part, *self.narrowing_options]

    @functools.cached_property
    def narrowing_options(self) -> list[str]:
        selection, kind = self.selection, self.info.kind
        causes = {
            kind.value: kind in (RunKind.PROBE, RunKind.REPRO),
            "-k": selection.keyword,
            "--op": selection.ops,
            "--dtype": selection.dtypes,
            "--kernel": selection.kernels,
            "--include": selection.include or (selection.narrowed and kind is RunKind.LISTING),
            "--exclude": selection.exclude,
            "the sample's short suite": selection.narrowed and kind is RunKind.GATE,
        }
        return [*(cause for cause, applies in causes.items() if applies), *selection.stated]

    @functools.cached_property
    def test_filter(self) -> tuple[str, ...]:
        """Whatever leaves tests out in a way that their ids do not show. Empty if nothing does."""
        selection, kind = self.selection, self.info.kind
        stated = [cause for cause in selection.stated if cause != RERUN]
        if selection.kernels:  # Under another record, the same names stand for other tests.
            stated.append(f"--kernel {' '.join(selection.kernels)} {selection.kernel_choice}")
        # A repro, and a probe of skip decorators, do not store which tests they chose.
        is_untold = kind in (RunKind.PROBE, RunKind.REPRO) and not selection.selectors
        keywords = (self.part.keyword, selection.keyword)
        return tuple(filter(None, (*keywords, *stated, self.info.id if is_untold else "")))

    @functools.cached_property
    def has_every_file(self) -> bool:
        selection = self.selection
        is_narrowed = (
            selection.include or selection.exclude or selection.narrowed or self.part.files
        )
        return not (is_narrowed or self.is_plain_junit or RERUN in selection.stated)

    def would_list(self, file: str) -> bool:
        """Whether the run, or another of its shards, would have the file if it still existed."""
        selection = self.selection
        is_chosen = not (selection.include or selection.narrowed or self._runs_only_selectors)
        return is_chosen and self.part.has_file(file) and file not in selection.exclude

    def has_finished(self, pattern: str) -> bool:
        """Whether the run has no problem that may have kept tests of a matching file from it."""
        troubled = (problem.file for problem in self.info.problems)
        return not any(file is None or glob(pattern, file) for file in troubled)

    def has_share_with(self, test: TestId) -> bool:
        share = self.info.files.get(test.file)
        return share is not None and (share.parts == 1 or part_of(test, share.parts) == share.part)

    def selects(self, test: TestId, filters_passed: set[tuple[str, ...]]) -> bool:
        if self.test_filter and self.test_filter not in filters_passed:
            return False
        if self.op_filter and not self.op_filter.admits(test):
            return False
        return not self._runs_only_selectors or bool(self._index.matches(test))

    def selects_all_of(self, file: str) -> bool:
        if self.test_filter or self.op_filter:
            return False
        return not self._runs_only_selectors or file in self._selectors

    def looks_for(self, selector: Selector) -> bool:
        """Whether the run was to have every test that the selector names in the run's files."""
        if self.test_filter or not self.op_filter.includes(selector.only):
            return False
        if not self._selectors or not self._selectors.isdisjoint((selector.node_id, selector.file)):
            return True
        return any(
            asked.segments == selector.segments and asked.only.includes(selector.only)
            for asked in self._selectors_with_operators
        )

    def falls_short_of(self, plan: Plan | None) -> bool:
        if plan is None or self.selection.short_of_plan:
            return self.selection.short_of_plan
        # A plan for a part expects no more than that part.
        has_own_filter = any(cause != self.part.keyword for cause in self.test_filter)
        if has_own_filter or self.op_option or self._runs_only_selectors:
            return True
        shards, index = plan.suites.get(self.info.own_name, []), self.info.position.index
        planned = shards[index - 1] if index <= len(shards) else []
        lacks_a_file = any(piece.file not in self.info.files for piece in planned)
        return lacks_a_file and bool(self.narrowing_options)

    @functools.cached_property
    def _runs_only_selectors(self) -> bool:
        """A gate's own selectors do not narrow it: they define its suite, as in `multigpu`."""
        is_gate = self.info.kind is RunKind.GATE and RERUN not in self.selection.stated
        return bool(self._selectors) and not is_gate

    @functools.cached_property
    def _selectors(self) -> frozenset[str]:
        return frozenset(self.selection.selectors)

    @functools.cached_property
    def _selectors_with_operators(self) -> list[Selector]:
        return [selector for selector in map(Selector.of, self._selectors) if selector.only]

    @functools.cached_property
    def _index(self) -> Index[str]:
        return index_of(self._selectors)


def _absent_shards(runs: Sequence[_OneRun]) -> list[Shard]:
    total = max((run.info.position.count for run in runs), default=1)
    present = {run.info.position.index for run in runs}
    return [Shard(index, total) for index in range(1, total + 1) if index not in present]


def _are_all_shards(runs: Sequence[_OneRun]) -> bool:
    return _add_up((run.info.position.index, run.info.position.count) for run in runs)


def _are_all_parts(file: str, runs: Sequence[_OneRun]) -> bool:
    shares = (run.info.files[file] for run in runs if file in run.info.files)
    return _add_up((share.part, share.parts) for share in shares)


def _add_up(fractions: Iterable[tuple[int, int]]) -> bool:
    """Whether pairs such as (1, 2) and (2, 2) hold every part of some one division."""
    parts_by_total: dict[int, set[int]] = {}
    for part, total in fractions:
        parts_by_total.setdefault(total, set()).add(part)
    return any(len(parts) == total for total, parts in parts_by_total.items())
