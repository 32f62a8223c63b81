"""Flips, distances and moves that a foreign file records: each is applied, or refused by name."""

from dataclasses import replace

import numpy as np
import pytest
from ellipsoids import Orbit, inside, phantom, project, voxel_places
from esrf_files import write_nxtomo
from program import reconstruct, refuse, succeed
from scan_files import (
    CENTER,
    COUNTS,
    DARKS,
    DEGREES,
    FLATS,
    FRAME_DEGREES,
    FRAMES,
    KEYS,
    VIEWS,
    assert_refused,
    assert_volume,
    data_exchange,
    nxtomo,
    put,
)

pytest_plugins = ["scan_files"]
SHAPES = phantom(4)
TURN = np.arange(120) * 3.0
PARALLEL = Orbit(TURN, 56, 48, pixel=0.25, center=26.25)
CONE = replace(PARALLEL, beam="cone", pixel=0.5, source_axis=30, source_detector=60)
PIXEL = {"sample.x_pixel_size": (250, "um")}
DISTANCES = {"instrument.source.distance": (-30, "mm"), "detector.distance": (3, "cm")}
JITTER = np.random.default_rng(1).uniform(-0.75, 0.75, (2, len(TURN)))  # mm
JITTER -= (JITTER.max(1, keepdims=True) + JITTER.min(1, keepdims=True)) / 2
WOBBLE = np.r_[np.full(5, 900), np.resize([-2, 0, 3], VIEWS)]  # the flats are taken far away
FLIPPED = {"columns": FRAMES[..., ::-1], "rows": FRAMES[:, ::-1]}
FLIPPED["columns,rows"] = FRAMES[:, ::-1, ::-1]


def write_orbit(scan, orbit, fields, lift=0, aside=0):
    """The sample moves by these mm, along NeXus's y and x. ESRF's rows run against y."""
    vectors = replace(orbit, flip="").vectors()
    across = vectors[:, 6:9] / orbit.pixel
    moves = np.reshape(aside, (-1, 1)) * across - np.reshape(lift, (-1, 1)) * [0, 0, 1]
    vectors[:, 3:6] -= moves
    if orbit.beam == "cone":
        vectors[:, :3] -= moves
    frames = project(SHAPES, vectors, orbit.beam, orbit.columns, orbit.rows).astype("f4")
    frames = np.flip(
        frames, [axis for axis, name in [(1, "rows"), (2, "columns")] if name in orbit.flip]
    )
    return write_nxtomo(scan, frames, [0] * len(frames), orbit.degrees, fields, orbit.flip)


def options_for(orbit):
    center = orbit.columns - 1 - orbit.center if "columns" in orbit.flip else orbit.center
    return "--values=attenuation", f"--center={center}", "--grid=40,40,24"


def assert_shows_beads(volume):
    """Within each bead, which a mirror or a blur of a few pixels would spoil."""
    places = voxel_places(volume.shape, 0.25)
    for bead in SHAPES[1:]:
        core = inside([*bead[:3], *bead[3:6] * 0.6, 0], places)
        assert volume[core].mean() == pytest.approx(SHAPES[0, 7] + bead[7], rel=0.08)


def center_for(flip):
    return "--center", FRAMES.shape[2] - 1 - CENTER[1] if "columns" in flip else CENTER[1]


def assert_unflipped(scan, plain, flip):
    volume = reconstruct(scan, *center_for(flip))
    np.testing.assert_allclose(volume, plain, atol=1e-3 * plain.max())


def add_rotation(file, name, degrees, vector):
    path = f"scan/instrument/detector/transformations/{name}"
    put(file, path, degrees, units="deg", transformation_type="rotation", vector=vector)


def test_what_the_library_writes_for_a_plain_scan_changes_nothing(scan, plain):
    fields = {
        "instrument.source.distance": (-145, "m"),
        "detector.distance": (10, "mm"),
        "detector.x_pixel_size": (6.5, "um"),
        "sample.x_pixel_size": (1, "um"),
        "sample.x_translation": (12e3 + WOBBLE * 0.01, "um"),
        "sample.y_translation": (WOBBLE * np.nan, "m"),
        "sample.z_translation": (WOBBLE, "um"),
    }
    assert_volume(write_nxtomo(scan, FRAMES, KEYS, FRAME_DEGREES, fields), plain * 1000)


@pytest.mark.parametrize("flip", FLIPPED)
def test_flips(scan, plain, flip):
    write_nxtomo(scan, FLIPPED[flip], KEYS, FRAME_DEGREES, flip=flip)
    assert_unflipped(scan, plain, flip)
    write_nxtomo(scan, FRAMES, KEYS, FRAME_DEGREES, flip=flip)
    assert_volume(scan, plain, "--flip=none")


