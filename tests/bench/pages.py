"""The two pages at the size of a whole night and of a whole quarter, in Chromium."""

import random
import statistics
import time

from msgspec.structs import replace

from runner.history.database import transaction
from runner.history.writer import add_run
from runner.model.ids import TestId
from runner.model.records import Attempt, Outcome
from runner.model.runs import Shard
from runner.store.discovery import find_results
from tests.bench.measure import TORCHGATE, Row, medians, run
from tests.support import GFX942, store_run, write

SIZE, SHARDS, NIGHTS, DAY = 500_000, 10, 90, 86_400
FAMILIES = ("gfx90a", "gfx942", "gfx950", "gfx1201")
STEMS = [
    "add",
    "mul",
    "erf",
    "conv",
    "pool",
    "norm",
    "svd",
    "eigh",
    "fft",
    "sort",
    "scatter",
    "gather",
    "index",
    "cumsum",
    "softmax",
]
OPS = [f"{space}{a}_{b}" for space in ("", "linalg.", "special.") for a in STEMS for b in STEMS]
DTYPES = [
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
    "int8",
    "int32",
    "int64",
    "uint8",
    "bool",
]
TEMPLATES = [
    "compare_cpu",
    "noncontiguous_samples",
    "out",
    "variant_consistency_eager",
    "python_ref",
]
SEARCHES = ("erf_conv float16", "TestCommon7CUDA.test_out", "not close", "test", "nothing_has_this")

# The time from the last key until the browser has painted the matches.
TIME_A_SEARCH = """(query) => new Promise((resolve) => {
    const start = performance.now();
    const painted = () => setTimeout(() => resolve(performance.now() - start));
    addEventListener("hashchange", () => requestAnimationFrame(painted), {once: true});
    const box = document.querySelector("input[type=search]");
    box.value = query;
    box.dispatchEvent(new Event("input"));
})"""


