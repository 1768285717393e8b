import pytest
from hypothesis import HealthCheck, settings

from runner.cli import main
from tests.support import OUTSIDE, Done

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """torchgate in this process, in an empty folder with an empty table."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "skiplists").mkdir()
    for name in OUTSIDE:
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        done = Done(status, *capsys.readouterr())
        print(done.text)
        return done

    return run