@pytest.mark.parametrize(
    ("flip", "flag", "vector"), [("columns", "x", (0, 0, 1)), ("rows", "y", (0, 1, 0))]
)
def test_flips_in_older_files(scan, plain, flip, flag, vector):
    with nxtomo(scan, frames=FLIPPED[flip]) as file:
        put(file, f"scan/instrument/detector/{flag}_flipped", True)
    assert_unflipped(scan, plain, flip)
    with nxtomo(scan, frames=FLIPPED[flip]) as file:
        file["scan"].attrs.update(definition="NXtomo", version=1.4)  # the beam is along x
        add_rotation(file, "turn", 180, vector)
    assert_unflipped(scan, plain, flip)


def test_other_turns_of_the_detector(scan, plain):
    with nxtomo(scan, frames=FLIPPED["columns,rows"]) as file:
        add_rotation(file, "rz", -180, (0, 0, 1))
    assert_unflipped(scan, plain, "columns,rows")
    with nxtomo(scan) as file:
        add_rotation(file, "rz", 90, (0, 0, 1))
    assert_refused(scan, ["transformations/rz", "--roll"])
    assert_volume(scan, plain, "--roll=0")


@pytest.mark.parametrize(
    "pixel", [PIXEL, {"detector.x_pixel_size": (0.5, "mm")}], ids=["sample", "detector"]
)
def test_a_near_source_makes_a_cone(scan, pixel):
    write_orbit(scan, CONE, DISTANCES | pixel)
    assert_shows_beads(reconstruct(scan, *options_for(CONE)))
    assert "cone beam" in succeed("info", scan, *options_for(CONE)).stdout
    assert "parallel" in succeed("info", scan, *options_for(CONE), "--beam=parallel").stdout


def test_a_near_source_without_the_other_lengths(scan):
    write_orbit(scan, CONE, {"instrument.source.distance": (-30, "mm")})
    assert "source/distance" in refuse("info", scan, *options_for(CONE))
    assert_shows_beads(
        reconstruct(scan, *options_for(CONE), "--source-detector=60mm", "--pixel=0.5mm")
    )


def test_a_far_source_still_magnifies(scan, plain):
    fields = {
        "instrument.source.distance": (-40, "m"),
        "detector.distance": (10, "m"),
        "detector.x_pixel_size": (5, "um"),
    }
    assert_volume(write_nxtomo(scan, FRAMES, KEYS, FRAME_DEGREES, fields), plain / 0.004)
    assert "8000 mm" in succeed("info", scan, *CENTER, "--paganin=1", "--energy=90").stdout


def test_the_propagation_distance(scan):
    fields = PIXEL | {"detector.distance": (90, "mm"), "sample.propagation_distance": (9, "mm")}
    write_nxtomo(scan, FRAMES, KEYS, FRAME_DEGREES, fields)
    phase = *CENTER, "--paganin=100", "--energy=20"
    assert " 9 mm" in succeed("info", scan, *phase).stdout
    assert " 5 mm" in succeed("info", scan, *phase, "--distance=5mm").stdout
    with data_exchange(scan) as file:
        put(file, "measurement/instrument/sample/detector_distance", 0.03, units="m")
        put(file, "measurement/instrument/detector/actual_pixel_size_x", 2e-6, units="m")
        put(file, "measurement/instrument/monochromator/energy", 1.602176634e-15, units="J")
    assert "10 keV, 30 mm" in succeed("info", scan, *CENTER, "--paganin=100").stdout


@pytest.mark.parametrize(("flip", "ranks"), [("", 1), ("columns,rows", 2)])
def test_a_stage_that_moves(scan, flip, ranks):
    orbit = replace(PARALLEL, flip=flip)
    places = {
        "sample.x_translation": (JITTER[0] + 40, "mm"),
        "sample.y_translation": (JITTER[1] / 1000, "m"),
    }
    write_orbit(scan, orbit, PIXEL | places, aside=JITTER[0], lift=JITTER[1])
    assert_shows_beads(reconstruct(scan, *options_for(orbit), ranks=ranks))


@pytest.mark.parametrize("orbit", [PARALLEL, CONE], ids=["parallel", "cone"])
def test_a_stage_that_rises_makes_a_helix(scan, orbit):
    degrees = np.arange(360) * 3.0
    lift = 4 * (degrees - degrees.mean()) / 360
    orbit = replace(orbit, degrees=degrees % 360, rows=24)
    lengths = DISTANCES if orbit.beam == "cone" else {}
    write_orbit(
        scan, orbit, PIXEL | lengths | {"sample.y_translation": (lift + 7, "mm")}, lift=lift
    )
    assert_shows_beads(reconstruct(scan, *options_for(orbit)))


