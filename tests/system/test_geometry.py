"""Every geometry through `simulate`, against NumPy; the files that describe one; and refusals."""

from dataclasses import replace

import h5py
import numpy as np
import pytest
from analytic import write_scan
from ellipsoids import Orbit, phantom, project
from program import read_volume, refuse, succeed

SHAPES = phantom(4)
VIEWS = 11
PARALLEL = Orbit(np.linspace(10, 340, VIEWS), 45, 13, pixel=0.25)
CONE = replace(PARALLEL, beam="cone", pixel=0.6, source_axis=12, source_detector=30)
FAN = replace(CONE, beam="fan")
SHIFTS = np.random.default_rng(1).uniform(-2, 2, (VIEWS, 2))
ASKEW = {"center": 19.25, "center_row": 7.5, "tilt": 25, "roll": -4, "pitch": 2, "shifts": SHIFTS}
ORBITS = {
    "fan": replace(FAN, center=25.5, center_row=2, shifts=SHIFTS * [1, 0]),
    "cone": CONE,
    "near-detector": replace(CONE, pixel=0.2, source_detector=9),
    "laminography": replace(PARALLEL, tilt=30),
    "helical": replace(CONE, degrees=np.linspace(-100, 900, VIEWS), pitch=-2.5),
    "parallel-askew": replace(PARALLEL, **ASKEW),
    "cone-askew": replace(CONE, **ASKEW, reverse=True, flip="columns,rows"),
}
GROUP = "process/raysum/geometry"


def save(path, table):
    np.savetxt(path, table)
    return path


def options_of(orbit, folder):
    shifts = ["--shifts", save(folder / "shifts.txt", orbit.shifts)] if orbit.shifts.any() else []
    return [*orbit.options(), "--angles", save(folder / "angles.txt", orbit.degrees), *shifts]


def simulate(folder, orbit, *arguments, shapes=SHAPES):
    path = folder / "scan.h5"
    own = [] if shapes is None else ["--phantom", save(folder / "phantom.txt", shapes)]
    size = f"--detector={orbit.columns},{orbit.rows}"
    succeed("simulate", "-o", path, "--overwrite", "--values=attenuation", size, *own, *arguments)
    with h5py.File(path) as file:
        stored = {name: dataset[()] for name, dataset in file[GROUP].items()}
        return file["exchange/data"][()], stored


def flat_form(vectors):
    return vectors[:, [0, 1, 3, 4, 6, 7]]


def test_the_reference_puts_a_point_where_the_conventions_say():
    orbit = replace(CONE, degrees=[90], center=20, center_row=5)
    # The rays run along -x and the columns along y, and the point is halfway to the detector.
    image = orbit.project([(-3, 1.5, 0.9, 0.1, 0.1, 0.1, 0, 1)])[0]
    assert np.argwhere(image).tolist() == [[5 + 3, 20 + 5]]


@pytest.mark.parametrize("orbit", ORBITS.values(), ids=ORBITS)
def test_options_and_their_vectors_give_the_exact_line_integrals(tmp_path, orbit):
    expected = orbit.project(SHAPES)
    assert expected.max() > 1
    data, _ = simulate(tmp_path, orbit, *options_of(orbit, tmp_path))
    np.testing.assert_allclose(data, expected, atol=1e-6)

    vectors = save(tmp_path / "vectors.txt", orbit.vectors())
    data, stored = simulate(tmp_path, orbit, "--vectors", vectors, "--beam", orbit.beam)
    np.testing.assert_allclose(data, expected, atol=1e-6)
    np.testing.assert_array_equal(stored["vectors"], orbit.vectors())


@pytest.mark.parametrize("orbit", [PARALLEL, FAN, CONE], ids=lambda orbit: orbit.beam)
def test_plain_vectors_tell_their_beam_and_take_flips_and_shifts(tmp_path, orbit):
    vectors = orbit.vectors() if orbit.beam == "cone" else flat_form(orbit.vectors())
    moved = replace(orbit, flip="columns", shifts=SHIFTS * [1, orbit.beam != "fan"])
    arguments = ["--vectors", save(tmp_path / "vectors.txt", vectors), "--flip", "columns"]
    data, stored = simulate(
        tmp_path, orbit, *arguments, "--shifts", save(tmp_path / "s", moved.shifts)
    )
    assert stored["beam"].decode() == orbit.beam
    np.testing.assert_allclose(data, moved.project(SHAPES), atol=1e-6)


def test_vectors_may_be_skew_and_uneven(tmp_path):
    vectors = CONE.vectors() + np.random.default_rng(2).normal(
        0, np.repeat([1, 0.1], 6), (VIEWS, 12)
    )
    data, _ = simulate(tmp_path, CONE, "--vectors", save(tmp_path / "vectors.txt", vectors))
    np.testing.assert_allclose(data, project(SHAPES, vectors, "cone", 45, 13), atol=1e-6)


