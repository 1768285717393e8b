"""Collecting edits of the table's files, and writing them under a lock."""

import hashlib
import os
import stat
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import filelock

from runner.model.selectors import OpFilter, Selector
from runner.support.errors import UserError
from runner.support.files import TextFile, read_text, shown, write_atomically
from runner.support.yaml_tree import LINE_BREAK
from runner.table.diff import unified_diff
from runner.table.insertion import Draft
from runner.table.model import EntryFields, Rule, Table
from runner.table.text_edits import FileEdits, NewNames, edit_file

_SECONDS_FOR_THE_LOCK = 60


@dataclass(frozen=True)
class FileChange:
    path: Path
    original: TextFile
    text: str
    rules: list[Rule]
    """The rules of the new text."""

    def diff(self) -> str:
        name = shown(self.path)
        before, after = (LINE_BREAK.split(text) for text in (self.original.text, self.text))
        if not self.original.text:
            return "\n".join([f"--- /dev/null\n+++ {name}", *(f"+{line}" for line in after[:-1])])
        return "\n".join(unified_diff(before, after, name))

    def write(self) -> None:
        write_atomically(self.path, self.text.encode(self.original.encoding))


class Edits:
    """Changes to the table's files. Nothing is read or written until they are asked for."""

    def __init__(self, after: "Edits | None" = None) -> None:
        """With `after`, these edits apply to the table that those earlier edits give."""
        self._earlier = after
        self._files: dict[Path, FileEdits] = {}
        self._rewrites: dict[Path, Callable[[str], str]] = {}

    def remove(self, rule: Rule) -> None:
        self._of(rule.entry.path).removed.append(rule)

    def narrow(self, rule: Rule, only: OpFilter) -> None:
        """Keep only some of the operators and dtypes of a rule's entry, for all of its lines."""
        self._of(rule.entry.path).narrowed[rule] = only

    def rename(self, rule: Rule, selector: Selector, *, keeps_old: bool = False) -> None:
        """Give a line a new name. A line that is given several becomes several lines."""
        renamed = self._of(rule.entry.path).renamed
        known = renamed.get(rule, NewNames((), keeps_old))
        selector = selector.limited_to(rule.selector.only)
        selectors = tuple(dict.fromkeys((*known.selectors, selector)))
        renamed[rule] = NewNames(selectors, known.keeps_old or keeps_old)

    def add(
        self,
        path: Path,
        fields: EntryFields,
        selectors: Iterable[Selector],
        *,
        in_order: bool = False,
    ) -> None:
        """Add an entry at the end of the file, or `in_order` of its tests' names.

        Selectors that differ in their operators or dtypes get separate entries.
        """
        by_filter: dict[OpFilter, list[Selector]] = {}
        for selector in dict.fromkeys(selectors):
            by_filter.setdefault(selector.only, []).append(selector)
        for group in by_filter.values():
            draft = Draft(fields, sorted(group) if in_order else group, in_order)
            self._of(path).added.append(draft)

    def rewrite(self, path: Path, edit: Callable[[str], str]) -> None:
        """Change a file that has no rules, such as one of `counts/`. `edit` is given its text."""
        self._rewrites[Path(shown(path))] = edit

    def _of(self, path: Path) -> FileEdits:
        return self._files.setdefault(Path(shown(path)), FileEdits())

    def applied_to(self, table: Table) -> Table:
        """The table as it would be with these edits. Nothing is written."""
        changes = self.changes()
        changed_files = {shown(change.path) for change in changes}
        rules = [rule for rule in table.rules if rule.entry.file not in changed_files]
        for change in changes:
            rules += change.rules
        return Table(rules, table.counts)

    def write(self, folder: Path) -> list[FileChange]:
        """Apply the edits to the files as they are now, under a lock against other commands."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with _lock_for(folder):
                changes = self.changes()
                for change in changes:
                    _require_writable(change.path)
                for change in changes:
                    change.write()
                return changes
        except filelock.Timeout:
            raise UserError(
                "another command is changing the table; wait for it, then run this one again"
            ) from None
        except PermissionError as error:
            raise UserError(
                f"cannot change {shown(folder)}: {error.strerror}; make it writable"
            ) from None

    def changes(self) -> list[FileChange]:
        """What the edits make of the files as they are now."""
        earlier_changes = self._earlier.changes() if self._earlier else []
        changes = {change.path: change for change in earlier_changes}
        for path, edits in self._files.items():
            earlier = changes.get(path)
            original = earlier.original if earlier else _read_if_present(path)
            edited = edit_file(path, earlier.text if earlier else original.text, edits)
            changes[path] = FileChange(path, original, edited.text, edited.rules)
        for path, edit in self._rewrites.items():
            original = _read_if_present(path)
            changes[path] = FileChange(path, original, edit(original.text), [])
        return [change for change in changes.values() if change.text != change.original.text]


def _read_if_present(path: Path) -> TextFile:
    return read_text(path) if path.exists() else TextFile("")


def _lock_for(folder: Path) -> filelock.BaseFileLock:
    """A lock that the operating system releases however its holder ends.

    The lock's file can never be deleted safely, so it is kept out of the table, which is in git.
    """
    owner_and_table = os.fsencode(f"{Path.home()} {folder.resolve()}")
    name = f"torchgate-table-{hashlib.sha256(owner_and_table).hexdigest()[:16]}.lock"
    return filelock.FileLock(Path(tempfile.gettempdir(), name), timeout=_SECONDS_FOR_THE_LOCK)


def _require_writable(path: Path) -> None:
    if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise UserError(f"{shown(path)} is read-only; make it writable to change it")
