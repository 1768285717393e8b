"""`python -m tests.reference` writes docs/commands.md from the parser."""

import argparse

from runner.cli.parser import make_parser
from tests.support import ROOT

PAGE = ROOT / "docs/commands.md"
OPENING = """\
# Commands and options

`torchgate COMMAND --help` prints the same. Under nox, `nox -s SUITE -- OPTIONS` is `torchgate run`,
and `nox -s COMMAND -- ...` is any other command. A time `T` is written like `90`, `15m` or
`5h30m`.

| Variable | Effect |
|---|---|
| `PYTORCH_DIR` | The default for `--pytorch` |
| `TORCHGATE_PYTHON` | The default for `--python`, except on the sample |
| `TORCHGATE_CACHE` | The compile store, sample and fetched tests (default: `~/.cache/torchgate`) |
| `NO_COLOR`, `FORCE_COLOR` | Colour off or on. Terminals, GitHub, GitLab and Buildkite get it. |

For completion in bash or zsh, put this in the shell's start-up file:

```sh
eval "$(register-python-argcomplete torchgate)"
```
"""
# What the commands' examples need in order to run in `tests/docs`.
SCENE = """
<!-- $ mkdir skip_tests
echo 'skip_tests = {"common": {"nn": ["test_pool"]}}' >skip_tests/generic.py
torchgate plan default distributed --shards 1 --pytorch ../pytorch
torchgate run default distributed --shard 1/1 --plan plan.json --out artifacts
torchgate history add artifacts
for copy in test-results rocm-results cuda-results; do cp -r artifacts $copy; done -->
"""


def commands(parser):
    for action in parser._actions:
        for command in action.choices.values() if action.nargs == argparse.PARSER else ():
            yield from list(commands(command)) or [command]


def section(command):
    yield f"\n## {command.prog.removeprefix('torchgate ')}\n"
    yield f"{command.description[0].upper()}{command.description[1:]}.\n"
    yield f"```sh\n{command.epilog.splitlines()[-1].strip()}\n```\n"
    yield "| Argument | Meaning |\n|---|---|"
    for action in (action for group in command._action_groups for action in group._group_actions):
        if action.dest != "help" and action.help is not argparse.SUPPRESS:
            value = (action.metavar or "") + "..." * (action.nargs in ("+", "*"))
            words = f"{', '.join(action.option_strings)} {value}".strip().replace("|", "\\|")
            yield f"| `{words}` | {action.help} |"


def text():
    lines = [line for command in commands(make_parser()) for line in section(command)]
    return OPENING + SCENE + "".join(f"{line}\n" for line in lines)


if __name__ == "__main__":
    PAGE.write_text(text())
