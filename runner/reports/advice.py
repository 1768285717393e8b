"""The next step for each kind of finding, as a command that can be pasted."""

import functools
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from runner.assessment.findings import results_in
from runner.assessment.report import Report
from runner.judge.results import Result
from runner.judge.verdict import Status
from runner.model.coverage import Coverage
from runner.model.runs import RERUN, Run
from runner.model.shortcuts import Shortcut
from runner.operators.kernels.suspects import Suspect
from runner.reports.keywords import keyword_to_accept
from runner.support import program
from runner.support.files import shown
from runner.support.text import one_line

LONGEST_COMMAND = 100_000
"""A command that is cut short cannot be pasted, so a text that may hold one has this limit."""
_KERNEL_OUT = "test-results-kernel"


class NextStep(NamedTuple):
    """Such as `reproduce`, and the command that does so."""

    label: str
    command: str


@dataclass(frozen=True)
class Advice:
    """The user's own options, which the suggested commands need too."""

    table_options: Sequence[str] = ()
    target: Mapping[str, str] = field(default_factory=dict)
    """The options that name the PyTorch under test. A flag's value is empty."""
    paths: Sequence[Path] = ()
    """The paths that the user gave, if the runs were read from there."""
    history: Path | None = None
    merged: Path | None = None
    """The folder of the merged report. Only that report stores what its baseline showed."""

    def reproduce(self, report: Report, result: Result) -> str:
        """For a test that passed in a new process, the command looks for the test that broke it."""
        run = report.runs[result.run]
        variant = ["--variant", result.variant] if result.variant else []
        how = _how_to_reproduce(result, run)
        key = run.folder, run.info.id
        if key not in self._words_by_run:
            self._words_by_run[key] = self._one_path_of(run), self._target_options(run)
        path, options = self._words_by_run[key]
        return _command("repro", path, result.id, *variant, *how, *options)

    @functools.cached_property
    def _words_by_run(self) -> dict[tuple[Path, str], tuple[str, list[str]]]:
        """A cache of each run's path and options. Finding them takes a look at the disk, and a
        page has a command for each finding."""
        return {}

    def accept(self, report: Report, results: Sequence[Result]) -> str:
        """The command that lists these results in the table, and no other finding."""
        paths = self._paths_of(report.runs)
        keyword = keyword_to_accept(report, results)
        selection = ["-k", keyword] if keyword else []
        options = [*self._history_option, *self.table_options]
        return _command("add", *paths, *selection, *options, "--write")

    def accept_losses(self, *paths: Path) -> str:
        """The command that accepts the loss of tests which the runs in `paths` show."""
        folders = dict.fromkeys(map(_as_argument, paths))
        return _command("add", *folders, "--losses", *self.table_options, "--write")

    def accept_losses_of(self, report: Report) -> str:
        paths = self.paths or [run.folder for run in report.runs]
        merged = [self.merged] if self.merged else []
        return self.accept_losses(*paths, *merged)

    def prune(self, runs: Sequence[Run], *options: str) -> str:
        paths = self._paths_of(runs)
        sources = [*paths, *self._history_option, *_sample_option(runs)]
        return _command("prune", *sources, *self.table_options, *options)

    @property
    def _history_option(self) -> list[str]:
        return ["--history", shown(self.history)] if self.history else []

    def run_in_order(self, suite: str, files: Sequence[str], out: Path, runs: Sequence[Run]) -> str:
        """A run of whole files by one worker. It goes beside `out`, and so replaces no night."""
        folder = out.resolve().with_name(f"{out.resolve().name}-in-order")
        how = ["--jobs", "1", "--strict", "--out", _as_argument(folder), *_sample_option(runs)]
        return _command("run", suite, "--include", *files, *how, *self._target_options(runs[0]))

    def run_callers(self, report: Report, suspect: Suspect) -> str:
        """A run of the tests that call a kernel. Its own --out keeps the night intact."""
        runs = [report.runs[number] for number in suspect.runs]
        # These names may come from anybody's artifact, and must not be taken for options.
        suites = dict.fromkeys(_as_argument(Path(run.info.own_name)) for run in runs)
        coverage = Coverage.of(runs)
        words = [*suites, "--kernel", suspect.kernel]
        if files := coverage.included_files:
            words += ["--include", *(_as_argument(Path(file)) for file in files)]
        folders = [self.merged] if self.merged else self.paths or [run.folder for run in runs]
        for folder in dict.fromkeys(folders):
            words += ["--baseline", _as_argument(folder)]
        words += ["--out", _KERNEL_OUT, *_sample_option(runs)]
        if _sample_option(runs) and not coverage.narrowed_by:
            words.append("--full")
        return _command("run", *words, *self._target_options(runs[0]))

    def _target_options(self, run: Run) -> list[str]:
        """The user's own options, or else those of the run, where they mean something here."""
        target = self.target or _usable_here(run, self.paths)
        words = []
        for option, value in target.items():
            words += [option, value] if value else [option]
        return [*words, *self.table_options]

    def _paths_of(self, runs: Sequence[Run]) -> list[str]:
        paths = list(self.paths or (run.folder for run in runs))
        if self.merged and any(map(_has_evidence_from_earlier, runs)):
            paths.append(self.merged)
        return list(dict.fromkeys(map(_as_argument, paths)))

    def _one_path_of(self, run: Run) -> str:
        """The run's folder, unless the user named only some of the files in it."""
        if _lies_under(run.folder, self.paths):
            return _as_argument(run.folder)
        named = [path for path in self.paths if _lies_under(path, [run.folder])]
        if len(named) > 1 and self.merged:
            return _as_argument(self.merged)
        return _as_argument(named[0] if named else run.folder)

    def _finish(self, run: Run) -> str:
        """How to get the results that a run lacks."""
        folder = shown(run.folder)
        if run.info.reruns or Coverage.of([run]).is_rerun:
            return f"repeat the {RERUN}; if they stay missing, they may be gone, so run the suite"
        again = f"repeat the `run` of {folder}" if self.paths else "run the same command"
        return f"{again} with --resume; if they stay missing, read {folder}/logs"

    def steps(self, report: Report, status: Status) -> list[NextStep]:
        """What to do about all findings of one status."""
        if status is Status.XPASS:
            return []  # Each group of them has a step of its own.
        results = results_in(report.of(status))
        if status is Status.MISSING:
            return [NextStep("finish", self._finish(report.runs[results[0].run]))]
        steps = [NextStep("reproduce", self.reproduce(report, results[0]))]
        # Run alone, such a test passes. So it gets its own step even if another cause leads.
        in_order = next((result for result in results if result.fails_only_in_order), results[0])
        if in_order is not results[0]:
            steps.append(NextStep("reproduce", self.reproduce(report, in_order)))
        listable = [result for result in results if not result.shortcuts_to_blame]
        if status is Status.RECOVERED:  # Of the flakes that fail no run, one serves as an example.
            listable = list(filter(report.fails_the_gate, listable)) or listable[:1]
        if listable:
            label = "accept" if status is Status.REGRESSION else "as flaky"
            steps.append(NextStep(label, self.accept(report, listable)))
        return steps


