"""`--label` on the commands that read results, for plain JUnit, which cannot name its own build."""

from collections.abc import Iterable

from msgspec.structs import replace

from runner.model.build_names import are_other_labels
from runner.model.runs import Run
from runner.support.errors import UserError
from runner.support.files import shown


def labelled(runs: Iterable[Run], label: str) -> list[Run]:
    """The runs, of which those without a label get this one."""
    named = []
    for run in runs:
        if are_other_labels(label, run.info.label):
            raise UserError(
                f"{shown(run.folder)} has the label {run.info.label}, and not {label}; "
                "drop --label, or leave that run out"
            )
        named.append(replace(run, info=replace(run.info, label=run.info.label or label)))
    return named
