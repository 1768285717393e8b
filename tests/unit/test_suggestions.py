import pytest

from runner.support.errors import closest
from tests.support import write


@pytest.mark.parametrize(
    ("word", "choice", "meant"),
    [
        ("exlude", "exclude", "exclude"),
        ("excludes", "exclude", "exclude"),
        ("include", "exclude", None),
        ("includes", "exclude", None),
        ("--exclude", "--include", None),
    ],
)
def test_a_guess_is_never_the_opposite_of_the_word(word, choice, meant):
    assert closest(word, [choice]) == meant


def test_include_in_a_suite_leads_to_files(cli):
    write("skiplists/suites.yaml", "version: 1\nsuites:\n  smoke:\n    include: [test_nn.py]\n")
    assert "unknown key 'include'; use one of: files, exclude" in cli("check").out
