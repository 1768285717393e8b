"""The history, with a month of large nights."""

import shutil

from msgspec.structs import replace

from runner.history.database import transaction
from runner.history.writer import add_run
from runner.model.runs import Shard
from runner.store.discovery import find_results
from tests.bench.measure import TORCHGATE, Row, medians, run
from tests.bench.scale import shard_results
from tests.support import attempts, store_run

SIZE, SHARDS, NIGHTS, DAY = 1_000_000, 10, 30, 86_400


def month(folder, repeat):
    for index in range(1, SHARDS + 1):
        results = shard_results(index, SIZE // SHARDS)
        store_run(
            folder / f"night/{index}", results, shard=Shard(index, SHARDS), started=99.0 * DAY
        )
    runs = find_results([folder / "night"])
    for night in range(1, NIGHTS + 1):
        with transaction(folder / "month.db", writes=True) as connection:
            for each in runs:
                add_run(connection, changed(each, night))
        if night == 1:
            shutil.copy(folder / "month.db", folder / "day.db")
    del runs

    def adding(name):
        def add():
            shutil.copy(folder / name, folder / "history.db")
            run([*TORCHGATE, "history", "add", "night"], folder)

        return add

    second, last, report, one, overview = medians(
        repeat,
        adding("day.db"),
        adding("month.db"),
        lambda: run([*TORCHGATE, "report", "night"], folder, expected=1),
        lambda: run(
            [*TORCHGATE, "history", "show", "test_3_7.py::TestOpsCUDA::test_op_7_cuda_float32"],
            folder,
        ),
        lambda: run([*TORCHGATE, "history", "show"], folder),
    )
    work, size = (
        "history add: the 31st night of 1,000,000",
        (folder / "history.db").stat().st_size / 1e6,
    )
    for name, other, most in (("report", report, 1.5), ("the 2nd", second, 1.1)):
        ratio = last / other
        yield Row(
            work,
            f"{last:.1f} s",
            f"{name}: {other:.1f} s",
            f"{ratio:.2f}",
            f"{most:.2f}",
            ratio <= most,
        )
    yield Row("history: the file", f"{size:.0f} MB", "", "", "300 MB", size < 300)
    yield Row("history show TEST", f"{one:.2f} s", "", "", "1 s", one < 1)
    yield Row("history show", f"{overview:.2f} s", "", "", "5 s", overview < 5)


def changed(stored, night):
    """On each night another 0.1% of the tests start to fail."""
    for number in range(night + 1, len(stored.records), 1000):
        stored.records[number] = replace(stored.records[number], attempts=attempts("failed:boom"))
    info = replace(stored.info, id=f"{stored.info.id}-{night}", started=float(night * DAY))
    return replace(stored, info=info)
