"""What counts as another build, for the ways in which teams install and keep their code."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from runner.model.build import Build
from runner.model.runs import Shard
from runner.pytorch.build import build_of
from runner.pytorch.inspect_torch import distributions
from runner.pytorch.machine import Distribution
from runner.pytorch.sources import checksums
from runner.pytorch.tree import OwnTree
from tests.support import Folder, needs_git, store_run, write

EDITABLE = '{"dir_info": {"editable": true}}'
INSTALLS = {
    "a package that is not named like its distribution": {
        "site/acme-1.dist-info/METADATA": "Name: acme\nVersion: 1",
        "site/acme-1.dist-info/direct_url.json": EDITABLE,
        "site/acme-1.dist-info/RECORD": "_acme.pth,,",
        "site/_acme.pth": "{src}",
        "src/kernels/__init__.py": "",
    },
    "a namespace package": {
        "site/acme-1.dist-info/METADATA": "Name: acme\nVersion: 1",
        "site/acme-1.dist-info/direct_url.json": EDITABLE,
        "site/acme-1.dist-info/top_level.txt": "kernels",
    },
    "setup.py develop": {
        "site/acme.egg-link": "{src}",
        "src/acme.egg-info/PKG-INFO": "Name: acme\nVersion: 1",
        "src/acme.egg-info/top_level.txt": "kernels",
        "src/kernels/__init__.py": "",
    },
}


def target_of(folder, packages=None, root=None):
    torch = SimpleNamespace(torch="2.12.0", location=str(folder / "torch"))
    torch.distributions = msgspec.convert(packages or {}, dict[str, Distribution])
    tree = root and OwnTree(root)
    return SimpleNamespace(torch=torch, own_tree=tree, tree=tree or OwnTree(folder / "test"))


def installed_build(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [str(folder / "site"), str(folder / "src")])
        packages = distributions(None)
    return build_of(target_of(folder, packages), {})


@pytest.mark.parametrize("kind", INSTALLS)
def test_an_editable_install_is_compared_by_its_code_and_not_by_its_place(tmp_path, kind):
    builds = []
    for machine, code in (("a", "old"), ("b", "old"), ("c", "new")):
        folder = tmp_path / machine
        for name, text in {**INSTALLS[kind], "src/kernels/gemm.py": code}.items():
            write(folder / name, text.replace("{src}", str(folder / "src")))
        builds.append(installed_build(folder))
    assert builds[0] == builds[1]
    [difference] = builds[2].core_differences(builds[0])
    assert difference.startswith("the package acme is 1 (")


def test_a_backend_whose_wheel_has_other_kernels_is_another_build(tmp_path):
    info = tmp_path / "site/vpu-1.dist-info"
    write(info / "METADATA", "Name: vpu\nVersion: 1")
    write(info / "entry_points.txt", "[torch.backends]\nvpu = vpu:load")
    write(tmp_path / "site/vpu/__init__.py", "")
    write(info / "RECORD", "vpu/gemm.hsaco,sha256=old,9")
    before = installed_build(tmp_path)
    write(info / "RECORD", "vpu/gemm.hsaco,sha256=new,9")
    assert list(installed_build(tmp_path).core_differences(before))


@pytest.fixture
def repository(tmp_path):
    for name in ("tests/test_a.py", "kernels/gemm.cu", "kernels/__init__.py", "table.yaml"):
        write(tmp_path / name, "")
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm a"):
        subprocess.run(["git", *words.split()], cwd=tmp_path, check=True)
    for name in ("build/generated.py", "pytorch/.git/HEAD", "pytorch/test/generated.py"):
        write(tmp_path / name, "")
    return tmp_path


@needs_git
def test_the_code_under_test_is_named_file_by_file(repository):
    def build():
        return build_of(target_of(repository, root=repository / "tests"), {})

    before = build()
    for name in ("table.yaml", "pytorch/test/generated.py", "build/new.so", "tests/jit.so"):
        write(repository / name, "changed")
    assert list(build().core_differences(before)) == []
    for name in ("build/generated.py", "kernels/gemm.cu", "kernels/_C.so"):
        write(repository / name, "changed")
    assert list(build().core_differences(before)) == [
        "the code under test changed (build/generated.py, kernels/_C.so, kernels/gemm.cu)"
    ]


@pytest.mark.parametrize(
    ("name", "is_another_build"),
    [
        ("lib/kernels/fast_path.py", True),
        ("lib/kernels/cuda/_C.so", True),
        ("lib/plugin/__init__.py", True),
        ("lib/loose.py", True),
        ("lib/namespace/inner/gemm.py", True),
        ("lib/not-a-package/generated.py", False),
        ("lib/build/generated.py", False),
        ("lib/kernels/tests/generated.py", False),
        ("lib/kernels/tests/generated/__init__.py", False),
    ],
)
@pytest.mark.parametrize("has_root", [False, True])
def test_a_module_that_comes_or_goes_makes_another_build(
    tmp_path, name, is_another_build, has_root
):
    tests = write(tmp_path / "lib/kernels/tests/test_a.py", "").parent
    write(tmp_path / "lib/kernels/__init__.py", "")
    target = target_of(tmp_path, root=tests if has_root else None)
    target.tree = OwnTree(tests)
    variables = {"PYTHONPATH": str(tmp_path / "lib")}
    before = build_of(target, variables)
    write(tmp_path / name, "")
    after = build_of(target, variables)
    assert any(after.core_differences(before)) is is_another_build
    assert any(before.core_differences(after)) is is_another_build


@pytest.mark.parametrize("name", ["gemm.py", "cuda/_C.so"])
def test_an_edit_in_a_namespace_package_makes_another_build(tmp_path, name):
    target = target_of(tmp_path)
    target.tree = OwnTree(tmp_path / "lib/kernels/tests")
    variables = {"PYTHONPATH": str(tmp_path / "lib")}
    files = [tmp_path / "lib/kernels" / name, target.tree.tests / "jit.so"]
    builds = []
    for text in ("old", "new"):
        for file in files:
            write(file, text)
        builds.append(build_of(target, variables))
    differences = list(builds[1].core_differences(builds[0]))
    assert differences == [f"the code under test changed (kernels/{name})"]


def test_a_test_may_write_code_where_it_runs_even_if_that_is_on_the_path(tmp_path):
    variables = {"PYTHONPATH": str(write(tmp_path / "test/test_a.py", "").parent)}
    before = build_of(target_of(tmp_path), variables)
    write(tmp_path / "test/generated.py", "")
    assert list(build_of(target_of(tmp_path), variables).core_differences(before)) == []


@pytest.mark.parametrize("root", ["tests", "."])
@needs_git
def test_an_untracked_module_in_a_repository_makes_another_build(repository, root):
    target = target_of(repository, root=repository / root)
    before = build_of(target, {})
    write(repository / "tests/generated.py", "")
    write(repository / "kernels/fast_path.py", "")
    assert list(build_of(target, {}).core_differences(before)) == [
        "the code under test changed (kernels/fast_path.py)"
    ]


def test_a_build_of_an_earlier_release_is_compared_on_its_files():
    recorded = Build(code={"kernels/a.py": "1", "tests/generated.py": "2"})
    today = Build(code={"kernels/a.py": "1"}, modules=("kernels/a.py",))
    assert list(today.core_differences(recorded)) == []


@needs_git
def test_a_file_that_cannot_be_read_stops_nothing(repository, monkeypatch):
    def refusing(path, *arguments, original=Path.open, **options):
        if path.name in ("generated.py", "private.py"):
            raise PermissionError(13, "Permission denied")
        return original(path, *arguments, **options)

    write(repository / "tests/private.py", "")
    monkeypatch.setattr(Path, "open", refusing)
    target = target_of(repository, root=repository / "tests")
    assert build_of(target, {}).code["build/generated.py"] == "unreadable"
    assert list(checksums(target)) == ["test_a.py"]


def test_the_odd_shard_is_blamed_even_if_it_is_the_first(cli):
    for index, version in enumerate(("old", "new", "new"), 1):
        fields = {"shard": Shard(index, 3), "software": Build({"vpu": version})}
        store_run(f"shards/{index}", {f"t{index}.py::t": "passed"}, **fields)
    assert cli("report", "shards").status == 3
    [problem] = Folder("test-results").report["problems"]
    assert problem.startswith("shards/1 has another build than shards/2: the package vpu is old")
