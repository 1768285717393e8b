"""Finding out which build a target has, in a form that is the same wherever it is installed."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from runner.model.build import Build, Hardware
from runner.model.plan import digest
from runner.pytorch.code_files import checksums_of, code_files, is_code, name_under
from runner.pytorch.machine import Distribution, Machine
from runner.pytorch.target import Target
from runner.pytorch.tree import OwnTree

# These install or start the tests, and cannot change a result.
_NOT_OF_THE_BUILD = ("torchgate", "pip", "setuptools", "wheel", "uv", "conda", "pipx")


def build_of(target: Target, variables: Mapping[str, str]) -> Build:
    """`variables` are those that the tests get."""
    torch = target.torch
    packages = {"torch": Distribution(torch.torch, modules=(torch.location,))} | torch.distributions
    core, others = {}, {}
    covered = [Path(__file__).parents[1], Path(torch.location)]
    for name, package in packages.items():
        covered += map(Path, package.modules)
        if name in _NOT_OF_THE_BUILD:
            continue
        if name == "torch" or package.modules:
            core[name] = _label(package)
        else:
            others[name] = _label(package)

    search_path, tests = _search_path(variables), target.tree.tests
    in_namespaces = _files_in_namespaces(search_path, [*covered, tests])
    files, edits = in_namespaces | _importable_files(search_path, covered), {}
    if tree := target.own_tree:
        search_path += _folders_near(tree)
        files |= _files_around(tree, covered)
        edits = _edited_files(tree, covered)
    modules = sorted({*in_namespaces, *_modules_among(files, search_path, tests)})
    return Build(core, others, checksums_of(files), checksums_of(edits), tuple(modules))


def hardware_of(target: Target) -> Hardware:
    devices = Machine(target.torch, target.platform).devices
    names = dict.fromkeys(device.name for device in devices.visible if device.name)
    return Hardware(target.torch.cpu_capability, ", ".join(names), devices.driver)


def _label(package: Distribution) -> str:
    """A package's version, with a digest of its code and of the installer's list of its files.

    That list also covers what is not code, such as precompiled kernels.
    """
    modules = []
    for path in map(Path, package.modules):
        modules.append(checksums_of(code_files(path.parent, [path])))
    content = digest([package.record, modules]) if modules else package.record
    return f"{package.version} ({content[:8]})".strip() if content else package.version


def _search_path(variables: Mapping[str, str]) -> list[Path]:
    folders = map(Path, variables.get("PYTHONPATH", "").split(os.pathsep))
    return [folder for folder in folders if folder.is_absolute()]


def _folders_near(tree: OwnTree) -> list[Path]:
    """Where a team keeps the code that the tests in its root import."""
    folders = []
    for home in dict.fromkeys([tree.root.parent, tree.repository or tree.root.parent]):
        folders += [home, home / "src"]
    return folders


def _importable_files(folders: Iterable[Path], covered: Sequence[Path]) -> dict[str, Path]:
    """The modules and packages in these folders, except in those of installed distributions."""
    files: dict[str, Path] = {}
    for folder in _without_distributions(folders):
        packages = [path.parent for path in folder.glob("*/__init__.py")]
        modules = filter(is_code, folder.glob("*"))
        files = code_files(folder, _outside(covered, [*packages, *modules])) | files
    return files


def _files_in_namespaces(search_path: Iterable[Path], left_out: Sequence[Path]) -> dict[str, Path]:
    """The modules of the packages that have no `__init__.py`.

    Python takes any folder on its path for such a package. `build/` is not meant as one.
    """
    left_out = [path.resolve() for path in left_out]
    files: dict[str, Path] = {}
    for folder in _without_distributions(path.resolve() for path in search_path):
        namespaces = _outside(left_out, filter(_is_namespace, folder.glob("*")))
        for name, file in code_files(folder, namespaces).items():
            if _outside(left_out, [file]):
                files.setdefault(name, file)
    return files


def _is_namespace(path: Path) -> bool:
    return path.name.isidentifier() and path.name != "build" and not any(path.glob("__init__.py"))


def _without_distributions(folders: Iterable[Path]) -> list[Path]:
    return [folder for folder in folders if not any(folder.glob("*.dist-info/RECORD"))]


def _files_around(tree: OwnTree, covered: Sequence[Path]) -> dict[str, Path]:
    """A team's own code that no commit holds. Outside a repository, that is the code near the
    root."""
    if not tree.repository:
        nearby = _importable_files(_folders_near(tree), covered)
        return nearby | code_files(tree.root.parent, [tree.root])
    # Another clone, such as one of PyTorch, is under test only if it is installed or on the path.
    paths = [path for path in _untracked(tree, covered) if not any(path.glob(".git"))]
    return code_files(tree.repository, paths)


def _edited_files(tree: OwnTree, covered: Sequence[Path]) -> dict[str, Path]:
    """The repository's uncommitted edits, and the libraries that were built in place."""
    if not tree.repository:
        return {}
    paths = tree.edited()
    # git lists an untracked folder as a whole. So these libraries lie beside tracked files, and not
    # in a folder such as `build/`.
    for path in _outside([tree.root], _untracked(tree, covered)):
        if is_code(path) and path.suffix != ".py":
            paths.append(path)
    return {name_under(tree.repository, path): path for path in paths}


def _untracked(tree: OwnTree, covered: Sequence[Path]) -> list[Path]:
    return [path for path in _outside(covered, tree.untracked()) if not path.name.startswith(".")]


def _modules_among(
    files: Mapping[str, Path], search_path: Sequence[Path], tests: Path
) -> list[str]:
    """The names of the files that Python can import from the search path, except where tests write.

    Tests write code of their own in the folder where they run. So the search does not go down into
    that folder, and takes only packages from it if it is itself on the path.
    """
    tests = tests.resolve()
    folders = [folder.resolve() for folder in search_path]
    modules = []
    for name, file in files.items():
        home = file.parent.resolve()
        if home != tests and any(_is_searched(home, folder, tests) for folder in folders):
            modules.append(name)
    return modules


def _is_searched(home: Path, folder: Path, tests: Path) -> bool:
    """Whether `home` is `folder`, or lies in a package of it."""
    if not home.is_relative_to(folder):
        return False
    if home.is_relative_to(tests) and not folder.is_relative_to(tests):
        return False
    return home == folder or (folder / home.relative_to(folder).parts[0] / "__init__.py").exists()


def _outside(folders: Sequence[Path], paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if not any(map(path.is_relative_to, folders))]
