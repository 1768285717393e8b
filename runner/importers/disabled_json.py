"""Upstream's disabled-tests JSON, as published and as `DISABLED_TESTS_FILE` holds it."""

import json
import re
from collections import Counter

from runner.importers.items import Item, SourceList
from runner.model.selectors import Selector
from runner.support.errors import UserError
from runner.support.text import count
from runner.table.conditions import Clause

_CONDITIONS = {
    word: Clause.of({fact: [value]})
    for fact, value, words in (
        ("os", "macos", "mac macos"),
        ("os", "windows", "win windows"),
        ("os", "linux", "linux"),
        ("platform", "rocm", "rocm"),
        ("platform", "xpu", "xpu"),
        ("suite", "dynamo", "dynamo dynamo_wrapped"),
        ("suite", "inductor", "inductor"),
        ("suite", "slow", "slow"),
    )
    for word in words.split()
}
_KEY = re.compile(r"(?P<name>.+) \((?P<path>[^()]*)\)")


def looks_like_it(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*["}]', text) or re.search(r'\)"\s*:\s*\[', text))


def read(name: str, text: str, found: SourceList) -> None:
    found.format = "disabled-tests JSON"
    try:
        pairs = json.loads(text, object_pairs_hook=list)
    except (json.JSONDecodeError, RecursionError) as error:
        place = f"{name}:{getattr(error, 'lineno', 1)}"
        raise UserError(
            f"{place}: not valid JSON ({getattr(error, 'msg', 'too deep')}); correct it"
        ) from None
    found.remark(
        "",
        "as upstream does, a class is taken as a prefix; a test's name is taken whole, although "
        "upstream also matches it before a dtype (--run or --pytorch finds those)",
    )
    if not all(isinstance(pair, tuple) for pair in pairs):
        raise UserError(f"{name} is a JSON list; give an object with a key for each test")
    seen: set[str] = set()
    tags: Counter[str] = Counter()
    for key, value in pairs:
        if key in seen:
            found.remark(name, f"duplicate key '{key}'; both values are imported")
        seen.add(key)
        if not (key.strip() and isinstance(value, list) and value and isinstance(value[-1], list)):
            found.drop(name, f"'{key}' is not a test with a list of platforms")
            continue
        words = [str(word).strip() for word in value[-1] if str(word).strip()]
        conditions = tuple(
            dict.fromkeys(_CONDITIONS[w.lower()] for w in words if w.lower() in _CONDITIONS)
        )
        unknown = [word for word in words if word.lower() not in (*_CONDITIONS, "asan")]
        if not conditions and "asan" in map(str.lower, words):
            found.drop(name, f"'{key}' is disabled only under ASAN, which is not a fact")
            continue
        tags.update(unknown)
        link = str(value[-2]).strip() if len(value) > 1 else ""
        issue = link if link.startswith("http") else ""
        reason = "; ".join(filter(None, ["Disabled", "" if issue else link, *unknown]))
        selector = _selector(key, name, found)
        found.items.append(Item(name, selector, reason, conditions or (Clause(),), issue=issue))
    for tag, number in tags.most_common():
        found.remark(
            name,
            f"'{tag}' is no platform; as upstream does, {count(number, 'entry', 'entries')} "
            "ignore it",
        )


def _selector(key: str, place: str, found: SourceList) -> Selector:
    match = _KEY.fullmatch(key.strip())
    if match is None:
        found.remark(place, f"'{key}' has no class, so it is imported for every class")
        return Selector("*", "", key.strip())
    test, path = match["name"].strip(), match["path"].strip()
    # A class made by `parameterized` may have dots of its own.
    cls = (
        path.removeprefix("__main__.") if path.startswith("__main__.") else path.rpartition(".")[2]
    )
    cls = cls.removesuffix(f".{test}")
    if not re.fullmatch(r"[\w.]+\.\w+", path):
        cls = cls.removeprefix("__main__").strip()
        found.remark(place, f"'{key}' is malformed; its class is taken to be {cls}")
    if "_npu" in test:  # such a class ends in NPU or in PRIVATEUSE1, whichever was set up first
        cls = re.sub(r"(NPU|PRIVATEUSE1)$", "", cls)
    return Selector("*", f"{cls}*", test)
