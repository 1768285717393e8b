"""Facts and environments for devices that are not here, from what their torch would answer."""

import dataclasses
import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import msgspec
import pytest

from runner.pytorch import environment, inspect_torch, preflight, sample, target
from runner.pytorch.checkout import Checkout
from runner.pytorch.machine import TorchInfo, detect
from runner.pytorch.platforms import EXCEPT_FOR, ONLY_FOR, platform_named
from runner.pytorch.suites import BUILT_IN
from runner.pytorch.target import TargetRequest
from runner.support import shell
from runner.support.errors import UserError
from tests.support import CPU, RESOURCES, write

MACHINES = json.loads((RESOURCES / "answers/machines.json").read_text())
USUAL = {
    "revision": "",
    "built_for": {},
    "location": "",
    "python": "3.12.3",
    "prefix": "",
    "system": "linux",
    "processor": "x86_64",
    "packages": dict.fromkeys(inspect_torch.PACKAGES, "9.0.3"),
    "pkg_resources": True,
}


def answers(name, **changes):
    return msgspec.convert({**USUAL, **MACHINES[name], **changes}, TorchInfo)


@pytest.fixture
def opened(monkeypatch):
    """The target that a torch with these answers makes, in an environment of these variables."""

    def open_(info, facts=None, needs_devices=True, **variables):
        def inspect(python, cwd, given):
            is_hidden = not {"-1", "!*:gpu"}.isdisjoint(given.values())
            return msgspec.structs.replace(info, devices={}) if is_hidden else info

        monkeypatch.setattr(target, "ask_about_torch", inspect)
        monkeypatch.setattr(os, "environ", variables)
        request = TargetRequest(RESOURCES / "fake", sys.executable, facts=facts or {})
        return target.open_target(dataclasses.replace(request, needs_devices=needs_devices))

    return open_


def among(variables, word):
    return {name: value for name, value in variables.items() if word in name}


@pytest.mark.parametrize(
    ("platform", "arch", "system", "runtime", "devices", "device_filter"),
    [
        ("rocm", "gfx942", "linux", "7.14.26154", "2", {ONLY_FOR: "cuda"}),
        ("cuda", "sm90", "linux", "12.8", "2", {ONLY_FOR: "cuda"}),
        ("xpu", "intel-data-center-gpu-max-1550", "linux", "2025.1.1", "2", {ONLY_FOR: "xpu"}),
        ("hpu", "gaudi2", "linux", None, "2", {ONLY_FOR: "hpu"}),
        ("mps", "arm64", "macos", None, "1", {}),
        ("npu", "ascend910b3", "linux", None, "2", {EXCEPT_FOR: "cpu"}),
        ("cpu", "amd64", "windows", None, "0", {}),
    ],
)
def test_facts_and_upstreams_environment(
    opened, platform, arch, system, runtime, devices, device_filter
):
    found = opened(answers(platform))
    facts = found.facts
    assert facts.platform == platform
    assert facts.arch == arch
    assert facts.os == system
    assert facts.runtime == runtime
    assert facts.devices == devices
    assert among(found.variables, "TESTING_DEVICE") == device_filter
    assert ("PYTORCH_TEST_WITH_ROCM" in found.variables) == (platform == "rocm")


@pytest.mark.parametrize("platform", ["rocm", "cuda", "xpu", "hpu", "npu"])
def test_a_gpu_build_with_no_gpu_is_not_taken_for_a_cpu(opened, platform):
    absent = answers(platform, devices={kind: {} for kind in MACHINES[platform]["devices"]})
    with pytest.raises(UserError, match=f"built for {platform} but finds no such device"):
        opened(absent)
    assert opened(absent, {"platform": "cpu"}).detected.platform == "cpu"
    listing = opened(absent, needs_devices=False)
    assert listing.facts.platform == platform
    assert listing.facts.arch is None
    assert listing.detected.platform == "cpu"
    assert among(listing.variables, "PYTORCH_TEST") == {}


@pytest.mark.parametrize(
    ("platform", "mask", "value"),
    [
        ("cuda", "CUDA_VISIBLE_DEVICES", "-1"),
        ("rocm", "HIP_VISIBLE_DEVICES", "-1"),
        ("xpu", "ONEAPI_DEVICE_SELECTOR", "!*:gpu"),
    ],
)
def test_a_run_of_the_cpu_sees_no_gpu(opened, capsys, platform, mask, value):
    cpu_side = opened(answers(platform), {"platform": "cpu"}, **{mask: "0,1"})
    assert cpu_side.variables[mask] == value
    assert cpu_side.variables[ONLY_FOR] == "cpu"
    assert cpu_side.devices == 0
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("platform", ["mps", "hpu", "npu"])
def test_a_run_of_the_cpu_names_a_device_that_it_cannot_hide(opened, capsys, platform):
    assert opened(answers(platform), {"platform": "cpu"}).detected.platform == "cpu"
    assert f"cannot hide the {platform} device" in capsys.readouterr().err


