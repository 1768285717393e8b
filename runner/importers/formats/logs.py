"""A log of pytest or run_test.py, or any ids with results. Only what failed or died is imported."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.importers.formats.pasted import first_other_line, item_for, sound_ids
from runner.importers.items import Item, Reason, SourceList
from runner.importers.mentions import BANNER, LoggedResult, Mention, find_mentions, plain_lines
from runner.model.selectors import Selector, glob
from runner.pytorch.roots import suite_file
from runner.support.text import count, some

_COLLECTED = re.compile(r"Running \d+ items in this shard")
_LAST_LINE = re.compile(
    r"\d+ (failed|passed|errors?)\b.* in [\d.]+s|Ran \d+ tests? in |Running test batch .* cost "
)
_FAILURE_LINE = re.compile(r"^\S* ?(FAILED|ERROR) .*\.py\b")
_FILE_STARTED = re.compile(r"Running (?P<file>[\w./-]+) \d+/\d+ \.\.\. ")
_FILE_FAILED = re.compile(r"(?<!\S)(?P<file>[\w./-]+) \d+/\d+ failed!\s*(?P<cause>.*)")
_COLLECTION_ERROR = re.compile(r"^\S* ?ERROR (?P<file>[\w./\\-]+\.py)(?: - (?P<cause>.*))?\s*$")
_CAUSE = re.compile(r"(?<!\S)(?:[\w.]+(?:Error|Exception):|Fatal Python error:) .*")


@dataclass(frozen=True)
class _FailedFile:
    file: str
    line: int
    cause: str
    """Empty if the log does not say why it failed."""


def looks_like_it(text: str) -> bool:
    if _COLLECTED.search(text) or any(_failed_files(plain_lines(text), roots=())):
        return True
    return any(mention.result and not mention.is_commented_out for mention in find_mentions(text))


def read(name: str, text: str, skip_list: SourceList) -> None:
    skip_list.format, skip_list.is_log = "a log", True
    lines = plain_lines(text)
    mentions = list(find_mentions(text, skip_list.roots))
    failed_files = list(_failed_files(lines, skip_list.roots))

    sound = sound_ids(name, _lines_about_failed_tests(lines, failed_files), mentions, skip_list)
    failures = _failures(name, sound, skip_list, is_kept_by_hand=_is_kept_by_hand(text, sound))
    skip_list.items += [item_for(mention, name) for mention in failures]
    last_failure_of = {failed.file: failed for failed in failed_files}
    for failed in last_failure_of.values():
        _add_file(name, failed, mentions, skip_list)

    after_last_result = lines[mentions[-1].line if mentions else 0 :]
    if first_other_line(lines, mentions) and not any(map(_LAST_LINE.search, after_last_result)):
        skip_list.doubt(name, "does not end with a summary, and may be cut short")


def _lines_about_failed_tests(lines: list[str], failed_files: list[_FailedFile]) -> list[str]:
    """The lines with all others made empty. Those are output, which may well name a test."""
    about_files = {failed.line for failed in failed_files}
    return [
        line if _FAILURE_LINE.search(line) and number not in about_files else ""
        for number, line in enumerate(lines, 1)
    ]


def _is_kept_by_hand(text: str, mentions: list[Mention]) -> bool:
    """Someone's list of ids may have a FAILED line pasted into it, and is a list all the same."""
    signs_of_output = (_COLLECTED, BANNER, _LAST_LINE, _FILE_STARTED)
    is_output = any(sign.search(text) for sign in signs_of_output)
    return not is_output and not any(mention.has_harmless_result for mention in mentions)


def _failures(
    name: str, mentions: list[Mention], skip_list: SourceList, *, is_kept_by_hand: bool
) -> list[Mention]:
    """One mention of each test whose last result is a failure. The other tests get a remark."""
    by_test: dict[Selector, list[Mention]] = {}
    for mention in mentions:
        by_test.setdefault(mention.selector, []).append(mention)
    failures = []
    left_out: dict[str, list[str]] = {"did not fail": [], "had no result": []}
    for selector, of_test in by_test.items():
        results = [mention.result for mention in of_test if mention.result]
        is_listed = is_kept_by_hand and any(mention.stands_alone for mention in of_test)
        if is_listed or (results and results[-1] is LoggedResult.FAILED):
            failures.append(max(of_test, key=_says_most))
        elif LoggedResult.FAILED in results:
            place = f"{name}:{of_test[-1].line}"
            skip_list.remark(place, f"left out {selector}: it passed on a retry")
        else:
            left_out["did not fail" if results else "had no result"].append(str(selector))
    for why, tests in left_out.items():
        if tests:
            skip_list.remark(
                name, f"left out {count(len(tests), 'test')} that {why}: {some(tests)}"
            )
    return failures


def _says_most(mention: Mention) -> tuple[bool, bool]:
    return mention.result is LoggedResult.FAILED, bool(mention.comment)


def _failed_files(lines: list[str], roots: Sequence[Path]) -> Iterator[_FailedFile]:
    """run_test.py may name a failed file long after its output, so each file's error is kept."""
    errors: dict[str, str] = {}
    running = ""
    for number, line in enumerate(lines, 1):
        if started := _FILE_STARTED.search(line):
            running = suite_file(started["file"], roots)
        elif failed := _FILE_FAILED.search(line):
            file = suite_file(failed["file"], roots)
            yield _FailedFile(file, number, failed["cause"].strip() or errors.get(file, ""))
            running = ""
        elif broken := _COLLECTION_ERROR.match(line):
            file = suite_file(broken["file"], roots)
            errors[file] = broken["cause"] or "An error in collection"
            yield _FailedFile(file, number, errors[file])
        elif running and (cause := _CAUSE.search(line)):
            errors[running] = cause[0]


def _add_file(
    name: str, failed: _FailedFile, mentions: list[Mention], skip_list: SourceList
) -> None:
    """Skip a failed file only if it died before its first test, so as to hide no healthy test."""
    place, file = f"{name}:{failed.line}", failed.file
    in_file = [mention for mention in mentions if glob(mention.selector.file, file)]
    results = {mention.result for mention in in_file if mention.result}
    if LoggedResult.FAILED in results:
        return  # The failure of that test explains the file's.
    if results:
        skip_list.drop(place, f"{file} failed outside its tests; to list it, use `run` and `add`")
    elif failed.cause:
        skip_list.items.append(Item(place, Selector(file), Reason.of(failed.cause, name)))
    else:
        skip_list.drop(place, f"{file} failed, but the log does not say where; give the whole log")
