"""Each solver against its dense float64 twin, and against itself on any split."""

import dense
import ellipsoids
import h5py
import numpy as np
import pytest
from analytic import worst_slice_error, write_scan
from ellipsoids import Orbit
from program import read_volume, reconstruct, refuse, size_in, succeed

SHAPE = (7, 11, 12)
CONE = {"pixel": 1.5, "source_axis": 30, "source_detector": 45}
ORBITS = {
    "parallel": Orbit(np.arange(3, 180, 14.0), 15, 7, pixel=1, center=7.3),
    "fan": Orbit(np.arange(3, 360, 28.0), 15, 7, "fan", center=7.3, **CONE),
    "cone": Orbit(np.arange(3, 360, 28.0), 15, 9, "cone", center=7.3, **CONE),
}
LEVELS = np.array([0, 0.1, 0.3])
BLOBS = [(0.4, -0.2, 0.3, 4.6, 4.1, 3.2, 20, 0.1), (-1.2, 0.8, 0.5, 1.9, 1.7, 1.9, 0, 0.2)]
RANDOM = np.random.default_rng(5)


class Case:
    def __init__(self, folder, name):
        self.folder, self.orbit = folder, ORBITS[name]
        truth = ellipsoids.sample(BLOBS, SHAPE, 1, points=1)
        frames = (dense.forward(self.orbit, SHAPE) @ truth.ravel()).reshape(13, -1, 15)
        frames = (frames + RANDOM.normal(0, 0.01, frames.shape)).astype("f4")
        self.scan = write_scan(folder / "scan.h5", frames, self.orbit.degrees)
        self.dense = dense.Problem(self.orbit, SHAPE, frames)
        self.zeros = np.zeros(truth.size)

    def arguments(self, *options):
        grid = ["--grid=12,11,7", "--voxel=1mm", "--no-circle", "--precision=single"]
        output = ["-o", self.folder / "volume.h5", "--overwrite"]
        return ["recon", self.scan, *output, *self.orbit.options(), *grid, *options]

    def solve(self, *options, **launch):
        succeed(*self.arguments(*options), **launch)
        with h5py.File(self.folder / "volume.h5") as file:
            self.residuals = file["entry/reconstruction/residuals"][()]
        return read_volume(self.folder / "volume.h5")

    def array(self, name, values, dataset="entry/data/data"):
        with h5py.File(self.folder / name, "w") as file:
            file[dataset] = values
        return self.folder / name

    def assert_matches(self, volume, expected):
        assert np.linalg.norm(volume.ravel() - expected) < 1e-4 * np.linalg.norm(expected)
        assert self.residuals[-1] == pytest.approx(self.dense.misfit(expected), rel=1e-3)


@pytest.fixture(params=ORBITS)
def case(request, tmp_path):
    return Case(tmp_path, request.param)


def repeat(step, x, count):
    iterates = [x]
    for _ in range(count):
        iterates.append(step(iterates[-1]))
    return iterates


def test_sirt(case):
    iterates = repeat(case.dense.sirt, case.zeros, 60)
    for count in (1, 2, 3, 4, 5, 60):
        case.assert_matches(case.solve("--algorithm=sirt", "--iterations", count), iterates[count])
    np.testing.assert_allclose(case.residuals, list(map(case.dense.misfit, iterates)), rtol=1e-3)


@pytest.mark.parametrize("order", [range(13), [2, 0, 3, 1]], ids=["single views", "given order"])
def test_sart(case, order):
    np.savetxt(case.folder / "order.txt", order, "%d")
    choice = ["--subsets=4", "--order", case.folder / "order.txt"]
    options = [
        "--algorithm=sart",
        "--relaxation=0.7",
        *(choice if len(order) == 4 else ["--order=sequential"]),
    ]
    iterates = repeat(lambda x: case.dense.sirt(x, order, 0.7), case.zeros, 20)
    for count in (1, 2, 3, 4, 5, 20):
        case.assert_matches(case.solve(*options, "--iterations", count), iterates[count])


def test_cgls(case):
    for count in (1, 2, 3, 4, 5):
        case.assert_matches(
            case.solve("--algorithm=cgls", "--iterations", count), case.dense.cgls(count)
        )
    case.solve("--algorithm=cgls", "--iterations=25")
    assert case.residuals[-1] < 1.05 * case.dense.misfit(case.dense.cgls(25))


@pytest.mark.parametrize("subsets", [1, 3])
def test_em(case, subsets):
    start = ["--start", case.array("start.h5", np.full(SHAPE, 0.1))]
    options = ["--algorithm=em", "--subsets", subsets, "--order=sequential", *start]
    seen = case.dense.b.sum(axis=1) > 1e-4
    iterates = repeat(lambda x: case.dense.em(x, range(subsets)), 0.1 * seen, 30)
    for count in (1, 2, 3, 4, 5, 30):
        case.assert_matches(case.solve(*options, "--iterations", count), iterates[count])


