"""Showing progress.

A terminal gets a bar. Any other output gets a line for each finished file, and now and then a line
for each file that is taking long.
"""

import os
import sys
import threading
import time
from weakref import WeakSet

from runner.drivers.launch import Supervision
from runner.drivers.transcript import Transcript
from runner.scheduling.batches import Batch
from runner.scheduling.rounds import Round
from runner.secrets.text import Secrets
from runner.support.console import Style, Styled, say
from runner.support.text import count, duration, one_line

# A running file gets its first line after 30 s. The gaps then double, up to 5 minutes.
_FIRST_LINE_SECONDS, _MOST_SECONDS_BETWEEN_LINES = 30, 300
_REDRAW_SECONDS = 0.2
_SLOW_TEST_SECONDS = 20


class Progress:
    def __init__(self, title: str, files: int, *, verbose: bool = False) -> None:
        self._files, self._verbose = files, verbose
        self._lock = threading.Lock()
        self._streamed: dict[int, int] = {}
        """For each launch: how much of its log has been printed."""
        self._running: dict[Round, float] = {}
        """Each file that is under way, with the time at which its next line is due."""
        self._ended: WeakSet[Round] = WeakSet()
        self._reported: set[tuple[int, str]] = set()
        """Each launch and file whose end has been seen."""
        self._finished: set[str] = set()
        self._tests_of_ended = 0
        self._next_redraw = 0.0
        self._bar = None
        if sys.stderr.isatty() and not (verbose or os.environ.get("CI")):
            from tqdm import tqdm

            layout = "{desc} {bar:10} {n_fmt}/{total_fmt} files [{elapsed}{postfix}]"
            self._bar = tqdm(desc=title, total=files, bar_format=layout, leave=False)

    def observe(
        self, batch: Batch, transcript: Transcript, supervision: Supervision, secrets: Secrets
    ) -> None:
        with self._lock:
            if self._verbose:
                self._stream(transcript, secrets)
            for file, section in transcript.log.sections.items():
                if file not in batch.rounds or (transcript.launch.number, file) in self._reported:
                    continue
                round_, _ = batch.rounds[file]
                if section.end:
                    self._reported.add((transcript.launch.number, file))
                    mishap = _mishap(transcript, supervision, file)
                    self._finish(round_, _collected(transcript, file), mishap)
                elif round_ not in self._ended:
                    self._running.setdefault(round_, time.monotonic() + _FIRST_LINE_SECONDS)
            if self._bar is None:
                self._tell_of_long_files()
            else:
                self._redraw()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _stream(self, transcript: Transcript, secrets: Secrets) -> None:
        """Print the log's new lines. Only whole lines are printed, since half a secret is not
        masked."""
        number = transcript.launch.number
        with transcript.log.path.open("rb") as log:
            log.seek(self._streamed.get(number, 0))
            lines, newline, _ = log.read().rpartition(b"\n")
        if newline:
            self._streamed[number] = self._streamed.get(number, 0) + len(lines) + 1
            say(secrets.masked(lines.decode(errors="replace")))

    def _finish(self, round_: Round, collected: int, mishap: str) -> None:
        """One launch is done with the round's file. If it was the last, the file gets its line."""
        if round_ in self._ended or not round_.has_ended:
            return
        self._ended.add(round_)
        self._running.pop(round_, None)
        file = round_.task.file
        again = " again" if file in self._finished else ""
        self._finished.add(file)
        self._tests_of_ended += round_.done
        if self._bar is None:
            summary = _summary(round_, collected, mishap)
            line = f"[{len(self._finished)}/{self._files}] {file}{again}: {summary}"
            say(Styled(line, Style.PLAIN if round_.failed or mishap else Style.FAINT))

    def _tell_of_long_files(self) -> None:
        now = time.monotonic()
        for round_, due in self._running.items():
            if now >= due and round_.workers:
                self._running[round_] = now + min(round_.seconds, _MOST_SECONDS_BETWEEN_LINES)
                say(Styled(f"      {standing(round_)}", Style.FAINT))

    def _redraw(self) -> None:
        """Show the run's totals, and the file that has the most left to do."""
        if self._bar is None or time.monotonic() < self._next_redraw:
            return
        self._next_redraw = time.monotonic() + _REDRAW_SECONDS
        running = [round_ for round_ in self._running if round_.workers]
        done = self._tests_of_ended + sum(round_.done for round_ in running)
        longest = max(running, key=lambda round_: round_.seconds_left or 0, default=None)
        facts = [standing(longest)] if longest else []
        facts.append(f"{count(done, 'test')} in all")
        self._bar.n = len(self._finished)
        self._bar.set_postfix_str(one_line("; ".join(facts)))


def _summary(round_: Round, collected: int, mishap: str) -> str:
    """Such as `9,310 tests, 3 failed, 41 min, shared by 4 workers`."""
    only_collected = collected and not round_.done
    workers = sum(bool(pace.done) for pace in round_.paces)
    facts = [
        f"{count(collected, 'test')} collected" if only_collected else count(round_.done, "test"),
        f"{round_.failed:,} failed" if round_.failed else "",
        mishap,
        duration(round_.seconds),
        f"shared by {workers} workers" if workers > 1 else "",
    ]
    return ", ".join(filter(None, facts))


def standing(round_: Round) -> str:
    """Such as `test_ops.py: 1,204 of 9,310 tests, 3 failed, about 12 min left on 4 workers`."""
    if not round_.total:
        return f"{round_.task.file}: starting"
    facts = [f"{round_.done:,} of {count(round_.total, 'test')}", f"{round_.failed:,} failed"]
    slowest = round_.slowest
    is_slow = not slowest.is_over and slowest.running_seconds >= _SLOW_TEST_SECONDS
    if is_slow:
        facts.append(f"{one_line(slowest.running)} has run for {duration(slowest.running_seconds)}")
    left = round_.seconds_left
    # Once a single test has taken longer than all that was to come, the estimate is worthless.
    if left is not None and not (is_slow and slowest.running_seconds > left):
        shared = f" on {round_.workers} workers" if round_.workers > 1 else ""
        facts.append(f"about {duration(left)} left{shared}")
    return f"{round_.task.file}: {', '.join(facts)}"


def _collected(transcript: Transcript, file: str) -> int:
    journals = transcript.journals_of(file)
    return max((journal.collected.total for journal in journals if journal.collected), default=0)


def _mishap(transcript: Transcript, supervision: Supervision, file: str) -> str:
    if file in supervision.timeouts:
        return "hung"
    if transcript.log.sections[file].failure is None:
        return ""
    has_collected = any(journal.collected for journal in transcript.journals_of(file))
    return "ended abnormally" if has_collected else "failed before its first test"
