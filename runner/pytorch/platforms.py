"""One record for each platform. To add a platform, add its record to `PLATFORMS`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from msgspec import Struct

from runner.pytorch.masks import NO_DEVICE, Masks
from runner.support.errors import closest

ONLY_FOR = "PYTORCH_TESTING_DEVICE_ONLY_FOR"
EXCEPT_FOR = "PYTORCH_TESTING_DEVICE_EXCEPT_FOR"


class Device(Struct, frozen=True):
    """What torch says of one device."""

    name: str = ""
    gfx: str = ""
    capability: str = ""
    error: str = ""


def _from_name(device: Device) -> str:
    """`intel-arc-b580-graphics` for `Intel(R) Arc(TM) B580 Graphics`."""
    return "-".join(re.findall(r"\w+", re.sub(r"\((r|tm)\)", " ", device.name.lower())))


def _rocm_code_fits(target: str, arch: str) -> bool:
    """`gfx942:xnack-` is for one arch, and `gfx11-generic` or `gfx10-3-generic` for a family."""
    family, generic, _ = target.partition(":")[0].partition("-generic")
    return arch.startswith(family.replace("-", "")) if generic else arch == family


def _cuda_code_fits(target: str, arch: str) -> bool:
    """`sm_80` also runs on later 8.x devices, and `compute_80` on all later ones."""
    built, device = (int(re.sub(r"\D", "", text)) for text in (target, arch))
    return built <= device and (target.startswith("compute") or built // 10 == device // 10)


@dataclass(frozen=True)
class Platform:
    """The defaults suit a PrivateUse1 backend."""

    name: str
    device_type: str = ""
    """The type that `torch.device` takes, if that differs from `name`."""
    in_tree: bool = False
    """Whether PyTorch itself knows the platform. Other platforms also go by `PRIVATEUSE1`."""
    runtime_keys: tuple[str, ...] = ()
    """The attributes of `torch.version` that mark a build for it, the most telling first."""
    arch: Callable[[Device], str] | None = _from_name
    """Finds a device's arch. None where the arch is that of the machine's processor."""
    code_fits: Callable[[str, str], bool] | None = None
    """Whether code for an entry of `get_arch_list()` runs on an arch, where that can be told."""
    masks: Masks = field(default_factory=Masks)
    workers_per_device: Callable[[str], int] = lambda arch: 1
    """How many test processes upstream runs on one device of an arch."""
    exclusive: bool = False
    """Whether a process gets one device, which it names without an index and shares with none."""
    variables: Mapping[str, str] = field(default_factory=lambda: {EXCEPT_FOR: "cpu"})
    """The variables that the tests get, above all the device filter. The default excludes the CPU,
    because before PyTorch 2.13, ONLY_FOR would keep just the first device-generic class of each
    file on a PrivateUse1 backend."""
    flags: tuple[str, ...] = ()
    """The options that run_test.py needs on this platform."""
    skip_decorators: tuple[str, ...] = ()
    backend: str = ""
    """Its own backend for `torch.distributed`."""
    misnomers: tuple[str, ...] = ()
    """Other words that people write when they mean this platform."""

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
        arch=lambda device: device.gfx.partition(":")[0],
        code_fits=_rocm_code_fits,
        masks=Masks(
            "HIP_VISIBLE_DEVICES",
            outer="ROCR_VISIBLE_DEVICES",
            rivals=("CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"),
            hiding_all={"HIP_VISIBLE_DEVICES": NO_DEVICE},
        ),
        variables={ONLY_FOR: "cuda", "PYTORCH_TEST_WITH_ROCM": "1"},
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
        arch=lambda device: f"sm{device.capability}",
        code_fits=_cuda_code_fits,
        masks=Masks("CUDA_VISIBLE_DEVICES", hiding_all={"CUDA_VISIBLE_DEVICES": NO_DEVICE}),
        workers_per_device=lambda arch: 2 if re.fullmatch(r"sm[1-7]\d", arch) else 3,
        variables={ONLY_FOR: "cuda"},
        backend="nccl",
        misnomers=("nvidia", "gpu"),
    ),
    Platform(
        "xpu",
        in_tree=True,
        runtime_keys=("xpu",),
        masks=Masks(
            "ZE_AFFINITY_MASK",
            alternative="ONEAPI_DEVICE_SELECTOR",
            hiding_all={"ONEAPI_DEVICE_SELECTOR": "!*:gpu"},
        ),
        variables={ONLY_FOR: "xpu"},
        flags=("--xpu",),
        skip_decorators=("skipIfXpu", "skipXPU", "skip_if_xpu"),
        backend="xccl",
        misnomers=("intel",),
    ),
    Platform(
        "hpu",
        in_tree=True,
        masks=Masks("HABANA_VISIBLE_MODULES", counts_from_zero=False),
        exclusive=True,
        variables={ONLY_FOR: "hpu"},
        skip_decorators=("skipIfHpu", "skipHPU", "skip_if_hpu"),
        backend="hccl",
    ),
    Platform(
        "mps",
        in_tree=True,
        arch=None,
        variables={},  # Few classes allow MPS, so upstream's Mac jobs run the CPU classes too.
        skip_decorators=("skipIfMPS", "skipIfMps", "skipMPS"),
    ),
    Platform("npu", masks=Masks("ASCEND_RT_VISIBLE_DEVICES"), backend="hccl"),
    Platform("mlu", masks=Masks("MLU_VISIBLE_DEVICES"), backend="cncl"),
    Platform("musa", masks=Masks("MUSA_VISIBLE_DEVICES"), backend="mccl"),
    Platform("cpu", in_tree=True, arch=None, variables={}, backend="gloo"),
)
_BY_NAME = {platform.name: platform for platform in PLATFORMS}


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
    """The known name that `word` is probably a misspelling of.

    Vendors choose similar names, so `vpu` beside `xpu`, or `eccl` beside `nccl`, is no misspelling.
    """
    if word in known or re.fullmatch(r"[a-z]{1,2}pu|[a-z]*ccl", word):
        return None
    shuffled = (name for name in known if sorted(name) == sorted(word))
    return next(shuffled, None) or closest(word, known, cutoff=0.75)
