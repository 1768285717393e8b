"""From the target interpreter's info to facts."""

import re

from msgspec import Struct

from runner.model.facts import Facts
from runner.support.errors import UserError


class Devices(Struct, frozen=True):
    count: int
    name: str = ""
    gfx: str = ""
    capability: str = ""
    error: str = ""


class TorchInfo(Struct, frozen=True):
    """What `inspect_torch.py` prints."""

    torch: str
    revision: str
    built_for: dict[str, str]
    devices: dict[str, Devices]
    location: str
    python: str
    prefix: str
    system: str
    processor: str
    packages: dict[str, str]
    pkg_resources: bool

    @property
    def build(self) -> str:
        known = self.revision not in ("", "Unknown")
        return f"{self.torch} ({self.revision[:10]})" if known else self.torch


def detect(info: TorchInfo, *, cpu_only: bool = False) -> Facts:
    """The facts of the machine. A build for a GPU that finds none is an error, not a CPU."""
    kind = next((kind for kind, found in info.devices.items() if found.count), "cpu")
    if cpu_only:
        kind = "cpu"
    elif kind == "cpu":
        _refuse_absent_device(info)
    devices = info.devices.get(kind, Devices(0))
    platform = "rocm" if kind == "cuda" and "hip" in info.built_for else kind
    return Facts(
        platform=platform,
        arch=_arch(platform, devices, info.processor),
        os={"win32": "windows", "darwin": "macos"}.get(info.system, info.system),
        torch=info.torch,
        runtime=_runtime(platform, info.built_for),
        python=info.python,
        devices=str(devices.count),
    )


def _refuse_absent_device(info: TorchInfo) -> None:
    # Every build has torch.cuda, torch.xpu and torch.mps. Other modules come from a plugin.
    plugins = [kind for kind in info.devices if kind not in ("cuda", "xpu", "mps")]
    if expected := [*info.built_for, *plugins]:
        platform = "rocm" if "hip" in expected else expected[0]
        errors = "".join(f" ({found.error})" for found in info.devices.values() if found.error)
        raise UserError(
            f"torch {info.torch} is built for {platform} but finds no such device{errors}; "
            "check the driver and any *_VISIBLE_DEVICES mask, or pass --fact platform=cpu to "
            "test the CPU"
        )


def _arch(platform: str, devices: Devices, processor: str) -> str | None:
    if platform == "rocm":
        return devices.gfx.partition(":")[0] or None
    if platform == "cuda":
        return f"sm{devices.capability}"
    name = processor if platform in ("cpu", "mps") else devices.name
    return "-".join(re.findall(r"\w+", re.sub(r"\((r|tm)\)", " ", name.lower()))) or None


def _runtime(platform: str, built_for: dict[str, str]) -> str | None:
    version = built_for.get(platform)
    if platform == "rocm":
        return version or built_for["hip"].partition("-")[0]
    if platform == "xpu" and version and re.fullmatch(r"\d{8}", version):
        return f"{version[:4]}.{int(version[4:6])}.{int(version[6:])}"
    return version
