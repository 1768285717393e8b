"""Virtual environments for Windows, which uv fills from Windows or from Linux."""

import functools
import subprocess
import sys

from runner.model.plan import digest
from runner.pytorch.sample import SAMPLE
from tests.support import ROOT
from tests.windows.cache import cached

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# The sample's version, so that the sample's tests run on it. It was built before NumPy 2.3.
_TORCH = ("torch==2.8.0", "numpy<2.3", "setuptools<81", *SAMPLE.pip)


def with_torch(windows):
    """The path of a Python that has the Windows build of torch."""
    return _environment(windows, "torch", _TORCH)


def for_torchgate(windows):
    """The path of a Python that has what torchgate and its tests need."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = [*project["dependencies"], *project["optional-dependencies"]["dev"]]
    return _environment(windows, "dev", requirements)


def _environment(windows, name, requirements):
    folder = f"windows-{name}-{digest([str(windows.python), *requirements])}"
    install = functools.partial(_install, windows, requirements)
    return cached(folder, install) / "Scripts" / "python.exe"


def _install(windows, requirements, folder):
    if windows.run(windows.python, "-m", "venv", "--without-pip", windows.path(folder)):
        raise SystemExit(f"cannot create a virtual environment in {folder}")
    packages = folder / "Lib" / "site-packages"
    uv = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--no-cache", "--no-build"]
    uv += ["--python", sys.executable, "--python-version", windows.python_version]
    uv += ["--python-platform", "x86_64-pc-windows-msvc", "--target", packages]
    subprocess.run([*uv, *requirements], check=True)
    for program in packages.glob("bin/*.exe"):
        program.replace(folder / "Scripts" / program.name)
