"""Bad pixels are repaired and counted, and harm no other row."""

import math

import numpy as np
import pytest
from analytic import HALF_TURN, sinogram, worst_slice_error, write_scan
from program import read_volume, refuse, succeed

COLUMNS, FLAT, DARK = 128, 30000, 100
BODY = (0, 0, 0.8, 0.8, 0, 0.01)
METAL = (0.3, 0.2, 0.08, 0.08, 0, 5)


def stacks(shapes=(BODY,), rows=3):
    transmission = np.exp(-sinogram(HALF_TURN, COLUMNS, shapes=shapes))[:, None].repeat(
        rows, axis=1
    )
    return {
        "frames": np.round(DARK + (FLAT - DARK) * transmission).astype("f4"),
        "flats": np.full((4, rows, COLUMNS), FLAT, "f4"),
        "darks": np.full((2, rows, COLUMNS), DARK, "f4"),
    }


def reconstruct(folder, data, *options, **how):
    scan = write_scan(folder / "scan.h5", degrees=HALF_TURN, **data)
    result = succeed("recon", scan, "-o", folder / "volume.h5", "--center=63.5", *options, **how)
    return read_volume(folder / "volume.h5"), result.stderr


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    volume, log = reconstruct(tmp_path_factory.mktemp("clean"), stacks())
    assert "pixels:" not in log
    return volume


@pytest.mark.parametrize(
    ("stack", "place", "value", "repaired"),
    [
        ("flats", np.s_[:, 1, 70], DARK, 180),
        ("flats", np.s_[:, 1, 0], DARK, 180),
        ("flats", np.s_[:, 1, 70], DARK + 0.5, 180),
        ("flats", np.s_[:, 1, 70], 65535, 180),
        ("flats", np.s_[:, 1, 60:66], 0, 6 * 180),
        ("flats", np.s_[2, 1, 70], np.nan, 0),
        ("flats", np.s_[2, 1], 0, 0),
        ("darks", np.s_[:, 1, 70], np.inf, 180),
        ("frames", np.s_[5, 1, 70], DARK - 7, 1),
        ("frames", np.s_[:, 1, 70:72], 0, 360),
        ("frames", np.s_[:, 1, 127], 0, 180),
        ("frames", np.s_[::2, 1, 70], 65535, 90),
        ("frames", np.s_[5, 1, 70], np.nan, 1),
        ("frames", np.s_[5, 1, 70], -np.inf, 1),
        ("frames", np.s_[5, 1], np.nan, COLUMNS),
        ("frames", np.s_[0, 1], 0, COLUMNS),
        ("frames", np.s_[40:95, 1, 70], 0, 55),
        ("frames", np.s_[:, 1], 0, 180 * COLUMNS),
        ("flats", np.s_[:, 1], DARK, 180 * COLUMNS),
    ],
)
def test_repair(tmp_path, clean, stack, place, value, repaired):
    data = stacks()
    data[stack][place] = value
    volume, log = reconstruct(tmp_path, data)
    assert worst_slice_error(volume, clean) < 0.01
    np.testing.assert_array_equal(volume[[0, 2]], clean[[0, 2]])
    counts = [line.split()[1] for line in log.splitlines() if line.startswith("pixels:")]
    assert counts == ([str(repaired)] if repaired else [])


def test_metal_that_stops_the_beam_stays(tmp_path):
    volume, log = reconstruct(tmp_path, stacks((BODY, METAL)))
    assert "clamped" in log
    assert np.isfinite(volume).all()
    assert volume[1, 51, 83] > 50 * BODY[-1]


@pytest.mark.parametrize(("options", "ranks"), [(["--block-slices=1"], 1), ([], 3)])
def test_a_dead_row_lies_between_its_neighbours(tmp_path, clean, options, ranks):
    data = stacks()
    data["frames"][:, 2] = stacks([(*BODY[:-1], 0.0102)])["frames"][:, 2]
    data["flats"][:, 1] = DARK
    volume, _ = reconstruct(tmp_path, data, *options, ranks=ranks)
    assert worst_slice_error(volume, clean * np.reshape([1, 1.01, 1.02], (3, 1, 1))) < 1e-3


