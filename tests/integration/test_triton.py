"""The compile store under the real Triton, which needs no GPU to compile."""

import shutil
import subprocess
import sys

from runner.pytorch.sample import cache_folder
from tests.support import make_fake

VERSION = "3.9.0"
KERNELS = """
    import hashlib, os
    from pathlib import Path
    import pytest, triton
    import triton.language as tl
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource
    from light import tell

    TARGETS = {"cubin": GPUTarget("cuda", 90, 32), "hsaco": GPUTarget("hip", "gfx942", 64)}

    @triton.jit
    def double(values, BLOCK: tl.constexpr):
        places = values + tl.arange(0, BLOCK)
        tl.store(places, 2 * tl.load(places))

    @pytest.mark.parametrize("kind", TARGETS)
    def test_compiles(kind, tmp_path, monkeypatch):
        monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
        signature = {"values": "*fp32", "BLOCK": "constexpr"}
        source = ASTSource(double, signature, {"BLOCK": 64})
        kernel = triton.compile(source, target=TARGETS[kind])
        assert kernel.asm[kind].startswith(b"\\x7fELF")
        files = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*"))
        tell([hashlib.sha256(kernel.asm[kind]).hexdigest(), files])
"""


def environment_with_triton():
    """It takes 1 GB, and is installed once."""
    folder = cache_folder() / f"triton-{VERSION}-1"
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        packages = [f"triton=={VERSION}", "pytest"]
        subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", *packages], check=True)
        (folder / "ready").touch()
    return folder


def test_kernels_for_sm90_and_gfx942(tmp_path):
    environment, ptxas = environment_with_triton(), tmp_path / "ptxas"
    shutil.copy(next(environment.glob("lib/*/site-packages/triton/backends/*/bin/ptxas")), ptxas)
    fake = make_fake(tmp_path)
    fake.python = environment / "bin/python"
    fake.add_tests("test_kernels.py", KERNELS)

    def night(hits, **variables):
        """The binaries that the tests got, and the files in their caches."""
        told = fake.write("state/told", "")
        options = ["--include", "test_kernels", "--jobs", 1]
        done = fake.run("run", "default", *options, TRITON_PTXAS_PATH=str(ptxas), **variables)
        assert done.last_line.startswith("PASS: 2 passed")
        assert f"the compile store had {hits} hits in 2 compiles" in done.out
        return told.read_text()

    compiled = night(hits=0, GITHUB_RUN_ID="1")
    assert night(hits=2, GITHUB_RUN_ID="2") == compiled
    with ptxas.open("ab") as stream:
        stream.write(b"another build, of the same version")
    night(hits=0)
