"""Past a limit comes a quick refusal. Within one, a rank keeps to its memory."""

import os
import re
import subprocess

import h5py
import numpy as np
import pytest
from analytic import worst_slice_error, write_scan
from program import (
    capped,
    command,
    need_namespaces,
    read_volume,
    reconstruct,
    refuse,
    sanitized,
    size_in,
    succeed,
)
from scan_files import put, source, virtual

VIEWS, ROWS, COLUMNS = 2**22, 2**19, 2**18
CONE = ["--pixel=1mm", "--source-axis=200mm", "--source-detector=400mm"]
MIB = 2**20
PICTURE_BYTES = 8 * MIB  # the preview of a tall volume, which the plan leaves out


def noise_scan(path, views, rows, columns, **storage):
    frames = np.random.default_rng(2).random((views, rows, columns), "f4")
    return write_scan(path, frames, np.arange(views) * 360 / views, **storage)


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    return noise_scan(tmp_path_factory.mktemp("limits") / "scan.h5", 37, 13, 45)


@pytest.mark.parametrize(
    ("shape", "limit"),
    [((VIEWS + 1, 1, 8), VIEWS), ((4, ROWS + 1, 8), ROWS), ((4, 1, COLUMNS + 1), COLUMNS)],
)
def test_a_scan_past_a_limit(tmp_path, shape, limit):
    with h5py.File(tmp_path / "scan.h5", "w") as file:
        file.create_dataset("exchange/data", shape, "u1")[-1, -1, -1] = 1
    options = ["--angles=0:180", "--white=1", "-o", tmp_path / "volume.h5"]
    assert f"limit is {limit}" in refuse("recon", tmp_path / "scan.h5", *options, **capped())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (f"--angles=0:180:{VIEWS + 1}", VIEWS),
        (f"--detector=8,{ROWS + 1}", ROWS),
        (f"--detector={COLUMNS + 1},8", COLUMNS),
        (f"--grid={COLUMNS + 1},8,8", COLUMNS),
        (f"--grid=8,8,{ROWS + 1}", ROWS),
        ("--ranks=65537", 65536),
        ("--threads=4097", 4096),
        ("--algorithm=sirt --iterations=1000001", 1000000),
        (f"--detector={COLUMNS},{ROWS} --memory=1G", "give at least --memory"),
        (f"--grid={COLUMNS},{COLUMNS},{ROWS} --memory=1G", "give at least --memory"),
    ],
)
def test_an_option_past_a_limit(options, cause):
    small = ["--detector=8,8", "--angles=0:180:8", "--device=cpu", "--threads=16"]
    assert str(cause) in refuse("info", *small, *options.split(), **capped())


def on_last_rank(arguments, last, ranks=2):
    """Runs raysum on ranks of which the last has more options."""
    *launcher, _, raysum = command(ranks=ranks)
    each = [raysum, *map(str, arguments)]
    line = [*launcher, str(ranks - 1), *each, ":", "-n", "1", *each, *last]
    return subprocess.run(
        line, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60, check=False
    )


def planned_bytes(text):
    return size_in(re.search(r"memory: (.*) on the host", text)[1])


def test_ranks_with_unequal_memory_share_one_plan(tmp_path):
    scan = noise_scan(tmp_path / "scan.h5", 128, 128, 128)
    job = [
        "recon",
        scan,
        "--center=63.5",
        "--device=cpu",
        "--threads=1",
        "-o",
        tmp_path / "v.h5",
        "--memory=1G",
    ]
    starved = on_last_rank(job, ["--memory=100K"])
    assert starved.returncode == 2
    assert starved.stderr.count("may use 100 KiB") == 1

    result = on_last_rank(job, ["--memory=6M"])
    assert result.returncode == 0, result.stderr
    assert planned_bytes(result.stderr) <= 6 * MIB
    whole = reconstruct(scan, "--center=63.5", "--device=cpu")
    assert worst_slice_error(read_volume(tmp_path / "v.h5"), whole) < 2e-5


