PRAGMA application_id = 1952932212;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE file_runs (
    file INTEGER NOT NULL REFERENCES files,
    run INTEGER NOT NULL REFERENCES runs,
    marks TEXT NOT NULL,        -- one character for each slot; see marks.py
    attempts BLOB NOT NULL,     -- zlib of JSON: by slot, all that are not one pass or one skip
    UNIQUE (file, run)
);
INSERT INTO "file_runs" VALUES(1,1,'PPPPPPPPPPPPP',X'789CABAE0500017500F9');
INSERT INTO "file_runs" VALUES(2,1,'PF.PPP',X'789CAB563254B28AAE56CA2F2D49CECF4D55B2524A4BCCCC494D51D251CA4D2D2E4E4C07098525E694A6BA1615E5175929E464169700A56B636B0146761434');
INSERT INTO "file_runs" VALUES(1,2,'PPPPPPPPPVVVP',X'789CABAE0500017500F9');
INSERT INTO "file_runs" VALUES(2,2,'PF.PPP',X'789CAB563254B28AAE56CA2F2D49CECF4D55B2524A4BCCCC494D51D251CA4D2D2E4E4C07098525E694A6BA1615E5175929E464169700A56B636B0146761434');
INSERT INTO "file_runs" VALUES(1,3,'VVVVVVVPPVVVP',X'789CABAE0500017500F9');
INSERT INTO "file_runs" VALUES(2,3,'PF.PFP',X'789CAB563254B28AAE56CA2F2D49CECF4D55B2524A4BCCCC494D51D251CA4D2D2E4E4C07098525E694A6BA1615E5175929E464169700A56B6375944C08EB742C2E4E2D2AC9CCCF83EA4E2ACACF4ECD53AAD5A1B33EA06B4DD15C5B9008549B8266245EC1D85A0011336854');
CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);
INSERT INTO "files" VALUES(1,'test_green.py');
INSERT INTO "files" VALUES(2,'test_stored.py');
CREATE TABLE findings (
    run INTEGER PRIMARY KEY REFERENCES runs,
    slots TEXT NOT NULL         -- JSON: by file, the results that were findings on that night
);
INSERT INTO "findings" VALUES(1,'{}');
INSERT INTO "findings" VALUES(2,'{}');
INSERT INTO "findings" VALUES(3,'{"test_stored.py":[4]}');
CREATE TABLE operators (
    file INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    op TEXT NOT NULL,           -- as in results.jsonl; empty if the test has none
    dtype TEXT NOT NULL,
    PRIMARY KEY (file, slot)
) WITHOUT ROWID;
INSERT INTO "operators" VALUES(1,0,'','');
INSERT INTO "operators" VALUES(1,1,'','');
INSERT INTO "operators" VALUES(1,2,'','');
INSERT INTO "operators" VALUES(1,3,'','');
INSERT INTO "operators" VALUES(1,4,'','');
INSERT INTO "operators" VALUES(1,5,'','');
INSERT INTO "operators" VALUES(1,6,'','');
INSERT INTO "operators" VALUES(1,7,'','');
INSERT INTO "operators" VALUES(1,8,'','');
INSERT INTO "operators" VALUES(1,9,'','');
INSERT INTO "operators" VALUES(1,10,'','');
INSERT INTO "operators" VALUES(1,11,'','');
INSERT INTO "operators" VALUES(2,0,'','');
INSERT INTO "operators" VALUES(2,1,'','');
INSERT INTO "operators" VALUES(2,2,'','');
INSERT INTO "operators" VALUES(2,3,'','');
INSERT INTO "operators" VALUES(2,4,'','');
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
INSERT INTO "runs" VALUES(1,'02f1ffee76ed4dfc','run','nightly','cpu x86_64 linux 3.11 blas=mkl torch=2.12',1798880464.373,'2.12.0',16,1,3,'{"id":"02f1ffee76ed4dfc","kind":"run","suite":"nightly","facts":{"platform":"cpu","arch":"x86_64","os":"linux","suite":"nightly","backend":"","torch":"2.12.0","runtime":null,"python":"3.11.7","devices":"0","own":{"blas":"mkl"}},"shard":null,"selection":{"keyword":"","include":[],"exclude":[],"narrowed":false,"plan":"","files":"588c208a842b","short_of_plan":false,"stated":[],"selectors":[],"on_request":[],"ops":[],"dtypes":[]},"build":"2.12.0","software":{"core":{"torch":"2.12.0 (601c1c15)"}},"hardware":{},"commit":"","has_root":false,"sample":false,"strict":false,"warm":false,"reruns":[],"sources":"a5d4d0559729","flags":"8cb041572a72","max_recovered":5,"started":1798880464.373,"environment":{"LANG":"C.UTF-8","OMP_NUM_THREADS":"4","PYTHONDONTWRITEBYTECODE":"","PYTHONHASHSEED":"1","PYTHONPATH":"/opt/src:/opt/src/tests/resources/light:/tmp/stored/b/pytorch/site","PYTHONUNBUFFERED":"1","PYTORCH_HYPOTHESIS_PROFILE":"pytorch_ci"},"world_sizes":{},"files":{"test_stored.py":{"total":5,"passes":1,"seconds":1.7},"test_green.py":{"total":12,"passes":1,"seconds":1.8}},"known":{},"spans":[],"worker_devices":[0],"seconds":4.8,"problems":[],"notes":[]}');
INSERT INTO "runs" VALUES(2,'26ee234affbd49bb','run','nightly','cpu x86_64 linux 3.11 blas=mkl torch=2.12',1798880479.813,'2.12.0',13,1,3,'{"id":"26ee234affbd49bb","kind":"run","suite":"nightly","facts":{"platform":"cpu","arch":"x86_64","os":"linux","suite":"nightly","backend":"","torch":"2.12.0","runtime":null,"python":"3.11.7","devices":"0","own":{"blas":"mkl"}},"shard":null,"selection":{"keyword":"","include":[],"exclude":[],"narrowed":false,"plan":"","files":"588c208a842b","short_of_plan":false,"stated":[],"selectors":[],"on_request":[],"ops":[],"dtypes":[]},"build":"2.12.0","software":{"core":{"torch":"2.12.0 (601c1c15)"}},"hardware":{},"commit":"","has_root":false,"sample":false,"strict":false,"warm":false,"reruns":[],"sources":"7ea183d3d64b","flags":"8cb041572a72","max_recovered":5,"started":1798880479.813,"environment":{"LANG":"C.UTF-8","OMP_NUM_THREADS":"4","PYTHONDONTWRITEBYTECODE":"","PYTHONHASHSEED":"1","PYTHONPATH":"/opt/src:/opt/src/tests/resources/light:/tmp/stored/b/pytorch/site","PYTHONUNBUFFERED":"1","PYTORCH_HYPOTHESIS_PROFILE":"pytorch_ci"},"world_sizes":{},"files":{"test_stored.py":{"total":5,"passes":1,"seconds":1.7},"test_green.py":{"total":9,"passes":1,"seconds":1.6}},"known":{},"spans":[],"worker_devices":[0],"seconds":4.5,"problems":[],"notes":[]}');
INSERT INTO "runs" VALUES(3,'98f6e6b307b1488e','run','nightly','cpu x86_64 linux 3.11 blas=mkl torch=2.12',1798880492.99,'2.12.0',6,2,3,'{"id":"98f6e6b307b1488e","kind":"run","suite":"nightly","facts":{"platform":"cpu","arch":"x86_64","os":"linux","suite":"nightly","backend":"","torch":"2.12.0","runtime":null,"python":"3.11.7","devices":"0","own":{"blas":"mkl"}},"shard":null,"selection":{"keyword":"","include":[],"exclude":[],"narrowed":false,"plan":"","files":"588c208a842b","short_of_plan":false,"stated":[],"selectors":[],"on_request":[],"ops":[],"dtypes":[]},"build":"2.12.0","software":{"core":{"torch":"2.12.0 (601c1c15)"}},"hardware":{},"commit":"","has_root":false,"sample":false,"strict":false,"warm":false,"reruns":[],"sources":"51a7e2059579","flags":"8cb041572a72","max_recovered":5,"started":1798880492.99,"environment":{"LANG":"C.UTF-8","OMP_NUM_THREADS":"4","PYTHONDONTWRITEBYTECODE":"","PYTHONHASHSEED":"1","PYTHONPATH":"/opt/src:/opt/src/tests/resources/light:/tmp/stored/b/pytorch/site","PYTHONUNBUFFERED":"1","PYTORCH_HYPOTHESIS_PROFILE":"pytorch_ci"},"world_sizes":{},"files":{"test_green.py":{"total":9,"passes":1,"seconds":1.8},"test_stored.py":{"total":5,"passes":3,"seconds":4.4}},"known":{},"spans":[],"worker_devices":[0],"seconds":9.0,"problems":[],"notes":[]}');
CREATE TABLE tests (
    file INTEGER NOT NULL REFERENCES files,
    slot INTEGER NOT NULL,      -- from 0, in the order in which they were first seen
    name TEXT NOT NULL,         -- the id after the file's name; empty for the file's own result
    variant TEXT NOT NULL,
    PRIMARY KEY (file, slot)
) WITHOUT ROWID;
INSERT INTO "tests" VALUES(1,0,'::test_0','');
INSERT INTO "tests" VALUES(1,1,'::test_1','');
INSERT INTO "tests" VALUES(1,2,'::test_2','');
INSERT INTO "tests" VALUES(1,3,'::test_3','');
INSERT INTO "tests" VALUES(1,4,'::test_4','');
INSERT INTO "tests" VALUES(1,5,'::test_5','');
INSERT INTO "tests" VALUES(1,6,'::test_6','');
INSERT INTO "tests" VALUES(1,7,'::test_7','');
INSERT INTO "tests" VALUES(1,8,'::test_8','');
INSERT INTO "tests" VALUES(1,9,'::test_9','');
INSERT INTO "tests" VALUES(1,10,'::test_10','');
INSERT INTO "tests" VALUES(1,11,'::test_11','');
INSERT INTO "tests" VALUES(1,12,'','');
INSERT INTO "tests" VALUES(2,0,'::test_a_tells','');
INSERT INTO "tests" VALUES(2,1,'::test_b_listed','');
INSERT INTO "tests" VALUES(2,2,'::test_c_hangs','');
INSERT INTO "tests" VALUES(2,3,'::test_d_flaky','');
INSERT INTO "tests" VALUES(2,4,'::test_e_breaks','');
INSERT INTO "tests" VALUES(2,5,'','');
CREATE INDEX files_of_a_run ON file_runs (run);
CREATE VIEW results AS
SELECT files.name || tests.name AS id, variant, suite, family, started, build,
       substr(marks || '.', min(slot, length(marks)) + 1, 1) AS mark
FROM file_runs
JOIN runs ON runs.id = file_runs.run
JOIN files ON files.id = file_runs.file
JOIN tests ON tests.file = file_runs.file;
COMMIT;
