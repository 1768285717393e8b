"""The options that several commands share, in groups, each with what it takes to act on them."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from runner.execution.job import Settings
from runner.judge.masking import masked_runs
from runner.judge.operators import with_known_operators
from runner.judge.track_record import Past
from runner.model.facts import Facts, OwnFacts
from runner.model.runs import Run
from runner.model.selectors import OpFilter
from runner.pytorch import environment, sample
from runner.pytorch.config import SuitesFile, load_suites
from runner.pytorch.fact_values import parse_fact, require_known, split_assignment
from runner.pytorch.fetch import GitUrl, parse_location
from runner.pytorch.preflight import check_version
from runner.pytorch.suites import Suite
from runner.pytorch.target import Target, TargetRequest, open_target
from runner.reports.advice import Advice
from runner.store.discovery import find_results
from runner.store.history.reader import open_history
from runner.store.plain_junit import under_roots
from runner.support import program
from runner.support.arguments import flag, positional, repeated, value, values
from runner.support.console import Style, Styled, note, say
from runner.support.errors import UserError
from runner.support.files import shown, write_atomically
from runner.support.text import parse_duration, parse_whole_number
from runner.table.conditions import parse_value
from runner.table.counts import CountsFile, load_counts
from runner.table.editor import Edits
from runner.table.loader import Vocabulary, is_table_file, load_table, read_table, table_files
from runner.table.model import Rule, Table
from runner.table.operators import op_filter, parse_dtype, parse_op

DEFAULT_TABLE, DEFAULT_OUT = Path("skiplists"), Path("test-results")
_Options = TypeVar("_Options", bound="TargetOptions")
_MOST_DIFF_LINES = 1000
_DIFF_STYLES = {"+": Style.ADDED, "-": Style.REMOVED, "@": Style.FAINT}

Paths = Annotated[
    Sequence[Path], positional("PATH", "run folders, in any nesting, or plain JUnit", Path, "+")
]
Test = Annotated[str, positional("TEST", "a test's id, or a part of it")]
Out = Annotated[Path, value("DIR", "where results go (default: test-results)", Path)]
Include = Annotated[Sequence[str], values("FILE", "only these test files")]
Jobs = Annotated[
    int | None, value("N", "parallel workers (default: to fit the machine)", parse_whole_number)
]
Timeout = Annotated[
    float | None, value("T", "the limit for one test (default: 15m)", parse_duration)
]
Warm = Annotated[bool, flag("start tests and ranks from an interpreter that has imported torch")]
Full = Annotated[bool, flag("run the sample's suites whole")]
Strict = Annotated[bool, flag("fail on recovered tests too")]
NewOnly = Annotated[bool, flag("fail only on the findings that the baseline does not have")]
BaselinePaths = Annotated[Sequence[Path], repeated("PATH", "an earlier run, to compare with", Path)]
HistoryPath = Annotated[Path | None, value("FILE", "a history, to read the past from", Path)]
EarlierRuns = Annotated[
    Sequence[Path],
    repeated("PATH", "an earlier run, for its tests, facts or times", Path),
]
Into = Annotated[Path | None, value("FILE", "the table file that gets the new entries", Path)]


@dataclass(frozen=True, kw_only=True)
class TableFolderOptions:
    TITLE = "the table"
    skiplists: Annotated[Path | None, value("DIR", "the table (default: skiplists)", Path)] = None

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

    def find_suites(self, names: Iterable[str]) -> list[Suite]:
        return [self.suites_file.suite(name) for name in dict.fromkeys(names)]

    def read_others(self, paths: Sequence[Path]) -> list[Run]:
        """Runs to compare with or to learn from, which keep their own facts."""
        return self.admitted(find_results(paths))

    def admitted(self, runs: Iterable[Run]) -> list[Run]:
        """Stored runs as every command uses them: with the table's file names, and no secrets."""
        runs = with_known_operators([under_roots(run, self.suites_file.roots) for run in runs])
        paths = table_files(self.table_folder)
        if any(run.info.sample for run in runs) and (built_in := sample.table_file()):
            paths.append(built_in)
        return masked_runs(runs, functools.cache(lambda: read_table(paths)[0]))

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
            for name, _ in pairs:
                require_known(name, own)
            return [(name, parse(name, value, own)) for name, value in pairs]
        except ValueError as error:
            raise UserError(f"{option}: {error}") from None


