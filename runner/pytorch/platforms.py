"""One record for each platform. To add a platform, add its record to `PLATFORMS`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from msgspec import Struct

from runner.support.errors import closest


class Devices(Struct, frozen=True):
    """What torch says of the devices of one type. All but `count` describe the first."""

    count: int
    name: str = ""
    gfx: str = ""
    capability: str = ""
    error: str = ""


def _from_name(devices: Devices) -> str:
    """`intel-arc-b580-graphics` for `Intel(R) Arc(TM) B580 Graphics`."""
    return "-".join(re.findall(r"\w+", re.sub(r"\((r|tm)\)", " ", devices.name.lower())))


@dataclass(frozen=True)
class Platform:
    """The defaults suit a PrivateUse1 backend."""

    name: str
    device_type: str = ""
    """As in `torch.device`, if that is not `name`."""
    in_tree: bool = False
    """Whether PyTorch itself names it. Other platforms go by `PRIVATEUSE1` too."""
    runtime_keys: tuple[str, ...] = ()
    """The attributes of `torch.version` that mark a build for it, the most telling first."""
    arch: Callable[[Devices], str] | None = _from_name
    """None where it is the machine's processor."""
    masks: tuple[str, ...] = ()
    """The variables that hide devices, the one that is applied last first."""
    variables: Mapping[str, str] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    """For run_test.py."""
    skip_decorators: tuple[str, ...] = ()
    backend: str = ""
    """Its own backend for `torch.distributed`."""
    misnomers: tuple[str, ...] = ()
    """What people write when they mean it."""

    @property
    def device(self) -> str:
        return self.device_type or self.name

    @property
    def class_endings(self) -> tuple[str, ...]:
        """What PyTorch appends to the name of a device-generic class."""
        return (self.device.upper(), *(() if self.in_tree else ("PRIVATEUSE1",)))


# Detection tries them in this order, so ROCm, which also answers as `cuda`, comes first.
PLATFORMS = (
    Platform(
        "rocm",
        device_type="cuda",
        in_tree=True,
        runtime_keys=("rocm", "hip"),
        arch=lambda devices: devices.gfx.partition(":")[0],
        masks=("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"),
        variables={"PYTORCH_TEST_WITH_ROCM": "1"},
        skip_decorators=(
            *("skipIfRocm", "skip_if_rocm", "skip_if_rocm_multiprocess", "skipCUDAIfRocm"),
        ),
        backend="nccl",
        misnomers=("hip", "amd"),
    ),
    Platform(
        "cuda",
        in_tree=True,
        runtime_keys=("cuda",),
        arch=lambda devices: f"sm{devices.capability}",
        masks=("CUDA_VISIBLE_DEVICES",),
        backend="nccl",
        misnomers=("nvidia", "gpu"),
    ),
    Platform(
        "xpu",
        in_tree=True,
        runtime_keys=("xpu",),
        masks=("ONEAPI_DEVICE_SELECTOR", "ZE_AFFINITY_MASK"),
        flags=("--xpu",),
        skip_decorators=("skipIfXpu", "skipXPU", "skip_if_xpu"),
        backend="xccl",
        misnomers=("intel",),
    ),
    Platform(
        "hpu",
        in_tree=True,
        masks=("HABANA_VISIBLE_MODULES",),
        skip_decorators=("skipIfHpu", "skipHPU", "skip_if_hpu"),
        backend="hccl",
    ),
    Platform("mps", in_tree=True, arch=None, skip_decorators=("skipIfMPS", "skipIfMps", "skipMPS")),
    Platform("npu", masks=("ASCEND_RT_VISIBLE_DEVICES",), backend="hccl"),
    Platform("mlu", masks=("MLU_VISIBLE_DEVICES",), backend="cncl"),
    Platform("musa", masks=("MUSA_VISIBLE_DEVICES",), backend="mccl"),
    Platform("cpu", in_tree=True, arch=None, backend="gloo"),
)
_BY_NAME = {platform.name: platform for platform in PLATFORMS}
# Other platforms and backends, which only look like misspellings of ours.
_LOOKALIKES = ("gcu", "tpu", "ipu", "ppu", "supa", "sdaa", "mtia", "xla", "eccl", "ccl")


def platform_named(name: str) -> Platform:
    """The record of a platform. Any unknown name is a PrivateUse1 backend."""
    return _BY_NAME.get(name) or Platform(name)


def misspelt_platform(word: str) -> str | None:
    """The platform that was probably meant, if `word` is not itself the name of one."""
    meant = next((platform.name for platform in PLATFORMS if word in platform.misnomers), None)
    return meant or _misspelt(word, list(_BY_NAME))


def misspelt_backend(word: str) -> str | None:
    backends = ["mpi", "ucc", *(platform.backend for platform in PLATFORMS)]
    return "nccl" if word == "rccl" else _misspelt(word, backends)


def _misspelt(word: str, known: list[str]) -> str | None:
    return None if word in (*known, *_LOOKALIKES) else closest(word, known, cutoff=0.66)
