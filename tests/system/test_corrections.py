"""A corrected scan gives the volume of the same scan corrected in NumPy, however it is split."""

import re

import corrected
import h5py
import numpy as np
import pytest
from analytic import sinogram, worst_slice_error, write_scan
from program import read_volume, reconstruct, refuse, succeed
from scan_files import nxtomo, put

VIEWS, ROWS, COLUMNS = 37, 29, 45
DEGREES = np.arange(VIEWS) * 360 / VIEWS
CENTER = "--center=22.25"
PHASE = ("--paganin=30", "--energy=20", "--distance=40mm")
CONE = ("--pixel=4um", "--source-axis=10mm", "--source-detector=40mm")
# Under a GPU's rounding to halves, which a last bit may tip.
CLOSE = 3e-4

RANDOM = np.random.default_rng(5)
CLEAN = sinogram(DEGREES, COLUMNS, 22.25)[:, None] * RANDOM.uniform(1, 2, (ROWS, 1))
NOISY = CLEAN + RANDOM.normal(0, 0.01, CLEAN.shape) + RANDOM.normal(0, 0.01, (ROWS, COLUMNS))
NOISY[:, :, 30] = 0.3
NOISY[:, :, 12:14] += 0.4
NOISY = NOISY.astype("f4")


def volume_of(folder, attenuation, *options, **how):
    scan = write_scan(folder / "scan.h5", attenuation.astype("f4"), DEGREES)
    return reconstruct(scan, CENTER, *corrected.AS_MEASURED, *options, **how)


def assert_corrects(folder, options, expected, given=NOISY, common=()):
    volume = volume_of(folder, given, *options, *common)
    assert worst_slice_error(volume, volume_of(folder, expected, *common)) < CLOSE


def by_rows(correct, *arguments):
    return np.stack([correct(NOISY[:, row].astype(float), *arguments) for row in range(ROWS)], 1)


@pytest.mark.parametrize(
    ("name", "width", "correct", "argument"),
    [
        ("sort", 3, corrected.sorting_filter, 3),
        ("sort", 10, corrected.sorting_filter, 11),
        ("sort", 101, corrected.sorting_filter, 101),
        ("all", 5, corrected.all_filters, 5),
        ("wavelet", 9, corrected.wavelet_filter, 3),
        ("wavelet", 21, corrected.wavelet_filter, 4),
    ],
)
def test_rings(tmp_path, name, width, correct, argument):
    options = ["--rings", name, "--ring-width", width]
    assert_corrects(tmp_path, options, by_rows(correct, argument))


def test_zingers(tmp_path):
    transmission = np.exp(-NOISY.astype(float)) + (RANDOM.random(NOISY.shape) < 0.02) * 0.6
    expected = corrected.without_zingers(transmission, 0.2)
    assert_corrects(tmp_path, ["--zingers=0.2"], expected, -np.log(transmission))


def test_zingers_in_the_flats_are_left_out(tmp_path):
    flats = np.full((5, ROWS, COLUMNS), 1000.0)
    flats[2, :, 20] = 3000
    scan = write_scan(tmp_path / "counts.h5", 1000 * np.exp(-CLEAN / 9), DEGREES, flats, 0 * flats)
    volume = reconstruct(scan, CENTER)
    assert worst_slice_error(volume, volume_of(tmp_path, CLEAN / 9)) < CLOSE


@pytest.mark.parametrize(("margins", "slope"), [("3", 0.002), ("2,4", 0.002), ("0,3", 0)])
def test_air(tmp_path, margins, slope):
    drift = RANDOM.uniform(-1, 1, (VIEWS, ROWS, 1)) * (0.2 + slope * np.arange(COLUMNS))
    assert_corrects(tmp_path, ["--air", margins], CLEAN, CLEAN + drift)


def test_beam_hardening(tmp_path):
    expected = 0.9 * NOISY + 0.3 * NOISY**2 - 0.05 * NOISY**3
    assert_corrects(tmp_path, ["--beam-hardening=0.9,0.3,-0.05"], expected)


@pytest.mark.parametrize("rows", [1, 4, ROWS])
def test_paganin(tmp_path, rows):
    given = NOISY[:, :rows]
    expected = corrected.paganin(np.exp(-given.astype(float)), 30, 20, 40, 1e-3)
    assert_corrects(tmp_path, PHASE, expected, given, ["--pixel=1um"])


