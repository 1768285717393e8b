"""What depends only on the toolchain is built once for a run. Inductor's part is played here."""

CODECACHE = """
    import os, tempfile, types
    from pathlib import Path
    from light import tell

    LOCK_TIMEOUT = 5
    _HEADER_DIR = _HEADER_LOCK_DIR = tempfile.gettempdir()

    def _worker_compile_cpp(lock_path, builders):
        for builder in builders:
            if not Path(builder.get_target_file_path()).exists():
                builder.build()

    def compile_into(folder, name, die=False):
        target = Path(folder, name)

        def build():
            tell(name)
            target.write_text("half")
            os.abort() if die else target.write_text("whole")

        target.parent.mkdir(parents=True, exist_ok=True)
        builder = types.SimpleNamespace(get_target_file_path=lambda: str(target), build=build)
        _worker_compile_cpp(f"{target}.lock", [builder])
        return target.read_text()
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
TESTS = """
    import os
    from light import first_time
    from torch._inductor import codecache
    from torch._inductor.cpu_vec_isa import VecISA

    def test_dies_once():
        codecache.compile_into(codecache._HEADER_DIR, "header", die=first_time("killed"))

    def test_compiles():
        assert codecache.compile_into(codecache._HEADER_DIR, "header") == "whole"
        codecache.compile_into(os.environ["TORCHINDUCTOR_CACHE_DIR"], "kernel")
        assert VecISA("present") and not VecISA("absent")
        assert VecISA("asked directly").check_build("code")
"""


def test_headers_and_probes_are_shared_but_no_kernel_and_nothing_half_built(fake):
    fake.write("pytorch/site/torch/_inductor/codecache.py", CODECACHE)
    fake.write("pytorch/site/torch/_inductor/cpu_vec_isa.py", VECTOR_UNIT)
    for name in ("test_one.py", "test_two.py", "test_three.py"):
        fake.add_tests(name, TESTS)
    done = fake.run("run", "default", "--exclude", "test_green", "--jobs", 1, "--retries", 0)
    assert done.last_line.startswith("FAIL: 1 regression")
    built = sorted((fake.folder / "state/told").read_text().splitlines())
    assert built == sorted(
        ["present", *["header", "absent"] * 2, *["kernel", "asked directly"] * 3]
    )
