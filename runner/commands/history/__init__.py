"""`history`: keep the outcomes of many nights, and ask them."""

from pathlib import Path
from typing import Annotated

from runner.support.arguments import value

EXAMPLE = "history add test-results"
DEFAULT_FILE = Path("history.db")
HistoryFile = Annotated[Path, value("FILE", "the history (default: history.db)", Path)]
