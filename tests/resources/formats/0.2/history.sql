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
INSERT INTO "file_runs" VALUES(1,1,'PPP',X'789CABAE0500017500F9');
INSERT INTO "file_runs" VALUES(2,1,'PF.PPP',X'789CAB563254B28AAE56CA2F2D49CECF4D55B2524A4BCCCC494D51D251CA4D2D2E4E4C07098525E694A6BA1615E5175929E464169700A56B636B0146761434');
INSERT INTO "file_runs" VALUES(1,2,'PPP',X'789CABAE0500017500F9');
INSERT INTO "file_runs" VALUES(2,2,'PF.P..',X'789CAB563254B28AAE56CA2F2D49CECF4D55B2524A4BCCCC494D51D251CA4D2D2E4E4C07098525E694A6BA1615E5175929E464169700A56B636B0146761434');
INSERT INTO "file_runs" VALUES(1,3,'VVS',X'789CABAE0500017500F9');
INSERT INTO "file_runs" VALUES(2,3,'PF.PFP',X'789CAB563254B28AAE56CA2F2D49CECF4D55B2524A4BCCCC494D51D251CA4D2D2E4E4C07098525E694A6BA1615E5175929E464169700A56B6375944C08EB742C2E4E2D2AC9CCCF83EA4E2ACACF4ECD03EAAE050098C22955');
CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);
INSERT INTO "files" VALUES(1,'test_green.py');
INSERT INTO "files" VALUES(2,'test_stored.py');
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
INSERT INTO "runs" VALUES(1,'62ba7a92420042e2','run','nightly','cpu x86_64 linux 3.11 blas=mkl',1798544759.5,'2.12.0',6,1,3,'{"id":"62ba7a92420042e2","kind":"run","suite":"nightly","facts":{"platform":"cpu","arch":"x86_64","os":"linux","suite":"nightly","backend":"","torch":"2.12.0","runtime":null,"python":"3.11.7","devices":"0","own":{"blas":"mkl"}},"shard":null,"selection":{"keyword":"","include":[],"exclude":[],"narrowed":false,"plan":"","files":"588c208a842b","short_of_plan":false,"stated":[],"selectors":[]},"build":"2.12.0","commit":"","has_root":false,"sample":false,"strict":false,"warm":false,"reruns":[],"sources":"7e0fc88a45a4","max_recovered":5,"started":1798544759.5,"environment":{"LANG":"C.UTF-8","OMP_NUM_THREADS":"4","PYTHONDONTWRITEBYTECODE":"","PYTHONHASHSEED":"1","PYTHONPATH":"/opt/torchgate-2:/opt/torchgate-2/tests/resources/light:/tmp/stored/a/pytorch/site","PYTORCH_HYPOTHESIS_PROFILE":"pytorch_ci"},"world_sizes":{},"files":{"test_stored.py":{"total":5,"passes":1,"seconds":0.6},"test_green.py":{"total":2,"passes":1,"seconds":0.5}},"spans":[],"seconds":1.4,"problems":[],"notes":[]}');
INSERT INTO "runs" VALUES(2,'2e2942c38aa24a94','run','nightly','cpu x86_64 linux 3.11 blas=mkl',1798544763.435,'2.12.0',5,1,3,'{"id":"2e2942c38aa24a94","kind":"run","suite":"nightly","facts":{"platform":"cpu","arch":"x86_64","os":"linux","suite":"nightly","backend":"","torch":"2.12.0","runtime":null,"python":"3.11.7","devices":"0","own":{"blas":"mkl"}},"shard":null,"selection":{"keyword":"","include":[],"exclude":[],"narrowed":false,"plan":"","files":"588c208a842b","short_of_plan":false,"stated":[],"selectors":[]},"build":"2.12.0","commit":"","has_root":false,"sample":false,"strict":false,"warm":false,"reruns":[],"sources":"7e0fc88a45a4","max_recovered":5,"started":1798544763.435,"environment":{"LANG":"C.UTF-8","OMP_NUM_THREADS":"4","PYTHONDONTWRITEBYTECODE":"","PYTHONHASHSEED":"1","PYTHONPATH":"/opt/torchgate-2:/opt/torchgate-2/tests/resources/light:/tmp/stored/a/pytorch/site","PYTORCH_HYPOTHESIS_PROFILE":"pytorch_ci"},"world_sizes":{},"files":{"test_stored.py":{"total":5,"seconds":1.0},"test_green.py":{"total":2,"passes":1,"seconds":0.4}},"spans":[],"seconds":1.7,"problems":["stopped by SIGTERM; go on with --resume"],"notes":[]}');
INSERT INTO "runs" VALUES(3,'6162178f56a84f30','run','nightly','cpu x86_64 linux 3.11 blas=mkl',1798544771.305,'2.12.0',4,2,3,'{"id":"6162178f56a84f30","kind":"run","suite":"nightly","facts":{"platform":"cpu","arch":"x86_64","os":"linux","suite":"nightly","backend":"","torch":"2.12.0","runtime":null,"python":"3.11.7","devices":"0","own":{"blas":"mkl"}},"shard":null,"selection":{"keyword":"","include":[],"exclude":[],"narrowed":false,"plan":"","files":"588c208a842b","short_of_plan":false,"stated":[],"selectors":[]},"build":"2.12.0","commit":"","has_root":false,"sample":false,"strict":false,"warm":false,"reruns":[],"sources":"9090291e7950","max_recovered":5,"started":1798544771.305,"environment":{"LANG":"C.UTF-8","OMP_NUM_THREADS":"4","PYTHONDONTWRITEBYTECODE":"","PYTHONHASHSEED":"1","PYTHONPATH":"/opt/torchgate-2:/opt/torchgate-2/tests/resources/light:/tmp/stored/a/pytorch/site","PYTORCH_HYPOTHESIS_PROFILE":"pytorch_ci"},"world_sizes":{},"files":{"test_green.py":{"seconds":0},"test_stored.py":{"total":5,"passes":1,"seconds":0.3}},"spans":[],"seconds":0.5,"problems":[],"notes":[]}');
CREATE TABLE tests (
    file INTEGER NOT NULL REFERENCES files,
    slot INTEGER NOT NULL,      -- from 0, in the order in which they were first seen
    name TEXT NOT NULL,         -- the id after the file's name; empty for the file's own result
    variant TEXT NOT NULL,
    PRIMARY KEY (file, slot)
) WITHOUT ROWID;
INSERT INTO "tests" VALUES(1,0,'::test_a','');
INSERT INTO "tests" VALUES(1,1,'::test_b','');
INSERT INTO "tests" VALUES(1,2,'','');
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