def test_a_cone_of_one_level_row_is_a_fan(tmp_path):
    row = replace(CONE, rows=1)
    vectors = ["--vectors", save(tmp_path / "vectors.txt", row.vectors())]
    options = options_of(row, tmp_path)
    for arguments, beam in [
        (options, b"fan"),
        (vectors, b"fan"),
        ([*options, "--pitch=1mm"], b"cone"),
    ]:
        assert simulate(tmp_path, row, *arguments)[1]["beam"] == beam


def test_a_helix_unwraps_its_angles(tmp_path):
    helix = ORBITS["helical"]
    data, _ = simulate(
        tmp_path, helix, *options_of(replace(helix, degrees=helix.degrees % 360), tmp_path)
    )
    np.testing.assert_allclose(data, helix.project(SHAPES), atol=1e-6)


@pytest.mark.parametrize(
    ("orbit", "degrees"),
    [(CONE, 360), (replace(PARALLEL, tilt=30, roll=3), 360), (replace(CONE, pitch=5), 1080)],
    ids=["cone", "laminography", "helical"],
)
def test_default_angles_and_phantom_suit_the_geometry(tmp_path, orbit, degrees):
    data, _ = simulate(tmp_path, replace(orbit, columns=96, rows=40), *orbit.options(), shapes=None)
    with h5py.File(tmp_path / "scan.h5") as file:
        np.testing.assert_allclose(file["exchange/theta"], np.arange(0, degrees - 0.1, 0.9))
    assert not data[:, :, [0, -1]].any()
    assert data.any(axis=(0, 1)).mean() > 0.5
    assert data.any(axis=(1, 2)).all()
    assert data[:, [0, -1]].any() == bool(orbit.pitch)


DISTANCES = "--source-axis 12mm --source-detector 30mm"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (DISTANCES, "give --pixel"),
        ("--pitch 1mm", "give --pixel"),
        ("--pixel 1mm --source-axis 12mm", "both --source-axis and --source-detector"),
        ("--pixel 1mm --beam fan", "both --source-axis and --source-detector"),
        (f"--pixel 1mm --beam parallel {DISTANCES}", "a parallel beam has no"),
        (f"--pixel 1mm --beam fan {DISTANCES} --tilt 5", "cannot have --tilt"),
        (f"--pixel 1mm --beam fan {DISTANCES} --roll 5", "cannot have --roll"),
        (f"--pixel 1mm --beam fan {DISTANCES} --pitch -5um", "cannot have --pitch"),
        (f"--pixel 1mm --beam fan {DISTANCES} --angles 0:9:11 --shifts shifts", "along the rows"),
        ("--tilt 91", "from -90 to 90"),
        ("--pitch 3", "its unit"),
        ("--shifts shifts", "11 lines of numbers, but the scan has 400"),
        ("--angles 0:9:11 --shifts cone", "a view takes two"),
        ("--angles 0:9:11 --shifts swapped", "names the row before the column"),
        ("--vectors shifts", "a view takes 12"),
        ("--vectors cone --center 3", "--center does not go with --vectors"),
        ("--vectors cone --angles 0:9:11", "--angles does not go with --vectors"),
        ("--vectors cone --pixel 1mm", "column step is 0.6mm"),
        ("--vectors fan --beam cone", "a cone beam needs 12"),
        ("--vectors helix --beam fan", "view 1: a fan beam's rows must be level"),
        ("--vectors long-rays", "give --beam parallel or --beam cone"),
    ],
)
def test_contradictions_are_refused(tmp_path, arguments, cause):
    np.savetxt(tmp_path / "shifts", SHIFTS, header="shift_x shift_y")
    np.savetxt(tmp_path / "swapped", SHIFTS, header="shift_y shift_x")
    save(tmp_path / "cone", CONE.vectors())
    save(tmp_path / "fan", flat_form(FAN.vectors()))
    save(tmp_path / "helix", ORBITS["helical"].vectors())
    save(tmp_path / "long-rays", PARALLEL.vectors() * 2)
    assert cause in refuse("simulate", "-o", "scan.h5", *arguments.split(), cwd=tmp_path)


