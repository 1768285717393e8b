"""The compile store in front of the real g++. Each compile is made as Inductor makes it."""

import ctypes
import itertools
import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from runner.launch.compile_store import trim
from runner.plugin.compile_store import digests, toolchain
from runner.plugin.compile_store.cpp import CppCompiler
from runner.plugin.compile_store.items import ALL_ITEMS, Store, StoredItem, key_of
from runner.plugin.compile_store.tally import StoreTally
from tests.support import write

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("g++"), reason="needs g++ on Linux"
)
KERNEL = '#include <sub/number.h>\nextern "C" int kernel() { return NUMBER; }\n'


class Inductor:
    """Writes each source to a new folder, and builds it with one command."""

    def __init__(self, folder):
        self.folder, self.compiler = folder, "g++"
        self.tally = StoreTally(folder / "run")
        (folder / "store").mkdir()
        self.store = Store(folder / "store", self.tally)
        self.commands = []
        self._numbers = itertools.count()
        self.write("second/sub/number.h", "#define NUMBER 1")
        self.write("first/sub/other.h", "")

    def write(self, name, text):
        return write(self.folder / name, text)

    def script(self, name, text):
        path = self.write(name, f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path

    @property
    def flags(self):
        return f"-nostdinc -fPIC -shared -I{self.folder}/first -I{self.folder}/second"

    def run(self, line):
        compiler = CppCompiler(self._run_command, self.folder / "headers", self.store)
        compiler.run(f"{self.compiler} {line}", str(self.folder))

    def kernel(self, flags="", source=KERNEL):
        """What the kernel returns."""
        path = self.write(f"cache/{next(self._numbers)}/kernel.cpp", source)
        self.run(f"{path} {self.flags} -o {path}.so {flags}")
        return ctypes.CDLL(f"{path}.so").kernel()

    def precompile(self, name, flags=""):
        header = self.write(f"headers/{name}.h", "#include <sub/number.h>")
        self.run(f"-x c++-header {header} {self.flags} {flags} -o {header}.gch")
        return header

    @property
    def hits(self):
        return self.tally.totals().hits

    @property
    def objects(self):
        paths = (self.folder / "store").glob(ALL_ITEMS)
        return [path for path in paths if "files/output" in zipfile.ZipFile(path).namelist()]

    def _run_command(self, line, cwd):
        self.commands.append(line)
        subprocess.run(shlex.split(line), cwd=cwd, check=True, capture_output=True)


@pytest.fixture
def inductor(tmp_path, monkeypatch):
    monkeypatch.setattr("runner.plugin.shortcuts.take", lambda shortcut: None)
    # The store distrusts a file that is younger than a tick of the clock, as all of these are.
    monkeypatch.setattr(digests, "_TICK", 0)
    return Inductor(tmp_path)


def test_the_same_source_in_another_folder_is_only_linked(inductor):
    assert inductor.kernel(source=f"// from /tmp/a\n{KERNEL}") == 1
    inductor.commands.clear()
    assert inductor.kernel(source=f"// from /tmp/b\n{KERNEL}") == 1
    [link] = inductor.commands
    assert ".cpp " not in link
    assert inductor.hits == 1


def test_another_source_or_flag_is_a_miss(inductor):
    source = KERNEL.replace("NUMBER;", "MORE;")
    assert inductor.kernel("-DMORE=1", source) == 1
    assert inductor.kernel("-DMORE=2", source) == 2
    assert inductor.kernel("-DMORE=2", source.replace("MORE", "-MORE")) == -2


def test_a_header_that_changed_under_the_same_size_and_time_is_a_miss(inductor):
    header = inductor.folder / "second/sub/number.h"
    before = header.stat()
    assert inductor.kernel() == 1
    header.write_text(header.read_text().replace("1", "2"))
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert inductor.kernel() == 2


def test_a_header_that_was_installed_again_or_never_read_is_no_change(inductor):
    inductor.kernel()
    inductor.write("second/sub/number.h", "#define NUMBER 1")
    inductor.write("first/sub/other.h", "#error")
    inductor.kernel()
    assert inductor.hits == 1


def test_a_new_header_that_hides_an_old_one_is_a_miss(inductor):
    assert inductor.kernel() == 1
    inductor.write("first/sub/number.h", "#define NUMBER 2")
    assert inductor.kernel() == 2


def test_a_header_beside_the_source_hides_one_too(inductor):
    source = KERNEL.replace("<sub/number.h>", '"sub/number.h"')
    assert inductor.kernel(source=source) == 1
    inductor.write("cache/1/sub/number.h", "#define NUMBER 2")
    assert inductor.kernel(source=source) == 2


def test_a_header_that_was_only_asked_about_counts(inductor):
    source = """extern "C" int kernel() { return\n#if __has_include(<new.h>)\n1 +\n#endif\n1; }"""
    assert inductor.kernel(source=source) == 1
    inductor.write("second/new.h", "")
    assert inductor.kernel(source=source) == 2


def test_a_header_that_changes_during_the_compile_is_not_stored(inductor):
    edit = f"echo '#define NUMBER 2' >{inductor.folder}/second/sub/number.h"
    script = f'g++ "$@" || exit\ncase "$*" in *-MD*) sleep 0.02; {edit};; esac'
    inductor.compiler = inductor.script("compiler", script)
    assert inductor.kernel() == 1
    assert inductor.kernel() == 2


def test_a_changed_library_takes_effect(inductor):
    source = 'extern "C" { int number(); int kernel() { return number(); } }'
    for number in (1, 2):
        inductor.write("number.c", f"int number() {{ return {number}; }}")
        command = "gcc -c -fPIC number.c && ar rcs libnumber.a number.o"
        subprocess.run(command, shell=True, cwd=inductor.folder, check=True)
        assert inductor.kernel(f"-lnumber -L{inductor.folder}", source) == number
    assert inductor.hits == 1


@pytest.mark.parametrize("program", ["cc1plus", "as"])
def test_a_changed_program_of_the_compiler_is_a_miss(inductor, program):
    real = subprocess.check_output(["g++", f"-print-prog-name={program}"], text=True).strip()
    for version in (1, 1, 2):
        inductor.script(f"bin/{program}", f'exec {shutil.which(real)} "$@" # {version}')
        inductor.kernel(f"-B{inductor.folder}/bin/")
    assert inductor.hits == 1


def test_a_changed_library_of_the_compiler_is_a_miss(inductor):
    library = inductor.folder / "libpass.so"
    inductor.compiler = inductor.script("compiler", f'LD_PRELOAD=$(echo {library}*) g++ "$@"')
    for version in (1, 1, 2):
        source = inductor.write("pass.c", f"int version = {version};")
        subprocess.run(["gcc", "-shared", source, "-o", f"{library}.1"], check=True)
        inductor.kernel()
    assert inductor.hits == 1


def test_a_changed_target_of_a_wrapper_is_a_miss(inductor):
    log = inductor.write("log", "")
    inductor.compiler = inductor.script("bin/cxx", f'date >>{log}; "$(dirname "$0")/real" "$@"')
    for number in (1, 1, 2):
        # It behaves in the same way for the store's trial.
        script = f'case "$*" in *kernel*) set -- "$@" -DMORE={number};; esac; exec g++ "$@"'
        inductor.script("bin/real", script)
        assert inductor.kernel(source=KERNEL.replace("NUMBER;", "MORE;")) == number
    assert inductor.hits == 1


def test_a_compiler_in_python_is_not_trusted(inductor):
    script = f'exec {sys.executable} -c "import os, sys; os.execvp(\'g++\', sys.argv[1:])" g++ "$@"'
    inductor.compiler = inductor.script("compiler", script)
    assert inductor.kernel() == 1
    assert inductor.objects == []
    assert "runs an interpreter" in inductor.tally.totals().notes[0]


def test_only_a_variable_that_the_compiler_names_counts(inductor, monkeypatch):
    script = 'case "$*" in *kernel*) set -- "$@" -DMORE=$OUR_PASS;; esac; exec g++ "$@"'
    inductor.compiler = inductor.script("compiler", script)
    for job, number in enumerate((1, 1, 2)):
        monkeypatch.setenv("GITHUB_RUN_ID", str(job))
        monkeypatch.setenv("OUR_PASS", str(number))
        assert inductor.kernel(source=KERNEL.replace("NUMBER;", "MORE;")) == number
    assert inductor.hits == 1


def test_another_processor_is_a_miss(inductor, monkeypatch):
    inductor.kernel("-march=native")
    trial = toolchain._trial

    def on_another_processor(compiler, flags):
        output, loaded = trial(compiler, flags)
        assert output.count(" -m") > 5  # `native` has become a list of features.
        return output.replace(" -mno-", " -m", 1), loaded

    monkeypatch.setattr(toolchain, "_trial", on_another_processor)
    inductor.kernel("-march=native")
    assert len(inductor.objects) == 2


def test_a_failure_is_not_stored_and_shows_inductors_own_command(inductor):
    with pytest.raises(subprocess.CalledProcessError) as failure:
        inductor.kernel(source="nonsense")
    assert "-c" not in failure.value.cmd
    assert inductor.objects == []
    assert inductor.tally.totals().notes == []


def test_a_compiler_that_fails_only_once_fails_the_compile(inductor):
    crash = f'case "$*" in *kernel.cpp*) mkdir {inductor.folder}/crashed && exit 139;; esac'
    inductor.compiler = inductor.script("cxx", f'{crash}\nexec g++ "$@"')
    with pytest.raises(subprocess.CalledProcessError) as failure:
        inductor.kernel()
    assert failure.value.returncode == 139
    assert inductor.kernel() == 1


def test_a_compiler_that_refuses_only_the_stores_flags_compiles_as_usual(inductor):
    inductor.compiler = inductor.script("cxx", 'case "$*" in *-MF*) exit 1;; esac\nexec g++ "$@"')
    assert inductor.kernel() == 1
    assert inductor.objects == []


@pytest.mark.parametrize(
    ("flags", "more"), [("-save-temps", ""), ("-MMD", ""), ("", "auto when = __TIME__;")]
)
def test_what_has_other_inputs_or_outputs_is_not_stored(inductor, flags, more):
    assert inductor.kernel(flags, KERNEL + more) == 1
    assert inductor.objects == []


def test_a_header_is_precompiled_only_for_a_miss_and_still_counts(inductor):
    source = 'extern "C" int kernel() { return NUMBER; }'
    first_run, second_run, third_run = map(inductor.precompile, "abc")
    assert inductor.kernel(f"-include {first_run}", source) == 1
    assert Path(f"{first_run}.gch").exists()
    assert inductor.kernel(f"-include {second_run}", source) == 1
    assert not Path(f"{second_run}.gch").exists()
    inductor.write("second/sub/number.h", "#define NUMBER 2")
    assert inductor.kernel(f"-include {third_run}", source) == 2


def test_a_header_is_built_as_it_was_first_asked_for(inductor):
    header = inductor.precompile("a", "-DFIRST")
    inductor.precompile("a", "-DSECOND")
    inductor.kernel(f"-include {header}")
    assert "-DFIRST" in inductor.commands[0]


def test_what_a_stale_precompiled_header_gave_is_not_stored(inductor):
    flags = f"-include {inductor.precompile('a')}"
    inductor.kernel(flags, 'extern "C" int kernel() { return NUMBER; }')
    inductor.write("second/sub/number.h", "#define NUMBER 2")
    source = 'extern "C" int kernel() { return -NUMBER; }'
    inductor.kernel(flags, source)
    assert inductor.kernel(f"-include {inductor.precompile('b')}", source) == -2


def test_a_header_that_a_killed_compiler_left_is_built_again(inductor):
    for_a_header = 'for last; do :; done; echo half >"$last"; kill -9 $$'
    inductor.store = None
    inductor.compiler = inductor.script("compiler", f'[ "$1" = -x ] && {{ {for_a_header}; }}')
    header = inductor.precompile("a")
    with pytest.raises(subprocess.CalledProcessError):
        inductor.kernel(f"-include {header}")
    assert not Path(f"{header}.gch").exists()


def flip_a_byte(content):
    return content[:-300] + bytes([content[-300] ^ 1]) + content[-299:]


@pytest.mark.parametrize("damage", [lambda content: content[:500], lambda _: b"", flip_a_byte])
def test_a_damaged_item_is_a_miss_and_is_replaced(inductor, damage):
    inductor.kernel()
    [item] = inductor.objects
    item.write_bytes(damage(item.read_bytes()))
    assert inductor.kernel() == 1
    assert inductor.hits == 0
    inductor.kernel()
    assert inductor.hits == 1


def test_an_item_under_another_key_or_of_another_user_is_a_miss(inductor, monkeypatch):
    store, first, second = inductor.store, key_of(1), key_of(2)
    for key in (first, second):
        store.put(key, StoredItem({"a": key.encode()}))
    shutil.copy(store._path_of(first), store._path_of(second))
    assert store.find(second) is None
    assert store.find(first)
    monkeypatch.setattr("os.getuid", lambda: 54321)
    assert store.find(first) is None


def test_a_store_that_cannot_be_written_costs_only_time(inductor):
    inductor.write("store/items-1", "in the way")
    assert inductor.kernel() == 1
    assert "could not be written to" in inductor.tally.totals().notes[0]


def test_what_was_used_least_recently_is_dropped(inductor):
    store, keys = inductor.store, [key_of(number) for number in range(3)]
    drivers = inductor.write("store/drivers/old/miopen/kernels.db", "x" * 1000).parents[1]
    os.utime(drivers, (0, 0))
    for age, key in enumerate(keys):
        store.put(key, StoredItem({"a": os.urandom(1000)}))
        os.utime(store._path_of(key), (9 - age, 9 - age))
    store.find(keys[2])
    trim(inductor.folder / "store", most_bytes=3000)
    assert [bool(store.find(key)) for key in keys] == [True, False, True]
    assert not drivers.exists()
