"""What a job costs: seconds, CPU seconds and peak memory in bytes. It reads Linux's counters."""

import ctypes
import json
import re
import subprocess
import sys
import time
from pathlib import Path

# A process inherits its parent's peak memory, so commands are started from this small one.
LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, used = os.wait4(pid, 0)
print([time.perf_counter() - start, used.ru_utime + used.ru_stime, 1024 * used.ru_maxrss])
sys.exit(status != 0)
"""


def measure(job):
    """A function's memory is what it adds to this process; a command's is its whole process's."""
    return _of_function(job) if callable(job) else _of_command(job)


def _of_function(job):
    ctypes.CDLL(None).malloc_trim(0)  # or the job would reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    memory, cpu, start = _peak_memory(), time.process_time(), time.perf_counter()
    job()
    return time.perf_counter() - start, time.process_time() - cpu, _peak_memory() - memory


def _of_command(words):
    done = subprocess.run([sys.executable, "-S", "-c", LAUNCHER, *words], capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr.decode())
    return json.loads(done.stdout)


def _peak_memory():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