@pytest.mark.parametrize(("ranks", "share"), [(1, "32.0 MiB"), (4, "8.0 MiB")])
def test_ranks_share_half_of_a_cgroup_limit(ranks, share):
    """The limit's files are imitated, in a mount namespace that only this run sees."""
    need_namespaces("--mount", "mount -t tmpfs none /sys/fs/cgroup")
    limit = (
        "mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir memory && "
        f'echo {64 * MIB} | tee memory.max >memory/memory.limit_in_bytes && exec "$@"'
    )
    job = command("info", "--detector=8192,64", "--angles=0:180:64", "--device=cpu", ranks=ranks)
    result = subprocess.run(
        ["unshare", "--mount", "sh", "-c", limit, "sh", *job],
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 2
    assert f"may use {share}" in result.stderr


def peak_and_plan(scan, *options):
    job = command("recon", scan, "-o", scan.with_name("v.h5"), "--overwrite", "--device=cpu")
    # A child's peak starts from that of the process that forks it, so a small one does.
    timed = ["time", "--format=%M", *job, *options]
    log = subprocess.run(timed, capture_output=True, text=True, check=True).stderr
    return 1024 * int(log.split()[-1]), planned_bytes(log)


@pytest.mark.skipif(sanitized(), reason="the sanitizer has memory of its own")
@pytest.mark.parametrize("options", ["--filter=ramp", "--algorithm=sirt --iterations=1"])
def test_the_peak_is_within_the_plan_whatever_the_rows(tmp_path, scan, options):
    options = ["--memory=4M", "--threads=1", *options.split()]
    idle, _ = peak_and_plan(scan, "--center=22", *options)
    peaks = []
    for rows in (1024, 10240):
        tall = noise_scan(tmp_path / "scan.h5", 16, rows, 48)
        peak, plan = peak_and_plan(tall, "--center=23.5", *options)
        assert plan <= 4 * MIB
        assert peak - idle <= plan + PICTURE_BYTES
        peaks.append(peak)
    assert peaks[1] - peaks[0] < 3 * MIB


@pytest.mark.parametrize(
    "options",
    [
        "--split=3x1 --block-slices=2 --rings=all",
        "--split=1x3 --bin=2",
        f"--split=3x1 {' '.join(CONE)} --paganin=10 --energy=20",
        f"--split=3x1 {' '.join(CONE)} --algorithm=tv --iterations=3",
        "--split=1x3 --algorithm=cgls --iterations=3",
    ],
)
def test_buffers_that_start_as_nan_and_pieces_of_one_kib(tmp_path, options):
    scan = noise_scan(tmp_path / "scan.h5", 37, 13, 45, chunks=(1, 13, 45), compression="gzip")
    options = ["--center=22", *options.split()]
    hard = os.environ | {"RAYSUM_FILL_NAN": "1", "RAYSUM_PIECE_KIB": "1"}
    volume = reconstruct(scan, *options, ranks=3, env=hard)
    assert worst_slice_error(volume, reconstruct(scan, *options, "--split=auto")) < 1e-3


def test_each_sum_is_checked_and_timed():
    lines = succeed("bench", "sum-mpi", "sum-peer", "--device=cpu", ranks=2).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["sum-mpi", "sum-peer"]
    assert all(float(line.split()[1]) > 0 and float(line.split()[3]) < 3e-7 for line in lines)
    assert "NCCL" in refuse("bench", "sum-nccl", "--device=cpu", ranks=2)
    assert "two ranks" in refuse("bench", "sum-mpi")


@pytest.mark.parametrize("name", ["volume.h5", "volume.vol"])
def test_hints_reach_mpi(tmp_path, scan, name):
    job = ["recon", scan, "--center=22", "-o", tmp_path / name]
    talkative = os.environ | {"OMPI_MCA_io": "ompio", "OMPI_MCA_io_ompio_verbose_info_parsing": "1"}
    hints = "--io-hints=striping_factor=4, cb_buffer_size = 123456"
    assert re.search(f"{name}.*cb_buffer_size.*123456", succeed(*job, hints, env=talkative).stdout)
    assert (tmp_path / name).stat().st_size >= 13 * 45 * 45 * 4
    for bad in ("striping_factor", "a=1,", "a=1 b=2", "k" * 99 + "=1"):
        assert "KEY=VALUE" in refuse(*job, f"--io-hints={bad}")


@pytest.mark.skipif(sanitized(), reason="the sanitizer has memory of its own")
def test_the_plan_counts_the_mappings_of_a_virtual_dataset(tmp_path):
    frames = np.zeros((2000, 2, 16), "u2")
    whole = source(tmp_path / "frames.h5", frames)
    figures = []
    for parts in [np.s_[:]], [np.s_[view : view + 1] for view in range(len(frames))]:
        with h5py.File(tmp_path / "scan.h5", "w") as file:
            put(file, "exchange/data", virtual(frames.shape, *((at, whole[at]) for at in parts)))
        options = "--center=7.5", "--angles=0:180", "--values=attenuation"
        figures.append(peak_and_plan(tmp_path / "scan.h5", *options))
    (peak, plan), (mapped_peak, mapped_plan) = figures
    assert mapped_peak - peak <= mapped_plan - plan + MIB
