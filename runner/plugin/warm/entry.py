"""What the rest of the plugin calls for `--warm`.

Every Python process of a launch imports this module. To keep that quick, the other modules of this
package are imported only when they are needed.
"""

from __future__ import annotations

import os
import sys

from .. import scratch
from . import FOLDER, note


def start_warm() -> None:
    """Called at the start of every Python process. It returns only if the process runs cold."""
    folder = scratch.launch_folder() / FOLDER
    if not folder.is_dir():
        return
    if sys.platform == "linux" and hasattr(sys, "orig_argv"):
        from .policy import templates_for_this_process
        from .relay import hand_over

        for template in templates_for_this_process(folder):
            hand_over(folder, template)
    else:
        note(folder, "--warm needs Linux and Python 3.10, so every process started cold")


def is_warm() -> bool:
    """Whether this process was forked from a server."""
    return f"{__package__}.server" in sys.modules


def after_collection(variant: str) -> str:
    """Prepare for the ranks of a warm test process.

    Returns the reason why the file must start again cold, or an empty text if it need not.
    """
    if not is_warm():
        return ""
    from .policy import announce_ranks
    from .preload import PRELOAD

    announce_ranks(variant)
    name = PRELOAD.stale_variable(os.environ)
    return f"it sets {name}, which torch reads at import" if name else ""