def _how_to_reproduce(result: Result, run: Run) -> list[str]:
    """The option of `repro` without which the failure would not show."""
    if shortcuts := result.shortcuts_to_blame:
        return ["--warm"] if Shortcut.WARM in shortcuts else []
    if run.info.is_plain_junit:  # JUnit has no order.
        return []
    has_passed_alone = result.status is Status.RECOVERED and not result.id.is_file
    return ["--bisect"] if has_passed_alone or result.fails_only_in_order else []


def _sample_option(runs: Sequence[Run]) -> list[str]:
    return ["--sample"] if any(run.info.sample for run in runs) else []


def _has_evidence_from_earlier(run: Run) -> bool:
    return any(earlier.records or earlier.renames for earlier in run.earlier)


def _usable_here(run: Run, artifacts: Sequence[Path]) -> dict[str, str]:
    """The checkout and the interpreter of a stored run, if this machine has them.

    An artifact may come from anybody, so it cannot name a program that lies among the artifacts.
    """
    untrusted = [run.folder, *artifacts]
    usable = {}
    for option in ("--pytorch", "--python"):
        given = run.info.target.get(option, "")
        if not given or given.startswith("-") or not given.isprintable():
            continue
        path = Path(shutil.which(given) or given)
        # Both a link and what it leads to must lie elsewhere.
        is_foreign = _lies_under(path.parent, untrusted) or _lies_under(path, untrusted)
        if os.access(path, os.R_OK) and not is_foreign:
            usable[option] = given
    if usable and "--allow-version-mismatch" in run.info.target:
        usable["--allow-version-mismatch"] = ""
    return usable


def _lies_under(path: Path, folders: Sequence[Path]) -> bool:
    return any(path.resolve().is_relative_to(folder.resolve()) for folder in folders)


def _as_argument(folder: Path) -> str:
    path = shown(folder)
    return f"./{path}" if path.startswith("-") else path


def _command(*words: str) -> str:
    return program.command(*(one_line(word, LONGEST_COMMAND) for word in words))
