"""The options that name the table and the facts, and reading stored runs under them."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace

from runner.counts.file import load_counts
from runner.model.facts import OwnFacts
from runner.model.runs import Run
from runner.operators.unrecorded import with_known_operators
from runner.pytorch import sample
from runner.pytorch.fact_values import parse_fact, require_known, split_assignment
from runner.pytorch.suites import Suite
from runner.pytorch.suites_yaml import SuitesFile, load_suites
from runner.reports.advice import Advice
from runner.secrets.runs import masked_runs
from runner.store.discovery import find_results
from runner.store.plain_junit import under_roots
from runner.support.arguments import repeated, value
from runner.support.console import note
from runner.support.errors import UserError
from runner.table.conditions import parse_value
from runner.table.loader import Vocabulary, load_table, read_table, table_files
from runner.table.model import Table

DEFAULT_TABLE = Path("skiplists")


@dataclass(frozen=True, kw_only=True)
class TableFolderOptions:
    TITLE = "the table"
    skiplists: Annotated[
        Path | None, value("DIR", "the folder of the table (default: skiplists)", Path)
    ] = None

    @property
    def table_folder(self) -> Path:
        if self.skiplists and not self.skiplists.is_dir():
            remedy = (
                "name its folder" if self.skiplists.exists() else "create it, or correct the path"
            )
            raise UserError(f"--skiplists {self.skiplists} is not a folder; {remedy}")
        return self.skiplists or DEFAULT_TABLE

    @functools.cached_property
    def suites_file(self) -> SuitesFile:
        return load_suites(self.table_folder)

    @property
    def defined_suites(self) -> list[Suite]:
        """Every suite. `smoke` comes last, since `default` has all of its files too."""
        return sorted(self.suites_file.suites.values(), key=lambda suite: suite.name == "smoke")

    def find_suites(self, names: Iterable[str]) -> list[Suite]:
        return [self.suites_file.suite(name) for name in dict.fromkeys(names)]

    def find_gates(self, names: Iterable[str]) -> list[Suite]:
        """As `find_suites`, for a command that also takes a suite with `part_of`."""
        return [self.suites_file.gate(name) for name in dict.fromkeys(names)]

    def read_others(self, paths: Sequence[Path]) -> list[Run]:
        """Runs to compare with or to learn from. `--fact` does not change their facts."""
        return self.admitted(find_results(paths))

    def admitted(self, runs: Iterable[Run]) -> list[Run]:
        """Stored runs as every command uses them: with the table's file names, and no secrets."""
        runs = with_known_operators([under_roots(run, self.suites_file.roots) for run in runs])
        paths = table_files(self.table_folder)
        if any(run.info.sample for run in runs) and (built_in := sample.table_file()):
            paths.append(built_in)
        return masked_runs(runs, functools.cache(lambda: read_table(paths)[0]))

    def with_todays_limit(self, run: Run) -> Run:
        """The run with the `max_recovered` that suites.yaml sets now, if suites.yaml sets one."""
        suites = self.suites_file.suites
        limit = suites.get(run.info.suite, suites["default"]).max_recovered
        return run if limit is None else replace(run, info=replace(run.info, max_recovered=limit))

    def conditions(
        self,
        option: str,
        assignments: Sequence[str],
        parse: Callable[[str, str, OwnFacts], str] = parse_value,
    ) -> list[tuple[str, str]]:
        """The fact and the value of each `NAME=VALUE` that an option was given."""
        own = self.suites_file.facts if assignments else {}
        try:
            pairs = list(map(split_assignment, assignments))
            for name, text in pairs:
                require_known(name, own)
                if name == "suite":
                    Vocabulary.of(self.suites_file, ()).refuse_a_part(text)
            return [(name, parse(name, value, own)) for name, value in pairs]
        except ValueError as error:
            raise UserError(f"{option}: {error}") from None


@dataclass(frozen=True, kw_only=True)
class TableOptions(TableFolderOptions):
    TITLE = "the table"
    fact: Annotated[
        Sequence[str], repeated("NAME=VALUE", "set or override a fact, as in arch=gfx942")
    ] = ()

    @functools.cached_property
    def stated_facts(self) -> dict[str, str]:
        return dict(self.conditions("--fact", self.fact, parse_fact))

    def table_paths(self, runs: Sequence[Run] = (), *, on_sample: bool = False) -> list[Path]:
        """The sample adds its own table file, unless the user has a copy or gives `--skiplists`."""
        paths = table_files(self.table_folder)
        on_sample |= any(run.info.sample for run in runs)
        built_in = sample.table_file() if on_sample and self.skiplists is None else None
        if built_in and built_in.name not in {path.name for path in paths}:
            paths.append(built_in)
            note("using the sample's own table too; to use only your table, give --skiplists DIR")
        if not self.table_folder.exists():
            note(f"there is no {self.table_folder} folder here, so your table is empty")
        return paths

    def load_table(self, runs: Sequence[Run] = (), *, on_sample: bool = False) -> Table:
        paths = self.table_paths(runs, on_sample=on_sample)
        table = load_table(paths, Vocabulary.of(self.suites_file, runs))
        return Table(table.rules, load_counts(self.table_folder))

    def with_facts(self, runs: Iterable[Run]) -> list[Run]:
        """The runs as `admitted` gives them, with `--fact` applied."""
        stated = self.stated_facts
        changed = []
        for run in self.admitted(runs):
            info = replace(run.info, facts=run.info.facts.updated(stated))
            changed.append(replace(run, info=info))
        return changed

    def read_runs(self, paths: Sequence[Path], *, probes: bool = False) -> list[Run]:
        return self.with_facts(find_results(paths, probes=probes))

    @property
    def advice(self) -> Advice:
        words = ["--skiplists", str(self.skiplists)] if self.skiplists else []
        for fact in self.fact:
            words += ["--fact", fact]
        return Advice(words)
