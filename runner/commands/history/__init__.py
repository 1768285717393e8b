"""`history`: keep the outcomes of many nights, and look things up in them."""

from pathlib import Path
from typing import Annotated

from runner.support.arguments import value

EXAMPLE = "history add test-results"
DEFAULT_FILE = Path("history.db")


def _history_path(text: str) -> Path:
    if Path(text) == Path(":memory:") or text.startswith("file:"):
        raise ValueError(f"SQLite does not take '{text}' for a file's name; give a plain path")
    return Path(text)


HistoryFile = Annotated[
    Path, value("FILE", "the history file (default: history.db)", _history_path)
]
