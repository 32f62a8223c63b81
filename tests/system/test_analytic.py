"""Filtered back projection of exact scans of ellipsoids, in every geometry."""

from dataclasses import replace

import numpy as np
import pytest
from analytic import write_scan
from ellipsoids import Orbit, inside, phantom, project, sample, voxel_places
from program import precision_of, reconstruct, refuse, succeed

# A pixel is 1 mm at the axis in all of them, and so is a voxel.
FULL_TURN = np.arange(0, 360, 4.0)
SOURCE = {"pixel": 2, "source_axis": 120, "source_detector": 240}
PARALLEL = Orbit(FULL_TURN / 2, 48, 20, pixel=1, center=23.8)
FAN = Orbit(FULL_TURN, 48, 20, "fan", center=23.8, **SOURCE)
CONE = replace(FAN, beam="cone")
HELIX = replace(CONE, degrees=np.arange(0, 1080, 5.0), rows=14, pitch=7)
SHAPES = phantom(19)
ONE_SIDE, BOTH_SIDES = "seems to reach past one side", "seems to reach past both sides"

NOISE = np.random.default_rng(3).uniform(-1, 1, (1000, 3))
UNEVEN = np.linspace(0, 1, 110) ** 1.3 + NOISE[:110, 0] / 400


def shifted(orbit, most):
    return replace(orbit, shifts=NOISE[: len(orbit.degrees), :2] * most)


ORBITS = {
    "parallel roll": replace(PARALLEL, roll=4),
    "parallel on its side": replace(PARALLEL, columns=20, rows=48, center=9.5, roll=90),
    "parallel shifts": shifted(PARALLEL, 2),
    "parallel helix": replace(PARALLEL, degrees=HELIX.degrees, rows=12, pitch=9),
    "fan": FAN,
    "fan short": replace(FAN, degrees=np.arange(70, 280, 2.0), reverse=True),
    "fan offset": replace(FAN, columns=32, center=6.2),
    "cone": replace(CONE, center_row=8.8),
    "cone mirrored": replace(CONE, flip="columns,rows", reverse=True),
    "cone short": replace(CONE, degrees=300 - 210 * UNEVEN, flip="columns"),
    "cone offset": replace(CONE, columns=32, center=24.2),
    "cone roll and shifts": shifted(replace(CONE, roll=-5, rows=26), 2),
    "cone slight tilt": replace(CONE, tilt=1.5),
    "helix": HELIX,
    "helix backwards": shifted(replace(HELIX, pitch=-8, reverse=True, roll=1), 1),
    "helix uneven": replace(HELIX, degrees=HELIX.degrees + 2 * NOISE[:216, 2]),
    "helix that grazes a voxel": replace(HELIX, degrees=np.arange(0, 721, 6.0), rows=16, pitch=5),
    "helix offset": replace(HELIX, columns=32, center=7.2),
}


def arguments(folder, orbit, shapes=SHAPES):
    """Writes the scan, and returns its path and its options."""
    scan = write_scan(folder / "scan.h5", orbit.project(shapes).astype("f4"), orbit.degrees)
    if not orbit.shifts.any():
        return [scan, *orbit.options()]
    np.savetxt(folder / "shifts.txt", orbit.shifts)
    return [scan, *orbit.options(), "--shifts", folder / "shifts.txt"]


def vector_arguments(folder, orbit, vectors):
    frames = project(SHAPES, vectors, orbit.beam, orbit.columns, orbit.rows)
    np.savetxt(folder / "vectors.txt", vectors, "%.6f")
    scan = write_scan(folder / "scan.h5", frames.astype("f4"), orbit.degrees)
    return [scan, "--beam", orbit.beam, "--vectors", folder / "vectors.txt"]


def report(scan, *options):
    result = succeed("info", scan, *options)
    return result.stdout + result.stderr


def refusal(scan, *options):
    return refuse("recon", scan, "-o", scan.with_name("refused.h5"), *options)


def within(shape, places, margin):
    return inside(shape + margin * np.array([0, 0, 0, 1, 1, 1, 0, 0]), places)


