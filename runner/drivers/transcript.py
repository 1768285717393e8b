"""All that a launch has written so far: its log, and the journal of each test process."""

from pathlib import Path

from runner.drivers.launch import Launch
from runner.drivers.log import Log
from runner.store.folder import LOGS
from runner.store.journal import Journal


class Transcript:
    def __init__(self, launch: Launch, log: Log) -> None:
        self.launch, self.log = launch, log
        self.journals: dict[Path, Journal] = {}

    def advance(self) -> bool:
        """Read what is new, and say whether the tests have moved on. Mere output does not count."""
        before = self.log.current
        self.log.advance()
        for path in sorted(set(self.launch.folder.glob("*.jsonl")) - self.journals.keys()):
            self.journals[path] = Journal(path)
        news = [journal.advance() for journal in self.journals.values() if not journal.ended]
        return any(news) or self.log.current != before

    def journals_of(self, file: str | None) -> list[Journal]:
        """The journals of a file's processes, the earliest first."""
        journals = self.journals.values()
        return [journal for journal in journals if journal.opened and journal.opened.file == file]

    @property
    def journal(self) -> Journal | None:
        """The journal of the current file's latest process."""
        journals = self.journals_of(self.log.current)
        return journals[-1] if journals else None

    def runs_one_test_per_process(self, file: str | None) -> bool:
        """Whether PyTorch has started the file with `--subprocess`."""
        return any(journal.is_parent for journal in self.journals_of(file))

    def pointer(self, offset: int) -> str:
        """`logs/007.log:812` for an offset into the log."""
        return f"{LOGS}/{self.log.path.name}:{self.log.line_at(offset)}"
