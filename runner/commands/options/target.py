"""The options that name the PyTorch under test: its checkout and its interpreter."""

import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar

from runner.commands.options.table import TableOptions
from runner.model.facts import Facts
from runner.model.runs import Run
from runner.pytorch import environment
from runner.pytorch.fetch import GitUrl, parse_location
from runner.pytorch.preflight import check_version
from runner.pytorch.suites import Suite
from runner.pytorch.target import Target, TargetRequest, open_target
from runner.reports.advice import Advice
from runner.support.arguments import flag, value
from runner.support.console import note

_Options = TypeVar("_Options", bound="TargetOptions")


@dataclass(frozen=True, kw_only=True)
class CheckoutOptions:
    TITLE = "the PyTorch under test"
    pytorch: Annotated[
        Path | GitUrl | None,
        value(
            "DIR|URL",
            "the PyTorch checkout, or a git URL to fetch it from (default: $PYTORCH_DIR)",
            parse_location,
        ),
    ] = None
    sample: Annotated[bool, flag("use the sample, a built-in CPU build of PyTorch")] = False


@dataclass(frozen=True, kw_only=True)
class TargetOptions(TableOptions, CheckoutOptions):
    TITLE = "the PyTorch under test"
    python: Annotated[
        str | None,
        value(
            "EXE",
            "the interpreter that has torch (default: $TORCHGATE_PYTHON, else the active one)",
        ),
    ] = None
    allow_version_mismatch: Annotated[
        bool, flag("run even if the checkout and the installed torch differ in version")
    ] = False

    @property
    def names_a_target(self) -> bool:
        return bool(self.pytorch or self.python or self.sample)

    @property
    def request(self) -> TargetRequest:
        return TargetRequest(self.pytorch, self.python, self.sample, self.stated_facts)

    @property
    def usable_suites(self) -> list[Suite]:
        """All suites. If no checkout is named and some suites need none, only those suites."""
        suites = self.defined_suites
        if self.pytorch or self.sample or os.environ.get("PYTORCH_DIR"):
            return suites
        return [suite for suite in suites if not suite.needs_checkout] or suites

    def like(self: _Options, runs: Sequence[Run]) -> _Options:
        """The options for repeating these runs, as far as the user has not given others.

        A run on the sample is repeated there. Nothing can detect a team's own facts, so they stay.
        """
        on_sample = any(run.info.sample for run in runs) and not self.python
        own_facts = []
        for name, words in self.suites_file.facts.items():
            values = {run.info.facts.get(name) for run in runs}
            if len(values) == 1 and (value := values.pop()) in words:
                own_facts.append(f"{name}={value}")
        facts = (*own_facts, *self.fact)
        return dataclasses.replace(self, sample=self.sample or on_sample, fact=facts)

    def open_target(self, suites: Sequence[Suite]) -> Target:
        """Open and check the PyTorch for these suites, and note anything that may surprise."""
        needs_checkout = any(suite.needs_checkout for suite in suites)
        target = open_target(dataclasses.replace(self.request, needs_checkout=needs_checkout))
        if needs_checkout:
            check_version(target, allow_mismatch=self.allow_version_mismatch)
        if ignored := ", ".join(environment.ignored()):
            note(f"ignoring {ignored} from the environment, which could hide tests or failures")
        if (stated := target.facts.platform) != (real := target.detected.platform):
            note(f"the table is read for platform {stated}, but the tests run on {real}")
        return target

    def facts_of(self, runs: Sequence[Run]) -> Facts:
        """The facts of the runs, else of the PyTorch that is named, else only those of `--fact`."""
        if len({run.info.facts for run in runs}) > 1:
            note(f"the runs differ in their facts; using the facts of {runs[0].info.title}")
        if runs:
            return runs[0].info.facts
        request = dataclasses.replace(self.request, needs_checkout=False, needs_devices=False)
        known = open_target(request).facts if self.names_a_target else Facts()
        return known.updated({"suite": "default", **self.stated_facts})

    @property
    def advice(self) -> Advice:
        target = {"--pytorch": str(self.pytorch or ""), "--python": self.python or ""}
        target = {option: value for option, value in target.items() if value}
        if self.allow_version_mismatch:
            target["--allow-version-mismatch"] = ""
        return dataclasses.replace(super().advice, target=target)