def body_values(volume, shapes=SHAPES):
    """Near the source's plane and away from all edges, as shares of the true attenuation."""
    places = voxel_places(volume.shape, 1)
    plain = within(shapes[0], places, -2) & (abs(places[..., 2]) < 3)
    for bead in shapes[1:]:
        plain &= ~within(bead, places, 2)
    return volume[plain] / shapes[0][7]


def displacement(volume, bead):
    places = voxel_places(volume.shape, 1)
    near = within(bead, places, 1.2)
    excess = np.maximum(volume[near] - np.median(volume[within(bead, places, 2) & ~near]), 0)
    return np.linalg.norm(excess @ places[near] / excess.sum() - bead[:3])


def assert_shows_phantom(volume):
    values = body_values(volume)
    assert values.mean() == pytest.approx(1, abs=0.01)
    assert values.std() < 0.07
    assert max(displacement(volume, bead) for bead in SHAPES[1:]) < 0.1


@pytest.mark.parametrize("name", ORBITS)
def test_attenuation_and_beads(tmp_path, name):
    assert_shows_phantom(reconstruct(*arguments(tmp_path, ORBITS[name])))


@pytest.mark.parametrize("beam", ["fan", "cone"])
@pytest.mark.parametrize("degrees", [np.arange(-30, 190, 2.0), 500 - 290 * UNEVEN])
def test_short_scan_of_a_long_ellipse(tmp_path, beam, degrees):
    """A disc on the axis would be right with any weights, and a narrow fan with many."""
    ellipse = np.array([[7, -8, 0, 13.5, 4.5, 200, 25, 0.02]])
    orbit = replace(CONE, beam=beam, degrees=degrees, rows=9, source_axis=75, source_detector=150)
    values = body_values(reconstruct(*arguments(tmp_path, orbit, ellipse)), ellipse)
    assert values.mean() == pytest.approx(1, abs=0.01)
    assert values.std() < 0.02


@pytest.mark.parametrize("orbit", [PARALLEL, replace(FAN, degrees=np.arange(0, 220, 2.0))])
def test_an_offset_axis_on_a_part_of_a_turn(tmp_path, orbit):
    orbit = replace(orbit, center=33.5)
    radii = np.hypot(*np.indices((48, 48)) - 23.5)
    wide = np.array([[0, 0, 0, 40, 40, 100, 0, 0.02]])
    assert reconstruct(*arguments(tmp_path, orbit, wide), ranks=2)[10][radii < 24].all()

    rod = np.array([[0, 0, 0, 17, 16, 100, 0, 0.02]])
    scan = arguments(tmp_path, orbit, rod)
    assert reconstruct(*scan)[10][radii < 12].mean() == pytest.approx(0.02, rel=0.03)
    solved = reconstruct(*scan, "--algorithm=cgls", "--slices=10:11", ranks=2)[0]
    assert solved[radii < 12].mean() == pytest.approx(0.02, rel=0.06)

    # This bead lies outside the circle that the near edge sweeps, but keeps away from that edge.
    bead = np.array([[4, -17, 0, 4, 4, 100, 0, 0.02]])
    values = body_values(reconstruct(*arguments(tmp_path, orbit, bead)), bead)
    assert values.mean() == pytest.approx(1, abs=0.02)

    scan = arguments(tmp_path, replace(orbit, center=41))
    assert "needs a full turn" in refusal(*scan, "--algorithm=cgls")
    reconstruct(*scan, "--no-circle")


def rod_of(radius):
    return np.array([[0, 0, 0, radius, radius, 1000, 0, 0.02]])


@pytest.mark.parametrize(
    ("orbit", "radius", "expected"),
    [
        (PARALLEL, 21, None),
        (PARALLEL, 30, None),
        (PARALLEL, 60, BOTH_SIDES),
        (PARALLEL, 200, BOTH_SIDES),
        (ORBITS["parallel on its side"], 21, None),
        (ORBITS["parallel on its side"], 30, BOTH_SIDES),
        (replace(PARALLEL, degrees=FULL_TURN, center=6), 30, None),
        (replace(PARALLEL, degrees=FULL_TURN, center=6), 120, ONE_SIDE),
    ],
)
def test_a_sample_far_past_the_detector_is_reported(tmp_path, orbit, radius, expected):
    scan = arguments(tmp_path, orbit, rod_of(radius))
    for log in report(*scan), succeed("recon", *scan, "-o", tmp_path / "volume.h5").stderr:
        lines = [line for line in log.splitlines() if line.startswith("warning: the")]
        assert [expected in line and "cgls" in line for line in lines] == [True] * bool(expected)


