import re

import pytest

from tests.docs.outputs import shows
from tests.docs.pages import ON_THE_SAMPLE, PAGES, Step, steps_of
from tests.docs.shell import on_the_sample, on_the_stand_in, run_steps, went_as_shown
from tests.support import ROOT, needs_posix

STORIES = [page for page in PAGES if steps_of(page.read_text("utf-8"))]


@pytest.mark.slow
@needs_posix
@pytest.mark.parametrize("page", STORIES, ids=lambda page: page.stem)
def test_the_commands_of_a_page_do_what_it_shows(page, tmp_path):
    text = page.read_text("utf-8")
    steps = steps_of(text)
    variables = on_the_sample(tmp_path) if ON_THE_SAMPLE in text else on_the_stand_in(tmp_path)
    folder = tmp_path / "gate"
    folder.mkdir()

    wrong = []
    for step, printed in zip(steps, run_steps(steps, folder, variables), strict=True):
        print(f"$ {step.commands}\n{printed}")
        if not went_as_shown(step, printed):
            wrong.append(step.commands)
    assert wrong == []


def test_what_is_said_to_run_a_block_exists():
    for page in PAGES:
        for name in re.findall(r"^<!-- run by (\S+) -->", page.read_text("utf-8"), re.MULTILINE):
            assert (ROOT / name).is_file(), f"{page.name}: {name}"


def test_a_page_is_read_as_steps():
    page = (
        "<!-- $ touch a -->\n"
        "```console\n$ ls\na\n$ rm a\n```\n"
        "<!-- not run: it needs a network -->\n```sh\ncurl\n```\n"
        "```yaml\nversion: 1\n```\n"
    )
    assert steps_of(page) == [Step("touch a"), Step("ls", "a\n"), Step("rm a")]


@needs_posix
def test_a_failure_in_the_middle_of_a_block_is_noticed(tmp_path):
    step = Step("true\nfalse\ntrue\n")
    [printed] = run_steps([step], tmp_path, {})
    assert not went_as_shown(step, printed)


@pytest.mark.parametrize(
    ("shown", "is_right"),
    [
        ("smoke 9 s\n2 failed\nFAIL", True),
        ("...\nFAIL", True),
        ("smoke ...\n...", True),
        ("smoke 9 s\nFAIL", False),
        ("...\n3 failed\n...", False),
        ("FAIL\n...", False),
    ],
)
def test_output_may_differ_only_in_what_varies_or_is_cut(shown, is_right):
    assert shows(shown, "smoke   12 s\n\n2 failed\nnox > done\nFAIL\n") is is_right
