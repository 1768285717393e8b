"""Reading a launch that has ended: a `FileRun` for each of its files, reached or not."""

from runner.drivers.file_reader import FileReader
from runner.drivers.file_run import FileRun, LaunchResult, Reach
from runner.drivers.launch import Supervision
from runner.drivers.orders import as_ordered, read_orders
from runner.drivers.transcript import Transcript
from runner.model.messages import headline
from runner.support.files import shown


def read_launch(transcript: Transcript, supervision: Supervision) -> LaunchResult:
    orders = read_orders(transcript.launch)
    runs = (_read_file(transcript, supervision, file) for file in supervision.files)
    return LaunchResult(
        [as_ordered(run, orders[run.file]) for run in runs],
        was_interrupted=supervision.was_stopped or supervision.check_failed,
        startup_error=_startup_error(transcript, supervision),
    )


def _read_file(transcript: Transcript, supervision: Supervision, file: str) -> FileRun:
    log = transcript.log
    if file in log.sections:
        return FileReader(transcript, supervision, file).read()
    is_excluded = log.planned is not None and file not in log.planned
    reach = Reach.EXCLUDED if is_excluded else Reach.NOT_REACHED
    return FileRun(file, reach, room=supervision.room)


def _startup_error(transcript: Transcript, supervision: Supervision) -> str:
    """Why run_test.py ended before its first file. Empty if it did start one, if it had excluded
    every file, or if torchgate stopped it."""
    log = transcript.log
    if log.sections or log.planned == [] or supervision.status is None:
        return ""
    words, offset = log.last_words(0, log.size)
    cause = headline(words) if words.startswith("Traceback") else words.rpartition("\n")[2]
    place = shown(transcript.launch.run_folder / transcript.pointer(offset))
    return f"run_test.py started no file ({cause[:300]}); see {place}"
