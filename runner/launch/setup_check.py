"""Trying pytest before a run, so that a fault in the set-up gives exit status 2 at once, and not a
night of crashes."""

import json
import re
import tempfile
from pathlib import Path

from runner.attempts.job import Job
from runner.launch.plugin_path import install_plugin, plugin_flags
from runner.model.codec import ENCODER
from runner.model.records import Outcome
from runner.plugin import LISTING_OPTION, PACKAGE
from runner.plugin.config import FileConfig, PluginConfig
from runner.pytorch import environment
from runner.pytorch.preflight import WORKING_PYTEST, pip_install
from runner.pytorch.tree import OwnTree
from runner.store.junit import BrokenReport, read_junit
from runner.support.errors import UserError
from runner.support.files import shown, text_if_any
from runner.support.processes import Finished, capture
from runner.support.text import some

_SECONDS = 300
_MODULE = "test_torchgate_setup"
_FILE = f"{_MODULE}.py"
_CLASH = re.compile(r"conflicting option string|option names .* already added")
_ERROR_LINE = re.compile(r"(?im)^(?:E +|INTERNALERROR> )?(.*error.*:.+)$")
_LISTING = "files.json"
# The trial's test file. It is also loaded as a plugin, which keeps its tests whatever the user's -k
# and -m say. It keeps pytest from a conftest.py in the temporary folder, which anyone can write to.
_SOURCE = """\
"PYTEST_DONT_REWRITE"
import unittest, pytest

def pytest_collection(session):
    if session.config.args == [__name__]:
        session.config.pluginmanager._noconftest = True

@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(items):
    collected = list(items)
    yield
    items[:] = collected

class TestSetUp(unittest.TestCase):
    def test_fails(self): self.fail("as it should")
    def test_passes(self): pass
"""
_EXPECTED = {"test_fails": [Outcome.FAILED], "test_passes": [Outcome.PASSED]}


def check_pytest(job: Job) -> None:
    with tempfile.TemporaryDirectory(prefix="torchgate-") as name:
        folder = Path(name)
        answer = _start_pytest(job, folder)
        cause = job.secrets.masked(_last_error(answer))
        if _CLASH.search(cause):
            raise UserError(
                f"an installed pytest plugin defines an option a second time ({cause}); uninstall "
                "it, or switch it off with `-p no:NAME` in the suite's pytest_flags"
            )
        if answer.status != 0 and "INTERNALERROR" not in answer.output:
            raise UserError(
                f"pytest does not start in {shown(job.target.tree.tests)} ({cause}); correct the "
                "-k expression, the suite's pytest_flags, or that folder's conftest.py or settings"
            )
        if answer.status != 0 or not (job.suite.root or _outcomes(folder) == _EXPECTED):
            command = pip_install(job.target, *WORKING_PYTEST)
            raise UserError(
                f"pytest {job.target.torch.packages['pytest']} does not report a passing and a "
                f"failing test as it should ({cause}); run `{command}`"
            )
        if job.target.own_tree:
            _require_all_files(job, job.target.own_tree, folder / _LISTING)


def _last_error(answer: Finished) -> str:
    errors: list[str] = _ERROR_LINE.findall(answer.output)
    return errors[-1].strip() if errors else answer.last_line


def _require_all_files(job: Job, tree: OwnTree, listing: Path) -> None:
    """Refuse a suite that lacks a file which pytest would collect.

    A conftest or a plugin can make a test of any file, and pytest's settings do not show that.
    """
    known = {tree.path_of(file) for file in tree.files}
    lacking = []
    for path in map(Path, json.loads(text_if_any(listing) or "[]")):
        is_unknown = path not in known and path.is_relative_to(tree.root)
        if is_unknown and job.suite.files_in([tree.name_of(path)]):
            lacking.append(path.relative_to(tree.root).as_posix())
    if lacking:
        raise UserError(
            f"pytest would also run {some(lacking)} in {shown(tree.root)}, which suite "
            f"'{job.suite.name}' does not have; name such files in suites.yaml, as in "
            f"`files: ['*', '{lacking[0]}']`, or leave them out with `exclude`"
        )


def _start_pytest(job: Job, folder: Path) -> Finished:
    """Start pytest with the tree's conftest and settings.

    A team's own hooks may choke on a test from outside their tree. So under a root, pytest runs no
    test, and only lists the files that it would collect.
    """
    target, config = job.target, folder / "config.json"
    install_plugin(folder, None)
    (folder / _FILE).write_text(_SOURCE, encoding="utf-8")
    (folder / "log").touch()
    only = "" if job.suite.root else _MODULE
    config.write_bytes(
        ENCODER.encode(PluginConfig({_FILE: FileConfig()}, log=str(folder / "log"), only_file=only))
    )
    anchor = target.tree.path_of(target.tree.files[0] if job.suite.root else "conftest.py")
    arguments = ["-m", "pytest", str(anchor), f"-k={job.scope.keyword}", "-p", _MODULE]
    if job.suite.root:
        arguments += [
            "-p",
            f"{PACKAGE}.plugin.file_listing",
            f"{LISTING_OPTION}={folder / _LISTING}",
        ]
    else:
        # Given the file's path, pytest would list the whole temporary folder, which takes seconds.
        arguments += ["--pyargs", f"--junit-xml-reruns={folder / 'junit.xml'}"]
    arguments += [*plugin_flags(config, folder), *job.suite.pytest_flags]
    variables = job.variables
    variables |= environment.prepend(variables, "PYTHONPATH", folder)
    return capture(target.command(arguments, variables), _SECONDS)


def _outcomes(folder: Path) -> dict[str, list[Outcome]]:
    try:
        attempts = read_junit(folder / "junit.xml", _FILE).attempts
    except BrokenReport:
        return {}
    outcomes = {}
    for test, tried in attempts.items():
        outcomes[test.name] = [attempt.outcome for attempt in tried]
    return outcomes
