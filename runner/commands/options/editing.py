"""`--write`, for the commands that edit the table."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.options.table import TableOptions
from runner.support.arguments import flag
from runner.support.console import Style, Styled, say
from runner.support.errors import UserError
from runner.support.files import shown
from runner.table.editor import Edits
from runner.table.loader import is_table_file
from runner.table.model import Rule

_MOST_DIFF_LINES = 1000
_DIFF_STYLES = {"+": Style.ADDED, "-": Style.REMOVED, "@": Style.FAINT}


@dataclass(frozen=True, kw_only=True)
class EditOptions(TableOptions):
    TITLE = "the table"
    write: Annotated[bool, flag("change the table (default: only print the diff)")] = False

    def table_file(self, named: Path | None, default_name: str) -> Path:
        """The file that is to get new entries."""
        path = named or self.table_folder / default_name
        if not is_table_file(path.absolute(), self.table_folder.absolute()):
            raise UserError(
                f"--into {path} would not be read as part of the table; name a .yaml file under "
                f"{self.table_folder}"
            )
        return path

    def owns(self, rule: Rule) -> bool:
        """Whether the rule is in the user's table. The sample's own table is never edited."""
        return rule.entry.path.absolute().parent.resolve().is_relative_to(self._resolved_folder)

    @functools.cached_property
    def _resolved_folder(self) -> Path:
        return self.table_folder.resolve()

    def apply(self, edits: Edits, remarks: Sequence[str]) -> None:
        """Print the diff and the remarks, and with `--write` change the table and its counts."""
        changes = edits.write(self.table_folder) if self.write else edits.changes()
        for change in changes:
            _say_diff(change.diff(), may_cut=self.write)
        for remark in remarks:
            say(remark)
        if not any(is_table_file(change.path, change.path.parent) for change in changes):
            say("The table needs no change.")
        if self.write:
            for change in changes:
                say(f"Wrote {shown(change.path)}.")
        elif changes:
            say("Nothing was changed; to apply this, run the command again with --write.")


def _say_diff(diff: str, *, may_cut: bool) -> None:
    lines = diff.split("\n")
    if may_cut and len(lines) > _MOST_DIFF_LINES:
        lines[_MOST_DIFF_LINES:] = [f"... and {len(lines) - _MOST_DIFF_LINES:,} more lines"]
    say([*(Styled(line, _DIFF_STYLES.get(line[:1], Style.PLAIN)) for line in lines), ""])