def test_moves_that_a_cone_cannot_take_as_shifts(scan):
    write_orbit(scan, CONE, PIXEL | DISTANCES | {"sample.z_translation": (JITTER[0] * 3, "mm")})
    message = refuse("info", scan, *options_for(CONE))
    assert "z_translation" in message and "--vectors" in message


@pytest.mark.parametrize(
    ("name", "places", "attributes", "cause"),
    [
        ("x_translation", WOBBLE, {"units": "um"}, "--pixel"),
        ("x_translation", WOBBLE, {}, "no unit"),
        ("x_translation", np.r_[WOBBLE[:-1], np.nan], {"units": "um"}, "some projections"),
        ("y_translation", WOBBLE, {"units": "um"}, "which way"),
    ],
)
def test_moves_in_doubt(scan, plain, name, places, attributes, cause):
    with nxtomo(scan) as file:
        put(file, f"scan/sample/{name}", places, **attributes)
    assert_refused(scan, [name, cause])
    np.savetxt(scan.with_name("shifts.txt"), np.zeros((VIEWS, 2)))
    assert_volume(scan, plain, "--shifts", scan.with_name("shifts.txt"))


def test_a_slight_move_in_doubt_is_passed_over(scan, plain):
    with nxtomo(scan) as file:
        put(file, "scan/sample/y_translation", WOBBLE / 10, units="um")
    assert_volume(scan, plain)


def test_a_skipped_view_may_have_been_anywhere(scan, plain):
    frames, degrees = np.r_[FRAMES, FRAMES[-1:]], np.r_[FRAME_DEGREES, 0]
    with nxtomo(scan, frames=frames, keys=np.r_[KEYS, 0], degrees=degrees) as file:
        put(file, "scan/sample/y_translation", np.r_[0 * KEYS, 5], units="mm")
    assert_volume(scan, plain, "--skip-views", VIEWS)


@pytest.mark.parametrize("name", ["exchange/data_shift_x", "process/acquisition/sample_position_y"])
def test_moves_in_data_exchange(scan, plain, name):
    with data_exchange(scan) as file:
        put(file, name, np.full(VIEWS, 3.0))
    assert_volume(scan, plain)
    with data_exchange(scan) as file:
        put(file, name, WOBBLE[5:])
    assert_refused(scan, [name, "--shifts"])


def test_kinds_of_frames_in_data_exchange(scan, plain):
    frames = np.concatenate([DARKS, FLATS, COUNTS, COUNTS[:1] // 2])
    with data_exchange(scan, data=frames, data_white=None, data_dark=None, theta=None) as file:
        put(file, "process/acquisition/image_type", np.repeat([2, 0, 1], [2, 3, VIEWS + 1]))
        put(file, "process/acquisition/image_is_complete", np.arange(len(frames)) < len(FRAMES))
        put(file, "process/acquisition/image_theta", np.r_[FRAME_DEGREES, 45])
    assert_volume(scan, plain)


@pytest.mark.parametrize(
    ("angles", "unit"), [(DEGREES, "rad"), (np.radians(DEGREES * 2), "degrees")]
)
def test_angles_that_cannot_be_in_their_unit(scan, plain, angles, unit):
    with data_exchange(scan) as file:
        put(file, "exchange/theta", angles, units=unit)
    assert_refused(scan, ["/exchange/theta", "radians", "degrees", "--angles"])
    assert_volume(scan, plain, "--angles=0:180")
    np.savetxt(scan.with_name("angles.txt"), angles, header=unit)
    assert_refused(scan, ["angles.txt", "unit"], "--angles", scan.with_name("angles.txt"))
    with data_exchange(scan, theta=None) as file:
        put(file, "process/acquisition/rotation/rotation_start", 0.0)
        put(file, "process/acquisition/rotation/rotation_step", angles[1], units=unit)
    assert_refused(scan, ["rotation_step", "unit"])


@pytest.mark.parametrize(
    ("angles", "unit"),
    [
        (np.arange(VIEWS) * 57 * 2 * np.pi / VIEWS, "rad"),
        (np.arange(VIEWS) * 1.9416, "rad"),
        (np.linspace(-5, 5, VIEWS), "deg"),
    ],
    ids=["57 turns", "golden steps", "narrow"],
)
def test_unusual_angles_in_their_true_unit(scan, angles, unit):
    with data_exchange(scan) as file:
        put(file, "exchange/theta", angles, units=unit)
    succeed("info", scan, *CENTER)
    succeed("info", scan, *CENTER, "--angles=0:3.14")
