"""Making an attempt of each crash, hang or other abnormal end of a test process."""

import re

from runner.drivers.launch import Hang
from runner.drivers.log import ProcessExit
from runner.drivers.transcript import Transcript
from runner.model.records import Attempt, Outcome
from runner.store.exit_statuses import exit_name, is_windows_crash
from runner.store.journal import Journal
from runner.store.outcomes import without_source
from runner.support.text import duration


class ExitReader:
    """Says from one file's section of the log how each of its processes ended."""

    def __init__(self, transcript: Transcript, file: str, status: int | None) -> None:
        """`status` is the exit status of the launch's command, or None if torchgate ended it."""
        self._transcript = transcript
        self._log = transcript.log
        self._status = status
        self._section = self._log.sections[file]
        self._has_parent = transcript.runs_one_test_per_process(file)
        self.end = self._section.end or self._log.size
        """The offset at which the file's section ends, so far."""

    @property
    def file_has_failed(self) -> bool:
        section, status = self._section, self._status
        # A file such as `doctests` runs inside run_test.py, so even an exit with 0 cuts it short.
        died_here = section.ended_with_launch and (bool(status) or not section.executed)
        return section.failure is not None or died_here

    def crash(self, journal: Journal, start: int, end: int) -> Attempt | None:
        """The crash of the process that wrote this stretch of the log. None if it ended well."""
        exit_ = self._exit_between(start, end)
        how = self._how(exit_)
        if journal.ended:  # pytest came to its own end.
            if journal.running:
                how = "pytest was interrupted"
            elif exit_:
                how += " after the last test"
            else:
                return None
        words, log = self._last_words(start, exit_.offset if exit_ else end)
        return Attempt(Outcome.CRASH, 0, f"crash ({how})\n{words}", log)

    def failure_outside_pytest(self, start: int) -> Attempt:
        """The failure of a file that no journal explains, such as an error at import."""
        exit_ = self._exit_between(start, self.end)
        how = self._how(exit_)
        words, log = self._last_words(start, exit_.offset if exit_ else self.end)
        was_killed = how.startswith("SIG") or (exit_ and is_windows_crash(exit_.status))
        if was_killed or self._section.failure is None:
            return Attempt(Outcome.CRASH, 0, f"crash ({how})\n{words}", log)
        if words.startswith("Traceback"):
            return Attempt(Outcome.ERROR, 0, without_source(words + "\n").strip(), log)
        cause = self._section.failure or f"failed outside any test ({how})"
        return Attempt(Outcome.ERROR, 0, f"{cause}\n{words}", log)

    def hang(self, hang: Hang) -> Attempt:
        where = "" if hang.test else ", outside any test"
        stacks = self._log.text(*hang.stacks).removeprefix("Fatal Python error: Aborted")
        message = f"timeout (no result after {duration(hang.seconds)}{where})\n{stacks.strip()}"
        log = self._transcript.pointer(hang.stacks[0])
        return Attempt(Outcome.TIMEOUT, hang.seconds, message, log)

    def _exit_between(self, start: int, end: int) -> ProcessExit | None:
        """The first failing exit that the log reports between two offsets.

        A test may print the same words as run_test.py. So an exit counts only if the file has
        failed, or if a `--subprocess` parent can have reported it.
        """
        has_failed = self._section.failure is not None
        for exit_ in self._section.exits:
            is_possible = self._has_parent if exit_.of_single_test else has_failed
            if is_possible and start <= exit_.offset < end:
                return exit_
        return None

    def _how(self, exit_: ProcessExit | None) -> str:
        """How a process ended, such as `SIGSEGV` or `exit status 1`."""
        if exit_:
            return exit_name(exit_.status)
        if named := re.search(r"SIG\w+", self._section.failure or ""):
            return named[0]
        if not self.file_has_failed:
            return "exit status 0"
        return "run_test.py ended" if self._section.failure is None else "a failing exit status"

    def _last_words(self, start: int, end: int) -> tuple[str, str]:
        """What a process printed last, and where the log has it."""
        words, offset = self._log.last_words(start, end)
        return words, self._transcript.pointer(offset)
