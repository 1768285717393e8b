"""The renames that a night has stored. Counts and earlier nights still have the old names."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from runner.model.ids import TestId
from runner.model.runs import Run


class StoredRenames:
    def __init__(self, runs: Sequence[Run]) -> None:
        self._new: dict[TestId, TestId] = {}
        by_night: dict[float, dict[str, str]] = defaultdict(dict)
        for earlier in itertools.chain.from_iterable(run.earlier for run in runs):
            for rename in earlier.renames:
                self._new[rename.old] = rename.new
                if rename.old.is_file:
                    by_night[earlier.started][rename.old] = rename.new
        self.files: dict[str, str] = {old: new for old, new in self._new.items() if old.is_file}
        self.files_by_night = [by_night[start] for start in sorted(by_night)]
        """The renamed files, the oldest renames first, since a file may be renamed twice."""

    def __bool__(self) -> bool:
        return bool(self._new)

    def of(self, test: TestId) -> TestId:
        """The test's id today. A test that a renamed file has lost takes the file's new name."""
        if test in self._new:
            return self._new[test]
        if test.file in self.files:
            return test.respelt(self.files[test.file] + test.removeprefix(test.file))
        return test
