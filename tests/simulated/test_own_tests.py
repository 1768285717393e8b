"""Suites with a `root`, which plain pytest runs with no checkout."""

import json

import pytest

from tests.support import entries, processes_in

SUITES = "version: 1\nfacts: {blas: [mkl, openblas]}\nsuites: {ours: {root: ../ours, timeout: 2}}"
MIXED = """
    import os, time, pytest

    def test_passes(from_conftest): pass
    def test_fails(): assert False, "a plain failure"
    def test_crashes(): os.abort()
    def test_hangs(): time.sleep(600)
    def test_skips(): pytest.skip("not here")
    def test_last(): pass
"""


@pytest.fixture
def ours(fake):
    fake.write("skiplists/suites.yaml", SUITES)
    fake.write("ours/conftest.py", "import pytest\n@pytest.fixture\ndef from_conftest(): pass")
    fake.write("ours/sub/test_fine.py", "def test_a(): pass\ndef test_b(): pass")
    fake.write("ours/sub/helper.py", "raise SystemExit")
    return lambda *words, **more: fake.torchgate(*words, "--python", fake.python, **more)


@pytest.mark.slow
def test_a_bring_up_with_crashes_and_hangs(fake, ours):
    fake.write("ours/test_mixed.py", MIXED)
    fake.write("ours/test_broken.py", "import nothing_like_it")
    fake.write(
        "ours/test_at_exit.py", "import atexit, os\natexit.register(os.abort)\ndef test(): 1"
    )
    assert ours("run", "ours", "--retries", 0, "--jobs", 2).status == 1
    run = fake.results("test-results/ours")
    assert {
        r["id"]: r["attempts"][-1]["outcome"] for r in run.results if r["status"] != "passed"
    } == {
        "test_at_exit.py": "crash",
        "test_broken.py": "error",
        "test_mixed.py::test_fails": "failed",
        "test_mixed.py::test_crashes": "crash",
        "test_mixed.py::test_hangs": "timeout",
        "test_mixed.py::test_skips": "skipped",
    }
    assert run.report["counts"]["passed"] == 5
    assert "ModuleNotFoundError: No module named" in [
        f["cause"][:36] for f in run.report["findings"]
    ]
    assert "in test_hangs" in run.message("test_hangs")
    assert processes_in(fake.folder / "ours") == []

    assert ours("repro", "test-results", "test_fails").last_line.startswith("FAIL: 1 of 1")
    assert fake.torchgate("add", "test-results", "--write").status == 0
    assert ours("run", "ours", "--jobs", 2).status == 0
    probed = ours("probe", "--repeat", 1, "-k", "crashes", "--include", "test_mixed")
    assert probed.last_line == "PROBED: 1 still failing"


def test_the_trees_own_settings_apply(fake, ours):
    fake.write("ours/pytest.ini", "[pytest]\naddopts = -x -n 2 -k 'not test_b' sub\n")
    fake.write("ours/sub/conftest.py", "collect_ignore = ['test_ignored.py']")
    fake.write("ours/sub/test_ignored.py", "def test_never(): assert False")
    fake.write("ours/test_top.py", "def test_b(): 1\ndef test_c(): 1\ndef test_d(): 1")
    fake.write("skiplists/t.yaml", entries("tests: test_top.py::test_c"))
    assert ours("run", "ours").status == 0
    assert fake.results("test-results/ours").all() == [
        ("sub/test_fine.py::test_a", "", "passed"),
        ("sub/test_fine.py::test_b", "", "excluded"),
        ("sub/test_ignored.py", "", "empty"),
        ("test_top.py::test_b", "", "excluded"),
        ("test_top.py::test_c", "", "deselected"),
        ("test_top.py::test_d", "", "passed"),
    ]


def test_the_items_and_their_order_are_pytests(fake, ours):
    conftest = """
        import pytest

        def twin(item, name):
            return pytest.Function.from_parent(item.parent, name=name, callobj=item.function)

        @pytest.hookimpl(wrapper=True, tryfirst=True)
        def pytest_collection_modifyitems(items):
            yield
            for first in items[:1]:
                items[0] = twin(first, first.name)
                items.reverse()
                items += [twin(first, f"{first.name}_{size}") for size in ("wide", "listed")]
    """
    tests = """
        import pytest
        ran = []

        def test_size(request): assert "wide" not in request.node.name
        def test_needs_the_last(): assert ran
        def test_skipped(): assert 0
        @pytest.mark.slow
        @pytest.mark.parametrize("op", ["aten::add"])
        def test_slow(op): assert 0
        def test_last(): ran.append(1)
    """
    fake.write("ours/mine/conftest.py", conftest)
    fake.write("ours/mine/test_x.py", tests)
    fake.write("skiplists/suites.yaml", SUITES.replace("timeout: 2", "pytest_flags: -m 'not slow'"))
    fake.write("skiplists/t.yaml", entries("tests: ['*::test_skipped', '*::test_size_listed']"))
    done = ours("run", "ours", "--include", "mine/", "--retries", 1)
    run = fake.results("test-results/ours")
    assert run.statuses() == {
        "test_last": "passed",
        "test_needs_the_last": "passed",
        "test_skipped": "deselected",
        "add]": "excluded",
        "test_size": "passed",
        "test_size_wide": "regression",
        "test_size_listed": "deselected",
    }
    assert run.outcomes("wide") == ["failed"] * 2
    assert run.outcomes("add]") == ["excluded"]
    assert "left out by -m 'not slow': mine/test_x.py::test_slow[aten::add]" in done.out


