"""`run --rerun`."""

import pytest

from tests.support import entries

ON_A_BAD_NODE = """
    # Owner(s): ["module: nn"]
    import os
    from light import tell

    def test_fine(): tell("fine")
    def test_unlucky(): assert not os.environ.get("BAD_NODE")
"""
SHARD = ["run", "default", "--retries", 0, "--shard"]


@pytest.fixture
def red(fake):
    """Two shards, of which the one that is returned ran on a bad node."""
    fake.add_tests("test_node.py", ON_A_BAD_NODE)
    done = {index: fake.run(*SHARD, f"{index}/2", BAD_NODE="1") for index in (1, 2)}
    [index] = [index for index in done if done[index].status == 1]
    assert "owner: module: nn" in done[index].out
    return f"default-{index}of2"


@pytest.mark.parametrize("out", ["test-results", "again"])
def test_on_the_same_build_it_takes_the_shards_place(fake, red, out):
    done = fake.run("run", "--rerun", f"test-results/{red}", "--out", out)
    assert done.status == 0
    run = fake.results(f"{out}/{red}")
    assert run.outcomes("test_unlucky") == ["failed", "passed"]
    assert run.outcomes("test_fine") == ["passed"]
    assert (run.path / run.find("test_unlucky")["attempts"][0]["log"].partition(":")[0]).exists()
    merged = fake.torchgate("report", *dict.fromkeys(["test-results", out]), "--out", "merged")
    assert merged.last_line == "PASS: 3 passed, 1 recovered"
    assert "repro" in merged.out and "--bisect" in merged.out


@pytest.mark.slow
def test_on_another_build_it_is_a_run_of_its_own_until_the_next_night(fake, red):
    done = fake.run("run", "default", "--rerun", "test-results", FAKE_TORCH="2.12.1")
    assert done.last_line == "PASS: 1 passed (narrowed: --rerun)"
    assert fake.results(f"test-results/{red}").report["verdict"] == "fail"
    assert fake.torchgate("report", "test-results", "--out", "merged").status != 0
    fake.run(
        *SHARD, red.removeprefix("default-").replace("of", "/"), "--resume", FAKE_TORCH="2.12.1"
    )
    assert fake.results(f"test-results/{red}").report["verdict"] == "pass"
    assert not (fake.folder / f"test-results/{red}-rerun").exists()


@pytest.mark.slow
def test_what_is_missing_runs_and_a_file_that_failed_runs_whole(fake):
    fake.add_tests("test_import.py", "import os\nassert not os.environ.get('BAD')\ndef test_x(): 1")
    table = fake.write("skiplists/t.yaml", entries("tests: test_green.py::test_a"))
    fake.run("run", "default", "--retries", 0, BAD="1")
    table.unlink()
    assert fake.run("run", "--rerun", "test-results").status == 0
    assert fake.results("test-results/default").statuses() == {
        **dict.fromkeys(("test_a", "test_b", "test_x"), "passed"),
        "test_import.py": "recovered",
    }


@pytest.mark.slow
def test_a_damaged_run_is_refused(fake, red):
    (fake.folder / f"test-results/{red}/results.jsonl").write_text(
        (fake.folder / f"test-results/{red}/results.jsonl").read_text().splitlines()[0]
    )
    assert fake.run("run", "--rerun", f"test-results/{red}").status == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytorch/test/sub/conftest.py", ""),
        ("pytorch/test/test_new.py", ""),
        ("skiplists/suites.yaml", "version: 1\ndefaults: {pytest_flags: -Wignore}"),
    ],
)
def test_other_tests_or_flags_are_not_the_same_run(fake, name, text):
    fake.add_tests("test_node.py", ON_A_BAD_NODE)
    fake.run("run", "default", "--retries", 0, BAD_NODE="1")
    fake.torchgate("report", "test-results", "--out", "merged")
    fake.write(name, text)
    assert fake.run("run", "--rerun", "merged").last_line.endswith("(narrowed: --rerun)")


@pytest.mark.slow
def test_no_cache_of_the_users_and_no_other_parameter_confirms_a_rerun(fake):
    body = """
        import os, pathlib, pytest

        def test_compiles():
            kernel = pathlib.Path(os.environ["TRITON_CACHE_DIR"], "kernel")
            assert kernel.exists() or kernel.touch()

        @pytest.mark.parametrize("value", [os.environ["VALUE"]], ids=["first"])
        def test_value(value): assert value == "good"
    """
    fake.add_tests("test_sly.py", body)
    cache = {"TRITON_CACHE_DIR": str(fake.folder / "state")}
    fake.run("run", "default", "--retries", 0, VALUE="bad", **cache)
    done = fake.run("run", "--rerun", "test-results", "--retries", 0, VALUE="good", **cache)
    assert done.last_line == "FAIL: 2 regressions"


def test_a_void_pass_is_not_brought_back(fake):
    fake.run("run", "default")
    fake.run("run", "default", "--timeout", "soon")
    assert fake.run("run", "--rerun", "test-results").status == 2


@pytest.mark.parametrize(
    ("label", "folder", "stored"), [("", "default", "a1"), ("b2", "default-rerun", "b2")]
)
@pytest.mark.slow
def test_only_another_label_is_another_build(fake, label, folder, stored):
    fake.add_tests("test_node.py", ON_A_BAD_NODE)
    fake.run("run", "default", "--retries", 0, "--label", "a1", BAD_NODE="1")
    assert fake.run("run", "--rerun", "test-results", "--label", label).status == 0
    report = fake.results(f"test-results/{folder}").report
    assert report["verdict"] == "pass"
    assert report["runs"][0]["label"] == stored


@pytest.mark.slow
def test_a_run_with_both_include_and_exclude_is_joined(fake):
    fake.add_tests("test_red.py", "def test_a(): assert 0")
    fake.run("run", "default", "--include", "test_*", "--exclude", "test_green", "--retries", 0)
    fake.run("run", "--rerun", "test-results", "--retries", 0)
    assert fake.results("test-results/default").outcomes("test_a") == ["failed", "failed"]