@dataclass(frozen=True, kw_only=True)
class TableOptions(TableFolderOptions):
    TITLE = "the table"
    fact: Annotated[Sequence[str], repeated("NAME=VALUE", "set or override a fact")] = ()

    @functools.cached_property
    def stated_facts(self) -> dict[str, str]:
        return dict(self.conditions("--fact", self.fact, parse_fact))

    def table_paths(self, runs: Sequence[Run] = (), *, on_sample: bool = False) -> list[Path]:
        """The sample brings its own file, unless the user has a copy of it or names a table."""
        paths = table_files(self.table_folder)
        on_sample |= any(run.info.sample for run in runs)
        built_in = sample.table_file() if on_sample and self.skiplists is None else None
        if built_in and built_in.name not in {path.name for path in paths}:
            paths.append(built_in)
            note("using the sample's own table too; with --skiplists DIR only that folder counts")
        if not self.table_folder.exists():
            note(f"there is no {self.table_folder} folder here, so your table is empty")
        return paths

    def load_table(self, runs: Sequence[Run] = (), *, on_sample: bool = False) -> Table:
        paths = self.table_paths(runs, on_sample=on_sample)
        table = load_table(paths, Vocabulary.of(self.suites_file, runs))
        return Table(table.rules, load_counts(self.table_folder))

    def with_facts(self, runs: Iterable[Run]) -> list[Run]:
        """The runs as `admitted` gives them, with `--fact` applied."""
        replace, facts = msgspec.structs.replace, self.stated_facts
        runs = self.admitted(runs)
        return [replace(r, info=replace(r.info, facts=r.info.facts.updated(facts))) for r in runs]

    def read_runs(self, paths: Sequence[Path], *, probes: bool = False) -> list[Run]:
        return self.with_facts(find_results(paths, probes=probes))

    def accept_command(self, *paths: Path) -> str:
        """What the user types to accept the loss of tests that the runs in `paths` show."""
        folders = (f"./{name}" if name.startswith("-") else name for name in map(shown, paths))
        return program.command(
            "add", *dict.fromkeys(folders), *self.advice.table_options, "--write"
        )

    @property
    def advice(self) -> Advice:
        table = _words(skiplists=self.skiplists) + [w for f in self.fact for w in ("--fact", f)]
        return Advice(table, table)


@dataclass(frozen=True, kw_only=True)
class EditOptions(TableOptions):
    TITLE = "the table"
    write: Annotated[bool, flag("change the table; without it, only the diff is printed")] = False

    def table_file(self, named: Path | None, default_name: str) -> Path:
        """The file that is to get new entries."""
        path = named or self.table_folder / default_name
        if not is_table_file(path.absolute(), self.table_folder.absolute()):
            raise UserError(
                f"--into {path} would not be read; name a .yaml file under {self.table_folder}"
            )
        return path

    def owns(self, rule: Rule) -> bool:
        """The sample's own table is not the user's to change."""
        return rule.entry.path.absolute().parent.resolve().is_relative_to(self._resolved_folder)

    @functools.cached_property
    def _resolved_folder(self) -> Path:
        return self.table_folder.resolve()

    def apply(
        self, edits: Edits, remarks: Sequence[str], counts: Sequence[CountsFile] = ()
    ) -> None:
        """Print the diff and the remarks, and with `--write` change the table and its counts."""
        changes = edits.write(self.table_folder) if self.write else edits.changes()
        for change in changes:
            lines = change.diff().split("\n")
            if self.write and len(lines) > _MOST_DIFF_LINES:
                lines[_MOST_DIFF_LINES:] = [f"... and {len(lines) - _MOST_DIFF_LINES:,} more lines"]
            say([*(Styled(line, _DIFF_STYLES.get(line[:1], Style.PLAIN)) for line in lines), ""])
        for remark in remarks:
            say(remark)
        if not changes:
            say("The table needs no change.")
        for file in counts:
            if self.write:
                write_atomically(file.path, file.text)
            else:
                say(f"The counts of tests in {shown(file.path)} would be brought up to date.")
        for path in (each.path for files in (changes, counts) for each in files if self.write):
            say(f"Wrote {shown(path)}.")
        if (changes or counts) and not self.write:
            say("Nothing was changed; add --write to apply this.")


