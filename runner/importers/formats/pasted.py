"""Node ids as people paste them or keep them in a file."""

import re

from runner.importers import regexp
from runner.importers.items import Item, Reason, SourceList, excerpt
from runner.importers.mentions import Mention, find_mentions, plain_lines
from runner.importers.programs import require_a_list
from runner.model.selectors import Selector

_MEANT_AS_A_TEST = re.compile(r"\btest_\w|::|\.py\b")


def looks_like_it(text: str) -> bool:
    return regexp.SUFFIX in text or any(find_mentions(text))


def read(name: str, text: str, skip_list: SourceList) -> None:
    skip_list.format = "pasted node ids"
    lines = plain_lines(text)
    for index, line in enumerate(lines):
        if regexp.SUFFIX in line and not line.lstrip().startswith("#"):
            _add_regexp(name, index + 1, line, skip_list)
            lines[index] = ""
    mentions = list(find_mentions("\n".join(lines), skip_list.roots))
    require_a_list(name, lines, mentions)
    for mention in sound_ids(name, lines, mentions, skip_list):
        skip_list.items.append(item_for(mention, name))
    if number := first_other_line(lines, [mention for mention in mentions if mention.stands_alone]):
        place = f"{name}:{number}"
        skip_list.doubt(place, "holds text that is neither an id nor a # comment")
        skip_list.remark(place, "only the ids are read; if other words limit them, give --when")


def item_for(mention: Mention, name: str) -> Item:
    """`name` is that of the source."""
    return Item(f"{name}:{mention.line}", mention.selector, Reason.of(mention.comment, name))


def read_ids(name: str, text: str, skip_list: SourceList) -> list[Selector]:
    """Every sound id, whatever its result. Each id that is left out gets a remark."""
    mentions = list(find_mentions(text, skip_list.roots))
    # Among results, other lines are the tests' output, and were not meant as ids.
    lines = [] if any(mention.result for mention in mentions) else plain_lines(text)
    sound = sound_ids(name, lines, mentions, skip_list)
    return list(dict.fromkeys(mention.selector for mention in sound))


def sound_ids(
    name: str, lines: list[str], mentions: list[Mention], skip_list: SourceList
) -> list[Mention]:
    """The mentions that can be taken as they stand.

    A damaged id could name more tests than were meant, so it gets a remark. So does each of `lines`
    that seems to hold a test but has no id.
    """
    for mention in mentions:
        place = f"{name}:{mention.line}"
        if mention.is_commented_out:
            skip_list.remark(place, f"commented out, so left out: {mention.selector}")
        elif mention.flaw and not mention.has_harmless_result:
            skip_list.drop(place, f"{mention.selector} {mention.flaw}")
    with_ids = {mention.line for mention in mentions}
    for number, line in enumerate(lines, 1):
        if number not in with_ids and _MEANT_AS_A_TEST.search(line) and not _is_comment(line):
            skip_list.drop(f"{name}:{number}", f"no whole node id in '{excerpt(line)}'")
    return [mention for mention in mentions if mention.is_sound]


def first_other_line(lines: list[str], mentions: list[Mention]) -> int:
    """The number of the first line with words that is no comment and has none of `mentions`."""
    with_ids = {mention.line for mention in mentions}
    for number, line in enumerate(lines, 1):
        if number not in with_ids and re.search(r"\w", line) and not line.lstrip().startswith("#"):
            return number
    return 0


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("# ")


def _add_regexp(name: str, number: int, line: str, skip_list: SourceList) -> None:
    place = f"{name}:{number}"
    code, _, comment = line.strip().partition(f"{regexp.SUFFIX} ")
    if comment:
        code += regexp.SUFFIX
    try:
        target = regexp.parse_line(code, skip_list.roots)
    except ValueError as error:
        skip_list.drop(place, f"'{excerpt(code)}': {error}")
    else:
        skip_list.items.append(Item(place, target, Reason.of(comment.lstrip("# "), name)))
