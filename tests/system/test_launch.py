"""How ranks start: in one world, on their GPUs, and under an early signal."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from program import command, refuse, succeed

PLAN = ["info", "--detector=8,8", "--angles=0:180:8", "--device=cpu"]


def unit_tests(name, ranks=1, **variables):
    *launcher, raysum = command(ranks=ranks)
    return subprocess.run(
        [*launcher, Path(raysum).with_name("unit-tests"), name],
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


@pytest.mark.parametrize("size", ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_a_task_that_mpi_leaves_alone_is_refused(size):
    """As under the launcher of another MPI."""
    message = refuse(*PLAN, env=os.environ | {size: "3"})
    assert "3 tasks" in message
    assert message.endswith(f"unset {size}")


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_innermost_launcher_counts(ranks):
    launcher = [*command(ranks=2)[:-2], str(ranks)]
    plan = subprocess.check_output(
        [*launcher, *command(*PLAN)], env=os.environ | {"SLURM_STEP_NUM_TASKS": "3"}, text=True
    )
    assert f"{ranks} rank" in plan


def test_help_is_given_once():
    assert succeed("--help", ranks=3).stdout.count("Usage:") == 1


def test_ranks_count_the_sharers_of_their_gpu():
    result = unit_tests("sharers_", ranks=4)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("ok - sharers_") == 2 * 4


def test_a_signal_from_before_the_start_is_obeyed(tmp_path):
    def signal_early():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.kill(os.getpid(), signal.SIGUSR1)

    scan = tmp_path / "scan.h5"
    succeed("simulate", "-o", scan, "--detector=32,4", "--angles=0:180:32")
    line = command("recon", scan, "-o", tmp_path / "volume.h5", "--center=15.5")
    assert subprocess.run(line, preexec_fn=signal_early, check=False).returncode == 75


@pytest.mark.parametrize(("required", "verdict"), [("", "ok - "), ("1", "not ok - ")])
def test_a_missing_gpu_fails_its_tests_on_request(required, verdict):
    result = unit_tests("gpu_planar_simt", CUDA_VISIBLE_DEVICES="", RAYSUM_TEST_GPU=required)
    assert result.stdout.startswith(verdict)
    assert ("SKIP" in result.stdout) != bool(required)