@pytest.mark.parametrize("outer", [{}, {"ROCR_VISIBLE_DEVICES": "4,6"}])
def test_an_empty_cuda_mask_hides_rocms_devices_too(opened, outer):
    with pytest.raises(UserError, match="built for rocm but finds no such device"):
        opened(answers("rocm"), CUDA_VISIBLE_DEVICES="", **outer)


@pytest.mark.parametrize(
    "selector",
    [
        "level_zero:2;level_zero:3",
        "level_zero:2,3;opencl:0,1",
        "level_zero:*;!level_zero:0",
        "!level_zero:0,1",
        "level_zero:1.*",
        "level_zero:*.*",
    ],
)
def test_a_selector_that_is_no_plain_list_is_kept_whole(opened, capsys, selector):
    whole = opened(answers("xpu"), ONEAPI_DEVICE_SELECTOR=selector)
    assert whole.variables["ONEAPI_DEVICE_SELECTOR"] == selector
    assert whole.platform.masks.pin([1], 2, whole.variables) == {}
    assert "make ONEAPI_DEVICE_SELECTOR one list" in capsys.readouterr().err


def gpus(platform, archs, code_for):
    key = {"rocm": "gfx", "cuda": "capability"}[platform]
    visible = [{key: arch} if arch != "broken" else {"error": "no"} for arch in archs.split()]
    return answers(platform, devices={"cuda": {"visible": visible, "code_for": code_for.split()}})


@pytest.mark.parametrize(
    ("platform", "archs", "code_for", "arch", "mask", "left_out"),
    [
        ("rocm", "gfx1036 gfx1100", "gfx1100 gfx942", "gfx1100", "1", "0 (gfx1036, not in this"),
        ("rocm", "gfx1036 gfx1100", "gfx11-generic", "gfx1100", "1", "0 (gfx1036, not in this"),
        ("rocm", "gfx90a gfx942 gfx942", "gfx90a gfx942:xnack-", "gfx942", "1,2", "0 (gfx90a),"),
        ("rocm", "broken gfx942", "gfx942", "gfx942", "1", "0 (no)"),
        ("cuda", "61 61 86", "sm_75 sm_80", "sm86", "2", "0 (sm61, not in this build), 1 ("),
        ("cuda", "120 90", "sm_90a compute_90", "sm120", "0", "1 (sm90)"),
        ("cuda", "120 90", "sm_90a", "sm90", "1", "0 (sm120, not in this build)"),
    ],
)
def test_only_devices_of_one_supported_arch_are_used(
    opened, capsys, platform, archs, code_for, arch, mask, left_out
):
    found = opened(gpus(platform, archs, code_for))
    assert found.facts.arch == arch
    assert found.devices == len(mask.split(","))
    assert list(among(found.variables, "VISIBLE").values()) == [mask]
    assert f"leaving out device {left_out}" in capsys.readouterr().err


def test_the_arch_that_is_asked_for_is_taken_from_the_users_mask(opened):
    found = opened(gpus("cuda", "90 90 80", ""), {"arch": "sm80"}, CUDA_VISIBLE_DEVICES="7,5,3")
    assert found.detected.arch == "sm80"
    assert found.variables["CUDA_VISIBLE_DEVICES"] == "3"


SLURM = dict.fromkeys(("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"), "4,6")


@pytest.mark.parametrize(
    ("platform", "before", "after"),
    [
        ("rocm", SLURM, {"ROCR_VISIBLE_DEVICES": "4,6", "HIP_VISIBLE_DEVICES": "1"}),
        ("rocm", {"CUDA_VISIBLE_DEVICES": "5,3"}, {"HIP_VISIBLE_DEVICES": "3"}),
        (
            "rocm",
            {"CUDA_VISIBLE_DEVICES": "5,3", "HIP_VISIBLE_DEVICES": "0,2"},
            {"HIP_VISIBLE_DEVICES": "2"},
        ),
        ("cuda", SLURM, {**SLURM, "CUDA_VISIBLE_DEVICES": "6"}),
    ],
)
def test_a_worker_sees_no_two_masks_that_disagree(opened, platform, before, after):
    found = opened(answers(platform), **before)
    pinned = {**found.variables, **found.platform.masks.pin([1], 2, found.variables)}
    assert among(pinned, "VISIBLE") | among(pinned, "ORDINAL") == after


