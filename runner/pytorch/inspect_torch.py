"""Asks the target interpreter about its torch, and prints the answers as one line of JSON.

The target interpreter runs this file's source, with the device types to look for as arguments. So
the file uses only the standard library, and runs on Python 3.9.
"""

from __future__ import annotations

import hashlib
import importlib
import importlib.metadata
import importlib.util
import json
import os
import platform
import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

PREFIX = "torchgate answers: "
PACKAGES = (
    "pytest",
    "pytest-rerunfailures",
    "pytest-flakefinder",
    "pytest-xdist",
    "expecttest",
    "numpy",
)


def inspect(device_types: list[str]) -> dict[str, Any]:
    torch = plain_cpu_build() or importlib.import_module("torch")
    private = getattr(torch._C, "_get_privateuse1_backend_name", lambda: "")()
    kinds = [kind for kind in (private, *device_types) if hasattr(torch, kind)]
    return {
        "torch": str(torch.__version__),
        "revision": getattr(torch.version, "git_version", None) or "",
        "built_for": built_for(torch),
        "devices": {kind: devices(kind, getattr(torch, kind)) for kind in kinds},
        "location": str(Path(torch.__file__ or "").parent),
        "python": platform.python_version(),
        "prefix": sys.prefix,
        "system": sys.platform,
        "processor": platform.machine(),
        "packages": {name: version for name in PACKAGES if (version := installed(name))},
        "pkg_resources": importlib.util.find_spec("pkg_resources") is not None,
        "distributions": distributions(getattr(torch, private, None) if private else None),
        "cpu_capability": cpu_capability(torch),
    }


def built_for(torch: Any) -> dict[str, str]:
    """The attributes of `torch.version` that are set, such as `hip`."""
    attributes = vars(torch.version).items()
    return {name: str(value) for name, value in attributes if value and not name.startswith("_")}


def plain_cpu_build() -> Any:
    """A stand-in for torch, made from its `version.py`, if this torch can have no device.

    That saves the seconds of an import. None if torch itself must be asked.
    """
    spec = None if "torch" in sys.modules else importlib.util.find_spec("torch")
    path = Path(spec.origin).with_name("version.py") if spec and spec.origin else None
    if path is None or not path.is_file() or sys.platform == "darwin" or may_have_a_backend():
        return None
    version = SimpleNamespace(**runpy.run_path(str(path)))
    if any(getattr(version, runtime, None) for runtime in ("cuda", "hip", "rocm", "xpu")):
        return None
    if not (capability := x86_capability()):
        return None
    backends = SimpleNamespace(cpu=SimpleNamespace(get_cpu_capability=lambda: capability))
    known = {"__version__": version.__version__, "__file__": path, "version": version}
    return SimpleNamespace(**known, backends=backends, _C=None)


def x86_capability() -> str:
    """The vector instructions that torch would choose here. Empty if only torch can tell."""
    cpuinfo = Path("/proc/cpuinfo")
    line = re.search(r"^flags\s*:(.*)", cpuinfo.read_text(), re.M) if cpuinfo.is_file() else None
    if line is None or os.environ.get("ATEN_CPU_CAPABILITY"):
        return ""
    flags = set(line[1].split())
    if flags >= {"avx512vl", "avx512bw", "avx512dq", "fma"}:
        return "AVX512"
    return "AVX2" if flags >= {"avx2", "fma"} else ""


def cpu_capability(torch: Any) -> str:
    backend = getattr(getattr(torch, "backends", None), "cpu", None)
    return str(getattr(backend, "get_cpu_capability", str)())


def may_have_a_backend() -> bool:
    """Whether a plugin, or code that hooks into imports, could add a device to torch."""
    usual = ("_frozen_importlib", "_frozen_importlib_external", "_distutils_hack", "_virtualenv")
    if "sitecustomize" in sys.modules or "usercustomize" in sys.modules:
        return True
    if any(finder.__module__ not in usual for finder in sys.meta_path):
        return True
    return any(map(backend_loaders, importlib.metadata.distributions()))


def backend_loaders(package: Any) -> list[str]:
    """The entry points by which torch loads a distribution's backend, as in `vpu:load`."""
    return [point.value for point in package.entry_points if point.group == "torch.backends"]


def devices(kind: str, module: Any) -> dict[str, Any]:
    try:
        if not module.is_available():
            return {}
        return {
            "visible": [device(kind, module, index) for index in range(module.device_count())],
            "code_for": getattr(module, "get_arch_list", list)() if kind == "cuda" else [],
            "driver": driver(kind, module),
        }
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def device(kind: str, module: Any, index: int) -> dict[str, str]:
    fields = {}
    try:
        if hasattr(module, "get_device_name"):
            fields["name"] = str(module.get_device_name(index))
        if kind == "cuda":
            properties = module.get_device_properties(index)
            fields["gfx"] = getattr(properties, "gcnArchName", "")
            fields["capability"] = f"{properties.major}{properties.minor}"
    except Exception as error:
        fields["error"] = f"{type(error).__name__}: {error}"
    return fields


