"""An entry as lines of YAML."""

import datetime
import json
import math
import re
import textwrap
from collections.abc import Mapping, Sequence

import yaml

from runner.model.selectors import EVERY_TEST, Selector
from runner.table.conditions import Clause
from runner.table.model import EntryFields

_WIDTH = 98


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)  # Indent a list under its key.


def _represent_clause(dumper: yaml.SafeDumper, clause: Clause) -> yaml.Node:
    pairs = {name: values[0] if len(values) == 1 else values for name, values in clause.tests}
    return dumper.represent_mapping("tag:yaml.org,2002:map", pairs, flow_style=True)


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    style = None if text.isprintable() else '"'  # Double quotes keep the text on one line.
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(Clause, _represent_clause)
_Dumper.add_representer(str, _represent_text)


def entry_lines(fields: EntryFields, selectors: Sequence[Selector]) -> list[str]:
    """The selectors must all have the same operators and dtypes, if they have any."""
    only = selectors[0].only
    is_everywhere = bool(only) and list(selectors) == [EVERY_TEST.limited_to(only)]
    entry = {
        "reason": fields.reason,
        "expect": fields.expect.value,
        "error": fields.errors[0] if len(fields.errors) == 1 else fields.errors,
        "when": fields.when,
        "unless": fields.unless,
        "issue": fields.issue,
        "owner": fields.owner,
        "added": fields.added and datetime.date.fromisoformat(fields.added),
    }
    lines = _dumped(entry)
    lines += _wrapped("ops", only.ops) + _wrapped("dtypes", only.dtypes)
    if not is_everywhere:
        tests = _dumped({"tests": [selector.node_id for selector in selectors]})
        lines += ["  tests:", *tests[1:]]  # The first line would start a new entry.
    return lines


def _dumped(entry: Mapping[str, object]) -> list[str]:
    """The keys that have a value, as one item of a YAML list."""
    given = [{key: value for key, value in entry.items() if value}]
    text = yaml.dump(given, Dumper=_Dumper, sort_keys=False, width=math.inf, allow_unicode=True)
    return text.splitlines()


def _wrapped(key: str, names: Sequence[str]) -> list[str]:
    """`key: [a, b, c]`, on as many lines as it needs."""
    if not names:
        return []
    return textwrap.wrap(
        f"[{', '.join(map(_quoted_if_needed, names))}]",
        _WIDTH,
        initial_indent=f"  {key}: ",
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def selector_text(selector: Selector) -> str:
    """A selector as one YAML value under `tests`."""
    return _quoted_if_needed(selector.node_id)


def _quoted_if_needed(text: str) -> str:
    is_plain = re.fullmatch(r"\w([\w./:*-]*\w)?", text)
    return text if is_plain else json.dumps(text, ensure_ascii=False)