@pytest.mark.parametrize(
    "orbit", [replace(PARALLEL, degrees=FULL_TURN, center=19.5), replace(CONE, center=27.5)]
)
def test_a_full_turn_makes_up_for_an_axis_a_little_off_the_middle(tmp_path, orbit):
    scan = arguments(tmp_path, orbit, rod_of(23))
    assert "reach" not in report(*scan)
    for options in [], ["--algorithm=cgls"]:
        volume = reconstruct(*scan, *options, ranks=2)
        assert volume.shape[1:] == (56, 56)
        assert body_values(volume, rod_of(23)).mean() == pytest.approx(1, abs=0.01)
    assert reconstruct(*arguments(tmp_path, orbit, rod_of(17))).shape[1:] == (48, 48)


@pytest.mark.parametrize("center", [23.8, 8])
def test_an_uneven_beam_is_not_taken_for_the_sample(tmp_path, center):
    orbit = replace(PARALLEL, center=center)

    def scan(air):
        frames = orbit.project(rod_of(3)) + air
        path = write_scan(tmp_path / "scan.h5", frames.astype("f4"), orbit.degrees)
        return [path, *orbit.options()]

    assert "reach" not in report(*scan(np.linspace(0.015, -0.015, 48)))
    assert "reach" not in report(*scan(np.linspace(0.1, -0.1, 48)), "--air=3")
    dim = scan(0.1)
    assert "seems to reach past" in report(*dim, "--no-circle", "--air=none")
    assert "reach" not in report(*dim) + report(*dim, "--air=0,3")


@pytest.mark.parametrize("rows", [3, 5])
@pytest.mark.parametrize("algorithm", ["fbp", "cgls"])
def test_a_thin_cone_keeps_its_values_when_binning_drops_a_row(tmp_path, rows, algorithm):
    orbit = replace(CONE, rows=rows, source_axis=4000, source_detector=8000)
    volume = reconstruct(
        *arguments(tmp_path, orbit, rod_of(18)), "--bin=2", "--algorithm", algorithm
    )
    np.testing.assert_allclose(volume[:, 8:16, 8:16].mean(axis=(1, 2)), 0.02, rtol=0.02)


def test_an_offset_detector_may_lack_a_few_views(tmp_path):
    orbit = replace(ORBITS["fan offset"], degrees=np.arange(0, 350, 1.0))
    volume = reconstruct(*arguments(tmp_path, orbit))
    assert volume.shape[1] > 48
    assert body_values(volume).mean() == pytest.approx(1, abs=0.02)


def test_helix_is_right_along_its_length(tmp_path):
    rod = np.array([[4, -3, 0, 15, 11, 1000, 25, 0.02]])
    volume = reconstruct(*arguments(tmp_path, HELIX, rod))
    assert len(volume) == 35
    core = within(rod[0], voxel_places(volume.shape, 1), -2)[17]
    np.testing.assert_allclose(volume[9:-9, core].mean(axis=1), 0.02, rtol=0.01)


@pytest.mark.parametrize(("orbit", "tilt"), [(PARALLEL, 30), (PARALLEL, -55), (CONE, 35)])
def test_laminography(tmp_path, orbit, tilt):
    sphere = np.array([[3, -2, 1.3, 8, 8, 8, 0, 0.02]])
    orbit = replace(orbit, degrees=FULL_TURN, columns=32, rows=32, center=15.2, tilt=tilt)
    volume = reconstruct(*arguments(tmp_path, orbit, sphere))
    assert len(volume) == round(32 / np.cos(np.radians(tilt)))
    assert body_values(volume, sphere).mean() == pytest.approx(np.cos(np.radians(tilt)), rel=0.01)
    assert displacement(volume, sphere[0]) < 0.1


