import subprocess

import pytest

from tests.support import entries, environment, write

POLLUTED = """
    state = []
    def test_a_pollutes(): state.append(1)
    def test_b_suffers(): assert not state
    def test_c_skips(): __import__("pytest").skip("not here")
"""


@pytest.fixture
def recovered(fake):
    fake.add_tests("test_order.py", POLLUTED)
    fake.run("run", "default", "--include", "test_order", PYTHONHASHSEED="7")
    return fake


@pytest.mark.slow
def test_repro_alone_and_with_predecessors(recovered):
    alone = recovered.run("repro", "test-results", "suffers", FAKE_TORCH="2.13.0")
    assert alone.status == 0
    assert alone.last_line == "PASS: 0 of 1 attempt failed (0%)"
    assert ["torch", "2.12.0", "2.13.0"] in [line.split() for line in alone.out.splitlines()]
    after = recovered.run("repro", "test-results", "suffers", "--with-predecessors", "--repeat", 2)
    assert after.status == 1
    assert after.last_line == "FAIL: 2 of 2 attempts failed (100%)"


@pytest.mark.slow
def test_repro_bisects_to_the_polluter(recovered):
    done = recovered.run("repro", "test-results", "suffers", "--bisect")
    assert done.last_line == "FAIL: it passes alone, and fails after 1 earlier test"
    assert "single-test test_order.py::test_a_pollutes test_order.py::test_b_suffers" in done.out


@pytest.mark.slow
def test_repro_never_passes_on_a_test_that_did_not_run(recovered):
    assert "matches 3 tests" in recovered.run("repro", "test-results", "test_order").err
    assert recovered.run("repro", "test-results", "test_c_skips").status == 3
    recovered.add_tests("test_order.py", "def test_other(): pass")
    gone = recovered.run("repro", "test-results", "suffers")
    assert gone.status == 2
    assert "is not collected on this machine" in gone.err


def test_a_printed_command_has_no_secret_of_the_suite(recovered):
    env = "{HUB_TOKEN: abc, PROXY: 'http://me:hunter2@host', MODE: fast}"
    recovered.write("skiplists/suites.yaml", f"version: 1\ndefaults: {{env: {env}}}")
    done = recovered.run("repro", "test-results", "suffers", "--print")
    assert "HUB_TOKEN='(secret)' PROXY='http://me:*******@host' MODE=fast" in done.out
    assert "hunter2" not in done.text


def test_an_artifact_cannot_bring_programs_or_variables(recovered):
    report = recovered.folder / "test-results/default/report.json"
    text = report.read_text().replace('"PYTHONHASHSEED"', '"LD_PRELOAD": "x", "PYTHONHASHSEED"')
    report.write_text(text.replace('"total"', '"flags": ["--inductor", "--coverage"], "total"'))
    command = recovered.run("repro", "test-results", "suffers", "--print").out
    assert {"PYTHONHASHSEED=7", "PYTORCH_TEST_WITH_INDUCTOR=1"} <= set(command.split())
    assert "--pytest-single-test test_order.py::test_b_suffers" in command
    assert "LD_PRELOAD" not in command
    assert "--coverage" not in command
    assert subprocess.call(["sh", "-n", "-c", command], env=environment()) == 0


def test_probe_answers_for_each_pasted_id(fake):
    fake.write("skiplists/table.yaml", entries("tests: test_green.py::test_a"))
    ids = "test_green.py::test_a PASSED [ 50%] test/test_green.py::test_b test_green.py::test_c"
    done = fake.run("probe", "--ids", fake.write("ids.txt", ids), "--repeat", 1)
    rows = [" ".join(line.split()) for line in done.out.splitlines()]
    assert "fixed test_green.py::test_a skiplists/table.yaml:3 1/1 passed; tried alone" in rows
    assert "fixed test_green.py::test_b not listed 1/1 passed" in rows
    assert "gone test_green.py::test_c not listed no such test is collected here" in rows


