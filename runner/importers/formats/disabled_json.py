"""Upstream's disabled-tests JSON, as published and as `DISABLED_TESTS_FILE` holds it."""

import json
import re
from collections import Counter

from runner.importers.items import Disabled, Item, Reason, SourceList
from runner.support.errors import UserError
from runner.support.text import count
from runner.table.conditions import Clause

_CONDITIONS = {
    **dict.fromkeys(("mac", "macos"), Clause.of({"os": ["macos"]})),
    **dict.fromkeys(("win", "windows"), Clause.of({"os": ["windows"]})),
    "linux": Clause.of({"os": ["linux"]}),
    "rocm": Clause.of({"platform": ["rocm"]}),
    "xpu": Clause.of({"platform": ["xpu"]}),
    **dict.fromkeys(("dynamo", "dynamo_wrapped"), Clause.of({"suite": ["dynamo"]})),
    "inductor": Clause.of({"suite": ["inductor"]}),
    "slow": Clause.of({"suite": ["slow"]}),
}
_KEY = re.compile(r"(?P<name>.+) \((?P<path>[^()]*)\)")


def looks_like_it(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*["}]', text) or re.search(r'\)"\s*:\s*\[', text))


def read(name: str, text: str, skip_list: SourceList) -> None:
    skip_list.format = "disabled-tests JSON"
    try:
        pairs = json.loads(text, object_pairs_hook=list)
    except (json.JSONDecodeError, RecursionError) as error:
        place = f"{name}:{getattr(error, 'lineno', 1)}"
        raise UserError(
            f"{place}: not valid JSON ({getattr(error, 'msg', 'too deep')}); correct it"
        ) from None
    skip_list.remark(
        "",
        "a class is taken as a prefix, as upstream does. Upstream also disables a test's name with "
        "a dtype after it; to find those tests, give --run or --pytorch",
    )
    if not all(isinstance(pair, tuple) for pair in pairs):
        raise UserError(f"{name} is a JSON list; give an object with a key for each test")
    last = dict(pairs)
    unknown_words: Counter[str] = Counter()
    for key, value in pairs:
        if value is last[key]:
            unknown_words.update(_read_entry(name, key, value, skip_list))
        else:
            why = f"duplicate key '{key}'; as upstream does, only the last one counts"
            skip_list.leave_out(name, why)
    for word, number in unknown_words.most_common():
        skip_list.remark(
            name,
            f"'{word}' is no platform; as upstream does, it is ignored in "
            f"{count(number, 'entry', 'entries')}",
        )


def _read_entry(name: str, key: str, value: object, skip_list: SourceList) -> list[str]:
    """Import one `"test (module.Class)": [..., link, [platforms]]`.

    Returns the words among its platforms that are not platforms.
    """
    if not (isinstance(value, list) and value and isinstance(value[-1], list)):
        skip_list.drop(name, f"'{key}' is not a test with a list of platforms")
        return []
    if (match := _KEY.fullmatch(key.strip())) is None:
        skip_list.drop(name, f"'{key}' is not 'test (module.Class)', so it disabled nothing")
        return []
    words = [str(word).strip() for word in value[-1] if str(word).strip()]
    known = [_CONDITIONS[word.lower()] for word in words if word.lower() in _CONDITIONS]
    unknown = [word for word in words if word.lower() not in (*_CONDITIONS, "asan")]
    if not known and len(unknown) < len(words):
        skip_list.leave_out(name, f"'{key}' is disabled only under ASAN, which is not a fact")
        return []
    reason = _reason(str(value[-2]).strip() if len(value) > 1 else "", unknown)
    conditions = tuple(dict.fromkeys(known)) or (Clause(),)
    skip_list.items.append(Item(name, _target(match, name, skip_list), reason, conditions))
    return unknown


def _reason(link: str, unknown_words: list[str]) -> Reason:
    """Some lists have prose in place of the link, or among the platforms."""
    issue = link if link.startswith("http") else ""
    prose = [link] if link and not issue else []
    return Reason("; ".join(["Disabled", *prose, *unknown_words]), issue)


def _target(key: "re.Match[str]", place: str, skip_list: SourceList) -> Disabled:
    test, path = key["name"].strip(), key["path"].strip()
    if path.startswith("__main__."):
        cls = path.removeprefix("__main__.")  # A class made by `parameterized` may have dots.
    else:
        cls = path.rpartition(".")[2]
    cls = cls.removesuffix(f".{test}")
    if not re.fullmatch(r"[\w.]+\.\w+", path):
        cls = cls.removeprefix("__main__").strip()
        skip_list.remark(place, f"'{key[0]}' is malformed; its class is taken to be {cls}")
    # The class of an NPU test ends in NPU or in PRIVATEUSE1, depending on the order of set-up.
    if "_npu" in test and (stem := re.sub(r"(NPU|PRIVATEUSE1)$", "", cls)) != cls:
        return Disabled(test, (f"{stem}NPU", f"{stem}PRIVATEUSE1"))
    return Disabled(test, (cls,))
