"""Node ids as people paste them, and whole logs, of which only the failures are imported."""

import re

from runner.importers.items import Item, Reason, SourceList
from runner.importers.mentions import LoggedResult, Mention, find_mentions, plain_lines
from runner.model.selectors import Selector
from runner.support.text import count, some

_STARTED = re.compile(r"Running \d+ items in this shard")
_LOG_LINE = re.compile(rf"{_STARTED.pattern}|=== .+ ===|\d+ (failed|passed)\b.* in [\d.]+s")


def looks_like_it(text: str) -> bool:
    return any(find_mentions(text))


def is_log(text: str) -> bool:
    has_results = any(m.result and not m.is_commented_out for m in find_mentions(text))
    return has_results or bool(_STARTED.search(text))


def read(name: str, text: str, found: SourceList) -> None:
    found.format = "pasted node ids"
    mentions = _whole(name, text, found)
    if is_log(text):
        found.format = "a log"
        mentions = _failures(name, text, mentions, found)
    for mention in mentions:
        place = f"{name}:{mention.line}"
        found.items.append(Item(place, mention.selector, Reason.of(mention.comment, name)))


def read_ids(name: str, text: str, found: SourceList) -> list[Selector]:
    """Every id, whatever is said of its result. What is left out is remarked on in `found`."""
    return list(dict.fromkeys(mention.selector for mention in _whole(name, text, found)))


def _whole(name: str, text: str, found: SourceList) -> list[Mention]:
    """The ids that are whole. One that is damaged could name more tests than were meant."""
    mentions = list(find_mentions(text, found.roots))
    for mention in mentions:
        place = f"{name}:{mention.line}"
        if mention.is_commented_out:
            found.remark(place, f"commented out, so left out: {mention.selector}")
        elif mention.flaw and mention.result is not LoggedResult.OTHER:
            found.drop(place, f"{mention.selector} {mention.flaw}")
    # In a log, only a line about a failure can be an item.
    item = r"^\S* ?(FAILED|ERROR) .*\.py\b" if is_log(text) else r"\btest_\w|::|\.py\b"
    numbers = {mention.line for mention in mentions}
    for number, line in enumerate(plain_lines(text), 1):
        if number not in numbers and re.search(item, line) and not line.lstrip().startswith("# "):
            found.drop(f"{name}:{number}", f"no whole node id in '{line.strip()[:100]}'")
    return [mention for mention in mentions if not (mention.flaw or mention.is_commented_out)]


def _failures(name: str, text: str, mentions: list[Mention], found: SourceList) -> list[Mention]:
    """One mention of each test whose last result is a failure."""
    # A list that someone keeps by hand may have a FAILED line pasted among its ids.
    by_hand = not _LOG_LINE.search(text) and all(
        m.result is not LoggedResult.OTHER for m in mentions
    )
    by_test: dict[Selector, list[Mention]] = {}
    for mention in mentions:
        by_test.setdefault(mention.selector, []).append(mention)
    failures = []
    others: list[str] = []
    unknown: list[str] = []
    for selector, all_ in by_test.items():
        results = [mention.result for mention in all_ if mention.result]
        if results[-1:] == [LoggedResult.FAILED] or (by_hand and any(m.stands_alone for m in all_)):
            failures.append(
                max(all_, key=lambda m: (m.result is LoggedResult.FAILED, bool(m.comment)))
            )
        elif LoggedResult.FAILED in results:
            found.remark(f"{name}:{all_[-1].line}", f"left out {selector}: it passed on a retry")
        else:
            (others if results else unknown).append(str(selector))
    for tests, why in ((others, "did not fail"), (unknown, "had no result")):
        if tests:
            found.remark(name, f"left out {count(len(tests), 'test')} that {why}: {some(tests)}")
    return failures
