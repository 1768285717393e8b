"""From what the target's torch says about itself to facts."""

import re

from msgspec import Struct

from runner.model.facts import Facts
from runner.pytorch.fact_values import parse_system
from runner.pytorch.platforms import PLATFORMS, Devices, Platform, platform_named
from runner.support.errors import UserError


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
    expected = _platforms_of(info)
    present = [p for p in expected if p.device in info.devices and info.devices[p.device].count]
    # Every build has torch.mps, so its presence promises nothing.
    absent = [platform.name for platform in expected if platform.name != "mps"]
    if absent and not present and not cpu_only:
        errors = "".join(f" ({found.error})" for found in info.devices.values() if found.error)
        raise UserError(
            f"torch {info.torch} is built for {absent[0]} but finds no such device{errors}; check "
            "the driver and any *_VISIBLE_DEVICES mask, or pass --fact platform=cpu to test the CPU"
        )
    platform = present[0] if present and not cpu_only else platform_named("cpu")
    devices = info.devices.get(platform.device, Devices(0))
    return Facts(
        platform=platform.name,
        arch=(platform.arch(devices) if platform.arch else info.processor.lower()) or None,
        os=parse_system(info.system),
        torch=info.torch,
        runtime=_runtime(platform, info),
        python=info.python,
        devices=str(devices.count),
    )


def _platforms_of(info: TorchInfo) -> list[Platform]:
    """Those that torch is built for, then those that a plugin has added."""
    built = [p for p in PLATFORMS if not info.built_for.keys().isdisjoint(p.runtime_keys)]
    others = map(platform_named, info.devices)
    return built + [p for p in others if not p.runtime_keys or info.devices[p.name].count]


def _runtime(platform: Platform, info: TorchInfo) -> str | None:
    version = next(filter(None, map(info.built_for.get, platform.runtime_keys)), "")
    if re.fullmatch(r"\d{8}", version):  # oneAPI writes 2025.1.1 as 20250101
        return f"{version[:4]}.{int(version[4:6])}.{int(version[6:])}"
    return version.partition("-")[0] or None
