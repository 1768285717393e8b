"""torchgate: `nox -s SUITE... [-- OPTIONS]` runs PyTorch's tests against skiplists/."""

import sys

import nox

from runner.sessions import add_sessions

add_sessions()

# The project's own sessions. They use the environment of `pip install -e ".[dev]"`.
own = nox.session(venv_backend="none", default=False)
BIOME = "@biomejs/biome@2.6.12"
FOR_WINDOWS = ("runner/support/system", "runner/support/shell.py", "runner/plugin/appending.py")


def python(session: nox.Session, *arguments: str) -> None:
    session.run(sys.executable, *arguments)


@own
def tests(session: nox.Session) -> None:
    """torchgate's own tests. `-- tests/unit` runs the quick ones, and `-- -m slow` the rest."""
    # Whole files go to the workers in the order given, so the long end-to-end files come first.
    # Many tests wait for a process, so three workers suit two cores.
    parallel = ("-n", "3", "--dist", "loadfile", "--no-loadscope-reorder")
    python(session, "-m", "pytest", *parallel, "-m", "not slow", *session.posargs)


@own
def lint(session: nox.Session) -> None:
    """ruff on all code, and strict mypy on the source."""
    python(session, "-m", "ruff", "check")
    python(session, "-m", "ruff", "format", "--check")
    python(session, "-m", "mypy")


@own
def compat(session: nox.Session) -> None:
    """The end-to-end tests on other versions of PyTorch and pytest."""
    python(session, "-m", "tests.compat", *session.posargs)


@own
def windows(session: nox.Session) -> None:
    """The tests on Windows, with its build of torch. Linux uses Wine. Needs `.[windows]`."""
    python(session, "-m", "mypy", "--platform", "win32", *FOR_WINDOWS)
    python(session, "-m", "tests.windows", *session.posargs)


@own
def accelerator(session: nox.Session) -> None:
    """End-to-end tests on your GPU, or else on PyTorch's example backend, which needs g++."""
    python(session, "-m", "pytest", "tests/accelerator", *session.posargs)


@own
def browser(session: nox.Session) -> None:
    """Lint the pages' scripts and styles, and test the pages. Needs Node.js and Chromium."""
    session.run("npx", "--yes", BIOME, "check", "--error-on-warnings", external=True)
    python(session, "-m", "pytest", *(session.posargs or ["tests/browser"]))


@own
def integration(session: nox.Session) -> None:
    """The README's first command, and the tests that need Slurm, actionlint or a package build."""
    python(session, "-m", "pytest", *(session.posargs or ["tests/integration"]))


@own
def bench(session: nox.Session) -> None:
    """Measure torchgate against bare run_test.py, and at scale."""
    python(session, "-m", "tests.bench", *session.posargs)


@own
def fuzz(session: nox.Session) -> None:
    """Hunt for false verdicts with the oracle and new seeds. `-- --minutes 20` says how long."""
    python(session, "-m", "tests.oracle", *session.posargs)


@own
def mutants(session: nox.Session) -> None:
    """Plant faults in a copy of the source, and see which the oracle finds. Needs `.[mutants]`."""
    python(session, "-m", "tests.mutants", *session.posargs)
