"""The sample: conda-forge's CPU build of PyTorch, which ships the tests of its own version."""

import json
import os
import platform
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from runner.support.console import note
from runner.support.errors import UserError
from runner.support.processes import Command, capture

_PYTEST_INI = """\
[pytest]
addopts = -p no:warnings --assert=plain --capture=sys --tb=native
xfail_strict = true
markers = serial: runs with no other test beside it
"""


@dataclass(frozen=True)
class SampleBuild:
    """What to install: the packages from conda-forge, and then those from PyPI."""

    name: str
    conda: tuple[str, ...]
    pip: tuple[str, ...]


SAMPLE = SampleBuild(
    "pytorch-2.8.0-2",
    ("pytorch ==2.8.0 cpu_generic_py311_h63106fc_0", "numpy 2.4.*", "pip", "setuptools <81"),
    (
        *("pytest==9.0.3", "pytest-flakefinder==1.1.0", "pytest-rerunfailures>=15,<17"),
        *("pytest-xdist>=3,<4", "expecttest==0.3.0", "psutil", "PyYAML"),
        "hypothesis==6.56.4",  # PyTorch 2.8 cannot turn off the deadlines of newer versions.
        "pytest-subtests==0.13.1",  # pytest 9 has subtests, but OpInfo still imports this.
    ),
)


@dataclass(frozen=True)
class Installed:
    python: Path
    tree: Path


def table_file() -> Path | None:
    """The sample's known failures: beside this module in a wheel, else in the source tree."""
    here = Path(__file__)
    places = (here.with_name("sample.yaml"), here.parents[2] / "skiplists" / "sample.yaml")
    return next((path for path in places if path.is_file()), None)


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("TORCHGATE_CACHE") or platformdirs.user_cache_dir("torchgate"))


def isolated(variables: dict[str, str]) -> dict[str, str]:
    """An environment in which the sample sees its own packages only, and may cache bytecode."""
    unwanted = ("PYTHONPATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE", "PIP_USER", "PIP_TARGET")
    kept = {name: value for name, value in variables.items() if name not in unwanted}
    return kept | {"PYTHONNOUSERSITE": "1"}


def install(build: SampleBuild = SAMPLE) -> Installed:
    """Install the build, unless it is there already.

    A lock keeps two commands from installing at once. An install that was interrupted lacks the
    file `ready`, and starts over.
    """
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise UserError(
            f"the sample exists for x86-64 Linux only, not {sys.platform} on {platform.machine()}; "
            "install torch, clone PyTorch at the same version, and pass --pytorch DIR"
        )
    root = cache_folder().absolute() / build.name
    installed = Installed(root / "env" / "bin" / "python", root / "tree")
    if not (root / "ready").exists():
        import filelock

        try:
            root.parent.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(f"{root}.lock"):
                if not (root / "ready").exists():
                    _install(build, root, installed)
        except OSError as error:
            message = f"cannot install the sample in {root} ({error}); set TORCHGATE_CACHE"
            raise UserError(f"{message} to a writable folder with 2 GB free") from None
    return installed


def _install(build: SampleBuild, root: Path, installed: Installed) -> None:
    note(f"installing {build.name} (about 1 GB) into {root}; this happens once")
    shutil.rmtree(root, ignore_errors=True)
    _install_conda_packages(build, root)
    record = json.loads(next((root / "env" / "conda-meta").glob("pytorch-2*.json")).read_bytes())
    for folder in ("test", "tools"):
        source = Path(record["extracted_package_dir"], "info", "test", folder)
        shutil.copytree(source, installed.tree / folder)
    (installed.tree / "pytest.ini").write_text(_PYTEST_INI)
    shutil.rmtree(root / "packages")
    pip = [str(installed.python), "-m", "pip", "install", *build.pip]
    answer = capture(Command(pip, root, isolated(dict(os.environ))), timeout=1800)
    if answer.status != 0:
        raise UserError(
            f"pip failed in the sample ({answer.last_line}); check the network and retry"
        )
    (root / "ready").touch()


def _install_conda_packages(build: SampleBuild, root: Path) -> None:
    import asyncio

    try:
        import rattler
    except ImportError:
        raise UserError("the sample needs py-rattler; run `pip install py-rattler`") from None

    async def fetch() -> None:
        records = await rattler.solve(
            ["conda-forge"], build.conda, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(
            records, root / "env", cache_dir=root / "packages", show_progress=sys.stderr.isatty()
        )

    try:
        asyncio.run(fetch())
    except Exception as error:  # rattler's errors have no common base class.
        raise UserError(
            f"cannot fetch the sample from conda-forge ({error}); check the network and retry, or "
            "pass --pytorch DIR"
        ) from None
