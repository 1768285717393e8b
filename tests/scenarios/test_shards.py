import json
import shutil


def test_three_moved_shards_merge_to_the_results_of_one_run(project):
    body = """
        import pytest

        @pytest.mark.parametrize("number", range(30))
        def test_number(number):
            assert number != 7
    """
    files = ["test_tg_long", "test_tg_short", "test_tg_unplanned"]
    for name in files:
        project.add_tests(f"{name}.py", body)
    times = {"default": {"default": {"test_tg_long": 3000, "test_tg_short": 20}}}
    project.write("times.json", json.dumps(times))
    assert project.torchgate("plan", "default", "--times", "times.json", "--shards", 3).status == 0
    options = ["--include", *files, "--retries", 0, "--jobs", 1]
    for index in (1, 2, 3):
        shard = {"CI_NODE_INDEX": str(index), "CI_NODE_TOTAL": "3"}
        project.run("run", "default", *options, "--shard", "auto", "--plan", "plan.json", **shard)
        moved = project.folder / f"downloads/job {index}/nested"
        shutil.move(project.folder / f"test-results/default-{index}of3", moved)
        assert 0 < len(project.results(moved).statuses("test_tg_long")) < 30

    # With these times in the checkout, run_test.py would cut the long file into pieces of its own.
    upstream = project.write(
        project.tree / ".additional_ci_files/test-times.json", json.dumps(times)
    )
    try:
        whole = project.run("run", "default", *options)
    finally:
        upstream.unlink()
    merged = project.torchgate("report", "downloads", "--plan", "plan.json", "--out", "merged")
    assert merged.status == whole.status
    assert merged.last_line == "FAIL: 3 regressions (narrowed: --include)"
    assert project.results("merged").all() == project.results("test-results/default").all()
    assert len(project.results("merged").results) == 90
