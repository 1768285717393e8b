"""The suites of one nox command. Each runs in a session of its own, and they end in one verdict."""

from collections.abc import Sequence
from pathlib import Path

from runner.assessment.joining import joined
from runner.assessment.report import Report, runs_in
from runner.commands.options.single import DEFAULT_OUT
from runner.commands.run import exit_status, require_a_match_in_some_suite, run_suites, void_suites
from runner.commands.run.options import RunOptions
from runner.commands.run.reruns import NothingToRerun
from runner.commands.steps.earlier import reading_history
from runner.execution.resumption import Resumption
from runner.judge.voiding import void_runs
from runner.reports import github, terminal
from runner.reports.publish import publish
from runner.reports.view import ReportView
from runner.store import folder as run_folder
from runner.store.page import PAGE, is_our_page
from runner.support.arguments import salvage
from runner.support.console import note, say
from runner.support.errors import ExitStatus, UserError
from runner.support.files import shown
from runner.support.stop import Stop


def void_earlier_verdicts(suites: Sequence[str], words: Sequence[str]) -> None:
    """Void all that a nox command is to replace, in case nox never gets to some of its sessions.

    `words` are the options for `run`, which may be wrong in any way.
    """
    if not {"-h", "--help", "--dry-run"}.isdisjoint(words):
        return
    given = salvage(words, "--out", "--shard", "--rerun")
    out = Path(given["--out"] or DEFAULT_OUT)
    if given["--rerun"]:  # A rerun needs the suites' own verdicts until it starts.
        void_runs(out, [])
    else:
        void_suites(out, suites, given["--shard"])


class NoxCommand:
    def __init__(self, *, may_merge: bool = True) -> None:
        self.suites: list[str] = []
        """All suites that the command names, whether or not their sessions have run yet."""
        self.idle: dict[str, str] = {}
        """The suites that had nothing to run, each with the reason."""
        self._may_merge = may_merge
        self._out = DEFAULT_OUT
        self._has_several_suites = False
        self._resumption = Resumption()
        self._views: list[ReportView] = []
        self._pages: list[Path] = []

    def expect(self, suites: Sequence[str]) -> None:
        self.suites = list(dict.fromkeys([*self.suites, *suites]))

    def run(self, options: RunOptions, stop: Stop) -> ExitStatus:
        """Run one session. This is called instead of the `main` of `run`."""
        self.expect(options.suites)
        self._out, self._has_several_suites = options.out, options.has_several_suites
        try:
            reports = run_suites(options, stop, self._deliver, self._resumption)
        except NothingToRerun:
            if {*options.suites, *self.idle}.issuperset(self.suites):
                raise  # No suite of this command has anything to run.
            reports = []
        if not options.dry_run:
            unused = set(options.suites) - _suites_in(reports)
            why = "--rerun" if options.rerun else "--include"
            self.idle |= dict.fromkeys(unused, f"{why} leaves this suite nothing to run")
        return exit_status(reports)

    def conclude(self) -> None:
        """Write the merged report and its page, and print the verdict.

        If no suite has a verdict, there is nothing to merge, and the earlier report stays void.
        """
        if not self._views:
            return
        reports = [view.report for view in self._views]
        if self._has_several_suites:
            require_a_match_in_some_suite(reports, self._out)
        accounted = {*self.idle, *_suites_in(reports)}
        absent = [
            f"the suite '{suite}' has no verdict, because its session was refused or nox stopped "
            "before it; see the messages above, and run it again"
            for suite in self.suites
            if suite not in accounted
        ]
        advice = self._views[-1].advice
        with reading_history(advice.history) as history:
            whole = ReportView(joined(reports, absent, history), advice)
        if not any(map(self._keeps_own_page, self._views)):
            self._publish(whole)
        if len(self.suites) == 1:
            say(terminal.summary(whole, self._pages))
        else:
            say(terminal.summary_of_suites(whole, reports, self._pages))

    def _deliver(self, view: ReportView, folder: Path) -> None:
        page = _page_in(folder) if self._keeps_own_page(view) else None
        self._pages += publish(view, folder, merged=False, page=page)
        github.announce(view)
        self._views.append(view)
        if len(self.suites) != 1:  # The summary of a lone suite waits for the page's address.
            say(terminal.summary(view))

    def _keeps_own_page(self, view: ReportView) -> bool:
        """A shard writes only its own folder, or CI jobs would overwrite each other's artifacts."""
        return not self._may_merge or any(run.info.shard for run in view.report.runs)

    def _publish(self, view: ReportView) -> None:
        """If another tool's files are in the way, the verdict is printed and not written."""
        out = self._out
        try:
            with run_folder.claim_for_merge(out):
                # The suites' folders have the JUnit. A CI system would count a copy of it twice.
                self._pages += publish(view, out, merged=True, page=_page_in(out), with_junit=False)
        except UserError as error:
            note(f"no merged report is written: {error}")


def _suites_in(reports: Sequence[Report]) -> set[str]:
    return {run.info.own_name for run in runs_in(reports)}


def _page_in(folder: Path) -> Path | None:
    page = folder / PAGE
    if page.exists() and not is_our_page(page):
        note(f"no page is written, because {shown(page)} is not torchgate's; move that file away")
        return None
    return page
