"""Progress: a bar on a terminal, and elsewhere a plain line for each finished file."""

import os
import sys
import threading

from runner.drivers.launch import Supervision
from runner.drivers.transcript import Transcript
from runner.model.secrets import masked
from runner.support.console import Style, Styled, say
from runner.support.text import count, duration, one_line


class Progress:
    def __init__(self, title: str, files: int, *, verbose: bool = False) -> None:
        self._files, self._verbose = files, verbose
        self._streamed: dict[int, int] = {}
        self._lock = threading.Lock()
        self._finished: set[str] = set()
        self._reported: set[tuple[int, str]] = set()
        self._tests: dict[int, int] = {}
        self._bar = None
        if sys.stderr.isatty() and not (verbose or os.environ.get("CI")):
            from tqdm import tqdm

            layout = "{desc} {bar:20} {n_fmt}/{total_fmt} files [{elapsed}{postfix}]"
            self._bar = tqdm(desc=title, total=files, bar_format=layout, leave=False)

    def observe(self, transcript: Transcript, supervision: Supervision, secrets: list[str]) -> None:
        number = transcript.launch.number
        with self._lock:
            if self._verbose:
                self._stream(transcript, secrets)
            for file, section in transcript.log.sections.items():
                if (
                    section.end
                    and file in supervision.files
                    and (number, file) not in self._reported
                ):
                    self._reported.add((number, file))
                    self._finish(transcript, supervision, file)
            if self._bar is not None:
                self._tests[number] = sum(len(j.steps) for j in transcript.journals.values())
                now = [count(sum(self._tests.values()), "test"), transcript.log.current]
                self._bar.n = len(self._finished)
                self._bar.set_postfix_str(one_line(", ".join(filter(None, now))))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _stream(self, transcript: Transcript, secrets: list[str]) -> None:
        """Print the log's new lines. Only whole ones, or half a secret could slip through."""
        number = transcript.launch.number
        with transcript.log.path.open("rb") as log:
            log.seek(self._streamed.get(number, 0))
            lines, newline, _ = log.read().rpartition(b"\n")
        if newline:
            self._streamed[number] = self._streamed.get(number, 0) + len(lines) + 1
            say(masked(lines.decode(errors="replace"), secrets))

    def _finish(self, transcript: Transcript, supervision: Supervision, file: str) -> None:
        again = " again" if file in self._finished else ""
        self._finished.add(file)
        if self._bar is not None:
            return
        journals = transcript.journals_of(file)
        facts = [count(sum(len(journal.steps) for journal in journals), "test")]
        if failed := sum(journal.failures for journal in journals):
            facts.append(f"{failed:,} failed")
        if file in supervision.timeouts:
            facts.append("hung")
        elif transcript.log.sections[file].failure is not None:
            facts.append("ended abnormally")
        start, end = supervision.times[file]
        position = f"[{len(self._finished)}/{self._files}]"
        line = f"{position} {file}{again}: {', '.join(facts)}, {duration(end - start)}"
        say(Styled(line, Style.PLAIN if len(facts) > 1 else Style.FAINT))
