"""Two workers that run real gloo tests at the same time share no port and no rendezvous file."""

import dataclasses
import json

from runner.attempts.job import Settings
from runner.execution.execute import execute
from runner.execution.gate import GateChoices, gate_job
from runner.pytorch.suites import Phase, Suite
from runner.pytorch.target import TargetRequest, open_target
from runner.support.stop import Stop
from runner.table.model import Table
from tests.support import write

SOURCE = """
    import json, os, pathlib, time
    import torch, torch.distributed as dist
    from torch.testing._internal.common_distributed import MultiProcessTestCase
    from torch.testing._internal.common_utils import find_free_port, run_tests

    STATE, NAME = pathlib.Path({state!r}), pathlib.Path(__file__).stem
    PORT = {port}

    class TestRanks(MultiProcessTestCase):
        world_size = 2

        def setUp(self):
            super().setUp()
            os.environ["MASTER_ADDR"] = "127.0.0.1"
            os.environ["MASTER_PORT"] = str(PORT or find_free_port())
            self._spawn_processes()

        def test_meets(self):
            start = time.time()
            for method in (f"file://{{self.file_name}}", "env://"):
                dist.init_process_group("gloo", method, rank=self.rank, world_size=2)
                total = torch.ones(1)
                dist.all_reduce(total)
                self.assertEqual(total.item(), 2)
                if method == "env://" and not PORT:  # Hold the port until the other file has one.
                    (STATE / f"{{NAME}}.ready").touch()
                    while len(list(STATE.glob("*.ready"))) < 2:
                        time.sleep(0.05)
                dist.barrier()
                dist.destroy_process_group()
            seen = dict(
                mask=os.environ["CUDA_VISIBLE_DEVICES"],
                folder=os.path.dirname(self.file_name),
                port=os.environ["MASTER_PORT"],
                start=start,
                end=time.time(),
            )
            if self.rank == 0:
                (STATE / f"{{NAME}}.json").write_text(json.dumps(seen))

    if __name__ == "__main__":
        run_tests()
"""


def run_on_two_workers(pytorch, folder, kind, port):
    """Run two files on the CPU, with the workers that two GPUs would get. Returns what each saw."""
    tree, python = pytorch
    files = [f"distributed/test_tg_{kind}_{number}.py" for number in (1, 2)]
    for file in files:
        write(tree / "test" / file, SOURCE.format(state=str(folder), port=port))
    target = open_target(TargetRequest(tree, str(python), facts={"platform": "cpu"}))
    two_gpus = target.detected.updated({"platform": "cuda", "devices": "2"})
    suite = Suite("distributed", "", (Phase(tuple(files)),), devices=1, health_check=("true",))
    choices = GateChoices(retries=0)
    job = gate_job(dataclasses.replace(target, detected=two_gpus), suite, Table(), choices)
    run = execute(job, Settings(timeout=120), folder / "run", Stop()).run
    outcomes = [[a.outcome.value for a in r.attempts] for r in run.records if not r.id.is_file]
    assert outcomes == [["passed"]] * 2
    assert run.info.worker_devices == (1, 1)
    assert len(run.info.spans) == 2  # Neither file was put off, as it would be for a port in use.
    seen = (json.loads(path.read_text()) for path in folder.glob("*.json"))
    return sorted(seen, key=lambda each: each["start"])


def test_files_that_ask_for_a_free_port_run_side_by_side(pytorch, tmp_path):
    first, second = run_on_two_workers(pytorch, tmp_path, "free", port=None)
    assert second["start"] < first["end"]
    assert [name for name in ("mask", "folder", "port") if first[name] == second[name]] == []


def test_files_that_name_a_port_take_turns(pytorch, tmp_path):
    first, second = run_on_two_workers(pytorch, tmp_path, "fixed", port=29517)
    assert first["port"] == second["port"]
    assert first["end"] < second["start"]