@pytest.mark.parametrize(("options", "ranks"), [([], 1), (["--split=angle"], 3)])
def test_stuck_columns_without_flats(tmp_path, clean, options, ranks):
    data = stacks()
    data["frames"] += np.random.default_rng(1).normal(0, 1, data["frames"].shape)
    data["frames"][:, 1, 40] = 25000
    data["frames"][:, 1, 80:82] = 700
    volume, log = reconstruct(tmp_path, data, "--white", FLAT, *options, ranks=ranks)
    assert worst_slice_error(volume, clean) < 0.01
    assert f"pixels:  {3 * 180} " in log


def test_a_column_that_fades_out_without_flats(tmp_path, clean):
    data = stacks()
    data["frames"][50:60, 1, 70] = DARK + np.array([900, 40, 1, 0, 0, 0, 0, 2, 70, 2000])
    volume, log = reconstruct(tmp_path, data, "--white", FLAT)
    assert worst_slice_error(volume, clean) < 0.001
    assert "pixels:  180 " in log


def test_a_still_sample_is_not_stuck(tmp_path):
    _, log = reconstruct(tmp_path, stacks([(0, 0, 0.01, 0.01, 0, 0.5)]), "--white", FLAT)
    assert "pixels:" not in log


def test_rows_without_a_live_neighbour_are_reported(tmp_path, clean):
    data = stacks(rows=4)
    data["flats"][:, 1:] = DARK
    volume, log = reconstruct(tmp_path, data)
    assert f"{180 * COLUMNS} (25 %) bad with no" in log
    assert not volume[3].any()
    np.testing.assert_array_equal(volume[0], clean[0])


def test_a_scan_that_shows_nothing_is_refused(tmp_path):
    data = stacks()
    data["frames"][:] = DARK
    scan = write_scan(tmp_path / "scan.h5", degrees=HALF_TURN, **data)
    assert "dark level" in refuse("recon", scan, "-o", tmp_path / "v.h5", "--center=63.5")
    assert list(tmp_path.iterdir()) == [scan]


@pytest.mark.parametrize(
    ("views", "level", "listed", "options", "ranks"),
    [
        (np.s_[150:], 0, "150:180", [], 1),
        (np.s_[:5], 0, "0:5", ["--split=angle"], 3),
        (np.s_[[7, 8, 100, 101]], DARK, "7:9,100:102", ["--block-slices=1"], 1),
        (np.s_[100:102], DARK + 5, "100:102", [], 2),
    ],
)
def test_blank_views_are_refused(tmp_path, views, level, listed, options, ranks):
    data = stacks()
    noise = np.random.default_rng(1).normal(0, 3, data["frames"][views].shape)
    data["frames"][views] = level + noise
    scan = write_scan(tmp_path / "scan.h5", degrees=HALF_TURN, **data)
    command = ("recon", scan, "-o", tmp_path / "v.h5", "--center=63.5", *options)
    assert f"--skip-views {listed}" in refuse(*command, ranks=ranks)
    assert list(tmp_path.iterdir()) == [scan]
    succeed(*command, "--skip-views", listed)


@pytest.mark.parametrize(
    ("place", "level", "options", "ranks"),
    [
        (np.s_[100], 0, [], 1),
        (np.s_[59], DARK, ["--split=angle"], 3),
        (np.s_[100], DARK + 5, ["--bin=2"], 1),
        (np.s_[:, 1], DARK, ["--block-slices=1"], 1),
        (np.s_[:, 1], DARK, ["--bin=2"], 1),
    ],
)
def test_a_lone_blank_frame_or_row_is_repaired(tmp_path, place, level, options, ranks):
    data = stacks()
    expected, _ = reconstruct(tmp_path, data, *options)
    noise = np.random.default_rng(1).normal(0, 3, data["frames"][place].shape)
    data["frames"][place] = level + noise
    volume, log = reconstruct(tmp_path, data, "--overwrite", *options, ranks=ranks)
    assert "clamped" not in log
    assert worst_slice_error(volume, expected) < 0.001


