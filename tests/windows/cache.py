"""What `nox -s windows` installs stays in torchgate's cache."""

import shutil

import filelock

from runner.pytorch.sample import cache_folder


def cached(name, install):
    """A folder of the cache, which `install` fills unless it has finished doing so before."""
    folder = cache_folder().absolute() / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{folder}.lock"):
        if not (folder / "ready").exists():
            print(f"installing {folder}; this happens once", flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            (folder / "ready").touch()
    return folder
