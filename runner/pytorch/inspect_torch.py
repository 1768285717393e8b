"""Asks the target interpreter about its torch, and prints the answers as one line of JSON.

That interpreter runs it from its source, with the device types to look for as arguments:
standard library only, Python 3.9.
"""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import json
import platform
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
    }


def plain_cpu_build() -> Any:
    """What `version.py` says, if this torch can have no device. That saves seconds of import."""
    spec = None if "torch" in sys.modules else importlib.util.find_spec("torch")
    path = Path(spec.origin).with_name("version.py") if spec and spec.origin else None
    if path is None or not path.is_file() or sys.platform == "darwin" or may_have_a_backend():
        return None
    version = SimpleNamespace(**runpy.run_path(str(path)))
    if any(getattr(version, runtime, None) for runtime in ("cuda", "hip", "rocm", "xpu")):
        return None
    return SimpleNamespace(__version__=version.__version__, __file__=path, version=version, _C=None)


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


def installed(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


if __name__ == "__main__":
    print(f"\n{PREFIX}{json.dumps(inspect(sys.argv[1:]))}")
