"""Runs the program in the background, to signal or kill it, and reads what it saved."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
from program import command

PATIENCE = 120


def ranks_under(launcher):
    """MPICH starts them through a proxy."""
    lists = Path(f"/proc/{launcher}/task").glob("*/children")
    children = sorted(int(child) for path in lists for child in path.read_text().split())
    if len(children) == 1 and Path(f"/proc/{children[0]}/comm").read_text().startswith("hydra"):
        return ranks_under(children[0])
    return children


class Job:
    def __init__(self, *arguments, ranks=1, wrapper=()):
        *launcher, program = command(ranks=ranks)
        self.alone = ranks == 1
        self.process = subprocess.Popen(
            [*launcher, *wrapper, program, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"OMPI_MCA_odls_base_sigkill_timeout": "0"},  # mpirun ends sooner
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.process.stderr.close()

    def ranks(self):
        if self.alone:
            return [self.process.pid]
        with contextlib.suppress(OSError):
            return ranks_under(self.process.pid)
        return []

    def wait_until(self, condition):
        end = time.monotonic() + PATIENCE
        while not condition():
            assert self.process.poll() is None, self.process.stderr.read()
            assert time.monotonic() < end
            time.sleep(0.002)

    def kill(self):
        """The launcher is left to collect its ranks, so that none outlives the call."""
        while self.process.poll() is None:
            for rank in self.ranks():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(rank, signal.SIGKILL)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(0.05)

    def interrupt(self, which=slice(None)):
        for rank in self.ranks()[which]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(rank, signal.SIGUSR1)

    def end(self):
        """Returns the status and the messages."""
        messages = self.process.communicate(timeout=PATIENCE)[1]
        return self.process.returncode, messages


def saved_folder(output):
    return Path(f"{output.rstrip('/')}.partial/saved")


def saved_slices(output, count):
    """Reads the list of finished slices as docs/resume.md describes it."""
    path = saved_folder(output) / "slices"
    if not path.exists():
        return np.zeros(count, bool)
    return np.fromfile(path, "f8", count, offset=32 + 16) != 0


def saved_iterations(output):
    paths = saved_folder(output).glob("state_*")
    return max((int(np.fromfile(path, "u8", 1, offset=40)[0]) for path in paths), default=0)