def test_vectors_with_a_swivelled_detector(tmp_path):
    vectors = CONE.vectors()
    vectors[:, 6:9] -= vectors[:, 0:3] / 400
    assert_shows_phantom(reconstruct(*vector_arguments(tmp_path, CONE, vectors)))


@pytest.mark.parametrize(
    "name", ["parallel roll", "cone short", "helix backwards", "helix that grazes a voxel"]
)
def test_the_cut_does_not_matter(tmp_path, name):
    scan = arguments(tmp_path, ORBITS[name])
    whole = reconstruct(*scan)
    rounding = {"single": 1e-5, "half": 1e-3}[precision_of(tmp_path / "scan-volume.h5")]
    close = {"rtol": 0, "atol": rounding * whole.max()}
    parts = reconstruct(*scan, "--block-slices=3", "--split=angle", ranks=2)
    np.testing.assert_allclose(parts, whole, **close)
    box = reconstruct(*scan, "--region=5:20,11:44", "--slices=4:9")
    np.testing.assert_allclose(box, whole[4:9, 11:44, 5:20], **close)


@pytest.mark.parametrize(
    ("orbit", "words", "wedge"),
    [
        (ORBITS["fan offset"], "fan beam, full turn, offset detector", None),
        (ORBITS["fan short"], "fan beam, short scan of 210 degrees", None),
        (replace(CONE, degrees=np.arange(0, 190, 2.0)), "short scan of 190 degrees", 12.9),
        (HELIX, "cone beam, helical scan of 3 turns", None),
        (replace(PARALLEL, tilt=30), "laminography at 30 degrees, half turn", 180),
        (replace(PARALLEL, shifts=np.linspace([0, -4], [0, 4], 90)), "half turn", None),
    ],
)
def test_the_scan_type_is_printed(tmp_path, orbit, words, wedge):
    text = report(*arguments(tmp_path, orbit))
    assert words in text
    assert f"wedge of {wedge} degrees" in text if wedge else "wedge of" not in text


def test_what_no_analytic_method_fits_is_refused(tmp_path):
    saddle = CONE.vectors()
    saddle[:, [2, 5]] += 10 * np.cos(np.radians(2 * FULL_TURN))[:, None]
    messages = {
        "neither a circle nor a helix": refusal(*vector_arguments(tmp_path, CONE, saddle)),
        "too steep": refusal(*arguments(tmp_path, replace(HELIX, pitch=13))),
        "less than one turn": refusal(
            *arguments(tmp_path, replace(ORBITS["cone short"], pitch=20))
        ),
        "helix is tilted": refusal(*arguments(tmp_path, replace(HELIX, tilt=20))),
    }
    for cause, message in messages.items():
        assert cause in message
        assert "--algorithm sirt or cgls" in message


@pytest.mark.parametrize("orbit", [PARALLEL, CONE])
def test_voxel_samples_make_a_coarse_voxel_the_mean(tmp_path, orbit):
    scan = [*arguments(tmp_path, replace(orbit, rows=30)), "--voxel=3mm"]
    sampled, plain = reconstruct(*scan, "--voxel-samples=3"), reconstruct(*scan)
    truth = sample(SHAPES, plain.shape, 3, points=6)
    assert np.linalg.norm(sampled - truth) < 0.4 * np.linalg.norm(plain - truth)


COLUMNS, AXIS, RING = 45, 22.3, 96


def filtered_rows(frames):
    """[view][row][column], and the first column: as far as the default circle reaches."""
    before = RING - int(np.ceil(AXIS + RING / 2))
    padded = np.pad(frames, ((0, 0), (0, 0), (before, RING - COLUMNS - before)), "edge")
    distance = np.minimum(np.arange(RING), RING - np.arange(RING))
    taps = np.where(distance % 2, -1 / (np.pi * np.maximum(distance, 1)) ** 2, 0)
    taps[0] = 0.25
    rows = np.fft.irfft(np.fft.rfft(padded) * np.fft.rfft(taps)) * np.pi / len(frames)
    return rows[..., before - 1 : before + COLUMNS + 2], -1


