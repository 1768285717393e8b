"""`--pytorch URL`: the tests that match an installed torch, fetched once into the cache."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from runner.pytorch.checkout import Checkout
from runner.pytorch.sample import cache_folder
from runner.support.console import note
from runner.support.errors import UserError
from runner.support.processes import Command, capture

UPSTREAM = "https://github.com/pytorch/pytorch"

_FOLDERS = ("test", "tools")  # A sparse checkout also has the files at the top, such as pytest.ini.
_ASK_FOR_BUILD = (
    "import torch; print('\\nbuild', torch.__version__, getattr(torch.version, 'git_version', ''))"
)
_NO_SUCH_REVISION = re.compile(r"not our ref|couldn't find remote ref|unadvertised object")
# In a git hook, these variables name the user's own repository.
_OTHER_REPOSITORY = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR)")
_CLONE_IT = "clone the source of this build of torch, and pass --pytorch DIR"
_GIT_SECONDS = 1800


@dataclass(frozen=True)
class GitUrl:
    text: str

    def __str__(self) -> str:
        """The URL without a password or token, so that it can be shown and stored."""
        return re.sub(r"^(https?://)[^/]*@", r"\1", self.text)


def parse_location(text: str) -> Path | GitUrl:
    """What `--pytorch` and PYTORCH_DIR may hold."""
    return GitUrl(text) if re.match(r"[a-z][\w+]+://|\w[\w.-]*@[\w.-]+:", text) else Path(text)


def fetch_tests(url: GitUrl, python: Path, variables: Mapping[str, str]) -> Checkout:
    """The checkout for the torch of `python`. It appears in the cache whole, or not at all."""
    import filelock

    version, revision = _revision_of(python, variables)
    repository = hashlib.sha256(str(url).encode()).hexdigest()[:8]
    root = cache_folder().absolute() / "checkouts" / f"{revision.rpartition('/')[2]}-{repository}"
    try:
        if not root.is_dir():
            root.parent.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(f"{root}.lock"):
                if not root.is_dir():
                    note(f"fetching the tests of torch {version} into {root}; this happens once")
                    _fetch(url, revision, version, root)
    except OSError as error:
        message = f"cannot fetch the tests into {root} ({error})"
        raise UserError(f"{message}; set TORCHGATE_CACHE to a writable folder") from None
    return Checkout.at(root)


def _revision_of(python: Path, variables: Mapping[str, str]) -> tuple[str, str]:
    """torch's version, and the commit that it was built from, or else its release's tag."""
    answer = capture(Command([str(python), "-c", _ASK_FOR_BUILD], python.parent, variables), 300)
    if not (build := re.search(r"^build (\S+) ?([0-9a-f]{7,64}\b)?", answer.output, re.MULTILINE)):
        raise UserError(
            f"a URL for --pytorch needs torch, which {python} cannot import ({answer.last_line}); "
            "install torch there, or name another interpreter with --python"
        )
    version, commit = build.groups()
    if commit:
        return version, commit
    if release := re.fullmatch(r"(\d+\.\d+\.\d+)(\.post\d+)?(\+(?!git).+)?", version):
        return version, f"refs/tags/v{release[1]}"
    raise UserError(f"torch {version} is no release, and names no git revision; {_CLONE_IT}")


def _fetch(url: GitUrl, revision: str, version: str, root: Path) -> None:
    if not shutil.which("git"):
        raise UserError("a URL for --pytorch needs git; install it, or pass --pytorch DIR")
    for interrupted in root.parent.glob(f".{root.name}-*"):
        shutil.rmtree(interrupted, ignore_errors=True)
    variables = _variables_for_git()
    git = ["git", "-c", "core.longpaths=true", "-c", f"remote.origin.url={url.text}"]
    with tempfile.TemporaryDirectory(prefix=f".{root.name}-", dir=root.parent) as folder:
        draft = Path(folder, "tree")
        draft.mkdir()
        for step in (
            ["init", "--quiet"],
            ["fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", revision],
            ["sparse-checkout", "init", "--cone"],
            ["sparse-checkout", "set", *_FOLDERS],
            ["checkout", "--quiet", "--detach", "FETCH_HEAD"],
        ):
            answer = capture(Command([*git, *step], draft, variables), _GIT_SECONDS)
            if _NO_SUCH_REVISION.search(answer.output):
                raise UserError(
                    f"{url} has no {revision}, which torch {version} was built from; give the URL "
                    f"of the fork that has it, or {_CLONE_IT}"
                )
            if answer.status != 0:
                cause = re.search(r"^fatal: (.*)", answer.output, re.MULTILINE)
                why = (cause[1] if cause else answer.last_line).replace(url.text, str(url))
                raise UserError(f"cannot fetch from {url} ({why}); check the URL and the network")
        if not Checkout(draft).script.is_file():
            raise UserError(f"{url} has no test/run_test.py; give PyTorch's URL, or a fork's")
        draft.rename(root)


def _variables_for_git() -> dict[str, str]:
    """git must ask for no password, and answer in English."""
    names = [name for name in os.environ if not _OTHER_REPOSITORY.fullmatch(name)]
    return {name: os.environ[name] for name in names} | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
