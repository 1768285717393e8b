"""Reading `plan.json`, and upstream's file of durations."""

from collections import Counter
from pathlib import Path

import msgspec

from runner.model.ids import file_name
from runner.model.plan import Plan
from runner.support.errors import UserError
from runner.support.files import read_text

VERSION = 1


def read_plan(path: Path) -> Plan:
    remedy = "make it again with `torchgate plan`"
    try:
        text = read_text(path).text
        if (version := msgspec.json.decode(text, type=dict).get("version")) != VERSION:
            raise UserError(f"{path} has plan version {version}; upgrade torchgate, or {remedy}")
        plan = msgspec.json.decode(text, type=Plan)
    except msgspec.DecodeError as error:
        raise UserError(f"{path} is not a plan ({error}); {remedy}") from None
    for shards in plan.suites.values():
        parts: dict[str, list[tuple[int, int]]] = {}
        for files in shards:
            for planned in files:
                parts.setdefault(planned.file, []).append((planned.part, planned.parts))
            if repeated := [f for f, n in Counter(p.file for p in files).items() if n > 1]:
                raise UserError(f"{path} has {repeated[0]} twice in one shard; {remedy}")
        for file, found in parts.items():
            if sorted(found) != [(part, len(found)) for part in range(1, len(found) + 1)]:
                raise UserError(f"{path} does not hold each test of {file} exactly once; {remedy}")
    return plan


def read_test_times(path: Path, suite: str) -> dict[str, float]:
    """Each file's seconds in upstream's `test-times.json`.

    They come from the `default` job: from the suite's own configuration, or else from `default`.
    """
    try:
        jobs = msgspec.json.decode(
            read_text(path).text, type=dict[str, dict[str, dict[str, float]]]
        )
    except msgspec.DecodeError as error:
        shape = '{"default": {"default": {"test_ops": SECONDS}}}'
        raise UserError(
            f"{path} is not a test-times.json ({error}); it should look like {shape}"
        ) from None
    configs = jobs.get("default") or next(iter(jobs.values()), {})
    names = ("default", "dynamo_wrapped" if suite == "dynamo" else suite)
    times = {name: time for key in names for name, time in configs.get(key, {}).items()}
    return {file_name(name): max(time, 0) for name, time in times.items()}