def darken(data, place, noise, names=("frames",)):
    rng = np.random.default_rng(1)
    for name in names:
        data[name][place] = DARK + rng.normal(0, noise, data[name][place].shape)
    return data


DEAD_ROWS = pytest.mark.parametrize(
    ("noise", "names", "options", "ranks"),
    [
        (0, ["frames"], ["--block-slices=1"], 1),
        (3, ["frames"], ["--block-slices=1"], 1),
        (3, ["frames", "flats"], [], 2),
    ],
)


@DEAD_ROWS
def test_two_dead_rows_are_repaired(tmp_path, clean, noise, names, options, ranks):
    data = stacks(rows=8)
    data["frames"][:, 5:] = stacks([(*BODY[:-1], 0.0103)])["frames"]
    data["flats"][:, :, 70] = DARK
    darken(data, np.s_[:, [0, 1, 3, 4]], noise, names)
    volume, log = reconstruct(tmp_path, data, *options, ranks=ranks)
    assert "clamped" not in log
    gains = np.reshape([1, 1, 1, 1.01, 1.02, 1.03, 1.03, 1.03], (8, 1, 1))
    assert worst_slice_error(volume, clean[0] * gains) < 0.003


@DEAD_ROWS
def test_more_dead_rows_are_refused(tmp_path, clean, noise, names, options, ranks):
    data = darken(stacks(rows=8), np.s_[:, 2:5], noise, names)
    scan = write_scan(tmp_path / "scan.h5", degrees=HALF_TURN, **data)
    command = ("recon", scan, "-o", tmp_path / "v.h5", "--center=63.5", *options)
    assert "rows 2:5" in refuse(*command, ranks=ranks)
    assert worst_slice_error(reconstruct(tmp_path, data, "--slices=5:8")[0], clean) < 1e-4
    succeed(*command, "--allow-blanks")


def test_rows_behind_a_slit_are_not_refused(tmp_path):
    """Their flats are noise, with ever more stray light towards the beam."""
    beam = np.r_[1, 1, 1, np.linspace(1e-4, 0, 37)][:, None].repeat(COLUMNS, axis=1)
    volume, _ = reconstruct(tmp_path, noisy_scan(beam))
    np.testing.assert_allclose(volume[:3, 44:84, 44:84].mean(axis=(1, 2)), BODY[-1], rtol=0.01)


@pytest.mark.parametrize(
    ("place", "noise", "listed", "options", "ranks"),
    [
        (np.s_[40:43, 3:], 0, "40:43", ["--block-slices=1"], 1),
        (np.s_[59:61, :, 100:], 3, "59:61", ["--split=angle"], 3),
        (np.s_[:4, 1:5, 30:60], 3, "0:4", ["--bin=2"], 1),
        (np.s_[170:, 2:5], np.nan, "170:180", [], 1),
    ],
)
def test_partly_blank_views_are_refused(tmp_path, place, noise, listed, options, ranks):
    data = darken(stacks(rows=8), place, noise)
    scan = write_scan(tmp_path / "scan.h5", degrees=HALF_TURN, **data)
    command = ("recon", scan, "-o", tmp_path / "v.h5", "--center=63.5", *options)
    assert f"--skip-views {listed} " in refuse(*command, ranks=ranks)
    succeed(*command, "--skip-views", listed)