@pytest.mark.parametrize("beam", ["cone", "fan"])
def test_paganin_takes_the_magnification(tmp_path, beam):
    expected = corrected.paganin(np.exp(-NOISY.astype(float)), 200, 20, 30 / 4, 4e-3 / 4)
    options = ["--paganin=200", "--energy=20"]
    assert_corrects(tmp_path, options, expected, common=[*CONE, "--beam", beam])


@pytest.mark.parametrize("binning", [1, 2])
def test_paganin_recovers_a_sphere(tmp_path, binning):
    side, radius, fine, mu, physics = 80, 24, 4, 0.5, (400, 25, 20)
    places = (np.arange(side * fine) - (side * fine - 1) / 2) / fine
    chords = 2e-3 * np.sqrt(np.maximum(radius**2 - np.add.outer(places**2, places**2), 0))
    intensity = corrected.propagate(mu * chords[None], *physics, 1e-3 / fine)
    frame = intensity.reshape(side, fine, side, fine).mean(axis=(1, 3))
    assert frame.max() > 1.1  # the fringe
    frames = np.tile(-np.log(frame).astype("f4"), (90, 1, 1))
    scan = write_scan(tmp_path / "scan.h5", frames, np.arange(90) * 2.0)
    options = ["--paganin=400", "--energy=25", "--distance=20mm", "--pixel=1um"]
    volume = reconstruct(scan, "--center=39.5", *options, "--bin", binning)
    distance = binning * np.linalg.norm(np.indices(volume.shape) - (len(volume) - 1) / 2, axis=0)
    inside = volume[distance < radius - 5 * binning] / mu
    assert np.abs(inside - 1).max() < 0.05
    assert np.abs(volume[distance > radius + 6]).mean() < 0.01 * mu


def test_energy_and_distance_come_from_the_file(tmp_path):
    with nxtomo(tmp_path / "scan.nx") as file:
        put(file, "scan/instrument/beam/incident_energy", 20000, units="eV")
        put(file, "scan/instrument/detector/distance", 0.04, units="m")
    options = [tmp_path / "scan.nx", "--center=9.25", "--pixel=1um"]
    volume = reconstruct(*options, "--paganin=30")
    with h5py.File(tmp_path / "scan-volume.h5") as file:
        assert file["entry/reconstruction/parameters/energy"][()] == 20
    np.testing.assert_array_equal(volume, reconstruct(*options, *PHASE))


def drifting_scan(path):
    """The beam changes along a broken line, with flats at its corners and none at the ends."""
    places, levels = [2.5, 17.5, 30.5], RANDOM.uniform(0.97, 1.03, (3, ROWS, COLUMNS))
    levels *= np.reshape([12000, 8000, 10000], (3, 1, 1))
    shares = np.array([np.interp(np.arange(VIEWS), places, one) for one in np.eye(3)])
    frames = np.tensordot(shares.T, levels, 1) * np.exp(-NOISY)
    before = [3, 3, 18, 31, 31]
    flats = [levels[0] + 50, levels[0] - 50, levels[1], levels[2], levels[2]]
    nxtomo(
        path,
        frames=np.insert(frames, before, flats, axis=0).astype("f4"),
        keys=np.insert(np.zeros(VIEWS, int), before, 1),
        degrees=np.insert(DEGREES, before, 0),
    ).close()
    return path


def test_flats_are_interpolated_between_their_series(tmp_path):
    volume = reconstruct(drifting_scan(tmp_path / "scan.nx"), CENTER, *corrected.AS_MEASURED)
    assert worst_slice_error(volume, volume_of(tmp_path, NOISY)) < CLOSE


EVERYTHING = [CENTER, "--zingers=0.05", "--air=2", "--beam-hardening=1,0.1", "--flip=rows"]
JOBS = {
    "all": [*EVERYTHING, "--rings=all", *PHASE, "--pixel=4um"],
    "wavelet": [*EVERYTHING, "--rings=wavelet", "--bin=2"],
    "cone": [*EVERYTHING, "--paganin=30", "--energy=20", *CONE],
    "helix": [CENTER, "--rings=sort", *CONE, "--pitch=12.7um"],
    "solver": [CENTER, "--rings=all", *PHASE, *CONE, "--algorithm=sirt", "--iterations=2"],
}


@pytest.fixture(scope="module")
def drifting(tmp_path_factory):
    return drifting_scan(tmp_path_factory.mktemp("drifting") / "scan.nx")


def assert_same(volume, whole):
    assert np.abs(volume - whole).max() < CLOSE * np.abs(whole).max()


