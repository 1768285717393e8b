"""What users have stored in each released format version still opens whole."""

from runner.execution.shards import read_plan
from tests.support import RESOURCES, Folder

V1 = RESOURCES / "formats" / "v1"


def test_version_1(cli):
    done = cli("report", V1 / "run", "--skiplists", V1 / "skiplists")
    assert done.last_line == "FAIL: 1 regression"
    stored, now = Folder(V1 / "run"), Folder("test-results")
    assert [r["attempts"] for r in now.results] == [r["attempts"] for r in stored.results]
    assert [r["status"] for r in now.results] == ["passed", "xfail", "deselected", "regression"]
    assert now.report["facts"] == stored.report["facts"]
    plan = read_plan(V1 / "plan.json")
    assert [[piece.part for piece in shard] for shard in plan.suites["default"]] == [[1], [2]]
