"""The README's way in: the sample, its own table, and nox."""

import subprocess

from runner.pytorch import sample
from tests.support import ROOT, Folder, finish, start, torchgate, write


def test_smoke_passes_on_the_sample_and_its_table_is_what_makes_it_pass(tmp_path):
    nox = start(tmp_path, "-f", ROOT / "noxfile.py", "-s", "smoke", "--", "--sample", module="nox")
    done = finish(nox)
    counts = Folder(tmp_path / "test-results/smoke").report["counts"]
    assert done.status == 0
    assert all(counts[status] for status in ("passed", "xfail", "deselected"))
    assert "sample" in done.out.splitlines()[0]
    assert "sample" in done.last_line

    table = (ROOT / "skiplists/sample.yaml").read_text()
    listed = "test_numpy_interop.py::TestNumPyInteropCPU::test_ctor_with_numpy_scalar_ctor_cpu"
    passing = "test_type_info.py::TestDTypeInfo::test_finfo"
    write(tmp_path / "skiplists/sample.yaml", table.replace(listed, passing))
    line = table[: table.index(listed)].count("\n") + 1
    red = torchgate(tmp_path, "report", "test-results/smoke")
    assert red.status == 1
    caveats = "(narrowed: the sample's short suite) (on the sample PyTorch)"
    assert red.last_line == f"FAIL: 1 regression, 1 XPASS {caveats}"
    assert f"remove skiplists/sample.yaml:{line}" in red.out


def test_the_sample_has_the_package_that_opinfos_subtests_import():
    command = [sample.install().python, "-c", "import pytest_subtests"]
    assert subprocess.call(command) == 0
