"""Air at an edge corrects a view's brightness, and the sample at an edge is extended."""

import numpy as np
import pytest
from analytic import write_scan
from beamtime import COLUMNS, MU, ROWS, Beamtime, difference, every_form, level, rod


@every_form
@pytest.mark.parametrize("exposure", [0.3, 1.5])
def test_flats_of_another_brightness(tmp_path, form, exposure):
    scan = Beamtime(tmp_path, form)
    scan.flats = scan.empty(12, exposure)
    assert level(scan.reconstruct()) < 0.01
    (line,) = scan.lines("air:")
    assert float(line.split()[2].rstrip(",")) == pytest.approx(np.log(exposure), abs=0.02)
    assert ("--air none" in line) == (exposure > 1)
    assert not scan.lines(("warning", "edges"))


@every_form
def test_a_beam_that_flickers_and_fades(tmp_path, form):
    scan = Beamtime(tmp_path, form)
    right, count = scan.reconstruct(), len(scan.views)
    scan.views = scan.expose(scan.transmission)
    noise = difference(scan.reconstruct(), right)
    beam = np.linspace(1, 0.7, count) * scan.random.uniform(0.8, 1.1, count)
    scan.views = scan.expose(scan.transmission * beam[:, None, None])
    volume = scan.reconstruct()
    assert level(volume) < 0.01 and difference(volume, right) < 1.2 * noise
    assert not scan.lines(("warning", "edges", "views"))


def test_air_on_one_side_serves_a_half_acquisition(tmp_path):
    scan = Beamtime(tmp_path, shapes=rod(55, 0.01), degrees=np.arange(0, 360, 1.5), center=20)
    scan.flats = scan.empty(12, 1.3)
    assert level(scan.reconstruct("--algorithm=cgls"), 0.01) < 0.01
    assert not scan.lines(("warning", "edges"))


def test_a_tank_stays_with_air_none(tmp_path):
    scan = Beamtime(tmp_path)
    scan.views = scan.expose(scan.transmission * np.exp(-0.5))
    scan.reconstruct("--air=none")
    assert not scan.lines("air") and scan.lines("warning")


@pytest.mark.parametrize(
    ("path", "orbit"),
    [
        (lambda degrees: 0.3 / np.cos(np.radians(degrees)), {"degrees": np.arange(-60, 60.0)}),
        (lambda degrees: 0.3 + 0 * degrees, {"degrees": np.arange(0, 360, 3.0), "tilt": 25}),
    ],
    ids=["a plate that turns", "laminography"],
)
def test_a_plate_is_no_air(tmp_path, path, orbit):
    scan = Beamtime(tmp_path, shapes=rod(20), **orbit)
    scan.views = scan.expose(scan.transmission * np.exp(-path(scan.orbit.degrees))[:, None, None])
    scan.reconstruct()
    assert not scan.lines("air")


def test_a_wide_matrix_with_a_dense_core_is_no_air(tmp_path):
    core = [(0, 0, 0, 12, 12, 1e4, 0, 0.08)]
    scan = Beamtime(tmp_path, shapes=np.r_[rod(85, 0.005), core])
    assert level(scan.reconstruct(), 0.005 + 0.08 * (12 / 16) ** 2) < 0.02
    assert not scan.lines("air")


WIDE = {
    "one side": rod(45, 0.01, at=(8, 0)),
    "both": rod(55, 0.01),
    "half as wide again": rod(72, 0.01, at=(9, 4)),
    "oval": rod(78, 0.01, oval=0.7),
}


@every_form
@pytest.mark.parametrize("name", WIDE)
def test_a_sample_wider_than_the_detector(tmp_path, form, name):
    scan = Beamtime(tmp_path, form, WIDE[name])
    volume = scan.reconstruct()
    assert volume.shape[1:] == (COLUMNS, COLUMNS)
    assert level(volume, 0.01) < 0.04
    assert scan.lines("edges") and not scan.lines("warning")


@pytest.mark.parametrize(
    "options",
    [
        ["--bin=2"],
        ["--algorithm=fourier"],
        ["--algorithm=sirt", "--start=fbp", "--iterations=5"],
        ["--rings=wavelet", "--flip=rows,columns", "--center=48.3"],
    ],
    ids=" ".join,
)
def test_extension_goes_with_other_options(tmp_path, options):
    volume = Beamtime(tmp_path, shapes=rod(65, 0.01)).reconstruct(*options)
    middle = volume.shape[1] // 2
    assert volume[:, middle - 5 : middle + 5, middle - 5 : middle + 5].mean() == pytest.approx(
        0.01, rel=0.04
    )


@pytest.mark.parametrize("flip", ["", "rows"])
def test_each_row_is_extended_by_its_own_width(tmp_path, flip):
    egg = np.array([(0, 0, -12, 75, 75, 40, 0, 0.008)])
    scan = Beamtime(tmp_path, shapes=egg, rows=40, flip=flip)
    volume = scan.reconstruct()
    np.testing.assert_allclose(volume[:, 38:58, 38:58].mean(axis=(1, 2)), 0.008, rtol=0.03)
    assert difference(scan.reconstruct("--slices=30:33"), volume[30:33]) < 1e-3


def test_rows_stay_as_they_are_on_request(tmp_path):
    scan = Beamtime(tmp_path, shapes=WIDE["both"])
    assert level(scan.reconstruct("--no-extend"), 0.01) > 0.1
    assert not scan.lines("edges") and scan.lines("warning")


def test_a_mask_of_the_sinogram_covers_the_extended_rows(tmp_path):
    scan = Beamtime(tmp_path, "solver", WIDE["both"])
    mask = np.ones((1, ROWS, COLUMNS))
    mask[..., 62] = 0
    right = scan.reconstruct()
    scan.views[..., 62] //= 2
    volume = scan.reconstruct("--sinogram-mask", write_scan(tmp_path / "mask.h5", mask, [0]))
    assert difference(volume, right) < 0.05


def test_stripes_are_named_with_their_remedy(tmp_path):
    scan = Beamtime(tmp_path)
    scan.views[:, :, 30] = scan.views[:, :, 30] * 0.95
    assert level(scan.reconstruct(), MU) < 0.02
    assert "--rings" in scan.lines("stripes")[0] and not scan.lines("warning")
    scan.reconstruct("--rings=all")
    assert not scan.lines("stripes")


def tube(radius, wall=4, mu=0.05):
    return np.array(
        [(0, 0, 0, radius, radius, 1e4, 0, mu), (0, 0, 0, *[radius - wall] * 2, 1e4, 0, -mu)]
    )


def test_a_tube_that_just_fits_is_neither_truncated_nor_striped(tmp_path):
    scan = Beamtime(tmp_path, "solver", np.r_[tube(46.5), rod(20)[:1]], center=47.5)
    assert level(scan.reconstruct()) < 0.02
    assert not scan.lines(("edges", "warning", "margin", "stripes"))


def test_the_inside_of_a_tube_is_no_air(tmp_path):
    scan = Beamtime(tmp_path, shapes=tube(74, mu=0.02), degrees=np.arange(0, 360, 1.5), center=20)
    scan.reconstruct()
    assert not scan.lines("air")


def test_an_oval_that_passes_the_edges_is_no_flicker(tmp_path):
    scan = Beamtime(tmp_path, shapes=rod(56, 0.004, oval=0.6)[:1], photons=1000)
    assert level(scan.reconstruct(), 0.004) < 0.03
    assert not scan.lines("air")
