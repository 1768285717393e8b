"""`history show`: one test's past, or what has changed lately."""

import json
from dataclasses import dataclass
from typing import Annotated

from runner.commands.history import DEFAULT_FILE, HistoryFile
from runner.commands.lookup import find_test
from runner.commands.options.single import Page, one_of_the_formats
from runner.commands.outputs import PAGE, require_safe_output
from runner.history.file_marks import timelines_of
from runner.history.overview import Overview, overview
from runner.history.reader import History, open_history
from runner.history.timeline import Timeline
from runner.model.ids import TestId, file_name
from runner.reports import history as formats
from runner.support.arguments import positional
from runner.support.console import say
from runner.support.errors import ExitStatus
from runner.support.files import shown, write_atomically
from runner.support.stop import Stop

EXAMPLE = "history show test_linalg_ops --html history.html"


@dataclass(frozen=True, kw_only=True)
class Options:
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


def main(options: Options, stop: Stop) -> ExitStatus:
    require_safe_output(options, PAGE)
    with open_history(options.history) as history:
        records = _records_of(options.test, history) if options.test else None
        found = overview(history) if options.html or records is None else Overview([])
        if options.html:
            from runner.reports.html.history import page

            search = records[0].key.id if records else ""
            write_atomically(options.html, page(history, found, search))
        if options.format == "json":
            document = (
                formats.as_json(history, found)
                if records is None
                else [r.as_json() for r in records]
            )
            text = [json.dumps(document, indent=1)]
        elif records is None:
            text = list(formats.overview_as_text(history, found))
        else:
            text = list(formats.records_as_text(records, history.series))
    # The history is closed first, or a slow reader of the output would hold up `history add`.
    say(text)
    return ExitStatus.PASS


def _records_of(part: str, history: History) -> list[Timeline]:
    text = TestId(part.strip())
    rest = text.removeprefix(text.file)  # The file may be spelt in several ways.
    likely = list(history.ids_with(rest or text)) or list(history.ids_with(file_name(text)))
    test = find_test(part, likely or history.ids_with(""), shown(history.path))
    return list(timelines_of(history, test))
