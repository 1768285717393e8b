"""One HTML file that holds its own data, styles and script, and may load nothing else."""

import base64
import gzip
import hashlib
import itertools
import operator
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import jinja2
from markupsafe import Markup

from runner.model.codec import ENCODER
from runner.support.text import printable

_ASSETS = Path(__file__).parents[1] / "page"
_IMPORT = re.compile(r'^import \{[^}]*\} from "([^"]+)";\n', re.MULTILINE)
_Value = TypeVar("_Value", bound=Hashable)


@dataclass(frozen=True)
class Column(Generic[_Value]):
    """One value for each row of a page. A value that many rows share is stored only once."""

    values: list[_Value]
    codes: list[int]
    """For each row, the position of its value in `values`."""

    def as_json(self) -> dict[str, object]:
        """Each code is stored as the step from the one before. Those repeat, and so pack well."""
        steps = map(operator.sub, self.codes, itertools.chain([0], self.codes))
        return {"values": self.values, "steps": list(steps)}


def column_of(rows: Iterable[_Value]) -> Column[_Value]:
    # A value that is looked up for the first time gets the next number. With a million rows, it
    # matters that this loop runs in C.
    positions: dict[_Value, int] = defaultdict(itertools.count().__next__)
    codes = list(map(positions.__getitem__, rows))
    return Column(list(positions), codes)


def pack(value: object) -> Markup:
    """The value as gzipped JSON in base64, an alphabet in which no markup can hide."""
    data = gzip.compress(ENCODER.encode(value), compresslevel=5, mtime=0)
    return Markup(base64.b64encode(data).decode())


def render(
    name: str, columns: Mapping[str, Column[Any]], data: Mapping[str, object], **values: object
) -> str:
    """The page `name`, with `columns` and `data` for its script, and `values` for its template."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    sheets = (_ASSETS / "styles" / f"{sheet}.css" for sheet in ("theme", "frame", "parts", name))
    style = "".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    script = _with_imports(_ASSETS / name / "main.js", set())
    return environment.get_template(f"{name}.html").render(
        packed=pack({**data, "columns": {key: columns[key].as_json() for key in columns}}),
        style=Markup(style),
        style_hash=_hash(style),
        script=Markup(script),
        script_hash=_hash(script),
        **values,
    )


def _with_imports(module: Path, included: set[Path]) -> str:
    """A module's source after that of the modules which it imports, as a single module.

    A page on disk may not import other files. The modules therefore share one scope, in which two
    top-level definitions with the same name are a syntax error that the browser tests report.
    """
    if module in included:
        return ""
    included.add(module)
    source = module.read_text(encoding="utf-8")
    imported = [(module.parent / name).resolve() for name in _IMPORT.findall(source)]
    return "".join(_with_imports(path, included) for path in imported) + _IMPORT.sub("", source)


def _hash(text: str) -> Markup:
    """How a content security policy names the one inline script or style that it allows."""
    return Markup("sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode())
