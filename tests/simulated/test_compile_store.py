"""The compile store in whole runs. Inductor's part is played here, with the real g++."""

import json
import shutil
import zipfile

import pytest

from runner.plugin.compile_store.items import ALL_ITEMS

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")

CPP_BUILDER = """
    import shlex, subprocess
    from light import tell

    def _run_compile_cmd(cmd_line, cwd):
        if "c++-header" in cmd_line or ".cpp " in cmd_line:
            tell("header" if "c++-header" in cmd_line else "kernel")
        subprocess.run(shlex.split(cmd_line), cwd=cwd, check=True)
"""
CODECACHE = """
    import ctypes, os, tempfile
    from pathlib import Path
    from torch._inductor import cpp_builder

    _HEADER_DIR = tempfile.gettempdir()

    def load(number):
        header, folder = Path(_HEADER_DIR, "prefix.h"), os.environ["TORCHINDUCTOR_CACHE_DIR"]
        header.parent.mkdir(parents=True, exist_ok=True)
        header.write_text("typedef int number;")
        if not Path(f"{header}.gch").exists():
            cpp_builder._run_compile_cmd(f"g++ -x c++-header {header} -O1 -o {header}.gch", folder)
        source = Path(folder, f"{number}.cpp")
        source.write_text(f'extern "C" number kernel() {{ return {number}; }}')
        line = f"g++ {source} -O1 -shared -include {header} -o {source}.so"
        cpp_builder._run_compile_cmd(line, folder)
        return ctypes.CDLL(f"{source}.so").kernel()
"""
VECTOR_UNIT = """
    from light import tell

    def _get_isa_dry_compile_fingerprint(flags): return flags

    class VecISA:
        def __init__(self, name): self.name = name
        def build_arch_flags(self): return self.name
        def build_macro(self): return []
        def __bool__(self): return self.check_build("code")

        def check_build(self, code):
            tell(self.name)
            return self.name != "absent"
"""
COMPILES = """
    from torch._inductor import codecache

    def test_one(): assert codecache.load(1) == 1
    def test_two(): assert codecache.load(2) == 2
"""
PROBES = """
    from torch._inductor.cpu_vec_isa import VecISA

    def test_probes():
        assert VecISA("present") and not VecISA("absent")
        assert VecISA("asked directly").check_build("code")
"""


@pytest.fixture
def fake(fake):
    fake.write("pytorch/site/torch/_inductor/cpp_builder.py", CPP_BUILDER)
    fake.write("pytorch/site/torch/_inductor/codecache.py", CODECACHE)
    fake.write("pytorch/site/torch/_inductor/cpu_vec_isa.py", VECTOR_UNIT)
    fake.add_tests("test_compiles.py", COMPILES)
    return fake


def night(fake, *options, **variables):
    """What the command printed, and what was built."""
    told = fake.write("state/told", "")
    done = fake.run("run", "default", "--exclude", "test_green", "--jobs", 1, *options, **variables)
    return done, told.read_text().splitlines()


@pytest.mark.parametrize("options", [[], pytest.param(["--warm"], marks=pytest.mark.slow)])
def test_the_second_night_compiles_nothing(fake, options):
    done, built = night(fake, *options, GITHUB_RUN_ID="1")
    assert built == ["header", "kernel", "kernel"]
    assert "the compile store had 0 hits in 2 compiles" in done.out
    assert (fake.folder / "cache/compile-store").stat().st_mode & 0o777 == 0o700
    done, built = night(fake, *options, GITHUB_RUN_ID="2")
    assert built == []
    assert "the compile store had 2 hits in 2 compiles, and saved" in done.out
    assert done.status == 0


@pytest.mark.slow
def test_a_wrong_item_cannot_cause_a_regression(fake):
    night(fake)
    items = {}
    for path in (fake.folder / "cache/compile-store").glob(ALL_ITEMS):
        with zipfile.ZipFile(path) as item:
            if "files/output" in item.namelist():
                items[path] = item.read("item.json"), item.read("files/output")
    for path, other in zip(items, reversed(items), strict=True):
        with zipfile.ZipFile(path, "w") as item:
            item.writestr("item.json", items[path][0])
            item.writestr("files/output", items[other][1])
    done, _ = night(fake, "--retries", 0)
    assert "fails only with the compile store: AssertionError" in done.out
    assert done.status == 0


def test_without_the_store_a_run_still_shares_its_headers_and_probes(fake):
    for name in ("test_a.py", "test_b.py", "test_c.py"):
        fake.add_tests(
            name, PROBES + "    from torch._inductor import codecache; codecache.load(1)"
        )
    done, built = night(fake, "--no-compile-store")
    once, twice, every_time = ["header", "present"], ["absent"] * 2, ["asked directly"] * 3
    assert sorted(built) == sorted([*once, *twice, *every_time, *["kernel"] * 5])
    assert "compile store" not in done.out
    assert not (fake.folder / "cache").exists()


def test_a_torch_without_the_hook_compiles_as_usual(fake):
    for name, text in (("cpp_builder", CPP_BUILDER), ("codecache", CODECACHE)):
        text = text.replace("_run_compile_cmd", "run_command_line")
        fake.write(f"pytorch/site/torch/_inductor/{name}.py", text)
    done, _ = night(fake)
    assert "this torch has no hook for the compile store" in done.out
    assert done.status == 0


def test_a_cache_folder_that_cannot_be_made_costs_only_time(fake):
    fake.write("cache", "in the way")
    done, _ = night(fake)
    assert "cannot be the compile store (Not a directory); set TORCHGATE_CACHE" in done.out
    assert done.status == 0


@pytest.mark.slow
def test_drivers_keep_their_caches_except_in_a_retry(fake):
    body = """
        import json, os
        from light import first_time, tell

        def test_a():
            tell(json.dumps([os.environ["MIOPEN_CUSTOM_CACHE_DIR"], os.environ["CUDA_CACHE_PATH"]]))
            assert not first_time("fails")
    """
    fake.add_tests("test_compiles.py", body)
    library = fake.write("rocm/lib/libMIOpen.so.1", "one build")
    variables = {"ROCM_PATH": str(fake.folder / "rocm"), "CUDA_CACHE_PATH": "/mine"}
    variables["FAKE_GPUS"] = "1"

    def caches():
        return [json.loads(line) for line in night(fake, "--retries", 1, **variables)[1]]

    first, retry, *_ = caches()
    assert first[0].startswith(str(fake.folder / "cache/compile-store"))
    assert first[1] == "/mine"
    assert not retry[0].startswith(str(fake.folder / "cache"))
    assert caches() == [first]
    library.write_text("another build")
    assert caches() != [first]
