"""The job that `--rerun` makes of an earlier run."""

from pathlib import Path
from types import SimpleNamespace

from msgspec.structs import replace

from runner.execution import rerun
from runner.execution.run_identity import describe
from runner.model.ids import TestId
from runner.model.records import Record
from runner.model.runs import FileInfo, Run
from tests.engine.jobs import make_job
from tests.support import attempts


def test_a_file_that_crashed_at_exit_is_not_shared_but_the_others_are(monkeypatch):
    same_build = SimpleNamespace(difference_from=lambda *_: "")
    monkeypatch.setattr(rerun.Identity, "of", lambda job: same_build)
    own = {"test_crashed.py": "crash,crash,crash", "test_never_started.py": ""}
    job = make_job(list(own))
    info = replace(describe(job), files=dict.fromkeys(own, FileInfo()))
    records = [Record(TestId(file), "", attempts(tried)) for file, tried in own.items()]
    again = rerun.Rerun.of(Run(info, records, Path()), job).job
    assert {planned.file: again.may_share(planned.file) for planned in again.files} == {
        "test_crashed.py": False,
        "test_never_started.py": True,
    }
