"""Wine, in a folder of the cache, with a Python for Windows.

psutil does not work under the Wine of older distributions. So Debian's current one is unpacked with
its C library, and bubblewrap shows that folder as /usr to the programs that run here.
"""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import filelock
import rattler

from tests.windows.cache import cached

_PYTHON = "3.11"
_DEBIAN = "trixie"
_LIBRARIES = "dash,libc-bin,libunwind8,libz-mingw-w64"
# These two are taken without what they depend on, which is a gigabyte for screens and sound.
_ADD_WINE = (
    'cd "$1" && APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" apt-get download -qq libwine wine64 '
    '&& for package in *.deb; do dpkg-deb --extract "$package" . && rm "$package"; done'
)
# Wine complains that it lacks FreeType and a 32-bit half. Leave FreeType out all the same: with it
# and no font, Wine's set-up never ends.
_COMPLAINT = re.compile(rb"(?i)freetype|or equal to 2\.0\.5|syswow64")
_TOOLS = ("mmdebstrap", "bwrap")
_PACKAGES = "bubblewrap debian-archive-keyring mmdebstrap"
_LOADER = "/usr/lib/wine/wine64"
# The installers for .NET and HTML, the debugger, the desktop, and the host of drivers, which makes
# each look at a file several times slower.
_SWITCHED_OFF = "mscoree,mshtml,winedbg.exe,winemenubuilder.exe,explorer.exe,winedevice.exe"
_VARIABLES = {
    "LC_ALL": "C.UTF-8",
    # argparse looks for a translation of each of its texts, and Wine is slow to miss a file.
    "LANGUAGE": "C",
    "WINESERVER": "/usr/lib/wine/wineserver64",
    "WINEDEBUG": "-all",
    # Wine's own C runtime lacks functions that NumPy calls, so Python's goes first.
    "WINEDLLOVERRIDES": f"{_SWITCHED_OFF}=;ucrtbase=n,b",
    "KMP_AFFINITY": "disabled",  # Intel's OpenMP asks for a topology that Wine does not have.
    "PYTHONUNBUFFERED": "1",
}


@dataclass(frozen=True)
class Wine:
    folder: Path
    python_version = _PYTHON

    @classmethod
    def install(cls):
        if not all(map(shutil.which, _TOOLS)):
            raise SystemExit(f"Wine needs some tools; run `sudo apt-get install {_PACKAGES}`")
        return cls(cached(f"wine-{_DEBIAN}-python-{_PYTHON}-1", _install))

    @property
    def python(self):
        return self.folder / "python" / "python.exe"

    @staticmethod
    def path(path):
        """A path of Linux, as Windows programs see it."""
        return "Z:" + str(Path(path).absolute()).replace("/", "\\")

    def run(self, *words, **variables):
        """Run a Windows program, and return its exit status."""
        return self.run_in_sandbox([_LOADER, *words], variables)

    def run_in_sandbox(self, words, variables):
        """The command has only loopback, and leaves no process behind."""
        command = [*self._sandbox(variables), *words]
        # Two sandboxes cannot share Wine's server, so they take turns.
        with (
            filelock.FileLock(self.folder / "prefix.lock"),
            subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as process,
        ):
            for line in process.stderr:
                if not _COMPLAINT.search(line):
                    sys.stderr.write(line.decode(errors="replace"))
        return process.returncode

    def _sandbox(self, variables):
        prefix = self.folder / "prefix"
        words = [shutil.which("bwrap"), "--dev-bind", "/", "/", "--new-session"]
        words += ["--unshare-net", "--unshare-pid", "--die-with-parent", "--proc", "/proc"]
        words += ["--ro-bind", self.folder / "debian" / "usr", "/usr"]
        words += ["--tmpfs", "/run", "--dir", f"/run/user/{os.getuid()}", "--clearenv"]
        for temporary in prefix.glob("drive_c/users/*/AppData/Local/Temp"):
            words += ["--tmpfs", temporary]
        settings = {"HOME": prefix, "WINEPREFIX": prefix, **_VARIABLES, **variables}
        settings["WINEPATH"] = self.path(self.python.parent)
        for name, value in settings.items():
            words += ["--setenv", name, value]
        return words


def _install(folder):
    unpack = ["mmdebstrap", "--quiet", "--variant=extract", f"--include={_LIBRARIES}"]
    # This mode needs no root. It is safe even as root, since `extract` runs no package's script.
    unpack += ["--mode=chrootless", "--skip=check/chrootless"]
    subprocess.run([*unpack, f"--extract-hook={_ADD_WINE}", _DEBIAN, folder / "debian"], check=True)
    asyncio.run(_install_python(folder))
    libraries = folder / "prefix/drive_c/windows/system32"
    libraries.mkdir(parents=True)
    # Debian's Wine gets this library from a script of its package, and no script has run.
    shutil.copy(folder / "debian/usr/x86_64-w64-mingw32/lib/zlib1.dll", libraries)
    # The server writes the registry as it ends, so the sandbox must last until then.
    boot = f'{_LOADER} wineboot --init && "$WINESERVER" --wait'
    if Wine(folder).run_in_sandbox(["/usr/bin/dash", "-c", boot], {}):
        raise SystemExit(f"Wine could not set itself up in {folder}")


async def _install_python(folder):
    """It comes from conda-forge, whose packages need no installer."""
    specs, platforms = [f"python {_PYTHON}.*"], ["win-64", "noarch"]
    records = await rattler.solve(["conda-forge"], specs, platforms=platforms)
    await rattler.install(
        records,
        folder / "python",
        cache_dir=folder / "packages",
        platform=rattler.Platform("win-64"),
        show_progress=False,
    )
    shutil.rmtree(folder / "packages")