def test_tv(case):
    for count in (1, 2, 3, 4, 5, 300):
        volume = case.solve("--algorithm=tv", "--lambda=0.05", "--iterations", count)
        case.assert_matches(volume, case.dense.tv(count, 0.05))
    if case.dense.planar:
        least = case.dense.objective(volume.ravel(), 0.05)
        for change in RANDOM.normal(0, 1e-3, (20, volume.size)):
            assert case.dense.objective(volume.ravel() + change, 0.05) > least


@pytest.mark.parametrize("connectivity", [4, 8, 6, 26])
def test_dart(case, connectivity):
    steps = ["--iterations=4", "--first-steps=6", "--inner-steps=2", "--free-share=0"]
    volume = case.solve(
        "--algorithm=dart", "--levels=0.3,0,0.1", "--connectivity", connectivity, *steps
    )
    np.testing.assert_allclose(
        volume.ravel(), case.dense.dart(4, LEVELS, connectivity, 6, 2), rtol=1e-6
    )


def masks_of(case):
    problem = case.dense
    problem.m, problem.s = (
        1.0 * (RANDOM.random(len(mask)) < 0.8) for mask in (problem.m, problem.s)
    )
    mask = case.array("mask.h5", (255 * problem.m).astype("u1").reshape(SHAPE))
    data_mask = case.array("data-mask.h5", problem.s.reshape(13, -1, 15), "exchange/data")
    return ["--mask", mask, "--sinogram-mask", data_mask]


def test_masks_bounds_and_start(case):
    masks, problem = masks_of(case), case.dense
    case.assert_matches(case.solve("--algorithm=cgls", "--iterations=4", *masks), problem.cgls(4))

    ceilings, start = RANDOM.uniform(0.05, 0.3, (2, *SHAPE))
    problem.low, problem.high = 0.01, np.minimum(ceilings.ravel(), 0.2)
    options = [
        *masks,
        "--iterations=4",
        "--min=0.01",
        "--max=0.2",
        "--max-volume",
        case.array("top.h5", ceilings),
    ]
    case.assert_matches(
        case.solve("--algorithm=tv", "--lambda=0.05", *options), problem.tv(4, 0.05)
    )

    options += ["--start", case.array("start.h5", start), "--subsets=2", "--order=sequential"]
    expected = repeat(lambda x: problem.sirt(x, (0, 1)), start.ravel(), 4)[-1]
    case.assert_matches(case.solve("--algorithm=sirt", *options), expected)


METHODS = {
    "sirt": ["--algorithm=sirt", "--start=fbp", "--tolerance=0.08", "--roi=0.9"],
    "sart": ["--algorithm=sart", "--subsets=5", "--seed=3"],
    "cgls": ["--algorithm=cgls"],
    "em": ["--algorithm=em", "--subsets=2"],
    "tv": ["--algorithm=tv", "--slices=1:7", "--region=2:9,0:10", "--margin=0.3"],
    "dart": [
        "--algorithm=dart",
        "--levels=0,0.1,0.3",
        "--first-steps=5",
        "--inner-steps=2",
        "--boundary-radius=2",
    ],
}
SPLITS = [
    (1, "--block-slices=2"),
    (2, "--split=slab"),
    (5, "--split=slab"),
    (3, "--split=angle --reduce=mpi"),
    (5, "--split=angle --reduce=peer --block-slices=4"),
]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["parallel", "cone"])
def test_splits(tmp_path, name, method):
    case, options = Case(tmp_path, name), ["--iterations=5", *METHODS[method]]
    whole, residuals = case.solve(*options), case.residuals
    for ranks, split in SPLITS:
        volume = case.solve(*options, *split.split(), ranks=ranks)
        np.testing.assert_allclose(volume, whole, rtol=0, atol=1e-4 * whole.std())
        np.testing.assert_allclose(case.residuals, residuals, rtol=1e-4)


@pytest.mark.parametrize("method", ["--algorithm=sart", "--algorithm=em --subsets=13"])
@pytest.mark.parametrize(
    "geometry",
    [
        "--angles=0:360:91 --tilt=30",
        "--angles=0:720:121 --pixel=1mm --source-axis=450mm --source-detector=675mm --pitch=12mm",
    ],
)
def test_voxels_at_a_shadows_edge_do_not_depend_on_the_split(tmp_path, geometry, method):
    scan, path = tmp_path / "scan.h5", tmp_path / "volume.h5"
    succeed("simulate", "-o", scan, "--detector=129,33", *geometry.split())
    options = [*method.split(), "--iterations=2", "--center=64", "--precision=single"]
    volumes = []
    for ranks in (1, 2):
        succeed("recon", scan, "-o", path, *options, "--split=slab", "--overwrite", ranks=ranks)
        volumes.append(read_volume(path))
    assert np.linalg.norm(volumes[1] - volumes[0]) < 1e-4 * np.linalg.norm(volumes[0])
    np.testing.assert_allclose(*volumes, rtol=0, atol=1e-3 * volumes[0].max())


