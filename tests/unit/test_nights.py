"""Which runs make one night."""

from pathlib import Path

import pytest

from runner.model.nights import nights_of
from runner.model.runs import Run, RunInfo, RunKind, Shard
from tests.support import CPU


def shard(index, hour, build="2.12.0"):
    name = f"{index}@{hour}"
    info = RunInfo(
        name, RunKind.GATE, "default", CPU, Shard(index, 2), build=build, started=hour * 3600
    )
    return Run(info, [], Path(name))


@pytest.mark.parametrize(
    ("runs", "nights"),
    [
        ([shard(1, 1), shard(2, 2), shard(1, 3), shard(2, 4)], ["1@1 2@2", "1@3 2@4"]),
        ([shard(1, 1), shard(2, 25), shard(1, 26)], ["1@1", "2@25 1@26"]),
        ([shard(1, 1), shard(2, 50)], ["1@1 2@50"]),
        ([shard(1, 1), shard(2, 2, build="2.12.1")], ["1@1", "2@2"]),
    ],
    ids=["same shard again", "an absent shard", "a late second try", "another build"],
)
def test_shards_make_nights(runs, nights):
    assert [" ".join(run.info.id for run in night.runs) for night in nights_of(runs)] == nights
