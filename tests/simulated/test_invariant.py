"""Under any sequence of faults, each test ends with exactly one result, and it is the right one."""

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.simulated.conftest import make_fake
from tests.support import entries, processes_in

# Each behaviour's code, and its status with no entry, under `fail`, and under `flaky`.
BEHAVIOURS = {
    "passes": ("pass", "passed xpass passed"),
    "fails": ("assert False", "regression xfail flaky"),
    "skips": ("pytest.skip()", "skipped skipped skipped"),
    "aborts": ("os.abort()", "regression regression flaky"),
    "exits": ("os._exit(0)", "regression regression flaky"),
    "quits": ("pytest.exit('bye', returncode=0)", "regression regression flaky"),
    "kills_runner": ("os.killpg(0, 9)", "regression regression flaky"),
    "hangs": ("time.sleep(900)", "regression regression flaky"),
    "fails_once": ("assert not first_time(NAME)", "recovered xfail flaky"),
    "aborts_once": ("first_time(NAME) and os.abort()", "recovered xpass flaky"),
}
EXPECTATIONS = (None, "fail", "flaky", "skip")
tests = st.tuples(st.sampled_from(sorted(BEHAVIOURS)), st.sampled_from(EXPECTATIONS))


@settings(max_examples=6, phases=[Phase.generate])
@given(st.lists(st.lists(tests, min_size=3, max_size=5), min_size=2, max_size=2), st.integers(1, 2))
def test_random_faults(tmp_path_factory, files, jobs):
    fake = make_fake(tmp_path_factory.mktemp("faults"))
    table, expected = [], []
    for number, cases in enumerate(files):
        source = "import os, time, pytest\nfrom light import first_time\n"
        for position, (behaviour, expect) in enumerate(cases):
            code, statuses = BEHAVIOURS[behaviour]
            name = f"test_{number}_{position}_{behaviour}"
            source += f"def {name}(): {code.replace('NAME', repr(name))}\n"
            status = [*statuses.split(), "deselected"][EXPECTATIONS.index(expect)]
            expected.append((f"test_f{number}.py::{name}", "", status))
            table += [f"expect: {expect}, tests: '*::{name}'"] * bool(expect)
        fake.add_tests(f"test_f{number}.py", source)
    fake.write("skiplists/table.yaml", entries(*table))

    options = ["--include", "test_f*", "test_green", "--jobs", jobs, "--retries", 1, "--timeout", 2]
    done = fake.run("run", "default", *options)

    results = fake.results("test-results/default").all()
    assert [row for row in results if "test_green" not in row[0]] == sorted(expected)
    assert done.status == any(status in ("regression", "xpass") for *_, status in expected)
    assert processes_in(fake.tree) == []
