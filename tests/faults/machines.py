"""The service's processes as an operator sees them. Only their own descendants are signalled."""

import os
import resource
import signal
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path


class Machines:
    """Each of the service's commands, with all that it has started, stands for one machine."""

    def __init__(self, service):
        self.service = service
        self.web = service.commands[0]
        self.working = [name for name in service.commands if name != "web"]

    def tree(self, name):
        """Parents come before their children."""
        process = self.service.processes[name]
        if process.poll() is not None:
            return []
        children, found = _children(), [process.pid]
        for pid in found:
            found += children[pid]
        return found

    def workers(self):
        every = (pid for name in self.working for pid in self.tree(name))
        return [pid for pid in every if "spawn_main" in _read(pid, "cmdline")]

    def revive(self):
        """What a Procfile runner does."""
        for name, process in list(self.service.processes.items()):
            if process.poll() is not None:
                self.service.start(name)

    def kill(self, name):
        process = self.service.processes[name]
        was_alive = process.poll() is None
        process.kill()
        process.wait()
        return was_alive

    @contextmanager
    def full_disk(self):
        """No process can write a byte to any file: database, mirror, cache or log."""
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        self._limit_files((0, usual[1]))
        try:
            yield
        finally:
            # A process that was born during the first pass has inherited the limit.
            self._limit_files(usual)
            self._limit_files(usual)

    def _limit_files(self, limits):
        for name in self.service.commands:
            for pid in self.tree(name):
                with suppress(ProcessLookupError):
                    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


def kill(pids):
    """Whether any was still there."""
    reached = False
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
            reached = True
    return reached


@contextmanager
def frozen(pids):
    """Yields a function that tells whether any of them is still there."""
    births = {pid: birth for pid in pids if (birth := _birth(pid))}

    def left():
        # Once a process has gone, its id may be a stranger's.
        return [pid for pid, birth in births.items() if _birth(pid) == birth]

    def send(number):
        for pid in left():
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    send(signal.SIGSTOP)
    try:
        yield left
    finally:
        send(signal.SIGCONT)


def _children():
    children = defaultdict(list)
    for entry in Path("/proc").glob("[0-9]*"):
        if (status := _status(entry.name)) and status[0] != "Z":
            children[int(status[1])].append(int(entry.name))
    return children


def _birth(pid):
    return (status := _status(pid)) and status[19]


def _status(pid):
    """The fields of proc_pid_stat(5) that follow the name."""
    return _read(pid, "stat").rpartition(")")[2].split()


def _read(pid, name):
    with suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    return ""