@pytest.mark.parametrize(
    ("orbit", "view", "cause"),
    [
        (CONE, "0 -12 0  0 18 0  0 0 0  0 0 1", "view 7: the detector's column step is zero"),
        (CONE, "0 -12 0  0 18 0  1 0 0  0 0 0", "view 7: the detector's row step is zero"),
        (
            CONE,
            "0 -12 0  0 18 0  1 0 1  -2 0 -2",
            "view 7: the detector's column step and row step",
        ),
        (CONE, "5 18 0  0 18 0  1 0 0  0 0 1", "view 7: the source lies in the detector's plane"),
        (CONE, "0 5 0  0 18 0  1 0 0  0 0 1", "view 7: the origin"),
        (CONE, "0 -1e200 0  0 18 0  1 0 0  0 0 1", "view 7: a vector is not finite"),
        (CONE, "0 nan 0  0 18 0  1 0 0  0 0 1", "line 8"),
        (PARALLEL, "0 0 0  0 0 0  1 0 0  0 0 1", "view 7: the ray's direction is zero"),
        (PARALLEL, "1 0 1  0 0 0  1 0 0  0 0 1", "view 7: the ray lies in the detector's plane"),
    ],
)
def test_an_impossible_view_is_named_with_its_cause(tmp_path, orbit, view, cause):
    vectors = orbit.vectors()
    vectors[7] = np.array(view.split(), float)
    arguments = ["--vectors", save(tmp_path / "vectors.txt", vectors), "--beam", orbit.beam]
    assert cause in refuse("simulate", "-o", tmp_path / "scan.h5", *arguments)


def back_project(scan, *arguments):
    """A small volume, which every part of the geometry changes."""
    output = scan.with_name("volume.h5")
    size = ["--grid=12,12,13"]
    succeed("backproject", scan, "-o", output, "--overwrite", *size, *arguments)
    return read_volume(output)


def bare_scan(folder, orbit):
    return write_scan(folder / "bare.h5", orbit.project(SHAPES).astype("f4"), orbit.degrees)


@pytest.mark.parametrize("name", ["fan", "cone-askew"])
def test_a_stored_geometry_and_vectors_equal_the_options_with_views_skipped(tmp_path, name):
    orbit, skip = ORBITS[name], "--skip-views=0,4"
    options, bare = options_of(orbit, tmp_path), bare_scan(tmp_path, orbit)
    expected = back_project(bare, *options, skip)
    assert expected.max() > 1
    vectors = ["--vectors", save(tmp_path / "vectors.txt", orbit.vectors()), "--beam", orbit.beam]
    for arguments in (options, vectors):
        simulate(tmp_path, orbit, *arguments)
        np.testing.assert_allclose(back_project(tmp_path / "scan.h5", skip), expected, atol=1e-3)

    with h5py.File(bare, "r+") as file:
        del file["exchange/theta"]
    assert "has 9 lines" in refuse(
        "info", bare, "--vectors", save(tmp_path / "few", orbit.vectors()[2:]), skip
    )
    broken = orbit.vectors()
    broken[[4, 6], 6:9] = 0
    save(tmp_path / "vectors.txt", broken)
    assert "view 6: " in refuse("info", bare, *vectors, skip)


def test_options_override_what_is_stored(tmp_path):
    simulate(tmp_path, CONE, *options_of(ORBITS["cone-askew"], tmp_path))
    with h5py.File(tmp_path / "scan.h5") as file:
        bare = write_scan(tmp_path / "bare.h5", file["exchange/data"][()], CONE.degrees)
    common = [*replace(CONE, source_axis=15, center=21, center_row=5).options()]
    undo = ["--tilt=0", "--roll=0", "--pitch=0mm", "--reverse=no", "--flip=none"]
    still = ["--shifts", save(tmp_path / "still.txt", 0 * SHIFTS)]
    np.testing.assert_allclose(
        back_project(tmp_path / "scan.h5", *common, *undo, *still),
        back_project(bare, *common),
        atol=1e-4,
    )


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("format_version", 2, "format_version is 2"),
        ("beam", "pencil", "not parallel, fan or cone"),
        ("source_axis", np.nan, "source_axis is not a number"),
        ("shifts", np.zeros((10, 2)), "each of the 11 projections"),
        ("shifts", np.full((11, 2), np.nan), "view 0: "),
    ],
)
def test_a_damaged_geometry_is_refused(tmp_path, name, value, cause):
    simulate(tmp_path, CONE, *options_of(CONE, tmp_path))
    with h5py.File(tmp_path / "scan.h5", "r+") as file:
        file[GROUP].pop(name, None)
        file[GROUP][name] = value
    assert cause in refuse("info", tmp_path / "scan.h5")


def test_a_pixel_at_the_sample_is_not_taken_for_a_cone_s(tmp_path):
    simulate(tmp_path, PARALLEL, *options_of(PARALLEL, tmp_path))
    assert "only a size at the sample" in refuse("info", tmp_path / "scan.h5", *DISTANCES.split())


@pytest.mark.parametrize(("flip", "heights"), [("none", range(-2, 11)), ("rows", range(-10, 3))])
def test_a_fans_slices_lie_at_the_heights_of_its_rows(tmp_path, flip, heights):
    simulate(tmp_path, FAN, *FAN.options(), "--angles=0:360:40")
    output = tmp_path / "volume.h5"
    succeed("recon", tmp_path / "scan.h5", "-o", output, "--center-row=2", "--flip", flip)
    with h5py.File(output) as file:
        np.testing.assert_allclose(file["entry/data/z"], 0.24 * np.array(heights), atol=1e-9)
