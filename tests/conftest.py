import compileall
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from runner.cli import main
from runner.pytorch import sample
from tests import support
from tests.support import OUTSIDE, Done

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--warm", action="store_true", help="pass --warm wherever tests are run")


def pytest_configure(config):
    support.Project.is_warm = config.option.warm
    # As pip does. Otherwise each of some hundred runs would compile the plugin again.
    compileall.compile_dir(support.ROOT / "runner", quiet=1)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """torchgate in this process, in an empty folder with an empty table."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "skiplists").mkdir()
    monkeypatch.setattr("runner.launch.compile_store.cache_folder", lambda: tmp_path / "cache")
    for name in OUTSIDE:
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        done = Done(status, *capsys.readouterr())
        print(done.text)
        return done

    return run


@pytest.fixture(scope="session")
def pytorch(tmp_path_factory):
    """A copy of the real tree, with the fault files, and its interpreter."""
    if "TORCHGATE_TEST_TREE" in os.environ:
        source, python = (Path(os.environ[f"TORCHGATE_TEST_{n}"]) for n in ("TREE", "PYTHON"))
    else:
        installed = sample.install()
        source, python = installed.tree, installed.python
    tree = tmp_path_factory.mktemp("pytorch") / "a tree"
    shutil.copytree(source, tree, ignore=shutil.ignore_patterns("test-reports"))
    support.copy_resources("faults", tree / "test")
    return tree, python


@pytest.fixture
def project(new_project):
    return new_project()