@pytest.mark.slow
def test_a_skipped_file_is_probed_whole_and_narrowed_to_what_still_fails(fake):
    fake.add_tests("test_half.py", "def test_good(): pass\ndef test_bad(): raise OSError('a lock')")
    fake.write(
        "skiplists/table.yaml", entries("tests: test_half", "tests: test_green", "tests: test_no")
    )
    done = fake.run("probe", "--entry", "table.yaml:3", "--entry", "table.yaml:4")
    assert "gone" not in done.out
    fake.torchgate("prune", "test-results", "--skip-to-fail", "--write")
    assert fake.run("run", "default").status == 0
    assert sorted(fake.results("test-results/default").statuses().values()) == [
        *["passed"] * 3,
        "xfail",
    ]


@pytest.mark.slow
def test_decorators_in_the_installed_torch_are_lifted_in_spawned_processes_too(fake):
    shared = """
        import multiprocessing, pytest

        def skipIfNpu(function):
            return pytest.mark.skip(lambda: None)

        class Shared:
            @skipIfNpu
            def test_in_a_rank(self):
                if multiprocessing.parent_process() is None:
                    rank = multiprocessing.get_context("spawn").Process(target=in_rank)
                    rank.start()
                    rank.join()
                    assert rank.exitcode == 0

        def in_rank():
            Shared().test_in_a_rank()
    """
    module = write(fake.tree / "site/torch/testing/_internal/shared.py", shared)
    before = module.read_text()
    user = "from torch.testing._internal.shared import Shared\nclass TestIt(Shared): pass"
    fake.add_tests("test_user.py", user)
    fake.write("skiplists/suites.yaml", "version: 1\ndecorators: {npu: skipIfNpu}")
    listing = fake.run("probe", "--decorators", "--fact", "platform=npu", "--dry-run").out
    assert "torch/testing/_internal/shared.py:7  skipIfNpu    Shared.test_in_a_rank" in listing
    done = fake.run("probe", "--decorators", "--fact", "platform=npu", "--repeat", 2)
    assert done.last_line == "PROBED: 1 fixed"
    assert module.read_text() == before
    patch = fake.folder / "test-results/installed-torch.patch"
    subprocess.run(["git", "apply", patch], cwd=fake.tree / "site", check=True)
    assert module.read_text() == before.replace("    @skipIfNpu\n", "")


@pytest.mark.slow
def test_check_and_import_collect_from_a_checkout(fake):
    fake.add_tests(
        "test_fs.py", "class TestNewCPU:\n def test_fs(s): pass\n def test_fsdp(s): pass"
    )
    fake.write("skiplists/table.yaml", entries("tests: [test_fs.py::TestOld::test_fs, test_gren]"))
    checked = fake.run("check").out
    assert "matches no test; did you mean test_fs.py::TestNewCPU::test_fs?" in checked
    assert "never launches test_gren.py; did you mean test_green.py?" in checked
    done = fake.run("import", fake.write("k.txt", "not test_fs"))
    imported = done.out
    assert "test_fs.py: 2 tests collected" in done.text
    assert "+      - test_fs.py::TestNewCPU::test_fs\n" in imported
    assert "also hid 1 test, which will now run: test_fs.py::TestNewCPU::test_fsdp" in imported


def test_repro_stops_in_pdb(fake):
    fake.write("skiplists/suites.yaml", "version: 1\nsuites: {ours: {root: ../ours}}")
    fake.write("ours/test_x.py", "def test_x():\n    answer = 41\n    assert answer == 42")
    fake.run("run", "ours", "--retries", 0)
    command = [
        fake.python,
        "-m",
        "runner",
        "repro",
        "test-results",
        "test_x",
        "--pdb",
        *fake.target,
    ]
    variables = environment(**fake.variables)
    done = subprocess.run(
        command,
        input="p answer * 2\nc\n",
        cwd=fake.folder,
        env=variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "(Pdb) 82" in done.stdout


def test_probe_names_the_fact_that_keeps_an_entry_from_applying(fake):
    fake.write("skiplists/suites.yaml", "version: 1\nfacts: {blas: [mkl, openblas]}\n")
    fake.write("skiplists/t.yaml", entries("when: {blas: mkl}, tests: test_green.py::test_a"))
    assert "give it with --fact blas=VALUE" in fake.run("probe").err
