"""Results are joined only if they come from one build, and a lost file is noticed unasked."""

import subprocess

import pytest

from tests.support import Folder, interrupt, make_fake


def install(fake, name, version, entry_points=""):
    info = f"pytorch/site/{name}-1.dist-info"
    fake.write(f"{info}/METADATA", f"Name: {name}\nVersion: {version}\n")
    fake.write(f"{info}/entry_points.txt", entry_points)


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    """Shard 1 of a team's own suite, beside a backend, a library and a git-ignored built module."""
    fake = make_fake(tmp_path_factory.mktemp("build"))
    fake.write("skiplists/suites.yaml", "version: 1\nsuites: {ours: {root: ../repo/tests}}\n")
    fake.write("repo/tests/test_a.py", "def test_a(): pass\n")
    fake.write("repo/.gitignore", "*.so\n")
    fake.write("repo/kernels/_C.so", "built")
    fake.write("pytorch/site/torch_vpu/_C.so", "built")
    fake.write("pytorch/site/torch_vpu/__init__.py", "")
    install(fake, "torch_vpu", "1.0", "[torch.backends]\nvpu = torch_vpu:load\n")
    install(fake, "sympy", "1.0")
    install(fake, "pip", "1.0")
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm a"):
        subprocess.run(["git", *words.split()], cwd=fake.folder / "repo", check=True)
    assert fake.run("run", "ours", "--shard", "1/2").status == 0
    return fake


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "named", "merge"),
    [
        ("pytorch/site/torch_vpu/_C.so", "the package torch-vpu is 1.0", 3),
        ("repo/kernels/_C.so", "the code under test changed (kernels/_C.so)", 3),
        ("pytorch/site/sympy-1.dist-info/METADATA", "the package sympy is 2.0, and was 1.0", 0),
    ],
)
def test_another_build_is_named(shards, file, named, merge):
    path = shards.folder / file
    before = path.read_text()
    path.write_text("Name: sympy\nVersion: 2.0\n" if "sympy" in file else "BUILT")
    interrupt(shards.folder / "test-results/ours-1of2")
    resumed = shards.run("run", "ours", "--shard", "1/2", "--resume")
    shards.run("run", "ours", "--shard", "2/2")
    path.write_text(before)
    assert resumed.status == 0
    assert named in resumed.err

    install(shards, "pip", f"{len(file)}.0")  # an installer is no part of the build
    assert shards.run("run", "ours", "--shard", "1/2", "--resume").status == 0
    merged = shards.torchgate("report", "test-results")
    assert merged.status == merge
    assert named in merged.out


@pytest.mark.slow
def test_a_new_module_is_another_build_and_a_tests_own_file_is_not(fake):
    source = """
        import importlib.util, os, pathlib
        def test_a():
            pathlib.Path(f"scratch_{os.getpid()}.py").touch()
            assert importlib.util.find_spec("kernels.fast")
    """
    fake.write("skiplists/suites.yaml", "version: 1\nsuites: {ours: {root: ../repo/tests}}\n")
    fake.write("repo/tests/test_a.py", source)
    fake.write("repo/kernels/__init__.py", "")
    fake.write("repo/tests/conftest.py", "import sys; sys.path.append('..')")
    assert fake.run("run", "ours", "--retries", 0).status == 1
    assert fake.run("run", "--rerun", "test-results", "--retries", 0).status == 1
    assert not (fake.folder / "test-results/ours-rerun").exists()
    fake.write("repo/kernels/fast.py", "")
    done = fake.run("run", "--rerun", "test-results")
    assert "the code under test changed (kernels/fast.py)" in done.err
    assert done.last_line == "PASS: 1 passed (narrowed: --rerun)"


@pytest.mark.slow
def test_a_rerun_misses_a_red_test_that_was_renamed(fake):
    fake.add_tests("test_two.py", "def test_a(): assert 0\ndef test_b(): assert 0\n")
    assert fake.run("run", "default", "--include", "test_two", "--retries", 0).status == 1
    fake.add_tests("test_two.py", "def test_a(): pass\ndef test_renamed(): assert 0\n")
    assert fake.run("run", "--rerun", "test-results/default").status == 3
    statuses = Folder(fake.folder / "test-results/default-rerun").statuses()
    assert statuses == {"test_a": "passed", "test_b": "missing"}
