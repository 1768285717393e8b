"""From a test's parameters to its results, the exact `-k`, `--op` and `--dtype`."""

import json

import pytest

from tests.support import entries

# As PyTorch's decorators leave a test: its parameters are a default, under any number of wrappers.
OP_TESTS = """
    import functools, os, types, unittest

    class dtype(str): pass
    class OpInfo(types.SimpleNamespace): pass
    class UnaryUfuncInfo(OpInfo): pass
    class ModuleInfo(types.SimpleNamespace): pass

    half, long = dtype("torch.float16"), dtype("torch.int64")
    erf, erfc = (UnaryUfuncInfo(name=name, variant_test_name="") for name in ("erf", "erfc"))
    CASES = {
        "a": dict(op=erf, dtype=half),
        "b": dict(op=erf, dtype=long),
        "c": dict(op=erfc, dtype=half),
        "d": dict(op=OpInfo(name="div", variant_test_name="floor_rounding"), dtypes=(half, long)),
        "e": dict(module_info=ModuleInfo(name="nn.GELU"), training=True),
        "erf_float16": dict(op="erf", dtype="float16"),
    }

    class TestOps(unittest.TestCase): pass

    for name, parameters in CASES.items():
        def case(self, param_kwargs=parameters):
            assert getattr(param_kwargs.get("op"), "name", "") != os.environ.get("BROKEN")
        setattr(TestOps, f"test_{name}", functools.wraps(case)(lambda self, case=case: case(self)))
    """
RUN = ("run", "default", "--retries", 0)


def started(fake):
    journals = (fake.folder / "test-results/default/logs").glob("*/*.jsonl")
    return {json.loads(path.read_text().partition("\n")[0])["file"] for path in journals}


@pytest.mark.slow
def test_a_kernels_tests_are_found_run_and_skipped_by_their_parameters(fake):
    fake.add_tests("test_kernels.py", OP_TESTS)
    fake.write("skiplists/t.yaml", entries("ops: erf, dtypes: int64"))
    assert fake.run(*RUN).status == 0
    found = fake.results("test-results/default").results
    assert [(r.get("op"), r.get("dtype"), r["status"]) for r in found if "Ops" in r["id"]] == [
        ("erf", "float16", "passed"),
        ("erf", "int64", "deselected"),
        ("erfc", "float16", "passed"),
        ("div.floor_rounding", "float16,int64", "passed"),
        ("nn.GELU", None, "passed"),
        (None, None, "passed"),
    ]

    misspelt = fake.run(*RUN, "--op", "erf", "floor_rounding")
    assert misspelt.status == 2
    assert "--op floor_rounding matches no test; did you mean div.floor_rounding?" in misspelt.err

    done = fake.run(*RUN, "--op", "erf", BROKEN="erf")
    assert done.last_line == "FAIL: 1 regression (narrowed: --op)"
    assert "ops: erf; dtypes: float16" in done.out
    assert started(fake) == {"test_kernels.py"}
    assert "1 file was not started, since the record in test-results/default has no" in done.out
    assert "operator or dtype for test_green.py" in done.out

    # What is known of a file outlasts a narrowed run, but not a change to the file.
    fake.add_tests("test_green.py", "from test_kernels import TestOps as TestAgain")
    done = fake.run(*RUN, "--dtype", "long")
    assert done.last_line == "PASS: 2 passed (narrowed: --dtype)"
    assert started(fake) == {"test_kernels.py", "test_green.py"}

    done = fake.run("probe", "--op", "erf", "--repeat", 1)
    assert done.last_line == "PROBED: 2 fixed"


def test_a_name_that_matches_nothing_is_an_error_in_a_first_run_too(fake):
    fake.add_tests("test_kernels.py", OP_TESTS)
    done = fake.run(*RUN, "--include", "test_kernels", "--op", "erfc", "erff")
    assert done.status == 2
    assert "--op erff matches no test; did you mean erf" in done.err
    assert fake.results("test-results/default").report["verdict"] == "incomplete"


def test_op_takes_every_form_of_an_operator_and_an_entry_takes_only_its_name(fake):
    body = """
        import types, pytest

        class OpInfo(types.SimpleNamespace): pass

        NAMES = "round round.decimals_3 _refs.round _foreach_round rounded around".split()

        @pytest.mark.parametrize("op", [OpInfo(name=name) for name in NAMES], ids=NAMES)
        def test_out(op): pass
    """
    fake.add_tests("test_kernels.py", body)
    fake.write("skiplists/t.yaml", entries("ops: round"))
    assert fake.run(*RUN, "--op", "round").status == 0
    results = fake.results("test-results/default").results
    assert {result["op"]: result["status"] for result in results if "op" in result} == {
        "round": "deselected",
        "round.decimals_3": "passed",
        "_refs.round": "passed",
        "_foreach_round": "passed",
    }