@dataclass(frozen=True, kw_only=True)
class CheckoutOptions:
    TITLE = "the PyTorch under test"
    pytorch: Annotated[
        Path | GitUrl | None,
        value(
            "DIR|URL", "the checkout, or a git URL to fetch from (or PYTORCH_DIR)", parse_location
        ),
    ] = None
    sample: Annotated[bool, flag("use the built-in CPU PyTorch")] = False


@dataclass(frozen=True, kw_only=True)
class TargetOptions(TableOptions, CheckoutOptions):
    TITLE = "the PyTorch under test"
    python: Annotated[
        str | None, value("EXE", "the interpreter that has torch (default: the active one)")
    ] = None
    allow_version_mismatch: Annotated[
        bool, flag("run although the checkout and torch differ in version")
    ] = False

    @property
    def names_a_target(self) -> bool:
        return bool(self.pytorch or self.python or self.sample)

    @property
    def request(self) -> TargetRequest:
        return TargetRequest(self.pytorch, self.python, self.sample, self.stated_facts)

    @property
    def usable_suites(self) -> list[Suite]:
        """All suites; but with no checkout, those that need none, if there are any."""
        suites = list(self.suites_file.suites.values())
        if self.pytorch or self.sample or os.environ.get("PYTORCH_DIR"):
            return suites
        return [suite for suite in suites if not suite.needs_checkout] or suites

    def like(self: _Options, runs: Iterable[Run]) -> _Options:
        """A run on the sample is repeated on the sample, unless another interpreter is named."""
        on_sample = any(run.info.sample for run in runs) and not self.python
        return dataclasses.replace(self, sample=True) if on_sample else self

    def open_target(self, suites: Sequence[Suite]) -> Target:
        """The PyTorch to run these on, checked, with a note on anything that may surprise."""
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
        """Those of the runs, else of the PyTorch that is named, else only what `--fact` says."""
        if len({run.info.facts for run in runs}) > 1:
            note(f"the runs differ in their facts; using those of {runs[0].info.title}")
        if runs:
            return runs[0].info.facts
        request = dataclasses.replace(self.request, needs_checkout=False, needs_devices=False)
        known = open_target(request).facts if self.names_a_target else Facts()
        return known.updated({"suite": "default", **self.stated_facts})

    @property
    def advice(self) -> Advice:
        table = super().advice.table_options
        target = _words(pytorch=self.pytorch, python=self.python)
        mismatch = ["--allow-version-mismatch"] if self.allow_version_mismatch else []
        return Advice(table, [*target, *mismatch, *table])


@dataclass(frozen=True, kw_only=True)
class RunningOptions(TargetOptions):
    TITLE = "running"
    out: Out = DEFAULT_OUT
    include: Include = ()
    keyword: Annotated[str, value("EXPR", "your own filter, on top of the table", str, "-k")] = ""
    op: Annotated[Sequence[str], values("NAME", "only the tests of these operators", parse_op)] = ()
    dtype: Annotated[
        Sequence[str], values("NAME", "only the tests of these dtypes", parse_dtype)
    ] = ()
    jobs: Jobs = None
    timeout: Timeout = None
    deadline: Annotated[
        float | None, value("T", "the limit for the whole run, such as 5h30m", parse_duration)
    ] = None
    resume: Annotated[bool, flag("go on with an interrupted run")] = False
    dry_run: Annotated[bool, flag("only print the files, the -k and the commands")] = False

    warm: Warm = False
    verbose: Annotated[bool, flag("stream the tests' output")] = False

    @property
    def op_filter(self) -> OpFilter:
        return op_filter(self.op, self.dtype)

    @property
    def settings(self) -> Settings:
        return Settings(self.jobs, self.timeout, self.resume, self.verbose)


@contextlib.contextmanager
def reading_past(path: Path | None) -> Iterator[Past | None]:
    """For `--history`. A nightly job has no history yet on its first night."""
    if path and path.exists():
        with open_history(path) as history:
            yield Past(history)
    else:
        if path:
            note(f"there is no history at {shown(path)} yet; `history add` starts one")
        yield None


def _words(**options: object) -> list[str]:
    return [word for name, given in options.items() if given for word in (f"--{name}", str(given))]
