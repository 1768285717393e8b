"""A program may skip a test on some machines only, so its ids are never picked out of it."""

from pathlib import Path

import pytest

from runner.table.loader import table_files
from tests.support import write
from tests.unit.test_import import imported, selectors

PROGRAMS = {
    "python": 'slow_board = {\n  "a.py::test_a": "late",\n}\nnew_board = {"a.py::test_b": "odd"}',
    "python with results": 'small = {\n  "a.py::test_a": "an ERROR in setup",\n}',
    "python call": 'skip_on("arm", "a.py::test_a")',
    "nix": '{ off = lib.optionals isAarch64 [\n  "a.py::test_a"\n]; }',
    "yaml": "gfx942:\n  - a.py::test_a",
    "yaml records": "- test: a.py::test_a\n  arch: gfx942",
    "ini": "[windows]\na.py::test_a",
    "shell": "if on_arm; then\n  add_skip a.py::test_a\nfi",
    "shell array": "ARM=(\n  a.py::test_a\n)",
    "expectations": "[ linux ] a.py::test_a [ Skip ]",
    "conda": "- a.py::test_a\n- a.py::test_b  # [osx]",
    "headings": "On Windows:\na.py::test_a\n\nOn Linux:\na.py::test_b",
    "options in nix": 'flags = lib.optionals isAarch64 [ "--deselect=a.py::test_a" ];',
    "options in conda": "- pytest --deselect a.py::test_a  # [win]",
    "options in jinja": "{% if arm %}\npytest --deselect a.py::test_a\n{% endif %}",
    "options in make": "ifeq ($(ARCH),arm)\nFLAGS += --deselect a.py::test_a\nendif",
    "options in a workflow": "- if: matrix.arm\n  run: pytest --deselect a.py::test_a",
    "options in tox": "commands =\n  win: pytest --deselect a.py::test_a",
    "options in python": 'flags = ["--deselect", "a.py::test_a"] if ARM else []',
}


@pytest.mark.parametrize("language", PROGRAMS)
def test_a_program_is_refused_with_what_to_do(cli, language):
    done = cli("import", write("source", PROGRAMS[language]), "--write")
    assert done.status == 2
    assert "no importer understands it" in done.err
    assert "--when" in done.err
    assert table_files(Path("skiplists")) == []


@pytest.mark.parametrize(
    "text",
    [
        "These fail since Monday:\n\n1. a.py::test_a\n2. a.py::test_b (x = 3)",
        '"a.py::test_a",\n"a.py::test_b",',
        "# if in doubt, ask\n- [x] a.py::test_a\n- [ ] a.py::test_b - size = 0",
        "| Test | Why |\n|---|---|\n| a.py::test_a | slow |\n| a.py::test_b | wrong |",
    ],
)
def test_a_list_that_a_person_wrote_is_no_program(cli, text):
    imported(cli, write("source", text))
    assert selectors() == ["a.py::test_a", "a.py::test_b"]


def test_words_that_are_not_read_are_pointed_out(cli):
    out, _ = imported(cli, write("source", "Only on the small board\na.py::test_a"))
    assert "source:1: only the ids are read; if other words limit them, give --when" in out


def test_a_variable_that_only_some_machines_use_is_left_out(cli):
    script = """
        EVERYWHERE="--ignore a.py"
        ON_ARM=(
          --ignore b.py
        )
        if on_arm; then
          EVERYWHERE="$EVERYWHERE ${ON_ARM[@]}"
        fi
        pytest $EVERYWHERE
    """
    out, _ = imported(cli, write("ci.sh", script))
    assert selectors() == ["a.py"]
    assert "--ignore b.py: it depends on a shell condition" in out
