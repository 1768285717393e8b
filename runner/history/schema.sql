-- The history, version 2. `PRAGMA user_version` holds that number.

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL UNIQUE,   -- `id` in report.json
    kind TEXT NOT NULL,         -- run, probe or junit
    suite TEXT NOT NULL,
    family TEXT NOT NULL,
    started REAL NOT NULL,      -- in seconds since the epoch
    build TEXT NOT NULL,
    ran INTEGER NOT NULL,       -- tests that passed or failed
    failed INTEGER NOT NULL,
    listed INTEGER NOT NULL,    -- results to which the table of that night applied
    info TEXT NOT NULL          -- JSON, as under `runs` in report.json
);

CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);

CREATE TABLE tests (
    file INTEGER NOT NULL REFERENCES files,
    slot INTEGER NOT NULL,      -- from 0, in the order in which they were first seen
    name TEXT NOT NULL,         -- the id after the file's name; empty for the file's own result
    variant TEXT NOT NULL,
    PRIMARY KEY (file, slot)
) WITHOUT ROWID;

-- A test has a row once a run has recorded its parameters. Plain JUnit does not record them.
CREATE TABLE operators (
    file INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    op TEXT NOT NULL,           -- as in results.jsonl; empty if the test has none
    dtype TEXT NOT NULL,
    PRIMARY KEY (file, slot)
) WITHOUT ROWID;

CREATE TABLE file_runs (
    file INTEGER NOT NULL REFERENCES files,
    run INTEGER NOT NULL REFERENCES runs,
    marks TEXT NOT NULL,        -- one character for each slot; see marks.py
    attempts BLOB NOT NULL,     -- zlib of JSON: by slot, all but one pass or one skip; [] if it had none
    UNIQUE (file, run)
);

CREATE INDEX files_of_a_run ON file_runs (run);

-- Only `--new-only` and a finding's `change` need this. A run of plain JUnit has no row.
CREATE TABLE findings (
    run INTEGER PRIMARY KEY REFERENCES runs,
    slots TEXT NOT NULL         -- JSON: by file, the results that were findings on that night
);

-- What the next night needs to go on noticing a loss of tests. See loss_memory.py.
CREATE TABLE memories (
    run INTEGER PRIMARY KEY REFERENCES runs,
    memory BLOB NOT NULL        -- zlib of JSON: the counts that the run was held to, and lost tests
);

-- What each test calls, as the latest runs with --record-kernels saw it.
CREATE TABLE kernels (
    name TEXT PRIMARY KEY,      -- the suite and the kind of machine
    record BLOB NOT NULL        -- as in a run folder's kernels.msgpack
);

CREATE VIEW results AS
SELECT files.name || tests.name AS id, variant, suite, family, started, build,
       substr(marks || '.', min(slot, length(marks)) + 1, 1) AS mark
FROM file_runs
JOIN runs ON runs.id = file_runs.run
JOIN files ON files.id = file_runs.file
JOIN tests ON tests.file = file_runs.file;
