"""Runs the program that $RAYSUM names, as a user would."""

import os
import re
import resource
import shlex
import subprocess
from pathlib import Path

import h5py
import pytest

# NCCL lets ranks share a GPU only if each seems to be on a node of its own.
DISGUISE = "NCCL_HOSTID=rank$PMIX_RANK$PMI_RANK NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1"

MPIRUN = shlex.split(os.environ.get("RAYSUM_TEST_MPIRUN", "mpirun --oversubscribe --bind-to none"))

# As mpirun -q, which Open MPI 5 refuses.
os.environ["OMPI_MCA_orte_execute_quiet"] = "1"  # noqa: SIM112


def command(*arguments, ranks=1, disguised=False):
    launcher = [*MPIRUN, "-n", str(ranks)]
    if disguised:
        launcher += ["sh", "-c", f'{DISGUISE} exec "$0" "$@"']
    return [*(launcher if ranks > 1 else []), os.environ["RAYSUM"], *map(str, arguments)]


def run(*arguments, ranks=1, disguised=False, **options):
    return subprocess.run(
        command(*arguments, ranks=ranks, disguised=disguised),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
        **options,
    )


def succeed(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result


def refuse(*arguments, status=2, **options):
    """Returns the one error message of a run that must fail."""
    result = run(*arguments, **options)
    assert result.returncode == status, result.stderr
    messages = [line for line in result.stderr.splitlines() if line.startswith("raysum: error: ")]
    assert len(messages) == 1, result.stderr
    assert "HDF5-DIAG" not in result.stderr
    return messages[0]


def read_volume(path):
    with h5py.File(path) as file:
        return file["entry/data/data"][()]


def precision_of(path):
    with h5py.File(path) as file:
        return file["entry/reconstruction/parameters/precision"].asstr()[()]


def reconstruct(scan, *arguments, **options):
    output = scan.with_name(f"{scan.stem}-volume.h5")
    succeed("recon", scan, "-o", output, "--overwrite", *arguments, **options)
    return read_volume(output)


def size_in(text):
    """The bytes of the first size in a text, such as "1.5 GiB"."""
    amount, prefix = re.search(r"([\d.]+) (?:([KMGTPE])i)?B", text).groups(" ")
    return float(amount) * 1024 ** " KMGTPE".index(prefix)


def sanitized():
    return b"__asan_init" in Path(os.environ["RAYSUM"]).read_bytes()


def capped():
    """Options for `run` that allow 512 MiB of data and 10 s of processor time."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    return {} if sanitized() else {"preexec_fn": cap}


def need_namespaces(kind, trial):
    line = ["sh", "-c", f"unshare {kind} {trial}"]
    result = subprocess.run(line, capture_output=True, text=True, check=False)
    if result.returncode:
        pytest.skip(f"needs root and namespaces: {result.stderr.strip()}")
