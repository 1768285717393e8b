"""`python -m tests.record [VERSION...]`: record the fault files on each real run_test.py.

A recording is the `logs/` of a run, less its XML, in one text file: `-- NAME --` starts each file.
"""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from tests import compat, support

RECORDINGS = support.RESOURCES / "recordings"
TABLE = support.entries(
    "expect: fail, tests: ['*::test_b_listed*', '*::test_e_listed_*', '*::test_rank_one_*']",
    "tests: distributed/test_store.py::test_listed",
)
FILES = [
    *("distributed/test_distributed_spawn.py", "distributed/test_store.py"),
    *("distributed/test_tg_continuous.py", "distributed/test_tg_ranks.py"),
    *("test_tg_crashes.py", "test_tg_empty.py", "test_tg_exit_crash.py", "test_tg_hangs.py"),
    *("test_tg_import_error.py", "test_tg_import_hang.py", "test_tg_lingers.py"),
]
KEYWORD = "not test_sleeps and not test_chatters"


def neutral_logs(logs, places):
    """Each file's text by its name, with the paths in `places` replaced and offsets to match."""

    def neutral(data):
        text = data.decode(errors="replace")
        for place in sorted(places, key=lambda place: -len(str(place))):
            text = text.replace(str(place), places[place])
        return re.sub(r"(?m)^(Extension modules: |\$ ).*", r"\1...", text)

    for log in sorted(logs.glob("*.log")):
        data = log.read_bytes()

        def moved(match, data=data):
            return re.sub(r"\d+", lambda n: str(len(neutral(data[: int(n[0])]).encode())), match[0])

        yield log.name, neutral(data)
        for path in sorted(path for path in log.with_suffix("").rglob("*") if path.is_file()):
            text = re.sub(r'"offset": ?\d+|"stacks":\[\d+,\d+', moved, neutral(path.read_bytes()))
            yield path.relative_to(logs).as_posix(), text


def record(version, folder):
    python, source = compat.VERSIONS[version]()
    tree = shutil.copytree(source, folder / "pytorch")
    support.copy_resources("faults", tree / "test")
    project = support.Project(folder, tree, python)
    project.write("skiplists/table.yaml", TABLE)
    suite = {"files": FILES, "import_timeout": 90}
    project.write("skiplists/suites.yaml", json.dumps({"version": 1, "suites": {"all": suite}}))
    run = project.start(
        "run", "all", "-k", KEYWORD, "--retries", 1, "--timeout", 60, *project.target
    )
    support.finish(run, timeout=3000)
    places = {folder: "", python.parents[1]: "/env", sys.base_prefix: "/python"}
    places |= {support.ROOT: "/torchgate", Path.home(): "/home"}
    texts = neutral_logs(folder / "test-results/all/logs", places)
    archive = "".join(f"-- {name} --\n{text}\n" for name, text in texts if "/xml/" not in name)
    RECORDINGS.mkdir(exist_ok=True)
    (RECORDINGS / f"{version}.txt").write_bytes(archive.encode())


def unpack(version, logs):
    _, *parts = re.split(
        r"(?m)^-- (\d+[./]\S+) --\n", (RECORDINGS / f"{version}.txt").read_bytes().decode()
    )
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        (logs / name).parent.mkdir(parents=True, exist_ok=True)
        (logs / name).write_bytes(text.removesuffix("\n").encode())


if __name__ == "__main__":
    for name in sys.argv[1:] or ("2.5.1", "2.8.0", "2.13.0"):
        with tempfile.TemporaryDirectory() as scratch:
            record(name, Path(scratch))
