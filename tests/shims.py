"""Watching and breaking the sample's kernels, with `resources/shims/tg_shims.py`."""

from tests.support import copy_resources, write


def install_shims(folder):
    """Returns the folder, which is to be put on PYTHONPATH."""
    copy_resources("shims", folder)
    write(folder / "shims-1.dist-info/METADATA", "Name: shims\nVersion: 1\n")
    entry_point = "[torch.backends]\nshims = tg_shims:load\n"
    write(folder / "shims-1.dist-info/entry_points.txt", entry_point)
    return folder
