import argparse
import tempfile
from pathlib import Path

from tabulate import tabulate

from tests.bench import (
    compiling,
    gpu,
    history,
    kernels,
    operators,
    pages,
    real,
    replay,
    scale,
    upkeep,
    workers,
)

PARTS = {
    "ten-failures": real.ten_failures,
    "thirty-failures": real.thirty_failures,
    "green": real.green_files,
    "overhead": real.overhead,
    "store-aot": compiling.ahead_of_time,
    "store-jit": compiling.just_in_time,
    "store-first-night": compiling.first_night,
    "store-caches": compiling.tests_of_caches,
    "long-file": workers.long_file,
    "scheduler": lambda folder, repeat: replay.scheduler(folder, repeat, options.times),
    "many-workers": workers.many_workers,
    "lone-file": workers.lone_files,
    "threads": workers.threads,
    "retries": real.retries,
    "gpu": gpu.workers_on_one_device,
    "warm-ranks": real.warm_ranks,
    "warm-subprocesses": real.warm_subprocesses,
    "warm-probe": real.warm_probe,
    "history": history.month,
    "plugin": scale.plugin,
    "check": scale.check,
    "report": scale.report,
    "report-page": pages.report_page,
    "history-page": pages.history_page,
    "prune": upkeep.prune,
    "stale-lines": upkeep.stale_lines,
    "operators": operators.commands,
    "parameters": operators.parameters,
    "kernels": kernels.broken_kernels,
    "shards": scale.shards,
    "start-up": scale.start_up,
}

parser = argparse.ArgumentParser(prog="nox -s bench --")
parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--repeat", type=int, default=3, help="runs to take the median of")
parser.add_argument("--times", type=Path, help="a test-times.json for `scheduler` to replay")
options = parser.parse_args()

rows = []
for name in options.only:
    with tempfile.TemporaryDirectory() as folder:
        for row in PARTS[name](Path(folder), options.repeat):
            rows.append(
                (
                    row.work,
                    row.ours,
                    row.against,
                    row.result,
                    row.target,
                    "yes" if row.met else "NO",
                )
            )
            print("measured:", *rows[-1], flush=True)
headers = ("Work", "torchgate", "Against", "Result", "Target", "Met")
print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))
