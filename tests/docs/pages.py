"""Reading the examples out of a page of the docs.

A page is one story, told in one shell, which starts in an empty folder. Its steps are:

- A `sh` block. Each of its commands must succeed.
- A `console` block, with commands after `$ `. A command must print what the page shows below it,
  or succeed if the page shows nothing. `...` stands for some lines, or for the end of a line.
- A block of another language whose first line is a comment with a file's name. It writes that file.
- `<!-- $ COMMANDS -->`, which sets the scene out of the reader's sight, and must succeed.

A block that the story cannot run follows `<!-- run by FILE -->`, which names the test or script
that does run it, or else `<!-- not run: REASON -->`.

The story runs on the stand-in for PyTorch, with the made-up tests of `resources/manual`. A page
with `<!-- examples: sample -->` runs on the sample instead. `$CLONE` is this repository.
"""

import re
from dataclasses import dataclass

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ON_THE_SAMPLE = "<!-- examples: sample -->"

_PART = re.compile(
    r"^<!-- \$ (?P<hidden>.*?) ?-->"
    r"|^(?P<excuse><!-- (?:run by|not run:) [^\n]* -->\n)?```(?P<language>\w+)\n(?P<body>.*?)^```",
    re.MULTILINE | re.DOTALL,
)
_FILE_NAME = re.compile(r"# (\S+\.\w+)\n")


@dataclass(frozen=True)
class Step:
    commands: str
    shown: str = ""
    """The output that the page shows."""


def steps_of(text):
    steps = []
    for part in _PART.finditer(text):
        if part["hidden"]:
            steps.append(Step(part["hidden"]))
        elif not part["excuse"]:
            steps += _steps_of_block(part["language"], part["body"])
    return steps


def _steps_of_block(language, body):
    if language == "sh":
        return [Step(body)]
    if language == "console":
        exchanges = re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]
        return [Step(*exchange.split("\n", 1)) for exchange in exchanges]
    if named := _FILE_NAME.match(body):
        path = named[1]
        return [Step(f"mkdir -p $(dirname {path})\ncat >{path} <<'END'\n{body}END")]
    return []
