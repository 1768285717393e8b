"""Changing the table's files in place. Whatever is not added or removed stays byte for byte."""

import hashlib
import os
import stat
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import filelock

from runner.model.selectors import OpFilter, Selector
from runner.support.document import LINE_BREAK
from runner.support.errors import UserError
from runner.support.files import TextFile, read_text, shown, write_atomically
from runner.table.diff import unified_diff
from runner.table.layout import Draft, Layout, NewNames
from runner.table.loader import TableFile
from runner.table.model import EntryFields, Rule, Table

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


@dataclass
class _FileEdits:
    removed: list[Rule] = field(default_factory=list)
    added: list[Draft] = field(default_factory=list)
    renamed: dict[Rule, NewNames] = field(default_factory=dict)
    narrowed: dict[Rule, OpFilter] = field(default_factory=dict)


class Edits:
    def __init__(self, after: "Edits | None" = None) -> None:
        """With `after`, these edits apply to the table that those earlier edits give."""
        self._earlier = after
        self._files: dict[Path, _FileEdits] = {}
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
        for unique in by_filter.values():
            self._of(path).added.append(
                Draft(fields, sorted(unique) if in_order else unique, in_order)
            )

    def rewrite(self, path: Path, edit: Callable[[str], str]) -> None:
        """Change a file that has no rules, such as one of `counts/`. `edit` is given its text."""
        self._rewrites[Path(shown(path))] = edit

    def _of(self, path: Path) -> _FileEdits:
        return self._files.setdefault(Path(shown(path)), _FileEdits())

    def applied_to(self, table: Table) -> Table:
        """The table as it would be with these edits. Nothing is written."""
        changes = {shown(change.path): change.rules for change in self.changes()}
        unchanged = (rule for rule in table.rules if rule.entry.file not in changes)
        changed = (rule for rules in changes.values() for rule in rules)
        return Table([*unchanged, *changed], table.counts)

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
        changes = {c.path: c for c in self._earlier.changes()} if self._earlier else {}
        for path, edits in self._files.items():
            if earlier := changes.get(path):
                original, text = earlier.original, earlier.text
            else:
                original = read_text(path) if path.exists() else TextFile("")
                text = original.text
            changes[path] = FileChange(path, original, *_edited(path, text, edits))
        for path, edit in self._rewrites.items():
            original = read_text(path) if path.exists() else TextFile("")
            changes[path] = FileChange(path, original, edit(original.text), [])
        return [change for change in changes.values() if change.text != change.original.text]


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


def _edited(path: Path, original: str, edits: _FileEdits) -> tuple[str, list[Rule]]:
    """A file's new text and rules. The text is read back, and must hold just what was meant."""
    before = TableFile(path, original)
    _require_standing([*edits.removed, *edits.renamed, *edits.narrowed], before, path)
    removed = {(rule.line, rule.column) for rule in edits.removed}
    renamed = {(rule.line, rule.column): names for rule, names in edits.renamed.items()}
    narrowed = {rule.entry.line: only for rule, only in edits.narrowed.items()}
    kept = [
        (selector._replace(only=narrowed.get(rule.entry.line, selector.only)), rule.entry.fields)
        for rule in before.rules
        if (rule.line, rule.column) not in removed
        for selector in _names_of(rule, renamed.get((rule.line, rule.column)))
    ]
    added = list(_not_yet_among(kept, edits.added))
    text = Layout(original).edited(before, removed, renamed, narrowed)
    if added:
        edited = before if text == original else TableFile(path, text)
        text = Layout(text).with_entries(edited, added)
    expected = Counter(kept)
    expected.update((selector, draft.fields) for draft in added for selector in draft.selectors)
    after = TableFile(path, text)
    if after.document.problems or expected != Counter(
        (rule.selector, rule.entry.fields) for rule in after.rules
    ):
        raise UserError(
            f"cannot edit {shown(path)} without changing more than is meant, so nothing was "
            "changed; write its entries as a block list, without YAML aliases, or edit it "
            "yourself"
        )
    return text, after.rules


def _names_of(rule: Rule, new: NewNames | None) -> tuple[Selector, ...]:
    if new is None:
        return (rule.selector,)
    return (*new.selectors, rule.selector) if new.keeps_old else new.selectors


def _require_standing(rules: list[Rule], file: TableFile, path: Path) -> None:
    standing = {(r.line, r.column, r.selector, r.entry.fields) for r in file.rules if rules}
    if any((r.line, r.column, r.selector, r.entry.fields) not in standing for r in rules):
        raise UserError(
            f"{shown(path)} was edited while torchgate was working, so nothing was written; run "
            "the command again"
        )


def _not_yet_among(
    lines: list[tuple[Selector, EntryFields]], drafts: list[Draft]
) -> Iterator[Draft]:
    def effect(fields: EntryFields) -> object:
        return fields.expect, fields.errors, fields.when, fields.unless

    present = {(selector, effect(fields)) for selector, fields in lines}
    for draft in drafts:
        if new := [s for s in draft.selectors if (s, effect(draft.fields)) not in present]:
            yield replace(draft, selectors=new)
