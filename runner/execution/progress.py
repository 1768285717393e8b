"""Progress: a bar on a terminal, and elsewhere a plain line for each finished file."""

import os
import sys
import threading

from runner.drivers.launch import Launch
from runner.support.console import say
from runner.support.text import count, duration, one_line


class Progress:
    def __init__(self, title: str, files: int) -> None:
        self._files = files
        self._lock = threading.Lock()
        self._finished: set[str] = set()
        self._reported: set[tuple[int, str]] = set()
        self._tests: dict[int, int] = {}
        self._bar = None
        if sys.stderr.isatty() and not os.environ.get("CI"):
            from tqdm import tqdm

            layout = "{desc} {bar:20} {n_fmt}/{total_fmt} files [{elapsed}{postfix}]"
            self._bar = tqdm(desc=title, total=files, bar_format=layout, leave=False)

    def observe(self, launch: Launch) -> None:
        with self._lock:
            for file, section in launch.output.sections.items():
                is_new = section.end and (launch.number, file) not in self._reported
                if is_new and file in launch.watch.files:
                    self._reported.add((launch.number, file))
                    self._finish(launch, file)
            if self._bar is not None:
                self._tests[launch.number] = sum(len(journal.steps) for journal in launch.journals)
                now = [count(sum(self._tests.values()), "test"), launch.output.current]
                self._bar.n = len(self._finished)
                self._bar.set_postfix_str(one_line(", ".join(filter(None, now))))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _finish(self, launch: Launch, file: str) -> None:
        again = " again" if file in self._finished else ""
        self._finished.add(file)
        if self._bar is not None:
            return
        steps = [step for journal in launch.journals_of(file) for step in journal.steps]
        facts = [count(len(steps), "test")]
        if failed := sum(bool(step.finish.offset) for step in steps):
            facts.append(f"{failed:,} failed")
        if file in launch.watch.timeouts:
            facts.append("hung")
        elif launch.output.sections[file].failure is not None:
            facts.append("ended abnormally")
        start, end = launch.watch.times[file]
        position = f"[{len(self._finished)}/{self._files}]"
        say(f"{position} {file}{again}: {', '.join(facts)}, {duration(end - start)}")
