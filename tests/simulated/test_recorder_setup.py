"""What keeps the recorder of kernels from starting is an error before any test runs."""

from pathlib import Path

from tests.support import needs_posix, write

pytestmark = needs_posix


def test_a_torch_without_headers_cannot_be_recorded(fake):
    done = fake.run("run", "default", "--record-kernels")
    assert done.status == 2
    assert "record_function.h is absent; install a torch that has its headers" in done.err
    assert not list(fake.folder.glob("test-results/default/logs/*"))


def test_the_lack_of_a_compiler_has_a_remedy(fake):
    torch = Path(fake.tree, "site/torch")
    write(torch / "include/ATen/record_function.h", "")
    with (torch / "__init__.py").open("a") as source:
        source.write("\ncompiled_with_cxx11_abi = lambda: True\n")
    done = fake.run("run", "default", "--record-kernels", CXX="no-such-compiler")
    assert done.status == 2
    assert "the observer cannot be compiled" in done.err
    assert "install g++, or set CXX" in done.err
    assert not list(fake.folder.glob("cache/observers/*"))