def test_the_interview_finds_a_privateuse1_backend(monkeypatch):
    def module(count):
        return SimpleNamespace(is_available=lambda: count > 0, device_count=lambda: count)

    torch = SimpleNamespace(
        __version__="2.7.1",
        __file__="torch/__init__.py",
        version=SimpleNamespace(cuda=None),
        _C=SimpleNamespace(_get_privateuse1_backend_name=lambda: "npu"),
        cuda=module(0),
        npu=module(4),
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    machine = detect(msgspec.convert(inspect_torch.inspect(["cuda"]), TorchInfo))
    assert machine.platform.name == "npu"
    assert machine.devices_to_use() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("platform", "before", "after"),
    [
        ("cuda", {}, {"CUDA_VISIBLE_DEVICES": "1"}),
        ("cuda", {"CUDA_VISIBLE_DEVICES": "GPU-a, GPU-b"}, {"CUDA_VISIBLE_DEVICES": "GPU-b"}),
        ("rocm", {}, {"HIP_VISIBLE_DEVICES": "1"}),
        ("rocm", {"ROCR_VISIBLE_DEVICES": "4,6"}, {"HIP_VISIBLE_DEVICES": "1"}),
        (
            "rocm",
            {"ROCR_VISIBLE_DEVICES": "4,5,6", "HIP_VISIBLE_DEVICES": "0,2"},
            {"HIP_VISIBLE_DEVICES": "2"},
        ),
        ("xpu", {"ONEAPI_DEVICE_SELECTOR": "level_zero:*"}, {"ZE_AFFINITY_MASK": "1"}),
        (
            "xpu",
            {"ONEAPI_DEVICE_SELECTOR": "level_zero:2,3"},
            {"ONEAPI_DEVICE_SELECTOR": "level_zero:3"},
        ),
        ("xpu", {"ONEAPI_DEVICE_SELECTOR": "*:gpu;!opencl:*"}, {"ZE_AFFINITY_MASK": "1"}),
        ("xpu", {"ZE_AFFINITY_MASK": "3"}, {}),
        ("xpu", {"ZE_AFFINITY_MASK": "0.0,0.1"}, {"ZE_AFFINITY_MASK": "0.1"}),
        ("hpu", {"HABANA_VISIBLE_MODULES": "6,7"}, {"HABANA_VISIBLE_MODULES": "7"}),
        ("hpu", {}, {}),
        ("openreg", {}, {}),
    ],
)
def test_pinning_stays_inside_the_users_mask(platform, before, after):
    assert platform_named(platform).masks.pin([1], 2, before) == after


@pytest.mark.parametrize(
    ("changes", "remedy"),
    [
        ({"pkg_resources": False}, "setuptools<81"),
        ({"packages": dict.fromkeys(inspect_torch.PACKAGES, "9.1.0")}, "pytest<9.1"),
        ({"packages": {"pytest": "8"}}, "pytest-rerunfailures<17"),
    ],
)
def test_packages_that_this_pytorch_cannot_use(tmp_path, changes, remedy):
    write(tmp_path / "test/run_test.py", "import pkg_resources")
    write(tmp_path / "test/conftest.py", "def pytest_pycollect_makemodule(module_path, path): ...")
    target = SimpleNamespace(
        checkout=Checkout(tmp_path),
        torch=answers("cpu", **changes),
        python="py",
        detected=CPU,
        devices=0,
    )
    with pytest.raises(UserError, match=re.escape(shell.join(["pip", "install", remedy]))):
        preflight.check_suite(target, BUILT_IN[0])


def test_shards_may_each_have_a_copy_of_the_checkout():
    first = {"PYTORCH_DIR": "/checkouts/1", "TORCH_HOME": "/a"}
    second = {"PYTORCH_DIR": "/checkouts/2", "TORCH_HOME": "/b"}
    assert environment.differences(first, second) == ["TORCH_HOME is /b, and was /a"]


def test_a_checkout_that_cannot_be_written(tmp_path):
    write(tmp_path / "test/test-reports", "a file in the way, which stops even root")
    with pytest.raises(UserError, match="copy the checkout to a writable place"):
        Checkout(tmp_path).require_writable()


def test_the_sample_says_where_it_does_not_exist(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    with pytest.raises(UserError, match=r"x86-64 Linux only.*--pytorch DIR"):
        sample.install()


def test_the_sample_is_installed_once_if_started_twice_or_interrupted(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHGATE_CACHE", str(tmp_path))
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr(sample, "capture", lambda *_, **__: SimpleNamespace(status=0))
    starts = []

    def fetch(build, root):
        starts.append(sorted(root.glob("*")))
        package = root / "packages/pytorch"
        for folder in ("test", "tools"):
            write(package / "info/test" / folder / "file", "")
        record = json.dumps({"extracted_package_dir": str(package)})
        write(root / "env/conda-meta/pytorch-2.8.0.json", record)
        if len(starts) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(sample, "_install_conda_packages", fetch)
    with pytest.raises(KeyboardInterrupt):
        sample.install()
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(sample.install, [sample.SAMPLE] * 2)
    assert starts == [[], []]
    assert first == second
    assert (first.tree / "test/file").exists()
