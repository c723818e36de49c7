"""Windows' job objects, which stand in for process groups. Windows ends a job's processes when its owner dies."""

import ctypes
import sys
from ctypes import wintypes

assert sys.platform == "win32"

CREATE_SUSPENDED = 0x4
EXTENDED_LIMITS, KILL_ON_JOB_CLOSE = 9, 0x2000
ACCESS = 0x1 | 0x100 | 0x800  # PROCESS_TERMINATE, PROCESS_SET_QUOTA and PROCESS_SUSPEND_RESUME

kernel32, ntdll = ctypes.WinDLL("kernel32", use_last_error=True), ctypes.WinDLL("ntdll")
kernel32.CreateJobObjectW.restype = kernel32.OpenProcess.restype = wintypes.HANDLE


class Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are used."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("other_limits", ctypes.c_size_t * 4),
        ("scheduling", wintypes.DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class JobObject:
    """Holds a process and all that it starts."""

    def __init__(self) -> None:
        self._handle = wintypes.HANDLE(_checked(kernel32.CreateJobObjectW(None, None)))
        limits = Limits(flags=KILL_ON_JOB_CLOSE)
        size = ctypes.sizeof(limits)
        _checked(kernel32.SetInformationJobObject(self._handle, EXTENDED_LIMITS, ctypes.byref(limits), size))

    def adopt(self, pid: int) -> None:
        """Takes a process that was created suspended, so that no child of its can get away first, and lets it run."""
        process = wintypes.HANDLE(_checked(kernel32.OpenProcess(ACCESS, False, pid)))
        try:
            _checked(kernel32.AssignProcessToJobObject(self._handle, process))
            ntdll.NtResumeProcess(process)  # ResumeThread needs a handle that `subprocess` has closed
        finally:
            kernel32.CloseHandle(process)

    def kill(self) -> None:
        if self._handle:
            kernel32.TerminateJobObject(self._handle, 1)  # closing alone would give them the exit code 0
            kernel32.CloseHandle(self._handle)
            self._handle = wintypes.HANDLE()


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
