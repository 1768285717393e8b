"""A dump of a tracker's issues, each of which lists its failing tests under `Cases:`.

The dump is the JSON of `gh issue list --json number,title,body`, or text in which each issue starts
with a line `Issue #N: title`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from runner.importers.formats import issue_rows
from runner.importers.formats.issue_rows import BodyLine
from runner.importers.items import Reason, SourceList
from runner.support.errors import UserError

_HEADING = re.compile(r"^[^\S\n]*Issue[^\S\n]+#(?P<number>\d+):(?P<title>.*)", re.MULTILINE)
# JSON after a comment or a Markdown fence counts too, so that it is refused and not misread.
_JSON_START = re.compile(
    r'\s*(?:(?:```|//|#).*\s*)?(\[\s*\]\s*$|\[\s*\{|\{\s*"(body|number|title|url)"\s*:)'
)


class _JsonIssue(msgspec.Struct):
    number: int
    title: str
    body: str | None
    state: str = "open"
    url: str = ""
    html_url: str = ""
    """GitHub's REST API has the issue's page here, and its own address under `url`."""


@dataclass(frozen=True)
class _Issue:
    reason: Reason
    lines: list[BodyLine]


def looks_like_it(text: str) -> bool:
    if _JSON_START.match(text):
        return True
    first = _HEADING.search(text)
    return bool(first and (not text[: first.start()].strip() or issue_rows.has_header(text)))


def read(name: str, text: str, skip_list: SourceList) -> None:
    skip_list.format = "a dump of issues"
    issues = _in_json(name, text, skip_list) if _JSON_START.match(text) else _in_text(name, text)
    for issue in issues:
        before = skip_list.accounted_for
        issue_rows.read_body(issue.lines, issue.reason, skip_list, needs_header=True)
        if issue.reason.number and skip_list.accounted_for == before:
            skip_list.remark(name, f"issue #{issue.reason.number} lists no test under 'Cases:'")


def _in_json(name: str, text: str, skip_list: SourceList) -> Iterator[_Issue]:
    try:
        document = msgspec.json.decode(text, type=list[_JsonIssue] | _JsonIssue)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(
            f"{name} is not a whole list of issues ({error}); save it again with "
            "`gh issue list --json number,title,body,url`"
        ) from None
    for issue in document if isinstance(document, list) else [document]:
        place = f"{name}, issue #{issue.number}"
        if issue.state.lower() == "closed":
            skip_list.remark(place, "closed, so left out")
        else:
            reason = _reason(issue.number, issue.title, issue.html_url or issue.url)
            lines = [BodyLine(place, line) for line in (issue.body or "").splitlines()]
            yield _Issue(reason, lines)


def _in_text(name: str, text: str) -> list[_Issue]:
    issues = [_Issue(Reason.of("", name), [])]  # This one holds what precedes the first heading.
    for number, line in enumerate(text.split("\n"), 1):
        if heading := _HEADING.match(line):
            issues.append(_Issue(_reason(int(heading["number"]), heading["title"]), []))
        else:
            issues[-1].lines.append(BodyLine(f"{name}:{number}", line))
    return issues


def _reason(number: int, title: str, url: str = "") -> Reason:
    return Reason(" ".join(title.split()) or f"Issue #{number}", url or f"#{number}", number)
