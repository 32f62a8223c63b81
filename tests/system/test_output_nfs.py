"""Ranks that share a file on NFS spare each other's bytes. nfs_client.c stands in for a client."""

import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from jobs import Job, saved_iterations
from program import read_volume, succeed

CPU = ["--device", "cpu", "--threads", 1]
# Neither a slice nor a view is a whole number of pages, and each is more than one.
SCAN = ["--detector", "50,45", "--angles", "0:360:12", "--pixel", "1mm"]
CONE = ["--source-axis", "100mm", "--source-detector", "200mm"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    library = tmp_path_factory.mktemp("nfs") / "nfs_client.so"
    source = Path(__file__).with_name("nfs_client.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
    return ["env", f"LD_PRELOAD={library}"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    succeed("simulate", "-o", "scan.h5", *SCAN, *CONE)


def succeed_on_nfs(client, *arguments):
    with Job(*arguments, ranks=2, wrapper=client) as job:
        status, messages = job.end()
    assert status == 0, messages
    return messages


def read_frames(path):
    with h5py.File(path) as file:
        return file["exchange/data"][()]


def test_a_scan_is_the_one_on_a_local_disk(client):
    succeed_on_nfs(client, "simulate", "-o", "nfs.h5", *SCAN, *CONE)
    np.testing.assert_array_equal(read_frames("nfs.h5"), read_frames("scan.h5"))


@pytest.mark.parametrize(("ending", "read"), [("h5", read_volume), ("vol", np.fromfile)])
def test_a_volume_is_the_one_on_a_local_disk(client, ending, read):
    recon = ["recon", "scan.h5", "--center", 24.5, "--no-circle", "--split", "slab", *CPU]
    succeed(*recon, "-o", f"local.{ending}", ranks=2)
    succeed_on_nfs(client, *recon, "-o", f"nfs.{ending}")
    assert read(f"nfs.{ending}").tobytes() == read(f"local.{ending}").tobytes()


@pytest.mark.parametrize("split", ["slab", "angle"])
def test_a_state_is_saved_whole(client, split):
    """The second run goes on only if the first one's state matches its checksum."""
    recon = ["recon", "scan.h5", "--center", 24.5, "--algorithm", "cgls", "--split", split, *CPU]
    endless = [*recon, "-o", "v.vol", "--iterations", 10**6, "--checkpoint-interval", 0.005]
    done = 0
    for _ in range(2):
        with Job(*endless, "--resume", ranks=2, wrapper=client) as job:
            job.wait_until(lambda done=done: saved_iterations("v.vol") > done)
        done = saved_iterations("v.vol")
