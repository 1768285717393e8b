"""`--pytorch URL`, against repositories on this machine."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from runner.pytorch import fetch
from runner.pytorch.fetch import GitUrl, fetch_tests, parse_location
from runner.support.errors import UserError
from tests.support import copy_resources, needs_git, write


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, "-C", folder, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    """A repository with a tagged release, and two commits after it."""
    folder = tmp_path_factory.mktemp("remote")
    copy_resources("fake", folder)
    git(folder, "init")
    git(folder, "config", "uploadpack.allowFilter", "true")
    for name in ("release", "later", "latest"):
        write(folder / f"test/test_{name}.py", "def test_a(): pass\n")
        git(folder, "add", ".")
        git(folder, "commit", "-m", name)
    git(folder, "tag", "v2.12.0", "HEAD~2")
    return folder


@pytest.fixture
def fetched(remote, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHGATE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def run(version=None, revision="Unknown", url=None):
        if version:
            torch = f"__version__ = '{version}'\nclass version: git_version = '{revision}'"
            write(tmp_path / "torch.py", torch)
        return fetch_tests(GitUrl(url or remote.as_uri()), Path(sys.executable), os.environ)

    return run


@needs_git
def test_the_builds_commit_is_fetched_once_shallow_and_sparse(fetched, remote, capsys):
    commit = git(remote, "rev-parse", "HEAD~1")
    first = fetched("2.12.0", commit)
    assert first.commit == commit
    assert git(first.root, "rev-list", "--count", "HEAD") == "1"
    assert {path.name for path in first.root.iterdir()} == {".git", "pytest.ini", "test", "tools"}
    assert fetched() == first
    assert capsys.readouterr().err.count("fetching") == 1


@needs_git
def test_an_interrupted_fetch_and_two_at_once_leave_one_whole_tree(
    fetched, remote, tmp_path, monkeypatch, capsys
):
    def interrupt(command, seconds, capture=fetch.capture):
        if "checkout" in command.arguments:
            raise KeyboardInterrupt
        return capture(command, seconds)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fetch, "capture", interrupt)
        fetched("2.12.0+cpu")
    with ThreadPoolExecutor() as pool:
        [checkout] = set(pool.map(lambda _: fetched(), range(2)))
    assert checkout.commit == git(remote, "rev-parse", "v2.12.0")
    assert [path for path in checkout.root.parent.iterdir() if path.is_dir()] == [checkout.root]
    assert capsys.readouterr().err.count("fetching") == 2


@pytest.mark.parametrize(
    ("version", "revision", "message"),
    [
        ("2.12.0", "1" * 40, f"has no {'1' * 40}.*fork"),
        ("2.12.1", "Unknown", "has no refs/tags/v2.12.1"),
        ("2.12.0a0", "", "is no release, and names no git revision"),
    ],
)
@needs_git
def test_no_other_version_is_ever_taken(fetched, tmp_path, version, revision, message):
    with pytest.raises(UserError, match=message):
        fetched(version, revision)
    assert not list(tmp_path.glob("cache/checkouts/*/test"))


@needs_git
def test_a_url_that_is_no_repository(fetched, tmp_path):
    with pytest.raises(UserError, match="check the URL"):
        fetched("2.12.0", url=(tmp_path / "absent").as_uri())


def test_what_counts_as_a_url():
    assert [type(parse_location(text)) for text in ("a@b:c", "ssh://b/c")] == [GitUrl, GitUrl]
    assert all(isinstance(parse_location(text), Path) for text in ("C://src", "a@2/b", "../a:b"))
    assert str(parse_location("https://me:token@example.com/a")) == "https://example.com/a"