def test_a_file_that_only_a_conftest_makes_a_test_of_is_never_overlooked(fake, ours):
    conftest = """
        import pytest

        class Sum(pytest.Item):
            def runtest(self):
                assert eval(self.path.read_text())

        class Sums(pytest.File):
            def collect(self):
                yield Sum.from_parent(self, name="holds")

        def pytest_collect_file(file_path, parent):
            return Sums.from_parent(parent, path=file_path) if file_path.suffix == ".sum" else None
    """
    fake.write("ours/sums/conftest.py", conftest)
    fake.write("ours/sums/wrong.sum", "1 + 1 == 3")
    fake.write("ours/test_requirements.txt", "numpy")
    done = ours("run", "ours")
    assert done.status == 2
    assert "would also run sums/wrong.sum in ours," in done.err
    fake.write("skiplists/suites.yaml", SUITES.replace("timeout: 2", "files: '*.sum'"))
    assert ours("run", "ours", "--retries", 0).status == 1
    assert fake.results("test-results/ours").status("wrong.sum.py::holds") == "regression"


def test_a_failing_exit_status_with_no_failing_test_is_not_green(fake, ours):
    hook = "def pytest_sessionfinish(session):\n    if session.items: session.exitstatus = 1"
    fake.write("ours/conftest.py", hook)
    assert ours("run", "ours", "--retries", 0).last_line == "FAIL: 1 regression"


@pytest.mark.parametrize(("root", "message"), [("nowhere", "is no folder"), (".", "has no file")])
def test_a_root_without_tests_is_refused(fake, ours, root, message):
    fake.write("skiplists/suites.yaml", SUITES.replace("../ours", root))
    done = ours("run", "ours")
    assert done.status == 2
    assert message in done.err


@pytest.mark.slow
def test_a_root_in_the_checkout_with_shards_and_a_fact_of_ones_own(fake):
    fake.write("skiplists/suites.yaml", SUITES.replace("../ours", "'{pytorch}/vendor'"))
    for name in "abc":
        fake.write(f"pytorch/vendor/test_{name}.py", "def test_x(): pass")
    fake.write("skiplists/t.yaml", entries("when: {blas: mkl}, tests: test_a.py::test_x"))
    planned = fake.torchgate("plan", "ours", "--shards", 2, "--pytorch", fake.tree)
    for job in json.loads(planned.out)["include"]:
        fake.run(
            "run", "ours", "--shard", job["shard"], "--plan", "plan.json", "--fact", "blas=mkl"
        )
    assert fake.torchgate("report", "test-results", "--plan", "plan.json").status == 0
    assert fake.results("test-results").status("test_a.py::test_x") == "deselected"
    assert fake.results("test-results/ours-1of2").report["facts"]["blas"] == "mkl"


def test_exclude_narrows_the_run_and_verbose_streams_it_without_secrets(fake):
    fake.add_tests("test_loud.py", "import os\ndef test_x(): print('said', os.environ['A_TOKEN'])")
    done = fake.run("run", "default", "--exclude", "test_green", "--verbose", A_TOKEN="s3cr3t")
    assert done.last_line == "PASS: 1 passed (narrowed: --exclude)"
    assert "said ******\n" in done.out
    assert "did you mean test_green.py?" in fake.run("run", "default", "--exclude", "test_gren").err


@pytest.mark.slow
def test_no_failure_hides_behind_an_xfail_a_group_or_a_listed_test(fake, ours):
    fixtures = """
        import pytest

        def failing(text, scope="function"):
            def fixture():
                yield
                raise RuntimeError(text)
            return pytest.fixture(fixture, scope=scope)

        known, leak, shared = failing("known"), failing("leak"), failing("leak", "module")

        def pytest_sessionfinish(session):
            if any("session" in item.name for item in session.items):
                session.exitstatus = 1
    """
    fake.write("ours/conftest.py", fixtures)
    fake.write("ours/pytest.ini", "[pytest]\naddopts = --setup-only")
    fake.write("ours/test_group.py", "def test_x(known, leak): pass")
    fake.write("ours/test_session.py", "def test_session(known): pass")
    fake.write("ours/test_xfail.py", "import pytest\n@pytest.mark.xfail\ndef test_x(shared): 1/0")
    fake.write("ours/test_last.py", "def test_last(shared): pass")
    fake.write("ours/test_runs.py", "def test_x(): assert 0")
    fake.write("skiplists/t.yaml", entries("expect: fail, error: known, tests: 'test_*::*'"))
    ours("run", "ours", "--retries", 0, "--jobs", 2)
    red = {
        test
        for test, _, status in fake.results("test-results/ours").all()
        if status == "regression"
    }
    assert red >= {
        "test_group.py::test_x",
        "test_session.py",
        "test_xfail.py",
        "test_last.py",
        "test_runs.py::test_x",
    }
    # The teardown of a shared fixture fails the file, and not the test that happened to run last.
    assert fake.results("test-results/ours").outcomes("test_last.py::test_last") == ["passed"]