def test_sums_through_nccl(tmp_path):
    case, options = Case(tmp_path, "cone"), ["--iterations=5", *METHODS["sart"]]
    if "device:  CPU" in succeed(*case.arguments(*options)).stderr:
        pytest.skip("NCCL needs a GPU")
    shared = case.solve(*options, "--split=angle", "--reduce=nccl", ranks=3, disguised=True)
    assert worst_slice_error(shared, case.solve(*options)) < 1e-4


def test_more_ranks_than_slices(tmp_path):
    case, options = Case(tmp_path, "cone"), ["--algorithm=tv", "--iterations=3", "--split=slab"]
    assert worst_slice_error(case.solve(*options, ranks=8), case.solve(*options)) < 1e-4


def test_a_failure_on_one_slab_stops_all(tmp_path):
    case, start = Case(tmp_path, "cone"), np.zeros(SHAPE)
    start[-1, 0, 0] = np.nan
    arguments = case.arguments("--algorithm=sirt", "--start", case.array("start.h5", start))
    assert "not finite" in refuse(*arguments, "--split=slab", ranks=3)
    assert not (tmp_path / "volume.h5").exists()


@pytest.mark.parametrize("method", METHODS)
def test_zero_data_gives_zeros(tmp_path, method):
    case = Case(tmp_path, "cone")
    write_scan(case.scan, np.zeros((13, 9, 15)), case.orbit.degrees)
    assert not case.solve("--iterations=3", *METHODS[method]).any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--algorithm=cgls --min=0", "cgls cannot honour --min"),
        ("--algorithm=sirt --filter=hann", "sirt cannot honour --filter"),
        ("--iterations=5", "fbp cannot honour --iterations"),
        ("--algorithm=dart", "--levels"),
        ("--algorithm=dart --levels=1,2,1", "different numbers"),
        ("--algorithm=sart --subsets=14", "13 views"),
        ("--algorithm=sirt --min=2 --max=1", "--min is above"),
        ("--algorithm=sirt --precision=fixed16", "filtered back projection only"),
        ("--algorithm=sirt --mask=small.h5", "is 2 x 3 x 4, but"),
        ("--algorithm=sart --subsets=3 --order=order.txt", "each of the subsets 0 to 2"),
    ],
)
def test_refusals(tmp_path, options, cause):
    case = Case(tmp_path, "parallel")
    case.array("small.h5", np.ones((2, 3, 4)))
    (tmp_path / "order.txt").write_text("0\n1\n1\n")
    assert cause in refuse(*case.arguments(*options.split()), cwd=tmp_path)


def test_slices_of_tv_are_those_of_the_whole(tmp_path):
    orbit = Orbit(np.arange(0, 180, 9.0), 16, 24, pixel=1, center=7.5)
    frames = orbit.project([(0, 0, 0, 6, 5, 30, 0, 0.1), *BLOBS])
    frames += np.random.default_rng(2).normal(0, 0.05, frames.shape)
    scan = write_scan(tmp_path / "scan.h5", frames.astype("f4"), orbit.degrees)
    options = [*orbit.options(), "--algorithm=tv", "--iterations=60", "--precision=single"]
    part = reconstruct(scan, *options, "--slices=11:13", ranks=2)
    assert worst_slice_error(part, reconstruct(scan, *options)[11:13]) < 1e-3


@pytest.mark.parametrize("connectivity", [4, 6])
def test_slices_of_dart_are_those_of_the_whole(tmp_path, connectivity):
    orbit = Orbit(np.arange(0, 180, 45.0), 16, 24, pixel=1, center=7.5)
    frames = orbit.project([(0, 0, 0, 6, 5, 30, 0, 0.1), *BLOBS])
    frames += np.random.default_rng(2).normal(0, 0.05, frames.shape)
    scan = write_scan(tmp_path / "scan.h5", frames.astype("f4"), orbit.degrees)
    options = [*orbit.options(), "--algorithm=dart", "--levels=0,0.1,0.2,0.4", "--iterations=8"]
    options += [f"--connectivity={connectivity}", "--precision=single"]
    part = reconstruct(scan, *options, "--slices=11:13", ranks=2)
    np.testing.assert_array_equal(part, reconstruct(scan, *options)[11:13])


@pytest.mark.parametrize("algorithm", ["sart", "em"])
def test_subsets_weights_are_kept_only_in_spare_memory(tmp_path, algorithm):
    scan = tmp_path / "scan.h5"
    cone = ["--pixel=1mm", "--source-axis=200mm", "--source-detector=300mm"]
    succeed("simulate", "-o", scan, "--detector=64,64", "--angles=0:360:48", *cone)
    asked = ["--center=31.5", "--algorithm", algorithm, "--subsets=16", "--iterations=2"]
    asked += ["--device=cpu", "--threads=1"]
    planned, volumes = [], []
    for memory in ("--memory=1G", "--memory=40M"):
        planned.append(size_in(succeed("info", scan, *asked, memory).stdout.split("memory:")[1]))
        volumes.append(reconstruct(scan, *asked, memory))
    assert planned[0] - planned[1] == pytest.approx(15 * volumes[0].nbytes, rel=0.05)
    np.testing.assert_array_equal(*volumes)
