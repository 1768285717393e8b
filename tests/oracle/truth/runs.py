"""What the oracle knows of a run: what it was asked for, and what really happened in it."""

from dataclasses import dataclass, field

from tests.oracle.truth.table import Table
from tests.oracle.world import Deed, Key, World


class Violation(AssertionError):
    """An invariant is broken. Violations of one `kind` are probably one fault."""

    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


@dataclass(frozen=True)
class Scope:
    """Which tests a run was asked for. Each field that is set narrows the run."""

    include: str = ""
    exclude: str = ""
    keyword: str = ""
    op: str = ""
    dtype: str = ""
    only: frozenset[str] | None = None
    """For a rerun on another build: the ids of the tests and the files that were red."""

    @property
    def arguments(self):
        options = {
            "--include": self.include,
            "--exclude": self.exclude,
            "-k": self.keyword,
            "--op": self.op,
            "--dtype": self.dtype,
        }
        return [word for option, value in options.items() if value for word in (option, value)]

    def has_file(self, name):
        if self.only is not None and not any(Key(id_).file == name for id_ in self.only):
            return False
        return self.include in ("", name) and self.exclude != name

    @property
    def cuts_files(self):
        return bool(self.keyword or self.op or self.dtype or self.only is not None)

    def has_all_of(self, name):
        return self.has_file(name) and not self.cuts_files

    def has_test(self, key, test):
        if self.only is not None and self.only.isdisjoint((key.id, key.file)):
            return False
        has_parameters = self.op in ("", test.op) and self.dtype in ("", test.dtype)
        return self.has_file(key.file) and has_parameters and self.keyword in key.id.lower()


@dataclass
class Diary:
    """The simulator's own record of a run, of which torchgate sees nothing."""

    deeds: dict[Key, list[Deed]] = field(default_factory=dict)
    """What each test did in each attempt: it passed, failed, skipped, crashed or hung."""
    faulty_files: set[str] = field(default_factory=set)
    """The files that failed at import or in their teardown, or crashed at exit."""

    def copy(self):
        return Diary({key: list(did) for key, did in self.deeds.items()}, set(self.faulty_files))

    def went_wrong(self, key):
        if key == Key(key.file):
            return key.file in self.faulty_files
        return not set(self.deeds.get(key, ())) <= {Deed.PASSES, Deed.SKIPS}


@dataclass(eq=False)
class Run:
    world: World
    scope: Scope
    tables: list[Table]
    """The table under which the run began, and the table of each command that went on with it."""
    diary: Diary = field(default_factory=Diary)
    folder: str = ""
    """Where a copy of the results is kept."""
    flaw: str = ""
    """Why the run can never pass, if it was interrupted or lost a shard."""
    may_have_stopped: bool = False
    """Whether --maxfail had a reason to stop the run."""
    is_in_pieces: bool = False
    """Whether a plan or an interruption may have kept a test apart from its neighbour."""
    owed: dict[str, int] = field(default_factory=dict)
    """For each file, how many tests this run must remember that the file used to run."""
    earlier: list["Run"] = field(default_factory=list)
    """The runs that this one was compared with."""

    @property
    def is_unfinished(self):
        return bool(self.flaw) or self.may_have_stopped

    def cases(self):
        cases = self.world.cases().items()
        return {key: test for key, test in cases if self.scope.has_test(key, test)}

    def files(self):
        return [file for file in self.world.files if self.scope.has_file(file.name)]
