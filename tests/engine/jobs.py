"""Jobs on a PyTorch that is never started."""

from pathlib import Path
from types import SimpleNamespace

import msgspec

from runner.execution.gate import GateChoices, gate_job, with_durations
from runner.execution.run_identity import describe
from runner.judge.results import judge_runs
from runner.model.runs import Run
from runner.model.shortcuts import Shortcut
from runner.pytorch.checkout import Checkout
from runner.pytorch.suites import Phase, Suite
from runner.pytorch.target import Target
from tests.support import CPU, RESOURCES, entries, table_of


class Tree(Checkout):
    """The stand-in checkout, with any files."""

    files = ()

    def having(self, files):
        vars(self)["files"] = files
        return self


def make_job(files, table=None, facts=CPU, durations=None, warm=False, **choices):
    choices.setdefault("shortcuts", frozenset([Shortcut.WARM] if warm else []))
    torch = SimpleNamespace(build="2.12.0")
    target = Target(
        Tree(RESOURCES / "fake").having(files), Path("python"), False, torch, facts, facts, {}
    )
    suite = Suite("default", "", (Phase(("*",)),))
    job = gate_job(target, suite, table_of(table or entries()), GateChoices(files, **choices))
    return with_durations(job, durations or {})


def statuses(job, ledger):
    """By test id, with any variant, as the report would have them."""
    info = msgspec.structs.replace(describe(job), files=ledger.file_infos())
    results = judge_runs([Run(info, list(ledger.records()), Path())], job.table)
    return {result.name: result.status.value for result in results}
