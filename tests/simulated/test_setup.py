import re
import shutil
import subprocess

import pytest

from tests.support import ROOT, entries, environment, finish, make_fake, write


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("version.txt", "2.13.0a0", "--allow-version-mismatch"),
        ("test/conftest.py", "import nothing_like_it", "No module named 'nothing_like_it'"),
        ("site/torch/__init__.py", "raise ImportError('libamdhip64')", "cannot import torch"),
        ("site/pytest_xdist-1.dist-info", None, "-m pip install 'pytest-xdist<4'"),
        (
            "test/run_test.py",
            "raise SystemExit('too old')",
            "run_test.py started no file (too old)",
        ),
        (
            "test/conftest.py",
            "def pytest_addoption(parser): parser.addoption('--junit-xml-reruns')",
            "does not report a passing and a failing test as it should",
        ),
        ("test/run_test.py", None, "has no test/run_test.py"),
        (".additional_ci_files/td_results.json", "{}", "replace torchgate's -k"),
    ],
)
def test_a_bad_set_up_is_one_sentence_with_its_remedy(fake, path, text, message):
    path = fake.tree / path
    if text is not None:
        write(path, text)
    else:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    if "xdist" in path.name:  # the real one is installed here too
        write(fake.tree / "site/sitecustomize.py", HIDE_XDIST)
    done = fake.run("run", "default")
    assert done.status == 2
    assert message in done.err
    assert done.err.count("\n") == 1


def test_a_conftest_in_the_temporary_folder_is_never_imported(fake):
    fake.write("shared/conftest.py", "raise ImportError('it is from another user')")
    assert fake.run("run", "default", TMPDIR=str(fake.folder / "shared")).status == 0


HIDE_XDIST = """
    import importlib.metadata as m
    version = m.version
    m.version = lambda name: version("absent" if name == "pytest-xdist" else name)
"""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--include", "test_gren"], "did you mean test_green.py?"),
        (["-k", "a) or (b"], "Wrong expression"),
        (["--shard", "0/3"], "counted from 1"),
        (["--skiplists", "nowhere"], "--skiplists nowhere is not a folder"),
    ],
)
def test_bad_options(fake, options, message):
    done = fake.run("run", "default", *options)
    assert done.status == 2
    assert message in done.err


def test_a_flag_that_this_run_test_lacks_is_refused(fake):
    fake.write("skiplists/suites.yaml", "version: 1\ndefaults: {flags: --exclude-jit-executor}")
    assert "which this run_test.py does not have" in fake.run("run", "default").err


def test_a_version_mismatch_can_be_allowed(fake):
    write(fake.tree / "version.txt", "2.13.0a0")
    assert fake.run("run", "default", "--allow-version-mismatch").status == 0


def test_ci_never_falls_back_on_the_sample(fake):
    done = fake.torchgate("run", "smoke", CI="true")
    assert done.status == 2
    assert "no PyTorch checkout is configured" in done.err


def test_a_dry_run_prints_the_k_and_writes_nothing(fake):
    fake.write("skiplists/table.yaml", entries("tests: test_green.py::test_a"))
    done = fake.run("run", "default", "--dry-run", "-k", "a or b")
    assert "-k: (a or b) and not /test_green.py::test_a/" in done.out
    assert not (fake.folder / "test-results").exists()


def test_nox_refuses_a_forgotten_double_dash_and_runs_nothing_by_default(fake):
    def nox(*arguments):
        return finish(fake.start("-f", ROOT / "noxfile.py", *arguments, module="nox"))

    forgotten = nox("-s", "inductor", "-k", "foo")
    assert forgotten.status == 2
    assert "nox -s inductor -- -k foo" in forgotten.err
    bare = nox()
    assert bare.status == 0
    assert "No sessions selected" in bare.out


def test_under_nox_a_hint_works_without_torchgate_on_the_path(fake):
    shutil.copy(ROOT / "noxfile.py", fake.folder)
    fake.add_tests("test_red.py", "def test_x(): assert False")
    options = [*fake.target, "--include", "test_red", "--retries", 0]
    done = finish(fake.start("-s", "default", "--", *options, module="nox", PATH="/usr/bin:/bin"))
    [hint] = re.findall(r"accept: +(.*)", done.out)
    assert hint.endswith("-m nox -s add -- test-results/default --write")
    subprocess.run(hint, shell=True, cwd=fake.folder, env=environment(), check=True)
    assert (fake.folder / "skiplists/cpu-failures.yaml").exists()


@pytest.mark.parametrize(
    ("runtime", "entry_points", "is_imported"),
    [(None, "", False), ("12.8", "", True), (None, "[torch.backends]\nnpu = torch_npu", True)],
)
def test_torch_is_imported_for_its_facts_only_if_it_can_have_a_device(
    fake, runtime, entry_points, is_imported
):
    write(fake.tree / "site/torch/__init__.py", "raise ImportError('it was imported')")
    write(fake.tree / "site/torch/version.py", f"__version__ = '2.12.0'\ncuda = {runtime!r}")
    write(fake.tree / "site/numpy-1.dist-info/entry_points.txt", entry_points)
    done = fake.run("run", "default", "--dry-run")
    assert ("it was imported" in done.err) == is_imported
    assert done.status == (2 if is_imported else 0)


def test_an_installed_pytest_shard_is_switched_off(fake):
    package = fake.tree / "site/pytest_shard-1.dist-info"
    write(package / "METADATA", "Name: pytest-shard\nVersion: 1\n")
    write(package / "entry_points.txt", "[pytest11]\npytest-shard = pytest_shard\n")
    write(fake.tree / "site/pytest_shard.py", "raise ImportError('it must not be loaded')")
    assert fake.run("run", "default").status == 0


def test_a_variable_names_the_interpreter_unless_the_option_does(fake):
    words = ["run", "default", "--dry-run", "--pytorch", fake.tree]
    refused = fake.torchgate(*words, TORCHGATE_PYTHON="no-python")
    assert "TORCHGATE_PYTHON=no-python is not a program" in refused.err
    assert fake.torchgate(*words, "--python", fake.python, TORCHGATE_PYTHON="no-python").status == 0


def test_a_path_may_have_letters_that_the_code_page_lacks(tmp_path):
    """The variable stands in for the code page in which Python on Windows writes to a file."""
    folder = tmp_path / "\N{GREEK SMALL LETTER OMEGA}"
    folder.mkdir()
    done = make_fake(folder).run("run", "default", PYTHONIOENCODING="cp1252", TMPDIR=str(folder))
    assert done.last_line == "PASS: 2 passed"
