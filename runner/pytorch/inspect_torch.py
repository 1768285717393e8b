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
        "built_for": {k: str(v) for k, v in vars(torch.version).items() if v and k[0] != "_"},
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
    found = re.search(r"^flags\s*:(.*)", cpuinfo.read_text(), re.M) if cpuinfo.is_file() else None
    if found is None or os.environ.get("ATEN_CPU_CAPABILITY"):
        return ""
    flags = set(found[1].split())
    if flags >= {"avx512vl", "avx512bw", "avx512dq", "fma"}:
        return "AVX512"
    return "AVX2" if flags >= {"avx2", "fma"} else ""


def cpu_capability(torch: Any) -> str:
    backend = getattr(getattr(torch, "backends", None), "cpu", None)
    return str(getattr(backend, "get_cpu_capability", str)())


def may_have_a_backend() -> bool:
    """Whether a plugin, or code that hooks into imports, could add a device to torch."""
    usual = ("_frozen_importlib", "_frozen_importlib_external", "_distutils_hack", "_virtualenv")
    hooks = [finder for finder in sys.meta_path if finder.__module__ not in usual]
    points = (point for each in importlib.metadata.distributions() for point in each.entry_points)
    return (
        not sys.modules.keys().isdisjoint(("sitecustomize", "usercustomize"))
        or bool(hooks)
        or any(point.group == "torch.backends" for point in points)
    )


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
    found = {}
    try:
        if hasattr(module, "get_device_name"):
            found["name"] = str(module.get_device_name(index))
        if kind == "cuda":
            properties = module.get_device_properties(index)
            found["gfx"] = getattr(properties, "gcnArchName", "")
            found["capability"] = f"{properties.major}{properties.minor}"
    except Exception as error:
        found["error"] = f"{type(error).__name__}: {error}"
    return found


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
    found: dict[str, dict[str, Any]] = {}
    functions = (getattr(backend, name, None) for name in ("is_available", "device_count"))
    backends = {str(getattr(each, "__module__", "torch")).partition(".")[0] for each in functions}
    backends -= {"torch"}
    for each in importlib.metadata.distributions():
        if name := re.sub(r"[-_.]+", "-", each.metadata["Name"] or "").lower():
            found.setdefault(name, distribution(name, each, backends))
    for name in backends:  # A backend may be on the path without being installed.
        found.setdefault(name.replace("_", "-"), {"version": "", "modules": locations([name])})
    return found


def distribution(name: str, each: Any, backends: set[str]) -> dict[str, Any]:
    """The fields of a `Distribution`.

    The locations of its modules are given only if it may be rebuilt under the same version.
    """
    # Scripts, bytecode and the installer's own notes differ between two installs of one wheel.
    lines = (each.read_text("RECORD") or "").splitlines()
    files = sorted(line for line in lines if not re.search(r"^\.\./|\.pyc,|\.dist-info/", line))
    tops = {line.partition("/")[0] for line in files if "/" in line}
    tops |= {*(each.read_text("top_level.txt") or "").split(), name.replace("-", "_")}
    loaders = [point.value for point in each.entry_points if point.group == "torch.backends"]
    tops |= {re.split(r"[.:]", loader)[0] for loader in loaders}
    if editable := is_editable(each):
        tops |= packages_on_its_path(each)
        files = []  # These files only say where the source is, which differs between machines.
    # conda writes its own path into the files that it installs, so their content cannot be
    # compared.
    is_torch = name == "torch" and "conda" not in (each.read_text("INSTALLER") or "")
    is_watched = is_torch or editable or loaders or not tops.isdisjoint(backends)
    return {
        "version": each.version,
        "record": hashlib.sha256("\n".join(files).encode()).hexdigest() if files else "",
        "modules": locations(["torch"] if name == "torch" else sorted(tops)) if is_watched else [],
    }


def is_editable(each: Any) -> bool:
    """Whether `pip install -e` installed it, or `setup.py develop`, which leaves an egg link."""
    if re.search(r'"editable":\s*true', each.read_text("direct_url.json") or ""):
        return True
    link = re.sub(r"[^A-Za-z0-9.]+", "-", each.metadata["Name"]) + ".egg-link"
    return any(map(os.path.isfile, (Path(folder, link) for folder in sys.path)))


def packages_on_its_path(each: Any) -> set[str]:
    """The packages in the folders that an editable install adds to the path with a `.pth` file."""
    files = (file for file in each.files or () if file.suffix == ".pth" and file.locate().is_file())
    lines = (line for file in files for line in file.read_text().splitlines())
    folders = map(Path, filter(os.path.isabs, lines))
    return {path.parent.name for folder in folders for path in folder.glob("*/__init__.py")}


def locations(modules: list[str]) -> list[str]:
    """The files or folders of some top-level modules, found without importing them."""
    found: list[str] = []
    for name in filter(str.isidentifier, modules):
        spec = importlib.util.find_spec(name) if name not in sys.modules else None
        spec = spec or getattr(sys.modules.get(name), "__spec__", None)
        if spec and name not in ("test", "tests"):
            found += filter(os.path.exists, spec.submodule_search_locations or [str(spec.origin)])
    return found


def installed(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


if __name__ == "__main__":
    print(f"\n{PREFIX}{json.dumps(inspect(sys.argv[1:]))}")