def back_project(rows, first, degrees, read):
    x, y, _ = np.moveaxis(voxel_places((1, COLUMNS, COLUMNS), 1)[0], -1, 0)
    circle = np.hypot(x, y) <= AXIS + 0.5
    total = 0
    for angle, view in zip(np.radians(degrees), rows, strict=True):
        total = total + read(view, (AXIS - first + x * np.cos(angle) + y * np.sin(angle)) * circle)
    return total * circle


def nearest(view, places):
    return view[:, np.floor(places + 0.5).astype(int)]


def two_rays(view, places):
    rays = [places - 0.25, places + 0.25]
    return np.array([np.interp(rays, np.arange(len(row)), row).mean(axis=0) for row in view])


@pytest.fixture
def odd_scan(tmp_path):
    """More views and slices than fixed16 takes at a time; the outer rows see nothing."""
    orbit = Orbit(np.arange(301) * 180 / 301, COLUMNS, 35, pixel=1, center=AXIS)
    return arguments(tmp_path, orbit), orbit.degrees, *filtered_rows(orbit.project(SHAPES))


@pytest.mark.parametrize(
    ("option", "read"), [("--interpolation=nearest", nearest), ("--pixel-samples=2", two_rays)]
)
def test_interpolation_against_numpy(odd_scan, option, read):
    scan, degrees, rows, first = odd_scan
    expected = back_project(rows, first, degrees, read)
    volume = reconstruct(*scan, option, "--precision=single")
    assert np.linalg.norm(volume - expected) < 1e-3 * np.linalg.norm(expected)


def test_fixed16_against_numpy(odd_scan):
    scan, degrees, rows, first = odd_scan
    low = np.minimum(rows.min(axis=(0, 2)), 0)[:, None]
    step = (np.maximum(rows.max(axis=(0, 2)), 0)[:, None] - low) / 65535
    rounded = low + step * np.round((rows - low) / np.where(step > 0, step, 1))
    expected = back_project(rounded, first, degrees, nearest)
    unrounded = back_project(rows, first, degrees, nearest)
    volume = reconstruct(*scan, "--precision=fixed16")
    assert not volume[0].any()
    assert np.linalg.norm(volume - expected) < 0.4 * np.linalg.norm(unrounded - expected)


def test_fixed16_is_the_same_to_the_bit(odd_scan):
    scan = [*odd_scan[0], "--precision=fixed16"]
    whole = reconstruct(*scan)
    for split in ["slab", "angle"]:
        for ranks, block in [(2, 64), (3, 4), (5, 13)]:
            parts = reconstruct(*scan, f"--split={split}", f"--block-slices={block}", ranks=ranks)
            assert parts.tobytes() == whole.tobytes()
    box = reconstruct(*scan, "--region=5:20,11:44", "--slices=9:12", "--block-slices=1")
    assert box.tobytes() == whole[9:12, 11:44, 5:20].tobytes()


def test_fixed16_sums_past_32_bits(tmp_path):
    views = 70001
    scan = write_scan(
        tmp_path / "scan.h5", np.ones((views, 1, 4), "f4"), np.linspace(0, 180, views)
    )
    plain = reconstruct(scan, "--center=1.5", "--filter=none", "--precision=fixed16")
    np.testing.assert_allclose(plain[0, 1:3, 1:3], np.pi, rtol=1e-4)


@pytest.mark.parametrize(
    ("orbit", "options", "cause"),
    [
        (FAN, ["--precision=fixed16"], "needs a parallel beam"),
        (replace(PARALLEL, tilt=1), ["--precision=fixed16"], "no tilt"),
        (PARALLEL, ["--precision=fixed16", "--voxel-samples=2"], "--voxel-samples"),
        (HELIX, ["--interpolation=nearest"], "helical"),
    ],
)
def test_options_that_cannot_be_honoured(tmp_path, orbit, options, cause):
    assert cause in refusal(*arguments(tmp_path, orbit), *options)
