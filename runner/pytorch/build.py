"""Finding out which build a target has, in a form that is the same wherever it is installed."""

import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from runner.model.build import Build, Hardware
from runner.model.plan import digest
from runner.pytorch.machine import Distribution, Machine
from runner.pytorch.target import Target
from runner.pytorch.tree import OwnTree
from runner.support.text import printable

# These install or start the tests, and cannot change a result.
_NOT_OF_THE_BUILD = ("torchgate", "pip", "setuptools", "wheel", "uv", "conda", "pipx")
_CODE = re.compile(r"\.(py|pyd|dll|dylib|so(\.\d+)*)$")
# Only this much of a file is read. A library can have gigabytes, but its linker writes a hash of
# the whole near its start.
_MOST_BYTES = 2**23


def build_of(target: Target, variables: Mapping[str, str]) -> Build:
    """`variables` are those that the tests get."""
    torch = target.torch
    packages = {"torch": Distribution(torch.torch, modules=(torch.location,))} | torch.distributions
    core, others = {}, {}
    for name, package in packages.items():
        if name == "torch" or (package.modules and name not in _NOT_OF_THE_BUILD):
            core[name] = _label(package)
        elif name not in _NOT_OF_THE_BUILD:
            others[name] = _label(package)
    covered = [Path(__file__).parents[1], Path(torch.location)]
    covered += [Path(module) for package in packages.values() for module in package.modules]
    code = _importable_code(variables.get("PYTHONPATH", "").split(os.pathsep), covered)
    if tree := target.own_tree:
        around, edits = _code_around(tree, covered)
        return Build(core, others, code | around, edits)
    return Build(core, others, code)


def hardware_of(target: Target) -> Hardware:
    devices = Machine(target.torch, target.platform).devices
    names = dict.fromkeys(device.name for device in devices.visible if device.name)
    return Hardware(target.torch.cpu_capability, ", ".join(names), devices.driver)


def _label(package: Distribution) -> str:
    """A package's version, with a digest of its code and of the installer's list of its files.

    That list also covers what is not code, such as precompiled kernels.
    """
    modules = [_checksums(path.parent, [path]) for path in map(Path, package.modules)]
    content = digest([package.record, modules]) if modules else package.record
    return f"{package.version} ({content[:8]})".strip() if content else package.version


def _code_around(tree: OwnTree, covered: list[Path]) -> tuple[dict[str, str], dict[str, str]]:
    """A team's own code, as `Build.code` and `Build.edits`.

    In a repository, this is the code that the commit does not hold. Elsewhere it is the code near
    the root.
    """
    if not (top := tree.repository):
        nearby = _importable_code([tree.root.parent, tree.root.parent / "src"], covered)
        return nearby | _checksums(tree.root.parent, [tree.root]), {}
    untracked = [p for p in tree.untracked() if p.name[0] != "." and not _is_under(p, covered)]
    # git lists an untracked folder as a whole. So these libraries lie beside tracked files, and not
    # in a folder such as `build/`.
    libraries = [p for p in untracked if _CODE.search(p.name) and p.suffix != ".py"]
    built_in_place = [path for path in libraries if not path.is_relative_to(tree.root)]
    edits = {_name(path, top): _checksum(path) for path in (*tree.edited(), *built_in_place)}
    # Another clone, such as one of PyTorch, is under test only if it is installed or on the path.
    return _checksums(top, (path for path in untracked if not any(path.glob(".git")))), edits


def _importable_code(folders: Iterable[Path | str], covered: list[Path]) -> dict[str, str]:
    """The checksums of the modules in these folders, except in folders of installed
    distributions."""
    code: dict[str, str] = {}
    for folder in (Path(name) for name in folders if name and Path(name).is_absolute()):
        packages = [path.parent for path in folder.glob("*/__init__.py")]
        modules = [path for path in folder.glob("*") if _CODE.search(path.name)]
        if not any(folder.glob("*.dist-info/RECORD")):
            ours = [path for path in (*packages, *modules) if not _is_under(path, covered)]
            code = _checksums(folder, ours) | code
    return code


def _checksums(base: Path, paths: Iterable[Path]) -> dict[str, str]:
    """A checksum for each file of code at or under these paths, by its name under `base`."""
    files = (file for path in paths for file in _code_in(path))
    return {_name(file, base): _checksum(file) for file in files}


def _name(file: Path, base: Path) -> str:
    return printable(file.relative_to(base).as_posix())


def _code_in(path: Path) -> Iterator[Path]:
    yield from _code_among([path])
    for here, subfolders, names in os.walk(path):
        if "pyvenv.cfg" in names or "conda-meta" in subfolders:
            subfolders.clear()
        subfolders[:] = [name for name in subfolders if name[0] != "."]
        yield from _code_among(Path(here, name) for name in names if _CODE.search(name))


def _code_among(paths: Iterable[Path]) -> Iterator[Path]:
    """The files of code. Unlike `Path.is_file`, `isfile` raises no error in a private folder."""
    return filter(os.path.isfile, (path for path in paths if _CODE.search(path.name)))


def _checksum(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return f"{zlib.crc32(stream.read(_MOST_BYTES), path.stat().st_size % 2**32):08x}"
    except OSError:  # The file is deleted or private, so the tests cannot read it either.
        return "unreadable"


def _is_under(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)