def ids(first, size):
    """Names and operators as OpInfo tests have them, with 6,750 tests in each file."""
    for number in range(first, first + size):
        file, rest = divmod(number, len(OPS) * len(DTYPES))
        op, dtype = OPS[rest // len(DTYPES)], DTYPES[rest % len(DTYPES)]
        name = f"test_{TEMPLATES[file % len(TEMPLATES)]}_{op.replace('.', '_')}_cuda_{dtype}"
        yield TestId(f"test_ops_{file}.py::TestCommon{file}CUDA::{name}").with_operator(op, dtype)


def traceback(test, numbers):
    """About 8,000 characters, which differ from test to test."""
    error = numbers.choice(
        [
            "AssertionError: Tensor-likes are not close!",
            f"RuntimeError: \"{test.op}_cuda\" not implemented for '{test.dtype}'",
            f"ValueError: kernel {numbers.choice(STEMS)}_{numbers.choice(STEMS)} gave no output",
        ]
    )
    frames = (
        f'  File "/env/site-packages/torch/_{numbers.choice(STEMS)}/{numbers.choice(STEMS)}.py", '
        f"line {numbers.randrange(3000)}, in {numbers.choice(STEMS)}\n"
        for _ in range(110)
    )
    difference = f"Greatest absolute difference: {numbers.random()}"
    return f"{error}\n\n{difference}\nTraceback (most recent call last):\n{''.join(frames)}{error}"


def store_shard(folder, first, size, facts=GFX942, **fields):
    """One in a hundred fails three times, a fifth are skipped, and the log has a line for each."""
    numbers, results, log = random.Random(first), {}, []
    for line, test in enumerate(ids(first, size), 1):
        seconds = round(numbers.expovariate(5), 3)
        if line % 100 == 37:
            failure = Attempt(
                Outcome.FAILED, seconds, traceback(test, numbers), f"logs/001.log:{line}"
            )
            results[test] = (failure,) * 3
        elif numbers.random() < 0.2:
            results[test] = (
                Attempt(Outcome.SKIPPED, 0.001, f"Skipped! {test.dtype} is not tested"),
            )
        else:
            results[test] = (Attempt(Outcome.PASSED, seconds),)
        log.append(f"{test} {results[test][0].outcome.name} [{seconds}s]\n")
    store_run(folder, results, facts, **fields)
    write(folder / "logs/001.log", "".join(log))


def report_page(folder, repeat):
    for index in range(SHARDS):
        size = SIZE // SHARDS
        store_shard(folder / f"night/{index}", index * size, size, shard=Shard(index + 1, SHARDS))
    command = [*TORCHGATE, "report", "night"]
    without, with_page = medians(
        repeat,
        lambda: run(command, folder, expected=1),
        lambda: run([*command, "--html", "report.html"], folder, expected=1),
    )
    work, ratio = "the report's page: 500,000 results, 5,000 failures", with_page / without
    yield Row(
        f"{work}, writing",
        f"{with_page:.1f} s",
        f"report alone: {without:.1f} s",
        f"{ratio:.2f}",
        "1.50",
        ratio <= 1.5,
    )
    yield from in_the_browser(work, folder / "report.html", repeat)


def store_history(folder, size, nights):
    """Each night a few tests break, a few are fixed, and a few fail just that once."""
    store_shard(folder / "night", 0, size)
    [stored], numbers = find_results([folder / "night"]), random.Random(0)
    passing = (Attempt(Outcome.PASSED),)
    with transaction(folder / "history.db", writes=True) as connection:
        for family in FAMILIES:
            records, facts = list(stored.records), GFX942.updated({"arch": family})

            def change(records, step):
                for number in range(numbers.randrange(step), size, step):
                    test = records[number].id
                    failure = Attempt(
                        Outcome.FAILED, 0, traceback(test, numbers).partition("\n")[0]
                    )
                    records[number] = replace(records[number], attempts=(failure,))

            for night in range(nights):
                change(records, size // 8)
                failing = [
                    n for n, r in enumerate(records) if r.attempts[0].outcome is Outcome.FAILED
                ]
                for number in numbers.sample(failing, min(len(failing) // 4, 12)):
                    records[number] = replace(records[number], attempts=passing)
                tonight = list(records)
                change(tonight, size // 4)
                started = 1_790_000_000.0 + night * DAY
                info = replace(stored.info, id=f"{family}-{night}", facts=facts, started=started)
                add_run(connection, replace(stored, info=info, records=tonight))


def history_page(folder, repeat):
    store_history(folder, SIZE // len(FAMILIES), NIGHTS)
    command = [*TORCHGATE, "history", "show", "--html", "history.html"]
    [seconds] = medians(1, lambda: run(command, folder))
    work = "the history's page: 90 nights of 500,000 results on 4 families"
    yield Row(f"{work}, writing", f"{seconds:.1f} s", "", "", "none", True)
    yield from in_the_browser(work, folder / "history.html", repeat)


def in_the_browser(work, path, repeat):
    from tests.browser.chromium import chromium  # Only these parts need Playwright.

    openings, searches = [], {query: [] for query in SEARCHES}
    with chromium() as browser:
        for _ in range(repeat):
            page = browser.new_page()
            start = time.perf_counter()
            page.goto(path.as_uri(), wait_until="commit")
            page.locator(".causes").first.wait_for(timeout=120_000)
            openings.append(time.perf_counter() - start)
            for query, seconds in searches.items():
                seconds.append(page.evaluate(TIME_A_SEARCH, query) / 1000)
            page.close()
    size, opening = path.stat().st_size / 1e6, statistics.median(openings)
    search = max(map(statistics.median, searches.values()))
    yield Row(f"{work}, size", f"{size:.1f} MB", "", "", "15 MB", size < 15)
    yield Row(f"{work}, opening", f"{opening:.2f} s", "", "", "3 s", opening < 3)
    yield Row(f"{work}, slowest of 5 searches", f"{search:.2f} s", "", "", "0.3 s", search < 0.3)
