"""`history show`: one test's past, or what has changed lately."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.history import DEFAULT_FILE, HistoryFile
from runner.commands.options.single import Page, one_of_the_formats
from runner.commands.steps.outputs import PAGE, require_safe_output
from runner.history.overview import Overview, overview_of
from runner.history.past_of_test import find_in_history, past_of
from runner.history.reader import History, open_history
from runner.model.ids import TestId
from runner.reports.history.as_json import one_test_as_json, overview_as_json
from runner.reports.history.text import one_test_as_text, overview_as_text
from runner.support.arguments import positional
from runner.support.console import say
from runner.support.errors import ExitStatus
from runner.support.files import write_atomically
from runner.support.stop import Stop

EXAMPLE = "history show test_linalg_ops --html history.html"


@dataclass(frozen=True, kw_only=True)
class HistoryShowOptions:
    test: Annotated[
        str | None,
        positional(
            "TEST",
            "a test's id, or a part of the id (default: an overview of all tests)",
            nargs="?",
        ),
    ]
    history: HistoryFile = DEFAULT_FILE
    format: Annotated[str, one_of_the_formats(("table", "json"))] = "table"
    html: Page = None


def main(options: HistoryShowOptions, stop: Stop) -> ExitStatus:
    require_safe_output(options, PAGE)
    with open_history(options.history) as history:
        if options.test:
            text = _show_test(options, history, find_in_history(history, options.test))
        else:
            text = _show_overview(options, history)
    # The history is closed first, or a slow reader of the output would hold up `history add`.
    say(text)
    return ExitStatus.PASS


def _show_overview(options: HistoryShowOptions, history: History) -> list[str]:
    overview = overview_of(history)
    if options.html:
        _write_page(options.html, history, overview)
    if options.format == "json":
        return [json.dumps(overview_as_json(overview), indent=1)]
    return list(overview_as_text(overview))


def _show_test(options: HistoryShowOptions, history: History, test: TestId) -> list[str]:
    if options.html:
        _write_page(options.html, history, overview_of(history), search=test)
    pasts = past_of(history, test)
    if options.format == "json":
        return [json.dumps(one_test_as_json(pasts), indent=1)]
    return list(one_test_as_text(pasts, history.series))


def _write_page(path: Path, history: History, overview: Overview, search: str = "") -> None:
    from runner.reports.html.history import page  # Most commands need no template engine.

    write_atomically(path, page(history, overview, search))