@pytest.mark.parametrize(
    ("job", "splits"),
    [
        ("all", [(ranks, split) for ranks in (2, 3, 5) for split in ("slab", "angle")]),
        ("wavelet", [(3, "angle")]),
        ("cone", [(3, "slab")]),
        ("helix", [(2, "angle")]),
        ("solver", [(2, "slab")]),
    ],
)
def test_the_split_does_not_show(drifting, job, splits):
    whole = reconstruct(drifting, *JOBS[job])
    for slices in {"all": (1, 4), "solver": ()}.get(job, (4,)):
        assert_same(reconstruct(drifting, *JOBS[job], "--block-slices", slices), whole)
    for ranks, split in splits:
        assert_same(reconstruct(drifting, *JOBS[job], "--split", split, ranks=ranks), whole)


@pytest.mark.parametrize("job", JOBS)
def test_the_least_memory_gives_the_same(drifting, job):
    options = [*JOBS[job], "--device=cpu", "--threads=1"]
    message = refuse("info", drifting, *options, "--memory=1K")
    amount, unit = re.search(r"needs ([\d.]+) (.)iB", message).groups()
    least = f"--memory={float(amount) * 1.02 + 0.05}{unit}"
    assert_same(reconstruct(drifting, *options, least), reconstruct(drifting, *options))


def test_compressed_rows_reach_every_rank_that_needs_them(tmp_path):
    scan = write_scan(tmp_path / "gzip.h5", NOISY, DEGREES, compression="gzip")
    options = [*JOBS["all"], "--slices=13:17"]
    volume = reconstruct(scan, *options, "--split=angle", ranks=3)
    assert_same(volume, volume_of(tmp_path, NOISY, *JOBS["all"])[13:17])


def test_all_removes_most_of_what_stripes_do(tmp_path):
    random, columns, degrees = np.random.default_rng(8), 1024, np.arange(720) / 4
    shapes = [
        (0.12, -0.08, 0.7, 0.55, 20, 0.0015),
        (0.3, 0.1, 0.12, 0.2, 50, 0.002),
        (-0.25, -0.2, 0.08, 0.08, 0, 0.003),
        (0.05, -0.4, 0.15, 0.04, -30, -0.001),
    ]
    counts = random.poisson(20000 * np.exp(-sinogram(degrees, columns, shapes=shapes)))
    clean = -np.log(counts / 20000)
    striped = clean + random.normal(0, 0.01, columns)
    striped[:, 300:312] += 0.08
    striped[:, 640] = 0.5
    striped[:, 705] *= 1.1

    def slice_of(rows, *options):
        scan = write_scan(tmp_path / "scan.h5", rows[:, None].astype("f4"), degrees)
        return reconstruct(scan, "--center=511.5", *options)

    truth = slice_of(clean)
    left = np.linalg.norm(slice_of(striped, "--rings=all") - truth)
    assert left < 0.35 * np.linalg.norm(slice_of(striped) - truth)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--ring-width=5"], "give --rings"),
        (["--rings=sort", "--skip-views=0:31"], "8 views"),
        (["--zingers=500"], "share of the open beam"),
        (["--air=23"], "leaves no sample"),
        (["--beam-hardening=1,,2"], "coefficients"),
        (["--energy=20"], "give --paganin"),
        (PHASE, "give --pixel"),
        (["--paganin=30", "--pixel=1um", "--distance=1m"], "give --energy"),
        (["--paganin=30", "--pixel=1um", "--energy=20"], "give --distance"),
        (["--paganin=30", "--pixel=1um", "--distance=1m", "--energy=20000"], "in keV"),
        ([*PHASE, "--pixel=1nm"], "would blur"),
    ],
)
def test_refusals(drifting, options, cause):
    assert cause in refuse("info", drifting, CENTER, *options)


def test_the_record_repeats_the_corrections(tmp_path, drifting):
    first, second = tmp_path / "first.h5", tmp_path / "second.h5"
    succeed("recon", drifting, "-o", first, *JOBS["all"])
    succeed("recon", drifting, "-o", second, "--config", f"{first}.ini")
    np.testing.assert_array_equal(read_volume(first), read_volume(second))


def test_bench():
    limits = dict.fromkeys(["repair", "flats", "zingers", "air", "paganin", "beam-hardening"], 1e-3)
    limits |= dict.fromkeys(["rings-sort", "rings-wavelet", "rings-all"], 0.03)  # from 0.06
    lines = [line.split() for line in succeed("bench", *limits).stdout.splitlines()]
    assert [line[0] for line in lines] == list(limits)
    for name, rate, unit, error in lines:
        assert float(rate) > 0 and unit == "Gpixel/s"
        assert 0 < float(error) < limits[name]
