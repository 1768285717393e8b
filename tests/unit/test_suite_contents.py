"""Which files and tests a suite has, as far as that is read from a tree without running it."""

from pathlib import Path

import pytest

from runner.pytorch import environment
from runner.pytorch.checkout import Checkout
from runner.pytorch.multi_device import multi_device_tests
from runner.pytorch.suite_files import suite_files
from runner.pytorch.suites import BUILT_IN
from runner.pytorch.tree import OwnTree
from runner.support.errors import UserError
from tests.support import write

FILES = "test_a.py gemm_test.py check_b.py helper.py deep/test_c.py deep/cases.yaml test_d.json"
USUAL = "deep/test_c.py gemm_test.py test_a.py"


@pytest.fixture
def root(tmp_path):
    for name in FILES.split():
        write(tmp_path / "root" / name, '""">>> 1\n1"""' if name == "helper.py" else "")
    return tmp_path / "root"


@pytest.mark.parametrize(
    ("name", "settings", "files"),
    [
        ("pytest.ini", "", USUAL),
        ("pytest.ini", "[pytest]\npython_files =\n  check_*.py\n  *_a.py", "check_b.py test_a.py"),
        ("../tox.ini", "[pytest]\npython_files = deep/*.py", "deep/test_c.py"),
        ("setup.cfg", "[tool:pytest]\ntestpaths = de* helper.py", "deep/test_c.py helper.py"),
        ("../setup.cfg", "[tool:pytest]\ntestpaths = root/deep", USUAL),
        ("pytest.toml", "[pytest]\ntestpaths = ['gone']", USUAL),
        ("pyproject.toml", "[tool.pytest]\npython_files = ['check_*']", "check_b.py"),
        (
            "pyproject.toml",
            "[tool.pytest.ini_options]\naddopts = '-o python_files=h*'",
            "helper.py",
        ),
        ("pytest.ini", "[pytest]\naddopts = -x --doctest-modules", f"{USUAL} helper.py"),
    ],
)
def test_a_roots_files_are_those_that_pytests_settings_name(root, name, settings, files):
    write(root / name, settings)
    assert OwnTree(root, ("*",)).files == sorted(files.split())


def test_settings_with_no_section_for_pytest_do_not_hide_those_above(root):
    write(root / "pyproject.toml", "[tool.ruff]")
    write(root.parent / "pytest.ini", "[pytest]\npython_files = check_*.py")
    assert OwnTree(root).files == ["check_b.py"]
    assert OwnTree(root, (), ("-o", "python_files=helper.py")).files == ["helper.py"]


def test_a_suite_names_files_of_another_kind_by_their_suffix(root):
    named = set(OwnTree(root, ("test_*.py", "*.yaml.py")).files) - set(USUAL.split())
    assert named == {"deep/cases.yaml.py"}


@pytest.mark.parametrize("name", ["pytest.ini", "pyproject.toml"])
def test_broken_settings_are_named(root, name):
    write(root / name, "[pytest\npython_files")
    with pytest.raises(UserError, match=f"{name} cannot be read"):
        OwnTree(root).files  # noqa: B018


def test_a_file_has_the_two_device_tests_of_the_classes_that_it_imports(tmp_path):
    sources = {
        "test_home": """
            class TestPeers:
                def test_one(self): pass
                @deviceCountAtLeast(2)
                def test_two(self): pass
            class TestMore(TestPeers): pass
            class TestCopied: pass
            copy_tests(TestPeers, TestCopied, "cuda")
            def helper(): pass
        """,
        "test_by_name": "from test_home import (  # noqa\n    helper,\n    TestPeers as Peers,\n)",
        "test_subclass": "from test_home import TestMore",
        "test_copy": "try:\n    from .test_home import TestCopied\nexcept ImportError: pass",
        "sub/test_second_hand": "from test_by_name import *",
        "test_module": "import test_home\nclass TestMine(test_home.TestPeers): pass",
        "test_helper_only": "from test_home import helper\nimport test_helper_only",
    }
    for name, source in sources.items():
        write(tmp_path / "test" / f"{name}.py", source)
    write(tmp_path / "tools/testing/discover_tests.py", f"print({list(sources)})")
    found = {(s.file, s.name) for s in multi_device_tests(Checkout(Path(tmp_path)))}
    files = [f"{name}.py" for name in sources if name != "test_helper_only"]
    assert found == {(file, name) for file in files for name in ("test_two", "test_two_*")}


@pytest.mark.parametrize(
    "name", ["PYTORCH_TEST_WITH_SLOW_GRADCHECK", "CPP_FAKETENSOR", "PYTORCH_TEST_SKIP_NON_PERIODIC"]
)
def test_a_switch_that_drops_files_or_tests_is_not_inherited(monkeypatch, name):
    monkeypatch.setenv(name, "1")
    assert name not in environment.inherited()
    assert name in environment.ignored()
    assert environment.replayable(environment.recorded({}, {name: "1"})) == {name: "1"}


@pytest.mark.parametrize(("flag", "has_it"), [("--exclude-jit-executor", False), ("--jit", True)])
def test_the_jit_executors_files_are_left_out_as_the_checkouts_own_ci_does(tmp_path, flag, has_it):
    write(tmp_path / "test/run_test.py", f"parser.add_argument({flag!r})")
    write(tmp_path / "tools/testing/discover_tests.py", "print(['test_jit', 'test_jit_legacy'])")
    checkout, legacy = Checkout.at(tmp_path), "test_jit_legacy.py"
    for suite in (suite for suite in BUILT_IN if suite.name in ("default", "dynamo", "slow")):
        assert suite_files(checkout, suite, [], short=False) == ["test_jit.py", *[legacy] * has_it]
        assert suite_files(checkout, suite, [legacy], short=False) == [legacy]
