TABLE = """\
# Known failures of our port.
version: 1
entries:
  # These came with the last release.
  - reason: it used to fail
    tests:
      - test_tg_listed.py::test_fixed
      - test_tg_listed.py::test_flaky  # seen twice
  # Do not run this one.
  - reason: it crashes
    tests: test_tg_listed.py::test_z_crashes
  - reason: other reasons
    tests: [test_tg_listed.py::test_upstream, test_tg_listed.py::test_fails,
      test_tg_listed.py::test_gone]
"""


def test_of_all_that_is_probed_only_the_fixed_is_pruned(project):
    body = """
        import os
        import pytest
        from light import first_time

        def test_fixed(): pass
        def test_flaky(): assert not first_time("flaky")
        def test_upstream(): pytest.skip("not on this device")
        def test_fails(): raise ValueError("off by 3")
        def test_not_listed(): os.abort()
        def test_z_crashes(): os.abort()
    """
    project.add_tests("test_tg_listed.py", body)
    table = project.write("skiplists/table.yaml", TABLE)
    done = project.run("probe")
    assert done.status == 0
    assert done.last_line == "PROBED: 1 fixed, 1 flaky, 2 still failing, 1 skipped upstream, 1 gone"
    assert "--skip-to-fail" in done.out
    assert project.torchgate("report", "test-results", "--out", "merged").status == 2
    assert project.torchgate("prune", "test-results", "--write").status == 0
    assert table.read_text() == TABLE.replace("      - test_tg_listed.py::test_fixed\n", "")
