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
from runner.scheduling.batch import Batch
from runner.scheduling.progress_lines import mishap_of, standing, summary, tests_collected
from runner.scheduling.rounds import Round
from runner.secrets.text import Secrets
from runner.support.console import Style, Styled, say
from runner.support.text import count, one_line

# A running file gets its first line after 30 s. The gaps then double, up to 5 minutes.
_FIRST_LINE_SECONDS, _MOST_SECONDS_BETWEEN_LINES = 30, 300
_REDRAW_SECONDS = 0.2


class Progress:
    def __init__(self, title: str, files: int, *, verbose: bool = False) -> None:
        self._files, self._verbose = files, verbose
        self._lock = threading.Lock()
        self._streamed: dict[int, int] = {}
        """For each launch: how much of its log has been printed."""
        self._running: dict[Round, float] = {}
        """Each file that is under way, with the time at which its next line is due."""
        self._ended: WeakSet[Round] = WeakSet()
        self._left: set[tuple[int, str]] = set()
        """Each launch and file whose end has been seen."""
        self._finished: set[str] = set()
        """The files that have had at least one round."""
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
            for file in transcript.log.sections:
                if file in batch.rounds:
                    self._follow(batch.rounds[file], transcript, supervision)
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

    def _follow(self, round_: Round, transcript: Transcript, supervision: Supervision) -> None:
        """Look at a file that a launch has reached. The last launch to leave it ends its round."""
        file, launch = round_.task.file, transcript.launch.number
        if round_ in self._ended or (launch, file) in self._left:
            return
        if not transcript.log.sections[file].end:
            self._running.setdefault(round_, time.monotonic() + _FIRST_LINE_SECONDS)
            return
        self._left.add((launch, file))
        if round_.has_ended:
            mishap = mishap_of(transcript, supervision, file)
            self._end(round_, tests_collected(transcript, file), mishap)

    def _end(self, round_: Round, collected: int, mishap: str) -> None:
        self._ended.add(round_)
        self._running.pop(round_, None)
        self._tests_of_ended += round_.done
        file = round_.task.file
        name = f"{file} again" if file in self._finished else file
        self._finished.add(file)
        if self._bar is None:
            counter = f"[{len(self._finished)}/{self._files}]"
            style = Style.PLAIN if round_.failed or mishap else Style.FAINT
            say(Styled(f"{counter} {name}: {summary(round_, collected, mishap)}", style))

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
