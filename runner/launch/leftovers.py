"""Removing what a test process has left behind, while its launch goes on with other files."""

from pathlib import Path

import psutil

from runner.drivers.transcript import Transcript
from runner.plugin import warm
from runner.plugin.scratch import delete_folders
from runner.store.journal import Journal
from runner.support.processes import Child


class Leftovers:
    def __init__(self, transcript: Transcript, scratch: Path) -> None:
        """`scratch` is the launch's scratch folder."""
        self._transcript = transcript
        self._scratch = scratch
        self._ended_processes: set[Journal] = set()
        self._ended_files = 0

    def remove(self, child: Child) -> None:
        """If a test process or a file has ended since the last call, end what it left running."""
        has_a_process_ended, newest_pid = False, None
        for journal in self._transcript.journals.values():
            if not journal.opened or journal in self._ended_processes:
                continue
            if psutil.pid_exists(journal.opened.pid):
                newest_pid = journal.opened.pid
            else:
                has_a_process_ended = True
                self._ended_processes.add(journal)
                delete_folders(self._scratch, journal.opened.pid)

        # A file that does not reach pytest has no journal, so only the log tells of its end.
        ended_files = sum(bool(section.end) for section in self._transcript.log.sections.values())
        if has_a_process_ended or ended_files > self._ended_files:
            # An orphan that is younger than a living test process may belong to that process.
            child.end_orphans(older_than=newest_pid, spared_name=warm.SERVER_NAME)
        self._ended_files = ended_files