@pytest.mark.parametrize("degrees", [np.arange(0, 180, 5.0), np.arange(90) * 111.246 % 180])
def test_a_swinging_plate_is_no_blank(tmp_path, degrees):
    data = stacks()
    plate = sinogram(degrees, COLUMNS, shapes=[(0.1, 0.2, 0.7, 0.03, 20, 9)])
    data["frames"] = (DARK + (FLAT - DARK) * np.exp(-plate))[:, None].repeat(3, 1).astype("f4")
    scan = write_scan(tmp_path / "scan.h5", degrees=degrees, **data)
    assert "clamped" in succeed("recon", scan, "-o", tmp_path / "v.h5", "--center=63.5").stderr


def test_a_plate_that_shifts_into_view_is_no_blank(tmp_path):
    data, shifts = stacks(rows=8), np.zeros((180, 2))
    data["frames"][90:, :4, 40:90], shifts[90:, 1] = DARK, 4
    np.savetxt(tmp_path / "shifts.txt", shifts)
    reconstruct(tmp_path, data, "--shifts", tmp_path / "shifts.txt")


def test_dark_rows_make_no_zingers(tmp_path, clean):
    data = darken(stacks(rows=5), np.s_[:, [1, 3]], 3)
    volume, log = reconstruct(tmp_path, data, "--zingers=0.1")
    assert "zingers, repaired" not in log
    np.testing.assert_array_equal(volume[::2], clean)


def test_a_wide_plate_that_turns_edge_on_is_kept(tmp_path):
    _, log = reconstruct(tmp_path, stacks([(0, 0, 6, 0.4, 20, 0.005)]))
    assert "views:" not in log


@pytest.mark.parametrize("columns", [np.s_[:4], np.s_[123:], np.s_[40:43]])
def test_wide_dead_runs_without_flats(tmp_path, clean, columns):
    data = stacks()
    data["frames"][:, :, columns] = 0
    volume, log = reconstruct(tmp_path, data, "--white", FLAT)
    assert worst_slice_error(volume, clean) < 0.01
    assert "clamped" not in log


def test_metal_on_the_axis_stays_without_flats(tmp_path):
    volume, log = reconstruct(tmp_path, stacks((BODY, (0, 0, *METAL[2:]))), "--white", FLAT)
    assert "clamped" in log
    assert volume[1, 64, 64] > 50 * BODY[-1]


@pytest.mark.parametrize(
    ("top", "kind", "counts"),
    [(4095, "u2", 3000), (65534, "u2", 20000), (2**20 - 1, "u4", 20000), (2**32 - 1, "f4", 20000)],
)
def test_columns_that_are_stuck_at_any_top(tmp_path, top, kind, counts):
    data = {
        name: stack.astype(kind)
        for name, stack in noisy_scan(np.ones((3, COLUMNS)), counts=counts).items()
    }
    data["flats"] = data["flats"][:3]
    right, _ = reconstruct(tmp_path, data)
    data["frames"][..., 70:74] = data["flats"][..., 70:74] = top
    volume, log = reconstruct(tmp_path, data, "--overwrite")
    assert f"pixels:  {180 * 3 * 4} " in log
    assert worst_slice_error(volume, right) < 0.1


def noisy_scan(beam, beam_in_views=None, shapes=(BODY,), counts=20000):
    """Photon and read noise, under a beam[row][column] that is 0 behind a slit."""
    random = np.random.default_rng(1)

    def expose(mean):
        return (random.poisson(mean) + DARK + random.normal(0, 3, mean.shape)).round().astype("u2")

    transmission = np.exp(-sinogram(HALF_TURN, COLUMNS, shapes=shapes))[:, None]
    in_views = beam if beam_in_views is None else beam_in_views
    return {
        "frames": expose(counts * in_views * transmission),
        "flats": expose(counts * np.broadcast_to(beam, (8, *beam.shape))),
        "darks": expose(np.zeros((8, *beam.shape))),
    }


