"""The names of the ways in which a process ends. A run is read alike on every system."""

import signal

_WINDOWS_CRASHES = {
    0x80000003: "STATUS_BREAKPOINT",
    0xC0000005: "STATUS_ACCESS_VIOLATION",
    0xC0000006: "STATUS_IN_PAGE_ERROR",
    0xC0000017: "STATUS_NO_MEMORY",
    0xC000001D: "STATUS_ILLEGAL_INSTRUCTION",
    0xC0000094: "STATUS_INTEGER_DIVIDE_BY_ZERO",
    0xC0000095: "STATUS_INTEGER_OVERFLOW",
    0xC00000FD: "STATUS_STACK_OVERFLOW",
    0xC000012D: "STATUS_COMMITMENT_LIMIT",
    0xC0000135: "STATUS_DLL_NOT_FOUND",
    0xC0000139: "STATUS_ENTRYPOINT_NOT_FOUND",
    0xC000013A: "STATUS_CONTROL_C_EXIT",
    0xC0000142: "STATUS_DLL_INIT_FAILED",
    0xC0000374: "STATUS_HEAP_CORRUPTION",
    0xC0000409: "STATUS_STACK_BUFFER_OVERRUN",  # `abort()` ends like this too.
    0xE06D7363: "uncaught C++ exception",
}
# Python on Windows lacks these signals, or gives them other numbers.
_SIGNALS = {1: "SIGHUP", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 9: "SIGKILL", 13: "SIGPIPE"}


def is_windows_crash(status: int) -> bool:
    """Other systems have no status above 255."""
    return status > 255


def exit_name(status: int) -> str:
    """`SIGSEGV` for -11, and `exit status 1` for 1."""
    if is_windows_crash(status):
        number = f"exit status 0x{status:X}"
        name = _WINDOWS_CRASHES.get(status)
        return f"{name}, {number}" if name else number
    if status >= 0:
        return f"exit status {status}"
    try:
        return _SIGNALS.get(-status) or signal.Signals(-status).name
    except ValueError:
        return f"signal {-status}"
