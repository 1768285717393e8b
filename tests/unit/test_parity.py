import csv
import json

import pytest

from tests.support import CPU, entries, store_run, write

CUDA, XPU = (CPU.updated({"platform": name}) for name in ("cuda", "xpu"))


@pytest.fixture
def parity(cli):
    names = ["same", "listed", "skipped", "fails", "absent", "to_cuda"]
    there = {f"a.py::TCUDA::test_{name}_cuda_float32": "passed" for name in names}
    there |= dict.fromkeys(["b.py::TCUDA::test_b_cuda", "c.py::test_c", "d.py::test_d"], "passed")
    store_run("cuda", {**there, "a.py::TCUDA::test_bad_cuda": "failed"}, CUDA)
    outcomes = {
        "same": "passed",
        "to_cuda": "passed",
        "listed": "",
        "skipped": "skipped:=cmd|x",
        "fails": "failed:boom",
    }
    here = {f"a.py::TXPU::test_{name}_xpu_float32": outcome for name, outcome in outcomes.items()}
    store_run("xpu", {**here, "b.py": "empty", "c.py": "excluded"}, XPU)
    write("skiplists/t.yaml", entries("tests: 'a.py::test_listed_{device}_*'"))
    return lambda style: cli("parity", "xpu", "--reference", "cuda", "--format", style).out


def test_each_gap_has_its_cause(parity):
    result = json.loads(parity("json"))
    assert result["percentage"] == 22.2
    assert result["passing_there"] == 9
    assert [(gap["cause"], gap["detail"]) for gap in result["gaps"]] == [
        ("our table", "why"),
        ("skipped by PyTorch", "=cmd|x"),
        ("failing", "boom"),
        ("not instantiated for this device", "a.py"),
        ("not instantiated for this device", "b.py"),
        ("excluded file", "c.py"),
        ("not run", "d.py"),
    ]
    assert result["files_to_generalise"] == ["b.py"]


def test_every_format_keeps_text_as_text(parity):
    assert parity("table").startswith("22.2% parity: 2 of the 9 tests that pass on the reference")
    assert "| skipped by PyTorch | 1 | `=cmd\\|x` |" in parity("markdown")
    assert list(csv.reader(parity("csv").splitlines()))[2][-1] == "'=cmd|x"


def test_the_reference_can_be_plain_junit(cli):
    cases = '<testcase classname="a.TCUDA" name="test_x_cuda"/>'
    cases += '<testcase classname="a.TCPU" name="test_x_cpu"/>'
    store_run("xpu", {"a.py::TXPU::test_x_xpu": "passed", "a.py::TCPU::test_x_cpu": "passed"}, XPU)
    reference = write("cuda.xml", f"<testsuite>{cases}</testsuite>")
    assert cli("parity", "xpu", "--reference", reference).out.startswith(
        "100.0% parity: 2 of the 2"
    )