@pytest.mark.parametrize(("lit", "counts"), [(104, 20000), (104, 1000), (24, 20000)])
def test_side_slits_harm_no_slice(tmp_path, lit, counts):
    beam = np.broadcast_to(np.abs(np.arange(COLUMNS) - 63.5) < lit / 2, (40, COLUMNS))
    radius = 0.7 * lit / COLUMNS
    data = noisy_scan(beam, shapes=[(0, 0, radius, radius, 0, 1 / lit)], counts=counts)
    volume, log = reconstruct(tmp_path, data)
    assert "clamped" not in log
    inside = np.hypot(*(np.indices(volume.shape[1:]) - 63.5)) < lit / 4
    np.testing.assert_allclose(volume[:, inside].mean(axis=1), 1 / lit, rtol=0.03)


def test_the_faint_flanks_of_a_beam_are_kept(tmp_path):
    beam = np.broadcast_to(0.005 ** ((np.arange(COLUMNS) / 63.5 - 1) ** 2), (3, COLUMNS))
    assert "pixels:" not in reconstruct(tmp_path, noisy_scan(beam))[1]


@pytest.mark.parametrize(("blur", "tremble"), [(1, 0.3), (0.3, 0.3), (1, 1)])
def test_a_trembling_slit_is_not_refused(tmp_path, blur, tremble):
    def beam_at(shift):
        below_edge = (np.arange(24) - 5 - shift) / (blur * 2**0.5)
        return np.outer([0.5 + 0.5 * math.erf(rows) for rows in below_edge], np.ones(COLUMNS))

    shifts = np.random.default_rng(2).normal(0, tremble, 180)
    data = noisy_scan(beam_at(0), np.array([beam_at(shift) for shift in shifts]))
    volume, _ = reconstruct(tmp_path, data)
    np.testing.assert_allclose(volume[14:, 44:84, 44:84].mean(axis=(1, 2)), BODY[-1], rtol=0.01)


def test_a_gap_filled_with_a_huge_number_does_not_pass_for_the_beam(tmp_path):
    data = {name: stack.astype("u4") for name, stack in noisy_scan(np.ones((3, COLUMNS))).items()}
    data["frames"][..., 118:123] = data["flats"][..., 118:123] = 2**32 - 1
    volume, _ = reconstruct(tmp_path, data)
    assert volume[:, 44:84, 44:84].mean() == pytest.approx(BODY[-1], rel=0.01)


@pytest.mark.parametrize("views", [np.s_[50], np.s_[100:], np.s_[:]])
def test_a_patch_under_the_cameras_offset_is_no_metal(tmp_path, clean, views):
    data = stacks()
    data["frames"][views, :, 70:75] = 0
    volume, log = reconstruct(tmp_path, data)
    assert "clamped" not in log
    assert worst_slice_error(volume, clean) < 0.01


def test_a_wide_patch_under_the_offset_is_as_one_that_is_dead_in_the_flats(tmp_path):
    volumes = []
    for names in (["frames"], ["frames", "flats"]):
        data = stacks()
        for name in names:
            data[name][:, 1:-1, 30:100] = 0
        volume, log = reconstruct(tmp_path, data, "--overwrite")
        assert "clamped" not in log
        volumes.append(volume)
    assert worst_slice_error(*volumes) < 1e-3


@pytest.mark.parametrize("counts", [20000, 2000])
@pytest.mark.parametrize("columns", [np.s_[70:74], np.s_[58:72]])
def test_a_dead_cluster_with_read_noise_is_no_metal(tmp_path, columns, counts):
    beam = np.ones((60, COLUMNS))
    beam[:, columns] = 0
    volume, log = reconstruct(tmp_path, noisy_scan(beam, counts=counts))
    assert f"pixels:  {180 * np.sum(beam == 0)} " in log
    assert "clamped" not in log
    np.testing.assert_allclose(volume[:, 44:84, 44:84].mean(axis=(1, 2)), BODY[-1], rtol=0.05)
