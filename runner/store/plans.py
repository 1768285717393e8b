"""Reading `plan.json`, and upstream's file of durations."""

from collections import Counter
from pathlib import Path

import msgspec

from runner.model.ids import file_name
from runner.model.plan import Plan, PlannedFile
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
        if flaw := _flaw_in(shards):
            raise UserError(f"{path} {flaw}; {remedy}")
    return plan


def _flaw_in(shards: list[list[PlannedFile]]) -> str:
    """Why a suite's shards would not run each test exactly once. Empty if they would."""
    parts_by_file: dict[str, list[PlannedFile]] = {}
    for shard in shards:
        for file, times in Counter(planned.file for planned in shard).items():
            if times > 1:
                return f"has {file} twice in one shard"
        for planned in shard:
            parts_by_file.setdefault(planned.file, []).append(planned)
    for file, parts in parts_by_file.items():
        total = len(parts)
        has_each_part = {planned.part for planned in parts} == set(range(1, total + 1))
        if not has_each_part or any(planned.parts != total for planned in parts):
            return f"does not hold each test of {file} exactly once"
    return ""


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
    own_config = "dynamo_wrapped" if suite == "dynamo" else suite
    times = configs.get("default", {}) | configs.get(own_config, {})
    return {file_name(name): max(time, 0) for name, time in times.items()}
