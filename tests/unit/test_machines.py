"""Facts and environments for devices that are not here, from what their torch would answer."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import msgspec
import pytest

from runner.pytorch import environment, inspect_torch, preflight, sample
from runner.pytorch.checkout import Checkout
from runner.pytorch.machine import TorchInfo, detect
from runner.pytorch.platforms import platform_named
from runner.support.errors import UserError
from tests.support import RESOURCES, write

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


@pytest.mark.parametrize(
    ("platform", "arch", "system", "runtime", "devices", "only_for"),
    [
        ("rocm", "gfx942", "linux", "7.14.26154", "8", "cuda"),
        ("cuda", "sm90", "linux", "12.8", "2", "cuda"),
        ("xpu", "intel-data-center-gpu-max-1550", "linux", "2025.1.1", "4", "xpu"),
        ("hpu", "gaudi2", "linux", None, "8", "hpu"),
        ("mps", "arm64", "macos", None, "1", "mps"),
        ("npu", "ascend910b3", "linux", None, "8", "npu"),
        ("cpu", "amd64", "windows", None, "0", None),
    ],
)
def test_facts_and_upstreams_environment(platform, arch, system, runtime, devices, only_for):
    facts = detect(answers(platform))
    assert (facts.platform, facts.arch, facts.os) == (platform, arch, system)
    assert (facts.runtime, facts.devices) == (runtime, devices)
    variables = environment.for_platform(platform_named(platform), cpu_only=False)
    assert variables.get("PYTORCH_TESTING_DEVICE_ONLY_FOR") == only_for
    assert ("PYTORCH_TEST_WITH_ROCM" in variables) == (platform == "rocm")


@pytest.mark.parametrize("platform", ["rocm", "cuda", "xpu", "hpu", "npu"])
def test_a_gpu_build_with_no_gpu_is_not_taken_for_a_cpu(platform):
    absent = answers(
        platform, devices={kind: {"count": 0} for kind in MACHINES[platform]["devices"]}
    )
    with pytest.raises(UserError, match=f"built for {platform} but finds no such device"):
        detect(absent)
    assert detect(absent, cpu_only=True).platform == "cpu"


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
    facts = detect(msgspec.convert(inspect_torch.inspect(["cuda"]), TorchInfo))
    assert (facts.platform, facts.devices) == ("npu", "4")


@pytest.mark.parametrize(
    ("platform", "before", "after"),
    [
        ("cuda", {}, {"CUDA_VISIBLE_DEVICES": "1"}),
        ("cuda", {"CUDA_VISIBLE_DEVICES": "GPU-a, GPU-b"}, {"CUDA_VISIBLE_DEVICES": "GPU-b"}),
        ("rocm", {}, {"HIP_VISIBLE_DEVICES": "1"}),
        ("rocm", {"ROCR_VISIBLE_DEVICES": "4,6"}, {"ROCR_VISIBLE_DEVICES": "6"}),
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
        ("xpu", {"ZE_AFFINITY_MASK": "0.0,0.1"}, {"ZE_AFFINITY_MASK": "0.1"}),
        ("hpu", {"HABANA_VISIBLE_MODULES": "6,7"}, {"HABANA_VISIBLE_MODULES": "7"}),
    ],
)
def test_pinning_stays_inside_the_users_mask(platform, before, after):
    assert environment.pin(platform_named(platform), 2, [1], before) == after


@pytest.mark.parametrize(
    ("changes", "remedy"),
    [
        ({"pkg_resources": False}, "setuptools<81"),
        ({"packages": dict.fromkeys(inspect_torch.PACKAGES, "9.1.0")}, "pytest<9.1"),
        ({"packages": {"pytest": "8"}}, "pip install pytest-rerunfailures"),
    ],
)
def test_packages_that_this_pytorch_cannot_use(tmp_path, changes, remedy):
    write(tmp_path / "test/run_test.py", "import pkg_resources")
    write(tmp_path / "test/conftest.py", "def pytest_pycollect_makemodule(module_path, path): ...")
    target = SimpleNamespace(
        checkout=Checkout(tmp_path), torch=answers("cpu", **changes), python="py"
    )
    with pytest.raises(UserError, match=remedy):
        preflight.check_target(target, allow_version_mismatch=False)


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
    assert (starts, first) == ([[], []], second)
    assert (first.tree / "test/file").exists()
