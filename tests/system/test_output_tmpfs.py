"""In tmpfs, a volume of one file is written through a mapping. Only the job sees these mounts."""

import shlex
import subprocess

import numpy as np
import pytest
from analytic import write_scan
from program import command, need_namespaces, read_volume, succeed


@pytest.fixture
def job(tmp_path):
    need_namespaces("--mount", f"mount -t tmpfs none {tmp_path}")
    noise = np.random.default_rng(3).uniform(size=(40, 9, 301))
    return ["recon", write_scan(tmp_path / "scan.h5", noise, np.arange(40) * 4.5), "--center=150"]


def run_in_tmpfs(folder, script, limit="size=64M"):
    folder.mkdir()
    mount = f"mount -t tmpfs -o {limit} none {folder} && cd {folder}"
    line = ["unshare", "--mount", "sh", "-c", f"{mount} || exit; {script}"]
    return subprocess.run(line, capture_output=True, text=True, check=False, timeout=120)


@pytest.mark.parametrize(("name", "read"), [("v.h5", read_volume), ("v.vol", np.fromfile)])
def test_the_values_are_those_on_a_disk(tmp_path, job, name, read):
    recon = shlex.join(command(*job, "-o", name, ranks=2))
    result = run_in_tmpfs(tmp_path / "memory", f"{recon} && cp {name} ../copied-{name}")
    assert result.returncode == 0, result.stderr
    succeed(*job, "-o", tmp_path / name, ranks=2)
    assert read(tmp_path / f"copied-{name}").tobytes() == read(tmp_path / name).tobytes()


def test_a_disk_that_fills_up_is_named(tmp_path, job):
    slow = ["--device=cpu", "--algorithm=sirt", "--iterations=200"]
    recon = shlex.join(command(*job, *slow, "-o", "v.vol"))
    fill = "until [ -s v.vol.partial/new ]; do sleep 0.01; done; cat /dev/zero >filler 2>&-"
    result = run_in_tmpfs(tmp_path / "memory", f"{recon} & {fill}; wait $!")
    assert result.returncode == 1
    assert result.stderr.count("No space left on device") == 1


@pytest.mark.parametrize("name", ["v.h5", "v/", "v.zarr"])
def test_a_disk_without_inodes_is_named_wherever_they_run_out(tmp_path, job, name):
    recon = shlex.join(command(*job, "--slices=0:1", "-o", name))
    for inodes in range(1, 40):
        script = f"{recon} || {{ status=$?; ls; exit $status; }}"
        result = run_in_tmpfs(tmp_path / f"{inodes}", script, f"nr_inodes={inodes}")
        if result.returncode == 0:
            break
        assert (result.returncode, result.stdout) == (1, "")
        assert result.stderr.count("run out of inodes") == 1, result.stderr
    assert result.returncode == 0
    assert inodes > 5
