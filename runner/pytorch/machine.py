"""Turning what the target's torch says about itself into facts."""

import re
from dataclasses import dataclass

from msgspec import Struct

from runner.model.facts import Facts
from runner.pytorch.fact_values import parse_system
from runner.pytorch.platforms import PLATFORMS, Device, Platform, platform_named


class Devices(Struct, frozen=True):
    """What torch says of the devices of one type."""

    visible: tuple[Device, ...] = ()
    code_for: tuple[str, ...] = ()
    """The targets that this build was compiled for."""
    error: str = ""
    driver: str = ""

    @property
    def answering(self) -> dict[int, Device]:
        return {index: device for index, device in enumerate(self.visible) if not device.error}


class Distribution(Struct, frozen=True):
    """An installed Python distribution."""

    version: str
    record: str = ""
    """A digest of the list of its files and their hashes, as the installer wrote it, if any."""
    modules: tuple[str, ...] = ()
    """Where its code is, for torch, a backend or an editable install. Those can change in place."""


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
    distributions: dict[str, Distribution] = {}
    cpu_capability: str = ""

    @property
    def build(self) -> str:
        known = self.revision not in ("", "Unknown")
        return f"{self.torch} ({self.revision[:10]})" if known else self.torch


@dataclass(frozen=True)
class Machine:
    """One platform, as the target's torch finds it."""

    torch: TorchInfo
    platform: Platform

    @property
    def devices(self) -> Devices:
        return self.torch.devices.get(self.platform.device, Devices())

    @property
    def lacks_its_devices(self) -> bool:
        return self.platform.name != "cpu" and not self.devices.answering

    def arch_of(self, device: Device) -> str:
        return self.platform.arch(device) if self.platform.arch else self.torch.processor.lower()

    def devices_to_use(self, preferred_arch: str | None = None) -> list[int]:
        """The indices of the devices of one arch, since the table is read for only one.

        That is the preferred arch, or else the commonest that this build has code for.
        """
        groups: dict[str, list[int]] = {}
        for index, device in self.devices.answering.items():
            groups.setdefault(self.arch_of(device), []).append(index)

        def rank(arch: str) -> tuple[bool, bool, int]:
            return arch == preferred_arch, self._has_code_for(arch), len(groups[arch])

        return groups[max(groups, key=rank)] if groups else []

    def facts(self, used: list[int]) -> Facts:
        first = self.devices.visible[used[0]] if used else Device()
        return Facts(
            platform=self.platform.name,
            arch=None if self.lacks_its_devices else self.arch_of(first) or None,
            os=parse_system(self.torch.system),
            torch=self.torch.torch,
            runtime=_runtime(self.platform, self.torch),
            python=self.torch.python,
            devices=None if self.lacks_its_devices else str(len(used)),
        )

    def describe(self, index: int) -> str:
        """A device as a message names it: its index, and its arch or its error."""
        device = self.devices.visible[index]
        if device.error:
            return f"{index} ({device.error})"
        arch = self.arch_of(device)
        remark = "" if self._has_code_for(arch) else ", not in this build"
        return f"{index} ({arch}{remark})"

    def _has_code_for(self, arch: str) -> bool:
        fits, targets = self.platform.code_fits, self.devices.code_for
        if not (fits and targets):
            return True  # Nothing says otherwise.
        return any(fits(target, arch) for target in targets)


def detect(info: TorchInfo) -> Machine:
    """The first platform that has a device. A GPU build that finds no device still counts as its
    GPU platform, and not as a CPU."""
    built_for = [
        Machine(info, platform)
        for platform in PLATFORMS
        if any(key in info.built_for for key in platform.runtime_keys)
    ]
    with_a_module = [Machine(info, platform_named(kind)) for kind in info.devices]
    for machine in built_for + with_a_module:
        if not machine.lacks_its_devices:
            return machine
    # Every build has modules such as `torch.cuda`. So only the module of a backend plugin shows
    # that a device is expected.
    expected = built_for + [machine for machine in with_a_module if _is_plugin(machine.platform)]
    return expected[0] if expected else Machine(info, platform_named("cpu"))


def _is_plugin(platform: Platform) -> bool:
    return not platform.runtime_keys and platform.name != "mps"


def _runtime(platform: Platform, info: TorchInfo) -> str | None:
    version = next(filter(None, map(info.built_for.get, platform.runtime_keys)), "")
    if re.fullmatch(r"\d{8}", version):  # oneAPI writes 2025.1.1 as 20250101.
        return f"{version[:4]}.{int(version[4:6])}.{int(version[6:])}"
    return version.partition("-")[0] or None