def driver(kind: str, module: Any) -> str:
    """The version of the device's driver, where the kernel or torch tells it."""
    if kind == "cuda":
        files = (Path("/sys/module", name, "version") for name in ("nvidia", "amdgpu"))
        return next((path.read_text().strip() for path in files if path.is_file()), "")
    try:
        return str(module.get_device_properties(0).driver_version)
    except Exception:  # Few backends report their driver.
        return ""


def distributions(backend: Any) -> dict[str, dict[str, Any]]:
    """Every installed distribution. `backend` is the module of torch's PrivateUse1 device."""
    backends = modules_behind(backend)
    by_name: dict[str, dict[str, Any]] = {}
    for package in importlib.metadata.distributions():
        if name := re.sub(r"[-_.]+", "-", package.metadata["Name"] or "").lower():
            by_name.setdefault(name, distribution(name, package, backends))
    for name in backends:  # A backend may be on the path without being installed.
        by_name.setdefault(name.replace("_", "-"), {"version": "", "modules": locations([name])})
    return by_name


def modules_behind(backend: Any) -> set[str]:
    """The top-level modules outside torch that define a backend's functions."""
    modules = set()
    for name in ("is_available", "device_count"):
        module = getattr(getattr(backend, name, None), "__module__", "torch")
        modules.add(str(module).partition(".")[0])
    return modules - {"torch"}


def distribution(name: str, package: Any, backends: set[str]) -> dict[str, Any]:
    """The fields of a `Distribution`.

    The locations of its modules are given only if it may be rebuilt under the same version.
    """
    # Scripts, bytecode and the installer's own notes differ between two installs of one wheel.
    lines = (package.read_text("RECORD") or "").splitlines()
    files = sorted(line for line in lines if not re.search(r"^\.\./|\.pyc,|\.dist-info/", line))
    top_level = {line.partition("/")[0] for line in files if "/" in line}
    top_level |= {*(package.read_text("top_level.txt") or "").split(), name.replace("-", "_")}
    loaders = backend_loaders(package)
    top_level |= {re.split(r"[.:]", loader)[0] for loader in loaders}
    if editable := is_editable(package):
        top_level |= packages_on_its_path(package)
        files = []  # These files only say where the source is, which differs between machines.
    # conda writes its own path into the files that it installs, so their content cannot be
    # compared.
    is_torch = name == "torch" and "conda" not in (package.read_text("INSTALLER") or "")
    is_watched = is_torch or editable or loaders or not top_level.isdisjoint(backends)
    return {
        "version": package.version,
        "record": hashlib.sha256("\n".join(files).encode()).hexdigest() if files else "",
        "modules": locations(["torch"] if name == "torch" else sorted(top_level))
        if is_watched
        else [],
    }


def is_editable(package: Any) -> bool:
    """Whether `pip install -e` installed it, or `setup.py develop`, which leaves an egg link."""
    if re.search(r'"editable":\s*true', package.read_text("direct_url.json") or ""):
        return True
    link = re.sub(r"[^A-Za-z0-9.]+", "-", package.metadata["Name"]) + ".egg-link"
    return any(map(os.path.isfile, (Path(folder, link) for folder in sys.path)))


def packages_on_its_path(package: Any) -> set[str]:
    """The packages in the folders that an editable install adds to the path with a `.pth` file."""
    lines = []
    for file in package.files or ():
        if file.suffix == ".pth" and file.locate().is_file():
            lines += file.read_text().splitlines()
    names: set[str] = set()
    for folder in filter(os.path.isabs, lines):
        names.update(path.parent.name for path in Path(folder).glob("*/__init__.py"))
    return names


def locations(modules: list[str]) -> list[str]:
    """The files or folders of some top-level modules, found without importing them."""
    paths: list[str] = []
    for name in filter(str.isidentifier, modules):
        spec = importlib.util.find_spec(name) if name not in sys.modules else None
        spec = spec or getattr(sys.modules.get(name), "__spec__", None)
        if spec and name not in ("test", "tests"):
            paths += filter(os.path.exists, spec.submodule_search_locations or [str(spec.origin)])
    return paths


def installed(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


if __name__ == "__main__":
    print(f"\n{PREFIX}{json.dumps(inspect(sys.argv[1:]))}")
