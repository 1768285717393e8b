"""Colour, help and completion."""

import re

import pytest

from runner.cli.parser import command_module, make_parser
from runner.commands import COMMANDS
from tests.support import store_run, torchgate


@pytest.mark.parametrize(
    ("variables", "has_colour"),
    [
        ({}, False),
        ({"FORCE_COLOR": "1"}, True),
        ({"GITLAB_CI": "true"}, True),
        ({"FORCE_COLOR": "1", "NO_COLOR": "1"}, False),
    ],
)
def test_colour_is_ours_alone(cli, monkeypatch, variables, has_colour):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    store_run("run", {"test_a.py::test_\x1b[2Jx": "failed:\x1b[32mPASS\x9b0m"})
    done = cli("report", "run")
    assert (done.last_line == "\x1b[1;31mFAIL: 1 regression\x1b[0m") is has_colour
    assert set(re.findall("[\x1b\x9b](.*?m)", done.out)) <= {"[0m", "[1m", "[2m", "[1;31m", "[36m"}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_an_example_that_parses(cli, name):
    example = command_module(name).EXAMPLE
    assert cli(*name.split(), "--help").last_line == f"  torchgate {example}"
    assert make_parser().parse_args(example.split()).command.startswith(name)


def test_options_are_grouped(cli):
    headings = re.findall(r"^(\S.*):$", cli("run", "--help").out, re.MULTILINE)
    assert headings[2:] == ["running", "the PyTorch under test", "the table", "example"]


@pytest.mark.parametrize(
    ("line", "word"), [("run dis", "distributed"), ("history sh", "show"), ("probe --wa", "--warm")]
)
def test_completion(tmp_path, line, word):
    line, answer = f"torchgate {line}", tmp_path / "answer"
    shell = {"COMP_LINE": line, "COMP_POINT": str(len(line)), "_ARGCOMPLETE": "1"}
    torchgate(tmp_path, _ARGCOMPLETE_STDOUT_FILENAME=str(answer), **shell)
    assert answer.read_text().strip() == word
