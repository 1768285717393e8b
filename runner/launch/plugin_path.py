"""Getting the plugin into the test processes."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from runner import plugin
from runner.plugin.startup import OVERLAY

_SITECUSTOMIZE = f"""\
from pathlib import Path
from {plugin.PACKAGE}.plugin.startup import start
start(Path(__file__).parent)
"""


def install_plugin(folder: Path, overlay: Mapping[str, str] | None) -> None:
    """Copy the plugin to a folder of its own, so that the tests can import nothing else from
    torchgate's environment. Its bytecode comes along, and serves if the Pythons are alike."""
    runner = Path(plugin.__file__).parents[1]
    for part in ("plugin", "secrets", "model"):
        shutil.copytree(runner / part, folder / plugin.PACKAGE / part)
    (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE, encoding="utf-8")
    if overlay is not None:
        (folder / OVERLAY).mkdir()
        for module, source in overlay.items():
            (folder / OVERLAY / f"{module}.py").write_text(source, encoding="utf-8")


def plugin_flags(config: Path, scratch: Path) -> list[str]:
    return [
        *("-p", f"{plugin.PACKAGE}.plugin.hooks", f"{plugin.OPTION}={config}"),
        # pytest-shard defines --shard-id, as PyTorch's conftest does, but numbers shards
        # differently.
        *("-p", "no:pytest-shard"),
        # run_test.py looks for pytest's cache in the checkout. When it finds none there, it gives
        # up its own retry loop, which would never end after a crash at exit (all versions).
        *("-o", f"cache_dir={scratch / 'pytest'}"),
    ]
