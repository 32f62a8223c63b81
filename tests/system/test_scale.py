"""Plans for large machines, and runs that move the bytes that their plan says."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from analytic import worst_slice_error, write_scan
from PIL import Image
from program import capped, need_namespaces, read_volume, reconstruct, refuse, size_in, succeed

CONE = ["--pixel=1mm", "--source-axis=200mm", "--source-detector=400mm"]
DART = "--algorithm=dart --levels=0,0.01 --first-steps=3 --inner-steps=2 --iterations=2"


def traffic(text, label="traffic:"):
    """Bytes read, sent and written."""
    line = next(line for line in text.splitlines() if line.startswith(label))
    return np.array([size_in(part) for part in line.split(",")])


def assert_as_planned(log, scan, options, ranks):
    plan = succeed("info", scan, *options, "--device=cpu", "--ranks", ranks).stdout
    for label in ("traffic:", "a rank:"):
        np.testing.assert_allclose(traffic(log, label), traffic(plan, label), rtol=0.05)


def noise_scan(path, views, rows, columns, **storage):
    random = np.random.default_rng(1)
    frames = random.integers(7000, 9000, (views, rows, columns), "u2")
    flats = random.integers(9000, 9100, (4, rows, columns), "u2")
    return write_scan(path, frames, np.arange(views) * 360 / views, flats, flats // 99, **storage)


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    return noise_scan(tmp_path_factory.mktemp("scale") / "scan.h5", 64, 32, 40)


def check_run(scan, options, split, ranks, same=1e-4):
    options = ["--center=19.5", "--device=cpu", *options]
    output = scan.with_name("split.h5")
    shared = [*options, *split, "--threads=1"]
    log = succeed("recon", scan, "-o", output, "--overwrite", *shared, ranks=ranks).stderr
    assert_as_planned(log, scan, shared, ranks)
    assert worst_slice_error(read_volume(output), reconstruct(scan, *options)) <= same
    return log


@pytest.mark.parametrize(
    "options",
    [
        "--filter=ramp",
        "--rings=sort --block-slices=5",
        "--algorithm=sirt --iterations=3",
        "--algorithm=sart --iterations=2 --subsets=4",
        "--algorithm=cgls --iterations=3",
        "--algorithm=em --iterations=3 --start=fbp",
        "--algorithm=tv --iterations=3",
        DART,
    ],
)
def test_a_cone_on_a_grid_of_two_by_two(scan, options):
    log = check_run(scan, [*CONE, *options.split()], ["--split=2x2"], 4)
    assert "split:   2 slabs x 2 ranges of views" in log


@pytest.mark.parametrize("options", ["--precision=fixed16", "--algorithm=tv --iterations=9"])
def test_a_parallel_beam_on_a_grid_of_two_by_two(scan, options):
    check_run(scan, options.split(), ["--split=2X2"], 4)


@pytest.mark.parametrize("chunks", [(1, 256, 40), (256, 1, 40)])
def test_reslicing_moves_what_is_planned(tmp_path, chunks):
    scan = noise_scan(tmp_path / "scan.h5", 256, 256, 40, chunks=chunks, compression="lzf")
    check_run(scan, [], ["--split=slab"], 3)


def test_64_ranks(scan):
    log = check_run(scan, CONE, ["--split=16x4"], 64)
    assert "64 ranks" in log


@pytest.mark.parametrize(
    ("split", "options"),
    [
        ("1x2", ""),
        ("2x1", "--algorithm=tv --iterations=12 --margin=0"),
        ("2x2", "--algorithm=sirt --iterations=2 --margin=0"),
    ],
)
def test_two_nodes_that_talk_tcp(tmp_path, split, options):
    need_namespaces("--net", "ip link add name near type veth peer name far")
    scan = noise_scan(tmp_path / "scan.h5", 24, 120, 128)
    ranks = int(split[0]) * int(split[2])
    options = ["--center=63.5", "--device=cpu", *CONE, *options.split()]
    shared = [*options, f"--split={split}", "--threads=1"]
    nodes = [Path(__file__).with_name("two-nodes"), str(ranks // 2), os.environ["RAYSUM"]]
    result = subprocess.run(
        [*nodes, "recon", scan, "-o", tmp_path / "split.h5", *shared],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    assert worst_slice_error(read_volume(tmp_path / "split.h5"), reconstruct(scan, *options)) < 1e-4
    assert_as_planned(result.stderr, scan, shared, ranks)
    if ranks == 2:  # so that all of it crosses the link
        with Image.open(tmp_path / "split.h5.png") as picture:  # summed too, but not counted
            preview = 4 * picture.width * picture.height
        survey = 2 * 10 * (24 * 66 * 4 + 128 * 16)  # likewise: ten rows, both ways
        assert int(result.stdout) - preview - survey == pytest.approx(
            traffic(result.stderr)[1], rel=0.05
        )


@pytest.mark.parametrize(
    "options",
    [
        "--angles=0:180:8192",
        "--angles=0:180:8192 --algorithm=sirt",
        "--angles=0:360:8192 --pixel=0.1mm --source-axis=1.6m --source-detector=3.2m",
    ],
)
def test_8192_cubed_on_1024_gpus_is_planned_without_allocating(options):
    machine = ["--ranks=1024", "--gpu-memory=40G", "--threads=1"]
    plan = succeed("info", "--detector=8192,8192", *machine, *options.split(), **capped()).stdout
    assert "a GPU, half precision; 1024 ranks" in plan
    assert 2**30 < size_in(re.search(r"and (.*) on the GPU", plan)[1]) <= 40 * 2**30
    assert traffic(plan)[0] >= 2 * 8192**3
    assert traffic(plan)[2] == 4 * 8192**3
    assert traffic(plan, "a rank:")[2] == 4 * 8192**3 / 1024


def test_an_imagined_machine_gets_the_plan_of_a_real_one(scan):
    options = ["--center=19.5", "--device=cpu", "--threads=1", "--memory=40M", *CONE]

    def plan(*more, **launch):
        lines = succeed("info", scan, *options, *more, **launch).stdout.splitlines()
        return [line for line in lines if not line.startswith("warning")]

    assert plan("--ranks=3") == plan(ranks=3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--split=2x2", "needs 4 ranks, and the job has 1"),
        ("--split=2x", "as 8x4"),
        ("--ranks=4 --device=cuda", "needs --gpu-memory"),
        ("--ranks-per-node=4", "needs --ranks"),
        ("--detector=8,8", "not both"),
        ("--ranks=4 --gpu-memory=1K --memory=1G", "give at least --gpu-memory"),
    ],
)
def test_refusals(scan, options, cause):
    assert cause in refuse("info", scan, "--center=19.5", *options.split())
